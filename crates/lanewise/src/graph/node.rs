//! The description of one node.

use super::work::{GroupsOf, Outputs, RawWorkExpand, RecordType, WorkExpand};
use crate::cube::CubeType;
use crate::device::{Alone, KernelFn, Needs, Parameter, WithGroup};
use crate::kernel::function::Function;
use crate::kernel::needs::ORDINALS;
use crate::op::{Item, Map};
use std::marker::PhantomData;

/// A kernel in a [`Graph`](super::Graph), with the way that its records launch it.
///
/// The kernel is `name::expand` of a `#[cube] fn name(group: &mut Group, work: Work<..>, ...)`.
/// A thread node's has no group.
pub struct Node<Parameters> {
    pub(super) spec: Spec,
    parameters: PhantomData<fn(Parameters)>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Mode {
    Broadcasting { groups: u32 },
    Dynamic { max_groups: u32, groups_of: GroupsOf },
    Coalescing { batch: u32 },
    Thread,
}

pub(super) type Code = Function<RawWorkExpand>;

pub(super) struct Spec {
    pub name: &'static str,
    pub code: Code,
    /// The graph's parameters, among which the code's needs have their places.
    pub parameters: Needs,
    /// Why they have none.
    pub mismatch: Option<String>,
    #[cfg(wgpu)]
    pub shader: Option<super::wgsl::Shader>,
    pub mode: Mode,
    pub extent: [u32; 3],
    pub record: RecordType,
    /// The record of each of the kernel's senders.
    pub sent: Vec<RecordType>,
    /// The node that each sender leads to, and the most records sent for each one received.
    pub edges: Vec<(&'static str, u32)>,
    /// The most records that all the senders together send for each one received.
    pub most_sent: Option<u32>,
    pub array: Option<u32>,
    pub has_variants: bool,
    /// The last round of the loop that the node heads.
    pub depth: Option<u32>,
    pub room: Option<u32>,
}

impl<Parameters> Node<Parameters> {
    /// Each record launches `groups` groups.
    pub fn broadcasting<R: Item, Out: Outputs, Expanded>(
        name: &'static str,
        kernel: impl KernelFn<WithGroup, WorkExpand<R, Out>, Expanded, Parameters = Parameters>,
        groups: u32,
    ) -> Self {
        Self::new(name, kernel, Mode::Broadcasting { groups })
    }

    /// Each record launches the number of groups that `groups_of` finds in it. One that asks for
    /// more than `max_groups` is dropped and reported; one that asks for none is not sent.
    pub fn dynamic<R: Item, Out: Outputs, Expanded, M: Map<R, u32>>(
        name: &'static str,
        kernel: impl KernelFn<WithGroup, WorkExpand<R, Out>, Expanded, Parameters = Parameters>,
        _groups_of: M,
        max_groups: u32,
    ) -> Self {
        Self::new(name, kernel, Mode::Dynamic { max_groups, groups_of: GroupsOf::of::<R, M>() })
    }

    /// Each group gets a batch of 1 to `batch` records.
    pub fn coalescing<R: Item, Out: Outputs, Expanded>(
        name: &'static str,
        kernel: impl KernelFn<WithGroup, WorkExpand<R, Out>, Expanded, Parameters = Parameters>,
        batch: u32,
    ) -> Self {
        Self::new(name, kernel, Mode::Coalescing { batch })
    }

    /// Each record gets one thread.
    pub fn thread<R: Item, Out: Outputs, Expanded>(
        name: &'static str,
        kernel: impl KernelFn<Alone, WorkExpand<R, Out>, Expanded, Parameters = Parameters>,
    ) -> Self {
        Self::new(name, kernel, Mode::Thread)
    }

    fn new<
        Kind,
        R: Item,
        Out: Outputs,
        Expanded,
        F: KernelFn<Kind, WorkExpand<R, Out>, Expanded>,
    >(
        name: &'static str,
        kernel: F,
        mode: Mode,
    ) -> Self {
        Self::of::<R, Out>(name, Function::of(kernel).led_by(RawWorkExpand::typed::<R, Out>), mode)
    }

    pub(super) fn of<R: Item, Out: Outputs>(name: &'static str, code: Code, mode: Mode) -> Self {
        let spec = Spec {
            name,
            parameters: code.needs.clone(),
            code,
            mismatch: None,
            #[cfg(wgpu)]
            shader: None,
            mode,
            extent: [256, 1, 1],
            record: RecordType::of::<R>(),
            sent: Out::records(),
            edges: Vec::new(),
            most_sent: None,
            array: None,
            has_variants: false,
            depth: None,
            room: None,
        };
        Self { spec, parameters: PhantomData }
    }

    /// Makes this a node of a graph whose parameters are the struct `All`. `fields` name what the kernel
    /// takes, in order, and only those buffers are bound for it.
    ///
    /// A name may be a path such as `"scene.lights"`. A `Write` or an `Atomics` may be taken as a `Read`,
    /// or as each other. Building the graph refuses any other mismatch.
    pub fn takes<All: CubeType<ExpandType: Parameter<Declared = All>>>(
        mut self,
        fields: &[&str],
    ) -> Node<(All,)> {
        let spec = &mut self.spec;
        spec.parameters = Needs::default();
        All::ExpandType::need(&mut spec.parameters, ORDINALS[0]);
        spec.mismatch = spec.code.needs.find_in(&spec.parameters, fields).err();
        Node { spec: self.spec, parameters: PhantomData }
    }

    /// The size of a group. The default is 256.
    pub fn threads(self, threads: u32) -> Self {
        self.threads_3d(threads, 1, 1)
    }

    /// The size of a group in several dimensions, for `Group::position`.
    pub fn threads_3d(mut self, width: u32, height: u32, depth: u32) -> Self {
        self.spec.extent = [width, height, depth];
        self
    }

    /// Leads the kernel's next sender to a node. `most` is how many records it may send for each
    /// one received, from all the groups that the record launches; that sizes the node's queue.
    pub fn sends_to(mut self, node: &'static str, most: u32) -> Self {
        self.spec.edges.push((node, most));
        self
    }

    /// Bounds what all the node's senders together send for each record received, as D3D12's
    /// `MaxRecordsSharedWith` does. A node that sends a record one way or another declares 1, and
    /// the queues after it are sized for one record, not for one on each way.
    pub fn sends_at_most(mut self, records: u32) -> Self {
        self.spec.most_sent = Some(records);
        self
    }

    /// Makes this `len` nodes, up to 65,536, that share the kernel and one launch. A sender names
    /// the index, and all the records of a group have the same one.
    pub fn array(mut self, len: u32) -> Self {
        self.spec.array = Some(len);
        self
    }

    /// Compiles and launches each index of the array apart, with the index as a constant.
    pub fn variants(mut self) -> Self {
        self.spec.has_variants = true;
        self
    }

    /// Makes this node the head of a loop, which may be the node alone or pass through others. All
    /// of the loop's nodes run `depth + 1` rounds; `depth` is at most 255.
    ///
    /// A record that the loop sends to its head goes to the next round, or from the last is dropped
    /// as too deep. A loop has one head, and each of its cycles passes through it.
    pub fn recursion(mut self, depth: u32) -> Self {
        self.spec.depth = Some(depth);
        self
    }

    /// The records that the queue holds at one level, in place of the most that could be sent.
    ///
    /// With a [budget](super::Graph::budget), it limits the batch to one whose worst case fits.
    pub fn room(mut self, records: u32) -> Self {
        self.spec.room = Some(records);
        self
    }
}
