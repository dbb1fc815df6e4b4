//! What the device algorithms share: one group's part in them, which CUB calls an agent.

pub(crate) mod copy;
pub(crate) mod count;
pub(crate) mod flags;
pub(crate) mod gather;
pub(crate) mod look_back;
pub(crate) mod privatised;
pub(crate) mod search;
pub(crate) mod shape;
pub(crate) mod tile;
pub(crate) mod tile_counter;
pub(crate) mod tile_scan;

use shape::Shape;
