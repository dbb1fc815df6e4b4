//! What our `cube` attribute and our derives insert into the device's form of a user's code.
//!
//! CubeCL calls the twin `__expand_name!` of a macro `name!`, and the twin `__expand_name_method` of a
//! method `name`, each with the scope. The host never sees these names, so only the twins exist.

mod arrays;
mod jumps;
mod numbers;
pub mod operators;
mod order;
mod plain;
mod ranges;
mod values;

pub use arrays::{Fixed, FixedExpand};
pub use jumps::{Block, Slot, always, leave_loop, may_be};
pub use lanewise_derive::on_host;
pub(crate) use plain::Memory;
pub use plain::{EachNumber, Plain, assign};
pub use ranges::{stepped, through, until};

use super::marks::{self, Place};
use crate::cube::*;

/// The traits that a mended function imports.
pub mod methods {
    pub use super::numbers::methods::*;
    pub use super::operators::methods::*;
    pub use super::order::methods::*;
    pub use super::values::methods::*;
}

#[doc(hidden)]
#[macro_export]
macro_rules! __expand___at {
    ($scope:ident, $place:literal) => {
        $crate::__support::at($scope, $place)
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __expand___frame {
    ($scope:ident,) => {
        $crate::__support::Frame::new($scope)
    };
}

pub fn at(scope: &Scope, place: &'static str) {
    marks::set_place(scope, Some(place));
}

/// Every call is expanded in place, so a function that calls itself would fill the host's stack.
const MAX_CALLS: usize = 48;

thread_local! {
    static CALLS: std::cell::Cell<usize> = const { std::cell::Cell::new(0) };
}

/// One call of a function. It gives the caller its place back when it ends.
pub struct Frame<'a>(&'a Scope, Place);

impl<'a> Frame<'a> {
    pub fn new(scope: &'a Scope) -> Self {
        if CALLS.get() == MAX_CALLS {
            marks::refuse(&format!(
                "calls nest more than {MAX_CALLS} deep: a kernel has no recursion, so use a loop and an array"
            ));
        }
        CALLS.set(CALLS.get() + 1);
        Self(scope, marks::place())
    }
}

impl Drop for Frame<'_> {
    fn drop(&mut self) {
        CALLS.set(CALLS.get() - 1);
        if !std::thread::panicking() {
            marks::set_place(self.0, self.1);
        }
    }
}

impl CubeDebug for Frame<'_> {}
