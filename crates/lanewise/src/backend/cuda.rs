//! Plans on the caller's CUDA stream and device memory.

use super::launching::{self, EarlyLaunch, Function};
use super::translate::to_cuda;
use super::{
    Code, Commands, CubinCache, Input, Memory, Output, Place, Program, Request, Span, nvrtc,
};
use crate::device::{ActiveBin, BinInfo, BinSummary, Tally};
use crate::op::{Indexed, Item};
use crate::plan::{Capabilities, Kernel, Plan};
use crate::{Error, Result};
use bytemuck::Pod;
use cudarc::driver::sys::{CUdevice_attribute, CUdeviceptr, CUfunction_attribute};
use cudarc::driver::{
    CudaContext, CudaSlice, CudaStream, CudaView, CudaViewMut, DevicePtr, DevicePtrMut, DeviceRepr,
    DeviceSlice, ValidAsZeroBits,
};
use std::{
    ffi::c_void,
    marker::PhantomData,
    sync::{Arc, OnceLock},
};

/// The oldest devices whose lanes make progress apart, and that have relaxed loads and stores.
const LEAST_COMPUTE_CAPABILITY: (i32, i32) = (7, 0);

#[derive(Debug)]
pub(crate) struct CudaBackend {
    context: Arc<CudaContext>,
    compute_capability: (i32, i32),
    cache: CubinCache,
    tracking: Tracking,
    early_launch: Option<EarlyLaunch>,
}

/// A stream that is never used. cudarc orders the uses of memory, and its freeing, only while a
/// stream that it made is alive, which the caller's may not be, or not for long enough.
pub(crate) type Tracking = Arc<OnceLock<Arc<CudaStream>>>;

impl CudaBackend {
    pub fn new(context: &Arc<CudaContext>) -> Result<(Self, Capabilities)> {
        nvrtc::require()?;
        let compute_capability = context.compute_capability().map_err(Error::device)?;
        if compute_capability < LEAST_COMPUTE_CAPABILITY {
            let (major, minor) = compute_capability;
            return Err(Error::NoDevice(format!(
                "CUDA needs compute capability 7.0, and this device has {major}.{minor}: use it through wgpu"
            )));
        }
        let shared_bytes = context
            .attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)
            .map_err(Error::device)?;
        let backend = Self {
            context: context.clone(),
            compute_capability,
            cache: CubinCache::default(),
            tracking: Tracking::default(),
            early_launch: launching::early_launch()?,
        };
        let mut capabilities = Capabilities::cuda(compute_capability, shared_bytes as u32);
        capabilities.early_launches &= backend.early_launch.is_some();
        Ok((backend, capabilities))
    }

    pub(super) fn compile(&self, kernel: &Kernel, capabilities: &Capabilities) -> Result<Program> {
        let translation = to_cuda(kernel)?.check(capabilities)?;
        let code = self.cache.compile(kernel, &translation.source, self.compute_capability)?;
        let module = self
            .context
            .load_module(cudarc::nvrtc::Ptx::from_binary(code))
            .map_err(Error::device)?;
        let function = module.load_function(&kernel.entry_point()).map_err(Error::device)?;
        let shared_bytes = translation.shared_bytes as u32;
        function
            .set_attribute(
                CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                shared_bytes as i32,
            )
            .map_err(Error::device)?;
        let early_launch = self.early_launch.filter(|_| kernel.target.starts_early);
        Ok(Program {
            signature: translation.signature,
            code: Code::Cuda(Function {
                function,
                threads: kernel.threads,
                shared_bytes,
                early_launch,
            }),
        })
    }

    pub(super) fn allocate(&self, bytes: u64) -> Result<Memory> {
        let stream = self.context.default_stream();
        // SAFETY: any bytes are valid as `u8`, and nothing that Lanewise computes rests on them.
        let memory = unsafe { stream.alloc(bytes.max(4) as usize) }.map_err(Error::device)?;
        // The allocation is ordered on this stream, and may be used on any.
        stream.synchronize().map_err(Error::device)?;
        Ok(Memory::Cuda { slice: memory, _tracking: self.tracking.clone() })
    }

    pub(super) fn upload(&self, bytes: &[u8]) -> Result<Memory> {
        let stream = self.context.default_stream();
        let memory = stream.clone_htod(bytes).map_err(Error::device)?;
        stream.synchronize().map_err(Error::device)?;
        Ok(Memory::Cuda { slice: memory, _tracking: self.tracking.clone() })
    }

    pub(super) fn record(
        &self,
        stream: &CudaStream,
        plan: &Plan,
        programs: &[Arc<Program>],
        mut request: Request,
    ) -> Result<()> {
        let is_ours = |stream: &CudaStream| stream.context() == &self.context;
        if !is_ours(stream) {
            return Err(Error::Foreign("stream"));
        }
        self.context.bind_to_thread().map_err(Error::device)?;
        let needs_tracking = !stream.cu_stream().is_null() && self.context.is_event_tracking();
        if needs_tracking && self.tracking.get().is_none() {
            self.tracking.set(self.context.new_stream().map_err(Error::device)?).ok();
        }
        // When these drop, after the launches, cudarc notes the use for other streams.
        let mut uses = Vec::new();
        let call = request.resolve(plan, |place, name| {
            let is_foreign = match &*place {
                Place::Cuda(CudaPlace::Read(view)) => !is_ours(view.stream()),
                Place::Cuda(CudaPlace::Write(view)) => !is_ours(view.stream()),
                _ => false,
            };
            let (address, tracked) = match place {
                _ if is_foreign => return Err(Error::Foreign(name)),
                Place::Cuda(CudaPlace::Raw(address)) => return Ok(((), *address)),
                Place::Cuda(CudaPlace::Read(view)) => CudaView::device_ptr(view, stream),
                Place::Cuda(CudaPlace::Write(view)) => view.device_ptr_mut(stream),
                _ => return Err(Error::Foreign(name)),
            };
            uses.push(tracked);
            Ok(((), address))
        })?;
        for mut dispatch in
            call.dispatches(plan, programs.iter().map(|program| &program.signature))?
        {
            let Code::Cuda(function) = &programs[dispatch.launch].code else {
                unreachable!("a context compiles for its own backend")
            };
            let mut addresses: Vec<CUdeviceptr> = dispatch
                .bindings
                .iter()
                .map(|range| range.map_or(0, |range| range.start))
                .collect();
            let mut parameters: Vec<*mut c_void> =
                addresses.iter_mut().map(|address| std::ptr::from_mut(address).cast()).collect();
            parameters.push(dispatch.block.as_mut_ptr().cast());
            // SAFETY: the parameters follow the kernel's signature. Each range was checked to hold
            // the items of the count's bound, and kernels stay below the clamped count.
            unsafe { function.launch(stream, dispatch.groups, &mut parameters) }?;
        }
        Ok(())
    }
}

pub(crate) enum CudaPlace<'a> {
    Raw(CUdeviceptr),
    Read(CudaView<'a, u8>),
    Write(CudaViewMut<'a, u8>),
}

fn whole(place: CudaPlace<'_>, bytes: usize) -> Span<'_> {
    Span { place: Place::Cuda(place), start: 0, bytes: bytes as u64 }
}

macro_rules! inputs {
    ($($slice:ty),*) => {$(
        impl<'a, T: Pod> From<&'a $slice> for Input<'a, T> {
            fn from(slice: &'a $slice) -> Self {
                let bytes = slice.num_bytes();
                // SAFETY: plain data may be seen as bytes.
                let view = unsafe { slice.transmute(bytes) }.expect("the sizes are equal");
                Self::new(whole(CudaPlace::Read(view), bytes))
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
                Self::new(whole(CudaPlace::Write(view), bytes))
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
        whole(CudaPlace::Raw(self.address), self.len * size_of::<T>())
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

macro_rules! plain_data {
    ($($name:ty),*) => {$(
        // SAFETY: it is `Pod`.
        unsafe impl DeviceRepr for $name {}
        // SAFETY: it is `Pod`.
        unsafe impl ValidAsZeroBits for $name {}
    )*};
}

plain_data!(Tally, BinInfo, ActiveBin, BinSummary);

// SAFETY: it is `Pod`.
unsafe impl<T: Item> DeviceRepr for Indexed<T> {}
// SAFETY: it is `Pod`.
unsafe impl<T: Item> ValidAsZeroBits for Indexed<T> {}
