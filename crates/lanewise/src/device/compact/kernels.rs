//! Sizing the records that are kept, copying them, and ending each sequence.

use crate::agent::count::{CallCount, divide_up, steps_below};
use crate::agent::search::Search;
use crate::cube::*;
use crate::group::Group;
use crate::memory::{Read, Write};
use crate::plan::KernelArgs;

pub(super) const THREADS: u32 = 256;
/// The most words that a group copies at a time. A second launch, of [`HELPERS`] groups, copies
/// what a tile keeps beyond that, so that long records do not hold up one group.
const CHUNK: u32 = 1 << 14;
pub(super) const HELPERS: u32 = 512;

#[derive(CubeType, KernelArgs)]
pub(super) struct SizeArgs {
    pub count: CallCount,
    pub starts: Read<u32>,
    pub flags: Read<u32>,
    pub sizes: Write<u32>,
}

#[cube]
pub(super) fn size_records(group: &mut Group, args: &mut SizeArgs) {
    let count = args.count.get();
    for tile in range_stepped(CUBE_POS_X, divide_up(count, THREADS), CUBE_COUNT_X) {
        let record = tile * THREADS + group.index();
        if record < count {
            let (start, end) = (args.starts.get(record), args.starts.get(record + 1));
            args.sizes
                .set(record, select(args.flags.get(record) != 0, end - min(start, end), 0u32));
        }
    }
}

/// The words kept of the records before `record`.
#[cube]
fn kept_before(ends: &Read<u32>, record: u32) -> u32 {
    select(record > 0, ends.get(record - 1), 0u32)
}

#[derive(CubeType, KernelArgs)]
pub(super) struct Records {
    pub count: CallCount,
    pub starts: Read<u32>,
    pub sequences: Read<u32>,
    /// The words kept of each record and of those before it.
    pub ends: Read<u32>,
    pub output: Write<u32>,
}

#[derive(CubeType, KernelArgs)]
pub(super) struct CopyArgs {
    pub words: Read<u32>,
    pub records: Records,
    /// A word that is set if some tile has more than a chunk.
    pub needs_help: Write<u32>,
}

/// Copies the first chunk of each tile's kept words.
#[cube]
pub(super) fn copy_records(group: &mut Group, args: &mut CopyArgs) {
    let count = group.uniform(args.records.count.get());
    for tile in range_stepped(CUBE_POS_X, divide_up(count, THREADS), CUBE_COUNT_X) {
        let first = tile * THREADS;
        let kept = copy_words(
            &*group,
            &*args,
            first,
            min(count - first, THREADS),
            0u32.runtime(),
            CHUNK.runtime(),
        );
        if kept > CHUNK && group.is_first() {
            args.needs_help.set(0u32, 1u32);
        }
    }
}

/// Takes all kept words chunk by chunk. Only the tile in which a chunk starts can have words there
/// that are past its own first chunk.
#[cube]
pub(super) fn copy_long_tiles(group: &mut Group, args: &mut CopyArgs) {
    let records = &args.records;
    let count = select(args.needs_help.get(0u32) != 0, records.count.get(), 0u32);
    let kept = group.uniform(min(kept_before(&records.ends, count), args.words.len()));
    for chunk in range_stepped(CUBE_POS_X, divide_up(kept, CHUNK), CUBE_COUNT_X) {
        let word = chunk * CHUNK;
        let mut search = Search::new(0u32, count - 1);
        while search.goes_on() {
            search.narrow(records.ends.get(search.probe) <= word);
        }
        let first = search.low / THREADS * THREADS;
        let from = word - kept_before(&records.ends, first);
        let to = from + min(kept - word, CHUNK);
        copy_words(&*group, &*args, first, min(count - first, THREADS), max(from, CHUNK), to);
    }
}

/// Copies a range of the kept words of a tile of records, side by side, so that one long record
/// costs no more than many short. Returns the number of words that the tile keeps.
#[cube]
fn copy_words(group: &Group, args: &CopyArgs, first: u32, len: u32, from: u32, to: u32) -> u32 {
    let records = &args.records;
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

    let kept = min(own_ends[THREADS as usize - 1], args.words.len());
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
            args.words.get(word + moves[(2 * owner) as usize]),
        );
    }
    // The tables are read before the next call overwrites them.
    sync_cube();
    kept
}

#[derive(CubeType, KernelArgs)]
pub(super) struct EndArgs {
    pub records: Records,
    pub lens: Write<u32>,
    pub terminator: u32,
    /// 1 if there is a terminator.
    pub terminates: u32,
}

/// Sequences are cut off at the count of records.
#[cube]
pub(super) fn end_sequences(group: &mut Group, args: &mut EndArgs) {
    let (starts, sequences, ends) =
        (&args.records.starts, &args.records.sequences, &args.records.ends);
    let count = args.records.count.get();
    for tile in range_stepped(CUBE_POS_X, divide_up(args.lens.len(), THREADS), CUBE_COUNT_X) {
        let sequence = tile * THREADS + group.index();
        if sequence < args.lens.len() {
            let end = min(sequences.get(sequence + 1), count);
            let head = min(sequences.get(sequence), end);
            let len = kept_before(ends, end) - kept_before(ends, head);
            args.lens.set(sequence, len);
            if args.terminates != 0 && len < starts.get(end) - starts.get(head) {
                args.records.output.set(starts.get(head) + len, args.terminator);
            }
        }
    }
}
