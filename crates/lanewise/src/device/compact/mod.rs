//! Order-keeping compaction of records of varying length: size, scan, copy.

mod kernels;

use super::Scan;
use crate::agent::count::CallCount;
use crate::agent::tile_counter::clear;
use crate::memory::{Read, Write};
use crate::op::Sum;
use crate::plan::{BufferSpec, Capabilities, Extent, Grid, InnerCount, Operation, Plan};
use crate::runtime::{Prepared, record};
use crate::{Error, Result};
use kernels::*;

const MAX_GROUPS: u32 = 65_535;

/// Removes records of varying length from sequences of them, such as culled draw commands.
///
/// | Buffer | Holds |
/// |---|---|
/// | `words` | The records, end to end |
/// | `starts` | The word at which each record starts, and then the end of the last |
/// | `flags` | Zero for each record to remove. Give a record that must stay any other value |
/// | `sequences` | The first record of each sequence, from 0, and then the end of the last |
/// | `output` | Each sequence's kept records, in order, from the word at which it started |
/// | `lens` | The number of words that each sequence kept |
///
/// - A sequence that shrank is followed by the [`terminator`](Self::terminator), if there is one.
/// - No other word of the output is written, and none past its end: it needs the room of `words`.
/// - Offsets that descend or run past the data give some output, and no access out of bounds.
/// - No output may overlap another buffer. Scratch is two words for each record.
///
/// ```
/// # use lanewise::prelude::*;
/// # let gpu = Gpu::open()?;
/// // One sequence of three records, of which the second is removed.
/// let compact = gpu.prepare(Compact::new(1000, 1))?;
/// let (words, starts) = (gpu.upload(&[10, 11, 20, 30, 31])?, gpu.upload(&[0, 2, 3, 5])?);
/// let (flags, sequences) = (gpu.upload(&[1, 0, 1])?, gpu.upload(&[0, 3])?);
/// let (mut output, mut lens) = (gpu.buffer(5)?, gpu.buffer(1)?);
/// let buffers = lanewise::buffers::Compacted {
///     words: &words,
///     starts: &starts,
///     flags: &flags,
///     sequences: &sequences,
///     output: &mut output,
///     lens: &mut lens,
/// };
/// gpu.submit(|commands| compact.record_with(commands, buffers, 3))?;
/// assert_eq!(gpu.download(&lens)?, [4]);
/// assert_eq!(gpu.download(&output)?[..4], [10, 11, 30, 31]);
/// # Ok::<(), lanewise::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Compact {
    capacity: usize,
    sequences: usize,
    terminator: Option<u32>,
}

impl Compact {
    /// A compaction of up to `capacity` records in exactly `sequences` sequences.
    pub fn new(capacity: usize, sequences: usize) -> Self {
        Self { capacity, sequences, terminator: None }
    }

    /// The word that ends a sequence that shrank.
    pub fn terminator(self, word: u32) -> Self {
        Self { terminator: Some(word), ..self }
    }
}

impl Operation for Compact {
    fn plan(&self, capabilities: &Capabilities) -> Result<Plan> {
        let mut plan = Plan::new("compact", self.capacity, capabilities)?;
        let input = |name, extent| BufferSpec::input(name, 1).with_extent(extent);
        let sequence_count = self.sequences as u64;
        Error::check_limit("the number of sequences", sequence_count, (u32::MAX - 1).into())?;
        let words = plan.argument(input("words", Extent::Whole))?;
        let starts = plan.argument(input("starts", Extent::CountAndOne))?;
        let flags = plan.argument(input("flags", Extent::Count))?;
        let sequences = plan.argument(input("sequences", Extent::Exactly(sequence_count + 1)))?;
        let output = plan.argument(BufferSpec::output("output", 1, Extent::Whole))?;
        let lens = plan.argument(BufferSpec::output("lens", 1, Extent::Exactly(sequence_count)))?;

        let [sizes, ends] =
            [plan.reserve(plan.capacity.into())?, plan.reserve(plan.capacity.into())?];
        let needs_help = plan.reserve(1)?;
        clear(&mut plan, needs_help, 1, 0);
        let (bounds, grid) = ((THREADS, 0), Grid::new(THREADS, MAX_GROUPS, capabilities));
        let args = SizeArgs {
            count: CallCount::first(),
            starts: Read::of(starts),
            flags: Read::of(flags),
            sizes: Write::of(sizes),
        };
        plan.launch("size records", size_records::expand, args, bounds, grid);
        let scan = Scan::<u32>::new(self.capacity, Sum);
        plan.run(&scan, &[("input", sizes), ("output", ends)], InnerCount::OfCall, &[])?;

        let records = || Records {
            count: CallCount::first(),
            starts: Read::of(starts),
            sequences: Read::of(sequences),
            ends: Read::of(ends),
            output: Write::of(output),
        };
        let args = || CopyArgs {
            words: Read::of(words),
            records: records(),
            needs_help: Write::of(needs_help),
        };
        plan.launch("copy records", copy_records::expand, args(), bounds, grid);
        plan.launch(
            "copy long tiles",
            copy_long_tiles::expand,
            args(),
            bounds,
            Grid::fixed(HELPERS, capabilities),
        );

        let (terminator, terminates) =
            (self.terminator.unwrap_or(0), self.terminator.is_some().into());
        let args = EndArgs { records: records(), lens: Write::of(lens), terminator, terminates };
        let groups = sequence_count.div_ceil(THREADS.into()).clamp(1, MAX_GROUPS.into());
        plan.launch(
            "end sequences",
            end_sequences::expand,
            args,
            bounds,
            Grid::fixed(groups as u32, capabilities),
        );
        Ok(plan)
    }
}

impl Prepared<Compact> {
    record! {
        /// Compacts the first `count` records. [`Compact`] describes the buffers.
        record(words: Input<u32>, starts: Input<u32>, flags: Input<u32>, sequences: Input<u32>, output: Output<u32>, lens: Output<u32>)
        or record_with Compacted
    }
}
