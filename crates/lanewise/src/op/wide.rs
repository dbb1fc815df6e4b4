//! Unsigned numbers of one or two words, lowest first, on devices with no 64-bit arithmetic.

use super::{Packed64, Words, is_below};
use crate::cube::*;

#[cube]
fn pair(low: u32, high: u32, #[comptime] len: usize) -> Words {
    Words::two(low, high).resized(len)
}

#[cube]
fn halves(number: Words) -> (u32, u32) {
    let both = number.resized(2usize);
    (both.word(0usize), both.word(1usize))
}

#[cube]
pub(crate) fn invert(number: Words) -> Words {
    let (low, high) = halves(number);
    pair(!low, !high, number.len())
}

#[cube]
pub(crate) fn is_zero(number: Words) -> bool {
    Words::equal(number, Words::zeros(number.len()))
}

/// `bits | (left ^ right)`, which gathers the bits in which any two numbers differed.
#[cube]
pub(crate) fn with_differences(bits: Words, left: Words, right: Words) -> Words {
    let mut words = Sequence::new();
    #[unroll]
    for i in 0..bits.len() {
        words.push(bits.word(i) | (left.word(i) ^ right.word(i)));
    }
    Words::from_sequence(words)
}

#[cube]
pub(crate) fn subtract(left: Words, right: Words) -> Words {
    let (low, high) = halves(left);
    let (less_low, less_high) = halves(right);
    pair(low - less_low, high - less_high - u32::cast_from(low < less_low), left.len())
}

/// Wraps to zero.
#[cube]
pub(crate) fn plus_one_if(condition: bool, number: Words) -> Words {
    let minus_one = select(condition, u32::MAX, 0u32);
    subtract(number, pair(minus_one, minus_one, number.len()))
}

/// `shift` is less than the number's width.
#[cube]
pub(crate) fn shift_right(number: Words, shift: u32) -> Words {
    let len = number.len();
    let (low, high) = halves(number);
    if comptime!(len == 1) {
        Words::one(low >> shift)
    } else {
        let within = shift % 32;
        let (lower, upper) = (select(shift < 32, low, high), select(shift < 32, high, 0u32));
        pair(bits_from(lower, upper, within), upper >> within, len)
    }
}

#[cube]
pub(crate) fn clear_below(number: Words, bit: u32) -> Words {
    let (low, high) = halves(number);
    let kept = u32::MAX << (bit % 32);
    let high_kept = select(bit < 32, u32::MAX, select(bit < 64, kept, 0u32));
    pair(low & select(bit < 32, kept, 0u32), high & high_kept, number.len())
}

/// The number is not zero.
#[cube]
pub(crate) fn trailing_zeros(number: Words) -> u32 {
    let (low, high) = halves(number);
    select(low == 0, 32 + high.trailing_zeros(), low.trailing_zeros())
}

/// The bits that it takes to write the number.
#[cube]
pub(crate) fn width(number: Words) -> u32 {
    let (low, high) = halves(number);
    select(high == 0, 32 - low.leading_zeros(), 64 - high.leading_zeros())
}

#[cube]
pub(crate) fn least(left: Words, right: Words) -> Words {
    Words::select(is_below(right, left), right, left)
}

#[cube]
pub(crate) fn greatest(left: Words, right: Words) -> Words {
    Words::select(is_below(left, right), right, left)
}

/// The 32 bits of two neighbouring words from bit `first`, which is below 32.
#[cube]
pub(crate) fn bits_from(low: u32, high: u32, first: u32) -> u32 {
    (low >> first) | (high << 1 << (31 - first))
}

#[cube]
pub(crate) fn packed(number: Words) -> Packed64 {
    number.resized(2usize).item::<Packed64>()
}

#[cube]
pub(crate) fn unpacked(number: Packed64, #[comptime] words: usize) -> Words {
    Words::of::<Packed64>(number).resized(words)
}
