//! How a kernel's work is cut into groups and tiles.

use crate::plan::{Capabilities, Grid};
use crate::wave::{MAX_WIDTH, Waves};
use crate::{Error, Result};

/// The tuning of an operation's main kernel. Results do not depend on it, except for the rounding
/// of float sums. Each operation picks one from the device and the capacity, unless told.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// Threads in a group: a multiple of 128, and at least 256 for a sort by radix of a whole buffer.
    pub threads: u32,
    /// Items that a thread holds at once: at most 64, and a multiple of 4 except for a sort or a
    /// segmented reduction.
    pub items: u32,
    /// Groups that should fit on one multiprocessor together. CUDA's compiler limits registers to suit.
    pub occupancy: u32,
    /// The most groups to launch. Each works through several tiles when there are more.
    pub groups: u32,
    /// How many tiles ahead to fetch into the cache, where the device and the kernel can; 0 for none.
    /// A segmented sort fetches its own values for any other number.
    pub prefetch: u32,
}

impl Shape {
    pub(crate) const fn new(threads: u32, items: u32, occupancy: u32, groups: u32) -> Self {
        Self { threads, items, occupancy, groups, prefetch: 0 }
    }

    pub(crate) const fn prefetching(self, prefetch: u32) -> Self {
        Self { prefetch, ..self }
    }

    pub(crate) fn tile(self) -> u32 {
        self.threads * self.items
    }

    pub(crate) fn bounds(self) -> (u32, u32) {
        (self.threads, self.occupancy)
    }

    pub(crate) fn grid(self, capabilities: &Capabilities) -> Grid {
        Grid::new(self.tile(), self.groups, capabilities)
    }

    /// A shape tuned for one-word items, with as many words a thread but items of `item_words`.
    pub(crate) fn for_items_of(self, item_words: usize) -> Self {
        let items = (self.items / item_words.max(1) as u32 / 4 * 4).max(4);
        // Items too large to keep the tuned register count would spill.
        let occupancy = if items * item_words as u32 > self.items { 1 } else { self.occupancy };
        Self { items, occupancy, ..self }
    }

    /// The largest shape within this one that fits the device. It loses items first, `step` at a
    /// time, and then threads.
    pub(crate) fn fitted(
        mut self,
        capabilities: &Capabilities,
        step: u32,
        shared_words: impl Fn(Self) -> u32,
    ) -> Self {
        self.threads =
            self.threads.min(capabilities.group_threads / MAX_WIDTH * MAX_WIDTH).max(MAX_WIDTH);
        while 4 * shared_words(self) > capabilities.shared_bytes {
            if self.items > step {
                self.items -= step;
            } else if self.threads > MAX_WIDTH {
                self.threads -= MAX_WIDTH;
            } else {
                break;
            }
        }
        self
    }

    /// The shared words of the group's own collectives, when they scan items of `item_words`.
    pub(crate) fn collective_words(self, waves: Waves, item_words: usize) -> u32 {
        // The group's cells for uniform loads, and the padding that aligns its allocations.
        const CELLS_AND_PADDING: u32 = 32;
        let mailboxes = if waves.is_emulated() { self.threads } else { 0 };
        mailboxes + 2 * self.threads / waves.bounds().0 * item_words as u32 + CELLS_AND_PADDING
    }

    pub(crate) fn checked(
        self,
        capabilities: &Capabilities,
        min_threads: u32,
        item_step: u32,
    ) -> Result<Self> {
        let threads = self.threads.max(min_threads);
        capabilities.check_threads(threads.into())?;
        let threads_fit = self.threads == threads && threads.is_multiple_of(MAX_WIDTH);
        let items_fit = (1..=64).contains(&self.items) && self.items.is_multiple_of(item_step);
        if !threads_fit || !items_fit || self.occupancy == 0 || self.groups == 0 {
            return Err(Error::Invalid(format!(
                "{self:?} cannot work: threads are a multiple of {MAX_WIDTH} from {min_threads}, \
                 items a multiple of {item_step} up to 64, and neither kind of group count is zero"
            )));
        }
        Error::check_limit("the distance of a prefetch", self.prefetch.into(), 4096)?;
        Ok(Self { prefetch: if capabilities.prefetches { self.prefetch } else { 0 }, ..self })
    }
}

/// The tiers of device that the tuning tables have rows for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tier {
    /// Warps and forward progress.
    Warps,
    /// Subgroups of 32 lanes or more, and 48 KiB of shared memory or more.
    Desktop,
    /// Everything else, down to WebGPU's default limits.
    Portable,
}

impl Tier {
    pub fn of(capabilities: &Capabilities) -> Self {
        match capabilities.waves {
            Waves::Warps { .. } => Self::Warps,
            Waves::Native { expected_width: 32.. } if capabilities.shared_bytes >= 48 << 10 => {
                Self::Desktop
            }
            _ => Self::Portable,
        }
    }
}

/// Rows of a tier, the least capacity that the row serves, and a shape; large capacities first.
pub(crate) type Table<Row = Shape> = [(Tier, u32, Row)];

pub(crate) fn look_up<Row: Copy>(
    table: &Table<Row>,
    capabilities: &Capabilities,
    capacity: u32,
) -> Row {
    row_for(table, capabilities, capabilities.tuning_for(capacity))
}

/// As [`look_up`], for just this capacity.
pub(crate) fn row_for<Row: Copy>(
    table: &Table<Row>,
    capabilities: &Capabilities,
    capacity: u32,
) -> Row {
    let tier = Tier::of(capabilities);
    let row = table.iter().find(|row| row.0 == tier && capacity >= row.1);
    row.expect("each tier has a row for a capacity of zero").2
}
