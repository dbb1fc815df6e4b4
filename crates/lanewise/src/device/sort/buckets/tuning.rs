//! The shapes of a sort into buckets.

use super::Buckets;
use crate::device::shape::{Class, Shape, Table};

/// The passes of the first level and of the later ones, and the buckets.
#[derive(Clone, Copy)]
pub(super) struct Tuning {
    pub first: Shape,
    pub later: Shape,
    pub buckets: Buckets,
}

const fn row(first: Shape, later: Shape, shape: Shape, child_bits: u32, merged: u32) -> Tuning {
    Tuning {
        first,
        later,
        buckets: Buckets { shape, child_bits, merged, samples: 8 << child_bits, seed: None },
    }
}

const fn shape(threads: u32, items: u32, resident: u32, groups: u32) -> Shape {
    Shape::new(threads, items, resident, groups)
}

/// For one-word keys alone. The first two classes are measured on an H100; the last is not tuned.
#[rustfmt::skip]
pub(super) const KEYS: &Table<Tuning> = &[
    (Class::Warps, 1 << 22, row(shape(256, 32, 3, 4096), shape(384, 32, 2, 4096), shape(256, 17, 4, 4096), 9, 2)),
    (Class::Warps, 1 << 19, row(shape(256, 32, 3, 396), shape(256, 32, 3, 396), shape(512, 17, 2, 264), 9, 4)),
    (Class::Warps, 9217, row(shape(256, 8, 2, 528), shape(256, 8, 2, 528), shape(256, 9, 2, 528), 9, 4)),
    (Class::Warps, 2305, row(shape(256, 8, 2, 528), shape(256, 8, 2, 528), shape(1024, 9, 1, 528), 9, 4)),
    (Class::Warps, 0, row(shape(256, 8, 2, 528), shape(256, 8, 2, 528), shape(256, 9, 2, 528), 9, 4)),
    (Class::Roomy, 0, row(shape(256, 32, 1, 4096), shape(256, 32, 1, 4096), shape(256, 17, 1, 4096), 9, 2)),
    (Class::Portable, 0, row(shape(256, 12, 1, 2048), shape(256, 12, 1, 2048), shape(256, 9, 1, 2048), 8, 4)),
];

/// For anything wider. The passes' `items` are for two words an item; more words take fewer.
#[rustfmt::skip]
pub(super) const WIDE: &Table<Tuning> = &[
    (Class::Warps, 1 << 22, row(shape(256, 32, 2, 4096), shape(256, 32, 2, 4096), shape(256, 17, 3, 4096), 9, 2)),
    (Class::Warps, 1 << 19, row(shape(256, 32, 2, 264), shape(256, 32, 2, 264), shape(512, 17, 1, 264), 9, 4)),
    (Class::Warps, 9217, row(shape(256, 8, 2, 528), shape(256, 8, 2, 528), shape(256, 9, 2, 528), 9, 4)),
    (Class::Warps, 2305, row(shape(256, 8, 2, 528), shape(256, 8, 2, 528), shape(1024, 9, 1, 528), 9, 4)),
    (Class::Warps, 0, row(shape(256, 8, 2, 528), shape(256, 8, 2, 528), shape(256, 9, 2, 528), 9, 4)),
    (Class::Roomy, 0, row(shape(256, 16, 1, 4096), shape(256, 16, 1, 4096), shape(256, 17, 1, 4096), 9, 2)),
    (Class::Portable, 0, row(shape(256, 6, 1, 2048), shape(256, 6, 1, 2048), shape(256, 5, 1, 2048), 8, 4)),
];
