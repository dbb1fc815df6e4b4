//! Histograms. The host works out the exact key at which each bin starts, and kernels only compare.

mod edges;
mod guess;
mod kernel;

pub use edges::Edge;

use super::sort::radix::KeyLayout;
use super::{Shape, segments};
use crate::agent::count::CallCount;
use crate::agent::shape::{Table, Tier, look_up};
use crate::agent::tile_counter::clear;
use crate::memory::{State, View};
use crate::op::RadixKey;
use crate::plan::{BufferSpec, Capabilities, Extent, Grid, Operation, Plan};
use crate::runtime::{Prepared, record};
use crate::wave::MAX_WIDTH;
use crate::{Error, Result};
use edges::Format;
use guess::Guess;
use std::marker::PhantomData;
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

/// For one-word keys. The first two tiers are measured on an H100; the last is not tuned.
const SHAPES: &Table = &[
    (Tier::Warps, 1 << 20, Shape::new(256, 16, 4, 1056)),
    (Tier::Warps, 0, Shape::new(256, 8, 4, 528)),
    (Tier::Desktop, 1 << 20, Shape::new(256, 16, 1, 1056)),
    (Tier::Desktop, 0, Shape::new(256, 8, 1, 528)),
    (Tier::Portable, 0, Shape::new(256, 8, 1, 1024)),
];

/// The same for bins that are counted in the output itself.
const MANY_BINS: &Table = &[
    (Tier::Warps, 1 << 20, Shape::new(256, 16, 4, 1056)),
    (Tier::Warps, 0, Shape::new(256, 8, 4, 528)),
    (Tier::Desktop, 0, Shape::new(256, 4, 1, 1056)),
    (Tier::Portable, 0, Shape::new(256, 4, 1, 1024)),
];

/// Counts the keys that fall in each bin.
///
/// - A bin holds its lower edge and not its upper one. NaN, and keys outside all bins, are not counted.
/// - Edges are exact, whatever the range is, and `-0.0` counts as `0.0`. [`Self::numpy`] has NumPy's.
/// - It takes any [`RadixKey`], and needs no arithmetic of the device's for it.
/// - The counts may not overlap the keys. It needs no scratch, but keeps a key for each edge on the GPU.
///
/// ```
/// # use lanewise::prelude::*;
/// # let gpu = Gpu::open()?;
/// let histogram = gpu.prepare(Histogram::<f32>::even(1000, 2, 0..1))?;
/// let (keys, mut counts) = (gpu.upload(&[0.1, 0.5, 0.7, 1.0])?, gpu.buffer(2)?);
/// gpu.submit(|commands| histogram.record(commands, &keys, &mut counts, 4))?;
/// assert_eq!(gpu.download(&counts)?, [1, 2]);
/// # Ok::<(), lanewise::Error>(())
/// ```
#[doc(alias("DeviceHistogram", "HistogramEven", "HistogramRange"))]
#[derive(Clone, Debug)]
pub struct Histogram<K> {
    capacity: usize,
    bins: Result<BinEdges>,
    row_len: Option<usize>,
    shape: Option<Shape>,
    key: PhantomData<fn(K)>,
}

#[derive(Clone, Debug)]
struct BinEdges {
    len: u32,
    key: KeyLayout,
    starts: Arc<[u32]>,
    guess: Option<Guess>,
}

impl<K: RadixKey> Histogram<K> {
    /// The most bins.
    pub const MAX_BINS: usize = 1 << 20;

    /// For up to `capacity` keys, in `bins` bins of one width. The range's type need not be the
    /// keys': `Histogram::<u8>::even(capacity, 256, 0..256)` counts each byte.
    pub fn even(capacity: usize, bins: usize, range: Range<impl Into<Edge>>) -> Self {
        Self::evenly(capacity, bins, (range.start.into(), range.end.into()), Format::even_starts)
    }

    /// As [`even`](Self::even), with the bins of `np.histogram`. The last one holds its upper edge.
    /// Edges are worked out in `f64` and then rounded to a float key's type, and integer keys are
    /// rounded to `f64`. A range of one number is widened by a half each way.
    ///
    /// ```
    /// # use lanewise::prelude::*;
    /// let keys = [0.0f32, 0.25, 0.5, 1.0, 1.0];
    /// assert_eq!(Gpu::open()?.histogram(&keys, Histogram::numpy(5, 4, 0..=1))?, [1, 1, 1, 2]);
    /// # Ok::<(), lanewise::Error>(())
    /// ```
    pub fn numpy(capacity: usize, bins: usize, range: RangeInclusive<impl Into<Edge>>) -> Self {
        let (low, high) = range.into_inner();
        Self::evenly(capacity, bins, Edge::widened(low.into(), high.into()), Format::numpy_starts)
    }

    fn evenly(
        capacity: usize,
        bins: usize,
        range: (Edge, Edge),
        starts: fn(Format, u32, Edge, Edge) -> Result<Vec<u64>>,
    ) -> Self {
        let format = Format::of::<K>();
        Self::new(capacity, bins, |bins| {
            let starts = starts(format, bins, range.0, range.1)?;
            let guess = (!starts.is_empty()).then(|| Guess::new(format, bins, range, &starts));
            Ok((starts, guess))
        })
    }

    /// For up to `capacity` keys, with a bin between each two neighbouring edges. None may descend.
    pub fn between(capacity: usize, edges: &[K]) -> Self {
        Self::new(capacity, edges.len().saturating_sub(1), |_| {
            Ok((Format::of::<K>().given_starts(edges)?, None))
        })
    }

    /// Takes the keys as rows of this length, each with bins of its own. A call's count is then
    /// that of its rows.
    pub fn rows(self, len: usize) -> Self {
        Self { row_len: Some(len), ..self }
    }

    /// Overrides the tuning.
    pub fn shape(self, shape: Shape) -> Self {
        Self { shape: Some(shape), ..self }
    }

    fn new(
        capacity: usize,
        bins: usize,
        starts: impl FnOnce(u32) -> Result<(Vec<u64>, Option<Guess>)>,
    ) -> Self {
        let describe = || {
            Error::check_limit("the number of bins", bins as u64, Self::MAX_BINS as u64)?;
            if bins == 0 {
                return Err(Error::Invalid("a histogram has at least one bin".into()));
            }
            let ((starts, guess), key) = (starts(bins as u32)?, KeyLayout::of::<K>());
            let words = |&start: &u64| {
                let radix = key.aligned(start);
                [radix as u32, (radix >> 32) as u32].into_iter().take(key.radix_words)
            };
            Ok(BinEdges {
                len: bins as u32,
                key,
                starts: starts.iter().flat_map(words).collect(),
                guess,
            })
        };
        Self { capacity, bins: describe(), row_len: None, shape: None, key: PhantomData }
    }
}

impl<K> Histogram<K> {
    /// The count of a call on this many keys, and the number of its results.
    pub(crate) fn count_and_results(&self, keys: usize) -> Result<(usize, usize)> {
        let bins = self.bins.clone()?.len as usize;
        let Some(len) = self.row_len else { return Ok((keys, bins)) };
        segments::whole_rows(keys, len).map(|rows| (rows, rows.saturating_mul(bins)))
    }
}

impl<K> Operation for Histogram<K> {
    fn plan(&self, capabilities: &Capabilities) -> Result<Plan> {
        let BinEdges { len, key, starts, guess } = self.bins.clone()?;
        let has_rows = self.row_len.is_some();
        let row_len = segments::checked_row_len(self.capacity, self.row_len.unwrap_or(1))?;
        let mut plan = Plan::new("histogram", self.capacity / row_len as usize, capabilities)?;
        let extent = if has_rows { Extent::Times(len.into()) } else { Extent::Exactly(len.into()) };
        let keys = BufferSpec::input("keys", 0).of_bytes(key.item_bytes());
        let keys = plan.argument(keys.with_extent(Extent::Times(row_len.into())))?;
        let counts = plan.argument(BufferSpec::output("counts", 1, extent))?;
        let (fixed, each) = if has_rows { (0, len) } else { (len, 0) };
        clear(&mut plan, counts, fixed, each);
        if starts.is_empty() {
            // The range lies above every key.
            return Ok(plan);
        }

        // A few sizes serve all numbers of bins, so that a new number seldom needs a new kernel.
        let fits = |bins: &u32| {
            4 * (bins + 64) * (1 + key.radix_words as u32) <= capabilities.shared_bytes
        };
        let shared_bins =
            [1024, 4096].into_iter().find(|&bins| len <= bins && !has_rows).filter(fits);
        let tuned = look_up(
            if shared_bins.is_some() { SHAPES } else { MANY_BINS },
            capabilities,
            self.capacity as u32,
        )
        .for_items_of(key.item_words);
        let shape = self.shape.unwrap_or(tuned.fitted(capabilities, 4, |_| 0));
        let shape = shape.checked(capabilities, MAX_WIDTH, 4)?;
        let config = kernel::Config { key, shape, is_even: guess.is_some(), has_rows, shared_bins };
        let starts = View::of(plan.constant_table(starts, key.radix_words)?, key.radix_words);
        let args = kernel::HistogramArgs {
            keys: View::of_bytes(keys, key.item_bytes()).with_quads(true),
            counts: State::of(counts),
            bins: kernel::BinSearch { starts, guess: guess.unwrap_or_default(), len, config },
            count: CallCount::first(),
            row_len,
        };
        // The count is of rows. If a row is longer than a tile this is zero, which launches every
        // group.
        let grid = Grid { items_per_group: shape.tile() / row_len, ..shape.grid(capabilities) };
        plan.launch("histogram", kernel::count_keys::expand, args, shape.bounds(), grid);
        Ok(plan)
    }
}

impl<K> Prepared<Histogram<K>> {
    record! {
        /// Writes how many of the first `count` keys, or of each of as many rows, fall in each bin.
        record(keys: Input<K>, counts: Output<u32>)
    }
}
