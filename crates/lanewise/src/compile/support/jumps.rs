//! What `break`, `continue` and `return` come to.

use super::values::Original;
use crate::compile::marks;
use crate::cube::*;
use cubecl::frontend::branch::{break_expand, if_expand};
use std::cell::RefCell;

#[doc(hidden)]
#[macro_export]
macro_rules! __expand___break {
    ($scope:ident,) => {
        $crate::__support::leave_loop($scope)
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __expand___always {
    ($scope:ident,) => {
        $crate::__support::always($scope)
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __expand___block {
    ($scope:ident,) => {
        $crate::__support::Block::new($scope)
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __expand___slot {
    ($scope:ident,) => {
        &$crate::__support::Slot::new($scope)
    };
}

/// Stands for a branch that is never translated.
#[doc(hidden)]
#[macro_export]
macro_rules! __expand___never {
    ($scope:ident,) => {
        ()
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __expand___may_be {
    ($scope:ident, $subject:ident, $number:expr) => {
        $crate::__support::may_be(
            $subject.__expand_lanewise_place_method($scope).__expand_lanewise_lift_method($scope),
            $number,
        )
    };
}

/// A constant: false if the subject is known to be another number.
pub fn may_be<T: Int>(subject: NativeExpand<T>, number: T) -> NativeExpand<bool> {
    subject.constant().is_none_or(|known| T::from_const_value(known) == number).into()
}

/// A condition that CubeCL does not yet know to be true, so its `if` exists on the device.
pub fn always(scope: &Scope) -> NativeExpand<bool> {
    NativeExpand::from(true).read_value(scope).into()
}

/// CubeCL skips the rest of a loop's body only after an `if` that exists on the device.
pub fn leave_loop(scope: &Scope) {
    if_expand(scope, always(scope), break_expand);
}

/// Makes `break` end the scope in which this lives, and nothing around it.
pub struct Block<'a>(&'a Scope);

impl<'a> Block<'a> {
    pub fn new(scope: &'a Scope) -> Self {
        let goes_on = NativeExpand::from(true).into_mut(scope).value(scope);
        scope.expand_state_mut().inv_break_flag = Some(goes_on);
        Self(scope)
    }
}

impl Drop for Block<'_> {
    fn drop(&mut self) {
        self.0.expand_state_mut().may_break = false;
    }
}

impl CubeDebug for Block<'_> {}

/// Where a block or a loop leaves its value. The first value tells what variables that takes.
pub struct Slot<'a, T> {
    /// The scope around all that store in it.
    scope: &'a Scope,
    variable: RefCell<Option<T>>,
}

impl<'a, T> Slot<'a, T> {
    pub fn new(scope: &'a Scope) -> Self {
        Self { scope, variable: RefCell::new(None) }
    }

    pub fn __expand_lanewise_value_method(&self, _: &Scope) -> T {
        let refusal = "no branch here gives a value: put what follows the jump in an `else`";
        self.variable.take().unwrap_or_else(|| marks::refuse(refusal))
    }
}

impl<T> CubeDebug for Slot<'_, T> {}

impl<T: Assign + RuntimeAssign<Expand = T>> Original<T> {
    pub fn __expand_lanewise_store_method(self, scope: &Scope, slot: &Slot<T>) {
        let (value, mut variable) = (self.take(), slot.variable.borrow_mut());
        variable
            .get_or_insert_with(|| value.init_mut(slot.scope))
            .__expand_assign_method(scope, value);
    }
}
