//! Finding the lanes that hold the same key.

use super::{Wave, WaveExpand, Waves};
use crate::cube::*;

/// The lanes of a wave that hold the same key as this one, this one included.
#[derive(CubeType)]
pub struct Peers {
    /// How many of them come before this lane.
    pub rank: u32,
    /// How many there are.
    pub count: u32,
    /// The first of them.
    pub leader: u32,
}

#[cube]
impl Wave {
    /// Groups the lanes by the low `bits` bits of their keys.
    pub fn match_rank(&mut self, key: u32, #[comptime] bits: u32) -> Peers {
        let mut rank = 0u32;
        let mut count = 0u32;
        let mut leader = u32::MAX.runtime();
        let size = self.size();
        if comptime!(matches!(self.waves, Waves::Emulated { .. })) {
            // One look at each mailbox costs less than an emulated ballot for each bit.
            let key = key & comptime!(u32::MAX.unbounded_shr(32 - bits));
            let first = self.post(key);
            for lane in 0..size {
                let same = self.mailboxes.get(first + lane) == key;
                rank += u32::cast_from(same && lane < self.lane);
                count += u32::cast_from(same);
                leader = select(same, min(leader, lane), leader);
            }
            // Every key is read before the mailboxes are used again.
            sync_cube();
        } else {
            for word in 0..(self.width + 31) / 32 {
                let mut peers = lanes_below(size, word);
                #[unroll]
                for bit in 0..bits {
                    let set = (key & comptime!(1u32 << bit)) != 0;
                    let votes = self.ballot(set).extract_dynamic(word as usize);
                    peers &= select(set, votes, !votes);
                }
                rank += (peers & lanes_below(self.lane, word)).count_ones();
                count += peers.count_ones();
                let first = word * 32 + peers.trailing_zeros();
                leader = select(peers != 0, min(leader, first), leader);
            }
        }
        Peers { rank, count, leader }
    }
}

/// The bits of one ballot word that stand for the lanes below `lane`.
#[cube]
fn lanes_below(lane: u32, word: u32) -> u32 {
    let partial = select(lane / 32 == word, (1u32 << (lane % 32)) - 1, 0u32);
    select(lane / 32 > word, u32::MAX, partial)
}
