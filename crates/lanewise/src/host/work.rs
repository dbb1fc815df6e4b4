//! The steps of a call on slices: allocate, upload, run and download.
//!
//! A small call is mostly waiting, so its steps share submissions and waits.

use super::{Buffer, Gpu};
use crate::device::Tally;
use crate::plan::Operation;
use crate::runtime::queue::{Running, Scope, Target, Transfer};
use crate::runtime::{Commands, Memory};
use crate::{Prepared, Result, lock};
use bytemuck::{Pod, zeroed_vec};
use std::time::Duration;

/// Commands whose results have yet to be fetched.
#[must_use]
pub(super) struct SliceCall<'a> {
    gpu: &'a Gpu,
    running: Running,
}

impl Gpu {
    pub(super) async fn prepare_for_call<Op: Operation + 'static>(
        &self,
        operation: Op,
    ) -> Result<Prepared<Op>> {
        self.prepare_here(operation, |bytes| self.memory(Scope::Call, bytes)).await
    }

    pub(super) fn allocate_for_call<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        self.allocate_in(Scope::Call, len)
    }

    /// CUDA may go on reading `items` until the call's [`SliceCall`] is done.
    pub(super) fn upload_for_call<T: Pod>(&self, items: &[T]) -> Result<Buffer<T>> {
        self.upload_in(Scope::Call, items)
    }

    pub(super) async fn start(
        &self,
        record: impl FnOnce(&mut Commands) -> Result<()>,
    ) -> Result<SliceCall<'_>> {
        self.start_in(Scope::Call, record).await
    }

    pub(super) fn no_work(&self) -> SliceCall<'_> {
        SliceCall { gpu: self, running: Running::Done(Duration::ZERO) }
    }

    fn memory(&self, scope: Scope, bytes: u64) -> Result<Memory> {
        let own = (scope == Scope::Call).then(|| self.queue.allocate(bytes));
        own.flatten().unwrap_or_else(|| self.context.allocate(bytes))
    }

    pub(super) fn allocate_in<T: Pod>(&self, scope: Scope, len: usize) -> Result<Buffer<T>> {
        const {
            assert!(
                matches!(size_of::<T>(), 1 | 2) || size_of::<T>().is_multiple_of(4),
                "an item has 1 or 2 bytes, or a multiple of 4"
            )
        };
        let bytes =
            (len as u64).saturating_mul(size_of::<T>() as u64).div_ceil(4).saturating_mul(4);
        Ok(Buffer::new(self.memory(scope, bytes).inspect_err(|_| self.queue.abandon())?, len))
    }

    pub(super) fn upload_in<T: Pod>(&self, scope: Scope, items: &[T]) -> Result<Buffer<T>> {
        let mut buffer = self.allocate_in(scope, items.len())?;
        if !items.is_empty() {
            let written = self.queue.write(scope, &mut buffer.memory, bytemuck::cast_slice(items));
            written.inspect_err(|_| self.queue.abandon())?;
        }
        Ok(buffer)
    }

    pub(super) async fn start_in(
        &self,
        scope: Scope,
        record: impl FnOnce(&mut Commands) -> Result<()>,
    ) -> Result<SliceCall<'_>> {
        let started = self.queue.start(scope, Box::new(record));
        let running = started.await;
        Ok(SliceCall { gpu: self, running: running.inspect_err(|_| self.queue.abandon())? })
    }
}

impl SliceCall<'_> {
    /// Returns the device's time.
    pub async fn wait(self) -> Result<Duration> {
        self.finish(Vec::new(), Target::Fresh).await
    }

    /// Downloads results over the caller's slices. After an error they are unchanged, so keys stay
    /// with their values, unless a CUDA device fails between or during these copies.
    pub async fn replace<const N: usize>(self, transfers: [Transfer<'_>; N]) -> Result<()> {
        self.finish(transfers.into(), Target::Replaced).await.map(drop)
    }

    pub async fn fetch<T: Pod>(self, buffer: &Buffer<T>) -> Result<Vec<T>> {
        let mut items = zeroed_vec(buffer.len());
        self.finish(vec![buffer.over(&mut items)?], Target::Fresh).await?;
        Ok(items)
    }

    pub async fn fetch_both<T: Pod, U: Pod>(
        self,
        first: &Buffer<T>,
        second: &Buffer<U>,
    ) -> Result<(Vec<T>, Vec<U>)> {
        self.fetch_fronts(Vec::new(), first, Some(second), (first.len(), second.len())).await
    }

    /// As many items as the tallies say: the first of them for `first`, and the last for `second`.
    pub async fn fetch_counted<T: Pod, U: Pod>(
        self,
        tallies: &Buffer<Tally>,
        first: &Buffer<T>,
        second: Option<&Buffer<U>>,
    ) -> Result<(Vec<T>, Vec<U>)> {
        let gpu = self.gpu;
        let lens = |counts: &[Tally]| {
            (
                counts[0].count as usize,
                second.map_or(0, |_| counts[counts.len() - 1].count as usize),
            )
        };
        let bytes = tallies.memory.bytes() + first.memory.bytes();
        let bytes = bytes + second.map_or(0, |second| second.memory.bytes());
        if bytes > gpu.queue.bytes_worth_a_wait() {
            let lens = lens(&self.fetch(tallies).await?);
            return gpu.no_work().fetch_fronts(Vec::new(), first, second, lens).await;
        }
        // Small outputs come whole with their tallies, which is quicker than asking twice.
        let rooms = (first.len(), second.map_or(0, Buffer::len));
        let mut counts = zeroed_vec(tallies.len());
        let items =
            self.fetch_fronts(vec![tallies.over(&mut counts)?], first, second, rooms).await?;
        let lens = lens(&counts);
        Ok((front(items.0, lens.0), front(items.1, lens.1)))
    }

    /// So many items of each buffer, read together with `others`.
    async fn fetch_fronts<T: Pod, U: Pod>(
        self,
        others: Vec<Transfer<'_>>,
        first: &Buffer<T>,
        second: Option<&Buffer<U>>,
        lens: (usize, usize),
    ) -> Result<(Vec<T>, Vec<U>)> {
        let mut items = (zeroed_vec(lens.0), zeroed_vec(lens.1));
        let mut transfers = others;
        transfers.push(first.over(&mut items.0)?);
        transfers.extend(second.map(|second| second.over(&mut items.1)).transpose()?);
        self.finish(transfers, Target::Fresh).await?;
        Ok(items)
    }

    async fn finish(self, mut transfers: Vec<Transfer<'_>>, target: Target) -> Result<Duration> {
        transfers.retain(|(_, bytes)| !bytes.is_empty());
        let time = self.gpu.queue.finish(self.running, transfers, target).await?;
        *lock(&self.gpu.busy) += time;
        Ok(time)
    }
}

fn front<T>(mut items: Vec<T>, len: usize) -> Vec<T> {
    items.truncate(len);
    items.shrink_to_fit();
    items
}
