//! Gives a user's casts the meaning of Rust's `as`.

use super::Language;
use super::floats::{hidden, is_nan};
use super::ir::*;
use crate::cube::*;
use cubecl::ir::dialect::general::CastOp;

define_scalar!(Source);
define_scalar!(Between);

pub(super) fn lower(step: &Step, language: Language) -> Option<Value> {
    let from = step.operand_type().filter(|_| step.is::<CastOp>())?;
    let to = number_type(step.scope.ctx(), step.result()?)?;
    let is_signed = |kind| matches!(kind, ElemType::Int(_));
    let (from_bits, bits) = (step.bits(from), step.bits(to));
    step.scope.register_type::<Source>(from);
    step.bind_types(to);
    if is_float(from) && is_integer(to) {
        step.scope.register_type::<Between>(integer(is_signed(to), bits.max(32)));
        lowered!(step, saturate::<Source, Between, Element>[0], is_signed(to), bits as i32)
    } else if is_integer(from)
        && is_integer(to)
        && is_signed(from) != is_signed(to)
        && from_bits < bits
    {
        // The source's sign decides how it is extended.
        step.scope.register_type::<Between>(integer(is_signed(from), bits));
        lowered!(step, by_way_of::<Source, Between, Element>[0])
    } else if is_float(to) && from != to {
        lowered!(
            step,
            to_float::<Source, Element, Unsigned>[0],
            language == Language::Wgsl && bits == 32
        )
    } else {
        None
    }
}

/// Past either end it gives that end, and NaN gives zero. Only numbers in range are converted,
/// since C++ leaves the others undefined, and WGSL stops at the last integer that a float can hold.
#[cube]
fn saturate<F: Float, W: Int, I: Int>(
    number: F,
    #[comptime] is_signed: bool,
    #[comptime] bits: i32,
) -> I {
    let value_bits = comptime!(bits - i32::from(is_signed));
    let above = F::new(comptime!(2f32.powi(value_bits)));
    let least = F::new(comptime!(if is_signed { -(2f32.powi(value_bits)) } else { 0.0 }));
    let known = select(is_nan::<F>(number), F::new(0.0f32), number);
    let is_above = known >= above;
    let converted = W::cast_from(select(is_above, least, max(known, least)));
    let greatest = if comptime!(value_bits == 64) {
        !W::new(0)
    } else {
        W::new(comptime!(i64::MAX >> (63 - value_bits.min(63))))
    };
    I::cast_from(select(is_above, greatest, converted))
}

#[cube]
fn by_way_of<S: Int, B: Int, I: Int>(number: S) -> I {
    I::cast_from(B::cast_from(number))
}

/// A driver may join this cast with the next, and so skip its rounding.
#[cube]
fn to_float<S: CubePrimitive, F: Float, U: Int>(number: S, #[comptime] hides: bool) -> F {
    hidden::<F, U>(F::cast_from(number), hides)
}
