//! Keeps a user's code within its arrays and vectors.
//!
//! Buffers need no pass, since that code reaches them only through checked views.

use super::ir::*;
use crate::cube::*;
use cubecl::ir::AddressSpace;
use cubecl::ir::attributes::ZeroAttr;
use cubecl::ir::dialect::memory::{CopyOp, DeclareVariableOp, IndexOp, LoadOp, StoreOp};
use cubecl::ir::dialect::vector::{VectorExtractDynamicOp, VectorInsertDynamicOp};
use cubecl::ir::pliron::attribute::AttrObj;
use cubecl::ir::types::ArrayType;

/// Makes a bulk copy a loop over its items, so that each of its indices is clamped.
pub(super) fn split_copies(code: &Code) -> Result<(), String> {
    let context = code.context();
    for site in code.sites() {
        let Some(copy) = Operation::get_op::<CopyOp>(site.op, context) else { continue };
        let len = copy.len(context).0;
        if len == 1 {
            continue;
        }
        let [Some(from), Some(to)] = [copy.source(context), copy.destination(context)]
            .map(|first| made_by::<IndexOp>(context, first))
        else {
            return Err(site.refusal("a bulk copy goes from one array to another"));
        };
        code.before(site.op, |scope| {
            RangeExpand::<usize>::new(0usize.into(), len.into()).expand(
                scope,
                &mut |scope, position| {
                    let item = |first: IndexOp| {
                        let index =
                            position.__expand_add_method(scope, first.index(context).into());
                        let (base, index) = (first.base(context), index.read_value(scope));
                        scope.register_with_result(&IndexOp::maybe_checked(
                            scope.ctx_mut(),
                            base,
                            index,
                            false,
                        ))
                    };
                    let (from, to) = (item(from), item(to));
                    let value = scope.register_with_result(&LoadOp::new(scope.ctx_mut(), from));
                    scope.register(&StoreOp::new(scope.ctx_mut(), to, value));
                },
            );
        });
        code.erase(site.op);
    }
    Ok(())
}

pub(super) fn hold(code: &Code) {
    let context = code.context();
    for Site { op, .. } in code.sites() {
        let clamp = |position, len| {
            code.replace_operand(op, position, |scope, index| {
                clamp_index::expand(scope, index.into(), len).read_value(scope)
            });
        };
        if let Some(access) = Operation::get_op::<IndexOp>(op, context) {
            let indexed = access.base(context).get_type(context).unwrap_ptr(context);
            let len = indexed.deref(context).downcast_ref::<ArrayType>().map(|array| array.length);
            len.into_iter().for_each(|len| clamp(1, len));
        } else if let Some(access) = Operation::get_op::<VectorExtractDynamicOp>(op, context) {
            clamp(1, access.vector(context).vector_size(context));
        } else if let Some(access) = Operation::get_op::<VectorInsertDynamicOp>(op, context) {
            clamp(2, access.vector(context).vector_size(context));
        } else if let Some(variable) = Operation::get_op::<DeclareVariableOp>(op, context)
            && let Some(kind) = unset_vector(context, variable)
        {
            // In C++, an unset component may differ between its check against a bound and its use.
            variable.set_initializer(context, Box::new(ZeroAttr::new(kind)) as AttrObj);
        }
    }
}

/// The type of a local vector with no initial value.
fn unset_vector(context: &Context, variable: DeclareVariableOp) -> Option<TypeHandle> {
    let kind = variable.value_ty(context).get_type(context);
    let is_local = variable.addr_space(context).0 == AddressSpace::Local;
    (is_local && variable.initializer(context).is_none() && kind.is_vector(context)).then_some(kind)
}

#[cube]
fn clamp_index(index: usize, #[comptime] len: usize) -> usize {
    // In 32 bits the minimum is one instruction.
    let narrow = index as u32;
    min(narrow, comptime!(len.saturating_sub(1) as u32)) as usize
}
