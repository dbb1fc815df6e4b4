//! The kinds of wave, and what else a collective must know when it is translated.

/// The narrowest wave that a driver may run.
pub const MIN_WIDTH: u32 = 4;
/// The widest wave that a driver may run.
pub const MAX_WIDTH: u32 = 128;

/// How a kernel's threads form waves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Waves {
    /// CUDA's warps of 32 lanes.
    Warps {
        /// Whether one instruction reduces integers across a warp.
        reduces: bool,
    },
    /// The device's subgroups. Kernels read the width that the driver chose as they run.
    Native {
        /// The width to tune for. Any other width gives the same results.
        expected_width: u32,
    },
    /// Waves made from shared memory and barriers.
    Emulated {
        /// A power of two from 4 to 128.
        width: u32,
    },
}

impl Waves {
    /// The waves of a wgpu device, given its narrowest subgroup if it has any.
    #[cfg(wgpu)]
    pub(crate) fn of_subgroups(narrowest: Option<u32>) -> Self {
        // naga's Metal keeps 32 lanes of a ballot, and AMD's GPUs in Intel Macs have 64.
        let ballots_are_whole = !cfg!(all(target_os = "macos", target_arch = "x86_64"));
        match narrowest.filter(|_| ballots_are_whole) {
            Some(width) => Self::Native { expected_width: width.clamp(MIN_WIDTH, MAX_WIDTH) },
            None => Self::Emulated { width: 32 },
        }
    }

    /// The width that kernels are tuned for.
    pub fn expected_width(self) -> u32 {
        match self {
            Self::Warps { .. } => 32,
            Self::Native { expected_width } => expected_width,
            Self::Emulated { width } => width,
        }
    }

    /// Whether waves are made from shared memory.
    pub fn is_emulated(self) -> bool {
        matches!(self, Self::Emulated { .. })
    }

    /// The narrowest and the widest wave that a kernel may find itself in.
    pub(crate) fn bounds(self) -> (u32, u32) {
        match self {
            Self::Native { .. } => (MIN_WIDTH, MAX_WIDTH),
            _ => (self.expected_width(), self.expected_width()),
        }
    }

    pub(crate) fn is_native(self) -> bool {
        matches!(self, Self::Native { .. })
    }

    pub(crate) fn is_ptx(self) -> bool {
        matches!(self, Self::Warps { .. })
    }
}

/// A group's size, and the device that it runs on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Target {
    pub threads: u32,
    pub waves: Waves,
    pub shared_bytes: u32,
    pub ordered_atomics: bool,
    pub overlapping_bindings: bool,
    pub starts_early: bool,
    /// Whether the kernel becomes CUDA C++, with emulated waves or not.
    pub is_cuda: bool,
}

impl Target {
    pub fn has_full_waves(self) -> bool {
        self.threads.is_multiple_of(self.waves.bounds().1)
    }

    /// The most threads that a wave can have.
    pub fn widest_wave(self) -> u32 {
        self.waves.bounds().1.min(self.threads)
    }

    pub fn max_waves(self) -> u32 {
        self.threads.div_ceil(self.waves.bounds().0)
    }

    /// The shared words that a collective takes for a tile, where it can work in several rounds:
    /// half of the shared memory (4 bytes a word), and at most 36 KiB. That leaves the kernel some
    /// of its own, and keeps occupancy up.
    pub fn tile_budget(self) -> u32 {
        (self.shared_bytes / 8).min(9 << 10)
    }
}
