//! Batcher's bitonic sort, of a wave's or a group's items.
//!
//! Each merge first compares an item with its mirror image in the run, then halves the stride
//! down to one. In that form every comparison puts the lesser item at the lower position. So the
//! items past the count act as infinities that never move, and comparisons with them are skipped:
//! there is no padding, and neither the count nor the number of threads need be a power of two.

use super::{Members, Wave, WaveExpand, transposing};
use crate::cube::*;
use crate::memory::Registers;
use crate::op::{Comparator, Words, refuse};

#[derive(Clone, Copy)]
pub(crate) struct Network {
    pub order: Comparator,
    /// Whether some of the items may lie past the count.
    pub is_partial: bool,
}

#[cube]
impl Wave {
    /// Sorts the first `count` blocked items of the members.
    pub(crate) fn bitonic_sort(
        &mut self,
        members: &Members,
        items: &mut Registers,
        count: u32,
        #[comptime] network: Network,
    ) {
        let len = items.len();
        refuse(comptime!(
            (!len.is_power_of_two())
                .then(|| format!("a sort needs a power of two items a thread, not {len}"))
        ));
        let count = min(count, members.size * len);
        if comptime!(network.order.is_stable) {
            let mut positions = Registers::new(len, 1usize);
            #[unroll]
            for i in 0..len {
                positions.set_word(i, members.index * len + i);
            }
            let mut tagged = items.zip(&positions);
            self.sort_tagged(members, &mut tagged, count, network);
            items.copy_from(&tagged, 0usize);
        } else {
            self.sort_tagged(members, items, count, network);
        }
    }

    fn sort_tagged(
        &mut self,
        members: &Members,
        items: &mut Registers,
        count: u32,
        #[comptime] network: Network,
    ) {
        let len = items.len();
        let own = real_items(members.index, len, count);
        #[unroll]
        for level in 0..comptime!(len.ilog2()) {
            compare_in_thread(items, comptime!((2u32 << level) - 1), own, network);
            halve_in_thread(items, level, own, network);
        }

        let words = items.item_words();
        if comptime!(!members.is_wave && transposing::suits(self.target, len, words)) {
            self.merge_by_transposing(items, count, network);
        } else {
            self.merge_by_fetching(members, items, count, network);
        }
    }

    /// Merges the sorted items of each thread into one run. Long strides fetch a partner's items.
    fn merge_by_fetching(
        &mut self,
        members: &Members,
        items: &mut Registers,
        count: u32,
        #[comptime] network: Network,
    ) {
        let len = items.len();
        let own = real_items(members.index, len, count);
        // A short last wave goes round as often as the others, since the rounds may have barriers.
        let threads =
            if comptime!(members.is_wave) { min(self.width, members.most) } else { members.size };
        let mut run = 1u32;
        while run < threads {
            self.compare_threads(members, items, 2 * run - 1, count, true, network);
            let mut stride = run / 2;
            while stride > 0 {
                self.compare_threads(members, items, stride, count, false, network);
                stride /= 2;
            }
            halve_in_thread(items, comptime!(len.ilog2()), own, network);
            run *= 2;
        }
    }

    /// Compares each item with one of the thread whose index differs by the bits of `mask`.
    fn compare_threads(
        &mut self,
        members: &Members,
        items: &mut Registers,
        mask: u32,
        count: u32,
        #[comptime] mirrored: bool,
        #[comptime] network: Network,
    ) {
        let partner = members.index ^ mask;
        if comptime!(self.target.waves.is_emulated()) {
            let theirs = self.fetch_through_tile(&*items, members.first + partner);
            keep_own_side(members, items, &theirs, partner, count, mirrored, network);
        } else if comptime!(members.is_wave) {
            let theirs = self.fetch_by_shuffles(&*items, partner);
            keep_own_side(members, items, &theirs, partner, count, mirrored, network);
        } else if mask < self.width {
            let lane = self.lane ^ mask;
            let theirs = self.fetch_by_shuffles(&*items, lane);
            keep_own_side(members, items, &theirs, partner, count, mirrored, network);
        } else {
            let theirs = self.fetch_through_tile(&*items, partner);
            keep_own_side(members, items, &theirs, partner, count, mirrored, network);
        }
    }

    fn fetch_by_shuffles(&mut self, items: &Registers, lane: u32) -> Registers {
        let mut fetched = Registers::new(items.len(), items.item_words());
        #[unroll]
        for i in 0..items.len() {
            fetched.set(i, self.shuffle_words(items.get(i), lane));
        }
        fetched
    }
}

/// How many of a thread's items lie before the count.
#[cube]
fn real_items(thread: u32, #[comptime] len: u32, count: u32) -> u32 {
    count - min(count, thread * len)
}

/// Both threads of a pair ask the comparator the same question, so an item is never lost or doubled.
#[cube]
fn keep_own_side(
    members: &Members,
    items: &mut Registers,
    theirs: &Registers,
    partner: u32,
    count: u32,
    #[comptime] mirrored: bool,
    #[comptime] network: Network,
) {
    let len = items.len();
    let words = items.item_words();
    let is_low = members.index < partner;
    let upper = max(members.index, partner);
    let upper_items = real_items(upper, len, count);
    #[unroll]
    for i in 0..len {
        let other = comptime!(if mirrored { len - 1 - i } else { i });
        let (mine, its) = (items.get(i), theirs.get(other));
        let kept = if comptime!(words == 1) {
            // In this form compilers see a minimum and a maximum.
            let least = Words::select(Comparator::less(network.order, its, mine), its, mine);
            let greatest = Words::select(Comparator::less(network.order, mine, its), its, mine);
            Words::select(is_low, least, greatest)
        } else {
            let (low, high) = (Words::select(is_low, mine, its), Words::select(is_low, its, mine));
            Words::select(Comparator::less(network.order, high, low), its, mine)
        };
        if network.is_partial {
            items.set(i, Words::select(select(is_low, other, i) < upper_items, kept, mine));
        } else if comptime!(members.is_fixed && members.most.is_power_of_two()) {
            items.set(i, kept);
        } else {
            items.set(i, Words::select(upper < members.size, kept, mine));
        }
    }
}

/// Compares at the strides below `2^levels`, longest first.
#[cube]
fn halve_in_thread(
    items: &mut Registers,
    #[comptime] levels: u32,
    own: u32,
    #[comptime] network: Network,
) {
    #[unroll]
    for step in 0..levels {
        compare_in_thread(items, comptime!(1u32 << (levels - 1 - step)), own, network);
    }
}

#[cube]
fn compare_in_thread(
    items: &mut Registers,
    #[comptime] mask: u32,
    own: u32,
    #[comptime] network: Network,
) {
    let len = items.len();
    #[unroll]
    for low in 0..len {
        let high = comptime!(low ^ mask);
        if comptime!(low < high && high < len) {
            compare(items, low, high, high.runtime(), own, network);
        }
    }
}

/// Puts two of a thread's items in order, unless the `position` of `high` is past the count.
#[cube]
pub(crate) fn compare(
    items: &mut Registers,
    #[comptime] low: u32,
    #[comptime] high: u32,
    position: u32,
    count: u32,
    #[comptime] network: Network,
) {
    let (first, second) = (items.get(low), items.get(high));
    let descends = Comparator::less(network.order, second, first);
    let swaps = if network.is_partial { descends && position < count } else { descends };
    items.set(low, Words::select(swaps, second, first));
    items.set(high, Words::select(swaps, first, second));
}
