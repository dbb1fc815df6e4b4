//! Binning: count each bin, lay the bins out, and place each item.

mod gather;
mod layout;
mod record;
mod tiles;
mod tuning;

pub use record::Bins;

use super::{IdMap, Scan, Sort};
use crate::agent::gather::SHAPE as GATHER;
use crate::agent::tile_counter::{FIRST_FREE_WORD, StateSize};
use crate::cube::{cubecl, item};
use crate::memory::{State, View};
use crate::op::{Sum, word_count};
use crate::plan::{BufferSpec, Capabilities, Extent, InnerCount, Operation, Plan, Slot};
use crate::{Error, Result};
use bytemuck::Pod;
use std::marker::PhantomData;
use tiles::{Pass, Task};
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
/// # use lanewise::{buffers::Binned, prelude::*};
/// # let gpu = Gpu::open()?;
/// let bin = gpu.prepare(Bin::new(1000, 3))?;
/// let (keys, mut list) = (gpu.upload(&[2, 0, 2, 1])?, gpu.buffer(4)?);
/// let (mut table, mut active, mut summary) = (gpu.buffer(3)?, gpu.buffer(3)?, gpu.buffer(1)?);
/// let bins = Binned { list: &mut list, table: &mut table, active: &mut active, summary: &mut summary };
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
#[item]
#[derive(Debug, Default, PartialEq, Eq)]
pub struct BinInfo {
    /// The groups in `x`, `y` and `z`.
    pub dispatch: [u32; 3],
    /// Where its items start in the list.
    pub offset: u32,
    /// How many of its items are in the list.
    pub count: u32,
}

/// A bin that is not empty.
#[item]
#[derive(Debug, Default, PartialEq, Eq)]
pub struct ActiveBin {
    /// Its number.
    pub bin: u32,
    /// The groups of the bins before it, for covering all bins in one dispatch.
    pub first_group: u32,
}

/// The totals of a binning.
#[item]
#[derive(Debug, Default, PartialEq, Eq)]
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

/// The slots of a [`Bins`].
#[derive(Clone, Copy)]
pub(crate) struct Outputs {
    pub list: Slot,
    pub table: Slot,
    pub active: Slot,
    pub summary: Slot,
}

impl Outputs {
    /// The buffers of a binning within another plan.
    pub fn with(self, inputs: &[(&'static str, Slot)]) -> Vec<(&'static str, Slot)> {
        let Self { list, table, active, summary } = self;
        [inputs, &[("list", list), ("table", table), ("active bins", active), ("summary", summary)]]
            .concat()
    }
}

impl Settings {
    /// Declares the arguments that [`Bins`] holds.
    pub fn outputs(&self, plan: &mut Plan) -> Result<Outputs> {
        Error::check_limit("the number of bins", self.bins.into(), MAX_BINS.into())?;
        if self.bins == 0 || self.items_per_group == 0 {
            return Err(Error::Invalid(
                "a binning has at least one bin, and one item for each group".into(),
            ));
        }
        let each_bin = Extent::Exactly(self.bins.into());
        let mut output =
            |name, words, extent| plan.argument(BufferSpec::output(name, words, extent));
        Ok(Outputs {
            list: output("list", self.item_words.max(1), Extent::AtMostCount)?,
            table: output("table", word_count::<BinInfo>(), each_bin)?,
            active: output("active bins", word_count::<ActiveBin>(), each_bin)?,
            summary: output("summary", word_count::<BinSummary>(), Extent::Exactly(1))?,
        })
    }

    fn plan(&self, capabilities: &Capabilities) -> Result<Plan> {
        let mut plan = Plan::new("bin", self.capacity, capabilities)?;
        let keys = plan.argument(BufferSpec::input("keys", 1))?;
        let items = match self.item_words {
            0 => Slot::Empty,
            words => plan.argument(BufferSpec::input("items", words))?,
        };
        let outputs = self.outputs(&mut plan)?;
        let size = StateSize::fixed(COUNTERS + self.bins + 1);
        let state = plan.reserve(size.words(plan.capacity))?;
        size.begin(&mut plan, state);

        let (design, none) = (Design::new(self, capabilities), Slot::Empty);
        let counting =
            Pass { task: Task::Count, keys, items: none, output: none, by_tile: none, state };
        let placing = Pass { task: Task::Place, items, output: outputs.list, ..counting };
        let count_and_lay_out = |plan: &mut Plan, pass| {
            tiles::launch(plan, self, design, pass);
            layout::launch(plan, self, state, outputs);
        };
        if design.is_stable {
            let len = u64::from(self.bins) * u64::from(plan.capacity.div_ceil(design.shape.tile()));
            let [counts, offsets] = [plan.reserve(len)?, plan.reserve(len)?];
            count_and_lay_out(&mut plan, Pass { by_tile: counts, ..counting });
            let count = InnerCount::Word(plan.part(state, OFFSET_COUNT, 1));
            plan.run(
                &Scan::<u32>::new(len as usize, Sum).exclusive(),
                &[("input", counts), ("output", offsets)],
                count,
                &[],
            )?;
            tiles::launch(&mut plan, self, design, Pass { by_tile: offsets, ..placing });
        } else if self.is_stable {
            // Keys that are no bin's become one more bin, which the sort puts last.
            let [clamped, order] =
                [plan.reserve(plan.capacity.into())?, plan.reserve(plan.capacity.into())?];
            count_and_lay_out(
                &mut plan,
                Pass { task: Task::CountAndClamp, output: clamped, ..counting },
            );
            let sort = Sort::<u32>::new(self.capacity).bits(0..self.bins.ilog2() + 1).indices();
            plan.run(&sort, &[("keys", clamped), ("indices", order)], InnerCount::OfCall, &[])?;
            let args = gather::GatherArgs {
                order: View::of(order, 1),
                items: View::of(items, self.item_words),
                list: View::of(outputs.list, self.item_words.max(1)),
                state: State::of(state),
                bins: self.bins,
            };
            plan.launch(
                "gather_bins",
                gather::fill_list::expand,
                args,
                GATHER.bounds(),
                GATHER.grid(capabilities),
            );
        } else {
            count_and_lay_out(&mut plan, counting);
            tiles::launch(&mut plan, self, design, placing);
        }
        Ok(plan)
    }
}
