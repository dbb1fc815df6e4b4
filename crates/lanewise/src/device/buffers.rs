//! The buffers of the calls that take more than three, by name. A field takes what the same
//! parameter of `record` takes. A predicate's parameters follow the struct, and the count comes last.
//!
//! ```
//! use lanewise::{buffers::Flagged, prelude::*};
//!
//! let gpu = Gpu::open()?;
//! let select = gpu.prepare(Select::<u32>::flagged(1000))?;
//! let (input, flags) = (gpu.upload(&[7, 8, 9])?, gpu.upload(&[1, 0, 1])?);
//! let (mut output, mut tally) = (gpu.buffer(2)?, gpu.buffer(1)?);
//! let buffers = Flagged { input: &input, flags: &flags, output: &mut output, tally: &mut tally };
//! gpu.submit(|commands| select.record_with(commands, buffers, 3))?;
//! assert_eq!(gpu.download(&output)?, [7, 9]);
//! # Ok::<(), lanewise::Error>(())
//! ```

/// For [`Select::flagged`](crate::Select::flagged).
#[derive(Debug)]
pub struct Flagged<A, B, C, D> {
    /// The items.
    pub input: A,
    /// A `u32` for each item, which keeps it unless it is 0.
    pub flags: B,
    /// Gets the items that are kept.
    pub output: C,
    /// Gets a [`Tally`](crate::Tally).
    pub tally: D,
}

/// For [`Select::flagged`](crate::Select::flagged) and then `with_indices`.
#[derive(Debug)]
pub struct FlaggedWithIndices<A, B, C, D, E> {
    /// The items.
    pub input: A,
    /// A `u32` for each item, which keeps it unless it is 0.
    pub flags: B,
    /// Gets the items that are kept.
    pub output: C,
    /// Gets their positions.
    pub indices: D,
    /// Gets a [`Tally`](crate::Tally).
    pub tally: E,
}

/// For [`Select::matching`](crate::Select::matching) and then `with_indices`.
#[derive(Debug)]
pub struct SelectedWithIndices<A, B, C, D> {
    /// The items.
    pub input: A,
    /// Gets the items that are kept.
    pub output: B,
    /// Gets their positions.
    pub indices: C,
    /// Gets a [`Tally`](crate::Tally).
    pub tally: D,
}

/// For [`Select::flagged`](crate::Select::flagged) and then `partition`.
#[derive(Debug)]
pub struct FlaggedPartition<A, B, C, D, E> {
    /// The items.
    pub input: A,
    /// A `u32` for each item, which keeps it unless it is 0.
    pub flags: B,
    /// Gets the items that are kept.
    pub kept: C,
    /// Gets the others.
    pub rest: D,
    /// Gets the [`Tally`](crate::Tally) of `kept`, and then that of `rest`.
    pub tallies: E,
}

/// For [`Select::matching`](crate::Select::matching) and then `partition`.
#[derive(Debug)]
pub struct Partition<A, B, C, D> {
    /// The items.
    pub input: A,
    /// Gets the items that are kept.
    pub kept: B,
    /// Gets the others.
    pub rest: C,
    /// Gets the [`Tally`](crate::Tally) of `kept`, and then that of `rest`.
    pub tallies: D,
}

/// For [`Unique::with_lengths`](crate::Unique::with_lengths), which is run-length encoding.
#[derive(Debug)]
pub struct RunLengths<A, B, C, D> {
    /// The keys, with equal ones side by side.
    pub keys: A,
    /// Gets the key of each run.
    pub unique: B,
    /// Gets its length.
    pub lengths: C,
    /// Gets a [`Tally`](crate::Tally).
    pub tally: D,
}

/// For [`Unique::with_indices`](crate::Unique::with_indices).
#[derive(Debug)]
pub struct RunStarts<A, B, C, D> {
    /// The keys, with equal ones side by side.
    pub keys: A,
    /// Gets the key of each run.
    pub unique: B,
    /// Gets the position of its first key.
    pub indices: C,
    /// Gets a [`Tally`](crate::Tally).
    pub tally: D,
}

/// For [`Reduce::by_key`](crate::Reduce::by_key).
#[derive(Debug)]
pub struct RunTotals<A, B, C, D, E> {
    /// The keys, with equal ones side by side.
    pub keys: A,
    /// A value for each key.
    pub values: B,
    /// Gets the key of each run.
    pub unique: C,
    /// Gets its values combined.
    pub results: D,
    /// Gets a [`Tally`](crate::Tally).
    pub tally: E,
}

/// For [`Repeat`](crate::Repeat).
#[derive(Debug)]
pub struct Repeated<A, B, C, D> {
    /// The items.
    pub items: A,
    /// How often each is written.
    pub lengths: B,
    /// Gets them.
    pub output: C,
    /// Gets a [`Tally`](crate::Tally).
    pub tally: D,
}

/// For a [`Sort`](crate::Sort) of pairs into other buffers.
#[derive(Debug)]
pub struct SortedPairs<A, B, C, D> {
    /// The keys.
    pub keys: A,
    /// A value for each key.
    pub values: B,
    /// Gets the keys in order.
    pub sorted_keys: C,
    /// Gets their values.
    pub sorted_values: D,
}

/// For a [`Merge`](super::Merge) of pairs.
#[derive(Debug)]
pub struct MergedPairs<A, B, C, D, E, F> {
    /// The keys of one side, in order.
    pub left_keys: A,
    /// A value for each.
    pub left_values: B,
    /// The keys of the other side, in order.
    pub right_keys: C,
    /// A value for each.
    pub right_values: D,
    /// Gets the keys of both, in order.
    pub merged_keys: E,
    /// Gets their values.
    pub merged_values: F,
}

/// For [`Compact`](crate::Compact), which describes them.
#[derive(Debug)]
pub struct Compacted<A, B, C, D, E, F> {
    /// The records' words.
    pub words: A,
    /// The first word of each record, and the end of the last.
    pub starts: B,
    /// A `u32` for each record, which keeps it unless it is 0.
    pub flags: C,
    /// The first record of each sequence, and the end of the last.
    pub sequences: D,
    /// Gets the words that are kept.
    pub output: E,
    /// Gets a length for each sequence.
    pub lens: F,
}

/// The outputs of a [`Bin`](crate::Bin) or a [`Classify`](crate::Classify). `record` takes it for its
/// [`Bins`](super::Bins).
#[derive(Debug)]
pub struct Binned<A, B, C, D> {
    /// Gets the items, bin by bin.
    pub list: A,
    /// Gets a [`BinInfo`](super::BinInfo) for every bin.
    pub table: B,
    /// Has room for every bin, and gets an [`ActiveBin`](super::ActiveBin) for each that has items.
    pub active: C,
    /// Gets a [`BinSummary`](super::BinSummary).
    pub summary: D,
}
