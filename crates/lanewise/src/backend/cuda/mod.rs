//! Plans on the caller's CUDA stream and device memory.

mod cache;
mod graph;
mod launching;
pub(super) mod nvrtc;
mod replay;
mod slices;

pub use cache::CubinCache;
pub(super) use launching::Function;
pub(crate) use slices::CudaPlace;
pub use slices::RawSlice;

use super::translate::to_cuda;
use super::{Code, Memory, Place, Program, Request};
use crate::plan::{Capabilities, Dispatch, Kernel, Plan};
use crate::{Error, Result};
use cudarc::driver::sys::{CUdevice_attribute, CUfunction_attribute};
use cudarc::driver::{CudaContext, CudaStream, CudaView, DevicePtr, DevicePtrMut, DeviceSlice};
use launching::{Arguments, Launch};
use replay::Replays;
use std::sync::{Arc, OnceLock};

/// The oldest devices whose lanes make progress apart, and that have relaxed loads and stores.
const LEAST_COMPUTE_CAPABILITY: (i32, i32) = (7, 0);

#[derive(Debug)]
pub(crate) struct CudaBackend {
    context: Arc<CudaContext>,
    compute_capability: (i32, i32),
    cache: CubinCache,
    tracking: Tracking,
    replays: Option<Replays>,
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
            replays: Replays::new(context)?,
        };
        let mut capabilities = Capabilities::cuda(compute_capability, shared_bytes as u32);
        capabilities.early_launches &= backend.replays.is_some();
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
        Ok(Program {
            signature: translation.signature,
            code: Code::Cuda(Function {
                function,
                threads: kernel.threads,
                shared_bytes,
                starts_early: kernel.target.starts_early,
            }),
        })
    }

    pub(super) fn allocate(&self, bytes: u64) -> Result<Memory> {
        let stream = self.context.default_stream();
        let memory = allocate_on(&stream, bytes, self.tracking.clone())?;
        // The allocation is ordered on this stream, and may be used on any.
        stream.synchronize().map_err(Error::device)?;
        Ok(memory)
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
        let dispatches =
            call.dispatches(plan, programs.iter().map(|program| &program.signature))?;
        let launch = |Dispatch { launch, groups, bindings, block }: Dispatch<()>| {
            let Code::Cuda(function) = &programs[launch].code else {
                unreachable!("a context compiles for its own backend")
            };
            let addresses = bindings.iter().map(|range| range.map_or(0, |range| range.start));
            Launch {
                function,
                arguments: Arguments { groups, addresses: addresses.collect(), block },
            }
        };
        let launches = Vec::from_iter(dispatches.into_iter().map(launch));
        // SAFETY: the arguments follow each kernel's signature. Each range was checked to hold the
        // items of the count's bound, and kernels stay below the clamped count. The context keeps
        // every function that it has compiled.
        unsafe {
            match &self.replays {
                Some(replays) => replays.launch(stream, launches),
                None => launching::one_by_one(stream, &launches),
            }
        }
        .map_err(Error::device)
    }
}

pub(crate) fn allocate_on(
    stream: &Arc<CudaStream>,
    bytes: u64,
    tracking: Tracking,
) -> Result<Memory> {
    // SAFETY: any bytes are valid as `u8`, and nothing that Lanewise computes rests on them.
    let slice = unsafe { stream.alloc(bytes.max(4) as usize) }.map_err(Error::device)?;
    Ok(Memory::Cuda { slice, _tracking: tracking })
}
