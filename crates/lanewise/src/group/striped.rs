//! Scans and reductions of several items a thread.
//!
//! Items are striped: item `row` of thread `t` stands at position `row * threads + t`, which is
//! how coalesced loads leave them. They are scanned blocked, with neighbours in one thread.

use super::{Group, GroupExpand, Items};
use crate::cube::*;
use crate::op::{Monoid, Words};

#[cube]
impl Group {
    /// The first `valid` items combined; there is at least one.
    pub(crate) fn reduce_striped(
        &mut self,
        items: &Items,
        valid: u32,
        #[comptime] op: Monoid,
    ) -> Words {
        let rows = items.len();
        let blocked = self.exchange(items, true);
        let mut own = blocked.get(0u32);
        #[unroll]
        for i in 1..rows {
            own = Monoid::append(op, own, self.index * rows + i < valid, blocked.get(i));
        }
        self.scan_words(own, (valid + rows - 1) / rows, op).total
    }

    /// Replaces each item by all the items before it combined, and returns the total.
    /// The first item becomes the identity.
    pub(crate) fn scan_striped(&mut self, items: &mut Items, #[comptime] op: Monoid) -> Words {
        let rows = items.len();
        let mut blocked = self.exchange(&*items, true);
        let mut own = blocked.get(0u32);
        #[unroll]
        for i in 1..rows {
            let item = blocked.get(i);
            blocked.set(i, own);
            own = Monoid::combine(op, own, item);
        }
        let scanned = self.scan_words(own, comptime!(self.threads).runtime(), op);
        blocked.set(0u32, scanned.before);
        #[unroll]
        for i in 1..rows {
            let before = Monoid::prepend(op, self.index > 0, scanned.before, blocked.get(i));
            blocked.set(i, before);
        }
        let striped = self.exchange(&blocked, false);
        #[unroll]
        for row in 0..rows {
            items.set(row, striped.get(row));
        }
        scanned.total
    }

    /// Moves items from the striped layout to the blocked one, or back.
    fn exchange(&mut self, items: &Items, #[comptime] to_blocked: bool) -> Items {
        let rows = items.len();
        let words = items.item_words();
        let mut moved = Items::new(rows, words);
        if comptime!(rows == 1) {
            moved.set(0u32, items.get(0u32));
        } else {
            self.tile.reserve(comptime!((self.threads * (rows | 1)) as usize * words));
            #[unroll]
            for i in 0..rows {
                let at = self.exchange_word(i, rows, words, !to_blocked);
                self.tile.store(at, 0u32, items.get(i));
            }
            // The tile is whole before it is read.
            sync_cube();
            #[unroll]
            for i in 0..rows {
                moved.set(
                    i,
                    self.tile.load(self.exchange_word(i, rows, words, to_blocked), 0u32, words),
                );
            }
            // The tile is read before it is used again.
            sync_cube();
        }
        moved
    }

    /// Where this thread's item `i` lies during an exchange. Each thread's block is padded to an
    /// odd length, which spreads a wave's accesses over the banks.
    fn exchange_word(
        &self,
        #[comptime] i: u32,
        #[comptime] rows: u32,
        #[comptime] words: usize,
        #[comptime] blocked: bool,
    ) -> u32 {
        let padded = comptime!(rows | 1);
        let slot = if blocked {
            self.index * padded + i
        } else if comptime!(self.threads.is_multiple_of(rows)) {
            self.index / rows * padded
                + self.index % rows
                + comptime!(self.threads / rows * padded * i)
        } else {
            let position = self.index + comptime!(self.threads * i);
            position / rows * padded + position % rows
        };
        slot * comptime!(words as u32)
    }
}
