//! Votes.

use super::{Wave, WaveExpand, Waves};
use crate::cube::*;
use crate::memory::{Registers, ptx};

/// One bit for each thread of a wave or a group: thread `i` is bit `i % 32` of word `i / 32`.
#[derive(CubeType)]
pub struct Ballot {
    pub(crate) words: Registers,
}

#[cube]
impl Ballot {
    pub(crate) fn empty(#[comptime] max_threads: u32) -> Ballot {
        Ballot { words: Registers::new(comptime!(max_threads.div_ceil(32)), 1usize) }
    }

    /// The number of words: enough for the most threads that there can be.
    pub fn word_count(&self) -> comptime_type!(u32) {
        self.words.len()
    }

    /// A word of the ballot; zero past the last.
    pub fn word(&self, index: u32) -> u32 {
        let mut word = 0u32;
        #[unroll]
        for i in 0..self.words.len() {
            word = select(index == i, self.words.word(i), word);
        }
        word
    }

    /// Whether a thread's bit is set.
    pub fn contains(&self, thread: u32) -> bool {
        ((self.word(thread / 32) >> (thread % 32)) & 1) != 0
    }

    /// The number of bits set.
    pub fn count(&self) -> u32 {
        let mut count = 0u32;
        #[unroll]
        for i in 0..self.words.len() {
            count += self.words.word(i).count_ones();
        }
        count
    }

    /// The number of bits set for the threads before `thread`.
    pub fn count_before(&self, thread: u32) -> u32 {
        let mut count = 0u32;
        #[unroll]
        for i in 0..self.words.len() {
            count += (self.words.word(i) & bits_below(thread, i.runtime())).count_ones();
        }
        count
    }

    /// The first thread whose bit is set, or `u32::MAX`.
    pub fn first(&self) -> u32 {
        let mut first = u32::MAX.runtime();
        #[unroll]
        for i in 0..self.words.len() {
            let word = self.words.word(i);
            first = select(word != 0, min(first, i * 32 + word.trailing_zeros()), first);
        }
        first
    }
}

/// The bits of one word of a ballot that stand for the threads before `thread`.
#[cube]
pub(super) fn bits_below(thread: u32, word: u32) -> u32 {
    let partial = select(thread / 32 == word, (1u32 << (thread % 32)) - 1, 0u32);
    select(thread / 32 > word, u32::MAX, partial)
}

#[cube]
impl Wave {
    pub(crate) fn collect_votes(&mut self, vote: bool) -> Ballot {
        let mut ballot = Ballot::empty(comptime!(self.target.widest_wave()));
        match comptime!(self.target.waves) {
            Waves::Warps { .. } => ballot.words.set_word(0u32, ptx::ballot(u32::cast_from(vote))),
            Waves::Native { .. } => {
                let votes = plane_ballot(vote);
                #[unroll]
                for word in 0..ballot.words.len() {
                    // The mask also lets the driver drop the words that its width never uses.
                    let present = bits_below(self.size(), word.runtime());
                    ballot.words.set_word(word, votes.extract(word as usize) & present);
                }
            }
            Waves::Emulated { .. } => {
                let first = self.post(u32::cast_from(vote));
                #[unroll]
                for word in 0..ballot.words.len() {
                    let mut bits = 0u32;
                    for lane in word * 32..min(self.size(), word * 32 + 32) {
                        bits |= self.mailboxes.get(first + lane) << (lane % 32);
                    }
                    ballot.words.set_word(word, bits);
                }
                // Every vote is read before the mailboxes are used again.
                sync_cube();
            }
        }
        ballot
    }

    /// The true votes before this lane, and in all.
    pub(crate) fn count_votes(&mut self, vote: bool) -> (u32, u32) {
        let ballot = self.collect_votes(vote);
        (ballot.count_before(self.lane), ballot.count())
    }
}
