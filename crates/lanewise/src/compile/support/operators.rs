//! The traits of `std::ops` for the device's values. CubeCL's own take two operands of one type only.
//!
//! The `cube` attribute makes an `impl` of one of these from a user's `impl` of `std`'s.

use super::values::Original;
use crate::cube::*;

/// The traits whose methods CubeCL's expansion calls.
pub mod methods {
    pub use super::{
        AddAssign as _, BitAndAssign as _, BitOrAssign as _, BitXorAssign as _, DivAssign as _,
        MulAssign as _, Neg as _, Not as _, PartialEq as _, RemAssign as _, ShlAssign as _,
        ShrAssign as _, SubAssign as _,
    };
}

macro_rules! binary {
    ($($name:ident $method:ident),*) => {pastey::paste! {$(
        #[diagnostic::on_unimplemented(
            message = "a kernel has no such operator for these operands",
            note = "the `impl` of an operator needs `#[cube]`, as any function of a kernel does"
        )]
        pub trait $name<Right> {
            type Output;

            fn [<__expand_ $method>](scope: &Scope, left: Self, right: Right) -> Self::Output;
        }

        impl<Left: $name<Right> + Copy, Right> $name<Right> for &Left {
            type Output = Left::Output;

            fn [<__expand_ $method>](scope: &Scope, left: Self, right: Right) -> Self::Output {
                Left::[<__expand_ $method>](scope, *left, right)
            }
        }

        impl<Left: IntoExpand> Original<Left> {
            pub fn [<__expand_ $method _method>]<Right, Output>(self, scope: &Scope, right: Right) -> Output
            where
                Left::Expand: $name<Right, Output = Output>,
            {
                $name::[<__expand_ $method>](scope, self.take().into_expand(scope), right)
            }
        }

        pub trait [<$name Assign>]<Right> {
            fn [<__expand_ $method _assign>](scope: &Scope, left: &mut Self, right: Right);

            fn [<__expand_ $method _assign_method>](&mut self, scope: &Scope, right: Right) {
                Self::[<__expand_ $method _assign>](scope, self, right);
            }
        }
    )*}};
}

binary!(Add add, Sub sub, Mul mul, Div div, Rem rem, BitAnd bitand, BitOr bitor, BitXor bitxor, Shl shl, Shr shr);

macro_rules! of_numbers {
    ($($name:ident $method:ident),*) => {pastey::paste! {$(
        impl<T> $name<Self> for NativeExpand<T> where Self: [<$name Expand>] {
            type Output = Self;

            fn [<__expand_ $method>](scope: &Scope, left: Self, right: Self) -> Self {
                left.[<__expand_ $method _method>](scope, right)
            }
        }
    )*}};
}

of_numbers!(Add add, Sub sub, Mul mul, Div div, Rem rem, BitAnd bitand, BitOr bitor, BitXor bitxor);

/// As in Rust, the distance of a shift may have any integer type.
macro_rules! shifts {
    ($($name:ident $method:ident),*) => {pastey::paste! {$(
        impl<T: CubePrimitive, By: CubePrimitive> $name<NativeExpand<By>> for NativeExpand<T> where Self: [<$name Expand>] {
            type Output = Self;

            fn [<__expand_ $method>](scope: &Scope, left: Self, right: NativeExpand<By>) -> Self {
                left.[<__expand_ $method _method>](scope, T::__expand_cast_from(scope, right))
            }
        }
    )*}};
}

shifts!(Shl shl, Shr shr);

macro_rules! unary {
    ($($name:ident $method:ident),*) => {pastey::paste! {$(
        pub trait $name<Own>: Sized {
            type Output;

            fn [<__expand_ $method>](scope: &Scope, operand: Self) -> Self::Output;

            fn [<__expand_ $method _method>](self, scope: &Scope) -> Self::Output {
                Self::[<__expand_ $method>](scope, self)
            }
        }
    )*}};
}

unary!(Neg neg, Not not);

pub trait PartialEq<Right> {
    fn __expand_eq(scope: &Scope, left: &Self, right: &Right) -> NativeExpand<bool>;

    fn __expand_eq_method(&self, scope: &Scope, right: &Right) -> NativeExpand<bool> {
        Self::__expand_eq(scope, self, right)
    }

    fn __expand_ne_method(&self, scope: &Scope, right: &Right) -> NativeExpand<bool> {
        not(scope, Self::__expand_eq(scope, self, right))
    }
}

pub fn all(
    scope: &Scope,
    conditions: impl IntoIterator<Item = NativeExpand<bool>>,
) -> NativeExpand<bool> {
    let both = |one: NativeExpand<bool>, other| one.__expand_and_method(scope, other);
    conditions.into_iter().reduce(both).unwrap_or(true.into())
}

pub fn not(scope: &Scope, condition: NativeExpand<bool>) -> NativeExpand<bool> {
    NotExpand::__expand_not_method(condition, scope)
}
