//! The `record` of a binning, and its outputs.

use super::{ActiveBin, Bin, BinInfo, BinSummary};
use crate::Result;
use crate::device::buffers::Binned;
use crate::runtime::{Commands, Count, Input, Named, Output, Prepared};
use bytemuck::Pod;
use std::marker::PhantomData;

/// The outputs of a binning.
pub struct Bins<'a, T = u32>([Named<'a>; 4], PhantomData<T>);

impl<'a, T> Bins<'a, T> {
    /// `table` and `active` have room for every bin. Only the active bins' entries are written.
    pub fn new(
        list: impl Into<Output<'a, T>>,
        table: impl Into<Output<'a, BinInfo>>,
        active: impl Into<Output<'a, ActiveBin>>,
        summary: impl Into<Output<'a, BinSummary>>,
    ) -> Self {
        let (list, table) = (("list", list.into().0), ("table", table.into().0));
        let (active, summary) = (("active bins", active.into().0), ("summary", summary.into().0));
        Self([list, table, active, summary], PhantomData)
    }

    pub(crate) fn with<const N: usize>(self, inputs: [Named<'a>; N]) -> Vec<Named<'a>> {
        inputs.into_iter().chain(self.0).collect()
    }
}

impl<'a, T, L, B, A, S> From<Binned<L, B, A, S>> for Bins<'a, T>
where
    L: Into<Output<'a, T>>,
    B: Into<Output<'a, BinInfo>>,
    A: Into<Output<'a, ActiveBin>>,
    S: Into<Output<'a, BinSummary>>,
{
    fn from(Binned { list, table, active, summary }: Binned<L, B, A, S>) -> Self {
        Self::new(list, table, active, summary)
    }
}

impl Prepared<Bin> {
    /// Lists the indices of the first `count` keys, bin by bin.
    pub fn record<'a>(
        &self,
        commands: impl Into<Commands<'a>>,
        keys: impl Into<Input<'a, u32>>,
        bins: impl Into<Bins<'a>>,
        count: impl Into<Count<'a>>,
    ) -> Result<()> {
        self.run(commands.into(), bins.into().with([("keys", keys.into().0)]), count.into(), &[])
    }
}

impl<T: Pod> Prepared<Bin<T>> {
    /// Lists the first `count` items, bin by bin.
    pub fn record<'a>(
        &self,
        commands: impl Into<Commands<'a>>,
        keys: impl Into<Input<'a, u32>>,
        items: impl Into<Input<'a, T>>,
        bins: impl Into<Bins<'a, T>>,
        count: impl Into<Count<'a>>,
    ) -> Result<()> {
        self.run(
            commands.into(),
            bins.into().with([("keys", keys.into().0), ("items", items.into().0)]),
            count.into(),
            &[],
        )
    }
}
