//! CUDA's memory and streams as the arguments of `record`.

use super::CudaMemory;
use super::memory::Lease;
use crate::Scratch;
use crate::op::{Indexed, Item};
use crate::runtime::{Commands, Input, Memory, Output, Place, Span};
use bytemuck::Pod;
use cudarc::driver::sys::CUdeviceptr;
use cudarc::driver::{
    CudaSlice, CudaStream, CudaView, CudaViewMut, DeviceRepr, DeviceSlice, ValidAsZeroBits,
};
use std::marker::PhantomData;
use std::sync::Arc;

pub(crate) struct CudaPlace<'a> {
    pub(super) access: Access<'a>,
    /// `None` for memory of the caller's.
    pub(super) lease: Option<&'a Arc<Lease>>,
}

pub(super) enum Access<'a> {
    Raw(CUdeviceptr),
    Read(CudaView<'a, u8>),
    Write(CudaViewMut<'a, u8>),
}

fn whole(access: Access<'_>, bytes: usize) -> Span<'_> {
    Span { place: Place::Cuda(CudaPlace { access, lease: None }), start: 0, bytes: bytes as u64 }
}

macro_rules! inputs {
    ($($slice:ty),*) => {$(
        impl<'a, T: Pod> From<&'a $slice> for Input<'a, T> {
            fn from(slice: &'a $slice) -> Self {
                let bytes = slice.num_bytes();
                // SAFETY: plain data may be seen as bytes.
                let view = unsafe { slice.transmute(bytes) }.expect("the sizes are equal");
                Self::new(whole(Access::Read(view), bytes))
            }
        }
    )*};
}

macro_rules! outputs {
    ($($slice:ty),*) => {$(
        impl<'a, T: Pod> From<&'a mut $slice> for Output<'a, T> {
            fn from(slice: &'a mut $slice) -> Self {
                let bytes = slice.num_bytes();
                // SAFETY: plain data may be seen as bytes, and stays valid whatever is written.
                let view = unsafe { slice.transmute_mut(bytes) }.expect("the sizes are equal");
                Self::new(whole(Access::Write(view), bytes))
            }
        }
    )*};
}

inputs!(CudaSlice<T>, CudaView<'_, T>, CudaViewMut<'_, T>);
outputs!(CudaSlice<T>, CudaViewMut<'_, T>);

impl<'a> From<&'a Arc<CudaStream>> for Commands<'a> {
    fn from(stream: &'a Arc<CudaStream>) -> Self {
        Self::Cuda(stream)
    }
}

impl From<Vec<CudaSlice<u8>>> for Scratch {
    fn from(buffers: Vec<CudaSlice<u8>>) -> Self {
        let own = |slice| Memory::Cuda(CudaMemory::new(slice, Arc::default()));
        Self::new(buffers.into_iter().map(own).collect())
    }
}

/// CUDA device memory that cudarc does not own, such as another library's tensor.
#[derive(Clone, Copy, Debug)]
pub struct RawSlice<T> {
    address: CUdeviceptr,
    len: usize,
    items: PhantomData<T>,
}

impl<T> RawSlice<T> {
    /// `len` items at a device address.
    ///
    /// # Safety
    ///
    /// The memory must be reachable from the context of each call that is given this slice, and
    /// stay allocated until that call's work is done. Nothing on another stream may write it
    /// meanwhile, nor read it if it is an output.
    pub unsafe fn new(address: CUdeviceptr, len: usize) -> Self {
        Self { address, len, items: PhantomData }
    }

    fn span<'a>(self) -> Span<'a> {
        whole(Access::Raw(self.address), self.len * size_of::<T>())
    }
}

impl<T> From<RawSlice<T>> for Input<'_, T> {
    fn from(slice: RawSlice<T>) -> Self {
        Self::new(slice.span())
    }
}

impl<T> From<RawSlice<T>> for Output<'_, T> {
    fn from(slice: RawSlice<T>) -> Self {
        Self::new(slice.span())
    }
}

// SAFETY: it is `Pod`.
unsafe impl<T: Item> DeviceRepr for Indexed<T> {}
// SAFETY: it is `Pod`.
unsafe impl<T: Item> ValidAsZeroBits for Indexed<T> {}
