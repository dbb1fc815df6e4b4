//! How many keys with each digit come in earlier tiles.
//!
//! A tile publishes a word for each digit: first its own count, then the count of all tiles up to
//! it. Thread `d` walks back over digit `d`, adding counts until it meets one of the second kind.
//! Each word carries the parity of its pass, so the passes share the words without clearing them.

use crate::agent::tile_counter::{SPIN_LIMIT, is_withheld};
use crate::cube::*;
use crate::device::sort::radix::Radix;
use crate::group::{DIGITS, Group};
use crate::memory::{State, View};
use crate::op::current;
use crate::plan::KernelArgs;

const ODD_PASS: u32 = 1 << 31;
const INCLUSIVE: u32 = 1 << 30;
const COUNT_MASK: u32 = INCLUSIVE - 1;
/// The most keys that one launch can cover. A longer sort takes several launches a pass.
pub(super) const MAX_KEYS: u32 = COUNT_MASK;
/// Tiles read in one step of the walk. Their loads overlap.
const STRIDE: u32 = 3;

#[derive(CubeType, KernelArgs)]
pub(super) struct DigitLookBack {
    /// The state word of this launch's first tile.
    first_word: u32,
    parity: u32,
    forced_stalls: u32,
}

impl DigitLookBack {
    /// Zeroed words count as published by the pass before 0.
    pub fn new(first_word: u32, pass: u32, forced_stalls: bool) -> Self {
        let parity = if pass.is_multiple_of(2) { ODD_PASS } else { 0 };
        Self { first_word, parity, forced_stalls: forced_stalls.into() }
    }
}

/// One thread's walk over its digit.
#[derive(CubeType)]
pub(super) struct Walk {
    /// The tiles not yet counted, which are the first ones.
    pub tiles_left: u32,
    pub counted: u32,
}

#[cube]
impl DigitLookBack {
    /// Publishes a count of the group's own tile, from each digit's thread.
    pub fn publish(
        &self,
        group: &Group,
        state: &State,
        tile: u32,
        count: u32,
        #[comptime] inclusive: bool,
    ) {
        if group.index() < DIGITS && !is_withheld(tile, self.forced_stalls) {
            let kind = comptime!(if inclusive { INCLUSIVE } else { 0 });
            state.publish(self.word(group, tile), self.parity | kind | count);
        }
    }

    /// Walks as far as it can. Where groups may stall, it gives up on a tile that stays late.
    pub fn walk(&self, group: &Group, state: &State, walk: &mut Walk, #[comptime] may_stall: bool) {
        let mut tries = 0u32;
        while walk.tiles_left > 0 && tries < SPIN_LIMIT {
            let start = current(walk.tiles_left);
            let mut words = Sequence::<u32>::new();
            #[unroll]
            for step in 1..STRIDE + 1 {
                words.push(state.get(self.word(group, start - min(start, step))) ^ self.parity);
            }
            #[unroll]
            for step in 0..STRIDE {
                let word = words[step as usize];
                if walk.tiles_left + step == start && walk.tiles_left > 0 && word < ODD_PASS {
                    walk.counted += word & COUNT_MASK;
                    walk.tiles_left = select(word >= INCLUSIVE, 0u32, walk.tiles_left - 1);
                }
            }
            if may_stall {
                tries += u32::cast_from(walk.tiles_left == start);
            }
        }
    }

    /// Counts a late tile's digits and publishes them for it. Only full tiles have successors.
    #[allow(clippy::too_many_arguments)]
    pub fn count_for(
        &self,
        group: &mut Group,
        state: &State,
        keys: &View,
        digit: &Radix,
        tile: u32,
        first_key: u32,
        #[comptime] items: u32,
    ) {
        let (thread, threads) = (group.index(), comptime!(group.threads));
        group.counters.clear(thread, comptime!(group.threads), DIGITS);
        for row in 0..items {
            group.counters.add(digit.digit(keys.get(first_key + row * threads + thread)), 1u32);
        }
        // The counts are complete before they are published.
        sync_cube();
        if thread < DIGITS {
            state.publish(self.word(&*group, tile), self.parity | group.counters.get(thread));
        }
    }

    fn word(&self, group: &Group, tile: u32) -> u32 {
        self.first_word + tile * DIGITS + group.index()
    }
}
