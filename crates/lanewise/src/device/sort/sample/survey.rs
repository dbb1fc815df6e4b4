//! Planning a level: a group cuts a segment into tiles, and chooses its children from a sample.

use super::sampling::{self, Sample};
use super::spreads;
use super::tables::{Level, Runs, Segment, SegmentTile, Splitter, Tables, UNSORTED};
use crate::agent::count::{CallCount, divide_up};
use crate::agent::tile_counter::{COUNT_WORD, FIRST_FREE_WORD};
use crate::cube::*;
use crate::device::sort::block::bounds::Bounds;
use crate::device::sort::block::scale::{SPOT_PRECISION, Scale};
use crate::device::sort::radix::{KeyLayout, Radix};
use crate::group::{Group, Ranking};
use crate::memory::{Registers, View};
use crate::op::{Monoid, Sum, Words, is_below, wide, word_count};
use crate::plan::KernelArgs;

#[derive(Clone, Copy, Debug)]
pub(super) struct Config {
    pub key: KeyLayout,
    /// Whether the one segment is the input.
    pub is_root: bool,
    /// Whether a later kernel looks for keys that are in order already, if the sample is.
    pub checks_order: bool,
    pub threads: u32,
    /// Samples for each thread.
    pub samples: u32,
    /// The most that a level may have, which also number the children.
    pub cell_bits: u32,
    pub ranking: Ranking,
}

#[derive(CubeType, KernelArgs)]
pub(super) struct Inputs {
    pub keys: View,
    pub count: CallCount,
    pub radix: Radix,
    pub above: Level,
    pub level: Level,
    pub seed: u32,
    pub step_mask: u32,
}

/// Where a segment lies.
#[derive(CubeType)]
struct Place {
    segment: u32,
    first: u32,
    len: u32,
    first_tile: u32,
}

#[derive(CubeType, KernelArgs)]
pub(super) struct SurveyArgs {
    pub inputs: Inputs,
    pub tables: Tables,
    #[cube(comptime)]
    pub config: Config,
}

#[cube]
pub(super) fn survey(group: &mut Group, args: &mut SurveyArgs) {
    let config = comptime!(args.config);
    let (inputs, tables) = (&args.inputs, &mut args.tables);
    let (above, level) = (&inputs.above, &inputs.level);
    if config.is_root {
        let len = group.assume_uniform(inputs.count.get());
        // A word of these that changes later in this kernel is set by the same thread again.
        if group.index() < FIRST_FREE_WORD {
            let word =
                select(group.index() == COUNT_WORD, len, u32::cast_from(group.index() == UNSORTED));
            tables.state.set(group.index(), word);
        }
        if len > 0 {
            let place = Place { segment: 0u32, first: 0u32, len, first_tile: 0u32 };
            let sample = Sample::new(&*group, len, inputs.seed, inputs.step_mask, config.samples);
            choose_children(group, inputs, tables, &place, &sample, config);
        }
    } else {
        let segments = group.assume_uniform(tables.state.get(above.span_count));
        for segment in range_stepped(CUBE_POS_X, segments, CUBE_COUNT_X) {
            let runs = tables.get::<Runs>(above.spans, segment);
            let start = tables.state.get(above.starts + segment);
            let end = tables.state.get(above.starts + min(segment + 1, segments - 1));
            let len = group.assume_uniform(select(runs.children > 0, end - start, 0u32));
            if len > 0 {
                let tiles = divide_up(len, level.tile_items);
                if group.is_first() {
                    tables.state.raise(level.longest, tiles);
                }
                let first_tile = claim(group, &*tables, level.tile_count, tiles);
                let place = Place { segment, first: runs.first + start, len, first_tile };
                let seed = inputs.seed ^ (segment << 16);
                let mut sample = Sample::new(&*group, len, seed, inputs.step_mask, config.samples);
                walk_runs(group, inputs, tables, &place, runs, &mut sample);
                choose_children(group, inputs, tables, &place, &sample, config);
            } else if group.is_first() {
                let empty = Words::zeros(Words::count_of::<Segment>());
                tables.set::<Segment>(level.segments, segment, empty.item::<Segment>());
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

/// Writes a segment's tiles, and finds its sample among its runs. The group's tile holds where some
/// of the runs start, as many as the sample has keys.
#[cube]
fn walk_runs(
    group: &mut Group,
    inputs: &Inputs,
    tables: &mut Tables,
    place: &Place,
    runs: Runs,
    sample: &mut Sample,
) {
    let (above, tile_items) = (&inputs.above, inputs.level.tile_items);
    let items = sample.indices.len();
    let at_once = comptime!(group.threads * items);
    group.wave.tile.reserve(at_once as usize);
    let mut found = Registers::new(items, 2usize);
    let mut covered = 0u32;
    for first_row in range_stepped(0u32, group.assume_uniform(runs.rows), at_once.runtime()) {
        let mut starts = Registers::new(items, 1usize);
        #[unroll]
        for i in 0..items {
            starts.set_word(i, above.run(&*tables, runs, first_row + group.index() * items + i).1);
        }
        // The scan's barrier ends the searches among the last rows.
        let total =
            group.scan_blocked(&mut starts, true, comptime!(Monoid::of::<u32, Sum>())).word(0usize);
        #[unroll]
        for i in 0..items {
            group.wave.tile.store(group.index() * items, i, starts.get(i));
        }
        // The starts are all there before they are searched.
        sync_cube();

        if sample.indices.word(0u32) < covered + total
            && sample.indices.word(comptime!(items - 1)) >= covered
        {
            #[unroll]
            for i in 0..items {
                let position = sample.indices.word(i) - covered;
                let (row, within) = locate(&*group, position, at_once);
                let own = Words::two(first_row + row, within);
                found.set(i, Words::select(position < total, own, found.get(i)));
            }
        }
        let tiles = divide_up(covered + total, tile_items);
        for number in
            range_stepped(divide_up(covered, tile_items) + group.index(), tiles, group.size())
        {
            let position = number * tile_items;
            let (row, start) = locate(&*group, position - covered, at_once);
            let tile = SegmentTile {
                first: place.first + position,
                start,
                end: start + min(place.len - position, tile_items),
                runs: above.some_rows(runs, first_row + row, runs.rows - first_row - row),
            };
            tables.set::<SegmentTile>(inputs.level.tiles, place.first_tile + number, tile);
        }
        covered += total;
    }
    #[unroll]
    for i in 0..items {
        sample
            .indices
            .set_word(i, above.run(&*tables, runs, found.word(2 * i)).0 + found.word(2 * i + 1));
    }
}

/// The last of the tile's `rows` runs that starts by a position, and how far into it that is.
#[cube]
fn locate(group: &Group, position: u32, #[comptime] rows: u32) -> (u32, u32) {
    let mut row = 0u32;
    #[unroll]
    for halving in 1..comptime!(rows.ilog2() + 1) {
        let step = comptime!(rows >> halving);
        row += select(group.wave.tile.get_past(row, step) <= position, step, 0u32);
    }
    (row, position - group.wave.tile.get(row))
}

#[cube]
fn choose_children(
    group: &mut Group,
    inputs: &Inputs,
    tables: &mut Tables,
    place: &Place,
    sample: &Sample,
    #[comptime] config: Config,
) {
    let (level, thread, share) = (&inputs.level, group.index(), &sample.share);
    let (first_tile, tiles) = (place.first_tile, divide_up(place.len, level.tile_items));
    let mut radixes = Registers::new(config.samples, config.key.radix_words);
    #[unroll]
    for i in 0..config.samples {
        radixes.set(i, inputs.radix.of(inputs.keys.get(sample.indices.word(i))));
    }
    let bounds = Bounds::of(group, &radixes);
    if config.checks_order {
        let mut descents = 0u32;
        #[unroll]
        for i in 1..config.samples {
            descents += u32::cast_from(is_below(radixes.get(i), radixes.get(i - 1)));
        }
        let voters = group.count_bits(descents != 0);
        if thread == UNSORTED {
            tables.state.set(UNSORTED, voters);
        }
    }

    // Find the cheapest way to divide the keys.
    let mut children = child_count(level, place.len, level.child_len, share.valid, &bounds);
    let mut scale = Scale::onto_children(&bounds, children);
    let is_even =
        sampling::spreads_evenly(group, &scale, &radixes, share, children, config.cell_bits);
    let mut spreads = 0u32;
    if !is_even {
        children = child_count(level, place.len, level.uneven_len, share.valid, &bounds);
        scale = Scale::new(&bounds, u32::MAX.runtime(), SPOT_PRECISION);
        let mut spots = Registers::new(config.samples, 1usize);
        #[unroll]
        for i in 0..config.samples {
            spots.set_word(i, scale.apply(radixes.get(i)));
        }
        spreads = spreads::fit(
            group,
            tables,
            level,
            place.segment,
            share,
            &mut spots,
            children,
            config.cell_bits,
        );
        scale.factor = select(spreads > 0, scale.factor, 0u32);
    }

    let spans = children / level.span_children + 1;
    let mut first_span = 0u32;
    if comptime!(!config.is_root) {
        first_span = claim(group, &*tables, level.span_count, spans);
    } else if thread == level.span_count {
        tables.state.set(level.span_count, spans);
    }
    let first_child = first_span * level.span_children;
    for child in range_stepped(thread, spans * level.span_children, group.size()) {
        tables.state.set(level.starts + first_child + child, 0u32);
        if child % level.span_children == 0 {
            let cell = level.offsets + first_tile * level.row_stride + child * level.child_stride;
            let own = min(children - child, level.span_children);
            let span = Runs { first: place.first, cell, children: own, rows: tiles };
            tables.set::<Runs>(level.spans, first_span + child / level.span_children, span);
        }
    }

    if thread == 0 {
        let record = Segment {
            index: place.segment,
            first_tile,
            tiles,
            first_child,
            children,
            spreads,
            scale,
        };
        tables.set::<Segment>(level.segments, place.segment, record);
    }
    if !is_even && spreads == 0 {
        let table = level.splitters + first_child * comptime!(word_count::<Splitter>() as u32);
        sampling::write_splitters(
            group,
            tables,
            table,
            sample,
            &radixes,
            &bounds,
            children,
            level.tile_items,
            config.ranking,
        );
    }
}

/// A range with a few values too few for the children gets a child for each value.
#[cube]
fn child_count(level: &Level, len: u32, child_len: u32, samples: u32, bounds: &Bounds) -> u32 {
    let wanted = min(divide_up(len, child_len), min(level.max_children, samples));
    let range = wide::subtract(bounds.high, bounds.low);
    let values = select(wide::width(range) < 32, range.word(0usize) + 1, u32::MAX);
    select(values < wanted && 4 * values >= wanted, values, wanted)
}
