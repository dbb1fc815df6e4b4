//! Many binary searches in one sorted buffer.
//!
//! The first steps of every search look at the same few keys, so a group keeps those in shared memory.
//! Many searches first copy every 16th key, every 256th and so on into an *index*, where four steps
//! in a row look at neighbours, and cost one trip to memory.

use super::Settings;
use super::radix::{KeyLayout, Radix};
use crate::Result;
use crate::agent::count::{CallCount, divide_up};
use crate::agent::shape::{Class, Table, look_up};
use crate::agent::tile::Share;
use crate::cube::*;
use crate::device::Shape;
use crate::group::Group;
use crate::memory::{Registers, View};
use crate::op::Words;
use crate::plan::{Argument, Capabilities, Extent, Grid, Kernel, Operation, Plan, Slot, Step};
use crate::wave::MAX_WIDTH;
use std::marker::PhantomData;

/// A thread's searches run side by side. The first two classes are measured on an H100.
const SHAPES: &Table = &[
    (Class::Warps, 1 << 21, Shape::new(1024, 1, 1, 132)),
    (Class::Warps, 0, Shape::new(256, 2, 6, 792)),
    (Class::Roomy, 1 << 21, Shape::new(512, 1, 1, 528)),
    (Class::Roomy, 0, Shape::new(256, 1, 1, 1056)),
    (Class::Portable, 0, Shape::new(256, 2, 1, 1024)),
];
const PIVOT_WORDS_A_THREAD: u32 = 16;
/// Each level of the index has one in `2^FAN_BITS` keys of the level below.
const FAN_BITS: u32 = 4;
const LEVELS: u32 = 32 / FAN_BITS;
/// An index pays for this many keys and queries, and where there is a query for this many keys.
const MIN_INDEXED: u32 = 1 << 18;
const KEYS_A_QUERY: u32 = 32;

/// Finds where each of many keys belongs among sorted ones. It is made by
/// [`Sort::lower_bounds`](super::Sort::lower_bounds) or [`upper_bounds`](super::Sort::upper_bounds).
///
/// - The sorted keys and the queries each have a count. The capacity is that of the queries.
/// - Keys that are not sorted give some positions, and no access out of bounds.
/// - The output may not overlap another buffer. Scratch is at most a twelfth of the sorted keys.
///
/// ```
/// # use lanewise::prelude::*;
/// # let gpu = Gpu::open()?;
/// let search = gpu.prepare(Sort::<u32>::new(1000).lower_bounds(100))?;
/// let (sorted, queries) = (gpu.upload(&[1, 5, 5, 8])?, gpu.upload(&[5, 9])?);
/// let mut positions = gpu.buffer(2)?;
/// gpu.submit(|commands| search.record(commands, &sorted, &queries, &mut positions, (4, 2)))?;
/// assert_eq!(gpu.download(&positions)?, [1, 4]);
/// # Ok::<(), lanewise::Error>(())
/// ```
#[doc(alias("lower_bound", "upper_bound", "searchsorted"))]
#[derive(Clone, Debug)]
pub struct Bounds<K> {
    settings: Settings,
    queries: usize,
    is_upper: bool,
    key: PhantomData<fn(K)>,
}

#[derive(Clone, Copy, Debug)]
struct Config {
    key: KeyLayout,
    pivot_bits: u32,
    items: u32,
    is_upper: bool,
}

#[derive(CubeType)]
struct Buffers {
    sorted: View,
    index: View,
    queries: View,
    positions: View,
}

impl<K> Bounds<K> {
    pub(super) fn new(settings: Settings, queries: usize, is_upper: bool) -> Self {
        Self { settings, queries, is_upper, key: PhantomData }
    }
}

impl<K> Operation for Bounds<K> {
    fn plan(&self, capabilities: &Capabilities) -> Result<Plan> {
        let mut plan = Plan::new("bounds", self.queries, capabilities)?;
        self.settings.check(&plan)?;
        let (key, radix) = self.settings.compared();
        let keys = |name| Argument::input(name, 0).of_bytes(key.item_bytes());
        let extent = Extent::Given { param: 0, most: self.settings.capacity as u64 };
        let sorted = plan.argument(keys("sorted keys").with_extent(extent))?;
        let queries = plan.argument(keys("queries"))?;
        let positions = plan.argument(Argument::output("positions", 1, Extent::Count))?;
        let (len, capacity) = (CallCount::second(&mut plan)?, self.settings.capacity as u32);

        let mut index = Slot::Empty;
        if capabilities.tuning_for(capacity.min(plan.capacity)) >= MIN_INDEXED
            && key.item_bytes() >= 4
        {
            let entries = level_start(capacity, 1) + (capacity >> FAN_BITS);
            index = plan.reserve(u64::from(entries) * key.item_words as u64)?;
            let words = key.item_words;
            let kernel =
                Kernel::new("index keys", (MAX_WIDTH, 1), capabilities, words, |p, &words| {
                    let (sorted, mut index) = (p.view(words), p.view(words));
                    let (len, count) = (CallCount::declare_second(p), CallCount::declare(p));
                    build_index::expand(p.scope(), &sorted, &mut index, &len, &count);
                });
            let grid = Grid::fixed((entries / MAX_WIDTH).min(8192), capabilities);
            plan.launches.push(Step::new(
                kernel,
                vec![sorted, index, len, Slot::Count],
                Vec::new(),
                grid,
            ));
        }

        let slots = vec![sorted, queries, index, positions, len, Slot::Count];
        let shape = self
            .settings
            .shape
            .unwrap_or(look_up(SHAPES, capabilities, plan.capacity).fitted(capabilities, 1, |_| 0));
        let shape = shape.checked(capabilities, MAX_WIDTH, 1)?;
        let pivot_words = (PIVOT_WORDS_A_THREAD * shape.threads)
            .min((capabilities.shared_bytes / 4).saturating_sub(64));
        let config = Config {
            key,
            pivot_bits: (pivot_words / key.item_words as u32).max(2).ilog2(),
            items: shape.items,
            is_upper: self.is_upper,
        };
        let kernel = Kernel::new("bounds", shape.bounds(), capabilities, config, |p, &config| {
            let [sorted, queries] =
                [(); 2].map(|()| p.view_of_bytes(config.key.item_bytes(), false));
            let index = p.view(config.key.item_words);
            let mut buffers = BuffersExpand { sorted, index, queries, positions: p.view(1) };
            let (len, count) = (CallCount::declare_second(p), CallCount::declare(p));
            let radix = Radix::declare(p, config.key);
            search::expand(p.scope(), &mut p.group(), &mut buffers, &len, &count, &radix, config);
        });
        plan.launches.push(Step::new(kernel, slots, radix.into(), shape.grid(capabilities)));
        Ok(plan)
    }
}

/// Levels lie from the highest down, each on a boundary of its fan.
#[cube]
fn level_start(len: u32, level: u32) -> u32 {
    (len >> (level * FAN_BITS) >> (2 + FAN_BITS) << FAN_BITS) + ((LEVELS - level) << (FAN_BITS + 1))
}

#[cube]
fn is_indexed(index: &View, len: u32, queries: u32) -> bool {
    index.len != 0 && queries >= len / KEYS_A_QUERY
}

#[cube]
fn build_index(sorted: &View, index: &mut View, len: &CallCount, count: &CallCount) {
    let len = len.get();
    let entries = select(is_indexed(&*index, len, count.get()), len >> FAN_BITS, 0u32);
    for entry in
        range_stepped(CUBE_POS_X * MAX_WIDTH + UNIT_POS_X, entries, CUBE_COUNT_X * MAX_WIDTH)
    {
        let passed = (entry + 1) << FAN_BITS;
        let key = sorted.get(passed - 1);
        for level in 1..passed.trailing_zeros() / FAN_BITS + 1 {
            index.set(level_start(len, level) + (passed >> (level * FAN_BITS)) - 1, key);
        }
    }
}

#[cube]
fn search(
    group: &mut Group,
    buffers: &mut Buffers,
    len: &CallCount,
    count: &CallCount,
    radix: &Radix,
    #[comptime] config: Config,
) {
    let (all, count) = (len.get(), count.get());
    // The last key is looked at apart, which spares a power of two keys a step.
    let (len, last) = (all - min(all, 1u32), buffers.sorted.get_checked(all - 1));
    let (words, pivot_bits) = (config.key.item_words, config.pivot_bits);
    let bits = 32 - len.leading_zeros();
    let far_bits = bits - min(bits, pivot_bits);
    let leaves = 1u32 << (bits - far_bits);

    // The pivots form a binary tree, level after level, which spares bank conflicts.
    group.wave.tile.reserve(comptime!(words << pivot_bits));
    for pivot in range_stepped(group.index() + 1, leaves, group.size()) {
        let node = (leaves + pivot) >> (pivot.trailing_zeros() + 1);
        let key = buffers.sorted.get(min(pivot << far_bits, len) - 1);
        group.wave.tile.set_item(node, 0u32, key);
    }
    // The tree is whole before it is searched.
    sync_cube();

    let tiles = divide_up(count, comptime!(group.threads * config.items));
    for tile in range_stepped(CUBE_POS_X, tiles, CUBE_COUNT_X) {
        let share = Share::striped(&*group, tile, count, config.items, 1u32);
        let queries = share.load(&buffers.queries);
        let mut found = Registers::new(config.items, 1usize);
        // Each step finds one more bit of a position, as if the last pivot were repeated without end.
        for level in 0..bits - far_bits {
            #[unroll]
            for i in 0..config.items {
                let node = (1u32 << level) + found.word(i);
                let key = group.wave.tile.item(node, 0u32, words);
                let passes = is_before(radix, key, queries.get(i), config);
                found.set_word(i, 2 * found.word(i) + passes);
            }
        }
        let near_bits =
            select(is_indexed(&buffers.index, all, count), min(far_bits, FAN_BITS), far_bits);
        for step in 0..far_bits - near_bits {
            let bit = far_bits - 1 - step;
            let level = bit / FAN_BITS;
            let (start, entries) = (level_start(all, level), len >> (level * FAN_BITS));
            descend(
                &buffers.index,
                start,
                entries,
                bit % FAN_BITS,
                &queries,
                &mut found,
                radix,
                config,
            );
        }
        for step in 0..near_bits {
            descend(
                &buffers.sorted,
                0u32,
                len,
                near_bits - 1 - step,
                &queries,
                &mut found,
                radix,
                config,
            );
        }
        #[unroll]
        for i in 0..config.items {
            let position =
                min(min(found.word(i), len) + is_before(radix, last, queries.get(i), config), all);
            found.set_word(i, position);
        }
        share.store(&mut buffers.positions, &found);
    }
}

/// Finds the next bit of each position, which is worth `2^bit` among the `len` keys from `start`.
#[cube]
#[allow(clippy::too_many_arguments)]
fn descend(
    keys: &View,
    start: u32,
    len: u32,
    bit: u32,
    queries: &Registers,
    found: &mut Registers,
    radix: &Radix,
    #[comptime] config: Config,
) {
    #[unroll]
    for i in 0..config.items {
        let probe = (2 * found.word(i) + 1) << bit;
        let key = keys.get(start + min(probe, len) - 1);
        let passes = is_before(radix, key, queries.get(i), config) & u32::cast_from(probe <= len);
        found.set_word(i, 2 * found.word(i) + passes);
    }
}

/// 1 if a sorted key lies before the query's bound, else 0.
#[cube]
fn is_before(radix: &Radix, key: Words, query: Words, #[comptime] config: Config) -> u32 {
    if config.is_upper {
        u32::cast_from(!radix.less(query, key))
    } else {
        u32::cast_from(radix.less(key, query))
    }
}
