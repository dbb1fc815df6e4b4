//! What a user's code may not do, because it cannot be bounded or the device cannot run it.

use super::Language;
use super::ir::*;
use crate::compile::Arithmetic;
use crate::compile::marks::Role;
use crate::cube::*;
use cubecl::ir::dialect::general::{ReadBuiltinOp, ReinterpretCastOp};
use cubecl::ir::dialect::memory::DeclareVariableOp;
use cubecl::ir::types::ArrayType;
use cubecl::ir::{AddressSpace, FloatKind};

pub(super) fn check(code: &Code, arithmetic: Arithmetic, language: Language) -> Result<(), String> {
    let context = code.context();
    code.sites().iter().try_for_each(|site| {
        let results = Vec::from_iter(site.op.deref(context).results());
        let reason = of_operation(context, site).or_else(|| {
            results.into_iter().find_map(|result| of_type(context, result, arithmetic, language))
        });
        reason.map_or(Ok(()), |reason| Err(site.refusal(reason)))
    })
}

fn of_operation(context: &Context, &Site { op, role, .. }: &Site) -> Option<&'static str> {
    let dialect = Operation::get_opid(op, context).dialect.to_string();
    let declared = Operation::get_op::<DeclareVariableOp>(op, context);
    let is_shared =
        declared.is_some_and(|variable| variable.addr_space(context).0 == AddressSpace::Shared);
    let is_function = matches!(role, Role::Function | Role::Decision);
    if ["matrix", "matrix_spirv", "tma", "barrier"].contains(&&*dialect) {
        Some(
            "matrix instructions and asynchronous copies reach memory with no check, and are not supported",
        )
    } else if is_function
        && (dialect == "plane"
            || dialect == "sync"
            || is_shared
            || Operation::is_op::<ReadBuiltinOp>(op, context))
    {
        Some(
            "an operator, map, key, order or predicate may depend only on its arguments, and not on its thread or group",
        )
    } else if role == Role::Thread && is_shared {
        Some("a node of single threads has no shared memory, since it cannot wait for its group")
    } else if Operation::is_op::<ReinterpretCastOp>(op, context)
        && operands(context, op)[0].is_ptr(context)
    {
        Some("memory cannot be seen as another type: read it, and reinterpret the value")
    } else {
        None
    }
}

fn of_type(
    context: &Context,
    value: Value,
    arithmetic: Arithmetic,
    language: Language,
) -> Option<&'static str> {
    if let Some((space, inner)) = pointee(context, value) {
        let len = inner.deref(context).downcast_ref::<ArrayType>().map(|array| array.length);
        let is_narrow = inner
            .try_get_scalar_ty(context)
            .is_some_and(|scalar| scalar.is_int(context) && scalar.size(context) < 4);
        let is_plain = len.is_none() && space == AddressSpace::Local;
        return match len {
            Some(0) => Some("an array has at least one item"),
            _ if is_narrow && !is_plain && language == Language::Wgsl => {
                Some("on wgpu, arrays and shared memory cannot hold integers of 8 or 16 bits")
            }
            _ => None,
        };
    }
    match number_type(context, value)? {
        ElemType::Float(FloatKind::F64) if !arithmetic.float64 => {
            Some("the device has no f64 arithmetic")
        }
        kind if !arithmetic.int64 && [integer(true, 64), integer(false, 64)].contains(&kind) => {
            Some("the device has no 64-bit integer arithmetic")
        }
        _ => None,
    }
}
