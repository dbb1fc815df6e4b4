//! Dealing tiles to groups in order, and the kernel that readies the state for it.
//!
//! Groups draw tile numbers from a counter, so every tile before a group's own belongs to a group
//! that has started. An operation's state region holds the count, then what it lays out itself.

use super::count::{CallCount, divide_up};
use crate::cube::*;
use crate::group::Group;
use crate::memory::{State, View};
use crate::op::Words;
use crate::plan::{Capabilities, Grid, Kernel, Parameters, Slot, Step};

/// The word of the state that holds the clamped count.
pub(crate) const COUNT_WORD: u32 = 0;
/// The word that holds the index of the first item, where segments may start past 0.
pub(crate) const FIRST_ITEM: u32 = COUNT_WORD + 1;
/// The first word that an operation may use. The count has a cache line to itself.
pub(crate) const FIRST_FREE_WORD: u32 = 32;
/// A tile number that no tile has.
pub(crate) const NO_TILE: u32 = u32::MAX;
/// How often a group asks for a late tile's total before it works that out itself.
pub(crate) const SPIN_LIMIT: u32 = 128;

const BEGIN_THREADS: u32 = 128;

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

    /// The constants for [`Zeroing::declare`].
    pub fn constants(self) -> [u32; 3] {
        [self.fixed_words, self.tile_words, self.tile_items]
    }

    /// The launch that notes the count in `state`, and zeroes as much of it as that count uses.
    pub fn begin(self, state: Slot, capabilities: &Capabilities) -> Step {
        let kernel = Kernel::new("begin", (BEGIN_THREADS, 1), capabilities, (), |p, ()| {
            let (count, mut zeroing) = (CallCount::declare(p), Zeroing::declare(p));
            begin::expand(p.scope(), &count, &mut zeroing);
        });
        let tiles_a_group = (8 * BEGIN_THREADS).div_ceil(self.tile_words.max(1));
        Step::new(
            kernel,
            vec![Slot::Count, state],
            self.constants().into(),
            Grid::new(self.tile_items * tiles_a_group, 2048, capabilities),
        )
    }
}

/// A state that a launch makes ready.
#[derive(CubeType)]
pub(crate) struct Zeroing {
    state: View,
    fixed_words: u32,
    tile_words: u32,
    tile_items: u32,
}

impl Zeroing {
    pub fn declare(parameters: &mut Parameters) -> ZeroingExpand {
        let (state, [fixed_words, tile_words, tile_items]) =
            (parameters.view(1), parameters.constants());
        ZeroingExpand { state, fixed_words, tile_words, tile_items }
    }
}

#[cube]
impl Zeroing {
    /// All threads of the launch call this.
    pub fn run(&mut self, count: u32, first_item: u32) {
        let used = self.fixed_words + divide_up(count, self.tile_items) * self.tile_words;
        let words = min(used, self.state.len);
        let first = CUBE_POS_X * CUBE_DIM_X + UNIT_POS_X;
        for at in range_stepped(first, words, CUBE_COUNT_X * CUBE_DIM_X) {
            let word = select(at == COUNT_WORD, count, select(at == FIRST_ITEM, first_item, 0u32));
            self.state.set(at, Words::one(word));
        }
    }
}

#[cube]
fn begin(count: &CallCount, zeroing: &mut Zeroing) {
    zeroing.run(count.get(), 0u32);
}

/// One group's draws from a counter.
#[derive(CubeType)]
pub(crate) struct TileCounter {
    /// The state word that holds the counter.
    counter: u32,
    tiles: u32,
    /// A group draws only about twice its share, so that one that runs alone still ends soon.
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
