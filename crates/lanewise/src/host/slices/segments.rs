//! Operations on each segment of a host slice.

use super::check_lengths;
use crate::device::{Argsort, Reduce, Scan, Segmented, Sort, segments};
use crate::host::work::SliceCall;
use crate::op::Item;
use crate::plan::Operation;
use crate::runtime::Commands;
use crate::{Buffer, Error, Gpu, Prepared, Result, Segments};
use bytemuck::Pod;

/// How a slice is split into segments.
#[derive(Clone, Copy, Debug)]
pub enum Split<'a> {
    /// A segment from each offset up to the next. Items outside all segments are left as they are.
    Offsets(&'a [u32]),
    /// Rows of this length.
    Rows(usize),
}

impl Split<'_> {
    /// The number of segments. An offset that descends or is past the items is refused by its position.
    pub fn count(self, items: usize) -> Result<usize> {
        let offsets = match self {
            Self::Rows(len) => return segments::whole_rows(items, len),
            Self::Offsets(offsets) => offsets,
        };
        let mut before = 0;
        for (position, &value) in offsets.iter().enumerate() {
            let refusal =
                |problem| Err(Error::Position { name: "offset", position, value, problem });
            if value < before {
                return refusal(format!("but the one before it is {before}"));
            }
            if value as usize > items {
                return refusal(format!("but there are {items} items"));
            }
            before = value;
        }
        let none = || Error::Invalid("there are no offsets, and n segments need n + 1".into());
        offsets.len().checked_sub(1).ok_or_else(none)
    }
}

/// An operation that is ready for the segments of a slice.
struct Ready<'a, Op> {
    gpu: &'a Gpu,
    operation: Prepared<Segmented<Op>>,
    split: Sent,
}

enum Sent {
    Offsets(Buffer<u32>),
    Rows(usize),
}

impl<'a, Op: 'static> Ready<'a, Op>
where
    Segmented<Op>: Operation,
{
    async fn new(gpu: &'a Gpu, operation: Op, items: usize, split: Split<'a>) -> Result<Self> {
        let mut segmented = Segmented::new(operation, split.count(items)?);
        // Knowing this spares a sort the launches that only longer segments need.
        segmented.longest = match split {
            Split::Rows(len) => len.try_into().unwrap_or(u32::MAX),
            Split::Offsets(offsets) => {
                offsets.windows(2).map(|ends| ends[1] - ends[0]).max().unwrap_or(0)
            }
        };
        let operation = gpu.prepare_for_call(segmented).await?;
        Error::check_limit("the number of items", items as u64, operation.item_capacity() as u64)?;
        let split = match split {
            Split::Rows(len) => Sent::Rows(len),
            Split::Offsets(offsets) => Sent::Offsets(gpu.upload_for_call(offsets)?),
        };
        Ok(Self { gpu, operation, split })
    }

    async fn start(
        &self,
        record: impl for<'r> FnOnce(&Prepared<Segmented<Op>>, &mut Commands, Segments<'r>) -> Result<()>,
    ) -> Result<SliceCall<'a>> {
        let count = self.operation.capacity();
        let segments = match &self.split {
            Sent::Rows(len) => Segments::rows(*len, count),
            Sent::Offsets(offsets) => Segments::offsets(offsets, count),
        };
        self.gpu.start(|commands| record(&self.operation, commands, segments)).await
    }
}

#[lanewise_derive::with_blocking]
impl Gpu {
    /// Runs any [`Reduce`] on each segment.
    ///
    /// ```
    /// # use lanewise::prelude::*;
    /// let (items, split) = ([5u32, 1, 4, 2], Split::Offsets(&[0, 0, 3, 3, 4]));
    /// assert_eq!(Gpu::open()?.reduce_segments(&items, split, Reduce::new(4, Sum))?, [0, 10, 0, 2]);
    /// # Ok::<(), lanewise::Error>(())
    /// ```
    pub async fn reduce_segments_async<In: Item, Out: Item>(
        &self,
        items: &[In],
        split: Split<'_>,
        reduce: Reduce<In, Out>,
    ) -> Result<Vec<Out>> {
        let ready = Ready::new(self, reduce, items.len(), split).await?;
        let (input, mut results) =
            (self.upload_for_call(items)?, self.allocate_for_call(ready.operation.capacity())?);
        let work = ready
            .start(|reduce, commands, segments| {
                reduce.record(commands, &input, &mut results, segments)
            })
            .await?;
        work.fetch(&results).await
    }

    /// Runs any [`Scan`] on each segment, in place.
    pub async fn scan_segments_async<T: Item>(
        &self,
        items: &mut [T],
        split: Split<'_>,
        scan: Scan<T>,
    ) -> Result<()> {
        let ready = Ready::new(self, scan, items.len(), split).await?;
        let mut buffer = self.upload_for_call(items)?;
        let work = ready
            .start(|scan, commands, segments| scan.record_in_place(commands, &mut buffer, segments))
            .await?;
        work.replace([buffer.over(items)?]).await
    }

    /// Runs any [`Sort`] of keys on each segment.
    ///
    /// ```
    /// # use lanewise::prelude::*;
    /// let mut keys = [3u32, 1, 2, 9, 8, 7];
    /// Gpu::open()?.sort_segments(&mut keys, Split::Rows(3), Sort::new(6))?;
    /// assert_eq!(keys, [1, 2, 3, 7, 8, 9]);
    /// # Ok::<(), lanewise::Error>(())
    /// ```
    pub async fn sort_segments_async<K: Pod>(
        &self,
        keys: &mut [K],
        split: Split<'_>,
        sort: Sort<K>,
    ) -> Result<()> {
        let ready = Ready::new(self, sort, keys.len(), split).await?;
        let mut buffer = self.upload_for_call(keys)?;
        let work = ready
            .start(|sort, commands, segments| sort.record(commands, &mut buffer, segments))
            .await?;
        work.replace([buffer.over(keys)?]).await
    }

    /// Runs any [`Sort`] of keys and values on each segment.
    pub async fn sort_pairs_segments_async<K: Pod, V: Pod>(
        &self,
        keys: &mut [K],
        values: &mut [V],
        split: Split<'_>,
        sort: Sort<K, V>,
    ) -> Result<()> {
        check_lengths("values", keys.len(), values.len())?;
        let ready = Ready::new(self, sort, keys.len(), split).await?;
        let (mut key_buffer, mut value_buffer) =
            (self.upload_for_call(keys)?, self.upload_for_call(values)?);
        let work = ready
            .start(|sort, commands, segments| {
                sort.record(commands, &mut key_buffer, &mut value_buffer, segments)
            })
            .await?;
        work.replace([key_buffer.over(keys)?, value_buffer.over(values)?]).await
    }

    /// Runs any [`Argsort`] on each segment. Indices count from the start of the slice.
    pub async fn argsort_segments_async<K: Pod>(
        &self,
        keys: &[K],
        split: Split<'_>,
        argsort: Argsort<K>,
    ) -> Result<Vec<u32>> {
        let ready = Ready::new(self, argsort, keys.len(), split).await?;
        let in_order = Vec::from_iter(0..keys.len() as u32);
        let (input, mut indices) = (self.upload_for_call(keys)?, self.upload_for_call(&in_order)?);
        let work = ready
            .start(|argsort, commands, segments| {
                argsort.record(commands, &input, &mut indices, segments)
            })
            .await?;
        work.fetch(&indices).await
    }
}
