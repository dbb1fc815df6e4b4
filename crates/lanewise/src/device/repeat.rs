//! Run-length decoding: sum the lengths, and let each place of the output search for its run.

use super::count::{CallCount, divide_up};
use super::select::tally;
use super::tile::Share;
use super::{Scan, Shape, Tally};
use crate::Result;
use crate::cube::*;
use crate::group::Group;
use crate::memory::{Registers, View};
use crate::op::{Operator, word_count};
use crate::plan::{
    Argument, Capabilities, Extent, Grid, InnerCount, Kernel, Operation, Plan, Slot, Step,
};
use bytemuck::Pod;
use std::marker::PhantomData;

/// It is not measured.
const SHAPE: Shape = Shape::new(256, 8, 1, 1056);

/// Writes each item as many times as its length says, which decodes what
/// [`Unique::with_lengths`](super::Unique::with_lengths) encodes, and writes a [`Tally`].
///
/// - The count is that of the runs. A length may be zero. An item is plain data of 4 to 64 bytes.
/// - What does not fit the output is dropped, and the tally says so; it counts up to `u32::MAX`.
/// - Nothing past the last run is written. No output may overlap another buffer.
/// - Scratch is a word for each run, and that of a scan.
#[derive(Clone, Copy, Debug)]
pub struct Repeat<T> {
    runs: usize,
    item: PhantomData<fn(T)>,
}

#[derive(CubeType)]
struct Buffers {
    items: View,
    ends: View,
    output: View,
    tally: View,
}

struct SaturatingSum;

#[cube]
impl Operator<u32> for SaturatingSum {
    const IDENTITY: u32 = 0;

    fn combine(left: u32, right: u32) -> u32 {
        left + min(right, !left)
    }
}

impl<T: Pod> Repeat<T> {
    /// For up to `runs` runs.
    pub fn new(runs: usize) -> Self {
        const { assert!(size_of::<T>() > 0, "an item has a size") };
        Self { runs, item: PhantomData }
    }
}

impl<T> Operation for Repeat<T> {
    fn plan(&self, capabilities: &Capabilities) -> Result<Plan> {
        let mut plan = Plan::new("repeat", self.runs, capabilities)?;
        let words = word_count::<T>();
        let items = plan.argument(Argument::input("items", words))?;
        let lengths = plan.argument(Argument::input("lengths", 1))?;
        let output = plan.argument(Argument::output("output", words, Extent::Whole))?;
        let tally =
            plan.argument(Argument::output("tally", word_count::<Tally>(), Extent::Exactly(1)))?;

        let ends = plan.reserve(plan.capacity.into())?;
        plan.run(&Scan::new(self.runs, SaturatingSum), &[lengths, ends], InnerCount::OfCall, &[])?;
        let shape = SHAPE.fitted(capabilities, 1, |_| 0);
        let kernel = Kernel::new("repeat", shape.bounds(), capabilities, words, |p, &words| {
            let (items, ends, output) = (p.view(words), p.view(1), p.view(words));
            let mut buffers =
                BuffersExpand { items, ends, output, tally: p.view(word_count::<Tally>()) };
            let runs = CallCount::declare(p);
            repeat::expand(p.scope(), &mut p.group(), &mut buffers, &runs);
        });
        let slots = vec![items, ends, output, tally, Slot::Count];
        plan.launches.push(Step::new(
            kernel,
            slots,
            Vec::new(),
            Grid::fixed(shape.groups, capabilities),
        ));
        Ok(plan)
    }
}

/// The run of each place, all of which are in the runs from `first` to `last`.
#[cube]
fn runs_of(ends: &View, places: &Registers, first: u32, last: u32) -> Registers {
    let mut runs = Registers::new(places.len(), 1usize);
    #[unroll]
    for i in 0..places.len() {
        runs.set_word(i, first);
    }
    let mut others = last - first;
    while others > 0 {
        let step = others - others / 2;
        #[unroll]
        for i in 0..places.len() {
            let run = runs.word(i);
            let is_past = ends.get(run + step - 1).word(0usize) <= places.word(i);
            runs.set_word(i, select(is_past, run + step, run));
        }
        others -= step;
    }
    runs
}

#[cube]
fn repeat(group: &mut Group, buffers: &mut Buffers, runs: &CallCount) {
    let runs = runs.get();
    let needed = select(runs > 0, buffers.ends.get_checked(runs - 1).word(0usize), 0u32);
    if CUBE_POS_X == 0 && group.is_first() {
        buffers.tally.set(0u32, tally(needed, buffers.output.len));
    }
    let count = group.agreed(min(needed, buffers.output.len));
    let tile_items = comptime!(group.threads * SHAPE.items);
    let tiles = divide_up(count, tile_items);
    let stretch = min(divide_up(tiles, CUBE_COUNT_X), group.size() - 1);
    group.wave.tile.reserve(comptime!(group.threads as usize));
    for first in range_stepped(CUBE_POS_X * stretch, tiles, CUBE_COUNT_X * stretch) {
        // A search through all runs is slow, so those for a stretch of tiles are made side by side.
        let thread = group.index();
        if thread <= stretch {
            let mut place = Registers::new(1u32, 1usize);
            place.set_word(
                0u32,
                select(first + thread < tiles, (first + thread) * tile_items, count - 1),
            );
            group.wave.tile.set(thread, runs_of(&buffers.ends, &place, 0u32, runs - 1).word(0u32));
        }
        // Each tile's first run is there before it is read.
        sync_cube();
        for tile in 0..min(stretch, tiles - first) {
            let share = Share::striped(&*group, first + tile, count, SHAPE.items, 1u32);
            let mut places = Registers::new(SHAPE.items, 1usize);
            #[unroll]
            for i in 0..SHAPE.items {
                places.set_word(i, share.index(i));
            }
            let found = runs_of(
                &buffers.ends,
                &places,
                group.wave.tile.get(tile),
                group.wave.tile.get(tile + 1),
            );
            let mut items = Registers::new(SHAPE.items, comptime!(buffers.items.item_words));
            #[unroll]
            for i in 0..SHAPE.items {
                items.set(i, buffers.items.get(found.word(i)));
            }
            share.store(&mut buffers.output, &items);
        }
        // The first runs are read before those of the next stretch replace them.
        sync_cube();
    }
}
