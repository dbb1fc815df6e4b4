//! The best few keys, in one read of them all and two short sorts.
//!
//! A row is cut into blocks. The `k` blocks whose best keys are best hold all of the row's `k` best
//! keys, so only their keys, the *candidates*, need sorting. Stable sorts settle every tie.

mod kernels;

use super::sort::radix::KeyLayout;
use super::{Argsort, Select, Sort, Tally, segments};
use crate::Result;
use crate::agent::count::CallCount;
use crate::memory::View;
use crate::op::numpy::Ties;
use crate::op::{RadixKey, word_count};
use crate::plan::{BufferSpec, Capabilities, Extent, Grid, InnerCount, Operation, Plan, Slot};
use crate::runtime::{Prepared, record};
use kernels::{
    BLOCKS_A_GROUP, BestsArgs, CandidateArgs, FlagArgs, ResultArgs, Rows, TEAM, THREADS,
    best_of_blocks, copy_chosen, flag_leaders, write_results,
};
use std::marker::PhantomData;

const BOUNDS: (u32, u32) = (THREADS, 1);
const MAX_BLOCK: u32 = 512;
const MAX_GROUPS: u32 = 8192;
/// Fewer keys than this are sorted whole, which takes fewer launches.
const MIN_KEYS_FOR_BLOCKS: u32 = 1 << 19;

/// Finds the `k` largest or smallest keys and their indices, best first.
///
/// - Keys are ordered as a [`Sort`] orders them, so a positive NaN is the largest. Ties go to the
///   lowest index.
/// - Where there are fewer than `k` keys, it writes them all and nothing more.
/// - With [`rows`](Self::rows), each row gets its own, and indices count from the row's start.
/// - No output may overlap another buffer. Scratch is at most that of an argsort of 4-byte or
///   wider keys and its indices,
///   and far less where `k` is under a 64th of half a million keys or more.
///
/// ```
/// # use lanewise::prelude::*;
/// # let gpu = Gpu::open()?;
/// let top = gpu.prepare(TopK::<u32>::largest(1000, 3))?;
/// let (keys, mut best, mut indices) = (gpu.upload(&[4, 9, 4, 9])?, gpu.buffer(3)?, gpu.buffer(3)?);
/// gpu.submit(|commands| top.record(commands, &keys, &mut best, &mut indices, 4))?;
/// assert_eq!(gpu.download(&indices)?, [1, 3, 0]);
/// # Ok::<(), lanewise::Error>(())
/// ```
#[doc(alias("DeviceTopK"))]
#[derive(Clone, Copy, Debug)]
pub struct TopK<K> {
    capacity: usize,
    k: usize,
    is_largest: bool,
    ties: Ties,
    row_len: Option<usize>,
    key: PhantomData<fn(K)>,
}

impl<K: RadixKey> TopK<K> {
    /// The `k` largest of up to `capacity` keys.
    pub fn largest(capacity: usize, k: usize) -> Self {
        Self { capacity, k, is_largest: true, ties: Ties::None, row_len: None, key: PhantomData }
    }

    /// The `k` smallest of up to `capacity` keys.
    pub fn smallest(capacity: usize, k: usize) -> Self {
        Self { is_largest: false, ..Self::largest(capacity, k) }
    }

    /// Ranks floats as [`Sort::numpy_order`] does, so that every NaN is the largest.
    pub fn numpy_order(self) -> Self {
        Self { ties: Ties::numpy::<K>(), ..self }
    }

    /// Takes the keys as rows of this length. A call's count is then that of its rows.
    pub fn rows(self, len: usize) -> Self {
        Self { row_len: Some(len), ..self }
    }

    /// The count of a call on this many keys, and the number of its results.
    pub(crate) fn count_and_results(&self, keys: usize) -> Result<(usize, usize)> {
        let Some(len) = self.row_len else { return Ok((keys, self.k.min(keys))) };
        let rows = segments::whole_rows(keys, len)?;
        Ok((rows, rows * self.k.min(len)))
    }
}

/// Adds the launches of a top-k to its plan.
struct Planner {
    plan: Plan,
    /// The most rows; `None` for one whose length is the count.
    rows: Option<u32>,
    /// The row's length, or 0.
    row_len: u32,
    k: u32,
    block_len: u32,
}

impl Planner {
    fn given(&self) -> Rows {
        Rows {
            count: CallCount::first(),
            row_len: self.row_len,
            k: self.k,
            block_len: self.block_len,
        }
    }

    fn grid(&self, items: u32, items_per_group: u32) -> Grid {
        Grid::fixed(items.div_ceil(items_per_group).min(MAX_GROUPS), &self.plan.capabilities)
    }

    /// Sorts each row of `len` keys. `count` is for the case of one row.
    fn argsort<K>(
        &mut self,
        sort: Argsort<K>,
        keys: Slot,
        len: u32,
        count: InnerCount,
    ) -> Result<Slot> {
        let items = len * self.rows.unwrap_or(1);
        let order = self.plan.reserve(items.into())?;
        if let Some(rows) = self.rows {
            let mut sort = sort.segmented(rows as usize);
            sort.longest = len;
            self.plan.run(
                &sort,
                &[("keys", keys), ("indices", order), ("offsets", Slot::Empty)],
                InnerCount::OfCall,
                &segments::params(items, 0, len),
            )?;
        } else {
            self.plan.run(&sort, &[("keys", keys), ("indices", order)], count, &[])?;
        }
        Ok(order)
    }

    /// The chosen blocks and the order of their keys, for radixes of type `R`.
    fn order_candidates<R: RadixKey>(
        &mut self,
        keys: Slot,
        key: KeyLayout,
        len: u32,
    ) -> Result<[Slot; 2]> {
        let (k, block_len, rows) = (self.k, self.block_len, self.rows.unwrap_or(1));
        let (keys, words) = (|| View::of_bytes(keys, key.item_bytes()), key.radix_words as u64);
        let sort = |len: u32| Sort::<R>::new((rows * len) as usize).indices();

        let blocks = len.div_ceil(block_len);
        let k = k.min(blocks);
        let (bests, counts) =
            (self.plan.reserve(u64::from(rows * blocks) * words)?, self.plan.reserve(2)?);
        let [block_count, candidate_count] =
            [0, 1].map(|word| InnerCount::Word(self.plan.part(counts, word, 1)));
        let args = BestsArgs {
            rows: self.given(),
            keys: keys(),
            bests: View::of(bests, key.radix_words),
            counts: View::of(counts, 2),
            key,
        };
        let grid = self.grid(rows * blocks, BLOCKS_A_GROUP);
        self.plan.launch("find bests", best_of_blocks::expand, args, BOUNDS, grid);
        let order = self.argsort(sort(blocks), bests, blocks, block_count)?;

        // The chosen blocks keep their own order, which the last sort then keeps among equal keys.
        let (flags, chosen) = (bests, self.plan.reserve((rows * k).into())?);
        let tally = self.plan.reserve(word_count::<Tally>() as u64)?;
        let args =
            FlagArgs { rows: self.given(), order: View::of(order, 1), flags: View::of(flags, 1) };
        let grid = self.grid(rows * blocks, THREADS);
        self.plan.launch("flag blocks", flag_leaders::expand, args, BOUNDS, grid);
        let select = Select::<u32>::flagged((rows * blocks) as usize).indices();
        self.plan.run(
            &select,
            &[("flags", flags), ("indices", chosen), ("tally", tally)],
            block_count,
            &[],
        )?;

        let in_row = k * block_len;
        let candidates = self.plan.reserve(u64::from(rows * in_row) * words)?;
        let args = CandidateArgs {
            rows: self.given(),
            keys: keys(),
            chosen: View::of(chosen, 1),
            candidates: View::of(candidates, key.radix_words),
            key,
        };
        let grid = self.grid(rows * in_row, THREADS);
        self.plan.launch("collect candidates", copy_chosen::expand, args, BOUNDS, grid);
        Ok([chosen, self.argsort(sort(in_row), candidates, in_row, candidate_count)?])
    }
}

impl<K: RadixKey> Operation for TopK<K> {
    fn plan(&self, capabilities: &Capabilities) -> Result<Plan> {
        segments::checked_row_len(self.capacity, self.row_len.unwrap_or(1))?;
        let len = self.row_len.unwrap_or(self.capacity);
        let rows = self.row_len.map(|len| self.capacity / len);
        let (len, k) = (len as u32, self.k.min(len) as u32);
        let mut plan = Plan::new("top-k", rows.unwrap_or(self.capacity), capabilities)?;
        let (keys, results) = match rows {
            Some(_) => (Extent::Times(len.into()), Extent::Times(k.into())),
            None => (Extent::Count, Extent::CountUpTo(k.into())),
        };
        let key =
            KeyLayout { descending: self.is_largest, ties: self.ties, ..KeyLayout::of::<K>() };
        let keys = plan
            .argument(BufferSpec::input("keys", 0).of_bytes(key.item_bytes()).with_extent(keys))?;
        let best =
            plan.argument(BufferSpec::output("best keys", 0, results).of_bytes(key.item_bytes()))?;
        let indices = plan.argument(BufferSpec::output("indices", 1, results))?;

        let tuned_keys = capabilities.tuning_for(self.capacity as u32);
        let tuned_len = if rows.is_some() { len } else { tuned_keys };
        let wanted = self.k.clamp(1, tuned_len.max(1) as usize) as u32;
        // The blocks and the candidates are then about as many.
        let block_len = (tuned_len / wanted).isqrt().next_power_of_two().clamp(TEAM, MAX_BLOCK);
        let row_len = if rows.is_some() { len } else { 0 };
        let mut planner =
            Planner { plan, rows: rows.map(|rows| rows as u32), row_len, k, block_len };
        let [chosen, order] =
            if tuned_keys < MIN_KEYS_FOR_BLOCKS || wanted > tuned_len / block_len / 2 {
                let sort = Sort::<K>::new(len as usize * rows.unwrap_or(1));
                let sort = if self.is_largest { sort.descending() } else { sort };
                let sort = if self.ties == Ties::None { sort } else { sort.numpy_order() };
                [Slot::Empty, planner.argsort(sort.indices(), keys, len, InnerCount::OfCall)?]
            } else if key.radix_words == 1 {
                planner.order_candidates::<u32>(keys, key, len)?
            } else {
                planner.order_candidates::<u64>(keys, key, len)?
            };
        let args = ResultArgs {
            rows: planner.given(),
            keys: View::of_bytes(keys, key.item_bytes()),
            chosen: View::of(chosen, 1),
            order: View::of(order, 1),
            best: View::of_bytes(best, key.item_bytes()),
            indices: View::of(indices, 1),
        };
        let grid = planner.grid(k * planner.rows.unwrap_or(1), THREADS);
        planner.plan.launch("take best", write_results::expand, args, BOUNDS, grid);
        Ok(planner.plan)
    }
}

impl<K> Prepared<TopK<K>> {
    record! {
        /// Writes the best of the first `count` keys, or of each of the first `count` rows.
        record(keys: Input<K>, best: Output<K> as "best keys", indices: Output<u32>)
    }
}
