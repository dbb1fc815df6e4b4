//! The last pass: a group gathers a bucket, sorts it on chip, and writes it to its place.
//!
//! A bucket is as many neighbouring children of the last level as fit. One that is too large, or
//! that will not sort on chip, is written as it is, and listed as a leftover unless its keys are equal.

use super::gather::{Gather, Room, mark_words};
use super::on_chip::{self, Layout};
use super::tables::{LEFTOVERS, Leftover, Level, Runs, Tables, packed};
use crate::cube::*;
use crate::device::Shape;
use crate::device::count::CallCount;
use crate::device::sort::radix::{KeyLayout, Radix};
use crate::device::sort::staging::{self, Pairs};
use crate::device::sort::wide;
use crate::device::tile::Share;
use crate::group::Group;
use crate::memory::{Registers, View};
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
    /// The most runs to gather at once.
    pub rows: u32,
    pub shape: Shape,
}

impl Config {
    fn layout(self) -> Layout {
        let is_stable = self.value_words > 0 || !self.key.is_reversible();
        Layout { shape: self.shape, radix_words: self.key.radix_words, is_stable }
    }

    /// The group's tile holds the entries or what moves with them, then a gather's tables.
    fn room(self) -> Room {
        let moved = self.shape.tile() * self.value_words.max(self.key.item_words) as u32;
        let distances_at = self.layout().tile_words().max(moved);
        Room { distances_at, marks_at: distances_at + self.rows }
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
            let mut done = 0u32;
            loop {
                let starts = buffers.level.starts + index * config.span_children + done;
                let start = buffers.tables.state.get(starts);
                let mut children = 0u32;
                let mut len = 0u32;
                #[unroll]
                for more in 1..config.span_children + 1 {
                    let longer = buffers.tables.state.get(starts + more) - start;
                    if done + more <= span.children && (more == 1 || longer <= config.shape.tile())
                    {
                        children = more;
                        len = longer;
                    }
                }
                let runs =
                    Runs { first: span.first, cell: span.cell + done, children, rows: span.rows };
                let agreed_len = group.agreed(len);
                finish_bucket(group, buffers, runs, span.first + start, agreed_len, config);
                done += children;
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
    let mut is_sorted = len == 0;
    let mut copied = 0u32;
    let mut row = 0u32;
    let mut skip = 0u32;
    while !is_sorted && copied < len {
        let gather = if config.is_root {
            Gather::direct(len)
        } else {
            let rows =
                buffers.level.some_rows(runs, row, group.agreed(min(runs.rows - row, config.rows)));
            Gather::new(group, &buffers.tables, &buffers.level, rows, skip, items, config.room())
        };
        let left = group.agreed(gather.len);
        let share = Share::striped(&*group, 0u32, left, items, 1u32);
        if left == len && len <= config.shape.tile() {
            is_sorted = sort_bucket(group, buffers, &gather, &share, first, config);
        }
        if !is_sorted && left > 0 {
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
    if !is_sorted {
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

/// Writes nothing if it returns false.
#[cube]
fn sort_bucket(
    group: &mut Group,
    buffers: &mut Buffers,
    gather: &Gather,
    share: &Share,
    first: u32,
    #[comptime] config: Config,
) -> bool {
    let layout = comptime!(config.layout());
    let items = comptime!(config.shape.items);
    let keys = gather.load(&*group, share, &buffers.from.keys);
    let is_sorted =
        on_chip::sort(group, share, &staging::radixes_of(&keys, &buffers.radix), layout);
    if is_sorted {
        let values = load_values(&*group, gather, share, &buffers.from.values, config);
        let place = share.within(first);
        let mut positions = Registers::new(items, 1usize);
        let mut sorted = Registers::new(items, config.key.item_words);
        #[unroll]
        for i in 0..items {
            let entry =
                on_chip::entry(&*group, group.index(), comptime!(i * group.threads), layout);
            positions.set_word(i, select(share.is_real(i), entry.word(0usize), 0u32));
            if comptime!(config.key.is_reversible()) {
                sorted.set(
                    i,
                    buffers.radix.item(entry.skip(comptime!(usize::from(layout.is_stable)))),
                );
            }
        }
        if comptime!(!config.argsort) {
            if comptime!(!config.key.is_reversible()) {
                let keys = gather.load(&*group, share, &buffers.from.keys);
                sorted.copy_from(&permuted(group, &keys, &positions), 0usize);
            }
            place.store(&mut buffers.to.keys, &sorted);
        }
        if comptime!(config.value_words > 0) {
            place.store(&mut buffers.to.values, &permuted(group, &values, &positions));
        }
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

/// The striped items at the given positions.
#[cube]
fn permuted(group: &mut Group, items: &Registers, positions: &Registers) -> Registers {
    let len = items.len();
    let words = items.item_words();
    let mut own = Registers::new(len, 1usize);
    #[unroll]
    for i in 0..len {
        own.set_word(i, group.index() + group.size() * i);
    }
    // The tile is read before it is overwritten, and whole before it is read again.
    sync_cube();
    staging::stage(group, &own, items, 0u32);
    sync_cube();
    let mut moved = Registers::new(len, words);
    #[unroll]
    for i in 0..len {
        moved
            .set(i, group.wave.tile.load(positions.word(i) * comptime!(words as u32), 0u32, words));
    }
    moved
}
