//! Order-keeping selection, in one pass over the data.

mod kernel;
mod tuning;

use super::Shape;
use super::chain::ChainConfig;
use crate::Result;
use crate::op::{Filter, Item, Monoid, NonZero, Predicate, Sum, word_count};
use crate::plan::{Argument, Capabilities, Extent, Nested, Operation, Plan, Slot, Step, When};
use crate::wave::MAX_WIDTH;
use bytemuck::{Pod, Zeroable};
use std::marker::PhantomData;

/// Keeps the items that pass a test, in their order, and writes a [`Tally`] of them.
///
/// - It writes the items; [`indices`](Self::indices) and [`with_indices`](Self::with_indices)
///   ask for their positions instead, or as well.
/// - An output may be shorter than the count. What does not fit is dropped, and the tally says so.
/// - Nothing past the kept items is written. No output may overlap another buffer.
/// - Scratch is four words for each tile of at least 512 items.
#[derive(Clone, Copy, Debug)]
pub struct Select<T, By = ByFlags, Keep = ItemsOnly> {
    settings: Settings,
    types: PhantomData<fn(T, By, Keep)>,
}

/// Marks a [`Select`] that keeps the items whose `u32` flag is not zero.
#[derive(Clone, Copy, Debug)]
pub struct ByFlags;

/// Marks a [`Select`] that asks a [`Predicate`], which is given a `Params` at each call.
#[derive(Clone, Copy, Debug)]
pub struct ByPredicate<Params>(PhantomData<Params>);

/// Marks a [`Select`] that writes the items.
#[derive(Clone, Copy, Debug)]
pub struct ItemsOnly;

/// Marks a [`Select`] that writes the items' positions.
#[derive(Clone, Copy, Debug)]
pub struct IndicesOnly;

/// Marks a [`Select`] that writes the items and their positions.
#[derive(Clone, Copy, Debug)]
pub struct Both;

/// What a selection kept. Its first word can be the count of the next operation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Tally {
    /// The number of items written.
    pub count: u32,
    /// The number of items that passed the test: the room needed for all of them.
    pub needed: u32,
    /// 1 if an output was too short, else 0.
    pub overflowed: u32,
}

#[derive(Clone, Copy, Debug)]
struct Settings {
    capacity: usize,
    test: Test,
    writes_items: bool,
    writes_indices: bool,
    shape: Option<Shape>,
}

#[derive(Clone, Copy, Debug)]
struct Test {
    item_words: usize,
    filter: Filter,
    /// Whether the filter reads flags, not items.
    by_flags: bool,
}

impl<T: Pod> Select<T> {
    /// A selection from up to `capacity` items by flags. An item is any plain data of 4 to 64 bytes.
    pub fn flagged(capacity: usize) -> Self {
        Self::by(capacity, Filter::of::<u32, NonZero>(), true)
    }
}

impl<T: Item, Params> Select<T, ByPredicate<Params>> {
    /// A selection from up to `capacity` items by a predicate.
    pub fn matching<P: Predicate<T, Params = Params>>(capacity: usize, _predicate: P) -> Self {
        Self::by(capacity, Filter::of::<T, P>(), false)
    }
}

impl<T, By> Select<T, By> {
    fn by(capacity: usize, filter: Filter, by_flags: bool) -> Self {
        let test = Test { item_words: word_count::<T>(), filter, by_flags };
        Self::with(Settings {
            capacity,
            test,
            writes_items: true,
            writes_indices: false,
            shape: None,
        })
    }

    /// Writes the positions of the kept items, and not the items.
    pub fn indices(self) -> Select<T, By, IndicesOnly> {
        Select::with(Settings { writes_items: false, writes_indices: true, ..self.settings })
    }

    /// Writes the positions of the kept items, as well as the items.
    pub fn with_indices(self) -> Select<T, By, Both> {
        Select::with(Settings { writes_indices: true, ..self.settings })
    }
}

impl<T, By, Keep> Select<T, By, Keep> {
    fn with(settings: Settings) -> Self {
        Self { settings, types: PhantomData }
    }

    /// Overrides the tuning.
    pub fn shape(self, shape: Shape) -> Self {
        Self::with(Settings { shape: Some(shape), ..self.settings })
    }
}

impl<T, By, Keep> Operation for Select<T, By, Keep> {
    fn plan(&self, capabilities: &Capabilities) -> Result<Plan> {
        self.settings.plan(capabilities)
    }
}

impl Settings {
    /// Whether kept items pass through shared memory. Otherwise their indices do.
    fn packs_items(&self) -> bool {
        !self.writes_indices && self.test.item_words <= 2
    }

    fn plan(&self, capabilities: &Capabilities) -> Result<Plan> {
        let Self { test, writes_items, writes_indices, .. } = *self;
        let mut plan = Plan::new("select", self.capacity, capabilities)?;
        plan.require(test.filter.arithmetic)?;
        let mut slots = Vec::<Slot>::new();
        for (is_used, argument) in [
            (writes_items || !test.by_flags, Argument::input("input", test.item_words)),
            (test.by_flags, Argument::input("flags", 1)),
            (writes_items, Argument::output("output", test.item_words, Extent::AtMostCount)),
            (writes_indices, Argument::output("indices", 1, Extent::AtMostCount)),
            (true, Argument::output("tally", word_count::<Tally>(), Extent::Exactly(1))),
        ] {
            if is_used {
                slots.push(plan.argument(argument)?);
            }
        }

        let shape = self.shape.unwrap_or_else(|| tuning::shape(capabilities, plan.capacity, self));
        let shape = shape.checked(capabilities, MAX_WIDTH, 4)?;
        let chain = ChainConfig::new(Monoid::of::<u32, Sum>(), shape, capabilities);
        let state = plan.reserve(chain.state_size().words(plan.capacity))?;
        slots.push(state);
        plan.launches.push(chain.state_size().begin(state, capabilities));
        plan.launches.push(Step {
            kernel: kernel::select_kernel(shape, self, chain, capabilities),
            slots,
            constants: ChainConfig::constants(false, capabilities),
            grid: shape.grid(capabilities),
            when: When::Always,
            nested: Nested::NONE,
        });
        Ok(plan)
    }
}
