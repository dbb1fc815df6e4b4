//! How many levels a sort has, how widely each splits, and where its tables lie.

use super::tables::{FIRST_COUNTER, Leftover, Level, Runs, Segment, SegmentTile, Splitter};
use super::{Buckets, partition};
use crate::agent::tile_counter::FIRST_FREE_WORD;
use crate::group::DIGITS;
use crate::op::word_count;
use crate::{Error, Result};

/// The share of a group's room that a bucket should take, in percent.
#[derive(Clone, Copy)]
pub(super) struct Fill {
    pub even: u32,
    /// Where a sample divides the children, whose sizes then vary by a fifth or more.
    pub uneven: u32,
}

/// A level's spreads take at most one word for this many of the keys and values.
const WORDS_PER_CELL: u64 = 72;
/// The most that aligning the regions of scratch adds.
const ALIGNMENT_WORDS: u64 = 256;
/// With fewer bits of cells than this, spreads would seldom even anything out.
const MIN_CELL_BITS: u32 = 6;
/// Children must average less than this share of it, since a sample makes them uneven.
const MAX_CHILD_FILL: f64 = 0.485;

impl Buckets {
    /// The most children of a segment at each level.
    pub(super) fn fan_outs(self, fill: Fill, capacity: u32) -> Vec<u32> {
        if capacity <= self.shape.tile() {
            return Vec::new();
        }
        let most = f64::from((1u32 << self.child_bits) - 1);
        let fewest = f64::from(capacity) / (f64::from(self.shape.tile()) * MAX_CHILD_FILL);
        let levels = fewest.log(most).ceil().max(1.0);
        let children_at = |fill| (f64::from(capacity) / f64::from(self.child_len(fill))).ceil();
        if levels == 1.0 {
            return vec![children_at(fill.uneven).min(most) as u32];
        }
        let children = children_at(fill.even);
        // Upper levels split least, which keeps their runs long, but use all of their counters.
        let upper =
            (0.7 * children.powf(levels.recip())).max((fewest / most).powf((levels - 1.0).recip()));
        let upper = (0.99 * upper + 1.0).log2().ceil().exp2().min(most + 1.0) - 1.0;
        // The last has room for segments of twice the mean. Where that takes a ninth bit of digit, and
        // tables to match, it makes do with less.
        let (mean, eight_bits) =
            (children_at(fill.uneven) / upper.powf(levels - 1.0), f64::from(DIGITS - 1));
        let room = if 1.33 * mean <= eight_bits { eight_bits } else { 1.6 * mean };
        let last = (2.0 * children / upper.powf(levels - 1.0)).min(room).min(most);
        [vec![upper as u32; levels as usize - 1], vec![last as u32]].concat()
    }

    pub(super) fn child_len(self, fill: u32) -> u32 {
        fill * self.shape.tile() / (100 * self.merged)
    }
}

/// The levels of a sort, and the words that they take.
pub(super) struct Levels {
    /// Each with the most segments that it can have.
    pub each: Vec<(Level, u64)>,
    /// The most spans that the last can have.
    pub spans: u64,
    pub leftovers: u32,
    pub table_words: u64,
    pub state_words: u64,
}

/// Returns the first of `records` more, and ends on a cache line.
fn take<T>(words: &mut u64, records: u64) -> u32 {
    std::mem::replace(words, *words + (records * word_count::<T>() as u64).next_multiple_of(32))
        as u32
}

impl Levels {
    /// `splits` has each level's fan-out and its pass.
    pub fn new(
        capacity: u32,
        buckets: Buckets,
        fill: Fill,
        splits: &[(u32, partition::Config)],
    ) -> Result<Self> {
        let max_levels = (FIRST_FREE_WORD - FIRST_COUNTER) / 3;
        Error::check_limit("the levels of a sort", splits.len() as u64, max_levels.into())?;
        let (mut table_words, mut state_words) = (0, FIRST_FREE_WORD.into());
        let (mut each, mut segments) = (Vec::new(), 1);
        for (depth, &(max_children, pass)) in (0..).zip(splits) {
            let (is_last, tile_items) = (depth as usize + 1 == splits.len(), pass.shape.tile());
            let ([child_len, uneven_len], span_children) = if is_last {
                ([fill.even, fill.uneven].map(|fill| buckets.child_len(fill)), buckets.merged)
            } else {
                ([2 * buckets.shape.tile().max(tile_items); 2], 1)
            };
            let tiles = u64::from(capacity / tile_items) + segments;
            let children = (segments * u64::from(max_children))
                .min(u64::from(capacity / uneven_len) + segments);
            let spans = children / u64::from(span_children) + segments;
            let children = spans * u64::from(span_children);
            // The next level reads one child at a time, and the last pass many children at once.
            let (row_stride, child_stride) =
                if is_last { (max_children + 1, 1) } else { (1, tiles as u32) };
            let level = Level {
                tile_items,
                max_children,
                child_len,
                uneven_len,
                span_children,
                row_stride,
                child_stride,
                tile_count: FIRST_COUNTER + 3 * depth,
                longest: FIRST_COUNTER + 3 * depth + 1,
                span_count: FIRST_COUNTER + 3 * depth + 2,
                starts: take::<u32>(&mut state_words, children + 1),
                segments: take::<Segment>(&mut table_words, segments),
                spans: take::<Runs>(&mut table_words, spans),
                splitters: take::<Splitter>(&mut table_words, children),
                tiles: take::<SegmentTile>(&mut table_words, if depth > 0 { tiles } else { 0 }),
                offsets: take::<u32>(&mut table_words, tiles * u64::from(max_children + 1)),
                ..Level::default()
            };
            each.push((level, std::mem::replace(&mut segments, spans)));
        }
        let leftovers = take::<Leftover>(&mut table_words, segments * u64::from(buckets.merged));

        // Spreads come last, so that they never take the tables past a tenth of the data.
        for ((level, segments), (_, pass)) in each.iter_mut().zip(splits) {
            let words = u64::from(capacity) * (pass.key.item_words + pass.value_words) as u64;
            let left = (words / 10).checked_sub(table_words + state_words + ALIGNMENT_WORDS);
            let room = (words / WORDS_PER_CELL).min(left.unwrap_or(u64::MAX));
            let tables = *segments * u64::from(pass.max_spreads());
            level.cell_bits = (room / tables.max(1)).max(2).ilog2().min(pass.cell_bits);
            if level.cell_bits >= MIN_CELL_BITS.min(pass.cell_bits) {
                level.max_spreads = pass.max_spreads();
                level.spreads = take::<u32>(&mut table_words, tables << level.cell_bits);
            }
        }
        Error::check_limit("the words of a sort's tables", table_words, u32::MAX.into())?;
        Ok(Self { each, spans: segments, leftovers, table_words, state_words })
    }
}
