//! The steps of a top-k between its sorts.

use crate::agent::count::{CallCount, divide_up, steps_below};
use crate::cube::*;
use crate::device::sort::radix::{KeyLayout, Radix};
use crate::group::Group;
use crate::memory::{Registers, View};
use crate::op::Words;
use crate::op::wide;
use crate::plan::{Capabilities, Kernel, Parameters};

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

impl Sizes {
    fn declare(parameters: &mut Parameters) -> SizesExpand {
        let (count, [row_len, k, block_len]) =
            (CallCount::declare(parameters), parameters.constants());
        Self::__expand_new(parameters.scope(), &count, row_len, k, block_len)
    }
}

#[cube]
impl Sizes {
    /// With a `row_len` of 0, the count is of the keys of one row.
    #[allow(dead_code, reason = "only its expansion is called")]
    fn new(count: &CallCount, row_len: u32, k: u32, block_len: u32) -> Sizes {
        let count = count.get();
        let (rows, len) = (select(row_len == 0, 1u32, count), select(row_len == 0, count, row_len));
        let blocks = divide_up(len, block_len);
        Sizes { rows, len, block_len, blocks, chosen_blocks: min(k, blocks), results: min(k, len) }
    }
}

// Each kernel's first slot is the count, and its constants are the row's length, k and the block's length.

/// Slots: keys, the blocks' best radixes, the numbers of blocks and of candidates.
pub(super) fn find_bests(key: KeyLayout, capabilities: &Capabilities) -> Kernel {
    Kernel::new("find bests", (THREADS, 1), capabilities, key, |p, &key| {
        let (sizes, keys) = (Sizes::declare(p), p.view_of_bytes(key.item_bytes(), false));
        let (mut bests, mut counts) = (p.view(key.radix_words), p.view(2));
        best_of_blocks::expand(
            p.scope(),
            &mut p.group(),
            &sizes,
            &keys,
            &mut bests,
            &mut counts,
            key,
        );
    })
}

/// Slots: the blocks from best to worst, their flags.
pub(super) fn flag_blocks(capabilities: &Capabilities) -> Kernel {
    Kernel::new("flag blocks", (THREADS, 1), capabilities, (), |p, ()| {
        let (sizes, order, mut flags) = (Sizes::declare(p), p.view(1), p.view(1));
        flag_leaders::expand(p.scope(), &sizes, &order, &mut flags);
    })
}

/// Slots: keys, the chosen blocks, the candidates' radixes.
pub(super) fn collect_candidates(key: KeyLayout, capabilities: &Capabilities) -> Kernel {
    Kernel::new("collect candidates", (THREADS, 1), capabilities, key, |p, &key| {
        let (sizes, keys) = (Sizes::declare(p), p.view_of_bytes(key.item_bytes(), false));
        let (chosen, mut candidates) = (p.view(1), p.view(key.radix_words));
        copy_chosen::expand(p.scope(), &sizes, &keys, &chosen, &mut candidates, key);
    })
}

/// Slots: keys, the chosen blocks, the candidates from best to worst, best keys, their indices.
/// With no blocks, every key is a candidate.
pub(super) fn take_best(key_bytes: u64, capabilities: &Capabilities) -> Kernel {
    Kernel::new("take best", (THREADS, 1), capabilities, key_bytes, |p, &bytes| {
        let (sizes, keys) = (Sizes::declare(p), p.view_of_bytes(bytes, false));
        let (chosen, order) = (p.view(1), p.view(1));
        let (mut best, mut indices) = (p.view_of_bytes(bytes, false), p.view(1));
        write_results::expand(p.scope(), &sizes, &keys, &chosen, &order, &mut best, &mut indices);
    })
}

#[cube]
fn best_of_blocks(
    group: &mut Group,
    sizes: &Sizes,
    keys: &View,
    bests: &mut View,
    counts: &mut View,
    #[comptime] key: KeyLayout,
) {
    let radix = Radix::whole(key);
    let thread = group.index();
    let words = comptime!(key.radix_words as u32);
    let blocks = group.agreed(sizes.rows * sizes.blocks);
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
fn flag_leaders(sizes: &Sizes, order: &View, flags: &mut View) {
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
fn copy_chosen(
    sizes: &Sizes,
    keys: &View,
    chosen: &View,
    candidates: &mut View,
    #[comptime] key: KeyLayout,
) {
    let radix = Radix::whole(key);
    let in_row = sizes.chosen_blocks * sizes.block_len;
    for candidate in range_stepped(
        CUBE_POS_X * THREADS + UNIT_POS_X,
        sizes.rows * in_row,
        CUBE_COUNT_X * THREADS,
    ) {
        let position = position_of(sizes, chosen, candidate);
        let read =
            radix.of(keys.get(candidate / in_row * sizes.len + min(position, sizes.len - 1)));
        candidates.set(
            candidate,
            Words::select(position < sizes.len, read, Words::ones(key.radix_words)),
        );
    }
}

#[cube]
fn write_results(
    sizes: &Sizes,
    keys: &View,
    chosen: &View,
    order: &View,
    best: &mut View,
    indices: &mut View,
) {
    let has_blocks = chosen.len != 0;
    let in_row = select(has_blocks, sizes.chosen_blocks * sizes.block_len, sizes.len);
    let (thread, threads, results) =
        (CUBE_POS_X * THREADS + UNIT_POS_X, CUBE_COUNT_X * THREADS, sizes.rows * sizes.results);
    for round in 0..steps_below(thread, results, threads) {
        let result = thread + round * threads;
        let row = result / sizes.results;
        let candidate = order.word(row * in_row + result % sizes.results);
        let position =
            select(has_blocks, position_of(sizes, chosen, candidate), candidate - row * in_row);
        best.set(result, keys.get_checked(row * sizes.len + position));
        indices.set(result, Words::one(position));
    }
}
