//! Sorting a bucket in shared memory, at a cost that does not grow with the width of its keys.
//!
//! One counting pass, into a bin for about every key, leaves each key near its place. Small
//! networks over overlapping windows do the rest. Where bins are crowded, the keys' distribution is
//! first evened out by the counts. A bucket that resists both is given up.

use super::network;
use super::split::Scale;
use crate::cube::*;
use crate::device::Shape;
use crate::device::sort::wide;
use crate::device::tile::Share;
use crate::group::Group;
use crate::memory::Registers;
use crate::op::{Words, is_below};

/// How often the distribution is evened out, and how often the windows are sorted.
const MOST_SPREADS: u32 = 2;
const MOST_SWEEPS: u32 = 5;
/// The bits of a word of two counts that show a bin of 16 keys or more.
const CROWDED: u32 = 0xfff0_fff0;
/// Likewise for 128, which the windows can order only if the keys are equal.
const HOPELESS: u32 = 0xff80_ff80;
/// Padding is counted like keys, since a branch round each atomic would make them wait in turn.
const PADDING_WORDS: u32 = 32;
/// Rows of nothing but padding are skipped, this many at a time.
const BATCH: u32 = 6;

/// The group's tile has a plane for each word of an entry: a position if ties need one, then a radix.
#[derive(Clone, Copy, Debug)]
pub(super) struct Layout {
    pub shape: Shape,
    pub radix_words: usize,
    pub is_stable: bool,
}

impl Layout {
    fn entry_words(self) -> usize {
        self.radix_words + usize::from(self.is_stable)
    }

    /// The last window reaches past the last thread's items.
    fn plane(self) -> u32 {
        self.shape.tile() + self.shape.items
    }

    pub fn tile_words(self) -> u32 {
        self.plane() * self.entry_words() as u32
    }

    /// Words of two bins each. An odd number for each thread avoids bank conflicts.
    fn owned_words(self) -> u32 {
        (self.shape.items / 2) | 1
    }

    /// After the bins' words comes one that ends them, and then those in which padding is counted.
    pub fn counter_words(self) -> u32 {
        self.bins() / 2 + 1 + PADDING_WORDS
    }

    fn bins(self) -> u32 {
        2 * self.shape.threads * self.owned_words()
    }

    /// A key's *spot* is its bin, above this many bits of its way through that bin.
    fn fraction_bits(self) -> u32 {
        (2 * self.counter_words()).leading_zeros()
    }
}

/// Leaves the entries in order in the group's tile, or returns false. The answer is uniform.
#[cube]
pub(super) fn sort(
    group: &mut Group,
    share: &Share,
    radixes: &Registers,
    #[comptime] layout: Layout,
) -> bool {
    let (low, high) = wide::extremes(group, radixes);
    let mut is_sorted = false;
    if group.agreed(u32::cast_from(is_below(low, high))) != 0 {
        let mut spots = spots_of(&*group, share, radixes, low, high, layout);
        let mut spreads = 0u32;
        #[allow(unused_assignments, reason = "CubeCL's variables start with a value")]
        let mut crowding = 0u32;
        loop {
            crowding = count_bins(group, share, &spots, layout);
            if crowding == 0 || spreads == MOST_SPREADS {
                break;
            }
            spread(&*group, share, &mut spots, layout);
            spreads += 1;
            // The counts are read before they are cleared.
            sync_cube();
        }
        if comptime!(!layout.is_stable).runtime() || crowding < 2 {
            place(group, share, radixes, &spots, layout);
            let mut sweeps = 0u32;
            while !is_sorted && sweeps < MOST_SWEEPS {
                is_sorted = sweep(group, share.valid, layout);
                sweeps += 1;
            }
        }
    }
    is_sorted
}

/// Equal keys share out the gap up to the next possible key: by position, if that breaks ties.
#[cube]
fn spots_of(
    group: &Group,
    share: &Share,
    radixes: &Registers,
    low: Words,
    high: Words,
    #[comptime] layout: Layout,
) -> Registers {
    let scale =
        Scale::new(low, high, comptime!(layout.bins() << layout.fraction_bits()).runtime(), 27u32);
    let gap = select(scale.shift == 0, scale.factor, 0u32);
    let stride =
        gap / comptime!(if layout.is_stable { layout.shape.tile() } else { layout.shape.threads });
    let mut spots = Registers::new(radixes.len(), 1usize);
    #[unroll]
    for i in 0..radixes.len() {
        let position = share.position(comptime!(if layout.is_stable { i } else { 0 }));
        let spot = scale.apply(radixes.get(i)) + position * stride;
        spots.set_word(i, select(share.is_real(i), spot, padding_spot(group, layout)));
    }
    spots
}

#[cube]
fn padding_spot(group: &Group, #[comptime] layout: Layout) -> u32 {
    (comptime!(layout.bins() / 2 + 1) + group.index() % PADDING_WORDS)
        << comptime!(layout.fraction_bits() + 1)
}

/// The word that holds a spot's bin, and the bit at which the bin starts in it.
#[cube]
fn bin_of(spot: u32, #[comptime] layout: Layout) -> (u32, u32) {
    let bits = comptime!(layout.fraction_bits());
    (spot >> comptime!(bits + 1), (spot >> comptime!(bits - 4)) & 16)
}

/// Leaves each bin's first slot in the counters. Returns 1 if a bin is crowded, and 2 if hopeless.
#[cube]
fn count_bins(
    group: &mut Group,
    share: &Share,
    spots: &Registers,
    #[comptime] layout: Layout,
) -> u32 {
    group.counters.clear(group.index(), comptime!(group.threads), layout.counter_words());
    #[unroll]
    for batch in 0..comptime!(layout.shape.items.div_ceil(BATCH)) {
        if share.is_real(batch * BATCH) {
            #[unroll]
            for i in batch * BATCH..comptime!(layout.shape.items.min((batch + 1) * BATCH)) {
                let (word, bit) = bin_of(spots.word(i), layout);
                group.counters.add(word, 1u32 << bit);
            }
        }
    }
    // The counts are complete before they are summed.
    sync_cube();

    let owned = comptime!(layout.owned_words());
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
    // Votes ride above the sum. So many crowded bins that they carry are as bad as a hopeless one.
    let votes = select(bits & HOPELESS != 0, 1u32 << 24, u32::cast_from(bits & CROWDED != 0) << 15);
    let sums = group.exclusive_scan::<u32, crate::op::Sum>((sum & 0xffff) + (sum >> 16) + votes);
    let mut slot = sums.value & 0x7fff;
    #[unroll]
    for i in 0..owned {
        let count = counts.word(i);
        group.counters.set(first + i, slot * 0x1_0001 + (count << 16));
        slot += (count * 0x1_0001) >> 16;
    }
    if group.index() == comptime!(group.threads - 1) {
        group.counters.set(first + owned, slot);
    }
    // The first slots are all there before any is used.
    sync_cube();
    group
        .agreed(u32::cast_from(sums.total >= 1u32 << 15) + u32::cast_from(sums.total >= 1u32 << 24))
}

/// Moves each spot to where its key would stand if each bin's keys were spread evenly through it.
#[cube]
fn spread(group: &Group, share: &Share, spots: &mut Registers, #[comptime] layout: Layout) {
    let unused_bits = comptime!(layout.fraction_bits() - 16);
    let factor = comptime!(layout.bins() << unused_bits) / share.valid;
    #[unroll]
    for i in 0..spots.len() {
        let spot = select(share.is_real(i), spots.word(i), 0u32);
        let (word, bit) = bin_of(spot, layout);
        let first = (group.counters.get(word) >> bit) & 0xffff;
        let end = (group.counters.get(word + bit / 16) >> (bit ^ 16)) & 0xffff;
        let moved = ((first << 16) + ((spot >> unused_bits) & 0xffff) * (end - first)) * factor;
        spots.set_word(i, select(share.is_real(i), moved, padding_spot(group, layout)));
    }
}

/// Puts each entry in a slot of its bin, and fills some slots past the last with the greatest entry.
#[cube]
fn place(
    group: &mut Group,
    share: &Share,
    radixes: &Registers,
    spots: &Registers,
    #[comptime] layout: Layout,
) {
    group.wave.tile.reserve(layout.tile_words() as usize);
    let greatest = Words::ones(layout.entry_words());
    let padded = share.valid + group.index();
    if group.index() < 2 * layout.shape.items && padded < layout.plane() {
        set_entry(group, padded, 0u32, greatest, layout);
    }
    #[unroll]
    for batch in 0..comptime!(layout.shape.items.div_ceil(BATCH)) {
        let first = comptime!(batch * BATCH);
        if share.is_real(first) {
            let mut slots =
                Registers::new(comptime!(BATCH.min(layout.shape.items - first)), 1usize);
            #[unroll]
            for i in 0..slots.len() {
                let (word, bit) = bin_of(spots.word(first + i), layout);
                slots.set_word(i, (group.counters.add(word, 1u32 << bit) >> bit) & 0xffff);
            }
            #[unroll]
            for i in 0..slots.len() {
                let position = Words::one(share.position(first + i))
                    .resized(comptime!(usize::from(layout.is_stable)));
                if share.is_real(first + i) {
                    set_entry(
                        group,
                        slots.word(i),
                        0u32,
                        position.followed_by(radixes.get(first + i)),
                        layout,
                    );
                }
            }
        }
    }
    // Every entry is placed before the windows are read.
    sync_cube();
}

/// Sorts a window for each thread, and merges each one's upper half with the next one's lower half.
/// Returns whether all is then in order.
#[cube]
fn sweep(group: &mut Group, len: u32, #[comptime] layout: Layout) -> bool {
    let items = comptime!(layout.shape.items);
    let lower = comptime!(items.div_ceil(2));
    let upper = comptime!(items - lower);
    let first = group.index() * items;
    let mut window = Registers::new(items, layout.entry_words());
    if first < len {
        #[unroll]
        for i in 0..items {
            window.set(i, entry(&*group, first, i, layout));
        }
        let sorted = network::sorted(&window, comptime!(None));
        #[unroll]
        for i in 0..items {
            if comptime!(i < lower) {
                set_entry(group, first, i, sorted.get(i), layout);
            } else {
                window.set(i - lower, sorted.get(i));
            }
        }
    }
    // The lower halves are written before their neighbours take them.
    sync_cube();
    let mut least = Words::zeros(layout.entry_words());
    if first < len {
        #[unroll]
        for i in 0..lower {
            window.set(upper + i, entry(&*group, first, items + i, layout));
        }
        let merged = network::sorted(&window, comptime!(Some(upper)));
        #[unroll]
        for i in 0..items {
            set_entry(group, first, lower + i, merged.get(i), layout);
        }
        least = merged.get(0u32);
    }
    // The merged windows are written before each is compared with the one before.
    sync_cube();
    let previous = entry(&*group, first, lower - 1, layout);
    let descends = group.any(first < len && is_below(least, previous));
    group.agreed(u32::cast_from(descends)) == 0
}

#[cube]
pub(super) fn entry(
    group: &Group,
    slot: u32,
    #[comptime] plus: u32,
    #[comptime] layout: Layout,
) -> Words {
    let mut words = Sequence::new();
    #[unroll]
    for word in 0..layout.entry_words() as u32 {
        words.push(group.wave.tile.get_past(slot, comptime!(word * layout.plane() + plus)));
    }
    Words::from_sequence(words)
}

#[cube]
fn set_entry(
    group: &mut Group,
    slot: u32,
    #[comptime] plus: u32,
    entry: Words,
    #[comptime] layout: Layout,
) {
    #[unroll]
    for word in 0..entry.len() {
        group.wave.tile.store(
            slot,
            comptime!(word as u32 * layout.plane() + plus),
            Words::one(entry.word(word)),
        );
    }
}
