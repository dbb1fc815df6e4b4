//! Ranges whose loops end even where the next step would overflow.

use crate::cube::*;
use cubecl::frontend::branch::{Iterable, WhileBuilder};

pub struct Steps<I> {
    first: NativeExpand<I>,
    end: NativeExpand<I>,
    step: NativeExpand<I>,
    is_inclusive: bool,
}

pub mod until {
    use super::*;

    pub fn expand<I: Int>(scope: &Scope, first: NativeExpand<I>, end: NativeExpand<I>) -> Steps<I> {
        stepped::expand(scope, first, end, I::__expand_new(scope, 1))
    }
}

pub mod through {
    use super::*;

    pub fn expand<I: Int>(
        scope: &Scope,
        first: NativeExpand<I>,
        last: NativeExpand<I>,
    ) -> Steps<I> {
        Steps { is_inclusive: true, ..until::expand(scope, first, last) }
    }
}

pub mod stepped {
    use super::*;

    pub fn expand<I: Int>(
        _: &Scope,
        first: NativeExpand<I>,
        end: NativeExpand<I>,
        step: NativeExpand<I>,
    ) -> Steps<I> {
        Steps { first, end, step, is_inclusive: false }
    }
}

impl<I: Int> Steps<I> {
    pub fn __expand_step_by_method(self, _: &Scope, step: NativeExpand<I>) -> Self {
        Self { step, ..self }
    }

    /// Whether CubeCL's own loop is right. Drivers find its number of rounds more easily.
    fn is_plain(&self) -> bool {
        let known =
            |number: NativeExpand<I>| number.expand.as_const().map(|number| number.as_f64());
        let is_far_from_overflow =
            known(self.end).zip(known(self.step)).is_some_and(|(end, step)| {
                step > 0.0 && I::max_value().to_f64().is_some_and(|max| end + step < max)
            });
        is_far_from_overflow || !self.is_inclusive && known(self.step) == Some(1.0)
    }
}

impl<I: Int> Iterable for Steps<I> {
    type Item = NativeExpand<I>;

    fn expand(self, scope: &Scope, body: &mut dyn FnMut(&Scope, Self::Item)) {
        let Self { first, end, step, is_inclusive } = self;
        if self.is_plain() {
            let past = end.__expand_add_method(scope, I::__expand_new(scope, is_inclusive.into()));
            return range_stepped::expand(scope, first, past, step).expand(scope, body);
        }
        let mut next = first.into_mut(scope);
        let mut goes_on = is_within::expand::<I>(scope, first, end, is_inclusive).into_mut(scope);
        WhileBuilder::new(scope, |_| goes_on).with_body(scope, |scope| {
            let index =
                advance::expand::<I>(scope, &mut next, &mut goes_on, end, step, is_inclusive);
            body(scope, index);
        });
    }

    fn expand_unroll(self, scope: &Scope, body: &mut dyn FnMut(&Scope, Self::Item)) {
        self.expand(scope, body);
    }
}

#[cube]
fn is_within<I: Int>(index: I, end: I, #[comptime] is_inclusive: bool) -> bool {
    if is_inclusive { index <= end } else { index < end }
}

/// Returns this round's index.
#[cube]
fn advance<I: Int>(
    next: &mut I,
    goes_on: &mut bool,
    end: I,
    step: I,
    #[comptime] is_inclusive: bool,
) -> I {
    let index = *next;
    let after = index + step;
    let is_in_range = is_within::<I>(after, end, is_inclusive);
    *next = after;
    *goes_on = after > index && is_in_range;
    index
}
