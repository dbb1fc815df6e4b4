//! A copy of as many items as the count says.

use super::Shape;
use super::count::divide_up;
use super::tile::{Share, run_length};
use super::tile_counter::COUNT_WORD;
use crate::cube::*;
use crate::group::Group;
use crate::memory::{State, View};
#[cfg(wgpu)]
use crate::plan::{Argument, Extent, Plan};
use crate::plan::{Capabilities, Kernel, Slot, Step, When};

const SHAPE: Shape = Shape::new(256, 4, 1, 8192);

/// `slots` are the source, the destination, and the state that holds the count.
pub(crate) fn launch(
    slots: [Slot; 3],
    item_bytes: u64,
    when: When,
    capabilities: &Capabilities,
) -> Step {
    let kernel = Kernel::new("copy", SHAPE.bounds(), capabilities, item_bytes, |p, &bytes| {
        let (from, mut to, state) =
            (p.view_of_bytes(bytes, true), p.view_of_bytes(bytes, true), p.state());
        let run = if from.has_quads { run_length(&[from.item_words]) } else { 1 };
        copy::expand(p.scope(), &p.group(), &from, &mut to, &state, run);
    });
    Step::new(kernel, slots.into(), Vec::new(), SHAPE.grid(capabilities)).when(when)
}

#[cube]
fn copy(group: &Group, from: &View, to: &mut View, state: &State, #[comptime] run: u32) {
    copy_items(group, from, to, state.get(COUNT_WORD), run);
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
    let slots = vec![
        plan.argument(Argument::input("original", 1).with_extent(Extent::Whole))?,
        plan.argument(Argument::output("copy", 1, Extent::Whole))?,
    ];
    let shape = SHAPE.fitted(capabilities, 1, |_| 0);
    let kernel = Kernel::new("copy words", shape.bounds(), capabilities, (), |p, ()| {
        let (from, mut to) = (p.view(1), p.view(1));
        copy_items::expand(p.scope(), &p.group(), &from, &mut to, from.len, 1);
    });
    plan.launches.push(Step::new(kernel, slots, Vec::new(), shape.grid(capabilities)));
    Ok(plan)
}
