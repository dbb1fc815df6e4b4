//! Cutting merges into jobs of one tile: two threads find where a tile starts and ends in every run.

use super::tables::{CHUNKS, Chunk, Job, Tables, WAY_BITS, passes_for, ways};
use crate::cube::*;
use crate::device::count::{CallCount, divide_up};
use crate::device::sort::radix::{KeyLayout, Radix};
use crate::group::Group;
use crate::memory::{Registers, View};
use crate::op::Words;
use crate::plan::{Capabilities, Kernel, Parameters};

const THREADS: u32 = 64;
pub(super) const JOBS_A_GROUP: u32 = THREADS / 2;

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
    is_one_source: bool,
}

impl Cutter {
    fn declare(parameters: &mut Parameters, key: KeyLayout, is_one_source: bool) -> CutterExpand {
        let mut declare = || parameters.view_of_bytes(key.item_bytes(), false);
        let left = declare();
        let right = if is_one_source { left.clone_unchecked() } else { declare() };
        let (tables, radix) = (Tables::declare(parameters), Radix::declare(parameters, key));
        let [pass, tile_len] = parameters.constants();
        CutterExpand { left, right, tables, radix, pass, tile_len, is_one_source }
    }
}

/// Slots: keys, tables. Constants: the tables', radix, the pass's word, the length of a
/// piece, the passes that are left with this one.
pub(super) fn of_chunks(key: KeyLayout, capabilities: &Capabilities) -> Kernel {
    Kernel::new("cut merges", (THREADS, 1), capabilities, key, |p, &key| {
        let (cutter, passes_left) = (Cutter::declare(p, key, true), p.constant());
        cut_chunks::expand(p.scope(), &mut p.group(), &cutter, passes_left);
    })
}

/// Slots: left keys, right keys, tables, the two counts. Constants: as above, less the last.
pub(super) fn of_buffers(key: KeyLayout, capabilities: &Capabilities) -> Kernel {
    Kernel::new("cut merge", (THREADS, 1), capabilities, key, |p, &key| {
        let cutter = Cutter::declare(p, key, false);
        let (left, right) = (CallCount::declare(p), CallCount::declare_second(p));
        cut_buffers::expand(p.scope(), &mut p.group(), &cutter, &left, &right);
    })
}

/// Every segment ends with the last pass, so a shorter one sits out the first few.
#[cube]
fn cut_chunks(group: &mut Group, cutter: &Cutter, passes_left: u32) {
    let chunks = group.agreed(cutter.tables.state.get(CHUNKS));
    for first in range_stepped(CUBE_POS_X * JOBS_A_GROUP, chunks, CUBE_COUNT_X * JOBS_A_GROUP) {
        let index = first + group.index() / 2;
        let chunk = cutter.tables.get::<Chunk>(cutter.tables.chunks, min(index, chunks - 1));
        let passes = passes_for(chunk.segment_len, cutter.tile_len);
        let run_len = cutter.tile_len << ((passes - min(passes, passes_left)) * WAY_BITS);
        // A merged run may be longer than a word can say, and this then wraps to all ones.
        let last = (run_len << WAY_BITS) - 1;
        let (before, start) = (chunk.position & !last, chunk.position & last);
        let len = min(chunk.segment_len - before - 1, last) + 1;
        let job = Job {
            first: chunk.segment_first + before,
            len,
            run_len,
            start,
            end: start + min(len - start, cutter.tile_len),
            disorder: cutter.tables.disorder(chunk.segment_first, cutter.tile_len),
        };
        cutter.list(group, job, index < chunks && passes >= passes_left);
    }
}

#[cube]
fn cut_buffers(group: &mut Group, cutter: &Cutter, left: &CallCount, right: &CallCount) {
    let run_len = left.get();
    let len = group.agreed(run_len + right.get());
    let tiles = divide_up(len, cutter.tile_len);
    for first in range_stepped(CUBE_POS_X * JOBS_A_GROUP, tiles, CUBE_COUNT_X * JOBS_A_GROUP) {
        let tile = first + group.index() / 2;
        let start = tile * cutter.tile_len;
        let end = start + min(len - start, cutter.tile_len);
        // With one pass, the header's word for the second is free.
        let job = Job { first: 0u32, len, run_len, start, end, disorder: cutter.pass + 1 };
        cutter.list(group, job, tile < tiles);
    }
}

#[cube]
impl Cutter {
    fn list(&self, group: &mut Group, job: Job, is_real: bool) {
        let (lane, is_end) = (group.wave.lane, group.index() % 2 == 1);
        let own = self.cut(&job, select(is_real, select(is_end, job.end, job.start), 0u32));
        let mut cuts = Sequence::new();
        let mut is_ordered = true;
        #[unroll]
        for way in 0..comptime!(ways(self.is_one_source)) {
            let start = group.wave.shuffle_word(own.word(way), lane & !1u32);
            is_ordered = is_ordered && start <= own.word(way);
            cuts.push(start);
            cuts.push(own.word(way));
        }
        if is_real && is_end {
            if !is_ordered {
                // The runs are not sorted, or the comparator is no order.
                self.tables.state.publish(job.disorder, 1u32);
            }
            let record = Words::of::<Job>(job).followed_by(Words::from_sequence(cuts));
            self.tables.state.push(self.pass, self.tables.jobs, record);
        }
    }

    /// How many keys of each run lie before a place of the merged run.
    ///
    /// Each step looks a stride ahead in every run. The least of those keys has under a stride of
    /// any other run before it, so it is among the missing ones, and its run advances.
    fn cut(&self, job: &Job, place: u32) -> Registers {
        let ways = comptime!(ways(self.is_one_source));
        let mut taken = Registers::new(ways, 1usize);
        let mut missing = place;
        while missing > 0 {
            // With only its top three bits, the stride lets neighbouring tiles look at the same keys.
            let most = (missing - 1) / ways + 1;
            let stride = most & !(u32::MAX >> 3 >> most.leading_zeros());
            let mut steps = Registers::new(ways, 1usize);
            let mut keys = Registers::new(ways, comptime!(self.radix.key.item_words));
            #[unroll]
            for way in 0..ways {
                let (position, len) = job.run(way, ways);
                let step = min(len - taken.word(way), stride);
                let origin = if comptime!(self.is_one_source) {
                    job.first + position
                } else {
                    0u32.runtime()
                };
                let index = origin + taken.word(way) + step - 1;
                if step > 0 {
                    keys.set(
                        way,
                        if comptime!(way == 0) {
                            self.left.get(index)
                        } else {
                            self.right.get(index)
                        },
                    );
                }
                steps.set_word(way, step);
            }

            let mut least = keys.get(0u32);
            let mut least_way = 0u32;
            let mut step = steps.word(0u32);
            #[unroll]
            for way in 1..ways {
                let is_less = self.radix.less(keys.get(way), least);
                let wins = steps.word(way) > 0 && (step == 0 || is_less);
                least = Words::select(wins, keys.get(way), least);
                least_way = select(wins, way.runtime(), least_way);
                step = select(wins, steps.word(way), step);
            }
            #[unroll]
            for way in 0..ways {
                let advanced = taken.word(way) + select(least_way == way, step, 0u32);
                taken.set_word(way, advanced);
            }
            missing -= step;
        }
        taken
    }
}
