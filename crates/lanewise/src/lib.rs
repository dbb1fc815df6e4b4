//! x

#[cfg(not(any(feature = "wgpu", feature = "cuda")))]
compile_error!("Lanewise needs a backend: turn on the `wgpu` or the `cuda` feature");

// The `Item` derive names this crate.
extern crate self as lanewise;

pub mod backend;
mod context;
pub mod device;
mod error;
mod gpu;
#[allow(missing_docs, reason = "CubeCL generates undocumented twins")]
pub mod graph;
#[allow(missing_docs, reason = "CubeCL generates undocumented twins")]
pub mod group;
#[allow(missing_docs, reason = "CubeCL generates undocumented twins")]
pub mod memory;
#[allow(missing_docs, reason = "CubeCL generates undocumented twins")]
pub mod op;
pub mod plan;
pub mod reference;
#[allow(missing_docs, reason = "CubeCL generates undocumented twins")]
pub mod wave;

pub use backend::{Commands, Count, Input, Output};
pub use context::{Argument, Arguments, Context, Prepared, Scratch};
pub use device::{Argsort, Bin, Classify, Compact, IndirectArgs, Launch, Reduce, Scan, Select, Sort, Tally};
pub use error::{Error, Result};
pub use gpu::{Buffer, DeviceInfo, Gpu, devices};

pub use bytemuck;
pub use cubecl_core as cubecl;
#[cfg(feature = "cuda")]
pub use cudarc;
#[cfg(feature = "wgpu")]
pub use wgpu;

/// The operations, and all that `#[cube]` code needs in scope.
pub mod prelude {
    pub use crate::cube::*;
    pub use crate::device::Tile;
    pub use crate::graph::{Graph, Node, Sender, Work};
    pub use crate::group::Group;
    pub use crate::memory::{Atomics, Items, Read, Write};
    pub use crate::op::{
        Ascending, Descending, Item, Map, Max, Min, Operator, Order, Predicate, Product, Sum,
        Widen, choose,
    };
    pub use crate::wave::Wave;
    pub use crate::{Bin, Classify, Compact, Context, Count, Gpu, IndirectArgs, Launch, Reduce, Scan, Select, Sort, Tally};
}

mod cube {
    pub use crate::cubecl;
    pub use cubecl::prelude::*;
}
