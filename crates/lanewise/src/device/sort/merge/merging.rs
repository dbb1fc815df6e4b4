//! Merging the parts of each job in shared memory, by pairs.
//!
//! Where keys are out of order, cuts can contradict each other. The runs are then cut as if they
//! were joined end to end, which loses no item.

use super::stretches::{self, Pair, Stretches};
use super::tables::{DISORDER, Job, RunSource, Tables};
use crate::agent::count::divide_up;
use crate::agent::tile::Share;
use crate::cube::*;
use crate::device::Shape;
use crate::device::sort::radix::{KeyLayout, Radix};
use crate::device::sort::staging::{self, Pairs};
use crate::group::Group;
use crate::memory::{Registers, View};
use crate::op::Words;
use crate::plan::KernelArgs;

#[derive(Clone, Copy, Debug)]
pub(super) struct Config {
    pub key: KeyLayout,
    pub value_words: usize,
    pub runs: RunSource,
    /// Its tile is a job.
    pub shape: Shape,
}

impl Config {
    fn ways(self) -> u32 {
        self.runs.ways()
    }

    pub fn stretches(self) -> Stretches {
        Stretches::new(self.shape, self.key.item_words, self.value_words > 0)
    }
}

#[derive(CubeType, KernelArgs)]
pub(super) struct Buffers {
    pub left: Pairs,
    pub right: Pairs,
    pub to: Pairs,
}

/// What a job takes from each run. In the tile, each pair of parts starts with a thread's stretch.
#[derive(CubeType)]
struct Parts {
    positions: Registers,
    lens: Registers,
    /// From a position in the tile to the index of its key.
    shifts: Registers,
    /// An index of the merge's, which stands in for the gaps between parts.
    last: u32,
}

#[derive(CubeType, KernelArgs)]
pub(super) struct MergeArgs {
    pub buffers: Buffers,
    pub tables: Tables,
    pub radix: Radix,
    pub pass: u32,
    #[cube(comptime)]
    pub config: Config,
}

#[cube]
pub(super) fn merge_jobs(group: &mut Group, args: &mut MergeArgs) {
    let config = comptime!(args.config);
    let (buffers, tables, radix, pass) = (&mut args.buffers, &args.tables, &args.radix, args.pass);
    let layout = config.stretches();
    group.wave.tile.reserve(comptime!(layout.tile_words() as usize));
    // Where all jobs share the word, its load waits beside that of their number.
    let (jobs, disorder) = (tables.state.get(pass), tables.state.get(DISORDER));
    let jobs = group.assume_uniform(jobs);
    for index in range_stepped(CUBE_POS_X, jobs, CUBE_COUNT_X) {
        let words = comptime!(config.runs.job_words());
        let record = tables.state.get_words(tables.jobs + index * words, words as usize);
        let job = record.item::<Job>();
        let cuts = record.skip(Words::count_of::<Job>());
        let is_ordered = if comptime!(config.runs == RunSource::Segments) {
            tables.state.get(job.disorder) == 0
        } else {
            disorder == 0
        };
        let parts = Parts::new(&job, cuts, is_ordered, config);

        let share = Share::striped(&*group, 0u32, job.end - job.start, layout.items, 1u32)
            .within(job.first + job.start);
        let mut positions = share.positions_from(0u32);
        let mut keys = parts.load(&positions, &buffers.left.keys, &buffers.right.keys, config);
        staging::stage_in_order(group, &keys);
        // The keys are all there before they are searched.
        sync_cube();
        #[unroll]
        for level in 0..comptime!(config.ways().ilog2()) {
            parts.pair_of(&*group, level, config).merge(group, radix, comptime!(level > 0), layout);
        }

        #[unroll]
        for i in 0..layout.items {
            keys.set(i, stretches::key_at(&*group, share.position(i), layout));
            if layout.has_tags {
                positions
                    .set_word(i, group.wave.tile.get_past(share.position(i), layout.tags_at()));
            }
        }
        let values = parts.load(&positions, &buffers.left.values, &buffers.right.values, config);
        share.store(&mut buffers.to.keys, &keys);
        share.store(&mut buffers.to.values, &values);
        // The tile is read before the next job uses it.
        sync_cube();
    }
}

#[cube]
impl Parts {
    fn new(job: &Job, cuts: Words, is_ordered: bool, #[comptime] config: Config) -> Parts {
        let (ways, items) = (comptime!(config.ways()), comptime!(config.stretches().items));
        let mut parts = Parts {
            positions: Registers::new(ways, 1usize),
            lens: Registers::new(ways, 1usize),
            shifts: Registers::new(ways, 1usize),
            last: job.first + job.len - 1,
        };
        let mut position = 0u32;
        #[unroll]
        for way in 0..ways {
            let (run, len) = job.run(way, ways);
            let from = select(
                is_ordered,
                cuts.word(2 * way as usize),
                min(job.start - min(job.start, run), len),
            );
            let to = select(
                is_ordered,
                cuts.word(2 * way as usize + 1),
                min(job.end - min(job.end, run), len),
            );
            if comptime!(way % 2 == 0) {
                position = divide_up(position, items.runtime()) * items;
            }
            let origin = if comptime!(config.runs.is_one_source()) {
                job.first + run
            } else {
                0u32.runtime()
            };
            parts.positions.set_word(way, position);
            parts.lens.set_word(way, to - from);
            parts.shifts.set_word(way, origin + from - position);
            position += to - from;
        }
        parts
    }

    /// The runs that this thread helps to merge, once there have been `level` rounds of merges.
    fn pair_of(&self, group: &Group, #[comptime] level: u32, #[comptime] config: Config) -> Pair {
        let (first, parts_a_run) =
            (group.index() * config.stretches().items, comptime!(1u32 << level));
        let mut found = Words::zeros(4usize);
        #[unroll]
        for pair in 0..comptime!(config.ways() >> (level + 1)) {
            let left = comptime!(2 * pair * parts_a_run);
            let right = comptime!(left + parts_a_run);
            let runs = seq![
                self.positions.word(left),
                self.len_of(left, parts_a_run),
                self.positions.word(right),
                self.len_of(right, parts_a_run)
            ];
            found = Words::select(
                self.positions.word(left) <= first,
                Words::from_sequence(runs),
                found,
            );
        }
        Pair {
            left: found.word(0usize),
            left_len: found.word(1usize),
            right: found.word(2usize),
            right_len: found.word(3usize),
            segment_first: 0u32,
            segment_end: 0u32,
            is_segmented: comptime!(false),
        }
    }

    fn len_of(&self, #[comptime] first: u32, #[comptime] parts: u32) -> u32 {
        let mut len = 0u32;
        #[unroll]
        for way in first..first + parts {
            len += self.lens.word(way);
        }
        len
    }

    /// The items that stood at these positions of the tile before it was merged.
    fn load(
        &self,
        positions: &Registers,
        left: &View,
        right: &View,
        #[comptime] config: Config,
    ) -> Registers {
        let mut items = Registers::new(positions.len(), comptime!(left.item_words));
        #[unroll]
        for i in 0..positions.len() {
            let position = positions.word(i);
            let mut shift = self.shifts.word(0u32);
            #[unroll]
            for way in 1..comptime!(config.ways()) {
                shift = select(position >= self.positions.word(way), self.shifts.word(way), shift);
            }
            if comptime!(config.runs.is_one_source()) {
                items.set(i, left.get(min(position + shift, self.last)));
            } else if position < self.lens.word(0u32) {
                items.set(i, left.get(position + shift));
            } else if position < self.len_of(0u32, 2u32) {
                items.set(i, right.get(position + shift));
            }
        }
        items
    }
}
