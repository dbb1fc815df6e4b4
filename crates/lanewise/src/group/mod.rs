//! Collectives across one workgroup.
//!
//! **Every thread of the group must make each call**, with the same compile-time arguments. Calls
//! may follow one another with no barrier between them. They are not barriers for memory of your
//! own: use `sync_cube()` for that.
//!
//! A group may have any size from 1 to the device's limit. [`Launch`](crate::Launch) runs a kernel
//! that takes one.

#[cfg(feature = "cubecl")]
mod foreign;
mod histogram;
mod monotone;
mod rank;
mod scan;
mod striped;
#[allow(clippy::duplicate_mod, reason = "a wave and a group share these methods")]
#[path = "../wave/vocabulary.rs"]
mod vocabulary;
mod votes;

#[cfg(feature = "cubecl")]
pub use foreign::GroupConfig;
pub(crate) use monotone::{FOLD_BLOCK, monotone_slots};
pub(crate) use rank::{DIGIT_BITS, DIGITS, Ranking};

use crate::cube::*;
use crate::memory::{Counters, Demand, Registers, SharedWords};
use crate::op::{Words, current};
use crate::wave::{Members, Target, Wave};
use Group as Team;
use GroupExpand as TeamExpand;

/// What a kernel's [`Group`] is made from.
#[derive(Clone, Debug)]
pub(crate) struct SharedLayout {
    pub target: Target,
    /// The group's width and height, as its kernel sees it.
    extent: [u32; 2],
    mailboxes: Demand,
    totals: Demand,
    tile: Demand,
    counters: Demand,
}

impl SharedLayout {
    pub fn new(target: Target) -> Self {
        let [mailboxes, totals, tile, counters] = Default::default();
        Self { target, extent: [target.threads, 1], mailboxes, totals, tile, counters }
    }

    pub fn seen_as(&self, [width, height, _]: [u32; 3]) -> Self {
        Self { extent: [width, height], ..self.clone() }
    }
}

/// One thread's view of its workgroup, and the shared memory that the collectives use.
#[derive(CubeType)]
pub struct Group {
    /// The wave that this thread belongs to.
    pub wave: Wave,
    index: u32,
    /// An item for each wave, twice over. Calls use the halves in turn, so each needs one barrier:
    /// a half is written again only after the next call's barrier, when all have read it.
    totals: SharedWords,
    pub(crate) free_half: u32,
    pub(crate) counters: Counters,
    uniform: Shared<u32>,
    highest: Shared<Atomic<u32>>,
    #[cube(comptime)]
    pub(crate) threads: u32,
    #[cube(comptime)]
    extent: [u32; 2],
}

#[cube]
impl Group {
    #[allow(dead_code, reason = "only its expansion is called")]
    pub(crate) fn new(#[comptime] layout: &SharedLayout) -> Group {
        let wave = Wave::new(layout.target, &layout.mailboxes, &layout.tile);
        #[allow(unused_mut, reason = "this makes the field a variable")]
        let mut free_half = 0u32;
        Group {
            index: wave.thread(),
            wave,
            totals: SharedWords::new(&layout.totals),
            free_half,
            counters: Counters::new(&layout.counters, comptime!(layout.target.waves.is_ptx())),
            uniform: Shared::new(),
            highest: Shared::new(),
            threads: comptime!(layout.target.threads),
            extent: comptime!(layout.extent),
        }
    }

    /// This thread's position in the order of the collectives: by wave, then by lane.
    ///
    /// Use it in place of `UNIT_POS`, which a driver need not keep in that order.
    pub fn index(&self) -> u32 {
        self.index
    }

    /// The number of threads.
    pub fn size(&self) -> u32 {
        comptime!(self.threads).runtime()
    }

    /// The number of threads, for use in `comptime!` and as the length of an array.
    pub fn threads(&self) -> comptime_type!(u32) {
        comptime!(self.threads)
    }

    /// The number of waves.
    pub fn wave_count(&self) -> u32 {
        self.waves_covering(self.size())
    }

    /// The waves that hold the first `threads` threads, of which there is at least one.
    fn waves_covering(&self, threads: u32) -> u32 {
        ((threads - 1) >> self.wave.width.trailing_zeros()) + 1
    }

    /// This thread's `x`, `y` and `z` in a group of several dimensions. `x` runs fastest.
    pub fn position(&self) -> (u32, u32, u32) {
        let width = comptime!(self.extent[0]);
        let height = comptime!(self.extent[1]);
        (
            remainder(self.index, width),
            remainder(self.index / width, height),
            self.index / comptime!(width * height),
        )
    }

    /// This thread's `x` and `y` in a tile 8 wide and 16 high, where each four threads form a
    /// square: `x` takes bits 0, 3 and 4 of the index, and `y` bits 1, 2, 5 and 6.
    pub fn remap_8x16(&self) -> (u32, u32) {
        let index = self.index;
        ((index & 1) | ((index >> 2) & 6), ((index >> 1) & 3) | ((index >> 3) & 12))
    }

    /// The word of thread 0, which WGSL knows to be uniform. Browsers refuse a barrier or a
    /// collective under a condition on any other value that came from memory. This is a barrier.
    pub fn uniform(&mut self, word: u32) -> u32 {
        if self.index == 0 {
            *self.uniform = word;
        }
        let first = workgroup_uniform_load(self.uniform.inner_ref());
        self.finish_uniform_load();
        first
    }

    /// A word that is already the same in every thread, as a uniform value. This is no barrier.
    pub(crate) fn assume_uniform(&mut self, word: u32) -> u32 {
        if comptime!(self.wave.target.is_cuda) { current(word) } else { self.uniform(word) }
    }

    /// The greatest word, as a uniform value. Fast when most threads give zero. This is a barrier.
    pub(crate) fn highest(&mut self, word: u32) -> u32 {
        if self.index == 0 {
            self.highest.inner_ref().store(0u32);
        }
        // The cell is cleared before any thread raises it.
        sync_cube();
        if word != 0 {
            self.highest.inner_ref().fetch_max(word);
        }
        let highest = workgroup_uniform_load_atomic(self.highest.inner_ref());
        self.finish_uniform_load();
        highest
    }

    /// Keeps the next write from overtaking a uniform load. WGSL's load has this barrier built in.
    fn finish_uniform_load(&self) {
        if comptime!(self.wave.target.is_cuda) {
            // Every thread has read the cell before a later call writes it.
            sync_cube();
        }
    }

    pub(crate) fn members(&self) -> Members {
        Members {
            first: 0u32,
            index: self.index,
            size: self.size(),
            most: comptime!(self.threads),
            is_fixed: comptime!(true),
            is_wave: comptime!(false),
            is_whole_group: comptime!(true),
        }
    }

    fn wave_mut(&mut self) -> &mut Wave {
        &mut self.wave
    }

    /// The first word of a half of `totals` that nobody is reading.
    fn take_half(&mut self, #[comptime] words: usize) -> u32 {
        self.totals.reserve(comptime!(2 * words.next_multiple_of(4)));
        let capacity = self.totals.capacity();
        self.free_half ^= 1;
        self.free_half * comptime!(capacity / 2)
    }

    fn broadcast_words(&mut self, value: Words, from: u32) -> Words {
        let half = self.take_half(value.len());
        if self.index == min(from, self.threads - 1) {
            self.totals.store(half, 0u32, value);
        }
        // The value is written before any thread reads it.
        sync_cube();
        self.totals.load(half, 0u32, value.len())
    }

    fn shuffle_words(&mut self, value: Words, from: u32) -> Words {
        let mut own = Registers::new(1u32, value.len());
        own.set(0u32, value);
        self.wave.fetch_through_tile(&own, from).get(0u32)
    }
}

/// CubeCL miscompiles `x % 1`, and a kernel that it launches itself skips the pass that fixes that.
#[cube]
fn remainder(dividend: u32, divisor: u32) -> u32 {
    select(divisor == 1, 0u32, dividend) % divisor
}
