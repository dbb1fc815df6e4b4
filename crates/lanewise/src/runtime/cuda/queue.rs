//! Transfers and timing on a CUDA stream.

use super::CudaMemory;
use super::driver::Driver;
use crate::runtime::queue::{Pending, Queue, Record, Running, Scope, Target, Transfer};
use crate::runtime::{Commands, Memory};
use crate::{Error, Result};
use cudarc::driver::{CudaEvent, CudaStream, result, sys};
use std::future::ready;
use std::sync::Arc;
use std::time::Duration;

#[derive(Debug)]
pub(crate) struct CudaQueue {
    pub stream: Arc<CudaStream>,
    name: String,
}

/// The events before and after some work.
type Timer = [CudaEvent; 2];

pub(crate) fn describe(device: sys::CUdevice) -> Result<String> {
    Ok(format!("{} (CUDA)", result::device::get_name(device).map_err(Error::device)?))
}

impl Queue for CudaQueue {
    fn name(&self) -> &str {
        &self.name
    }

    /// Nothing need be waited for, since only this stream uses it.
    fn allocate(&self, bytes: u64) -> Option<Result<Memory>> {
        Some(CudaMemory::allocate(&self.stream, bytes, Arc::default()).map(Memory::Cuda))
    }

    fn write(&self, scope: Scope, memory: &mut Memory, bytes: &[u8]) -> Result<()> {
        let Memory::Cuda(memory) = memory else { return Err(Error::Foreign("uploaded")) };
        self.stream.memcpy_htod(bytes, &mut *memory.slice).map_err(Error::device)?;
        if scope == Scope::Caller { self.wait() } else { Ok(()) }
    }

    fn start(&self, _: Scope, record: Record) -> Pending<'_, Running> {
        Box::pin(ready(self.record_timed(record).map(|timer| Running::Timed(Box::new(timer)))))
    }

    fn finish<'a>(
        &'a self,
        running: Running,
        transfers: Vec<Transfer<'a>>,
        _: Target,
    ) -> Pending<'a, Duration> {
        Box::pin(ready(self.read(running, transfers)))
    }

    fn abandon(&self) {
        self.wait().ok();
    }

    fn bytes_worth_a_wait(&self) -> u64 {
        32 << 10
    }
}

impl CudaQueue {
    pub fn new(stream: &Arc<CudaStream>) -> Result<Self> {
        Ok(Self { stream: stream.clone(), name: describe(stream.context().cu_device())? })
    }

    fn record_timed(&self, record: Record) -> Result<Timer> {
        let timed = Some(sys::CUevent_flags::CU_EVENT_DEFAULT);
        let event = || self.stream.context().new_event(timed).map_err(Error::device);
        let (start, end) = (event()?, event()?);
        start.record(&self.stream).map_err(Error::device)?;
        record(&mut Commands::Cuda(&self.stream))?;
        end.record(&self.stream).map_err(Error::device)?;
        Ok([start, end])
    }

    fn read(&self, running: Running, transfers: Vec<Transfer>) -> Result<Duration> {
        let copy = |(memory, bytes): Transfer| match memory {
            Memory::Cuda(memory) if memory.slice.context() == self.stream.context() => {
                let front = memory.slice.slice(..bytes.len());
                self.stream.memcpy_dtoh(&front, bytes).map_err(Error::device)
            }
            _ => Err(Error::Foreign("downloaded")),
        };
        transfers.into_iter().try_for_each(copy).and(self.wait())?;
        let [start, end]: Timer = match running {
            Running::Timed(own) => *own.downcast().expect("a queue finishes its own work"),
            Running::Done(time) => return Ok(time),
        };
        let mut milliseconds = 0.0;
        // SAFETY: both events are alive, and have been recorded.
        unsafe { (Driver::get()?.elapsed)(&mut milliseconds, start.cu_event(), end.cu_event()) }
            .result()
            .map_err(Error::device)?;
        Ok(Duration::from_secs_f32(milliseconds / 1e3))
    }

    fn wait(&self) -> Result<()> {
        self.stream.synchronize().map_err(Error::device)
    }
}
