//! Counting a group's items by bin.

use super::{Group, GroupExpand};
use crate::cube::*;
use crate::memory::Items;

#[cube]
impl Group {
    /// How many of the group's items name each of `bin_count` bins. Items that name none are ignored.
    ///
    /// The counts are striped: item `i` of thread `t` is that of bin `i * size + t`, or zero past the last.
    #[doc(alias("BlockHistogram"))]
    pub fn histogram(&mut self, bins: &Items<u32>, #[comptime] bin_count: u32) -> Items<u32> {
        let threads = comptime!(self.threads);
        self.counters.clear(self.index, threads, bin_count);
        #[unroll]
        for i in 0..bins.len() {
            let bin = bins.get(i);
            if bin < bin_count {
                self.counters.add(bin, 1u32);
            }
        }
        // The counts are complete before they are read.
        sync_cube();
        let mut counts = Items::<u32>::new(comptime!(bin_count.div_ceil(threads)));
        #[unroll]
        for i in 0..counts.len() {
            let bin = self.index + i * threads;
            if bin < bin_count {
                counts.set(i, self.counters.get(bin));
            }
        }
        // The counts are read before the counters are used again.
        sync_cube();
        counts
    }
}
