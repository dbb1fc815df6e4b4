//! Run-length decoding: sum the lengths, mark where each run starts in a tile, and fill in between.

mod kernels;

use super::{Scan, Shape, Tally};
use crate::Result;
use crate::agent::count::CallCount;
use crate::memory::View;
use crate::op::word_count;
use crate::plan::{BufferSpec, Capabilities, Extent, Grid, InnerCount, Operation, Plan};
use crate::runtime::{Prepared, record};
use bytemuck::Pod;
use kernels::{RepeatArgs, SaturatingSum, repeat};
use std::marker::PhantomData;

/// An odd number of items avoids bank conflicts.
const SHAPE: Shape = Shape::new(256, 15, 8, 1056);

/// Writes each item as many times as its length says, which decodes what
/// [`Unique::with_lengths`](super::Unique::with_lengths) encodes, and writes a [`Tally`].
///
/// - The count is that of the runs. A length may be zero. An item is plain data of 4 to 64 bytes.
/// - What does not fit the output is dropped, and the tally says so; it counts up to `u32::MAX`.
/// - Nothing past the last run is written. No output may overlap another buffer.
/// - Scratch is a word for each run, and that of a scan.
///
/// ```
/// # use lanewise::prelude::*;
/// # let gpu = Gpu::open()?;
/// let repeat = gpu.prepare(Repeat::<u32>::new(1000))?;
/// let (items, lengths) = (gpu.upload(&[7, 2])?, gpu.upload(&[2, 1])?);
/// let (mut output, mut tally) = (gpu.buffer(3)?, gpu.buffer(1)?);
/// let buffers = lanewise::buffers::Repeated {
///     items: &items,
///     lengths: &lengths,
///     output: &mut output,
///     tally: &mut tally,
/// };
/// gpu.submit(|commands| repeat.record_with(commands, buffers, 2))?;
/// assert_eq!(gpu.download(&output)?, [7, 7, 2]);
/// # Ok::<(), lanewise::Error>(())
/// ```
#[doc(alias("BlockRunLengthDecode"))]
#[derive(Clone, Copy, Debug)]
pub struct Repeat<T> {
    runs: usize,
    item: PhantomData<fn(T)>,
}

impl<T: Pod> Repeat<T> {
    /// For up to `runs` runs.
    pub fn new(runs: usize) -> Self {
        const { assert!(size_of::<T>() > 0, "an item has a size") };
        Self { runs, item: PhantomData }
    }
}

impl<T> Operation for Repeat<T> {
    fn plan(&self, capabilities: &Capabilities) -> Result<Plan> {
        let mut plan = Plan::new("repeat", self.runs, capabilities)?;
        let words = word_count::<T>();
        let items = plan.argument(BufferSpec::input("items", words))?;
        let lengths = plan.argument(BufferSpec::input("lengths", 1))?;
        let output = plan.argument(BufferSpec::output("output", words, Extent::Whole))?;
        let tally =
            plan.argument(BufferSpec::output("tally", word_count::<Tally>(), Extent::Exactly(1)))?;

        let ends = plan.reserve(plan.capacity.into())?;
        plan.run(
            &Scan::new(self.runs, SaturatingSum),
            &[("input", lengths), ("output", ends)],
            InnerCount::OfCall,
            &[],
        )?;
        // Wider items need more registers.
        let shape = Shape { occupancy: if words == 1 { SHAPE.occupancy } else { 1 }, ..SHAPE };
        let shape = shape.fitted(capabilities, 2, |shape| {
            shape.tile() + shape.threads + shape.collective_words(capabilities.waves, 1)
        });
        let args = RepeatArgs {
            items: View::of(items, words),
            ends: View::of(ends, 1),
            output: View::of(output, words),
            tally: View::of(tally, word_count::<Tally>()),
            runs: CallCount::first(),
            rows: shape.items,
        };
        plan.launch(
            "repeat",
            repeat::expand,
            args,
            shape.bounds(),
            Grid::fixed(shape.groups, capabilities),
        );
        Ok(plan)
    }
}

impl<T> Prepared<Repeat<T>> {
    record! {
        /// Writes each of the first `count` items as often as its length says.
        record(items: Input<T>, lengths: Input<u32>, output: Output<T>, tally: Output<Tally>)
        or record_with Repeated
    }
}
