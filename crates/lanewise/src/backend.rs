//! What is particular to one backend, and functions that show what a [`Kernel`](crate::plan::Kernel)
//! becomes. Those need no GPU.

/// The plan by which a browser's backend keeps bindings apart, for the tests of compilers.
#[cfg(wgpu)]
#[doc(hidden)]
pub use crate::agent::copy::of_whole_buffers as separating_copy;
pub use crate::compile::KernelCache;
#[cfg(feature = "cuda")]
pub use crate::compile::translate::cuda_source;
#[cfg(wgpu)]
pub use crate::compile::translate::wgsl;
#[cfg(wgpu)]
pub use crate::device::classify::TextureIds;
#[cfg(feature = "cuda")]
pub use crate::runtime::cuda::{RawSlice, nvrtc::cubin};
pub use crate::runtime::{Commands, Count, Input, Output};
#[cfg(wgpu)]
pub use crate::runtime::{WgpuBindGroup, WgpuDevice, WgpuFeatures, WgpuLayout};
