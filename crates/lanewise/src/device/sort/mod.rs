//! A stable radix sort: one read to count every digit, then one pass for each, lowest first.

mod digit;
mod histogram;
mod look_back;
mod passes;
mod scatter;
mod tuning;

use super::Shape;
use crate::Result;
use crate::op::{KeyKind, RadixKey, word_count};
use crate::plan::{Capabilities, Operation, Plan};
use bytemuck::Pod;
use std::{marker::PhantomData, ops::Range};

/// Sorts keys, with values if asked.
///
/// - The sort is stable, descending too.
/// - Floats are ordered as by `total_cmp`, and keep every bit.
/// - It works in place, or from one buffer into another. No other overlap is allowed.
/// - Scratch is one copy of the keys and values, and 1 KiB for each tile.
#[derive(Clone, Debug)]
pub struct Sort<K, V = NoValues> {
    settings: Settings,
    types: PhantomData<fn(K, V)>,
}

/// Marks a [`Sort`] of keys alone.
#[derive(Clone, Debug)]
pub struct NoValues;

/// Finds the indices that would sort keys, and leaves the keys as they are.
///
/// It is made by [`Sort::indices`] and promises the same. Its scratch has a second copy of the
/// keys, since they have no output buffer to pass through.
#[derive(Clone, Debug)]
pub struct Argsort<K>(Sort<K, u32>);

#[derive(Clone, Debug)]
struct Settings {
    capacity: usize,
    kind: KeyKind,
    key_words: usize,
    value_words: usize,
    /// Whether the values are the keys' indices, and the keys have no output.
    argsort: bool,
    descending: bool,
    bits: Range<u32>,
    shape: Option<Shape>,
}

impl<K: RadixKey> Sort<K> {
    /// An ascending sort of up to `capacity` keys.
    pub fn new(capacity: usize) -> Self {
        const { assert!(matches!(size_of::<K>(), 4 | 8), "a key has 4 or 8 bytes") };
        Self::with(Settings {
            capacity,
            kind: K::KIND,
            key_words: word_count::<K>(),
            value_words: 0,
            argsort: false,
            descending: false,
            bits: 0..8 * size_of::<K>() as u32,
            shape: None,
        })
    }

    /// Moves a value with each key: any plain data of 4, 8, 12 or 16 bytes.
    pub fn values<V: Pod>(self) -> Sort<K, V> {
        const { assert!(matches!(size_of::<V>(), 4 | 8 | 12 | 16), "a value has 4, 8, 12 or 16 bytes") };
        Sort::with(Settings { value_words: word_count::<V>(), ..self.settings })
    }

    /// Writes the indices that would sort the keys, in place of the keys.
    pub fn indices(self) -> Argsort<K> {
        Argsort(Sort::with(Settings { value_words: 1, argsort: true, ..self.settings }))
    }
}

impl<K, V> Sort<K, V> {
    fn with(settings: Settings) -> Self {
        Self { settings, types: PhantomData }
    }

    /// Puts the greatest key first. Equal keys still keep their order.
    pub fn descending(self) -> Self {
        Self::with(Settings { descending: true, ..self.settings })
    }

    /// Orders by these bits of the key alone, which saves a pass for every eight left out.
    ///
    /// Signed and float keys are first mapped to the unsigned numbers that order as they do.
    pub fn bits(self, bits: Range<u32>) -> Self {
        Self::with(Settings { bits, ..self.settings })
    }

    /// Overrides the tuning.
    pub fn shape(self, shape: Shape) -> Self {
        Self::with(Settings { shape: Some(shape), ..self.settings })
    }
}

impl<K, V> Operation for Sort<K, V> {
    fn plan(&self, capabilities: &Capabilities) -> Result<Plan> {
        passes::plan(&self.settings, capabilities)
    }
}

impl<K> Operation for Argsort<K> {
    fn plan(&self, capabilities: &Capabilities) -> Result<Plan> {
        self.0.plan(capabilities)
    }
}
