//! The tile counter of a decoupled look-back, and the kernel that initialises the tile state.
//!
//! Groups draw tile numbers from a counter, so every tile before a group's own belongs to a group
//! that has started. An operation's state region holds the count, then what it lays out itself.

use super::count::{CallCount, divide_up};
use crate::cube::*;
use crate::group::Group;
use crate::memory::{State, View};
use crate::op::Words;
use crate::plan::{Grid, KernelArgs, Plan, Slot};

/// The word of the state that holds the clamped count.
pub(crate) const COUNT_WORD: u32 = 0;
/// The word that holds the index of the first item, where segments may start past 0.
pub(crate) const FIRST_ITEM: u32 = COUNT_WORD + 1;
/// The first word that an operation may use. The count has a cache line to itself.
pub(crate) const FIRST_FREE_WORD: u32 = 32;
/// A tile number that no tile has.
pub(crate) const NO_TILE: u32 = u32::MAX;
/// The spin limit: how often a group polls a late tile before it computes that tile's total itself.
pub(crate) const SPIN_LIMIT: u32 = 128;

const BEGIN_THREADS: u32 = 128;
const WORDS_A_GROUP: u32 = 8 * BEGIN_THREADS;
const MAX_GROUPS: u32 = 2048;

/// The size of a state region that grows with the number of tiles.
#[derive(Clone, Copy)]
pub(crate) struct StateSize {
    pub fixed_words: u32,
    pub tile_words: u32,
    pub tile_items: u32,
}

impl StateSize {
    /// A state whose size does not depend on the count.
    pub fn fixed(words: u32) -> Self {
        Self { fixed_words: words, tile_words: 0, tile_items: 1 << 20 }
    }

    pub fn words(self, capacity: u32) -> u64 {
        u64::from(self.fixed_words)
            + u64::from(capacity.div_ceil(self.tile_items)) * u64::from(self.tile_words)
    }

    pub fn zeroing(self, state: Slot) -> Zeroing {
        let Self { fixed_words, tile_words, tile_items } = self;
        Zeroing { state: View::of(state, 1), fixed_words, tile_words, tile_items }
    }

    /// Adds the launch that notes the count in `state`, and zeroes as much of it as that count uses.
    pub fn begin(self, plan: &mut Plan, state: Slot) {
        let args =
            BeginArgs { count: CallCount::first(), zeroing: self.zeroing(state), notes_count: 1 };
        let tiles_a_group = WORDS_A_GROUP.div_ceil(self.tile_words.max(1));
        let grid = Grid::new(self.tile_items * tiles_a_group, MAX_GROUPS, &plan.capabilities);
        plan.launch("begin", begin::expand, args, (BEGIN_THREADS, 1), grid);
    }
}

/// Adds a launch that zeroes the first `fixed_words + each * count` words of the slot.
pub(crate) fn clear(plan: &mut Plan, slot: Slot, fixed_words: u32, each: u32) {
    let zeroing = StateSize { fixed_words, tile_words: each, tile_items: 1 }.zeroing(slot);
    let args = BeginArgs { count: CallCount::first(), zeroing, notes_count: 0 };
    let groups = if each == 0 { fixed_words.div_ceil(WORDS_A_GROUP) } else { MAX_GROUPS };
    let grid = Grid::fixed(groups, &plan.capabilities);
    plan.launch("begin", begin::expand, args, (BEGIN_THREADS, 1), grid);
}

/// Adds a launch that zeroes all of a buffer, whose size only the call knows.
pub(crate) fn clear_whole(plan: &mut Plan, slot: Slot) {
    let zeroing = StateSize::fixed(u32::MAX).zeroing(slot);
    let args = BeginArgs { count: CallCount::first(), zeroing, notes_count: 0 };
    let grid = Grid::fixed(MAX_GROUPS, &plan.capabilities);
    plan.launch("begin", begin::expand, args, (BEGIN_THREADS, 1), grid);
}

#[derive(CubeType, KernelArgs)]
struct BeginArgs {
    count: CallCount,
    zeroing: Zeroing,
    /// 1 if the count goes into its word, or 0 if that is zeroed too.
    notes_count: u32,
}

/// A state region to be zeroed, and its [`StateSize`].
#[derive(CubeType, KernelArgs)]
pub(crate) struct Zeroing {
    state: View,
    fixed_words: u32,
    tile_words: u32,
    tile_items: u32,
}

#[cube]
impl Zeroing {
    /// All threads of the launch call this. `header` is what [`COUNT_WORD`] and [`FIRST_ITEM`] get.
    pub fn run(&mut self, count: u32, header: (u32, u32)) {
        let used = self.fixed_words + divide_up(count, self.tile_items) * self.tile_words;
        let words = min(used, self.state.len);
        let mut at = CUBE_POS_X * CUBE_DIM_X + UNIT_POS_X;
        while at < words {
            let word = select(at == COUNT_WORD, header.0, select(at == FIRST_ITEM, header.1, 0u32));
            self.state.set(at, Words::one(word));
            // A full step could wrap past an end near 2^32.
            at += min(CUBE_COUNT_X * CUBE_DIM_X, words - at);
        }
    }
}

#[cube]
fn begin(_group: &mut Group, args: &mut BeginArgs) {
    let count = args.count.get();
    args.zeroing.run(count, (count * args.notes_count, 0u32));
}

/// One group's draws from a counter.
#[derive(CubeType)]
pub(crate) struct TileCounter {
    /// The state word that holds the counter.
    counter: u32,
    tiles: u32,
    /// Limits a group to about twice its even share of the tiles, so that its loop stays short even
    /// where the device runs groups one at a time.
    draws_left: u32,
    drawn: u32,
}

#[cube]
impl TileCounter {
    /// Draws a first tile. `tiles` must be uniform.
    pub fn new(group: &Group, state: &State, counter: u32, tiles: u32) -> TileCounter {
        let share = select(tiles <= CUBE_COUNT_X, 1u32, 2 * divide_up(tiles, CUBE_COUNT_X));
        let draws_left = select(CUBE_POS_X < tiles, share, 0u32);
        let mut tile_counter = TileCounter { counter, tiles, draws_left, drawn: 0u32 };
        tile_counter.draw(group, state);
        tile_counter
    }

    /// Asks for the next tile. Work done before [`Self::tile`] hides the wait for the answer.
    pub fn draw(&mut self, group: &Group, state: &State) {
        self.drawn = NO_TILE;
        if self.draws_left > 0 {
            self.draws_left -= 1;
            if group.index() == 0 {
                self.drawn = state.add(self.counter, 1u32);
            }
        }
    }

    /// The tile last drawn, or [`NO_TILE`]. This is also a barrier.
    pub fn tile(&self, group: &mut Group) -> u32 {
        group.uniform(select(self.drawn < self.tiles, self.drawn, NO_TILE))
    }
}

/// Whether a test keeps this tile from publishing.
#[cube]
pub(crate) fn is_withheld(tile: u32, forced_stalls: u32) -> bool {
    forced_stalls != 0 && tile % 3 == 1
}
