//! The plan of a sort: its state, and the route of the data from pass to pass.

use super::digit::{Digit, KeyLayout};
use super::look_back::{LookBack, MOST_KEYS};
use super::scatter::Portion;
use super::{Settings, histogram, scatter, tuning};
use crate::Result;
use crate::device::copy;
use crate::device::tickets::{FIRST_FREE_WORD, StateSize};
use crate::group::DIGITS;
use crate::op::KeyKind;
use crate::plan::{Argument, Capabilities, Extent, Nested, Plan, Slot, Step, When};

/// The state holds a histogram for each pass, then each pass's carries, then a ticket counter for
/// each launch, then the words of the look-back.
pub(super) const HISTOGRAMS: u32 = FIRST_FREE_WORD;

/// Keys and their values.
type Pair = [Slot; 2];

pub(super) fn plan(settings: &Settings, capabilities: &Capabilities) -> Result<Plan> {
    let mut plan = Plan::new("sort", settings.capacity, capabilities)?;
    let digits = Digit::passes(settings)?;
    let passes = digits.len() as u32;
    let key = KeyLayout { words: settings.key_words, is_float: settings.kind == KeyKind::Float };
    let (shape, ranking) = tuning::scatter(settings, plan.capacity, capabilities)?;
    let route = Route::declare(&mut plan, settings)?;

    // A test with forced stalls also gets short portions, which otherwise start at 2^30 keys.
    let portion_tiles = if capabilities.forced_stalls { 24 } else { MOST_KEYS / shape.tile() };
    let portion_keys = portion_tiles * shape.tile();
    let portions = plan.capacity.div_ceil(portion_keys).max(1);
    let carries = HISTOGRAMS + passes * DIGITS;
    let counters = carries + passes * (portions + 1) * DIGITS;
    let size = StateSize {
        fixed_words: (counters + passes * portions).next_multiple_of(DIGITS),
        tile_words: DIGITS,
        tile_items: shape.tile(),
    };
    let state = plan.reserve(size.words(plan.capacity))?;
    plan.launches.push(size.begin(state, capabilities));

    let (counting, copies) = tuning::histogram(key, passes, plan.capacity, capabilities);
    plan.launches.push(Step {
        kernel: histogram::kernel(counting, copies, key, passes, capabilities),
        slots: vec![route.input[0], state],
        constants: digits.concat(),
        grid: counting.grid(capabilities),
        when: When::Always,
        nested: Nested::NONE,
    });

    let config = scatter::Config {
        items: shape.items,
        prefetch: shape.prefetch,
        key,
        value_words: settings.value_words,
        argsort: settings.argsort,
        ranking,
        may_stall: !capabilities.forward_progress,
    };
    let kernel = scatter::kernel(shape, config, capabilities);
    let push_passes = |plan: &mut Plan, stops: Vec<Pair>, when| {
        for (pass, (digit, hop)) in (0..).zip(digits.iter().zip(stops.windows(2))) {
            for index in 0..portions {
                let portion = Portion {
                    first_key: index * portion_keys,
                    most_keys: portion_keys,
                    counter: counters + pass * portions + index,
                    histogram: HISTOGRAMS + pass * DIGITS,
                    carry: carries + (pass * (portions + 1) + index) * DIGITS,
                };
                let first_word = size.fixed_words + index * portion_tiles * DIGITS;
                let look_back =
                    LookBack::constants(first_word, pass as usize, capabilities.forced_stalls);
                plan.launches.push(Step {
                    kernel: kernel.clone(),
                    slots: vec![hop[0][0], hop[1][0], hop[0][1], hop[1][1], state],
                    constants: [&digit[..], &portion.constants(), &look_back].concat(),
                    grid: shape.grid(capabilities),
                    when,
                    nested: Nested::NONE,
                });
            }
        }
    };

    if passes.is_multiple_of(2) || settings.argsort {
        push_passes(&mut plan, route.stops(passes, true), When::Always);
    } else {
        // In place, the first pass cannot write the output; so the last ends in the spare.
        push_passes(&mut plan, route.stops(passes, true), When::Apart);
        push_passes(&mut plan, route.stops(passes, false), When::InPlace);
        for (i, words) in [settings.key_words, settings.value_words].into_iter().enumerate() {
            if words > 0 {
                let slots = [route.spare[i], route.output[i], state];
                plan.launches.push(copy::launch(slots, words, When::InPlace, capabilities));
            }
        }
    }
    Ok(plan)
}

/// Passes write to `output` and `spare` in turn.
struct Route {
    input: Pair,
    output: Pair,
    spare: Pair,
    /// `output`, less what the caller does not want.
    last: Pair,
}

impl Route {
    fn declare(plan: &mut Plan, settings: &Settings) -> Result<Self> {
        let Settings { key_words, value_words, .. } = *settings;
        let copy_of =
            |plan: &mut Plan, words: usize| plan.reserve(u64::from(plan.capacity) * words as u64);
        let keys = plan.argument(Argument::input("keys", key_words))?;
        let (input, output, last);
        if settings.argsort {
            let indices = plan.argument(Argument::output("indices", 1, Extent::Count))?;
            input = [keys, Slot::Empty];
            output = [copy_of(plan, key_words)?, indices];
            last = [Slot::Empty, indices];
        } else {
            let sorted_keys = plan.argument(Argument::replacing("sorted keys", key_words, keys))?;
            let (mut values, mut sorted_values) = (Slot::Empty, Slot::Empty);
            if value_words > 0 {
                values = plan.argument(Argument::input("values", value_words))?;
                sorted_values =
                    plan.argument(Argument::replacing("sorted values", value_words, values))?;
            }
            input = [keys, values];
            output = [sorted_keys, sorted_values];
            last = output;
        }
        let spare = [copy_of(plan, key_words)?, copy_of(plan, value_words)?];
        Ok(Self { input, output, spare, last })
    }

    /// Where the data lies before the first pass, and after each.
    fn stops(&self, passes: u32, ends_in_output: bool) -> Vec<Pair> {
        let after = |pass: u32| match passes - pass + u32::from(!ends_in_output) {
            0 => self.last,
            hops_left if hops_left.is_multiple_of(2) => self.output,
            _ => self.spare,
        };
        std::iter::once(self.input).chain((1..=passes).map(after)).collect()
    }
}
