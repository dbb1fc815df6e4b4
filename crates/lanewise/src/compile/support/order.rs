//! What the order of evaluation depends on: whether a place is a number, and whether a method's
//! arguments changed its receiver.

use super::plain::{Plain, numbers};
use super::values::Original;
use crate::cube::*;
use cubecl::frontend::branch::if_expand;
use cubecl::ir::interfaces::TypedExt;
use cubecl::ir::pliron::r#type::Typed;
use cubecl::ir::{ElemType, ExpandValue, FloatKind};
use std::cell::RefCell;

/// A method's receiver, which CubeCL reads only after the arguments.
///
/// If they change it, the method takes it by value, and gets what it held before. If the method takes
/// `&mut self`, they cannot have changed it. Where they never do, a driver folds the tests away.
#[derive(Default)]
pub struct Receiver {
    /// Each of its variables, and what that held before the arguments ran.
    before: Vec<(ExpandValue, ExpandValue)>,
    /// Whether they changed each, and to what.
    after: RefCell<Vec<(NativeExpand<bool>, ExpandValue)>>,
}

impl Receiver {
    fn of(scope: &Scope, value: impl Plain) -> Self {
        let is_variable =
            |number: &ExpandValue| number.value(scope).get_type(scope.ctx()).is_ptr(scope.ctx());
        let variables = numbers(value).into_iter().filter(is_variable);
        let before = variables.map(|own| (own, own.read_value(scope).into())).collect();
        Self { before, ..Self::default() }
    }

    pub fn __expand_lanewise_rewind_method(&self, scope: &Scope) {
        for &(variable, before) in &self.before {
            let after = variable.read_value(scope).into();
            let is_changed = differ(scope, before, after);
            if_expand(scope, is_changed, |scope| assign::expand_element(scope, before, variable));
            self.after.borrow_mut().push((is_changed, after));
        }
    }

    pub fn __expand_lanewise_replay_method(&self, scope: &Scope) {
        for (&(variable, _), (is_changed, after)) in self.before.iter().zip(self.after.take()) {
            if_expand(scope, is_changed, |scope| assign::expand_element(scope, after, variable));
        }
    }
}

impl CubeDebug for Receiver {}

/// Floats are compared as bits, since NaN differs from itself and the zeros do not.
fn differ(scope: &Scope, one: ExpandValue, other: ExpandValue) -> NativeExpand<bool> {
    fn as_bits<Float: CubePrimitive, Bits: CubePrimitive>(
        scope: &Scope,
        number: ExpandValue,
    ) -> ExpandValue {
        Bits::__expand_reinterpret::<Float>(scope, number.into()).expand
    }

    // An operation's type is that of its operands, whatever the host calls them.
    let [one, other] = [one, other].map(|number| -> NativeExpand<u32> {
        match crate::compile::passes::number_type(scope.ctx(), number.value(scope)) {
            Some(ElemType::Float(FloatKind::F32)) => as_bits::<f32, u32>(scope, number).into(),
            Some(ElemType::Float(FloatKind::F64)) => as_bits::<f64, u64>(scope, number).into(),
            _ => number.into(),
        }
    });
    one.__expand_ne_method(scope, &other)
}

pub mod methods {
    use super::*;

    /// Declares a method for some receivers. Of those whose bounds hold, the first that fits is taken.
    macro_rules! ways {
        ($method:ident -> $result:ty { $($name:ident [$($bounds:tt)*] $receiver:ty: |$value:pat_param, $scope:pat_param| $how:expr;)* }) => {$(
            pub trait $name {
                fn $method(self, scope: &Scope) -> $result;
            }

            impl<$($bounds)*> $name for $receiver {
                fn $method(self, $scope: &Scope) -> $result {
                    let $value = self.take();
                    $how
                }
            }
        )*};
    }

    ways!(__expand_lanewise_watch_method -> Receiver {
        WatchValue [T: Plain] Original<T>: |value, scope| Receiver::of(scope, value);
        WatchBorrowed [T: Plain] Original<&T>: |value, scope| Receiver::of(scope, *value);
        WatchReference [T: Plain] Original<&&mut T>: |value, scope| Receiver::of(scope, **value);
        WatchNothing [T] &Original<T>: |_, _| Receiver::default();
    });

    ways!(__expand_lanewise_is_number_method -> NativeExpand<bool> {
        IsNumber [T: CubePrimitive] Original<NativeExpand<T>>: |_, _| true.into();
        IsBorrowedNumber [T: CubePrimitive] Original<&NativeExpand<T>>: |_, _| true.into();
        IsNoNumber [T] &Original<T>: |_, _| false.into();
    });
}
