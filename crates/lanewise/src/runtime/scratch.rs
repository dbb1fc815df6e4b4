//! Working memory that operations can share.

use super::Memory;
use crate::plan::ScratchSize;
use crate::{Error, Result, lock};
use std::sync::{Arc, Mutex, MutexGuard};

/// Working memory for any number of operations. Clones share it, and what it holds never matters.
///
/// It comes from [`Context::scratch`](super::Context::scratch), or from a `Vec` of the caller's
/// own `wgpu::Buffer`s or `CudaSlice<u8>`s with the sizes of a [`ScratchSize`].
#[derive(Clone, Debug)]
pub struct Scratch(Arc<Mutex<Vec<Memory>>>);

impl Scratch {
    pub(crate) fn new(buffers: Vec<Memory>) -> Self {
        Self(Arc::new(Mutex::new(buffers)))
    }

    pub(super) fn of_size(
        size: &ScratchSize,
        allocate: impl Fn(u64) -> Result<Memory>,
    ) -> Result<Self> {
        size.buffers().iter().copied().map(allocate).collect::<Result<_>>().map(Self::new)
    }

    /// The lock keeps two threads' launches from mixing on one stream.
    pub(super) fn buffers(&self) -> MutexGuard<'_, Vec<Memory>> {
        lock(&self.0)
    }

    pub(super) fn check(&self, size: &ScratchSize) -> Result<()> {
        let buffers = self.buffers();
        for (index, &needed) in size.buffers().iter().enumerate() {
            let bytes = buffers.get(index).map_or(0, Memory::bytes);
            if bytes < needed {
                return Err(Error::TooSmall { name: "scratch", bytes, needed });
            }
        }
        Ok(())
    }
}

#[cfg(feature = "cubecl")]
impl From<Vec<crate::cubecl::server::Handle>> for Scratch {
    fn from(handles: Vec<crate::cubecl::server::Handle>) -> Self {
        Self::new(handles.into_iter().map(Memory::Client).collect())
    }
}
