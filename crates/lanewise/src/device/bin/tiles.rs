//! The passes of a binning over its keys.
//!
//! A group counts its keys in shared memory, and then adds to each bin's global counter once. With
//! few bins, it orders each tile by bin before it places the items, so that their writes coalesce.
//! To keep their order, each tile also has its own count for each bin, which a scan makes an offset.
//! With more bins than shared counters, those are a cache of privatised bins.

use super::gather::listed;
use super::tuning::Design;
use super::{COUNTERS, OFFSET_COUNT, Settings};
use crate::agent::count::divide_up;
use crate::agent::privatised::{is_private, offer_tag, private_bin, tag_of};
use crate::agent::tile::Share;
use crate::agent::tile_counter::COUNT_WORD;
use crate::cube::*;
use crate::group::{Group, Ranking};
use crate::memory::{Registers, State, View};
use crate::op::Words;
use crate::plan::{KernelArgs, Plan, Slot};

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

#[derive(CubeType, KernelArgs)]
struct BinArgs {
    keys: View,
    items: View,
    output: View,
    /// For each bin, a word for each tile.
    by_tile: View,
    state: State,
    bins: u32,
    width: u32,
    stride: u32,
    #[cube(comptime)]
    config: Config,
}

/// The buffers of one pass. Those that it has no use for are empty.
#[derive(Clone, Copy)]
pub(super) struct Pass {
    pub task: Task,
    pub keys: Slot,
    pub items: Slot,
    pub output: Slot,
    pub by_tile: Slot,
    pub state: Slot,
}

pub(super) fn launch(plan: &mut Plan, settings: &Settings, design: Design, pass: Pass) {
    let task = pass.task;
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
    let (width, stride) = settings.rows.map_or((1, 1), |rows| (rows.width, rows.stride));
    let args = BinArgs {
        keys: View::of(pass.keys, 1).with_quads(config.run() > 1),
        items: View::of(pass.items, config.item_words),
        output: View::of(pass.output, config.item_words.max(1)),
        by_tile: View::of(pass.by_tile, 1),
        state: State::of(pass.state),
        bins: settings.bins,
        width,
        stride,
        config,
    };
    let grid = shape.grid(&plan.capabilities);
    plan.launch("bin_tiles", bin_tiles::expand, args, shape.bounds(), grid);
}

#[cube]
fn bin_tiles(group: &mut Group, args: &mut BinArgs) {
    let config = comptime!(args.config);
    let count = group.assume_uniform(args.state.get(COUNT_WORD));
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
        let keys = load_keys(&share, args, config);
        if config.is_cache {
            bin_through_cache(group, &*args, &share, &keys, config);
        } else if comptime!(!only_counts) {
            place_in_order(group, &*args, &share, &keys, tile, tiles, config);
        } else if config.is_stable {
            count_tile(group, args, &share, &keys, tile, tiles, config);
        } else {
            count_keys(group, &args.state, &share, &keys, config);
        }
    }
    if comptime!(only_counts && !config.is_stable) {
        add_counts(group, &args.state, config);
    }
}

/// Counts one tile for a stable binning. Each thread clears the same counters that it read for the
/// last tile, so no barrier is needed between tiles.
#[cube]
fn count_tile(
    group: &mut Group,
    args: &mut BinArgs,
    share: &Share,
    keys: &Registers,
    tile: u32,
    tiles: u32,
    #[comptime] config: Config,
) {
    group.counters.clear(group.index(), comptime!(group.threads), config.counters);
    count_keys(group, &args.state, share, keys, config);
    add_counts(group, &args.state, config);
    for bin in range_stepped(group.index(), args.bins, group.size()) {
        args.by_tile.set(bin * tiles + tile, Words::one(group.counters.get(bin)));
    }
    if tile == 0 && group.is_first() {
        args.state.set(OFFSET_COUNT, args.bins * tiles);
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
        let bin = if config.is_cache { tag_of(&*group, counter, config.counters) } else { counter };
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
    args: &BinArgs,
    share: &Share,
    keys: &Registers,
    #[comptime] config: Config,
) {
    group.counters.clear(group.index(), comptime!(group.threads), comptime!(2 * config.counters));
    #[unroll]
    for i in 0..config.items {
        offer_tag(group, keys.word(i), config.counters);
    }
    // The tags are settled before they are read.
    sync_cube();
    let mut slots = Registers::new(config.items, 1usize);
    #[unroll]
    for i in 0..config.items {
        slots.set_word(i, take_slot(group, &args.state, keys.word(i), share.is_real(i), config));
    }
    add_counts(group, &args.state, config);

    if comptime!(config.task == Task::Place) {
        // Each counter holds its bin's first slot before the items look theirs up.
        sync_cube();
        #[unroll]
        for i in 0..config.items {
            let key = keys.word(i);
            let first = select(
                is_cached(&*group, key, config),
                group.counters.get(counter_of(key, config)),
                0u32,
            );
            if share.is_real(i) && key < args.bins {
                args.output.set_checked(first + slots.word(i), listed(&args.items, share.index(i)));
            }
        }
    }
    // The counters are read before the next tile clears them.
    sync_cube();
}

#[cube]
fn place_in_order(
    group: &mut Group,
    args: &BinArgs,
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

    // Each bin's global offset is fetched before the ranking, which hides the latency.
    let owned = counts.counts.len();
    let mut firsts = Registers::new(owned, 1usize);
    #[unroll]
    for i in 0..owned {
        let (bin, found) = (group.index() * owned + i, counts.counts.word(i));
        if found > 0 && bin < args.bins {
            if config.is_stable {
                firsts.set(i, args.by_tile.get(bin * tiles + tile));
            } else {
                firsts.set_word(i, args.state.add(COUNTERS + bin, found));
            }
        }
    }
    group.rank_digits(&mut slots, &counts, ranking);
    // Shared memory gets the items in bin order, each as `bin << 16 | position in the tile`. After
    // them comes, for each bin, the distance from its slots here to its slots in the list.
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
        if noted >> 16 < args.bins {
            args.output.set_checked(slot, listed(&args.items, share.first + (noted & 0xffff)));
        }
    }
}

/// A key that is no bin's comes as the number of bins, and so does padding when items are placed.
#[cube]
fn load_keys(share: &Share, args: &mut BinArgs, #[comptime] config: Config) -> Registers {
    let mut keys = Registers::new(config.items, 1usize);
    if config.has_gaps {
        #[unroll]
        for i in 0..config.items {
            let index = select(share.is_real(i), share.index(i), 0u32);
            keys.set(i, args.keys.get(index / args.width * args.stride + index % args.width));
        }
    } else {
        keys.copy_from(&share.load(&args.keys), 0usize);
    }
    #[unroll]
    for i in 0..config.items {
        let is_placed_padding =
            comptime!(config.task == Task::Place).runtime() && !share.is_real(i);
        let key = select(is_placed_padding, args.bins, min(keys.word(i), args.bins));
        keys.set_word(i, key);
        if comptime!(config.task == Task::CountAndClamp).runtime() && share.is_real(i) {
            args.output.set(share.index(i), Words::one(key));
        }
    }
    keys
}

#[cube]
fn is_cached(group: &Group, key: u32, #[comptime] config: Config) -> bool {
    if config.is_cache { is_private(group, key, config.counters) } else { true.runtime() }
}

#[cube]
fn counter_of(key: u32, #[comptime] config: Config) -> u32 {
    if config.is_cache { private_bin(key, config.counters) } else { key % config.counters }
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
    // Neighbours often share a key, and atomics on one counter are serialised, so a run of lanes
    // makes one add. On CUDA the hardware merges a warp's adds itself, but only if their results
    // are unused.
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
            before = group.counters.add(counter_of(key, config), amount);
        } else {
            before = state.add(COUNTERS + key, amount);
        }
    }
    before
}
