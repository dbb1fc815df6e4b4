//! The words of a graph's state, which a call copies to its report.
//!
//! The count of entry records and the batch's number come first. Then each node has its words: the
//! ones named here, a queue counter for each round, and a count for each index of an array.

use crate::agent::tile_counter::COUNT_WORD;

pub(super) const BATCH_WORD: u32 = COUNT_WORD + 1;
pub(super) const FIRST_NODE: u32 = BATCH_WORD + 1;

/// Counts of dropped records.
pub(super) const BAD_INDEX: u32 = 0;
pub(super) const TOO_MANY_GROUPS: u32 = 1;
pub(super) const TOO_DEEP: u32 = 2;
/// What the queue counters of finished batches came to. The sums have a low and a high word.
pub(super) const RECEIVED: u32 = 3;
pub(super) const QUEUE_FULL: u32 = 5;
pub(super) const ROOM_NEEDED: u32 = 7;
/// The first queue counter.
pub(super) const LEVELS: u32 = 8;
