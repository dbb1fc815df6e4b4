//! What the kernels of a sort into buckets tell each other.
//!
//! A level splits *segments* of the keys into *children*. It cuts a segment into tiles and orders
//! each tile by child, so a child is a *run* in every tile of its segment. The *offsets* have a row
//! for each tile, with the start of each run. A *span* is a few neighbouring children: one, if they
//! are the next level's segments, or as many as a group may sort together after the last level.

use crate::cube::*;
use crate::device::sort::block::scale::Scale;
use crate::memory::{State, View};
use crate::op::{Item, Packed64, Words};
use crate::plan::KernelArgs;

/// The word of the state that counts the [`Leftover`]s.
pub(super) const LEFTOVERS: u32 = 1;
/// The word of the state that is zero while the keys may be in order already.
pub(super) const UNSORTED: u32 = 2;
/// Where the levels' counters start.
pub(super) const FIRST_COUNTER: u32 = 3;

/// Sizes of one level, and where its tables start.
#[derive(Clone, Copy, Default, CubeType, KernelArgs)]
#[expand(derive(Clone, Copy))]
pub(super) struct Level {
    pub tile_items: u32,
    pub max_children: u32,
    /// The size that a child should have, where the keys are spread evenly and where not.
    pub child_len: u32,
    pub uneven_len: u32,
    /// The spreads that each segment has room for, and the bits that number the cells of each.
    pub max_spreads: u32,
    pub cell_bits: u32,
    pub span_children: u32,
    /// The words of the offsets from one tile to the next, and from one child to the next.
    pub row_stride: u32,
    pub child_stride: u32,
    /// Words of the state: the tiles, the most of them that a segment has, and the spans.
    pub tile_count: u32,
    pub longest: u32,
    pub span_count: u32,
    /// In the state, where each child starts in its segment. The segment's end follows the last.
    pub starts: u32,
    pub segments: u32,
    pub spans: u32,
    pub splitters: u32,
    pub spreads: u32,
    pub tiles: u32,
    pub offsets: u32,
}

/// How a segment is split.
#[item]
pub(super) struct Segment {
    /// Its own place among the level's segments.
    pub index: u32,
    pub first_tile: u32,
    /// Zero for a segment with no keys, of which nothing else is known.
    pub tiles: u32,
    pub first_child: u32,
    pub children: u32,
    /// Unless this is zero, the scale gives spots, which go through this many spreads.
    pub spreads: u32,
    /// Its factor is zero if splitters divide the children.
    pub scale: Scale,
}

/// Neighbouring children's runs in some tiles of their segment.
#[item]
pub(super) struct Runs {
    /// The index of the first tile's first item.
    pub first: u32,
    /// The word of the tables that holds the first run's offset.
    pub cell: u32,
    pub children: u32,
    pub rows: u32,
}

/// A tile of a segment that is itself a child.
#[item]
pub(super) struct SegmentTile {
    /// Where it is written.
    pub first: u32,
    /// It starts and ends this many items into the runs.
    pub start: u32,
    pub end: u32,
    pub runs: Runs,
}

/// Keys equal to `radix` belong to the child before it in the segment's tiles before `tile`.
#[item]
pub(super) struct Splitter {
    pub radix: Packed64,
    pub tile: u32,
}

/// A bucket that lies in its place in the output, but is not in order yet.
#[item]
pub(super) struct Leftover {
    pub first: u32,
    pub len: u32,
    /// The bits in which its radixes differ.
    pub bits: Packed64,
}

#[derive(CubeType, KernelArgs)]
pub(super) struct Tables {
    pub records: View,
    pub state: State,
}

#[cube]
impl Tables {
    pub fn word(&self, at: u32) -> u32 {
        self.records.word(at)
    }

    pub fn get<T: Item>(&self, table: u32, index: u32) -> T {
        let len = Words::count_of::<T>();
        let offset = self.records.offset(table + index * comptime!(len as u32));
        let mut words = Sequence::new();
        #[unroll]
        for i in 0..len {
            words.push(self.records.words[offset + i]);
        }
        Words::from_sequence(words).item::<T>()
    }

    pub fn set<T: Item>(&mut self, table: u32, index: u32, record: T) {
        let words = Words::of::<T>(record);
        let len = words.len();
        let offset = self.records.offset(table + index * comptime!(len as u32));
        #[unroll]
        for i in 0..len {
            self.records.words[offset + i] = words.word(i);
        }
    }
}

#[cube]
impl Level {
    /// `rows` of the runs, from `row` on.
    pub fn some_rows(&self, runs: Runs, row: u32, rows: u32) -> Runs {
        let (first, cell) = (runs.first + row * self.tile_items, runs.cell + row * self.row_stride);
        Runs { first, cell, children: runs.children, rows }
    }

    /// The index of a run's first item, and its length. Past the last row a run is empty.
    pub fn run(&self, tables: &Tables, runs: Runs, row: u32) -> (u32, u32) {
        let own = self.some_rows(runs, min(row, runs.rows - 1), 1u32);
        let (start, end) =
            (tables.word(own.cell), tables.word(own.cell + runs.children * self.child_stride));
        (own.first + start, select(row < runs.rows, end - start, 0u32))
    }
}
