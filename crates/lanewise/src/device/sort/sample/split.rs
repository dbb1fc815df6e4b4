//! Which child of its segment a key belongs to: by arithmetic where the keys are spread evenly, and
//! otherwise by a search among splitters.

use super::tables::{Level, Segment, Splitter, Tables, unpacked};
use crate::agent::search::pivot_node;
use crate::cube::*;
use crate::device::sort::block::scale::Scale;
use crate::group::Group;
use crate::memory::Registers;
use crate::op::{Words, is_below, wide};

/// The searches that a thread makes side by side, to hide the time that each step takes.
const SEARCHES: u32 = 8;

/// The child of each radix in tile `number` of a segment. A search takes `children` words for each
/// of a radix, from `tree_at` of the group's tile, where nobody may still be reading.
#[cube]
#[allow(clippy::too_many_arguments)]
pub(super) fn children_of(
    group: &mut Group,
    tables: &Tables,
    level: &Level,
    segment: Segment,
    number: u32,
    radixes: &Registers,
    #[comptime] children: u32,
    #[comptime] tree_at: u32,
) -> Registers {
    let words = radixes.item_words();
    let len = radixes.len();
    let mut found = Registers::halved(len);
    if group.assume_uniform(segment.factor) != 0 {
        let (low, high) = (unpacked(segment.low, words), unpacked(segment.high, words));
        let scale = Scale { low, high, shift: segment.shift, factor: segment.factor };
        #[unroll]
        for i in 0..radixes.len() {
            found.set_word(i, scale.child(radixes.get(i)));
        }
    } else {
        // Build the tree of splitters.
        group.wave.tile.reserve(comptime!(tree_at as usize + children as usize * words));
        let depth = 32 - (segment.children - 1).leading_zeros();
        let leaves = 1u32 << depth;
        let mut passable = 0u32;
        for child in range_stepped(group.index() + 1, leaves, group.size()) {
            let at = segment.first_child + min(child, segment.children - 1);
            let splitter = tables.get::<Splitter>(level.splitters, at);
            let radix = unpacked(splitter.radix, words);
            let least = wide::plus_one_if(number < splitter.tile, radix);
            let is_passable = child < segment.children && !is_below(least, radix);
            passable += u32::cast_from(is_passable);
            let node = pivot_node(child, leaves);
            let bound = Words::select(is_passable, least, Words::ones(words));
            group.wave.tile.set_item(node, tree_at, bound);
        }
        // The sum's barrier also completes the tree.
        let last_child = group.sum(passable);

        #[unroll]
        for batch in 0..comptime!(len.div_ceil(SEARCHES)) {
            let first = comptime!(batch * SEARCHES);
            let mut nodes = Registers::new(comptime!(SEARCHES.min(len - first)), 1usize);
            #[unroll]
            for i in 0..nodes.len() {
                nodes.set_word(i, 1u32);
            }
            for _ in 0..depth {
                #[unroll]
                for i in 0..nodes.len() {
                    let node = nodes.word(i);
                    let bound = group.wave.tile.item(node, tree_at, words);
                    nodes.set_word(
                        i,
                        2 * node + u32::cast_from(!is_below(radixes.get(first + i), bound)),
                    );
                }
            }
            #[unroll]
            for i in 0..nodes.len() {
                found.set_word(first + i, min(nodes.word(i) - leaves, last_child));
            }
        }
    }
    found
}
