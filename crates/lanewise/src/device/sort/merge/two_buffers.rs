//! The merge of two buffers, which is one pass of a sort's.

use super::tables::{FIRST_PASS, Layout, MASK, Runs};
use super::{Launcher, cutting, merging, tuning};
use crate::Result;
use crate::agent::count::CallCount;
use crate::agent::tile_counter::StateSize;
use crate::device::sort::{NoValues, Settings};
use crate::plan::{Argument, Capabilities, Extent, Operation, Plan, Slot};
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
        let (key, radix) = settings.compared();
        let given = |param| Extent::Given { param, most: settings.capacity as u64 };
        let mut declare = |names: [&'static str; 2], extent, written| -> Result<_> {
            let argument =
                |name| Argument { written, ..Argument::output(name, settings.value_words, extent) };
            let keys = plan.argument(argument(names[0]).of_bytes(key.item_bytes()))?;
            let has_values = settings.value_words > 0;
            Ok([keys, if has_values { plan.argument(argument(names[1]))? } else { Slot::Empty }])
        };
        let left = declare(["left keys", "left values"], Extent::Count, false)?;
        let right = declare(["right keys", "right values"], given(0), false)?;
        let output = declare(["merged keys", "merged values"], given(2), true)?;
        let right_count = CallCount::second(&mut plan)?;

        let shape = tuning::shape(settings, false, capabilities, |shape| {
            settings.merging(shape, Runs::TwoBuffers).stretches().shared_words()
        })?;
        let jobs = u64::from(plan.capacity.div_ceil(shape.tile()));
        let layout = Layout::of_jobs(jobs, Runs::TwoBuffers);
        let tables = plan.reserve(layout.words)?;
        plan.launches.push(StateSize::fixed(MASK).begin(tables, capabilities));
        let mut launcher = Launcher::new(&mut plan, &[&layout.constants()[..], &radix].concat());
        launcher.launch(
            cutting::kernel(key, Runs::TwoBuffers, capabilities),
            &[&[left[0], tables, right[0], right_count]],
            &[FIRST_PASS, shape.tile(), 0],
            tuning::cutters(jobs, Runs::TwoBuffers),
        );
        let kernel = merging::kernel(settings.merging(shape, Runs::TwoBuffers), capabilities);
        launcher.launch(
            kernel,
            &[&left, &right, &output, &[tables]],
            &[FIRST_PASS],
            jobs.min(shape.groups.into()),
        );
        Ok(plan)
    }
}
