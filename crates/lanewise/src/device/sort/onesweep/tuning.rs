//! The shapes of the passes by digit.

use crate::Result;
use crate::agent::shape::{Shape, Table, Tier, look_up, row_for};
use crate::device::sort::Settings;
use crate::device::sort::radix::KeyLayout;
use crate::group::{DIGIT_BITS, DIGITS, Ranking};
use crate::plan::Capabilities;

/// For one-word keys. The first two tiers are measured on an H100; the last is not tuned.
const KEYS: &Table = &[
    (Tier::Warps, 1 << 25, Shape::new(384, 48, 1, 132).prefetching(64)),
    (Tier::Warps, 1 << 21, Shape::new(256, 36, 2, 264).prefetching(100)),
    (Tier::Warps, 1 << 19, Shape::new(512, 16, 1, 264)),
    (Tier::Warps, 0, Shape::new(512, 8, 2, 264)),
    (Tier::Desktop, 1 << 21, Shape::new(256, 36, 1, 528)),
    (Tier::Desktop, 0, Shape::new(256, 16, 1, 1024)),
    (Tier::Portable, 0, Shape::new(256, 12, 1, 2048)),
];

/// For one-word keys with one-word values.
const PAIRS: &Table = &[
    (Tier::Warps, 1 << 21, Shape::new(512, 32, 1, 132).prefetching(24)),
    (Tier::Warps, 1 << 19, Shape::new(512, 16, 1, 264)),
    (Tier::Warps, 0, Shape::new(512, 8, 2, 264)),
    (Tier::Desktop, 1 << 21, Shape::new(256, 19, 1, 528)),
    (Tier::Desktop, 0, Shape::new(256, 16, 1, 1024)),
    (Tier::Portable, 0, Shape::new(256, 12, 1, 2048)),
];

/// For anything wider. `items` is for up to three words an item; more words take fewer items.
const WIDE: &Table = &[
    (Tier::Warps, 1 << 21, Shape::new(256, 56, 1, 132).prefetching(24)),
    (Tier::Warps, 0, Shape::new(512, 10, 1, 264)),
    (Tier::Desktop, 0, Shape::new(256, 19, 1, 528)),
    (Tier::Portable, 0, Shape::new(256, 12, 1, 2048)),
];

const HISTOGRAM: &Table = &[
    (Tier::Warps, 1 << 23, Shape::new(1024, 16, 1, 132)),
    (Tier::Warps, 0, Shape::new(256, 16, 2, 528)),
    (Tier::Desktop, 1 << 23, Shape::new(512, 16, 1, 528)),
    (Tier::Desktop, 0, Shape::new(256, 16, 1, 528)),
    (Tier::Portable, 0, Shape::new(256, 8, 1, 1024)),
];

/// Fewer keys than this do not repay clearing and summing copies of the counters.
const MIN_KEYS_FOR_COPIES: u32 = 1 << 23;

pub(super) fn scatter(
    settings: &Settings,
    capacity: u32,
    capabilities: &Capabilities,
) -> Result<(Shape, Ranking)> {
    let words = (settings.key.item_words + settings.value_words) as u32;
    let ranking = |shape: Shape| Ranking::new(DIGIT_BITS, capabilities.target(shape.threads));
    let shape = settings.shape.unwrap_or_else(|| {
        let table = match (settings.key.item_words, settings.value_words) {
            (1, 0) => KEYS,
            (1, 1) => PAIRS,
            _ => WIDE,
        };
        // Narrow keys gain nothing from the largest tiles.
        let most = if settings.key.bits < 32 { 1 << 21 } else { u32::MAX };
        let mut shape = row_for(table, capabilities, capabilities.tuning_for(capacity).min(most));
        shape.items = (shape.items * 3 / words.max(3)).max(1);
        shape.fitted(capabilities, 1, |shape| {
            shape.tile() * words
                + ranking(shape).counter_words()
                + shape.collective_words(capabilities.waves, 1)
        })
    });
    let shape = shape.checked(capabilities, DIGITS, 1)?;
    Ok((shape, ranking(shape)))
}

/// The shape, and the number of copies of each counter.
pub(super) fn histogram(
    key: KeyLayout,
    passes: u32,
    capacity: u32,
    capabilities: &Capabilities,
) -> (Shape, u32) {
    let shape = look_up(HISTOGRAM, capabilities, capacity).for_items_of(key.item_words).fitted(
        capabilities,
        4,
        |_| 0,
    );
    let room = (capabilities.shared_bytes / 4)
        .saturating_sub(shape.collective_words(capabilities.waves, 1));
    let most = if capabilities.tuning_for(capacity) < MIN_KEYS_FOR_COPIES { 1 } else { 32 };
    (shape, 1 << (room / (passes * DIGITS)).clamp(1, most).ilog2())
}
