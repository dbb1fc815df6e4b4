//! Votes across a group, from those of its waves.

use super::{Group, GroupExpand};
use crate::cube::*;
use crate::op::{Monoid, Sum, Words};
use crate::wave::Ballot;

#[cube]
impl Group {
    pub(super) fn collect_votes(&mut self, vote: bool) -> Ballot {
        let threads = comptime!(self.threads);
        let in_wave = self.wave.collect_votes(vote);
        let mut ballot = Ballot::empty(threads);
        self.counters.clear(self.index, threads, ballot.word_count());
        if self.wave.lane % 32 == 0 {
            // Narrow waves share a word, each with bits of its own.
            self.counters
                .add(self.index / 32, in_wave.word(self.wave.lane / 32) << (self.index % 32));
        }
        // The words are complete before they are read.
        sync_cube();
        #[unroll]
        for word in 0..ballot.word_count() {
            ballot.words.set_word(word, self.counters.get(word.runtime()));
        }
        // The words are read before the counters are used again.
        sync_cube();
        ballot
    }

    /// The true votes before this thread, and in all.
    pub(super) fn count_votes(&mut self, vote: bool) -> (u32, u32) {
        let (in_wave, wave_total) = self.wave.count_votes(vote);
        let all = self.size();
        let (earlier, total) =
            self.across_waves(Words::one(wave_total), all, comptime!(Monoid::of::<u32, Sum>()));
        (earlier.word(0usize) + in_wave, total.word(0usize))
    }
}
