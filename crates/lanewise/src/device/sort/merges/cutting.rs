//! Cutting merges into jobs of one tile: two threads find where a tile starts and ends in every run.

use super::tables::{
    CHUNKS, Chunk, Job, MOST_CUTTERS, Tables, WAY_BITS, job_words, passes_for, ways,
};
use crate::cube::*;
use crate::device::count::{CallCount, divide_up};
use crate::device::sort::radix::{KeyLayout, Radix};
use crate::group::Group;
use crate::memory::{Registers, View};
use crate::op::Words;
use crate::plan::{Capabilities, Kernel, Parameters};

/// Small groups spread the cuts over more cores, but those of two buffers are limited in number.
pub(super) const JOBS_A_GROUP: u32 = 32;

pub(super) fn buffer_jobs_a_group(capabilities: &Capabilities) -> u32 {
    if capabilities.group_threads < 256 { 64 } else { 128 }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Config {
    pub key: KeyLayout,
    /// The keys of each run that are loaded together.
    pub looks: u32,
}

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
    #[cube(comptime)]
    looks: u32,
}

impl Cutter {
    fn declare(
        parameters: &mut Parameters,
        Config { key, looks }: Config,
        is_one_source: bool,
    ) -> CutterExpand {
        let mut declare = || parameters.view_of_bytes(key.item_bytes(), false);
        let left = declare();
        let right = if is_one_source { left.clone_unchecked() } else { declare() };
        let (tables, radix) = (Tables::declare(parameters), Radix::declare(parameters, key));
        let [pass, tile_len] = parameters.constants();
        CutterExpand { left, right, tables, radix, pass, tile_len, is_one_source, looks }
    }
}

/// Slots: keys, tables. Constants: the tables', radix, the pass's word, the length of a
/// piece, the passes that are left with this one.
pub(super) fn of_chunks(config: Config, capabilities: &Capabilities) -> Kernel {
    Kernel::new("cut merges", (2 * JOBS_A_GROUP, 1), capabilities, config, |p, &config| {
        let (cutter, passes_left) = (Cutter::declare(p, config, true), p.constant());
        cut_chunks::expand(p.scope(), &mut p.group(), &cutter, passes_left);
    })
}

/// Slots: left keys, right keys, tables, the two counts. Constants: as above, less the last.
pub(super) fn of_buffers(config: Config, capabilities: &Capabilities) -> Kernel {
    Kernel::new(
        "cut merge",
        (2 * buffer_jobs_a_group(capabilities), 1),
        capabilities,
        config,
        |p, &config| {
            let cutter = Cutter::declare(p, config, false);
            let (left, right) = (CallCount::declare(p), CallCount::declare_second(p));
            cut_buffers::expand(p.scope(), &mut p.group(), &cutter, &left, &right);
        },
    )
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
        let is_real = index < chunks && passes >= passes_left;
        let (record, is_ordered) = cutter.record(group, job, is_real);
        if is_real && group.index() % 2 == 1 {
            if !is_ordered {
                cutter.tables.state.publish(job.disorder, 1u32);
            }
            cutter.tables.state.push(cutter.pass, cutter.tables.jobs, record);
        }
    }
}

#[cube]
fn cut_buffers(group: &mut Group, cutter: &Cutter, left: &CallCount, right: &CallCount) {
    let run_len = left.get();
    let len = group.agreed(run_len + right.get());
    let tiles = divide_up(len, cutter.tile_len);
    let (state, disorder) = (&cutter.tables.state, cutter.tables.disorders);
    let jobs = comptime!(group.threads / 2);
    let mut is_disordered = false;
    for first in range_stepped(CUBE_POS_X * jobs, tiles, CUBE_COUNT_X * jobs) {
        let tile = first + group.index() / 2;
        let start = tile * cutter.tile_len;
        let end = start + min(len - start, cutter.tile_len);
        let job = Job { first: 0u32, len, run_len, start, end, disorder };
        let (record, is_ordered) = cutter.record(group, job, tile < tiles);
        is_disordered = is_disordered || !is_ordered;
        if tile < tiles && group.index() % 2 == 1 {
            state.set_words(cutter.tables.jobs + tile * comptime!(job_words(2)), record);
        }
    }
    let faults = group.count_bits(is_disordered);
    // The groups share out the words of those that were not launched.
    let word = CUBE_POS_X + group.index() * CUBE_COUNT_X;
    if word < MOST_CUTTERS {
        state.set(disorder + word, faults);
    }
    if word == 0 {
        state.set(cutter.pass, tiles);
    }
}

#[cube]
impl Cutter {
    /// For the second of a job's two threads: its entry in the list, and whether its cuts are in
    /// order. They may not be if the runs are not sorted, or the comparator is no order.
    fn record(&self, group: &mut Group, job: Job, is_real: bool) -> (Words, bool) {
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
        (Words::of::<Job>(job).followed_by(Words::from_sequence(cuts)), is_ordered)
    }

    /// How many keys of each run lie before a place of the merged run.
    ///
    /// Each step looks a stride ahead in every run. The least of those keys has under a stride of
    /// any other run before it, so it is among the missing ones, and its run advances.
    fn cut(&self, job: &Job, place: u32) -> Registers {
        let (ways, looks) = (comptime!(ways(self.is_one_source)), comptime!(self.looks));
        let mut taken = Registers::new(ways, 1usize);
        let mut missing = place;
        while missing > 0 {
            // With only its top three bits, the stride lets neighbouring tiles look at the same keys.
            let most = (missing - 1) / comptime!(ways + looks - 1) + 1;
            let stride = most & !(u32::MAX >> 3 >> most.leading_zeros());
            let mut keys = self.keys_ahead(job, &taken, stride);
            for _ in 0..looks.runtime() {
                if missing > (stride - 1) * ways {
                    missing -= self.advance(job, &mut taken, &mut keys, stride);
                }
            }
        }
        taken
    }

    /// The keys that the next few steps may ask for, so that they wait for memory only once.
    fn keys_ahead(&self, job: &Job, taken: &Registers, stride: u32) -> Registers {
        let (ways, looks) = (comptime!(ways(self.is_one_source)), comptime!(self.looks));
        let mut keys =
            Registers::new(comptime!(ways * looks), comptime!(self.radix.key.item_words));
        #[unroll]
        for way in 0..ways {
            let (position, len) = job.run(way, ways);
            let origin =
                if comptime!(self.is_one_source) { job.first + position } else { 0u32.runtime() };
            let left = len - taken.word(way);
            if left > 0 {
                #[unroll]
                for look in 0..looks {
                    let index =
                        origin + taken.word(way) + min(left, stride * comptime!(look + 1)) - 1;
                    let key = if comptime!(way == 0) {
                        self.left.get(index)
                    } else {
                        self.right.get(index)
                    };
                    keys.set(way * looks + look, key);
                }
            }
        }
        keys
    }

    /// Takes one step in the run whose next key is least, and returns its length.
    fn advance(&self, job: &Job, taken: &mut Registers, keys: &mut Registers, stride: u32) -> u32 {
        let (ways, looks) = (comptime!(ways(self.is_one_source)), comptime!(self.looks));
        let mut least = keys.get(0u32);
        let mut least_way = 0u32;
        let mut step = 0u32;
        #[unroll]
        for way in 0..ways {
            let (_, len) = job.run(way, ways);
            let own_step = min(len - taken.word(way), stride);
            let is_less = self.radix.less(keys.get(way * looks), least);
            let wins = own_step > 0 && (step == 0 || is_less);
            least = Words::select(wins, keys.get(way * looks), least);
            least_way = select(wins, way.runtime(), least_way);
            step = select(wins, own_step, step);
        }
        #[unroll]
        for way in 0..ways {
            let advanced = taken.word(way) + select(least_way == way, step, 0u32);
            taken.set_word(way, advanced);
            #[unroll]
            for i in way * looks..(way + 1) * looks - 1 {
                let key = Words::select(least_way == way, keys.get(i + 1), keys.get(i));
                keys.set(i, key);
            }
        }
        step
    }
}
