//! The last pass: a group gathers a bucket, sorts it on chip, and writes it to its place.
//!
//! A bucket is as many neighbouring children of the last level as fit. One that is too large, or
//! that will not sort on chip, is written as it is, and listed as a leftover unless its keys are equal.

use super::gather::{Room, RunReader, mark_words};
use super::tables::{LEFTOVERS, Leftover, Level, Runs, Tables};
use crate::agent::count::CallCount;
use crate::agent::tile::Share;
use crate::cube::*;
use crate::device::Shape;
use crate::device::sort::block;
use crate::device::sort::block::entries::{self, EntryLayout};
use crate::device::sort::radix::{KeyLayout, Radix};
use crate::device::sort::staging::{self, Pairs};
use crate::group::Group;
use crate::memory::{Registers, View};
use crate::op::{BitOr, Monoid, Words, wide};
use crate::plan::KernelArgs;

#[derive(Clone, Copy, Debug)]
pub(super) struct Config {
    pub key: KeyLayout,
    pub value_words: usize,
    /// Whether the one bucket is the input.
    pub is_root: bool,
    pub argsort: bool,
    pub span_children: u32,
    /// The most runs to gather at once.
    pub rows: u32,
    pub shape: Shape,
}

impl Config {
    /// The group's tile holds the keys or the values, then the ties, then a gather's tables.
    fn layout(self) -> EntryLayout {
        let has_proxies = self.key.item_words + self.value_words > 1 || !self.key.is_reversible();
        let words = if has_proxies { self.value_words.max(self.key.item_words) as u32 } else { 0 };
        EntryLayout {
            shape: self.shape,
            has_proxies,
            ties_at: self.shape.tile() * words,
            heads_at: None,
        }
    }

    fn room(self) -> Room {
        let distances_at =
            self.layout().ties_at + self.shape.threads * entries::windows(self.shape.items);
        Room { distances_end: distances_at + self.rows, marks_at: distances_at + self.rows }
    }

    pub fn shared_words(self) -> u32 {
        let marks = mark_words(self.shape.threads, self.shape.items);
        self.room().marks_at + marks + self.layout().counter_words()
    }
}

#[derive(CubeType, KernelArgs)]
pub(super) struct FinishArgs {
    pub from: Pairs,
    pub to: Pairs,
    pub tables: Tables,
    pub count: CallCount,
    pub radix: Radix,
    pub level: Level,
    pub leftovers: u32,
    #[cube(comptime)]
    pub config: Config,
}

#[cube]
pub(super) fn finish(group: &mut Group, args: &mut FinishArgs) {
    let config = comptime!(args.config);
    if config.is_root {
        if group.is_first() {
            args.tables.state.set(LEFTOVERS, 0u32);
        }
        let len = group.assume_uniform(args.count.get());
        let runs = Runs { first: 0u32, cell: 0u32, children: 0u32, rows: 0u32 };
        finish_bucket(group, args, runs, 0u32, len, config);
    } else {
        let spans = group.assume_uniform(args.tables.state.get(args.level.span_count));
        for index in range_stepped(CUBE_POS_X, spans, CUBE_COUNT_X) {
            let span = args.tables.get::<Runs>(args.level.spans, index);
            let first_child = index * config.span_children;
            let mut starts = Registers::new(comptime!(config.span_children + 1), 1usize);
            #[unroll]
            for i in 0..starts.len() {
                // The last span is never full, so it needs no end.
                let child = if comptime!(i == config.span_children) {
                    min(first_child + i, spans * config.span_children - 1)
                } else {
                    first_child + i
                };
                starts.set_word(i, args.tables.state.get(args.level.starts + child));
            }
            let mut done = 0u32;
            let mut start = starts.word(0u32);
            loop {
                let mut children = 0u32;
                let mut len = 0u32;
                #[unroll]
                for end in 1..config.span_children + 1 {
                    let longer = starts.word(end) - start;
                    let fits = end == done + 1 || longer <= config.shape.tile();
                    let takes = end > done && end <= span.children && fits;
                    children = select(takes, end - done, children);
                    len = select(takes, longer, len);
                }
                let runs = Runs {
                    first: span.first,
                    cell: span.cell + done * args.level.child_stride,
                    children,
                    rows: span.rows,
                };
                let agreed_len = group.assume_uniform(len);
                finish_bucket(group, args, runs, span.first + start, agreed_len, config);
                done += children;
                start += len;
                if group.assume_uniform(span.children - done) == 0 {
                    break;
                }
            }
        }
    }
}

#[cube]
fn finish_bucket(
    group: &mut Group,
    args: &mut FinishArgs,
    runs: Runs,
    first: u32,
    len: u32,
    #[comptime] config: Config,
) {
    let items = comptime!(config.shape.items);
    let mut leader = Words::zeros(config.key.radix_words);
    let mut bits = Words::zeros(config.key.radix_words);
    let mut copied = 0u32;
    let mut row = 0u32;
    let mut skip = 0u32;
    while copied < len {
        let gather = if config.is_root {
            RunReader::direct(len)
        } else {
            let rows = args.level.some_rows(
                runs,
                row,
                group.assume_uniform(min(runs.rows - row, config.rows)),
            );
            RunReader::new(
                group,
                &args.tables,
                &args.level,
                rows,
                skip,
                u32::MAX.runtime(),
                items,
                config.room(),
            )
        };
        let left = group.assume_uniform(gather.len);
        let share = Share::striped(&*group, 0u32, left, items, 1u32);
        let mut is_sorted = 0u32;
        if left == len && len <= config.shape.tile() {
            is_sorted = sort_bucket(group, args, &gather, &share, first, config);
        }
        if is_sorted != 0 {
            break;
        }
        if left > 0 {
            if copied == 0 {
                leader = args.radix.of(args.from.keys.get(gather.last));
            }
            let keys = gather.load(&*group, &share, &args.from.keys);
            let values = load_values(&*group, &gather, &share, &args.from.values, config);
            #[unroll]
            for i in 0..items {
                bits = wide::with_differences(bits, args.radix.of(keys.get(i)), leader);
            }
            let place = share.within(first + copied);
            place.store(&mut args.to.keys, &keys);
            place.store(&mut args.to.values, &values);
        }
        copied += min(left, config.shape.tile());
        row += select(left <= config.shape.tile(), config.rows, 0u32);
        skip = select(left <= config.shape.tile(), 0u32, skip + config.shape.tile());
    }
    if copied > 0 {
        let bits = group.reduce_words(
            bits,
            comptime!(Monoid::of::<u32, BitOr>().across(config.key.radix_words)),
        );
        if group.is_first() && !wide::is_zero(bits) {
            let number = args.tables.state.add(LEFTOVERS, 1u32);
            args.tables.set::<Leftover>(
                args.leftovers,
                number,
                Leftover { first, len, bits: wide::packed(bits) },
            );
        }
    }
}

/// Returns a uniform 1, or writes nothing.
#[cube]
fn sort_bucket(
    group: &mut Group,
    args: &mut FinishArgs,
    gather: &RunReader,
    share: &Share,
    first: u32,
    #[comptime] config: Config,
) -> u32 {
    let layout = comptime!(config.layout());
    let keys = gather.load(&*group, share, &args.from.keys);
    let values = load_values(&*group, gather, share, &args.from.values, config);
    let is_sorted = block::sort(group, share, &keys, &args.radix, layout);
    if is_sorted != 0 {
        if comptime!(!config.argsort) {
            entries::store(&*group, &mut args.to.keys, &args.radix, first, share.valid, layout);
        }
        if comptime!(config.value_words > 0) {
            // The keys have left before the values take their place.
            sync_cube();
            staging::stage_in_order(group, &values);
            // The values are all there before they leave.
            sync_cube();
            entries::store(&*group, &mut args.to.values, &args.radix, first, share.valid, layout);
        }
        // The entries are read before the counters are used again.
        sync_cube();
    }
    is_sorted
}

#[cube]
fn load_values(
    group: &Group,
    gather: &RunReader,
    share: &Share,
    view: &View,
    #[comptime] config: Config,
) -> Registers {
    if config.is_root {
        staging::load_values(share, view, config.argsort)
    } else {
        gather.load(group, share, view)
    }
}
