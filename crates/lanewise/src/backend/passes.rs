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

/// In each operation of type `T`, replaces an operand by what `make` computes just before it.
fn replace_operand<T: Op>(
    definition: &KernelDefinition,
    position: usize,
    make: impl Fn(&Scope, T, Value) -> Value,
) {
    let root = definition.body.state().module.get_operation();
    let mut found = Vec::new();
    visit_all_ops_of_type::<T, _>(definition.body.ctx(), &mut found, root, |_, found, op| {
        found.push(op)
    });
    for op in found {
        let (operation, context) = (op.get_operation(), definition.body.ctx_mut());
        let operand = operation.deref(context).get_operand(position);
        let mut inserter = IRInserter::<DummyListener>::new_before_operation(operation);
        let scope = Scope::from_context_and_inserter(context, &mut inserter);
        let replacement = make(&scope, op, operand);
        Operation::replace_operand(operation, scope.ctx(), position, replacement);
    }
}
