//! What our `cube` attribute inserts into a user's function. On the host none of it does anything.

use super::marks::{self, Place};
use crate::cube::*;
use cubecl::frontend::branch::{break_expand, if_expand};
use cubecl::ir::AddressSpace;
use cubecl::ir::dialect::memory::{LoadOp, StoreOp};
use cubecl::ir::interfaces::TypedExt;
use cubecl::ir::pliron::r#type::Typed;
use cubecl::ir::types::aggregate::SliceType;
use cubecl::ir::types::{ArrayType, PointerType};
use std::cell::Cell;

mod ranges;
pub use ranges::{stepped, through, until};

/// Declares a macro for the host, and its twin that CubeCL calls with the scope.
macro_rules! twins {
    ($name:ident $host:tt $twin:ident $expanded:tt) => {
        #[doc(hidden)]
        #[macro_export]
        macro_rules! $name $host
        #[doc(hidden)]
        #[macro_export]
        macro_rules! $twin $expanded
    };
}

twins! {
    __at { ($place:literal) => {}; }
    __expand___at { ($scope:ident, $place:literal) => { $crate::__support::at($scope, $place) }; }
}

twins! {
    __frame { () => { () }; }
    __expand___frame { ($scope:ident,) => { $crate::__support::Frame::new($scope) }; }
}

twins! {
    __break { () => { break }; }
    __expand___break { ($scope:ident,) => { $crate::__support::leave_loop($scope) }; }
}

pub fn at(scope: &Scope, place: &'static str) {
    marks::set_place(scope, Some(place));
}

/// Gives the caller its place back when a function ends.
pub struct Frame<'a>(&'a Scope, Place);

impl<'a> Frame<'a> {
    pub fn new(scope: &'a Scope) -> Self {
        Self(scope, marks::place())
    }
}

impl Drop for Frame<'_> {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            marks::set_place(self.0, self.1);
        }
    }
}

impl CubeDebug for Frame<'_> {}

/// CubeCL skips the rest of a loop's body only after an `if` that exists on the device. So a `break`
/// gets one, with a condition that is not yet known to be constant.
pub fn leave_loop(scope: &Scope) {
    if_expand(scope, NativeExpand::from(true).read_value(scope).into(), break_expand);
}

/// A value that is about to be copied. Method lookup picks the first way that its type has.
pub struct Original<T>(Cell<Option<T>>);

impl<T> Original<T> {
    fn take(&self) -> T {
        self.0.take().expect("a place is copied once")
    }
}

impl<T: ?Sized> Original<NativeExpand<T>> {
    /// Reads a variable or copies an array. A constant stays one, so it can still bound an unrolled loop.
    pub fn __expand_lanewise_copy_method(self, scope: &Scope) -> NativeExpand<T> {
        let original = self.take();
        let cubecl::ir::ExpandValue::Value(value) = original.expand else { return original };
        let context = scope.ctx_mut();
        let local = |pointer: cubecl::ir::pliron::value::Value| {
            let kind = pointer.get_type(scope.ctx()).deref(scope.ctx());
            let pointer = kind.downcast_ref::<PointerType>()?;
            (pointer.address_space == AddressSpace::Local).then_some(pointer.inner)
        };
        if local(value).is_some_and(|inner| !inner.is_atomic(context)) {
            return scope.register_with_result(&LoadOp::new(context, value)).into();
        }
        if !value.get_type(context).deref(context).is::<SliceType>() {
            return original;
        }
        let from = NativeExpand::<[u32]>::from(value).__extract_list(scope);
        let Some(array) = local(from) else { return original };
        let len = array.deref(context).downcast_ref::<ArrayType>().map_or(0, |array| array.length);
        let (to, items) = (scope.create_local_mut(array, None), LoadOp::new(context, from));
        let items = scope.register_with_result(&items);
        scope.register(&StoreOp::new(context, to, items));
        slice::from_raw_parts::<u32>(scope, to, 0usize.into(), len.into()).expand.into()
    }
}

/// The traits that a mended function imports.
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

    pub trait DivideUp: Int {
        fn lanewise_div_ceil(self, divisor: Self) -> Self {
            divide_up(self, divisor)
        }
    }

    impl<T: Int> DivideUp for T {}

    pub trait DivideUpExpand {
        fn __expand_lanewise_div_ceil_method(self, scope: &Scope, divisor: Self) -> Self;
    }

    impl<T: Int> DivideUpExpand for NativeExpand<T> {
        fn __expand_lanewise_div_ceil_method(self, scope: &Scope, divisor: Self) -> Self {
            divide_up::expand::<T>(scope, self, divisor)
        }
    }
}

#[cube]
fn divide_up<T: Int>(dividend: T, divisor: T) -> T {
    let (zero, rest) = (T::new(0), dividend % divisor);
    let was_rounded_down = rest != zero && (rest > zero) == (divisor > zero);
    dividend / divisor + select(was_rounded_down, T::new(1), zero)
}
