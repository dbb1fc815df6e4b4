//! How a kernel declares what it is given.

use super::kernel::{Binding, Scalar, Signature};
use crate::cube::*;
use crate::group::{Group, GroupExpand, Layout};
use crate::memory::{Access, Quad, StateExpand, ViewExpand};
use crate::op::WordsExpand;

/// A struct of words that a plan gives as a launch's constants, and that its kernel declares.
macro_rules! constants {
    (
        $(#[$outer:meta])*
        $visibility:vis struct $name:ident { $($(#[$inner:meta])* pub $field:ident: u32,)* }
    ) => {
        $(#[$outer])*
        #[derive(Clone, Copy, Default, CubeType)]
        #[expand(derive(Clone, Copy))]
        $visibility struct $name { $($(#[$inner])* pub $field: u32,)* }

        impl $name {
            pub fn constants(self) -> Vec<u32> {
                vec![$(self.$field),*]
            }

            pub fn declare(parameters: &mut $crate::plan::Parameters) -> <Self as CubeType>::ExpandType {
                type Expand = <$name as CubeType>::ExpandType;
                Expand { $($field: parameters.constant()),* }
            }
        }
    };
}
pub(crate) use constants;

/// Hands a kernel its arguments. Buffers and constants are taken in the order of its launch's.
pub(crate) struct Parameters {
    pub(super) builder: KernelBuilder,
    layout: Layout,
    pub(super) signature: Signature,
    slots: usize,
    constants: usize,
    params: usize,
}

impl Parameters {
    pub(super) fn new(builder: KernelBuilder, layout: Layout) -> Self {
        let signature = Signature::default();
        Self { builder, layout, signature, slots: 0, constants: 0, params: 0 }
    }

    pub fn scope(&self) -> &Scope {
        &self.builder.scope
    }

    pub fn group(&self) -> GroupExpand {
        Group::__expand_new(self.scope(), &self.layout)
    }

    pub fn group_seen_as(&self, extent: [u32; 3]) -> GroupExpand {
        Group::__expand_new(self.scope(), &self.layout.seen_as(extent))
    }

    /// The next slot, word by word.
    pub fn view(&mut self, item_words: usize) -> ViewExpand {
        self.wide_view(item_words, false)
    }

    /// The next slot, with a second binding for 16-byte accesses if `has_quads` and the device can.
    pub fn wide_view(&mut self, item_words: usize, has_quads: bool) -> ViewExpand {
        let has_quads = has_quads && self.layout.target.overlapping_bindings;
        let slot = self.next_slot();
        let words = self.bind::<u32>(slot, 4);
        let quads = if has_quads { self.bind::<Quad>(slot, 16) } else { words.expand.into() };
        let view = self.view_through(words, slot, 4, 4 * item_words as u64, Access::Words);
        ViewExpand { quads, has_quads, ..view }
    }

    /// As [`Self::wide_view`], for items that may also be of 1 or 2 bytes. Those have no quads.
    pub fn view_of_bytes(&mut self, item_bytes: u64, has_quads: bool) -> ViewExpand {
        if item_bytes.is_multiple_of(4) {
            return self.wide_view(item_bytes as usize / 4, has_quads);
        }
        let slot = self.next_slot();
        let (binding, access) = match (self.layout.target.is_cuda, item_bytes) {
            (true, 1) => (self.bind::<u8>(slot, 1).expand, Access::Bytes),
            (true, _) => (self.bind::<u16>(slot, 2).expand, Access::Halves),
            _ => (self.bind::<Atomic<u32>>(slot, 1).expand, Access::Fields(8 * item_bytes as u32)),
        };
        self.view_through(binding.into(), slot, item_bytes, item_bytes, access)
    }

    /// The next slot, where a group reads what its other threads wrote before a `sync_storage`.
    pub fn coherent_view(&mut self, item_words: usize) -> ViewExpand {
        if self.layout.target.is_cuda {
            return self.view(item_words);
        }
        let slot = self.next_slot();
        let cells = self.bind::<Atomic<u32>>(slot, 4).expand;
        self.view_through(cells.into(), slot, 4, 4 * item_words as u64, Access::Cells)
    }

    /// Of the view's bindings, only the one that `access` names has the right type.
    fn view_through(
        &mut self,
        words: NativeExpand<Box<[u32]>>,
        slot: usize,
        unit_bytes: u64,
        item_bytes: u64,
        access: Access,
    ) -> ViewExpand {
        ViewExpand {
            quads: words.expand.into(),
            bytes: words.expand.into(),
            halves: words.expand.into(),
            cells: words.expand.into(),
            words,
            start: self.start(slot, unit_bytes),
            lead: self.scalar(Scalar::Start { slot, unit_bytes }),
            len: self.scalar(Scalar::Len { slot, item_bytes }),
            item_words: item_bytes.div_ceil(4) as usize,
            has_quads: false,
            access,
        }
    }

    /// The next slot as it is bound, with no start and no length.
    #[cfg(feature = "export")]
    pub fn words(&mut self) -> NativeExpand<Box<[u32]>> {
        let slot = self.next_slot();
        self.bind(slot, 4)
    }

    /// 1 if two of the launch's slots are the same memory, else 0.
    pub fn coincide(&mut self, slot: usize, other: usize) -> NativeExpand<u32> {
        self.scalar(Scalar::Coincide(slot, other))
    }

    /// The next slot, as atomic words.
    pub fn state(&mut self) -> StateExpand {
        let slot = self.next_slot();
        StateExpand {
            cells: self.bind::<Atomic<u32>>(slot, 4),
            start: self.start(slot, 4),
            ptx: self.layout.target.is_cuda,
        }
    }

    /// The number of words in the last slot.
    pub fn last_len(&mut self) -> NativeExpand<u32> {
        self.scalar(Scalar::Len { slot: self.slots - 1, item_bytes: 4 })
    }

    pub fn constants<const N: usize>(&mut self) -> [NativeExpand<u32>; N] {
        [(); N].map(|()| self.constant())
    }

    pub fn constant(&mut self) -> NativeExpand<u32> {
        self.constants += 1;
        self.scalar(Scalar::Constant(self.constants - 1))
    }

    pub fn skip_params(&mut self, words: usize) {
        self.params += words;
    }

    /// The next words of the values that the caller gives to `record`.
    pub fn params(&mut self, words: usize) -> WordsExpand {
        self.skip_params(words);
        WordsExpand::collect(
            (self.params - words..self.params).map(|word| self.scalar(Scalar::Param(word))),
        )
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
        self.signature.bindings.push(Binding {
            slot,
            element_bytes,
            exact: self.layout.target.is_cuda,
            is_written: true,
        });
        <Box<[T]> as LaunchArg>::expand(&BufferCompilationArg { inplace: None }, &mut self.builder)
    }

    fn scalar(&mut self, scalar: Scalar) -> NativeExpand<u32> {
        self.signature.scalars.push(scalar);
        <u32 as LaunchArg>::expand(&(), &mut self.builder)
    }
}
