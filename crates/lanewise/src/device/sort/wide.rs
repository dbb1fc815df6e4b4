//! Unsigned numbers of one or two words, lowest first, on devices with no 64-bit arithmetic.

use crate::cube::*;
use crate::group::Group;
use crate::memory::Registers;
use crate::op::{Min, Monoid, Operator, Packed64, Words, choose, is_below};

#[cube]
fn pair(low: u32, high: u32, #[comptime] len: usize) -> Words {
    Words::from_sequence(seq![low, high]).resized(len)
}

#[cube]
fn halves(number: Words) -> (u32, u32) {
    let both = number.resized(2usize);
    (both.word(0usize), both.word(1usize))
}

#[cube]
pub(in crate::device) fn invert(number: Words) -> Words {
    let (low, high) = halves(number);
    pair(!low, !high, number.len())
}

#[cube]
pub(in crate::device) fn is_zero(number: Words) -> bool {
    Words::equal(number, Words::zeros(number.len()))
}

/// `bits`, and those in which two numbers differ.
#[cube]
pub(in crate::device) fn with_differences(bits: Words, left: Words, right: Words) -> Words {
    let mut words = Sequence::new();
    #[unroll]
    for i in 0..bits.len() {
        words.push(bits.word(i) | (left.word(i) ^ right.word(i)));
    }
    Words::from_sequence(words)
}

#[cube]
pub(in crate::device) fn subtract(left: Words, right: Words) -> Words {
    let (low, high) = halves(left);
    let (less_low, less_high) = halves(right);
    pair(low - less_low, high - less_high - u32::cast_from(low < less_low), left.len())
}

/// Wraps to zero.
#[cube]
pub(in crate::device) fn plus_one_if(condition: bool, number: Words) -> Words {
    let minus_one = select(condition, u32::MAX, 0u32);
    subtract(number, pair(minus_one, minus_one, number.len()))
}

/// `shift` is less than the number's width.
#[cube]
pub(in crate::device) fn shift_right(number: Words, shift: u32) -> Words {
    let len = number.len();
    let (low, high) = halves(number);
    if comptime!(len == 1) {
        Words::one(low >> shift)
    } else {
        let within = shift % 32;
        let (lower, upper) = (select(shift < 32, low, high), select(shift < 32, high, 0u32));
        pair((lower >> within) | (upper << 1 << (31 - within)), upper >> within, len)
    }
}

#[cube]
pub(in crate::device) fn clear_below(number: Words, bit: u32) -> Words {
    let (low, high) = halves(number);
    let kept = u32::MAX << (bit % 32);
    let high_kept = select(bit < 32, u32::MAX, select(bit < 64, kept, 0u32));
    pair(low & select(bit < 32, kept, 0u32), high & high_kept, number.len())
}

/// The number is not zero.
#[cube]
pub(in crate::device) fn trailing_zeros(number: Words) -> u32 {
    let (low, high) = halves(number);
    select(low == 0, 32 + high.trailing_zeros(), low.trailing_zeros())
}

/// The bits that it takes to write the number.
#[cube]
pub(in crate::device) fn width(number: Words) -> u32 {
    let (low, high) = halves(number);
    select(high == 0, 32 - low.leading_zeros(), 64 - high.leading_zeros())
}

#[cube]
pub(in crate::device) fn least(left: Words, right: Words) -> Words {
    Words::select(is_below(right, left), right, left)
}

#[cube]
pub(in crate::device) fn greatest(left: Words, right: Words) -> Words {
    Words::select(is_below(left, right), right, left)
}

struct Least;

#[cube]
impl Operator<Packed64> for Least {
    const IDENTITY: Packed64 = Packed64 { low: u32::MAX, high: u32::MAX };

    fn combine(left: Packed64, right: Packed64) -> Packed64 {
        let is_less = is_below(Words::of::<Packed64>(right), Words::of::<Packed64>(left));
        choose::<Packed64>(is_less, right, left)
    }
}

/// The least and the greatest of a group's numbers. This is a barrier.
#[cube]
pub(in crate::device) fn extremes(group: &mut Group, numbers: &Registers) -> (Words, Words) {
    let len = numbers.item_words();
    let mut low = numbers.get(0u32);
    let mut high = numbers.get(0u32);
    #[unroll]
    for i in 1..numbers.len() {
        low = least(low, numbers.get(i));
        high = greatest(high, numbers.get(i));
    }
    let op = comptime!(if len == 1 {
        Monoid::of::<u32, Min>()
    } else {
        Monoid::of::<Packed64, Least>()
    });
    let both = group.reduce_words(low.followed_by(invert(high)), comptime!(op.across(2 * len)));
    (both.resized(len), invert(both.skip(len)))
}

/// As [`extremes`], but where the numbers' high words differ widely, the low ones are not looked at.
#[cube]
pub(in crate::device) fn bounds(group: &mut Group, numbers: &Registers) -> (Words, Words) {
    let len = numbers.item_words();
    let mut tops = Registers::new(numbers.len(), 1usize);
    tops.copy_from(numbers, comptime!(len - 1));
    let (low_top, high_top) = extremes(group, &tops);
    let mut low = Words::zeros(comptime!(len - 1)).followed_by(low_top);
    let mut high = Words::ones(comptime!(len - 1)).followed_by(high_top);
    if comptime!(len > 1) {
        let range = group.agreed(subtract(high_top, low_top).word(0usize));
        if range < 16 {
            let (least, greatest) = extremes(group, numbers);
            low = least;
            high = greatest;
        }
    }
    (low, high)
}
