//! Putting a bucket's entries in order, once each is near its place.
//!
//! An *entry* is one word, so that a comparison is a minimum and a maximum. It is the key's radix,
//! if that is a word and tells all. Otherwise it is a *proxy*: the top of the key's spot, above its
//! position in the bucket. The few neighbours whose proxies tie are then compared by their keys.

use super::{heads, network};
use crate::cube::*;
use crate::device::Shape;
use crate::device::sort::radix::Radix;
use crate::device::sort::staging::WordRows;
use crate::group::Group;
use crate::memory::{Registers, View};
use crate::op::{Words, is_below};

/// The most entries that a network takes. Longer networks cost more for each entry.
const MAX_WINDOW: u32 = 17;
const SPARE_COUNTERS: u32 = 32;
/// The sweeps, and the moves of one thread among ties, after which a bucket is given up. The sweeps
/// are twice what a bin that is not overfull needs. Tile keys that repeat took up to 141 moves in a simulation.
const MAX_SWEEPS: u32 = 8;
const MAX_MOVES: u32 = 256;
/// Set in a window's word of ties if its tied keys are known to be in order.
const IN_ORDER: u32 = 1 << 31;
/// The ties of a window that make it worth finding that out.
const MANY_TIES: u32 = 4;

#[derive(Clone, Copy, Debug)]
pub(in crate::device::sort) struct EntryLayout {
    pub shape: Shape,
    pub has_proxies: bool,
    /// Where in the group's tile each window's ties are noted.
    pub ties_at: u32,
    /// Where in the tile the [`heads`] are, if the keys are several segments. Those have proxies.
    pub heads_at: Option<u32>,
}

/// The windows of each thread, which must divide its items.
pub(in crate::device::sort) fn windows(items: u32) -> u32 {
    items.div_ceil(MAX_WINDOW)
}

impl EntryLayout {
    /// An odd length avoids bank conflicts.
    pub fn window(self) -> u32 {
        self.shape.items / windows(self.shape.items)
    }

    /// Likewise an odd number for each thread.
    pub fn bins(self) -> u32 {
        self.shape.threads * ((self.shape.items / if self.has_proxies { 1 } else { 2 }) | 1)
    }

    /// The bins, one that ends them, and those for padding; then the entries and their overhang.
    pub fn counter_words(self) -> u32 {
        self.shape.threads * (self.shape.items | 1) + 2 + SPARE_COUNTERS
    }

    /// The bits of a spot below its bin.
    pub fn fraction_bits(self) -> u32 {
        (self.bins() + 2 + SPARE_COUNTERS).leading_zeros()
    }

    /// The keys of a bin that take about four sweeps to order. Where spreads leave so many in one,
    /// they are nearly always equal.
    pub fn overfull(self) -> u32 {
        4 << self.window().next_multiple_of(2).ilog2()
    }

    /// The power of two that positions are below.
    pub fn positions(self) -> u32 {
        self.shape.tile().next_power_of_two()
    }
}

#[cube]
pub(in crate::device::sort) fn spare_counter(
    group: &Group,
    #[comptime] layout: EntryLayout,
) -> u32 {
    comptime!(layout.bins() + 1) + group.index() % SPARE_COUNTERS
}

#[cube]
fn window_start(group: &Group, #[comptime] window: u32, #[comptime] layout: EntryLayout) -> u32 {
    (group.index() + comptime!(window * group.threads)) * layout.window()
}

/// Returns a uniform 1 if the first `len` entries, which the greatest word follows, end in order.
#[cube]
pub(in crate::device::sort) fn sort(
    group: &mut Group,
    len: u32,
    #[comptime] layout: EntryLayout,
) -> u32 {
    let mut sweeps = 0u32;
    let mut is_sorted = 0u32;
    loop {
        let descends = sweep(group, len, layout);
        let descents = group.count_bits(descends);
        sweeps += 1;
        if group.assume_uniform(descents) == 0 {
            is_sorted = 1;
            break;
        }
        if sweeps == MAX_SWEEPS {
            break;
        }
    }
    is_sorted
}

/// Sorts each window, and merges its upper half with the next one's lower half. Returns whether
/// one of this thread's merged windows then starts below the end of the one before.
#[cube]
fn sweep(group: &mut Group, len: u32, #[comptime] layout: EntryLayout) -> bool {
    let size = comptime!(layout.window());
    let windows = comptime!(layout.shape.items / size);
    let lower = comptime!(size.div_ceil(2));
    let upper = comptime!(size - lower);
    let mut kept = Registers::new(comptime!(windows * upper), 1usize);
    #[unroll]
    for window in 0..windows {
        let first = window_start(&*group, window, layout);
        if first < len {
            let mut entries = Sequence::new();
            #[unroll]
            for i in 0..size {
                entries.push(group.counters.get(first + i));
            }
            let sorted = network::sorted(entries, comptime!(None));
            #[unroll]
            for i in 0..size {
                if comptime!(i < lower) {
                    group.counters.set(first + i, sorted.word(i));
                } else {
                    kept.set_word(window * upper + i - lower, sorted.word(i));
                }
            }
        }
    }
    // The lower halves are written before their neighbours take them.
    sync_cube();
    let mut least = Registers::new(windows, 1usize);
    #[unroll]
    for window in 0..windows {
        let first = window_start(&*group, window, layout) + lower;
        if first < len + lower {
            let mut entries = Sequence::new();
            #[unroll]
            for i in 0..size {
                entries.push(if comptime!(i < upper) {
                    kept.get(window * upper + i).word(0usize)
                } else {
                    group.counters.get(first + i)
                });
            }
            let merged = network::sorted(entries, comptime!(Some(upper)));
            #[unroll]
            for i in 0..size {
                group.counters.set(first + i, merged.word(i));
            }
            least.set_word(window, merged.word(0u32));
        }
    }
    // The merged windows are written before each is compared with the one before.
    sync_cube();
    let mut descents = 0u32;
    #[unroll]
    for window in 0..windows {
        let first = window_start(&*group, window, layout);
        descents += u32::cast_from(first < len)
            & u32::cast_from(least.word(window) < group.counters.get(first + lower - 1));
    }
    descents != 0
}

/// Orders each run of tied proxies by key, by insertion. Returns a uniform 0 if that takes too long.
/// With `has_equals`, most tied keys are expected to be equal.
#[cube]
pub(in crate::device::sort) fn break_ties(
    group: &mut Group,
    radix: &Radix,
    len: u32,
    has_equals: bool,
    #[comptime] layout: EntryLayout,
) -> u32 {
    let size = comptime!(layout.window());
    let windows = comptime!(layout.shape.items / size);
    group.wave.tile.reserve(comptime!((layout.ties_at + windows * group.threads) as usize));
    let many = select(has_equals, 1u32, MANY_TIES);
    let mut has_work = false;
    // Bit `i` of a window's word says that its entry `i` ties with the next.
    #[unroll]
    for window in 0..windows {
        let first = window_start(&*group, window, layout);
        let mut ties = 0u32;
        if first < len {
            let mut entry = group.counters.get(first);
            #[unroll]
            for i in 0..size {
                let next = group.counters.get(first + i + 1);
                ties |= select((entry ^ next) < layout.positions(), comptime!(1u32 << i), 0u32);
                entry = next;
            }
            ties &= (1u32 << min(len - 1 - first, size)) - 1;
            if comptime!(layout.heads_at.is_some()) {
                // Tied entries are in the order of their positions, and so of their segments.
                ties &= !heads::bits(&*group, first + 1, comptime!(layout.heads_at.unwrap()));
            }
            if ties.count_ones() >= many && !descends(&*group, radix, first, ties, layout) {
                ties |= IN_ORDER;
            }
            has_work = has_work || (ties > 0 && ties < IN_ORDER);
        }
        group.wave.tile.store(
            group.index(),
            comptime!(layout.ties_at + window * group.threads),
            Words::one(ties),
        );
    }
    // The vote's barrier also sees all ties noted before any entry moves.
    let workers = group.count_bits(has_work);
    let end = select(workers > 0, comptime!(windows * group.threads), 0u32);

    let mut moves = 0u32;
    for window in range_stepped(group.index(), end, group.size()) {
        let ties = group.wave.tile.get_past(window, layout.ties_at) & comptime!(!IN_ORDER);
        let earlier = select(
            window > 0,
            group.wave.tile.get_past(max(window, 1u32) - 1, layout.ties_at),
            0u32,
        );
        let mut heads = ties & !((ties << 1) | ((earlier >> comptime!(size - 1)) & 1));
        while heads != 0 {
            moves = order_run(group, radix, window * size + heads.trailing_zeros(), moves, layout);
            heads &= heads - 1;
        }
    }
    let failures = group.count_bits(moves >= MAX_MOVES);
    u32::cast_from(group.assume_uniform(failures) == 0)
}

/// Whether one of the window's tied keys is below the one before it.
#[cube]
fn descends(
    group: &Group,
    radix: &Radix,
    first: u32,
    ties: u32,
    #[comptime] layout: EntryLayout,
) -> bool {
    let mut left = ties;
    let mut descents = 0u32;
    while left != 0 {
        let slot = first + left.trailing_zeros();
        let earlier = radix_behind(group, radix, group.counters.get(slot), layout);
        let later = radix_behind(group, radix, group.counters.get(slot + 1), layout);
        descents += u32::cast_from(is_below(later, earlier));
        left &= left - 1;
    }
    descents != 0
}

/// Returns `moves`, with its own added.
#[cube]
fn order_run(
    group: &mut Group,
    radix: &Radix,
    head: u32,
    moves: u32,
    #[comptime] layout: EntryLayout,
) -> u32 {
    let mut moves = moves;
    let mut last = head;
    // Whether the entry at `last` is the one that was there at first.
    let mut has_stayed = true;
    loop {
        let ties = group.wave.tile.get_past(last / layout.window(), layout.ties_at);
        let ahead = (ties & comptime!(!IN_ORDER)) >> (last % layout.window());
        if ahead & u32::cast_from(moves < MAX_MOVES) == 0 {
            break;
        }
        if has_stayed && ties >= IN_ORDER {
            last += (!ahead).trailing_zeros();
        } else {
            last += 1;
            let entry = group.counters.get(last);
            let own = radix_behind(&*group, radix, entry, layout);
            let mut slot = last;
            loop {
                let earlier = group.counters.get(slot - 1);
                if !is_below(own, radix_behind(&*group, radix, earlier, layout)) {
                    break;
                }
                group.counters.set(slot, earlier);
                slot -= 1;
                moves += 1;
                if slot == head {
                    break;
                }
            }
            group.counters.set(slot, entry);
            has_stayed = slot == last;
        }
    }
    moves
}

#[cube]
fn radix_behind(
    group: &Group,
    radix: &Radix,
    proxy: u32,
    #[comptime] layout: EntryLayout,
) -> Words {
    let words = comptime!(radix.key.item_words);
    radix.of(group.wave.tile.item(proxy % layout.positions(), 0u32, words))
}

/// Writes the items in the order of their entries, from item `first` on. The tile holds by position
/// those that have proxies.
#[cube]
pub(in crate::device::sort) fn store(
    group: &Group,
    view: &mut View,
    radix: &Radix,
    first: u32,
    len: u32,
    #[comptime] layout: EntryLayout,
) {
    let words = comptime!(view.item_words as u32);
    let rows = WordRows::new(group, &*view, first, len, layout.shape.items);
    #[unroll]
    for row in 0..rows.len {
        let at = rows.at(row);
        let plus = rows.plus(row);
        let within = at + comptime!(plus % words);
        let entry = group.counters.get(within / words + comptime!(plus / words));
        if rows.holds(row) {
            let word = if layout.has_proxies {
                group.wave.tile.get_after(entry % layout.positions() * words, within % words)
            } else {
                radix.item(Words::one(entry)).word(0usize)
            };
            rows.write(view, row, word);
        }
    }
}
