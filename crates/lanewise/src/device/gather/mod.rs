//! The gather: items at listed positions.

use crate::Result;
use crate::agent::count::CallCount;
use crate::agent::gather::{self, SHAPE};
use crate::cube::*;
use crate::group::Group;
use crate::memory::View;
use crate::op::MAX_ITEM_WORDS;
use crate::plan::{BufferSpec, Capabilities, Extent, KernelArgs, Operation, Plan};
use crate::runtime::{Prepared, record};
use bytemuck::Pod;
use std::marker::PhantomData;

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
        let input = plan
            .argument(BufferSpec::input("input", 0).of_bytes(bytes).with_extent(Extent::Whole))?;
        let indices = plan.argument(BufferSpec::input("indices", 1))?;
        let output =
            plan.argument(BufferSpec::output("output", 0, Extent::Count).of_bytes(bytes))?;
        let args = GatherArgs {
            input: View::of_bytes(input, bytes),
            indices: View::of(indices, 1),
            output: View::of_bytes(output, bytes),
            count: CallCount::first(),
        };
        let shape = SHAPE.fitted(capabilities, 1, |_| 0);
        plan.launch("gather", gather_items::expand, args, shape.bounds(), shape.grid(capabilities));
        Ok(plan)
    }
}

impl<T> Prepared<Gather<T>> {
    record! {
        /// Writes the item at each of the first `count` indices.
        record(input: Input<T>, indices: Input<u32>, output: Output<T>)
    }
}

#[derive(CubeType, KernelArgs)]
struct GatherArgs {
    input: View,
    indices: View,
    output: View,
    count: CallCount,
}

#[cube]
fn gather_items(group: &mut Group, args: &mut GatherArgs) {
    gather::gather(&*group, &args.input, &args.indices, &mut args.output, args.count.get());
}
