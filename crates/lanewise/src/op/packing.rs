//! A key and its index in one word, so that one shuffle moves both and one comparison is stable.

use super::order::{from_radix_order, radix_order};
use super::{Indexed, Item, KeyKind, RadixKey, Words, refuse, wide, word_count};
use crate::cube::*;
use std::marker::PhantomData;

/// A 64-bit packed word that needs no 64-bit arithmetic.
#[item]
#[derive(Debug, PartialEq, Eq)]
pub struct Packed64 {
    /// Bits 0 to 31.
    pub low: u32,
    /// Bits 32 to 63.
    pub high: u32,
}

impl RadixKey for Packed64 {
    const KIND: KeyKind = KeyKind::Unsigned;
}

/// What a key and its index are packed into: `u32` or [`Packed64`].
pub trait PackedWord: RadixKey + Item {}

impl PackedWord for u32 {}
impl PackedWord for Packed64 {}

/// Packs keys of type `K` with their indices into words of type `W`. It comes from the `packing`
/// method of a wave or a group. Sorted `Ascending`, the words give the keys in stable order.
///
/// An integer key keeps its low `key_bits` bits, and one outside that range becomes the nearest
/// that is inside. A float keeps its high bits, so it rounds toward zero. Either way no two keys change
/// places, and [`fits`](Self::fits) tells whether a key comes back exactly.
#[derive(CubeType)]
pub struct Packing<K: RadixKey + Item, W: PackedWord> {
    /// The index of this thread's first item, among those of its wave or group.
    first_index: u32,
    /// The index in the group of the wave's first item.
    group_offset: u32,
    #[cube(comptime)]
    layout: BitFields,
    #[cube(comptime)]
    types: PhantomData<(K, W)>,
}

#[derive(Clone, Copy)]
struct BitFields {
    kind: KeyKind,
    key_words: usize,
    index_bits: u32,
    /// The least and the greatest key that fit, in radix order.
    least: u64,
    greatest: u64,
    /// The low bits of a float that are left out.
    dropped_bits: u32,
}

impl BitFields {
    fn new<K: RadixKey>(key_bits: u32, index_bits: u32) -> Self {
        let type_bits = 8 * size_of::<K>() as u32;
        let key_bits = key_bits.clamp(1, type_bits);
        let span = u64::MAX >> (64 - key_bits);
        let (least, greatest, dropped_bits) = match K::KIND {
            KeyKind::Unsigned => (0, span, 0),
            KeyKind::Signed => {
                let least = (1 << (type_bits - 1)) - (1 << (key_bits - 1));
                (least, least + span, 0)
            }
            KeyKind::Float => (0, u64::MAX >> (64 - type_bits), type_bits - key_bits),
        };
        Self {
            kind: K::KIND,
            key_words: word_count::<K>(),
            index_bits,
            least,
            greatest,
            dropped_bits,
        }
    }
}

fn refusal<K, W>(key_bits: u32, index_bits: u32) -> Option<String> {
    let (type_bits, word_bits) = (8 * size_of::<K>() as u32, 8 * size_of::<W>() as u32);
    if !(1..=type_bits).contains(&key_bits) {
        return Some(format!("a {type_bits}-bit key cannot be packed into {key_bits} bits"));
    }
    (key_bits + index_bits > word_bits).then(|| {
        format!("{key_bits} key bits and {index_bits} index bits do not fit a {word_bits}-bit word")
    })
}

#[cube]
impl<K: RadixKey + Item, W: PackedWord> Packing<K, W> {
    pub(crate) fn new(
        first_index: u32,
        group_offset: u32,
        #[comptime] key_bits: u32,
        #[comptime] max_items: u32,
    ) -> Self {
        let index_bits = comptime!(max_items.next_power_of_two().ilog2());
        refuse(comptime!(refusal::<K, W>(key_bits, index_bits)));
        Packing::<K, W> {
            first_index,
            group_offset,
            layout: comptime!(BitFields::new::<K>(key_bits, index_bits)),
            types: comptime!(PhantomData),
        }
    }

    /// The word for this thread's item number `item`.
    pub fn pack(&self, key: K, item: u32) -> W {
        let layout = comptime!(self.layout);
        let (least, greatest) = (constant(layout.least), constant(layout.greatest));
        let ordered = radix_order(Words::of::<K>(key), layout.kind).resized(2usize);
        let clamped = wide::least(wide::greatest(ordered, least), greatest);
        let field = wide::shift_right(
            wide::subtract(clamped, least),
            comptime!(layout.dropped_bits).runtime(),
        );
        let shifted = shift_left(field, layout.index_bits);
        let index = (self.first_index + item) & self.index_mask();
        Words::two(shifted.word(0usize) | index, shifted.word(1usize)).item::<W>()
    }

    /// The key in a word.
    pub fn key(&self, word: W) -> K {
        let layout = comptime!(self.layout);
        let field = wide::shift_right(
            Words::of::<W>(word).resized(2usize),
            comptime!(layout.index_bits).runtime(),
        );
        let minus_least = constant(comptime!(layout.least.wrapping_neg()));
        let ordered = wide::subtract(shift_left(field, layout.dropped_bits), minus_least)
            .resized(layout.key_words);
        // A negative float's dropped bits were ones in radix order, if they were zeros in the key.
        let dropped =
            constant(comptime!((1u64 << layout.dropped_bits) - 1)).resized(layout.key_words);
        let key = from_radix_order(ordered, layout.kind);
        let mut words = Sequence::new();
        #[unroll]
        for i in 0..layout.key_words {
            words.push(key.word(i) & !dropped.word(i));
        }
        Words::from_sequence(words).item::<K>()
    }

    /// The index in a word: the item's first position among those of its wave or group.
    pub fn index(&self, word: W) -> u32 {
        Words::of::<W>(word).word(0usize) & self.index_mask()
    }

    /// The key in a word, with the item's first position among those of the whole group.
    pub fn to_group(&self, word: W) -> Indexed<K> {
        Indexed::<K> { value: self.key(word), index: self.group_offset + self.index(word) }
    }

    /// Whether a key comes back from its word with every bit.
    pub fn fits(&self, key: K) -> bool {
        Words::equal(Words::of::<K>(self.key(self.pack(key, 0u32))), Words::of::<K>(key))
    }

    fn index_mask(&self) -> u32 {
        comptime!((1u32 << self.layout.index_bits) - 1).runtime()
    }
}

#[cube]
fn constant(#[comptime] number: u64) -> Words {
    Words::two(comptime!(number as u32).runtime(), comptime!((number >> 32) as u32).runtime())
}

#[cube]
fn shift_left(number: Words, #[comptime] bits: u32) -> Words {
    let (low, high) = (number.word(0usize), number.word(1usize));
    if bits == 0 {
        number
    } else if bits < 32 {
        Words::two(low << bits, (high << bits) | (low >> (32 - bits)))
    } else {
        Words::two(0u32, low << (bits - 32))
    }
}
