//! A kernel's interface, declared once.
//!
//! A kernel takes its group and one struct. The host builds that same struct to launch it, with a
//! slot in each [`View`] and a number in each `u32`, so a missing or misplaced argument does not build:
//!
//! ```text
//! #[derive(CubeType, KernelArgs)]
//! struct FillArgs { words: View, value: u32, #[cube(comptime)] items: u32 }
//!
//! #[cube]
//! fn fill(group: &mut Group, args: &mut FillArgs) { .. }
//!
//! plan.launch("fill", fill::expand, FillArgs { words: View::of(slot, 1), value: 7, items: 4 }, bounds, grid);
//! ```

use super::{Parameters, Slot};
use crate::cube::*;
use crate::memory::{self, Origin, Reach, State, StateExpand, View, ViewExpand};
use crate::op::{Item, Words, word_count};
use std::fmt::{Debug, Write};
use std::marker::PhantomData;
use std::ops::Range;

/// A struct of a kernel's arguments, or one of its fields. Both methods go through them in one order.
pub(crate) trait KernelArgs: CubeType + Send + Sync + 'static {
    /// Gives a launch its slots and constants, and notes all that the kernel's code depends on.
    fn bind(&self, bindings: &mut Bindings);

    /// Declares the same in the kernel. Its code may depend only on what `bind` noted.
    fn declare(&self, parameters: &mut Parameters) -> Self::ExpandType;
}

/// What a launch's arguments come to.
#[derive(Default)]
pub(crate) struct Bindings {
    pub slots: Vec<Slot>,
    pub constants: Vec<u32>,
    /// The size of the items that each view takes its slot to have.
    pub(super) item_bytes: Vec<(Slot, u64)>,
    /// Tells this form of the kernel from others.
    pub(super) form: String,
}

impl Bindings {
    /// Notes a choice that is made when the kernel is translated.
    pub fn note(&mut self, choice: &impl Debug) {
        write!(self.form, "{choice:?} ").expect("a string takes any text");
    }
}

impl KernelArgs for u32 {
    fn bind(&self, bindings: &mut Bindings) {
        bindings.constants.push(*self);
    }

    fn declare(&self, parameters: &mut Parameters) -> NativeExpand<u32> {
        parameters.constant()
    }
}

impl KernelArgs for View {
    fn bind(&self, bindings: &mut Bindings) {
        let Origin { slot, item_bytes, reach } = self.origin;
        bindings.note(&(item_bytes, reach));
        match reach {
            Reach::Absent => {}
            Reach::Repeated => {
                bindings.note(&bindings.slots.iter().rposition(|&other| other == slot))
            }
            _ => {
                bindings.slots.push(slot);
                bindings.item_bytes.push((slot, item_bytes));
            }
        }
    }

    fn declare(&self, parameters: &mut Parameters) -> ViewExpand {
        parameters.view(self.origin)
    }
}

/// A checked buffer is declared as its view is.
macro_rules! checked {
    ($($name:ident $twin:ident),*) => {$(
        impl<T: Item> memory::$name<T> {
            pub(crate) fn of(slot: Slot) -> Self {
                Self { view: View::of(slot, word_count::<T>()), item: PhantomData }
            }
        }

        impl<T: Item> KernelArgs for memory::$name<T> {
            fn bind(&self, bindings: &mut Bindings) {
                self.view.bind(bindings);
            }

            fn declare(&self, parameters: &mut Parameters) -> memory::$twin<T> {
                memory::$twin { view: self.view.declare(parameters), item: PhantomData }
            }
        }
    )*};
}

checked!(Read ReadExpand, Write WriteExpand);

impl KernelArgs for State {
    fn bind(&self, bindings: &mut Bindings) {
        bindings.slots.push(self.slot);
    }

    fn declare(&self, parameters: &mut Parameters) -> StateExpand {
        parameters.state()
    }
}

impl<T: KernelArgs> KernelArgs for Sequence<T> {
    fn bind(&self, bindings: &mut Bindings) {
        bindings.note(&self.len());
        self.iter().for_each(|each| each.bind(bindings));
    }

    fn declare(&self, parameters: &mut Parameters) -> SequenceExpand<T> {
        let mut declared = Self::__expand_new(parameters.scope());
        for each in self.iter() {
            let each = each.declare(parameters);
            declared.__expand_push_method(parameters.scope(), each);
        }
        declared
    }
}

/// The host's items as a kernel's argument.
pub(crate) fn sequence<T: CubeType>(items: impl IntoIterator<Item = T>) -> Sequence<T> {
    let mut sequence = Sequence::new();
    items.into_iter().for_each(|item| sequence.push(item));
    sequence
}

/// Some words of the values that the caller gives to `record`.
#[derive(CubeType)]
pub(crate) struct Params {
    pub words: Words,
    #[cube(comptime)]
    range: Range<usize>,
}

impl Params {
    pub fn of(range: Range<usize>) -> Self {
        Self { words: Words, range }
    }
}

impl KernelArgs for Params {
    fn bind(&self, bindings: &mut Bindings) {
        bindings.note(&self.range);
    }

    fn declare(&self, parameters: &mut Parameters) -> ParamsExpand {
        ParamsExpand { words: parameters.params_at(self.range.clone()), range: self.range.clone() }
    }
}

/// Whether two slots are the same memory in a call.
#[derive(CubeType)]
pub(crate) struct Coincide {
    /// 1 if they are, else 0.
    pub word: u32,
    #[cube(comptime)]
    slots: [Slot; 2],
}

impl Coincide {
    pub fn of(one: Slot, other: Slot) -> Self {
        Self { word: 0, slots: [one, other] }
    }
}

impl KernelArgs for Coincide {
    fn bind(&self, bindings: &mut Bindings) {
        bindings.slots.extend(self.slots);
    }

    fn declare(&self, parameters: &mut Parameters) -> CoincideExpand {
        CoincideExpand { word: parameters.coincide(), slots: [Slot::Empty; 2] }
    }
}
