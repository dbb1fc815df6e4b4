//! Algorithms over whole buffers. Each is an [`Operation`](crate::plan::Operation) that yields a plan.
//!
//! The rules that hold for all of them are in the [crate's documentation](crate#the-contract).

pub(crate) mod bin;
pub mod buffers;
pub(crate) mod classify;
mod compact;
#[cfg(feature = "cuda")]
mod cuda_results;
mod gather;
mod histogram;
mod indirect;
mod reduce;
mod repeat;
mod scan;
mod search;
pub(crate) mod segments;
mod select;
mod sort;
mod top_k;

pub use crate::agent::shape::Shape;
pub use crate::kernel::{
    Alone, Given, KernelFn, Launch, Needs, Parameter, Source, Specialized, Tile, TileExpand,
    WithGroup, specialize,
};
pub use bin::{ActiveBin, Bin, BinInfo, BinSummary, Bins};
pub use classify::{Classify, IdMap};
pub use compact::Compact;
pub use gather::Gather;
pub use histogram::{Edge, Histogram};
pub use indirect::IndirectArgs;
pub use reduce::Reduce;
pub use repeat::Repeat;
pub use scan::Scan;
pub use search::Bounds;
pub use segments::{Segmented, Segments};
pub use select::{
    AndRest, Both, ByFlags, ByKey, ByPredicate, IndicesOnly, ItemsOnly, Select, Tally, Unique,
    WithLengths,
};
pub use sort::{Argsort, Buckets, Merge, NoValues, Sampling, Sort};
pub use top_k::TopK;
