//! Stable sorts, and the choice between their methods. A merge keeps to a sort's order.

mod block;
mod counting;
mod merge;
mod onesweep;
pub(super) mod radix;
mod record;
mod route;
mod sample;
pub(super) mod staging;

pub use merge::Merge;
pub use sample::{Buckets, Sampling};

use super::{Segmented, Shape};
use crate::group::DIGITS;
use crate::memory::{Slot, View};
use crate::op::numpy::Ties;
use crate::op::{Arithmetic, Comparator, Item, KeyOf, Mapping, Order, RadixKey, word_count};
use crate::plan::{Capabilities, Extent, Operation, Plan};
use crate::{Error, Result};
use bytemuck::Pod;
use counting::Counting;
use radix::{KeyLayout, Radix};
use route::{Pair, Route};
use staging::Pairs;
use std::marker::PhantomData;
use std::ops::Range;

/// Sorts keys, with values if asked.
///
/// - The sort is stable, descending too.
/// - Floats are ordered as by `total_cmp`, or [as in NumPy](Self::numpy_order), and keep every bit.
/// - Keys have 1, 2, 4 or 8 bytes. On wgpu, a buffer of narrow keys must end on a whole word.
/// - It works in place, or from one buffer into another. No other overlap is allowed.
/// - Scratch is one copy of the keys and values, and tables: under a tenth of that for a
///   million items or more on a large GPU, and up to a third within WebGPU's default limits.
///
/// ```
/// # use lanewise::prelude::*;
/// # let gpu = Gpu::open()?;
/// let sort = gpu.prepare(Sort::<f32>::new(1000).values::<u32>())?;
/// let (mut depths, mut ids) = (gpu.upload(&[1.5, -2.0, 0.0])?, gpu.upload(&[10, 11, 12])?);
/// gpu.submit(|commands| sort.record(commands, &mut depths, &mut ids, 3))?;
/// assert_eq!(gpu.download(&ids)?, [11, 12, 10]);
/// # Ok::<(), lanewise::Error>(())
/// ```
#[doc(alias("DeviceRadixSort", "DeviceMergeSort", "SortKeys", "SortPairs", "Onesweep"))]
#[derive(Clone, Debug)]
pub struct Sort<K, V = NoValues> {
    pub(super) settings: Settings,
    types: PhantomData<fn(K, V)>,
}

/// Marks a [`Sort`] of keys alone.
#[derive(Clone, Debug)]
pub struct NoValues;

/// Finds the indices that would sort keys, and leaves the keys as they are.
///
/// It is made by [`Sort::indices`] and promises the same. Its scratch has a second copy of the
/// keys, since they have no output buffer to pass through.
///
/// ```
/// # use lanewise::prelude::*;
/// # let gpu = Gpu::open()?;
/// let argsort = gpu.prepare(Sort::<u32>::new(1000).descending().indices())?;
/// let (keys, mut order) = (gpu.upload(&[4, 9, 4])?, gpu.buffer(3)?);
/// gpu.submit(|commands| argsort.record(commands, &keys, &mut order, 3))?;
/// assert_eq!(gpu.download(&order)?, [1, 0, 2]);
/// # Ok::<(), lanewise::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Argsort<K>(Sort<K, u32>);

#[derive(Clone, Debug)]
pub(super) struct Settings {
    pub(super) capacity: usize,
    key: KeyLayout,
    /// What NumPy's order would make of the key's ties.
    numpy_ties: Ties,
    /// What a user's key or order needs.
    arithmetic: Arithmetic,
    value_words: usize,
    /// Whether the values are the keys' indices, and the keys have no output.
    argsort: bool,
    bits: Range<u32>,
    pub(super) shape: Option<Shape>,
    buckets: Option<Buckets>,
}

impl Settings {
    /// `K` is the key proper.
    fn new<K: RadixKey>(capacity: usize, key: KeyLayout) -> Self {
        let bits = 0..key.bits;
        let (arithmetic, value_words) = (Arithmetic::BASIC, 0);
        Self {
            capacity,
            key,
            numpy_ties: Ties::numpy::<K>(),
            arithmetic,
            value_words,
            argsort: false,
            bits,
            shape: None,
            buckets: None,
        }
    }

    pub(super) fn check(&self, plan: &Plan) -> Result<()> {
        let Range { start, end } = self.bits;
        if self.key.order.is_some() && self.bits != (0..self.key.bits) {
            return Err(Error::Invalid("a sort by a comparator takes no bit range".into()));
        }
        if start > end || end > self.key.bits {
            return Err(Error::BitRange { start, end, bits: self.key.bits });
        }
        plan.require(self.arithmetic)
    }

    /// The radix of keys that are compared.
    pub(super) fn compared(&self) -> Radix {
        self.key.compared_by(&self.bits).radix(self.bits.clone())
    }

    pub(super) fn keys(&self, slot: Slot) -> View {
        View::of_bytes(slot, self.key.item_bytes())
    }

    fn pairs(&self, [keys, values]: Pair) -> Pairs {
        Pairs { keys: self.keys(keys), values: View::of(values, self.value_words) }
    }

    fn plan(&self, capabilities: &Capabilities) -> Result<Plan> {
        let mut plan = Plan::new("sort", self.capacity, capabilities)?;
        self.check(&plan)?;
        let route = Route::declare(&mut plan, self, Extent::Count)?;
        if self.key.order.is_some() {
            merge::plan(&mut plan, self, &route, None)?;
            return Ok(plan);
        }
        self.shape.map(|shape| shape.checked(capabilities, DIGITS, 1)).transpose()?;
        if let Some(counting) = Counting::choose(self, plan.capacity, capabilities) {
            counting.plan(&mut plan, self, &route)?;
            return Ok(plan);
        }
        let method =
            if self.bits.len() <= onesweep::MAX_BITS { onesweep::plan } else { sample::plan };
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
        let (map, item_words) = (Mapping::of_key::<T, K>(), word_count::<T>());
        let key = KeyLayout { map: Some(map), item_words, ..KeyLayout::of::<K::Key>() };
        Self::with(Settings {
            arithmetic: map.arithmetic,
            ..Settings::new::<K::Key>(capacity, key)
        })
    }

    /// A sort of up to `capacity` items by a comparator. It takes `n log n` time, so
    /// [`by_key`](Self::by_key) is faster wherever a number can stand for an item.
    ///
    /// ```
    /// use lanewise::prelude::*;
    ///
    /// struct EvenFirst;
    ///
    /// #[cube]
    /// impl Order<u32> for EvenFirst {
    ///     fn less(left: u32, right: u32) -> bool {
    ///         left % 2 < right % 2
    ///     }
    /// }
    ///
    /// let mut items = [3, 8, 1, 2];
    /// Gpu::open()?.sort_with(&mut items, Sort::by(4, EvenFirst))?;
    /// assert_eq!(items, [8, 2, 3, 1]);
    /// # Ok::<(), lanewise::Error>(())
    /// ```
    pub fn by<O: Order<T>>(capacity: usize, _order: O) -> Self {
        const { assert!(size_of::<T>() > 0, "an item has a size") };
        let (order, item_words) = (Some(Comparator::of::<T, O>()), word_count::<T>());
        let key = KeyLayout { order, item_words, ..KeyLayout::of::<u32>() };
        Self::with(Settings { arithmetic: T::ARITHMETIC, ..Settings::new::<u32>(capacity, key) })
    }
}

impl<K: RadixKey> Sort<K> {
    /// An ascending sort of up to `capacity` keys.
    pub fn new(capacity: usize) -> Self {
        Self::with(Settings::new::<K>(capacity, KeyLayout::of::<K>()))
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

    /// Orders float keys as NumPy does: both zeros are equal, and every NaN is the greatest key.
    /// The keys still keep their bits. Integers and comparators are not affected.
    ///
    /// ```
    /// # use lanewise::prelude::*;
    /// let keys = [0.0, -f32::NAN, -0.0, -1.0];
    /// let order = Gpu::open()?.argsort_with(&keys, Sort::new(4).numpy_order().indices())?;
    /// assert_eq!(order, [3, 0, 2, 1]);
    /// # Ok::<(), lanewise::Error>(())
    /// ```
    pub fn numpy_order(self) -> Self {
        let key = KeyLayout { ties: self.settings.numpy_ties, ..self.settings.key };
        Self::with(Settings { key, ..self.settings })
    }

    /// Orders by these bits of the key alone, which is faster for 16 bits or fewer.
    ///
    /// Signed and float keys are first mapped to the unsigned numbers that order as they do.
    pub fn bits(self, bits: Range<u32>) -> Self {
        Self::with(Settings { bits, ..self.settings })
    }

    /// Sorts each of up to `segments` segments by itself. Scratch is one copy of the keys and
    /// values, and under a byte for each key.
    pub fn segmented(self, segments: usize) -> Segmented<Self> {
        Segmented::new(self, segments)
    }

    /// Merges two buffers that are in this sort's order already. The capacity is for both together.
    pub fn merge(self) -> Merge<K, V> {
        Merge::new(self.settings)
    }

    /// Overrides the tuning of the sort into buckets, which serves keys of more than 16 bits.
    pub fn buckets(self, buckets: Buckets) -> Self {
        Self::with(Settings { buckets: Some(buckets), ..self.settings })
    }

    /// Overrides the tuning of the passes over all keys. For segments, comparators and merges, its
    /// threads and its items are powers of two, with up to 32 items, or 16 for segments.
    pub fn shape(self, shape: Shape) -> Self {
        Self::with(Settings { shape: Some(shape), ..self.settings })
    }
}

impl<K> Argsort<K> {
    /// Orders each of up to `segments` segments by itself.
    pub fn segmented(self, segments: usize) -> Segmented<Self> {
        Segmented::new(self, segments)
    }
}

impl<K, V> Operation for Segmented<Sort<K, V>> {
    fn plan(&self, capabilities: &Capabilities) -> Result<Plan> {
        merge::plan_segments(self, &self.operation.settings, capabilities)
    }
}

impl<K> Operation for Segmented<Argsort<K>> {
    fn plan(&self, capabilities: &Capabilities) -> Result<Plan> {
        merge::plan_segments(self, &self.operation.0.settings, capabilities)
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
