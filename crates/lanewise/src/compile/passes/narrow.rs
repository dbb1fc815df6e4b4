//! Integers of 8 and 16 bits in a user's code. C++ computes with them as `int`, and WGSL has none.

use super::integers::shift_right;
use super::ir::*;
use crate::cube::*;
use cubecl::ir::attributes::ZeroAttr;
use cubecl::ir::dialect::bitwise::*;
use cubecl::ir::dialect::branch::{RangeLoopOp, SwitchOp};
use cubecl::ir::dialect::general::{CastOp, ReinterpretCastOp};
use cubecl::ir::dialect::math::*;
use cubecl::ir::dialect::memory::DeclareVariableOp;
use cubecl::ir::pliron::attribute::AttrObj;
use cubecl::ir::pliron::builtin::attributes::{IntegerAttr, TypeAttr};
use cubecl::ir::pliron::builtin::ops::ConstantOp;
use cubecl::ir::pliron::builtin::types::{IntegerType, Signedness};
use cubecl::ir::pliron::utils::apint::{APInt, bw};
use cubecl::ir::types::{PointerType, VectorType};

define_scalar!(Wide);

/// Whether the type is signed, and its bits, if it has fewer than 32.
fn narrow(kind: ElemType) -> Option<(bool, i64)> {
    let types = [(false, 8), (true, 8), (false, 16), (true, 16)];
    types.into_iter().find(|&(is_signed, bits)| integer(is_signed, bits as usize) == kind)
}

/// Does each piece of arithmetic in 32 bits, between two casts.
pub(super) fn widen_arithmetic(code: &Code) {
    code.rewrite(lower_by_width);
    let context = code.context();
    for Site { op, .. } in code.sites() {
        let dialect = Operation::get_opid(op, context).dialect.to_string();
        let sides = operands(context, op);
        let first = sides.first().and_then(|&first| number_type(context, first));
        if first.and_then(narrow).is_none() || !["math", "bitwise", "cmp"].contains(&&*dialect) {
            continue;
        }
        for position in 0..sides.len() {
            code.replace_operand(op, position, |scope, side| {
                cast_value(scope, side, widened(context, side.get_type(context)))
            });
        }
        let result = op.deref(context).get_result(0);
        let (kind, uses) = (result.get_type(context), result.uses(context));
        result.set_type(context, widened(context, kind));
        let next = cubecl::ir::pliron::linked_list::LinkedList::get_next(&*op.deref(context));
        let back = code.before(next.expect("a block has a terminator"), |scope| {
            cast_value(scope, result, kind)
        });
        uses.into_iter()
            .filter(|_| back != result)
            .for_each(|used| result.replace_use_with(context, used, &back));
    }
}

/// The operations whose results depend on the width in more than their lowest bits.
fn lower_by_width(step: &Step) -> Option<Value> {
    let kind = step.operand_type()?;
    let (is_signed, bits) = narrow(kind)?;
    step.bind_types(kind);
    step.scope.register_type::<Wide>(integer(is_signed, 32));
    let adds = step.is::<SaturatingSAddOp>() || step.is::<SaturatingUAddOp>();
    match () {
        _ if step.is::<ShiftLeftOp>() => lowered!(step, shift::<Element>[0, 1], true, bits),
        _ if step.is::<ShiftRightOp>() => lowered!(step, shift::<Element>[0, 1], false, bits),
        _ if step.is::<CountOnesOp>() => lowered!(step, count_ones::<Element, Unsigned>[0]),
        _ if step.is::<LeadingZerosBitsOp>() => {
            lowered!(step, leading_zeros::<Element, Unsigned>[0], bits as u32)
        }
        _ if step.is::<TrailingZerosBitsOp>() => {
            lowered!(step, trailing_zeros::<Element>[0], bits as u32)
        }
        _ if step.is::<ReverseBitsOp>() => lowered!(step, reverse_bits::<Element>[0], bits as u32),
        _ if adds || step.is::<SaturatingSSubOp>() || step.is::<SaturatingUSubOp>() => {
            lowered!(step, saturating::<Element>[0, 1], adds, is_signed, bits)
        }
        _ => None,
    }
}

#[cube]
fn shift<I: Int>(number: I, distance: I, #[comptime] is_left: bool, #[comptime] bits: i64) -> I {
    let within = distance & I::new(bits - 1);
    if is_left { number << within } else { number >> within }
}

#[cube]
fn count_ones<I: Int, U: Int>(number: I) -> u32 {
    u32::cast_from(U::cast_from(number)).count_ones()
}

#[cube]
fn leading_zeros<I: Int, U: Int>(number: I, #[comptime] bits: u32) -> u32 {
    u32::cast_from(U::cast_from(number)).leading_zeros() - (32 - bits)
}

#[cube]
fn trailing_zeros<I: Int>(number: I, #[comptime] bits: u32) -> u32 {
    (u32::cast_from(number) | (1u32 << bits)).trailing_zeros()
}

#[cube]
fn reverse_bits<I: Int>(number: I, #[comptime] bits: u32) -> I {
    I::cast_from(u32::cast_from(number).reverse_bits() >> (32 - bits))
}

#[cube]
fn saturating<I: Int>(
    left: I,
    right: I,
    #[comptime] adds: bool,
    #[comptime] is_signed: bool,
    #[comptime] bits: i64,
) -> I {
    let (one, other) = (i32::cast_from(left), i32::cast_from(right));
    let exact = if adds { one + other } else { one - other };
    let greatest = comptime!((1i32 << (bits - i64::from(is_signed))) - 1);
    I::cast_from(min(max(exact, comptime!(if is_signed { !greatest } else { 0 })), greatest))
}

/// The type with 32-bit integers in place of narrower ones.
fn widened(context: &Context, kind: TypeHandle) -> TypeHandle {
    let (pointer, vector, integer) = {
        let kind = kind.deref(context);
        (
            kind.downcast_ref::<PointerType>()
                .map(|pointer| (pointer.inner, pointer.address_space)),
            kind.downcast_ref::<VectorType>().map(|vector| (vector.inner, vector.vectorization)),
            kind.downcast_ref::<IntegerType>()
                .map(|integer| (integer.width(), integer.signedness())),
        )
    };
    match (pointer, vector, integer) {
        (Some((inner, space)), ..) => {
            PointerType::get(context, widened(context, inner), space).into()
        }
        (_, Some((inner, len)), _) => VectorType::get(context, widened(context, inner), len).into(),
        (.., Some((8 | 16, sign))) => IntegerType::get(context, 32, sign).into(),
        _ => kind,
    }
}

fn widened_constant(context: &Context, constant: &IntegerAttr) -> IntegerAttr {
    let sign = constant.get_type().deref(context).signedness();
    let number = if sign == Signedness::Signed {
        constant.value().to_i64()
    } else {
        constant.value().to_u64() as i64
    };
    IntegerAttr::new(IntegerType::get(context, 32, sign), APInt::from_i64(number, bw(32)))
}

/// Holds every narrow integer in 32 bits. After [`widen_arithmetic`] only casts make new ones, so
/// only casts have to wrap.
pub(super) fn widen_types(code: &Code) {
    let context = code.context();
    let is_narrow =
        |value: &Value| widened(context, value.get_type(context)) != value.get_type(context);
    code.rewrite(|step| {
        let is_cast = step.is::<CastOp>() || step.is::<ReinterpretCastOp>();
        let (is_signed, bits) =
            number_type(context, step.result().filter(|_| is_cast)?).and_then(narrow)?;
        step.bind_types(step.operand_type()?);
        step.scope.register_type::<Wide>(integer(is_signed, 32));
        // For now the uses still have the narrow type, so the casts that follow must stay.
        let wrapped = lowered!(step, wrap::<Element, Wide>[0], is_signed, 32 - bits);
        wrapped.map(|wrapped| {
            cast_value(step.scope, wrapped, step.result().expect("it has one").get_type(context))
        })
    });
    for Site { op, .. } in code.sites() {
        let mut values = Vec::from_iter(op.deref(context).results());
        values.extend(
            Operation::get_op::<RangeLoopOp>(op, context).map(|range| range.iter_var(context)),
        );
        if let Some(switch) = Operation::get_op::<SwitchOp>(op, context)
            && let cases = switch.cases_values(context)
            && cases.iter().any(|case| case.get_type().deref(context).width() < 32)
        {
            switch
                .set_attr_cases(context, cases.iter().map(|case| widened_constant(context, case)));
        }
        for value in values.into_iter().filter(is_narrow) {
            let kind = widened(context, value.get_type(context));
            value.set_type(context, kind);
            if let Some(variable) = Operation::get_op::<DeclareVariableOp>(op, context) {
                variable.set_value_ty(context, TypeAttr::new(kind.unwrap_ptr(context)));
                variable.set_initializer(
                    context,
                    Box::new(ZeroAttr::new(kind.unwrap_ptr(context))) as AttrObj,
                );
            } else if let Some(constant) = Operation::get_op::<ConstantOp>(op, context) {
                let old = constant.get_attr_builtin_constant_value(context).map(|old| old.clone());
                let number = old.as_ref().and_then(|old| old.downcast_ref::<IntegerAttr>());
                let new = number.map_or_else(
                    || ZeroAttr::new(kind).into(),
                    |old| widened_constant(context, old).into(),
                );
                constant.set_attr_builtin_constant_value(context, new);
            }
        }
    }
}

/// Drops the top bits, and fills them with zeros or with the sign.
#[cube]
fn wrap<S: CubePrimitive, W: Int>(
    number: S,
    #[comptime] is_signed: bool,
    #[comptime] dropped: i64,
) -> W {
    shift_right::<W>(W::cast_from(number) << W::new(dropped), W::new(dropped), is_signed, 32i64)
}
