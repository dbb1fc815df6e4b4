//! The buffers of a user's kernel. Every access is checked, alike on every backend.

use super::View;
use crate::cube::*;
use crate::op::{Item, MAX_ITEM_WORDS, Words, WordsExpand, loaded};
use std::marker::PhantomData;

/// A buffer that a kernel reads.
#[derive(CubeType)]
pub struct Read<T: Item> {
    pub(crate) view: View,
    #[cube(comptime)]
    pub(crate) item: PhantomData<T>,
}

/// A buffer that a kernel writes, and may read.
#[derive(CubeType)]
pub struct Write<T: Item> {
    pub(crate) view: View,
    #[cube(comptime)]
    pub(crate) item: PhantomData<T>,
}

#[cube]
impl<T: Item> Read<T> {
    /// The number of items in the buffer.
    pub fn len(&self) -> u32 {
        self.view.len
    }

    /// An item; all zero bits if the index is past the end.
    pub fn get(&self, index: u32) -> T {
        get::<T>(&self.view, index)
    }
}

#[cube]
impl<T: Item> Write<T> {
    /// The number of items in the buffer.
    pub fn len(&self) -> u32 {
        self.view.len
    }

    /// An item; all zero bits if the index is past the end.
    pub fn get(&self, index: u32) -> T {
        get::<T>(&self.view, index)
    }

    /// Writes an item, unless the index is past the end.
    pub fn set(&self, index: u32, item: T) {
        set::<T>(&self.view, index, item);
    }
}

/// An item may be larger than [`Words`], so it moves in parts.
const PART_WORDS: usize = MAX_ITEM_WORDS;

#[cube]
fn get<T: Item>(view: &View, index: u32) -> T {
    intrinsic!(|scope| {
        let parts = (0..view.item_words).step_by(PART_WORDS);
        let parts = parts.map(|first| get_part::expand(scope, view, index, first));
        T::join(scope, &Vec::from_iter(parts.flat_map(|part| part.as_slice().to_vec())))
    })
}

#[cube]
fn get_part(view: &View, index: u32, #[comptime] first: usize) -> Words {
    let len = comptime!(PART_WORDS.min(view.item_words - first));
    let mut part = Words::zeros(len);
    if index < view.len {
        part = view.narrowed(len).read(view.offset(index) + first);
    }
    loaded(part).resized(len)
}

#[cube]
fn set<T: Item>(view: &View, index: u32, item: T) {
    intrinsic!(|scope| {
        let mut words = Vec::new();
        T::split(scope, item, &mut words);
        for (number, part) in words.chunks(PART_WORDS).enumerate() {
            let part = WordsExpand::collect(part.iter().copied());
            set_part::expand(scope, view, index, part, number * PART_WORDS);
        }
    })
}

#[cube]
fn set_part(view: &View, index: u32, part: Words, #[comptime] first: usize) {
    if index < view.len {
        let mut narrowed = view.narrowed(part.len());
        narrowed.write(view.offset(index) + first, part);
    }
}
