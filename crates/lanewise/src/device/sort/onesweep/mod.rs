//! The LSD radix sort, for keys of few bits: one read to count every digit, then one pass for each,
//! lowest first. It is from Adinets and Merrill, "Onesweep: A Faster Least Significant Digit Radix
//! Sort for GPUs", 2022.

mod histogram;
mod look_back;
mod scatter;
mod tuning;

use super::Settings;
use super::route::{Pair, Route};
use crate::Result;
use crate::agent::copy;
use crate::agent::tile_counter::{FIRST_FREE_WORD, StateSize};
use crate::group::{DIGIT_BITS, DIGITS};
use crate::memory::State;
use crate::plan::{Capabilities, Plan, When, sequence};
use histogram::{CountArgs, count_digits};
use look_back::{DigitLookBack, MAX_KEYS};
use scatter::{Portion, ScatterArgs};

/// With more bits than this, splitting into buckets takes fewer passes.
pub(super) const MAX_BITS: usize = 2 * DIGIT_BITS as usize;

/// The tables of fewer tiles are too small to be worth another launch.
const MIN_PORTION_TILES: u32 = 32;

/// The state holds a histogram for each pass, then each pass's carries, then a tile counter for
/// each launch, then the words of the look-back.
const HISTOGRAMS: u32 = FIRST_FREE_WORD;

pub(super) fn plan(
    plan: &mut Plan,
    settings: &Settings,
    route: &Route,
    capabilities: &Capabilities,
) -> Result<()> {
    let (key, bits) = (settings.key.by_digit(), &settings.bits);
    // A pass by no bits still moves the keys to the output.
    let digits: Vec<_> = (bits.start..bits.end.max(bits.start + 1))
        .step_by(DIGIT_BITS as usize)
        .map(|low| key.radix(low..bits.end.min(low + DIGIT_BITS)))
        .collect();
    let passes = digits.len() as u32;
    let (shape, ranking) = tuning::scatter(settings, plan.capacity, capabilities)?;

    // A test with forced stalls also gets short portions, which otherwise start at 2^30 keys.
    let mut portion_tiles = if capabilities.forced_stalls { 24 } else { MAX_KEYS / shape.tile() };
    // Small tiles of bytes would have tables of more than a third of their size. So the portions of
    // such a pass take the same words in turn.
    let tile_bytes = shape.tile() * (key.item_bytes() as u32 + 4 * settings.value_words as u32);
    let turns = if passes == 1 { (3 * 4 * DIGITS).div_ceil(tile_bytes) } else { 1 };
    if turns > 1 {
        let tiles = plan.capacity.div_ceil(shape.tile());
        portion_tiles = portion_tiles.min(tiles.div_ceil(turns).max(MIN_PORTION_TILES));
    }
    let portion_keys = portion_tiles * shape.tile();
    let portions = plan.capacity.div_ceil(portion_keys).max(1);
    let carries = HISTOGRAMS + passes * DIGITS;
    let counters = carries + passes * (portions + 1) * DIGITS;
    let size = StateSize {
        fixed_words: (counters + passes * portions).next_multiple_of(DIGITS),
        tile_words: DIGITS,
        tile_items: shape.tile(),
    };
    let state = plan.reserve(size.words(if turns > 1 {
        portion_keys.min(plan.capacity)
    } else {
        plan.capacity
    }))?;
    size.begin(plan, state);

    let (counting, copies) = tuning::histogram(key, passes, plan.capacity, capabilities);
    let args = CountArgs {
        keys: settings.keys(route.input[0]).with_quads(true),
        state: State::of(state),
        digits: sequence(digits.clone()),
        config: histogram::Config { items: counting.items, key, passes, copies },
    };
    plan.launch(
        "histogram",
        count_digits::expand,
        args,
        counting.bounds(),
        counting.grid(capabilities),
    );

    let config = scatter::Config {
        items: shape.items,
        prefetch: shape.prefetch,
        key,
        value_words: settings.value_words,
        argsort: settings.argsort,
        ranking,
        may_stall: !capabilities.forward_progress,
    };
    let push_passes = |plan: &mut Plan, stops: Vec<Pair>, when| {
        for (pass, (&digit, hop)) in (0..).zip(digits.iter().zip(stops.windows(2))) {
            for index in 0..portions {
                let portion = Portion {
                    first_key: index * portion_keys,
                    max_keys: portion_keys,
                    counter: counters + pass * portions + index,
                    histogram: HISTOGRAMS + pass * DIGITS,
                    carry: carries + (pass * (portions + 1) + index) * DIGITS,
                };
                let (turn, first_tile) =
                    if turns > 1 { (index, 0) } else { (pass, index * portion_tiles) };
                let first_word = size.fixed_words + first_tile * DIGITS;
                let args = ScatterArgs {
                    from: settings.pairs(hop[0]),
                    to: settings.pairs(hop[1]),
                    state: State::of(state),
                    digit,
                    portion,
                    look_back: DigitLookBack::new(first_word, turn, capabilities.forced_stalls),
                    config,
                };
                plan.launch(
                    "scatter",
                    scatter::scatter::expand,
                    args,
                    shape.bounds(),
                    shape.grid(capabilities),
                )
                .when(when);
            }
        }
    };

    if passes.is_multiple_of(2) || settings.argsort {
        push_passes(plan, route.stops(passes, true), When::Always);
    } else {
        // In place, the first pass cannot write the output; so the last ends in the spare.
        push_passes(plan, route.stops(passes, true), When::Apart);
        push_passes(plan, route.stops(passes, false), When::InPlace);
        for (i, bytes) in
            [key.item_bytes(), 4 * settings.value_words as u64].into_iter().enumerate()
        {
            if bytes > 0 {
                copy::launch(plan, route.spare[i], route.output[i], state, bytes)
                    .when(When::InPlace);
            }
        }
    }
    Ok(())
}
