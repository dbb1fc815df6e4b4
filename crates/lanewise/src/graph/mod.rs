//! Work graphs: kernels that send each other typed records, with no read-back.
//!
//! Nodes run one after another in the order of their edges, each as one launch over a queue that
//! its producers have filled. The nodes of a loop run once in each of its rounds. No group
//! ever waits for another.
//!
//! ```
//! use lanewise::prelude::*;
//!
//! /// Splits a number in two until it is 1.
//! #[cube]
//! fn split(work: Work<u32, Sender<u32>>, leaves: Atomics) {
//!     let number = work.record();
//!     if number > 1 {
//!         work.outputs.send(0u32, number / 2);
//!         work.outputs.send(0u32, number - number / 2);
//!     } else {
//!         leaves.fetch_add(0u32, 1u32);
//!     }
//! }
//!
//! # fn main() -> lanewise::Result<()> {
//! let node = Node::thread("split", split::expand).sends_to("split", 2).recursion(10);
//! let graph = Graph::from_host::<u32>("split", 1, [node])?;
//!
//! let gpu = Gpu::open()?;
//! let prepared = gpu.prepare(graph.clone())?;
//! let (mut leaves, mut report) = (gpu.upload(&[0])?, gpu.buffer(graph.report_len())?);
//! gpu.submit(|commands| prepared.record(commands, &[1000], (&mut leaves,), &mut report))?;
//! assert_eq!(gpu.download(&leaves)?, [1000]);
//! assert_eq!(graph.read_report(&gpu.download(&report)?)?[0].received, 1999);
//! # Ok(())
//! # }
//! ```

mod bounds;
mod budget;
mod build;
mod ends;
mod kernel;
mod layout;
mod lookup;
mod node;
mod plan;
mod record;
mod report;
mod schedule;
mod state;
#[cfg(test)]
mod tests;
#[cfg(wgpu)]
mod wgsl;
mod work;

pub use crate::kernel::BindGroups;
pub use node::Node;
pub use report::NodeReport;
pub use work::{Outputs, Sender, SenderExpand, Work, WorkExpand};

use crate::Result;
use crate::op::Item;
use build::{Built, Source};
use std::marker::PhantomData;
use std::sync::Arc;
use work::RecordType;

/// Marks a [`Graph`] whose entry records come from a slice on the host.
#[derive(Debug)]
pub struct FromHost<R>(PhantomData<R>);

/// Marks a [`Graph`] whose entry records come from a buffer.
#[derive(Debug)]
pub struct FromBuffer<R>(PhantomData<R>);

/// Marks a [`Graph`] whose entry records are the numbers below a count.
#[derive(Debug)]
pub struct FromIndices(());

/// Nodes and their edges, checked and ready to be prepared. `Parameters` are the user's buffers
/// and values. A node takes them all, or those that [`Node::takes`] names.
///
/// - A record is an [`Item`] of up to 128 bytes. Records reach a node in any order.
/// - A record that cannot be delivered is dropped, and the report says where and why.
/// - A node's accesses stay in bounds, as those of a [`Launch`](crate::Launch) do.
/// - Scratch holds the queues that are alive at once.
///   [`Context::scratch_size`](crate::Context::scratch_size) tells it in advance, and
///   [`Graph::budget`] or [`Node::room`] caps it.
pub struct Graph<Entry, Parameters> {
    built: Arc<Built>,
    budget: Option<u64>,
    types: PhantomData<fn(Entry, Parameters)>,
}

impl<Parameters> Graph<(), Parameters> {
    /// A graph whose `entry` node gets up to `most` records from the host at each call, which
    /// together have at most 2 KiB. An array gets them at index 0.
    pub fn from_host<R: Item>(
        entry: &'static str,
        most: u32,
        nodes: impl IntoIterator<Item = Node<Parameters>>,
    ) -> Result<Graph<FromHost<R>, Parameters>> {
        Graph::build::<R>(entry, most, Source::Host, nodes)
    }

    /// A graph whose `entry` node gets up to `most` records from a buffer at each call.
    pub fn from_buffer<R: Item>(
        entry: &'static str,
        most: u32,
        nodes: impl IntoIterator<Item = Node<Parameters>>,
    ) -> Result<Graph<FromBuffer<R>, Parameters>> {
        Graph::build::<R>(entry, most, Source::Buffer, nodes)
    }

    /// A graph whose `entry` node gets the `u32` numbers below each call's count, which is up to
    /// `most`. They need no buffer.
    pub fn from_indices(
        entry: &'static str,
        most: u32,
        nodes: impl IntoIterator<Item = Node<Parameters>>,
    ) -> Result<Graph<FromIndices, Parameters>> {
        Graph::build::<u32>(entry, most, Source::Indices, nodes)
    }
}

impl<Entry, Parameters> Graph<Entry, Parameters> {
    fn build<R: Item>(
        node: &'static str,
        most: u32,
        source: Source,
        nodes: impl IntoIterator<Item = Node<Parameters>>,
    ) -> Result<Self> {
        let entry = build::Entry { node, most, record: RecordType::of::<R>(), source };
        let built = Built::new(entry, nodes.into_iter().map(|node| node.spec).collect())?;
        Ok(Self { built: Arc::new(built), budget: None, types: PhantomData })
    }

    /// Keeps the scratch within `bytes`, and within the device's limit on a binding, by running the
    /// entry records in batches: the largest whose worst case fits. No record is dropped for lack
    /// of room while the nodes keep to the bounds that they declare.
    ///
    /// A batch passes through all the nodes before the next starts, so a node cannot count on its
    /// producers having seen every entry record. A count on the GPU takes as many batches as its
    /// bound does.
    ///
    /// Preparing refuses a budget that is too small for one entry record, or for a call to stay
    /// within 65,536 launches, and names the bytes needed.
    pub fn budget(self, bytes: u64) -> Self {
        Self { budget: Some(bytes), ..self }
    }

    /// The number of words that a call writes to its report buffer.
    pub fn report_len(&self) -> usize {
        self.built.state_words as usize
    }

    /// What each node received and what was dropped, in the order in which the nodes run.
    pub fn read_report(&self, words: &[u32]) -> Result<Vec<NodeReport>> {
        report::read(&self.built, words)
    }

    /// The graph in Graphviz's language.
    pub fn to_dot(&self) -> String {
        report::to_dot(&self.built, self.budget.is_some())
    }
}

impl<Entry, Parameters> Clone for Graph<Entry, Parameters> {
    fn clone(&self) -> Self {
        Self { built: self.built.clone(), budget: self.budget, types: PhantomData }
    }
}

impl<Entry, Parameters> std::fmt::Debug for Graph<Entry, Parameters> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.to_dot())
    }
}

impl<Entry, Parameters> crate::plan::Operation for Graph<Entry, Parameters> {
    fn plan(&self, capabilities: &crate::plan::Capabilities) -> Result<crate::plan::Plan> {
        match self.budget {
            Some(bytes) => budget::plan(&self.built, bytes, capabilities),
            None => plan::plan(&self.built, capabilities),
        }
    }
}
