//! Reading runs from all over a buffer as if they lay end to end.
//!
//! A bit marks each position at which a run starts. Counting the marks up to a position gives its
//! run, and a table gives the distance from that run's positions to its indices.

use super::tables::{Level, Runs, Tables};
use crate::agent::tile::Share;
use crate::cube::*;
use crate::group::Group;
use crate::memory::{Registers, View};
use crate::op::{Monoid, Sum, Words};

/// A word has the marks of this many positions, and above them a count of the runs before those.
const MARKS: u32 = 16;

/// Where in the group's tile a gather keeps its tables.
#[derive(Clone, Copy, Debug)]
pub(super) struct Room {
    pub marks_at: u32,
    /// Backwards from here, a word for each run that is not empty, up to the last that is read.
    pub distances_end: u32,
}

impl Room {
    /// Runs are numbered down from this, so that a number fits above the marks.
    fn nearest(self) -> u32 {
        self.distances_end.min(0xffff)
    }
}

/// The words that the marks take, among the counters and again in the tile.
pub(super) fn mark_words(threads: u32, items: u32) -> u32 {
    threads * items.div_ceil(MARKS)
}

#[derive(CubeType)]
pub(super) struct RunReader {
    /// The items of the runs from the first position on, which may be more than a tile.
    pub len: u32,
    /// The number of distances.
    pub runs: u32,
    /// The index of the tile's last item.
    pub last: u32,
    /// `None` where positions are indices.
    #[cube(comptime)]
    room: Option<Room>,
}

#[cube]
impl RunReader {
    /// Position 0 is `skip` items into the runs, of which the number of rows must be uniform.
    /// Rows past the first `enough` items may be left out.
    #[allow(clippy::too_many_arguments)]
    pub fn new(
        group: &mut Group,
        tables: &Tables,
        level: &Level,
        runs: Runs,
        skip: u32,
        enough: u32,
        #[comptime] items: u32,
        #[comptime] room: Room,
    ) -> RunReader {
        let (thread, threads) = (group.index(), comptime!(group.threads));
        let tile_items = comptime!(group.threads * items);
        let sum = comptime!(Monoid::of::<u32, Sum>());
        let words = comptime!(mark_words(group.threads, items));
        group.wave.tile.reserve(comptime!((room.marks_at + words) as usize));
        group.counters.clear(thread, comptime!(group.threads), words);

        // Mark where each run starts. Those that start by position 0 are only counted.
        let mut covered = 0u32;
        let mut numbered = 0u32;
        for first_row in range_stepped(0u32, runs.rows, threads.runtime()) {
            let (first, len) = level.run(tables, runs, first_row + thread);
            let own = Words::two(len, u32::cast_from(len > 0));
            let sums = group.scan_words(own, comptime!(sum.across(2)));
            let before = covered + sums.before.word(0usize);
            let position = before - min(before, skip);
            if len > 0 && position < tile_items {
                let bit = select(position == 0, MARKS, position % MARKS);
                group.counters.add(position / MARKS, 1u32 << bit);
                let number = numbered + sums.before.word(1usize);
                group
                    .wave
                    .tile
                    .set(comptime!(room.distances_end - 1) - number, first + skip - before);
            }
            covered += sums.total.word(0usize);
            numbered += sums.total.word(1usize);
            if group.assume_uniform(u32::cast_from(covered >= enough)) != 0 {
                break;
            }
        }
        // All marks are set before they are counted.
        sync_cube();

        let owned = comptime!(words / group.threads);
        let mut marks = Registers::new(owned, 1usize);
        let mut counts = Registers::new(owned, 1usize);
        #[unroll]
        for i in 0..owned {
            let word = group.counters.get(thread * owned + i);
            marks.set_word(i, word);
            counts.set_word(i, (word >> MARKS) + (word & 0xffff).count_ones());
        }
        let marked = group.scan_blocked(&mut counts, true, sum).word(0usize);
        #[unroll]
        for i in 0..owned {
            let before = counts.word(i) + (marks.word(i) >> MARKS);
            let word = (marks.word(i) & 0xffff) + ((room.nearest() - before) << MARKS);
            group.wave.tile.store(thread * owned, room.marks_at + i, Words::one(word));
        }
        // The tables are whole before they are looked up.
        sync_cube();

        let mut gather = RunReader {
            len: covered - skip,
            runs: marked,
            last: 0u32,
            room: comptime!(Some(room)),
        };
        if gather.len > 0 {
            gather.last = gather.index(&*group, min(gather.len, tile_items) - 1, 0u32);
        }
        gather
    }

    /// The first `len` items of a buffer.
    pub fn direct(len: u32) -> RunReader {
        RunReader { len, runs: 1u32, last: len - 1, room: comptime!(None) }
    }

    /// This thread's items. Those past the end repeat some real one.
    pub fn load(&self, group: &Group, share: &Share, view: &View) -> Registers {
        let mut items = Registers::new(comptime!(share.rows), comptime!(view.item_words));
        if comptime!(view.item_words > 0) {
            let start = share.position(0u32);
            #[unroll]
            for i in 0..items.len() {
                let index = if comptime!(self.room.is_none()) {
                    share.position(i)
                } else if comptime!(group.wave.target.waves.bounds().0 >= MARKS) {
                    self.index(group, start, share.distance(i))
                } else {
                    self.index(group, share.position(i), 0u32)
                };
                items.set(i, view.get(min(index, self.last)));
            }
        }
        items
    }

    /// The index of the item at `position + plus`. `plus` is whole words of marks, and folds away.
    fn index(&self, group: &Group, position: u32, plus: u32) -> u32 {
        let tile = &group.wave.tile;
        let room = comptime!(self.room.unwrap());
        let word = tile.get_after(position / MARKS, plus / MARKS + room.marks_at);
        let marks = word & ((2u32 << (position % MARKS)) - 1);
        let backwards = (word >> MARKS) - marks.count_ones();
        tile.get_past(backwards, comptime!(room.distances_end - room.nearest())) + position + plus
    }
}
