//! Where kernels keep items: in registers, in shared memory and in buffers.

mod atomics;
mod buffers;
mod counters;
pub(crate) mod ptx;
mod registers;
mod rendezvous;
mod shared;
mod shared_items;
mod slot;
mod state;
mod view;

pub use atomics::{AtomicItem, Atomics, AtomicsExpand};
pub use buffers::{Read, ReadExpand, Write, WriteExpand};
pub use registers::{Items, ItemsExpand};
pub use rendezvous::{Rendezvous, RendezvousExpand};
pub use shared_items::{SharedItems, SharedItemsExpand};

pub(crate) use counters::Counters;
pub(crate) use registers::Registers;
pub(crate) use shared::{Demand, SharedWords};
pub(crate) use slot::{Origin, Reach, Slot};
pub(crate) use state::{State, StateExpand};
pub(crate) use view::{Access, Quad, View, ViewExpand};
