//! The keys of a radix sort.

use super::Item;
use crate::cube::*;
use bytemuck::Pod;

/// How a key's bits stand for its order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyKind {
    /// A binary number.
    Unsigned,
    /// Two's complement.
    Signed,
    /// Sign and magnitude, ordered as `total_cmp` orders floats.
    Float,
}

/// A key of 8, 16, 32 or 64 bits. Sorting only moves bits, so every key sorts on every device.
pub trait RadixKey: Pod {
    /// How the bits are ordered.
    const KIND: KeyKind;

    /// The bits below a float's exponent.
    #[doc(hidden)]
    const FRACTION_BITS: u32 = 0;
}

/// Derives the key that [`Sort::by_key`](crate::Sort::by_key) orders an item by.
#[cube]
pub trait KeyOf<T: Item>: 'static {
    /// A number, or a [`Packed64`](super::Packed64) of two fields.
    type Key: RadixKey + Item;

    /// The item's key. It is worked out anew in each pass, so it should be cheap.
    fn key(item: T) -> Self::Key;
}

macro_rules! keys {
    ($($kind:ident: $($key:ty $(= $fraction_bits:literal)?),*;)*) => {$($(
        impl RadixKey for $key {
            const KIND: KeyKind = KeyKind::$kind;
            $(const FRACTION_BITS: u32 = $fraction_bits;)?
        }
    )*)*};
}

keys! {
    Unsigned: u8, u16, u32, u64;
    Signed: i8, i16, i32, i64;
    Float: half::f16 = 10, half::bf16 = 7, f32 = 23, f64 = 52;
}

/// The unsigned number, as wide as the key, that orders as the key does.
pub fn radix_order<K: RadixKey>(key: K) -> u64 {
    let mut bytes = [0; 8];
    bytes[..size_of::<K>()].copy_from_slice(bytemuck::bytes_of(&key));
    let (bits, sign) = (u64::from_le_bytes(bytes), 1 << (8 * size_of::<K>() - 1));
    match K::KIND {
        KeyKind::Unsigned => bits,
        KeyKind::Float if bits & sign != 0 => !bits & (sign - 1),
        KeyKind::Signed | KeyKind::Float => bits ^ sign,
    }
}
