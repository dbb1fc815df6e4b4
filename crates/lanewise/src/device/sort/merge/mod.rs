//! The merge sort, for segments and for comparators: sort pieces on chip, then merge those of long
//! segments. Merges are split by merge path, from Green, McColl and Bader, "GPU Merge Path", 2012.

mod classing;
mod comparing;
mod cuts;
mod cutting;
pub(super) mod heads;
mod merging;
mod pieces;
mod stretches;
mod tables;
mod tuning;
mod two_buffers;

pub use two_buffers::Merge;

use super::Settings;
use super::launcher::Launcher;
use super::route::Route;
use crate::Result;
use crate::agent::tile_counter::StateSize;
use crate::device::segments::{self, heads as mask};
use crate::device::{Segmented, Shape};
use crate::plan::{Capabilities, Plan, Slot};
use tables::{FIRST_PASS, Layout, MASK, Runs};

impl Settings {
    fn merging(&self, shape: Shape, runs: Runs) -> merging::Config {
        merging::Config { key: self.compared().0, value_words: self.value_words, runs, shape }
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
    assert!(is_segmented || key.order.is_some(), "only segments list pieces that will not count");
    let runs = if is_segmented { Runs::Segments } else { Runs::Whole };
    let sorting = |shape: Shape, counts| {
        let is_listed = is_segmented && capabilities.tuning_for(capacity) > shape.tile();
        pieces::Config { key, value_words, argsort, is_segmented, is_listed, counts, shape }
    };
    let methods: &[bool] = if key.order.is_some() { &[false] } else { &[true, false] };
    let shape = tuning::shape(settings, is_segmented, capabilities, |shape| {
        let each = methods.iter().map(|&counts| sorting(shape, counts).shared_words());
        each.fold(settings.merging(shape, runs).stretches().shared_words(), u32::max)
    })?;

    let (piece_len, window_len) = (shape.tile(), classing::window_len(shape.tile()));
    let is_listed = sorting(shape, false).is_listed;
    let windows = u64::from(capacity.div_ceil(if is_listed { window_len } else { piece_len }));
    let mask_words = mask::mask_words(capacity);
    let layout = if is_segmented {
        let (pieces, chunks) = (windows * classing::MAX_PIECES, windows * classing::MAX_CHUNKS);
        Layout::of_segments(mask_words, pieces, chunks)
    } else {
        Layout::of_jobs(windows, runs)
    };
    let tables = plan.reserve(layout.words)?;
    if is_segmented {
        let (header, heads) = (plan.part(tables, 0, MASK), plan.part(tables, MASK, mask_words));
        mask::mark(plan, offsets, heads, capacity, (header, StateSize::fixed(MASK)));
    } else {
        plan.launches.push(StateSize::fixed(MASK).begin(tables, capabilities));
    }

    let mut launcher = Launcher::new(plan, &layout.constants());
    if is_listed {
        launcher.launch(
            classing::kernel(capabilities),
            &[&[offsets, Slot::Count, tables]],
            &[piece_len, window_len],
            windows.div_ceil(classing::THREADS.into()),
        );
    }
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
        if is_segmented {
            launcher.when = segments::longer_than(piece_len << ((left - 1) * tables::WAY_BITS));
        }
        launcher.launch(
            cutting::kernel(key, runs, capabilities),
            &[&[from[0], tables]],
            &[pass, piece_len, left],
            tuning::cutters(windows, runs),
        );
        let kernel = merging::kernel(settings.merging(shape, runs), capabilities);
        launcher.launch(kernel, &[&from, &to, &[tables]], &[pass], groups);
    }
    Ok(())
}
