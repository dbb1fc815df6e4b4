//! Tile classification: a bin for each tile or pixel of a map of IDs.

mod kernels;
#[cfg(wgpu)]
mod texture_ids;

#[cfg(wgpu)]
pub use texture_ids::TextureIds;

use super::bin::{Bin, Settings};
use super::{Bins, Scan};
use crate::op::{BitOr, Map, Mapping, Monoid, OneHot, Operator, Sum, Unchanged};
use crate::plan::{BufferSpec, Capabilities, Extent, InnerCount, Operation, Plan};
use crate::runtime::{Commands, Input, Prepared};
use crate::{Error, Result};

/// The shape of a map of `u32` IDs in a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IdMap {
    /// The IDs in a row.
    pub width: u32,
    /// The rows.
    pub height: u32,
    /// The IDs from the start of one row to the next: at least the width.
    pub stride: u32,
}

impl IdMap {
    /// A map whose rows have no gaps between them.
    pub fn new(width: u32, height: u32) -> Self {
        Self { width, height, stride: width }
    }

    fn words(self) -> u64 {
        match self.width.min(self.height) {
            0 => 0,
            _ => u64::from(self.height - 1) * u64::from(self.stride) + u64::from(self.width),
        }
    }
}

/// Bins the tiles or the pixels of a map of IDs, with the outputs and the promises of [`Bin`].
///
/// Tiles are 16 by 16 unless told otherwise, and those at the edges hold only real pixels. A tile is
/// listed as `row * tiles_across + column`, and a pixel as `y * width + x`. Each gets a group of
/// the caller's dispatch, or for pixels each 64 do. The map's size is fixed when it is prepared;
/// preparing for another size compiles nothing new, unless it needs another tuning.
///
/// ```
/// # use lanewise::prelude::*;
/// # let gpu = Gpu::open()?;
/// use lanewise::{buffers::Binned, device::IdMap};
/// // Two tiles of 2 by 1 pixels, whose IDs together are 3 and 1.
/// let classify = gpu.prepare(Classify::or_of_ids(IdMap::new(4, 1), 4).tile(2, 1))?;
/// let (ids, mut tiles) = (gpu.upload(&[1, 2, 1, 1])?, gpu.buffer(2)?);
/// let (mut table, mut active, mut summary) = (gpu.buffer(4)?, gpu.buffer(4)?, gpu.buffer(1)?);
/// let bins = Binned { list: &mut tiles, table: &mut table, active: &mut active, summary: &mut summary };
/// gpu.submit(|commands| classify.record(commands, &ids, bins))?;
/// assert_eq!(gpu.download(&tiles)?, [1, 0]);
/// # Ok::<(), lanewise::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Classify {
    map: IdMap,
    tile: (u32, u32),
    rule: Rule,
    bins: u64,
    is_stable: bool,
    items_per_group: Option<u32>,
}

#[derive(Clone, Copy, Debug)]
enum Rule {
    Fold(Mapping, Monoid),
    EachId,
    Pixels,
}

impl Classify {
    /// A tile's bin is the bitwise or of its IDs.
    pub fn or_of_ids(map: IdMap, bins: u32) -> Self {
        Self::folding(map, bins, Unchanged, BitOr)
    }

    /// A tile's bin has bit `i` set if the tile holds ID `i`, for up to 16 materials.
    pub fn set_of_ids(map: IdMap, materials: u32) -> Self {
        Self { bins: 1 << materials.min(63), ..Self::folding(map, 0, OneHot, BitOr) }
    }

    /// A tile's bin is what `of_pixel` makes of each ID and its pixel's number, combined by an
    /// operator that must commute.
    pub fn folding<M: Map<u32, u32>, O: Operator<u32>>(
        map: IdMap,
        bins: u32,
        _of_pixel: M,
        _op: O,
    ) -> Self {
        Self::by(map, bins, Rule::Fold(Mapping::of::<u32, u32, M>(), Monoid::of::<u32, O>()))
    }

    /// A tile is listed under each ID that it holds. The summary's `needed` gives the length of the
    /// list, and its `out_of_range` the tiles that hold an ID of no material.
    pub fn each_id(map: IdMap, materials: u32) -> Self {
        Self::by(map, materials, Rule::EachId)
    }

    /// Each pixel is listed under its ID.
    pub fn pixels(map: IdMap, materials: u32) -> Self {
        Self::by(map, materials, Rule::Pixels)
    }

    fn by(map: IdMap, bins: u32, rule: Rule) -> Self {
        Self {
            map,
            tile: (16, 16),
            rule,
            bins: bins.into(),
            is_stable: true,
            items_per_group: None,
        }
    }

    /// The size of a tile, in pixels.
    pub fn tile(self, width: u32, height: u32) -> Self {
        Self { tile: (width, height), ..self }
    }

    /// As [`Bin::unordered`].
    pub fn unordered(self) -> Self {
        Self { is_stable: false, ..self }
    }

    /// As [`Bin::items_per_group`].
    pub fn items_per_group(self, items: u32) -> Self {
        Self { items_per_group: Some(items), ..self }
    }

    /// The tiles across the map, and down it.
    pub fn tiles(&self) -> (u32, u32) {
        (self.map.width.div_ceil(self.tile.0.max(1)), self.map.height.div_ceil(self.tile.1.max(1)))
    }

    fn largest_tile(&self) -> (u32, u32) {
        (self.tile.0.min(self.map.width), self.tile.1.min(self.map.height))
    }

    /// The most entries that the list can need.
    pub fn max_entries(&self) -> usize {
        let tiles = u64::from(self.tiles().0) * u64::from(self.tiles().1);
        let pixels = u64::from(self.map.width) * u64::from(self.map.height);
        let entries = match self.rule {
            Rule::Fold(..) => tiles,
            Rule::EachId => pixels.min(tiles.saturating_mul(self.bins + 1)),
            Rule::Pixels => pixels,
        };
        entries.try_into().unwrap_or(usize::MAX)
    }
}

impl Operation for Classify {
    fn plan(&self, capabilities: &Capabilities) -> Result<Plan> {
        let Self { map, rule, .. } = *self;
        if self.tile.0 == 0 || self.tile.1 == 0 || map.stride < map.width {
            return Err(Error::Invalid(
                "a tile has pixels, and a map's stride is at least its width".into(),
            ));
        }
        Error::check_limit("the number of bins", self.bins, super::bin::MAX_BINS.into())?;
        let mut plan = Plan::new("classify", self.max_entries(), capabilities)?;
        let is_pixels = matches!(rule, Rule::Pixels);
        let bin = Settings {
            capacity: self.max_entries(),
            bins: self.bins as u32,
            item_words: usize::from(matches!(rule, Rule::EachId)),
            is_stable: self.is_stable,
            items_per_group: self.items_per_group.unwrap_or(if is_pixels { 64 } else { 1 }),
            rows: (is_pixels && map.stride != map.width).then_some(map),
        };
        let ids = plan.argument(BufferSpec {
            extent: Extent::Exactly(map.words()),
            ..BufferSpec::input("IDs", 1)
        })?;
        let outputs = bin.outputs(&mut plan)?;
        let (inputs, count) = match rule {
            Rule::Pixels => (vec![("keys", ids)], InnerCount::Full),
            Rule::Fold(of_pixel, op) => {
                let keys = plan.reserve(plan.capacity.into())?;
                kernels::fold(&mut plan, self, of_pixel, op, ids, keys)?;
                (vec![("keys", keys)], InnerCount::Full)
            }
            Rule::EachId => {
                // A first run counts each tile's IDs. After a scan, a second writes them in tile order.
                let tiles = self.tiles().0 * self.tiles().1;
                let [lens, ends] =
                    [plan.reserve(tiles.into())?, plan.reserve(tiles.max(1).into())?];
                let [keys, listed] =
                    [plan.reserve(plan.capacity.into())?, plan.reserve(plan.capacity.into())?];
                let lists = kernels::Lists { lens, keys, tiles: listed };
                kernels::list(&mut plan, self, ids, lists, false)?;
                plan.run(
                    &Scan::<u32>::new(tiles as usize, Sum),
                    &[("input", lens), ("output", ends)],
                    InnerCount::Full,
                    &[],
                )?;
                kernels::list(&mut plan, self, ids, kernels::Lists { lens: ends, ..lists }, true)?;
                let total = tiles.checked_sub(1).map(|last| plan.part(ends, last, 1));
                (
                    vec![("keys", keys), ("items", listed)],
                    total.map_or(InnerCount::Full, InnerCount::Word),
                )
            }
        };
        plan.run(&Bin::<u32>::with(bin), &outputs.with(&inputs), count, &[])?;
        Ok(plan)
    }
}

impl Prepared<Classify> {
    /// Lists the map's tiles or pixels, bin by bin.
    pub fn record<'a>(
        &self,
        commands: impl Into<Commands<'a>>,
        ids: impl Into<Input<'a, u32>>,
        bins: impl Into<Bins<'a>>,
    ) -> Result<()> {
        self.run(
            commands.into(),
            bins.into().with([("IDs", ids.into().0)]),
            self.capacity().into(),
            &[],
        )
    }
}
