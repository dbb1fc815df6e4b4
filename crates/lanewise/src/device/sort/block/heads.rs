//! Where the segments of one piece start, as a table in the group's tile.
//!
//! The table has three words for each thread: 32 bits of the piece's mask, the last head before
//! those, and the first head after them. The piece's first key and its end are heads too.

use crate::cube::*;
use crate::group::Group;
use crate::memory::State;
use crate::op::wide::bits_from;
use crate::op::{Max, Monoid, Words};

/// The word of a sort's state at which the mask of all heads starts, after the header.
pub(in crate::device::sort) const MASK: u32 = 64;
pub(in crate::device::sort) const WORDS_A_THREAD: u32 = 3;

#[cube]
fn mask_word(state: &State, first: u32, len: u32, word: u32) -> u32 {
    let mut bits = 0u32;
    if word * 32 < len {
        let at = MASK + first / 32 + word;
        bits = bits_from(state.get(at), state.get(at + 1), first % 32);
    }
    let end = 1u32 << (len % 32);
    select(word == len / 32, (bits & (end - 1)) | end, bits) | u32::cast_from(word == 0)
}

/// Builds the table for the `len` keys from index `first`, and waits for it.
#[cube]
pub(in crate::device::sort) fn load(
    group: &mut Group,
    state: &State,
    first: u32,
    len: u32,
    #[comptime] at: u32,
) {
    let threads = comptime!(group.threads);
    group.wave.tile.reserve(comptime!((at + WORDS_A_THREAD * threads) as usize));
    // One scan looks both ways, since each thread also takes a word counted from the end.
    let (own, mirrored) = (group.index(), threads - 1 - group.index());
    let bits = mask_word(state, first, len, own);
    let mirrored_bits = mask_word(state, first, len, mirrored);
    let last = select(bits != 0, own * 32 + 31 - bits.leading_zeros(), 0u32);
    let next = select(mirrored_bits != 0, !(mirrored * 32 + mirrored_bits.trailing_zeros()), 0u32);
    let both = Words::two(last, next);
    let nearest = group.scan_words(both, comptime!(Monoid::of::<u32, Max>().across(2))).before;
    group.wave.tile.store(own, at, Words::one(bits));
    group.wave.tile.store(own, at + threads, Words::one(nearest.word(0usize)));
    group.wave.tile.store(mirrored, at + 2 * threads, Words::one(!nearest.word(1usize)));
    // The table is whole before it is read.
    sync_cube();
}

/// The first position of the segment that holds a position, and its end.
#[cube]
pub(in crate::device::sort) fn segment(
    group: &Group,
    position: u32,
    #[comptime] at: u32,
) -> (u32, u32) {
    let (word, threads) = (position / 32, comptime!(group.threads));
    let bits = group.wave.tile.get_past(word, at);
    let later = bits & (u32::MAX << 1 << (position % 32));
    let before = group.wave.tile.get_past(word, comptime!(at + group.threads));
    let after = group.wave.tile.get_past(word + threads, comptime!(at + group.threads));
    (
        select(bits != later, word * 32 + 31 - (bits ^ later).leading_zeros(), before),
        select(later != 0, word * 32 + later.trailing_zeros(), after),
    )
}

/// The mask's 32 bits from a position on.
#[cube]
pub(in crate::device::sort) fn bits(group: &Group, position: u32, #[comptime] at: u32) -> u32 {
    let words = group.wave.tile.load(position / 32, at, 2usize);
    bits_from(words.word(0usize), words.word(1usize), position % 32)
}
