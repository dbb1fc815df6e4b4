//! Binary search, with the test left to the caller, since kernels cannot take closures.

use crate::cube::*;

/// Closes in on the first position that fails a test. That is `low` once the search is over.
#[derive(CubeType)]
pub(crate) struct Search {
    pub low: u32,
    high: u32,
    /// The position to test next.
    pub probe: u32,
}

#[cube]
impl Search {
    /// The answer is from `low` to `high`, which is never tested.
    pub fn new(low: u32, high: u32) -> Search {
        Search::starting_at(low, high, low + (high - low) / 2)
    }

    #[allow(unused_mut, reason = "this makes the fields variables")]
    pub fn starting_at(least: u32, most: u32, first_probe: u32) -> Search {
        let mut low = least;
        let mut high = most;
        let mut probe = first_probe;
        Search { low, high, probe }
    }

    pub fn goes_on(&self) -> bool {
        self.low < self.high
    }

    pub fn narrow(&mut self, passes: bool) {
        self.low = select(passes, self.probe + 1, self.low);
        self.high = select(passes, self.high, self.probe);
        self.probe = self.low + (self.high - self.low) / 2;
    }
}

/// The node of the `pivot`th of `leaves - 1` sorted pivots, counted from 1, in a binary tree stored
/// level by level. That is Eytzinger's layout, which avoids bank conflicts in shared memory.
#[cube]
pub(crate) fn pivot_node(pivot: u32, leaves: u32) -> u32 {
    (leaves + pivot) >> (pivot.trailing_zeros() + 1)
}
