//! A level's pass: each tile is ordered by child, and written back in one piece.

use super::gather::{Room, RunReader, mark_words};
use super::split::children_of;
use super::spreads::MAX_SPREADS;
use super::tables::{Level, Segment, SegmentTile, Tables, UNSORTED};
use crate::agent::count::divide_up;
use crate::agent::tile::Share;
use crate::agent::tile_counter::COUNT_WORD;
use crate::cube::*;
use crate::device::Shape;
use crate::device::sort::radix::{KeyLayout, Radix};
use crate::device::sort::staging::{self, Pairs};
use crate::group::{Group, Ranking};
use crate::memory::{Registers, View};
use crate::plan::KernelArgs;

#[derive(Clone, Copy, Debug)]
pub(super) struct Config {
    pub key: KeyLayout,
    pub value_words: usize,
    /// Whether the one segment is the input.
    pub is_root: bool,
    pub makes_indices: bool,
    /// The most that a level may have.
    pub cell_bits: u32,
    pub ranking: Ranking,
    pub shape: Shape,
}

impl Config {
    /// The group's tile holds the keys and the values in turn, then the distances of a gather's
    /// first runs, then the splitters, then the gather's marks. What it does not take is left to
    /// the cache, which limits how many short runs can be on their way at once.
    fn safe_runs(self) -> u32 {
        if self.is_root || self.value_words == 0 { 0 } else { self.shape.tile() / 8 }
    }

    /// The tables that fit where the keys will be staged.
    pub fn max_spreads(self) -> u32 {
        MAX_SPREADS.min((self.shape.tile() * self.key.item_words as u32) >> self.cell_bits)
    }

    pub fn tree_at(self) -> u32 {
        self.shape.tile() * self.key.item_words.max(self.value_words) as u32 + self.safe_runs()
    }

    fn room(self) -> Room {
        let tree_words = self.ranking.digits() * self.key.radix_words as u32;
        Room { marks_at: self.tree_at() + tree_words, distances_end: self.tree_at() }
    }

    pub fn shared_words(self) -> u32 {
        let marks = if self.is_root { 0 } else { mark_words(self.shape.threads, self.shape.items) };
        self.room().marks_at + marks + marks.max(self.ranking.counter_words())
    }
}

#[derive(CubeType, KernelArgs)]
pub(super) struct PartitionArgs {
    pub from: Pairs,
    pub to: Pairs,
    pub tables: Tables,
    pub radix: Radix,
    pub above: Level,
    pub level: Level,
    #[cube(comptime)]
    pub config: Config,
}

#[cube]
pub(super) fn partition(group: &mut Group, args: &mut PartitionArgs) {
    let config = comptime!(args.config);
    let items = comptime!(config.shape.items);
    if config.is_root {
        let count = args.tables.state.get(COUNT_WORD);
        // With no tile counted, every later kernel finds nothing to do.
        let is_unsorted = args.tables.state.get(UNSORTED) != 0;
        let segment = args.tables.get::<Segment>(args.level.segments, 0u32);
        let tiles =
            group.assume_uniform(select(is_unsorted, divide_up(count, config.shape.tile()), 0u32));
        for number in range_stepped(CUBE_POS_X, tiles, CUBE_COUNT_X) {
            let share = Share::wave_striped(&*group, number, count, items);
            let keys = share.load(&args.from.keys);
            let slots = stage_keys(group, args, segment, number, &share, &keys, config);
            let values = staging::load_values(&share, &args.from.values, config.makes_indices);
            unload(&*group, &mut args.to.keys, &share);
            unload_values(group, &mut args.to.values, &share, &slots, &values);
        }
    } else {
        // Tiles of neighbouring segments go side by side, since their runs share cache lines.
        let segments = group.assume_uniform(args.tables.state.get(args.above.span_count));
        let longest = group.assume_uniform(args.tables.state.get(args.level.longest));
        let mut which = CUBE_POS_X % max(segments, 1u32);
        let mut number = CUBE_POS_X / max(segments, 1u32);
        while number < longest {
            let segment = args.tables.get::<Segment>(args.level.segments, which);
            if number < group.assume_uniform(segment.tiles) {
                let tile =
                    args.tables.get::<SegmentTile>(args.level.tiles, segment.first_tile + number);
                partition_runs(group, args, segment, number, tile, config);
            }
            number += (which + CUBE_COUNT_X) / segments;
            which = (which + CUBE_COUNT_X) % segments;
        }
    }
}

#[cube]
fn partition_runs(
    group: &mut Group,
    args: &mut PartitionArgs,
    segment: Segment,
    number: u32,
    tile: SegmentTile,
    #[comptime] config: Config,
) {
    let items = comptime!(config.shape.items);
    let runs = args.above.some_rows(tile.runs, 0u32, group.assume_uniform(tile.runs.rows));
    let gather = RunReader::new(
        group,
        &args.tables,
        &args.above,
        runs,
        tile.start,
        tile.end,
        items,
        config.room(),
    );
    let share = Share::wave_striped(&*group, 0u32, gather.len, items).within(tile.first);
    let keys = gather.load(&*group, &share, &args.from.keys);
    let slots = stage_keys(group, args, segment, number, &share, &keys, config);
    if comptime!(config.value_words == 0) {
        unload(&*group, &mut args.to.keys, &share);
    } else {
        // The keys leave while the values are on their way in, unless they have overwritten distances.
        let is_intact = group.assume_uniform(gather.runs) <= config.safe_runs();
        if !is_intact {
            unload(&*group, &mut args.to.keys, &share);
            RunReader::new(
                group,
                &args.tables,
                &args.above,
                runs,
                tile.start,
                tile.end,
                items,
                config.room(),
            );
        }
        let values = gather.load(&*group, &share, &args.from.values);
        if is_intact {
            unload(&*group, &mut args.to.keys, &share);
        }
        unload_values(group, &mut args.to.values, &share, &slots, &values);
    }
}

/// Orders the keys in the group's tile, writes the tile's offsets, and returns each key's slot.
#[cube]
fn stage_keys(
    group: &mut Group,
    args: &mut PartitionArgs,
    segment: Segment,
    number: u32,
    share: &Share,
    keys: &Registers,
    #[comptime] config: Config,
) -> Registers {
    let digits = comptime!(config.ranking.digits());
    let radixes = staging::radixes_of(keys, &args.radix);
    let mut slots =
        children_of(group, &args.tables, &args.level, segment, number, &radixes, config);
    staging::pad(share, &mut slots, comptime!(digits - 1).runtime());

    // Counting starts with a barrier, after which the last tile has left and the gather is done.
    let counts = group.count_digits(&slots, config.ranking);
    let row = args.level.offsets + (segment.first_tile + number) * args.level.row_stride;
    let owned = counts.first_slots.len();
    #[unroll]
    for i in 0..owned {
        let (child, offset) = (group.index() * owned + i, counts.first_slots.word(i));
        if child <= segment.children {
            args.tables.set::<u32>(row, child * args.level.child_stride, offset);
            args.tables.state.add(args.level.starts + segment.first_child + child, offset);
        }
    }
    group.rank_digits(&mut slots, &counts, config.ranking);
    staging::stage(group, &slots, keys, 0u32);
    slots
}

#[cube]
fn unload(group: &Group, view: &mut View, share: &Share) {
    // The items are all staged before they leave.
    sync_cube();
    staging::unload(group, view, share.first, share.valid, comptime!(share.rows));
}

#[cube]
fn unload_values(
    group: &mut Group,
    view: &mut View,
    share: &Share,
    slots: &Registers,
    values: &Registers,
) {
    if comptime!(view.item_words > 0) {
        // The keys have left, and the values are found, before those take their place.
        sync_cube();
        staging::stage(group, slots, values, 0u32);
        unload(&*group, view, share);
    }
}
