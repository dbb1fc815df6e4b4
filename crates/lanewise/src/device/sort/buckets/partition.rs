//! A level's pass: each tile is ordered by child, and written back in one piece.

use super::gather::{Gather, Room, mark_words};
use super::split::children_of;
use super::tables::{Level, Segment, Tables, Tile};
use crate::cube::*;
use crate::device::Shape;
use crate::device::sort::radix::{KeyLayout, Radix};
use crate::device::sort::staging::{self, Pairs};
use crate::device::tickets::COUNT_WORD;
use crate::device::tile::Share;
use crate::group::{Group, Ranking};
use crate::memory::Registers;
use crate::plan::{Capabilities, Kernel};

#[derive(Clone, Copy, Debug)]
pub(super) struct Config {
    pub key: KeyLayout,
    pub value_words: usize,
    /// Whether the one segment is the input.
    pub is_root: bool,
    pub makes_indices: bool,
    pub ranking: Ranking,
    pub shape: Shape,
}

impl Config {
    /// The group's tile holds the staged items, then the splitters, then a gather's marks.
    fn tree_at(self) -> u32 {
        self.shape.tile() * (self.key.item_words + self.value_words) as u32
    }

    fn room(self) -> Room {
        let tree_words = self.ranking.digits() * self.key.radix_words as u32;
        Room { marks_at: self.tree_at() + tree_words, distances_at: 0 }
    }

    pub fn shared_words(self) -> u32 {
        let marks = if self.is_root { 0 } else { mark_words(self.shape.threads, self.shape.items) };
        self.room().marks_at + marks + marks.max(self.ranking.table_words())
    }
}

#[derive(CubeType)]
struct Buffers {
    from: Pairs,
    to: Pairs,
    tables: Tables,
    radix: Radix,
    above: Level,
    level: Level,
}

/// Slots: pairs, their destination, tables. Constants: radix, the level above, this level.
pub(super) fn kernel(config: Config, capabilities: &Capabilities) -> Kernel {
    Kernel::new("partition", config.shape.bounds(), capabilities, config, |p, &config| {
        let [from, to] = [(); 2].map(|()| Pairs::declare(p, config.key, config.value_words));
        let (tables, radix) = (Tables::declare(p), Radix::declare(p, config.key));
        let [above, level] = [(); 2].map(|()| Level::declare(p));
        let mut buffers = BuffersExpand { from, to, tables, radix, above, level };
        partition::expand(p.scope(), &mut p.group(), &mut buffers, config);
    })
}

#[cube]
fn partition(group: &mut Group, buffers: &mut Buffers, #[comptime] config: Config) {
    let items = comptime!(config.shape.items);
    let count = buffers.tables.state.get(COUNT_WORD);
    let tiles = group.agreed(buffers.tables.state.get(buffers.level.tile_count));
    for index in range_stepped(CUBE_POS_X, tiles, CUBE_COUNT_X) {
        if config.is_root {
            let segment = buffers.tables.get::<Segment>(buffers.level.segments, 0u32);
            let share = Share::wave_striped(&*group, index, count, items);
            let keys = share.load(&buffers.from.keys);
            let values = staging::load_values(&share, &buffers.from.values, config.makes_indices);
            share.prefetch(&*group, &buffers.from.keys, count, config.shape.prefetch);
            if comptime!(!config.makes_indices) {
                share.prefetch(&*group, &buffers.from.values, count, config.shape.prefetch);
            }
            let place = Place { index, number: index, segment };
            order_tile(group, buffers, &place, &share, &keys, &values, config);
        } else {
            let tile = buffers.tables.get::<Tile>(buffers.level.tiles, index);
            let segment = buffers.tables.get::<Segment>(buffers.level.segments, tile.segment);
            // The runs end with the one in which the next tile starts.
            let next = buffers.tables.get::<Tile>(buffers.level.tiles, min(index + 1, tiles - 1));
            let later_rows = select(next.number == tile.number + 1, next.runs.rows - 1, 0u32);
            let runs =
                buffers.above.some_rows(tile.runs, 0u32, group.agreed(tile.runs.rows - later_rows));
            let gather = Gather::new(
                group,
                &buffers.tables,
                &buffers.above,
                runs,
                tile.skip,
                items,
                config.room(),
            );
            let share = Share::wave_striped(&*group, 0u32, gather.len, items).within(tile.first);
            let keys = gather.load(&*group, &share, &buffers.from.keys);
            let values = gather.load(&*group, &share, &buffers.from.values);
            let place = Place { index, number: tile.number, segment };
            order_tile(group, buffers, &place, &share, &keys, &values, config);
        }
    }
}

/// A tile's number among all of the level's, and within its segment.
#[derive(CubeType)]
struct Place {
    index: u32,
    number: u32,
    segment: Segment,
}

#[cube]
fn order_tile(
    group: &mut Group,
    buffers: &mut Buffers,
    place: &Place,
    share: &Share,
    keys: &Registers,
    values: &Registers,
    #[comptime] config: Config,
) {
    let digits = comptime!(config.ranking.digits());
    let radixes = staging::radixes_of(keys, &buffers.radix);
    let mut slots = children_of(
        group,
        &buffers.tables,
        &buffers.level,
        place.segment,
        place.number,
        &radixes,
        digits,
        config.tree_at(),
    );
    staging::pad(share, &mut slots, comptime!(digits - 1).runtime());

    // Counting starts with a barrier, after which the last tile has left and the gather is done.
    let counts = group.count_digits(&slots, config.ranking);
    let row = buffers.level.offsets + place.index * buffers.level.stride();
    let owned = counts.first_slots.len();
    #[unroll]
    for i in 0..owned {
        let (child, offset) = (group.index() * owned + i, counts.first_slots.word(i));
        if child <= place.segment.children {
            buffers.tables.set::<u32>(row, child, offset);
            buffers
                .tables
                .state
                .add(buffers.level.starts + place.segment.first_child + child, offset);
        }
    }
    group.rank_digits(&mut slots, &counts, config.ranking);
    staging::stage(group, &slots, keys, 0u32);
    staging::stage(
        group,
        &slots,
        values,
        comptime!(config.shape.tile() * config.key.item_words as u32),
    );
    // The ordered tile is whole before any of it leaves.
    sync_cube();
    staging::unload(&*group, &mut buffers.to, share.first, share.valid, config.shape.items);
}
