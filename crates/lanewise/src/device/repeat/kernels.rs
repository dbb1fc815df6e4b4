//! Finding the run of each place in the output, and writing its item there.

use crate::agent::count::{CallCount, divide_up};
use crate::agent::search::Search;
use crate::agent::tile::Share;
use crate::cube::*;
use crate::device::select::tally;
use crate::device::sort::staging;
use crate::group::Group;
use crate::memory::{Registers, View};
use crate::op::{Max, Operator, Words, current};
use crate::plan::KernelArgs;

/// Empty runs can give a tile more runs than output items. Past this many for each item, a binary
/// search by each item is faster than marking the start of each run.
const MAX_RUNS_A_PLACE: u32 = 4;
/// The runs that a thread reads side by side.
const BATCH: u32 = 4;

#[derive(CubeType, KernelArgs)]
pub(super) struct RepeatArgs {
    pub items: View,
    pub ends: View,
    pub output: View,
    pub tally: View,
    pub runs: CallCount,
    #[cube(comptime)]
    pub rows: u32,
}

pub(super) struct SaturatingSum;

#[cube]
impl Operator<u32> for SaturatingSum {
    const IDENTITY: u32 = 0;

    fn combine(left: u32, right: u32) -> u32 {
        left + min(right, !left)
    }
}

/// The run that holds a place, which is one from `first` to `last`.
#[cube]
fn run_of(ends: &View, place: u32, first: u32, last: u32) -> u32 {
    let mut search = Search::new(first, last);
    while search.goes_on() {
        search.narrow(ends.word(search.probe) <= place);
    }
    search.low
}

/// Finds the run of each output item, in shared memory: runs mark their starts, and a max-scan
/// fills the gaps. Marks left by earlier tiles are at most `first`, so nothing needs clearing.
#[cube]
fn find_runs(group: &mut Group, ends: &View, share: &Share, first: u32, last: u32) {
    let (thread, threads, rows) = (group.index(), comptime!(group.threads), comptime!(share.rows));
    if last - first > comptime!(MAX_RUNS_A_PLACE * share.tile_items) {
        for position in range_stepped(thread, share.valid, group.size()) {
            group.wave.tile.set(position, run_of(ends, share.first + position, first, last));
        }
    } else {
        for batch in range_stepped(thread, last - first, comptime!(BATCH * threads).runtime()) {
            let mut spans = Sequence::<(u32, u32)>::new();
            #[unroll]
            for i in 0..BATCH {
                let before = first + min(batch + i * threads, last - first - 1);
                spans.push((ends.word(before), ends.word(before + 1)));
            }
            #[unroll]
            for i in 0..BATCH {
                let ((start, end), skipped) = (spans[i as usize], batch + i * threads);
                if skipped < last - first && start < end && start - share.first < share.valid {
                    group.wave.tile.set(start - share.first, first + skipped + 1);
                }
            }
        }
    }
    // The marks are all there before they are spread.
    sync_cube();
    let mut runs = Registers::new(rows, 1usize);
    let mut latest = current(first);
    #[unroll]
    for i in 0..rows {
        latest = max(latest, group.wave.tile.get_past(thread * rows, i));
        runs.set_word(i, latest);
    }
    let before = group.exclusive_scan::<u32, Max>(latest).value;
    #[unroll]
    for i in 0..rows {
        group.wave.tile.store(thread * rows, i, Words::one(max(before, runs.word(i))));
    }
    // Every place has its run before those are read.
    sync_cube();
}

#[cube]
pub(super) fn repeat(group: &mut Group, args: &mut RepeatArgs) {
    let rows = comptime!(args.rows);
    let runs = &args.runs;
    let runs = runs.get();
    let needed = select(runs > 0, args.ends.get_checked(runs - 1).word(0usize), 0u32);
    if CUBE_POS_X == 0 && group.is_first() {
        args.tally.set(0u32, tally(needed, args.output.len));
    }
    let count = group.assume_uniform(min(needed, args.output.len));
    let tile_items = comptime!(group.threads * rows);
    let tiles = divide_up(count, tile_items);
    let stretch = min(divide_up(tiles, CUBE_COUNT_X), group.size() - 1);
    // The tile holds each place's run, and then the first run of each tile of a stretch.
    group.wave.tile.reserve(comptime!((tile_items + group.threads) as usize));
    staging::stage_in_order(group, &Registers::new(rows, 1usize));
    for first in range_stepped(CUBE_POS_X * stretch, tiles, CUBE_COUNT_X * stretch) {
        // A search through all runs is slow, so those for a stretch of tiles are made side by side.
        let thread = group.index();
        if thread <= stretch {
            let place = select(first + thread < tiles, (first + thread) * tile_items, count - 1);
            group.wave.tile.set(tile_items + thread, run_of(&args.ends, place, 0u32, runs - 1));
        }
        // Each tile's first run is there before it is read.
        sync_cube();
        for tile in 0..min(stretch, tiles - first) {
            let share = Share::striped(&*group, first + tile, count, rows, 1u32);
            let first_run = group.wave.tile.get_past(tile, tile_items);
            let last_run = group.wave.tile.get_past(tile + 1, tile_items);
            find_runs(group, &args.ends, &share, first_run, last_run);
            let mut items = Registers::new(rows, comptime!(args.items.item_words));
            #[unroll]
            for i in 0..rows {
                items.set(i, args.items.get(group.wave.tile.get(share.position(i))));
            }
            share.store(&mut args.output, &items);
            // The runs are read before the next tile marks its own.
            sync_cube();
        }
    }
}
