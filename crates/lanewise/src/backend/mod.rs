//! Running plans on wgpu, CUDA and CubeCL's runtime. A backend knows no algorithm.
//!
//! The public functions here show what a [`Kernel`] becomes, and need no GPU.

// With one backend's feature off, these enums have a single variant.
#![allow(irrefutable_let_patterns, unreachable_patterns)]

#[cfg(feature = "cubecl")]
pub(crate) mod client;
#[cfg(feature = "cuda")]
pub(crate) mod cuda;
mod passes;
mod span;
mod translate;
#[cfg(feature = "wgpu")]
pub(crate) mod wgpu;

#[cfg(feature = "wgpu")]
pub use self::wgpu::{OpenPass, TextureIds};
#[cfg(feature = "cuda")]
pub(crate) use cuda::nvrtc::require as require_nvrtc;
#[cfg(feature = "cuda")]
pub use cuda::{CubinCache, RawSlice, nvrtc::cubin};
pub use span::{Commands, Count, Input, Output};
pub(crate) use span::{Memory, Place, Request, Span};
#[cfg(feature = "cuda")]
pub use translate::cuda_source;
#[cfg(feature = "wgpu")]
pub use translate::wgsl;

use crate::plan::{Capabilities, Kernel, Plan, Signature};
use crate::{Error, Result};
use std::sync::Arc;

/// A device of the caller's.
#[derive(Debug)]
pub(crate) enum Backend {
    #[cfg(feature = "wgpu")]
    Wgpu(wgpu::WgpuBackend),
    #[cfg(feature = "cuda")]
    Cuda(cuda::CudaBackend),
    #[cfg(feature = "cubecl")]
    Client(client::ClientBackend),
}

/// A compiled kernel.
#[derive(Debug)]
pub(crate) struct Program {
    signature: Signature,
    code: Code,
}

#[derive(Debug)]
enum Code {
    #[cfg(feature = "wgpu")]
    Wgpu(wgpu::Pipeline),
    #[cfg(feature = "cuda")]
    Cuda(cuda::Function),
    #[cfg(feature = "cubecl")]
    Client(client::Task),
}

impl Backend {
    pub fn compile(&self, kernel: &Kernel, capabilities: &Capabilities) -> Result<Program> {
        capabilities.check_threads(kernel.threads.into())?;
        match self {
            #[cfg(feature = "wgpu")]
            Self::Wgpu(backend) => backend.compile(kernel, capabilities),
            #[cfg(feature = "cuda")]
            Self::Cuda(backend) => backend.compile(kernel, capabilities),
            #[cfg(feature = "cubecl")]
            Self::Client(_) => client::compile(kernel, capabilities),
        }
    }

    /// As [`Self::compile`], and waits for what a browser has to say about the kernel.
    #[cfg(target_family = "wasm")]
    pub async fn compile_checked(
        &self,
        kernel: &Kernel,
        capabilities: &Capabilities,
    ) -> Result<Program> {
        let Self::Wgpu(backend) = self else { return self.compile(kernel, capabilities) };
        let outcome = wgpu::watching(&backend.device, || self.compile(kernel, capabilities)).await;
        outcome
            .map_err(|error| Error::Compile { kernel: kernel.name(), message: error.to_string() })?
    }

    /// Memory whose contents are unspecified.
    pub fn allocate(&self, bytes: u64, capabilities: &Capabilities) -> Result<Memory> {
        Error::check_limit("the size of a buffer", bytes, capabilities.buffer_bytes)?;
        match self {
            #[cfg(feature = "wgpu")]
            Self::Wgpu(backend) => backend.allocate(bytes).map(Memory::Wgpu),
            #[cfg(feature = "cuda")]
            Self::Cuda(backend) => backend.allocate(bytes),
            #[cfg(feature = "cubecl")]
            Self::Client(backend) => Ok(Memory::Client(backend.allocate(bytes))),
        }
    }

    /// Memory that holds these words, of which there is at least one.
    pub fn upload(&self, words: &[u32]) -> Result<Memory> {
        let bytes = bytemuck::cast_slice(words);
        match self {
            #[cfg(feature = "wgpu")]
            Self::Wgpu(backend) => backend.upload(bytes).map(Memory::Wgpu),
            #[cfg(feature = "cuda")]
            Self::Cuda(backend) => backend.upload(bytes),
            #[cfg(feature = "cubecl")]
            Self::Client(backend) => Ok(Memory::Client(backend.upload(bytes))),
        }
    }

    /// `programs` has one entry for each of the plan's launches.
    pub fn record(
        &self,
        commands: Commands,
        plan: &Plan,
        programs: &[Arc<Program>],
        request: Request,
    ) -> Result<()> {
        match (self, commands) {
            #[cfg(feature = "wgpu")]
            (Self::Wgpu(backend), commands) => backend.record(commands, plan, programs, request),
            #[cfg(feature = "cubecl")]
            (Self::Client(backend), Commands::CubeCl(client)) => {
                backend.record(client, plan, programs, request)
            }
            #[cfg(feature = "cuda")]
            (Self::Cuda(backend), Commands::Cuda(stream)) => {
                backend.record(stream, plan, programs, request)
            }
            _ => Err(Error::Foreign("encoder or stream")),
        }
    }
}
