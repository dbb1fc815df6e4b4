//! Collectives across one wave, native or emulated.
//!
//! A kernel reaches its wave as `group.wave`. **Every thread of the group must make each call**,
//! with the same compile-time arguments: emulated waves meet at the group's barriers, and so do
//! the calls that move several items a thread. Calls may follow one another with no barrier.

mod ballot;
mod bitonic;
mod exchange;
mod matching;
mod scan;
pub(crate) mod thread_items;
mod transposing;
mod vocabulary;
mod waves;

pub use ballot::{Ballot, BallotExpand};
pub use matching::{Peers, PeersExpand};
pub use scan::{Scanned, ScannedExpand};
pub use waves::{MAX_WIDTH, MIN_WIDTH, Waves};

pub(crate) use bitonic::{Network, compare};
pub(crate) use scan::Prefixes;
pub(crate) use waves::Target;

use crate::cube::*;
use crate::memory::{Demand, SharedWords, ptx};
use crate::op::Words;
use Wave as Team;
use WaveExpand as TeamExpand;

/// One thread's view of its wave. It has the same methods as a [`Group`](crate::group::Group).
#[derive(CubeType)]
pub struct Wave {
    pub(crate) lane: u32,
    pub(crate) id: u32,
    pub(crate) width: u32,
    /// Emulated lanes pass words through here.
    mailboxes: SharedWords,
    /// The group's memory for whole tiles. Scans of one item a thread leave it alone.
    pub(crate) tile: SharedWords,
    #[cube(comptime)]
    pub(crate) target: Target,
}

/// The threads that take part in a collective: those of a wave, or all of the group's.
#[derive(CubeType)]
pub(crate) struct Members {
    /// The index in the group of the first of them.
    pub first: u32,
    /// This thread's position among them.
    pub index: u32,
    pub size: u32,
    /// The most that `size` can be.
    #[cube(comptime)]
    pub most: u32,
    /// Whether `size` is sure to be `most`.
    #[cube(comptime)]
    pub is_fixed: bool,
    #[cube(comptime)]
    pub is_wave: bool,
    /// Whether they are all of the group, as a wave is in a small one.
    #[cube(comptime)]
    pub is_whole_group: bool,
}

#[cube]
impl Wave {
    pub(crate) fn new(
        #[comptime] target: Target,
        #[comptime] mailboxes: &Demand,
        #[comptime] tile: &Demand,
    ) -> Wave {
        let width = comptime!(target.waves.expected_width());
        let (lane, id, width) = if comptime!(target.waves.is_native()) {
            (UNIT_POS_PLANE, PLANE_POS, PLANE_DIM)
        } else {
            let thread = launch_index(target.threads);
            (thread % width, thread / width, width.runtime())
        };
        Wave {
            lane,
            id,
            width,
            mailboxes: SharedWords::new(mailboxes),
            tile: SharedWords::new(tile),
            target,
        }
    }

    /// This thread's lane.
    #[doc(alias("WaveGetLaneIndex"))]
    pub fn index(&self) -> u32 {
        self.lane
    }

    /// The number of threads in this wave: fewer than the width in the last wave of some groups.
    pub fn size(&self) -> u32 {
        if comptime!(self.target.has_full_waves()) {
            self.width
        } else {
            min(self.width, self.target.threads - self.id * self.width)
        }
    }

    /// The number of lanes in a full wave.
    #[doc(alias("WaveGetLaneCount"))]
    pub fn width(&self) -> u32 {
        self.width
    }

    /// This wave's position in its group.
    pub fn id(&self) -> u32 {
        self.id
    }

    pub(crate) fn members(&self) -> Members {
        Members {
            first: self.id * self.width,
            index: self.lane,
            size: self.size(),
            most: comptime!(self.target.widest_wave()),
            is_fixed: comptime!(self.target.has_full_waves() && !self.target.waves.is_native()),
            is_wave: comptime!(true),
            is_whole_group: comptime!(self.target.threads <= self.target.waves.expected_width()),
        }
    }

    fn wave_mut(&mut self) -> &mut Wave {
        self
    }

    /// This thread's index in its group.
    pub(crate) fn thread(&self) -> u32 {
        if comptime!(self.target.waves.is_native()) {
            self.id * self.width + self.lane
        } else {
            launch_index(comptime!(self.target.threads))
        }
    }

    pub(crate) fn shuffle_words(&mut self, value: Words, lane: u32) -> Words {
        let mut words = Sequence::new();
        #[unroll]
        for i in 0..value.len() {
            words.push(self.shuffle_word(value.word(i), lane));
        }
        Words::from_sequence(words)
    }

    pub(crate) fn broadcast_words(&mut self, value: Words, lane: u32) -> Words {
        self.shuffle_words(value, lane)
    }

    /// The value of the lane `distance` before this one. The first lanes get any value.
    pub(crate) fn shuffle_up(&mut self, value: Words, #[comptime] distance: u32) -> Words {
        if comptime!(self.target.waves.is_ptx()) {
            let mut words = Sequence::new();
            #[unroll]
            for i in 0..value.len() {
                words.push(ptx::shuffle_up(value.word(i), distance));
            }
            Words::from_sequence(words)
        } else {
            let lane = self.lane - min(self.lane, distance);
            self.shuffle_words(value, lane)
        }
    }

    pub(crate) fn shuffle_word(&mut self, word: u32, lane: u32) -> u32 {
        match comptime!(self.target.waves) {
            Waves::Warps { .. } => ptx::shuffle(word, lane),
            Waves::Native { .. } => plane_shuffle(word, lane & (self.width - 1)),
            Waves::Emulated { .. } => {
                let first = self.post(word);
                let read = self.mailboxes.get(first + min(lane, self.size() - 1));
                // Every word is read before the mailboxes are used again.
                sync_cube();
                read
            }
        }
    }

    /// Shows each thread's word to the others, and returns the mailbox of this wave's lane 0.
    fn post(&mut self, word: u32) -> u32 {
        self.mailboxes.reserve(comptime!(self.target.threads as usize));
        let thread = self.thread();
        self.mailboxes.set(thread, word);
        // Every mailbox is written before any is read.
        sync_cube();
        self.id * self.width
    }
}

/// The mask changes nothing, but tells the compiler a bound, which lets it drop index checks.
#[cube]
fn launch_index(#[comptime] threads: u32) -> u32 {
    UNIT_POS_X & comptime!(threads.next_power_of_two() - 1)
}
