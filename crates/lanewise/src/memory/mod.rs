//! Where kernels keep items: in registers, in shared memory and in buffers.

mod buffers;
mod counters;
pub(crate) mod ptx;
mod registers;
mod shared;
mod slot;
mod state;
mod view;

pub use buffers::{Atomics, AtomicsExpand, Read, ReadExpand, Write, WriteExpand};
pub use registers::{Items, ItemsExpand};

pub(crate) use counters::Counters;
pub(crate) use registers::Registers;
pub(crate) use shared::{Demand, SharedWords};
pub(crate) use slot::{Origin, Reach, Slot};
pub(crate) use state::{State, StateExpand};
pub(crate) use view::{Access, Quad, View, ViewExpand};
