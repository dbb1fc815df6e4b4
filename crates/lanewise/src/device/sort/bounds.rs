//! Many binary searches in one sorted buffer.
//!
//! The first steps of every search look at the same few keys, so a group keeps those in shared memory.

use super::Settings;
use super::radix::{KeyLayout, Radix};
use crate::Result;
use crate::cube::*;
use crate::device::Shape;
use crate::device::count::{CallCount, divide_up};
use crate::device::tile::Share;
use crate::group::Group;
use crate::memory::{Registers, View};
use crate::op::Words;
use crate::plan::{Argument, Capabilities, Extent, Kernel, Operation, Plan, Slot, Step};
use crate::wave::MAX_WIDTH;
use std::marker::PhantomData;

/// A thread's searches run side by side, to hide the time that each step takes. It is not measured.
const SHAPE: Shape = Shape::new(256, 4, 6, 792);
const PIVOT_WORDS: usize = 2048;

/// Finds where each of many keys belongs among sorted ones. It is made by
/// [`Sort::lower_bounds`](super::Sort::lower_bounds) or [`upper_bounds`](super::Sort::upper_bounds).
///
/// - The sorted keys and the queries each have a count. The capacity is that of the queries.
/// - Keys that are not sorted give some positions, and no access out of bounds.
/// - The output may not overlap another buffer. It needs no scratch.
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
    items: u32,
    is_upper: bool,
}

#[derive(CubeType)]
struct Buffers {
    sorted: View,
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
        let slots = vec![
            plan.argument(keys("sorted keys").with_extent(extent))?,
            plan.argument(keys("queries"))?,
            plan.argument(Argument::output("positions", 1, Extent::Count))?,
            CallCount::second(&mut plan)?,
            Slot::Count,
        ];
        let shape = self.settings.shape.unwrap_or(SHAPE.fitted(capabilities, 1, |_| 0));
        let shape = shape.checked(capabilities, MAX_WIDTH, 1)?;
        let config = Config { key, items: shape.items, is_upper: self.is_upper };
        let kernel = Kernel::new("bounds", shape.bounds(), capabilities, config, |p, &config| {
            let [sorted, queries] =
                [(); 2].map(|()| p.view_of_bytes(config.key.item_bytes(), false));
            let mut buffers = BuffersExpand { sorted, queries, positions: p.view(1) };
            let (len, count) = (CallCount::declare_second(p), CallCount::declare(p));
            let radix = Radix::declare(p, config.key);
            search::expand(p.scope(), &mut p.group(), &mut buffers, &len, &count, &radix, config);
        });
        plan.launches.push(Step::new(kernel, slots, radix.into(), shape.grid(capabilities)));
        Ok(plan)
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
    let (len, count) = (len.get(), count.get());
    let words = config.key.item_words;
    let pivot_bits = comptime!((PIVOT_WORDS / words).ilog2());
    let bits = 32 - len.leading_zeros();
    let far_bits = bits - min(bits, pivot_bits);
    let leaves = 1u32 << (bits - far_bits);

    // The pivots form a binary tree, level after level, which spares bank conflicts.
    group.wave.tile.reserve(PIVOT_WORDS);
    for pivot in range_stepped(group.index() + 1, leaves, group.size()) {
        let node = (leaves + pivot) >> (pivot.trailing_zeros() + 1);
        let key = buffers.sorted.get(min(pivot << far_bits, len) - 1);
        group.wave.tile.store(node * comptime!(words as u32), 0u32, key);
    }
    // The tree is whole before it is searched.
    sync_cube();

    let tiles = divide_up(count, comptime!(group.threads * config.items));
    for tile in range_stepped(CUBE_POS_X, tiles, CUBE_COUNT_X) {
        let share = Share::striped(&*group, tile, count, config.items, 1u32);
        let queries = share.load(&buffers.queries);
        let mut found = Registers::new(config.items, 1usize);
        // Each step finds one more bit of a position, as if the last key were repeated without end.
        for level in 0..bits - far_bits {
            #[unroll]
            for i in 0..config.items {
                let node = (1u32 << level) + found.word(i);
                let key = group.wave.tile.load(node * comptime!(words as u32), 0u32, words);
                let passes = is_before(radix, key, queries.get(i), config);
                found.set_word(i, 2 * found.word(i) + passes);
            }
        }
        for level in 0..far_bits {
            #[unroll]
            for i in 0..config.items {
                let probe = (2 * found.word(i) + 1) << (far_bits - 1 - level);
                let key = buffers.sorted.get(min(probe, len) - 1);
                let passes = is_before(radix, key, queries.get(i), config);
                found.set_word(i, 2 * found.word(i) + passes);
            }
        }
        #[unroll]
        for i in 0..config.items {
            let position = min(found.word(i), len);
            found.set_word(i, position);
        }
        share.store(&mut buffers.positions, &found);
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
