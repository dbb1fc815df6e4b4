//! A slot as a kernel sees it.

use crate::cube::*;
use crate::op::Words;
use crate::wave::ptx;

/// Sixteen bytes, the widest access.
pub(crate) type Quad = Vector<u32, Const<4>>;

/// Items in a buffer. A binding starts on a boundary of the device's, so the items start within it.
#[derive(CubeType)]
pub(crate) struct View {
    pub words: Box<[u32]>,
    /// The same memory, if `has_quads`.
    pub quads: Box<[Quad]>,
    /// The word at which item 0 starts.
    pub start: u32,
    /// The number of items that the call may touch.
    pub len: u32,
    #[cube(comptime)]
    pub item_words: usize,
    #[cube(comptime)]
    pub has_quads: bool,
}

#[cube]
impl View {
    /// The word at which an item starts.
    pub fn offset(&self, index: u32) -> usize {
        self.start as usize + index as usize * comptime!(self.item_words)
    }

    pub fn get(&self, index: u32) -> Words {
        self.read(self.offset(index))
    }

    pub fn set(&mut self, index: u32, item: Words) {
        let offset = self.offset(index);
        self.write(offset, item);
    }

    pub fn read(&self, offset: usize) -> Words {
        let mut words = Sequence::new();
        #[unroll]
        for i in 0..self.item_words {
            words.push(self.words[offset + i]);
        }
        Words::from_sequence(words)
    }

    pub fn write(&mut self, offset: usize, item: Words) {
        #[unroll]
        for i in 0..self.item_words {
            self.words[offset + i] = item.word(i);
        }
    }
}

/// A scratch region through which groups talk. Its accesses are relaxed: nothing orders two of
/// them, so each word must make sense alone.
#[derive(CubeType)]
pub(crate) struct State {
    pub cells: Box<[Atomic<u32>]>,
    pub start: u32,
    #[cube(comptime)]
    pub ptx: bool,
}

#[cube]
impl State {
    pub fn get(&self, at: u32) -> u32 {
        let cell = &self.cells[(self.start + at) as usize];
        if comptime!(self.ptx) { ptx::relaxed_load(cell) } else { cell.load() }
    }

    pub fn set(&self, at: u32, word: u32) {
        let cell = &self.cells[(self.start + at) as usize];
        if comptime!(self.ptx) {
            ptx::relaxed_store(cell, word);
        } else {
            cell.store(word);
        }
    }

    /// Adds to a word and returns what it held before.
    pub fn add(&self, at: u32, amount: u32) -> u32 {
        self.cells[(self.start + at) as usize].fetch_add(amount)
    }
}
