//! A mask with a bit set for the first item of each segment, behind a header that starts as zeros.

use super::Cuts;
use crate::cube::*;
use crate::device::count::divide_up;
use crate::memory::{State, View};
use crate::op::Words;
use crate::plan::{Grid, Kernel, Plan, Slot, Step};

/// The word of the header that holds the number of items in all segments.
pub(in crate::device) const ITEM_COUNT: u32 = 0;
/// The word that holds the index of the first of them.
pub(in crate::device) const FIRST_ITEM: u32 = 1;
/// The header's first word that an operation may use.
pub(in crate::device) const FIRST_FREE: u32 = 2;
/// Where the mask starts.
pub(in crate::device) const MASK: u32 = 64;

const THREADS: u32 = 128;
const MOST_GROUPS: u32 = 4096;
/// A thread marks this many neighbours, so that short segments share an atomic.
const SEGMENTS_A_THREAD: u32 = 4;

pub(in crate::device) fn mask_words(items: u32) -> u32 {
    items / 32 + 2
}

/// Adds the launches that fill `state` for segments of up to `items` items in all.
pub(in crate::device) fn mark(plan: &mut Plan, offsets: Slot, state: Slot, items: u32) {
    let (capabilities, slots) = (&plan.capabilities, vec![offsets, Slot::Count, state]);
    let clearing = Kernel::new("clear heads", (THREADS, 1), capabilities, (), |p, ()| {
        let (cuts, mut state) = (Cuts::declare(p), p.view(1));
        clear::expand(p.scope(), &cuts, &mut state);
    });
    let marking = Kernel::new("mark heads", (THREADS, 1), capabilities, (), |p, ()| {
        let (cuts, state) = (Cuts::declare(p), p.state());
        set_heads::expand(p.scope(), &cuts, &state);
    });
    let words = Grid::fixed(mask_words(items).div_ceil(8 * THREADS).min(MOST_GROUPS), capabilities);
    let segments = Grid {
        items_per_group: SEGMENTS_A_THREAD * THREADS,
        most_groups: MOST_GROUPS.min(capabilities.groups),
    };
    plan.launches.push(Step::new(clearing, slots.clone(), Vec::new(), words));
    plan.launches.push(Step::new(marking, slots, Vec::new(), segments));
}

#[cube]
fn clear(cuts: &Cuts, state: &mut View) {
    let (first, end) = cuts.span();
    let thread = CUBE_POS_X * THREADS + UNIT_POS_X;
    if thread < MASK {
        let others = select(thread == FIRST_ITEM, first, 0u32);
        state.set(thread, Words::one(select(thread == ITEM_COUNT, end - first, others)));
    }
    for word in range_stepped(first / 32 + thread, end / 32 + 2, CUBE_COUNT_X * THREADS) {
        state.set(MASK + word, Words::one(0u32));
    }
}

#[cube]
fn set_heads(cuts: &Cuts, state: &State) {
    let thread = CUBE_POS_X * THREADS + UNIT_POS_X;
    let batches = divide_up(cuts.segments, SEGMENTS_A_THREAD);
    for batch in range_stepped(thread, batches, CUBE_COUNT_X * THREADS) {
        let first = batch * SEGMENTS_A_THREAD;
        let mut starts = Sequence::<u32>::new();
        #[unroll]
        for i in 0..SEGMENTS_A_THREAD + 1 {
            starts.push(cuts.start(first + min(i, cuts.segments - first)));
        }
        let mut bits = 0u32;
        #[unroll]
        for i in 0..SEGMENTS_A_THREAD as usize {
            let (start, end) = (starts[i], starts[i + 1]);
            bits |= u32::cast_from(start < end) << (start % 32);
            let is_last = comptime!(i + 1 == SEGMENTS_A_THREAD as usize).runtime();
            if bits != 0 && (is_last || end / 32 != start / 32) {
                state.set_bits(MASK + start / 32, bits);
                bits = 0;
            }
        }
    }
}
