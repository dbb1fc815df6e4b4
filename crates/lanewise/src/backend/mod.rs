//! Running plans on wgpu, CUDA and CubeCL's runtime. A backend knows no algorithm.
//!
//! The public functions here show what a [`Kernel`] becomes, and need no GPU.

// With one backend's feature off, the enums of memory and commands have a single variant.
#![allow(irrefutable_let_patterns, unreachable_patterns)]

#[cfg(feature = "cubecl")]
pub(crate) mod client;
#[cfg(feature = "cuda")]
pub(crate) mod cuda;
pub(crate) mod queue;
#[cfg(wgpu)]
mod separation;
mod span;
#[cfg(wgpu)]
mod texture_ids;
#[cfg(wgpu)]
mod versions;

/// The plan by which a browser's backend keeps bindings apart, for the tests of compilers.
#[cfg(wgpu)]
#[doc(hidden)]
pub use crate::agent::copy::of_whole_buffers as separating_copy;
pub use crate::compile::KernelCache;
#[cfg(feature = "cuda")]
pub use crate::compile::translate::cuda_source;
#[cfg(wgpu)]
pub use crate::compile::translate::wgsl;
#[cfg(feature = "cuda")]
pub use cuda::{RawSlice, nvrtc::cubin};
pub use span::{Commands, Count, Input, Output};
pub(crate) use span::{Memory, Place, Request, Span};
#[cfg(wgpu)]
pub use texture_ids::TextureIds;
#[cfg(wgpu)]
pub(crate) use versions::newest;
#[cfg(two_wgpus)]
pub(crate) use versions::older;
#[cfg(wgpu)]
pub use versions::{WgpuDevice, WgpuFeatures};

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
