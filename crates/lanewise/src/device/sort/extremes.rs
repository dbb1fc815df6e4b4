//! The range of the radixes that a group holds.

use crate::cube::*;
use crate::group::Group;
use crate::memory::Registers;
use crate::op::wide::{greatest, invert, least, subtract};
use crate::op::{Min, Monoid, Operator, Packed64, Words, choose, is_below};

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
        let range = group.assume_uniform(subtract(high_top, low_top).word(0usize));
        if range < 16 {
            let (least, greatest) = extremes(group, numbers);
            low = least;
            high = greatest;
        }
    }
    (low, high)
}
