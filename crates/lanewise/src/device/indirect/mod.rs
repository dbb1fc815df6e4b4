//! Indirect draw and dispatch arguments from a count on the GPU.

use crate::agent::count::{CallCount, divide_up};
use crate::cube::*;
use crate::group::Group;
use crate::memory::View;
use crate::op::Words;
use crate::plan::{BufferSpec, Capabilities, Extent, Grid, KernelArgs, Operation, Plan, sequence};
use crate::runtime::{Prepared, record};
use crate::{Error, Result};

/// Writes the arguments of an indirect draw or dispatch from a count, clamped to the capacity.
///
/// The layouts are those of wgpu, Vulkan, Metal and Direct3D 12. It needs no scratch.
///
/// ```
/// # use lanewise::prelude::*;
/// # let gpu = Gpu::open()?;
/// let draw = gpu.prepare(IndirectArgs::draw(1000, 6))?;
/// let (count, mut arguments) = (gpu.upload(&[42])?, gpu.buffer(4)?);
/// gpu.submit(|commands| draw.record(commands, &mut arguments, Count::on_gpu(&count)))?;
/// assert_eq!(gpu.download(&arguments)?, [6, 42, 0, 0]);
/// # Ok::<(), lanewise::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct IndirectArgs {
    capacity: usize,
    command: Command,
}

#[derive(Clone, Copy, Debug)]
enum Command {
    /// The first `len` of `words`, with the count in place of the word at `count_at`.
    Draw {
        words: [u32; 5],
        len: usize,
        count_at: usize,
    },
    Dispatch {
        items_per_group: u32,
    },
}

impl IndirectArgs {
    /// Four words for `draw_indirect`: an instance of `vertices` vertices for each item.
    pub fn draw(capacity: usize, vertices: u32) -> Self {
        let command = Command::Draw { words: [vertices, 0, 0, 0, 0], len: 4, count_at: 1 };
        Self { capacity, command }
    }

    /// Four words for `draw_indirect`: one instance, with a vertex for each item.
    pub fn draw_vertices(capacity: usize) -> Self {
        let command = Command::Draw { words: [0, 1, 0, 0, 0], len: 4, count_at: 0 };
        Self { capacity, command }
    }

    /// Five words for `draw_indexed_indirect`: an instance of a mesh for each item.
    pub fn draw_indexed(capacity: usize, indices: std::ops::Range<u32>, base_vertex: i32) -> Self {
        let words = [indices.len() as u32, 0, indices.start, base_vertex.cast_unsigned(), 0];
        Self { capacity, command: Command::Draw { words, len: 5, count_at: 1 } }
    }

    /// Three words for `dispatch_workgroups_indirect`: a group for each `items_per_group` items.
    ///
    /// wgpu silently drops a dispatch past its group limit, so more groups than that spill into
    /// `y`. Number a group `id.y * num_workgroups.x + id.x`, and skip items past the count.
    pub fn dispatch(capacity: usize, items_per_group: u32) -> Self {
        Self { capacity, command: Command::Dispatch { items_per_group } }
    }
}

impl Operation for IndirectArgs {
    fn plan(&self, capabilities: &Capabilities) -> Result<Plan> {
        let mut plan = Plan::new("indirect arguments", self.capacity, capabilities)?;
        let mut output = |len| {
            plan.argument(BufferSpec::output("arguments", len, Extent::Exactly(1)))
                .map(|slot| View::of(slot, len))
        };
        let count = CallCount::first();
        match self.command {
            Command::Draw { words, len, count_at } => {
                let args = DrawArgs {
                    count,
                    output: output(len)?,
                    words: sequence(words.into_iter().take(len)),
                    count_at,
                };
                plan.launch("draw_args", draw_args::expand, args, (1, 1), Grid::SINGLE);
            }
            Command::Dispatch { items_per_group: 0 } => {
                return Err(Error::Invalid("a group covers at least one item, not 0".into()));
            }
            Command::Dispatch { items_per_group } => {
                let args = DispatchArgs {
                    count,
                    output: output(3)?,
                    items_per_group,
                    limit: capabilities.groups,
                };
                let groups = plan.capacity.div_ceil(items_per_group).into();
                Error::check_limit(
                    "the number of groups",
                    groups,
                    u64::from(capabilities.groups).pow(2),
                )?;
                plan.launch("dispatch_args", dispatch_args::expand, args, (1, 1), Grid::SINGLE);
            }
        }
        Ok(plan)
    }
}

impl Prepared<IndirectArgs> {
    record! {
        /// Writes the arguments for `count` items at the start of `arguments`.
        record(arguments: Output<u32>)
    }
}

#[derive(CubeType, KernelArgs)]
struct DrawArgs {
    count: CallCount,
    output: View,
    words: Sequence<u32>,
    #[cube(comptime)]
    count_at: usize,
}

#[cube]
fn draw_args(_group: &mut Group, args: &mut DrawArgs) {
    args.output.set(0u32, Words::from_sequence(args.words.clone()));
    let offset = args.output.offset(0u32) + comptime!(args.count_at);
    args.output.words[offset] = args.count.get();
}

#[derive(CubeType, KernelArgs)]
struct DispatchArgs {
    count: CallCount,
    output: View,
    items_per_group: u32,
    limit: u32,
}

#[cube]
fn dispatch_args(_group: &mut Group, args: &mut DispatchArgs) {
    let groups = divide_up(args.count.get(), args.items_per_group);
    args.output.set(0u32, dispatch_size(groups, args.limit));
}

/// The `x`, `y` and `z` of a dispatch of at least `groups` groups, each within the limit.
#[cube]
pub(super) fn dispatch_size(groups: u32, limit: u32) -> Words {
    let rows = max(divide_up(groups, limit), 1u32);
    Words::from_sequence(seq![divide_up(groups, rows), rows, 1u32.runtime()])
}
