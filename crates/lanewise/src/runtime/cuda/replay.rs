//! Replaying a call's launches as one CUDA graph, which costs the CPU less than any one of them does.

use super::driver::{Attribute, GraphCalls, LaunchConfig};
use super::graph::ExecGraph;
use super::launching::{self, Launch};
use crate::{Result, lock};
use cudarc::driver::{CudaContext, CudaStream, DriverError};
use std::collections::HashMap;
use std::ptr::null_mut;
use std::sync::{Arc, Mutex};

/// Nothing tells us when a stream is destroyed, so the cache is emptied when it has this many chains.
const MAX_CHAINS: usize = 512;
/// The same for the launches of all its chains. A work graph has a long chain for each number of
/// batches, and each launch holds a node in the driver.
const MAX_LAUNCHES: usize = 1 << 17;

/// `CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION`, turned on.
const STARTS_EARLY: Attribute = [6, 1, 0, 0, 0, 0, 0, 0, 0];

/// A stream's ID, and the functions of a call. CUDA serialises the launches of one graph, so each
/// stream has its own.
type Chain = (u64, Vec<usize>);

#[derive(Debug)]
pub(super) struct Replays {
    driver: GraphCalls,
    context: Arc<CudaContext>,
    graphs: Mutex<HashMap<Chain, Arc<Mutex<Option<ExecGraph>>>>>,
}

impl Replays {
    /// `None` if the driver is too old.
    pub fn new(context: &Arc<CudaContext>) -> Result<Option<Self>> {
        let new = |driver| Self { driver, context: context.clone(), graphs: Mutex::default() };
        Ok(GraphCalls::get()?.map(new))
    }

    /// # Safety
    ///
    /// As for [`launching::one_by_one`]. The functions outlive `self`, and the stream is not being captured.
    pub unsafe fn launch(
        &self,
        stream: &CudaStream,
        launches: Vec<Launch>,
    ) -> Result<(), DriverError> {
        // SAFETY: as the caller promises. A graph is found by its functions.
        unsafe {
            if let Some(place) = self.place_for(stream, &launches)? {
                let mut place = lock(&place);
                if place.is_none() {
                    // A full device may have no room for a graph, but can still launch.
                    *place = ExecGraph::new(self.driver, &self.context, &launches).ok();
                }
                if let Some(graph) = &mut *place {
                    return graph.launch(stream, launches);
                }
            }
            launching::one_by_one(stream, &launches)
        }
    }

    /// Adds the launches to the caller's graph, with the edges that ours would have.
    ///
    /// # Safety
    ///
    /// As for [`launching::one_by_one`].
    pub unsafe fn capture(
        &self,
        stream: &CudaStream,
        launches: &[Launch],
    ) -> Result<(), DriverError> {
        launches.iter().try_for_each(|Launch { function, arguments }| {
            let config = LaunchConfig {
                grid: [arguments.groups, 1, 1],
                group: [function.threads, 1, 1],
                shared_bytes: function.shared_bytes,
                stream: stream.cu_stream(),
                attributes: &STARTS_EARLY,
                attribute_count: function.starts_early.into(),
            };
            let (function, mut pointers) = (function.function.cu_function(), arguments.pointers());
            // SAFETY: as the caller promises. The driver copies what it keeps.
            unsafe { (self.driver.launch)(&config, function, pointers.as_mut_ptr(), null_mut()) }
                .result()
        })
    }

    /// Making a graph pays only for a chain that comes again.
    fn place_for(
        &self,
        stream: &CudaStream,
        launches: &[Launch],
    ) -> Result<Option<Arc<Mutex<Option<ExecGraph>>>>, DriverError> {
        if launches.is_empty() {
            return Ok(None);
        }
        let functions = launches.iter().map(|launch| launch.function.function.cu_function().addr());
        // Unlike a stream's handle, its ID is never used again, and tells the threads' own streams apart.
        let mut stream_id = 0;
        // SAFETY: the stream and the integer are alive.
        unsafe { (self.driver.stream_id)(stream.cu_stream(), &mut stream_id) }.result()?;
        let chain = (stream_id, functions.collect());
        let mut graphs = lock(&self.graphs);
        let known = graphs.get(&chain).cloned();
        if known.is_none() {
            let held: usize = graphs.keys().map(|(_, functions)| functions.len()).sum();
            if graphs.len() == MAX_CHAINS || held + launches.len() > MAX_LAUNCHES {
                graphs.clear();
            }
            graphs.insert(chain, Arc::default());
        }
        Ok(known)
    }
}
