//! A slot as a kernel sees it.

use super::ptx;
use crate::cube::*;
use crate::op::Words;

/// Sixteen bytes, the widest access.
pub(crate) type Quad = Vector<u32, Const<4>>;

/// How a view reaches its items. One of 1 or 2 bytes is a word in registers, and its offset counts
/// items and not words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Words,
    Bytes,
    Halves,
    /// As fields of this many bits in atomic words, since WGSL has nothing narrower.
    Fields(u32),
}

/// Items in a buffer. A binding starts on a boundary of the device's, so the items start within it.
#[derive(CubeType)]
pub(crate) struct View {
    pub words: Box<[u32]>,
    /// The same memory, if `has_quads`.
    pub quads: Box<[Quad]>,
    pub bytes: Box<[u8]>,
    pub halves: Box<[u16]>,
    pub cells: Box<[Atomic<u32>]>,
    /// The word at which item 0 starts.
    pub start: u32,
    /// The words from a boundary of the device's to item 0. Quads need a multiple of four.
    pub lead: u32,
    /// The number of items that the call may touch.
    pub len: u32,
    #[cube(comptime)]
    pub item_words: usize,
    #[cube(comptime)]
    pub has_quads: bool,
    #[cube(comptime)]
    pub access: Access,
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

    pub fn get_checked(&self, index: u32) -> Words {
        let mut item = Words::zeros(comptime!(self.item_words));
        if index < self.len {
            item = self.get(index);
        }
        item
    }

    /// Takes `&self`, so that a user's kernel need not declare its buffers `mut`.
    pub fn set_checked(&self, index: u32, item: Words) {
        if index < self.len {
            let mut view = self.alias();
            view.set(index, item);
        }
    }

    /// Starts bringing items into the cache, on a device that can. They fill whole quads.
    pub fn prefetch(&self, first: u32, #[comptime] items: u32) {
        let offset = self.offset(first);
        match comptime!(self.access) {
            Access::Bytes => ptx::prefetch::<u8>(&self.bytes[offset], items),
            Access::Halves => ptx::prefetch::<u16>(&self.halves[offset], 2 * items),
            _ => ptx::prefetch::<u32>(
                &self.words[offset],
                comptime!(4 * items * self.item_words as u32),
            ),
        }
    }

    fn alias(&self) -> View {
        intrinsic!(|_| self.clone_unchecked())
    }

    pub fn read(&self, offset: usize) -> Words {
        match comptime!(self.access) {
            Access::Words => {
                let mut words = Sequence::new();
                #[unroll]
                for i in 0..self.item_words {
                    words.push(self.words[offset + i]);
                }
                Words::from_sequence(words)
            }
            Access::Bytes => Words::one(self.bytes[offset] as u32),
            Access::Halves => Words::one(self.halves[offset] as u32),
            Access::Fields(bits) => {
                let (cell, shift) = field_at(offset, bits);
                Words::one((self.cells[cell].load() >> shift) & comptime!((1u32 << bits) - 1))
            }
        }
    }

    pub fn write(&mut self, offset: usize, item: Words) {
        match comptime!(self.access) {
            Access::Words =>
            {
                #[unroll]
                for i in 0..self.item_words {
                    self.words[offset + i] = item.word(i);
                }
            }
            Access::Bytes => self.bytes[offset] = item.word(0usize) as u8,
            Access::Halves => self.halves[offset] = item.word(0usize) as u16,
            Access::Fields(bits) => {
                let (cell, shift) = field_at(offset, bits);
                self.cells[cell].fetch_and(!(comptime!((1u32 << bits) - 1) << shift));
                self.cells[cell].fetch_or(item.word(0usize) << shift);
            }
        }
    }
}

/// The word that holds a field, and the bit at which it starts there.
#[cube]
fn field_at(offset: usize, #[comptime] bits: u32) -> (usize, u32) {
    let in_word = comptime!(32 / bits as usize);
    (offset / in_word, (offset % in_word) as u32 * bits)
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

    /// For a word that no other thread touches in this launch.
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

    pub fn set_bits(&self, at: u32, bits: u32) {
        self.cells[(self.start + at) as usize].fetch_or(bits);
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
