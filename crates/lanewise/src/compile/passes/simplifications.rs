//! Gets round faults of CubeCL 0.11.4 that the library's own kernels meet too.

use super::Language;
use super::ir::*;
use crate::cube::*;
use cubecl::ir::dialect::cmp::{BoolEqualOp, BoolNotEqualOp};
use cubecl::ir::dialect::math::URemOp;

pub(super) fn avoid(code: &Code, language: Language) {
    let context = code.context();
    for op in code.all() {
        let is_equal = Operation::is_op::<BoolEqualOp>(op, context);
        if Operation::is_op::<URemOp>(op, context) {
            // It simplifies `x % 1` to `x`. So where the divisor is 1, the dividend is made the
            // right answer. For any other constant divisor the change folds away.
            let divisor = operands(context, op)[1];
            code.replace_operand(op, 0, |scope, dividend| {
                scope.register_value_type::<Element, Components>(dividend);
                dividend_for::expand::<Element, Components>(scope, dividend.into(), divisor.into())
                    .read_value(scope)
            });
        } else if language == Language::Cuda
            && (is_equal || Operation::is_op::<BoolNotEqualOp>(op, context))
        {
            // It has no CUDA for comparing `bool`s, so they are compared as numbers.
            let sides = operands(context, op);
            let new = code.before(op, |scope| {
                scope.register_value_type::<Element, Components>(sides[0]);
                compare_bools::expand::<Components>(
                    scope,
                    sides[0].into(),
                    sides[1].into(),
                    is_equal,
                )
                .read_value(scope)
            });
            code.replace(op, new);
        }
    }
}

#[cube]
fn dividend_for<T: Numeric, N: Size>(
    dividend: Vector<T, N>,
    divisor: Vector<T, N>,
) -> Vector<T, N> {
    select_many(divisor.equal(&Vector::from_int(1)), Vector::from_int(0), dividend)
}

#[cube]
fn compare_bools<N: Size>(
    left: Vector<bool, N>,
    right: Vector<bool, N>,
    #[comptime] if_equal: bool,
) -> Vector<bool, N> {
    let (left, right) = (Vector::<u32, N>::cast_from(left), Vector::<u32, N>::cast_from(right));
    if if_equal { left.equal(&right) } else { left.not_equal(&right) }
}
