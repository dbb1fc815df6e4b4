//! A mask with a bit set for the first item of each segment.

use super::Cuts;
use crate::agent::count::divide_up;
use crate::agent::tile_counter::{StateSize, Zeroing};
use crate::cube::*;
use crate::group::Group;
use crate::memory::State;
use crate::plan::{Grid, KernelArgs, Plan, Slot};

const THREADS: u32 = 256;
const MAX_GROUPS: u32 = 2048;
const WORDS_A_GROUP: u32 = 4 * THREADS;
/// A thread marks this many neighbours, so that short segments share an atomic.
const SEGMENTS_A_THREAD: u32 = 4;
/// Up to this many, each group reads all the offsets and marks the words that it has cleared.
/// That saves a launch.
const FEW_SEGMENTS: u32 = 4 * SEGMENTS_A_THREAD * THREADS;

/// A bit for each item, a word for the remainder, and one more since a reader loads two neighbours.
pub(in crate::device) fn mask_words(items: u32) -> u32 {
    items / 32 + 2
}

/// Adds the launches that fill `mask` for up to `items` items. They also ready `state` as
/// [`StateSize::begin`] would, with the items of all segments as its count.
pub(in crate::device) fn mark(
    plan: &mut Plan,
    offsets: Slot,
    mask: Slot,
    items: u32,
    (state, size): (Slot, StateSize),
) {
    let capabilities = &plan.capabilities.clone();
    let bounds = (THREADS.min(capabilities.group_threads), 1);
    let are_few = capabilities.tuning_for(plan.capacity) <= FEW_SEGMENTS;
    let heads = || MarkArgs { cuts: Cuts::of(offsets), mask: State::of(mask) };
    let args = ClearArgs { heads: heads(), marks: are_few.into(), zeroing: size.zeroing(state) };
    let groups = mask_words(items).div_ceil(WORDS_A_GROUP).min(MAX_GROUPS);
    plan.launch("clear heads", clear::expand, args, bounds, Grid::fixed(groups, capabilities));
    if !are_few {
        let grid = Grid::new(SEGMENTS_A_THREAD * bounds.0, MAX_GROUPS, capabilities);
        plan.launch("mark heads", mark_all::expand, heads(), bounds, grid);
    }
}

#[derive(CubeType, KernelArgs)]
struct MarkArgs {
    cuts: Cuts,
    mask: State,
}

#[derive(CubeType, KernelArgs)]
struct ClearArgs {
    heads: MarkArgs,
    /// 1 if this launch also marks the heads.
    marks: u32,
    zeroing: Zeroing,
}

#[cube]
fn clear(_group: &mut Group, args: &mut ClearArgs) {
    let (cuts, mask, marks) = (&args.heads.cuts, &args.heads.mask, args.marks);
    let (first, end) = cuts.span();
    args.zeroing.run(end - first, (end - first, first));
    let share = divide_up(end / 32 + 2 - first / 32, CUBE_COUNT_X);
    let first_word = first / 32 + CUBE_POS_X * share;
    let end_word = min(first_word + share, end / 32 + 2);
    for word in range_stepped(first_word + UNIT_POS_X, end_word, CUBE_DIM_X) {
        mask.set(word, 0u32);
    }
    // The words are clear before other threads mark them.
    sync_storage();
    if marks != 0 {
        set_heads(cuts, mask, UNIT_POS_X, CUBE_DIM_X, first_word, end_word);
    }
}

#[cube]
fn mark_all(_group: &mut Group, args: &mut MarkArgs) {
    let (cuts, mask) = (&args.cuts, &args.mask);
    let thread = CUBE_POS_X * CUBE_DIM_X + UNIT_POS_X;
    set_heads(cuts, mask, thread, CUBE_COUNT_X * CUBE_DIM_X, 0u32, u32::MAX);
}

/// Some threads together set the bits in a range of words.
#[cube]
fn set_heads(cuts: &Cuts, mask: &State, thread: u32, threads: u32, first_word: u32, end_word: u32) {
    for batch in range_stepped(thread, divide_up(cuts.segments, SEGMENTS_A_THREAD), threads) {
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
            let is_wanted = start < end && start / 32 >= first_word && start / 32 < end_word;
            bits |= u32::cast_from(is_wanted) << (start % 32);
            let is_last = comptime!(i + 1 == SEGMENTS_A_THREAD as usize).runtime();
            if bits != 0 && (is_last || end / 32 != start / 32) {
                mask.set_bits(start / 32, bits);
                bits = 0;
            }
        }
    }
}
