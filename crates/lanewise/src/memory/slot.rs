//! What a kernel's view of a buffer stands for on the host.

/// Memory that a launch binds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Slot {
    Argument(usize),
    Scratch(usize),
    /// The word that holds the count; empty when the host gives the count.
    Count,
    Empty,
}

/// What a [`View`](super::View) is bound to. Only a plan may look at its slot.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Origin {
    pub slot: Slot,
    /// 1, 2, or a multiple of 4.
    pub item_bytes: u64,
    pub reach: Reach,
}

/// How a view is bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reach {
    Plain,
    /// With a second binding for 16-byte accesses, where the device and the items allow one.
    Quads,
    /// So that a group reads what its other threads wrote before a `sync_storage`.
    Coherent,
    /// Through the binding of the last view of the same slot.
    Repeated,
    /// Not at all: this form of the kernel never touches it.
    Absent,
}
