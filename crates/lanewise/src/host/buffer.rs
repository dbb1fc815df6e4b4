//! Typed device memory that is alike on every backend.

#![allow(irrefutable_let_patterns, reason = "one backend may be all that is turned on")]

use crate::runtime::queue::Transfer;
use crate::runtime::{Input, Memory, Output};
use crate::{Error, Result};
use bytemuck::Pod;
use std::marker::PhantomData;
use std::ops::Range;

/// Items in the memory of a [`Gpu`](super::Gpu).
#[derive(Debug)]
pub struct Buffer<T> {
    pub(crate) memory: Memory,
    len: usize,
    items: PhantomData<T>,
}

impl<T: Pod> Buffer<T> {
    pub(super) fn over<'a>(&'a self, items: &'a mut [T]) -> Result<Transfer<'a>> {
        Error::check_limit("the number of items to read", items.len() as u64, self.len as u64)?;
        Ok((&self.memory, bytemuck::cast_slice_mut(items)))
    }
}

impl<T> Buffer<T> {
    pub(super) fn new(memory: Memory, len: usize) -> Self {
        Self { memory, len, items: PhantomData }
    }

    /// The number of items.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no items.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Some of the items, to read. Panics if the range is out of bounds, as a slice does.
    #[track_caller]
    pub fn slice(&self, items: Range<usize>) -> Input<'_, T> {
        let (start, bytes) = self.extent(items);
        Input::new(self.memory.read(start, bytes))
    }

    /// Some of the items, to write. Panics if the range is out of bounds, as a slice does.
    #[track_caller]
    pub fn slice_mut(&mut self, items: Range<usize>) -> Output<'_, T> {
        let (start, bytes) = self.extent(items);
        Output::new(self.memory.write(start, bytes))
    }

    /// The buffer, if it is of [`crate::wgpu`].
    #[cfg(wgpu)]
    pub fn as_wgpu(&self) -> Option<&crate::wgpu::Buffer> {
        let Memory::Wgpu(buffer) = &self.memory else { return None };
        Some(buffer)
    }

    /// The buffer, if it is of wgpu 30.
    #[cfg(two_wgpus)]
    pub fn as_wgpu_30(&self) -> Option<&wgpu_30::Buffer> {
        let Memory::Wgpu30(buffer) = &self.memory else { return None };
        Some(buffer)
    }

    /// The CUDA allocation, unless the memory is wgpu's.
    #[cfg(feature = "cuda")]
    pub fn as_cuda(&self) -> Option<&cudarc::driver::CudaSlice<u8>> {
        let Memory::Cuda(memory) = &self.memory else { return None };
        Some(&memory.slice)
    }

    #[track_caller]
    fn extent(&self, items: Range<usize>) -> (u64, u64) {
        assert!(
            items.start <= items.end && items.end <= self.len,
            "{items:?} is not within {} items",
            self.len
        );
        ((items.start * size_of::<T>()) as u64, (items.len() * size_of::<T>()) as u64)
    }
}

impl<'a, T> From<&'a Buffer<T>> for Input<'a, T> {
    fn from(buffer: &'a Buffer<T>) -> Self {
        buffer.slice(0..buffer.len)
    }
}

impl<'a, T> From<&'a mut Buffer<T>> for Output<'a, T> {
    fn from(buffer: &'a mut Buffer<T>) -> Self {
        buffer.slice_mut(0..buffer.len)
    }
}

impl<T> From<Vec<Buffer<T>>> for crate::Scratch {
    fn from(buffers: Vec<Buffer<T>>) -> Self {
        Self::new(buffers.into_iter().map(|buffer| buffer.memory).collect())
    }
}
