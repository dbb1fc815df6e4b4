//! Launching one CUDA kernel, early where the driver can.
//!
//! cudarc declares the call for that only when it is built for CUDA 11.8 or later, which is not
//! Lanewise's choice. So the call and its structs are declared here.

use crate::{Error, Result};
use cudarc::driver::{CudaFunction, CudaStream, result, sys};
use std::ffi::c_void;

/// The driver of CUDA 12.3, the first that can capture an early launch in a graph.
const EARLY_LAUNCH_DRIVER: i32 = 12_030;
const PROGRAMMATIC_STREAM_SERIALIZATION: u32 = 6;

/// `CUlaunchAttribute`, whose value is a union of 64 bytes.
#[repr(C, align(8))]
struct Attribute {
    id: u32,
    padding: u32,
    value: [u32; 16],
}

/// `CUlaunchConfig`.
#[repr(C)]
pub(super) struct Config {
    grid: [u32; 3],
    group: [u32; 3],
    shared_bytes: u32,
    stream: sys::CUstream,
    attributes: *mut Attribute,
    attribute_count: u32,
}

/// `cuLaunchKernelEx`.
pub(super) type EarlyLaunch = unsafe extern "C" fn(
    *const Config,
    sys::CUfunction,
    *mut *mut c_void,
    *mut *mut c_void,
) -> sys::CUresult;

pub(super) fn early_launch() -> Result<Option<EarlyLaunch>> {
    let mut driver = 0;
    // SAFETY: the pointer is to a live integer. The symbol has that type, and its library stays loaded.
    unsafe {
        sys::cuDriverGetVersion(&mut driver).result().map_err(Error::device)?;
        let find = || sys::culib().get(b"cuLaunchKernelEx").map(|symbol| *symbol);
        (driver >= EARLY_LAUNCH_DRIVER).then(find).transpose().map_err(Error::device)
    }
}

#[derive(Debug)]
pub(super) struct Function {
    pub function: CudaFunction,
    pub threads: u32,
    pub shared_bytes: u32,
    /// Only for a kernel that waits for the launch before it.
    pub early_launch: Option<EarlyLaunch>,
}

impl Function {
    /// # Safety
    ///
    /// The parameters follow the kernel's signature, and it may touch what they point to.
    pub unsafe fn launch(
        &self,
        stream: &CudaStream,
        groups: u32,
        parameters: &mut [*mut c_void],
    ) -> Result<()> {
        let (function, stream) = (self.function.cu_function(), stream.cu_stream());
        let (grid, group, shared_bytes) = ([groups, 1, 1], [self.threads, 1, 1], self.shared_bytes);
        let mut early =
            Attribute { id: PROGRAMMATIC_STREAM_SERIALIZATION, padding: 0, value: [0; 16] };
        early.value[0] = 1;
        let config = Config {
            grid,
            group,
            shared_bytes,
            stream,
            attributes: &raw mut early,
            attribute_count: 1,
        };
        // SAFETY: as the caller promises. A kernel that starts early waits before it touches memory.
        unsafe {
            match self.early_launch {
                Some(launch) => {
                    launch(&config, function, parameters.as_mut_ptr(), std::ptr::null_mut())
                        .result()
                }
                None => result::launch_kernel(
                    function,
                    grid.into(),
                    group.into(),
                    shared_bytes,
                    stream,
                    parameters,
                ),
            }
        }
        .map_err(Error::device)
    }
}
