//! The shape of a binning's passes, and how they use their counters.

use super::Settings;
use crate::agent::shape::{Shape, Table, Tier, look_up};
use crate::group::Ranking;
use crate::plan::Capabilities;

const CACHE_COUNTERS: u32 = 1024;
/// With up to this many, and room for them, each bin has a counter of its own.
const MAX_COUNTERS: u32 = 2048;

/// The first tier is measured on an H100; the others are not tuned.
const SHAPES: &Table = &[
    (Tier::Warps, 1 << 20, Shape::new(256, 16, 4, 4096)),
    (Tier::Warps, 0, Shape::new(256, 4, 4, 4096)),
    (Tier::Desktop, 1 << 20, Shape::new(256, 16, 1, 4096)),
    (Tier::Desktop, 0, Shape::new(256, 4, 1, 4096)),
    (Tier::Portable, 0, Shape::new(256, 8, 1, 2048)),
];

/// A stable ranking has counters for each wave, so it takes fewer bins.
const MAX_STABLE_COUNTERS: u32 = 512;

#[derive(Clone, Copy, Debug)]
pub(super) struct Design {
    pub shape: Shape,
    pub counters: u32,
    /// How a tile is ordered by bin. Without it, the counters are a cache.
    pub ranking: Option<Ranking>,
    /// Whether that ranking is stable, and each tile's bins have their own offsets.
    pub is_stable: bool,
}

impl Design {
    pub fn new(settings: &Settings, capabilities: &Capabilities) -> Self {
        let mut shape = look_up(SHAPES, capabilities, settings.capacity as u32);
        if settings.bins >= 2 * shape.threads && Tier::of(capabilities) != Tier::Portable {
            // A thread keeps three words for each of its counters.
            shape.threads =
                (2 * shape.threads).min(capabilities.group_threads / 256 * 256).max(256);
            shape.occupancy = shape.occupancy.div_ceil(2);
            if settings.bins < MAX_COUNTERS {
                shape = shape.fitted(capabilities, 4, |shape| {
                    shape.tile() + 2 * MAX_COUNTERS + shape.threads
                });
            }
        }
        // Each thread owns as many counters as the next, and their number is a power of two.
        shape.threads = 1 << shape.threads.ilog2();
        let counters = (settings.bins + 1).next_power_of_two().max(shape.threads);
        let fits = |ranking: Ranking, most| {
            let words = shape.tile()
                + counters
                + ranking.counter_words()
                + shape.collective_words(capabilities.waves, 1);
            (counters <= most && 4 * words <= capabilities.shared_bytes).then_some(ranking)
        };
        let stable = Ranking::new(counters.ilog2(), capabilities.target(shape.threads));
        let stable = fits(stable, MAX_STABLE_COUNTERS).filter(|_| settings.is_stable);
        let ranking = stable.or(fits(Ranking::unordered(counters.ilog2()), MAX_COUNTERS));
        let counters = ranking.map_or(CACHE_COUNTERS, Ranking::digits);
        Self { shape, counters, ranking, is_stable: stable.is_some() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Bin;

    #[test]
    fn threads_share_the_counters_evenly_on_any_device() {
        for (kib, group_threads) in (16..100).flat_map(|kib| [(kib, 768), (kib, 1024)]) {
            let device = Capabilities { group_threads, ..Capabilities::cuda((9, 0), kib << 10) };
            for bins in [100, 1000, 2000, 60_000] {
                let Design { counters, shape, .. } =
                    Design::new(&Bin::new(1 << 24, bins).settings, &device);
                assert_eq!(counters % shape.threads, 0, "{bins} bins on {device:?}");
            }
        }
    }
}
