//! Walking and rewriting CubeCL's IR.

use crate::compile::marks::{Mark, Marks, Place, Role};
use crate::cube::*;
use cubecl::ir::dialect::vector::{CompositeConstructOp, CompositeExtractOp};
pub(super) use cubecl::ir::interfaces::TypedExt;
pub(super) use cubecl::ir::pliron::context::{Context, Ptr};
use cubecl::ir::pliron::irbuild::inserter::IRInserter;
use cubecl::ir::pliron::irbuild::listener::DummyListener;
use cubecl::ir::pliron::linked_list::ContainsLinkedList;
pub(super) use cubecl::ir::pliron::r#type::TypeHandle;
pub(super) use cubecl::ir::prelude::{Op, Operation, Typed, Value};
use cubecl::ir::types::PointerType;
use cubecl::ir::{AddressSpace, FloatKind, IntKind, UIntKind};

// The types that a pass's own `#[cube]` functions are called with. `Step::bind_types` sets them.
define_scalar!(pub(super) Element);
define_scalar!(pub(super) Unsigned);
define_size!(pub(super) Components);

/// A kernel's IR, and the marks of its expansion.
pub(super) struct Code<'a> {
    pub definition: &'a KernelDefinition,
    pub marks: &'a Marks,
}

/// An operation of a user's code.
#[derive(Clone, Copy)]
pub(super) struct Site {
    pub op: Ptr<Operation>,
    pub role: Role,
    pub place: Place,
}

impl Site {
    pub fn refusal(&self, reason: &str) -> String {
        self.place.map_or(reason.into(), |place| format!("{place}: {reason}"))
    }
}

/// An operation, and a scope that adds code just before it.
pub(super) struct Step<'a> {
    pub op: Ptr<Operation>,
    pub scope: &'a Scope,
    pub role: Role,
}

/// The operations in each region of `op`.
pub(super) fn regions(context: &Context, op: Ptr<Operation>) -> Vec<Vec<Ptr<Operation>>> {
    let operations = |region: Ptr<_>| {
        let blocks = cubecl::ir::pliron::region::Region::iter(&region.deref(context), context);
        blocks.flat_map(|block| Vec::from_iter(block.deref(context).iter(context))).collect()
    };
    op.deref(context).regions().map(operations).collect()
}

pub(super) fn operands(context: &Context, op: Ptr<Operation>) -> Vec<Value> {
    op.deref(context).operands().collect()
}

/// The operation that gives `value`, if it is a `T`.
pub(super) fn made_by<T: Op>(context: &Context, value: Value) -> Option<T> {
    Operation::get_op(value.defining_op()?, context)
}

/// Where a pointer points, and at what.
pub(super) fn pointee(context: &Context, value: Value) -> Option<(AddressSpace, TypeHandle)> {
    let kind = value.get_type(context).deref(context);
    kind.downcast_ref::<PointerType>().map(|pointer| (pointer.address_space, pointer.inner))
}

/// The type of a number, or of a vector's components. Pointers and arrays have none.
pub(in crate::compile) fn number_type(context: &Context, value: Value) -> Option<ElemType> {
    let kind = value.get_type(context);
    let scalar =
        if kind.is_vector(context) { kind.scalar_ty(context) } else { kind }.deref(context);
    let scalar =
        cubecl::ir::pliron::r#type::type_cast::<dyn cubecl::ir::interfaces::ScalarType>(&*scalar)?;
    Some(scalar.elem_type(context))
}

pub(super) fn is_integer(kind: ElemType) -> bool {
    matches!(kind, ElemType::Int(_) | ElemType::UInt(_) | ElemType::Index)
}

/// Whether it is `f32` or `f64`.
pub(super) fn is_float(kind: ElemType) -> bool {
    matches!(kind, ElemType::Float(FloatKind::F32 | FloatKind::F64))
}

/// The integer type of this sign and this many bits.
pub(super) fn integer(is_signed: bool, bits: usize) -> ElemType {
    let (signed, unsigned) = match bits {
        8 => (IntKind::I8, UIntKind::U8),
        16 => (IntKind::I16, UIntKind::U16),
        32 => (IntKind::I32, UIntKind::U32),
        _ => (IntKind::I64, UIntKind::U64),
    };
    if is_signed { ElemType::Int(signed) } else { ElemType::UInt(unsigned) }
}

impl Code<'_> {
    pub fn context(&self) -> &Context {
        self.definition.body.ctx()
    }

    pub fn root(&self) -> Ptr<Operation> {
        self.definition.body.state().module.get_operation()
    }

    /// Every operation, each before those within it.
    pub fn all(&self) -> Vec<Ptr<Operation>> {
        let (mut found, mut waiting) = (Vec::new(), vec![self.root()]);
        while let Some(op) = waiting.pop() {
            found.push(op);
            waiting.extend(regions(self.context(), op).into_iter().flatten().rev());
        }
        found
    }

    /// The operations of users' code, with those of the collectives that it calls.
    pub fn sites(&self) -> Vec<Site> {
        let (mut roles, mut place) = (Vec::new(), None);
        let site = |op| {
            match self.marks.table.get(&op) {
                Some(&Mark::Enter(role)) => roles.push(role),
                Some(Mark::Leave) => _ = roles.pop(),
                Some(&Mark::At(now)) => place = now,
                Some(Mark::Follow { .. }) => {}
                None => return roles.last().map(|&role| Site { op, role, place }),
            }
            None
        };
        let all = if self.marks.table.is_empty() { Vec::new() } else { self.all() };
        all.into_iter().filter_map(site).collect()
    }

    /// Gives `build` a scope that adds code just before `op`.
    pub fn before<T>(&self, op: Ptr<Operation>, build: impl FnOnce(&Scope) -> T) -> T {
        let mut inserter = IRInserter::<DummyListener>::new_before_operation(op);
        build(&Scope::from_context_and_inserter(self.definition.body.ctx_mut(), &mut inserter))
    }

    /// Replaces each operation of users' code for which `lower` gives a value.
    pub fn rewrite(&self, lower: impl Fn(&Step) -> Option<Value>) {
        for Site { op, role, .. } in self.sites() {
            if let Some(new) = self.before(op, |scope| lower(&Step { op, scope, role })) {
                self.replace(op, new);
            }
        }
    }

    pub fn replace(&self, op: Ptr<Operation>, new: Value) {
        let old = op.deref(self.context()).get_result(0);
        old.replace_all_uses_with(self.context(), &new);
        self.erase(op);
    }

    pub fn erase(&self, op: Ptr<Operation>) {
        Operation::erase(op, self.definition.body.ctx_mut());
    }

    /// Replaces an operand by what `make` computes from it just before the operation.
    pub fn replace_operand(
        &self,
        op: Ptr<Operation>,
        position: usize,
        make: impl FnOnce(&Scope, Value) -> Value,
    ) {
        let old = op.deref(self.context()).get_operand(position);
        let new = self.before(op, |scope| make(scope, old));
        Operation::replace_operand(op, self.context(), position, new);
    }
}

impl Step<'_> {
    pub fn is<T: Op>(&self) -> bool {
        Operation::is_op::<T>(self.op, self.scope.ctx())
    }

    /// The operation's one result, if it has that.
    pub fn result(&self) -> Option<Value> {
        let op = self.op.deref(self.scope.ctx());
        (op.get_num_results() == 1).then(|| op.get_result(0))
    }

    /// The type of the first operand, if that is a number or a vector.
    pub fn operand_type(&self) -> Option<ElemType> {
        let context = self.scope.ctx();
        number_type(context, self.op.deref(context).operands().next()?)
    }

    /// The number of bits in a type. That of `usize` depends on the language.
    pub fn bits(&self, kind: ElemType) -> usize {
        if kind == ElemType::Bool {
            return 1;
        }
        self.scope.register_type::<Element>(kind);
        Element::__expand_size_bits(self.scope)
    }

    /// Makes [`Element`] stand for `kind`, and [`Unsigned`] for the unsigned integer of its size.
    pub fn bind_types(&self, kind: ElemType) {
        let unsigned = if kind == ElemType::Index { kind } else { integer(false, self.bits(kind)) };
        self.scope.register_type::<Element>(kind);
        self.scope.register_type::<Unsigned>(unsigned);
    }

    /// Works the result out from the operands, for a vector component by component.
    pub fn by_component(&self, lower: impl Fn(&[Value]) -> Value) -> Option<Value> {
        let (scope, kind) = (self.scope, self.result()?.get_type(self.scope.ctx()));
        let operands = operands(scope.ctx(), self.op);
        if !kind.is_vector(scope.ctx()) {
            return Some(lower(&operands));
        }
        let component = |position| {
            let extract = |&operand: &Value| match operand.is_vector(scope.ctx()) {
                true => scope.register_with_result(&CompositeExtractOp::new(
                    scope.ctx_mut(),
                    operand,
                    position,
                )),
                false => operand,
            };
            lower(&Vec::from_iter(operands.iter().map(extract)))
        };
        let components = (0..kind.vector_size(scope.ctx())).map(component).collect();
        Some(scope.register_with_result(&CompositeConstructOp::new(
            scope.ctx_mut(),
            kind,
            components,
        )))
    }
}

/// Lowers a step by a `#[cube]` function, which takes its operands and then any further arguments.
macro_rules! lowered {
    ($step:ident, $function:ident $(::<$($kind:ty),*>)? [$($operand:literal),*] $(, $argument:expr)*) => {
        $step.by_component(|_operands| {
            $function::expand$(::<$($kind),*>)?($step.scope, $(_operands[$operand].into(),)* $($argument),*)
                .read_value($step.scope)
        })
    };
}
pub(super) use lowered;
