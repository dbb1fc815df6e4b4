//! Reading items at listed positions.

use super::Shape;
use crate::Result;
use crate::agent::count::{CallCount, divide_up};
use crate::agent::tile::Share;
use crate::cube::*;
use crate::group::Group;
use crate::memory::{Registers, View};
use crate::op::MAX_ITEM_WORDS;
use crate::plan::{Argument, Capabilities, Extent, Kernel, Operation, Plan, Slot, Step};
use bytemuck::Pod;
use std::marker::PhantomData;

const SHAPE: Shape = Shape::new(256, 4, 1, 65535);

/// Writes the item at each of a list of indices, which is how the result of an argsort is applied.
///
/// - An item is any plain data of 1 or 2 bytes, or of whole words up to 64 bytes.
/// - An index past the end of the input gives an item whose bits are zero.
/// - The output may not overlap another buffer. It needs no scratch.
///
/// ```
/// # use lanewise::prelude::*;
/// # let gpu = Gpu::open()?;
/// let gather = gpu.prepare(Gather::<f32>::new(1000))?;
/// let (items, indices) = (gpu.upload(&[0.5, 1.5, 2.5])?, gpu.upload(&[2, 0])?);
/// let mut output = gpu.buffer(2)?;
/// gpu.submit(|commands| gather.record(commands, &items, &indices, &mut output, 2))?;
/// assert_eq!(gpu.download(&output)?, [2.5, 0.5]);
/// # Ok::<(), lanewise::Error>(())
/// ```
#[doc(alias("take"))]
#[derive(Clone, Copy, Debug)]
pub struct Gather<T> {
    capacity: usize,
    item: PhantomData<fn(T)>,
}

impl<T: Pod> Gather<T> {
    /// For up to `capacity` indices.
    pub fn new(capacity: usize) -> Self {
        const {
            let bytes = size_of::<T>();
            let is_words = bytes > 0 && bytes.is_multiple_of(4) && bytes <= 4 * MAX_ITEM_WORDS;
            assert!(
                is_words || matches!(bytes, 1 | 2),
                "an item has 1 or 2 bytes, or whole words up to 64"
            )
        };
        Self { capacity, item: PhantomData }
    }
}

impl<T> Operation for Gather<T> {
    fn plan(&self, capabilities: &Capabilities) -> Result<Plan> {
        let mut plan = Plan::new("gather", self.capacity, capabilities)?;
        let bytes = size_of::<T>() as u64;
        let slots = vec![
            plan.argument(Argument::input("input", 0).of_bytes(bytes).with_extent(Extent::Whole))?,
            plan.argument(Argument::input("indices", 1))?,
            plan.argument(Argument::output("output", 0, Extent::Count).of_bytes(bytes))?,
            Slot::Count,
        ];
        let shape = SHAPE.fitted(capabilities, 1, |_| 0);
        let kernel = Kernel::new("gather", shape.bounds(), capabilities, bytes, |p, &bytes| {
            let (input, indices) = (p.view_of_bytes(bytes, false), p.view(1));
            let (mut output, count) = (p.view_of_bytes(bytes, false), CallCount::declare(p));
            gather::expand(p.scope(), &p.group(), &input, &indices, &mut output, &count);
        });
        plan.launches.push(Step::new(kernel, slots, Vec::new(), shape.grid(capabilities)));
        Ok(plan)
    }
}

#[cube]
fn gather(group: &Group, input: &View, indices: &View, output: &mut View, count: &CallCount) {
    let count = count.get();
    let tiles = divide_up(count, comptime!(group.threads * SHAPE.items));
    for tile in range_stepped(CUBE_POS_X, tiles, CUBE_COUNT_X) {
        let share = Share::striped(group, tile, count, SHAPE.items, 1u32);
        let positions = share.load(indices);
        let mut items = Registers::new(SHAPE.items, comptime!(input.item_words));
        #[unroll]
        for i in 0..SHAPE.items {
            items.set(i, input.get_checked(positions.word(i)));
        }
        share.store(output, &items);
    }
}
