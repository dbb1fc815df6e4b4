//! Changes to a kernel's IR before CubeCL compiles it.

use crate::cube::*;
use cubecl::ir::dialect::math::{FRemOp, SRemOp, URemOp};
use cubecl::ir::dialect::memory::IndexOp;
use cubecl::ir::dialect::vector::{VectorExtractDynamicOp, VectorInsertDynamicOp};
use cubecl::ir::interfaces::TypedExt;
use cubecl::ir::pliron::irbuild::{inserter::IRInserter, listener::DummyListener};
use cubecl::ir::prelude::{Op, Operation, Typed, Value, visit_all_ops_of_type};
use cubecl::ir::types::ArrayType;

define_scalar!(Element);
define_size!(Components);

/// Holds a user's indices within their arrays and vectors, as wgpu does for WGSL.
///
/// Buffers need no such pass: a user's kernel reaches them only through checked views.
#[cfg_attr(not(any(feature = "cuda", feature = "cubecl")), allow(dead_code))]
pub(super) fn clamp_indices(definition: &KernelDefinition) {
    let clamp = |scope: &Scope, index: Value, len| {
        clamp_index::expand(scope, index.into(), len).read_value(scope)
    };
    replace_operand(definition, 1, |scope, op: IndexOp, index| {
        let context = scope.ctx();
        let indexed = op.base(context).get_type(context).unwrap_ptr(context);
        let len = indexed.deref(context).downcast_ref::<ArrayType>().map(|array| array.length);
        len.map_or(index, |len| clamp(scope, index, len))
    });
    replace_operand(definition, 1, |scope, op: VectorExtractDynamicOp, index| {
        clamp(scope, index, op.vector(scope.ctx()).vector_size(scope.ctx()))
    });
    replace_operand(definition, 2, |scope, op: VectorInsertDynamicOp, index| {
        clamp(scope, index, op.vector(scope.ctx()).vector_size(scope.ctx()))
    });
}

#[cube]
fn clamp_index(index: usize, #[comptime] len: usize) -> usize {
    // In 32 bits the minimum is one instruction.
    let narrow = index as u32;
    min(narrow, comptime!(len.saturating_sub(1) as u32)) as usize
}

/// CubeCL 0.11.4 simplifies `x % 1` to `x`. So where the divisor is 1, the dividend is made the
/// right answer. For any other constant divisor the change folds away.
pub(super) fn mend_remainders(definition: &KernelDefinition) {
    let whole = |scope: &Scope, dividend: Value, divisor: Value| {
        scope.register_value_type::<Element, Components>(dividend);
        integer_dividend::expand::<Element, Components>(scope, dividend.into(), divisor.into())
            .read_value(scope)
    };
    replace_operand(definition, 0, |scope, op: URemOp, dividend| {
        whole(scope, dividend, op.rhs(scope.ctx()))
    });
    replace_operand(definition, 0, |scope, op: SRemOp, dividend| {
        whole(scope, dividend, op.rhs(scope.ctx()))
    });
    replace_operand(definition, 0, |scope, op: FRemOp, dividend| {
        scope.register_value_type::<Element, Components>(dividend);
        let divisor = op.rhs(scope.ctx());
        float_dividend::expand::<Element, Components>(scope, dividend.into(), divisor.into())
            .read_value(scope)
    });
}

#[cube]
fn integer_dividend<T: Numeric, N: Size>(
    dividend: Vector<T, N>,
    divisor: Vector<T, N>,
) -> Vector<T, N> {
    select_many(divisor.equal(&Vector::from_int(1)), Vector::from_int(0), dividend)
}

#[cube]
fn float_dividend<T: Float, N: Size>(
    dividend: Vector<T, N>,
    divisor: Vector<T, N>,
) -> Vector<T, N> {
    select_many(divisor.equal(&Vector::from_int(1)), dividend - dividend.trunc(), dividend)
}

/// CubeCL 0.11.4 has no CUDA for `==` and `!=` on `bool`s, so they are compared as numbers.
#[cfg(feature = "cuda")]
pub(super) fn mend_bool_comparisons(definition: &KernelDefinition) {
    use cubecl::ir::dialect::cmp::{BoolEqualOp, BoolNotEqualOp};
    let replace = |scope: &Scope,
                   operation: cubecl::ir::pliron::context::Ptr<Operation>,
                   if_equal| {
        let [left, right] = [0, 1].map(|i| operation.deref(scope.ctx()).get_operand(i));
        scope.register_value_type::<Element, Components>(left);
        let new = compare_bools::expand::<Components>(scope, left.into(), right.into(), if_equal);
        let (old, new) = (operation.deref(scope.ctx()).get_result(0), new.read_value(scope));
        old.replace_all_uses_with(scope.ctx(), &new);
    };
    before_each(definition, |scope, op: BoolEqualOp| replace(scope, op.get_operation(), true));
    before_each(definition, |scope, op: BoolNotEqualOp| replace(scope, op.get_operation(), false));
}

#[cfg(feature = "cuda")]
#[cube]
fn compare_bools<N: Size>(
    left: Vector<bool, N>,
    right: Vector<bool, N>,
    #[comptime] if_equal: bool,
) -> Vector<bool, N> {
    let (left, right) = (Vector::<u32, N>::cast_from(left), Vector::<u32, N>::cast_from(right));
    if if_equal { left.equal(&right) } else { left.not_equal(&right) }
}

/// In each operation of type `T`, replaces an operand by what `make` computes just before it.
fn replace_operand<T: Op>(
    definition: &KernelDefinition,
    position: usize,
    make: impl Fn(&Scope, T, Value) -> Value,
) {
    before_each(definition, |scope, op: T| {
        let operation = op.get_operation();
        let operand = operation.deref(scope.ctx()).get_operand(position);
        let replacement = make(scope, op, operand);
        Operation::replace_operand(operation, scope.ctx(), position, replacement);
    });
}

/// Gives `change` each operation of type `T`, and a scope that adds code just before it.
fn before_each<T: Op>(definition: &KernelDefinition, change: impl Fn(&Scope, T)) {
    let root = definition.body.state().module.get_operation();
    let mut found = Vec::new();
    visit_all_ops_of_type::<T, _>(definition.body.ctx(), &mut found, root, |_, found, op| {
        found.push(op)
    });
    for op in found {
        let mut inserter = IRInserter::<DummyListener>::new_before_operation(op.get_operation());
        change(&Scope::from_context_and_inserter(definition.body.ctx_mut(), &mut inserter), op);
    }
}
