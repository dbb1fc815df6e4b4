//! The layout of an operation's working memory.

use super::Capabilities;

/// Regions start on a cache line at least.
const REGION_ALIGNMENT: u64 = 256;

/// The sizes of the buffers that an operation works in.
///
/// There is more than one only where a single buffer would pass the device's limit.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ScratchSize(Vec<u64>);

/// A part of one scratch buffer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Region {
    pub buffer: usize,
    pub start: u64,
    pub bytes: u64,
}

impl ScratchSize {
    /// The size of each buffer, in bytes.
    pub fn buffers(&self) -> &[u64] {
        &self.0
    }

    /// The size of all the buffers together.
    pub fn bytes(&self) -> u64 {
        self.0.iter().sum()
    }

    /// The least scratch that can serve either of two operations.
    pub fn union(&self, other: &Self) -> Self {
        let larger = |i| *self.0.get(i).max(other.0.get(i)).unwrap_or(&0);
        Self((0..self.0.len().max(other.0.len())).map(larger).collect())
    }

    pub(super) fn place(&mut self, bytes: u64, capabilities: &Capabilities) -> Region {
        let alignment = capabilities.binding_alignment.max(REGION_ALIGNMENT);
        let next_start = |used: &u64| used.next_multiple_of(alignment);
        let has_room = |used: &u64| next_start(used) + bytes <= capabilities.buffer_bytes;
        let buffer = self.0.iter().position(has_room).unwrap_or_else(|| {
            self.0.push(0);
            self.0.len() - 1
        });
        let start = next_start(&self.0[buffer]);
        self.0[buffer] = start + bytes;
        Region { buffer, start, bytes }
    }
}
