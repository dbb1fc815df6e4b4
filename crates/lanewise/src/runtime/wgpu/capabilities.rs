//! What plans may count on, on a wgpu device.

use super::{QUAD_BYTES, wgpu};
use crate::op::Arithmetic;
use crate::plan::Capabilities;
use crate::wave::Waves;
use wgpu::Backend::{BrowserWebGpu, Metal};
use wgpu::Features;

const NVIDIA: u32 = 0x10de;
const LAVAPIPE_ROUNDS: u64 = 65_535;

pub(super) fn of(device: &wgpu::Device) -> Capabilities {
    let (limits, features, info) = (device.limits(), device.features(), device.adapter_info());
    // A browser may offer subgroups without `subgroup_id`, which our waves need.
    let has_waves = features.contains(Features::SUBGROUP) && info.backend != BrowserWebGpu;
    let waves = Waves::of_subgroups(has_waves.then_some(info.subgroup_min_size));
    let int64 = features.contains(Features::SHADER_INT64);
    Capabilities {
        waves,
        group_threads: limits
            .max_compute_invocations_per_workgroup
            .min(limits.max_compute_workgroup_size_x),
        shared_bytes: limits.max_compute_workgroup_storage_size,
        groups: limits.max_compute_workgroups_per_dimension,
        bindings: limits.max_storage_buffers_per_shader_stage.saturating_sub(1),
        // WGSL counts a binding's bytes in 32 bits.
        binding_bytes: limits
            .max_storage_buffer_binding_size
            .min(limits.max_buffer_size)
            .min(u32::MAX.into()),
        binding_alignment: QUAD_BYTES.max(limits.min_storage_buffer_offset_alignment.into()),
        buffer_bytes: limits.max_buffer_size,
        arithmetic: Arithmetic { int64, float64: int64 && features.contains(Features::SHADER_F64) },
        forward_progress: false,
        ordered_atomics: info.vendor == NVIDIA && waves.is_native(),
        prefetches: false,
        early_launches: false,
        forced_stalls: false,
        overlapping_bindings: !matches!(info.backend, BrowserWebGpu | Metal),
        loop_rounds: if info.name.starts_with("llvmpipe") { LAVAPIPE_ROUNDS } else { u64::MAX },
        tuned_capacity: 0,
    }
}
