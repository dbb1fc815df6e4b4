//! Values that are nothing but numbers, and where they lie when a kernel indexes them.
//!
//! CubeCL's arrays hold one type of number. So structs in memory lie in an array for each type that
//! they have, and a struct on the device is a bundle of pointers into those.

use crate::cube::*;
use cubecl::ir::ExpandValue;
use cubecl::ir::dialect::memory::IndexOp;
use cubecl::ir::interfaces::TypedExt;
use cubecl::ir::pliron::operation::Operation;
use cubecl::ir::pliron::r#type::{TypeHandle, Typed};
use cubecl::ir::pliron::value::Value;
use cubecl::ir::types::ArrayType;

pub type EachNumber<'a> = &'a mut dyn FnMut(ExpandValue) -> ExpandValue;

/// The device's twin of a number, or of a struct, a tuple or an array of such.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot copy `{Self}`, or keep it in an array",
    note = "that takes a number, or a struct, a tuple or an array of such"
)]
pub trait Plain: Copy {
    /// Replaces each number, in the order of the fields. Unless `stride` is 0, the new ones of each type
    /// are elements of one array, that far apart.
    fn map(self, stride: usize, each: EachNumber) -> Self;

    /// New variables for a value like this one.
    fn variable(self, scope: &Scope) -> Self;
}

impl<T: CubePrimitive> Plain for NativeExpand<T> {
    fn map(self, _: usize, each: EachNumber) -> Self {
        each(self.expand).into()
    }

    fn variable(self, scope: &Scope) -> Self {
        scope.create_local_mut(T::__expand_as_type(scope), None).into()
    }
}

macro_rules! tuples {
    ($(($($part:ident $field:tt),*))*) => {$(
        #[allow(unused_variables, clippy::unused_unit)]
        impl<$($part: Plain),*> Plain for ($($part,)*) {
            fn map(self, stride: usize, each: EachNumber) -> Self {
                ($(self.$field.map(stride, each),)*)
            }

            fn variable(self, scope: &Scope) -> Self {
                ($(self.$field.variable(scope),)*)
            }
        }
    )*};
}

tuples!(() (A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));

pub(super) fn numbers(value: impl Plain) -> Vec<ExpandValue> {
    let mut numbers = Vec::new();
    value.map(0, &mut |number| *numbers.push_mut(number));
    numbers
}

/// All is read before any is written, since the two may overlap.
pub fn assign<T: Plain>(scope: &Scope, target: T, value: T) {
    let values = Vec::from_iter(numbers(value).iter().map(|number| number.read_value(scope)));
    for (target, value) in numbers(target).into_iter().zip(values) {
        assign::expand_element(scope, value.into(), target);
    }
}

fn type_of(scope: &Scope, number: ExpandValue) -> TypeHandle {
    let kind = number.value(scope).get_type(scope.ctx());
    if kind.is_ptr(scope.ctx()) { kind.unwrap_ptr(scope.ctx()) } else { kind }
}

/// How many numbers of each type a value has.
fn counts(scope: &Scope, value: impl Plain) -> Vec<(TypeHandle, usize)> {
    let mut counts = Vec::<(TypeHandle, usize)>::new();
    for kind in numbers(value).into_iter().map(|number| type_of(scope, number)) {
        match counts.iter_mut().find(|count| count.0 == kind) {
            Some(count) => count.1 += 1,
            None => counts.push((kind, 1)),
        }
    }
    counts
}

fn element(scope: &Scope, array: Value, index: NativeExpand<usize>) -> ExpandValue {
    let index = index.read_value(scope);
    scope.register_with_result(&IndexOp::maybe_checked(scope.ctx_mut(), array, index, false)).into()
}

/// Arrays with room for `len` values. The same field of neighbouring values lies side by side, so
/// neighbouring threads meet no bank conflicts.
#[derive(Clone)]
pub struct Memory<T> {
    example: T,
    len: usize,
    arrays: Vec<(TypeHandle, Value)>,
}

impl<T: Plain> Memory<T> {
    /// Room for one value, which only its thread sees.
    pub(super) fn local(scope: &Scope, example: T) -> Self {
        Self::new(scope, example, 1, |kind| scope.create_local_mut(kind, None))
    }

    pub(crate) fn shared(scope: &Scope, example: T, len: usize) -> Self {
        Self::new(scope, example, len, |kind| scope.create_shared(kind, None))
    }

    fn new(scope: &Scope, example: T, len: usize, declare: impl Fn(TypeHandle) -> Value) -> Self {
        let array =
            |(kind, count)| (kind, declare(ArrayType::get(scope.ctx(), kind, count * len).into()));
        Self { example, len, arrays: counts(scope, example).into_iter().map(array).collect() }
    }

    /// Pointers to one value, or to the last for an index past the end.
    pub(crate) fn at(&self, scope: &Scope, index: NativeExpand<usize>) -> T {
        let (index, mut taken) = (clamped(scope, index, self.len), vec![0; self.arrays.len()]);
        self.example.map(self.len, &mut |number| {
            let kind = type_of(scope, number);
            let array =
                self.arrays.iter().position(|array| array.0 == kind).expect("it was counted");
            taken[array] += self.len;
            element(scope, self.arrays[array].1, plus(scope, index, taken[array] - self.len))
        })
    }
}

/// Pointers to the value `steps` after `first`, in an array of such whose numbers are `stride` apart.
pub(super) fn later<T: Plain>(
    scope: &Scope,
    first: T,
    steps: NativeExpand<usize>,
    stride: usize,
) -> T {
    let counts = counts(scope, first);
    first.map(stride, &mut |number| {
        let (context, kind) = (scope.ctx(), type_of(scope, number));
        let count = counts.iter().find(|count| count.0 == kind).expect("it was counted").1;
        let made_by = number.value(scope).defining_op();
        let pointer = made_by.and_then(|op| Operation::get_op::<IndexOp>(op, context));
        let pointer = pointer.expect("a value with a stride lies in memory");
        let distance = steps.__expand_mul_method(scope, (count * stride).into());
        element(
            scope,
            pointer.base(context),
            distance.__expand_add_method(scope, pointer.index(context).into()),
        )
    })
}

pub(super) fn constant(index: NativeExpand<usize>) -> Option<usize> {
    index.expand.as_const().map(|index| index.as_usize())
}

pub(super) fn clamped(
    scope: &Scope,
    index: NativeExpand<usize>,
    len: usize,
) -> NativeExpand<usize> {
    let last = len.saturating_sub(1);
    constant(index)
        .map_or_else(|| min::expand(scope, index, last.into()), |index| index.min(last).into())
}

fn plus(scope: &Scope, index: NativeExpand<usize>, more: usize) -> NativeExpand<usize> {
    constant(index).map_or_else(
        || index.__expand_add_method(scope, more.into()),
        |index| (index + more).into(),
    )
}
