//! The range of the radixes that a group holds.
//!
//! The two words of a wide radix are bounded apart. That costs a third of comparing whole radixes, and
//! leaves out what a key of two fields never uses, such as most floats below a tile's number.

use crate::cube::*;
use crate::group::Group;
use crate::memory::Registers;
use crate::op::wide::{invert, subtract};
use crate::op::{Min, Monoid, Words};

/// Below 2^this many high words, the parts that the first and the last leave unused are worth finding.
const FEW_BITS: u32 = 4;

#[derive(CubeType)]
pub(in crate::device::sort) struct Bounds {
    pub low: Words,
    pub high: Words,
    /// The greatest low word of a radix's distance from `low`.
    pub low_span: u32,
}

/// The least and the greatest of each word of a group's numbers. This is a barrier.
#[cube]
fn extremes(group: &mut Group, numbers: &Registers) -> (Words, Words) {
    let len = numbers.item_words();
    let mut lows = Sequence::new();
    let mut highs = Sequence::new();
    #[unroll]
    for word in 0..len {
        let mut low = numbers.get(0u32).word(word);
        let mut high = low;
        #[unroll]
        for i in 1..numbers.len() {
            low = min(low, numbers.get(i).word(word));
            high = max(high, numbers.get(i).word(word));
        }
        lows.push(low);
        highs.push(high);
    }
    let own = Words::from_sequence(lows).followed_by(invert(Words::from_sequence(highs)));
    let both = group.reduce_words(own, comptime!(Monoid::of::<u32, Min>().across(2 * len)));
    (both.resized(len), invert(both.skip(len)))
}

#[cube]
impl Bounds {
    /// This is a barrier.
    pub fn of(group: &mut Group, radixes: &Registers) -> Bounds {
        let (mut low, mut high) = extremes(group, radixes);
        let span = subtract(high, low);
        let mut low_span = span.word(0usize);
        let words = radixes.item_words();
        if comptime!(words > 1) {
            // Radixes that lie close to either side of a multiple of 2^32 have low words of all sizes.
            let high_span = span.last_word();
            let straddles = high_span > 0 && high_span < 1u32 << FEW_BITS && low_span >= 1u32 << 31;
            if group.assume_uniform(u32::cast_from(straddles)) != 0 {
                let first = low.last_word();
                let mut tops = Registers::new(radixes.len(), 1usize);
                #[unroll]
                for i in 0..radixes.len() {
                    let radix = radixes.get(i);
                    let above = (radix.last_word() - first) << comptime!(32 - FEW_BITS);
                    tops.set_word(i, above + (radix.word(0usize) >> FEW_BITS));
                }
                let (least, greatest) = extremes(group, &tops);
                low = radix_under(least.word(0usize), first, 0u32);
                high = radix_under(greatest.word(0usize), first, comptime!((1u32 << FEW_BITS) - 1));
                let range = subtract(high, low);
                low_span = select(range.last_word() > 0, u32::MAX, range.word(0usize));
            }
        }
        Bounds { low, high, low_span }
    }
}

#[cube]
fn radix_under(top: u32, first: u32, #[comptime] rest: u32) -> Words {
    Words::two((top << FEW_BITS) + rest, first + (top >> comptime!(32 - FEW_BITS)))
}
