//! The sort for segments and for comparators: sort pieces on chip, then merge those of long segments.

mod classing;
mod comparing;
mod cutting;
pub(super) mod heads;
mod merging;
mod pieces;
mod stretches;
mod tables;
mod tuning;

use super::route::Route;
use super::{NoValues, Settings};
use crate::Result;
use crate::device::count::CallCount;
use crate::device::segments::{self, heads as mask};
use crate::device::tickets::StateSize;
use crate::device::{Segmented, Shape};
use crate::plan::{Argument, Capabilities, Extent, Grid, Kernel, Operation, Plan, Slot, Step};
use std::marker::PhantomData;
use tables::{FIRST_PASS, Layout, MASK};

/// Merges two sorted buffers into a third. It is made by [`Sort::merge`](super::Sort::merge).
///
/// - Of equal keys, those of the left buffer come first.
/// - Each buffer has a count of its own, and their bounds together are within the capacity.
/// - Keys that are not sorted come out in some order, and none is lost.
/// - The output may not overlap another buffer. Scratch is fourteen words for each tile of 128 keys or more.
#[derive(Clone, Debug)]
pub struct Merge<K, V = NoValues> {
    settings: Settings,
    types: PhantomData<fn(K, V)>,
}

/// Adds launches that all take the tables' and the radix's constants first.
struct Launcher<'a> {
    plan: &'a mut Plan,
    constants: Vec<u32>,
}

impl Launcher<'_> {
    fn launch(&mut self, kernel: Kernel, slots: &[&[Slot]], constants: &[u32], groups: u64) {
        let grid = Grid::fixed(groups.min(u32::MAX.into()) as u32, &self.plan.capabilities);
        let name = kernel.name();
        self.plan.launches.push(Step::new(
            kernel,
            slots.concat(),
            [&self.constants, constants].concat(),
            grid,
        ));
        self.plan.end_stage(name.into());
    }
}

impl Settings {
    fn cutting(&self, capabilities: &Capabilities) -> cutting::Config {
        cutting::Config { key: self.compared().0, looks: tuning::looks(self, capabilities) }
    }

    fn merging(&self, shape: Shape, is_one_source: bool) -> merging::Config {
        merging::Config {
            key: self.compared().0,
            value_words: self.value_words,
            is_one_source,
            shape,
        }
    }
}

pub(super) fn plan_segments<Op>(
    segmented: &Segmented<Op>,
    settings: &Settings,
    capabilities: &Capabilities,
) -> Result<Plan> {
    let (mut whole, extent) = segmented.begin("segmented sort", settings.capacity, capabilities)?;
    settings.check(&whole)?;
    let route = Route::declare(&mut whole, settings, extent)?;
    let offsets = segments::offsets(&mut whole)?;
    plan(&mut whole, settings, &route, Some((offsets, segmented.longest)))?;
    Ok(whole)
}

/// `segments` are the offsets and the most keys that a segment can have. With none, there is one.
pub(super) fn plan(
    plan: &mut Plan,
    settings: &Settings,
    route: &Route,
    segments: Option<(Slot, u32)>,
) -> Result<()> {
    let (capabilities, capacity) = (&plan.capabilities.clone(), settings.capacity as u32);
    let (offsets, longest) = segments.unwrap_or((Slot::Empty, capacity));
    let ((key, radix), is_segmented) = (settings.compared(), segments.is_some());
    let Settings { value_words, argsort, .. } = *settings;
    let sorting =
        |shape, counts| pieces::Config { key, value_words, argsort, is_segmented, counts, shape };
    let methods: &[bool] = if key.order.is_some() { &[false] } else { &[true, false] };
    let shape = tuning::shape(settings, is_segmented, capabilities, |shape| {
        let each = methods.iter().map(|&counts| sorting(shape, counts).shared_words());
        each.fold(settings.merging(shape, true).stretches().shared_words(), u32::max)
    })?;

    let (piece_len, window_len) = (shape.tile(), classing::window_len(shape.tile()));
    let windows = u64::from(capacity.div_ceil(window_len));
    let mask_words = if is_segmented { mask::mask_words(capacity) } else { 0 };
    let layout = Layout::new(
        mask_words,
        windows * classing::MOST_PIECES,
        windows * classing::MOST_CHUNKS,
        tables::ways(true),
    );
    let tables = plan.reserve(layout.words)?;
    if is_segmented {
        let (header, heads) = (plan.part(tables, 0, MASK), plan.part(tables, MASK, mask_words));
        mask::mark(plan, offsets, heads, capacity, (header, StateSize::fixed(MASK)));
    } else {
        plan.launches.push(StateSize::fixed(MASK).begin(tables, capabilities));
    }

    let mut launcher = Launcher { plan, constants: layout.constants().into() };
    let searchers = |threads: u32| windows.div_ceil(threads.into());
    launcher.launch(
        classing::kernel(is_segmented, capabilities),
        &[&[offsets, Slot::Count, tables]],
        &[piece_len, window_len],
        searchers(classing::THREADS),
    );
    launcher.constants.extend(radix);
    let groups = windows.min(shape.groups.into());
    for &counts in methods {
        let kernel = pieces::kernel(sorting(shape, counts), capabilities);
        launcher.launch(
            kernel,
            &[&route.input, &route.output, &route.spare, &[tables]],
            &[],
            groups,
        );
    }
    // A pass that finds nothing to do has its kernels ready for a larger capacity.
    let least_passes = u32::from(capabilities.tuned_capacity > piece_len);
    let passes = tables::passes_for(longest.min(capacity).max(1), piece_len).max(least_passes);
    for left in (1..=passes).rev() {
        let (from, to) =
            if left % 2 == 1 { (route.spare, route.output) } else { (route.output, route.spare) };
        let pass = FIRST_PASS + left - 1;
        launcher.launch(
            cutting::of_chunks(settings.cutting(capabilities), capabilities),
            &[&[from[0], tables]],
            &[pass, piece_len, left],
            searchers(cutting::JOBS_A_GROUP),
        );
        let kernel = merging::kernel(settings.merging(shape, true), capabilities);
        launcher.launch(kernel, &[&from, &to, &[tables]], &[pass], groups);
    }
    Ok(())
}

impl<K, V> Merge<K, V> {
    pub(super) fn new(settings: Settings) -> Self {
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
            settings.merging(shape, false).stretches().shared_words()
        })?;
        let jobs = u64::from(plan.capacity.div_ceil(shape.tile()));
        let layout = Layout::new(0, 0, jobs, tables::ways(false));
        let tables = plan.reserve(layout.words)?;
        let mut launcher =
            Launcher { plan: &mut plan, constants: [&layout.constants()[..], &radix].concat() };
        launcher.launch(
            cutting::of_buffers(settings.cutting(capabilities), capabilities),
            &[&[left[0], right[0], tables, Slot::Count, right_count]],
            &[FIRST_PASS, shape.tile()],
            jobs.div_ceil(cutting::BUFFER_JOBS_A_GROUP.into()).min(tables::MOST_CUTTERS.into()),
        );
        let kernel = merging::kernel(settings.merging(shape, false), capabilities);
        launcher.launch(
            kernel,
            &[&left, &right, &output, &[tables]],
            &[FIRST_PASS],
            jobs.min(shape.groups.into()),
        );
        Ok(plan)
    }
}
