//! The driver's calls that differ between versions of CUDA.
//!
//! Which of them cudarc declares, and under which symbol, depends on the version that it is built
//! for. That is not Lanewise's choice, and need not be the driver's. So they are declared here.

use super::library::{functions, load};
use crate::{Error, Result};
use cudarc::driver::sys::{self, CUevent, CUgraph, CUgraphExec, CUgraphNode, CUresult, CUstream};
use std::ffi::c_void;
use std::sync::LazyLock;

/// The driver of CUDA 12.3, the first whose graphs have more than one kind of edge.
const MIN_FOR_GRAPHS: i32 = 12_030;

/// `CUDA_KERNEL_NODE_PARAMS_v2`.
#[repr(C)]
pub(super) struct NodeParameters {
    pub function: sys::CUfunction,
    pub grid: [u32; 3],
    pub group: [u32; 3],
    pub shared_bytes: u32,
    pub parameters: *mut *mut c_void,
    pub unused: [usize; 3],
}

/// `CUlaunchConfig`.
#[repr(C)]
pub(super) struct LaunchConfig {
    pub grid: [u32; 3],
    pub group: [u32; 3],
    pub shared_bytes: u32,
    pub stream: CUstream,
    pub attributes: *const Attribute,
    pub attribute_count: u32,
}

/// `CUlaunchAttribute`: its ID, and then its value.
pub(super) type Attribute = [u64; 9];

/// `CUgraphEdgeData`, which starts with the two ports and the kind.
pub(super) type Edge = [u8; 8];

functions! {
    /// What every driver from that of CUDA 11.3 has.
    Driver {
        version = cuDriverGetVersion(*mut i32) -> CUresult;
        elapsed = cuEventElapsedTime(*mut f32, CUevent, CUevent) -> CUresult;
        capture = cuStreamGetCaptureInfo_v2(
            CUstream, *mut sys::CUstreamCaptureStatus, *mut u64, *mut CUgraph, *mut c_void, *mut usize
        ) -> CUresult;
    }
}

functions! {
    /// What replaying launches as a graph needs.
    GraphCalls {
        stream_id = cuStreamGetId(CUstream, *mut u64) -> CUresult;
        launch = cuLaunchKernelEx(*const LaunchConfig, sys::CUfunction, *mut *mut c_void, *mut *mut c_void) -> CUresult;
        add_node = cuGraphAddKernelNode_v2(
            *mut CUgraphNode, CUgraph, *const CUgraphNode, usize, *const NodeParameters
        ) -> CUresult;
        add_edges = cuGraphAddDependencies_v2(
            CUgraph, *const CUgraphNode, *const CUgraphNode, *const Edge, usize
        ) -> CUresult;
        set_node = cuGraphExecKernelNodeSetParams_v2(CUgraphExec, CUgraphNode, *const NodeParameters) -> CUresult;
    }
}

fn library() -> Result<&'static libloading::Library> {
    static LIBRARY: LazyLock<Option<&libloading::Library>> =
        LazyLock::new(|| load(&[if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" }]));
    LIBRARY
        .ok_or_else(|| Error::NoDevice("CUDA needs NVIDIA's driver, which is not installed".into()))
}

impl Driver {
    /// Ask this before cudarc, which panics where there is no driver.
    pub fn get() -> Result<Self> {
        static DRIVER: LazyLock<Result<Driver>> = LazyLock::new(|| Driver::find(library()?));
        DRIVER.clone()
    }

    /// The newest CUDA that the driver runs, as 12030 is for 12.3.
    pub fn cuda_version(&self) -> Result<i32> {
        let mut version = 0;
        // SAFETY: the pointer is to a live integer.
        unsafe { (self.version)(&mut version) }.result().map_err(Error::device)?;
        Ok(version)
    }
}

impl GraphCalls {
    /// `None` if the driver is too old.
    pub fn get() -> Result<Option<Self>> {
        let is_new = Driver::get()?.cuda_version()? >= MIN_FOR_GRAPHS;
        is_new.then(|| Self::find(library()?)).transpose()
    }
}

/// While this lives, the thread's calls cannot spoil a capture on another stream. It holds the mode
/// that the thread had before.
pub(super) struct Relaxed(sys::CUstreamCaptureMode);

impl Relaxed {
    pub fn new() -> Self {
        let mut own = Self(sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED);
        own.exchange();
        own
    }

    fn exchange(&mut self) {
        // SAFETY: the pointer is to a valid mode, so the call cannot fail.
        unsafe { sys::cuThreadExchangeStreamCaptureMode(&mut self.0) };
    }
}

impl Drop for Relaxed {
    fn drop(&mut self) {
        self.exchange();
    }
}
