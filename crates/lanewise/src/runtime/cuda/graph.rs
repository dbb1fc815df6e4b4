//! A chain of launches as a CUDA graph.

use super::driver::{Edge, GraphCalls, NodeParameters, Relaxed};
use super::launching::{Arguments, Launch};
use crate::Result;
use cudarc::driver::sys::{self, CUgraph, CUgraphExec, CUgraphNode, CUresult};
use cudarc::driver::{CudaContext, CudaStream, DriverError};
use std::ptr::{null, null_mut};
use std::sync::Arc;

/// The default edge: a kernel starts once the one before it has ended.
const LATE: Edge = [0; 8];
/// The edge of a programmatic dependent launch. Its first byte, the source port, and its third, the
/// kind, are both CUDA's `PROGRAMMATIC`, which is 1.
const EARLY: Edge = [1, 0, 1, 0, 0, 0, 0, 0];

#[derive(Debug)]
pub(super) struct ExecGraph {
    driver: GraphCalls,
    context: Arc<CudaContext>,
    /// It owns the nodes, by which their copies in `executable` are known.
    graph: CUgraph,
    executable: CUgraphExec,
    /// Each with the arguments that it was last given.
    nodes: Vec<(CUgraphNode, Option<Arguments>)>,
}

// SAFETY: CUDA lets any thread use a graph, one at a time.
unsafe impl Send for ExecGraph {}

impl ExecGraph {
    /// # Safety
    ///
    /// The arguments follow each kernel's signature.
    pub unsafe fn new(
        driver: GraphCalls,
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

impl Drop for ExecGraph {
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
