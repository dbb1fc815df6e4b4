//! Zeroes a user's shared memory before each run of its body, so that no backend shows it junk, and
//! no tile sees what an earlier one left.

use super::ir::*;
use crate::compile::marks::{Mark, Role};
use crate::cube::*;
use cubecl::ir::AddressSpace;
use cubecl::ir::attributes::ZeroAttr;
use cubecl::ir::dialect::atomic::AtomicStoreOp;
use cubecl::ir::dialect::memory::{DeclareVariableOp, IndexOp, StoreOp};
use cubecl::ir::pliron::builtin::ops::ConstantOp;
use cubecl::ir::types::{ArrayType, AtomicType};

pub(super) fn zero(code: &Code, threads: u32) {
    let context = code.context();
    let declared = |site: &Site| Operation::get_op::<DeclareVariableOp>(site.op, context);
    let mut variables = Vec::from_iter(code.sites().iter().filter_map(declared));
    variables.retain(|variable| variable.addr_space(context).0 == AddressSpace::Shared);
    let is_start = |(_, mark): &(_, &Mark)| matches!(mark, Mark::Enter(Role::Group));
    let Some((&start, _)) =
        code.marks.table.iter().find(is_start).filter(|_| !variables.is_empty())
    else {
        return;
    };
    for variable in &variables {
        variable.get_operation().unlink(context);
        variable.get_operation().insert_before(context, start);
    }
    code.before(start, |scope| {
        for variable in variables {
            let whole = variable.get_operation().deref(context).get_result(0);
            let kind = variable.value_ty(context).get_type(context);
            let len = kind.deref(context).downcast_ref::<ArrayType>().map(|array| array.length);
            let thread = usize::__expand_cast_from(scope, UNIT_POS_X::expand(scope));
            let own = range_stepped::expand(
                scope,
                thread,
                len.unwrap_or(1).into(),
                (threads as usize).into(),
            );
            own.expand(scope, &mut |scope, index| {
                let index = index.read_value(scope);
                let item = |_| {
                    scope.register_with_result(&IndexOp::maybe_checked(
                        scope.ctx_mut(),
                        whole,
                        index,
                        false,
                    ))
                };
                store_zero(scope, len.map_or(whole, item));
            });
        }
        // All of it is zero before any thread uses it.
        sync_cube::expand(scope);
    });
}

fn store_zero(scope: &Scope, pointer: Value) {
    let kind = pointer.get_type(scope.ctx()).unwrap_ptr(scope.ctx());
    let within_atomic =
        kind.deref(scope.ctx()).downcast_ref::<AtomicType>().map(|atomic| atomic.inner);
    let zero =
        ConstantOp::new(scope.ctx_mut(), Box::new(ZeroAttr::new(within_atomic.unwrap_or(kind))));
    let zero = scope.register_with_result(&zero);
    match within_atomic {
        Some(_) => scope.register(&AtomicStoreOp::new(scope.ctx_mut(), pointer, zero)),
        None => scope.register(&StoreOp::new(scope.ctx_mut(), pointer, zero)),
    }
}
