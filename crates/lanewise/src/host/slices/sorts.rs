//! Sorts, and what goes with sorted keys, on host slices.

use super::check_lengths;
use crate::device::{Argsort, Bounds, Gather, Merge, Sort, TopK};
use crate::op::RadixKey;
use crate::{Error, Gpu, Result};
use bytemuck::Pod;

#[lanewise_derive::with_blocking]
impl Gpu {
    /// Sorts keys in ascending order. Floats are ordered as by `total_cmp`.
    ///
    /// ```
    /// # use lanewise::prelude::*;
    /// let mut keys = [1.5f32, -2.0, 0.0];
    /// Gpu::open()?.sort(&mut keys)?;
    /// assert_eq!(keys, [-2.0, 0.0, 1.5]);
    /// # Ok::<(), lanewise::Error>(())
    /// ```
    pub async fn sort_async<K: RadixKey>(&self, keys: &mut [K]) -> Result<()> {
        self.sort_with_async(keys, Sort::new(keys.len())).await
    }

    /// Runs any [`Sort`] of keys on a slice.
    pub async fn sort_with_async<K: Pod>(&self, keys: &mut [K], sort: Sort<K>) -> Result<()> {
        let sort = self.prepare_for_call(sort).await?;
        let mut buffer = self.upload_for_call(keys)?;
        let work = self.start(|commands| sort.record(commands, &mut buffer, keys.len())).await?;
        work.replace([buffer.over(keys)?]).await
    }

    /// Stably sorts keys in ascending order, and moves each value with its key.
    pub async fn sort_pairs_async<K: RadixKey, V: Pod>(
        &self,
        keys: &mut [K],
        values: &mut [V],
    ) -> Result<()> {
        self.sort_pairs_with_async(keys, values, Sort::new(keys.len()).values()).await
    }

    /// Runs any [`Sort`] of keys and values on slices.
    pub async fn sort_pairs_with_async<K: Pod, V: Pod>(
        &self,
        keys: &mut [K],
        values: &mut [V],
        sort: Sort<K, V>,
    ) -> Result<()> {
        check_lengths("values", keys.len(), values.len())?;
        let sort = self.prepare_for_call(sort).await?;
        let (mut key_buffer, mut value_buffer) =
            (self.upload_for_call(keys)?, self.upload_for_call(values)?);
        let work = self
            .start(|commands| sort.record(commands, &mut key_buffer, &mut value_buffer, keys.len()))
            .await?;
        work.replace([key_buffer.over(keys)?, value_buffer.over(values)?]).await
    }

    /// The indices that would stably sort the keys in ascending order.
    pub async fn argsort_async<K: RadixKey>(&self, keys: &[K]) -> Result<Vec<u32>> {
        self.argsort_with_async(keys, Sort::new(keys.len()).indices()).await
    }

    /// Runs any [`Argsort`] on a slice.
    pub async fn argsort_with_async<K: Pod>(
        &self,
        keys: &[K],
        argsort: Argsort<K>,
    ) -> Result<Vec<u32>> {
        let argsort = self.prepare_for_call(argsort).await?;
        let (input, mut indices) =
            (self.upload_for_call(keys)?, self.allocate_for_call(keys.len())?);
        let work = self
            .start(|commands| argsort.record(commands, &input, &mut indices, keys.len()))
            .await?;
        work.fetch(&indices).await
    }

    /// The item at each index. An index past the end is refused by its position.
    pub async fn gather_async<T: Pod>(&self, items: &[T], indices: &[u32]) -> Result<Vec<T>> {
        if let Some(position) = indices.iter().position(|&index| index as usize >= items.len()) {
            return Err(Error::Position {
                name: "index",
                position,
                value: indices[position],
                problem: format!("but there are {} items", items.len()),
            });
        }
        let gather = self.prepare_for_call(Gather::new(indices.len())).await?;
        let (input, positions, mut output) = (
            self.upload_for_call(items)?,
            self.upload_for_call(indices)?,
            self.allocate_for_call(indices.len())?,
        );
        let work = self
            .start(|commands| {
                gather.record(commands, &input, &positions, &mut output, indices.len())
            })
            .await?;
        work.fetch(&output).await
    }

    /// The best keys of a [`TopK`], and their indices.
    ///
    /// ```
    /// # use lanewise::prelude::*;
    /// let (best, indices) = Gpu::open()?.top_k(&[4u32, 9, 4, 9], TopK::largest(4, 3))?;
    /// assert_eq!((best, indices), (vec![9, 9, 4], vec![1, 3, 0]));
    /// # Ok::<(), lanewise::Error>(())
    /// ```
    pub async fn top_k_async<K: RadixKey>(
        &self,
        keys: &[K],
        top: TopK<K>,
    ) -> Result<(Vec<K>, Vec<u32>)> {
        let ((count, results), top) =
            (top.count_and_results(keys.len())?, self.prepare_for_call(top).await?);
        let (input, mut best, mut indices) = (
            self.upload_for_call(keys)?,
            self.allocate_for_call(results)?,
            self.allocate_for_call(results)?,
        );
        let work = self
            .start(|commands| top.record(commands, &input, &mut best, &mut indices, count))
            .await?;
        work.fetch_both(&best, &indices).await
    }

    /// Two ascending slices as one.
    pub async fn merge_async<K: RadixKey>(&self, left: &[K], right: &[K]) -> Result<Vec<K>> {
        self.merge_with_async(left, right, Sort::new(left.len() + right.len()).merge()).await
    }

    /// Runs any [`Merge`] of keys on slices.
    pub async fn merge_with_async<K: Pod>(
        &self,
        left: &[K],
        right: &[K],
        merge: Merge<K>,
    ) -> Result<Vec<K>> {
        let (merge, counts) = (self.prepare_for_call(merge).await?, (left.len(), right.len()));
        let (left, right, mut merged) = (
            self.upload_for_call(left)?,
            self.upload_for_call(right)?,
            self.allocate_for_call(counts.0 + counts.1)?,
        );
        let work = self
            .start(|commands| merge.record(commands, &left, &right, &mut merged, counts))
            .await?;
        work.fetch(&merged).await
    }

    /// Runs any [`Merge`] of keys and values on slices.
    pub async fn merge_pairs_with_async<K: Pod, V: Pod>(
        &self,
        left: (&[K], &[V]),
        right: (&[K], &[V]),
        merge: Merge<K, V>,
    ) -> Result<(Vec<K>, Vec<V>)> {
        let (merge, counts) = (self.prepare_for_call(merge).await?, (left.0.len(), right.0.len()));
        check_lengths("values", left.0.len(), left.1.len())?;
        check_lengths("values", right.0.len(), right.1.len())?;
        let (left, right) = (
            (self.upload_for_call(left.0)?, self.upload_for_call(left.1)?),
            (self.upload_for_call(right.0)?, self.upload_for_call(right.1)?),
        );
        let (mut keys, mut values) = (
            self.allocate_for_call(counts.0 + counts.1)?,
            self.allocate_for_call(counts.0 + counts.1)?,
        );
        let work = self
            .start(|commands| {
                merge.record(
                    commands,
                    (&left.0, &left.1),
                    (&right.0, &right.1),
                    (&mut keys, &mut values),
                    counts,
                )
            })
            .await?;
        work.fetch_both(&keys, &values).await
    }

    /// For each query, how many of the ascending keys are less.
    pub async fn lower_bounds_async<K: RadixKey>(
        &self,
        sorted: &[K],
        queries: &[K],
    ) -> Result<Vec<u32>> {
        self.bounds_with_async(sorted, queries, Sort::new(sorted.len()).lower_bounds(queries.len()))
            .await
    }

    /// For each query, how many of the ascending keys are less or equal.
    pub async fn upper_bounds_async<K: RadixKey>(
        &self,
        sorted: &[K],
        queries: &[K],
    ) -> Result<Vec<u32>> {
        self.bounds_with_async(sorted, queries, Sort::new(sorted.len()).upper_bounds(queries.len()))
            .await
    }

    /// Runs any [`Bounds`] on slices.
    pub async fn bounds_with_async<K: Pod>(
        &self,
        sorted: &[K],
        queries: &[K],
        bounds: Bounds<K>,
    ) -> Result<Vec<u32>> {
        let (bounds, counts) =
            (self.prepare_for_call(bounds).await?, (sorted.len(), queries.len()));
        let (sorted, queries, mut positions) = (
            self.upload_for_call(sorted)?,
            self.upload_for_call(queries)?,
            self.allocate_for_call(counts.1)?,
        );
        let work = self
            .start(|commands| bounds.record(commands, &sorted, &queries, &mut positions, counts))
            .await?;
        work.fetch(&positions).await
    }
}
