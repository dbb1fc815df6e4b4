//! Keeping what a captured graph uses alive for as long as the graph is.

use super::driver::Driver;
use crate::{Error, Result};
use cudarc::driver::CudaStream;
use cudarc::driver::sys::{self, CUgraph, CUstreamCaptureStatus as Status};
use std::ffi::c_void;
use std::ptr::null_mut;

/// `CU_USER_OBJECT_NO_DESTRUCTOR_SYNC`, the only kind that there is.
const DROPPED_LATER: u32 = 1;
/// `CU_GRAPH_USER_OBJECT_MOVE`.
const GIVES_REFERENCE: u32 = 1;

/// The graph that the stream's work goes into, if it is being captured.
pub(super) fn graph_of(stream: &CudaStream) -> Result<Option<CUgraph>> {
    let (mut status, mut graph) = (Status::CU_STREAM_CAPTURE_STATUS_NONE, null_mut());
    let ask = Driver::get()?.capture;
    // SAFETY: the stream and both results are alive, and the others are optional.
    unsafe { ask(stream.cu_stream(), &mut status, null_mut(), &mut graph, null_mut(), null_mut()) }
        .result()
        .map_err(Error::device)?;
    match status {
        Status::CU_STREAM_CAPTURE_STATUS_NONE => Ok(None),
        Status::CU_STREAM_CAPTURE_STATUS_ACTIVE => Ok(Some(graph)),
        _ => Err(Error::device("an earlier call has spoilt the stream's capture")),
    }
}

/// Gives `kept` to the graph. It is dropped when the graph, its copies and their launches are gone.
///
/// # Safety
///
/// The graph is alive.
pub(super) unsafe fn keep_with<T: Send + 'static>(graph: CUgraph, kept: T) -> Result<()> {
    unsafe extern "C" fn release<T: Send + 'static>(kept: *mut c_void) {
        // SAFETY: this is the box from below, and the driver calls once.
        let kept = unsafe { Box::from_raw(kept.cast::<T>()) };
        // Dropping calls CUDA, which the driver's own thread must not.
        std::thread::spawn(move || drop(kept));
    }

    let (kept, mut object) = (Box::into_raw(Box::new(kept)).cast(), null_mut());
    // SAFETY: as the caller promises. The object's one reference passes to the graph.
    unsafe {
        sys::cuUserObjectCreate(&mut object, kept, Some(release::<T>), 1, DROPPED_LATER)
            .result()
            .and_then(|()| sys::cuGraphRetainUserObject(graph, object, 1, GIVES_REFERENCE).result())
    }
    .map_err(Error::device)
}
