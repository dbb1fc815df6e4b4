//! Running plans on the caller's device: wgpu, CUDA or CubeCL's runtime. A backend knows no algorithm.

// With one backend's feature off, the enums of memory and commands have a single variant.
#![allow(irrefutable_let_patterns, unreachable_patterns)]

mod compiling;
mod context;
#[cfg(feature = "cubecl")]
mod cubecl;
#[cfg(feature = "cuda")]
pub(crate) mod cuda;
mod prepared;
pub(crate) mod queue;
mod record;
mod scratch;
#[cfg(wgpu)]
mod separation;
mod span;
#[cfg(wgpu)]
mod versions;

pub use compiling::Preparing;
pub use context::Context;
pub use prepared::Prepared;
pub(crate) use record::record;
pub use scratch::Scratch;
pub use span::{Commands, Count, Input, Output};
pub(crate) use span::{Memory, Named, Place, Request, Span};
#[cfg(two_wgpus)]
pub(crate) use versions::older;
#[cfg(wgpu)]
pub(crate) use versions::{Fetch, FetchedIds, WithQueue, newest};
#[cfg(wgpu)]
pub use versions::{WgpuBindGroup, WgpuDevice, WgpuFeatures, WgpuLayout};

use crate::Result;
use crate::plan::{Capabilities, Kernel, Plan, Signature};
use std::any::Any;
use std::fmt::Debug;
use std::sync::Arc;

/// A device of the caller's.
pub(crate) trait Backend: Debug + Send + Sync {
    fn compile(&self, kernel: &Kernel, capabilities: &Capabilities) -> Result<Program>;

    /// As [`Self::compile`], and waits for what a browser has to say about the kernel.
    #[cfg(target_family = "wasm")]
    fn compile_checked<'a>(
        &'a self,
        kernel: &'a Kernel,
        capabilities: &'a Capabilities,
    ) -> queue::Pending<'a, Program> {
        Box::pin(async { self.compile(kernel, capabilities) })
    }

    /// Memory whose contents are unspecified.
    fn allocate(&self, bytes: u64) -> Result<Memory>;

    /// Memory that holds these bytes, of which there is at least one word.
    fn upload(&self, bytes: &[u8]) -> Result<Memory>;

    /// Whether an upload holds memory until the caller's next submission, even once it is dropped.
    fn stages_uploads(&self) -> bool {
        false
    }

    /// Whether the device itself keeps a kernel within its buffers, whatever they hold.
    fn checks_accesses(&self) -> bool {
        false
    }

    /// `programs` has one entry for each of the plan's launches.
    fn record(
        &self,
        commands: Commands,
        plan: &Plan,
        programs: &[Arc<Program>],
        request: Request,
    ) -> Result<()>;
}

/// What a backend answers to the commands of another.
const FOREIGN_COMMANDS: crate::Error = crate::Error::Foreign("encoder or stream");

/// A compiled kernel.
#[derive(Debug)]
pub(crate) struct Program {
    signature: Signature,
    code: Box<dyn Any + Send + Sync>,
}

impl Program {
    fn code<T: Any>(&self) -> &T {
        self.code.downcast_ref().expect("a context compiles for its own backend")
    }
}
