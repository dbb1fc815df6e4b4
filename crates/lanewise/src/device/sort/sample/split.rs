//! Which child of its segment a key belongs to: by arithmetic where the keys are spread evenly, and
//! otherwise by a search among splitters.

use super::tables::{Level, Segment, Splitter, Tables, unpacked};
use crate::cube::*;
use crate::group::Group;
use crate::memory::Registers;
use crate::op::wide;
use crate::op::{Words, is_below};

pub(super) const MAX_CHILD_BITS: u32 = 10;
/// The searches that a thread makes side by side, to hide the time that each step takes.
const SEARCHES: u32 = 8;
const FRACTION_BITS: u32 = 32 - MAX_CHILD_BITS;

/// A map from a range of radixes onto a range of words that never descends.
#[derive(CubeType)]
pub(super) struct Scale {
    pub low: Words,
    pub high: Words,
    pub shift: u32,
    pub factor: u32,
}

#[cube]
impl Scale {
    /// Onto the words below `end`, by the top `precision` bits of a radix's distance from `low`.
    pub fn new(low: Words, high: Words, end: u32, #[comptime] precision: u32) -> Scale {
        let range = wide::subtract(high, low);
        let shift = max(wide::width(range), precision) - precision;
        Scale { low, high, shift, factor: end / (wide::shift_right(range, shift).word(0usize) + 1) }
    }

    pub fn onto_children(low: Words, high: Words, children: u32) -> Scale {
        Scale::new(low, high, children << FRACTION_BITS, 16u32)
    }

    /// The radix is within the range.
    pub fn apply(&self, radix: Words) -> u32 {
        wide::shift_right(wide::subtract(radix, self.low), self.shift).word(0usize) * self.factor
    }

    pub fn child(&self, radix: Words) -> u32 {
        self.apply(wide::least(wide::greatest(radix, self.low), self.high)) >> FRACTION_BITS
    }
}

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
    if group.agreed(segment.factor) != 0 {
        let (low, high) = (unpacked(segment.low, words), unpacked(segment.high, words));
        let scale = Scale { low, high, shift: segment.shift, factor: segment.factor };
        #[unroll]
        for i in 0..radixes.len() {
            found.set_word(i, scale.child(radixes.get(i)));
        }
    } else {
        // The splitters form a binary tree, level after level, which spares bank conflicts.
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
            let node = (leaves + child) >> (child.trailing_zeros() + 1);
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
