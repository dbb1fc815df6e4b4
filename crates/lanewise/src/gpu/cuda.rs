//! Opening CUDA devices, and transfers and timing on their streams.

use super::buffer::Transfer;
use super::devices::Source;
use super::work::{Running, Scope};
use super::{DeviceInfo, Gpu};
use crate::backend::{Commands, Memory, require_nvrtc};
use crate::{Error, Result};
use cudarc::driver::{CudaContext, CudaEvent, CudaSlice, CudaStream, result, sys};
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

/// The events before and after some work.
pub(super) type Timer = [CudaEvent; 2];

impl CudaQueue {
    /// Memory for this stream alone, so nothing need be waited for.
    pub fn allocate(&self, bytes: u64) -> Result<Memory> {
        crate::backend::cuda::allocate_on(&self.0, bytes, Arc::default())
    }

    pub fn write(&self, scope: Scope, memory: &mut CudaSlice<u8>, bytes: &[u8]) -> Result<()> {
        self.0.memcpy_htod(bytes, memory).map_err(Error::device)?;
        if scope == Scope::Caller { self.wait() } else { Ok(()) }
    }

    pub fn start(&self, record: impl FnOnce(&mut Commands) -> Result<()>) -> Result<Timer> {
        let timed = Some(sys::CUevent_flags::CU_EVENT_DEFAULT);
        let event = || self.0.context().new_event(timed).map_err(Error::device);
        let (start, end) = (event()?, event()?);
        start.record(&self.0).map_err(Error::device)?;
        record(&mut Commands::Cuda(&self.0))?;
        end.record(&self.0).map_err(Error::device)?;
        Ok([start, end])
    }

    pub fn finish(&self, running: Running, transfers: Vec<Transfer>) -> Result<Duration> {
        let copy = |(memory, bytes): Transfer| {
            let Memory::Cuda { slice, .. } = memory else {
                return Err(Error::Foreign("downloaded"));
            };
            self.0.memcpy_dtoh(&slice.slice(..bytes.len()), bytes).map_err(Error::device)
        };
        transfers.into_iter().try_for_each(copy).and(self.wait())?;
        let [start, end] = match running {
            Running::Cuda(timer) => timer,
            Running::Done(time) => return Ok(time),
            _ => unreachable!("a queue starts its own kind of work"),
        };
        // cudarc's own form would wait for each event again.
        // SAFETY: both events are alive, and have been recorded.
        let milliseconds = unsafe { result::event::elapsed(start.cu_event(), end.cu_event()) };
        Ok(Duration::from_secs_f32(milliseconds.map_err(Error::device)? / 1e3))
    }

    pub fn wait(&self) -> Result<()> {
        self.0.synchronize().map_err(Error::device)
    }
}
