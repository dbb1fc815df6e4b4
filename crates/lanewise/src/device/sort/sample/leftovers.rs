//! Sorting the buckets that the last pass gave up: a group for each, digit by digit from the lowest.
//! It is slower, but takes linear time whatever the keys are.

use super::tables::{LEFTOVERS, Leftover, Tables};
use crate::agent::count::{divide_up, steps_below};
use crate::agent::tile::Share;
use crate::cube::*;
use crate::device::Shape;
use crate::device::sort::radix::{KeyLayout, Radix};
use crate::device::sort::staging::{self, Pairs};
use crate::group::{DIGIT_BITS, DIGITS, Group, Ranking};
use crate::op::{Packed64, wide};
use crate::plan::KernelArgs;

#[derive(Clone, Copy, Debug)]
pub(super) struct Config {
    pub key: KeyLayout,
    pub value_words: usize,
    pub ranking: Ranking,
    pub shape: Shape,
}

impl Config {
    /// A thread's items of a bucket that is longer than a tile, whose words are staged all at once.
    fn long_items(self) -> u32 {
        (self.shape.items / (self.key.item_words + self.value_words) as u32).clamp(1, 8)
    }

    pub fn shared_words(self) -> u32 {
        let words = (self.key.item_words + self.value_words) as u32;
        self.shape.threads * self.shape.items.max(words) + self.ranking.counter_words()
    }
}

/// A bound on the rounds of a thread's loops, for a bucket of `len` keys that differ in `bits` bits.
pub(super) fn rounds(len: u32, bits: usize) -> u64 {
    // A count, a copy, and a scatter with loops of its own.
    const FOR_EACH_ROW: u64 = 8;
    u64::from(len.div_ceil(DIGITS)) * FOR_EACH_ROW * (bits as u64).div_ceil(DIGIT_BITS.into())
}

#[derive(CubeType, KernelArgs)]
pub(super) struct Buffers {
    pub output: Pairs,
    pub spare: Pairs,
}

#[derive(CubeType, KernelArgs)]
pub(super) struct LeftoverArgs {
    pub buffers: Buffers,
    pub tables: Tables,
    pub radix: Radix,
    /// Where the table of leftovers starts.
    pub table: u32,
    #[cube(comptime)]
    pub config: Config,
}

#[cube]
pub(super) fn sort_leftovers(group: &mut Group, args: &mut LeftoverArgs) {
    let config = comptime!(args.config);
    let (buffers, tables, radix, table) =
        (&mut args.buffers, &args.tables, &args.radix, args.table);
    let leftovers = group.assume_uniform(tables.state.get(LEFTOVERS));
    for index in range_stepped(CUBE_POS_X, leftovers, CUBE_COUNT_X) {
        let leftover = tables.get::<Leftover>(table, index);
        let len = group.assume_uniform(leftover.len);
        let agreed = Packed64 {
            low: group.assume_uniform(leftover.bits.low),
            high: group.assume_uniform(leftover.bits.high),
        };
        let mut bits = wide::unpacked(agreed, config.key.radix_words);
        if len <= config.shape.tile() {
            let share =
                Share::wave_striped(&*group, 0u32, len, config.shape.items).within(leftover.first);
            let mut keys = share.load(&buffers.output.keys);
            let mut values = share.load(&buffers.output.values);
            let mut pairs = keys.zip(&values);
            staging::sort_tile(group, &share, &mut pairs, radix, bits, config.ranking);
            keys.copy_from(&pairs, 0usize);
            values.copy_from(&pairs, config.key.item_words);
            share.store(&mut buffers.output.keys, &keys);
            share.store(&mut buffers.output.values, &values);
        } else {
            while !wide::is_zero(bits) {
                let digit = radix.take_digit(&mut bits);
                sort_by_digit(group, buffers, &digit, leftover.first, len, config);
            }
        }
    }
}

/// Scatters a bucket of several tiles to the spare buffers, and copies it back.
#[cube]
fn sort_by_digit(
    group: &mut Group,
    buffers: &mut Buffers,
    digit: &Radix,
    first: u32,
    len: u32,
    #[comptime] config: Config,
) {
    let items = comptime!(config.long_items());
    let tile_items = comptime!(group.threads * items);
    let thread = group.index();
    group.counters.clear(thread, comptime!(group.threads), DIGITS);
    for step in 0..steps_below(thread, len, group.size()) {
        let position = thread + step * group.size();
        group.counters.add(digit.digit(buffers.output.keys.get(first + position)), 1u32);
    }
    // The counts are complete before they are summed.
    sync_cube();
    let mut run_start = first + group.prefix_sum(group.counters.get(thread % DIGITS));

    for tile in 0..divide_up(len, tile_items) {
        let share = Share::wave_striped(&*group, tile, len, items).within(first);
        let (keys, values) = (share.load(&buffers.output.keys), share.load(&buffers.output.values));
        let mut slots = staging::digits_of(&share, &keys, digit);
        let counts = group.count_digits(&slots, config.ranking);
        group.rank_digits(&mut slots, &counts, config.ranking);
        staging::stage(group, &slots, &keys, 0u32);
        staging::stage(
            group,
            &slots,
            &values,
            comptime!(tile_items * config.key.item_words as u32),
        );
        if thread < DIGITS {
            group.counters.set(thread, run_start - counts.first_slots.word(0u32));
        }
        run_start += counts.counts.word(0u32);
        // The ordered tile and the digits' offsets are whole before any of it leaves.
        sync_cube();
        staging::scatter(
            &*group,
            &mut buffers.spare,
            digit,
            share.valid,
            first + len,
            items,
            false,
        );
        // The tile has left before the next is counted, and before its items are read again.
        sync_storage();
        sync_cube();
    }

    for step in 0..steps_below(thread, len, group.size()) {
        let position = thread + step * group.size();
        let index = first + position;
        buffers.output.keys.set(index, buffers.spare.keys.get(index));
        buffers.output.values.set(index, buffers.spare.values.get(index));
    }
    // The items are back before the next digit is read.
    sync_storage();
}
