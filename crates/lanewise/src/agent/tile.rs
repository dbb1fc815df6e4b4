//! Moving a tile between a buffer and its threads' registers.

use super::Shape;
use crate::cube::*;
use crate::group::{Group, monotone_slots};
use crate::memory::{Quad, Registers, View};
use crate::op::{Mapping, Monoid, Words};
use crate::plan::Capabilities;

/// The fewest neighbouring items that make whole quads, whichever of these sizes they have. Items
/// wider than a quad go in fours, so that a thread has one run and the group exchanges nothing.
pub(crate) fn run_length(item_words: &[usize]) -> u32 {
    let fills_quads = |run: &u32| {
        item_words.iter().all(|&words| words <= 4 && (*run as usize * words).is_multiple_of(4))
    };
    [1, 2].into_iter().find(fills_quads).unwrap_or(4)
}

/// Shrinks a shape until the group can scan one operand for each run of items.
pub(crate) fn fitted_to_runs(
    shape: Shape,
    capabilities: &Capabilities,
    item_words: &[usize],
    op: Monoid,
) -> Shape {
    shape.fitted(capabilities, 4, |shape| {
        let rows = shape.items / run_length(item_words);
        let exchange = if rows > 1 { shape.threads * (rows | 1) } else { 0 };
        let slots = if op.is_monotone { monotone_slots(shape.threads, rows) } else { exchange };
        slots * op.words as u32 + shape.collective_words(capabilities.waves, op.words)
    })
}

/// One thread's share of a tile: `rows` runs of `run` neighbouring items, `stride` apart.
#[derive(CubeType)]
pub(crate) struct Share {
    /// The index in the buffer of the tile's first item.
    pub first: u32,
    /// The real items in the tile: at least one.
    pub valid: u32,
    /// The index of the first item of tile 0.
    origin: u32,
    start: u32,
    /// The real items from this thread's first one on.
    reach: u32,
    stride: u32,
    #[cube(comptime)]
    pub tile_items: u32,
    #[cube(comptime)]
    pub rows: u32,
    #[cube(comptime)]
    pub run: u32,
}

#[cube]
impl Share {
    /// Striped by runs: thread `t` has run `t` of each row, so that wide loads coalesce.
    pub fn striped(
        group: &Group,
        tile: u32,
        count: u32,
        #[comptime] items: u32,
        #[comptime] run: u32,
    ) -> Share {
        let stride = comptime!(group.threads * run).runtime();
        Share::new(group, tile, count, group.index() * run, stride, items / run, run)
    }

    /// Warp-striped: each wave has a contiguous part of the tile, striped across its lanes.
    pub fn wave_striped(group: &Group, tile: u32, count: u32, #[comptime] items: u32) -> Share {
        Share::new(
            group,
            tile,
            count,
            group.wave_striped_start(items),
            group.wave.width(),
            items,
            1u32,
        )
    }

    fn new(
        group: &Group,
        tile: u32,
        count: u32,
        start: u32,
        stride: u32,
        #[comptime] rows: u32,
        #[comptime] run: u32,
    ) -> Share {
        let tile_items = comptime!(group.threads * rows * run);
        let first = tile * tile_items;
        let valid = min(count - first, tile_items);
        Share {
            first,
            valid,
            origin: 0u32,
            reach: valid - min(valid, start),
            start,
            stride,
            tile_items,
            rows,
            run,
        }
    }

    /// The same share of a range that starts at `first`.
    pub fn within(&self, first: u32) -> Share {
        Share {
            first: first + self.first,
            valid: self.valid,
            origin: first + self.origin,
            start: self.start,
            reach: self.reach,
            stride: self.stride,
            tile_items: comptime!(self.tile_items),
            rows: comptime!(self.rows),
            run: comptime!(self.run),
        }
    }

    pub fn is_full(&self) -> bool {
        self.valid == self.tile_items
    }

    /// The index in the buffer of this thread's item `i`.
    pub fn index(&self, #[comptime] i: u32) -> u32 {
        self.first + self.position(i)
    }

    /// The position in the tile of this thread's item `i`.
    pub fn position(&self, #[comptime] i: u32) -> u32 {
        self.start + self.distance(i)
    }

    /// The [`Self::position`] of each item, plus `origin`.
    pub fn positions_from(&self, origin: u32) -> Registers {
        let mut positions = Registers::new(comptime!(self.rows * self.run), 1usize);
        #[unroll]
        for i in 0..positions.len() {
            positions.set_word(i, origin + self.position(i));
        }
        positions
    }

    pub fn is_real(&self, #[comptime] i: u32) -> bool {
        self.distance(i) < self.reach
    }

    /// How far item `i` is from this thread's first.
    pub fn distance(&self, #[comptime] i: u32) -> u32 {
        self.stride * comptime!(i / self.run) + comptime!(i % self.run)
    }

    /// This thread's items. Those past the end repeat the tile's first item.
    pub fn load(&self, view: &View) -> Registers {
        let len = comptime!(self.rows * self.run);
        let mut items = Registers::new(len, comptime!(view.item_words));
        if self.is_direct(view) {
            if comptime!(view.has_quads) {
                #[unroll]
                for q in 0..comptime!(len * view.item_words as u32 / 4) {
                    let quad = view.quads[self.quad_offset(view, q)];
                    #[unroll]
                    for c in 0..4u32 {
                        items.set_word(q * 4 + c, quad.extract(c as usize));
                    }
                }
            } else {
                #[unroll]
                for i in 0..len {
                    items.set(i, view.read(self.offset(view, i)));
                }
            }
        } else {
            let padding = view.get(self.first);
            #[unroll]
            for i in 0..len {
                items.set(i, padding);
                if self.is_real(i) {
                    items.set(i, view.read(self.offset(view, i)));
                }
            }
        }
        items
    }

    /// The item before each of this thread's runs, where there is one.
    pub fn load_before_runs(&self, view: &View) -> Registers {
        let mut items = Registers::new(comptime!(self.rows), comptime!(view.item_words));
        #[unroll]
        for row in 0..self.rows {
            let i = comptime!(row * self.run);
            if self.is_real(i) && (row > 0 || self.index(0u32) > 0) {
                items.set(row, view.read(self.offset(view, i) - view.item_words));
            }
        }
        items
    }

    /// Starts fetching a later tile into the cache, so that memory stays busy while groups wait.
    pub fn prefetch(&self, group: &Group, view: &View, count: u32, #[comptime] tiles_ahead: u32) {
        if comptime!(tiles_ahead > 0 && view.item_words > 0) {
            let ahead = comptime!(tiles_ahead * self.tile_items);
            if group.index() == 0 && count - self.first >= comptime!(ahead + self.tile_items) {
                view.prefetch(self.first + ahead, comptime!(self.tile_items));
            }
        }
    }

    /// This thread's items, mapped and made ready for the operator.
    pub fn load_operands(
        &self,
        view: &View,
        #[comptime] map: Mapping,
        #[comptime] op: Monoid,
    ) -> Registers {
        let items = self.load(view);
        let mut operands = Registers::new(items.len(), op.words);
        #[unroll]
        for i in 0..items.len() {
            operands.set(i, Monoid::admit(op, Mapping::apply(map, items.get(i), self.index(i))));
        }
        // A monotone scan looks at totals that lie ahead, so its padding must add nothing.
        #[allow(clippy::collapsible_if, reason = "the outer test is made at compile time")]
        if op.is_monotone {
            if !self.is_full() {
                #[unroll]
                for i in 0..items.len() {
                    let operand =
                        Words::select(self.is_real(i), operands.get(i), Monoid::identity(op));
                    operands.set(i, operand);
                }
            }
        }
        operands
    }

    /// Writes the real ones among this thread's items.
    pub fn store(&self, view: &mut View, items: &Registers) {
        if comptime!(!view.has_quads) {
            self.store_each(view, items);
        } else if self.is_direct(&*view) {
            #[unroll]
            for q in 0..comptime!(self.rows * self.run * view.item_words as u32 / 4) {
                let mut quad = Quad::new(0u32);
                #[unroll]
                for c in 0..4u32 {
                    quad.insert(c as usize, items.word(q * 4 + c));
                }
                let offset = self.quad_offset(&*view, q);
                view.quads[offset] = quad;
            }
        } else {
            self.store_each(view, items);
        }
    }

    fn store_each(&self, view: &mut View, items: &Registers) {
        #[unroll]
        for i in 0..items.len() {
            if self.is_real(i) {
                let offset = self.offset(&*view, i);
                view.write(offset, items.get(i));
            }
        }
    }

    /// The real items of one run, combined.
    pub fn fold_run(
        &self,
        items: &Registers,
        #[comptime] row: u32,
        #[comptime] op: Monoid,
    ) -> Words {
        let run = comptime!(self.run);
        let mut folded = items.get(row * run);
        #[unroll]
        for i in row * run + 1..(row + 1) * run {
            folded = Monoid::append(op, folded, self.is_real(i), items.get(i));
        }
        folded
    }

    /// Whether the whole tile is there, and lies on quads if the view has them.
    fn is_direct(&self, view: &View) -> bool {
        let mut direct = self.is_full();
        if comptime!(view.has_quads) {
            // Both must be aligned, and not only their sum, since on CUDA quads count from item 0.
            let origin = self.origin * comptime!(view.item_words as u32);
            direct = direct && (view.lead | origin) % 4 == 0;
        }
        direct
    }

    /// The sum is taken at address width, so that its constant part can be an immediate offset.
    fn offset(&self, view: &View, #[comptime] i: u32) -> usize {
        let steps = self.stride as usize * comptime!((i / self.run) as usize)
            + comptime!((i % self.run) as usize);
        view.offset(self.first) + (self.start as usize + steps) * comptime!(view.item_words)
    }

    fn quad_offset(&self, view: &View, #[comptime] q: u32) -> usize {
        let words = comptime!(view.item_words);
        let in_run = comptime!(self.run as usize * words / 4);
        let row = comptime!(q as usize / in_run);
        self.offset(view, 0u32) / 4
            + self.stride as usize * words / 4 * row
            + comptime!(q as usize % in_run)
    }
}
