//! One launch of a CUDA kernel.

use cudarc::driver::{CudaFunction, CudaStream, DriverError, result, sys};
use std::ffi::c_void;

#[derive(Debug)]
pub(super) struct Function {
    pub function: CudaFunction,
    pub threads: u32,
    pub shared_bytes: u32,
    /// Whether it waits for the launch before it, and so may start before that has ended.
    pub starts_early: bool,
}

#[derive(Debug, PartialEq)]
pub(super) struct Arguments {
    pub groups: u32,
    pub addresses: Vec<sys::CUdeviceptr>,
    pub block: Vec<u32>,
}

impl Arguments {
    /// One for each of the kernel's parameters. The driver only reads them.
    pub fn pointers(&self) -> Vec<*mut c_void> {
        let addresses = self.addresses.iter().map(|address| std::ptr::from_ref(address).cast());
        addresses.chain([self.block.as_ptr().cast()]).map(<*const c_void>::cast_mut).collect()
    }
}

pub(super) struct Launch<'a> {
    pub function: &'a Function,
    pub arguments: Arguments,
}

/// # Safety
///
/// The arguments follow each kernel's signature, and it may touch what they point to.
pub(super) unsafe fn one_by_one(
    stream: &CudaStream,
    launches: &[Launch],
) -> Result<(), DriverError> {
    launches.iter().try_for_each(|Launch { function, arguments }| {
        // SAFETY: as the caller promises.
        unsafe {
            result::launch_kernel(
                function.function.cu_function(),
                (arguments.groups, 1, 1),
                (function.threads, 1, 1),
                function.shared_bytes,
                stream.cu_stream(),
                &mut arguments.pointers(),
            )
        }
    })
}
