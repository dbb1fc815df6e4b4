//! Prefix scans, in one pass over the data.

mod kernel;
mod tuning;

use super::chain::ChainConfig;
use super::segments::{self, heads};
use super::{ByKey, Segmented, Shape};
use crate::Result;
use crate::op::{Item, Map, Mapping, Monoid, Operator, Unchanged, word_count};
use crate::plan::{Argument, Capabilities, Extent, InnerCount, Operation, Plan, Step, When};
use crate::wave::MAX_WIDTH;
use bytemuck::Pod;
use std::marker::PhantomData;

/// Replaces each item by the items up to it, combined. Inclusive unless told otherwise.
///
/// - The operator need only be associative. It sees the real items, in order.
/// - Float results repeat bit for bit for one device and capacity.
/// - The output may be the input itself, if their items have one size. That costs a second read
///   of the input on devices that do not guarantee forward progress. No other overlap is allowed.
/// - Scratch is two `Out` and two words for each tile of at least 512 items.
#[derive(Clone, Copy, Debug)]
pub struct Scan<In, Out = In> {
    settings: Settings,
    types: PhantomData<fn(In) -> Out>,
}

#[derive(Clone, Copy, Debug)]
struct Settings {
    capacity: usize,
    map: Mapping,
    op: Monoid,
    exclusive: bool,
    heads: Heads,
    shape: Option<Shape>,
}

/// The items at which a scan starts afresh.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Heads {
    None,
    OfRuns { key_words: usize },
    OfSegments,
}

impl<T: Item> Scan<T> {
    /// A scan of up to `capacity` items, such as `Scan::<u32>::new(1000, Sum)`.
    pub fn new(capacity: usize, op: impl Operator<T>) -> Self {
        Self::mapped(capacity, Unchanged, op)
    }
}

impl<In: Item, Out: Item> Scan<In, Out> {
    /// A scan of what `map` makes of each item. [`Widen`](crate::op::Widen) gives a wider accumulator.
    pub fn mapped<M: Map<In, Out>, O: Operator<Out>>(capacity: usize, _map: M, _op: O) -> Self {
        let (map, op) = (Mapping::of::<In, Out, M>(), Monoid::of::<Out, O>());
        Self::with(Settings {
            capacity,
            map,
            op,
            exclusive: false,
            heads: Heads::None,
            shape: None,
        })
    }

    fn with(settings: Settings) -> Self {
        Self { settings, types: PhantomData }
    }

    /// Leaves each item out of its own result. The first result is the operator's identity.
    pub fn exclusive(self) -> Self {
        Self::with(Settings { exclusive: true, ..self.settings })
    }

    /// Overrides the tuning.
    pub fn shape(self, shape: Shape) -> Self {
        Self::with(Settings { shape: Some(shape), ..self.settings })
    }

    /// Scans each of up to `segments` segments by itself. Scratch grows by a bit for each item.
    pub fn segmented(self, segments: usize) -> Segmented<Self> {
        Segmented::new(self, segments)
    }

    /// Scans each run of equal keys by itself. Each tile takes up to four more words of scratch.
    pub fn by_key<K: Pod>(self) -> ByKey<K, Self> {
        ByKey::new(self)
    }
}

impl<In, Out> Operation for Scan<In, Out> {
    fn plan(&self, capabilities: &Capabilities) -> Result<Plan> {
        self.settings.plan(capabilities)
    }
}

impl<K, In, Out> Operation for ByKey<K, Scan<In, Out>> {
    fn plan(&self, capabilities: &Capabilities) -> Result<Plan> {
        let heads = Heads::OfRuns { key_words: word_count::<K>() };
        Settings { heads, ..self.operation.settings }.plan(capabilities)
    }
}

impl<In, Out> Operation for Segmented<Scan<In, Out>> {
    fn plan(&self, capabilities: &Capabilities) -> Result<Plan> {
        let Settings { capacity, map, op, .. } = self.operation.settings;
        let (mut plan, extent) = self.begin("segmented scan", capacity, capabilities)?;
        let input = plan.argument(Argument::input("input", map.input_words).with_extent(extent))?;
        let output =
            plan.argument(Argument::replacing("output", op.words, input).with_extent(extent))?;
        let offsets = segments::offsets(&mut plan)?;

        let mask_words = heads::mask_words(capacity as u32);
        let state = plan.reserve((heads::MASK + mask_words).into())?;
        heads::mark(&mut plan, offsets, state, capacity as u32);
        let slots = [
            input,
            output,
            plan.part(state, heads::MASK, mask_words),
            plan.part(state, heads::FIRST_ITEM, 1),
        ];
        let count = InnerCount::Word(plan.part(state, heads::ITEM_COUNT, 1));
        let scan = Settings { heads: Heads::OfSegments, ..self.operation.settings };
        plan.run_in_place(&scan, &slots, count)?;
        Ok(plan)
    }
}

impl Settings {
    /// Of an input, an output and a key.
    fn item_words(&self) -> [usize; 3] {
        let key_words = if let Heads::OfRuns { key_words } = self.heads { key_words } else { 0 };
        [self.map.input_words, self.op.words, key_words]
    }

    fn chain_op(&self) -> Monoid {
        if self.heads == Heads::None { self.op } else { self.op.segmented() }
    }
}

impl Operation for Settings {
    fn plan(&self, capabilities: &Capabilities) -> Result<Plan> {
        let Self { map, op, .. } = *self;
        let mut plan = Plan::new("scan", self.capacity, capabilities)?;
        plan.require(map.arithmetic.union(op.arithmetic))?;
        let input = plan.argument(Argument::input("input", map.input_words))?;
        let mut slots = vec![input, plan.argument(Argument::replacing("output", op.words, input))?];
        match self.heads {
            Heads::None => {}
            Heads::OfRuns { key_words } => {
                slots.push(plan.argument(Argument::input("keys", key_words))?);
            }
            Heads::OfSegments => {
                for name in ["mask", "first"] {
                    slots.push(plan.argument(Argument::input(name, 1).with_extent(Extent::Whole))?);
                }
            }
        }

        let shape = self.shape.unwrap_or_else(|| tuning::shape(capabilities, self));
        let shape = shape.checked(capabilities, MAX_WIDTH, 4)?;
        let chain = ChainConfig::new(self.chain_op(), shape, capabilities);
        let state = plan.reserve(chain.state_size().words(plan.capacity))?;
        slots.push(state);
        let kernel = kernel::scan(shape, self, chain, capabilities);
        let run = |totals_only, when| {
            let constants = ChainConfig::constants(totals_only, capabilities);
            Step {
                when,
                ..Step::new(kernel.clone(), slots.clone(), constants, shape.grid(capabilities))
            }
        };
        plan.launches.push(chain.state_size().begin(state, capabilities));
        if chain.may_stall {
            // A late tile may be half overwritten, so no group must ever need to total it again.
            plan.launches.push(run(true, When::InPlace));
        }
        plan.launches.push(run(false, When::Always));
        Ok(plan)
    }
}
