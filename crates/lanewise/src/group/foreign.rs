//! A group inside a kernel that CubeCL launches.

use super::{Group, Layout};
use crate::backend::client::capabilities;
use crate::cube::*;
use crate::memory::Demand;
use crate::op::refuse;
use crate::wave::Target;
use crate::{Error, Result};
use cubecl::ir::attributes::EntrypointInterface;

/// What [`Group::within`] must know: a `#[comptime]` argument for a kernel that CubeCL launches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct GroupConfig {
    target: Target,
    words_a_thread: u32,
}

impl GroupConfig {
    /// For groups of `threads` threads on a client that [`Context::cubecl`](crate::Context::cubecl) takes.
    pub fn new(client: &Client, threads: u32) -> Result<Self> {
        let capabilities = capabilities(client)?;
        capabilities.check_threads(threads.into())?;
        if threads == 0 {
            return Err(Error::Invalid("a group has at least one thread".into()));
        }
        Ok(Self { target: capabilities.target(threads), words_a_thread: 2 })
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

    fn layout(self) -> Layout {
        let Self { target, words_a_thread } = self;
        // A rank takes a counter for each digit, and some spare ones.
        let tile = (target.threads * (words_a_thread | 1)).max(384);
        let totals = 2 * (target.most_waves() * words_a_thread.min(16)).next_multiple_of(4);
        let mailboxes = if target.waves.is_emulated() { target.threads } else { 0 };
        let [mailboxes, totals, counters, tile] =
            [mailboxes, totals, tile, tile].map(Demand::fixed);
        let shared_bytes = 8 * tile.words() as u32;
        Layout {
            mailboxes,
            totals,
            tile,
            counters,
            ..Layout::new(Target { shared_bytes, ..target })
        }
    }
}

#[cube]
fn launched_threads() -> comptime_type!((u32, u32, u32)) {
    intrinsic!(|scope| {
        let entry = scope.state().entry_func.get_entrypoint_abi(scope.ctx());
        entry.expect("a kernel has a size").cube_dim.into()
    })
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
