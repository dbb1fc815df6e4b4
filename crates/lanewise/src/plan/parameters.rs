//! Declaring a kernel's bindings and scalars to CubeCL.

use super::{Capabilities, Slot};
use crate::compile::{Binding, Builder, Kernel, Scalar};
use crate::cube::*;
use crate::group::{Group, GroupExpand, SharedLayout};
use crate::memory::{Access, Origin, Quad, Reach, StateExpand, View, ViewExpand, ptx};
use crate::op::WordsExpand;
use crate::wave::Target;
use std::ops::Range;
use std::sync::Arc;

/// A kernel's parameters so far. [`KernelArgs`](super::KernelArgs) asks for slots and constants in
/// the order in which it gave them to the launch.
pub(crate) struct Parameters<'a> {
    builder: &'a mut Builder,
    layout: SharedLayout,
    views: Vec<(Slot, ViewExpand)>,
    slots: usize,
    constants: usize,
}

impl Kernel {
    /// `form` says all that `body` depends on.
    pub(crate) fn new(
        name: &'static str,
        (threads, occupancy): (u32, u32),
        capabilities: &Capabilities,
        form: &str,
        body: impl Fn(&mut Parameters) + Send + Sync + 'static,
    ) -> Self {
        let (target, body) = (capabilities.target(threads), Arc::new(body));
        Self {
            name,
            key: format!("{name} {occupancy} {target:?} {form}").into(),
            threads,
            occupancy,
            arithmetic: capabilities.arithmetic,
            starts_early: target.starts_early,
            is_verbatim: false,
            linked: None,
            body: Arc::new(move |is_cuda| {
                let (layout, body) =
                    (SharedLayout::new(Target { is_cuda, ..target }), body.clone());
                Box::new(move |builder| body(&mut Parameters::new(builder, layout.clone())))
            }),
        }
    }
}

impl<'a> Parameters<'a> {
    fn new(builder: &'a mut Builder, layout: SharedLayout) -> Self {
        if layout.target.is_cuda && layout.target.starts_early {
            ptx::await_earlier_launch::expand(builder.scope());
        }
        Self { builder, layout, views: Vec::new(), slots: 0, constants: 0 }
    }

    pub fn scope(&self) -> &Scope {
        self.builder.scope()
    }

    pub fn group(&self) -> GroupExpand {
        Group::__expand_new(self.scope(), &self.layout)
    }

    pub fn group_seen_as(&self, extent: [u32; 3]) -> GroupExpand {
        Group::__expand_new(self.scope(), &self.layout.seen_as(extent))
    }

    /// The next slot, unless the view needs no binding of its own.
    pub fn view(&mut self, origin: Origin) -> ViewExpand {
        let view = match origin.reach {
            Reach::Absent => unbound(origin),
            Reach::Repeated => {
                let earlier = self.views.iter().rfind(|(slot, _)| *slot == origin.slot);
                earlier.expect("it repeats a view").1.clone_unchecked()
            }
            _ => self.bound_view(origin),
        };
        self.views.push((origin.slot, view.clone_unchecked()));
        view
    }

    /// The next slot, as a buffer of a user's kernel.
    pub fn users_view(&mut self, item_words: usize) -> ViewExpand {
        self.bound_view(View::of(Slot::Empty, item_words).origin)
    }

    /// Of the view's bindings, only the one that its access names has the right type.
    fn bound_view(&mut self, origin: Origin) -> ViewExpand {
        let (slot, target, item_bytes) = (self.next_slot(), self.layout.target, origin.item_bytes);
        let (binding, access) = match (item_bytes, target.is_cuda) {
            (1, true) => (self.bind::<u8>(slot, 1).expand, Access::Bytes),
            (2, true) => (self.bind::<u16>(slot, 2).expand, Access::Halves),
            (1 | 2, _) => {
                (self.bind::<Atomic<u32>>(slot, 1).expand, Access::Fields(8 * item_bytes as u32))
            }
            (_, false) if origin.reach == Reach::Coherent => {
                (self.bind::<Atomic<u32>>(slot, 4).expand, Access::Cells)
            }
            _ => (self.bind::<u32>(slot, 4).expand, Access::Words),
        };
        let has_quads =
            origin.reach == Reach::Quads && access == Access::Words && target.overlapping_bindings;
        let unit_bytes = if matches!(item_bytes, 1 | 2) { item_bytes } else { 4 };
        ViewExpand {
            words: binding.into(),
            quads: if has_quads { self.bind::<Quad>(slot, 16) } else { binding.into() },
            bytes: binding.into(),
            halves: binding.into(),
            cells: binding.into(),
            start: self.start(slot, unit_bytes),
            lead: self.scalar(Scalar::Start { slot, unit_bytes }),
            len: self.scalar(Scalar::Len { slot, item_bytes }),
            has_quads,
            access,
            ..unbound(origin)
        }
    }

    /// The next slot as it is bound, with no start and no length.
    #[cfg(feature = "export")]
    pub fn words(&mut self) -> NativeExpand<Box<[u32]>> {
        let slot = self.next_slot();
        self.bind(slot, 4)
    }

    /// 1 if the next two slots are the same memory, else 0.
    pub fn coincide(&mut self) -> NativeExpand<u32> {
        let (slot, other) = (self.next_slot(), self.next_slot());
        self.scalar(Scalar::Coincide(slot, other))
    }

    /// The next slot, as atomic words.
    pub fn state(&mut self) -> StateExpand {
        self.state_of::<u32>()
    }

    /// As [`Self::state`], for a caller that takes its cells as another type.
    pub fn state_of<Cell: CubePrimitive>(&mut self) -> StateExpand {
        let slot = self.next_slot();
        StateExpand {
            cells: self.bind::<Atomic<Cell>>(slot, 4).expand.into(),
            start: self.start(slot, 4),
            ptx: self.layout.target.is_cuda,
            slot: Slot::Empty,
        }
    }

    /// The number of words in the last slot.
    pub fn last_len(&mut self) -> NativeExpand<u32> {
        self.scalar(Scalar::Len { slot: self.slots - 1, item_bytes: 4 })
    }

    pub fn constant(&mut self) -> NativeExpand<u32> {
        self.constants += 1;
        self.scalar(Scalar::Constant(self.constants - 1))
    }

    /// A word of the values that the caller gives to `record`.
    pub fn param(&mut self, word: usize) -> NativeExpand<u32> {
        self.scalar(Scalar::Param(word))
    }

    pub fn params_at(&mut self, words: Range<usize>) -> WordsExpand {
        WordsExpand::collect(words.map(|word| self.param(word)))
    }

    pub fn count_bound(&mut self) -> NativeExpand<u32> {
        self.scalar(Scalar::CountBound)
    }

    /// A pointer can start at any word, where a binding cannot.
    fn start(&mut self, slot: usize, unit_bytes: u64) -> NativeExpand<u32> {
        if self.layout.target.is_cuda {
            0u32.into()
        } else {
            self.scalar(Scalar::Start { slot, unit_bytes })
        }
    }

    fn next_slot(&mut self) -> usize {
        self.slots += 1;
        self.slots - 1
    }

    fn bind<T: CubePrimitive>(
        &mut self,
        slot: usize,
        element_bytes: u64,
    ) -> NativeExpand<Box<[T]>> {
        let exact = self.layout.target.is_cuda;
        self.builder.bind(Binding { slot, element_bytes, exact, is_written: true })
    }

    fn scalar(&mut self, scalar: Scalar) -> NativeExpand<u32> {
        self.builder.scalar(scalar)
    }
}

/// A view of no items. It forgets its slot, so that no kernel's code can depend on one.
fn unbound(origin: Origin) -> ViewExpand {
    let zero = NativeExpand::from(0u32);
    ViewExpand {
        words: zero.expand.into(),
        quads: zero.expand.into(),
        bytes: zero.expand.into(),
        halves: zero.expand.into(),
        cells: zero.expand.into(),
        start: zero,
        lead: zero,
        len: zero,
        item_words: origin.item_bytes.div_ceil(4) as usize,
        has_quads: false,
        access: Access::Words,
        origin: Origin { slot: Slot::Empty, ..origin },
    }
}
