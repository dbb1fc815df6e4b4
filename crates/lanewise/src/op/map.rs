//! Functions applied to each input item as it is read.

use super::{Arithmetic, Indexed, Item, KeyOf, Words, WordsExpand, word_count};
use crate::compile::Identity;
use crate::compile::marks::{Role, plugged_in};
use crate::cube::*;

/// Turns each input item into the operand of a reduction, scan or selection, with no pass of its own.
#[cube]
pub trait Map<In: Item, Out: Item>: 'static {
    /// The operand for the item at `index`.
    fn apply(item: In, index: u32) -> Out;
}

/// Each item as it is.
#[derive(Clone, Copy, Debug)]
pub struct Unchanged;

/// Each 32-bit number as the 64-bit number of its kind: a wider accumulator.
#[derive(Clone, Copy, Debug)]
pub struct Widen;

/// Each item with its index.
#[derive(Clone, Copy, Debug)]
pub struct Enumerate;

/// A number from 0 to 31 as the word with that bit set; any other as all bits.
#[derive(Clone, Copy, Debug)]
pub struct OneHot;

#[cube]
impl Map<u32, u32> for OneHot {
    fn apply(item: u32, _index: u32) -> u32 {
        select(item < 32, 1u32 << (item % 32), u32::MAX)
    }
}

#[cube]
impl<T: Item> Map<T, T> for Unchanged {
    fn apply(item: T, _index: u32) -> T {
        item
    }
}

macro_rules! widenings {
    ($($narrow:ident => $wide:ident),*) => {$(
        #[cube]
        impl Map<$narrow, $wide> for Widen {
            fn apply(item: $narrow, _index: u32) -> $wide {
                $wide::cast_from(item)
            }
        }
    )*};
}

widenings!(u32 => u64, i32 => i64, f32 => f64);

#[cube]
impl<T: Item> Map<T, Indexed<T>> for Enumerate {
    fn apply(item: T, index: u32) -> Indexed<T> {
        Indexed::<T> { value: item, index }
    }
}

/// A [`Map`] on [`Words`].
#[derive(Clone, Copy)]
pub(crate) struct Mapping {
    id: Identity,
    role: Role,
    pub input_words: usize,
    pub arithmetic: Arithmetic,
    apply: fn(&Scope, WordsExpand, NativeExpand<u32>) -> WordsExpand,
}

impl Mapping {
    pub fn of<In: Item, Out: Item, M: Map<In, Out>>() -> Self {
        Self {
            id: Identity::of::<(In, Out, M)>(),
            role: Role::Function,
            input_words: word_count::<In>(),
            arithmetic: In::ARITHMETIC,
            apply: apply_as::expand::<In, Out, M>,
        }
    }

    pub fn of_key<T: Item, K: KeyOf<T>>() -> Self {
        Self {
            id: Identity::of::<(T, K)>(),
            role: Role::Decision,
            input_words: word_count::<T>(),
            arithmetic: T::ARITHMETIC.union(K::Key::ARITHMETIC),
            apply: key_as::expand::<T, K>,
        }
    }
}

impl std::fmt::Debug for Mapping {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.id.fmt(formatter)
    }
}

#[cube]
fn apply_as<In: Item, Out: Item, M: Map<In, Out>>(item: Words, index: u32) -> Words {
    Words::of::<Out>(M::apply(item.item::<In>(), index))
}

#[cube]
fn key_as<T: Item, K: KeyOf<T>>(item: Words, _index: u32) -> Words {
    Words::of::<K::Key>(K::key(item.item::<T>()))
}

#[cube]
impl Mapping {
    pub fn apply(#[comptime] map: Mapping, item: Words, index: u32) -> Words {
        intrinsic!(|scope| plugged_in(scope, map.role, || (map.apply)(scope, item, index)))
    }
}
