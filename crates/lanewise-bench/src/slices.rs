//! The one-line calls on host slices, by the host's clock, beside their transfers alone.

use crate::case::median;
use crate::data::{Data, Lengths};
use crate::primitives::Primitive;
use crate::rows::{IsOdd, Kind, Problem};
use crate::sorts::{Form, Sorting};
use anyhow::Result;
use lanewise::prelude::*;
use std::time::Instant;

const RUNS: usize = 5;

pub struct SliceTiming {
    pub ms: f64,
    pub transfers_ms: f64,
    pub verified: bool,
}

/// `None` for the rows that are not timed this way.
pub fn time(gpu: &Gpu, kind: Kind, problem: &Problem) -> Option<Result<SliceTiming>> {
    let call: fn(&Gpu, &mut Vec<u32>) -> lanewise::Result<()> = match kind {
        Kind::Reduce => |gpu, items| gpu.reduce(items, Sum).map(|sum| *items = vec![sum]),
        Kind::Scan => |gpu, items| gpu.inclusive_scan(items, Sum),
        Kind::Select => |gpu, items| gpu.select_if(items, IsOdd, ()).map(|kept| *items = kept),
        Kind::Sort(Sorting { key_bytes: 4, form: Form::Keys }) => |gpu, items| gpu.sort(items),
        Kind::Primitive(Primitive::SortBy) => |gpu, items| {
            let sort = Sort::by(items.len(), Ascending);
            gpu.sort_with(items, sort)
        },
        Kind::Primitive(Primitive::Unique(_)) => {
            |gpu, items| gpu.unique(items).map(|kept| *items = kept)
        }
        Kind::Primitive(Primitive::SegmentedReduce(Lengths::All(32))) => |gpu, items| {
            let offsets = Lengths::All(32).offsets(items.len());
            let sums =
                gpu.reduce_segments(items, Split::Offsets(&offsets), Reduce::new(items.len(), Sum));
            sums.map(|sums| *items = sums)
        },
        _ => return None,
    };
    let (input, expected) = (&problem.inputs[0], &problem.expected[0]);
    let transfer =
        |items: &mut Vec<u32>| gpu.download_into(&gpu.upload(items)?, &mut items[..expected.len()]);
    Some(median_ms(input, transfer).and_then(|(transfers_ms, _)| {
        let (ms, result) = median_ms(input, |items| call(gpu, items))?;
        Ok(SliceTiming { ms, transfers_ms, verified: result == *expected })
    }))
}

fn median_ms(
    input: &[u32],
    call: impl Fn(&mut Vec<u32>) -> lanewise::Result<()>,
) -> Result<(f64, Vec<u32>)> {
    let (mut times, mut items) = (Vec::new(), Vec::new());
    for _ in 0..RUNS {
        items = input.to_vec();
        let start = Instant::now();
        call(&mut items)?;
        times.push(start.elapsed());
    }
    Ok((median(times) * 1e3, items))
}

/// The target is 0.5 s, and 0.1 s once the driver's cache has the kernels.
pub fn time_first_sort(gpu: &Gpu, n: usize, seed: u64) -> Result<()> {
    let mut keys = Data::Uniform.generate(seed, n, 1);
    let start = Instant::now();
    gpu.prepare(Sort::<u32>::new(n))?;
    let preparing = start.elapsed();
    gpu.sort(&mut keys)?;
    let (whole, kernels) = (start.elapsed(), gpu.compiled_kernels());
    anyhow::ensure!(keys.is_sorted(), "the result was wrong");
    println!(
        "{}: {n} keys in {whole:.0?}, of which {preparing:.0?} to prepare {kernels} kernels",
        gpu.name()
    );
    Ok(())
}
