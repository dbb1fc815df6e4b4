//! The steps of a top-k between its sorts.

use crate::agent::count::{CallCount, divide_up, steps_below};
use crate::cube::*;
use crate::device::sort::radix::{KeyLayout, Radix};
use crate::group::Group;
use crate::memory::{Registers, View};
use crate::op::{Words, wide};
use crate::plan::KernelArgs;

pub(super) const THREADS: u32 = 128;
/// The threads that read a block together.
pub(super) const TEAM: u32 = 16;
/// The blocks that a team reads side by side.
const BLOCKS_A_TEAM: u32 = 8;
pub(super) const BLOCKS_A_GROUP: u32 = THREADS / TEAM * BLOCKS_A_TEAM;

/// The numbers of one call. All but `rows` are for each row.
#[derive(CubeType)]
struct Sizes {
    rows: u32,
    len: u32,
    block_len: u32,
    blocks: u32,
    chosen_blocks: u32,
    results: u32,
}

/// What the sizes follow from.
#[derive(CubeType, KernelArgs)]
pub(super) struct Rows {
    pub count: CallCount,
    /// With 0, the count is of the keys of one row.
    pub row_len: u32,
    pub k: u32,
    pub block_len: u32,
}

#[cube]
impl Sizes {
    fn new(given: &Rows) -> Sizes {
        let (count, row_len, k, block_len) =
            (given.count.get(), given.row_len, given.k, given.block_len);
        let (rows, len) = (select(row_len == 0, 1u32, count), select(row_len == 0, count, row_len));
        let blocks = divide_up(len, block_len);
        Sizes { rows, len, block_len, blocks, chosen_blocks: min(k, blocks), results: min(k, len) }
    }
}

#[derive(CubeType, KernelArgs)]
pub(super) struct BestsArgs {
    pub rows: Rows,
    pub keys: View,
    /// The best radix of each block.
    pub bests: View,
    /// The numbers of blocks and of candidates.
    pub counts: View,
    #[cube(comptime)]
    pub key: KeyLayout,
}

#[derive(CubeType, KernelArgs)]
pub(super) struct FlagArgs {
    pub rows: Rows,
    /// The blocks, from best to worst.
    pub order: View,
    pub flags: View,
}

#[derive(CubeType, KernelArgs)]
pub(super) struct CandidateArgs {
    pub rows: Rows,
    pub keys: View,
    /// The chosen blocks.
    pub chosen: View,
    /// The radixes of their keys.
    pub candidates: View,
    #[cube(comptime)]
    pub key: KeyLayout,
}

#[derive(CubeType, KernelArgs)]
pub(super) struct ResultArgs {
    pub rows: Rows,
    pub keys: View,
    /// With no blocks, every key is a candidate.
    pub chosen: View,
    /// The candidates, from best to worst.
    pub order: View,
    pub best: View,
    pub indices: View,
}

#[cube]
pub(super) fn best_of_blocks(group: &mut Group, args: &mut BestsArgs) {
    let key = comptime!(args.key);
    let sizes = Sizes::new(&args.rows);
    let (keys, bests, counts) = (&args.keys, &mut args.bests, &mut args.counts);
    let radix = Radix::whole(key);
    let thread = group.index();
    let words = comptime!(key.radix_words as u32);
    let blocks = group.assume_uniform(sizes.rows * sizes.blocks);
    if CUBE_POS_X == 0 && thread == 0 {
        let candidates = sizes.rows * sizes.chosen_blocks * sizes.block_len;
        counts.set(0u32, Words::two(blocks, candidates));
    }
    // A spare word after each team's spreads the folds over the banks.
    group.wave.tile.reserve(comptime!((BLOCKS_A_GROUP * (TEAM + 1) * words) as usize));
    for first in range_stepped(CUBE_POS_X * BLOCKS_A_GROUP, blocks, CUBE_COUNT_X * BLOCKS_A_GROUP) {
        let mut starts = Registers::new(BLOCKS_A_TEAM, 1usize);
        let mut lasts = Registers::new(BLOCKS_A_TEAM, 1usize);
        let mut best = Registers::new(BLOCKS_A_TEAM, key.radix_words);
        #[unroll]
        for i in 0..BLOCKS_A_TEAM {
            let block = min(first + thread / TEAM + i * (THREADS / TEAM), blocks - 1);
            let (row, position) = (block / sizes.blocks, block % sizes.blocks * sizes.block_len);
            starts.set_word(i, row * sizes.len + position);
            lasts.set_word(i, sizes.len - 1 - position);
            best.set(i, Words::ones(key.radix_words));
        }
        for position in range_stepped(thread % TEAM, sizes.block_len, TEAM.runtime()) {
            #[unroll]
            for i in 0..BLOCKS_A_TEAM {
                let read = radix.of(keys.get(starts.word(i) + min(position, lasts.word(i))));
                let better = wide::least(best.get(i), read);
                best.set(i, better);
            }
        }
        #[unroll]
        for i in 0..BLOCKS_A_TEAM {
            let plus = comptime!(i * THREADS / TEAM * (TEAM + 1) * words);
            group.wave.tile.store((thread + thread / TEAM) * words, plus, best.get(i));
        }
        // Every thread's best is there before its team's are folded.
        sync_cube();
        if thread < min(blocks - first, BLOCKS_A_GROUP) {
            let mut folded = Words::ones(key.radix_words);
            #[unroll]
            for member in 0..TEAM {
                let at = thread * (TEAM + 1) * words;
                folded =
                    wide::least(folded, group.wave.tile.load(at, member * words, key.radix_words));
            }
            bests.set(first + thread, folded);
        }
        // They are read before the next blocks' replace them.
        sync_cube();
    }
}

#[cube]
pub(super) fn flag_leaders(_group: &mut Group, args: &mut FlagArgs) {
    let sizes = Sizes::new(&args.rows);
    let (order, flags) = (&args.order, &mut args.flags);
    let blocks = sizes.rows * sizes.blocks;
    for rank in range_stepped(CUBE_POS_X * THREADS + UNIT_POS_X, blocks, CUBE_COUNT_X * THREADS) {
        let is_chosen = rank % sizes.blocks < sizes.chosen_blocks;
        flags.set_checked(order.word(rank), Words::one(u32::cast_from(is_chosen)));
    }
}

/// The position in its row of a candidate.
#[cube]
fn position_of(sizes: &Sizes, chosen: &View, candidate: u32) -> u32 {
    let block = chosen.get_checked(candidate / sizes.block_len).word(0usize);
    block % sizes.blocks * sizes.block_len + candidate % sizes.block_len
}

/// A row's last block is filled up with the worst radix. That comes last, so it loses every tie.
#[cube]
pub(super) fn copy_chosen(_group: &mut Group, args: &mut CandidateArgs) {
    let key = comptime!(args.key);
    let sizes = Sizes::new(&args.rows);
    let (keys, chosen, candidates) = (&args.keys, &args.chosen, &mut args.candidates);
    let radix = Radix::whole(key);
    let in_row = sizes.chosen_blocks * sizes.block_len;
    for candidate in range_stepped(
        CUBE_POS_X * THREADS + UNIT_POS_X,
        sizes.rows * in_row,
        CUBE_COUNT_X * THREADS,
    ) {
        let position = position_of(&sizes, chosen, candidate);
        let read =
            radix.of(keys.get(candidate / in_row * sizes.len + min(position, sizes.len - 1)));
        candidates.set(
            candidate,
            Words::select(position < sizes.len, read, Words::ones(key.radix_words)),
        );
    }
}

#[cube]
pub(super) fn write_results(_group: &mut Group, args: &mut ResultArgs) {
    let sizes = Sizes::new(&args.rows);
    let (keys, chosen, order) = (&args.keys, &args.chosen, &args.order);
    let (best, indices) = (&mut args.best, &mut args.indices);
    let has_blocks = chosen.len != 0;
    let in_row = select(has_blocks, sizes.chosen_blocks * sizes.block_len, sizes.len);
    let (thread, threads, results) =
        (CUBE_POS_X * THREADS + UNIT_POS_X, CUBE_COUNT_X * THREADS, sizes.rows * sizes.results);
    for round in 0..steps_below(thread, results, threads) {
        let result = thread + round * threads;
        let row = result / sizes.results;
        let candidate = order.word(row * in_row + result % sizes.results);
        let position =
            select(has_blocks, position_of(&sizes, chosen, candidate), candidate - row * in_row);
        best.set(result, keys.get_checked(row * sizes.len + position));
        indices.set(result, Words::one(position));
    }
}
