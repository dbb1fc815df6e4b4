//! Cutting merges into jobs of one tile: a thread searches for where a tile starts and ends in both runs.

use super::tables::{CHUNKS, Chunk, Job, Tables, passes_for};
use crate::cube::*;
use crate::device::count::{CallCount, divide_up};
use crate::device::search::Search;
use crate::device::sort::radix::{KeyLayout, Radix};
use crate::memory::View;
use crate::plan::{Capabilities, Kernel, Parameters};

pub(super) const THREADS: u32 = 128;

#[derive(CubeType)]
struct Cutter {
    left: View,
    right: View,
    tables: Tables,
    radix: Radix,
    /// The pass's word in the header.
    pass: u32,
    tile_len: u32,
}

/// The first index and the length of the two runs of a merge.
#[derive(CubeType)]
struct Runs {
    left: u32,
    left_len: u32,
    right: u32,
    right_len: u32,
}

impl Cutter {
    fn declare(parameters: &mut Parameters, key: KeyLayout, is_one_source: bool) -> CutterExpand {
        let mut declare = || parameters.view_of_bytes(key.item_bytes(), false);
        let left = declare();
        let right = if is_one_source { left.clone_unchecked() } else { declare() };
        let (tables, radix) = (Tables::declare(parameters), Radix::declare(parameters, key));
        let [pass, tile_len] = parameters.constants();
        CutterExpand { left, right, tables, radix, pass, tile_len }
    }
}

/// Slots: keys, tables. Constants: the tables', radix, the pass's word, the length of a
/// piece, the passes that are left with this one.
pub(super) fn of_chunks(key: KeyLayout, capabilities: &Capabilities) -> Kernel {
    Kernel::new("cut merges", (THREADS, 1), capabilities, key, |p, &key| {
        let (cutter, passes_left) = (Cutter::declare(p, key, true), p.constant());
        cut_chunks::expand(p.scope(), &cutter, passes_left);
    })
}

/// Slots: left keys, right keys, tables, the two counts. Constants: as above, less the last.
pub(super) fn of_buffers(key: KeyLayout, capabilities: &Capabilities) -> Kernel {
    Kernel::new("cut merge", (THREADS, 1), capabilities, key, |p, &key| {
        let cutter = Cutter::declare(p, key, false);
        let (left, right) = (CallCount::declare(p), CallCount::declare_second(p));
        cut_buffers::expand(p.scope(), &cutter, &left, &right);
    })
}

/// Every segment ends with the last pass, so a shorter one sits out the first few.
#[cube]
fn cut_chunks(cutter: &Cutter, passes_left: u32) {
    let chunks = cutter.tables.state.get(CHUNKS);
    for index in range_stepped(CUBE_POS_X * THREADS + UNIT_POS_X, chunks, CUBE_COUNT_X * THREADS) {
        let chunk = cutter.tables.get::<Chunk>(cutter.tables.chunks, index);
        let passes = passes_for(chunk.segment_len, cutter.tile_len);
        if passes >= passes_left {
            let run = cutter.tile_len << (passes - passes_left);
            let start = chunk.position & (run | (run - 1));
            let rest = chunk.segment_len - (chunk.position - start);
            let (left, left_len) = (chunk.segment_first + chunk.position - start, min(rest, run));
            let runs = Runs {
                left,
                left_len,
                right: left + left_len,
                right_len: min(rest - left_len, run),
            };
            cutter.list(&runs, start, cutter.tables.disorder(chunk.segment_first, cutter.tile_len));
        }
    }
}

#[cube]
fn cut_buffers(cutter: &Cutter, left: &CallCount, right: &CallCount) {
    let (left_len, right_len) = (left.get(), right.get());
    let tiles = divide_up(left_len + right_len, cutter.tile_len);
    for tile in range_stepped(CUBE_POS_X * THREADS + UNIT_POS_X, tiles, CUBE_COUNT_X * THREADS) {
        let runs = Runs { left: 0u32, left_len, right: 0u32, right_len };
        // With one pass, the header's word for the second is free.
        cutter.list(&runs, tile * cutter.tile_len, cutter.pass + 1);
    }
}

#[cube]
impl Cutter {
    fn list(&self, runs: &Runs, start: u32, disorder: u32) {
        let end = start + min(runs.left_len + runs.right_len - start, self.tile_len);
        let (left_start, left_end) = (self.cut(runs, start), self.cut(runs, end));
        if left_end - left_start > end - start {
            // The runs are not sorted, or the comparator is no order.
            self.tables.state.set(disorder, 1u32);
        }
        let job = Job {
            left: runs.left,
            left_len: runs.left_len,
            right: runs.right,
            start,
            end,
            left_start,
            left_end,
            disorder,
        };
        self.tables.push::<Job>(self.pass, self.tables.jobs, job);
    }

    /// How many of the first `len` merged keys are from the left run.
    fn cut(&self, runs: &Runs, len: u32) -> u32 {
        let mut search = Search::of_merge(len, runs.left_len, runs.right_len);
        while search.goes_on() {
            let right = self.right.get(runs.right + len - 1 - search.probe);
            search.narrow(!self.radix.less(right, self.left.get(runs.left + search.probe)));
        }
        search.low
    }
}
