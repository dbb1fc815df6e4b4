//! Nodes that are the user's own WGSL.
//!
//! The queues stay in Rust. A thread node hands its record to the shader through private memory, calls
//! it, and then sends what the shader has left there.

mod declarations;

use super::node::{Mode, Node, Spec};
use super::state::QUEUE_FULL;
use super::work::{Outputs, RawWork, RawWorkExpand};
use crate::Result;
use crate::compile::linked::{Linked, call};
use crate::cube::*;
use crate::kernel::function::Function;
use crate::kernel::{BindGroups, specialize};
use crate::op::{Item, Words};
use crate::plan::Step;
use crate::runtime::WgpuLayout;
use std::hash::Hash;
use std::sync::Arc;
use xxhash_rust::xxh3::Xxh3;

/// What a shader sends waits in its thread's private memory.
const MAX_SENT: u32 = 64;

pub(super) enum Shader {
    /// Until the node's edges are known, which its declarations depend on.
    Given(Linked),
    Linked(Arc<Linked>),
}

impl Node<(BindGroups,)> {
    /// A node of WGSL, with bind groups of its own, in which each record gets one thread. It runs on wgpu only.
    ///
    /// `source` declares `fn main(work: Work, record: R)`, and its resources from `@group(1)` on, which
    /// `layouts` describe. It may use these, which Lanewise declares:
    ///
    /// - `struct Work { index: u32, level: u32 }`.
    /// - A struct for each record, with the names that Rust has. Vectors and matrices are WGSL's own.
    /// - `fn send_0(index: u32, record: T)` for the first sender of `Out`, and so on. A sender's bound in
    ///   [`sends_to`](Self::sends_to) is at most 64, and what passes it is dropped as for a full queue.
    ///
    /// Records hold 32-bit numbers only. Names that start with `lanewise`, or are `v` and a number, are
    /// taken. wgpu checks the bind groups against the layouts when the encoder is finished.
    /// `cargo run --example textured` shades materials so.
    pub fn wgsl<R: Item, Out: Outputs>(
        name: &'static str,
        source: &str,
        layouts: &[&impl WgpuLayout],
    ) -> Self {
        let mut node = Self::of::<R, Out>(name, relay_for(Vec::new()), Mode::Thread);
        let mut hasher = Xxh3::new();
        layouts.hash(&mut hasher);
        let layouts = layouts.iter().map(|&layout| Box::new(layout.clone()) as _).collect();
        let given =
            Linked { source: source.into(), calls: Vec::new(), layouts, hash: hasher.digest128() };
        node.spec.shader = Some(Shader::Given(given));
        node
    }
}

impl Spec {
    /// Completes a node of WGSL, whose edges have been checked.
    pub(super) fn linked(mut self) -> Result<Self> {
        let Some(Shader::Given(given)) = self.shader.take() else { return Ok(self) };
        let bounds = Vec::from_iter(self.edges.iter().map(|edge| edge.1));
        if let Some(most) = bounds.iter().find(|&&most| most > MAX_SENT) {
            return Err(self.fault(format!(
                "may send {most} records to one node, past WGSL's limit of {MAX_SENT}"
            )));
        }
        let (declared, calls) = declarations::of(self.record, &self.sent, &bounds)
            .map_err(|error| self.fault(error))?;
        let source = format!("{}\n{declared}", given.source);
        let hash = given.hash ^ xxhash_rust::xxh3::xxh3_128(source.as_bytes());
        self.shader = Some(Shader::Linked(Linked { source, calls, hash, ..given }.into()));
        let needs = self.code.needs;
        self.code = relay_for(bounds);
        self.code.needs = needs;
        Ok(self)
    }

    pub(super) fn link(&self, launch: &mut Step) {
        if let Some(Shader::Linked(linked)) = &self.shader {
            launch.kernel.link(linked.clone());
            launch.bind_groups = self.code.needs.bind_groups().next().map(|need| need.at);
        }
    }
}

fn relay_for(bounds: Vec<u32>) -> Function<RawWorkExpand> {
    Function::of::<crate::kernel::Alone, _, _>(specialize(relay::expand, bounds))
}

/// Its calls are those that [`declarations::of`] lists.
#[cube]
#[allow(clippy::needless_range_loop, reason = "a kernel has no iterators")]
fn relay(work: RawWork, _bind_groups: BindGroups, #[comptime] bounds: Vec<u32>) {
    let (state, record) = (&work.records.store.state, work.records.get(work.batch.first));
    let cell = &state.cells[0];

    // Hand over the work and the record, and run the shader.
    call(cell, work.batch.index);
    call(cell, work.level);
    #[unroll]
    for i in 0..record.len() {
        call(cell, record.word(i));
    }
    call(cell, 0u32);

    // Send what it left.
    #[unroll]
    for output in 0..work.senders.len() {
        let (sender, count) = (work.senders.index(output), call(cell, 0u32));
        let kept = min(count, comptime!(bounds[output]).runtime());
        for position in 0..kept {
            let (index, mut words) = (call(cell, position), Sequence::new());
            #[unroll]
            for _ in 0..sender.format.words {
                words.push(call(cell, position));
            }
            sender.send(index, Words::from_sequence(words));
        }
        if count > kept {
            state.add(sender.queue.faults + QUEUE_FULL, count - kept);
        }
    }
}
