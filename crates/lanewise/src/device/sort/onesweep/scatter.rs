//! One pass of the sort: each tile is ranked by a digit, and each digit's keys join that digit's run.

use super::look_back::{DigitLookBack, Walk};
use crate::agent::count::divide_up;
use crate::agent::tile::Share;
use crate::agent::tile_counter::{COUNT_WORD, NO_TILE, TileCounter};
use crate::cube::*;
use crate::device::sort::radix::{KeyLayout, Radix};
use crate::device::sort::staging::{self, Pairs};
use crate::group::{DIGITS, Group, Ranking};
use crate::memory::State;
use crate::plan::KernelArgs;

#[derive(Clone, Copy, Debug)]
pub(super) struct Config {
    pub items: u32,
    pub prefetch: u32,
    pub key: KeyLayout,
    pub value_words: usize,
    pub argsort: bool,
    pub ranking: Ranking,
    pub may_stall: bool,
}

/// The keys that one launch covers, and its words in the state.
#[derive(Clone, Copy, Default, CubeType, KernelArgs)]
#[expand(derive(Clone, Copy))]
pub(super) struct Portion {
    pub first_key: u32,
    pub max_keys: u32,
    pub counter: u32,
    pub histogram: u32,
    /// How many keys of each digit come before this portion; the next portion's counts follow.
    pub carry: u32,
}

#[derive(CubeType, KernelArgs)]
pub(super) struct ScatterArgs {
    pub from: Pairs,
    pub to: Pairs,
    pub state: State,
    pub digit: Radix,
    pub portion: Portion,
    pub look_back: DigitLookBack,
    #[cube(comptime)]
    pub config: Config,
}

#[cube]
pub(super) fn scatter(group: &mut Group, args: &mut ScatterArgs) {
    let config = comptime!(args.config);
    let (from, to, state) = (&args.from, &mut args.to, &args.state);
    let (digit, portion, look_back) = (&args.digit, &args.portion, &args.look_back);
    let tile_items = comptime!(group.threads * config.items);
    let values_at = comptime!(tile_items * config.key.item_words as u32);
    group
        .wave
        .tile
        .reserve(comptime!(tile_items as usize * (config.key.item_words + config.value_words)));
    let thread = group.index();
    let has_digit = thread < DIGITS;

    // Find where each digit's run starts.
    let mut in_all = 0u32;
    let mut carried = 0u32;
    if has_digit {
        in_all = state.get(portion.histogram + thread);
        carried = state.get(portion.carry + thread);
    }
    let count = group.uniform(state.get(COUNT_WORD));
    let tiles = divide_up(min(count - min(count, portion.first_key), portion.max_keys), tile_items);
    let mut tile_counter = TileCounter::new(&*group, state, portion.counter, tiles);
    let run_start = group.prefix_sum(in_all) + carried;

    let mut tile = tile_counter.tile(group);
    while tile != NO_TILE {
        let share = Share::wave_striped(
            &*group,
            portion.first_key / tile_items + tile,
            count,
            config.items,
        );
        let keys = share.load(&from.keys);

        share.prefetch(&*group, &from.keys, count, config.prefetch);
        if from.values.len != 0 {
            share.prefetch(&*group, &from.values, count, config.prefetch);
        }
        let mut slots = staging::digits_of(&share, &keys, digit);

        // Publish the counts first, so that ranking hides the time they take to be seen.
        let counts = group.count_digits(&slots, config.ranking);
        let count_here = counts.counts.word(0u32);
        look_back.publish(&*group, state, tile, count_here, false);
        group.rank_digits(&mut slots, &counts, config.ranking);
        staging::stage(group, &slots, &keys, 0u32);
        let values = staging::load_values(&share, &from.values, config.argsort);

        let mut walk = Walk { tiles_left: select(has_digit, tile, 0u32), counted: 0u32 };
        loop {
            look_back.walk(&*group, state, &mut walk, config.may_stall);
            let mut late = 0u32;
            if config.may_stall {
                late = group.highest(walk.tiles_left);
            }
            if late == 0 {
                break;
            }
            if config.may_stall {
                let first_key = portion.first_key + (late - 1) * tile_items;
                look_back.count_for(
                    group,
                    state,
                    &from.keys,
                    digit,
                    late - 1,
                    first_key,
                    config.items,
                );
            }
        }
        look_back.publish(&*group, state, tile, walk.counted + count_here, true);
        if has_digit {
            // The ranking is done with the counters, so they now turn a slot into an index.
            group.counters.set(thread, run_start + walk.counted - counts.first_slots.word(0u32));
            if tile == tiles - 1 {
                state.set(portion.carry + DIGITS + thread, carried + walk.counted + count_here);
            }
        }
        tile_counter.draw(&*group, state);
        staging::stage(group, &slots, &values, values_at);
        // The sorted tile and the digits' offsets are whole before any of it leaves.
        sync_cube();

        staging::scatter(
            &*group,
            to,
            digit,
            share.valid,
            from.keys.len,
            config.items,
            config.argsort,
        );
        tile = tile_counter.tile(group);
    }
}
