//! Sizing the records that are kept, copying them, and ending each sequence.

use crate::agent::count::{divide_up, steps_below};
use crate::agent::search::Search;
use crate::agent::tile_counter::COUNT_WORD;
use crate::cube::*;
use crate::group::Group;
use crate::kernel::Tile;
use crate::memory::{Read, Write};

pub(super) const THREADS: u32 = 256;
/// The most words that a group copies at a time. A second launch, of [`HELPERS`] groups, copies
/// what a tile keeps beyond that, so that long records do not hold up one group.
const CHUNK: u32 = 1 << 14;
pub(super) const HELPERS: usize = 512;
/// The word of the state that is set if some tile has more than a chunk.
const NEEDS_HELP: u32 = COUNT_WORD + 1;

#[cube]
pub(super) fn size_records(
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
pub(super) fn copy_records(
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
pub(super) fn copy_long_tiles(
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
pub(super) fn end_sequences(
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
