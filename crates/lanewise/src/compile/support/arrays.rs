//! Rust's arrays on the device.
//!
//! An array is its elements, each a value or a bundle of pointers. A mutable one lies in local memory,
//! which a driver keeps in registers as long as every index is a constant.

use super::operators;
use super::plain::{EachNumber, Memory, Plain, assign, clamped, constant, later};
use super::values::Original;
use crate::compile::marks;
use crate::cube::*;
use bytemuck::{Pod, Zeroable};
use cubecl::frontend::branch::{Iterable, if_expand};

/// Up to this length, an index that is no constant picks among the elements in registers.
const MAX_CHOICES: usize = 8;

/// Stands for `[T; N]`, which no crate but CubeCL could make a `CubeType`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct Fixed<T, const N: usize>(pub [T; N]);

#[derive(Clone, Copy)]
pub struct FixedExpand<E, const N: usize> {
    pub(crate) elements: [E; N],
    /// As [`Plain::map`] has it.
    stride: usize,
}

impl<T: CubeType<ExpandType: Plain>, const N: usize> CubeType for Fixed<T, N> {
    type ExpandType = FixedExpand<T::ExpandType, N>;
}

impl<T: Into<E>, E, const N: usize> From<[T; N]> for FixedExpand<E, N> {
    fn from(elements: [T; N]) -> Self {
        Self { elements: elements.map(T::into), stride: 0 }
    }
}

impl<T: Into<E>, E, const N: usize> From<Fixed<T, N>> for FixedExpand<E, N> {
    fn from(array: Fixed<T, N>) -> Self {
        array.0.into()
    }
}

impl<E: Plain, const N: usize> Plain for FixedExpand<E, N> {
    fn map(self, stride: usize, each: EachNumber) -> Self {
        Self { elements: self.elements.map(|element| element.map(stride, each)), stride }
    }

    fn variable(self, scope: &Scope) -> Self {
        Memory::local(scope, self).at(scope, 0.into())
    }
}

impl<E: Plain, const N: usize> FixedExpand<E, N> {
    pub fn __expand_iter_method(self, _: &Scope) -> Self {
        self
    }

    pub fn __expand_len_method(&self, _: &Scope) -> usize {
        N
    }

    pub fn __expand_index_method(self, scope: &Scope, index: NativeExpand<usize>) -> &E {
        scope.create_kernel_ref(self.element(scope, index))
    }

    pub fn __expand_index_mut_method(self, scope: &Scope, index: NativeExpand<usize>) -> &mut E {
        scope.create_kernel_ref(self.element(scope, index))
    }

    pub fn __expand_swap_method(
        &mut self,
        scope: &Scope,
        one: NativeExpand<usize>,
        other: NativeExpand<usize>,
    ) {
        let (one, other) = (self.element(scope, one), self.element(scope, other));
        assign(scope, (one, other), (other, one));
    }

    pub(crate) fn element(&self, scope: &Scope, index: NativeExpand<usize>) -> E {
        let Some(&first) = self.elements.first() else {
            marks::refuse("an empty array has no element")
        };
        let index = clamped(scope, index, N);
        if let Some(index) = constant(index) {
            self.elements[index]
        } else if self.stride > 0 {
            later(scope, first, index, self.stride)
        } else if N > MAX_CHOICES {
            (*self).into_mut(scope).element(scope, index)
        } else {
            let chosen = first.variable(scope);
            assign(scope, chosen, first);
            for (position, &element) in self.elements.iter().enumerate().skip(1) {
                let is_it = index.__expand_eq_method(scope, &position.into());
                if_expand(scope, is_it, |scope| assign(scope, chosen, element));
            }
            chosen
        }
    }
}

impl<E: Plain, const N: usize> IntoMut for FixedExpand<E, N> {
    fn into_mut(self, scope: &Scope) -> Self {
        let variable = self.variable(scope);
        assign(scope, variable, self);
        variable
    }
}

impl<E: Plain, const N: usize> Assign for FixedExpand<E, N> {
    fn __expand_assign_method(&mut self, scope: &Scope, value: Self) {
        assign(scope, *self, value);
    }
}

impl<E: Plain, const N: usize> RuntimeAssign for FixedExpand<E, N> {
    fn init_mut(&self, scope: &Scope) -> Self {
        self.variable(scope)
    }
}

impl<E: PartialEqExpand, const N: usize> PartialEqExpand for FixedExpand<E, N> {
    fn __expand_eq_method(&self, scope: &Scope, other: &Self) -> NativeExpand<bool> {
        let pairs = self.elements.iter().zip(&other.elements);
        operators::all(scope, pairs.map(|(one, other)| one.__expand_eq_method(scope, other)))
    }

    fn __expand_ne_method(&self, scope: &Scope, other: &Self) -> NativeExpand<bool> {
        operators::not(scope, self.__expand_eq_method(scope, other))
    }
}

/// A loop over an array is always unrolled.
impl<E, const N: usize> Iterable for FixedExpand<E, N> {
    type Item = E;

    fn expand(self, scope: &Scope, body: &mut dyn FnMut(&Scope, E)) {
        self.elements.into_iter().for_each(|element| body(scope, element));
    }

    fn expand_unroll(self, scope: &Scope, body: &mut dyn FnMut(&Scope, E)) {
        self.expand(scope, body);
    }
}

impl<'a, E, const N: usize> Iterable for &'a FixedExpand<E, N> {
    type Item = &'a E;

    fn expand(self, scope: &Scope, body: &mut dyn FnMut(&Scope, &'a E)) {
        self.elements.iter().for_each(|element| body(scope, element));
    }

    fn expand_unroll(self, scope: &Scope, body: &mut dyn FnMut(&Scope, &'a E)) {
        self.expand(scope, body);
    }
}

impl<E: Copy, const N: usize> DerefExpand for FixedExpand<E, N> {
    type Target = Self;

    fn __expand_deref_method(&self, _: &Scope) -> Self {
        *self
    }
}

impl<E: Copy, const N: usize> ExpandTypeClone for FixedExpand<E, N> {
    fn clone_unchecked(&self) -> Self {
        *self
    }
}

crate::compile::twin!([E, const N: usize] FixedExpand<E, N>);

/// The elements of an array literal so far.
pub struct Elements<E>(Vec<E>);

impl<E: Copy> Original<E> {
    pub fn __expand_lanewise_first_method(self, _: &Scope) -> Elements<E> {
        Elements(vec![self.take()])
    }

    pub fn __expand_lanewise_repeat_method<const N: usize>(self, _: &Scope) -> FixedExpand<E, N> {
        [self.take(); N].into()
    }
}

impl<E: Copy> Elements<E> {
    pub fn __expand_lanewise_then_method(mut self, _: &Scope, element: E) -> Self {
        self.0.push(element);
        self
    }

    pub fn __expand_lanewise_array_method<const N: usize>(self, _: &Scope) -> FixedExpand<E, N> {
        std::array::from_fn(|position| self.0[position]).into()
    }
}
