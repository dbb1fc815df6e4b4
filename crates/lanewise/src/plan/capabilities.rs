//! What a device can do. Plans depend on this and never on a backend's name.

use crate::compile::translate::Translation;
use crate::op::Arithmetic;
use crate::wave::{MAX_WIDTH, MIN_WIDTH, Target, Waves};
use crate::{Error, Result};

/// What plans may count on.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Capabilities {
    /// How threads form waves.
    pub waves: Waves,
    /// The most threads in a group.
    pub group_threads: u32,
    /// The most shared memory of a group.
    pub shared_bytes: u32,
    /// The most groups in a launch.
    pub groups: u32,
    /// The most buffers that a kernel may bind, besides its parameters.
    pub bindings: u32,
    /// The most bytes that a kernel can reach in one buffer.
    pub binding_bytes: u64,
    /// A binding starts at a multiple of this. At least 16.
    pub binding_alignment: u64,
    /// The largest buffer.
    pub buffer_bytes: u64,
    /// The 64-bit types that kernels may compute with.
    pub arithmetic: Arithmetic,
    /// Whether a group that has started is sure to go on while others wait for it.
    pub forward_progress: bool,
    /// Whether colliding shared atomics tend to be served in lane order. Kernels check the result.
    pub ordered_atomics: bool,
    /// Whether one thread can start a whole tile on its way into the cache.
    pub prefetches: bool,
    /// Whether a launch may start before the one in front of it ends, and wait for that itself.
    pub early_launches: bool,
    /// Whether every third tile withholds its total, as if its group had stalled.
    pub forced_stalls: bool,
    /// Whether two bindings of one launch may overlap. Browsers forbid it.
    pub overlapping_bindings: bool,
    /// The rounds after which the driver ends all of a thread's loops, as Mesa's lavapipe does.
    pub loop_rounds: u64,
    /// An operation with a smaller capacity takes the kernels that one with this would.
    pub tuned_capacity: u32,
}

impl Capabilities {
    /// A WebGPU device with the default limits and no features.
    pub const WEBGPU: Self = Self {
        waves: Waves::Emulated { width: 32 },
        group_threads: 256,
        shared_bytes: 16 << 10,
        groups: 65_535,
        bindings: 7,
        binding_bytes: 128 << 20,
        binding_alignment: 256,
        buffer_bytes: 256 << 20,
        arithmetic: Arithmetic::BASIC,
        forward_progress: false,
        ordered_atomics: false,
        prefetches: false,
        early_launches: false,
        forced_stalls: false,
        overlapping_bindings: false,
        loop_rounds: u64::MAX,
        tuned_capacity: 0,
    };

    /// A CUDA device whose groups may have this much shared memory.
    pub const fn cuda(compute_capability: (i32, i32), shared_bytes: u32) -> Self {
        Self {
            waves: Waves::Warps { reduces: compute_capability.0 >= 8 },
            group_threads: 1024,
            shared_bytes,
            groups: i32::MAX as u32,
            bindings: u32::MAX,
            binding_bytes: u64::MAX,
            binding_alignment: 16,
            buffer_bytes: u64::MAX,
            arithmetic: Arithmetic::FULL,
            forward_progress: true,
            ordered_atomics: true,
            prefetches: compute_capability.0 >= 9,
            early_launches: compute_capability.0 >= 9,
            forced_stalls: false,
            overlapping_bindings: true,
            loop_rounds: u64::MAX,
            tuned_capacity: 0,
        }
    }

    /// The most items of this size that one buffer of a call may have.
    pub fn max_items(&self, item_bytes: u64) -> u64 {
        (self.binding_bytes / item_bytes.max(1)).min(u32::MAX.into())
    }

    pub(crate) fn check_threads(&self, threads: u64) -> Result<()> {
        Error::check_limit("the size of a group", threads, self.group_threads.into())
    }

    /// Passes on a kernel that fits the device.
    pub(crate) fn check(&self, kernel: Translation) -> Result<Translation> {
        let (bytes, buffers) = (kernel.shared_bytes as u64, kernel.signature.bindings.len() as u64);
        Error::check_limit("the shared memory of a group", bytes, self.shared_bytes.into())?;
        Error::check_limit("the number of buffers in a kernel", buffers, self.bindings.into())?;
        Ok(kernel)
    }

    /// Refuses work that the driver would silently cut short.
    pub(crate) fn check_rounds(&self, rounds: u64) -> Result<()> {
        Error::check_limit(
            "the rounds of one thread's loops on this driver",
            rounds,
            self.loop_rounds,
        )
    }

    /// The capacity that the choice of kernels goes by.
    pub(crate) fn tuning_for(&self, capacity: u32) -> u32 {
        capacity.max(self.tuned_capacity)
    }

    pub(crate) fn target(&self, threads: u32) -> Target {
        let Self { waves, shared_bytes, ordered_atomics, overlapping_bindings, .. } = *self;
        Target {
            threads,
            waves,
            shared_bytes,
            ordered_atomics,
            overlapping_bindings,
            starts_early: self.early_launches,
            is_cuda: false,
        }
    }

    /// These capabilities, made to look poorer.
    pub fn restricted(&self, restrictions: &Restrictions) -> Result<Self> {
        for width in
            [restrictions.emulated_width, restrictions.expected_width].into_iter().flatten()
        {
            if !width.is_power_of_two() || !(MIN_WIDTH..=MAX_WIDTH).contains(&width) {
                return Err(Error::Invalid(format!(
                    "a wave's width is a power of two from {MIN_WIDTH} to {MAX_WIDTH}, not {width}"
                )));
            }
        }
        let waves = match (restrictions.emulated_width, restrictions.expected_width, self.waves) {
            (Some(width), ..) => Waves::Emulated { width },
            (None, Some(expected_width), Waves::Native { .. }) => Waves::Native { expected_width },
            _ => self.waves,
        };
        let lowered = |limit: u32, to: Option<u32>| to.map_or(limit, |to| to.clamp(1, limit));
        Ok(Self {
            waves,
            groups: lowered(self.groups, restrictions.groups),
            group_threads: lowered(self.group_threads, restrictions.group_threads),
            shared_bytes: lowered(self.shared_bytes, restrictions.shared_bytes),
            forward_progress: self.forward_progress && !restrictions.forced_stalls,
            ordered_atomics: restrictions.ordered_atomics.unwrap_or(self.ordered_atomics),
            forced_stalls: self.forced_stalls || restrictions.forced_stalls,
            overlapping_bindings: self.overlapping_bindings && !restrictions.separate_bindings,
            early_launches: self.early_launches && !restrictions.late_launches,
            ..self.clone()
        })
    }
}

/// Ways to make a device act as a poorer one, so that a test reaches the paths of other hardware.
/// None of them changes what an operation promises.
#[derive(Clone, Debug, Default)]
pub struct Restrictions {
    /// Emulates waves of this width, and uses no wave operation of the device.
    pub emulated_width: Option<u32>,
    /// Plans for this subgroup width, whatever the driver reports.
    pub expected_width: Option<u32>,
    /// Lowers the number of groups in a launch.
    pub groups: Option<u32>,
    /// Lowers the number of threads in a group.
    pub group_threads: Option<u32>,
    /// Lowers the shared memory of a group.
    pub shared_bytes: Option<u32>,
    /// Overrides the guess about the order of atomics.
    pub ordered_atomics: Option<bool>,
    /// Takes away forward progress, and keeps every third tile from publishing its total.
    pub forced_stalls: bool,
    /// Keeps the bindings of each launch apart, as a browser demands.
    pub separate_bindings: bool,
    /// Starts no launch before the one in front of it has ended.
    pub late_launches: bool,
}
