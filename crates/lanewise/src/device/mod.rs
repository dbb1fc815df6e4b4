//! Algorithms over whole buffers. Each is an [`Operation`](crate::plan::Operation) that yields a plan.
//!
//! The rules that hold for all of them are in the [crate's documentation](crate#the-contract).

mod chain;
mod copy;
mod count;
mod indirect;
#[allow(missing_docs, reason = "CubeCL generates undocumented twins")]
mod launch;
mod reduce;
mod scan;
mod select;
mod shape;
mod sort;
mod tickets;
mod tile;

pub use indirect::IndirectArgs;
pub use launch::{KernelFn, Launch, Parameter, Tile, TileExpand};
pub use reduce::Reduce;
pub use scan::Scan;
pub use select::{Both, ByFlags, ByPredicate, IndicesOnly, ItemsOnly, Select, Tally};
pub use shape::Shape;
pub use sort::{Argsort, NoValues, Sort};
