//! Binning: count each bin, lay the bins out, and place each item.

mod gather;
mod layout;
mod tiles;
mod tuning;

use super::{IdMap, Scan, Sort};
use crate::agent::tile_counter::{FIRST_FREE_WORD, StateSize};
use crate::backend::{Output, Span};
use crate::op::{Sum, word_count};
use crate::plan::{Argument, Capabilities, Extent, InnerCount, Operation, Plan, Slot};
use crate::{Error, Result};
use bytemuck::{Pod, Zeroable};
use std::marker::PhantomData;
use tiles::Task;
use tuning::Design;

pub(crate) const MAX_BINS: u32 = 1 << 16;
/// The state has a counter for each bin, then one for the items that are in none.
const COUNTERS: u32 = FIRST_FREE_WORD;
/// The word of the state that holds the number of bins times the number of tiles.
const OFFSET_COUNT: u32 = 1;

/// Groups items by a `u32` key: a dense list for each bin, with indirect-dispatch arguments.
///
/// - It lists the items' indices, unless [`items`](Self::items) asks for the items.
/// - A bin keeps its items in order, unless [`unordered`](Self::unordered) allows any.
/// - An item whose key is no bin's is left out, and counted in the summary.
/// - The list may be shorter than the count. What does not fit is dropped, and the summary says so.
/// - No output may overlap another buffer.
/// - Scratch is a word for each bin. In order, it is also up to a word for each item with fewer
///   than 256 bins, and up to six with more.
///
/// ```
/// # use lanewise::prelude::*;
/// # let gpu = Gpu::open()?;
/// let bin = gpu.prepare(Bin::new(1000, 3))?;
/// let (keys, mut list) = (gpu.upload(&[2, 0, 2, 1])?, gpu.buffer(4)?);
/// let (mut table, mut active, mut summary) = (gpu.buffer(3)?, gpu.buffer(3)?, gpu.buffer(1)?);
/// let bins = lanewise::device::Bins::new(&mut list, &mut table, &mut active, &mut summary);
/// gpu.submit(|commands| bin.record(commands, &keys, bins, 4))?;
/// assert_eq!(gpu.download(&list)?, [1, 3, 0, 2]);
/// assert_eq!(gpu.download(&table)?[2].count, 2);
/// # Ok::<(), lanewise::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Bin<T = super::IndicesOnly> {
    pub(super) settings: Settings,
    items: PhantomData<fn(T)>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Settings {
    pub capacity: usize,
    pub bins: u32,
    /// Zero lists indices.
    pub item_words: usize,
    pub is_stable: bool,
    pub items_per_group: u32,
    /// The keys' layout, if their rows have gaps between them.
    pub rows: Option<IdMap>,
}

/// One bin. Its first three words are the arguments of an indirect dispatch over its items, laid
/// out as [`IndirectArgs::dispatch`](super::IndirectArgs::dispatch) says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct BinInfo {
    /// The groups in `x`, `y` and `z`.
    pub dispatch: [u32; 3],
    /// Where its items start in the list.
    pub offset: u32,
    /// How many of its items are in the list.
    pub count: u32,
}

/// A bin that is not empty.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct ActiveBin {
    /// Its number.
    pub bin: u32,
    /// The groups of the bins before it, for covering all bins in one dispatch.
    pub first_group: u32,
}

/// The totals of a binning.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct BinSummary {
    /// The bins that are not empty.
    pub active_bins: u32,
    /// The groups of all bins.
    pub groups: u32,
    /// The items that have a bin: the room that the list needs.
    pub needed: u32,
    /// The items whose key is no bin's.
    pub out_of_range: u32,
    /// 1 if the list was too short, else 0.
    pub overflowed: u32,
}

/// The outputs of a binning.
pub struct Bins<'a, T = u32>([Span<'a>; 4], PhantomData<T>);

impl<'a, T> Bins<'a, T> {
    /// `table` and `active` have room for every bin. Only the active bins' entries are written.
    pub fn new(
        list: impl Into<Output<'a, T>>,
        table: impl Into<Output<'a, BinInfo>>,
        active: impl Into<Output<'a, ActiveBin>>,
        summary: impl Into<Output<'a, BinSummary>>,
    ) -> Self {
        Self([list.into().0, table.into().0, active.into().0, summary.into().0], PhantomData)
    }

    pub(crate) fn after<const N: usize>(self, inputs: [Span<'a>; N]) -> Vec<Option<Span<'a>>> {
        inputs.into_iter().chain(self.0).map(Some).collect()
    }
}

impl Bin {
    /// Sorts up to `capacity` items into 1 to 65,536 bins.
    pub fn new(capacity: usize, bins: u32) -> Self {
        Self::with(Settings {
            capacity,
            bins,
            item_words: 0,
            is_stable: true,
            items_per_group: 64,
            rows: None,
        })
    }

    /// Lists the items themselves: any plain data of 4 to 64 bytes.
    pub fn items<T: Pod>(self) -> Bin<T> {
        const { assert!(size_of::<T>() > 0, "an item has a size") };
        Bin::with(Settings { item_words: word_count::<T>(), ..self.settings })
    }
}

impl<T> Bin<T> {
    pub(super) fn with(settings: Settings) -> Self {
        Self { settings, items: PhantomData }
    }

    /// Lets each bin's items come in any order, which may differ from call to call. It is faster.
    pub fn unordered(self) -> Self {
        Self::with(Settings { is_stable: false, ..self.settings })
    }

    /// How many items one group of the caller's dispatch covers. The default is 64.
    pub fn items_per_group(self, items_per_group: u32) -> Self {
        Self::with(Settings { items_per_group, ..self.settings })
    }
}

impl<T> Operation for Bin<T> {
    fn plan(&self, capabilities: &Capabilities) -> Result<Plan> {
        self.settings.plan(capabilities)
    }
}

impl Settings {
    /// Declares the arguments that [`Bins`] holds.
    pub fn outputs(&self, plan: &mut Plan) -> Result<[Slot; 4]> {
        Error::check_limit("the number of bins", self.bins.into(), MAX_BINS.into())?;
        if self.bins == 0 || self.items_per_group == 0 {
            return Err(Error::Invalid(
                "a binning has at least one bin, and one item for each group".into(),
            ));
        }
        let each_bin = Extent::Exactly(self.bins.into());
        Ok([
            plan.argument(Argument::output("list", self.item_words.max(1), Extent::AtMostCount))?,
            plan.argument(Argument::output("table", word_count::<BinInfo>(), each_bin))?,
            plan.argument(Argument::output("active bins", word_count::<ActiveBin>(), each_bin))?,
            plan.argument(Argument::output(
                "summary",
                word_count::<BinSummary>(),
                Extent::Exactly(1),
            ))?,
        ])
    }

    fn plan(&self, capabilities: &Capabilities) -> Result<Plan> {
        let mut plan = Plan::new("bin", self.capacity, capabilities)?;
        let keys = plan.argument(Argument::input("keys", 1))?;
        let items = match self.item_words {
            0 => Slot::Empty,
            words => plan.argument(Argument::input("items", words))?,
        };
        let outputs @ [list, ..] = self.outputs(&mut plan)?;
        let size = StateSize::fixed(COUNTERS + self.bins + 1);
        let state = plan.reserve(size.words(plan.capacity))?;
        plan.launches.push(size.begin(state, capabilities));

        let lay_out = layout::step(self, state, outputs, capabilities);
        let design = Design::new(self, capabilities);
        let pass = |task, [items, output, by_tile]: [Slot; 3]| {
            tiles::step(self, design, task, [keys, items, output, by_tile, state], capabilities)
        };
        if design.is_stable {
            let len = u64::from(self.bins) * u64::from(plan.capacity.div_ceil(design.shape.tile()));
            let [counts, offsets] = [plan.reserve(len)?, plan.reserve(len)?];
            plan.launches.extend([pass(Task::Count, [Slot::Empty, Slot::Empty, counts]), lay_out]);
            let count = InnerCount::Word(plan.part(state, OFFSET_COUNT, 1));
            plan.run(
                &Scan::<u32>::new(len as usize, Sum).exclusive(),
                &[counts, offsets],
                count,
                &[],
            )?;
            plan.launches.push(pass(Task::Place, [items, list, offsets]));
        } else if self.is_stable {
            // Keys that are no bin's become one more bin, which the sort puts last.
            let [clamped, order] =
                [plan.reserve(plan.capacity.into())?, plan.reserve(plan.capacity.into())?];
            plan.launches
                .extend([pass(Task::CountAndClamp, [Slot::Empty, clamped, Slot::Empty]), lay_out]);
            let sort = Sort::<u32>::new(self.capacity).bits(0..self.bins.ilog2() + 1).indices();
            plan.run(&sort, &[clamped, order], InnerCount::OfCall, &[])?;
            plan.launches.push(gather::step(self, [order, items, list, state], capabilities));
        } else {
            let place = pass(Task::Place, [items, list, Slot::Empty]);
            plan.launches.extend([pass(Task::Count, [Slot::Empty; 3]), lay_out, place]);
        }
        Ok(plan)
    }
}
