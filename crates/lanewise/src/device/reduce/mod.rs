//! Reduction: each group folds a stretch of tiles, and one group folds their results.

mod kernel;
mod segmented;
mod tuning;

use super::{ByKey, Segmented, Shape};
use crate::Result;
use crate::agent::count::CallCount;
use crate::memory::View;
use crate::op::{
    ArgMax, ArgMin, Enumerate, Indexed, Item, Map, Mapping, Monoid, Number, Operator, Unchanged,
};
use crate::plan::{BufferSpec, Capabilities, Extent, Grid, Operation, Plan};
use crate::runtime::{Prepared, record};
use crate::wave::MAX_WIDTH;
use bytemuck::Pod;
use kernel::{Config, ReduceArgs, fold_tiles};
use std::marker::PhantomData;

/// Combines all items into one `Out`.
///
/// - The operator need only be associative. It sees the real items, in order.
/// - No items give the operator's identity.
/// - Float results repeat bit for bit for one device, capacity and count.
/// - The result may not overlap the input.
/// - Scratch is one `Out` for each tile of at least 512 items.
///
/// ```
/// # use lanewise::prelude::*;
/// # let gpu = Gpu::open()?;
/// let sum = gpu.prepare(Reduce::<u32>::new(1000, Sum))?;
/// let (items, mut result) = (gpu.upload(&[3, 1, 4])?, gpu.buffer(1)?);
/// gpu.submit(|commands| sum.record(commands, &items, &mut result, 3))?;
/// assert_eq!(gpu.download(&result)?, [8]);
/// # Ok::<(), lanewise::Error>(())
/// ```
#[doc(alias("DeviceReduce", "TransformReduce"))]
#[derive(Clone, Copy, Debug)]
pub struct Reduce<In, Out = In> {
    pub(super) capacity: usize,
    pub(super) map: Mapping,
    pub(super) op: Monoid,
    /// Leaves an `Out` as it is, for the second launch.
    unchanged: Mapping,
    pub(super) shape: Option<Shape>,
    types: PhantomData<fn(In) -> Out>,
}

impl<T: Item> Reduce<T> {
    /// A reduction of up to `capacity` items, such as `Reduce::<f32>::new(1000, Sum)`.
    pub fn new(capacity: usize, op: impl Operator<T>) -> Self {
        Self::mapped(capacity, Unchanged, op)
    }
}

impl<T: Number> Reduce<T> {
    /// The least item and its index.
    pub fn argmin(capacity: usize) -> Reduce<T, Indexed<T>> {
        Reduce::mapped(capacity, Enumerate, ArgMin)
    }

    /// The greatest item and its index.
    pub fn argmax(capacity: usize) -> Reduce<T, Indexed<T>> {
        Reduce::mapped(capacity, Enumerate, ArgMax)
    }
}

impl<In: Item, Out: Item> Reduce<In, Out> {
    /// A reduction of what `map` makes of each item. [`Widen`](crate::op::Widen) gives a wider accumulator.
    pub fn mapped<M: Map<In, Out>, O: Operator<Out>>(capacity: usize, _map: M, _op: O) -> Self {
        Self {
            capacity,
            map: Mapping::of::<In, Out, M>(),
            op: Monoid::of::<Out, O>(),
            unchanged: Mapping::of::<Out, Out, Unchanged>(),
            shape: None,
            types: PhantomData,
        }
    }

    /// Overrides the tuning.
    pub fn shape(self, shape: Shape) -> Self {
        Self { shape: Some(shape), ..self }
    }

    /// Gives a result for each of up to `segments` segments, and the identity for an empty one.
    /// Scratch is an `Out` and a word for each group, of which there are a few thousand at most.
    pub fn segmented(self, segments: usize) -> Segmented<Self> {
        Segmented::new(self, segments)
    }

    /// Gives a result for each run of equal keys.
    pub fn by_key<K: Pod>(self) -> ByKey<K, Self> {
        ByKey::new(self)
    }
}

impl<In, Out> Operation for Reduce<In, Out> {
    fn plan(&self, capabilities: &Capabilities) -> Result<Plan> {
        let Self { map, op, .. } = *self;
        let mut plan = Plan::new("reduce", self.capacity, capabilities)?;
        plan.require(map.arithmetic.union(op.arithmetic))?;
        let input = plan.argument(BufferSpec::input("input", map.input_words))?;
        let result = plan.argument(BufferSpec::output("result", op.words, Extent::Exactly(1)))?;

        let shape =
            self.shape.unwrap_or_else(|| tuning::shape(capabilities, plan.capacity, map, op));
        let shape = shape.checked(capabilities, MAX_WIDTH, 4)?;
        let grid = shape.grid(capabilities);
        let is_one_launch = grid.groups(capabilities.tuning_for(plan.capacity)) == 1;
        let partials = match is_one_launch {
            true => result,
            false => plan.reserve(u64::from(grid.groups(plan.capacity)) * op.words as u64)?,
        };
        let mut launch = |own: Shape, map: Mapping, from, to, finishes| {
            let args = ReduceArgs {
                count: CallCount::first(),
                input: View::of(from, map.input_words).with_quads(true),
                output: View::of(to, op.words),
                tile_items: shape.tile(),
                max_groups: grid.max_groups,
                config: Config { items: own.items, map, op, finishes },
            };
            let grid = if finishes { Grid::SINGLE } else { grid };
            plan.launch("reduce", fold_tiles::expand, args, own.bounds(), grid);
        };
        launch(shape, map, input, partials, false);
        if !is_one_launch {
            launch(
                tuning::shape(capabilities, 0, self.unchanged, op),
                self.unchanged,
                partials,
                result,
                true,
            );
        }
        Ok(plan)
    }
}

impl<In, Out> Prepared<Reduce<In, Out>> {
    record! {
        /// Combines the first `count` items of `input` into the first item of `result`.
        record(input: Input<In>, result: Output<Out>)
    }
}

impl<In, Out> Prepared<Segmented<Reduce<In, Out>>> {
    record! {
        /// Combines each segment of `input` into an item of `results`.
        record(input: Input<In>, results: Output<Out>) in segments
    }
}
