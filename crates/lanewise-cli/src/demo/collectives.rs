//! Showcases of the wave and group collectives, each a kernel as a user would write it.

use super::{Outcome, random_words};
use anyhow::Result;
use lanewise::prelude::*;
use lanewise::reference;

const PAIRS: usize = 4096;

#[cube]
fn sum_in_one_group(group: &mut Group, _tile: Tile, items: Read<u32>, sum: Write<u32>) {
    let total = group.sum(items.get(group.index()));
    if group.is_first() {
        sum.set(0u32, total);
    }
}

pub fn group_sum(gpu: &Gpu) -> Result<Outcome> {
    let items: Vec<u32> = (1..=256).collect();
    let kernel = gpu.prepare(Launch::new(256, sum_in_one_group::expand))?;
    let (input, mut sum) = (gpu.upload(&items)?, gpu.buffer(1)?);
    gpu.submit(|commands| kernel.record(commands, (&input, &mut sum), 256))?;
    let (expected, computed) = (items.iter().sum::<u32>(), gpu.download(&sum)?[0]);
    let detail =
        format!("1..=256 in one group of 256 threads: expected {expected}, computed {computed}");
    Ok(Outcome { detail, is_right: computed == expected })
}

#[cube]
fn sort_in_one_group(
    group: &mut Group,
    tile: Tile,
    keys: Read<u32>,
    sorted: Write<u32>,
    order: Write<u32>,
) {
    let threads = group.threads();
    let len = comptime!(PAIRS as u32 / threads);
    let mut own_keys = group.load::<u32>(&keys, 0u32, len);
    let mut indices = Items::<u32>::new(len);
    #[unroll]
    for i in 0..len {
        indices.set(i, group.index() * len + i);
    }
    group.sort_pairs::<u32, u32, Ascending>(&mut own_keys, &mut indices, tile.len);
    group.store::<u32>(&sorted, 0u32, &own_keys);
    group.store::<u32>(&order, 0u32, &indices);
}

pub fn bitonic_sort(gpu: &Gpu) -> Result<Outcome> {
    let threads = 1 << gpu.capabilities().group_threads.min(1024).ilog2();
    let launch = Launch::new(PAIRS, sort_in_one_group::expand)
        .threads(threads)
        .items_per_group(PAIRS as u32);
    let kernel = gpu.prepare(launch)?;
    let keys: Vec<u32> = random_words(PAIRS).iter().map(|key| key % 1000).collect();
    let (input, mut sorted, mut order) =
        (gpu.upload(&keys)?, gpu.buffer(PAIRS)?, gpu.buffer(PAIRS)?);
    gpu.submit(|commands| kernel.record(commands, (&input, &mut sorted, &mut order), PAIRS))?;
    let expected = reference::argsort(&keys, false);
    let is_right = gpu.download(&order)? == expected
        && gpu.download(&sorted)? == reference::gather(&keys, &expected);
    Ok(Outcome {
        detail: format!("{PAIRS} pairs, stably, in one group of {threads} threads"),
        is_right,
    })
}
