//! Which child of its segment a key belongs to: by arithmetic where the keys are spread evenly, by
//! tables where those can even them out, and otherwise by a search among splitters.

use super::partition::Config;
use super::spreads;
use super::tables::{Level, Segment, Splitter, Tables};
use crate::agent::search::pivot_node;
use crate::cube::*;
use crate::group::Group;
use crate::memory::Registers;
use crate::op::{Words, is_below, wide};

/// The keys that a thread looks up side by side, to hide the time that each step takes.
const SEARCHES: u32 = 8;

/// The child of each radix in tile `number` of a segment.
#[cube]
pub(super) fn children_of(
    group: &mut Group,
    tables: &Tables,
    level: &Level,
    segment: Segment,
    number: u32,
    radixes: &Registers,
    #[comptime] config: Config,
) -> Registers {
    let mut found = Registers::halved(radixes.len());
    if group.assume_uniform(segment.spreads) != 0 {
        by_spreads(group, tables, level, segment, radixes, &mut found, config);
    } else if group.assume_uniform(segment.scale.factor) != 0 {
        #[unroll]
        for i in 0..radixes.len() {
            found.set_word(i, segment.scale.child(radixes.get(i)));
        }
    } else {
        by_splitters(group, tables, level, segment, number, radixes, &mut found, config);
    }
    found
}

/// The tables take the front of the group's tile.
#[cube]
#[allow(clippy::too_many_arguments)]
fn by_spreads(
    group: &mut Group,
    tables: &Tables,
    level: &Level,
    segment: Segment,
    radixes: &Registers,
    found: &mut Registers,
    #[comptime] config: Config,
) {
    let most = comptime!(1u32 << config.cell_bits);
    let cells = 1u32 << level.cell_bits;
    let len = radixes.len();
    let (first, end) = (spreads::first_word(level, segment.index), segment.spreads * cells);
    group.wave.tile.reserve(comptime!((config.max_spreads() * most) as usize));
    // The last tile has left, and this one's keys are found, before the tables take their place.
    sync_cube();
    for table in range_stepped(0u32, end, cells) {
        #[unroll]
        for round in 0..comptime!(most.div_ceil(group.threads)) {
            let cell = group.index() + comptime!(round * group.threads);
            if cell < cells {
                group.wave.tile.set(table + cell, tables.word(first + table + cell));
            }
        }
    }
    // The tables are whole before they are looked up.
    sync_cube();

    #[unroll]
    for batch in 0..comptime!(len.div_ceil(SEARCHES)) {
        let first = comptime!(batch * SEARCHES);
        let mut spots = Registers::new(comptime!(SEARCHES.min(len - first)), 1usize);
        #[unroll]
        for i in 0..spots.len() {
            spots.set_word(i, segment.scale.clamping(radixes.get(first + i)));
        }
        for table in range_stepped(0u32, end, cells) {
            #[unroll]
            for i in 0..spots.len() {
                let spot = spreads::spread(&*group, spots.word(i), table, level.cell_bits);
                spots.set_word(i, spot);
            }
        }
        #[unroll]
        for i in 0..spots.len() {
            found.set_word(first + i, spreads::child_at(spots.word(i), segment.children));
        }
    }
}

/// The tree has a place of its own in the group's tile, where nobody may still be reading.
#[cube]
#[allow(clippy::too_many_arguments)]
fn by_splitters(
    group: &mut Group,
    tables: &Tables,
    level: &Level,
    segment: Segment,
    number: u32,
    radixes: &Registers,
    found: &mut Registers,
    #[comptime] config: Config,
) {
    let words = radixes.item_words();
    let len = radixes.len();
    let tree_at = config.tree_at();
    let children = config.ranking.digits();
    // Build the tree of splitters.
    group.wave.tile.reserve(comptime!(tree_at as usize + children as usize * words));
    let depth = 32 - (segment.children - 1).leading_zeros();
    let leaves = 1u32 << depth;
    let mut passable = 0u32;
    for child in range_stepped(group.index() + 1, leaves, group.size()) {
        let at = segment.first_child + min(child, segment.children - 1);
        let splitter = tables.get::<Splitter>(level.splitters, at);
        let radix = wide::unpacked(splitter.radix, words);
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
