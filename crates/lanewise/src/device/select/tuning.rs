//! The shapes of a selection.

use super::form::{Form, RUN};
use crate::agent::shape::{Shape, Table, Tier, look_up};
use crate::plan::Capabilities;

/// For one-word items. The first two tiers are measured on an H100; the last is not tuned.
const SHAPES: &Table = &[
    (Tier::Warps, 1 << 22, Shape::new(256, 32, 4, 528)),
    (Tier::Warps, 0, Shape::new(256, 16, 4, 1024)),
    (Tier::Desktop, 1 << 22, Shape::new(256, 44, 1, 1056)),
    (Tier::Desktop, 0, Shape::new(256, 16, 1, 1024)),
    (Tier::Portable, 0, Shape::new(256, 16, 1, 2048)),
];

/// The same with the runs' lengths, which have no buffer to be read from.
const WITH_LENGTHS: &Table = &[
    (Tier::Warps, 1 << 21, Shape::new(512, 32, 2, 264).prefetching(64)),
    (Tier::Warps, 0, Shape::new(256, 8, 4, 1024)),
    (Tier::Desktop, 1 << 22, Shape::new(512, 20, 1, 1056)),
    (Tier::Desktop, 0, Shape::new(256, 8, 1, 1024)),
    (Tier::Portable, 0, Shape::new(256, 8, 1, 2048)),
];

/// The same with the totals of one-word values.
const WITH_TOTALS: &Table = &[
    (Tier::Warps, 1 << 23, Shape::new(512, 20, 2, 264).prefetching(64)),
    (Tier::Warps, 1 << 21, Shape::new(256, 32, 2, 264)),
    (Tier::Warps, 0, Shape::new(256, 8, 4, 1024)),
    (Tier::Desktop, 1 << 22, Shape::new(512, 20, 1, 1056)),
    (Tier::Desktop, 0, Shape::new(256, 8, 1, 1024)),
    (Tier::Portable, 0, Shape::new(256, 8, 1, 2048)),
];

pub(super) fn shape(capabilities: &Capabilities, capacity: u32, form: Form) -> Shape {
    let total_words = form.totals.map_or(0, |totals| totals.op.words);
    let packed_words = total_words.max(if form.packs_items() { form.item_words } else { 1 });
    let table = form
        .totals
        .map_or(if form.writes_lengths { WITH_LENGTHS } else { SHAPES }, |_| WITH_TOTALS);
    let held = form.item_words.max(form.input_words()).max(total_words);
    let shape = look_up(table, capabilities, capacity).for_items_of(held);
    shape.fitted(capabilities, RUN, |shape| {
        shape.tile() * packed_words as u32
            + shape.collective_words(capabilities.waves, form.tile_op().words)
    })
}
