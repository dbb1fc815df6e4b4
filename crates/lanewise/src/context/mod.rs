//! Preparing operations for a device that the caller owns.

mod arguments;
mod compiling;
mod counts;
mod graphs;
mod record;
mod scratch;

pub use arguments::{Argument, Arguments};
pub use compiling::Preparing;
pub use counts::Segments;
pub use scratch::Scratch;

use crate::Result;
use crate::backend::{Backend, Commands, Count, Memory, Program, Request, Span};
use crate::plan::{Capabilities, Operation, Plan, Restrictions, ScratchSize};
use std::collections::HashMap;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Lanewise on one device of the caller's. It keeps the kernels that it has compiled, and its
/// clones share them.
#[derive(Clone, Debug)]
pub struct Context {
    shared: Arc<Shared>,
    capabilities: Capabilities,
}

#[derive(Debug)]
struct Shared {
    backend: Backend,
    programs: Mutex<HashMap<Arc<str>, Arc<Program>>>,
}

/// An operation that is compiled and has its scratch, ready to be recorded any number of times.
///
/// `record` takes any count up to the capacity. It never compiles, allocates scratch, submits,
/// waits or reads back.
#[derive(Debug)]
pub struct Prepared<Op> {
    shared: Arc<Shared>,
    plan: Plan,
    programs: Vec<Arc<Program>>,
    scratch: Scratch,
    table: Option<Arc<Memory>>,
    operation: PhantomData<fn(Op)>,
}

/// Nothing that Lanewise keeps behind a lock is left half changed by a panic.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Context {
    /// Works on a wgpu device with any limits from WebGPU's defaults up. It is faster with the
    /// adapter's own limits and the features of [`Self::WGPU_FEATURES`].
    #[cfg(feature = "wgpu")]
    pub fn wgpu(device: &wgpu::Device) -> Result<Self> {
        let (backend, capabilities) = crate::backend::wgpu::WgpuBackend::new(device)?;
        Ok(Self::new(Backend::Wgpu(backend), capabilities))
    }

    /// The optional features that Lanewise uses. Ask for those of them that the adapter has.
    #[cfg(feature = "wgpu")]
    pub const WGPU_FEATURES: wgpu::Features = wgpu::Features::SUBGROUP
        .union(wgpu::Features::SHADER_INT64)
        .union(wgpu::Features::SHADER_F64);

    /// Works on the streams and memory of a CUDA context. Needs NVRTC.
    #[cfg(feature = "cuda")]
    pub fn cuda(context: &Arc<cudarc::driver::CudaContext>) -> Result<Self> {
        let (backend, capabilities) = crate::backend::cuda::CudaBackend::new(context)?;
        Ok(Self::new(Backend::Cuda(backend), capabilities))
    }

    /// Works on the handles of a client of CubeCL's wgpu runtime, with its WGSL compiler.
    ///
    /// CubeCL builds a kernel's pipeline when it is first launched, so a first `record` is slow.
    #[cfg(feature = "cubecl")]
    pub fn cubecl(client: &crate::cubecl::client::Client) -> Result<Self> {
        use crate::backend::client::{ClientBackend, capabilities};
        let capabilities = capabilities(client)?;
        Ok(Self::new(Backend::Client(ClientBackend::new(client)), capabilities))
    }

    fn new(backend: Backend, capabilities: Capabilities) -> Self {
        Self { shared: Arc::new(Shared { backend, programs: Mutex::default() }), capabilities }
    }

    /// What plans for this device may count on.
    pub fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    /// The same device, acting as a poorer one.
    pub fn restricted(&self, restrictions: &Restrictions) -> Result<Self> {
        Ok(Self {
            shared: self.shared.clone(),
            capabilities: self.capabilities.restricted(restrictions)?,
        })
    }

    /// The same device, where an operation takes the same kernels for every capacity up to this
    /// one. So preparing it again with more room compiles nothing, but small calls may be slower.
    pub fn tuned_for(&self, capacity: usize) -> Self {
        let tuned_capacity = capacity.try_into().unwrap_or(u32::MAX);
        Self {
            shared: self.shared.clone(),
            capabilities: Capabilities { tuned_capacity, ..self.capabilities.clone() },
        }
    }

    /// The number of kernels compiled so far.
    pub fn compiled_kernels(&self) -> usize {
        lock(&self.shared.programs).len()
    }

    /// The scratch that an operation needs here. Allocates and compiles nothing.
    pub fn scratch_size(&self, operation: &impl Operation) -> Result<ScratchSize> {
        Ok(operation.plan(&self.capabilities)?.scratch().clone())
    }

    /// Allocates scratch for [`Self::prepare_in`].
    pub fn scratch(&self, size: &ScratchSize) -> Result<Scratch> {
        Scratch::of_size(size, |bytes| self.allocate(bytes))
    }

    /// Compiles the operation's kernels, where they are new, and allocates its scratch.
    pub fn prepare<Op: Operation>(&self, operation: Op) -> Result<Prepared<Op>> {
        self.prepare_plan(operation.plan(&self.capabilities)?)
    }

    fn prepare_plan<Op>(&self, plan: Plan) -> Result<Prepared<Op>> {
        let scratch = self.scratch(plan.scratch())?;
        self.prepared(plan, scratch)
    }

    /// Like [`Self::prepare`], but works in the caller's scratch, which operations may share.
    pub fn prepare_in<Op: Operation>(
        &self,
        operation: Op,
        scratch: &Scratch,
    ) -> Result<Prepared<Op>> {
        let plan = operation.plan(&self.capabilities)?;
        scratch.check(plan.scratch())?;
        self.prepared(plan, scratch.clone())
    }

    pub(crate) fn allocate(&self, bytes: u64) -> Result<Memory> {
        self.shared.backend.allocate(bytes, &self.capabilities)
    }

    fn prepared<Op>(&self, plan: Plan, scratch: Scratch) -> Result<Prepared<Op>> {
        self.compile_new(&plan)?;
        let table = plan.table.as_ref().map(|words| self.shared.backend.upload(words));
        let table = table.transpose()?.map(Arc::new);
        let programs = lock(&self.shared.programs);
        let programs = plan.kernels().map(|kernel| programs[&kernel.key].clone()).collect();
        Ok(Prepared {
            shared: self.shared.clone(),
            plan,
            programs,
            scratch,
            table,
            operation: PhantomData,
        })
    }
}

impl<Op> Prepared<Op> {
    /// The most items that one call may have.
    pub fn capacity(&self) -> usize {
        self.plan.capacity as usize
    }

    /// The operation cut into named parts, to be timed apart. Recording each in turn, with the same
    /// arguments and nothing else that uses the scratch in between, is recording the whole.
    pub fn stages(&self) -> Vec<(String, Self)> {
        let each_launch =
            Vec::from_iter(self.plan.kernels().map(|kernel| kernel.name().to_owned()).zip(1..));
        let mut start = 0;
        let stage = |(name, end): &(String, usize)| {
            let launches = std::mem::replace(&mut start, *end)..*end;
            let mut plan = self.plan.clone();
            (plan.launches, plan.stages) = (plan.launches[launches.clone()].to_vec(), Vec::new());
            let (shared, scratch) = (self.shared.clone(), self.scratch.clone());
            let programs = self.programs[launches].to_vec();
            let table = self.table.clone();
            (name.clone(), Self { shared, plan, programs, scratch, table, operation: PhantomData })
        };
        if self.plan.stages.is_empty() { &each_launch } else { &self.plan.stages }
            .iter()
            .map(stage)
            .collect()
    }

    /// `arguments` are in the plan's order; [`Request`] says what `None` means.
    fn run<'a>(
        &'a self,
        commands: Commands,
        mut arguments: Vec<Option<Span<'a>>>,
        count: Count,
        params: &[u32],
    ) -> Result<()> {
        arguments.extend(self.table.iter().map(|table| Some(table.read(0, table.bytes()))));
        let mut buffers = self.scratch.buffers();
        let scratch = buffers.iter_mut().map(|memory| memory.write(0, memory.bytes())).collect();
        let request = Request { arguments, scratch, count, params };
        self.shared.backend.record(commands, &self.plan, &self.programs, request)
    }
}
