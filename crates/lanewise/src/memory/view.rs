//! A slot as a kernel sees it.

use super::{Origin, Reach, Slot, ptx};
use crate::cube::*;
use crate::op::{Words, loaded};

/// Sixteen bytes, the widest access.
pub(crate) type Quad = Vector<u32, Const<4>>;

/// How a view reaches its items. One of 1 or 2 bytes is a word in registers, and its offset counts
/// items and not words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Words,
    /// As atomic words. On AMD's GPUs, other threads of a launch may not see a plain write.
    Cells,
    Bytes,
    Halves,
    /// As fields of this many bits in atomic words, since WGSL has nothing narrower.
    Fields(u32),
}

/// Items in a buffer. A binding's offset must be aligned, so item 0 may lie some way into it.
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
    /// The words from the last aligned address to item 0. Quads need a multiple of four.
    pub lead: u32,
    /// The number of items that the call may touch.
    pub len: u32,
    #[cube(comptime)]
    pub item_words: usize,
    #[cube(comptime)]
    pub has_quads: bool,
    #[cube(comptime)]
    pub access: Access,
    #[cube(comptime)]
    pub origin: Origin,
}

/// On the host, a view is a placeholder in a `KernelArgs` struct, which says what to bind.
impl View {
    pub fn of(slot: Slot, item_words: usize) -> Self {
        Self::of_bytes(slot, 4 * item_words as u64)
    }

    /// For items that may be narrower than a word.
    pub fn of_bytes(slot: Slot, item_bytes: u64) -> Self {
        Self {
            words: Box::default(),
            quads: Box::default(),
            bytes: Box::default(),
            halves: Box::default(),
            cells: Box::default(),
            start: 0,
            lead: 0,
            len: 0,
            item_words: item_bytes.div_ceil(4) as usize,
            has_quads: false,
            access: Access::Words,
            origin: Origin { slot, item_bytes, reach: Reach::Plain },
        }
    }

    /// A buffer that only some forms of the kernel have.
    pub fn optional(slot: Option<Slot>, item_words: usize) -> Self {
        let view = Self::of(slot.unwrap_or(Slot::Empty), item_words);
        if slot.is_some() { view } else { view.reached(Reach::Absent) }
    }

    pub fn with_quads(self, has_quads: bool) -> Self {
        let can = has_quads && self.origin.reach == Reach::Plain;
        if can { self.reached(Reach::Quads) } else { self }
    }

    pub fn reached(self, reach: Reach) -> Self {
        Self { origin: Origin { reach, ..self.origin }, ..self }
    }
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

    /// The first word of an item.
    pub fn word(&self, index: u32) -> u32 {
        self.get(index).word(0usize)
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
        loaded(item)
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

    /// The same memory, for reading and writing this many words at a time.
    pub fn narrowed(&self, #[comptime] item_words: usize) -> View {
        intrinsic!(|_| ViewExpand { item_words, ..self.clone_unchecked() })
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
            Access::Cells => {
                let mut words = Sequence::new();
                #[unroll]
                for i in 0..self.item_words {
                    words.push(self.cells[offset + i].load());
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
            Access::Cells =>
            {
                #[unroll]
                for i in 0..self.item_words {
                    self.cells[offset + i].store(item.word(i));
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
