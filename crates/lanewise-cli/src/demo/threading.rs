//! The checks of Unity's Threading library: 21 at each of 11 group sizes and 6 kinds of wave.

use super::Outcome;
use anyhow::Result;
use lanewise::prelude::*;

const CHECKS: usize = 21;
const SIZE_CHECK: usize = 12;
const WAVE_THREADS: u32 = 128;

/// Defines the checks for a group or for a wave.
macro_rules! checks {
    ($module:ident, $team:ident) => {
        mod $module {
            use super::*;
            use $team as Team;

            #[cube]
            pub fn run(team: &mut Team, results: &Write<u32>, first: u32, doubling_step: u32) {
                let (i, n) = (team.index(), team.size());
                let (zero, one) = (0u32.runtime(), 1u32.runtime());
                let factor = select(i.is_multiple_of(doubling_step), 2u32, 1u32);
                results.set(first, u32::cast_from(team.all_equal::<u32>(zero)));
                results.set(first + 1, u32::cast_from(team.all(true)));
                results.set(first + 2, u32::cast_from(team.any(i == n / 2)));
                results.set(first + 3, team.ballot(true).count());
                results.set(first + 4, team.count_bits(true));
                results.set(first + 5, team.bit_and(one));
                results.set(first + 6, team.product(one));
                results.set(first + 7, team.bit_or(zero));
                results.set(first + 8, team.bit_xor(zero));
                results.set(first + 9, team.max(i));
                results.set(first + 10, team.min(i));
                results.set(first + 11, team.sum(one));
                results.set(first + 12, n);
                results.set(first + 13, i);
                results.set(first + 14, u32::cast_from(team.is_first()));
                results.set(first + 15, team.prefix_count_bits(true));
                results.set(first + 16, team.prefix_sum(i));
                results.set(first + 17, team.prefix_product(factor) * factor);
                results.set(first + 18, team.read_at::<u32>(i, n - 1));
                results.set(first + 19, team.read_shuffled::<u32>(i, i));
                results.set(first + 20, team.read_first::<u32>(i));
            }
        }
    };
}

checks!(of_group, Group);
checks!(of_wave, Wave);

#[cube]
fn check_group(group: &mut Group, _tile: Tile, results: Write<u32>, doubling_step: u32) {
    let first = group.index() * CHECKS as u32;
    of_group::run(group, &results, first, doubling_step);
}

#[cube]
fn check_wave(group: &mut Group, _tile: Tile, results: Write<u32>, doubling_step: u32) {
    let first = group.index() * CHECKS as u32;
    of_wave::run(&mut group.wave, &results, first, doubling_step);
}

fn expected(i: u32, n: u32, doubling_step: u32) -> [u32; CHECKS] {
    let (is_first, sum_before, product) =
        ((i == 0).into(), i * i.saturating_sub(1) / 2, 2 << (i / doubling_step));
    [1, 1, 1, n, n, 1, 1, 0, 0, n - 1, 0, n, n, i, is_first, i, sum_before, product, n - 1, i, 0]
}

/// How many checks every thread passed. `size` is the size of a team, unless the driver picks it.
fn passed(
    gpu: &Gpu,
    launch: Launch<(Write<u32>, u32)>,
    threads: u32,
    size: Option<u32>,
    doubling_step: u32,
) -> Result<usize> {
    let kernel = gpu.prepare(launch.threads(threads))?;
    let mut results = gpu.upload(&vec![u32::MAX; threads as usize * CHECKS])?;
    gpu.submit(|commands| kernel.record(commands, (&mut results, doubling_step), 1))?;
    let results = gpu.download(&results)?;
    let n = size.unwrap_or(results[SIZE_CHECK].clamp(1, threads));
    let holds = |&check: &usize| {
        (0..)
            .zip(results.chunks(CHECKS))
            .all(|(thread, found)| found[check] == expected(thread % n, n, doubling_step)[check])
    };
    Ok((0..CHECKS).filter(holds).count())
}

pub fn threading_cases(gpu: &Gpu) -> Result<Outcome> {
    let (sizes, too_large): (Vec<u32>, Vec<u32>) = (0..=10)
        .map(|power| 1 << power)
        .partition(|&size| size <= gpu.capabilities().group_threads);
    let mut counts = Vec::new();
    for size in sizes {
        counts.push(passed(gpu, Launch::new(1, check_group::expand), size, Some(size), 64)?);
    }
    for width in [Some(8), Some(16), Some(32), Some(64), Some(128), None] {
        let launch = Launch::new(1, check_wave::expand);
        let launch = if let Some(width) = width { launch.emulated_waves(width) } else { launch };
        counts.push(passed(gpu, launch, WAVE_THREADS, width, 8)?);
    }
    let (right, cases) = (counts.iter().sum::<usize>(), counts.len() * CHECKS);
    let mut detail = format!("{right} of {cases} wave and group cases");
    if !too_large.is_empty() {
        detail += &format!("; this device has no groups of {too_large:?}");
    }
    Ok(Outcome { detail, is_right: right == cases })
}
