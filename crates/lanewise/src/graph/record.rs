//! The typed `record` of a work graph.

use super::{FromBuffer, FromHost, FromIndices, Graph};
use crate::Result;
use crate::kernel::record::Arguments;
use crate::op::Item;
use crate::runtime::{Commands, Count, Input, Output, Prepared};

impl<R: Item, Parameters> Prepared<Graph<FromHost<R>, Parameters>> {
    /// Runs the whole graph from these entry records. `report` has [`Graph::report_len`] words.
    pub fn record<'a>(
        &self,
        commands: impl Into<Commands<'a>>,
        entries: &[R],
        arguments: impl Arguments<'a, Parameters>,
        report: impl Into<Output<'a, u32>>,
    ) -> Result<()> {
        let mut words = bytemuck::pod_collect_to_vec::<R, u32>(entries);
        words.resize(self.capacity() * size_of::<R>() / 4, 0);
        let own = vec![("report", report.into().0)];
        self.run_with_arguments(commands.into(), arguments, (own, &words), entries.len().into())
    }
}

impl<R: Item, Parameters> Prepared<Graph<FromBuffer<R>, Parameters>> {
    /// Runs the whole graph from the first `count` records of `entries`. `report` has
    /// [`Graph::report_len`] words.
    pub fn record<'a>(
        &self,
        commands: impl Into<Commands<'a>>,
        entries: impl Into<Input<'a, R>>,
        arguments: impl Arguments<'a, Parameters>,
        report: impl Into<Output<'a, u32>>,
        count: impl Into<Count<'a>>,
    ) -> Result<()> {
        let own = vec![("report", report.into().0), ("entry records", entries.into().0)];
        self.run_with_arguments(commands.into(), arguments, (own, &[]), count.into())
    }
}

impl<Parameters> Prepared<Graph<FromIndices, Parameters>> {
    /// Runs the whole graph from the numbers below `count`. `report` has [`Graph::report_len`] words.
    pub fn record<'a>(
        &self,
        commands: impl Into<Commands<'a>>,
        arguments: impl Arguments<'a, Parameters>,
        report: impl Into<Output<'a, u32>>,
        count: impl Into<Count<'a>>,
    ) -> Result<()> {
        let own = vec![("report", report.into().0)];
        self.run_with_arguments(commands.into(), arguments, (own, &[]), count.into())
    }
}
