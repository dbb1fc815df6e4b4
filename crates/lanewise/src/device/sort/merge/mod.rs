//! The merge sort, for segments and for comparators: sort pieces on chip, then merge those of long
//! segments. Merges are split by merge path, from Green, McColl and Bader, "GPU Merge Path", 2012.

mod classing;
mod comparing;
mod cuts;
mod cutting;
mod merging;
mod pieces;
mod record;
mod stretches;
mod tables;
mod tuning;
mod two_buffers;

pub use two_buffers::Merge;

use super::Settings;
use super::radix::Radix;
use super::route::{Pair, Route};
use crate::Result;
use crate::agent::count::CallCount;
use crate::agent::tile_counter::StateSize;
use crate::device::segments::{self, Cuts, heads as mask};
use crate::device::{Segmented, Shape};
use crate::memory::Reach;
use crate::plan::{Capabilities, Grid, Plan, Slot, When};
use classing::{ClassArgs, class_windows};
use cuts::Keys;
use cutting::{Cutter, list_jobs};
use merging::{MergeArgs, merge_jobs};
use pieces::{PieceArgs, sort_pieces};
use tables::{FIRST_PASS, MASK, RunSource, TableLayout};

impl Settings {
    fn merging(&self, shape: Shape, runs: RunSource) -> merging::Config {
        merging::Config { key: self.compared().key, value_words: self.value_words, runs, shape }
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
    let (radix @ Radix { key, .. }, is_segmented) = (settings.compared(), segments.is_some());
    let Settings { value_words, argsort, .. } = *settings;
    assert!(is_segmented || key.order.is_some(), "only segments list pieces that will not count");
    let runs = if is_segmented { RunSource::Segments } else { RunSource::Whole };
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
        TableLayout::of_segments(mask_words, pieces, chunks)
    } else {
        TableLayout::of_jobs(windows, runs)
    };
    let tables = plan.reserve(layout.words)?;
    if is_segmented {
        let (header, heads) = (plan.part(tables, 0, MASK), plan.part(tables, MASK, mask_words));
        mask::mark(plan, offsets, heads, capacity, (header, StateSize::fixed(MASK)));
    } else {
        StateSize::fixed(MASK).begin(plan, tables);
    }

    if is_listed {
        let args = ClassArgs {
            cuts: Cuts::of(offsets),
            tables: layout.tables(tables),
            piece_len,
            window_len,
        };
        let grid = Grid::fixed(windows.div_ceil(classing::THREADS.into()) as u32, capabilities);
        plan.launch("class segments", class_windows::expand, args, (classing::THREADS, 1), grid);
    }
    let grid = Grid::fixed(windows.min(shape.groups.into()) as u32, capabilities);
    for &counts in methods {
        let [from, output, spare] =
            [route.input, route.output, route.spare].map(|pair| settings.pairs(pair));
        let buffers = pieces::Buffers { from, output, spare };
        let args = PieceArgs {
            buffers,
            tables: layout.tables(tables),
            radix,
            config: sorting(shape, counts),
        };
        let name = if counts { "count pieces" } else { "compare pieces" };
        plan.launch(name, sort_pieces::expand, args, shape.bounds(), grid);
    }

    // A pass that finds nothing to do has its kernels ready for a larger capacity.
    let min_passes = u32::from(capabilities.tuned_capacity > piece_len);
    let passes = tables::passes_for(longest.min(capacity).max(1), piece_len).max(min_passes);
    for left in (1..=passes).rev() {
        let (from, to) =
            if left % 2 == 1 { (route.spare, route.output) } else { (route.output, route.spare) };
        let pass = Pass { settings, runs, shape, layout, tables, jobs: windows, passes_left: left };
        let when = match is_segmented {
            true => segments::longer_than(piece_len << ((left - 1) * tables::WAY_BITS)),
            false => When::Always,
        };
        pass.launch(plan, from, None, to, when);
    }
    Ok(())
}

/// One pass of merges.
struct Pass<'a> {
    settings: &'a Settings,
    runs: RunSource,
    shape: Shape,
    layout: TableLayout,
    tables: Slot,
    jobs: u64,
    /// With this one; 0 for a merge of two buffers.
    passes_left: u32,
}

impl Pass<'_> {
    /// Adds the launch that cuts the merges into jobs, and the one that does them. A merge of two
    /// buffers has a `right` one, with the word of its count.
    fn launch(
        &self,
        plan: &mut Plan,
        left: Pair,
        right: Option<(Pair, Slot)>,
        to: Pair,
        when: When,
    ) {
        let &Self { settings, runs, shape, passes_left, .. } = self;
        let (radix, pass) = (settings.compared(), FIRST_PASS + passes_left.saturating_sub(1));
        let sources = || {
            let repeated = || settings.pairs(left).reached(Reach::Repeated);
            (settings.pairs(left), right.map_or_else(repeated, |(pair, _)| settings.pairs(pair)))
        };

        let (first, others) = sources();
        let cutter = Cutter {
            keys: Keys {
                left: first.keys,
                right: others.keys,
                radix,
                is_one_source: runs.is_one_source(),
            },
            tables: self.layout.tables(self.tables),
            pass,
            tile_len: shape.tile(),
            passes_left,
            right_count: CallCount::second(right.map(|(_, count)| count)),
            runs,
        };
        let grid = Grid::fixed(tuning::cutters(self.jobs, runs) as u32, &plan.capabilities);
        plan.launch("cut merges", list_jobs::expand, cutter, (cuts::THREADS, 1), grid).when(when);

        let (left, right) = sources();
        let buffers = merging::Buffers { left, right, to: settings.pairs(to) };
        let (tables, config) = (self.layout.tables(self.tables), settings.merging(shape, runs));
        let grid = Grid::fixed(self.jobs.min(shape.groups.into()) as u32, &plan.capabilities);
        let args = MergeArgs { buffers, tables, radix, pass, config };
        plan.launch("merge", merge_jobs::expand, args, shape.bounds(), grid).when(when);
    }
}
