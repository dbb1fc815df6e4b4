//! The types that kernels compute with.

use super::{Arithmetic, Words};
use crate::compile::snapshot;
use crate::compile::support::{Fixed, FixedExpand, Plain};
use crate::cube::*;
use bytemuck::{Pod, Zeroable};

/// Anything that threads can pass to each other: an [`Item`], a vector of items, or a `bool`.
pub trait Value: CubeType<ExpandType: Plain + Assign> + 'static {
    /// The number of 32-bit words.
    #[doc(hidden)]
    fn words(scope: &Scope) -> usize;

    /// Appends the words of `value`, in memory order.
    #[doc(hidden)]
    fn split(scope: &Scope, value: Self::ExpandType, words: &mut Vec<NativeExpand<u32>>);

    /// Builds a value from the leading words.
    #[doc(hidden)]
    fn join(scope: &Scope, words: &[NativeExpand<u32>]) -> Self::ExpandType;
}

/// What buffers hold and operators combine: a 32- or 64-bit number, or a struct that is marked
/// [`#[item]`](macro@super::item). Operations and collectives take items of up to 64 bytes.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an item",
    note = "an item is a number of 32 or 64 bits, or a struct of items and arrays that is marked `#[item]`"
)]
pub trait Item: Value + Pod + Send + Sync + Into<<Self as CubeType>::ExpandType> {
    /// What a device must have to compute with this type.
    const ARITHMETIC: Arithmetic;

    #[doc(hidden)]
    fn schema() -> Schema;
}

/// What an item is made of, so that a shader's language can declare it.
#[doc(hidden)]
#[derive(Clone, Debug, PartialEq)]
pub enum Schema {
    Number(&'static str),
    Array(Box<Schema>, usize),
    Struct(&'static str, Vec<(&'static str, Schema)>),
}

/// Leads back from an item in a kernel's signature to its type on the host.
#[doc(hidden)]
pub trait ItemExpand: ExpandTypeClone + Plain + Assign {
    type Item: Item<ExpandType = Self>;
}

impl<T: Item<ExpandType = Self> + CubePrimitive> ItemExpand for NativeExpand<T> {
    type Item = T;
}

/// `then` if the condition holds, else `otherwise`: CubeCL's `select` for any value.
#[cube]
pub fn choose<T: Value>(condition: bool, then: T, otherwise: T) -> T {
    Words::select(condition, Words::of::<T>(then), Words::of::<T>(otherwise)).item::<T>()
}

/// An item and its position in the input: the result of argmin and argmax.
#[derive(Clone, Copy, Debug, PartialEq, lanewise_derive::CubeType, super::Item)]
#[repr(C, packed(4))]
pub struct Indexed<T: Item> {
    /// The item.
    pub value: T,
    /// Its position, or `u32::MAX` if the input had no item but NaN.
    pub index: u32,
}

// SAFETY: both fields are `Pod`.
unsafe impl<T: Item> Zeroable for Indexed<T> {}
// SAFETY: both fields are `Pod` and whole words, so packing to a word leaves no padding.
unsafe impl<T: Item> Pod for Indexed<T> {}

impl<T: Item, const N: usize> Item for Fixed<T, N> {
    const ARITHMETIC: Arithmetic = T::ARITHMETIC;

    fn schema() -> Schema {
        Schema::Array(T::schema().into(), N)
    }
}

impl<E: ItemExpand, const N: usize> ItemExpand for FixedExpand<E, N> {
    type Item = Fixed<E::Item, N>;
}

impl<T: Value, const N: usize> Value for Fixed<T, N> {
    fn words(scope: &Scope) -> usize {
        N * T::words(scope)
    }

    fn split(scope: &Scope, value: Self::ExpandType, words: &mut Vec<NativeExpand<u32>>) {
        value.elements.into_iter().for_each(|element| T::split(scope, element, words));
    }

    fn join(scope: &Scope, words: &[NativeExpand<u32>]) -> Self::ExpandType {
        std::array::from_fn(|element| T::join(scope, &words[element * T::words(scope)..])).into()
    }
}

impl Item for () {
    const ARITHMETIC: Arithmetic = Arithmetic::BASIC;

    fn schema() -> Schema {
        Schema::Struct("Nothing", Vec::new())
    }
}

impl Value for () {
    fn words(_: &Scope) -> usize {
        0
    }

    fn split(_: &Scope, (): (), _: &mut Vec<NativeExpand<u32>>) {}

    fn join(_: &Scope, _: &[NativeExpand<u32>]) {}
}

macro_rules! one_word_items {
    ($($number:ty),*) => {$(
        impl Item for $number {
            const ARITHMETIC: Arithmetic = Arithmetic::BASIC;

            fn schema() -> Schema {
                Schema::Number(stringify!($number))
            }
        }

        impl Value for $number {
            fn words(_: &Scope) -> usize {
                1
            }

            fn split(scope: &Scope, value: Self::ExpandType, words: &mut Vec<NativeExpand<u32>>) {
                words.push(u32::__expand_reinterpret(scope, value));
            }

            fn join(scope: &Scope, words: &[NativeExpand<u32>]) -> Self::ExpandType {
                Self::__expand_reinterpret(scope, words[0])
            }
        }
    )*};
}

one_word_items!(u32, i32, f32);

#[cube]
fn halves<T: CubePrimitive>(value: T) -> (u32, u32) {
    let bits = u64::reinterpret(value);
    (bits as u32, (bits >> 32u64) as u32)
}

#[cube]
fn from_halves<T: CubePrimitive>(low: u32, high: u32) -> T {
    T::reinterpret(low as u64 | ((high as u64) << 32u64))
}

macro_rules! two_word_items {
    ($($number:ty => $float64:literal),*) => {$(
        impl Item for $number {
            // WGSL reaches the bits of an f64 only through a u64.
            const ARITHMETIC: Arithmetic = Arithmetic { int64: true, float64: $float64 };

            fn schema() -> Schema {
                Schema::Number(stringify!($number))
            }
        }

        impl Value for $number {
            fn words(_: &Scope) -> usize {
                2
            }

            fn split(scope: &Scope, value: Self::ExpandType, words: &mut Vec<NativeExpand<u32>>) {
                let (low, high) = halves::expand::<Self>(scope, value);
                words.extend([low, high]);
            }

            fn join(scope: &Scope, words: &[NativeExpand<u32>]) -> Self::ExpandType {
                from_halves::expand::<Self>(scope, words[0], words[1])
            }
        }
    )*};
}

two_word_items!(u64 => false, i64 => false, f64 => true);

impl Value for bool {
    fn words(_: &Scope) -> usize {
        1
    }

    fn split(scope: &Scope, value: Self::ExpandType, words: &mut Vec<NativeExpand<u32>>) {
        words.push(u32::__expand_cast_from(scope, value));
    }

    fn join(scope: &Scope, words: &[NativeExpand<u32>]) -> Self::ExpandType {
        Self::__expand_cast_from(scope, words[0])
    }
}

impl<T: Item + Scalar, N: Size> Value for Vector<T, N> {
    fn words(scope: &Scope) -> usize {
        N::__expand_value(scope) * T::words(scope)
    }

    fn split(scope: &Scope, value: Self::ExpandType, words: &mut Vec<NativeExpand<u32>>) {
        for component in 0..N::__expand_value(scope) {
            T::split(scope, value.__expand_extract_method(scope, component), words);
        }
    }

    fn join(scope: &Scope, words: &[NativeExpand<u32>]) -> Self::ExpandType {
        let mut vector = Self::__expand_new(scope, T::join(scope, words)).into_mut(scope);
        for component in 1..N::__expand_value(scope) {
            let value = T::join(scope, &words[component * T::words(scope)..]);
            vector.__expand_insert_method(scope, component, value);
        }
        snapshot(scope, vector)
    }
}
