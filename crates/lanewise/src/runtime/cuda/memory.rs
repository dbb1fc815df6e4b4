//! CUDA memory that Lanewise owns. It may be dropped on any thread, whatever work still uses it.

use super::CudaPlace;
use super::driver::Relaxed;
use super::slices::Access;
use crate::{Error, Result, lock};
use cudarc::driver::{CudaEvent, CudaSlice, CudaStream, DriverError};
use std::mem::ManuallyDrop;
use std::sync::{Arc, Mutex, OnceLock};

/// A stream that is never used. cudarc orders the uses of memory, and its freeing, only while a
/// stream that it made is alive, which the caller's may not be, or not for long enough.
pub(crate) type Tracking = Arc<OnceLock<Arc<CudaStream>>>;

#[derive(Debug)]
pub(crate) struct CudaMemory {
    pub slice: ManuallyDrop<CudaSlice<u8>>,
    lease: Arc<Lease>,
}

/// The memory is freed when the last of these goes: its owner's, or that of a captured graph.
#[derive(Debug)]
pub(crate) struct Lease {
    /// The memory, once its owner has dropped it.
    dropped: OnceLock<CudaSlice<u8>>,
    /// The end of the last call that used it, where cudarc's own events are turned off.
    last_use: Mutex<Option<CudaEvent>>,
    _tracking: Tracking,
}

impl CudaMemory {
    pub fn new(slice: CudaSlice<u8>, tracking: Tracking) -> Self {
        let lease =
            Lease { dropped: OnceLock::new(), last_use: Mutex::default(), _tracking: tracking };
        Self { slice: ManuallyDrop::new(slice), lease: Arc::new(lease) }
    }

    pub(super) fn allocate(
        stream: &Arc<CudaStream>,
        bytes: u64,
        tracking: Tracking,
    ) -> Result<Self> {
        // SAFETY: any bytes are valid as `u8`, and nothing that Lanewise computes rests on them.
        let slice = unsafe { stream.alloc(bytes.max(4) as usize) }.map_err(Error::device)?;
        Ok(Self::new(slice, tracking))
    }

    pub fn read(&self) -> CudaPlace<'_> {
        CudaPlace { access: Access::Read(self.slice.as_view()), lease: Some(&self.lease) }
    }

    pub fn write(&mut self) -> CudaPlace<'_> {
        CudaPlace { access: Access::Write(self.slice.as_view_mut()), lease: Some(&self.lease) }
    }
}

impl Drop for CudaMemory {
    fn drop(&mut self) {
        // SAFETY: the field is not used again.
        self.lease.dropped.set(unsafe { ManuallyDrop::take(&mut self.slice) }).ok();
    }
}

impl Lease {
    /// Keeps the stream's next work behind the last call that used the memory.
    pub(super) fn await_last_use(&self, stream: &CudaStream) -> Result<(), DriverError> {
        lock(&self.last_use).as_ref().map_or(Ok(()), |event| stream.wait(event))
    }

    /// Notes that the stream's work so far uses the memory.
    pub(super) fn note_use(&self, stream: &CudaStream) -> Result<(), DriverError> {
        let mut last_use = lock(&self.last_use);
        let Some(event) = &*last_use else {
            return stream.record_event(None).map(|event| *last_use = Some(event));
        };
        // Another thread may be reading the memory too, and the new event must cover that.
        stream.wait(event)?;
        event.record(stream)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let Some(slice) = self.dropped.take() else { return };
        let (context, _relaxed) = (slice.context().clone(), Relaxed::new());
        // cudarc frees in whichever context the thread has, and a new thread has none. Binding
        // hands back any earlier error instead, which must stay for the caller's next call.
        let earlier = context.check_err();
        context.record_err(context.bind_to_thread());
        context.record_err(self.await_last_use(slice.stream()));
        drop((slice, lock(&self.last_use).take()));
        context.record_err(earlier);
    }
}
