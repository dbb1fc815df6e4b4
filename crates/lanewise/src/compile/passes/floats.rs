//! Gives a user's float arithmetic the meaning that it has in Rust.
//!
//! CubeCL and the Vulkan drivers simplify as if floats were real numbers: `x * 0` to 0, or
//! `(a + b) - a` to `b`. So the operands that invite this are hidden from them. Some of WGSL's
//! functions also differ from Rust's at NaN, at ties, or far from zero.

use super::Language;
use super::ir::*;
use crate::compile::marks::Role;
use crate::cube::*;
use cubecl::ir::attributes::FloatAttr;
use cubecl::ir::dialect::cmp::*;
use cubecl::ir::dialect::math::*;
use cubecl::ir::pliron::builtin::ops::ConstantOp;

/// Compilers take `x == x` for true, `x / x` for 1, and a choice by `a < b` for a minimum, though
/// none of that holds for NaN. So the first operand of each is hidden.
pub(super) fn hide_first_operands(code: &Code, language: Language) {
    let context = code.context();
    for Site { op, .. } in code.sites() {
        let compares = Operation::get_opid(op, context).dialect.to_string() == "cmp"
            && op
                .deref(context)
                .results()
                .all(|result| number_type(context, result) == Some(ElemType::Bool));
        let first = operands(context, op).first().and_then(|&first| number_type(context, first));
        if let Some(kind) = first.filter(|&kind| is_float(kind))
            && (compares || Operation::is_op::<FDivOp>(op, context))
        {
            code.replace_operand(op, 0, |scope, first| {
                scope.register_value_type::<Element, Components>(first);
                Step { op, scope, role: Role::Function }.bind_types(kind);
                let from_all = language == Language::Wgsl;
                hidden_vector::expand::<Element, Unsigned, Components>(
                    scope,
                    first.into(),
                    from_all,
                )
                .read_value(scope)
            });
        }
    }
}

pub(super) fn lower(step: &Step, language: Language) -> Option<Value> {
    let (context, is_wgsl) = (step.scope.ctx(), language == Language::Wgsl);
    if let Some(constant) = Operation::get_op::<ConstantOp>(step.op, context) {
        return lower_constant(step, constant, is_wgsl);
    }
    let kind = step.operand_type().filter(|&kind| is_float(kind))?;
    let fraction_bits = if step.bits(kind) == 32 { 23 } else { 52 };
    // Lavapipe takes an `f64` of 2^24 or more for a whole number.
    let by_bits = is_wgsl && step.bits(kind) == 64;
    step.bind_types(kind);
    match () {
        _ if step.is::<RoundOp>() => lowered!(step, round::<Element>[0], by_bits),
        _ if step.is::<FClampOp>() => lowered!(step, clamp_number::<Element>[0, 1, 2]),
        _ if step.is::<FAddOp>() || step.is::<FSubOp>() => lower_sum(step, is_wgsl),
        _ if step.is::<FMulOp>() && step.role == Role::Decision => {
            lowered!(step, unfused_product::<Element, Unsigned>[0, 1])
        }
        _ if !is_wgsl => None,
        _ if by_bits && step.is::<TruncOp>() => lowered!(step, trunc::<Element>[0], true),
        _ if by_bits && step.is::<FloorOp>() => lowered!(step, floor_or_ceil::<Element>[0], -1.0),
        _ if by_bits && step.is::<CeilOp>() => lowered!(step, floor_or_ceil::<Element>[0], 1.0),
        _ if step.is::<FNotEqualOp>() => lowered!(step, differ::<Element>[0, 1]),
        _ if step.is::<FMinOp>() => lowered!(step, extreme::<Element>[0, 1], true),
        _ if step.is::<FMaxOp>() => lowered!(step, extreme::<Element>[0, 1], false),
        _ if step.is::<FNegOp>() => lowered!(step, negate::<Element, Unsigned>[0]),
        _ if step.is::<FRemOp>() => {
            lowered!(step, remainder::<Element, Unsigned>[0, 1], fraction_bits)
        }
        _ if step.is::<PowiOp>() => lowered!(step, integer_power::<Element>[0, 1]),
        _ if step.is::<PowfOp>() => lowered!(step, power::<Element>[0, 1]),
        _ if step.is::<TanhOp>() => lowered!(step, tanh::<Element>[0]),
        _ if step.is::<ArcTan2Op>() => lowered!(step, atan2::<Element, Unsigned>[0, 1]),
        _ => None,
    }
}

/// A constant is made from its bits, which CubeCL does not see through. WGSL has no other way to
/// write infinity or NaN, and NVRTC can take a constant NaN for equal to itself. A Vulkan driver
/// sees no constant at all, since from any it might work out a zero, and drop the other factor.
fn lower_constant(step: &Step, constant: ConstantOp, is_wgsl: bool) -> Option<Value> {
    let (scope, context) = (step.scope, step.scope.ctx());
    let kind = number_type(context, step.result()?).filter(|&kind| is_float(kind))?;
    let (bits, number) = {
        let attribute = constant.get_attr_builtin_constant_value(context)?;
        let float = attribute.downcast_ref::<FloatAttr>()?;
        (float.val.to_bits() as u64, float.float_type(context).value_to_f64(float.val))
    };
    let word = integer(false, step.bits(kind)).constant(bits.into()).into();
    step.bind_types(kind);
    let hides = is_wgsl || !number.is_finite();
    Some(from_bits::expand::<Element, Unsigned>(scope, word, hides).read_value(scope))
}

/// Drivers regroup sums in a row, which changes how they round. So the earlier is hidden from the later.
fn lower_sum(step: &Step, is_wgsl: bool) -> Option<Value> {
    let (context, subtracts) = (step.scope.ctx(), step.is::<FSubOp>());
    let sides = operands(context, step.op);
    // A product stays in sight, so that it can be fused.
    let is_product = |side| made_by::<FMulOp>(context, side).is_some();
    let hides = [0, 1].map(|i| is_wgsl && !is_product(sides[i]));
    // CubeCL makes `x - x` zero, so it never sees the first operand of a difference.
    if !subtracts && hides == [false; 2] {
        return None;
    }
    lowered!(step, sum::<Element, Unsigned>[0, 1], subtracts, hides)
}

#[cube]
fn from_bits<F: Float, U: Int>(bits: U, #[comptime] hides: bool) -> F {
    // Every launch has one row of groups, but no compiler knows that.
    if hides { F::reinterpret(bits | U::cast_from(CUBE_POS_Y)) } else { F::reinterpret(bits) }
}

/// The same number, hidden from CubeCL at no cost, or from every compiler at that of one instruction.
#[cube]
pub(super) fn hidden<F: Float, U: Int>(number: F, #[comptime] from_all: bool) -> F {
    from_bits::<F, U>(U::reinterpret(number), from_all)
}

#[cube]
fn hidden_vector<F: Float, U: Int, N: Size>(
    numbers: Vector<F, N>,
    #[comptime] from_all: bool,
) -> Vector<F, N> {
    let zero = if from_all { U::cast_from(CUBE_POS_Y) } else { U::new(0) };
    Vector::<F, N>::reinterpret(Vector::<U, N>::reinterpret(numbers) | Vector::new(zero))
}

#[cube]
fn sum<F: Float, U: Int>(
    left: F,
    right: F,
    #[comptime] subtracts: bool,
    #[comptime] hides: [bool; 2],
) -> F {
    let first = hidden::<F, U>(left, comptime!(hides[0]));
    // It is hidden in another way than the first, or two equal operands would still be equal.
    let second = if comptime!(hides[1]) {
        F::reinterpret(U::reinterpret(right) | U::cast_from(CUBE_POS_Z))
    } else {
        right
    };
    if subtracts { first - second } else { first + second }
}

/// Whether a product is fused with a sum can differ from one kernel to the next.
#[cube]
fn unfused_product<F: Float, U: Int>(left: F, right: F) -> F {
    hidden::<F, U>(left * right, true)
}

/// CubeCL tests the bits, which no driver can assume away.
#[cube]
pub(super) fn is_nan<F: Float>(number: F) -> bool {
    bool::cast_from(number.is_nan())
}

/// Ties go away from zero. The device's own function takes them to the even neighbour.
#[cube]
fn round<F: Float>(number: F, #[comptime] by_bits: bool) -> F {
    let (whole, half, one) = (trunc::<F>(number, by_bits), F::new(0.5f32), F::new(1.0f32));
    let rest = number - whole;
    select(rest >= half, whole + one, select(rest <= -half, whole - one, whole))
}

#[cube]
fn trunc<F: Float>(number: F, #[comptime] by_bits: bool) -> F {
    if by_bits {
        let bits = u64::reinterpret(number);
        let exponent = (bits >> 52u64) & 0x7ffu64;
        let fraction = 0xf_ffff_ffff_ffffu64 >> (min(max(exponent, 1023u64), 1075u64) - 1023u64);
        F::reinterpret(bits & select(exponent < 1023u64, sign_bit::<u64>(), !fraction))
    } else {
        number.trunc()
    }
}

#[cube]
fn floor_or_ceil<F: Float>(number: F, #[comptime] step: f32) -> F {
    let whole = trunc::<F>(number, true);
    let is_short = if comptime!(step < 0.0) { number < whole } else { number > whole };
    select(is_short, whole + F::new(step), whole)
}

/// NaN stays NaN.
#[cube]
fn clamp_number<F: Float>(number: F, least: F, greatest: F) -> F {
    select(is_nan::<F>(number), number, min(max(number, least), greatest))
}

/// naga's `!=` is false for NaN.
#[cube]
fn differ<F: Float>(left: F, right: F) -> bool {
    left != right || is_nan::<F>(left) || is_nan::<F>(right)
}

/// NaN loses to any number.
#[cube]
fn extreme<F: Float>(left: F, right: F, #[comptime] is_least: bool) -> F {
    let of_numbers = if is_least { min(left, right) } else { max(left, right) };
    select(is_nan::<F>(left), right, select(is_nan::<F>(right), left, of_numbers))
}

#[cube]
fn sign_bit<U: Int>() -> U {
    !(!U::new(0) >> U::new(1))
}

#[cube]
fn negate<F: Float, U: Int>(number: F) -> F {
    F::reinterpret(U::reinterpret(number) ^ sign_bit::<U>())
}

/// The exact remainder, by long division of the significands. WGSL's goes through a rounded quotient.
#[cube]
fn remainder<F: Float, U: Int>(dividend: F, divisor: F, #[comptime] fraction_bits: i64) -> F {
    let (one, point) = (U::new(1), U::new(fraction_bits));
    let (sign, unit) = (U::reinterpret(dividend) & sign_bit::<U>(), one << point);
    let (top, bottom) =
        (U::reinterpret(dividend) ^ sign, U::reinterpret(divisor) & !sign_bit::<U>());
    let infinity = !sign_bit::<U>() & !(unit - one);
    let mut result = top;
    if top >= infinity || bottom > infinity || bottom == U::new(0) {
        result = infinity | unit >> one;
    } else if top >= bottom {
        // A subnormal number has the exponent 1, and no leading bit.
        let (high, low) = (max(top >> point, one), max(bottom >> point, one));
        let modulus = bottom - ((low - one) << point);
        let mut rest = (top - ((high - one) << point)) % modulus;
        // As many bits come down at a time as fit above a significand.
        let spare = U::cast_from(unit.leading_zeros());
        let mut left = high - low;
        while left > U::new(0) {
            let taken = min(left, spare);
            rest = (rest << taken) % modulus;
            left -= taken;
        }
        let shift = min(U::cast_from(rest.leading_zeros()) - spare, low - one);
        result = select(rest == U::new(0), rest, (rest << shift) + ((low - one - shift) << point));
    }
    F::reinterpret(result | sign)
}

/// By squaring, as Rust does. CubeCL goes through a logarithm, which misses exact powers.
#[cube]
fn integer_power<F: Float>(base: F, exponent: i32) -> F {
    let mut left = u32::reinterpret(select(exponent < 0, 0 - exponent, exponent));
    let mut square = base;
    let mut product = F::new(1.0f32);
    while left != 0 {
        product = select(left & 1 == 1, product * square, product);
        square = square * square;
        left >>= 1;
    }
    select(exponent < 0, F::new(1.0f32) / product, product)
}

/// The device leaves these two cases open.
#[cube]
fn power<F: Float>(base: F, exponent: F) -> F {
    let one = F::new(1.0f32);
    select(exponent == F::new(0.0f32) || base == one, one, base.powf(exponent))
}

/// Drivers divide one exponential by another, which overflow where the result has long been 1.
#[cube]
fn tanh<F: Float>(number: F) -> F {
    let far = F::new(20.0f32);
    clamp_number::<F>(number, -far, far).tanh()
}

/// The device leaves the origin and NaN open.
#[cube]
fn atan2<F: Float, U: Int>(y: F, x: F) -> F {
    let is_origin = y == F::new(0.0f32) && x == F::new(0.0f32);
    let is_left = U::reinterpret(x) >= sign_bit::<U>();
    let angle = select(is_left, F::new(std::f32::consts::PI), F::new(0.0f32));
    let signed = F::reinterpret(U::reinterpret(angle) | U::reinterpret(y) & sign_bit::<U>());
    select(is_nan::<F>(y), y, select(is_nan::<F>(x), x, select(is_origin, signed, y.atan2(x))))
}
