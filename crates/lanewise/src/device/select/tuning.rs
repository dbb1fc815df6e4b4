//! The shapes of a selection.

use super::kernel::RUN;
use super::settings::Form;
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

pub(super) fn shape(capabilities: &Capabilities, capacity: u32, form: Form) -> Shape {
    let total_words = form.totals.map_or(0, |totals| totals.op.words);
    let packed_words = total_words.max(if form.packs_items() { form.item_words } else { 1 });
    let held = form.item_words.max(form.input_words()) + total_words;
    let shape = look_up(SHAPES, capabilities, capacity).for_items_of(held);
    shape.fitted(capabilities, RUN, |shape| {
        shape.tile() * packed_words as u32
            + shape.collective_words(capabilities.waves, total_words + 1)
    })
}
