//! Finding and opening devices of the newest wgpu.

use super::Gpu;
use crate::{Context, Error, Result, wgpu};

#[cfg(target_family = "wasm")]
pub(super) async fn open_browsers() -> Result<Gpu> {
    let missing = || Error::NoDevice("this browser has no WebGPU, or has it turned off".into());
    if !wgpu::util::is_browser_webgpu_supported().await {
        return Err(missing());
    }
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle());
    open(&instance.request_adapter(&Default::default()).await.map_err(|_| missing())?).await
}

pub(super) async fn open(adapter: &wgpu::Adapter) -> Result<Gpu> {
    let descriptor = wgpu::DeviceDescriptor {
        required_features: adapter.features()
            & (Context::WGPU_FEATURES | wgpu::Features::TIMESTAMP_QUERY),
        required_limits: adapter.limits(),
        ..Default::default()
    };
    let (device, queue) = adapter.request_device(&descriptor).await.map_err(Error::device)?;
    Gpu::from_wgpu(&device, &queue)
}

/// From discrete GPUs down to software.
#[cfg(not(target_family = "wasm"))]
pub(super) fn list() -> Vec<super::DeviceInfo> {
    use super::devices::{DeviceInfo, Source};
    use crate::runtime::newest::wgpu::queue::describe;
    use wgpu::DeviceType;
    let descriptor = wgpu::InstanceDescriptor {
        backends: wgpu::Backends::PRIMARY,
        // Without this, `num_workgroups` is zero in an indirect dispatch on Direct3D 12.
        flags: wgpu::InstanceFlags::VALIDATION_INDIRECT_CALL,
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    };
    let instance = wgpu::Instance::new(descriptor.with_env());
    let mut adapters = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::all()));
    adapters.sort_by_key(|adapter| match adapter.get_info().device_type {
        DeviceType::DiscreteGpu => 0,
        DeviceType::IntegratedGpu => 1,
        DeviceType::VirtualGpu | DeviceType::Other => 2,
        DeviceType::Cpu => 3,
    });
    let info = |(position, adapter): (usize, &wgpu::Adapter)| {
        let info = adapter.get_info();
        let number = adapters[..position]
            .iter()
            .filter(|other| other.get_info().backend == info.backend)
            .count();
        DeviceInfo {
            id: format!("{}:{number}", info.backend),
            name: describe(&info),
            source: Source::Wgpu(adapter.clone()),
        }
    };
    adapters.iter().enumerate().map(info).collect()
}
