//! Planning a level: a group cuts a segment into tiles, and chooses its children from a sample.

use super::split::Scale;
use super::tables::{Level, Runs, Segment, Splitter, Tables, Tile, packed};
use crate::cube::*;
use crate::device::count::{CallCount, divide_up};
use crate::device::sort::radix::{KeyLayout, Radix};
use crate::device::sort::wide;
use crate::device::tickets::{COUNT_WORD, FIRST_FREE_WORD};
use crate::group::Group;
use crate::memory::{Registers, View};
use crate::op::{Comparator, Words, word_count};
use crate::plan::{Capabilities, Kernel};
use crate::wave::Network;

#[derive(Clone, Copy, Debug)]
pub(super) struct Config {
    pub key: KeyLayout,
    /// Whether the one segment is the input.
    pub is_root: bool,
    /// Samples for each thread.
    pub samples: u32,
    pub child_bits: u32,
}

#[derive(CubeType)]
struct Inputs {
    keys: View,
    count: CallCount,
    radix: Radix,
    above: Level,
    level: Level,
    seed: u32,
}

/// One random position in each of `len` stretches of `step` items.
#[derive(CubeType)]
struct Sample {
    len: u32,
    step: u32,
    seed: u32,
}

/// Slots: keys, count, tables. Constants: radix, the level above, this level, seed.
pub(super) fn kernel(threads: u32, config: Config, capabilities: &Capabilities) -> Kernel {
    Kernel::new("survey", (threads, 1), capabilities, config, |p, &config| {
        let inputs = InputsExpand {
            keys: p.view(config.key.item_words),
            count: CallCount::declare(p),
            radix: Radix::declare(p, config.key),
            above: Level::declare(p),
            level: Level::declare(p),
            seed: p.constant(),
        };
        let mut tables = Tables::declare(p);
        survey::expand(p.scope(), &mut p.group(), &inputs, &mut tables, config);
    })
}

#[cube]
fn survey(group: &mut Group, inputs: &Inputs, tables: &mut Tables, #[comptime] config: Config) {
    let (above, level) = (&inputs.above, &inputs.level);
    let most_samples = comptime!(group.threads * config.samples);
    group.wave.tile.reserve(most_samples as usize);
    if config.is_root {
        let len = group.agreed(inputs.count.get());
        let tiles = divide_up(len, level.tile_items);
        if group.index() < FIRST_FREE_WORD && group.index() != level.span_count {
            let word = select(group.index() == level.tile_count, tiles, 0u32);
            tables.state.set(group.index(), select(group.index() == COUNT_WORD, len, word));
        }
        if len > 0 {
            let sample = Sample::new(len, inputs.seed, most_samples);
            let runs = Runs { first: 0u32, cell: level.offsets, children: 0u32, rows: tiles };
            choose_children(group, inputs, tables, 0u32, len, runs, &sample, config);
        } else if group.is_first() {
            tables.state.set(level.span_count, 0u32);
        }
    } else {
        let segments = group.agreed(tables.state.get(above.span_count));
        for segment in range_stepped(CUBE_POS_X, segments, CUBE_COUNT_X) {
            let source = tables.get::<Runs>(above.spans, segment);
            let start = tables.state.get(above.starts + segment);
            let end = tables.state.get(above.starts + segment + 1);
            let len = group.agreed(select(source.children > 0, end - start, 0u32));
            if len > 0 {
                let tiles = divide_up(len, level.tile_items);
                let first_tile = claim(group, &*tables, level.tile_count, tiles);
                let cell = level.offsets + first_tile * level.stride();
                let runs = Runs { first: source.first + start, cell, children: 0u32, rows: tiles };
                let sample = Sample::new(len, inputs.seed + segment * most_samples, most_samples);
                let tile = Tile {
                    segment,
                    number: first_tile,
                    first: runs.first,
                    skip: 0u32,
                    runs: source,
                };
                walk_runs(group, inputs, tables, tile, &sample);
                choose_children(group, inputs, tables, segment, len, runs, &sample, config);
            }
        }
    }
}

/// Takes `amount` numbers from a counter of the state, and returns the first. This is a barrier.
#[cube]
fn claim(group: &mut Group, tables: &Tables, counter: u32, amount: u32) -> u32 {
    let mut first = 0u32;
    if group.is_first() {
        first = tables.state.add(counter, amount);
    }
    group.uniform(first)
}

#[cube]
impl Sample {
    fn new(items: u32, seed: u32, #[comptime] most: u32) -> Sample {
        let step = divide_up(items, most);
        Sample { len: items / step, step, seed }
    }

    fn position(&self, number: u32) -> u32 {
        let mixed = (self.seed + number) * 0x9e37_79b1u32;
        let mixed = (mixed ^ (mixed >> 15)) * 0x85eb_ca6bu32;
        number * self.step + (mixed ^ (mixed >> 13)) % self.step
    }
}

/// Writes a segment's tiles, and leaves the indices of its sample in the group's tile. `whole` is
/// the segment as if it were one tile, with the number of its first among all tiles.
#[cube]
fn walk_runs(
    group: &mut Group,
    inputs: &Inputs,
    tables: &mut Tables,
    whole: Tile,
    sample: &Sample,
) {
    let (above, level) = (&inputs.above, &inputs.level);
    let mut covered = 0u32;
    for first_row in range_stepped(0u32, group.agreed(whole.runs.rows), group.size()) {
        let row = first_row + group.index();
        let (first, run_len) = above.run(&*tables, whole.runs, row);
        let sums = group.exclusive_scan::<u32, crate::op::Sum>(run_len);
        let start = covered + sums.value;
        covered += sums.total;
        if run_len > 0 {
            let last = start + run_len - 1;
            for number in start / sample.step..min(last / sample.step + 1, sample.len) {
                let within = sample.position(number) - start;
                if within < run_len {
                    group.wave.tile.set(number, first + within);
                }
            }
            for number in divide_up(start, level.tile_items)..last / level.tile_items + 1 {
                let position = number * level.tile_items;
                let tile = Tile {
                    segment: whole.segment,
                    number,
                    first: whole.first + position,
                    skip: position - start,
                    runs: above.some_rows(whole.runs, row, whole.runs.rows - row),
                };
                tables.set::<Tile>(level.tiles, whole.number + number, tile);
            }
        }
    }
    // The sample's indices are all there before they are read.
    sync_cube();
}

/// `runs` are the rows that the segment's tiles will have.
#[cube]
#[allow(clippy::too_many_arguments)]
fn choose_children(
    group: &mut Group,
    inputs: &Inputs,
    tables: &mut Tables,
    segment: u32,
    len: u32,
    runs: Runs,
    sample: &Sample,
    #[comptime] config: Config,
) {
    let (level, thread) = (&inputs.level, group.index());
    let mut radixes = Registers::new(config.samples, config.key.radix_words);
    #[unroll]
    for i in 0..config.samples {
        let number = min(thread + group.size() * i, sample.len - 1);
        let index =
            if config.is_root { sample.position(number) } else { group.wave.tile.get(number) };
        radixes.set(i, inputs.radix.of(inputs.keys.get(index)));
    }
    let (low, high) = wide::extremes(group, &radixes);

    // A range with a few values too few for the children gets a child for each value.
    let wanted = min(divide_up(len, level.child_len), min(level.most_children, sample.len));
    let range = wide::subtract(high, low);
    let values = select(wide::width(range) < 32, range.word(0usize) + 1, u32::MAX);
    let children = select(values < wanted && 4 * values >= wanted, values, wanted);

    let spans = children / level.span_children + 1;
    let mut first_span = 0u32;
    if comptime!(!config.is_root) {
        first_span = claim(group, &*tables, level.span_count, spans);
    } else if thread == 0 {
        tables.state.set(level.span_count, spans);
    }
    let first_child = first_span * level.span_children;
    for child in range_stepped(thread, spans * level.span_children, group.size()) {
        tables.state.set(level.starts + first_child + child, 0u32);
        if child % level.span_children == 0 {
            let own = min(children - child, level.span_children);
            let span =
                Runs { first: runs.first, cell: runs.cell + child, children: own, rows: runs.rows };
            tables.set::<Runs>(level.spans, first_span + child / level.span_children, span);
        }
    }

    let scale = Scale::onto_children(low, high, children);
    let is_even = spreads_evenly(group, &scale, &radixes, sample.len, children, config);
    if thread == 0 {
        let (factor, shift) = (select(is_even, scale.factor, 0u32), scale.shift);
        let record =
            Segment { first_child, children, factor, shift, low: packed(low), high: packed(high) };
        tables.set::<Segment>(level.segments, segment, record);
    }
    if !is_even {
        let table = level.splitters + first_child * comptime!(word_count::<Splitter>() as u32);
        write_splitters(group, tables, table, &radixes, sample, children, level.tile_items);
    }
}

/// Whether the sample's counts by child are as even as chance would leave those of even keys.
#[cube]
fn spreads_evenly(
    group: &mut Group,
    scale: &Scale,
    radixes: &Registers,
    samples: u32,
    children: u32,
    #[comptime] config: Config,
) -> bool {
    let thread = group.index();
    group.counters.clear(thread, comptime!(group.threads), comptime!(1u32 << config.child_bits));
    #[unroll]
    for i in 0..config.samples {
        if thread + group.size() * i < samples {
            group.counters.add(scale.child(radixes.get(i)), 1u32);
        }
    }
    // The counts are complete before they are judged.
    sync_cube();

    // Two tests at five standard deviations: of each count, and of the sum of their squared errors.
    let mean = samples as f32 / children as f32;
    let most_error = children as f32 + 5.0 * (2.0 * children as f32).sqrt();
    let mut error = 0.0f32;
    for child in range_stepped(thread, children, group.size()) {
        let excess = group.counters.get(child) as f32 - mean;
        let is_crowded = excess > 5.0 * mean.sqrt() + 3.0;
        error += select(is_crowded, 2.0 * most_error, excess * excess / mean);
    }
    let error = group.sum(error);
    group.agreed(u32::cast_from(error <= most_error)) != 0
}

/// Ties go by position, so the children are of a size however often a key repeats.
#[cube]
fn write_splitters(
    group: &mut Group,
    tables: &mut Tables,
    table: u32,
    radixes: &Registers,
    sample: &Sample,
    children: u32,
    tile_items: u32,
) {
    let len = radixes.len();
    let words = radixes.item_words();
    let mut sorted = Registers::new(len, comptime!(words + 1));
    #[unroll]
    for i in 0..len {
        let number = group.index() + group.size() * i;
        let radix = Words::select(number < sample.len, radixes.get(i), Words::ones(words));
        sorted.set(i, Words::one(number).followed_by(radix));
    }
    let members = group.members();
    let network = comptime!(Network { order: Comparator::unsigned(), is_partial: false });
    group.wave.bitonic_sort(&members, &mut sorted, u32::MAX.runtime(), network);
    #[unroll]
    for i in 0..len {
        let rank = group.index() * len + i;
        let child = divide_up(rank * children, sample.len);
        if child < children && child * sample.len / children == rank {
            let position = sorted.get(i).word(0usize) * sample.step;
            let tile = (position / (tile_items / 2) + 1) / 2;
            tables.set::<Splitter>(
                table,
                child,
                Splitter { radix: packed(sorted.get(i).skip(1usize)), tile },
            );
        }
    }
}
