//! Collectives across one wave, native or emulated.
//!
//! A kernel reaches its wave through [`Group::wave`](crate::group::Group). Every thread of the
//! group must make each call, because emulated waves meet at the group's barriers.

mod arena;
mod matching;
pub(crate) mod ptx;
mod scan;

pub(crate) use arena::{Arena, Demand};
pub use matching::{Peers, PeersExpand};

use crate::cube::*;
use crate::op::{Item, Words};

/// The narrowest wave that a driver may run.
pub const MIN_WIDTH: u32 = 4;
/// The widest wave that a driver may run.
pub const MAX_WIDTH: u32 = 128;

/// How a kernel's threads form waves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Waves {
    /// CUDA's warps of 32 lanes.
    Warps,
    /// The device's subgroups. Kernels read the width that the driver chose as they run.
    Native {
        /// The width to tune for. Any other width gives the same results.
        expected_width: u32,
    },
    /// Waves made from shared memory and barriers.
    Emulated {
        /// A power of two from 4 to 128.
        width: u32,
    },
}

impl Waves {
    /// The width that kernels are tuned for.
    pub fn expected_width(self) -> u32 {
        match self {
            Self::Warps => 32,
            Self::Native { expected_width } => expected_width,
            Self::Emulated { width } => width,
        }
    }

    /// The narrowest and the widest wave that a kernel may find itself in.
    pub(crate) fn bounds(self) -> (u32, u32) {
        match self {
            Self::Native { .. } => (MIN_WIDTH, MAX_WIDTH),
            _ => (self.expected_width(), self.expected_width()),
        }
    }

    pub(crate) fn is_native(self) -> bool {
        matches!(self, Self::Native { .. })
    }
}

/// One thread's view of its wave.
#[derive(CubeType)]
pub struct Wave {
    lane: u32,
    index: u32,
    width: u32,
    /// Emulated lanes pass values through here.
    mailboxes: Arena,
    #[cube(comptime)]
    pub(crate) waves: Waves,
    #[cube(comptime)]
    threads: u32,
}

#[cube]
impl Wave {
    pub(crate) fn new(
        #[comptime] waves: Waves,
        #[comptime] threads: u32,
        #[comptime] mailboxes: &Demand,
    ) -> Wave {
        let width = comptime!(waves.expected_width());
        let (lane, index, width) = if comptime!(waves.is_native()) {
            (UNIT_POS_PLANE, PLANE_POS, PLANE_DIM)
        } else {
            (UNIT_POS_X % width, UNIT_POS_X / width, width.runtime())
        };
        Wave { lane, index, width, mailboxes: Arena::new(mailboxes), waves, threads }
    }

    /// This thread's position in its wave.
    pub fn lane(&self) -> u32 {
        self.lane
    }

    /// This wave's position in its group.
    pub fn index(&self) -> u32 {
        self.index
    }

    /// The number of lanes in a full wave.
    pub fn width(&self) -> u32 {
        self.width
    }

    /// The number of waves in the group.
    pub fn count(&self) -> u32 {
        (self.threads + self.width - 1) / self.width
    }

    /// The number of threads in this wave: fewer than the width in the last wave of some groups.
    pub fn size(&self) -> u32 {
        min(self.width, self.threads - self.index * self.width)
    }

    /// The value of the lane that each caller names. A lane with no thread gives any value.
    pub fn shuffle<T: Item>(&mut self, value: T, lane: u32) -> T {
        self.shuffle_words(Words::of::<T>(value), lane).item::<T>()
    }

    /// One bit for each lane that votes true: lane `i` is bit `i % 32` of word `i / 32`.
    pub fn ballot(&mut self, vote: bool) -> Vector<u32, Const<4>> {
        let mut votes = Vector::<u32, Const<4>>::new(0u32);
        match comptime!(self.waves) {
            Waves::Warps => votes.insert(0usize, ptx::ballot(u32::cast_from(vote))),
            Waves::Native { .. } => votes = plane_ballot(vote),
            Waves::Emulated { width } => {
                let first = self.post(u32::cast_from(vote));
                #[unroll]
                for word in 0..comptime!(width.div_ceil(32)) {
                    let mut bits = 0u32;
                    for lane in word * 32..min(self.size(), word * 32 + 32) {
                        bits |= self.mailboxes.get(first + lane) << (lane % 32);
                    }
                    votes.insert(comptime!(word as usize), bits);
                }
                // Every vote is read before the mailboxes are used again.
                sync_cube();
            }
        }
        votes
    }

    pub(crate) fn shuffle_words(&mut self, value: Words, lane: u32) -> Words {
        let lane = lane & (self.width - 1);
        let mut words = Sequence::new();
        #[unroll]
        for i in 0..value.len() {
            words.push(self.shuffle_word(value.word(i), lane));
        }
        Words::from_sequence(words)
    }

    fn shuffle_word(&mut self, word: u32, lane: u32) -> u32 {
        match comptime!(self.waves) {
            Waves::Warps => ptx::shuffle(word, lane),
            Waves::Native { .. } => plane_shuffle(word, lane),
            Waves::Emulated { .. } => {
                let first = self.post(word);
                let read = self.mailboxes.get(min(first + lane, self.threads - 1));
                // Every word is read before the mailboxes are used again.
                sync_cube();
                read
            }
        }
    }

    /// Shows each emulated lane's word to the others, and returns the mailbox of the wave's lane 0.
    fn post(&mut self, word: u32) -> u32 {
        self.mailboxes.reserve(comptime!(self.threads as usize));
        let first = self.index * self.width;
        self.mailboxes.set(first + self.lane, word);
        sync_cube();
        first
    }
}
