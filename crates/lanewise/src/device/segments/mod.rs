//! What the operations on segments share.

pub(super) mod heads;
mod record;

pub use record::Segments;

use crate::agent::count::CallCount;
use crate::agent::search::Search;
use crate::cube::*;
use crate::memory::View;
use crate::plan::{
    Bindings, BufferSpec, Capabilities, Extent, KernelArgs, Parameters, Plan, Slot, When,
};
use crate::{Error, Result};

/// Positions in a call's parameters: the number of items, that of offsets, and the longest segment.
const ITEMS: usize = 0;
const OFFSETS: usize = 1;
const LONGEST: usize = 2;

/// An operation on each of many segments of a buffer by itself.
///
/// It comes from the `segmented` method of a [`Reduce`](crate::Reduce), a [`Scan`](crate::Scan) or
/// a [`Sort`](crate::Sort), and keeps that one's promises within each segment. Each call is given
/// its [`Segments`](crate::Segments), and the operation's capacity is for their items together.
///
/// - Time follows the number of items and segments, however the lengths are mixed.
/// - Items outside all segments play no part, and their places in an output are not written.
/// - Indices, whether a map is given them or a sort writes them, count from the buffer's start.
/// - Offsets that descend or run past the items give some output, and no access out of bounds.
///
/// ```
/// # use lanewise::prelude::*;
/// # let gpu = Gpu::open()?;
/// let sums = gpu.prepare(Reduce::<u32>::new(1000, Sum).segmented(100))?;
/// let (items, offsets) = (gpu.upload(&[5, 1, 4, 2])?, gpu.upload(&[0, 0, 3, 4])?);
/// let mut totals = gpu.buffer(3)?;
/// gpu.submit(|commands| sums.record(commands, &items, &mut totals, Segments::offsets(&offsets, 3)))?;
/// assert_eq!(gpu.download(&totals)?, [0, 10, 2]);
/// # Ok::<(), lanewise::Error>(())
/// ```
#[doc(alias("DeviceSegmentedReduce", "DeviceSegmentedScan", "DeviceSegmentedSort"))]
#[derive(Clone, Copy, Debug)]
pub struct Segmented<Op> {
    pub(super) operation: Op,
    segments: usize,
    /// No segment is longer.
    pub(crate) longest: u32,
}

impl<Op> Segmented<Op> {
    pub(crate) fn new(operation: Op, segments: usize) -> Self {
        Self { operation, segments, longest: u32::MAX }
    }

    /// A plan whose count is that of the segments, and the extent of a buffer of its items.
    pub(super) fn begin(
        &self,
        name: &'static str,
        items: usize,
        capabilities: &Capabilities,
    ) -> Result<(Plan, Extent)> {
        Error::check_limit("the number of items", items as u64, u32::MAX.into())?;
        Error::check_limit(
            "the number of segments",
            self.segments as u64,
            u64::from(u32::MAX) - 1,
        )?;
        let extent = Extent::Given { param: ITEMS, most: items as u64 };
        Ok((Plan::new(name, self.segments, capabilities)?, extent))
    }
}

/// The parameters of a call on segments. Without offsets, [`LONGEST`] is the exact length of each
/// row. With them, it is only a bound.
pub(crate) fn params(items: u32, offsets: u32, row_len: u32) -> [u32; 3] {
    [items, offsets, if offsets == 0 { row_len } else { items }]
}

/// The calls in which a segment may have more items than this.
pub(super) fn longer_than(items: u32) -> When {
    When::Above { param: LONGEST, value: items }
}

/// The length of the rows of an operation on up to `capacity` items, if both can be.
pub(super) fn checked_row_len(capacity: usize, len: usize) -> Result<u32> {
    Error::check_limit("the number of items", capacity as u64, u32::MAX.into())?;
    Error::check_limit("the length of a row", len as u64, u32::MAX.into())?;
    if len == 0 {
        return Err(Error::Invalid("a row has at least one item".into()));
    }
    Ok(len as u32)
}

/// The number of rows that a slice's items make.
pub(crate) fn whole_rows(items: usize, len: usize) -> Result<usize> {
    match len > 0 && items.is_multiple_of(len) {
        true => Ok(items / len),
        false => Err(Error::Invalid(format!("{items} items do not make whole rows of {len}"))),
    }
}

/// Declares the offsets.
pub(super) fn offsets(plan: &mut Plan) -> Result<Slot> {
    // Rows have no offsets, so only a call can tell whether they fit a binding.
    let most = (u64::from(plan.capacity) + 1).min(plan.capabilities.binding_bytes / 4);
    plan.argument(
        BufferSpec::input("offsets", 1).with_extent(Extent::Given { param: OFFSETS, most }),
    )
}

/// Where a kernel's segments start.
#[derive(CubeType)]
pub(super) struct Cuts {
    offsets: View,
    pub segments: u32,
    row_len: u32,
    /// No segment is taken to end later.
    items: u32,
}

impl Cuts {
    pub fn of(offsets: Slot) -> Self {
        Self { offsets: View::of(offsets, 1), segments: 0, row_len: 0, items: 0 }
    }
}

impl KernelArgs for Cuts {
    fn bind(&self, bindings: &mut Bindings) {
        self.offsets.bind(bindings);
        CallCount::first().bind(bindings);
    }

    fn declare(&self, parameters: &mut Parameters) -> CutsExpand {
        let (offsets, count) =
            (self.offsets.declare(parameters), CallCount::first().declare(parameters));
        let params = parameters.params_at(0..3);
        let (items, row_len) = (params.as_slice()[ITEMS], params.as_slice()[LONGEST]);
        CutsExpand {
            offsets,
            segments: count.__expand_get_method(parameters.scope()),
            row_len,
            items,
        }
    }
}

#[cube]
impl Cuts {
    /// The first item of a segment. For the one after the last, that is the end of the last.
    pub fn start(&self, segment: u32) -> u32 {
        let mut start = segment * self.row_len;
        if self.offsets.len != 0 {
            start = self.offsets.word(segment);
        }
        min(start, self.items)
    }

    /// The first item of all segments, and their end.
    pub fn span(&self) -> (u32, u32) {
        let first = self.start(0u32);
        (first, max(first, self.start(self.segments)))
    }

    /// How many segments start before each of two items. The two searches are interleaved, so that
    /// their loads overlap.
    pub fn starting_before(&self, item: u32, other_item: u32) -> (u32, u32) {
        let mut one = Search::new(0u32, self.segments);
        let mut other = Search::new(0u32, self.segments);
        while one.goes_on() || other.goes_on() {
            let (start, other_start) = (self.start(one.probe), self.start(other.probe));
            one.narrow(one.goes_on() && start < item);
            other.narrow(other.goes_on() && other_start < other_item);
        }
        (one.low, other.low)
    }
}
