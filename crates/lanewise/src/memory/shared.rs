//! Shared memory that collectives use in turn. CubeCL never reuses an allocation by itself.

use crate::cube::*;
use crate::op::{Words, refuse};
use std::cell::Cell;
use std::rc::Rc;

/// The size of a shared allocation: the most words that any collective reserved in it.
///
/// A kernel is expanded twice: the first time finds the demand, and the second allocates it. One
/// that CubeCL launches is expanded once, so its allocations have a fixed size.
#[derive(Clone, Debug, Default)]
pub(crate) struct Demand {
    words: Rc<Cell<usize>>,
    is_fixed: bool,
}

impl Demand {
    #[cfg(feature = "cubecl")]
    pub fn fixed(words: u32) -> Self {
        Self { words: Rc::new(Cell::new(words as usize)), is_fixed: true }
    }

    /// Raises the demand to `words`. Returns an error message if a fixed size is too small.
    pub fn raise(&self, words: usize) -> Option<String> {
        let had = self.words.get();
        if self.is_fixed && words > had {
            return Some(format!(
                "a collective needs {words} shared words, but has {had}: raise `words_a_thread`"
            ));
        }
        self.words.set(had.max(words));
        None
    }

    pub fn words(&self) -> usize {
        self.words.get().max(1)
    }
}

#[derive(CubeType)]
pub(crate) struct SharedWords {
    words: Shared<[u32]>,
    #[cube(comptime)]
    demand: Demand,
}

#[cube]
impl SharedWords {
    pub fn new(#[comptime] demand: &Demand) -> SharedWords {
        SharedWords {
            words: Shared::new_aligned_slice(comptime!(demand.words()), 16usize),
            demand: comptime!(demand.clone()),
        }
    }

    pub fn reserve(&self, #[comptime] words: usize) {
        refuse(comptime!(self.demand.raise(words)));
    }

    /// The words that were allocated. Only the second expansion knows.
    pub fn capacity(&self) -> comptime_type!(u32) {
        comptime!(self.demand.words() as u32)
    }

    pub fn get(&self, at: u32) -> u32 {
        self.words[at as usize]
    }

    pub fn get_past(&self, at: u32, #[comptime] plus: u32) -> u32 {
        self.load(at, plus, 1usize).word(0usize)
    }

    /// As [`Self::get_past`], where only the device's compiler knows that `plus` is constant.
    pub fn get_after(&self, at: u32, plus: u32) -> u32 {
        self.words[at as usize + plus as usize]
    }

    pub fn set(&mut self, at: u32, word: u32) {
        self.words[at as usize] = word;
    }

    /// The item of `len` words that starts at word `at + plus`. `plus` is kept apart so that it can
    /// become the load's immediate offset.
    pub fn load(&self, at: u32, #[comptime] plus: u32, #[comptime] len: usize) -> Words {
        let mut words = Sequence::new();
        #[unroll]
        for i in 0..len {
            words.push(self.words[at as usize + comptime!(plus as usize + i)]);
        }
        Words::from_sequence(words)
    }

    /// Item `index` of those of `len` words from word `first` on.
    pub fn item(&self, index: u32, #[comptime] first: u32, #[comptime] len: usize) -> Words {
        self.load(index * comptime!(len as u32), first, len)
    }

    pub fn set_item(&mut self, index: u32, #[comptime] first: u32, item: Words) {
        let len = item.len();
        self.store(index * comptime!(len as u32), first, item);
    }

    pub fn store(&mut self, at: u32, #[comptime] plus: u32, item: Words) {
        #[unroll]
        for i in 0..item.len() {
            self.words[at as usize + comptime!(plus as usize + i)] = item.word(i);
        }
    }
}
