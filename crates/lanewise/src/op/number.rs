//! The arithmetic behind the built-in operators.

use super::operator::Less;
use super::{Instruction, Item, Value};
use crate::cube::*;

/// `u32`, `i32`, `f32`, `u64`, `i64` or `f64`.
#[cube]
pub trait Number: Item + Scalar {
    /// The identity of a sum.
    const ZERO: Self;
    /// The identity of a product.
    const ONE: Self;
    /// What a wave does in one instruction for a sum, a minimum and a maximum.
    #[doc(hidden)]
    const INSTRUCTIONS: [Option<Instruction>; 3];
    /// The identity of a maximum: the least integer, or minus infinity.
    const LOWEST: Self;
    /// The identity of a minimum: the greatest integer, or infinity.
    const HIGHEST: Self;
    /// The device's own `<`, for a type whose sums are rounded.
    #[doc(hidden)]
    const ROUNDED_LESS: Option<Less<Self>> = None;

    /// The sum. Integers wrap.
    fn plus(left: Self, right: Self) -> Self;

    /// The difference. Integers wrap.
    fn minus(left: Self, right: Self) -> Self;

    /// The product. Integers wrap.
    fn times(left: Self, right: Self) -> Self;

    /// `left < right`, for values that are not NaN.
    fn precedes(left: Self, right: Self) -> bool;

    /// Whether the value is NaN.
    fn is_missing(value: Self) -> bool;
}

/// A [`Number`], or a vector of them. Collectives work on a vector component by component.
pub trait Numbers: Value + CubePrimitive {
    /// The type of a component.
    type Number: Number;
}

impl<T: Number> Numbers for T {
    type Number = T;
}

impl<T: Number, N: Size> Numbers for Vector<T, N> {
    type Number = T;
}

macro_rules! integers {
    ($($integer:ident as $unsigned:ident: $instructions:expr),*) => {$(
        #[cube]
        impl Number for $integer {
            const ZERO: Self = 0;
            const ONE: Self = 1;
            const INSTRUCTIONS: [Option<Instruction>; 3] = $instructions;
            const LOWEST: Self = $integer::MIN;
            const HIGHEST: Self = $integer::MAX;

            fn plus(left: $integer, right: $integer) -> $integer {
                // Signed overflow is undefined in CUDA C++.
                $integer::reinterpret($unsigned::reinterpret(left) + $unsigned::reinterpret(right))
            }

            fn minus(left: $integer, right: $integer) -> $integer {
                $integer::reinterpret($unsigned::reinterpret(left) - $unsigned::reinterpret(right))
            }

            fn times(left: $integer, right: $integer) -> $integer {
                $integer::reinterpret($unsigned::reinterpret(left) * $unsigned::reinterpret(right))
            }

            fn precedes(left: $integer, right: $integer) -> bool {
                left < right
            }

            fn is_missing(_value: $integer) -> bool {
                false.runtime()
            }
        }
    )*};
}

integers! {
    u32 as u32: [Some(Instruction::Add), Some(Instruction::Min), Some(Instruction::Max)],
    i32 as u32: [Some(Instruction::Add), Some(Instruction::SignedMin), Some(Instruction::SignedMax)],
    u64 as u64: [None; 3],
    i64 as u64: [None; 3]
}

/// An integer that orders as the float with these bits does, with both zeros equal.
#[cube]
fn ordered<I: Int>(bits: I, magnitude_mask: I) -> I {
    let magnitude = bits & magnitude_mask;
    select(bits == magnitude, magnitude, I::new(0) - magnitude)
}

#[cube]
fn is_less<F: Float>(left: F, right: F) -> bool {
    left < right
}

// Floats are compared by their bits: WGSL may assume that there is no NaN or infinity, and may
// flush subnormal numbers to zero.
macro_rules! floats {
    ($($float:ident as $signed:ident),*) => {$(
        #[cube]
        impl Number for $float {
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
            const INSTRUCTIONS: [Option<Instruction>; 3] = [None; 3];
            const LOWEST: Self = $float::NEG_INFINITY;
            const HIGHEST: Self = $float::INFINITY;
            const ROUNDED_LESS: Option<Less<Self>> = Some(is_less::expand::<Self>);

            fn plus(left: $float, right: $float) -> $float {
                left + right
            }

            fn minus(left: $float, right: $float) -> $float {
                left - right
            }

            fn times(left: $float, right: $float) -> $float {
                left * right
            }

            fn precedes(left: $float, right: $float) -> bool {
                ordered::<$signed>($signed::reinterpret(left), $signed::MAX)
                    < ordered::<$signed>($signed::reinterpret(right), $signed::MAX)
            }

            fn is_missing(value: $float) -> bool {
                let infinity = comptime!($float::INFINITY.to_bits().cast_signed());
                ($signed::reinterpret(value) & $signed::MAX) > infinity
            }
        }
    )*};
}

floats!(f32 as i32, f64 as i64);
