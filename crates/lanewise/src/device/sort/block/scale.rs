//! Placing a key within a range by arithmetic.

use super::bounds::Bounds;
use crate::cube::*;
use crate::op::{Packed64, Words, is_below, wide};

pub(in crate::device::sort) const MAX_CHILD_BITS: u32 = 10;
/// The bits of a distance that a spot keeps. The factor has the other five, so that spots fill all but
/// a sixteenth of their range.
pub(in crate::device::sort) const SPOT_PRECISION: u32 = 27;
const FRACTION_BITS: u32 = 32 - MAX_CHILD_BITS;

/// A map from a range of radixes onto a range of words that never descends.
///
/// Each word of a radix's distance from `low` is shifted down and weighed. Their sum is a number of
/// *steps*, each of which is `factor` words long.
#[item]
pub(in crate::device::sort) struct Scale {
    low: Packed64,
    /// The greatest that each word of a distance can be.
    spans: Packed64,
    shifts: Packed64,
    weights: Packed64,
    last_step: u32,
    pub factor: u32,
}

#[cube]
impl Scale {
    /// Onto the words below `end`, in at most `2^precision` steps.
    pub fn new(bounds: &Bounds, end: u32, #[comptime] precision: u32) -> Scale {
        let range = wide::subtract(bounds.high, bounds.low);
        let spans = Packed64 { low: bounds.low_span, high: wide::packed(range).high };
        let (low_bits, high_bits) =
            (32 - spans.low.leading_zeros(), 32 - spans.high.leading_zeros());
        let bits_left = precision - min(high_bits, precision);
        let shifts = Packed64 {
            low: min(low_bits - min(low_bits, bits_left), 31u32),
            high: high_bits - min(high_bits, precision),
        };
        let weights = Packed64 {
            low: u32::cast_from(bits_left > 0),
            high: select(bits_left > 0, (spans.low >> shifts.low) + 1, 1u32),
        };
        let low = wide::packed(bounds.low);
        let last_step = steps(range, shifts, weights);
        Scale { low, spans, shifts, weights, last_step, factor: end / (last_step + 1) }
    }

    pub fn onto_children(bounds: &Bounds, children: u32) -> Scale {
        Scale::new(bounds, children << FRACTION_BITS, 16u32)
    }

    /// Whether radixes that differ are always a step or more apart.
    pub fn is_exact(&self) -> bool {
        (self.shifts.low | self.shifts.high) == 0 && self.weights.low == 1
    }

    /// The radix is within the bounds.
    pub fn apply(&self, radix: Words) -> u32 {
        steps(self.distance(radix), self.shifts, self.weights) * self.factor
    }

    /// How far into its step such a radix lies, as a fraction of 2^32.
    pub fn remainder(&self, radix: Words) -> u32 {
        let distance = wide::packed(self.distance(radix));
        let in_low = (distance.low << 1 << (31 - self.shifts.low)) * self.weights.low;
        let in_high = distance.high << 1 << (31 - self.shifts.high);
        in_low | in_high
    }

    /// A radix outside the bounds counts as the nearest one within them.
    pub fn clamping(&self, radix: Words) -> u32 {
        let words = radix.len();
        let low = wide::unpacked(self.low, words);
        let step = if comptime!(words == 1) {
            let distance = max(radix.word(0usize), self.low.low) - self.low.low;
            min(distance, self.spans.low) >> self.shifts.low
        } else {
            let distance = wide::packed(self.distance(radix));
            let within = Words::two(min(distance.low, self.spans.low), distance.high);
            let step = min(steps(within, self.shifts, self.weights), self.last_step);
            select(
                is_below(radix, low),
                0u32,
                select(distance.high > self.spans.high, self.last_step, step),
            )
        };
        step * self.factor
    }

    pub fn child(&self, radix: Words) -> u32 {
        self.clamping(radix) >> FRACTION_BITS
    }

    fn distance(&self, radix: Words) -> Words {
        wide::subtract(radix, wide::unpacked(self.low, radix.len()))
    }
}

#[cube]
fn steps(distance: Words, shifts: Packed64, weights: Packed64) -> u32 {
    let low = distance.word(0usize) >> shifts.low;
    let words = distance.len();
    if comptime!(words == 1) {
        low
    } else {
        low * weights.low + (distance.last_word() >> shifts.high) * weights.high
    }
}
