//! Moving items between threads, through the group's tile.

use super::{Members, Wave, WaveExpand};
use crate::cube::*;
use crate::memory::Registers;
use crate::op::Words;

#[cube]
impl Wave {
    /// Moves items from the striped layout to the blocked one, or back.
    ///
    /// Striped, item `row` of thread `t` stands at position `row * size + t`, which is how
    /// coalesced loads leave it. Blocked, it stands at `t * rows + row`.
    pub(crate) fn exchange(
        &mut self,
        members: &Members,
        items: &Registers,
        #[comptime] to_blocked: bool,
    ) -> Registers {
        let rows = items.len();
        let words = items.item_words();
        let mut moved = Registers::new(rows, words);
        if comptime!(rows == 1 || members.most == 1) {
            moved.copy_from(items, 0usize);
        } else {
            // Items move a few words at a time if they do not fit together.
            let plane = comptime!(self.target.threads * (rows | 1));
            let planes = comptime!((self.target.tile_budget() / plane).clamp(1, words as u32));
            self.tile.reserve(comptime!((planes * plane) as usize));
            #[unroll]
            for round in 0..comptime!((words as u32).div_ceil(planes)) {
                let first = comptime!(round * planes);
                let end = comptime!((first + planes).min(words as u32));
                #[unroll]
                for row in 0..rows {
                    let slot = exchange_slot(members, row, rows, !to_blocked);
                    #[unroll]
                    for word in first..end {
                        let held = items.word(comptime!(row * words as u32 + word));
                        self.tile.store(slot, (word - first) * plane, Words::one(held));
                    }
                }
                // The tile is whole before it is read.
                sync_cube();
                #[unroll]
                for row in 0..rows {
                    let slot = exchange_slot(members, row, rows, to_blocked);
                    #[unroll]
                    for word in first..end {
                        let read = self.tile.get_past(slot, (word - first) * plane);
                        moved.set_word(comptime!(row * words as u32 + word), read);
                    }
                }
                // The tile is read before it is used again.
                sync_cube();
            }
        }
        moved
    }

    /// All the items of the thread of the group that each caller names.
    pub(crate) fn fetch_through_tile(&mut self, items: &Registers, from: u32) -> Registers {
        let threads = comptime!(self.target.threads);
        let len = items.len();
        let item_words = items.item_words();
        let words = comptime!(len * item_words as u32);
        let planes = comptime!((self.target.tile_budget() / threads).clamp(1, words));
        self.tile.reserve(comptime!((planes * threads) as usize));
        let (thread, from) = (self.thread(), min(from, threads - 1));
        let mut fetched = Registers::new(len, item_words);
        #[unroll]
        for round in 0..comptime!(words.div_ceil(planes)) {
            let first = comptime!(round * planes);
            let end = comptime!((first + planes).min(words));
            #[unroll]
            for word in first..end {
                self.tile.store(thread, (word - first) * threads, Words::one(items.word(word)));
            }
            // The tile is whole before it is read.
            sync_cube();
            #[unroll]
            for word in first..end {
                fetched.set_word(word, self.tile.get_past(from, (word - first) * threads));
            }
            // The tile is read before it is used again.
            sync_cube();
        }
        fetched
    }
}

/// Where a thread's item lies in the tile. Each thread's block is padded to an odd length, which
/// spreads a wave's accesses over the banks.
#[cube]
fn exchange_slot(
    members: &Members,
    #[comptime] row: u32,
    #[comptime] rows: u32,
    #[comptime] blocked: bool,
) -> u32 {
    let padded = comptime!(rows | 1);
    let slot = if blocked {
        members.index * padded + row
    } else if comptime!(members.is_fixed && members.most.is_multiple_of(rows)) {
        members.index / rows * padded
            + members.index % rows
            + comptime!(members.most / rows * padded * row)
    } else {
        let position = members.index + members.size * row;
        position / rows * padded + position % rows
    };
    members.first * padded + slot
}
