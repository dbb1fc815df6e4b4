//! The lists that the kernels of a sort by merges leave for each other, in one region of scratch.

use crate::agent::tile_counter::{COUNT_WORD, FIRST_ITEM};
use crate::cube::*;
pub(super) use crate::device::sort::block::heads::MASK;
use crate::memory::State;
use crate::op::{Item, Words, word_count};
use crate::plan::{KernelArgs, Slot};

/// Words of the header: the lengths of the lists.
pub(super) const PIECES: u32 = FIRST_ITEM + 1;
pub(super) const HARD_PIECES: u32 = PIECES + 1;
pub(super) const CHUNKS: u32 = PIECES + 2;
/// Each pass has a word from here: its number of jobs.
pub(super) const FIRST_PASS: u32 = PIECES + 3;
/// The [`Job::disorder`] of keys that are not in segments.
pub(super) const DISORDER: u32 = MASK - 1;

/// A pass of a sort merges `2^WAY_BITS` runs. Two are slower for the passes that they take, and
/// eight for their cuts.
pub(super) const WAY_BITS: u32 = 2;

/// Where the runs of a merge come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum RunSource {
    /// The listed chunks of long segments.
    Segments,
    /// The pieces of a whole buffer.
    Whole,
    TwoBuffers,
}

impl RunSource {
    pub fn is_one_source(self) -> bool {
        self != Self::TwoBuffers
    }

    pub fn ways(self) -> u32 {
        if self.is_one_source() { 1 << WAY_BITS } else { 2 }
    }

    pub fn job_words(self) -> u32 {
        word_count::<Job>() as u32 + 2 * self.ways()
    }
}

/// Keys that one group sorts: some whole segments, or a chunk.
#[item]
pub(super) struct Piece {
    pub first: u32,
    pub len: u32,
    /// The merges that its keys have ahead of them.
    pub passes: u32,
}

/// A piece's worth of a segment that is longer than that.
#[item]
pub(super) struct Chunk {
    pub segment_first: u32,
    pub segment_len: u32,
    /// The position in the segment of its first key.
    pub position: u32,
}

/// A tile of the merge of some sorted runs, which lie end to end. In the list it is followed by
/// two words for each run: its keys before the tile, and those before the tile's end.
#[item]
pub(super) struct Job {
    /// The index of the first run's first key, which is also that of the merged run's.
    pub first: u32,
    /// The keys of all runs.
    pub len: u32,
    /// The keys of each run but the last, while there are any.
    pub run_len: u32,
    /// The tile's place in the merged run.
    pub start: u32,
    pub end: u32,
    /// The word that is set once any two cuts of the segment contradict each other.
    pub disorder: u32,
}

#[cube]
impl Job {
    /// The position of a run's first key among those of all runs, and its length.
    pub fn run(&self, #[comptime] way: u32, #[comptime] ways: u32) -> (u32, u32) {
        let mut rest = self.len;
        #[unroll]
        for _ in 0..way {
            rest -= min(rest, self.run_len);
        }
        (self.len - rest, if comptime!(way + 1 == ways) { rest } else { min(rest, self.run_len) })
    }
}

/// Where each list starts.
#[derive(Clone, Copy)]
pub(super) struct TableLayout {
    starts: [u64; 5],
    pub words: u64,
}

impl TableLayout {
    /// Room for a mask, and for this many pieces and chunks.
    pub fn of_segments(mask_words: u32, pieces: u64, chunks: u64) -> Self {
        let piece_words = pieces * word_count::<Piece>() as u64;
        let chunk_words = chunks * word_count::<Chunk>() as u64;
        let all_job_words = chunks * u64::from(RunSource::Segments.job_words());
        Self::of_sizes(mask_words, [piece_words, piece_words, chunk_words, all_job_words, chunks])
    }

    pub fn of_jobs(jobs: u64, runs: RunSource) -> Self {
        Self::of_sizes(0, [0, 0, 0, jobs * u64::from(runs.job_words()), 0])
    }

    fn of_sizes(mask_words: u32, sizes: [u64; 5]) -> Self {
        let mut words = u64::from(MASK + mask_words);
        let starts = sizes.map(|size| {
            words += size;
            words - size
        });
        Self { starts, words }
    }

    pub fn tables(self, slot: Slot) -> Tables {
        let [pieces, hard_pieces, chunks, jobs, disorders] = self.starts.map(|start| start as u32);
        Tables { state: State::of(slot), pieces, hard_pieces, chunks, jobs, disorders }
    }
}

#[derive(CubeType, KernelArgs)]
pub(super) struct Tables {
    pub state: State,
    pub pieces: u32,
    /// The pieces that would not sort by counting.
    pub hard_pieces: u32,
    pub chunks: u32,
    pub jobs: u32,
    /// A word for each long segment, found by where it starts.
    pub disorders: u32,
}

#[cube]
impl Tables {
    pub fn get<T: Item>(&self, list: u32, index: u32) -> T {
        let len = Words::count_of::<T>();
        self.state.get_words(list + index * comptime!(len as u32), len).item::<T>()
    }

    /// The keys of all segments, of the whole buffer, or of the first of two.
    pub fn count(&self) -> u32 {
        self.state.get(COUNT_WORD)
    }

    /// A piece of keys that need no list, being one segment or fitting one piece.
    pub fn unlisted_piece(&self, index: u32, piece_len: u32) -> Piece {
        let (count, position) = (self.count(), index * piece_len);
        let (first, len) =
            (self.state.get(FIRST_ITEM) + position, min(count - position, piece_len));
        Piece { first, len, passes: passes_for(count, piece_len) }
    }

    pub fn disorder(&self, segment_first: u32, piece_len: u32) -> u32 {
        self.disorders + segment_first / piece_len
    }

    pub fn push<T: Item>(&self, counter: u32, list: u32, record: T) {
        self.state.push(counter, list, Words::of::<T>(record));
    }
}

/// The passes that make one run of `len` keys, of which there is at least one, from pieces.
#[cube]
pub(super) fn passes_for(len: u32, piece_len: u32) -> u32 {
    (31 + WAY_BITS - ((len - 1) / piece_len).leading_zeros()) / WAY_BITS
}
