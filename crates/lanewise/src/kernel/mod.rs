//! Running a user's own kernel.

pub(crate) mod function;
pub mod math;
pub(crate) mod needs;
mod parameters;
pub(crate) mod record;

pub use function::{Alone, KernelFn, Specialized, WithGroup, specialize};
pub use needs::Needs;
pub use parameters::{BindGroups, Parameter, Source};
pub use record::{Argument, Arguments, Given};

use crate::agent::count::{CallCount, divide_up};
use crate::cube::*;
use crate::group::Group;
use crate::plan::{Capabilities, Grid, KernelArgs, Operation, Plan, Restrictions};
use crate::{Error, Result, plan};
use function::{Body, Function};
use std::marker::PhantomData;

/// With a count on the GPU the grid is sized for the capacity, so this limits the idle groups.
const MAX_GROUPS: u32 = 8192;

/// The items that one run of a kernel's body is for.
#[derive(CubeType)]
pub struct Tile {
    /// The tile's number. Use it in place of `CUBE_POS`: a group may run several tiles in turn.
    pub index: u32,
    /// The index of its first item.
    pub first: u32,
    /// Its number of items. Only the last tile has fewer than asked for.
    pub len: u32,
    /// The number of items in all tiles.
    pub count: u32,
}

/// A user's `#[cube]` kernel, as an operation. One group runs it for each tile of the count.
///
/// ```
/// use lanewise::prelude::*;
///
/// #[cube]
/// fn tile_sums(group: &mut Group, tile: Tile, items: Read<u32>, sums: Write<u32>) {
///     let sum = group.sum(items.get(tile.first + group.index()));
///     if group.is_first() {
///         sums.set(tile.index, sum);
///     }
/// }
///
/// # fn main() -> lanewise::Result<()> {
/// let gpu = Gpu::open()?;
/// let kernel = gpu.prepare(Launch::new(1000, tile_sums::expand).threads(3))?;
/// let (items, mut sums) = (gpu.upload(&[1, 2, 3, 4, 5])?, gpu.buffer(2)?);
/// gpu.submit(|commands| kernel.record(commands, (&items, &mut sums), 5))?;
/// assert_eq!(gpu.download(&sums)?, [6, 9]);
/// # Ok(())
/// # }
/// ```
///
/// - The kernel's accesses to buffers, shared memory, arrays and vectors stay in bounds, whatever
///   it computes. Only `unsafe` code can get round that.
/// - Its shared memory is zero at the start of each tile.
/// - A buffer that it may write must not overlap another.
/// - `return` ends a thread's share of the tile. No collective may follow one that only some threads take.
/// - The values that it takes have at most 2 KiB together.
/// - It needs no scratch.
pub struct Launch<Parameters> {
    capacity: usize,
    code: Code,
    items_per_group: Option<u32>,
    emulated_width: Option<u32>,
    parameters: PhantomData<fn(Parameters)>,
}

impl<Parameters> Clone for Launch<Parameters> {
    fn clone(&self) -> Self {
        Self { code: self.code.clone(), ..*self }
    }
}

impl<Parameters> std::fmt::Debug for Launch<Parameters> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("Launch")
            .field("name", &self.code.function.name)
            .finish_non_exhaustive()
    }
}

#[derive(Clone, Debug)]
struct Code {
    function: Function<TileExpand>,
    extent: [u32; 3],
}

impl<Parameters> Launch<Parameters> {
    /// A launch over up to `capacity` items, with 256 threads in a group and one item for each.
    pub fn new<Expanded, F: KernelFn<WithGroup, TileExpand, Expanded, Parameters = Parameters>>(
        capacity: usize,
        kernel: F,
    ) -> Self {
        Self {
            capacity,
            code: Code { function: Function::of(kernel), extent: [256, 1, 1] },
            items_per_group: None,
            emulated_width: None,
            parameters: PhantomData,
        }
    }

    /// The size of a group: any number up to the device's limit.
    pub fn threads(self, threads: u32) -> Self {
        self.threads_3d(threads, 1, 1)
    }

    /// The size of a group in several dimensions, for [`Group::position`].
    pub fn threads_3d(self, width: u32, height: u32, depth: u32) -> Self {
        Self { code: Code { extent: [width, height, depth], ..self.code }, ..self }
    }

    /// The size of a tile, if it is not one item for each thread.
    pub fn items_per_group(self, items: u32) -> Self {
        Self { items_per_group: Some(items), ..self }
    }

    /// Emulates waves of this width, a power of two from 4 to 128, whatever the device has.
    pub fn emulated_waves(self, width: u32) -> Self {
        Self { emulated_width: Some(width), ..self }
    }
}

impl<Parameters> Operation for Launch<Parameters> {
    fn plan(&self, capabilities: &Capabilities) -> Result<Plan> {
        let capabilities = &capabilities.restricted(&Restrictions {
            emulated_width: self.emulated_width,
            ..Default::default()
        })?;
        let threads = self
            .code
            .extent
            .iter()
            .fold(1u64, |threads, &side| threads.saturating_mul(side.into()));
        capabilities.check_threads(threads)?;
        let items_per_group = self.items_per_group.unwrap_or(threads as u32);
        if threads == 0 || items_per_group == 0 {
            return Err(Error::Invalid("a group has at least one thread and one item".into()));
        }

        let Function { name, needs, .. } = &self.code.function;
        let mut plan = Plan::new(name, self.capacity, capabilities)?;
        let buffers = needs.declare(&mut plan)?;
        let run = |parameters: &mut plan::Parameters, args: TileArgsExpand| {
            let body = args.code.function.declare(parameters);
            let group = &mut parameters.group_seen_as(args.code.extent);
            run_tiles::expand(parameters.scope(), group, &args.count, args.items_per_group, &body);
        };
        let args = TileArgs { count: CallCount::first(), items_per_group, code: self.code.clone() };
        let grid = Grid::new(items_per_group, MAX_GROUPS, capabilities);
        plan.launch_with(name, run, args, (threads as u32, 0), grid).with_users(&buffers);
        // Without the clearing in front of it, a rendezvous could wait for ever.
        plan.end_stage(name.to_string());
        Ok(plan)
    }
}

#[derive(CubeType, KernelArgs)]
struct TileArgs {
    count: CallCount,
    items_per_group: u32,
    #[cube(comptime)]
    code: Code,
}

#[cube]
fn run_tiles(
    group: &mut Group,
    count: &CallCount,
    items_per_group: u32,
    #[comptime] body: &Body<TileExpand>,
) {
    let count = group.uniform(count.get());
    for index in range_stepped(CUBE_POS_X, divide_up(count, items_per_group), CUBE_COUNT_X) {
        let first = index * items_per_group;
        run_body(
            group,
            Tile { index, first, len: min(count - first, items_per_group), count },
            body,
        );
        // The body is done with its own shared memory before it starts on the next tile.
        sync_cube();
    }
}

#[cube]
fn run_body(group: &mut Group, tile: Tile, #[comptime] body: &Body<TileExpand>) {
    intrinsic!(|scope| function::run_body(scope, body, group, tile))
}
