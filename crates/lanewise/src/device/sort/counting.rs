//! The counting sort, for keys alone of 8 or 16 bits. Equal keys cannot be told apart, so none need
//! move: one read counts each value, and one write lays down as many of it.

use super::Settings;
use super::radix::Radix;
use super::route::Route;
use crate::Result;
use crate::agent::count::{CallCount, divide_up};
use crate::agent::search::Search;
use crate::agent::shape::{Shape, Table, Tier, look_up};
use crate::agent::tile::Share;
use crate::agent::tile_counter::clear;
use crate::cube::*;
use crate::group::Group;
use crate::memory::{State, View};
use crate::op::Words;
use crate::plan::{Capabilities, Grid, KernelArgs, Plan};

/// With fewer keys than this for each value, clearing and summing the counts outweighs a pass by digit.
const MIN_KEYS_A_VALUE: u32 = 64;
/// Each part of the values reads every key. With more parts, two passes by digit read less.
const MAX_PARTS: u32 = 16;

/// The first two tiers have run on an H100, but none is tuned.
const COUNTING: &Table = &[
    (Tier::Warps, 1 << 22, Shape::new(1024, 32, 1, 132)),
    (Tier::Warps, 0, Shape::new(256, 16, 2, 528)),
    (Tier::Desktop, 1 << 22, Shape::new(1024, 16, 1, 264)),
    (Tier::Desktop, 0, Shape::new(256, 16, 1, 528)),
    (Tier::Portable, 0, Shape::new(256, 16, 1, 512)),
];
const FILLING: Shape = Shape::new(256, 32, 4, 4096);

/// How the keys are counted.
#[derive(Clone, Copy, Debug)]
pub(super) struct Counting {
    shape: Shape,
    bits: u32,
    /// A group counts the values of one part, which are all that its shared memory holds.
    part_bits: u32,
}

impl Counting {
    /// `None` where another method is needed, or is faster.
    pub fn choose(settings: &Settings, capacity: u32, capabilities: &Capabilities) -> Option<Self> {
        let key = settings.key.by_bits(&settings.bits);
        let is_possible = key.bits <= 16 && key.is_reversible() && settings.value_words == 0;
        let shape = look_up(COUNTING, capabilities, capacity).fitted(capabilities, 1, |_| 0);
        let room = (capabilities.shared_bytes / 4)
            .saturating_sub(shape.collective_words(capabilities.waves, 1));
        let counting = Self { shape, bits: key.bits, part_bits: room.max(1).ilog2().min(key.bits) };
        let pays = || {
            capabilities.tuning_for(capacity) >= MIN_KEYS_A_VALUE << key.bits
                && counting.parts() <= MAX_PARTS.min(capabilities.groups)
        };
        (is_possible && settings.shape.is_none() && pays()).then_some(counting)
    }

    fn parts(self) -> u32 {
        1 << (self.bits - self.part_bits)
    }

    pub fn plan(self, plan: &mut Plan, settings: &Settings, route: &Route) -> Result<()> {
        let capabilities = &plan.capabilities.clone();
        let values = 1 << self.bits;
        let (counts, ends) = (plan.reserve(values.into())?, plan.reserve(values.into())?);
        clear(plan, counts, values, 0);

        let (count, radix) = (CallCount::first, settings.key.radix(settings.bits.clone()));
        let keys = settings.keys(route.input[0]);
        let args =
            CountArgs { keys, count: count(), counts: State::of(counts), radix, config: self };
        let teams = (self.shape.grid(capabilities).groups(plan.capacity) / self.parts()).max(1);
        let grid = Grid::fixed(teams * self.parts(), capabilities);
        plan.launch("count values", count_values::expand, args, self.shape.bounds(), grid);

        let threads = values.min(1 << self.shape.threads.ilog2());
        let args = SumArgs { counts: View::of(counts, 1), ends: View::of(ends, 1), values };
        plan.launch(
            "sum counts",
            sum_counts::expand,
            args,
            (threads, 1),
            Grid::fixed(values / threads, capabilities),
        );

        let shape = Shape { threads: FILLING.threads.min(threads), ..FILLING };
        let args = FillArgs {
            keys: settings.keys(route.output[0]),
            count: count(),
            ends: View::of(ends, 1),
            radix,
        };
        plan.launch("fill", fill::expand, args, shape.bounds(), shape.grid(capabilities));
        Ok(())
    }
}

#[derive(CubeType, KernelArgs)]
struct CountArgs {
    keys: View,
    count: CallCount,
    counts: State,
    radix: Radix,
    #[cube(comptime)]
    config: Counting,
}

/// Neighbouring groups count different parts of the same tiles, so all but one read from the cache.
#[cube]
fn count_values(group: &mut Group, args: &mut CountArgs) {
    let config = comptime!(args.config);
    let values = comptime!(1u32 << config.part_bits);
    let count = group.assume_uniform(args.count.get());
    let (first_tile, tiles) = (CUBE_POS_X / config.parts(), divide_up(count, config.shape.tile()));
    let least = (CUBE_POS_X - first_tile * config.parts()) * values;
    if first_tile < tiles {
        for value in range_stepped(group.index(), values.runtime(), group.size()) {
            group.counters.set(value, 0u32);
        }
        group.counters.reserve(values);
        // Every counter is zero before any thread adds to it.
        sync_cube();
        for tile in range_stepped(first_tile, tiles, CUBE_COUNT_X / config.parts()) {
            let share = Share::striped(&*group, tile, count, config.shape.items, 1u32);
            let keys = share.load(&args.keys);
            #[unroll]
            for i in 0..keys.len() {
                let value = (args.radix.digit(keys.get(i)) >> comptime!(32 - config.bits)) - least;
                let is_real = share.is_real(i);
                if value < values && is_real {
                    group.counters.add(value, 1u32);
                }
            }
        }
        // The counts are complete before they leave.
        sync_cube();
        for value in range_stepped(group.index(), values.runtime(), group.size()) {
            let own = group.counters.get(value);
            if own != 0 {
                args.counts.add(least + value, own);
            }
        }
    }
}

#[derive(CubeType, KernelArgs)]
struct SumArgs {
    counts: View,
    /// Where each value's keys end.
    ends: View,
    values: u32,
}

/// A thread has a value. The counts are few, so each group sums those before its own for itself.
#[cube]
fn sum_counts(group: &mut Group, args: &mut SumArgs) {
    for own_row in range_stepped(CUBE_POS_X, args.values / group.size(), CUBE_COUNT_X) {
        let mut earlier = 0u32;
        for row in 0..own_row {
            earlier += args.counts.word(row * group.size() + group.index());
        }
        let value = own_row * group.size() + group.index();
        let own = args.counts.word(value);
        let end = group.sum(earlier) + group.prefix_sum(own) + own;
        args.ends.set(value, Words::one(end));
    }
}

#[derive(CubeType, KernelArgs)]
struct FillArgs {
    keys: View,
    count: CallCount,
    ends: View,
    radix: Radix,
}

/// A thread searches for a position's value only once it has passed the end of the last one's keys.
#[cube]
fn fill(group: &mut Group, args: &mut FillArgs) {
    let spare_bits = comptime!(32 - args.radix.key.bits);
    let last = comptime!(u32::MAX >> spare_bits);
    let count = group.assume_uniform(args.count.get());
    for tile in range_stepped(
        CUBE_POS_X,
        divide_up(count, comptime!(group.threads * FILLING.items)),
        CUBE_COUNT_X,
    ) {
        let share = Share::wave_striped(&*group, tile, count, FILLING.items);
        let mut next = 0u32;
        let mut end = 0u32;
        let mut key = 0u32;
        for row in 0..FILLING.items.runtime() {
            let position = share.position(0u32) + row * group.wave.width;
            let index = share.first + position;
            if position < share.valid {
                if index >= end {
                    // The next value is the likeliest.
                    let mut search = Search::starting_at(next, last.runtime(), next);
                    while search.goes_on() {
                        search.narrow(args.ends.word(search.probe) <= index);
                    }
                    next = min(search.low + 1, last);
                    end = args.ends.word(search.low);
                    key = args.radix.item(Words::one(search.low << spare_bits)).word(0usize)
                        >> spare_bits;
                }
                args.keys.set(index, Words::one(key));
            }
        }
    }
}
