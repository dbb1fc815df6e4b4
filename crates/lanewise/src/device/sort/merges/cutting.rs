//! Cutting merges into jobs of one tile: a thread finds where a tile starts and ends in every run.

use super::tables::{CHUNKS, Chunk, Job, Tables, passes_for};
use crate::cube::*;
use crate::device::count::{CallCount, divide_up};
use crate::device::sort::radix::{KeyLayout, Radix};
use crate::memory::{Registers, View};
use crate::op::Words;
use crate::plan::{Capabilities, Kernel, Parameters};

pub(super) const THREADS: u32 = 64;

#[derive(CubeType)]
struct Cutter {
    /// The keys of the first run, and of the others. With one source, they are the same.
    left: View,
    right: View,
    tables: Tables,
    radix: Radix,
    /// The pass's word in the header.
    pass: u32,
    tile_len: u32,
    #[cube(comptime)]
    ways: u32,
    #[cube(comptime)]
    is_one_source: bool,
}

impl Cutter {
    fn declare(parameters: &mut Parameters, key: KeyLayout, ways: u32, is_one_source: bool) -> CutterExpand {
        let mut declare = || parameters.view_of_bytes(key.item_bytes(), false);
        let left = declare();
        let right = if is_one_source { left.clone_unchecked() } else { declare() };
        let (tables, radix) = (Tables::declare(parameters), Radix::declare(parameters, key));
        let [pass, tile_len] = parameters.constants();
        CutterExpand { left, right, tables, radix, pass, tile_len, ways, is_one_source }
    }
}

/// Slots: keys, tables. Constants: the tables', radix, the pass's word, the length of a
/// piece, the passes that are left with this one.
pub(super) fn of_chunks(key: KeyLayout, ways: u32, capabilities: &Capabilities) -> Kernel {
    Kernel::new("cut merges", (THREADS, 1), capabilities, (key, ways), |p, &(key, ways)| {
        let (cutter, passes_left) = (Cutter::declare(p, key, ways, true), p.constant());
        cut_chunks::expand(p.scope(), &cutter, passes_left);
    })
}

/// Slots: left keys, right keys, tables, the two counts. Constants: as above, less the last.
pub(super) fn of_buffers(key: KeyLayout, capabilities: &Capabilities) -> Kernel {
    Kernel::new("cut merge", (THREADS, 1), capabilities, key, |p, &key| {
        let cutter = Cutter::declare(p, key, 2, false);
        let (left, right) = (CallCount::declare(p), CallCount::declare_second(p));
        cut_buffers::expand(p.scope(), &cutter, &left, &right);
    })
}

/// Every segment ends with the last pass, so a shorter one sits out the first few.
#[cube]
fn cut_chunks(cutter: &Cutter, passes_left: u32) {
    let (chunks, way_bits) = (cutter.tables.state.get(CHUNKS), comptime!(cutter.ways.ilog2()));
    for index in range_stepped(CUBE_POS_X * THREADS + UNIT_POS_X, chunks, CUBE_COUNT_X * THREADS) {
        let chunk = cutter.tables.get::<Chunk>(cutter.tables.chunks, index);
        let passes = passes_for(chunk.segment_len, cutter.tile_len, way_bits.runtime());
        if passes >= passes_left {
            let run_len = cutter.tile_len << ((passes - passes_left) * way_bits);
            // A merged run may be longer than a word can say, and this then wraps to all ones.
            let last = (run_len << way_bits) - 1;
            let (before, start) = (chunk.position & !last, chunk.position & last);
            let len = min(chunk.segment_len - before - 1, last) + 1;
            let disorder = cutter.tables.disorder(chunk.segment_first, cutter.tile_len);
            cutter.list(chunk.segment_first + before, len, run_len, start, disorder);
        }
    }
}

#[cube]
fn cut_buffers(cutter: &Cutter, left: &CallCount, right: &CallCount) {
    let (left_len, right_len) = (left.get(), right.get());
    let tiles = divide_up(left_len + right_len, cutter.tile_len);
    for tile in range_stepped(CUBE_POS_X * THREADS + UNIT_POS_X, tiles, CUBE_COUNT_X * THREADS) {
        // With one pass, the header's word for the second is free.
        cutter.list(0u32, left_len + right_len, left_len, tile * cutter.tile_len, cutter.pass + 1);
    }
}

/// How many keys of each run lie before a place of the merged run, as far as that is known.
#[derive(CubeType)]
struct Cut {
    taken: Registers,
    missing: u32,
}

#[cube]
impl Cut {
    #[allow(unused_mut, reason = "this makes the field a variable")]
    fn new(place: u32, #[comptime] ways: u32) -> Cut {
        let mut missing = place;
        Cut { taken: Registers::new(ways, 1usize), missing }
    }
}

#[cube]
impl Cutter {
    fn list(&self, first: u32, len: u32, run_len: u32, start: u32, disorder: u32) {
        let end = start + min(len - start, self.tile_len);
        let job = Job { first, len, run_len, start, end, disorder };
        let mut from = Cut::new(start, comptime!(self.ways));
        let mut to = Cut::new(end, comptime!(self.ways));
        // Side by side, the two searches wait for memory together.
        while from.missing | to.missing != 0 {
            let (from_keys, to_keys) = (self.look_ahead(&job, &from), self.look_ahead(&job, &to));
            self.advance(&job, &mut from, &from_keys);
            self.advance(&job, &mut to, &to_keys);
        }

        let mut record = Sequence::new();
        #[unroll]
        for way in 0..comptime!(self.ways) {
            if to.taken.word(way) < from.taken.word(way) {
                // The runs are not sorted, or the comparator is no order.
                self.tables.state.set(disorder, 1u32);
            }
            record.push(from.taken.word(way));
            record.push(to.taken.word(way));
        }
        let record = Words::of::<Job>(job).followed_by(Words::from_sequence(record));
        self.tables.state.push(self.pass, self.tables.jobs, record);
    }

    /// So few keys that this many of each run could be missing together. With only its top three
    /// bits, it lets neighbouring tiles look at the same keys for long.
    fn stride(&self, cut: &Cut) -> u32 {
        let most = divide_up(cut.missing, comptime!(self.ways).runtime());
        most & !(u32::MAX >> 3 >> (most | 1).leading_zeros())
    }

    /// The key of each run that is a stride ahead, or else its last one.
    fn look_ahead(&self, job: &Job, cut: &Cut) -> Registers {
        let stride = self.stride(cut);
        let mut keys = Registers::new(comptime!(self.ways), comptime!(self.radix.key.item_words));
        #[unroll]
        for way in 0..comptime!(self.ways) {
            let (position, len) = job.run(way, comptime!(self.ways));
            let origin = if comptime!(self.is_one_source) { job.first + position } else { 0u32.runtime() };
            let ahead = min(len - cut.taken.word(way), stride);
            if ahead > 0 {
                let index = origin + cut.taken.word(way) + ahead - 1;
                keys.set(way, if comptime!(way == 0) { self.left.get(index) } else { self.right.get(index) });
            }
        }
        keys
    }

    /// The least of those keys has under a stride of any other run before it, so it is missing.
    fn advance(&self, job: &Job, cut: &mut Cut, keys: &Registers) {
        let stride = self.stride(&*cut);
        let mut least = keys.get(0u32);
        let mut least_way = 0u32;
        let mut step = 0u32;
        #[unroll]
        for way in 0..comptime!(self.ways) {
            let ahead = min(job.run(way, comptime!(self.ways)).1 - cut.taken.word(way), stride);
            let is_less = self.radix.less(keys.get(way), least);
            let wins = ahead > 0 && (step == 0 || is_less);
            least = Words::select(wins, keys.get(way), least);
            least_way = select(wins, way.runtime(), least_way);
            step = select(wins, ahead, step);
        }
        #[unroll]
        for way in 0..comptime!(self.ways) {
            let taken = cut.taken.word(way) + select(least_way == way, step, 0u32);
            cut.taken.set_word(way, taken);
        }
        cut.missing -= step;
    }
}
