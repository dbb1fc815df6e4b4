//! Reading items at listed positions.

use super::Shape;
use super::count::divide_up;
use super::tile::Share;
use crate::cube::*;
use crate::group::Group;
use crate::memory::{Registers, View};

pub(crate) const SHAPE: Shape = Shape::new(256, 4, 1, 65535);

/// Writes the item at each of the first `count` indices, or zeros for one past the end. Where items
/// have no size, it writes the indices. All threads of the launch call this.
#[cube]
pub(crate) fn gather(group: &Group, items: &View, indices: &View, output: &mut View, count: u32) {
    let tiles = divide_up(count, comptime!(group.threads * SHAPE.items));
    for tile in range_stepped(CUBE_POS_X, tiles, CUBE_COUNT_X) {
        let share = Share::striped(group, tile, count, SHAPE.items, 1u32);
        let positions = share.load(indices);
        let mut found = Registers::new(SHAPE.items, comptime!(output.item_words));
        #[unroll]
        for i in 0..SHAPE.items {
            let item = if comptime!(items.item_words > 0) {
                items.get_checked(positions.word(i))
            } else {
                positions.get(i)
            };
            found.set(i, item);
        }
        share.store(output, &found);
    }
}
