//! The buffers of a user's kernel. Every access is checked, alike on every backend.

use super::{State, View};
use crate::cube::*;
use crate::op::{Item, Words, loaded};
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

/// A buffer of `u32` that threads of any group change atomically. Nothing orders two accesses.
#[derive(CubeType)]
pub struct Atomics {
    pub(crate) state: State,
    pub(crate) len: u32,
}

#[cube]
impl<T: Item> Read<T> {
    /// The number of items in the buffer.
    pub fn len(&self) -> u32 {
        self.view.len
    }

    /// An item; all zero bits if the index is past the end.
    pub fn get(&self, index: u32) -> T {
        self.view.get_checked(index).item::<T>()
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
        self.view.get_checked(index).item::<T>()
    }

    /// Writes an item, unless the index is past the end.
    pub fn set(&self, index: u32, item: T) {
        self.view.set_checked(index, Words::of::<T>(item));
    }
}

macro_rules! updates {
    ($($(#[$doc:meta])* $name:ident => $update:ident;)*) => {
        #[cube]
        impl Atomics {
            /// The number of words in the buffer.
            pub fn len(&self) -> u32 {
                self.len
            }

            /// A word; zero if the index is past the end.
            pub fn get(&self, index: u32) -> u32 {
                let mut word = 0u32;
                if index < self.len {
                    word = self.state.get(index);
                }
                loaded(Words::one(word)).word(0usize)
            }

            $(
                $(#[$doc])*
                ///
                /// Returns what the word held before. Past the end it does nothing, and returns zero.
                pub fn $name(&self, index: u32, operand: u32) -> u32 {
                    let mut before = 0u32;
                    if index < self.len {
                        let cell = &self.state.cells[(self.state.start + index) as usize];
                        before = Atomic::<u32>::$update(cell, operand);
                    }
                    loaded(Words::one(before)).word(0usize)
                }
            )*
        }
    };
}

updates! {
    /// Adds to a word, wrapping.
    fetch_add => fetch_add;
    /// Lowers a word to the operand.
    fetch_min => fetch_min;
    /// Raises a word to the operand.
    fetch_max => fetch_max;
    /// Sets the operand's bits in a word.
    fetch_or => fetch_or;
    /// Keeps only the operand's bits in a word.
    fetch_and => fetch_and;
    /// Replaces a word.
    swap => exchange;
}
