//! The passes of a binning over its keys.
//!
//! A group counts its keys in shared memory, and then adds to each bin's global counter once. With
//! few bins, it orders each tile by bin before it places the items, so that their writes coalesce.
//! To keep their order, each tile also has its own count for each bin, which a scan makes an offset.
//! With more bins than shared counters, those act as a cache: of the keys that fall on one counter,
//! the last to tag it gets it, and the rest go to global memory. A common key nearly always wins.

use super::gather::listed;
use super::tuning::Design;
use super::{COUNTERS, OFFSET_COUNT, Settings};
use crate::agent::count::divide_up;
use crate::agent::tile::Share;
use crate::agent::tile_counter::COUNT_WORD;
use crate::cube::*;
use crate::group::{Group, Ranking};
use crate::memory::{Registers, State, View};
use crate::op::Words;
use crate::plan::{Capabilities, Kernel, Slot, Step};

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
    ranking: Option<Ranking>,
    is_stable: bool,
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
    /// For each bin, a word for each tile.
    by_tile: View,
    state: State,
    bins: u32,
    width: u32,
    stride: u32,
}

/// Slots: keys, items, output, words by tile, state.
pub(super) fn step(
    settings: &Settings,
    design: Design,
    task: Task,
    slots: [Slot; 5],
    capabilities: &Capabilities,
) -> Step {
    let Design { shape, counters, ranking, is_stable } = design;
    let config = Config {
        task,
        items: shape.items,
        item_words: if task == Task::Place { settings.item_words } else { 0 },
        counters,
        is_cache: ranking.is_none(),
        ranking,
        is_stable,
        has_gaps: settings.rows.is_some(),
    };
    let kernel = Kernel::new("bin_tiles", shape.bounds(), capabilities, config, |p, &config| {
        let keys = p.wide_view(1, config.run() > 1);
        let [items, output, by_tile] =
            [config.item_words, config.item_words.max(1), 1].map(|words| p.view(words));
        let (state, [bins, width, stride]) = (p.state(), p.constants());
        let mut buffers =
            BuffersExpand { keys, items, output, by_tile, state, bins, width, stride };
        bin_tiles::expand(p.scope(), &mut p.group(), &mut buffers, config);
    });
    let (width, stride) = settings.rows.map_or((1, 1), |rows| (rows.width, rows.stride));
    Step::new(kernel, slots.into(), vec![settings.bins, width, stride], shape.grid(capabilities))
}

#[cube]
fn bin_tiles(group: &mut Group, buffers: &mut Buffers, #[comptime] config: Config) {
    let count = group.agreed(buffers.state.get(COUNT_WORD));
    let tiles = divide_up(count, comptime!(group.threads * config.items));
    let only_counts = comptime!(!config.is_cache && config.task != Task::Place);
    if comptime!(only_counts && !config.is_stable) {
        group.counters.clear(group.index(), comptime!(group.threads), config.counters);
    }
    for turn in range_stepped(CUBE_POS_X, tiles, CUBE_COUNT_X) {
        // The keys that were counted last are placed first, while the cache may still hold them.
        let tile = if comptime!(config.task == Task::Place) { tiles - 1 - turn } else { turn };
        let share = if comptime!(config.is_stable && config.task == Task::Place) {
            Share::wave_striped(&*group, tile, count, config.items)
        } else {
            Share::striped(&*group, tile, count, config.items, config.run())
        };
        let keys = load_keys(&share, buffers, config);
        if config.is_cache {
            bin_through_cache(group, &*buffers, &share, &keys, config);
        } else if comptime!(!only_counts) {
            place_in_order(group, &*buffers, &share, &keys, tile, tiles, config);
        } else if config.is_stable {
            count_tile(group, buffers, &share, &keys, tile, tiles, config);
        } else {
            count_keys(group, &buffers.state, &share, &keys, config);
        }
    }
    if comptime!(only_counts && !config.is_stable) {
        add_counts(group, &buffers.state, config);
    }
}

/// Each thread clears the counters that it has read, so no barrier parts one tile from the next.
#[cube]
fn count_tile(
    group: &mut Group,
    buffers: &mut Buffers,
    share: &Share,
    keys: &Registers,
    tile: u32,
    tiles: u32,
    #[comptime] config: Config,
) {
    group.counters.clear(group.index(), comptime!(group.threads), config.counters);
    count_keys(group, &buffers.state, share, keys, config);
    add_counts(group, &buffers.state, config);
    for bin in range_stepped(group.index(), buffers.bins, group.size()) {
        buffers.by_tile.set(bin * tiles + tile, Words::one(group.counters.get(bin)));
    }
    if tile == 0 && group.is_first() {
        buffers.state.set(OFFSET_COUNT, buffers.bins * tiles);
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
        group.counters.offer(config.counters + keys.word(i) % config.counters, keys.word(i));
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
    tile: u32,
    tiles: u32,
    #[comptime] config: Config,
) {
    let ranking = comptime!(config.ranking.unwrap());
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
            if config.is_stable {
                firsts.set(i, buffers.by_tile.get(bin * tiles + tile));
            } else {
                firsts.set_word(i, buffers.state.add(COUNTERS + bin, found));
            }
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
        let plus = comptime!(i * group.threads);
        let noted = group.wave.tile.get_past(group.index(), plus);
        let slot = group.wave.tile.get_past(noted >> 16, distances_at) + group.index() + plus;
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
