//! Decoupled look-back: the single-pass scan across tiles that scan and select share. It is from
//! Merrill and Garland, "Single-pass Parallel Prefix Scan with Decoupled Look-back", 2016.
//!
//! Each tile publishes its *total*, and later its *prefix*: all tiles before it, combined. A tile
//! finds its prefix from the prefix of the tile one window back and the totals in between, with
//! one word for each thread and one group reduction. The window is fixed, so the order of
//! combining, and with it every float bit, is the same however the groups were scheduled.
//!
//! A monotone scan also needs each tile's prefix to follow from the last one's by one addition. So
//! its windows start on whole *blocks* of tiles, and are folded from the oldest: first the totals
//! within each block, then the blocks. The result is then the same wherever a window starts.
//!
//! Since the order is fixed, any group may publish any tile's values. Where groups may stall, a group
//! that has waited too long drops its own tile, totals the late one, and starts its own again.
//! That is the decoupled fallback of Smith, Levien and Owens, 2025.

use super::Shape;
use super::count::divide_up;
use super::tile_counter::{
    COUNT_WORD, FIRST_FREE_WORD, NO_TILE, SPIN_LIMIT, StateSize, TileCounter, is_withheld,
};
use crate::cube::*;
use crate::group::{FOLD_BLOCK, Group};
use crate::memory::State;
use crate::op::{Monoid, Words};
use crate::plan::{Capabilities, KernelArgs, Slot};

/// An operation may run over its tiles twice, with a tile counter for each run.
const FIRST_COUNTER: u32 = FIRST_FREE_WORD;
/// The tile state starts one 128-byte cache line after the tile counters.
const FIRST_ENTRY: u32 = FIRST_COUNTER + 32;
/// The items that a look-back window spans, roughly. A longer window means more polling; a shorter
/// one makes the serial chain of prefixes the bottleneck.
const WINDOW_ITEMS: u32 = 1 << 20;
/// The status flag, in bit 31 of every word of an entry, since relaxed writes may arrive in any
/// order. One more word follows the value, whose bit `i` is the true bit 31 of word `i`.
const PUBLISHED: u32 = 1 << 31;

/// What a look-back gave up waiting for: nothing, the window's prefix, or the total of tile `n`,
/// coded as `n + FIRST_TOTAL_LATE`. The group takes the greatest code of its threads.
const NOTHING_LATE: u32 = 0;
const PREFIX_LATE: u32 = 1;
const FIRST_TOTAL_LATE: u32 = 2;

/// A value, its displaced bits, and padding to a whole number of pairs.
fn entry_words(value_words: usize) -> u32 {
    (value_words as u32 + 1).next_multiple_of(2)
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct LookBackConfig {
    pub op: Monoid,
    pub tile_items: u32,
    /// The most totals between a tile and the prefix that it builds on.
    window: u32,
    /// A window starts on a multiple of this.
    block: u32,
    pub may_stall: bool,
}

impl LookBackConfig {
    pub fn new(op: Monoid, shape: Shape, capabilities: &Capabilities) -> Self {
        let tile_items = shape.tile();
        let block = if op.is_monotone { FOLD_BLOCK } else { 1 };
        let window = (WINDOW_ITEMS / tile_items + block - 1).clamp(2 * block, shape.threads) - 1;
        Self { op, tile_items, window, block, may_stall: !capabilities.forward_progress }
    }

    pub fn state_size(self) -> StateSize {
        StateSize {
            fixed_words: FIRST_ENTRY,
            tile_words: 2 * entry_words(self.op.words),
            tile_items: self.tile_items,
        }
    }
}

/// The tile state of a decoupled look-back, as a field of a kernel's `KernelArgs` struct.
#[derive(CubeType, KernelArgs)]
pub(crate) struct TileState {
    pub words: State,
    totals_only: u32,
    forced_stalls: u32,
}

impl TileState {
    /// With `totals_only`, the launch publishes each tile's total, and does no look-back.
    pub fn new(state: Slot, totals_only: bool, capabilities: &Capabilities) -> Self {
        let forced_stalls = (capabilities.forced_stalls && !totals_only).into();
        Self { words: State::of(state), totals_only: totals_only.into(), forced_stalls }
    }
}

/// One group's walk over the tiles. While `tile` is not [`NO_TILE`], the kernel totals that tile,
/// calls [`Self::prefix`], writes the tile's results if it is ready, and calls [`Self::advance`].
#[derive(CubeType)]
pub(crate) struct LookBack {
    pub count: u32,
    pub tiles: u32,
    pub tile: u32,
    own: u32,
    /// The tile to total next, if the group is not done with its own.
    pending: u32,
    tile_counter: TileCounter,
    #[cube(comptime)]
    config: LookBackConfig,
}

/// The tiles before one tile, combined. Tile 0 gets no real value.
#[derive(CubeType)]
pub(crate) struct Prefix {
    pub ready: bool,
    pub value: Words,
    /// The prefix of the next tile. Only a monotone scan has it.
    pub through: Words,
}

#[cube]
impl LookBack {
    pub fn new(
        group: &mut Group,
        tile_state: &TileState,
        #[comptime] config: LookBackConfig,
    ) -> LookBack {
        let count = group.assume_uniform(tile_state.words.get(COUNT_WORD));
        let tiles = divide_up(count, config.tile_items);
        let tile_counter = TileCounter::new(
            &*group,
            &tile_state.words,
            FIRST_COUNTER + tile_state.totals_only,
            tiles,
        );
        let own = tile_counter.tile(group);
        LookBack { count, tiles, tile: own, own, pending: NO_TILE, tile_counter, config }
    }

    pub fn prefix(&mut self, group: &mut Group, tile_state: &TileState, total: Words) -> Prefix {
        let is_own = self.tile == self.own;
        self.publish(&*group, tile_state, self.tile, self.tile, total);

        let mut value = Monoid::identity(comptime!(self.config.op));
        let mut through = total;
        let mut ready = false;
        self.pending = select(is_own, NO_TILE, self.own);
        if is_own && tile_state.totals_only == 0 {
            let stride = comptime!(self.config.window / self.config.block * self.config.block);
            // A late prefix is worked out in the same way, from the window before it.
            let mut target = self.own;
            ready = target == 0;
            while !ready && self.pending == NO_TILE {
                let late =
                    self.read_window(group, tile_state, target, total, &mut value, &mut through);
                if late == NOTHING_LATE {
                    self.publish(&*group, tile_state, target, self.tiles + target, value);
                    ready = target == self.own;
                    target += stride;
                    if comptime!(self.config.block > 1) {
                        target = min(target, self.own);
                    }
                } else if late == PREFIX_LATE {
                    target = self.oldest(target);
                } else {
                    self.pending = late - FIRST_TOTAL_LATE;
                }
            }
        }
        if self.pending == NO_TILE {
            self.tile_counter.draw(&*group, &tile_state.words);
        }
        Prefix { ready, value, through }
    }

    /// Moves to the next tile. This is also a barrier.
    pub fn advance(&mut self, group: &mut Group) {
        if self.pending == NO_TILE {
            self.own = self.tile_counter.tile(group);
            self.tile = self.own;
        } else {
            self.tile = self.pending;
            // The dropped tile's shared memory is read before the next tile overwrites it.
            sync_cube();
        }
    }

    /// The first tile of the window before `target`.
    fn oldest(&self, target: u32) -> u32 {
        let block = comptime!(self.config.block);
        (target - min(target, comptime!(self.config.window)) + comptime!(block - 1)) / block * block
    }

    /// Combines the window before `target` into `prefix`, or says what was late. A monotone scan
    /// also gets `through`, for a target with this `total`.
    fn read_window(
        &self,
        group: &mut Group,
        tile_state: &TileState,
        target: u32,
        total: Words,
        prefix: &mut Words,
        through: &mut Words,
    ) -> u32 {
        let op = comptime!(self.config.op);
        let thread = group.index();
        let oldest = self.oldest(target);
        let has_prefix = u32::cast_from(oldest > 0);
        let entries = target - oldest + has_prefix;
        let reads_prefix = thread < has_prefix;
        let tile = oldest + thread - has_prefix;

        let mut value = Monoid::identity(op);
        let mut waiting = thread < entries;
        let mut tries = 0u32;
        while waiting && tries < SPIN_LIMIT {
            let entry = select(reads_prefix, self.tiles + oldest, tile);
            waiting = !read_entry(&tile_state.words, entry, &mut value);
            if comptime!(self.config.may_stall) {
                tries += 1;
            }
        }
        let mut late = NOTHING_LATE.runtime();
        if comptime!(self.config.may_stall) {
            let cause = select(reads_prefix, PREFIX_LATE, FIRST_TOTAL_LATE + tile);
            late = group.highest(select(waiting, cause, NOTHING_LATE));
        }
        if op.is_monotone {
            let folds = group.fold_by_blocks(value, has_prefix, target - oldest, total, op);
            *prefix = folds.0;
            *through = folds.1;
        } else {
            *prefix = group.reduce_leading(value, entries, op);
        }
        late
    }

    /// Entries hold the total of each tile, and then the prefix of each.
    fn publish(&self, group: &Group, tile_state: &TileState, tile: u32, entry: u32, value: Words) {
        let mut allowed = group.index() == 0;
        if comptime!(self.config.may_stall) {
            allowed = allowed && !(tile == self.own && is_withheld(tile, tile_state.forced_stalls));
        }
        if allowed {
            write_entry(&tile_state.words, entry, value);
        }
    }
}

#[cube]
fn write_entry(state: &State, entry: u32, value: Words) {
    let len = value.len();
    let stride = comptime!(entry_words(len));
    let mut words = Sequence::<u32>::new();
    let mut displaced = PUBLISHED.runtime();
    #[unroll]
    for i in 0..len {
        words.push(value.word(i) | PUBLISHED);
        displaced |= (value.word(i) >> 31) << (i as u32);
    }
    words.push(displaced);
    words.push(displaced);
    #[unroll]
    for pair in 0..comptime!(stride as usize / 2) {
        let at = FIRST_ENTRY + entry * stride + 2 * pair as u32;
        state.publish_pair(at, words[2 * pair], words[2 * pair + 1]);
    }
}

/// Reads an entry into `value`, and says whether all of it had been published.
#[cube]
fn read_entry(state: &State, entry: u32, value: &mut Words) -> bool {
    let len = value.len();
    let stride = comptime!(entry_words(len));
    let mut words = Sequence::<u32>::new();
    let mut flags = PUBLISHED.runtime();
    #[unroll]
    for pair in 0..stride / 2 {
        let (first, second) = state.get_pair(FIRST_ENTRY + entry * stride + 2 * pair);
        flags &= first & second;
        words.push(first);
        words.push(second);
    }
    let mut restored = Sequence::new();
    #[unroll]
    for i in 0..len {
        restored.push((words[i] & comptime!(!PUBLISHED)) | ((words[len] >> (i as u32)) << 31));
    }
    *value = Words::from_sequence(restored);
    flags != 0
}
