//! Stable ranking of a tile by an 8-bit digit: the heart of a radix sort.
//!
//! A wave holds a contiguous stretch of the tile, striped across its lanes. Each wave counts its
//! digits in a table; a scan turns the tables into the first slot of each digit for each wave.
//! What remains is the order within a wave, and there are two ways to find it:
//!
//! - **Matching** asks the wave which lanes hold the same digit. It is right everywhere.
//! - **Speculating** lets each item take its slot with an atomic of its own. That is far cheaper,
//!   and some hardware serves them in lane order, but nothing promises it. So the result is
//!   checked, and a tile that fails is ranked again by matching.

use super::{Group, GroupExpand, Items};
use crate::cube::*;

pub(crate) const DIGIT_BITS: u32 = 8;
pub(crate) const DIGITS: u32 = 1 << DIGIT_BITS;

/// Speculation is checked on words that hold a digit above a position in the tile.
const DIGIT_SHIFT: u32 = 16;

/// How a group of at least [`DIGITS`] threads, in full waves, ranks a tile of up to 2^16 items.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ranking {
    /// Tables of counters. Where the driver runs more waves than this, they share tables.
    pub tables: u32,
    pub speculate: bool,
}

/// What thread `d` knows of digit `d` after counting.
#[derive(CubeType)]
pub(crate) struct DigitCounts {
    pub count: u32,
    /// The items with lower digits.
    pub first_slot: u32,
}

#[cube]
impl Group {
    /// The position in the tile of this thread's first item. The rest follow a wave's width apart.
    pub(crate) fn wave_striped_start(&self, #[comptime] items: u32) -> u32 {
        self.wave.index() * self.wave.width() * items + self.wave.lane()
    }

    /// The first step of ranking. `digits` must then go to [`Self::rank_digits`] untouched.
    pub(crate) fn count_digits(
        &mut self,
        digits: &Items,
        #[comptime] ranking: Ranking,
    ) -> DigitCounts {
        let thread = self.index;
        self.counters.clear(thread, comptime!(self.threads), ranking.tables * DIGITS);
        let table = self.table_start(ranking);
        #[unroll]
        for i in 0..digits.len() {
            self.counters.add(table + digits.word(i), 1u32);
        }
        // The tables are complete before they are summed.
        sync_cube();

        let mut count = 0u32;
        if thread < DIGITS {
            #[unroll]
            for table in 0..ranking.tables {
                count += self.counters.get(table * DIGITS + thread);
            }
        }
        let first_slot = self.prefix_sum(count).before;
        DigitCounts { count, first_slot }
    }

    /// Replaces each digit by the item's slot in the tile, were it stably sorted by digit.
    pub(crate) fn rank_digits(
        &mut self,
        digits: &mut Items,
        counts: &DigitCounts,
        #[comptime] ranking: Ranking,
    ) {
        let items = digits.len();
        self.tile.reserve(comptime!((self.threads * items) as usize));
        if self.index < DIGITS {
            let mut slot = counts.first_slot;
            #[unroll]
            for table in 0..ranking.tables {
                let at = table * DIGITS + self.index;
                let count = self.counters.get(at);
                self.counters.set(at, slot);
                slot += count;
            }
        }
        // The tables hold first slots before any item looks one up.
        sync_cube();

        if ranking.speculate {
            if self.speculation_failed(digits, ranking) {
                self.undo_speculation(digits, ranking);
                self.rank_by_matching(digits, ranking);
            }
        } else {
            self.rank_by_matching(digits, ranking);
        }
    }

    /// Turns slots back into digits, and hands the slots back to the tables.
    fn undo_speculation(&mut self, slots: &mut Items, #[comptime] ranking: Ranking) {
        let table = self.table_start(ranking);
        #[unroll]
        for i in 0..slots.len() {
            let digit = self.tile.get(slots.word(i)) >> DIGIT_SHIFT;
            self.counters.add(table + digit, u32::MAX);
            slots.set_word(i, digit);
        }
        // The tile is read and the tables are restored before matching starts.
        sync_cube();
    }

    /// Gives each item the slot that the atomics' order implies, and checks that order.
    fn speculation_failed(&mut self, digits: &mut Items, #[comptime] ranking: Ranking) -> bool {
        let items = digits.len();
        let table = self.table_start(ranking);
        let start = self.wave_striped_start(items);
        #[unroll]
        for i in 0..items {
            let digit = digits.word(i);
            let slot = self.counters.add(table + digit, 1u32);
            self.tile.set(slot, (digit << DIGIT_SHIFT) + start + self.wave.width() * i);
            digits.set_word(i, slot);
        }
        // Every slot holds its item's digit and origin before neighbours are compared.
        sync_cube();

        // The ranking is stable exactly if these words ascend. An odd stretch for each thread
        // avoids bank conflicts; the last threads repeat the end of the tile.
        let stretch = comptime!(items | 1);
        let last = comptime!(self.threads * items - 1);
        let first = min(self.index * stretch, last - stretch);
        let mut previous = self.tile.get(first);
        let mut descends = false;
        #[unroll]
        for i in 0..stretch {
            let next = self.tile.get_past(first, i + 1);
            descends = descends || next < previous;
            previous = next;
        }
        self.any(descends)
    }

    /// Passes the items through the tile, so that the loop need not be unrolled.
    fn rank_by_matching(&mut self, digits: &mut Items, #[comptime] ranking: Ranking) {
        let items = digits.len();
        let threads = comptime!(self.threads);
        #[unroll]
        for i in 0..items {
            self.tile.store(self.index, i * threads, digits.get(i));
        }
        if comptime!(
            !self.wave.waves.is_native()
                && ranking.tables * self.wave.waves.expected_width() >= threads
        ) {
            self.match_rows(true, items, ranking);
        } else {
            let sharing = self.waves_per_table(ranking);
            for turn in 0..sharing {
                let on_turn = self.wave.index() % sharing == turn;
                if comptime!(!self.wave.waves.is_native()) {
                    self.match_rows(on_turn, items, ranking);
                } else if on_turn {
                    self.match_rows(true, items, ranking);
                }
                // A wave finishes with a table before the next wave starts on it.
                sync_cube();
            }
        }
        #[unroll]
        for i in 0..items {
            digits.set_word(i, self.tile.get_past(self.index, i * threads));
        }
        // The slots are read before the tile is used again.
        sync_cube();
    }

    fn match_rows(&mut self, on_turn: bool, #[comptime] items: u32, #[comptime] ranking: Ranking) {
        let table = self.table_start(ranking);
        for row in 0..items {
            let at = self.index + row * comptime!(self.threads);
            let digit = self.tile.get(at);
            let peers = self.wave.match_rank(digit, DIGIT_BITS);
            let mut first = 0u32;
            if on_turn && peers.rank == 0 {
                first = self.counters.add(table + digit, peers.count);
            }
            // The wave waits here for this row's atomics, so they come before the next row's.
            let slot = self.wave.shuffle::<u32>(first, peers.leader) + peers.rank;
            self.tile.set(at, select(on_turn, slot, digit));
        }
    }

    fn waves_per_table(&self, #[comptime] ranking: Ranking) -> u32 {
        (self.wave.count() + ranking.tables - 1) / ranking.tables
    }

    fn table_start(&self, #[comptime] ranking: Ranking) -> u32 {
        self.wave.index() / self.waves_per_table(ranking) * DIGITS
    }
}
