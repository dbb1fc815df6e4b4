//! Finding a *cut*: how many keys of each run lie before a place of the merged run.
//!
//! Each round looks at keys a stride apart in every run, with a thread for each *look*. The least of
//! them has under a stride of any other run before it, so its stride is among the keys that are
//! still missing. So is the next one's, and so on while enough are missing.

use super::tables::Job;
use crate::agent::count::divide_up;
use crate::cube::*;
use crate::device::sort::radix::Radix;
use crate::group::Group;
use crate::memory::{Registers, View};
use crate::op::Words;
use crate::plan::KernelArgs;
use crate::wave::MAX_WIDTH;

pub(super) const THREADS: u32 = MAX_WIDTH;
/// The counter that holds the last round after which a cut still missed keys.
const UNFINISHED: u32 = THREADS;

/// The jobs that a group takes at once with one look in each run.
pub(super) fn max_jobs_a_group(ways: u32) -> u32 {
    THREADS / (2 * ways)
}

/// The keys of the first run, and of the others. With one source, they are the same.
#[derive(CubeType, KernelArgs)]
pub(super) struct Keys {
    pub left: View,
    pub right: View,
    pub radix: Radix,
    #[cube(comptime)]
    pub is_one_source: bool,
}

/// A thread's place among those that find the two cuts of a job. Each run of each cut has a
/// counter: its keys beyond the cut.
#[derive(CubeType)]
pub(super) struct Team {
    /// Those of a group.
    pub jobs: u32,
    /// Which of them this thread helps with, and whether it is the first to.
    pub job: u32,
    pub leads: bool,
    look_bits: u32,
    #[cube(comptime)]
    ways: u32,
}

#[cube]
impl Team {
    /// More looks mean fewer waits for memory, so jobs take all the threads of the launch.
    pub fn new(group: &Group, all_jobs: u32, #[comptime] ways: u32) -> Team {
        let most = comptime!(max_jobs_a_group(ways));
        let looks = min(max(CUBE_COUNT_X * most / max(all_jobs, 1u32), 1u32), most);
        let look_bits = 31 - looks.leading_zeros();
        let threads = comptime!(2 * ways).runtime() << look_bits;
        let (job, leads) = (group.index() / threads, group.index() % threads == 0);
        Team { jobs: most.runtime() >> look_bits, job, leads, look_bits, ways }
    }

    /// All threads call this. It ends with a barrier.
    pub fn search(&self, group: &mut Group, job: &Job, is_real: bool, keys: &Keys) {
        let (radix, is_one_source) = (&keys.radix, comptime!(keys.is_one_source));
        let (ways, looks) = (comptime!(self.ways), 1u32 << self.look_bits);
        let (counter, look) = (group.index() >> self.look_bits, group.index() & (looks - 1));
        let mut end_of_run = 0u32;
        #[unroll]
        for way in 0..ways {
            let (position, len) = job.run(way, ways);
            if counter % ways == way {
                end_of_run = if is_one_source { job.first + position + len } else { len };
                if look == 0 {
                    group.counters.set(counter, len);
                }
            }
        }
        group.counters.reserve(UNFINISHED + 1);
        if group.is_first() {
            group.counters.set(UNFINISHED, 0u32);
        }
        group.wave.tile.reserve(comptime!(THREADS as usize * radix.key.item_words));
        let mut missing =
            select(is_real, select(counter / ways % 2 == 1, job.end, job.start), 0u32);
        let mut round = 1u32;
        // The counters are set before they are read.
        sync_cube();
        loop {
            let mut beyond = Registers::new(ways, 1usize);
            #[unroll]
            for i in 0..ways {
                beyond.set_word(i, group.counters.get(counter ^ i));
            }
            // With only its top bits, the stride lets neighbouring tiles look at the same keys.
            let most = (max(missing, 1u32) - 1) / (ways - 1 + looks) + 1;
            let stride = most & !(u32::MAX >> 3 >> self.look_bits >> most.leading_zeros());
            let (sure, reach) = (missing - (stride - 1) * ways, stride * (look + 1));
            let sees = stride * look < sure && reach <= beyond.word(0u32);
            if sees {
                let index = end_of_run - beyond.word(0u32) + reach - 1;
                if is_one_source || counter % ways == 0 {
                    group.wave.tile.set_item(group.index(), 0u32, keys.left.get(index));
                } else {
                    group.wave.tile.set_item(group.index(), 0u32, keys.right.get(index));
                }
            }
            let steps = min(divide_up(sure, stride), looks);
            missing -= steps * stride;
            if missing > 0 && look == 0 {
                group.counters.offer(UNFINISHED, round);
            }
            // The keys are all there before they are compared, and the counters are read before they fall.
            sync_cube();
            let unfinished = group.counters.get(UNFINISHED);
            if sees {
                let rank = look + self.others_before(&*group, radix, &beyond, stride, steps);
                if rank < steps {
                    group.counters.add(counter, 0u32 - stride);
                }
            }
            // The counters are settled before they are read, and the keys are compared before others come.
            sync_cube();
            if group.assume_uniform(unfinished) != round {
                break;
            }
            round += 1;
        }
    }

    /// How many of the keys that are seen in the other runs come before this thread's.
    fn others_before(
        &self,
        group: &Group,
        radix: &Radix,
        beyond: &Registers,
        stride: u32,
        steps: u32,
    ) -> u32 {
        let (ways, words) = (comptime!(self.ways), comptime!(radix.key.item_words));
        let own = group.wave.tile.item(group.index(), 0u32, words);
        let counter = group.index() >> self.look_bits;
        let mut before = Registers::new(ways, 1usize);
        let mut all = 0u32;
        let mut jump = 1u32 << self.look_bits;
        // The binary searches go side by side.
        while jump > 0 {
            #[unroll]
            for i in 1..ways {
                let (further, other) = (before.word(i) + jump, counter ^ i);
                let is_seen = further <= steps && further * stride <= beyond.word(i);
                let thread =
                    select(is_seen, (other << self.look_bits) + further - 1, group.index());
                let theirs = group.wave.tile.item(thread, 0u32, words);
                // Of equal keys, those of the earlier run come first.
                let is_later = other > counter;
                let is_less = radix.less(
                    Words::select(is_later, theirs, own),
                    Words::select(is_later, own, theirs),
                );
                let passed = select(is_seen && is_less == is_later, jump, 0u32);
                before.set_word(i, further - jump + passed);
                all += passed;
            }
            jump /= 2;
        }
        all
    }

    /// The job's entry in the list, and whether its cuts make sense. They may not if the runs are not
    /// sorted, or the comparator is no order.
    pub fn record(&self, group: &Group, job: Job) -> (Words, bool) {
        let ways = comptime!(self.ways);
        let mut cuts = Sequence::new();
        let mut is_ordered = true;
        let mut starts = 0u32;
        let mut ends = 0u32;
        #[unroll]
        for way in 0..ways {
            let (_, len) = job.run(way, ways);
            let start = len - group.counters.get(self.job * 2 * ways + way);
            let end = len - group.counters.get(self.job * 2 * ways + ways + way);
            is_ordered = is_ordered && start <= end;
            starts += start;
            ends += end;
            cuts.push(start);
            cuts.push(end);
        }
        let record = Words::of::<Job>(job).followed_by(Words::from_sequence(cuts));
        (record, is_ordered && starts == job.start && ends == job.end)
    }
}
