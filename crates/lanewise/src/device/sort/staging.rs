//! A tile of keys and values on its way through shared memory.

use super::radix::{KeyLayout, Radix};
use crate::cube::*;
use crate::device::tile::Share;
use crate::group::Group;
use crate::memory::{Registers, View};
use crate::plan::Parameters;

/// In an argsort, empty values stand for the indices, and empty keys are not written.
#[derive(CubeType)]
pub(super) struct Pairs {
    pub keys: View,
    pub values: View,
}

impl Pairs {
    pub fn declare(parameters: &mut Parameters, key: KeyLayout, value_words: usize) -> PairsExpand {
        PairsExpand { keys: parameters.view(key.item_words), values: parameters.view(value_words) }
    }
}

#[cube]
pub(super) fn radixes_of(keys: &Registers, radix: &Radix) -> Registers {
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
pub(super) fn pad(share: &Share, digits: &mut Registers, padding: u32) {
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
        group.wave.tile.store(slots.word(i) * comptime!(words as u32), first, items.get(i));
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

/// Writes the first `valid` slots of a staged tile from item `first` on.
#[cube]
pub(super) fn unload(
    group: &Group,
    to: &mut Pairs,
    first: u32,
    valid: u32,
    #[comptime] items: u32,
) {
    let values_at = comptime!(group.threads * items * to.keys.item_words as u32);
    unload_words(group, &mut to.keys, 0u32, first, valid, items);
    unload_words(group, &mut to.values, values_at, first, valid, items);
}

/// Goes word by word, so that the writes coalesce whatever the items' size.
#[cube]
fn unload_words(
    group: &Group,
    view: &mut View,
    #[comptime] staged_at: u32,
    first: u32,
    valid: u32,
    #[comptime] items: u32,
) {
    let thread = group.index();
    let words = comptime!(view.item_words as u32);
    let reach = valid * words - min(valid * words, thread);
    let offset = view.offset(first) + thread as usize;
    #[unroll]
    for row in 0..comptime!(items * words) {
        let plus = comptime!(row * group.threads);
        let word = group.wave.tile.get_past(thread, staged_at + plus);
        if plus < reach {
            view.words[offset + plus as usize] = word;
        }
    }
}
