//! Prefix scans, in one pass over the data.

mod kernel;
mod tuning;

use super::Shape;
use super::chain::ChainConfig;
use crate::Result;
use crate::op::{Item, Map, Mapping, Monoid, Operator, Unchanged};
use crate::plan::{Argument, Capabilities, Nested, Operation, Plan, Step, When};
use crate::wave::MAX_WIDTH;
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
    capacity: usize,
    map: Mapping,
    op: Monoid,
    exclusive: bool,
    shape: Option<Shape>,
    types: PhantomData<fn(In) -> Out>,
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
        Self {
            capacity,
            map: Mapping::of::<In, Out, M>(),
            op: Monoid::of::<Out, O>(),
            exclusive: false,
            shape: None,
            types: PhantomData,
        }
    }

    /// Leaves each item out of its own result. The first result is the operator's identity.
    pub fn exclusive(self) -> Self {
        Self { exclusive: true, ..self }
    }

    /// Overrides the tuning.
    pub fn shape(self, shape: Shape) -> Self {
        Self { shape: Some(shape), ..self }
    }
}

impl<In, Out> Operation for Scan<In, Out> {
    fn plan(&self, capabilities: &Capabilities) -> Result<Plan> {
        let Self { map, op, .. } = *self;
        let mut plan = Plan::new("scan", self.capacity, capabilities)?;
        plan.require(map.arithmetic.union(op.arithmetic))?;
        let input = plan.argument(Argument::input("input", map.input_words))?;
        let output = plan.argument(Argument::replacing("output", op.words, input))?;

        let shape =
            self.shape.unwrap_or_else(|| tuning::shape(capabilities, plan.capacity, map, op));
        let shape = shape.checked(capabilities, MAX_WIDTH, 4)?;
        let chain = ChainConfig::new(op, shape, capabilities);
        let state = plan.reserve(chain.state_size().words(plan.capacity))?;
        let kernel = kernel::scan(shape, map, chain, self.exclusive, capabilities);
        let run = |totals_only, when| Step {
            kernel: kernel.clone(),
            slots: vec![input, output, state],
            constants: ChainConfig::constants(totals_only, capabilities),
            grid: shape.grid(capabilities),
            when,
            nested: Nested::NONE,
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
