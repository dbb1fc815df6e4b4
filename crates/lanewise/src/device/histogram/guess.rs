//! An estimate in `f32` of a key's bin among even ones. The kernel checks it against the exact
//! edges, so a wrong one only costs a search.

use super::edges::{Edge, Format};
use crate::cube::*;
use crate::op::{KeyKind, Words, wide};
use crate::plan::KernelArgs;

/// Floats this many binary orders below the range's ends are as good as zero.
const ORDERS: u32 = 60;
/// Keeps a key that is right on an edge from being rounded into the bin before.
const NUDGE: f64 = 1.0 + 1.0 / (1 << 22) as f64;

/// A key's bin is about `(number - origin) * scale`, where `number` is the key brought into the
/// range of an `f32`. For an integer that is its distance from `floor`, shifted. A float keeps its
/// fraction, and has `lift` added to its exponent. `origin` and `scale` hold the bits of `f32`s.
#[derive(Clone, Debug, Default, CubeType, KernelArgs)]
pub(super) struct Guess {
    floor_low: u32,
    floor_high: u32,
    shift: u32,
    lift: u32,
    origin: u32,
    scale: u32,
    #[cube(comptime)]
    is_float: bool,
}

impl Guess {
    /// `starts` are those of the bins, and there is at least one.
    pub fn new(format: Format, bins: u32, (low, high): (Edge, Edge), starts: &[u64]) -> Self {
        let (floor, shift, lift, origin, width);
        let (low, high) = (low.approximate(), high.approximate());
        if format.kind == KeyKind::Float {
            let order = low.abs().max(high.abs()).log2().clamp(-1000.0, 1000.0) as i32;
            let top = order + format.bias() as i32;
            let fraction_bits = format.fraction_bits + 32u32.saturating_sub(format.bits);
            floor = u64::from((top.max(0) as u32).saturating_sub(ORDERS)) << fraction_bits;
            (shift, lift) = (fraction_bits - 23, ((127 - top) as u32) << 23);
            let unit = 2f64.powi(order);
            (origin, width) = (low / unit, high / unit - low / unit);
        } else {
            let spare_bits = 32u32.saturating_sub(format.bits);
            floor = starts[0] << spare_bits;
            let wide_bits = ((high - low).log2().ceil() as u32).clamp(32, format.bits.max(32)) - 32;
            (shift, lift) = (spare_bits + wide_bits, 0);
            let (unit, first) =
                (2f64.powi(wide_bits as i32), i128::from(starts[0]) - i128::from(format.zero()));
            (origin, width) = ((low - first as f64) / unit, (high - low) / unit);
        }
        let [origin, scale] =
            [origin, NUDGE * f64::from(bins) / width].map(|number| (number as f32).to_bits());
        let (floor_low, floor_high, is_float) =
            (floor as u32, (floor >> 32) as u32, format.kind == KeyKind::Float);
        Self { floor_low, floor_high, shift, lift, origin, scale, is_float }
    }
}

#[cube]
impl Guess {
    /// A bin up to `last`.
    pub fn bin(&self, radix: Words, last: u32) -> u32 {
        let floor = Words::two(self.floor_low, self.floor_high).resized(radix.len());
        let number = if comptime!(self.is_float) {
            let is_negative = radix.last_word() < 1u32 << 31;
            let signed = Words::select(is_negative, wide::invert(radix), radix);
            let len = radix.len();
            let top = Words::one(signed.last_word() % (1u32 << 31));
            let magnitude =
                wide::greatest(signed.resized(comptime!(len - 1)).followed_by(top), floor);
            let bits = wide::shift_right(magnitude, self.shift).word(0usize) + self.lift;
            f32::reinterpret(bits | select(is_negative, 1u32 << 31, 0u32))
        } else {
            f32::cast_from(wide::shift_right(wide::subtract(radix, floor), self.shift).word(0usize))
        };
        let position = (number - f32::reinterpret(self.origin)) * f32::reinterpret(self.scale);
        // 2e6 is above the most bins, 2^20, and keeps the cast within a `u32`.
        min(u32::cast_from(min(max(position, 0f32), 2e6f32)), last)
    }
}
