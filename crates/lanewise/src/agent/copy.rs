//! A copy of as many items as the count says.

use super::Shape;
use super::count::divide_up;
use super::tile::{Share, run_length};
use super::tile_counter::COUNT_WORD;
use crate::cube::*;
use crate::group::Group;
use crate::memory::{State, View};
#[cfg(wgpu)]
use crate::plan::{BufferSpec, Capabilities, Extent};
use crate::plan::{KernelArgs, Plan, Slot, Step};

const SHAPE: Shape = Shape::new(256, 4, 1, 8192);

#[derive(CubeType, KernelArgs)]
struct CopyArgs {
    from: View,
    to: View,
    state: State,
}

/// Copies as many items as the `state` counts.
pub(crate) fn launch(
    plan: &mut Plan,
    from: Slot,
    to: Slot,
    state: Slot,
    item_bytes: u64,
) -> &mut Step {
    let [from, to] = [from, to].map(|slot| View::of_bytes(slot, item_bytes).with_quads(true));
    let grid = SHAPE.grid(&plan.capabilities);
    plan.launch(
        "copy",
        copy::expand,
        CopyArgs { from, to, state: State::of(state) },
        SHAPE.bounds(),
        grid,
    )
}

#[cube]
fn copy(group: &mut Group, args: &mut CopyArgs) {
    let run = comptime!(if args.from.has_quads { run_length(&[args.from.item_words]) } else { 1 });
    copy_items(&*group, &args.from, &mut args.to, args.state.get(COUNT_WORD), run);
}

#[cube]
fn copy_items(group: &Group, from: &View, to: &mut View, count: u32, #[comptime] run: u32) {
    let tiles = divide_up(count, comptime!(group.threads * SHAPE.items));
    for tile in range_stepped(CUBE_POS_X, tiles, CUBE_COUNT_X) {
        let share = Share::striped(group, tile, count, SHAPE.items, run);
        share.store(to, &share.load(from));
    }
}

/// A copy of one whole buffer of words into another that is as long.
#[cfg(wgpu)]
pub fn of_whole_buffers(capabilities: &Capabilities) -> crate::Result<Plan> {
    let mut plan = Plan::new("copy", u32::MAX as usize, capabilities)?;
    let from = plan.argument(BufferSpec::input("original", 1).with_extent(Extent::Whole))?;
    let to = plan.argument(BufferSpec::output("copy", 1, Extent::Whole))?;
    let (args, shape) = (
        WholeArgs { from: View::of(from, 1), to: View::of(to, 1) },
        SHAPE.fitted(capabilities, 1, |_| 0),
    );
    plan.launch("copy words", copy_whole::expand, args, shape.bounds(), shape.grid(capabilities));
    Ok(plan)
}

#[cfg(wgpu)]
#[derive(CubeType, KernelArgs)]
struct WholeArgs {
    from: View,
    to: View,
}

#[cfg(wgpu)]
#[cube]
fn copy_whole(group: &mut Group, args: &mut WholeArgs) {
    copy_items(&*group, &args.from, &mut args.to, args.from.len, 1u32);
}
