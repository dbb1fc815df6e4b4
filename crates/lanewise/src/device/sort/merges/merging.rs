//! Merging the two parts of each job in shared memory.
//!
//! Where keys are out of order, cuts can contradict each other. The parts are then joined end to
//! end, which loses no item.

use super::tables::{Job, Tables};
use crate::cube::*;
use crate::device::Shape;
use crate::device::search::Search;
use crate::device::sort::radix::{KeyLayout, Radix};
use crate::device::sort::staging::{self, Pairs};
use crate::device::tile::Share;
use crate::group::Group;
use crate::memory::{Registers, View};
use crate::op::Words;
use crate::plan::{Capabilities, Kernel};

#[derive(Clone, Copy, Debug)]
pub(super) struct Config {
    pub key: KeyLayout,
    pub value_words: usize,
    /// Whether both runs are in one buffer.
    pub is_one_source: bool,
    /// Its tile is a job.
    pub shape: Shape,
}

impl Config {
    /// An odd number avoids bank conflicts.
    fn items(self) -> u32 {
        self.shape.items | 1
    }

    /// The tile holds the keys, one more to read in vain, each place's source, and each thread's cut.
    fn sources_at(self) -> u32 {
        (self.shape.threads * self.items() + 1) * self.key.item_words as u32
    }

    fn cuts_at(self) -> u32 {
        self.sources_at() + self.shape.threads * self.items()
    }

    pub fn shared_words(self) -> u32 {
        self.cuts_at() + self.shape.threads + 1
    }
}

#[derive(CubeType)]
struct Buffers {
    left: Pairs,
    right: Pairs,
    to: Pairs,
}

/// The keys of a job. In the tile, those of the left run come first.
#[derive(CubeType)]
struct Parts {
    left: u32,
    left_len: u32,
    right: u32,
    len: u32,
}

/// Slots: left, right unless it is the same, output, tables. Constants: the tables', radix, the pass's word.
pub(super) fn kernel(config: Config, capabilities: &Capabilities) -> Kernel {
    Kernel::new("merge", config.shape.bounds(), capabilities, config, |p, &config| {
        let declare = |p: &mut _| Pairs::declare(p, config.key, config.value_words);
        let left = declare(p);
        let right = if config.is_one_source { left.clone_unchecked() } else { declare(p) };
        let to = declare(p);
        let (tables, radix, pass) =
            (Tables::declare(p), Radix::declare(p, config.key), p.constant());
        let mut buffers = BuffersExpand { left, right, to };
        merge_jobs::expand(p.scope(), &mut p.group(), &mut buffers, &tables, &radix, pass, config);
    })
}

#[cube]
fn merge_jobs(
    group: &mut Group,
    buffers: &mut Buffers,
    tables: &Tables,
    radix: &Radix,
    pass: u32,
    #[comptime] config: Config,
) {
    group.wave.tile.reserve(comptime!(config.shared_words() as usize));
    let jobs = group.agreed(tables.state.get(pass));
    for index in range_stepped(CUBE_POS_X, jobs, CUBE_COUNT_X) {
        let job = tables.get::<Job>(tables.jobs, index);
        let is_ordered = tables.state.get(job.disorder) == 0;
        let left_start = select(is_ordered, job.left_start, min(job.start, job.left_len));
        let left_end = select(is_ordered, job.left_end, min(job.end, job.left_len));
        let parts = Parts {
            left: job.left + left_start,
            left_len: left_end - left_start,
            right: job.right + job.start - left_start,
            len: job.end - job.start,
        };
        let share = Share::striped(&*group, 0u32, parts.len, config.items(), 1u32)
            .within(job.left + job.start);
        let mut sources = Registers::new(config.items(), 1usize);
        #[unroll]
        for i in 0..config.items() {
            sources.set_word(i, min(share.position(i), parts.len - 1));
        }
        let mut keys = parts.load(&sources, &buffers.left.keys, &buffers.right.keys, config);
        staging::stage_in_order(group, &keys);
        // The keys are all there before they are searched.
        sync_cube();

        let agrees = merge_in_thread(group, &parts, radix, config);
        #[unroll]
        for i in 0..config.items() {
            let position = sources.word(i);
            let source =
                select(agrees, group.wave.tile.get_past(position, config.sources_at()), position);
            sources.set_word(i, source);
            keys.set(i, staged(&*group, source, config));
        }
        let values = parts.load(&sources, &buffers.left.values, &buffers.right.values, config);
        share.store(&mut buffers.to.keys, &keys);
        share.store(&mut buffers.to.values, &values);
        // The tile is read before the next job uses it.
        sync_cube();
    }
}

#[cube]
fn staged(group: &Group, position: u32, #[comptime] config: Config) -> Words {
    let words = config.key.item_words;
    group.wave.tile.load(position * comptime!(words as u32), 0u32, words)
}

/// Notes the sources of this thread's stretch of the merged tile, and waits for all others. Returns
/// whether each stretch starts where the one before it ends.
#[cube]
fn merge_in_thread(
    group: &mut Group,
    parts: &Parts,
    radix: &Radix,
    #[comptime] config: Config,
) -> bool {
    let thread = group.index();
    let first = thread * config.items();
    let before = min(first, parts.len);
    let mut search = Search::of_merge(before, parts.left_len, parts.len - parts.left_len);
    while search.goes_on() {
        let right_key = staged(&*group, parts.left_len + before - 1 - search.probe, config);
        search.narrow(!radix.less(right_key, staged(&*group, search.probe, config)));
    }
    let low = search.low;
    group.wave.tile.store(thread, config.cuts_at(), Words::one(low));

    let mut left = low;
    let mut right = parts.left_len + before - low;
    let mut left_key = staged(&*group, left, config);
    let mut right_key = staged(&*group, right, config);
    #[unroll]
    for i in 0..config.items() {
        let overtakes = radix.less(right_key, left_key);
        let takes_left = left < parts.left_len && (right == parts.len || !overtakes);
        let source = select(takes_left, left, right);
        group.wave.tile.store(first, config.sources_at() + i, Words::one(source));
        let next = staged(&*group, min(source + 1, parts.len), config);
        left_key = Words::select(takes_left, next, left_key);
        right_key = Words::select(takes_left, right_key, next);
        left += u32::cast_from(takes_left);
        right = select(takes_left, right, min(right + 1, parts.len));
    }
    // The cuts and the sources are all there before they are read.
    sync_cube();
    let is_last = first + config.items() >= parts.len;
    let next_cut =
        select(is_last, parts.left_len, group.wave.tile.get_past(thread + 1, config.cuts_at()));
    group.count_bits(left != next_cut) == 0
}

#[cube]
impl Parts {
    /// The items that would stand at these positions of the tile.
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
            let is_left = position < self.left_len;
            let index = position + select(is_left, self.left, self.right - self.left_len);
            if comptime!(config.is_one_source).runtime() || is_left {
                items.set(i, left.get(index));
            } else {
                items.set(i, right.get(index));
            }
        }
        items
    }
}
