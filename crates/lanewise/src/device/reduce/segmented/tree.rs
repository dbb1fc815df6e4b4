//! A tile in shared memory, under a tree of partial results.

use super::Config;
use crate::agent::tile::Share;
use crate::cube::*;
use crate::device::Shape;
use crate::group::Group;
use crate::memory::View;
use crate::op::{Monoid, Words};

/// A node of the tree combines `2^FAN_BITS` of the level below.
const FAN_BITS: u32 = 3;
pub(super) const LEVELS: u32 = 4;

/// The number of the first node of a level, with the items as the lowest.
pub(super) fn first_node(shape: Shape, level: u32) -> u32 {
    (0..level).map(|below| shape.tile() >> (FAN_BITS * below)).sum()
}

/// The words of the tree, and of the two carries behind it.
pub(in crate::device::reduce) fn tree_words(shape: Shape, item_words: usize) -> u32 {
    let nodes = first_node(shape, LEVELS) + 2;
    (nodes + nodes / 32) * item_words as u32
}

/// A spare node after each 32 spreads a wave's accesses over the banks.
#[cube]
pub(super) fn get_node(group: &Group, node: u32, #[comptime] op: Monoid) -> Words {
    group.wave.tile.item(node + node / 32, 0u32, op.words)
}

#[cube]
pub(super) fn set_node(group: &mut Group, node: u32, value: Words) {
    group.wave.tile.set_item(node + node / 32, 0u32, value);
}

#[cube]
pub(super) fn build_tree(
    group: &mut Group,
    input: &View,
    first: u32,
    len: u32,
    #[comptime] config: Config,
) {
    let op = config.op;
    group.wave.tile.reserve(comptime!(tree_words(config.shape, op.words) as usize));
    let share = Share::striped(&*group, 0u32, len, config.shape.items, config.run()).within(first);
    let operands = share.load_operands(input, config.map, op);
    #[unroll]
    for i in 0..config.shape.items {
        set_node(group, share.position(i), operands.get(i));
    }
    #[unroll]
    for level in 1..LEVELS {
        // Each level is whole before the next is made from it.
        sync_cube();
        for node in range_stepped(group.index(), len >> (FAN_BITS * level), group.size()) {
            let child = comptime!(first_node(config.shape, level - 1)) + (node << FAN_BITS);
            let mut folded = get_node(&*group, child, op);
            #[unroll]
            for i in 1..1u32 << FAN_BITS {
                folded = Monoid::combine(op, folded, get_node(&*group, child + i, op));
            }
            set_node(group, comptime!(first_node(config.shape, level)) + node, folded);
        }
    }
    // The tree is whole before segments are folded from it.
    sync_cube();
}

/// The tile's items from `first` to `end` combined, behind a carry if there is one.
#[cube]
pub(super) fn fold_part(
    group: &Group,
    has_carry: bool,
    carry: Words,
    first: u32,
    end: u32,
    #[comptime] config: Config,
) -> Words {
    let mut folded = Words::select(has_carry, carry, Monoid::identity(config.op));
    let mut position = first;
    while position < end {
        // The largest node that starts here and fits.
        let mut node = position;
        let mut len = 1u32;
        #[unroll]
        for level in 1..LEVELS {
            let covered = comptime!(1u32 << (FAN_BITS * level));
            let fits = position % covered == 0 && end - position >= covered;
            node =
                select(fits, comptime!(first_node(config.shape, level)) + position / covered, node);
            len = select(fits, covered, len);
        }
        let follows = has_carry || position > first;
        folded = Monoid::prepend(config.op, follows, folded, get_node(group, node, config.op));
        position += len;
    }
    folded
}
