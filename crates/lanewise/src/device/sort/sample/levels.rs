//! How many levels a sort has, how widely each splits, and where its tables lie.

use super::Buckets;
use super::tables::{FIRST_COUNTER, Leftover, Level, Runs, Segment, SegmentTile, Splitter};
use crate::agent::tile_counter::FIRST_FREE_WORD;
use crate::op::word_count;
use crate::{Error, Result};

/// The share of a group's room that a bucket of even keys should take.
const FILL: f64 = 0.95;
/// Children must average less than this share of it, since a sample makes them uneven.
const MAX_CHILD_FILL: f64 = 0.485;

impl Buckets {
    /// The most children of a segment at each level.
    pub(super) fn fan_outs(self, capacity: u32) -> Vec<u32> {
        if capacity <= self.shape.tile() {
            return Vec::new();
        }
        let most = f64::from((1u32 << self.child_bits) - 1);
        let fewest = f64::from(capacity) / (f64::from(self.shape.tile()) * MAX_CHILD_FILL);
        let levels = fewest.log(most).ceil().max(1.0);
        let children = (f64::from(capacity) / f64::from(self.child_len())).ceil();
        if levels == 1.0 {
            return vec![children.min(most) as u32];
        }
        // Upper levels split least, which keeps their runs long, but use all of their counters.
        let upper =
            (0.7 * children.powf(levels.recip())).max((fewest / most).powf((levels - 1.0).recip()));
        let upper = (0.99 * upper + 1.0).log2().ceil().exp2().min(most + 1.0) - 1.0;
        let last = (2.0 * children / upper.powf(levels - 1.0)).min(most);
        [vec![upper as u32; levels as usize - 1], vec![last as u32]].concat()
    }

    pub(super) fn child_len(self) -> u32 {
        (FILL * f64::from(self.shape.tile()) / f64::from(self.merged)) as u32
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
    /// `splits` has each level's fan-out and the size of its tiles.
    pub fn new(capacity: u32, buckets: Buckets, splits: &[(u32, u32)]) -> Result<Self> {
        let max_levels = (FIRST_FREE_WORD - FIRST_COUNTER) / 3;
        Error::check_limit("the levels of a sort", splits.len() as u64, max_levels.into())?;
        let (mut table_words, mut state_words) = (0, FIRST_FREE_WORD.into());
        let (mut each, mut segments) = (Vec::new(), 1);
        for (depth, &(max_children, tile_items)) in (0..).zip(splits) {
            let is_last = depth as usize + 1 == splits.len();
            let (child_len, span_children) = if is_last {
                (buckets.child_len(), buckets.merged)
            } else {
                (2 * buckets.shape.tile().max(tile_items), 1)
            };
            let tiles = u64::from(capacity / tile_items) + segments;
            let children = (segments * u64::from(max_children))
                .min(u64::from(capacity / child_len) + segments);
            let spans = children / u64::from(span_children) + segments;
            let children = spans * u64::from(span_children);
            // The next level reads one child at a time, and the last pass many children at once.
            let (row_stride, child_stride) =
                if is_last { (max_children + 1, 1) } else { (1, tiles as u32) };
            let level = Level {
                tile_items,
                max_children,
                child_len,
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
            };
            each.push((level, std::mem::replace(&mut segments, spans)));
        }
        let leftovers = take::<Leftover>(&mut table_words, segments * u64::from(buckets.merged));
        Error::check_limit("the words of a sort's tables", table_words, u32::MAX.into())?;
        Ok(Self { each, spans: segments, leftovers, table_words, state_words })
    }
}
