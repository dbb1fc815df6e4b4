//! A group inside a kernel that CubeCL launches.

use super::{Group, SharedLayout};
use crate::compile::launched_threads;
use crate::cube::*;
use crate::memory::Demand;
use crate::op::refuse;
use crate::wave::Target;

/// What [`Group::within`] must know: a `#[comptime]` argument for a kernel that CubeCL launches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct GroupConfig {
    target: Target,
    words_a_thread: u32,
}

impl GroupConfig {
    pub(crate) fn of(target: Target) -> Self {
        Self { target, words_a_thread: 2 }
    }

    /// The most words that a thread gives to one collective; 2 unless told. Shared memory is set
    /// aside for about twice as many, and a kernel that needs more is refused.
    pub fn words_a_thread(self, words: u16) -> Self {
        Self { words_a_thread: words.into(), ..self }
    }

    /// What the kernel must be launched with.
    pub fn cube_dim(self) -> CubeDim {
        CubeDim::new_1d(self.target.threads)
    }

    fn layout(self) -> SharedLayout {
        let Self { target, words_a_thread } = self;
        // A ranking's tables take up to two thirds of these words, and its spare counters follow.
        // 384 is the least size whose two thirds hold one table of 256 digits.
        let tile = (target.threads * (words_a_thread | 1)).max(384);
        let totals = 2 * (target.max_waves() * words_a_thread.min(16)).next_multiple_of(4);
        let mailboxes = if target.waves.is_emulated() { target.threads } else { 0 };
        let [mailboxes, totals, counters, tile] =
            [mailboxes, totals, tile, tile].map(Demand::fixed);
        // `Target::tile_budget` is an eighth of this, so it cannot exceed the fixed tile.
        let shared_bytes = 8 * tile.words() as u32;
        SharedLayout {
            mailboxes,
            totals,
            tile,
            counters,
            ..SharedLayout::new(Target { shared_bytes, ..target })
        }
    }
}

#[cube]
impl Group {
    /// The group of a kernel that CubeCL launches with the config's `cube_dim`. Make one only.
    pub fn within(#[comptime] config: GroupConfig) -> Group {
        let launched = launched_threads();
        refuse(comptime!((launched != (config.target.threads, 1, 1)).then(|| format!(
            "the kernel is launched with {launched:?} threads, not with its config's `cube_dim`"
        ))));
        let layout = comptime!(config.layout());
        Group::new(comptime!(&layout))
    }
}
