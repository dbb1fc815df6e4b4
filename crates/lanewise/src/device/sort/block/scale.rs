//! Placing a key within a range by arithmetic.

use crate::cube::*;
use crate::op::{Words, wide};

pub(in crate::device::sort) const MAX_CHILD_BITS: u32 = 10;
const FRACTION_BITS: u32 = 32 - MAX_CHILD_BITS;

/// A map from a range of radixes onto a range of words that never descends.
#[derive(CubeType)]
pub(in crate::device::sort) struct Scale {
    pub low: Words,
    pub high: Words,
    pub shift: u32,
    pub factor: u32,
}

#[cube]
impl Scale {
    /// Onto the words below `end`, by the top `precision` bits of a radix's distance from `low`.
    pub fn new(low: Words, high: Words, end: u32, #[comptime] precision: u32) -> Scale {
        let range = wide::subtract(high, low);
        let shift = max(wide::width(range), precision) - precision;
        Scale { low, high, shift, factor: end / (wide::shift_right(range, shift).word(0usize) + 1) }
    }

    pub fn onto_children(low: Words, high: Words, children: u32) -> Scale {
        Scale::new(low, high, children << FRACTION_BITS, 16u32)
    }

    /// The radix is within the range.
    pub fn apply(&self, radix: Words) -> u32 {
        wide::shift_right(wide::subtract(radix, self.low), self.shift).word(0usize) * self.factor
    }

    pub fn child(&self, radix: Words) -> u32 {
        self.apply(wide::least(wide::greatest(radix, self.low), self.high)) >> FRACTION_BITS
    }
}
