//! Opening CUDA devices, and transfers and timing on their streams.

use super::buffer::Transfer;
use super::devices::Source;
use super::{DeviceInfo, Gpu};
use crate::backend::{Commands, Memory, require_nvrtc};
use crate::{Error, Result};
use cudarc::driver::{CudaContext, CudaSlice, CudaStream, result, sys};
use std::{sync::Arc, time::Duration};

#[derive(Clone, Debug)]
pub(super) struct CudaQueue(pub Arc<CudaStream>);

pub(super) fn devices() -> Result<Vec<DeviceInfo>> {
    // SAFETY: this only loads the driver, whose initialisers ask nothing of the caller.
    if !unsafe { sys::is_culib_present() } {
        return Err(Error::NoDevice("CUDA needs NVIDIA's driver, which is not installed".into()));
    }
    require_nvrtc()?;
    let info = |ordinal| {
        let name = describe(result::device::get(ordinal).map_err(Error::device)?)?;
        Ok(DeviceInfo {
            id: format!("cuda:{ordinal}"),
            name,
            source: Source::Cuda(ordinal as usize),
        })
    };
    (0..CudaContext::device_count().map_err(Error::device)?).map(info).collect()
}

pub(super) fn describe(device: sys::CUdevice) -> Result<String> {
    Ok(format!("{} (CUDA)", result::device::get_name(device).map_err(Error::device)?))
}

pub(super) fn open(ordinal: usize) -> Result<Gpu> {
    Gpu::from_cuda(&CudaContext::new(ordinal).map_err(Error::device)?.default_stream())
}

impl CudaQueue {
    pub fn write(&self, memory: &mut CudaSlice<u8>, bytes: &[u8]) -> Result<()> {
        self.0.memcpy_htod(bytes, memory).and_then(|()| self.0.synchronize()).map_err(Error::device)
    }

    pub fn read(&self, (memory, bytes): Transfer) -> Result<()> {
        let Memory::Cuda { slice, .. } = memory else { return Err(Error::Foreign("downloaded")) };
        let front = slice.slice(..bytes.len());
        self.0.memcpy_dtoh(&front, bytes).and_then(|()| self.0.synchronize()).map_err(Error::device)
    }

    pub fn submit(&self, record: impl FnOnce(&mut Commands) -> Result<()>) -> Result<Duration> {
        let timed = Some(sys::CUevent_flags::CU_EVENT_DEFAULT);
        let event = || self.0.context().new_event(timed).map_err(Error::device);
        let (start, end) = (event()?, event()?);
        start.record(&self.0).map_err(Error::device)?;
        record(&mut Commands::Cuda(&self.0))?;
        end.record(&self.0).map_err(Error::device)?;
        let milliseconds = start.elapsed_ms(&end).map_err(Error::device)?;
        Ok(Duration::from_secs_f32(milliseconds / 1e3))
    }
}
