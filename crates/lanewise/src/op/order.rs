//! Orders for the comparison sorts.

use super::{Indexed, Item, KeyKind, RadixKey, Value, Words, WordsExpand};
use crate::compile::Identity;
use crate::compile::marks::{Role, plugged_in};
use crate::cube::*;
use std::marker::PhantomData;

/// A strict weak order, as `<` is on integers.
///
/// With a comparison that is no order, a sort gives its items in some order, and loses none.
/// It must return for any bits, since it is also asked about padding, where the answer is ignored.
#[cube]
pub trait Order<T: Value>: 'static {
    /// Whether `left` must come before `right`.
    fn less(left: T, right: T) -> bool;
}

/// The least first. Floats follow `total_cmp`; an [`Indexed`] goes by its value, then its index.
#[derive(Clone, Copy, Debug)]
pub struct Ascending;

/// The opposite of another order.
#[derive(Clone, Copy, Debug)]
pub struct Reverse<O>(PhantomData<O>);

/// The greatest first.
pub type Descending = Reverse<Ascending>;

#[cube]
impl<K: RadixKey + Item> Order<K> for Ascending {
    fn less(left: K, right: K) -> bool {
        let kind = comptime!(K::KIND);
        is_below(radix_order(Words::of::<K>(left), kind), radix_order(Words::of::<K>(right), kind))
    }
}

#[cube]
impl<K: RadixKey + Item> Order<Indexed<K>> for Ascending {
    fn less(left: Indexed<K>, right: Indexed<K>) -> bool {
        let kind = comptime!(K::KIND);
        is_below(
            Words::one(left.index).followed_by(radix_order(Words::of::<K>(left.value), kind)),
            Words::one(right.index).followed_by(radix_order(Words::of::<K>(right.value), kind)),
        )
    }
}

#[cube]
impl<T: Value, O: Order<T>> Order<T> for Reverse<O> {
    fn less(left: T, right: T) -> bool {
        O::less(right, left)
    }
}

/// Compares unsigned numbers whose lowest word comes first.
#[cube]
pub(crate) fn is_below(left: Words, right: Words) -> bool {
    let mut below = left.word(0usize) < right.word(0usize);
    #[unroll]
    for i in 1..left.len() {
        let (own, other) = (left.word(i), right.word(i));
        below = own < other || (own == other && below);
    }
    below
}

/// The unsigned number that orders as the key does.
#[cube]
pub(crate) fn radix_order(key: Words, #[comptime] kind: KeyKind) -> Words {
    flip_key(key, key.last_word() >= SIGN, kind)
}

/// The inverse of [`radix_order`].
#[cube]
pub(crate) fn from_radix_order(ordered: Words, #[comptime] kind: KeyKind) -> Words {
    flip_key(ordered, ordered.last_word() < SIGN, kind)
}

const SIGN: u32 = 1 << 31;

#[cube]
fn flip_key(key: Words, is_negative: bool, #[comptime] kind: KeyKind) -> Words {
    let len = key.len();
    let magnitude =
        select(is_negative, comptime!(if kind == KeyKind::Float { u32::MAX } else { 0 }), 0u32);
    let mut words = Sequence::new();
    #[unroll]
    for i in 0..len {
        let sign = comptime!(if i + 1 == len && kind != KeyKind::Unsigned { SIGN } else { 0 });
        words.push(key.word(i) ^ (magnitude | sign));
    }
    Words::from_sequence(words)
}

/// An [`Order`] on the leading words of [`Words`].
#[derive(Clone, Copy)]
pub(crate) struct Comparator {
    id: Identity,
    less: fn(&Scope, WordsExpand, WordsExpand) -> NativeExpand<bool>,
    /// Whether the last word is a position that breaks ties.
    pub is_stable: bool,
    is_reversed: bool,
}

impl Comparator {
    pub fn of<T: Value, O: Order<T>>() -> Self {
        let (id, less) = (Identity::of::<(T, O)>(), less_as::expand::<T, O>);
        Self { id, less, is_stable: false, is_reversed: false }
    }

    /// All the words as one unsigned number, lowest word first.
    pub fn unsigned() -> Self {
        Self { id: Identity::of::<Words>(), less: is_below::expand, ..Self::of::<u32, Ascending>() }
    }

    pub fn stable(self) -> Self {
        Self { is_stable: true, ..self }
    }

    pub fn reversed_if(self, is_reversed: bool) -> Self {
        Self { is_reversed, ..self }
    }
}

impl std::fmt::Debug for Comparator {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        (self.id, self.is_stable, self.is_reversed).fmt(formatter)
    }
}

#[cube]
fn less_as<T: Value, O: Order<T>>(left: Words, right: Words) -> bool {
    O::less(left.item::<T>(), right.item::<T>())
}

#[cube]
impl Comparator {
    pub fn less(#[comptime] order: Comparator, left: Words, right: Words) -> bool {
        let less = Comparator::keys_less(order, left, right);
        if order.is_stable {
            let is_earlier = left.last_word() < right.last_word();
            select(is_earlier, !Comparator::keys_less(order, right, left), less)
        } else {
            less
        }
    }

    fn keys_less(#[comptime] order: Comparator, left: Words, right: Words) -> bool {
        intrinsic!(|scope| {
            let (left, right) = if order.is_reversed { (right, left) } else { (left, right) };
            plugged_in(scope, Role::Decision, || (order.less)(scope, left, right))
        })
    }
}
