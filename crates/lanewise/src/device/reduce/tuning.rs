//! The shapes of a reduction.

use super::segmented::tree::tree_words;
use crate::agent::shape::{Shape, Table, Tier, look_up};
use crate::agent::tile::fitted_to_runs;
use crate::op::{Mapping, Monoid};
use crate::plan::Capabilities;

/// For one-word items. The first two tiers are measured on an H100; the last is not tuned.
const SHAPES: &Table = &[
    (Tier::Warps, 1 << 22, Shape::new(256, 64, 2, 16384)),
    (Tier::Warps, 0, Shape::new(256, 16, 4, 1024)),
    (Tier::Desktop, 1 << 22, Shape::new(256, 32, 1, 4096)),
    (Tier::Desktop, 0, Shape::new(256, 16, 1, 1024)),
    (Tier::Portable, 0, Shape::new(256, 16, 1, 2048)),
];

pub(super) fn shape(capabilities: &Capabilities, capacity: u32, map: Mapping, op: Monoid) -> Shape {
    let shape = look_up(SHAPES, capabilities, capacity).for_items_of(map.input_words.max(op.words));
    fitted_to_runs(shape, capabilities, &[map.input_words, op.words], op)
}

/// For segments of one-word items. They are measured as those above are.
const SEGMENTED: &Table = &[
    (Tier::Warps, 1 << 21, Shape::new(256, 32, 4, 528)),
    (Tier::Warps, 0, Shape::new(256, 16, 4, 528)),
    (Tier::Desktop, 0, Shape::new(256, 8, 1, 528)),
    (Tier::Portable, 0, Shape::new(256, 8, 1, 1024)),
];

pub(super) fn segmented(
    capabilities: &Capabilities,
    items: u32,
    map: Mapping,
    op: Monoid,
) -> Shape {
    let shape = look_up(SEGMENTED, capabilities, items).for_items_of(map.input_words.max(op.words));
    let words =
        |shape: Shape| tree_words(shape, op.words) + shape.collective_words(capabilities.waves, 1);
    let in_quads = shape.fitted(capabilities, 4, words);
    in_quads.fitted(capabilities, 1, words)
}

pub(super) fn carry_threads(capabilities: &Capabilities, op: Monoid) -> u32 {
    let words = |shape: Shape| shape.collective_words(capabilities.waves, op.words + 1);
    Shape::new(640, 1, 1, 1).fitted(capabilities, 1, words).threads
}
