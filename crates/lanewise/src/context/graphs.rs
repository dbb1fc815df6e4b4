//! The typed `record` of a work graph.

use super::arguments::Given;
use super::{Arguments, Prepared};
use crate::Result;
use crate::backend::{Commands, Count, Input, Output};
use crate::graph::{FromBuffer, FromHost, Graph};
use crate::op::Item;

fn given<'a, Parameters>(
    arguments: impl Arguments<'a, Parameters>,
    report: Output<'a, u32>,
) -> Given<'a> {
    let mut given = Given::default();
    arguments.give_all(&mut given);
    given.buffers.push(Some(report.0));
    given
}

impl<R: Item, Parameters> Prepared<Graph<FromHost<R>, Parameters>> {
    /// Runs the whole graph from these entry records. `report` has [`Graph::report_len`] words.
    pub fn record<'a>(
        &self,
        commands: impl Into<Commands<'a>>,
        entries: &[R],
        arguments: impl Arguments<'a, Parameters>,
        report: impl Into<Output<'a, u32>>,
    ) -> Result<()> {
        let Given { buffers, mut words } = given(arguments, report.into());
        let end = words.len() + self.capacity() * size_of::<R>() / 4;
        words.extend(bytemuck::pod_collect_to_vec::<R, u32>(entries));
        words.resize(end, 0);
        self.run(commands.into(), buffers, entries.len().into(), &words)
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
        let Given { mut buffers, words } = given(arguments, report.into());
        buffers.push(Some(entries.into().0));
        self.run(commands.into(), buffers, count.into(), &words)
    }
}
