//! The last pass: a group gathers a bucket, sorts it on chip, and writes it to its place.
//!
//! A bucket is as many neighbouring children of the last level as fit. One that is too large, or
//! that will not sort on chip, is written as it is, and listed as a leftover unless its keys are equal.

use super::entries::{self, Layout};
use super::gather::{Gather, Room, mark_words};
use super::on_chip;
use super::tables::{LEFTOVERS, Leftover, Level, Runs, Tables, packed};
use crate::agent::count::CallCount;
use crate::agent::tile::Share;
use crate::cube::*;
use crate::device::Shape;
use crate::device::sort::radix::{KeyLayout, Radix};
use crate::device::sort::staging::{self, Pairs};
use crate::group::Group;
use crate::memory::{Registers, View};
use crate::op::wide;
use crate::op::{BitOr, Monoid, Words};
use crate::plan::{Capabilities, Kernel};

#[derive(Clone, Copy, Debug)]
pub(super) struct Config {
    pub key: KeyLayout,
    pub value_words: usize,
    /// Whether the one bucket is the input.
    pub is_root: bool,
    pub argsort: bool,
    pub span_children: u32,
    pub patience: u32,
    /// The most runs to gather at once.
    pub rows: u32,
    pub shape: Shape,
}

impl Config {
    /// The group's tile holds the keys or the values, then the ties, then a gather's tables.
    fn layout(self) -> Layout {
        let has_proxies = self.key.item_words + self.value_words > 1 || !self.key.is_reversible();
        let words = if has_proxies { self.value_words.max(self.key.item_words) as u32 } else { 0 };
        Layout {
            shape: self.shape,
            has_proxies,
            patience: self.patience,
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

#[derive(CubeType)]
struct Buffers {
    from: Pairs,
    to: Pairs,
    tables: Tables,
    count: CallCount,
    radix: Radix,
    level: Level,
    leftovers: u32,
}

/// Slots: pairs, output, tables, count. Constants: radix, the last level, the table of leftovers.
pub(super) fn kernel(config: Config, capabilities: &Capabilities) -> Kernel {
    Kernel::new("finish", config.shape.bounds(), capabilities, config, |p, &config| {
        let [from, to] = [(); 2].map(|()| Pairs::declare(p, config.key, config.value_words));
        let (tables, count) = (Tables::declare(p), CallCount::declare(p));
        let (radix, level, leftovers) =
            (Radix::declare(p, config.key), Level::declare(p), p.constant());
        let mut buffers = BuffersExpand { from, to, tables, count, radix, level, leftovers };
        finish::expand(p.scope(), &mut p.group(), &mut buffers, config);
    })
}

#[cube]
fn finish(group: &mut Group, buffers: &mut Buffers, #[comptime] config: Config) {
    if config.is_root {
        if group.is_first() {
            buffers.tables.state.set(LEFTOVERS, 0u32);
        }
        let len = group.agreed(buffers.count.get());
        let runs = Runs { first: 0u32, cell: 0u32, children: 0u32, rows: 0u32 };
        finish_bucket(group, buffers, runs, 0u32, len, config);
    } else {
        let spans = group.agreed(buffers.tables.state.get(buffers.level.span_count));
        for index in range_stepped(CUBE_POS_X, spans, CUBE_COUNT_X) {
            let span = buffers.tables.get::<Runs>(buffers.level.spans, index);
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
                starts.set_word(i, buffers.tables.state.get(buffers.level.starts + child));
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
                    cell: span.cell + done * buffers.level.child_stride,
                    children,
                    rows: span.rows,
                };
                let agreed_len = group.agreed(len);
                finish_bucket(group, buffers, runs, span.first + start, agreed_len, config);
                done += children;
                start += len;
                if group.agreed(span.children - done) == 0 {
                    break;
                }
            }
        }
    }
}

#[cube]
fn finish_bucket(
    group: &mut Group,
    buffers: &mut Buffers,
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
            Gather::direct(len)
        } else {
            let rows =
                buffers.level.some_rows(runs, row, group.agreed(min(runs.rows - row, config.rows)));
            Gather::new(
                group,
                &buffers.tables,
                &buffers.level,
                rows,
                skip,
                u32::MAX.runtime(),
                items,
                config.room(),
            )
        };
        let left = group.agreed(gather.len);
        let share = Share::striped(&*group, 0u32, left, items, 1u32);
        let mut is_sorted = 0u32;
        if left == len && len <= config.shape.tile() {
            is_sorted = sort_bucket(group, buffers, &gather, &share, first, config);
        }
        if is_sorted != 0 {
            break;
        }
        if left > 0 {
            if copied == 0 {
                leader = buffers.radix.of(buffers.from.keys.get(gather.last));
            }
            let keys = gather.load(&*group, &share, &buffers.from.keys);
            let values = load_values(&*group, &gather, &share, &buffers.from.values, config);
            #[unroll]
            for i in 0..items {
                bits = wide::with_differences(bits, buffers.radix.of(keys.get(i)), leader);
            }
            let place = share.within(first + copied);
            place.store(&mut buffers.to.keys, &keys);
            place.store(&mut buffers.to.values, &values);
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
            let number = buffers.tables.state.add(LEFTOVERS, 1u32);
            buffers.tables.set::<Leftover>(
                buffers.leftovers,
                number,
                Leftover { first, len, bits: packed(bits) },
            );
        }
    }
}

/// Returns a uniform 1, or writes nothing.
#[cube]
fn sort_bucket(
    group: &mut Group,
    buffers: &mut Buffers,
    gather: &Gather,
    share: &Share,
    first: u32,
    #[comptime] config: Config,
) -> u32 {
    let layout = comptime!(config.layout());
    let keys = gather.load(&*group, share, &buffers.from.keys);
    let values = load_values(&*group, gather, share, &buffers.from.values, config);
    let is_sorted = on_chip::sort(group, share, &keys, &buffers.radix, layout);
    if is_sorted != 0 {
        if comptime!(!config.argsort) {
            entries::store(
                &*group,
                &mut buffers.to.keys,
                &buffers.radix,
                first,
                share.valid,
                layout,
            );
        }
        if comptime!(config.value_words > 0) {
            // The keys have left before the values take their place.
            sync_cube();
            staging::stage_in_order(group, &values);
            // The values are all there before they leave.
            sync_cube();
            entries::store(
                &*group,
                &mut buffers.to.values,
                &buffers.radix,
                first,
                share.valid,
                layout,
            );
        }
        // The entries are read before the counters are used again.
        sync_cube();
    }
    is_sorted
}

#[cube]
fn load_values(
    group: &Group,
    gather: &Gather,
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
