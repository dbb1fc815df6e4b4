//! Prefix scans, in one pass over the data.

mod kernel;
mod record;
mod tuning;

use super::segments::{self, heads};
use super::{ByKey, Segmented, Shape};
use crate::Result;
use crate::agent::look_back::{LookBackConfig, TileState};
use crate::agent::tile::run_length;
use crate::memory::View;
use crate::op::{Item, Map, Mapping, Monoid, Operator, Unchanged, word_count};
use crate::plan::{BufferSpec, Capabilities, Grid, Operation, Plan, Slot, When};
use crate::wave::MAX_WIDTH;
use bytemuck::Pod;
use kernel::{Config, ScanArgs, scan_tiles};
use std::marker::PhantomData;

/// Replaces each item by the items up to it, combined. Inclusive unless told otherwise.
///
/// - The operator need only be associative. It sees the real items, in order.
/// - Float results repeat bit for bit for one device and capacity.
/// - A [`Sum`](crate::op::Sum) of floats that are not negative never falls, and a zero leaves it level.
/// - The output may be the input itself, if their items have one size. That costs a second read
///   of the input on devices that do not guarantee forward progress. No other overlap is allowed.
/// - Scratch is two `Out` and two words for each tile of at least 512 items.
///
/// ```
/// # use lanewise::prelude::*;
/// # let gpu = Gpu::open()?;
/// let scan = gpu.prepare(Scan::<u32>::new(1000, Sum).exclusive())?;
/// let (items, mut offsets) = (gpu.upload(&[3, 1, 4])?, gpu.buffer(3)?);
/// gpu.submit(|commands| scan.record(commands, &items, &mut offsets, 3))?;
/// assert_eq!(gpu.download(&offsets)?, [0, 3, 4]);
/// # Ok::<(), lanewise::Error>(())
/// ```
#[doc(alias("DeviceScan", "InclusiveScan", "ExclusiveScan", "cumsum"))]
#[derive(Clone, Copy, Debug)]
pub struct Scan<In, Out = In> {
    settings: Settings,
    types: PhantomData<fn(In) -> Out>,
}

#[derive(Clone, Copy, Debug)]
struct Settings {
    capacity: usize,
    map: Mapping,
    op: Monoid,
    exclusive: bool,
    heads: Heads,
    shape: Option<Shape>,
}

/// The items at which a scan starts afresh.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Heads {
    None,
    OfRuns { key_words: usize },
    OfSegments,
}

impl<T: Item> Scan<T> {
    /// A scan of up to `capacity` items, such as `Scan::<u32>::new(1000, Sum)`.
    pub fn new(capacity: usize, op: impl Operator<T>) -> Self {
        Self::mapped(capacity, Unchanged, op)
    }
}

impl<In: Item, Out: Item> Scan<In, Out> {
    /// A scan of what `map` makes of each item. [`Widen`](crate::op::Widen) gives a wider accumulator.
    pub fn mapped<M: Map<In, Out>, O: Operator<Out>>(capacity: usize, _map: M, _op: O) -> Self {
        let (map, op) = (Mapping::of::<In, Out, M>(), Monoid::of::<Out, O>().for_scan());
        Self::with(Settings {
            capacity,
            map,
            op,
            exclusive: false,
            heads: Heads::None,
            shape: None,
        })
    }

    fn with(settings: Settings) -> Self {
        Self { settings, types: PhantomData }
    }

    /// Leaves each item out of its own result. The first result is the operator's identity.
    pub fn exclusive(self) -> Self {
        Self::with(Settings { exclusive: true, ..self.settings })
    }

    /// Overrides the tuning.
    pub fn shape(self, shape: Shape) -> Self {
        Self::with(Settings { shape: Some(shape), ..self.settings })
    }

    /// Scans each of up to `segments` segments by itself. Scratch grows by a bit for each item.
    pub fn segmented(self, segments: usize) -> Segmented<Self> {
        Segmented::new(self, segments)
    }

    /// Scans each run of equal keys by itself. Each tile takes up to four more words of scratch.
    pub fn by_key<K: Pod>(self) -> ByKey<K, Self> {
        ByKey::new(self)
    }
}

impl<In, Out> Operation for Scan<In, Out> {
    fn plan(&self, capabilities: &Capabilities) -> Result<Plan> {
        self.settings.plan(capabilities)
    }
}

impl<K, In, Out> Operation for ByKey<K, Scan<In, Out>> {
    fn plan(&self, capabilities: &Capabilities) -> Result<Plan> {
        let heads = Heads::OfRuns { key_words: word_count::<K>() };
        Settings { heads, ..self.operation.settings }.plan(capabilities)
    }
}

impl<In, Out> Operation for Segmented<Scan<In, Out>> {
    fn plan(&self, capabilities: &Capabilities) -> Result<Plan> {
        let Settings { capacity, map, op, .. } = self.operation.settings;
        let (mut plan, extent) = self.begin("segmented scan", capacity, capabilities)?;
        let input =
            plan.argument(BufferSpec::input("input", map.input_words).with_extent(extent))?;
        let output =
            plan.argument(BufferSpec::replacing("output", op.words, input).with_extent(extent))?;
        let offsets = segments::offsets(&mut plan)?;

        let settings = Settings { heads: Heads::OfSegments, ..self.operation.settings };
        settings.add_launches(&mut plan, [input, output], Some(offsets))?;
        Ok(plan)
    }
}

impl Settings {
    /// Of an input, an output and a key.
    fn item_words(&self) -> [usize; 3] {
        let key_words = if let Heads::OfRuns { key_words } = self.heads { key_words } else { 0 };
        [self.map.input_words, self.op.words, key_words]
    }

    fn tile_op(&self) -> Monoid {
        if self.heads == Heads::None { self.op } else { self.op.segmented() }
    }

    fn plan(&self, capabilities: &Capabilities) -> Result<Plan> {
        let mut plan = Plan::new("scan", self.capacity, capabilities)?;
        let name = if self.heads == Heads::None { "input" } else { "values" };
        let input = plan.argument(BufferSpec::input(name, self.map.input_words))?;
        let output = plan.argument(BufferSpec::replacing("output", self.op.words, input))?;
        let keys = match self.heads {
            Heads::OfRuns { key_words } => {
                Some(plan.argument(BufferSpec::input("keys", key_words))?)
            }
            _ => None,
        };
        self.add_launches(&mut plan, [input, output], keys)?;
        Ok(plan)
    }

    /// `heads` are the keys or the offsets, if the scan has either.
    fn add_launches(
        &self,
        plan: &mut Plan,
        [input, output]: [Slot; 2],
        mut heads: Option<Slot>,
    ) -> Result<()> {
        plan.require(self.map.arithmetic.union(self.op.arithmetic))?;
        let (capabilities, items) = (&plan.capabilities.clone(), self.capacity as u32);
        let shape = self.shape.unwrap_or_else(|| tuning::shape(capabilities, self));
        let shape = shape.checked(capabilities, MAX_WIDTH, 4)?;
        let look_back = LookBackConfig::new(self.tile_op(), shape, capabilities);
        let state = plan.reserve(look_back.state_size().words(items))?;
        let mut grid = shape.grid(capabilities);
        if let (Some(offsets), Heads::OfSegments) = (heads, self.heads) {
            let mask = plan.reserve(heads::mask_words(items).into())?;
            heads::mark(plan, offsets, mask, items, (state, look_back.state_size()));
            heads = Some(mask);
            // The call's count is that of the segments.
            grid = Grid::fixed(grid.groups(items), capabilities);
        } else {
            look_back.state_size().begin(plan, state);
        }

        let words @ [input_words, output_words, key_words] = self.item_words();
        let config = Config {
            items: shape.items,
            run: run_length(&words),
            prefetch: shape.prefetch,
            map: self.map,
            look_back,
            exclusive: self.exclusive,
            heads: self.heads,
        };
        let mut launch = |totals_only, when| {
            let args = ScanArgs {
                input: View::of(input, input_words).with_quads(true),
                output: View::of(output, output_words).with_quads(true),
                heads: View::optional(heads, key_words.max(1)).with_quads(key_words > 0),
                tile_state: TileState::new(state, totals_only, capabilities),
                config,
            };
            plan.launch("scan", scan_tiles::expand, args, shape.bounds(), grid).when(when);
        };
        if look_back.may_stall {
            // In place, the look-back's fallback could read a late tile that is half overwritten.
            // So a first launch publishes every total, and no group needs to recompute one.
            launch(true, When::InPlace);
        }
        launch(false, When::Always);
        Ok(())
    }
}
