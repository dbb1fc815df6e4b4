//! The shapes of a selection.

use super::Settings;
use super::kernel::RUN;
use crate::device::shape::{Class, Shape, Table, look_up};
use crate::plan::Capabilities;

/// For one-word items. The first two classes are measured on an H100; the last is not tuned.
const SHAPES: &Table = &[
    (Class::Warps, 1 << 22, Shape::new(256, 32, 4, 528)),
    (Class::Warps, 0, Shape::new(256, 16, 4, 1024)),
    (Class::Roomy, 1 << 22, Shape::new(256, 44, 1, 1056)),
    (Class::Roomy, 0, Shape::new(256, 16, 1, 1024)),
    (Class::Portable, 0, Shape::new(256, 16, 1, 2048)),
];

pub(super) fn shape(capabilities: &Capabilities, capacity: u32, settings: &Settings) -> Shape {
    let item_words = settings.test.item_words;
    let packed_words = if settings.packs_items() { item_words as u32 } else { 1 };
    let shape = look_up(SHAPES, capabilities, capacity).for_items_of(item_words);
    shape.fitted(capabilities, RUN, |shape| {
        shape.tile() * packed_words + shape.collective_words(capabilities.waves, 1)
    })
}
