//! Stable sorts by a number that each key stands for, and the choice between their two methods.

mod buckets;
mod digits;
mod radix;
mod route;
mod staging;
mod wide;

pub use buckets::{Buckets, Sampling};

use super::Shape;
use crate::group::DIGITS;
use crate::op::{Item, KeyOf, Mapping, RadixKey, word_count};
use crate::plan::{Capabilities, Operation, Plan};
use crate::{Error, Result};
use bytemuck::Pod;
use radix::KeyLayout;
use route::Route;
use std::{marker::PhantomData, ops::Range};

/// Sorts keys, with values if asked.
///
/// - The sort is stable, descending too.
/// - Floats are ordered as by `total_cmp`, and keep every bit.
/// - Keys have 1, 2, 4 or 8 bytes. On wgpu, a buffer of narrow keys must end on a whole word.
/// - It works in place, or from one buffer into another. No other overlap is allowed.
/// - Scratch is one copy of the keys and values, and tables: under a tenth of that for a
///   million items or more on a large GPU, and up to a third within WebGPU's default limits.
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
    key: KeyLayout,
    value_words: usize,
    /// Whether the values are the keys' indices, and the keys have no output.
    argsort: bool,
    bits: Range<u32>,
    shape: Option<Shape>,
    buckets: Option<Buckets>,
}

impl Settings {
    fn new(capacity: usize, key: KeyLayout) -> Self {
        let bits = 0..key.bits;
        Self { capacity, key, value_words: 0, argsort: false, bits, shape: None, buckets: None }
    }

    fn plan(&self, capabilities: &Capabilities) -> Result<Plan> {
        let mut plan = Plan::new("sort", self.capacity, capabilities)?;
        let Range { start, end } = self.bits;
        if start > end || end > self.key.bits {
            return Err(Error::BitRange { start, end, bits: self.key.bits });
        }
        self.key.map.map_or(Ok(()), |map| plan.require(map.arithmetic))?;
        self.shape.map(|shape| shape.checked(capabilities, DIGITS, 1)).transpose()?;
        let route = Route::declare(&mut plan, self)?;
        let method =
            if self.bits.len() <= digits::MOST_BITS { digits::plan } else { buckets::plan };
        method(&mut plan, self, &route, capabilities)?;
        Ok(plan)
    }
}

impl<T: Item> Sort<T> {
    /// An ascending sort of up to `capacity` items of 4, 8, 12 or 16 bytes, by a key of each.
    ///
    /// ```
    /// use lanewise::prelude::*;
    ///
    /// struct Magnitude;
    ///
    /// #[cube]
    /// impl KeyOf<f32> for Magnitude {
    ///     type Key = f32;
    ///
    ///     fn key(item: f32) -> f32 {
    ///         item.abs()
    ///     }
    /// }
    ///
    /// let mut items = [-3.0, 2.0, -1.0, 1.0];
    /// Gpu::open()?.sort_with(&mut items, Sort::by_key(4, Magnitude))?;
    /// assert_eq!(items, [-1.0, 1.0, 2.0, -3.0]);
    /// # Ok::<(), lanewise::Error>(())
    /// ```
    pub fn by_key<K: KeyOf<T>>(capacity: usize, _key: K) -> Self {
        const { assert!(matches!(size_of::<T>(), 4..=16), "an item has 4, 8, 12 or 16 bytes") };
        let (map, item_words) = (Some(Mapping::of_key::<T, K>()), word_count::<T>());
        Self::with(Settings::new(
            capacity,
            KeyLayout { map, item_words, ..KeyLayout::of::<K::Key>() },
        ))
    }
}

impl<K: RadixKey> Sort<K> {
    /// An ascending sort of up to `capacity` keys.
    pub fn new(capacity: usize) -> Self {
        Self::with(Settings::new(capacity, KeyLayout::of::<K>()))
    }
}

impl<K> Sort<K> {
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
        Self::with(Settings {
            key: KeyLayout { descending: true, ..self.settings.key },
            ..self.settings
        })
    }

    /// Orders by these bits of the key alone, which is faster for 16 bits or fewer.
    ///
    /// Signed and float keys are first mapped to the unsigned numbers that order as they do.
    pub fn bits(self, bits: Range<u32>) -> Self {
        Self::with(Settings { bits, ..self.settings })
    }

    /// Overrides the tuning of the sort into buckets, which serves keys of more than 16 bits.
    pub fn buckets(self, buckets: Buckets) -> Self {
        Self::with(Settings { buckets: Some(buckets), ..self.settings })
    }

    /// Overrides the tuning of the passes over all keys.
    pub fn shape(self, shape: Shape) -> Self {
        Self::with(Settings { shape: Some(shape), ..self.settings })
    }
}

impl<K, V> Operation for Sort<K, V> {
    fn plan(&self, capabilities: &Capabilities) -> Result<Plan> {
        self.settings.plan(capabilities)
    }
}

impl<K> Operation for Argsort<K> {
    fn plan(&self, capabilities: &Capabilities) -> Result<Plan> {
        self.0.plan(capabilities)
    }
}
