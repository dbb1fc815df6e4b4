//! Filling the list from indices that a sort has put in order.

use super::COUNTERS;
use crate::agent::gather;
use crate::agent::tile_counter::COUNT_WORD;
use crate::cube::*;
use crate::group::Group;
use crate::memory::{State, View};
use crate::op::Words;
use crate::plan::KernelArgs;

/// What the list holds for an index: the item, or with no items the index itself.
#[cube]
pub(super) fn listed(items: &View, index: u32) -> Words {
    if comptime!(items.item_words > 0) { items.get(index) } else { Words::one(index) }
}

#[derive(CubeType, KernelArgs)]
pub(super) struct GatherArgs {
    pub order: View,
    pub items: View,
    pub list: View,
    pub state: State,
    pub bins: u32,
}

#[cube]
pub(super) fn fill_list(group: &mut Group, args: &mut GatherArgs) {
    let binned = args.state.get(COUNT_WORD) - args.state.get(COUNTERS + args.bins);
    let len = min(binned, args.list.len);
    gather::gather(&*group, &args.items, &args.order, &mut args.list, len);
}
