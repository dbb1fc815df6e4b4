//! Several items of one thread, in registers.

use crate::cube::*;
use crate::op::{Value, Words, current, refuse};
use std::marker::PhantomData;

#[derive(CubeType)]
pub(crate) struct Registers {
    /// A variable for each word. CubeCL takes quadratic time over an array.
    words: Sequence<u32>,
    #[cube(comptime)]
    len: u32,
    #[cube(comptime)]
    item_words: usize,
    /// Whether `words` holds values, not variables.
    #[cube(comptime)]
    is_straight_line: bool,
    /// Whether each of `words` holds two numbers below 2^16.
    #[cube(comptime)]
    is_halved: bool,
}

#[cube]
impl Registers {
    pub fn new(#[comptime] len: u32, #[comptime] item_words: usize) -> Registers {
        let mut words = Sequence::new();
        #[unroll]
        for _ in 0..comptime!(len as usize * item_words) {
            #[allow(unused_mut, reason = "this makes a variable")]
            let mut word = 0u32;
            words.push(word);
        }
        Registers {
            words,
            len,
            item_words,
            is_straight_line: comptime!(false),
            is_halved: comptime!(false),
        }
    }

    /// Numbers below 2^16, such as digits and slots, in half as many registers.
    pub fn halved(#[comptime] len: u32) -> Registers {
        Registers {
            words: Registers::new(comptime!(len.div_ceil(2)), 1usize).words,
            len,
            item_words: comptime!(1usize),
            is_straight_line: comptime!(false),
            is_halved: comptime!(true),
        }
    }

    /// A copy that must never be changed under a run-time condition or in a run-time loop. Changing
    /// it emits no code, which keeps a long unrolled network quick to translate.
    pub fn straight_line(&self) -> Registers {
        let mut words = Sequence::new();
        #[unroll]
        for i in 0..comptime!(self.len * self.item_words as u32) {
            words.push(self.word(i));
        }
        Registers::of_values(words, comptime!(self.item_words))
    }

    /// A read-only copy that the compiler cannot tell from new data, given a `zero` known only at
    /// run time. Otherwise it would keep the halves that it unpacked earlier live, which takes back
    /// the registers that packing saved.
    pub fn disguised(&self, zero: u32) -> Registers {
        let mut words = Sequence::new();
        #[unroll]
        for i in 0..self.words.len() {
            words.push(if comptime!(self.is_halved) {
                self.words[i] ^ zero
            } else {
                current(self.words[i])
            });
        }
        Registers {
            words,
            len: comptime!(self.len),
            item_words: comptime!(self.item_words),
            is_straight_line: comptime!(true),
            is_halved: comptime!(self.is_halved),
        }
    }

    /// Like [`Self::straight_line`], from words that are no variables.
    pub fn of_values(words: Sequence<u32>, #[comptime] item_words: usize) -> Registers {
        let all = words.len();
        Registers {
            words,
            len: comptime!((all / item_words) as u32),
            item_words,
            is_straight_line: comptime!(true),
            is_halved: comptime!(false),
        }
    }

    pub fn len(&self) -> comptime_type!(u32) {
        comptime!(self.len)
    }

    pub fn item_words(&self) -> comptime_type!(usize) {
        comptime!(self.item_words)
    }

    pub fn get(&self, #[comptime] index: u32) -> Words {
        let mut words = Sequence::new();
        #[unroll]
        for i in 0..self.item_words {
            words.push(self.word(comptime!(index * self.item_words as u32 + i as u32)));
        }
        Words::from_sequence(words)
    }

    pub fn set(&mut self, #[comptime] index: u32, item: Words) {
        #[unroll]
        for i in 0..self.item_words {
            self.set_word(comptime!(index * self.item_words as u32 + i as u32), item.word(i));
        }
    }

    /// Takes each item from the words of another's, from word `first` on.
    pub fn copy_from(&mut self, other: &Registers, #[comptime] first: usize) {
        #[unroll]
        for i in 0..self.len {
            self.set(i, other.get(i).skip(first));
        }
    }

    /// Each item followed by the other's.
    pub fn zip(&self, other: &Registers) -> Registers {
        refuse(comptime!(
            (self.len != other.len).then(|| format!("{} keys have {} values", self.len, other.len))
        ));
        let mut both =
            Registers::new(comptime!(self.len), comptime!(self.item_words + other.item_words));
        #[unroll]
        for i in 0..self.len {
            both.set(i, self.get(i).followed_by(other.get(i)));
        }
        both
    }

    /// A word of all the items laid end to end.
    pub fn word(&self, #[comptime] index: u32) -> u32 {
        if comptime!(!self.is_halved) {
            self.words[index as usize]
        } else if comptime!(index % 2 == 0) {
            self.words[comptime!(index as usize / 2)] & 0xffff
        } else {
            self.words[comptime!(index as usize / 2)] >> 16
        }
    }

    pub fn set_word(&mut self, #[comptime] index: u32, word: u32) {
        if comptime!(self.is_straight_line) {
            self.words.insert(index as usize, word);
        } else if comptime!(self.is_halved) {
            let other = self.word(comptime!(index ^ 1));
            let both =
                if comptime!(index % 2 == 0) { word + (other << 16) } else { other + (word << 16) };
            self.words[comptime!(index as usize / 2)] = both;
        } else {
            self.words[index as usize] = word;
        }
    }
}

/// The items of one thread, in registers.
///
/// Indices are known when the kernel is built: go through the items with an `#[unroll]` loop.
/// Collectives take the items as *blocked*: thread `t` holds those from `t * len` on.
#[derive(CubeType)]
pub struct Items<T: Value> {
    pub(crate) registers: Registers,
    #[cube(comptime)]
    item: PhantomData<T>,
}

#[cube]
impl<T: Value> Items<T> {
    /// `len` items, at least one, whose bits are zero.
    pub fn new(#[comptime] len: u32) -> Items<T> {
        Items::<T>::of(Registers::new(len, Words::count_of::<T>()))
    }

    pub(crate) fn of(registers: Registers) -> Items<T> {
        Items::<T> { registers, item: comptime!(PhantomData) }
    }

    /// The number of items.
    pub fn len(&self) -> comptime_type!(u32) {
        self.registers.len()
    }

    /// An item.
    pub fn get(&self, #[comptime] index: u32) -> T {
        self.registers.get(index).item::<T>()
    }

    /// Replaces an item.
    pub fn set(&mut self, #[comptime] index: u32, item: T) {
        self.registers.set(index, Words::of::<T>(item));
    }
}
