//! Algorithms over whole buffers. Each is an [`Operation`](crate::plan::Operation) that yields a plan.
//!
//! The rules that hold for all of them are in the [crate's documentation](crate#the-contract).

mod bin;
mod chain;
mod classify;
mod compact;
mod copy;
pub(crate) mod count;
mod indirect;
#[allow(missing_docs, reason = "CubeCL generates undocumented twins")]
pub(crate) mod launch;
mod reduce;
mod scan;
mod select;
mod shape;
mod sort;
pub(crate) mod tickets;
mod tile;

pub use bin::{ActiveBin, Bin, BinInfo, BinSummary, Bins};
pub use classify::{Classify, IdMap};
pub use compact::Compact;
pub use indirect::IndirectArgs;
pub use launch::{Alone, KernelFn, Launch, Parameter, Tile, TileExpand, WithGroup};
pub use reduce::Reduce;
pub use scan::Scan;
pub use select::{Both, ByFlags, ByPredicate, IndicesOnly, ItemsOnly, Select, Tally};
pub use shape::Shape;
pub use sort::{Argsort, Buckets, NoValues, Sampling, Sort};
