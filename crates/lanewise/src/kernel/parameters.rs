//! The types that a user's kernel may take, and how it declares each.

use super::needs::{Kind, Needs};
use crate::cube::*;
use crate::memory::{
    AtomicItem, Atomics, AtomicsExpand, Read, ReadExpand, Rendezvous, RendezvousExpand, ViewExpand,
    Write, WriteExpand,
};
use crate::op::{Item, ItemExpand, Value};
use crate::plan::Parameters;
use std::marker::PhantomData;

/// Where a kernel's parameters come from while it is translated.
#[doc(hidden)]
pub struct Source<'a, 'b> {
    pub(super) parameters: &'a mut Parameters<'b>,
    /// The first word of each value that is still to be taken, among those of the call.
    pub(super) values: std::slice::Iter<'a, usize>,
}

impl Source<'_, '_> {
    fn view<T: Item>(&mut self) -> ViewExpand {
        const { assert!(size_of::<T>() > 0, "a buffer's items have a size") };
        self.parameters.users_view(size_of::<T>() / 4)
    }
}

/// What a kernel may take after its group and tile: a [`Read`], a [`Write`], an [`Atomics`], a
/// [`Rendezvous`], an [`Item`] by value, or a struct of those that derives `Parameters`.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot take `{Self}`",
    note = "it takes `Read`, `Write`, `Atomics`, `Rendezvous`, items, and structs that derive `Parameters`"
)]
pub trait Parameter: ExpandTypeClone + Sized {
    /// The type as the kernel's source names it.
    type Declared;

    #[doc(hidden)]
    fn need(needs: &mut Needs, name: &str);

    #[doc(hidden)]
    fn take(source: &mut Source) -> Self;
}

impl<T: Item> Parameter for ReadExpand<T> {
    type Declared = Read<T>;

    fn need(needs: &mut Needs, name: &str) {
        needs.add::<Read<T>, T>(name, Kind::Read);
    }

    fn take(source: &mut Source) -> Self {
        Self { view: source.view::<T>(), item: PhantomData }
    }
}

impl<T: Item> Parameter for WriteExpand<T> {
    type Declared = Write<T>;

    fn need(needs: &mut Needs, name: &str) {
        needs.add::<Write<T>, T>(name, Kind::Written);
    }

    fn take(source: &mut Source) -> Self {
        Self { view: source.view::<T>(), item: PhantomData }
    }
}

impl<T: AtomicItem> Parameter for AtomicsExpand<T> {
    type Declared = Atomics<T>;

    fn need(needs: &mut Needs, name: &str) {
        needs.add::<Atomics<T>, T>(name, Kind::Written);
    }

    fn take(Source { parameters, .. }: &mut Source) -> Self {
        Self {
            state: parameters.state_of::<T::Cell>(),
            len: parameters.last_len(),
            item: PhantomData,
        }
    }
}

impl<T: Item, const SIDES: usize> Parameter for RendezvousExpand<T, SIDES> {
    type Declared = Rendezvous<T, SIDES>;

    fn need(needs: &mut Needs, name: &str) {
        needs.add::<Self::Declared, T>(name, Kind::Rendezvous);
    }

    fn take(Source { parameters, .. }: &mut Source) -> Self {
        Self { state: parameters.state(), len: parameters.last_len(), item: PhantomData }
    }
}

/// The bind groups of a [node of WGSL](crate::graph::Node::wgsl), from group 1 on, as a parameter of
/// its graph. The host gives an array of `&wgpu::BindGroup`.
#[derive(CubeType)]
pub struct BindGroups {}

impl Parameter for BindGroupsExpand {
    type Declared = BindGroups;

    fn need(needs: &mut Needs, name: &str) {
        needs.add::<BindGroups, ()>(name, Kind::BindGroups);
    }

    fn take(_: &mut Source) -> Self {
        Self {}
    }
}

#[diagnostic::do_not_recommend]
impl<E: ItemExpand> Parameter for E {
    type Declared = E::Item;

    fn need(needs: &mut Needs, name: &str) {
        needs.add::<E::Item, E::Item>(name, Kind::Value);
    }

    fn take(Source { parameters, values }: &mut Source) -> Self {
        let first = *values.next().expect("each value has a place");
        let words = Vec::from_iter(
            (first..).take(size_of::<E::Item>() / 4).map(|word| parameters.param(word)),
        );
        E::Item::join(parameters.scope(), &words)
    }
}
