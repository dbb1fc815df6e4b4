//! A level's pass: each tile is ordered by child, and written back in one piece.

use super::gather::{Gather, Room, mark_words};
use super::split::children_of;
use super::tables::{Level, Segment, Tables, Tile};
use crate::cube::*;
use crate::device::Shape;
use crate::device::count::divide_up;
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
        self.room().marks_at + marks + marks.max(self.ranking.counter_words())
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
    if config.is_root {
        let count = buffers.tables.state.get(COUNT_WORD);
        let segment = buffers.tables.get::<Segment>(buffers.level.segments, 0u32);
        let tiles = group.agreed(divide_up(count, config.shape.tile()));
        for number in range_stepped(CUBE_POS_X, tiles, CUBE_COUNT_X) {
            let share = Share::wave_striped(&*group, number, count, items);
            let keys = share.load(&buffers.from.keys);
            let values = staging::load_values(&share, &buffers.from.values, config.makes_indices);
            order_tile(group, buffers, segment, number, &share, &keys, &values, config);
        }
    } else {
        // Tiles of neighbouring segments go side by side, since their runs share cache lines.
        let segments = group.agreed(buffers.tables.state.get(buffers.above.span_count));
        let longest = group.agreed(buffers.tables.state.get(buffers.level.longest));
        let mut which = CUBE_POS_X % max(segments, 1u32);
        let mut number = CUBE_POS_X / max(segments, 1u32);
        while number < longest {
            let segment = buffers.tables.get::<Segment>(buffers.level.segments, which);
            if number < group.agreed(segment.tiles) {
                let tile =
                    buffers.tables.get::<Tile>(buffers.level.tiles, segment.first_tile + number);
                let runs = buffers.above.some_rows(tile.runs, 0u32, group.agreed(tile.runs.rows));
                let gather = Gather::new(
                    group,
                    &buffers.tables,
                    &buffers.above,
                    runs,
                    tile.start,
                    tile.end,
                    items,
                    config.room(),
                );
                let share =
                    Share::wave_striped(&*group, 0u32, gather.len, items).within(tile.first);
                let keys = gather.load(&*group, &share, &buffers.from.keys);
                let values = gather.load(&*group, &share, &buffers.from.values);
                order_tile(group, buffers, segment, number, &share, &keys, &values, config);
            }
            number += (which + CUBE_COUNT_X) / segments;
            which = (which + CUBE_COUNT_X) % segments;
        }
    }
}

#[cube]
#[allow(clippy::too_many_arguments)]
fn order_tile(
    group: &mut Group,
    buffers: &mut Buffers,
    segment: Segment,
    number: u32,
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
        segment,
        number,
        &radixes,
        digits,
        config.tree_at(),
    );
    staging::pad(share, &mut slots, comptime!(digits - 1).runtime());

    // Counting starts with a barrier, after which the last tile has left and the gather is done.
    let counts = group.count_digits(&slots, config.ranking);
    let row = buffers.level.offsets + (segment.first_tile + number) * buffers.level.row_stride;
    let owned = counts.first_slots.len();
    #[unroll]
    for i in 0..owned {
        let (child, offset) = (group.index() * owned + i, counts.first_slots.word(i));
        if child <= segment.children {
            buffers.tables.set::<u32>(row, child * buffers.level.child_stride, offset);
            buffers.tables.state.add(buffers.level.starts + segment.first_child + child, offset);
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
