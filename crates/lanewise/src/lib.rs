//! GPU parallel primitives, written once in Rust, for your own wgpu or CUDA device.
//!
//! ```
//! let mut keys = [3.5, -1.0, 2.0f32];
//! lanewise::Gpu::open()?.sort(&mut keys)?;
//! assert_eq!(keys, [-1.0, 2.0, 3.5]);
//! # Ok::<(), lanewise::Error>(())
//! ```
//!
//! | To | Start at |
//! |---|---|
//! | Work on slices | [`Gpu`] |
//! | Record into your own encoder or stream | [`Context`], and the operations in [`device`] |
//! | Write a kernel | [`Launch`], [`group`] and [`wave`] |
//! | Call the collectives from a shader | `export`, with the feature of that name |
//! | Run kernels that feed each other | [`graph`] |
//!
#![doc = include_str!("contract.md")]

#[cfg(not(any(wgpu, feature = "cuda")))]
compile_error!(
    "Lanewise needs a backend: turn on `wgpu-30`, or outside a browser `wgpu-31` or `cuda`"
);

// The `Item` derive names this crate.
extern crate self as lanewise;

mod agent;
pub mod backend;
mod compile;
pub mod device;
mod error;
#[cfg(feature = "export")]
pub mod export;
#[allow(missing_docs, reason = "CubeCL generates undocumented twins")]
pub mod graph;
#[allow(missing_docs, reason = "CubeCL generates undocumented twins")]
pub mod group;
mod host;
#[allow(missing_docs, reason = "CubeCL generates undocumented twins")]
mod kernel;
#[allow(missing_docs, reason = "CubeCL generates undocumented twins")]
pub mod memory;
#[allow(missing_docs, reason = "CubeCL generates undocumented twins")]
pub mod op;
pub mod plan;
pub mod reference;
mod runtime;
#[allow(missing_docs, reason = "CubeCL generates undocumented twins")]
pub mod wave;

#[doc(inline)]
pub use device::buffers;
pub use device::{
    Argsort, Bin, Classify, Compact, Gather, Histogram, IndirectArgs, Reduce, Repeat, Scan,
    Segments, Select, Sort, Tally, TopK, Unique,
};
pub use error::{Cause, Error, Result};
pub use host::{Buffer, Gpu, Split};
#[cfg(not(target_family = "wasm"))]
pub use host::{DeviceInfo, devices};
pub use kernel::{Argument, Arguments, Launch, math};
pub use runtime::{Commands, Context, Count, Input, Output, Prepared, Preparing, Scratch};

#[doc(hidden)]
pub use compile::support as __support;

pub use bytemuck;
pub use cubecl_core as cubecl;
#[cfg(feature = "cuda")]
pub use cudarc;
pub use half;
#[cfg(feature = "wgpu-30")]
pub use wgpu_30;
/// The newest version of wgpu that is turned on, which is the one that [`Gpu::open`] uses.
#[cfg(all(wgpu, not(wgpu_31)))]
pub use wgpu_30 as wgpu;
#[cfg(wgpu_31)]
pub use wgpu_31;
/// The newest version of wgpu that is turned on, which is the one that [`Gpu::open`] uses.
#[cfg(wgpu_31)]
pub use wgpu_31 as wgpu;

/// The operations, and all that `#[cube]` code needs in scope.
pub mod prelude {
    pub use crate::cube::*;
    pub use lanewise_derive::{CubeType, Parameters, cube};

    pub use crate::device::{Tile, specialize};
    pub use crate::graph::{Graph, Node, Sender, Work};
    pub use crate::group::Group;
    pub use crate::memory::{Atomics, Items, Read, Rendezvous, SharedItems, Write};
    pub use crate::op::{
        Ascending, Descending, Item, KeyOf, Map, Max, Min, Operator, Order, Predicate, Product,
        Sum, Widen, choose,
    };
    pub use crate::wave::Wave;
    pub use crate::{
        Bin, Classify, Compact, Context, Count, Gather, Gpu, Histogram, IndirectArgs, Launch,
        Reduce, Repeat, Scan, Segments, Select, Sort, Split, Tally, TopK, Unique,
    };
}

/// Nothing that Lanewise keeps behind a lock is left half changed by a panic.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

#[cfg(all(doctest, wgpu))]
#[doc = include_str!("../../../docs/engines.md")]
struct EnginesPage;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/operations.md")]
struct OperationsPage;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/kernels.md")]
struct KernelsPage;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/graphs.md")]
struct GraphsPage;

/// The library's own kernels are written for CubeCL's attribute as it is.
mod cube {
    pub use crate::cubecl;
    pub use cubecl::prelude::*;
    pub use lanewise_derive::item;
}
