//! Each operation on host slices: upload, run, download. Reductions, scans and histograms are here.

mod segments;
mod selections;
mod sorts;

pub use segments::Split;

use super::Gpu;
use crate::device::{Histogram, Reduce, Scan};
use crate::op::{Indexed, Item, Number, Operator, RadixKey};
use crate::{Error, Result};
use bytemuck::Pod;

fn check_lengths(name: &'static str, items: usize, others: usize) -> Result<()> {
    match items == others {
        true => Ok(()),
        false => Err(Error::LengthMismatch { name, items, others }),
    }
}

#[lanewise_derive::with_blocking]
impl Gpu {
    /// All items combined, or the operator's identity if there are none.
    ///
    /// ```
    /// # use lanewise::prelude::*;
    /// assert_eq!(Gpu::open()?.reduce(&[3u32, 1, 4], Sum)?, 8);
    /// # Ok::<(), lanewise::Error>(())
    /// ```
    pub async fn reduce_async<T: Item>(&self, items: &[T], op: impl Operator<T>) -> Result<T> {
        self.reduce_with_async(items, Reduce::new(items.len(), op)).await
    }

    /// Runs any [`Reduce`] on a slice.
    pub async fn reduce_with_async<In: Item, Out: Item>(
        &self,
        items: &[In],
        reduce: Reduce<In, Out>,
    ) -> Result<Out> {
        let reduce = self.prepare_for_call(reduce).await?;
        let (input, mut result) = (self.upload_for_call(items)?, self.allocate_for_call(1)?);
        let work = self
            .start(|commands| reduce.record(commands, &input, &mut result, items.len()))
            .await?;
        Ok(work.fetch(&result).await?[0])
    }

    /// The index of the first least item; `None` if there is no item but NaN.
    pub async fn argmin_async<T: Number>(&self, items: &[T]) -> Result<Option<usize>> {
        self.reduce_with_async(items, Reduce::argmin(items.len())).await.map(index_of)
    }

    /// The index of the first greatest item; `None` if there is no item but NaN.
    pub async fn argmax_async<T: Number>(&self, items: &[T]) -> Result<Option<usize>> {
        self.reduce_with_async(items, Reduce::argmax(items.len())).await.map(index_of)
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
    pub async fn inclusive_scan_async<T: Item>(
        &self,
        items: &mut [T],
        op: impl Operator<T>,
    ) -> Result<()> {
        self.scan_in_place(items, Scan::new(items.len(), op)).await
    }

    /// Replaces each item by the items before it, combined. The first becomes the identity.
    pub async fn exclusive_scan_async<T: Item>(
        &self,
        items: &mut [T],
        op: impl Operator<T>,
    ) -> Result<()> {
        self.scan_in_place(items, Scan::new(items.len(), op).exclusive()).await
    }

    /// Runs any [`Scan`] on a slice.
    pub async fn scan_with_async<In: Item, Out: Item>(
        &self,
        items: &[In],
        scan: Scan<In, Out>,
    ) -> Result<Vec<Out>> {
        let scan = self.prepare_for_call(scan).await?;
        let (input, mut output) =
            (self.upload_for_call(items)?, self.allocate_for_call(items.len())?);
        let work =
            self.start(|commands| scan.record(commands, &input, &mut output, items.len())).await?;
        work.fetch(&output).await
    }

    /// The device works from one buffer into another, which never takes more launches.
    async fn scan_in_place<T: Item>(&self, items: &mut [T], scan: Scan<T>) -> Result<()> {
        let scan = self.prepare_for_call(scan).await?;
        let (input, mut output) =
            (self.upload_for_call(items)?, self.allocate_for_call(items.len())?);
        let work =
            self.start(|commands| scan.record(commands, &input, &mut output, items.len())).await?;
        work.replace([output.over(items)?]).await
    }

    /// Runs any [`Scan`] on the values of each run of equal keys.
    pub async fn scan_by_key_async<K: Pod, In: Item, Out: Item>(
        &self,
        keys: &[K],
        values: &[In],
        scan: Scan<In, Out>,
    ) -> Result<Vec<Out>> {
        check_lengths("values", keys.len(), values.len())?;
        let scan = self.prepare_for_call(scan.by_key::<K>()).await?;
        let (key_buffer, input, mut output) = (
            self.upload_for_call(keys)?,
            self.upload_for_call(values)?,
            self.allocate_for_call(keys.len())?,
        );
        let work = self
            .start(|commands| scan.record(commands, &key_buffer, &input, &mut output, keys.len()))
            .await?;
        work.fetch(&output).await
    }

    /// How many keys fall in each bin of a [`Histogram`].
    ///
    /// ```
    /// # use lanewise::prelude::*;
    /// let keys = [0.1f32, 0.5, 0.7, 1.0];
    /// assert_eq!(Gpu::open()?.histogram(&keys, Histogram::even(4, 2, 0..1))?, [1, 2]);
    /// # Ok::<(), lanewise::Error>(())
    /// ```
    pub async fn histogram_async<K: RadixKey>(
        &self,
        keys: &[K],
        histogram: Histogram<K>,
    ) -> Result<Vec<u32>> {
        let ((count, bins), histogram) =
            (histogram.count_and_results(keys.len())?, self.prepare_for_call(histogram).await?);
        let (input, mut counts) = (self.upload_for_call(keys)?, self.allocate_for_call(bins)?);
        let work =
            self.start(|commands| histogram.record(commands, &input, &mut counts, count)).await?;
        work.fetch(&counts).await
    }
}

fn index_of<T: Item>(found: Indexed<T>) -> Option<usize> {
    (found.index != u32::MAX).then_some(found.index as usize)
}
