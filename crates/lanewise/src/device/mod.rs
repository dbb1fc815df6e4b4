//! Algorithms over whole buffers. Each is an [`Operation`](crate::plan::Operation) that yields a plan.
//!
//! The rules that hold for all of them are in the [crate's documentation](crate#the-contract).

mod bin;
mod chain;
mod classify;
mod clear;
mod compact;
pub(crate) mod copy;
pub(crate) mod count;
mod gather;
mod histogram;
mod indirect;
#[allow(missing_docs, reason = "CubeCL generates undocumented twins")]
pub(crate) mod launch;
mod marks;
mod reduce;
mod repeat;
mod scan;
pub(crate) mod search;
pub(crate) mod segments;
mod select;
mod shape;
mod sort;
pub(crate) mod tickets;
mod tile;
mod tile_scan;
mod top_k;

pub use bin::{ActiveBin, Bin, BinInfo, BinSummary, Bins};
pub use classify::{Classify, IdMap};
pub use compact::Compact;
pub use gather::Gather;
pub use histogram::{Edge, Histogram};
pub use indirect::IndirectArgs;
pub use launch::{Alone, KernelFn, Launch, Parameter, Tile, TileExpand, WithGroup};
pub use reduce::Reduce;
pub use repeat::Repeat;
pub use scan::Scan;
pub use segments::Segmented;
pub use select::{
    AndRest, Both, ByFlags, ByKey, ByPredicate, IndicesOnly, ItemsOnly, Select, Tally, Unique,
    WithLengths,
};
pub use shape::Shape;
pub use sort::{Argsort, Bounds, Buckets, Merge, NoValues, Sampling, Sort};
pub use top_k::TopK;
