//! The showcases of `lanewise demo`.

mod collectives;
mod culling;
mod hierarchy;
mod threading;

use crate::classify::render;
use crate::output::{Outputs, print};
use anyhow::{Result, ensure};
use lanewise::prelude::*;
use lanewise::reference;
use lanewise_cli::materials::{MaterialMap, Mode};
use std::path::Path;

const SCAN_ITEMS: usize = 3_000_017;
const SORT_ITEMS: usize = 250_007;

struct Outcome {
    detail: String,
    is_right: bool,
}

type Showcase = fn(&Gpu) -> Result<Outcome>;

const SHOWCASES: &[(&str, Showcase)] = &[
    ("group sum", collectives::group_sum),
    ("scan", scan),
    ("sort", sort),
    ("collectives", threading::threading_cases),
    ("bitonic sort", collectives::bitonic_sort),
    ("materials", |gpu| materials(gpu, Mode::Fixed)),
    ("materials", |gpu| materials(gpu, Mode::Dynamic)),
    ("materials", |gpu| materials(gpu, Mode::Coalescing)),
    ("materials", |gpu| materials(gpu, Mode::Thread)),
    ("culling", culling::draw_commands),
    ("hierarchy", hierarchy::walk),
];

pub fn run(gpu: &Gpu, picture: Option<&Path>) -> Result<()> {
    print(format_args!("Lanewise on {}\n", gpu.name()))?;
    let mut wrong = 0;
    for (name, showcase) in SHOWCASES {
        let before = gpu.busy_time();
        let Outcome { detail, is_right } = showcase(gpu)?;
        let milliseconds = (gpu.busy_time() - before).as_secs_f64() * 1e3;
        let verdict = if is_right { "ok" } else { "WRONG" };
        print(format_args!("{verdict:5} {name:12} {milliseconds:10.3} ms  {detail}\n"))?;
        wrong += usize::from(!is_right);
    }
    ensure!(wrong == 0, "{wrong} of {} showcases differ from the CPU", SHOWCASES.len());
    if let Some(path) = picture {
        let map = MaterialMap::scene();
        let frame = render(gpu, &map, Mode::Fixed)?;
        Outputs::default().picture(path, map.width, map.height, &frame.picture)?.commit()?;
    }
    Ok(())
}

fn random_words(len: usize) -> Vec<u32> {
    let mut rng = fastrand::Rng::with_seed(len as u64);
    (0..len).map(|_| rng.u32(..)).collect()
}

fn scan(gpu: &Gpu) -> Result<Outcome> {
    let mut items = random_words(SCAN_ITEMS);
    let expected = reference::inclusive_scan(&items, u32::wrapping_add);
    gpu.inclusive_scan(&mut items, Sum)?;
    Ok(Outcome {
        detail: format!("inclusive sum of {SCAN_ITEMS} u32"),
        is_right: items == expected,
    })
}

fn sort(gpu: &Gpu) -> Result<Outcome> {
    let mut keys = random_words(SORT_ITEMS);
    let order = reference::argsort(&keys, false);
    let expected = reference::gather(&keys, &order);
    let mut indices: Vec<u32> = (0..SORT_ITEMS as u32).collect();
    gpu.sort_pairs(&mut keys, &mut indices)?;
    let detail = format!("{SORT_ITEMS} u32 keys with their indices, stably");
    Ok(Outcome { detail, is_right: keys == expected && indices == order })
}

fn materials(gpu: &Gpu, mode: Mode) -> Result<Outcome> {
    let map = MaterialMap::scene();
    let frame = render(gpu, &map, mode)?;
    let (records, reached) = frame.totals();
    let detail = format!(
        "{mode:?} launch: {records} records of a {}x{} map reach {reached} nodes",
        map.width, map.height
    );
    Ok(Outcome { detail, is_right: (frame.picture, frame.counts) == map.compose(mode) })
}
