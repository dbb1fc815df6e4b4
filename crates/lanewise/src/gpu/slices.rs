//! Each operation on host slices: upload, run, download.

use super::{Buffer, Gpu};
use crate::backend::Commands;
use crate::device::{Argsort, Reduce, Scan, Select, Sort, Tally};
use crate::op::{Indexed, Item, Number, Operator, Predicate, RadixKey};
use crate::{Error, Result};
use bytemuck::Pod;

fn check_lengths(name: &'static str, items: usize, others: usize) -> Result<()> {
    match items == others {
        true => Ok(()),
        false => Err(Error::LengthMismatch { name, items, others }),
    }
}

impl Gpu {
    /// All items combined, or the operator's identity if there are none.
    ///
    /// ```
    /// # use lanewise::prelude::*;
    /// assert_eq!(Gpu::open()?.reduce(&[3u32, 1, 4], Sum)?, 8);
    /// # Ok::<(), lanewise::Error>(())
    /// ```
    pub fn reduce<T: Item>(&self, items: &[T], op: impl Operator<T>) -> Result<T> {
        self.reduce_with(items, Reduce::new(items.len(), op))
    }

    /// Runs any [`Reduce`] on a slice.
    pub fn reduce_with<In: Item, Out: Item>(
        &self,
        items: &[In],
        reduce: Reduce<In, Out>,
    ) -> Result<Out> {
        let reduce = self.prepare(reduce)?;
        let (input, mut result) = (self.upload(items)?, self.buffer(1)?);
        self.submit(|commands| reduce.record(commands, &input, &mut result, items.len()))?;
        Ok(self.download(&result)?[0])
    }

    /// The index of the first least item; `None` if there is no item but NaN.
    pub fn argmin<T: Number>(&self, items: &[T]) -> Result<Option<usize>> {
        self.reduce_with(items, Reduce::argmin(items.len())).map(index_of)
    }

    /// The index of the first greatest item; `None` if there is no item but NaN.
    pub fn argmax<T: Number>(&self, items: &[T]) -> Result<Option<usize>> {
        self.reduce_with(items, Reduce::argmax(items.len())).map(index_of)
    }

    /// Replaces each item by itself and the items before it, combined.
    ///
    /// ```
    /// # use lanewise::prelude::*;
    /// let mut items = [3u32, 1, 4];
    /// Gpu::open()?.inclusive_scan(&mut items, Sum)?;
    /// assert_eq!(items, [3, 4, 8]);
    /// # Ok::<(), lanewise::Error>(())
    /// ```
    pub fn inclusive_scan<T: Item>(&self, items: &mut [T], op: impl Operator<T>) -> Result<()> {
        let scanned = self.scan_to_buffer(items, Scan::new(items.len(), op))?;
        self.download_into(&scanned, items)
    }

    /// Replaces each item by the items before it, combined. The first becomes the identity.
    pub fn exclusive_scan<T: Item>(&self, items: &mut [T], op: impl Operator<T>) -> Result<()> {
        let scanned = self.scan_to_buffer(items, Scan::new(items.len(), op).exclusive())?;
        self.download_into(&scanned, items)
    }

    /// Runs any [`Scan`] on a slice.
    pub fn scan_with<In: Item, Out: Item>(
        &self,
        items: &[In],
        scan: Scan<In, Out>,
    ) -> Result<Vec<Out>> {
        self.download(&self.scan_to_buffer(items, scan)?)
    }

    fn scan_to_buffer<In: Item, Out: Item>(
        &self,
        items: &[In],
        scan: Scan<In, Out>,
    ) -> Result<Buffer<Out>> {
        let scan = self.prepare(scan)?;
        let (input, mut output) = (self.upload(items)?, self.buffer(items.len())?);
        self.submit(|commands| scan.record(commands, &input, &mut output, items.len()))?;
        Ok(output)
    }

    /// The items whose flag is set, in order.
    ///
    /// ```
    /// # use lanewise::prelude::*;
    /// assert_eq!(Gpu::open()?.select(&[3u32, 1, 4], &[true, false, true])?, [3, 4]);
    /// # Ok::<(), lanewise::Error>(())
    /// ```
    pub fn select<T: Pod>(&self, items: &[T], flags: &[bool]) -> Result<Vec<T>> {
        check_lengths("flags", items.len(), flags.len())?;
        let select = self.prepare(Select::flagged(items.len()))?;
        let flags: Vec<u32> = flags.iter().map(|&flag| flag.into()).collect();
        let (input, flags) = (self.upload(items)?, self.upload(&flags)?);
        self.selected(items.len(), |commands, output, tally| {
            select.record(commands, &input, &flags, output, tally, items.len())
        })
    }

    /// The items that pass the predicate, in order.
    pub fn select_if<T: Item, P: Predicate<T>>(
        &self,
        items: &[T],
        predicate: P,
        params: P::Params,
    ) -> Result<Vec<T>> {
        let select = self.prepare(Select::matching(items.len(), predicate))?;
        let input = self.upload(items)?;
        self.selected(items.len(), |commands, output, tally| {
            select.record(commands, &input, output, tally, params, items.len())
        })
    }

    /// The positions of the items that pass the predicate, in order.
    pub fn positions<T: Item, P: Predicate<T>>(
        &self,
        items: &[T],
        predicate: P,
        params: P::Params,
    ) -> Result<Vec<u32>> {
        let select = self.prepare(Select::matching(items.len(), predicate).indices())?;
        let input = self.upload(items)?;
        self.selected(items.len(), |commands, output, tally| {
            select.record(commands, &input, output, tally, params, items.len())
        })
    }

    fn selected<T: Pod>(
        &self,
        room: usize,
        record: impl FnOnce(&mut Commands, &mut Buffer<T>, &mut Buffer<Tally>) -> Result<()>,
    ) -> Result<Vec<T>> {
        let (mut output, mut tally) = (self.buffer(room)?, self.buffer(1)?);
        self.submit(|commands| record(commands, &mut output, &mut tally))?;
        self.download_front(&output, self.download(&tally)?[0].count as usize)
    }

    /// Sorts keys in ascending order. Floats are ordered as by `total_cmp`.
    ///
    /// ```
    /// # use lanewise::prelude::*;
    /// let mut keys = [1.5f32, -2.0, 0.0];
    /// Gpu::open()?.sort(&mut keys)?;
    /// assert_eq!(keys, [-2.0, 0.0, 1.5]);
    /// # Ok::<(), lanewise::Error>(())
    /// ```
    pub fn sort<K: RadixKey>(&self, keys: &mut [K]) -> Result<()> {
        self.sort_with(keys, Sort::new(keys.len()))
    }

    /// Runs any [`Sort`] of keys on a slice.
    pub fn sort_with<K: Pod>(&self, keys: &mut [K], sort: Sort<K>) -> Result<()> {
        let sort = self.prepare(sort)?;
        let mut buffer = self.upload(keys)?;
        self.submit(|commands| sort.record(commands, &mut buffer, keys.len()))?;
        self.download_into(&buffer, keys)
    }

    /// Stably sorts keys in ascending order, and moves each value with its key.
    pub fn sort_pairs<K: RadixKey, V: Pod>(&self, keys: &mut [K], values: &mut [V]) -> Result<()> {
        self.sort_pairs_with(keys, values, Sort::new(keys.len()).values())
    }

    /// Runs any [`Sort`] of keys and values on slices.
    pub fn sort_pairs_with<K: Pod, V: Pod>(
        &self,
        keys: &mut [K],
        values: &mut [V],
        sort: Sort<K, V>,
    ) -> Result<()> {
        check_lengths("values", keys.len(), values.len())?;
        let sort = self.prepare(sort)?;
        let (mut key_buffer, mut value_buffer) = (self.upload(keys)?, self.upload(values)?);
        self.submit(|commands| {
            sort.record(commands, &mut key_buffer, &mut value_buffer, keys.len())
        })?;
        // Neither slice changes until both results are here, so a failure cannot part the pairs.
        let sorted_values = self.download(&value_buffer)?;
        self.download_into(&key_buffer, keys)?;
        values.copy_from_slice(&sorted_values);
        Ok(())
    }

    /// The indices that would stably sort the keys in ascending order.
    pub fn argsort<K: RadixKey>(&self, keys: &[K]) -> Result<Vec<u32>> {
        self.argsort_with(keys, Sort::new(keys.len()).indices())
    }

    /// Runs any [`Argsort`] on a slice.
    pub fn argsort_with<K: Pod>(&self, keys: &[K], argsort: Argsort<K>) -> Result<Vec<u32>> {
        let argsort = self.prepare(argsort)?;
        let (input, mut indices) = (self.upload(keys)?, self.buffer(keys.len())?);
        self.submit(|commands| argsort.record(commands, &input, &mut indices, keys.len()))?;
        self.download(&indices)
    }
}

fn index_of<T: Item>(found: Indexed<T>) -> Option<usize> {
    (found.index != u32::MAX).then_some(found.index as usize)
}
