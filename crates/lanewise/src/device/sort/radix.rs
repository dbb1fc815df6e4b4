//! A key's radix: the unsigned number that the sort puts in ascending order.
//!
//! Keys are never rewritten. Sign, direction and bit range are applied each time one is looked at.

use crate::cube::*;
use crate::group::DIGITS;
use crate::op::numpy::{Ties, canonical};
use crate::op::{
    Comparator, KeyKind, Mapping, RadixKey, Words, from_radix_order, is_below, radix_order, wide,
};
use crate::plan::KernelArgs;
use std::ops::Range;

/// What a kernel must know of its keys when it is translated.
#[derive(Clone, Copy, Debug)]
pub(in crate::device) struct KeyLayout {
    /// The size of what the buffers of keys hold.
    pub item_words: usize,
    /// From such an item to the key proper.
    pub map: Option<Mapping>,
    /// A user's order of such items, which then have no radix.
    pub order: Option<Comparator>,
    pub kind: KeyKind,
    pub ties: Ties,
    pub bits: u32,
    pub descending: bool,
    /// Whether the radix is only some of the key's bits.
    pub is_partial: bool,
    /// Whether those may start above bit 0 of a word.
    pub is_shifted: bool,
    pub radix_words: usize,
}

impl KeyLayout {
    pub fn of<K: RadixKey>() -> Self {
        const { assert!(matches!(size_of::<K>(), 1 | 2 | 4 | 8), "a key has 1, 2, 4 or 8 bytes") };
        let words = size_of::<K>().div_ceil(4);
        Self {
            item_words: words,
            map: None,
            order: None,
            kind: K::KIND,
            ties: Ties::None,
            bits: 8 * size_of::<K>() as u32,
            descending: false,
            is_partial: false,
            is_shifted: false,
            radix_words: words,
        }
    }

    pub fn item_bytes(self) -> u64 {
        (4 * self.item_words as u32 - self.spare_bits() / 8).into()
    }

    /// A key of 1 or 2 bytes is moved up by this many bits, to have its sign where a word has.
    fn spare_bits(self) -> u32 {
        32u32.saturating_sub(self.bits)
    }

    /// A key's [`radix_order`](crate::reference::radix_order), with its bits where kernels have them.
    pub fn aligned(self, radix: u64) -> u64 {
        radix << self.spare_bits()
    }

    pub fn by_bits(self, bits: &Range<u32>) -> Self {
        let is_partial = bits.len() < self.bits as usize;
        let is_shifted = bits.start + self.spare_bits() > 0;
        Self { is_partial, is_shifted, radix_words: bits.len().div_ceil(32), ..self }
    }

    /// As [`Self::by_bits`], for comparisons: a radix has a word at least, and starts at bit 0.
    pub fn compared_by(self, bits: &Range<u32>) -> Self {
        let is_partial = bits.len() < self.bits as usize || self.spare_bits() > 0;
        Self { is_partial, radix_words: bits.len().div_ceil(32).max(1), ..self.by_bits(bits) }
    }

    pub fn by_digit(self) -> Self {
        Self { is_partial: true, is_shifted: true, radix_words: 1, ..self }
    }

    /// Whether the radix tells the whole item.
    pub fn is_reversible(self) -> bool {
        !self.is_partial && self.map.is_none() && self.ties == Ties::None
    }

    /// The argument that orders by these bits.
    pub fn radix(self, bits: Range<u32>) -> Radix {
        let unused = 32 * self.radix_words as u32 - bits.len() as u32;
        Radix {
            shift: bits.start % self.bits + self.spare_bits(),
            mask: u32::MAX.unbounded_shr(unused),
            key: self,
        }
    }
}

#[derive(Clone, Copy, CubeType, KernelArgs)]
pub(in crate::device) struct Radix {
    shift: u32,
    /// The bits of the top word. For a digit, this is also the greatest.
    pub mask: u32,
    #[cube(comptime)]
    pub key: KeyLayout,
}

#[cube]
impl Radix {
    /// For items that start with a radix.
    pub fn plain(#[comptime] words: usize) -> Radix {
        let key =
            comptime!(if words == 1 { KeyLayout::of::<u32>() } else { KeyLayout::of::<u64>() });
        Radix::whole(key)
    }

    /// For keys that are ordered by all their bits.
    pub fn whole(#[comptime] key: KeyLayout) -> Radix {
        Radix { shift: 0u32, mask: u32::MAX, key }
    }

    /// Words after the item are ignored.
    pub fn of(&self, item: Words) -> Words {
        let layout = comptime!(self.key);
        let item = item.resized(layout.item_words);
        let key = if comptime!(layout.map.is_some()) {
            Mapping::apply(comptime!(layout.map.unwrap()), item, 0u32)
        } else if comptime!(layout.spare_bits() > 0) {
            Words::one(item.word(0usize) << layout.spare_bits())
        } else {
            item
        };
        let whole = self.directed(radix_order(canonical(key, layout.ties), layout.kind));
        if layout.is_partial {
            let moved =
                if layout.is_shifted { wide::shift_right(whole, self.shift) } else { whole };
            let shifted = moved.resized(layout.radix_words);
            let top = Words::one(shifted.last_word() & self.mask);
            shifted.resized(comptime!(layout.radix_words - 1)).followed_by(top)
        } else {
            whole
        }
    }

    pub fn less(&self, left: Words, right: Words) -> bool {
        let layout = comptime!(self.key);
        if comptime!(layout.order.is_some()) {
            let order = comptime!(layout.order.unwrap().reversed_if(layout.descending));
            Comparator::less(order, left, right)
        } else {
            is_below(self.of(left), self.of(right))
        }
    }

    pub fn digit(&self, item: Words) -> u32 {
        self.of(item).word(0usize)
    }

    /// The inverse of [`Self::of`], where there is one.
    pub fn item(&self, radix: Words) -> Words {
        from_radix_order(self.directed(radix), comptime!(self.key.kind))
    }

    /// The digit that starts at the lowest of `bits`, which loses the ones that it covers.
    pub fn take_digit(&self, bits: &mut Words) -> Radix {
        let shift = wide::trailing_zeros(*bits);
        let mask = wide::shift_right(*bits, shift).word(0usize) % DIGITS;
        *bits = wide::clear_below(*bits, shift + DIGITS.ilog2());
        let lowest = if comptime!(self.key.is_partial) { self.shift + shift } else { shift };
        Radix { shift: lowest, mask, key: comptime!(self.key.by_digit()) }
    }

    fn directed(&self, radix: Words) -> Words {
        if comptime!(self.key.descending) { wide::invert(radix) } else { radix }
    }
}
