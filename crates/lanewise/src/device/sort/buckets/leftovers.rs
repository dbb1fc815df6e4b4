//! Sorting the buckets that the last pass gave up: a group for each, digit by digit from the lowest.
//! It is slower, but takes linear time whatever the keys are.

use super::tables::{LEFTOVERS, Leftover, Tables, unpacked};
use crate::cube::*;
use crate::device::Shape;
use crate::device::count::divide_up;
use crate::device::sort::radix::{KeyLayout, Radix};
use crate::device::sort::staging::{self, Pairs};
use crate::device::sort::wide;
use crate::device::tile::Share;
use crate::group::{DIGITS, Group, Ranking};
use crate::op::Packed64;
use crate::plan::{Capabilities, Kernel};

#[derive(Clone, Copy, Debug)]
pub(super) struct Config {
    pub key: KeyLayout,
    pub value_words: usize,
    pub ranking: Ranking,
    pub shape: Shape,
}

impl Config {
    pub fn shared_words(self) -> u32 {
        self.shape.tile() * (self.key.item_words + self.value_words) as u32
            + self.ranking.table_words()
    }
}

#[derive(CubeType)]
struct Buffers {
    output: Pairs,
    spare: Pairs,
}

/// Slots: output, spare, tables. Constants: radix, the table of leftovers.
pub(super) fn kernel(config: Config, capabilities: &Capabilities) -> Kernel {
    Kernel::new("leftovers", config.shape.bounds(), capabilities, config, |p, &config| {
        let [output, spare] = [(); 2].map(|()| Pairs::declare(p, config.key, config.value_words));
        let (tables, radix, table) =
            (Tables::declare(p), Radix::declare(p, config.key), p.constant());
        let mut buffers = BuffersExpand { output, spare };
        sort_leftovers::expand(
            p.scope(),
            &mut p.group(),
            &mut buffers,
            &tables,
            &radix,
            table,
            config,
        );
    })
}

#[cube]
fn sort_leftovers(
    group: &mut Group,
    buffers: &mut Buffers,
    tables: &Tables,
    radix: &Radix,
    table: u32,
    #[comptime] config: Config,
) {
    let leftovers = group.agreed(tables.state.get(LEFTOVERS));
    for index in range_stepped(CUBE_POS_X, leftovers, CUBE_COUNT_X) {
        let leftover = tables.get::<Leftover>(table, index);
        let len = group.agreed(leftover.len);
        let agreed = Packed64 {
            low: group.agreed(leftover.bits.low),
            high: group.agreed(leftover.bits.high),
        };
        let mut bits = unpacked(agreed, config.key.radix_words);
        while !wide::is_zero(bits) {
            let digit = radix.take_digit(&mut bits);
            sort_by_digit(group, buffers, &digit, leftover.first, len, config);
        }
    }
}

/// One tile is ordered where it lies. Several are scattered to the spare buffers, and copied back.
#[cube]
fn sort_by_digit(
    group: &mut Group,
    buffers: &mut Buffers,
    digit: &Radix,
    first: u32,
    len: u32,
    #[comptime] config: Config,
) {
    let items = comptime!(config.shape.items);
    let thread = group.index();
    let tiles = divide_up(len, config.shape.tile());
    let mut run_start = 0u32;
    if tiles > 1 {
        group.counters.clear(thread, comptime!(group.threads), DIGITS);
        for position in range_stepped(thread, len, group.size()) {
            group.counters.add(digit.digit(buffers.output.keys.get(first + position)), 1u32);
        }
        // The counts are complete before they are summed.
        sync_cube();
        run_start = first + group.prefix_sum(group.counters.get(thread % DIGITS));
    }

    for tile in 0..tiles {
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
            comptime!(config.shape.tile() * config.key.item_words as u32),
        );
        if thread < DIGITS {
            group.counters.set(thread, run_start - counts.first_slots.word(0u32));
        }
        run_start += counts.counts.word(0u32);
        // The ordered tile and the digits' offsets are whole before any of it leaves.
        sync_cube();
        if tiles > 1 {
            staging::scatter(
                &*group,
                &mut buffers.spare,
                digit,
                share.valid,
                first + len,
                items,
                false,
            );
        } else {
            staging::unload(&*group, &mut buffers.output, first, len, items);
        }
        // The tile has left before the next is counted, and before its items are read again.
        sync_storage();
        sync_cube();
    }

    if tiles > 1 {
        for position in range_stepped(thread, len, group.size()) {
            let index = first + position;
            buffers.output.keys.set(index, buffers.spare.keys.get(index));
            buffers.output.values.set(index, buffers.spare.values.get(index));
        }
        // The items are back before the next digit is read.
        sync_storage();
    }
}
