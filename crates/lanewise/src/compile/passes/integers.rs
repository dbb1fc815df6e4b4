//! Gives a user's integer arithmetic the meaning that it has in a release build of Rust.
//!
//! C++ leaves signed overflow, long shifts and division by zero undefined, and its compiler then
//! drops the bounds checks that follow. Vulkan leaves some of the same open.

use super::Language;
use super::ir::*;
use crate::cube::*;
use cubecl::ir::dialect::bitwise::*;
use cubecl::ir::dialect::math::*;

pub(super) fn lower(step: &Step, language: Language) -> Option<Value> {
    let kind = step.operand_type().filter(|&kind| is_integer(kind))?;
    let (bits, is_signed) = (step.bits(kind) as i64, matches!(kind, ElemType::Int(_)));
    let has_halves = bits == 64 && language == Language::Wgsl;
    step.bind_types(kind);
    match () {
        _ if step.is::<ShiftLeftOp>() => {
            lowered!(step, shift_left::<Element, Unsigned>[0, 1], bits)
        }
        _ if step.is::<ShiftRightOp>() => {
            lowered!(step, shift_right::<Element>[0, 1], is_signed, bits)
        }
        _ if step.is::<UDivOp>() => lowered!(step, unsigned_quotient::<Element>[0, 1]),
        _ if step.is::<URemOp>() => lowered!(step, unsigned_remainder::<Element>[0, 1]),
        _ if step.is::<UMulHiOp>() => lowered!(step, unsigned_high::<Element>[0, 1]),
        _ if step.is::<CountOnesOp>() && has_halves => lowered!(step, ones_by_halves::<Element>[0]),
        _ if step.is::<ReverseBitsOp>() && has_halves => {
            lowered!(step, reverse_by_halves::<Element>[0])
        }
        _ if !is_signed => None,
        _ if step.is::<IAddOp>() => lowered!(step, add::<Element, Unsigned>[0, 1]),
        _ if step.is::<ISubOp>() => lowered!(step, subtract::<Element, Unsigned>[0, 1]),
        _ if step.is::<IMulOp>() => lowered!(step, multiply::<Element, Unsigned>[0, 1]),
        _ if step.is::<SNegOp>() => lowered!(step, negate::<Element, Unsigned>[0]),
        _ if step.is::<SAbsOp>() => lowered!(step, absolute::<Element, Unsigned>[0]),
        _ if step.is::<SDivOp>() => lowered!(step, signed_quotient::<Element, Unsigned>[0, 1]),
        _ if step.is::<SRemOp>() => lowered!(step, signed_remainder::<Element, Unsigned>[0, 1]),
        _ if step.is::<SModFloorOp>() => {
            lowered!(step, floored_remainder::<Element, Unsigned>[0, 1])
        }
        _ if step.is::<SMulHiOp>() => lowered!(step, signed_high::<Element, Unsigned>[0, 1]),
        _ if step.is::<SaturatingSAddOp>() => {
            lowered!(step, saturating::<Element, Unsigned>[0, 1], true, bits)
        }
        _ if step.is::<SaturatingSSubOp>() => {
            lowered!(step, saturating::<Element, Unsigned>[0, 1], false, bits)
        }
        _ if step.is::<LeadingZerosBitsOp>() => {
            lowered!(step, leading_zeros::<Element, Unsigned>[0])
        }
        _ if step.is::<TrailingZerosBitsOp>() => {
            lowered!(step, trailing_zeros::<Element, Unsigned>[0])
        }
        _ => None,
    }
}

#[cube]
fn add<S: Int, U: Int>(left: S, right: S) -> S {
    S::reinterpret(U::reinterpret(left) + U::reinterpret(right))
}

#[cube]
fn subtract<S: Int, U: Int>(left: S, right: S) -> S {
    S::reinterpret(U::reinterpret(left) - U::reinterpret(right))
}

#[cube]
fn multiply<S: Int, U: Int>(left: S, right: S) -> S {
    S::reinterpret(U::reinterpret(left) * U::reinterpret(right))
}

#[cube]
fn negate<S: Int, U: Int>(number: S) -> S {
    subtract::<S, U>(S::new(0), number)
}

#[cube]
fn absolute<S: Int, U: Int>(number: S) -> S {
    select(number < S::new(0), negate::<S, U>(number), number)
}

#[cube]
fn shift_left<I: Int, U: Int>(number: I, distance: I, #[comptime] bits: i64) -> I {
    I::reinterpret(U::reinterpret(number) << (U::reinterpret(distance) & U::new(bits - 1)))
}

/// CubeCL shifts zeros into a negative constant, so its complement is shifted instead.
#[cube]
pub(super) fn shift_right<I: Int>(
    number: I,
    distance: I,
    #[comptime] is_signed: bool,
    #[comptime] bits: i64,
) -> I {
    let sign =
        if is_signed { select(number < I::new(0), I::new(-1), I::new(0)) } else { I::new(0) };
    ((number ^ sign) >> (distance & I::new(bits - 1))) ^ sign
}

#[cube]
fn unsigned_quotient<U: Int>(dividend: U, divisor: U) -> U {
    dividend / max(divisor, U::new(1))
}

/// A remainder by zero is the dividend, which makes `is_multiple_of(0)` right.
#[cube]
fn unsigned_remainder<U: Int>(dividend: U, divisor: U) -> U {
    select(divisor == U::new(0), dividend, dividend % max(divisor, U::new(1)))
}

#[cube]
fn signed_quotient<S: Int, U: Int>(dividend: S, divisor: S) -> S {
    let quotient = unsigned_quotient::<U>(
        U::reinterpret(absolute::<S, U>(dividend)),
        U::reinterpret(absolute::<S, U>(divisor)),
    );
    let magnitude = S::reinterpret(quotient);
    select((dividend ^ divisor) < S::new(0), negate::<S, U>(magnitude), magnitude)
}

#[cube]
fn signed_remainder<S: Int, U: Int>(dividend: S, divisor: S) -> S {
    subtract::<S, U>(
        dividend,
        multiply::<S, U>(signed_quotient::<S, U>(dividend, divisor), divisor),
    )
}

#[cube]
fn floored_remainder<S: Int, U: Int>(dividend: S, divisor: S) -> S {
    let rest = signed_remainder::<S, U>(dividend, divisor);
    let has_other_sign = rest != S::new(0) && (rest ^ divisor) < S::new(0);
    select(has_other_sign, add::<S, U>(rest, divisor), rest)
}

/// CubeCL simplifies the high half of `x * 1` to `x`.
#[cube]
fn unsigned_high<U: Int>(left: U, right: U) -> U {
    select(left == U::new(1) || right == U::new(1), U::new(0), high_half::<U>(left, right))
}

#[cube]
fn high_half<U: Int>(left: U, right: U) -> U {
    intrinsic!(|scope| {
        let product =
            UMulHiOp::new(scope.ctx_mut(), left.read_value(scope), right.read_value(scope));
        scope.register_with_result(&product).into()
    })
}

/// Seen as unsigned, a negative factor is too large by 2^bits, which adds the other to the high half.
#[cube]
fn signed_high<S: Int, U: Int>(left: S, right: S) -> S {
    let (one, other, zero) = (U::reinterpret(left), U::reinterpret(right), U::new(0));
    let excess = select(left < S::new(0), other, zero) + select(right < S::new(0), one, zero);
    S::reinterpret(unsigned_high::<U>(one, other) - excess)
}

#[cube]
fn saturating<S: Int, U: Int>(
    left: S,
    right: S,
    #[comptime] adds: bool,
    #[comptime] bits: i64,
) -> S {
    let wrapped = if adds { add::<S, U>(left, right) } else { subtract::<S, U>(left, right) };
    // It overflowed if it left `left` on the other side than the sign of `right` says.
    let went_down = if adds { right < S::new(0) } else { right > S::new(0) };
    let greatest = S::new(comptime!(i64::MAX >> (64 - bits)));
    select((wrapped < left) == went_down, wrapped, select(went_down, !greatest, greatest))
}

#[cube]
fn leading_zeros<S: Int, U: Int>(number: S) -> u32 {
    u32::cast_from(U::reinterpret(number).leading_zeros())
}

#[cube]
fn trailing_zeros<S: Int, U: Int>(number: S) -> u32 {
    u32::cast_from(U::reinterpret(number).trailing_zeros())
}

// Vulkan counts and reverses the bits of 32-bit numbers only.

#[cube]
fn ones_by_halves<I: Int>(number: I) -> u32 {
    let bits = u64::reinterpret(number);
    (bits as u32).count_ones() + ((bits >> 32u64) as u32).count_ones()
}

#[cube]
fn reverse_by_halves<I: Int>(number: I) -> I {
    let bits = u64::reinterpret(number);
    let (high, low) = ((bits as u32).reverse_bits(), ((bits >> 32u64) as u32).reverse_bits());
    I::reinterpret((high as u64) << 32u64 | low as u64)
}
