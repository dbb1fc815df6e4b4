//! The shapes of a sort into buckets.

use super::levels::Fill;
use super::{Buckets, Sampling};
use crate::agent::shape::{self, Shape, Table, Tier};
use crate::device::sort::radix::KeyLayout;
use crate::plan::Capabilities;

/// The passes of the first level and of the later ones, and the buckets.
#[derive(Clone, Copy)]
pub(super) struct Tuning {
    pub first: Shape,
    pub later: Shape,
    pub buckets: Buckets,
    pub fill: Fill,
}

const fn row(
    first: Shape,
    later: Shape,
    shape: Shape,
    child_bits: u32,
    merged: u32,
    samples: u32,
) -> Tuning {
    Tuning {
        first,
        later,
        buckets: Buckets { shape, child_bits, merged, samples, sampling: Sampling::Random },
        fill: Fill { even: 95, uneven: 85 },
    }
}

impl Tuning {
    /// With one bucket for each place that the device has for a group, the time is that of the slowest.
    /// They are then left room, so that none must be sorted in two.
    const fn filled(self, percent: u32) -> Self {
        Self { fill: Fill { even: percent, uneven: percent }, ..self }
    }
}

const fn s(threads: u32, items: u32, occupancy: u32, groups: u32) -> Shape {
    Shape::new(threads, items, occupancy, groups)
}

/// For one-word keys alone. A capacity that is no power of two is where the row below it would need
/// another level, or a tenth more scratch. The first two tiers are measured on an H100; the last is not tuned.
#[rustfmt::skip]
const KEYS: &Table<Tuning> = &[
    (Tier::Warps, 550_000_000, row(s(256, 48, 2, 8192), s(384, 32, 2, 8192), s(256, 34, 2, 8192), 9, 2, 8192)),
    (Tier::Warps, 1 << 27, row(s(256, 48, 2, 8192), s(384, 32, 2, 8192), s(128, 34, 5, 8192), 9, 2, 4096)),
    (Tier::Warps, 1 << 25, row(s(256, 48, 2, 4096), s(384, 32, 2, 4096), s(128, 34, 5, 8192), 9, 2, 4096)),
    (Tier::Warps, 4_300_000, row(s(256, 32, 3, 4096), s(256, 32, 3, 4096), s(128, 34, 5, 4096), 9, 2, 2048)),
    (Tier::Warps, 2_150_000, row(s(256, 32, 3, 528), s(256, 32, 3, 528), s(1024, 17, 1, 528), 9, 4, 4096)),
    (Tier::Warps, 1_100_000, row(s(256, 32, 3, 528), s(256, 32, 3, 528), s(512, 17, 2, 528), 9, 4, 4096)),
    (Tier::Warps, 380_000, row(s(256, 32, 3, 528), s(256, 32, 3, 528), s(512, 17, 2, 528), 9, 4, 2048)),
    (Tier::Warps, 85_000, row(s(256, 16, 2, 528), s(256, 16, 2, 528), s(512, 9, 2, 528), 9, 4, 4096)),
    (Tier::Warps, 9217, row(s(256, 8, 2, 528), s(256, 8, 2, 528), s(256, 9, 2, 528), 9, 4, 4096)),
    (Tier::Warps, 2305, row(s(256, 8, 2, 1), s(256, 8, 2, 1), s(1024, 9, 1, 1), 9, 4, 4096)),
    (Tier::Warps, 0, row(s(256, 8, 2, 1), s(256, 8, 2, 1), s(256, 9, 2, 1), 9, 4, 4096)),
    (Tier::Desktop, 1 << 27, row(s(384, 24, 1, 8192), s(384, 24, 1, 8192), s(256, 17, 1, 8192), 9, 2, 4096)),
    (Tier::Desktop, 1 << 23, row(s(384, 24, 1, 4096), s(384, 24, 1, 4096), s(128, 17, 1, 8192), 9, 2, 4096)),
    (Tier::Desktop, 2_150_000, row(s(256, 16, 1, 4096), s(256, 16, 1, 4096), s(128, 17, 1, 8192), 8, 2, 2048)),
    (Tier::Desktop, 380_000, row(s(256, 32, 1, 528), s(256, 32, 1, 528), s(512, 17, 1, 528), 9, 4, 4096)),
    (Tier::Desktop, 85_000, row(s(256, 16, 1, 528), s(256, 16, 1, 528), s(512, 9, 1, 528), 9, 4, 4096)),
    (Tier::Desktop, 0, row(s(256, 8, 1, 528), s(256, 8, 1, 528), s(256, 9, 1, 528), 9, 4, 4096)),
    (Tier::Portable, 769, row(s(256, 8, 1, 2048), s(256, 8, 1, 2048), s(256, 9, 1, 2048), 8, 4, 2048)),
    (Tier::Portable, 0, row(s(256, 8, 1, 1), s(256, 8, 1, 1), s(256, 3, 1, 1), 8, 4, 2048)),
];

/// For anything else. The passes' `items` are for keys and values of a word; wider ones take fewer.
///
/// The rows from 2^19 to 2^26 are measured on an H200, on the benchmark's real keys. A bucket of 3,840
/// or 7,680 is just under a power of two, which leaves its proxies two bits more. With three children to a
/// bucket, none outgrows it. A larger bucket would put off the second level, but was 10% slower or more.
#[rustfmt::skip]
const WIDE: &Table<Tuning> = &[
    (Tier::Warps, 1 << 27, row(s(256, 38, 2, 16384), s(256, 38, 2, 16384), s(128, 34, 4, 8192), 9, 2, 4096)),
    (Tier::Warps, 1 << 26, row(s(256, 38, 2, 4096), s(256, 38, 2, 4096), s(128, 34, 4, 8192), 9, 2, 4096)),
    (Tier::Warps, 12_000_000, row(s(256, 24, 3, 4096), s(256, 24, 3, 4096), s(128, 30, 4, 4096), 9, 3, 2048)),
    (Tier::Warps, 1_500_000, row(s(256, 18, 4, 4096), s(256, 18, 4, 4096), s(128, 30, 4, 4096), 9, 3, 2048)),
    (Tier::Warps, 1_100_000, row(s(512, 16, 2, 528), s(512, 16, 2, 528), s(512, 17, 2, 528), 9, 4, 4096)),
    (Tier::Warps, 1 << 19, row(s(512, 16, 2, 528), s(512, 16, 2, 528), s(512, 15, 2, 528), 9, 2, 4096).filled(50)),
    (Tier::Warps, 190_000, row(s(256, 16, 2, 528), s(256, 16, 2, 528), s(512, 9, 2, 528), 9, 4, 4096)),
    (Tier::Warps, 9217, row(s(256, 8, 2, 528), s(256, 8, 2, 528), s(256, 9, 2, 528), 9, 4, 4096)),
    (Tier::Warps, 2305, row(s(256, 8, 2, 1), s(256, 8, 2, 1), s(1024, 9, 1, 1), 9, 4, 4096)),
    (Tier::Warps, 0, row(s(256, 8, 2, 1), s(256, 8, 2, 1), s(256, 9, 2, 1), 9, 4, 4096)),
    (Tier::Desktop, 1 << 23, row(s(256, 32, 1, 8192), s(256, 32, 1, 8192), s(256, 17, 1, 8192), 9, 2, 4096)),
    (Tier::Desktop, 1_070_000, row(s(384, 16, 1, 4096), s(384, 16, 1, 4096), s(256, 9, 1, 8192), 8, 2, 2048)),
    (Tier::Desktop, 1 << 19, row(s(256, 32, 1, 8192), s(256, 32, 1, 8192), s(256, 17, 1, 8192), 9, 2, 4096)),
    (Tier::Desktop, 190_000, row(s(256, 16, 1, 528), s(256, 16, 1, 528), s(512, 9, 1, 528), 9, 4, 4096)),
    (Tier::Desktop, 0, row(s(256, 8, 1, 528), s(256, 8, 1, 528), s(256, 9, 1, 528), 9, 4, 4096)),
    (Tier::Portable, 769, row(s(256, 8, 1, 2048), s(256, 8, 1, 2048), s(256, 5, 1, 2048), 8, 4, 2048)),
    (Tier::Portable, 0, row(s(256, 8, 1, 1), s(256, 8, 1, 1), s(256, 3, 1, 1), 8, 4, 2048)),
];

pub(super) fn look_up(
    key: KeyLayout,
    value_words: usize,
    capabilities: &Capabilities,
    capacity: u32,
) -> Tuning {
    let is_plain = key.item_words + value_words == 1 && key.is_reversible();
    let mut tuning = shape::look_up(if is_plain { KEYS } else { WIDE }, capabilities, capacity);
    // A thread holds its keys or its values, and half a word for each one's slot.
    let halves = 2 * key.item_words.max(value_words) as u32 + 1;
    for shape in [&mut tuning.first, &mut tuning.later] {
        shape.items = (shape.items * 3).div_ceil(halves);
        // Wider items would spill from the registers that four groups leave a thread.
        if halves > 3 && shape.occupancy > 3 {
            *shape = Shape { items: shape.items * shape.occupancy / 3, occupancy: 3, ..*shape };
        }
    }
    let words = key.item_words + value_words;
    let bucket = &mut tuning.buckets.shape;
    // Wide items fill a thread's registers at half as many, and three groups fit only at 15 of them.
    let has_room_for_three = bucket.items <= 30;
    if bucket.items > 17 && (words > 2 || key.item_words > 1 && has_room_for_three) {
        let occupancy = if words > 3 { 1 } else { 2 + u32::from(has_room_for_three) };
        *bucket =
            Shape { threads: 2 * bucket.threads, items: bucket.items / 2, occupancy, ..*bucket };
    }
    tuning
}
