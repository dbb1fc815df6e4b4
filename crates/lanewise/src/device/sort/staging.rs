//! A tile of keys and values on its way through shared memory.

use super::radix::Radix;
use crate::agent::tile::Share;
use crate::cube::*;
use crate::group::{Group, Ranking};
use crate::memory::{Reach, Registers, View};
use crate::op::{Words, wide};
use crate::plan::KernelArgs;

/// In an argsort, empty values stand for the indices, and empty keys are not written.
#[derive(CubeType, KernelArgs)]
pub(super) struct Pairs {
    pub keys: View,
    pub values: View,
}

impl Pairs {
    pub fn reached(self, reach: Reach) -> Self {
        Self { keys: self.keys.reached(reach), values: self.values.reached(reach) }
    }
}

#[cube]
pub(in crate::device) fn radixes_of(keys: &Registers, radix: &Radix) -> Registers {
    let mut radixes = Registers::new(keys.len(), comptime!(radix.key.radix_words));
    #[unroll]
    for i in 0..keys.len() {
        radixes.set(i, radix.of(keys.get(i)));
    }
    radixes
}

/// Padding takes the greatest digit. It comes last in the tile, so it is ranked after every key.
#[cube]
pub(super) fn digits_of(share: &Share, keys: &Registers, digit: &Radix) -> Registers {
    let mut digits = radixes_of(keys, digit);
    pad(share, &mut digits, digit.mask);
    digits
}

#[cube]
pub(in crate::device) fn pad(share: &Share, digits: &mut Registers, padding: u32) {
    if !share.is_full() {
        #[unroll]
        for i in 0..digits.len() {
            let padded = select(share.is_real(i), digits.word(i), padding);
            digits.set_word(i, padded);
        }
    }
}

#[cube]
pub(super) fn load_values(share: &Share, view: &View, #[comptime] argsort: bool) -> Registers {
    if argsort {
        let mut values = Registers::new(comptime!(share.rows), 1usize);
        if view.len == 0 {
            #[unroll]
            for i in 0..values.len() {
                values.set_word(i, share.index(i));
            }
        } else {
            values.copy_from(&share.load(view), 0usize);
        }
        values
    } else {
        share.load(view)
    }
}

/// Puts each item in its slot of the group's tile, counted from word `first`.
#[cube]
pub(super) fn stage(
    group: &mut Group,
    slots: &Registers,
    items: &Registers,
    #[comptime] first: u32,
) {
    let words = items.item_words();
    let len = items.len();
    group.wave.tile.reserve(comptime!(first as usize + (group.threads * len) as usize * words));
    #[unroll]
    for i in 0..len {
        group.wave.tile.set_item(slots.word(i), first, items.get(i));
    }
}

/// Puts each of the group's striped items at its own position in the tile.
#[cube]
pub(in crate::device) fn stage_in_order(group: &mut Group, items: &Registers) {
    let words = items.item_words();
    let len = items.len();
    group.wave.tile.reserve(comptime!((group.threads * len) as usize * words));
    let first = group.index() * comptime!(words as u32);
    #[unroll]
    for i in 0..len {
        group.wave.tile.store(first, comptime!(i * group.threads * words as u32), items.get(i));
    }
}

/// Stably sorts wave-striped items, which start with their keys, by these `bits` of their radixes.
#[cube]
pub(super) fn sort_tile(
    group: &mut Group,
    share: &Share,
    items: &mut Registers,
    radix: &Radix,
    bits: Words,
    #[comptime] ranking: Ranking,
) {
    let len = items.len();
    let words = items.item_words();
    let mut bits = bits;
    while !wide::is_zero(bits) {
        let digit = radix.take_digit(&mut bits);
        let mut slots = digits_of(share, &*items, &digit);
        let counts = group.count_digits(&slots, ranking);
        group.rank_digits(&mut slots, &counts, ranking);
        #[unroll]
        for word in 0..comptime!(words as u32) {
            #[unroll]
            for i in 0..len {
                group.wave.tile.set(slots.word(i), items.word(comptime!(i * words as u32 + word)));
            }
            // Each word of the items is staged before it is read, and read before the next is staged.
            sync_cube();
            #[unroll]
            for i in 0..len {
                items.set_word(
                    comptime!(i * words as u32 + word),
                    group.wave.tile.get_after(share.position(0u32), share.distance(i)),
                );
            }
            sync_cube();
        }
    }
}

/// Writes the first `valid` slots of a staged tile below `bound`. The group's counters say how far
/// each digit's items move from their slots.
#[cube]
pub(super) fn scatter(
    group: &Group,
    to: &mut Pairs,
    digit: &Radix,
    valid: u32,
    bound: u32,
    #[comptime] items: u32,
    #[comptime] argsort: bool,
) {
    let thread = group.index();
    let reach = valid - min(valid, thread);
    let key_words = comptime!(to.keys.item_words as u32);
    let value_words = comptime!(to.values.item_words as u32);
    let values_at = comptime!(group.threads * items * key_words);
    #[unroll]
    for row in 0..items {
        let plus = comptime!(row * group.threads);
        let key = group.wave.tile.load(thread * key_words, plus * key_words, key_words as usize);
        let value = group.wave.tile.load(
            thread * value_words,
            values_at + plus * value_words,
            value_words as usize,
        );
        let index = group.counters.get(digit.digit(key)) + thread + plus;
        // The second bound holds even if the keys changed after they were counted.
        if plus < reach && index < bound {
            if comptime!(!argsort).runtime() || to.keys.len != 0 {
                to.keys.set(index, key);
            }
            to.values.set(index, value);
        }
    }
}

/// Writes the first `valid` items of a staged tile from item `first` on.
#[cube]
pub(super) fn unload(
    group: &Group,
    view: &mut View,
    first: u32,
    valid: u32,
    #[comptime] items: u32,
) {
    let rows = WordRows::new(group, &*view, first, valid, items);
    #[unroll]
    for row in 0..rows.len {
        let at = rows.at(row);
        let plus = rows.plus(row);
        let word = group.wave.tile.get_past(at, plus);
        if rows.holds(row) {
            rows.write(view, row, word);
        }
    }
}

/// The words of a cache line.
const LINE: u32 = 32;

/// A tile's words, dealt to the threads so that each wave writes whole cache lines, whatever the
/// items' size and wherever they start. The words before the first whole line go with the last row.
#[derive(CubeType)]
pub(super) struct WordRows {
    offset: usize,
    /// This thread's word in the first row, and in the last.
    start: u32,
    last: u32,
    end: u32,
    #[cube(comptime)]
    threads: u32,
    #[cube(comptime)]
    pub len: u32,
}

#[cube]
impl WordRows {
    pub fn new(
        group: &Group,
        view: &View,
        first: u32,
        valid: u32,
        #[comptime] items: u32,
    ) -> WordRows {
        let words = comptime!(view.item_words as u32);
        let len = comptime!(items * words);
        let start = group.index() + (0u32 - view.lead - first * words) % LINE;
        let last = start + comptime!(len.saturating_sub(1) * group.threads);
        WordRows {
            offset: view.offset(first),
            start,
            last: min(last, last - comptime!(len * group.threads)),
            end: valid * words,
            threads: comptime!(group.threads),
            len,
        }
    }

    /// This thread's word of a row is this, and the constant [`Self::plus`].
    pub fn at(&self, #[comptime] row: u32) -> u32 {
        if comptime!(row + 1 == self.len) { self.last } else { self.start }
    }

    pub fn plus(&self, #[comptime] row: u32) -> comptime_type!(u32) {
        comptime!(if row + 1 == self.len { 0 } else { row * self.threads })
    }

    /// Whether this thread's word of a row is one of a real item.
    pub fn holds(&self, #[comptime] row: u32) -> bool {
        let plus = self.plus(row);
        plus < self.end - min(self.end, self.at(row))
    }

    pub fn write(&self, view: &mut View, #[comptime] row: u32, word: u32) {
        let plus = self.plus(row);
        view.words[self.offset + self.at(row) as usize + plus as usize] = word;
    }
}
