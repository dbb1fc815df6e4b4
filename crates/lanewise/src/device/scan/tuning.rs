//! The shapes of a scan.

use super::{Heads, Settings};
use crate::agent::shape::{Shape, Table, Tier, look_up};
use crate::agent::tile::fitted_to_runs;
use crate::plan::Capabilities;

/// For one-word items. The first two tiers are measured on an H100; the last is not tuned.
const SHAPES: &Table = &[
    (Tier::Warps, 1 << 22, Shape::new(256, 32, 4, 528).prefetching(128)),
    (Tier::Warps, 0, Shape::new(256, 16, 4, 1024)),
    (Tier::Desktop, 1 << 22, Shape::new(256, 32, 1, 1056)),
    (Tier::Desktop, 0, Shape::new(256, 16, 1, 1024)),
    (Tier::Portable, 0, Shape::new(256, 16, 1, 2048)),
];

/// The same with one-word keys.
const BY_KEY: &Table = &[
    (Tier::Warps, 1 << 23, Shape::new(512, 20, 2, 264).prefetching(64)),
    (Tier::Warps, 1 << 21, Shape::new(256, 32, 2, 264)),
    (Tier::Warps, 0, Shape::new(256, 8, 4, 1024)),
    (Tier::Desktop, 1 << 22, Shape::new(256, 32, 1, 1056)),
    (Tier::Desktop, 0, Shape::new(256, 8, 1, 1024)),
    (Tier::Portable, 0, Shape::new(256, 8, 1, 2048)),
];

pub(super) fn shape(capabilities: &Capabilities, settings: &Settings) -> Shape {
    let words @ [input_words, output_words, key_words] = settings.item_words();
    let held = input_words.max(output_words).max(key_words);
    let table = if key_words > 0 { BY_KEY } else { SHAPES };
    let mut shape = look_up(table, capabilities, settings.capacity as u32).for_items_of(held);
    if settings.heads == Heads::OfSegments {
        // The counts of heads take registers too.
        shape.occupancy = shape.occupancy.min(3);
    }
    fitted_to_runs(shape, capabilities, &words, settings.tile_op())
}
