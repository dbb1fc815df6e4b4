//! Filling the list from indices that a sort has put in order.

use super::COUNTERS;
use crate::agent::count::divide_up;
use crate::agent::tile_counter::COUNT_WORD;
use crate::cube::*;
use crate::device::Shape;
use crate::group::Group;
use crate::memory::{State, View};
use crate::op::Words;
use crate::plan::KernelArgs;

/// What the list holds for an index: the item, or with no items the index itself.
#[cube]
pub(super) fn listed(items: &View, index: u32) -> Words {
    if comptime!(items.item_words > 0) { items.get(index) } else { Words::one(index) }
}

pub(super) const SHAPE: Shape = Shape::new(256, 4, 1, 4096);

#[derive(CubeType, KernelArgs)]
pub(super) struct GatherArgs {
    pub order: View,
    pub items: View,
    pub list: View,
    pub state: State,
    pub bins: u32,
}

#[cube]
pub(super) fn gather(group: &mut Group, args: &mut GatherArgs) {
    let (order, items, list) = (&args.order, &args.items, &args.list);
    let (state, bins) = (&args.state, args.bins);
    let len = state.get(COUNT_WORD) - state.get(COUNTERS + bins);
    for row in range_stepped(CUBE_POS_X, divide_up(len, group.size()), CUBE_COUNT_X) {
        let slot = row * group.size() + group.index();
        if slot < len {
            list.set_checked(slot, listed(items, order.word(slot)));
        }
    }
}
