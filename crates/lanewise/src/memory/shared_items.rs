//! An array of structs in a group's shared memory.

use crate::compile::support::Memory;
use crate::compile::twin;
use crate::cube::*;
use crate::op::Item;
use cubecl::unexpanded;
use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

/// An array of items in the group's shared memory, which is zero at the start of each tile. It is
/// indexed like a slice, and an index past the end means the last item.
///
/// ```
/// use lanewise::{math::Vec2, prelude::*};
///
/// #[cube]
/// fn reverse(group: &mut Group, tile: Tile, points: Write<Vec2>) {
///     let (own, index) = (group.index() as usize, tile.first + group.index());
///     let mut staged = SharedItems::<Vec2>::new(2);
///     staged[own] = points.get(index);
///     // Both points are there before either is read.
///     sync_cube();
///     points.set(index, staged[1 - own]);
/// }
///
/// # fn main() -> lanewise::Result<()> {
/// let gpu = Gpu::open()?;
/// let kernel = gpu.prepare(Launch::new(2, reverse::expand).threads(2))?;
/// let mut points = gpu.upload(&[Vec2::X, Vec2::Y])?;
/// gpu.submit(|commands| kernel.record(commands, (&mut points,), 2))?;
/// assert_eq!(gpu.download(&points)?, [Vec2::Y, Vec2::X]);
/// # Ok(())
/// # }
/// ```
#[doc(alias("groupshared", "__shared__", "workgroup"))]
pub struct SharedItems<T: Item>(PhantomData<T>);

#[doc(hidden)]
pub struct SharedItemsExpand<T: Item>(Memory<T::ExpandType>);

impl<T: Item> SharedItems<T> {
    /// `len` is a constant.
    #[allow(unused_variables, clippy::new_ret_no_self)]
    pub fn new(len: usize) -> Self {
        unexpanded!()
    }

    #[doc(hidden)]
    pub fn __expand_new(scope: &Scope, len: Length) -> SharedItemsExpand<T> {
        SharedItemsExpand(Memory::shared(scope, T::zeroed().into(), len.0))
    }
}

/// Only `usize` converts to it, so a literal needs no suffix.
#[doc(hidden)]
pub struct Length(pub(super) usize);

impl From<usize> for Length {
    fn from(len: usize) -> Self {
        Self(len)
    }
}

impl<T: Item> Index<usize> for SharedItems<T> {
    type Output = T;

    fn index(&self, _: usize) -> &T {
        unexpanded!()
    }
}

impl<T: Item> IndexMut<usize> for SharedItems<T> {
    fn index_mut(&mut self, _: usize) -> &mut T {
        unexpanded!()
    }
}

impl<T: Item> SharedItemsExpand<T> {
    pub fn __expand_index_method(
        &self,
        scope: &Scope,
        index: NativeExpand<usize>,
    ) -> &T::ExpandType {
        scope.create_kernel_ref(self.0.at(scope, index))
    }

    pub fn __expand_index_mut_method(
        &mut self,
        scope: &Scope,
        index: NativeExpand<usize>,
    ) -> &mut T::ExpandType {
        scope.create_kernel_ref(self.0.at(scope, index))
    }
}

impl<T: Item> CubeType for SharedItems<T> {
    type ExpandType = SharedItemsExpand<T>;
}

impl<T: Item> ExpandTypeClone for SharedItemsExpand<T> {
    fn clone_unchecked(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: Item> IntoMut for SharedItemsExpand<T> {
    fn into_mut(self, _: &Scope) -> Self {
        self
    }
}

twin!([T: Item] SharedItemsExpand<T>);
