//! Plans on the caller's CUDA stream and device memory.

mod capture;
mod driver;
mod graph;
mod launching;
mod library;
mod memory;
pub(crate) mod nvrtc;
pub(crate) mod queue;
mod replay;
mod slices;

pub(crate) use memory::CudaMemory;
pub(crate) use slices::CudaPlace;
pub use slices::RawSlice;

use super::{Backend, Commands, FOREIGN_COMMANDS, Memory, Place, Program, Request};
use crate::compile::KernelCache;
use crate::compile::translate::to_cuda;
use crate::plan::{Capabilities, Dispatch, Kernel, Plan};
use crate::{Error, Result};
use cudarc::driver::sys::{CUdevice_attribute, CUfunction_attribute};
use cudarc::driver::{CudaContext, CudaStream, CudaView, DevicePtr, DevicePtrMut, DeviceSlice};
use launching::{Arguments, Function, Launch};
use memory::Tracking;
use nvrtc::Nvrtc;
use replay::Replays;
use slices::Access;
use std::sync::Arc;

/// Volta: the first with independent thread scheduling, and with relaxed loads and stores.
const MIN_COMPUTE_CAPABILITY: (i32, i32) = (7, 0);

#[derive(Debug)]
pub(crate) struct CudaBackend {
    context: Arc<CudaContext>,
    compute_capability: (i32, i32),
    cache: KernelCache,
    tracking: Tracking,
    replays: Option<Replays>,
}

/// The number of devices, or what CUDA lacks here.
pub(crate) fn device_count() -> Result<usize> {
    driver::Driver::get()?;
    Nvrtc::get()?;
    Ok(CudaContext::device_count().map_err(Error::device)? as usize)
}

impl CudaBackend {
    pub fn new(context: &Arc<CudaContext>) -> Result<(Self, Capabilities)> {
        let compute_capability = context.compute_capability().map_err(Error::device)?;
        if compute_capability < MIN_COMPUTE_CAPABILITY {
            let (major, minor) = compute_capability;
            return Err(Error::NoDevice(format!(
                "CUDA needs compute capability 7.0, and this device has {major}.{minor}: use it through wgpu"
            )));
        }
        Nvrtc::get()?.check_suits(compute_capability)?;
        let shared_bytes = context
            .attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)
            .map_err(Error::device)?;
        let backend = Self {
            context: context.clone(),
            compute_capability,
            cache: KernelCache::default(),
            tracking: Tracking::default(),
            replays: Replays::new(context)?,
        };
        let mut capabilities = Capabilities::cuda(compute_capability, shared_bytes as u32);
        capabilities.early_launches &= backend.replays.is_some();
        Ok((backend, capabilities))
    }
}

impl Backend for CudaBackend {
    fn compile(&self, kernel: &Kernel, capabilities: &Capabilities) -> Result<Program> {
        let translation = capabilities.check(to_cuda(kernel, &self.cache)?)?;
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
            code: Box::new(Function {
                function,
                threads: kernel.threads,
                shared_bytes,
                starts_early: kernel.starts_early,
            }),
        })
    }

    fn allocate(&self, bytes: u64) -> Result<Memory> {
        let stream = self.context.default_stream();
        let memory = CudaMemory::allocate(&stream, bytes, self.tracking.clone())?;
        // The allocation is ordered on this stream, and may be used on any.
        stream.synchronize().map_err(Error::device)?;
        Ok(Memory::Cuda(memory))
    }

    fn upload(&self, bytes: &[u8]) -> Result<Memory> {
        let stream = self.context.default_stream();
        let slice = stream.clone_htod(bytes).map_err(Error::device)?;
        stream.synchronize().map_err(Error::device)?;
        Ok(Memory::Cuda(CudaMemory::new(slice, self.tracking.clone())))
    }

    fn record(
        &self,
        commands: Commands,
        plan: &Plan,
        programs: &[Arc<Program>],
        mut request: Request,
    ) -> Result<()> {
        let Commands::Cuda(stream) = commands else { return Err(FOREIGN_COMMANDS) };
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
        let (mut uses, mut leases) = (Vec::new(), Vec::new());
        let call = request.resolve(plan, |place, name| {
            let Place::Cuda(CudaPlace { access, lease }) = place else {
                return Err(Error::Foreign(name));
            };
            leases.extend(lease.cloned());
            let is_foreign = match &*access {
                Access::Raw(_) => false,
                Access::Read(view) => !is_ours(view.stream()),
                Access::Write(view) => !is_ours(view.stream()),
            };
            let (address, tracked) = match access {
                _ if is_foreign => return Err(Error::Foreign(name)),
                Access::Raw(address) => return Ok(((), *address)),
                Access::Read(view) => CudaView::device_ptr(view, stream),
                Access::Write(view) => view.device_ptr_mut(stream),
            };
            uses.push(tracked);
            Ok(((), address))
        })?;
        let dispatches =
            call.dispatches(plan, programs.iter().map(|program| &program.signature))?;
        let launch = |Dispatch { launch, groups, bindings, block, .. }: Dispatch<()>| {
            let function = programs[launch].code();
            let addresses = bindings.iter().map(|range| range.map_or(0, |range| range.start));
            Launch {
                function,
                arguments: Arguments { groups, addresses: addresses.collect(), block },
            }
        };
        let launches = Vec::from_iter(dispatches.into_iter().map(launch));
        let captured_by = capture::graph_of(stream)?;
        if let Some(graph) = captured_by {
            // SAFETY: a graph lives while it is being captured.
            unsafe { capture::keep_with(graph, (std::mem::take(&mut leases), programs.to_vec())) }?;
        }
        // Without cudarc's event tracking, the caller orders the uses of its own memory across
        // streams. It cannot reach our scratch, so the leases order that.
        leases.retain(|_| !self.context.is_event_tracking());
        leases.iter().try_for_each(|lease| lease.await_last_use(stream)).map_err(Error::device)?;
        // SAFETY: the arguments follow each kernel's signature. Each range was checked to hold the
        // items of the count's bound, and kernels stay below the clamped count. The context keeps
        // every function that it has compiled.
        let launched = unsafe {
            match (&self.replays, captured_by) {
                (Some(replays), None) => replays.launch(stream, launches),
                (Some(replays), Some(_)) => replays.capture(stream, &launches),
                (None, _) => launching::one_by_one(stream, &launches),
            }
        };
        let noted = leases.iter().try_for_each(|lease| lease.note_use(stream));
        launched.and(noted).map_err(Error::device)
    }
}
