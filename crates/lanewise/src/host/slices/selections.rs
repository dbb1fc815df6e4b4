//! Selections, partitions and runs on host slices.

use super::check_lengths;
use crate::device::{ByPredicate, ItemsOnly, Reduce, Repeat, Select, Tally, Unique};
use crate::op::{Item, Predicate};
use crate::runtime::Commands;
use crate::{Buffer, Error, Gpu, Result};
use bytemuck::Pod;

#[lanewise_derive::with_blocking]
impl Gpu {
    /// The items whose flag is set, in order.
    ///
    /// ```
    /// # use lanewise::prelude::*;
    /// assert_eq!(Gpu::open()?.select(&[3u32, 1, 4], &[true, false, true])?, [3, 4]);
    /// # Ok::<(), lanewise::Error>(())
    /// ```
    pub async fn select_async<T: Pod>(&self, items: &[T], flags: &[bool]) -> Result<Vec<T>> {
        check_lengths("flags", items.len(), flags.len())?;
        let select = self.prepare_for_call(Select::flagged(items.len())).await?;
        let flags = as_words(flags);
        let (input, flags) = (self.upload_for_call(items)?, self.upload_for_call(&flags)?);
        self.selected(items.len(), |commands, output, tally| {
            select.record(commands, &input, &flags, output, tally, items.len())
        })
        .await
    }

    /// The items that pass the predicate, in order.
    pub async fn select_if_async<T: Item, P: Predicate<T>>(
        &self,
        items: &[T],
        predicate: P,
        params: P::Params,
    ) -> Result<Vec<T>> {
        self.select_with_async(items, Select::matching(items.len(), predicate), params).await
    }

    /// Runs any [`Select`] of items by a predicate on a slice.
    pub async fn select_with_async<In: Item, T: Item, Params: Item>(
        &self,
        items: &[In],
        select: Select<T, ByPredicate<Params>, ItemsOnly, In>,
        params: Params,
    ) -> Result<Vec<T>> {
        let select = self.prepare_for_call(select).await?;
        let input = self.upload_for_call(items)?;
        self.selected(items.len(), |commands, output, tally| {
            select.record(commands, &input, output, tally, params, items.len())
        })
        .await
    }

    /// The positions of the items that pass the predicate, in order.
    pub async fn positions_async<T: Item, P: Predicate<T>>(
        &self,
        items: &[T],
        predicate: P,
        params: P::Params,
    ) -> Result<Vec<u32>> {
        let select =
            self.prepare_for_call(Select::matching(items.len(), predicate).indices()).await?;
        let input = self.upload_for_call(items)?;
        self.selected(items.len(), |commands, output, tally| {
            select.record(commands, &input, output, tally, params, items.len())
        })
        .await
    }

    /// The items whose flag is set and the others, each in order.
    pub async fn partition_async<T: Pod>(
        &self,
        items: &[T],
        flags: &[bool],
    ) -> Result<(Vec<T>, Vec<T>)> {
        check_lengths("flags", items.len(), flags.len())?;
        let select = self.prepare_for_call(Select::flagged(items.len()).partition()).await?;
        let flags = as_words(flags);
        let (input, flags) = (self.upload_for_call(items)?, self.upload_for_call(&flags)?);
        self.selected_twice(items.len(), 2, |commands, kept, rest, tallies| {
            select.record(commands, &input, &flags, kept, rest, tallies, items.len())
        })
        .await
    }

    /// The items that pass the predicate and the others, each in order.
    pub async fn partition_if_async<T: Item, P: Predicate<T>>(
        &self,
        items: &[T],
        predicate: P,
        params: P::Params,
    ) -> Result<(Vec<T>, Vec<T>)> {
        let select =
            self.prepare_for_call(Select::matching(items.len(), predicate).partition()).await?;
        let input = self.upload_for_call(items)?;
        self.selected_twice(items.len(), 2, |commands, kept, rest, tallies| {
            select.record(commands, &input, kept, rest, tallies, params, items.len())
        })
        .await
    }

    /// One key for each run of neighbours with equal bits.
    pub async fn unique_async<K: Pod>(&self, keys: &[K]) -> Result<Vec<K>> {
        self.unique_with_async(keys, Unique::new(keys.len())).await
    }

    /// Runs any [`Unique`] of keys alone on a slice.
    pub async fn unique_with_async<K: Pod>(&self, keys: &[K], unique: Unique<K>) -> Result<Vec<K>> {
        let unique = self.prepare_for_call(unique).await?;
        let input = self.upload_for_call(keys)?;
        self.selected(keys.len(), |commands, output, tally| {
            unique.record(commands, &input, output, tally, keys.len())
        })
        .await
    }

    /// The key and the length of each run of neighbours with equal bits.
    ///
    /// ```
    /// # use lanewise::prelude::*;
    /// let gpu = Gpu::open()?;
    /// let (keys, lengths) = gpu.run_length_encode(&[7u32, 7, 2, 7])?;
    /// assert_eq!((&keys[..], &lengths[..]), (&[7, 2, 7][..], &[2, 1, 1][..]));
    /// assert_eq!(gpu.run_length_decode(&keys, &lengths)?, [7, 7, 2, 7]);
    /// # Ok::<(), lanewise::Error>(())
    /// ```
    pub async fn run_length_encode_async<K: Pod>(&self, keys: &[K]) -> Result<(Vec<K>, Vec<u32>)> {
        self.run_length_encode_with_async(keys, Unique::new(keys.len())).await
    }

    /// Runs any [`Unique`] on a slice, with the length of each run.
    pub async fn run_length_encode_with_async<K: Pod>(
        &self,
        keys: &[K],
        unique: Unique<K>,
    ) -> Result<(Vec<K>, Vec<u32>)> {
        let unique = self.prepare_for_call(unique.with_lengths()).await?;
        let input = self.upload_for_call(keys)?;
        self.selected_twice(keys.len(), 1, |commands, output, lengths, tally| {
            unique.record(commands, &input, output, lengths, tally, keys.len())
        })
        .await
    }

    /// Each item, as many times as its length says.
    pub async fn run_length_decode_async<T: Pod>(
        &self,
        items: &[T],
        lengths: &[u32],
    ) -> Result<Vec<T>> {
        check_lengths("lengths", items.len(), lengths.len())?;
        let total = lengths.iter().copied().map(u64::from).sum();
        let most = self.capabilities().max_items(size_of::<T>() as u64);
        Error::check_limit("the sum of the lengths", total, most)?;
        let repeat = self.prepare_for_call(Repeat::new(items.len())).await?;
        let (input, lengths) = (self.upload_for_call(items)?, self.upload_for_call(lengths)?);
        self.selected(total as usize, |commands, output, tally| {
            repeat.record(commands, &input, &lengths, output, tally, items.len())
        })
        .await
    }

    /// The key of each run of equal keys, and what any [`Reduce`] makes of its values.
    pub async fn reduce_by_key_async<K: Pod, In: Item, Out: Item>(
        &self,
        keys: &[K],
        values: &[In],
        reduce: Reduce<In, Out>,
    ) -> Result<(Vec<K>, Vec<Out>)> {
        check_lengths("values", keys.len(), values.len())?;
        let reduce = self.prepare_for_call(reduce.by_key::<K>()).await?;
        let (input, values) = (self.upload_for_call(keys)?, self.upload_for_call(values)?);
        self.selected_twice(keys.len(), 1, |commands, output, results, tally| {
            reduce.record(commands, &input, &values, output, results, tally, keys.len())
        })
        .await
    }

    /// The outputs have a tally each, or share one.
    async fn selected_twice<T: Pod, U: Pod>(
        &self,
        room: usize,
        tallies: usize,
        record: impl FnOnce(
            &mut Commands,
            &mut Buffer<T>,
            &mut Buffer<U>,
            &mut Buffer<Tally>,
        ) -> Result<()>,
    ) -> Result<(Vec<T>, Vec<U>)> {
        let (mut first, mut second, mut tally) = (
            self.allocate_for_call(room)?,
            self.allocate_for_call(room)?,
            self.allocate_for_call(tallies)?,
        );
        let work =
            self.start(|commands| record(commands, &mut first, &mut second, &mut tally)).await?;
        work.fetch_counted(&tally, &first, Some(&second)).await
    }

    async fn selected<T: Pod>(
        &self,
        room: usize,
        record: impl FnOnce(&mut Commands, &mut Buffer<T>, &mut Buffer<Tally>) -> Result<()>,
    ) -> Result<Vec<T>> {
        let (mut output, mut tally) = (self.allocate_for_call(room)?, self.allocate_for_call(1)?);
        let work = self.start(|commands| record(commands, &mut output, &mut tally)).await?;
        Ok(work.fetch_counted::<_, u32>(&tally, &output, None).await?.0)
    }
}

fn as_words(flags: &[bool]) -> Vec<u32> {
    flags.iter().map(|&flag| flag.into()).collect()
}
