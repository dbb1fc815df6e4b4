//! A sample of a segment's keys, and what it says of how to split them.

use super::tables::{Splitter, Tables};
use crate::agent::count::divide_up;
use crate::agent::tile::Share;
use crate::cube::*;
use crate::device::sort::block::bounds::Bounds;
use crate::device::sort::block::scale::Scale;
use crate::device::sort::radix::Radix;
use crate::device::sort::staging;
use crate::group::{Group, Ranking};
use crate::memory::Registers;
use crate::op::{Words, wide};

/// One key at random from each stretch of `step` in a segment.
#[derive(CubeType)]
pub(super) struct Sample {
    pub share: Share,
    step: u32,
    /// This thread's positions in the segment, and then their indices. Padding repeats the last.
    pub indices: Registers,
}

#[cube]
impl Sample {
    pub fn new(
        group: &Group,
        len: u32,
        seed: u32,
        step_mask: u32,
        #[comptime] items: u32,
    ) -> Sample {
        let step = divide_up(len, comptime!(group.threads * items));
        let share = Share::wave_striped(group, 0u32, len / step, items);
        let distance = max(step & step_mask, 1u32);
        let mut indices = Registers::new(items, 1usize);
        #[unroll]
        for i in 0..items {
            let number = min(share.position(i), share.valid - 1);
            let mixed = (seed + number) * 0x9e37_79b1u32;
            let mixed = (mixed ^ (mixed >> 15)) * 0x85eb_ca6bu32;
            indices.set_word(i, number * distance + (mixed ^ (mixed >> 13)) % distance);
        }
        Sample { share, step, indices }
    }
}

/// Whether the sample's counts by child are as even as chance would leave those of even keys.
#[cube]
pub(super) fn spreads_evenly(
    group: &mut Group,
    scale: &Scale,
    radixes: &Registers,
    share: &Share,
    children: u32,
    #[comptime] child_bits: u32,
) -> bool {
    let thread = group.index();
    group.counters.clear(thread, comptime!(group.threads), comptime!(1u32 << child_bits));
    #[unroll]
    for i in 0..radixes.len() {
        if share.is_real(i) {
            group.counters.add(scale.child(radixes.get(i)), 1u32);
        }
    }
    // The counts are complete before they are judged.
    sync_cube();

    // Two tests at about six standard deviations: of each count, and of the sum of their squared errors.
    let mean = share.valid as f32 / children as f32;
    let max_error = children as f32 + 6.0 * (2.0 * children as f32).sqrt();
    let mut error = 0.0f32;
    for child in range_stepped(thread, children, group.size()) {
        let excess = group.counters.get(child) as f32 - mean;
        let is_crowded = excess > 5.0 * mean.sqrt() + 3.0;
        error += select(is_crowded, 2.0 * max_error, excess * excess / mean);
    }
    let error = group.sum(error);
    group.assume_uniform(u32::cast_from(error <= max_error)) != 0
}

/// Ties go by position, so the children are of a size however often a key repeats.
#[cube]
#[allow(clippy::too_many_arguments)]
pub(super) fn write_splitters(
    group: &mut Group,
    tables: &mut Tables,
    table: u32,
    sample: &Sample,
    radixes: &Registers,
    range: &Bounds,
    children: u32,
    tile_items: u32,
    #[comptime] ranking: Ranking,
) {
    let share = &sample.share;
    let words = radixes.item_words();
    let mut numbers = Registers::new(radixes.len(), 1usize);
    #[unroll]
    for i in 0..radixes.len() {
        numbers.set_word(i, share.position(i));
    }
    let mut sorted = radixes.zip(&numbers);
    let width = group.assume_uniform(wide::width(wide::with_differences(
        Words::zeros(words),
        range.low,
        range.high,
    )));
    let bits = wide::invert(wide::clear_below(Words::ones(words), width));
    staging::sort_tile(group, share, &mut sorted, &Radix::plain(words), bits, ranking);
    #[unroll]
    for i in 0..radixes.len() {
        let rank = share.position(i);
        let child = divide_up(rank * children, share.valid);
        if child < children && child * share.valid / children == rank {
            // The boundary between tiles that is nearest to the sample's key.
            let tile = divide_up(sorted.get(i).last_word() * sample.step / (tile_items / 2), 2u32);
            let radix = wide::packed(sorted.get(i).resized(words));
            tables.set::<Splitter>(table, child, Splitter { radix, tile });
        }
    }
}
