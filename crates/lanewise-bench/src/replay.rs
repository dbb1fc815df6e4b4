//! Calls captured in a CUDA graph, so that their time holds no cost of launching.

use anyhow::{Context as _, Result};
use lanewise::cudarc::driver::sys::{self, CUgraphInstantiate_flags, CUstreamCaptureMode};
use lanewise::cudarc::driver::{CudaGraph, CudaStream};
use lanewise::{Commands, Error};
use std::sync::Arc;

pub struct Replay(CudaGraph);

impl Replay {
    /// Fails if the calls wait for the GPU, as some of CUB's do.
    pub fn capture(
        stream: &Arc<CudaStream>,
        record: impl FnOnce(&mut Commands) -> lanewise::Result<()>,
    ) -> Result<Self> {
        // The default stream cannot be captured.
        let (context, stream) = (stream.context(), stream.context().new_stream()?);
        stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)?;
        // SAFETY: nothing runs during a capture, and the graph is launched on the one stream in use.
        let recorded = unsafe {
            context.disable_event_tracking();
            let recorded = record(&mut Commands::Cuda(&stream));
            context.enable_event_tracking();
            recorded
        };
        let graph = stream
            .end_capture(CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH);
        recorded?;
        Ok(Self(graph?.context("nothing was captured")?))
    }

    pub fn launch(&self, commands: &mut Commands) -> lanewise::Result<()> {
        let Commands::Cuda(stream) = commands else { return Err(Error::Foreign("commands")) };
        // SAFETY: the graph is alive, and so are the case's buffers that it uses.
        unsafe { sys::cuGraphLaunch(self.0.cu_graph_exec(), stream.cu_stream()) }
            .result()
            .map_err(|error| Error::Device(error.to_string().into()))
    }
}
