//! Sorting a bucket in shared memory, at a cost that does not grow with the width of its keys.
//!
//! Each key has a *spot*: a word that says how far through the bucket's range it lies. One counting
//! pass by spot, into a bin for every one or two keys, leaves each key near its place, and small networks
//! do the rest. Where bins are crowded, the spots are first evened out by the counts.

pub(super) mod bounds;
pub(super) mod entries;
pub(super) mod heads;
mod network;
pub(super) mod scale;

use crate::agent::tile::Share;
use crate::cube::*;
use crate::device::sort::radix::Radix;
use crate::device::sort::staging;
use crate::group::Group;
use crate::memory::Registers;
use crate::op::{Sum, is_below};
use bounds::Bounds;
use entries::EntryLayout;
use scale::{SPOT_PRECISION, Scale};

/// How often the spots are evened out.
const MAX_SPREADS: u32 = 2;
/// The keys in a bin that make it worth doing.
const CROWDED: u32 = 16;
/// A counter has its bin's first slot in its low half. The high half serves each phase in its own way.
const HALF: u32 = 16;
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
    let bounds = Bounds::of(group, &radixes);
    let mut is_sorted = 0u32;
    let is_segmented = comptime!(u32::from(layout.heads_at.is_some()));
    if group.assume_uniform(u32::cast_from(is_below(bounds.low, bounds.high)) | is_segmented) != 0 {
        if layout.has_proxies {
            staging::stage_in_order(group, keys);
        }
        let scale = Scale::new(
            &bounds,
            comptime!(layout.bins() << layout.fraction_bits()).runtime(),
            SPOT_PRECISION,
        );
        let gap = select(scale.is_exact(), scale.factor, 0u32);
        let mut spots = spots_of(share, &radixes, &scale, gap, layout);
        if comptime!(layout.heads_at.is_some()) {
            confine(&*group, share, &mut spots, layout);
        }
        let mut spreads = 0u32;
        #[allow(unused_assignments, reason = "CubeCL's variables start with a value")]
        let mut crowding = 0u32;
        loop {
            pad(&*group, share, &mut spots, layout.fraction_bits(), layout);
            crowding = count_bins(group, share, &spots, spreads < MAX_SPREADS, layout);
            if crowding == 0 || spreads == MAX_SPREADS {
                break;
            }
            let may_refine = comptime!(layout.has_proxies && layout.heads_at.is_none());
            if may_refine.runtime() && spreads == 0 && gap == 0 {
                spread(&*group, share, &mut spots, radix, &scale, may_refine, layout);
            } else {
                spread(&*group, share, &mut spots, radix, &scale, false, layout);
            }
            spreads += 1;
            // The counts are read before they are cleared.
            sync_cube();
        }
        let keeps_order = comptime!(group.wave.target.ordered_atomics);
        if comptime!(!layout.has_proxies) {
            let slots = take_slots(group, share, &spots, layout);
            place(group, share, &slots, &radixes, layout);
            is_sorted = entries::sort(group, share.valid, layout);
        } else if keeps_order.runtime() || crowding < 2 {
            let mut slots = Registers::new(spots.len(), 1usize);
            if keeps_order.runtime() && crowding == 2 {
                slots.copy_from(&take_slots_in_order(group, share, &spots, layout), 0usize);
            } else {
                slots.copy_from(&take_slots(group, share, &spots, layout), 0usize);
            }
            place(group, share, &slots, &proxies(share, &spots, layout), layout);
            is_sorted = entries::sort(group, share.valid, layout);
            let may_tie = u32::cast_from(spreads > 0 || gap < layout.positions()) | is_segmented;
            if group.assume_uniform(is_sorted & may_tie) != 0 {
                is_sorted = entries::break_ties(group, radix, share.valid, crowding == 2, layout);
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

/// Leaves each bin's first slot in its counter, below its count if a spread follows. Returns 1 if a
/// bin is crowded, and 2 if one is overfull.
#[cube]
fn count_bins(
    group: &mut Group,
    share: &Share,
    spots: &Registers,
    may_spread: bool,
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
    // Votes ride above the sum, and so many crowded bins that they carry count as an overfull one.
    let votes =
        select(bits >= layout.overfull(), 1u32 << 24, u32::cast_from(bits >= CROWDED) << 15);
    let sums = group.exclusive_scan::<u32, Sum>(sum + votes);
    let mut slot = sums.value & 0x7fff;
    let above = u32::cast_from(may_spread && sums.total >= 1u32 << 15) << HALF;
    #[unroll]
    for i in 0..owned {
        group.counters.set(first + i, slot + counts.word(i) * above);
        slot += counts.word(i);
    }
    // The first slots are all there before any is used.
    sync_cube();
    group.assume_uniform(
        u32::cast_from(sums.total >= 1u32 << 15) + u32::cast_from(sums.total >= 1u32 << 24),
    )
}

/// Moves each spot to where its key would stand if each bin's keys were spread evenly through it.
///
/// That stretches a crowded bin. Its keys would then tie, unless it `refines` their spots by the bits
/// that the scale had no room for.
#[cube]
#[allow(clippy::too_many_arguments)]
fn spread(
    group: &Group,
    share: &Share,
    spots: &mut Registers,
    radix: &Radix,
    scale: &Scale,
    #[comptime] refines: bool,
    #[comptime] layout: EntryLayout,
) {
    let bin_bits = comptime!(32 - layout.fraction_bits());
    let unit = comptime!(layout.bins() << layout.fraction_bits()) / share.valid;
    #[unroll]
    for i in 0..spots.len() {
        let mut fraction = spots.word(i) << bin_bits;
        if refines {
            let key =
                group.wave.tile.item(share.position(i), 0u32, comptime!(radix.key.item_words));
            let more = u32::mul_hi(scale.remainder(radix.of(key)), scale.factor << bin_bits);
            fraction += min(more, !fraction);
        }
        let bin = group.counters.get(spots.word(i) >> layout.fraction_bits());
        spots.set_word(i, (bin & 0xffff) * unit + u32::mul_hi(fraction, (bin >> HALF) * unit));
    }
}

/// Gives each key some slot of its bin.
#[cube]
fn take_slots(
    group: &mut Group,
    share: &Share,
    spots: &Registers,
    #[comptime] layout: EntryLayout,
) -> Registers {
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
    slots
}

/// Has one wave take every slot, position by position. Where the hardware serves atomics in the order
/// of their lanes, equal keys then need no sorting, however many they are. The sweeps check that.
#[cube]
fn take_slots_in_order(
    group: &mut Group,
    share: &Share,
    spots: &Registers,
    #[comptime] layout: EntryLayout,
) -> Registers {
    // The high half of counter `i` carries the bin of position `i` there, and its slot back.
    #[unroll]
    for i in 0..spots.len() {
        group.counters.add(share.position(i), (spots.word(i) >> layout.fraction_bits()) << HALF);
    }
    // The bins are all there before any is read.
    sync_cube();
    if group.wave.id == 0 {
        let (lane, width) = (group.wave.lane, group.wave.width);
        let spare = entries::spare_counter(&*group, layout);
        for first in range_stepped(0u32, share.valid, BATCH * width) {
            let mut cells = Registers::new(BATCH, 1usize);
            let mut bins = Registers::new(BATCH, 1usize);
            let mut taken = Registers::new(BATCH, 1usize);
            #[unroll]
            for i in 0..BATCH {
                let position = first + i * width + lane;
                cells.set_word(i, select(position < share.valid, position, spare));
                let bin = group.counters.add(cells.word(i), 0u32) >> HALF;
                bins.set_word(i, select(position < share.valid, bin, spare));
            }
            #[unroll]
            for i in 0..BATCH {
                taken.set_word(i, group.counters.add(bins.word(i), 1u32));
            }
            #[unroll]
            for i in 0..BATCH {
                group.counters.add(cells.word(i), (taken.word(i) - bins.word(i)) << HALF);
            }
        }
    }
    // The slots are all there before any is read.
    sync_cube();
    let mut slots = Registers::new(spots.len(), 1usize);
    #[unroll]
    for i in 0..spots.len() {
        slots.set_word(i, group.counters.get(share.position(i)) >> HALF);
    }
    slots
}

/// Puts each entry in its slot. The entries take the counters' place.
#[cube]
fn place(
    group: &mut Group,
    share: &Share,
    slots: &Registers,
    entries: &Registers,
    #[comptime] layout: EntryLayout,
) {
    let items = comptime!(layout.shape.items);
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
