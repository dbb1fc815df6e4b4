//! Counting the digits of every pass in one read of the keys.

use super::HISTOGRAMS;
use crate::agent::count::divide_up;
use crate::agent::tile::{Share, run_length};
use crate::agent::tile_counter::COUNT_WORD;
use crate::cube::*;
use crate::device::sort::radix::{KeyLayout, Radix};
use crate::group::{DIGITS, Group};
use crate::memory::{State, View};
use crate::op::Words;
use crate::plan::KernelArgs;

#[derive(Clone, Copy, Debug)]
pub(super) struct Config {
    pub items: u32,
    pub key: KeyLayout,
    pub passes: u32,
    /// Each counter has this many copies, in neighbouring banks, so that lanes seldom collide.
    pub copies: u32,
}

#[derive(CubeType, KernelArgs)]
pub(super) struct CountArgs {
    pub keys: View,
    pub state: State,
    /// One for each pass.
    pub digits: Sequence<Radix>,
    #[cube(comptime)]
    pub config: Config,
}

#[cube]
pub(super) fn count_digits(group: &mut Group, args: &mut CountArgs) {
    let config = comptime!(args.config);
    let (keys, state, digits) = (&args.keys, &args.state, &args.digits);
    let (thread, threads) = (group.index(), comptime!(group.threads));
    let bins = config.passes * DIGITS;
    let count = group.uniform(state.get(COUNT_WORD));
    let tiles = divide_up(count, comptime!(group.threads * config.items));
    if CUBE_POS_X < tiles {
        group.counters.clear(thread, comptime!(group.threads), bins * config.copies);
        for tile in range_stepped(CUBE_POS_X, tiles, CUBE_COUNT_X) {
            let run =
                comptime!(if keys.has_quads { run_length(&[config.key.item_words]) } else { 1 });
            let share = Share::striped(&*group, tile, count, config.items, run);
            let items = share.load(keys);
            if share.is_full() {
                #[unroll]
                for i in 0..config.items {
                    count_key(group, digits, items.get(i), 1u32, config);
                }
            } else {
                #[unroll]
                for i in 0..config.items {
                    count_key(
                        group,
                        digits,
                        items.get(i),
                        u32::cast_from(share.is_real(i)),
                        config,
                    );
                }
            }
        }
        // The counters are complete before they are summed.
        sync_cube();

        for bin in range_stepped(thread, bins.runtime(), threads.runtime()) {
            let mut sum = 0u32;
            for copy in 0..config.copies {
                sum += group.counters.get(bin * config.copies + (copy + thread) % config.copies);
            }
            if sum != 0 {
                state.add(HISTOGRAMS + bin, sum);
            }
        }
    }
}

#[cube]
fn count_key(
    group: &mut Group,
    digits: &Sequence<Radix>,
    key: Words,
    weight: u32,
    #[comptime] config: Config,
) {
    let copy = group.index() % config.copies;
    #[unroll]
    for pass in 0..config.passes {
        let bin = pass * DIGITS + digits[pass as usize].digit(key);
        group.counters.add(bin * config.copies + copy, weight);
    }
}
