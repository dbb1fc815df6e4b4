//! Several items of one thread, in registers.

use crate::cube::*;
use crate::op::Words;

#[derive(CubeType)]
pub(crate) struct Items {
    words: Array<u32>,
    #[cube(comptime)]
    len: u32,
    #[cube(comptime)]
    item_words: usize,
}

#[cube]
impl Items {
    pub fn new(#[comptime] len: u32, #[comptime] item_words: usize) -> Items {
        Items { words: Array::new(comptime!((len as usize * item_words).max(1))), len, item_words }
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
            words.push(self.words[comptime!(index as usize * self.item_words + i)]);
        }
        Words::from_sequence(words)
    }

    pub fn set(&mut self, #[comptime] index: u32, item: Words) {
        #[unroll]
        for i in 0..self.item_words {
            self.words[comptime!(index as usize * self.item_words + i)] = item.word(i);
        }
    }

    /// A word of all the items laid end to end.
    pub fn word(&self, #[comptime] index: u32) -> u32 {
        self.words[index as usize]
    }

    pub fn set_word(&mut self, #[comptime] index: u32, word: u32) {
        self.words[index as usize] = word;
    }
}
