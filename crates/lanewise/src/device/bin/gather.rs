//! Filling the list from indices that a sort has put in order.

use super::{COUNTERS, Settings};
use crate::agent::count::divide_up;
use crate::agent::tile_counter::COUNT_WORD;
use crate::cube::*;
use crate::device::Shape;
use crate::group::Group;
use crate::memory::{State, View};
use crate::op::Words;
use crate::plan::{Capabilities, Kernel, Slot, Step};

/// What the list holds for an index: the item, or with no items the index itself.
#[cube]
pub(super) fn listed(items: &View, index: u32) -> Words {
    if comptime!(items.item_words > 0) { items.get(index) } else { Words::one(index) }
}

/// Slots: order, items, list, state.
pub(super) fn step(settings: &Settings, slots: [Slot; 4], capabilities: &Capabilities) -> Step {
    let shape = Shape::new(256, 4, 1, 4096);
    let kernel = Kernel::new(
        "gather_bins",
        shape.bounds(),
        capabilities,
        settings.item_words,
        |p, &words| {
            let [order, items, list] = [1, words, words.max(1)].map(|words| p.view(words));
            let (state, bins) = (p.state(), p.constant());
            gather::expand(p.scope(), &p.group(), &order, &items, &list, &state, bins);
        },
    );
    Step::new(kernel, slots.into(), vec![settings.bins], shape.grid(capabilities))
}

#[cube]
fn gather(group: &Group, order: &View, items: &View, list: &View, state: &State, bins: u32) {
    let len = state.get(COUNT_WORD) - state.get(COUNTERS + bins);
    for row in range_stepped(CUBE_POS_X, divide_up(len, group.size()), CUBE_COUNT_X) {
        let slot = row * group.size() + group.index();
        if slot < len {
            list.set_checked(slot, listed(items, order.word(slot)));
        }
    }
}
