//! The passes of a binning over its keys.
//!
//! A group counts its keys in shared memory, and then adds to each bin's global counter once. With
//! few bins, it orders each tile by bin before it places the items, so that their writes coalesce.
//! With more bins than shared counters, those act as a cache: of the keys that fall on one counter,
//! the last to tag it gets it, and the rest go to global memory. A common key nearly always wins.

use super::{COUNTERS, Settings};
use crate::cube::*;
use crate::device::count::divide_up;
use crate::device::shape::{Class, Shape, Table, look_up};
use crate::device::tickets::COUNT_WORD;
use crate::device::tile::Share;
use crate::group::{Group, Ranking};
use crate::memory::{Registers, State, View};
use crate::op::Words;
use crate::plan::{Capabilities, Kernel, Slot, Step};

const CACHE_COUNTERS: u32 = 1024;
/// With up to this many, and room for them, each bin has a counter of its own.
const MOST_COUNTERS: u32 = 2048;

/// The first class is measured on an H100; the others are not tuned.
const SHAPES: &Table = &[
    (Class::Warps, 1 << 20, Shape::new(256, 16, 4, 4096)),
    (Class::Warps, 0, Shape::new(256, 4, 4, 4096)),
    (Class::Roomy, 1 << 20, Shape::new(256, 16, 1, 4096)),
    (Class::Roomy, 0, Shape::new(256, 4, 1, 4096)),
    (Class::Portable, 0, Shape::new(256, 8, 1, 2048)),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Task {
    Count,
    /// Also writes the keys, with any that is no bin's as the number of bins.
    CountAndClamp,
    /// Takes slots from the counters, and writes each item to its slot.
    Place,
}

#[derive(Clone, Copy, Debug)]
struct Config {
    task: Task,
    items: u32,
    item_words: usize,
    counters: u32,
    is_cache: bool,
    has_gaps: bool,
}

impl Config {
    /// The neighbouring keys that a thread reads together.
    fn run(self) -> u32 {
        if self.task == Task::Count && !self.has_gaps { 4 } else { 1 }
    }
}

#[derive(CubeType)]
struct Buffers {
    keys: View,
    items: View,
    output: View,
    state: State,
    bins: u32,
    width: u32,
    stride: u32,
}

/// Slots: keys, items, output, state.
pub(super) fn step(
    settings: &Settings,
    task: Task,
    slots: [Slot; 4],
    capabilities: &Capabilities,
) -> Step {
    let mut shape = look_up(SHAPES, capabilities, settings.capacity as u32);
    if settings.bins >= 2 * shape.threads && Class::of(capabilities) != Class::Portable {
        // A thread keeps three words for each of its counters.
        shape.threads = (2 * shape.threads).min(capabilities.group_threads / 256 * 256).max(256);
        shape.resident = shape.resident.div_ceil(2);
    }
    let own = (settings.bins + 1).next_power_of_two().max(shape.threads);
    let shared_words = shape.tile() + 2 * own + shape.collective_words(capabilities.waves, 1);
    let is_cache = own > MOST_COUNTERS || 4 * shared_words > capabilities.shared_bytes;
    let config = Config {
        task,
        items: shape.items,
        item_words: if task == Task::Place { settings.item_words } else { 0 },
        counters: if is_cache { CACHE_COUNTERS } else { own },
        is_cache,
        has_gaps: settings.rows.is_some(),
    };
    let kernel = Kernel::new("bin_tiles", shape.bounds(), capabilities, config, |p, &config| {
        let keys = p.wide_view(1, config.run() > 1);
        let [items, output] =
            [config.item_words, config.item_words.max(1)].map(|words| p.view(words));
        let (state, [bins, width, stride]) = (p.state(), p.constants());
        let mut buffers = BuffersExpand { keys, items, output, state, bins, width, stride };
        bin_tiles::expand(p.scope(), &mut p.group(), &mut buffers, config);
    });
    let (width, stride) = settings.rows.map_or((1, 1), |rows| (rows.width, rows.stride));
    Step::new(kernel, slots.into(), vec![settings.bins, width, stride], shape.grid(capabilities))
}

#[cube]
fn bin_tiles(group: &mut Group, buffers: &mut Buffers, #[comptime] config: Config) {
    let count = group.agreed(buffers.state.get(COUNT_WORD));
    let tiles = divide_up(count, comptime!(group.threads * config.items));
    let keeps_counts = comptime!(!config.is_cache && config.task != Task::Place);
    if keeps_counts {
        group.counters.clear(group.index(), comptime!(group.threads), config.counters);
    }
    for turn in range_stepped(CUBE_POS_X, tiles, CUBE_COUNT_X) {
        // The keys that were counted last are placed first, while the cache may still hold them.
        let tile = if comptime!(config.task == Task::Place) { tiles - 1 - turn } else { turn };
        let share = Share::striped(&*group, tile, count, config.items, config.run());
        let keys = load_keys(&share, buffers, config);
        if keeps_counts {
            count_keys(group, &buffers.state, &share, &keys, config);
        } else if config.is_cache {
            bin_through_cache(group, &*buffers, &share, &keys, config);
        } else {
            place_in_order(group, &*buffers, &share, &keys, config);
        }
    }
    if keeps_counts {
        add_counts(group, &buffers.state, config);
    }
}

#[cube]
fn count_keys(
    group: &mut Group,
    state: &State,
    share: &Share,
    keys: &Registers,
    #[comptime] config: Config,
) {
    // In a full tile no atomic has a branch round it.
    if share.is_full() {
        #[unroll]
        for i in 0..config.items {
            take_slot(group, state, keys.word(i), true, config);
        }
    } else {
        #[unroll]
        for i in 0..config.items {
            take_slot(group, state, keys.word(i), share.is_real(i), config);
        }
    }
}

/// Adds the shared counts to the global ones. To place, each then holds its bin's first slot.
#[cube]
fn add_counts(group: &mut Group, state: &State, #[comptime] config: Config) {
    // The counts are complete before they go to global memory.
    sync_cube();
    #[unroll]
    for round in 0..comptime!(config.counters / group.threads) {
        let counter = comptime!(round * group.threads) + group.index();
        let found = group.counters.get(counter);
        let bin =
            if config.is_cache { group.counters.get(config.counters + counter) } else { counter };
        if found > 0 {
            let first = state.add(COUNTERS + bin, found);
            if comptime!(config.task == Task::Place) {
                group.counters.set(counter, first);
            }
        }
    }
}

#[cube]
fn bin_through_cache(
    group: &mut Group,
    buffers: &Buffers,
    share: &Share,
    keys: &Registers,
    #[comptime] config: Config,
) {
    group.counters.clear(group.index(), comptime!(group.threads), comptime!(2 * config.counters));
    #[unroll]
    for i in 0..config.items {
        group.counters.set(config.counters + keys.word(i) % config.counters, keys.word(i));
    }
    // The tags are settled before they are read.
    sync_cube();
    let mut slots = Registers::new(config.items, 1usize);
    #[unroll]
    for i in 0..config.items {
        slots.set_word(i, take_slot(group, &buffers.state, keys.word(i), share.is_real(i), config));
    }
    add_counts(group, &buffers.state, config);

    if comptime!(config.task == Task::Place) {
        // Each counter holds its bin's first slot before the items look theirs up.
        sync_cube();
        #[unroll]
        for i in 0..config.items {
            let key = keys.word(i);
            let first = select(
                is_cached(&*group, key, config),
                group.counters.get(key % config.counters),
                0u32,
            );
            if share.is_real(i) && key < buffers.bins {
                buffers
                    .output
                    .set_checked(first + slots.word(i), listed(&buffers.items, share.index(i)));
            }
        }
    }
    // The counters are read before the next tile clears them.
    sync_cube();
}

#[cube]
fn place_in_order(
    group: &mut Group,
    buffers: &Buffers,
    share: &Share,
    keys: &Registers,
    #[comptime] config: Config,
) {
    let ranking = comptime!(Ranking::unordered(config.counters.ilog2()));
    let mut slots = Registers::new(config.items, 1usize);
    slots.copy_from(keys, 0usize);
    let counts = group.count_digits(&slots, ranking);

    // Asking for each bin's slots first lets the ranking hide the wait for them.
    let owned = counts.counts.len();
    let mut firsts = Registers::new(owned, 1usize);
    #[unroll]
    for i in 0..owned {
        let (bin, found) = (group.index() * owned + i, counts.counts.word(i));
        if found > 0 && bin < buffers.bins {
            firsts.set_word(i, buffers.state.add(COUNTERS + bin, found));
        }
    }
    group.rank_digits(&mut slots, &counts, ranking);
    let distances_at = comptime!(share.tile_items);
    group.wave.tile.reserve(comptime!((distances_at + config.counters) as usize));
    #[unroll]
    for i in 0..config.items {
        group.wave.tile.set(slots.word(i), (keys.word(i) << 16) + share.position(i));
    }
    #[unroll]
    for i in 0..owned {
        let distance = firsts.word(i) - counts.first_slots.word(i);
        group.wave.tile.store(group.index() * owned, distances_at + i, Words::one(distance));
    }
    // The ordered tile and the bins' distances from it are whole before any item leaves.
    sync_cube();
    #[unroll]
    for i in 0..config.items {
        let noted = group.wave.tile.get_past(group.index(), comptime!(i * group.threads));
        let slot = group.wave.tile.get_past(noted >> 16, distances_at) + share.position(i);
        if noted >> 16 < buffers.bins {
            buffers
                .output
                .set_checked(slot, listed(&buffers.items, share.first + (noted & 0xffff)));
        }
    }
}

/// A key that is no bin's comes as the number of bins, and so does padding when items are placed.
#[cube]
fn load_keys(share: &Share, buffers: &mut Buffers, #[comptime] config: Config) -> Registers {
    let mut keys = Registers::new(config.items, 1usize);
    if config.has_gaps {
        #[unroll]
        for i in 0..config.items {
            let index = select(share.is_real(i), share.index(i), 0u32);
            keys.set(
                i,
                buffers.keys.get(index / buffers.width * buffers.stride + index % buffers.width),
            );
        }
    } else {
        keys.copy_from(&share.load(&buffers.keys), 0usize);
    }
    #[unroll]
    for i in 0..config.items {
        let is_placed_padding =
            comptime!(config.task == Task::Place).runtime() && !share.is_real(i);
        let key = select(is_placed_padding, buffers.bins, min(keys.word(i), buffers.bins));
        keys.set_word(i, key);
        if comptime!(config.task == Task::CountAndClamp).runtime() && share.is_real(i) {
            buffers.output.set(share.index(i), Words::one(key));
        }
    }
    keys
}

#[cube]
fn is_cached(group: &Group, key: u32, #[comptime] config: Config) -> bool {
    if config.is_cache {
        group.counters.get(config.counters + key % config.counters) == key
    } else {
        true.runtime()
    }
}

/// Counts an item, and returns its place among those on its counter, shared or global.
#[cube]
fn take_slot(
    group: &mut Group,
    state: &State,
    key: u32,
    is_real: bool,
    #[comptime] config: Config,
) -> u32 {
    // Neighbours often share a key, and colliding atomics are served one by one. Only a warp's
    // count, with its result unused, is merged by the hardware.
    let waves = comptime!(group.wave.target.waves);
    if comptime!(waves.is_emulated() || (waves.is_ptx() && config.task != Task::Place)) {
        add(group, state, key, is_real, 1u32, config)
    } else {
        let run = group.wave.match_run(select(is_real, key, u32::MAX));
        let first = add(group, state, key, is_real && run.rank == 0, run.count, config);
        group.wave.shuffle_word(first, run.leader) + run.rank
    }
}

#[cube]
fn add(
    group: &mut Group,
    state: &State,
    key: u32,
    adds: bool,
    amount: u32,
    #[comptime] config: Config,
) -> u32 {
    let mut before = 0u32;
    if adds {
        if is_cached(&*group, key, config) {
            before = group.counters.add(key % config.counters, amount);
        } else {
            before = state.add(COUNTERS + key, amount);
        }
    }
    before
}

/// What the list holds for an index: the item, or with no items the index itself.
#[cube]
fn listed(items: &View, index: u32) -> Words {
    if comptime!(items.item_words > 0) { items.get(index) } else { Words::one(index) }
}

/// Fills the list from the indices in order. Slots: order, items, list, state.
pub(super) fn gather_step(
    settings: &Settings,
    slots: [Slot; 4],
    capabilities: &Capabilities,
) -> Step {
    let shape = Shape::new(256, 4, 1, 4096);
    let kernel = Kernel::new(
        "gather_bins",
        shape.bounds(),
        capabilities,
        settings.item_words,
        |p, &words| {
            let [order, items, list] = [1, words, words.max(1)].map(|words| p.view(words));
            let (state, bins) = (p.state(), p.constant());
            gather::expand(p.scope(), &p.group(), &order, &items, &list, &state, bins);
        },
    );
    Step::new(kernel, slots.into(), vec![settings.bins], shape.grid(capabilities))
}

#[cube]
fn gather(group: &Group, order: &View, items: &View, list: &View, state: &State, bins: u32) {
    let len = state.get(COUNT_WORD) - state.get(COUNTERS + bins);
    for row in range_stepped(CUBE_POS_X, divide_up(len, group.size()), CUBE_COUNT_X) {
        let slot = row * group.size() + group.index();
        if slot < len {
            list.set_checked(slot, listed(items, order.get(slot).word(0usize)));
        }
    }
}
