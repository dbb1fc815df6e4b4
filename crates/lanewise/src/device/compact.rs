//! Order-keeping compaction of records of varying length: size, scan, copy.

use super::Scan;
use crate::Result;
use crate::agent::count::{divide_up, steps_below};
use crate::agent::search::Search;
use crate::agent::tile_counter::{COUNT_WORD, StateSize};
use crate::cube::*;
use crate::group::Group;
use crate::kernel::{Launch, Tile};
use crate::memory::{Read, Write};
use crate::op::Sum;
use crate::plan::{BufferSpec, Capabilities, Extent, InnerCount, Operation, Plan};
use crate::runtime::{Prepared, record};

const THREADS: u32 = 256;
/// The most words that a group copies at a time. A second launch, of [`HELPERS`] groups, copies
/// what a tile keeps beyond that, so that long records do not hold up one group.
const CHUNK: u32 = 1 << 14;
const HELPERS: usize = 512;
/// The word of the state that is set if some tile has more than a chunk.
const NEEDS_HELP: u32 = COUNT_WORD + 1;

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
        let words = plan.argument(input("words", Extent::Whole))?;
        let starts = plan.argument(input("starts", Extent::CountAndOne))?;
        let flags = plan.argument(input("flags", Extent::Count))?;
        let sequences =
            plan.argument(input("sequences", Extent::Exactly(sequence_count.saturating_add(1))))?;
        let output = plan.argument(BufferSpec::output("output", 1, Extent::Whole))?;
        let lens = plan.argument(BufferSpec::output("lens", 1, Extent::Exactly(sequence_count)))?;

        let [sizes, ends] =
            [plan.reserve(plan.capacity.into())?, plan.reserve(plan.capacity.into())?];
        let state = plan.reserve(2)?;
        StateSize::fixed(2).begin(&mut plan, state);
        let (capacity, of_call) = (self.capacity, InnerCount::OfCall);
        Launch::new(capacity, size_records::expand).add_to(
            &mut plan,
            &[starts, flags, sizes],
            of_call,
            &[],
        )?;
        plan.run(
            &Scan::<u32>::new(capacity, Sum),
            &[("input", sizes), ("output", ends)],
            of_call,
            &[],
        )?;
        let copy = Launch::new(capacity, copy_records::expand).threads(THREADS);
        let slots = [words, starts, sequences, ends, output, state];
        copy.add_to(&mut plan, &slots, of_call, &[])?;
        let help =
            Launch::new(HELPERS, copy_long_tiles::expand).threads(THREADS).items_per_group(1);
        help.add_to(&mut plan, &slots, InnerCount::Full, &[])?;
        let finish = Launch::new(self.sequences, end_sequences::expand);
        let terminator = [self.terminator.unwrap_or(0), self.terminator.is_some().into()];
        finish.add_to(
            &mut plan,
            &[starts, sequences, ends, state, lens, output],
            InnerCount::Full,
            &terminator,
        )?;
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

#[cube]
fn size_records(
    group: &mut Group,
    tile: Tile,
    starts: Read<u32>,
    flags: Read<u32>,
    sizes: Write<u32>,
) {
    let record = tile.first + group.index();
    if group.index() < tile.len {
        let (start, end) = (starts.get(record), starts.get(record + 1));
        sizes.set(record, select(flags.get(record) != 0, end - min(start, end), 0u32));
    }
}

/// The words kept of the records before `record`.
#[cube]
fn kept_before(ends: &Read<u32>, record: u32) -> u32 {
    select(record > 0, ends.get(record - 1), 0u32)
}

#[derive(CubeType)]
struct Records {
    words: Read<u32>,
    starts: Read<u32>,
    sequences: Read<u32>,
    ends: Read<u32>,
    output: Write<u32>,
}

/// Copies the first chunk of each tile's kept words.
#[cube]
#[allow(clippy::too_many_arguments)]
fn copy_records(
    group: &mut Group,
    tile: Tile,
    words: Read<u32>,
    starts: Read<u32>,
    sequences: Read<u32>,
    ends: Read<u32>,
    output: Write<u32>,
    state: Write<u32>,
) {
    let records = Records { words, starts, sequences, ends, output };
    let kept = copy_words(&*group, &records, tile.first, tile.len, 0u32.runtime(), CHUNK.runtime());
    if kept > CHUNK && group.is_first() {
        state.set(NEEDS_HELP, 1u32);
    }
}

/// Takes all kept words chunk by chunk. Only the tile in which a chunk starts can have words there
/// that are past its own first chunk.
#[cube]
#[allow(clippy::too_many_arguments)]
fn copy_long_tiles(
    group: &mut Group,
    helper: Tile,
    words: Read<u32>,
    starts: Read<u32>,
    sequences: Read<u32>,
    ends: Read<u32>,
    output: Write<u32>,
    state: Read<u32>,
) {
    let count = select(state.get(NEEDS_HELP) != 0, state.get(COUNT_WORD), 0u32);
    let kept = group.uniform(min(kept_before(&ends, count), words.len()));
    let records = Records { words, starts, sequences, ends, output };
    for chunk in range_stepped(helper.index, divide_up(kept, CHUNK), helper.count) {
        let word = chunk * CHUNK;
        let mut search = Search::new(0u32, count - 1);
        while search.goes_on() {
            search.narrow(records.ends.get(search.probe) <= word);
        }
        let first = search.low / THREADS * THREADS;
        let from = word - kept_before(&records.ends, first);
        let to = from + min(kept - word, CHUNK);
        copy_words(&*group, &records, first, min(count - first, THREADS), max(from, CHUNK), to);
        // The shared tables of `copy_words` are read before the next chunk overwrites them.
        sync_cube();
    }
}

/// Copies a range of the kept words of a tile of records, side by side, so that one long record
/// costs no more than many short. Returns the number of words that the tile keeps.
#[cube]
fn copy_words(group: &Group, records: &Records, first: u32, len: u32, from: u32, to: u32) -> u32 {
    let (starts, sequences, ends) = (&records.starts, &records.sequences, &records.ends);
    let mut own_ends = Shared::<[u32]>::new_slice(THREADS as usize);
    let mut moves = Shared::<[u32]>::new_slice(comptime!(2 * THREADS as usize));
    let thread = group.index();
    let record = first + min(thread, len - 1);

    // The last sequence that starts at or before the record.
    let mut search = Search::new(1u32, max(sequences.len() - 1, 1u32));
    while search.goes_on() {
        search.narrow(sequences.get(search.probe) <= record);
    }
    let head = sequences.get(search.low - 1);
    let before_tile = kept_before(ends, first);
    own_ends[thread as usize] = ends.get(record) - before_tile;
    // What turns a word's number among the tile's kept words into its source and its destination.
    moves[(2 * thread) as usize] = starts.get(record) - (kept_before(ends, record) - before_tile);
    moves[(2 * thread + 1) as usize] = starts.get(head) + before_tile - kept_before(ends, head);
    // `own_ends` and `moves` are complete before any thread searches them.
    sync_cube();

    let kept = min(own_ends[THREADS as usize - 1], records.words.len());
    let end = min(to, kept);
    for step in 0..steps_below(thread, end - min(end, from), THREADS.runtime()) {
        let word = from + thread + step * THREADS;
        let mut owner = 0u32;
        #[unroll]
        for step in 1..THREADS.ilog2() + 1 {
            owner += select(
                own_ends[(owner + (THREADS >> step) - 1) as usize] <= word,
                THREADS >> step,
                0u32,
            );
        }
        records.output.set(
            word + moves[(2 * owner + 1) as usize],
            records.words.get(word + moves[(2 * owner) as usize]),
        );
    }
    kept
}

/// `state` holds the number of records, past which sequences are cut off.
#[cube]
#[allow(clippy::too_many_arguments)]
fn end_sequences(
    group: &mut Group,
    tile: Tile,
    starts: Read<u32>,
    sequences: Read<u32>,
    ends: Read<u32>,
    state: Read<u32>,
    lens: Write<u32>,
    output: Write<u32>,
    terminator: u32,
    terminates: u32,
) {
    let sequence = tile.first + group.index();
    if group.index() < tile.len {
        let end = min(sequences.get(sequence + 1), state.get(COUNT_WORD));
        let head = min(sequences.get(sequence), end);
        let len = kept_before(&ends, end) - kept_before(&ends, head);
        lens.set(sequence, len);
        if terminates != 0 && len < starts.get(end) - starts.get(head) {
            output.set(starts.get(head) + len, terminator);
        }
    }
}
