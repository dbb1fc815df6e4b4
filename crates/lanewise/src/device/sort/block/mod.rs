//! Sorting a bucket in shared memory, at a cost that does not grow with the width of its keys.
//!
//! Each key has a *spot*: a word that says how far through the bucket's range it lies. One counting
//! pass by spot, into a bin for every one or two keys, leaves each key near its place, and small networks
//! do the rest. Where bins are crowded, the spots are first evened out by the counts.

pub(super) mod entries;
pub(super) mod heads;
mod network;
pub(super) mod scale;

use crate::agent::tile::Share;
use crate::cube::*;
use crate::device::sort::radix::Radix;
use crate::device::sort::{extremes, staging};
use crate::group::Group;
use crate::memory::Registers;
use crate::op::{Sum, is_below};
use entries::EntryLayout;
use scale::Scale;

/// How often the spots are evened out.
const MAX_SPREADS: u32 = 2;
/// The keys in a bin that make it worth doing.
const CROWDED: u32 = 16;
/// Rows of nothing but padding are skipped, this many at a time.
const BATCH: u32 = 6;

/// Leaves the keys' entries in order among the counters, and returns 1; or gives up, and returns 0.
/// The answer is uniform. The keys behind any proxies are left in the tile, by position.
#[cube]
pub(super) fn sort(
    group: &mut Group,
    share: &Share,
    keys: &Registers,
    radix: &Radix,
    #[comptime] layout: EntryLayout,
) -> u32 {
    let radixes = staging::radixes_of(keys, radix);
    let (low, high) = extremes::bounds(group, &radixes);
    let mut is_sorted = 0u32;
    let is_segmented = comptime!(u32::from(layout.heads_at.is_some()));
    if group.assume_uniform(u32::cast_from(is_below(low, high)) | is_segmented) != 0 {
        if layout.has_proxies {
            staging::stage_in_order(group, keys);
        }
        let scale = Scale::new(
            low,
            high,
            comptime!(layout.bins() << layout.fraction_bits()).runtime(),
            27u32,
        );
        let gap = select(scale.shift == 0, scale.factor, 0u32);
        let mut spots = spots_of(share, &radixes, &scale, gap, layout);
        if comptime!(layout.heads_at.is_some()) {
            confine(&*group, share, &mut spots, layout);
        }
        let mut spreads = 0u32;
        #[allow(unused_assignments, reason = "CubeCL's variables start with a value")]
        let mut crowding = 0u32;
        loop {
            pad(&*group, share, &mut spots, layout.fraction_bits(), layout);
            crowding = count_bins(group, share, &spots, layout);
            if crowding == 0 || spreads == MAX_SPREADS {
                break;
            }
            spread(&*group, &mut spots, share.valid, layout);
            spreads += 1;
            // The counts are read before they are cleared.
            sync_cube();
        }
        if comptime!(!layout.has_proxies) {
            place(group, share, &spots, &radixes, layout);
            is_sorted = entries::sort(group, share.valid, layout);
        } else if crowding < 2 {
            place(group, share, &spots, &proxies(share, &spots, layout), layout);
            is_sorted = entries::sort(group, share.valid, layout);
            let may_tie = u32::cast_from(spreads > 0 || gap < layout.positions()) | is_segmented;
            if group.assume_uniform(is_sorted & may_tie) != 0 {
                is_sorted = entries::break_ties(group, radix, share.valid, layout);
            }
        }
    }
    is_sorted
}

/// Equal keys share out the `gap` up to the next possible key's spot: by position, if they have
/// proxies. Those leave enough of it free, if they can, to tell the two keys apart.
#[cube]
fn spots_of(
    share: &Share,
    radixes: &Registers,
    scale: &Scale,
    gap: u32,
    #[comptime] layout: EntryLayout,
) -> Registers {
    let stride = if layout.has_proxies {
        select(gap < layout.positions(), gap, gap - layout.positions()) / layout.shape.tile()
    } else {
        gap / layout.shape.threads
    };
    let mut spots = Registers::new(radixes.len(), 1usize);
    #[unroll]
    for i in 0..radixes.len() {
        let position = share.position(comptime!(if layout.has_proxies { i } else { 0 }));
        spots.set_word(i, scale.apply(radixes.get(i)) + position * stride);
    }
    spots
}

/// Shrinks each spot into its segment's part of the whole range, which is as large as its share of
/// the keys. One sort of the spots then sorts every segment, at a cost that no length changes.
#[cube]
fn confine(group: &Group, share: &Share, spots: &mut Registers, #[comptime] layout: EntryLayout) {
    let range = comptime!(layout.bins() << layout.fraction_bits()).runtime();
    let part_of_one = u32::MAX / share.valid;
    #[unroll]
    for i in 0..spots.len() {
        let (start, end) =
            heads::segment(group, share.position(i), comptime!(layout.heads_at.unwrap()));
        let within = u32::mul_hi(spots.word(i), (end - start) * part_of_one);
        spots.set_word(i, u32::mul_hi(range, start * part_of_one) + within);
    }
}

#[cube]
fn proxies(share: &Share, spots: &Registers, #[comptime] layout: EntryLayout) -> Registers {
    let mut proxies = Registers::new(spots.len(), 1usize);
    #[unroll]
    for i in 0..spots.len() {
        proxies.set_word(
            i,
            (spots.word(i) & comptime!(!(layout.positions() - 1))) | share.position(i),
        );
    }
    proxies
}

/// Sends padding to spare counters, since a branch round each atomic would make them wait in turn.
#[cube]
fn pad(
    group: &Group,
    share: &Share,
    words: &mut Registers,
    #[comptime] shift: u32,
    #[comptime] layout: EntryLayout,
) {
    let spare = entries::spare_counter(group, layout) << shift;
    #[unroll]
    for batch in 0..layout.shape.items.div_ceil(BATCH) {
        let end = comptime!(layout.shape.items.min((batch + 1) * BATCH));
        if share.valid < comptime!(end * layout.shape.threads) {
            #[unroll]
            for i in batch * BATCH..end {
                let padded = select(share.is_real(i), words.word(i), spare);
                words.set_word(i, padded);
            }
        }
    }
}

/// Leaves each bin's first slot in its counter. Returns 1 if a bin is crowded, and 2 if hopeless.
#[cube]
fn count_bins(
    group: &mut Group,
    share: &Share,
    spots: &Registers,
    #[comptime] layout: EntryLayout,
) -> u32 {
    let items = comptime!(layout.shape.items);
    group.counters.reserve(layout.counter_words());
    group.counters.clear(group.index(), comptime!(group.threads), layout.bins());
    #[unroll]
    for batch in 0..comptime!(items.div_ceil(BATCH)) {
        if share.valid > comptime!(batch * BATCH * group.threads) {
            #[unroll]
            for i in batch * BATCH..comptime!(items.min((batch + 1) * BATCH)) {
                group.counters.add(spots.word(i) >> layout.fraction_bits(), 1u32);
            }
        }
    }
    // The counts are complete before they are summed.
    sync_cube();

    let owned = comptime!(layout.bins() / group.threads);
    let first = group.index() * owned;
    let mut counts = Registers::new(owned, 1usize);
    let mut sum = 0u32;
    let mut bits = 0u32;
    #[unroll]
    for i in 0..owned {
        counts.set_word(i, group.counters.get(first + i));
        sum += counts.word(i);
        bits |= counts.word(i);
    }
    // A bin is hopeless if the sweeps could not order it, unless its entries are equal. Votes ride
    // above the sum, and so many crowded bins that they carry are as bad as a hopeless one.
    let votes = select(
        bits >= comptime!(CROWDED * layout.patience),
        1u32 << 24,
        u32::cast_from(bits >= CROWDED) << 15,
    );
    let sums = group.exclusive_scan::<u32, Sum>(sum + votes);
    let mut slot = sums.value & 0x7fff;
    #[unroll]
    for i in 0..owned {
        group.counters.set(first + i, slot);
        slot += counts.word(i);
    }
    if group.index() == comptime!(group.threads - 1) {
        group.counters.set(first + owned, slot);
    }
    // The first slots are all there before any is used.
    sync_cube();
    group.assume_uniform(
        u32::cast_from(sums.total >= 1u32 << 15) + u32::cast_from(sums.total >= 1u32 << 24),
    )
}

/// Moves each spot to where its key would stand if each bin's keys were spread evenly through it.
#[cube]
fn spread(group: &Group, spots: &mut Registers, len: u32, #[comptime] layout: EntryLayout) {
    let unused_bits = comptime!(layout.fraction_bits() - 16);
    let factor = comptime!(layout.bins() << unused_bits) / len;
    #[unroll]
    for i in 0..spots.len() {
        let bin = spots.word(i) >> layout.fraction_bits();
        let (first, end) = (group.counters.get(bin), group.counters.get(bin + 1));
        let within = ((spots.word(i) >> unused_bits) & 0xffff) * (end - first);
        spots.set_word(i, ((first << 16) + within) * factor);
    }
}

/// Puts each entry in a slot of its bin. The entries take the counters' place.
#[cube]
fn place(
    group: &mut Group,
    share: &Share,
    spots: &Registers,
    entries: &Registers,
    #[comptime] layout: EntryLayout,
) {
    let items = comptime!(layout.shape.items);
    let mut slots = Registers::new(items, 1usize);
    #[unroll]
    for batch in 0..comptime!(items.div_ceil(BATCH)) {
        if share.valid > comptime!(batch * BATCH * group.threads) {
            #[unroll]
            for i in batch * BATCH..comptime!(items.min((batch + 1) * BATCH)) {
                slots
                    .set_word(i, group.counters.add(spots.word(i) >> layout.fraction_bits(), 1u32));
            }
        }
    }
    // Every slot is taken before the counters are overwritten.
    sync_cube();
    #[unroll]
    for i in 0..items {
        if share.is_real(i) {
            group.counters.set(slots.word(i), entries.word(i));
        }
    }
    if group.index() < 2 * layout.window() {
        group.counters.set(share.valid + group.index(), u32::MAX);
    }
    // Every entry is placed before the windows are read.
    sync_cube();
}
