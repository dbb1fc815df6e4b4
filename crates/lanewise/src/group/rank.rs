//! Ranking of a tile by a digit: the heart of a radix sort.
//!
//! The tile is warp-striped: a wave holds a contiguous part, striped across its lanes. Each wave
//! counts its digits in a table; a scan turns the tables into the first slot of each digit for each
//! wave. What remains is the order within a wave, and there are two ways to find it:
//!
//! - **Matching** asks the wave which lanes hold the same digit. It is right everywhere.
//! - **Speculating** lets each item take its slot with an atomic of its own. That is far cheaper,
//!   and some hardware serves them in lane order, but nothing promises it. So the result is
//!   checked, and a tile that fails is ranked again by matching.
//!
//! Where the order within a digit does not matter, all waves share one table, and nothing is checked.

use super::{Group, GroupExpand, remainder};
use crate::compile::marks::by_wave;
use crate::cube::*;
use crate::memory::{Items, Registers};
use crate::op::{Monoid, Sum, refuse};
use crate::wave::Target;

pub(crate) const DIGIT_BITS: u32 = 8;
pub(crate) const DIGITS: u32 = 1 << DIGIT_BITS;

/// Speculation is checked on words with the digit from this bit up, and the item's position in the
/// tile in the 16 bits below. So they ascend exactly if the ranking is stable.
const DIGIT_SHIFT: u32 = 16;

/// Dummy counters, one for each bank. A lane with nothing to count adds to one of these, since a
/// branch round each atomic would keep a thread's atomics from overlapping.
const SPARE_COUNTERS: u32 = 32;

/// Set in the count of a digit that has the whole tile. Counts are at most 2^16, so the bit
/// survives their scan, and the total tells every thread.
const IS_CONSTANT: u32 = 1 << 31;

/// How a group ranks a tile of up to 2^16 items.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ranking {
    bits: u32,
    /// Tables of counters. Where the driver runs more waves than this, they share tables.
    tables: u32,
    method: Method,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Method {
    Matching,
    Speculating,
    Unordered,
}

impl Ranking {
    /// The tables take at most a third of the shared memory.
    pub fn new(bits: u32, target: Target) -> Self {
        let waves = target.threads.div_ceil(target.waves.expected_width());
        let tables = waves.min((target.shared_bytes / 12) >> bits).max(1);
        let speculates = target.ordered_atomics && target.threads >= 4;
        Self {
            bits,
            tables,
            method: if speculates { Method::Speculating } else { Method::Matching },
        }
    }

    /// Items with one digit get their slots in any order. The group's tile is left alone.
    pub fn unordered(bits: u32) -> Self {
        Self { bits, tables: 1, method: Method::Unordered }
    }

    pub fn counter_words(self) -> u32 {
        (self.tables << self.bits) + SPARE_COUNTERS
    }

    pub fn digits(self) -> u32 {
        1 << self.bits
    }
}

/// What a thread knows of its digits after counting. The digits are blocked, as items are.
#[derive(CubeType)]
pub(crate) struct DigitCounts {
    pub counts: Registers,
    /// The items with lower digits.
    pub first_slots: Registers,
    /// Whether all items have one digit, and so are ranked as they stand.
    is_constant: bool,
    /// A zero that the compiler cannot fold, for [`Registers::disguised`]: bit 30 of the total.
    zero: u32,
}

#[cube]
impl Group {
    /// Where each item would stand if the group's items were stably sorted by their low `bits` bits,
    /// of which there are 1 to 8.
    #[doc(alias("BlockRadixRank"))]
    pub fn radix_rank(&mut self, keys: &Items<u32>, #[comptime] bits: u32) -> Items<u32> {
        refuse(comptime!(
            (!(1..=DIGIT_BITS).contains(&bits))
                .then(|| format!("a rank takes 1 to 8 bits, not {bits}"))
        ));
        let ranking = comptime!(Ranking::new(bits.min(DIGIT_BITS), self.wave.target));
        let wave = self.wave.members();
        let mut digits = self.wave.exchange(&wave, &keys.registers, false);
        #[unroll]
        for i in 0..digits.len() {
            let digit = digits.word(i) % ranking.digits();
            digits.set_word(i, digit);
        }
        let counts = self.count_digits(&digits, ranking);
        self.rank_digits(&mut digits, &counts, ranking);
        Items::<u32>::of(self.wave.exchange(&wave, &digits, true))
    }

    /// The position in the tile of this thread's first item. The rest follow a wave's size apart.
    pub(crate) fn wave_striped_start(&self, #[comptime] items: u32) -> u32 {
        self.wave.id * self.wave.width * items + self.wave.lane
    }

    /// The first step of ranking. `digits` must then go to [`Self::rank_digits`].
    pub(crate) fn count_digits(
        &mut self,
        digits: &Registers,
        #[comptime] ranking: Ranking,
    ) -> DigitCounts {
        self.counters.clear(self.index, comptime!(self.threads), ranking.counter_words());
        let table = self.table_start(ranking);
        let items = digits.len();
        #[unroll]
        for i in 0..items {
            self.counters.add(table + digits.word(i), 1u32);
        }
        // The tables are complete before they are summed.
        sync_cube();

        // A digit that has every item also sets a bit above the counts, for the total to show.
        let tile = comptime!(self.threads * items);
        let owned = comptime!(ranking.digits().div_ceil(self.threads));
        let mut counts = Registers::new(owned, 1usize);
        let mut first_slots = Registers::new(owned, 1usize);
        #[unroll]
        for i in 0..owned {
            let digit = self.index * owned + i;
            let mut count = 0u32;
            if digit < ranking.digits() {
                #[unroll]
                for table in 0..ranking.tables {
                    count += self.counters.get(comptime!(table << ranking.bits) + digit);
                }
            }
            counts.set_word(i, count);
            first_slots.set_word(i, select(count == tile, count | IS_CONSTANT, count));
        }
        let total = self.scan_blocked(&mut first_slots, true, comptime!(Monoid::of::<u32, Sum>()));
        #[unroll]
        for i in 0..owned {
            let slot = first_slots.word(i) & comptime!(!IS_CONSTANT);
            first_slots.set_word(i, slot);
        }
        DigitCounts {
            counts,
            first_slots,
            is_constant: total.word(0usize) >= IS_CONSTANT,
            zero: total.word(0usize) & (IS_CONSTANT >> 1),
        }
    }

    /// Replaces each digit by the item's slot in the tile, were it stably sorted by digit.
    pub(crate) fn rank_digits(
        &mut self,
        digits: &mut Registers,
        counts: &DigitCounts,
        #[comptime] ranking: Ranking,
    ) {
        let items = digits.len();
        self.wave.tile.reserve(comptime!((self.threads * items) as usize));
        let owned = counts.counts.len();
        #[unroll]
        for i in 0..owned {
            let digit = self.index * owned + i;
            if digit < ranking.digits() {
                let mut slot = counts.first_slots.word(i);
                #[unroll]
                for table in 0..ranking.tables {
                    let at = comptime!(table << ranking.bits) + digit;
                    let count = self.counters.get(at);
                    self.counters.set(at, slot);
                    slot += count;
                }
            }
        }
        // The tables hold first slots before any item takes one.
        sync_cube();

        match ranking.method {
            Method::Matching => self.rank_by_matching(digits, ranking),
            Method::Speculating => {
                self.take_slots(digits, counts, ranking);
                // Every slot is filled before neighbours are compared.
                sync_cube();
                if self.speculation_failed(items) {
                    self.undo_speculation(digits, ranking);
                    self.rank_by_matching(digits, ranking);
                }
            }
            Method::Unordered => self.take_slots(digits, counts, ranking),
        }
    }

    /// Gives each item a slot by shared atomics. Atomics on one counter are serialised, so a tile
    /// of one digit skips them, and a wave whose first row has runs of a digit takes one for each
    /// run.
    fn take_slots(
        &mut self,
        digits: &mut Registers,
        counts: &DigitCounts,
        #[comptime] ranking: Ranking,
    ) {
        let items = digits.len();
        let held = digits.disguised(counts.zero);
        if counts.is_constant {
            #[unroll]
            for i in 0..items {
                let position = self.wave_striped_start(items) + self.wave.size() * i;
                if comptime!(ranking.method == Method::Speculating) {
                    self.wave.tile.set(position, 0u32);
                }
                digits.set_word(i, position);
            }
        } else if comptime!(self.wave.target.waves.is_emulated()) {
            self.take_each_slot(&held, digits, false, ranking);
        } else if by_wave(self.wave.has_runs(digits.word(0u32))) {
            self.take_each_slot(&held, digits, true, ranking);
        } else {
            self.take_each_slot(&held, digits, false, ranking);
        }
    }

    /// A speculation also notes each item's digit and position in its slot.
    fn take_each_slot(
        &mut self,
        digits: &Registers,
        slots: &mut Registers,
        #[comptime] by_runs: bool,
        #[comptime] ranking: Ranking,
    ) {
        let items = digits.len();
        let table = self.table_start(ranking);
        let start = self.wave_striped_start(items);
        #[unroll]
        for i in 0..items {
            let digit = digits.word(i);
            let slot = if by_runs {
                let run = self.wave.match_run(digit);
                let counter = select(run.rank == 0, table + digit, self.spare_counter(ranking));
                let first = self.counters.add(counter, run.count);
                self.wave.shuffle_word(first, run.leader) + run.rank
            } else {
                self.counters.add(table + digit, 1u32)
            };
            if comptime!(ranking.method == Method::Speculating) {
                self.wave.tile.set(slot, (digit << DIGIT_SHIFT) + start + self.wave.size() * i);
            }
            slots.set_word(i, slot);
        }
    }

    /// The ranking is stable exactly if the words in the tile ascend.
    fn speculation_failed(&mut self, #[comptime] items: u32) -> bool {
        // Each thread checks an odd number of neighbours, which avoids bank conflicts. Threads that
        // would pass the end of the tile check its last words again.
        let stretch = comptime!(items | 1);
        let first = min(self.index * stretch, comptime!(self.threads * items - 1 - stretch));
        let mut previous = self.wave.tile.get(first);
        let mut descends = false;
        #[unroll]
        for i in 0..stretch {
            let next = self.wave.tile.get_past(first, i + 1);
            descends = descends || next < previous;
            previous = next;
        }
        self.highest(u32::cast_from(descends)) != 0
    }

    /// Turns slots back into digits, and hands the slots back to the tables.
    fn undo_speculation(&mut self, slots: &mut Registers, #[comptime] ranking: Ranking) {
        let table = self.table_start(ranking);
        #[unroll]
        for i in 0..slots.len() {
            let digit = (self.wave.tile.get(slots.word(i)) >> DIGIT_SHIFT) % ranking.digits();
            self.counters.add(table + digit, u32::MAX);
            slots.set_word(i, digit);
        }
        // The tile is read and the tables are restored before matching starts.
        sync_cube();
    }

    /// Passes the items through the tile, so that the loop need not be unrolled.
    fn rank_by_matching(&mut self, digits: &mut Registers, #[comptime] ranking: Ranking) {
        let items = digits.len();
        let threads = comptime!(self.threads);
        #[unroll]
        for i in 0..items {
            self.wave.tile.store(self.index, i * threads, digits.get(i));
        }
        let sharing = self.waves_per_table(ranking);
        for turn in 0..sharing {
            let on_turn = remainder(self.wave.id, sharing) == turn;
            if comptime!(self.wave.target.waves.is_emulated()) {
                self.match_rows(on_turn, items, ranking);
            } else if by_wave(on_turn) {
                self.match_rows(true, items, ranking);
            }
            // A wave finishes with a table before the next wave starts on it.
            sync_cube();
        }
        #[unroll]
        for i in 0..items {
            digits.set_word(i, self.wave.tile.get_past(self.index, i * threads));
        }
        // The slots are read before the tile is used again.
        sync_cube();
    }

    fn match_rows(&mut self, on_turn: bool, #[comptime] items: u32, #[comptime] ranking: Ranking) {
        let table = self.table_start(ranking);
        for row in 0..items {
            let at = self.index + row * comptime!(self.threads);
            let held = self.wave.tile.get(at);
            let digit = held % ranking.digits();
            let peers = self.wave.match_rank(digit, ranking.bits);
            // Vulkan does not promise that lanes would come together again after a branch.
            let counter =
                select(on_turn && peers.rank == 0, table + digit, self.spare_counter(ranking));
            let first = self.counters.add(counter, peers.count);
            // The wave waits here for this row's atomics, so they come before the next row's.
            let slot = self.wave.shuffle_word(first, peers.leader) + peers.rank;
            self.wave.tile.set(at, select(on_turn, slot, held));
        }
    }

    fn spare_counter(&self, #[comptime] ranking: Ranking) -> u32 {
        comptime!(ranking.tables << ranking.bits) + self.index % SPARE_COUNTERS
    }

    fn waves_per_table(&self, #[comptime] ranking: Ranking) -> u32 {
        (self.wave_count() - 1) / ranking.tables + 1
    }

    fn table_start(&self, #[comptime] ranking: Ranking) -> u32 {
        if comptime!(ranking.tables == 1) {
            0u32.runtime()
        } else {
            (self.wave.id / self.waves_per_table(ranking)) << ranking.bits
        }
    }
}
