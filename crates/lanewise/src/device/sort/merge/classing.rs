//! Cutting the segments into pieces that each fit a group.
//!
//! A thread takes a *window* of the keys, a little shorter than a piece, and lists what starts in
//! it: the short segments as one piece, and each chunk of a long segment as another.

use super::tables::{CHUNKS, Chunk, PIECES, Piece, Tables, passes_for};
use crate::agent::count::divide_up;
use crate::cube::*;
use crate::device::segments::Cuts;
use crate::group::Group;
use crate::plan::KernelArgs;

pub(super) const THREADS: u32 = 128;
/// What may start in one window.
pub(super) const MAX_PIECES: u64 = 3;
pub(super) const MAX_CHUNKS: u64 = 2;

pub(super) fn window_len(piece_len: u32) -> u32 {
    piece_len / 8 * 7
}

#[derive(CubeType, KernelArgs)]
pub(super) struct ClassArgs {
    pub cuts: Cuts,
    pub tables: Tables,
    pub piece_len: u32,
    pub window_len: u32,
}

#[cube]
pub(super) fn class_windows(_group: &mut Group, args: &mut ClassArgs) {
    let (cuts, tables) = (&args.cuts, &args.tables);
    let (piece_len, window_len) = (args.piece_len, args.window_len);
    let (first_of_all, end_of_all) = cuts.span();
    let windows = divide_up(end_of_all - first_of_all, window_len);
    for window in range_stepped(CUBE_POS_X * THREADS + UNIT_POS_X, windows, CUBE_COUNT_X * THREADS)
    {
        let first = first_of_all + window * window_len;
        let end = first + min(end_of_all - first, window_len);
        let (first_segment, end_segment) = cuts.starting_before(first, end);
        let start = cuts.start(first_segment);

        // A long segment that comes in from the window before.
        let earlier = cuts.start(max(first_segment, 1u32) - 1);
        if earlier < first && first < start {
            let skipped = (piece_len - (first - earlier) % piece_len) % piece_len;
            if skipped < min(start, end) - first {
                list_chunk(tables, earlier, start - earlier, first - earlier + skipped, piece_len);
            }
        }

        if first_segment < end_segment {
            // The last segment may reach far beyond the window.
            let last = max(cuts.start(end_segment - 1), start);
            let last_end = max(cuts.start(end_segment), last);
            let stop = select(last_end - start <= piece_len, last_end, last);
            if start < stop {
                let piece = Piece { first: start, len: min(stop - start, piece_len), passes: 0u32 };
                tables.push::<Piece>(PIECES, tables.pieces, piece);
            }
            if stop < last_end {
                list_chunk(tables, last, last_end - last, 0u32, piece_len);
            }
        }
    }
}

#[cube]
fn list_chunk(
    tables: &Tables,
    segment_first: u32,
    segment_len: u32,
    position: u32,
    piece_len: u32,
) {
    let passes = passes_for(segment_len, piece_len);
    let len = min(segment_len - position, piece_len);
    tables.push::<Piece>(
        PIECES,
        tables.pieces,
        Piece { first: segment_first + position, len, passes },
    );
    if passes > 0 {
        if position == 0 {
            tables.state.set(tables.disorder(segment_first, piece_len), 0u32);
        }
        tables.push::<Chunk>(CHUNKS, tables.chunks, Chunk { segment_first, segment_len, position });
    }
}
