//! A chain of launches as a CUDA graph.
//!
//! Which of the driver's calls cudarc declares depends on the CUDA version that it is built for,
//! and that is not Lanewise's choice. So the newer calls and their structs are declared here.

use super::launching::{Arguments, Launch};
use crate::{Error, Result};
use cudarc::driver::sys::{self, CUgraph, CUgraphExec, CUgraphNode, CUresult, CUstream};
use cudarc::driver::{CudaContext, CudaStream, DriverError};
use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::Arc;

/// The driver of CUDA 12.3, the first whose graphs have more than one kind of edge.
const LEAST_DRIVER: i32 = 12_030;

/// `CUDA_KERNEL_NODE_PARAMS_v2`.
#[repr(C)]
struct NodeParameters {
    function: sys::CUfunction,
    grid: [u32; 3],
    group: [u32; 3],
    shared_bytes: u32,
    parameters: *mut *mut c_void,
    unused: [usize; 3],
}

/// `CUgraphEdgeData`, which starts with the two ports and the kind.
type Edge = [u8; 8];
const LATE: Edge = [0; 8];
/// CUDA calls this edge programmatic.
const EARLY: Edge = [1, 0, 1, 0, 0, 0, 0, 0];

#[derive(Clone, Copy, Debug)]
pub(super) struct Driver {
    stream_id: unsafe extern "C" fn(CUstream, *mut u64) -> CUresult,
    add_node: unsafe extern "C" fn(
        *mut CUgraphNode,
        CUgraph,
        *const CUgraphNode,
        usize,
        *const NodeParameters,
    ) -> CUresult,
    add_edges: unsafe extern "C" fn(
        CUgraph,
        *const CUgraphNode,
        *const CUgraphNode,
        *const Edge,
        usize,
    ) -> CUresult,
    set_node: unsafe extern "C" fn(CUgraphExec, CUgraphNode, *const NodeParameters) -> CUresult,
}

impl Driver {
    /// `None` if it is too old.
    pub fn find() -> Result<Option<Self>> {
        let mut version = 0;
        // SAFETY: the pointer is to a live integer. Each symbol has its field's type, and the
        // library stays loaded.
        unsafe {
            sys::cuDriverGetVersion(&mut version).result().map_err(Error::device)?;
            if version < LEAST_DRIVER {
                return Ok(None);
            }
            let library = sys::culib();
            Ok(Some(Self {
                stream_id: *library.get(b"cuStreamGetId").map_err(Error::device)?,
                add_node: *library.get(b"cuGraphAddKernelNode_v2").map_err(Error::device)?,
                add_edges: *library.get(b"cuGraphAddDependencies_v2").map_err(Error::device)?,
                set_node: *library
                    .get(b"cuGraphExecKernelNodeSetParams_v2")
                    .map_err(Error::device)?,
            }))
        }
    }

    /// Unlike its handle, this is never used again, and tells the threads' own streams apart.
    pub fn stream_id(&self, stream: &CudaStream) -> Result<u64, DriverError> {
        let mut id = 0;
        // SAFETY: the stream and the integer are alive.
        unsafe { (self.stream_id)(stream.cu_stream(), &mut id) }.result().map(|()| id)
    }
}

#[derive(Debug)]
pub(super) struct Graph {
    driver: Driver,
    context: Arc<CudaContext>,
    /// It owns the nodes, by which their copies in `executable` are known.
    graph: CUgraph,
    executable: CUgraphExec,
    /// Each with the arguments that it was last given.
    nodes: Vec<(CUgraphNode, Option<Arguments>)>,
}

// SAFETY: CUDA lets any thread use a graph, one at a time.
unsafe impl Send for Graph {}

impl Graph {
    /// # Safety
    ///
    /// The arguments follow each kernel's signature.
    pub unsafe fn new(
        driver: Driver,
        context: &Arc<CudaContext>,
        launches: &[Launch],
    ) -> Result<Self, DriverError> {
        let (_relaxed, context, nodes) = (Relaxed::new(), context.clone(), Vec::new());
        let mut own = Self { driver, context, graph: null_mut(), executable: null_mut(), nodes };
        // SAFETY: every pointer is to a live value, and the driver copies what it keeps.
        unsafe {
            sys::cuGraphCreate(&mut own.graph, 0).result()?;
            for launch in launches {
                let mut node = null_mut();
                describe(launch, |new| (driver.add_node)(&mut node, own.graph, null(), 0, new))?;
                if let Some((before, _)) = own.nodes.last() {
                    let edge = if launch.function.starts_early { EARLY } else { LATE };
                    (driver.add_edges)(own.graph, before, &node, &edge, 1).result()?;
                }
                own.nodes.push((node, None));
            }
            sys::cuGraphInstantiateWithFlags(&mut own.executable, own.graph, 0).result()?;
        }
        Ok(own)
    }

    /// New arguments leave the launches that are already queued as they were.
    ///
    /// # Safety
    ///
    /// As for [`one_by_one`](super::launching::one_by_one). The functions are the graph's own.
    pub unsafe fn launch(
        &mut self,
        stream: &CudaStream,
        launches: Vec<Launch>,
    ) -> Result<(), DriverError> {
        for ((node, given), launch) in self.nodes.iter_mut().zip(launches) {
            if given.as_ref() != Some(&launch.arguments) {
                *given = None;
                // SAFETY: the node is this graph's, and the driver copies the parameters.
                describe(&launch, |new| unsafe {
                    (self.driver.set_node)(self.executable, *node, new)
                })?;
                *given = Some(launch.arguments);
            }
        }
        // SAFETY: as the caller promises.
        unsafe { sys::cuGraphLaunch(self.executable, stream.cu_stream()) }.result()
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        self.context.record_err(self.context.bind_to_thread());
        let _relaxed = Relaxed::new();
        // SAFETY: both are this graph's own. The driver frees one that is running when it has ended.
        unsafe {
            if !self.executable.is_null() {
                self.context.record_err(sys::cuGraphExecDestroy(self.executable).result());
            }
            if !self.graph.is_null() {
                self.context.record_err(sys::cuGraphDestroy(self.graph).result());
            }
        }
    }
}

/// While this lives, the thread's calls cannot spoil a capture on another stream. It holds the mode
/// that the thread had before.
struct Relaxed(sys::CUstreamCaptureMode);

impl Relaxed {
    fn new() -> Self {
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

fn describe(
    Launch { function, arguments }: &Launch,
    call: impl FnOnce(&NodeParameters) -> CUresult,
) -> Result<(), DriverError> {
    let mut pointers = arguments.pointers();
    call(&NodeParameters {
        function: function.function.cu_function(),
        grid: [arguments.groups, 1, 1],
        group: [function.threads, 1, 1],
        shared_bytes: function.shared_bytes,
        parameters: pointers.as_mut_ptr(),
        unused: [0; 3],
    })
    .result()
}
