//! The keys of a radix sort.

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

/// A key of 32 or 64 bits. Sorting only moves bits, so every key sorts on every device.
pub trait RadixKey: Pod {
    /// How the bits are ordered.
    const KIND: KeyKind;
}

macro_rules! keys {
    ($($kind:ident: $($key:ty),*;)*) => {$($(
        impl RadixKey for $key {
            const KIND: KeyKind = KeyKind::$kind;
        }
    )*)*};
}

keys! {
    Unsigned: u32, u64;
    Signed: i32, i64;
    Float: f32, f64;
}
