//! Many binary searches in one sorted buffer.

mod kernels;

use super::sort::radix::Radix;
use super::sort::{Settings, Sort};
use crate::Result;
use crate::agent::count::{CallCount, SECOND_BOUND};
use crate::agent::shape::{Shape, Table, Tier, look_up};
use crate::memory::View;
use crate::plan::{BufferSpec, Capabilities, Extent, Grid, Operation, Plan, Slot};
use crate::runtime::{Commands, Count, Input, Output, Prepared};
use crate::wave::MAX_WIDTH;
use kernels::{Buffers, Config, FAN_BITS, IndexArgs, SearchArgs, build_index, level_start, search};
use std::marker::PhantomData;

/// A thread's searches run side by side. The first two tiers are measured on an H100.
const SHAPES: &Table = &[
    (Tier::Warps, 1 << 21, Shape::new(1024, 1, 1, 132)),
    (Tier::Warps, 0, Shape::new(256, 2, 6, 792)),
    (Tier::Desktop, 1 << 21, Shape::new(512, 1, 1, 528)),
    (Tier::Desktop, 0, Shape::new(256, 1, 1, 1056)),
    (Tier::Portable, 0, Shape::new(256, 2, 1, 1024)),
];
const PIVOT_WORDS_A_THREAD: u32 = 16;
/// Building an index is worth its launch from this many keys, and as many queries.
const MIN_INDEXED: u32 = 1 << 18;

/// Finds where each of many keys belongs among sorted ones. It is made by
/// [`Sort::lower_bounds`](super::Sort::lower_bounds) or [`upper_bounds`](super::Sort::upper_bounds).
///
/// - The sorted keys and the queries each have a count. The capacity is that of the queries.
/// - Keys that are not sorted give some positions, and no access out of bounds.
/// - The output may not overlap another buffer. Scratch is at most a twelfth of the sorted keys.
///
/// ```
/// # use lanewise::prelude::*;
/// # let gpu = Gpu::open()?;
/// let search = gpu.prepare(Sort::<u32>::new(1000).lower_bounds(100))?;
/// let (sorted, queries) = (gpu.upload(&[1, 5, 5, 8])?, gpu.upload(&[5, 9])?);
/// let mut positions = gpu.buffer(2)?;
/// gpu.submit(|commands| search.record(commands, &sorted, &queries, &mut positions, (4, 2)))?;
/// assert_eq!(gpu.download(&positions)?, [1, 4]);
/// # Ok::<(), lanewise::Error>(())
/// ```
#[doc(alias("lower_bound", "upper_bound", "searchsorted"))]
#[derive(Clone, Debug)]
pub struct Bounds<K> {
    settings: Settings,
    queries: usize,
    is_upper: bool,
    key: PhantomData<fn(K)>,
}

impl<K> Sort<K> {
    /// Finds, for each of up to `queries` keys, how many sorted keys come before it.
    pub fn lower_bounds(self, queries: usize) -> Bounds<K> {
        Bounds::new(self.settings, queries, false)
    }

    /// Finds, for each of up to `queries` keys, how many sorted keys do not come after it.
    pub fn upper_bounds(self, queries: usize) -> Bounds<K> {
        Bounds::new(self.settings, queries, true)
    }
}

impl<K> Bounds<K> {
    fn new(settings: Settings, queries: usize, is_upper: bool) -> Self {
        Self { settings, queries, is_upper, key: PhantomData }
    }
}

impl<K> Operation for Bounds<K> {
    fn plan(&self, capabilities: &Capabilities) -> Result<Plan> {
        let mut plan = Plan::new("bounds", self.queries, capabilities)?;
        self.settings.check(&plan)?;
        let radix @ Radix { key, .. } = self.settings.compared();
        let keys = |name| BufferSpec::input(name, 0).of_bytes(key.item_bytes());
        let extent = Extent::Given { param: SECOND_BOUND, most: self.settings.capacity as u64 };
        let sorted = plan.argument(keys("sorted keys").with_extent(extent))?;
        let queries = plan.argument(keys("queries"))?;
        let positions = plan.argument(BufferSpec::output("positions", 1, Extent::Count))?;
        let (len, capacity) =
            (CallCount::declare_second(&mut plan)?, self.settings.capacity as u32);

        let mut index = Slot::Empty;
        if capabilities.tuning_for(capacity.min(plan.capacity)) >= MIN_INDEXED
            && key.item_bytes() >= 4
        {
            let entries = level_start(capacity, 1) + (capacity >> FAN_BITS);
            index = plan.reserve(u64::from(entries) * key.item_words as u64)?;
            let args = IndexArgs {
                sorted: self.settings.keys(sorted),
                index: View::of(index, key.item_words),
                len: CallCount::second(Some(len)),
                count: CallCount::first(),
            };
            let grid = Grid::fixed((entries / MAX_WIDTH).min(8192), capabilities);
            plan.launch("index keys", build_index::expand, args, (MAX_WIDTH, 1), grid);
        }
        let shape = self
            .settings
            .shape
            .unwrap_or(look_up(SHAPES, capabilities, plan.capacity).fitted(capabilities, 1, |_| 0));
        let shape = shape.checked(capabilities, MAX_WIDTH, 1)?;
        let pivot_words = (PIVOT_WORDS_A_THREAD * shape.threads)
            .min((capabilities.shared_bytes / 4).saturating_sub(64));
        let config = Config {
            key,
            pivot_bits: (pivot_words / key.item_words as u32).max(2).ilog2(),
            items: shape.items,
            is_upper: self.is_upper,
        };
        let buffers = Buffers {
            sorted: self.settings.keys(sorted),
            index: View::of(index, key.item_words),
            queries: self.settings.keys(queries),
            positions: View::of(positions, 1),
        };
        let args = SearchArgs {
            buffers,
            len: CallCount::second(Some(len)),
            count: CallCount::first(),
            radix,
            config,
        };
        plan.launch("bounds", search::expand, args, shape.bounds(), shape.grid(capabilities));
        Ok(plan)
    }
}

impl<K> Prepared<Bounds<K>> {
    /// Writes a position for each query. `counts` are of the sorted keys and of the queries.
    pub fn record<'a>(
        &self,
        commands: impl Into<Commands<'a>>,
        sorted: impl Into<Input<'a, K>>,
        queries: impl Into<Input<'a, K>>,
        positions: impl Into<Output<'a, u32>>,
        counts: (impl Into<Count<'a>>, impl Into<Count<'a>>),
    ) -> Result<()> {
        let buffers = vec![
            ("sorted keys", sorted.into().0),
            ("queries", queries.into().0),
            ("positions", positions.into().0),
        ];
        let len = counts.0.into();
        let bound = len.most(self.plan.max_param(SECOND_BOUND));
        self.run_with_two_counts(commands.into(), buffers, [counts.1.into(), len], bound, bound)
    }
}
