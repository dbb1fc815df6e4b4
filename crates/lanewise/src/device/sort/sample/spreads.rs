//! Evening out a segment's keys by tables, as histogram equalisation does an image's levels.
//!
//! A key's *spot* is a word that says how far through the sample's range it lies. A *spread* cuts the
//! words into equal *cells*, and stretches each cell to the share of the sample that fell in it. It
//! costs a key one look-up, where a search among splitters costs nine. Keys that cluster within a
//! cell take another spread.

use super::tables::{Level, Tables};
use crate::agent::tile::Share;
use crate::cube::*;
use crate::group::Group;
use crate::memory::Registers;
use crate::op::{Monoid, Sum};

/// Morton codes of surfaces take this many. With more, a search would cost less.
pub(super) const MAX_SPREADS: u32 = 4;
/// A table's word has the start of a cell's new range above its width, each in this many bits.
const FIELD_BITS: u32 = 16;
const FIELD: u32 = (1 << FIELD_BITS) - 1;

/// The spot after the spread whose table starts at word `table` of the group's tile.
#[cube]
pub(super) fn spread(group: &Group, spot: u32, table: u32, cell_bits: u32) -> u32 {
    let cell = group.wave.tile.get(table + (spot >> (32 - cell_bits)));
    (cell & comptime!(!FIELD)) + u32::mul_hi(spot << cell_bits, cell << FIELD_BITS)
}

#[cube]
pub(super) fn child_at(spot: u32, children: u32) -> u32 {
    ((spot >> FIELD_BITS) * children) >> FIELD_BITS
}

/// The word of the tables at which a segment's spreads start.
#[cube]
pub(super) fn first_word(level: &Level, segment: u32) -> u32 {
    level.spreads + ((segment * level.max_spreads) << level.cell_bits)
}

/// Spreads the sample until no child is crowded, and writes the tables. Returns how many that took, as
/// a uniform number, or 0 if the level has room for too few, or if they do not help.
#[cube]
#[allow(clippy::too_many_arguments)]
pub(super) fn fit(
    group: &mut Group,
    tables: &mut Tables,
    level: &Level,
    segment: u32,
    share: &Share,
    spots: &mut Registers,
    children: u32,
    #[comptime] max_cell_bits: u32,
) -> u32 {
    let thread = group.index();
    let cell_bits = level.cell_bits;
    let cells = comptime!(1u32 << max_cell_bits);
    let owned = comptime!(cells.div_ceil(group.threads));
    // A cell's samples may all fall to one side of a child's edge, hence the constant.
    let most = share.valid * 3 / (2 * children) + 6;
    group.wave.tile.reserve(cells as usize);
    let mut spreads = 0u32;
    // The samples in cells that are too full for a child, before the last spread.
    let mut were_stuck = 0xffff_ffffu32;
    loop {
        // Count the sample by cell in the low half of each counter, and by child in the high half.
        // The barrier also ends the reads of the last counts.
        sync_cube();
        group.counters.clear(thread, comptime!(group.threads), cells);
        #[unroll]
        for i in 0..spots.len() {
            if share.is_real(i) {
                group.counters.add(spots.word(i) >> (32 - cell_bits), 1u32);
                group.counters.add(child_at(spots.word(i), children), 1u32 << FIELD_BITS);
            }
        }
        // The counts are complete before they are summed.
        sync_cube();

        // Sum the cells' counts, and above them the crowded children.
        let mut counts = Registers::new(owned, 1usize);
        let mut firsts = Registers::new(owned, 1usize);
        let mut stuck = 0u32;
        #[unroll]
        for i in 0..owned {
            let cell = thread * owned + i;
            let both = select(cell < cells, group.counters.get(cell % cells), 0u32);
            counts.set_word(i, both & FIELD);
            stuck += select(both & FIELD > most, both & FIELD, 0u32);
            firsts.set_word(
                i,
                (both & FIELD) + (u32::cast_from(both >> FIELD_BITS > most) << FIELD_BITS),
            );
        }
        let total = group.scan_blocked(&mut firsts, true, comptime!(Monoid::of::<u32, Sum>()));
        if group.assume_uniform(total.word(0usize) >> FIELD_BITS) == 0 && spreads > 0 {
            break;
        }
        // A spread that frees under an eighth of them has met equal keys, which none can part.
        let stuck = group.sum(stuck);
        let stuck = group.assume_uniform(stuck);
        if spreads == level.max_spreads || stuck > were_stuck - were_stuck / 8 {
            spreads = 0;
            break;
        }
        were_stuck = stuck;

        // Make the next table, and move the sample by it.
        let table = first_word(level, segment) + (spreads << cell_bits);
        let unit = (FIELD << FIELD_BITS) / share.valid;
        #[unroll]
        for i in 0..owned {
            let (cell, first) = (thread * owned + i, firsts.word(i) & FIELD);
            let (start, end) =
                ((first * unit) >> FIELD_BITS, ((first + counts.word(i)) * unit) >> FIELD_BITS);
            if cell >> cell_bits == 0 {
                let word = (start << FIELD_BITS) + end - start;
                group.wave.tile.set(cell, word);
                tables.set::<u32>(table, cell, word);
            }
        }
        // The table is whole before it is looked up.
        sync_cube();
        #[unroll]
        for i in 0..spots.len() {
            let spot = spread(&*group, spots.word(i), 0u32, cell_bits);
            spots.set_word(i, spot);
        }
        spreads += 1;
    }
    spreads
}
