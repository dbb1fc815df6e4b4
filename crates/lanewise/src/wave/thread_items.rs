//! What the collectives do with one thread's items.

use super::{Members, Prefixes, Wave, WaveExpand};
use crate::cube::*;
use crate::memory::{Registers, View};
use crate::op::{Monoid, Numbers, Operator, Words};

/// `O` on each component of `T`.
#[cube]
pub(crate) fn componentwise<T: Numbers, O: Operator<T::Number>>() -> comptime_type!(Monoid) {
    intrinsic!(|scope| Monoid::of::<T::Number, O>().across(T::words(scope)))
}

/// Admits a thread's items, scans them in place, and returns their total.
#[cube]
pub(crate) fn scan_in_thread(items: &mut Registers, #[comptime] op: Monoid) -> Words {
    let len = items.len();
    let first = Monoid::admit(op, items.get(0u32));
    items.set(0u32, first);
    #[unroll]
    for i in 1..len {
        let through = Monoid::combine(op, items.get(i - 1), Monoid::admit(op, items.get(i)));
        items.set(i, through);
    }
    items.get(comptime!(len - 1))
}

/// Turns what [`scan_in_thread`] left into a scan across threads, from the scan of their totals.
/// The thread's `before` is real if it `follows`.
#[cube]
pub(crate) fn finish_scan(
    items: &mut Registers,
    follows: bool,
    threads: &Prefixes,
    #[comptime] exclusive: bool,
    #[comptime] op: Monoid,
) {
    let len = items.len();
    let total = items.get(comptime!(len - 1));
    #[unroll]
    for step in 0..len {
        let i = comptime!(len - 1 - step);
        if comptime!(exclusive && i == 0) {
            items.set(i, threads.before);
        } else {
            let own = items.get(comptime!(i - u32::from(exclusive)));
            let result = Monoid::prepend(op, follows, threads.before, own);
            items.set(i, Monoid::settle(op, result, own, total, threads.through));
        }
    }
}

/// The index of a thread's item in a tile that starts at `first`; past any buffer if it would wrap.
#[cube]
fn item_index(
    members: &Members,
    first: u32,
    #[comptime] item: u32,
    #[comptime] len: u32,
    #[comptime] blocked: bool,
) -> u32 {
    let position =
        if blocked { members.index * len + item } else { members.index + members.size * item };
    first + min(position, u32::MAX - first)
}

#[cube]
impl Wave {
    /// Blocked items go through an exchange where one fits, so that the accesses coalesce.
    fn exchanges(&self, #[comptime] len: u32, #[comptime] blocked: bool) -> comptime_type!(bool) {
        comptime!(blocked && self.target.threads * (len | 1) <= self.target.tile_budget())
    }

    pub(crate) fn load_tile(
        &mut self,
        members: &Members,
        view: &View,
        first: u32,
        #[comptime] len: u32,
        #[comptime] blocked: bool,
    ) -> Registers {
        let exchanges = self.exchanges(len, blocked);
        let mut items = Registers::new(len, comptime!(view.item_words));
        #[unroll]
        for i in 0..len {
            items.set(
                i,
                view.get_checked(item_index(
                    members,
                    first,
                    i,
                    len,
                    comptime!(blocked && !exchanges),
                )),
            );
        }
        if comptime!(exchanges) { self.exchange(members, &items, true) } else { items }
    }

    pub(crate) fn store_tile(
        &mut self,
        members: &Members,
        view: &View,
        first: u32,
        items: &Registers,
        #[comptime] blocked: bool,
    ) {
        let len = items.len();
        let exchanges = self.exchanges(len, blocked);
        let mut leaving = Registers::new(len, items.item_words());
        if comptime!(exchanges) {
            leaving.copy_from(&self.exchange(members, items, false), 0usize);
        } else {
            leaving.copy_from(items, 0usize);
        }
        #[unroll]
        for i in 0..len {
            view.set_checked(
                item_index(members, first, i, len, comptime!(blocked && !exchanges)),
                leaving.get(i),
            );
        }
    }
}
