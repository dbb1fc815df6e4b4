//! Holds a user's indices within their arrays on CUDA, as wgpu does for WGSL.
//!
//! Buffers need no such pass: a user's kernel reaches them only through checked views.

use crate::cube::*;
use cubecl::ir::dialect::memory::IndexOp;
use cubecl::ir::dialect::vector::{VectorExtractDynamicOp, VectorInsertDynamicOp};
use cubecl::ir::interfaces::TypedExt;
use cubecl::ir::pliron::irbuild::{inserter::IRInserter, listener::DummyListener};
use cubecl::ir::prelude::{Context, Op, Operation, Ptr, Typed, visit_all_ops_of_type};
use cubecl::ir::types::ArrayType;

/// An operation, the position of its index among its operands, and the length that it indexes.
type Access = (Ptr<Operation>, usize, usize);

pub(super) fn clamp_indices(definition: &KernelDefinition) {
    let root = definition.body.state().module.get_operation();
    for (operation, operand, len) in accesses(definition.body.ctx(), root) {
        let context = definition.body.ctx_mut();
        let index = operation.deref(context).get_operand(operand);
        let mut inserter = IRInserter::<DummyListener>::new_before_operation(operation);
        let scope = Scope::from_context_and_inserter(context, &mut inserter);
        let clamped = clamp_index::expand(&scope, index.into(), len).read_value(&scope);
        Operation::replace_operand(operation, scope.ctx(), operand, clamped);
    }
}

fn accesses(context: &Context, root: Ptr<Operation>) -> Vec<Access> {
    let mut found = Vec::new();
    visit_all_ops_of_type::<IndexOp, _>(context, &mut found, root, |context, found, op| {
        let indexed = op.base(context).get_type(context).unwrap_ptr(context);
        if let Some(array) = indexed.deref(context).downcast_ref::<ArrayType>() {
            found.push((op.get_operation(), 1, array.length));
        }
    });
    visit_all_ops_of_type::<VectorExtractDynamicOp, _>(
        context,
        &mut found,
        root,
        |context, found, op| {
            found.push((op.get_operation(), 1, op.vector(context).vector_size(context)));
        },
    );
    visit_all_ops_of_type::<VectorInsertDynamicOp, _>(
        context,
        &mut found,
        root,
        |context, found, op| {
            found.push((op.get_operation(), 2, op.vector(context).vector_size(context)));
        },
    );
    found
}

#[cube]
fn clamp_index(index: usize, #[comptime] len: usize) -> usize {
    // In 32 bits the minimum is one instruction.
    let narrow = index as u32;
    min(narrow, comptime!(len.saturating_sub(1) as u32)) as usize
}
