//! Copies a value where Rust would, and lifts a constant of the host to a value of the device.

use super::{FixedExpand, Plain};
use crate::cube::*;
use cubecl::ir::AddressSpace;
use cubecl::ir::dialect::memory::{IndexOp, LoadOp, StoreOp};
use cubecl::ir::interfaces::TypedExt;
use cubecl::ir::pliron::operation::Operation;
use cubecl::ir::pliron::r#type::Typed;
use cubecl::ir::types::aggregate::SliceType;
use cubecl::ir::types::{ArrayType, PointerType};
use std::cell::Cell;

/// A value that is about to be copied, lifted or operated on. Method lookup picks the first way that its type has.
pub struct Original<T>(Cell<Option<T>>);

impl<T> Original<T> {
    pub(super) fn take(&self) -> T {
        self.0.take().expect("a place is copied once")
    }
}

impl<T: ?Sized> Original<NativeExpand<T>> {
    /// Reads a variable or copies an array. A constant stays one, so it can still bound an unrolled loop.
    pub fn __expand_lanewise_copy_method(self, scope: &Scope) -> NativeExpand<T> {
        let original = self.take();
        let cubecl::ir::ExpandValue::Value(value) = original.expand else { return original };
        let context = scope.ctx_mut();
        let variable = |pointer: cubecl::ir::pliron::value::Value| {
            // A field of a struct in shared memory is such an element.
            let is_element = pointer
                .defining_op()
                .is_some_and(|op| Operation::is_op::<IndexOp>(op, scope.ctx()));
            let kind = pointer.get_type(scope.ctx()).deref(scope.ctx());
            let pointer = kind.downcast_ref::<PointerType>()?;
            (pointer.address_space == AddressSpace::Local || is_element).then_some(pointer.inner)
        };
        if variable(value).is_some_and(|inner| !inner.is_atomic(context)) {
            return scope.register_with_result(&LoadOp::new(context, value)).into();
        }
        if !value.get_type(context).deref(context).is::<SliceType>() {
            return original;
        }
        let from = NativeExpand::<[u32]>::from(value).__extract_list(scope);
        let Some(array) = variable(from) else { return original };
        let len = array.deref(context).downcast_ref::<ArrayType>().map_or(0, |array| array.length);
        let (to, items) = (scope.create_local_mut(array, None), LoadOp::new(context, from));
        let items = scope.register_with_result(&items);
        scope.register(&StoreOp::new(context, to, items));
        slice::from_raw_parts::<u32>(scope, to, 0usize.into(), len.into()).expand.into()
    }
}

impl<T> IntoExpand for Original<T> {
    type Expand = Self;

    fn into_expand(self, _: &Scope) -> Self {
        self
    }
}

pub mod methods {
    use super::*;

    pub trait AnyPlace: Sized {
        fn lanewise_place(self) -> Self {
            self
        }

        fn lanewise_copy(self) -> Self {
            self
        }

        fn __expand_lanewise_place_method(self, _: &Scope) -> Original<Self> {
            Original(Cell::new(Some(self)))
        }

        fn __expand_lanewise_borrow_method(&self, _: &Scope) -> Original<&Self> {
            Original(Cell::new(Some(self)))
        }
    }

    impl<T> AnyPlace for T {}

    /// A struct or a tuple gets new variables.
    pub trait CopyFields<T> {
        fn __expand_lanewise_copy_method(self, scope: &Scope) -> T;
    }

    impl<T: IntoMut> CopyFields<T> for Original<T> {
        fn __expand_lanewise_copy_method(self, scope: &Scope) -> T {
            self.take().into_mut(scope)
        }
    }

    /// Anything else is known at compile time, and needs no copy.
    pub trait CopyNothing<T> {
        fn __expand_lanewise_copy_method(self, scope: &Scope) -> T;
    }

    impl<T> CopyNothing<T> for &Original<T> {
        fn __expand_lanewise_copy_method(self, _: &Scope) -> T {
            self.take()
        }
    }

    /// Declares a way of lifting. Of those whose bounds hold, the first receiver that fits is taken.
    macro_rules! lifts {
        ($($(#[$doc:meta])* $name:ident [$($bounds:tt)*] $receiver:ty => $lifted:ty: |$value:ident, $scope:pat_param| $how:expr;)*) => {$(
            $(#[$doc])*
            pub trait $name {
                type Lifted;

                fn __expand_lanewise_lift_method(self, scope: &Scope) -> Self::Lifted;
            }

            impl<$($bounds)*> $name for $receiver {
                type Lifted = $lifted;

                fn __expand_lanewise_lift_method(self, $scope: &Scope) -> $lifted {
                    let $value = self.take();
                    $how
                }
            }
        )*};
    }

    /// A copy of an element's pointers reaches the same memory.
    pub trait LendPlain<T> {
        fn __expand_lanewise_element_method(self, scope: &Scope) -> T;
    }

    impl<T: Plain> LendPlain<T> for Original<&T> {
        fn __expand_lanewise_element_method(self, _: &Scope) -> T {
            *self.take()
        }
    }

    pub trait LendOther<T> {
        fn __expand_lanewise_element_method(self, scope: &Scope) -> T;
    }

    impl<T> LendOther<T> for &Original<T> {
        fn __expand_lanewise_element_method(self, _: &Scope) -> T {
            self.take()
        }
    }

    lifts! {
        /// The result's type is known even while the number's is still to be inferred.
        LiftNumber [T: CubePrimitive + IntoRuntime] Original<T> => NativeExpand<T>:
            |number, scope| number.into_expand(scope);
        LiftNumbers [T: CubePrimitive + IntoRuntime, const N: usize] Original<[T; N]> => FixedExpand<NativeExpand<T>, N>:
            |numbers, scope| numbers.map(|number| number.into_expand(scope)).into();
        /// An item, or what is a value of the device already.
        LiftValue [T: IntoExpand] &Original<T> => T::Expand: |value, scope| value.into_expand(scope);
        LiftValues [T: IntoExpand, const N: usize] &Original<[T; N]> => FixedExpand<T::Expand, N>:
            |values, scope| values.map(|value| value.into_expand(scope)).into();
        LiftRows [T: IntoExpand, const M: usize, const N: usize] &Original<[[T; M]; N]> => FixedExpand<FixedExpand<T::Expand, M>, N>:
            |rows, scope| rows.map(|row| row.map(|value| value.into_expand(scope))).into();
        /// Anything else exists only while the kernel is translated.
        LiftNothing [T] &mut Original<T> => T: |value, _| value;
    }
}
