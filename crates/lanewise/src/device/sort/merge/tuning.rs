//! The shapes of a sort by merges.

use super::cuts::max_jobs_a_group;
use super::tables::RunSource;
use crate::agent::shape::{Table, Tier, look_up};
use crate::device::Shape;
use crate::device::sort::Settings;
use crate::plan::Capabilities;
use crate::wave::MAX_WIDTH;
use crate::{Error, Result};

/// A piece, for keys and values of up to two words together. The first two tiers are measured on
/// an H100; the last is not tuned.
const SEGMENTS: &Table = &[
    (Tier::Warps, 1 << 24, Shape::new(256, 16, 4, 2112).prefetching(1)),
    (Tier::Warps, 2049, Shape::new(256, 16, 4, 528).prefetching(1)),
    (Tier::Warps, 0, Shape::new(256, 8, 1, 64)),
    (Tier::Desktop, 1 << 20, Shape::new(256, 16, 1, 1056)),
    (Tier::Desktop, 0, Shape::new(256, 8, 1, 1024)),
    (Tier::Portable, 0, Shape::new(256, 4, 1, 2048)),
];

/// For one word alone. Few keys take the smaller piece wherever that adds no pass.
const WHOLE: &Table = &[
    (Tier::Warps, 1 << 27, Shape::new(256, 32, 4, 1 << 20)),
    (Tier::Warps, 1 << 21, Shape::new(128, 32, 8, 1 << 20)),
    (Tier::Warps, (1 << 17) + 1, Shape::new(256, 16, 4, 1024)),
    (Tier::Warps, (1 << 16) + 1, Shape::new(256, 8, 2, 1024)),
    (Tier::Warps, (1 << 15) + 1, Shape::new(512, 8, 2, 1024)),
    (Tier::Warps, (1 << 14) + 1, Shape::new(256, 8, 2, 1024)),
    (Tier::Warps, (1 << 13) + 1, Shape::new(512, 8, 2, 1024)),
    (Tier::Warps, (1 << 12) + 1, Shape::new(256, 8, 2, 1024)),
    (Tier::Warps, 0, Shape::new(512, 8, 2, 64)),
    (Tier::Desktop, 0, Shape::new(128, 16, 1, 16384)),
    (Tier::Portable, 0, Shape::new(256, 8, 1, 2048)),
];

pub(super) fn shape(
    settings: &Settings,
    is_segmented: bool,
    capabilities: &Capabilities,
    shared_words: impl Fn(Shape) -> u32,
) -> Result<Shape> {
    let min_items = if settings.key.order.is_some() { 1 } else { 2 };
    // The table of a piece's heads has a word for each thread.
    let max_items = if is_segmented { 16 } else { 32 };
    let shape =
        settings.shape.unwrap_or_else(|| tuned(settings, is_segmented, capabilities, shared_words));
    if !shape.threads.saturating_mul(shape.items).is_power_of_two()
        || !(min_items..=max_items).contains(&shape.items)
    {
        return Err(Error::Invalid(format!(
            "{shape:?} cannot work: threads and items are powers of two, with {min_items} to {max_items} items"
        )));
    }
    shape.checked(capabilities, MAX_WIDTH, 1)
}

fn tuned(
    settings: &Settings,
    is_segmented: bool,
    capabilities: &Capabilities,
    shared_words: impl Fn(Shape) -> u32,
) -> Shape {
    let mut shape = look_up(
        if is_segmented { SEGMENTS } else { WHOLE },
        capabilities,
        settings.capacity as u32,
    );
    shape.threads = shape.threads.min(1 << capabilities.group_threads.ilog2()).max(MAX_WIDTH);
    let words = (settings.key.item_words + settings.value_words) as u32;
    shape.items = shape.items.min(32 / words.next_power_of_two()).max(1);
    // Wide keys need registers beyond those of the stretch.
    shape.occupancy = shape.occupancy.div_ceil(settings.key.item_words.min(2) as u32);
    let is_too_large = |shape: Shape| {
        4 * (shared_words(shape) + shape.collective_words(capabilities.waves, 4))
            > capabilities.shared_bytes
    };
    while is_too_large(shape) && shape.tile() > MAX_WIDTH {
        match shape.items > 2 || shape.threads == MAX_WIDTH {
            true => shape.items /= 2,
            false => shape.threads /= 2,
        }
    }
    shape
}

/// The groups that cut up to this many jobs. Few cuts wait for memory, so each gets many threads.
/// Many are bound by its speed, and get the fewest.
pub(super) fn cutters(jobs: u64, runs: RunSource) -> u64 {
    jobs.min(512).max(jobs.div_ceil(max_jobs_a_group(runs.ways()).into()).min(2048))
}
