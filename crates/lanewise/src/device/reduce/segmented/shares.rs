//! Where a group's share of the items and segments starts and ends.

use crate::cube::*;
use crate::device::segments::Cuts;
use crate::group::Group;
use crate::memory::Registers;
use crate::op::{Sum, Words};

/// A merge-path partition of the items and the segments' ends. For the start and the end of a
/// group's share, it finds how many segments end within that many `steps`. A step is two items or
/// two segments, so that the sum of both fits a `u32`.
///
/// Each round, every thread tests a segment for each end, which takes far fewer rounds than halving.
#[cube]
pub(super) fn ending_before(group: &mut Group, cuts: &Cuts, first: u32, steps: Words) -> Registers {
    let threads = comptime!(group.threads);
    let mut found = Registers::new(2u32, 1usize);
    let mut unknown = group.assume_uniform(cuts.segments);
    while unknown > 0 {
        let stride = unknown / (threads + 1) + 1;
        let ahead = (group.index() + 1) * stride;
        // The low 16 bits count for the share's start and the high 16 for its end, so that one
        // reduction serves both searches.
        let mut votes = 0u32;
        #[unroll]
        for end in 0..2u32 {
            let left = cuts.segments - found.word(end);
            let ended = found.word(end) + min(ahead, left);
            let done = (cuts.start(ended) - first) / 2 + (ended - 1) / 2;
            votes |= u32::cast_from(ahead <= left && done < steps.word(end as usize)) << (16 * end);
        }
        let passed = group.reduce::<u32, Sum>(votes);
        #[unroll]
        for end in 0..2u32 {
            let ended = found.word(end) + (passed >> (16 * end) & 0xffff) * stride;
            found.set_word(end, ended);
        }
        unknown = stride - 1;
    }
    found
}

/// The first item after some steps, once these segments have ended.
#[cube]
pub(super) fn item_after(cuts: &Cuts, first: u32, steps: u32, ended: u32) -> u32 {
    // The group that ends a segment keeps at least one of its items.
    let start = cuts.start(ended);
    let last = max(start + 1, cuts.start(min(ended + 1, cuts.segments))) - 1;
    let item_steps = min(steps - min(steps, ended / 2), (u32::MAX - first) / 2);
    max(start, min(first + 2 * item_steps, last))
}
