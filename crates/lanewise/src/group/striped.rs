//! Scans and reductions of striped items, which is how coalesced loads leave them.

use super::{Group, GroupExpand};
use crate::cube::*;
use crate::memory::Registers;
use crate::op::{Monoid, Words};
use crate::wave::thread_items::{finish_scan, scan_in_thread};

#[cube]
impl Group {
    /// The first `valid` items combined; there is at least one.
    pub(crate) fn reduce_striped(
        &mut self,
        items: &Registers,
        valid: u32,
        #[comptime] op: Monoid,
    ) -> Words {
        let rows = items.len();
        let members = self.members();
        let blocked = self.wave.exchange(&members, items, true);
        let mut own = blocked.get(0u32);
        #[unroll]
        for i in 1..rows {
            own = Monoid::append(op, own, self.index * rows + i < valid, blocked.get(i));
        }
        self.reduce_leading(own, (valid - 1) / rows + 1, op)
    }

    /// Replaces each item by all the items before it combined, and returns the total.
    pub(crate) fn scan_striped(&mut self, items: &mut Registers, #[comptime] op: Monoid) -> Words {
        let members = self.members();
        let mut blocked = self.wave.exchange(&members, &*items, true);
        let total = self.scan_blocked(&mut blocked, true, op);
        items.copy_from(&self.wave.exchange(&members, &blocked, false), 0usize);
        total
    }

    /// As [`Self::scan_striped`], and gives `through` the inclusive results too.
    pub(crate) fn scan_striped_both_ways(
        &mut self,
        items: &mut Registers,
        through: &mut Registers,
        #[comptime] op: Monoid,
    ) -> Words {
        let members = self.members();
        let rows = items.len();
        let mut inclusive = self.wave.exchange(&members, &*items, true);
        let in_thread = scan_in_thread(&mut inclusive, op);
        let threads = self.scan_words(in_thread, op);
        finish_scan(&mut inclusive, self.index > 0, &threads, false, op);
        let mut exclusive = Registers::new(rows, op.words);
        exclusive.set(0u32, threads.before);
        #[unroll]
        for row in 1..rows {
            exclusive.set(row, inclusive.get(row - 1));
        }
        let both = self.wave.exchange(&members, &exclusive.zip(&inclusive), false);
        items.copy_from(&both, 0usize);
        through.copy_from(&both, op.words);
        threads.total
    }
}
