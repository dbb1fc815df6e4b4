//! Scans and reductions of striped items, which is how coalesced loads leave them.

use super::{Group, GroupExpand};
use crate::cube::*;
use crate::memory::Registers;
use crate::op::{Monoid, Words};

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
}
