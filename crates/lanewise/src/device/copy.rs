//! A copy of as many items as the count says.

use super::Shape;
use super::count::divide_up;
use super::tickets::COUNT_WORD;
use super::tile::{Share, run_length};
use crate::cube::*;
use crate::group::Group;
use crate::memory::{State, View};
use crate::plan::{Capabilities, Kernel, Nested, Slot, Step, When};

const SHAPE: Shape = Shape::new(256, 4, 1, 8192);

/// `slots` are the source, the destination, and the state that holds the count.
pub(super) fn launch(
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
    Step {
        kernel,
        slots: slots.into(),
        constants: Vec::new(),
        grid: SHAPE.grid(capabilities),
        when,
        nested: Nested::NONE,
    }
}

#[cube]
fn copy(group: &Group, from: &View, to: &mut View, state: &State, #[comptime] run: u32) {
    let count = state.get(COUNT_WORD);
    for tile in range_stepped(CUBE_POS_X, divide_up(count, SHAPE.tile()), CUBE_COUNT_X) {
        let share = Share::striped(group, tile, count, SHAPE.items, run);
        share.store(to, &share.load(from));
    }
}
