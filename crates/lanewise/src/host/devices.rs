//! Finding the machine's devices.

#![allow(irrefutable_let_patterns, reason = "one backend may be all that is turned on")]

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
    #[cfg(wgpu)]
    Wgpu(crate::wgpu::Adapter),
    #[cfg(feature = "cuda")]
    Cuda(usize),
}

/// Every device that a driver offers, best first: CUDA's, then wgpu's from discrete GPUs down to software.
pub fn devices() -> Vec<DeviceInfo> {
    each_device().collect()
}

/// Lazy, since starting a graphics API takes a while.
fn each_device() -> impl Iterator<Item = DeviceInfo> {
    let backends: &[fn() -> Vec<DeviceInfo>] = &[
        #[cfg(feature = "cuda")]
        || cuda_devices().unwrap_or_default(),
        #[cfg(wgpu)]
        super::wgpu_devices::list,
    ];
    Vec::from(backends).into_iter().flat_map(|list| list())
}

impl DeviceInfo {
    /// The device that [`Gpu::open_named`] would open, which is found by opening it. An empty name
    /// matches any.
    pub fn find(name: &str) -> Result<Self> {
        Ok(Self::open_first(name)?.0)
    }

    pub(super) fn open_first(name: &str) -> Result<(Self, Gpu)> {
        let wanted = name.trim().to_lowercase();
        let mut failures = Vec::new();
        for device in each_device().filter(|device| device.matches(&wanted)) {
            match device.open() {
                Ok(gpu) => return Ok((device, gpu)),
                Err(error) => failures.push(format!("{} did not open: {error}", device.name)),
            }
        }
        if !failures.is_empty() {
            return Err(Error::NoDevice(failures.join("; ")));
        }
        #[cfg(feature = "cuda")]
        if wanted.starts_with("cuda") {
            cuda_devices()?;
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
            #[cfg(wgpu)]
            Source::Wgpu(adapter) => pollster::block_on(super::wgpu_devices::open(adapter)),
            #[cfg(feature = "cuda")]
            Source::Cuda(ordinal) => {
                let context = cudarc::driver::CudaContext::new(*ordinal).map_err(Error::device)?;
                Gpu::from_cuda(&context.default_stream())
            }
        }
    }

    /// The wgpu adapter, for opening a device of one's own; `None` for a CUDA device.
    #[cfg(wgpu)]
    pub fn adapter(&self) -> Option<&crate::wgpu::Adapter> {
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

#[cfg(feature = "cuda")]
fn cuda_devices() -> Result<Vec<DeviceInfo>> {
    use crate::runtime::cuda::device_count;
    use crate::runtime::cuda::queue::describe;
    let info = |ordinal| {
        let device = cudarc::driver::result::device::get(ordinal as i32).map_err(Error::device)?;
        let (id, name) = (format!("cuda:{ordinal}"), describe(device)?);
        Ok(DeviceInfo { id, name, source: Source::Cuda(ordinal) })
    };
    (0..device_count()?).map(info).collect()
}
