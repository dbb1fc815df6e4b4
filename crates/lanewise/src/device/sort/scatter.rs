//! One pass of the sort: each tile is ranked by a digit, and each digit's keys join that digit's run.

use super::digit::{Digit, KeyLayout};
use super::look_back::{LookBack, Walk};
use crate::cube::*;
use crate::device::Shape;
use crate::device::count::divide_up;
use crate::device::tickets::{COUNT_WORD, NO_TILE, Tickets};
use crate::device::tile::Share;
use crate::group::{DIGITS, Group, Ranking};
use crate::memory::{Registers, State, View};
use crate::plan::{Capabilities, Kernel, Parameters};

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

/// In an argsort, empty `values` stand for the indices, and an empty `sorted_keys` is not written.
#[derive(CubeType)]
struct Buffers {
    keys: View,
    sorted_keys: View,
    values: View,
    sorted_values: View,
    state: State,
}

/// The keys that one launch covers, and its words in the state.
#[derive(CubeType)]
pub(super) struct Portion {
    pub first_key: u32,
    pub most_keys: u32,
    pub counter: u32,
    pub histogram: u32,
    /// How many keys of each digit come before this portion; the next portion's counts follow.
    pub carry: u32,
}

impl Portion {
    pub fn constants(self) -> [u32; 5] {
        [self.first_key, self.most_keys, self.counter, self.histogram, self.carry]
    }

    fn declare(parameters: &mut Parameters) -> PortionExpand {
        let [first_key, most_keys, counter, histogram, carry] = parameters.constants::<5>();
        PortionExpand { first_key, most_keys, counter, histogram, carry }
    }
}

/// Slots: keys, sorted keys, values, sorted values, state. Constants: digit, portion, look-back.
pub(super) fn kernel(shape: Shape, config: Config, capabilities: &Capabilities) -> Kernel {
    Kernel::new("scatter", shape.bounds(), capabilities, config, |p, &config| {
        let (key, value) = (config.key.words, config.value_words);
        let [keys, sorted_keys, values, sorted_values] =
            [key, key, value, value].map(|words| p.view(words));
        let mut buffers =
            BuffersExpand { keys, sorted_keys, values, sorted_values, state: p.state() };
        let (digit, portion, look_back) =
            (Digit::declare(p, config.key), Portion::declare(p), LookBack::declare(p));
        scatter::expand(
            p.scope(),
            &mut p.group(),
            &mut buffers,
            &digit,
            &portion,
            &look_back,
            config,
        );
    })
}

#[cube]
fn scatter(
    group: &mut Group,
    buffers: &mut Buffers,
    digit: &Digit,
    portion: &Portion,
    look_back: &LookBack,
    #[comptime] config: Config,
) {
    let tile_items = comptime!(group.threads * config.items);
    let values_at = comptime!(tile_items * config.key.words as u32);
    group
        .wave
        .tile
        .reserve(comptime!(tile_items as usize * (config.key.words + config.value_words)));
    let thread = group.index();
    let has_digit = thread < DIGITS;

    // Find where each digit's run starts.
    let mut in_all = 0u32;
    let mut carried = 0u32;
    if has_digit {
        in_all = buffers.state.get(portion.histogram + thread);
        carried = buffers.state.get(portion.carry + thread);
    }
    let count = group.uniform(buffers.state.get(COUNT_WORD));
    let tiles =
        divide_up(min(count - min(count, portion.first_key), portion.most_keys), tile_items);
    let mut tickets = Tickets::new(&*group, &buffers.state, portion.counter, tiles);
    let run_start = group.prefix_sum(in_all) + carried;

    let mut tile = tickets.tile(group);
    while tile != NO_TILE {
        let share = Share::wave_striped(
            &*group,
            portion.first_key / tile_items + tile,
            count,
            config.items,
        );
        let keys = share.load(&buffers.keys);

        share.prefetch(&*group, &buffers.keys, count, config.prefetch);
        if buffers.values.len != 0 {
            share.prefetch(&*group, &buffers.values, count, config.prefetch);
        }
        let mut slots = digits_of(&share, &keys, digit);

        // Publish the counts first, so that ranking hides the time they take to be seen.
        let counts = group.count_digits(&slots, config.ranking);
        let count_here = counts.counts.word(0u32);
        look_back.publish(&*group, &buffers.state, tile, count_here, false);
        group.rank_digits(&mut slots, &counts, config.ranking);
        stage(group, &slots, &keys, 0u32);
        let values = load_values(&share, &buffers.values, config);

        let mut walk = Walk { tiles_left: select(has_digit, tile, 0u32), counted: 0u32 };
        loop {
            look_back.walk(&*group, &buffers.state, &mut walk, config.may_stall);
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
                    &buffers.state,
                    &buffers.keys,
                    digit,
                    late - 1,
                    first_key,
                    config.items,
                );
            }
        }
        look_back.publish(&*group, &buffers.state, tile, walk.counted + count_here, true);
        if has_digit {
            // The ranking is done with the counters, so they now turn a slot into an index.
            group.counters.set(thread, run_start + walk.counted - counts.first_slots.word(0u32));
            if tile == tiles - 1 {
                buffers
                    .state
                    .set(portion.carry + DIGITS + thread, carried + walk.counted + count_here);
            }
        }
        tickets.draw(&*group, &buffers.state);
        stage(group, &slots, &values, values_at);
        // The sorted tile and the digits' offsets are whole before any of it leaves.
        sync_cube();

        unload(&*group, buffers, digit, share.valid, config);
        tile = tickets.tile(group);
    }
}

/// Padding takes the greatest digit. It comes last in the tile, so it is ranked after every key.
#[cube]
fn digits_of(share: &Share, keys: &Registers, digit: &Digit) -> Registers {
    let mut digits = Registers::new(keys.len(), 1usize);
    #[unroll]
    for i in 0..keys.len() {
        digits.set_word(i, digit.of(keys.get(i)));
    }
    if !share.is_full() {
        #[unroll]
        for i in 0..keys.len() {
            let padded = select(share.is_real(i), digits.word(i), digit.mask);
            digits.set_word(i, padded);
        }
    }
    digits
}

#[cube]
fn load_values(share: &Share, view: &View, #[comptime] config: Config) -> Registers {
    if config.argsort {
        let mut values = Registers::new(config.items, 1usize);
        if view.len == 0 {
            #[unroll]
            for i in 0..config.items {
                values.set_word(i, share.index(i));
            }
        } else {
            let loaded = share.load(view);
            #[unroll]
            for i in 0..config.items {
                values.set(i, loaded.get(i));
            }
        }
        values
    } else {
        share.load(view)
    }
}

/// Puts each item in its slot of the group's tile, counted from word `first`.
#[cube]
fn stage(group: &mut Group, slots: &Registers, items: &Registers, #[comptime] first: u32) {
    let words = items.item_words();
    #[unroll]
    for i in 0..items.len() {
        group.wave.tile.store(slots.word(i) * comptime!(words as u32), first, items.get(i));
    }
}

/// Writes the first `valid` slots of the sorted tile, with neighbouring slots in neighbouring lanes.
#[cube]
fn unload(
    group: &Group,
    buffers: &mut Buffers,
    digit: &Digit,
    valid: u32,
    #[comptime] config: Config,
) {
    let thread = group.index();
    let reach = valid - min(valid, thread);
    let key_words = comptime!(config.key.words as u32);
    let value_words = comptime!(config.value_words as u32);
    #[unroll]
    for row in 0..config.items {
        let plus = comptime!(row * group.threads);
        let key = group.wave.tile.load(thread * key_words, plus * key_words, config.key.words);
        let values_at = comptime!(group.threads * config.items * key_words);
        let value = group.wave.tile.load(
            thread * value_words,
            values_at + plus * value_words,
            config.value_words,
        );
        let index = group.counters.get(digit.of(key)) + thread + plus;
        // The second bound holds even if the keys changed after they were counted.
        if plus < reach && index < buffers.keys.len {
            if comptime!(!config.argsort).runtime() || buffers.sorted_keys.len != 0 {
                buffers.sorted_keys.set(index, key);
            }
            buffers.sorted_values.set(index, value);
        }
    }
}
