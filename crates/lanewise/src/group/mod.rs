//! Collectives across one workgroup.
//!
//! Every thread of the group must make each call. Calls may follow one another with no barrier
//! between them: each leaves its shared memory free for the next.

mod counters;
mod items;
mod rank;
mod scan;
mod striped;

pub(crate) use counters::Counters;
pub(crate) use items::Items;
pub(crate) use rank::{DIGIT_BITS, DIGITS, Ranking};
pub use scan::{Scanned, ScannedExpand};

use crate::cube::*;
use crate::wave::{Arena, Demand, Wave, Waves};

/// What a kernel's [`Group`] is made from.
#[derive(Clone, Debug)]
pub(crate) struct Layout {
    pub threads: u32,
    pub waves: Waves,
    mailboxes: Demand,
    totals: Demand,
    tile: Demand,
    counters: Demand,
}

impl Layout {
    pub fn new(threads: u32, waves: Waves) -> Self {
        Self {
            threads,
            waves,
            mailboxes: Demand::default(),
            totals: Demand::default(),
            tile: Demand::default(),
            counters: Demand::default(),
        }
    }
}

/// One thread's view of its workgroup, and the shared memory that the collectives use.
#[derive(CubeType)]
pub struct Group {
    /// The wave that this thread belongs to.
    pub wave: Wave,
    index: u32,
    /// One item for each wave, during a scan.
    totals: Arena,
    /// Whole tiles. Collectives of one item a thread leave it alone.
    pub(crate) tile: Arena,
    pub(crate) counters: Counters,
    broadcast: Shared<u32>,
    highest: Shared<Atomic<u32>>,
    #[cube(comptime)]
    pub(crate) threads: u32,
}

#[cube]
impl Group {
    #[allow(dead_code, reason = "only its expansion is called")]
    pub(crate) fn new(#[comptime] layout: &Layout) -> Group {
        let threads = comptime!(layout.threads);
        let wave = Wave::new(layout.waves, threads, &layout.mailboxes);
        Group {
            index: if comptime!(layout.waves.is_native()) {
                wave.index() * wave.width() + wave.lane()
            } else {
                UNIT_POS_X
            },
            wave,
            totals: Arena::new(&layout.totals),
            tile: Arena::new(&layout.tile),
            counters: Counters::new(&layout.counters, layout.waves),
            broadcast: Shared::new(),
            highest: Shared::new(),
            threads,
        }
    }

    /// This thread's position in the order of the collectives: by wave, then by lane.
    pub fn index(&self) -> u32 {
        self.index
    }

    /// The number of threads.
    pub fn size(&self) -> comptime_type!(u32) {
        comptime!(self.threads)
    }

    /// The word of thread 0. WGSL knows the result to be uniform, so barriers may depend on it.
    pub fn read_first(&mut self, word: u32) -> u32 {
        if self.index == 0 {
            *self.broadcast = word;
        }
        let first = workgroup_uniform_load(self.broadcast.inner_ref());
        self.finish_uniform_load();
        first
    }

    /// Whether any thread votes true. WGSL knows the result to be uniform.
    pub fn any(&mut self, vote: bool) -> bool {
        self.highest(u32::cast_from(vote)) != 0
    }

    /// The greatest word, as a uniform value. Fast when most threads give zero.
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
        if comptime!(self.wave.waves == Waves::Warps) {
            sync_cube();
        }
    }
}
