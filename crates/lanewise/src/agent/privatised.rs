//! Privatised bins, for when there are more bins than a group has shared counters.
//!
//! The counters are a direct-mapped cache: a count for each private bin, and then its tag. For each
//! tile, keys offer their bins as tags and the last offer stands, so a common bin nearly always gets
//! its counter. The other keys are counted in global memory.

use crate::cube::*;
use crate::group::Group;

/// A multiplicative hash, since the busy bins may differ only in their high bits. The factor is a
/// prime near 2^32 over the golden ratio. `private_bins` is a power of two.
#[cube]
pub(crate) fn private_bin(bin: u32, #[comptime] private_bins: u32) -> u32 {
    (bin * 0x9e37_79b1u32) >> comptime!(32 - private_bins.ilog2())
}

/// Tries to claim the bin's counter. A barrier must come before [`tag_of`] or [`is_private`].
#[cube]
pub(crate) fn offer_tag(group: &mut Group, bin: u32, #[comptime] private_bins: u32) {
    group.counters.offer(private_bins + private_bin(bin, private_bins), bin);
}

#[cube]
pub(crate) fn tag_of(group: &Group, private: u32, #[comptime] private_bins: u32) -> u32 {
    group.counters.get(private_bins + private)
}

#[cube]
pub(crate) fn is_private(group: &Group, bin: u32, #[comptime] private_bins: u32) -> bool {
    tag_of(group, private_bin(bin, private_bins), private_bins) == bin
}
