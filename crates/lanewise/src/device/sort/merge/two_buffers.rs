//! The merge of two buffers, which is one pass of a sort's.

use super::tables::{MASK, RunSource, TableLayout};
use super::{Pass, tuning};
use crate::Result;
use crate::agent::count::{CallCount, SECOND_BOUND, TOTAL_BOUND};
use crate::agent::tile_counter::StateSize;
use crate::device::sort::{NoValues, Settings};
use crate::plan::{BufferSpec, Capabilities, Extent, Operation, Plan, Slot, When};
use std::marker::PhantomData;

/// Merges two sorted buffers into a third. It is made by [`Sort::merge`](crate::Sort::merge).
///
/// - Of equal keys, those of the left buffer come first.
/// - Each buffer has a count of its own, and their bounds together are within the capacity.
/// - Keys that are not sorted come out in some order, and none is lost.
/// - The output may not overlap another buffer. Scratch is ten words for each tile of 128 keys or more, and 256 bytes.
///
/// ```
/// # use lanewise::prelude::*;
/// # let gpu = Gpu::open()?;
/// let merge = gpu.prepare(Sort::<u32>::new(1000).merge())?;
/// let (left, right, mut merged) = (gpu.upload(&[1, 5])?, gpu.upload(&[3])?, gpu.buffer(3)?);
/// gpu.submit(|commands| merge.record(commands, &left, &right, &mut merged, (2, 1)))?;
/// assert_eq!(gpu.download(&merged)?, [1, 3, 5]);
/// # Ok::<(), lanewise::Error>(())
/// ```
#[doc(alias("DeviceMerge"))]
#[derive(Clone, Debug)]
pub struct Merge<K, V = NoValues> {
    settings: Settings,
    types: PhantomData<fn(K, V)>,
}

impl<K, V> Merge<K, V> {
    pub(in crate::device::sort) fn new(settings: Settings) -> Self {
        Self { settings, types: PhantomData }
    }
}

impl<K, V> Operation for Merge<K, V> {
    fn plan(&self, capabilities: &Capabilities) -> Result<Plan> {
        let settings = &self.settings;
        let mut plan = Plan::new("merge", settings.capacity, capabilities)?;
        settings.check(&plan)?;
        let key = settings.compared().key;
        let given = |param| Extent::Given { param, most: settings.capacity as u64 };
        let mut declare = |names: [&'static str; 2], extent, written| -> Result<_> {
            let argument = |name| BufferSpec {
                written,
                ..BufferSpec::output(name, settings.value_words, extent)
            };
            let keys = plan.argument(argument(names[0]).of_bytes(key.item_bytes()))?;
            let has_values = settings.value_words > 0;
            Ok([keys, if has_values { plan.argument(argument(names[1]))? } else { Slot::Empty }])
        };
        let left = declare(["left keys", "left values"], Extent::Count, false)?;
        let right = declare(["right keys", "right values"], given(SECOND_BOUND), false)?;
        let output = declare(["merged keys", "merged values"], given(TOTAL_BOUND), true)?;
        let right_count = CallCount::declare_second(&mut plan)?;

        let shape = tuning::shape(settings, false, capabilities, |shape| {
            settings.merging(shape, RunSource::TwoBuffers).stretches().shared_words()
        })?;
        let jobs = u64::from(plan.capacity.div_ceil(shape.tile()));
        let layout = TableLayout::of_jobs(jobs, RunSource::TwoBuffers);
        let tables = plan.reserve(layout.words)?;
        StateSize::fixed(MASK).begin(&mut plan, tables);
        let pass = Pass {
            settings,
            runs: RunSource::TwoBuffers,
            shape,
            layout,
            tables,
            jobs,
            passes_left: 0,
        };
        pass.launch(&mut plan, left, Some((right, right_count)), output, When::Always);
        Ok(plan)
    }
}
