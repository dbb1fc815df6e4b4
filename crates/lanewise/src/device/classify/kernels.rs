//! From a map's pixels to its tiles' keys.

use super::{Classify, IdMap};
use crate::Result;
use crate::agent::count::{divide_up, steps_below};
use crate::cube::*;
use crate::group::Group;
use crate::memory::View;
use crate::op::{Mapping, Monoid, Sum, Words};
use crate::plan::{Capabilities, Grid, KernelArgs, Plan, Slot};

const THREADS: u32 = 256;
/// More groups than this start only to keep each one's share within [`MAX_SHARE`].
const ENOUGH_GROUPS: u32 = 8192;
const MAX_SHARE: u32 = 64;
/// A thread loads this many pixels at once, in a tile that has plenty.
const PIXELS_AT_ONCE: u32 = 32;
/// Rows whose loads are in flight together.
const ROWS_AT_ONCE: u32 = 16;

#[derive(CubeType, KernelArgs)]
struct Map {
    ids: View,
    width: u32,
    height: u32,
    stride: u32,
    tile_width: u32,
    tile_height: u32,
    across: u32,
    down: u32,
}

impl Map {
    fn of(classify: &Classify, ids: Slot) -> Self {
        let (IdMap { width, height, stride }, (across, down)) = (classify.map, classify.tiles());
        let (tile_width, tile_height) = classify.largest_tile();
        Self { ids: View::of(ids, 1), width, height, stride, tile_width, tile_height, across, down }
    }
}

/// The grid for `shares` groups' work, each of so many `rounds`.
fn grid(shares: u32, rounds: u64, capabilities: &Capabilities) -> Result<Grid> {
    let grid = Grid::new(1, ENOUGH_GROUPS.max(shares / MAX_SHARE), capabilities);
    capabilities.check_rounds(u64::from(shares.div_ceil(grid.max_groups)) * rounds)?;
    Ok(grid)
}

#[derive(CubeType, KernelArgs)]
struct FoldArgs {
    map: Map,
    keys: View,
    side_by_side: u32,
    #[cube(comptime)]
    of_pixel: Mapping,
    #[cube(comptime)]
    op: Monoid,
    #[cube(comptime)]
    rows: u32,
}

/// Adds the launch that gives each tile its key.
pub(super) fn fold(
    plan: &mut Plan,
    classify: &Classify,
    of_pixel: Mapping,
    op: Monoid,
    ids: Slot,
    keys: Slot,
) -> Result<()> {
    let rows = ROWS_AT_ONCE.min(classify.tile.1.checked_next_power_of_two().unwrap_or(u32::MAX));
    let (map, side_by_side) = (Map::of(classify, ids), (THREADS / classify.tile.0).max(1));
    let rounds = u64::from(map.tile_width.div_ceil(THREADS))
        * u64::from(map.tile_height.div_ceil(rows) + 2)
        + u64::from(map.tile_width.min(THREADS) + 2);
    let strips = map.across.div_ceil(side_by_side) * map.down;
    let grid = grid(strips, rounds, &plan.capabilities)?;
    let args = FoldArgs { map, keys: View::of(keys, 1), side_by_side, of_pixel, op, rows };
    plan.launch("fold_tiles", fold_tiles::expand, args, (THREADS, 0), grid).for_count(strips);
    Ok(())
}

/// A group takes a strip of tiles side by side. Each thread folds columns of one tile, so that a
/// wave reads along a row, and then a thread for each tile folds its columns.
#[cube]
fn fold_tiles(group: &mut Group, args: &mut FoldArgs) {
    let (map, keys, side_by_side) = (&args.map, &mut args.keys, args.side_by_side);
    let of_pixel = comptime!(args.of_pixel);
    let op = comptime!(args.op);
    let rows = comptime!(args.rows);
    let thread = group.index();
    let strips_across = divide_up(map.across, side_by_side);
    group.wave.tile.reserve(comptime!(2 * THREADS as usize));
    for strip in range_stepped(CUBE_POS_X, strips_across * map.down, CUBE_COUNT_X) {
        let (row, first_tile) = (strip / strips_across, strip % strips_across * side_by_side);
        let (left, top) = (first_tile * map.tile_width, row * map.tile_height);
        let strip_width = min(side_by_side * map.tile_width, map.width - left);
        let height = min(map.tile_height, map.height - top);

        let mut folded = Monoid::identity(op);
        for column in range_stepped(thread, strip_width, THREADS.runtime()) {
            for first_row in range_stepped(0u32, height, rows.runtime()) {
                let mut ids = Sequence::<Words>::new();
                #[unroll]
                for i in 0..rows {
                    ids.push(
                        map.ids.get(
                            (top + min(first_row + i, height - 1)) * map.stride + left + column,
                        ),
                    );
                }
                #[unroll]
                for i in 0..rows {
                    let pixel = (top + first_row + i) * map.width + left + column;
                    let value = Monoid::admit(op, Mapping::apply(of_pixel, ids[i as usize], pixel));
                    let joined = Monoid::prepend(
                        op,
                        i > 0 || first_row > 0 || column > thread,
                        folded,
                        value,
                    );
                    folded = Words::select(first_row + i < height, joined, folded);
                }
            }
        }
        group.wave.tile.store(spread(thread), 0u32, folded);
        // Every column is folded before the tiles are.
        sync_cube();

        let first_column = thread * min(map.tile_width, THREADS);
        if thread < side_by_side && first_column < strip_width {
            let mut key = group.wave.tile.load(spread(first_column), 0u32, 1usize);
            for column in
                first_column + 1..min(min(first_column + map.tile_width, strip_width), THREADS)
            {
                key = Monoid::combine(op, key, group.wave.tile.load(spread(column), 0u32, 1usize));
            }
            keys.set(row * map.across + first_tile + thread, key);
        }
        // The columns are read before the next strip overwrites them.
        sync_cube();
    }
}

/// A word of padding after each 32 avoids bank conflicts where a tile's width is a power of two.
#[cube]
fn spread(column: u32) -> u32 {
    column + column / 32
}

/// What a tile's IDs are listed in.
#[derive(Clone, Copy)]
pub(super) struct Lists {
    /// Each tile's number of IDs, or their scan for the launch that writes.
    pub lens: Slot,
    pub keys: Slot,
    pub tiles: Slot,
}

/// Adds a launch that counts each tile's IDs, or one that `writes` them.
pub(super) fn list(
    plan: &mut Plan,
    classify: &Classify,
    ids: Slot,
    lists: Lists,
    writes: bool,
) -> Result<()> {
    // One bit for each material, and one for all other IDs.
    let words = (classify.bins as u32 + 1).div_ceil(32).next_multiple_of(THREADS);
    let map = Map::of(classify, ids);
    let (tiles, pixels) =
        (map.across * map.down, u64::from(map.tile_width) * u64::from(map.tile_height));
    let rows = pixels.div_ceil(THREADS.into());
    let at_once = if rows < (4 * PIXELS_AT_ONCE).into() { 1 } else { PIXELS_AT_ONCE };
    // The rounds over the pixels, over the waves in the scan, and over a thread's IDs.
    let waves = THREADS / plan.capabilities.waves.bounds().0;
    let rounds = rows.div_ceil(at_once.into())
        + u64::from(waves + 3 * words / THREADS + 4)
        + pixels.min((32 * words / THREADS).into());
    let grid = grid(tiles, rounds, &plan.capabilities)?;
    let args = ListArgs {
        map,
        lens: View::of(lists.lens, 1),
        keys: View::of(lists.keys, 1),
        tiles: View::of(lists.tiles, 1),
        materials: classify.bins as u32,
        config: Listing { words, at_once, writes },
    };
    plan.launch("list_ids", list_ids::expand, args, (THREADS, 0), grid).for_count(tiles);
    Ok(())
}

#[derive(Clone, Copy, Debug)]
struct Listing {
    /// The size of the set of IDs.
    words: u32,
    at_once: u32,
    writes: bool,
}

#[derive(CubeType, KernelArgs)]
struct ListArgs {
    map: Map,
    lens: View,
    keys: View,
    tiles: View,
    materials: u32,
    #[cube(comptime)]
    config: Listing,
}

#[cube]
fn list_ids(group: &mut Group, args: &mut ListArgs) {
    let config = comptime!(args.config);
    let (map, materials) = (&args.map, args.materials);
    let words = comptime!(config.words);
    let thread = group.index();
    let present = Shared::<[Atomic<u32>]>::new_slice(words as usize);
    let per_thread = words / THREADS;
    for tile in range_stepped(CUBE_POS_X, map.across * map.down, CUBE_COUNT_X) {
        #[unroll]
        for i in 0..per_thread {
            present[(thread * per_thread + i) as usize].store(0u32);
        }
        // The set is empty before IDs join it.
        sync_cube();
        let (left, top) = (tile % map.across * map.tile_width, tile / map.across * map.tile_height);
        let width = min(map.tile_width, map.width - left);
        let pixels = width * min(map.tile_height, map.height - top);
        let stride = comptime!(THREADS * config.at_once);
        for round in 0..steps_below(thread, pixels, stride.runtime()) {
            let first = thread + round * stride;
            let mut ids = Sequence::<u32>::new();
            #[unroll]
            for i in 0..config.at_once {
                let pixel = first + min(i * THREADS, pixels - 1 - first);
                ids.push(map.ids.word((top + pixel / width) * map.stride + left + pixel % width));
            }
            #[unroll]
            for i in 0..config.at_once as usize {
                let id = min(ids[i], materials);
                let (word, bit) = ((id / 32) as usize, 1u32 << (id % 32));
                // Most pixels find their bit already set, and loads of one word are not serialised.
                if present[word].load() & bit == 0 {
                    present[word].fetch_or(bit);
                }
            }
        }
        // The set is complete before it is read. Each thread reads only the words that it clears.
        sync_cube();
        let mut found = 0u32;
        #[unroll]
        for i in 0..per_thread {
            found += present[(thread * per_thread + i) as usize].load().count_ones();
        }
        let slots = group.exclusive_scan::<u32, Sum>(found);
        if config.writes {
            let mut slot = args.lens.word(tile) - slots.total + slots.value;
            for word in thread * per_thread..(thread + 1) * per_thread {
                let mut bits = present[word as usize].load();
                while bits != 0 {
                    args.keys.set_checked(slot, Words::one(word * 32 + bits.trailing_zeros()));
                    args.tiles.set_checked(slot, Words::one(tile));
                    bits &= bits - 1;
                    slot += 1;
                }
            }
        } else if thread == 0 {
            args.lens.set(tile, Words::one(slots.total));
        }
    }
}
