//! Finding the machine's devices.

use super::Gpu;
use crate::{Error, Result};

const NO_DEVICE: &str = "no GPU was found: install your GPU's Vulkan, Metal, Direct3D 12 or CUDA driver, or \
    Mesa's software driver (mesa-vulkan-drivers on Debian, Ubuntu and Fedora; vulkan-swrast on Arch)";

/// A device that can be opened.
#[derive(Clone, Debug)]
pub struct DeviceInfo {
    /// Its backend and number, such as `cuda:0` or `vulkan:1`.
    pub id: String,
    /// Its name and its backend.
    pub name: String,
    pub(super) source: Source,
}

#[derive(Clone, Debug)]
pub(super) enum Source {
    #[cfg(feature = "wgpu")]
    Wgpu(wgpu::Adapter),
    #[cfg(feature = "cuda")]
    Cuda(usize),
}

/// Every usable device, best first: CUDA's, then wgpu's from discrete GPUs down to software.
pub fn devices() -> Vec<DeviceInfo> {
    each_device().collect()
}

/// Lazy, since starting a graphics API takes a while.
fn each_device() -> impl Iterator<Item = DeviceInfo> {
    let backends: &[fn() -> Vec<DeviceInfo>] = &[
        #[cfg(feature = "cuda")]
        || super::cuda::devices().unwrap_or_default(),
        #[cfg(feature = "wgpu")]
        wgpu_devices,
    ];
    Vec::from(backends).into_iter().flat_map(|list| list())
}

impl DeviceInfo {
    /// The device that [`Gpu::open_named`] would open. An empty name matches any.
    pub fn find(name: &str) -> Result<Self> {
        let wanted = name.trim().to_lowercase();
        if let Some(device) = each_device().find(|device| device.matches(&wanted)) {
            return Ok(device);
        }
        #[cfg(feature = "cuda")]
        if wanted.starts_with("cuda") {
            super::cuda::devices()?;
        }
        let known: Vec<_> =
            each_device().map(|device| format!("{} = {}", device.id, device.name)).collect();
        Err(Error::NoDevice(match known.is_empty() {
            true => NO_DEVICE.into(),
            false => format!("no device matches {name:?}; there is {}", known.join(", ")),
        }))
    }

    /// Opens the device, with all of its limits and every feature that Lanewise uses.
    pub fn open(&self) -> Result<Gpu> {
        match &self.source {
            #[cfg(feature = "wgpu")]
            Source::Wgpu(adapter) => pollster::block_on(super::wgpu::open(adapter)),
            #[cfg(feature = "cuda")]
            Source::Cuda(ordinal) => super::cuda::open(*ordinal),
        }
    }

    /// The wgpu adapter, for opening a device of one's own; `None` for a CUDA device.
    #[cfg(feature = "wgpu")]
    pub fn adapter(&self) -> Option<&wgpu::Adapter> {
        let Source::Wgpu(adapter) = &self.source else { return None };
        Some(adapter)
    }

    fn matches(&self, wanted: &str) -> bool {
        let is_wgpu = !self.id.starts_with("cuda:");
        self.id == wanted
            || (wanted == "wgpu" && is_wgpu)
            || self.name.to_lowercase().contains(wanted)
    }
}

#[cfg(feature = "wgpu")]
fn wgpu_devices() -> Vec<DeviceInfo> {
    use wgpu::DeviceType;
    let descriptor = wgpu::InstanceDescriptor {
        backends: wgpu::Backends::PRIMARY,
        flags: wgpu::InstanceFlags::empty(),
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
            name: super::wgpu::describe(&info),
            source: Source::Wgpu(adapter.clone()),
        }
    };
    adapters.iter().enumerate().map(info).collect()
}
