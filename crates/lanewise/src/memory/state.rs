//! Atomic words in global memory that groups share, such as the tile state of a look-back.

use super::{Slot, ptx};
use crate::cube::*;
use crate::op::Words;

/// A scratch region that all groups of a launch read and write. Its accesses are relaxed atomics:
/// nothing orders two of them, so a flag cannot guard data in another word.
#[derive(CubeType)]
pub(crate) struct State {
    pub cells: Box<[Atomic<u32>]>,
    pub start: u32,
    #[cube(comptime)]
    pub ptx: bool,
    /// Only a plan may look at this.
    #[cube(comptime)]
    pub slot: Slot,
}

impl State {
    /// The host's placeholder for a field of a `KernelArgs` struct. Only its slot means anything.
    pub fn of(slot: Slot) -> Self {
        Self { cells: Box::default(), start: 0, ptx: false, slot }
    }
}

#[cube]
impl State {
    pub fn get(&self, at: u32) -> u32 {
        let cell = &self.cells[(self.start + at) as usize];
        if comptime!(self.ptx) { ptx::relaxed_load(cell) } else { cell.load() }
    }

    /// For a word that no other group touches in this launch, nor any other thread before a barrier.
    pub fn set(&self, at: u32, word: u32) {
        let cell = &self.cells[(self.start + at) as usize];
        if comptime!(self.ptx) {
            ptx::store(cell, word);
        } else {
            cell.store(word);
        }
    }

    /// Sets a word that other groups may be watching or setting. They see an exchange much sooner than a store, on
    /// an H100 at least.
    pub fn publish(&self, at: u32, word: u32) {
        self.cells[(self.start + at) as usize].exchange(word);
    }

    /// The words at `at`, which is even, and after it. They may come from different writes.
    pub fn get_pair(&self, at: u32) -> (u32, u32) {
        if comptime!(self.ptx) {
            let pair = ptx::relaxed_load_pair(&self.cells[(self.start + at) as usize]);
            (pair.extract(0usize), pair.extract(1usize))
        } else {
            (self.get(at), self.get(at + 1))
        }
    }

    pub fn publish_pair(&self, at: u32, first: u32, second: u32) {
        if comptime!(self.ptx) {
            ptx::exchange_pair(&self.cells[(self.start + at) as usize], first, second);
        } else {
            self.publish(at, first);
            self.publish(at + 1, second);
        }
    }

    pub fn raise(&self, at: u32, word: u32) {
        self.cells[(self.start + at) as usize].fetch_max(word);
    }

    /// Returns what the word held before.
    pub fn set_bits(&self, at: u32, bits: u32) -> u32 {
        self.cells[(self.start + at) as usize].fetch_or(bits)
    }

    /// The `len` words from `at` on.
    pub fn get_words(&self, at: u32, #[comptime] len: usize) -> Words {
        let mut words = Sequence::new();
        #[unroll]
        for i in 0..len {
            words.push(self.get(at + i as u32));
        }
        Words::from_sequence(words)
    }

    pub fn set_words(&self, at: u32, item: Words) {
        #[unroll]
        for i in 0..item.len() {
            self.set(at + i as u32, item.word(i));
        }
    }

    /// Adds an item to the list at `first`, whose length is the word at `counter`.
    pub fn push(&self, counter: u32, first: u32, item: Words) {
        let len = item.len();
        self.set_words(first + self.add(counter, 1u32) * comptime!(len as u32), item);
    }

    /// Adds to a word and returns what it held before.
    pub fn add(&self, at: u32, amount: u32) -> u32 {
        self.cells[(self.start + at) as usize].fetch_add(amount)
    }
}
