//! Finding the threads that hold the same key.

use super::ballot::bits_below;
use super::{Ballot, Members, Wave, WaveExpand};
use crate::cube::*;
use crate::op::Words;

/// The threads that hold the same key as this one, this one included.
#[derive(CubeType)]
pub struct Peers {
    /// How many of them come before this thread.
    pub rank: u32,
    /// How many there are.
    pub count: u32,
    /// The first of them.
    pub leader: u32,
}

#[cube]
impl Wave {
    /// Whether three lanes in four hold the same key as the lane before them.
    pub(crate) fn has_runs(&mut self, key: u32) -> bool {
        let previous = self.shuffle_up(Words::one(key), 1u32).word(0usize);
        4 * self.count_bits(key == previous) > 3 * self.size()
    }

    /// As `match_rank`, but only an unbroken run of lanes counts, which takes one ballot.
    pub(crate) fn match_run(&mut self, key: u32) -> Peers {
        let lane = self.lane % 32;
        let previous = self.shuffle_up(Words::one(key), 1u32).word(0usize);
        let heads = self.collect_votes(lane == 0 || key != previous).word(self.lane / 32);
        let rank = (heads << (31 - lane)).leading_zeros();
        let later_heads = heads >> lane >> 1;
        let lanes_left = min(32 - lane, self.size() - self.lane);
        let count = rank + select(later_heads == 0, lanes_left, later_heads.trailing_zeros() + 1);
        Peers { rank, count, leader: self.lane - rank }
    }

    pub(crate) fn match_keys(
        &mut self,
        members: &Members,
        key: u32,
        #[comptime] bits: u32,
    ) -> Ballot {
        let mut peers = Ballot::empty(comptime!(members.most));
        if comptime!(members.is_wave && !self.target.waves.is_emulated()) {
            #[unroll]
            for word in 0..peers.words.len() {
                peers.words.set_word(word, bits_below(members.size, word.runtime()));
            }
            #[unroll]
            for bit in 0..comptime!(bits.min(32)) {
                let is_set = (key & comptime!(1u32 << bit)) != 0;
                let votes = self.collect_votes(is_set);
                #[unroll]
                for word in 0..peers.words.len() {
                    let agreeing = select(is_set, votes.words.word(word), !votes.words.word(word));
                    let remaining = peers.words.word(word) & agreeing;
                    peers.words.set_word(word, remaining);
                }
            }
        } else {
            // One look at each mailbox costs less than a ballot through memory for each bit.
            let key = key & comptime!(u32::MAX.unbounded_shr(32 - bits.min(32)));
            self.post(key);
            #[unroll]
            for word in 0..peers.words.len() {
                let mut same = 0u32;
                for other in word * 32..min(members.size, word * 32 + 32) {
                    same |= u32::cast_from(self.mailboxes.get(members.first + other) == key)
                        << (other % 32);
                }
                peers.words.set_word(word, same);
            }
            // Every key is read before the mailboxes are used again.
            sync_cube();
        }
        peers
    }
}
