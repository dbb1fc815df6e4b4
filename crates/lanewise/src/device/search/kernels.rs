//! The first steps of every search look at the same few keys, so a group keeps those in shared memory.
//! Many searches first copy every 16th key, every 256th and so on into an *index*, where four steps
//! in a row look at neighbours, and cost one trip to memory.

use crate::agent::count::{CallCount, divide_up};
use crate::agent::search::pivot_node;
use crate::agent::tile::Share;
use crate::cube::*;
use crate::device::sort::radix::{KeyLayout, Radix};
use crate::group::Group;
use crate::memory::{Registers, View};
use crate::op::Words;
use crate::plan::KernelArgs;
use crate::wave::MAX_WIDTH;

/// Each level of the index has one in `2^FAN_BITS` keys of the level below.
pub(super) const FAN_BITS: u32 = 4;
const LEVELS: u32 = 32 / FAN_BITS;
/// The index is used where there is a query for this many keys.
const KEYS_A_QUERY: u32 = 32;

#[derive(Clone, Copy, Debug)]
pub(super) struct Config {
    pub key: KeyLayout,
    pub pivot_bits: u32,
    pub items: u32,
    pub is_upper: bool,
}

#[derive(CubeType, KernelArgs)]
pub(super) struct Buffers {
    pub sorted: View,
    pub index: View,
    pub queries: View,
    pub positions: View,
}

#[derive(CubeType, KernelArgs)]
pub(super) struct IndexArgs {
    pub sorted: View,
    pub index: View,
    pub len: CallCount,
    pub count: CallCount,
}

#[derive(CubeType, KernelArgs)]
pub(super) struct SearchArgs {
    pub buffers: Buffers,
    pub len: CallCount,
    pub count: CallCount,
    pub radix: Radix,
    #[cube(comptime)]
    pub config: Config,
}

/// The first entry of a level of the index. The highest level comes first. A level of `n` entries
/// starts at `n / 4`, since those above it end by `n / 64 + n / 16`. That is rounded down to a
/// whole node of 16 entries, and a gap of two nodes for each level makes up for the rounding.
#[cube]
pub(super) fn level_start(len: u32, level: u32) -> u32 {
    (len >> (level * FAN_BITS) >> (2 + FAN_BITS) << FAN_BITS) + ((LEVELS - level) << (FAN_BITS + 1))
}

#[cube]
fn is_indexed(index: &View, len: u32, queries: u32) -> bool {
    index.len != 0 && queries >= len / KEYS_A_QUERY
}

#[cube]
pub(super) fn build_index(_group: &mut Group, args: &mut IndexArgs) {
    let (sorted, index, len, count) = (&args.sorted, &mut args.index, &args.len, &args.count);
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
pub(super) fn search(group: &mut Group, args: &mut SearchArgs) {
    let config = comptime!(args.config);
    let (buffers, len, count, radix) = (&mut args.buffers, &args.len, &args.count, &args.radix);
    let (all, count) = (len.get(), count.get());
    // The last key is compared apart. That leaves `2^k - 1` of `2^k` keys, which take one step fewer.
    let (len, last) = (all - min(all, 1u32), buffers.sorted.get_checked(all - 1));
    let (words, pivot_bits) = (config.key.item_words, config.pivot_bits);
    let bits = 32 - len.leading_zeros();
    let far_bits = bits - min(bits, pivot_bits);
    let leaves = 1u32 << (bits - far_bits);

    // Build the tree of pivots.
    group.wave.tile.reserve(comptime!(words << pivot_bits));
    for pivot in range_stepped(group.index() + 1, leaves, group.size()) {
        let node = pivot_node(pivot, leaves);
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
