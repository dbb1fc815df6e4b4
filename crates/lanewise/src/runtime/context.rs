//! Preparing operations for a device that the caller owns.

use super::{Backend, Memory, Prepared, Program, Scratch};
use crate::plan::{Capabilities, Operation, Plan, Restrictions, ScratchSize};
use crate::{Error, Result, lock};
use std::collections::HashMap;
use std::sync::{Arc, Mutex};

/// Lanewise on one device of the caller's. It keeps the kernels that it has compiled, and its
/// clones share them.
#[derive(Clone, Debug)]
pub struct Context {
    pub(super) shared: Arc<Shared>,
    pub(super) capabilities: Capabilities,
}

#[derive(Debug)]
pub(super) struct Shared {
    pub backend: Box<dyn Backend>,
    pub programs: Mutex<HashMap<Arc<str>, Arc<Program>>>,
}

impl Context {
    /// Works on a device of wgpu 30 or 31, with any limits from WebGPU's defaults up. It is faster
    /// with the adapter's own limits and the features of [`Self::WGPU_FEATURES`].
    #[cfg(wgpu)]
    pub fn wgpu(device: &impl super::WgpuDevice) -> Result<Self> {
        device.context()
    }

    /// The optional features that Lanewise uses: subgroups, and 64-bit integers and floats. Ask for
    /// `adapter.features() & Context::WGPU_FEATURES`.
    #[cfg(wgpu)]
    pub const WGPU_FEATURES: super::WgpuFeatures = super::WgpuFeatures;

    /// Works on the streams and memory of a CUDA context. Needs NVRTC.
    #[cfg(feature = "cuda")]
    pub fn cuda(context: &Arc<cudarc::driver::CudaContext>) -> Result<Self> {
        let (backend, capabilities) = super::cuda::CudaBackend::new(context)?;
        Ok(Self::new(backend, capabilities))
    }

    /// Works on the handles of a client of CubeCL's wgpu runtime, with its WGSL compiler.
    ///
    /// CubeCL builds a kernel's pipeline when it is first launched, so a first `record` is slow.
    #[cfg(feature = "cubecl")]
    pub fn cubecl(client: &crate::cubecl::client::Client) -> Result<Self> {
        use super::cubecl::{ClientBackend, capabilities};
        let capabilities = capabilities(client)?;
        Ok(Self::new(ClientBackend::new(client), capabilities))
    }

    pub(crate) fn new(backend: impl Backend + 'static, capabilities: Capabilities) -> Self {
        let shared = Shared { backend: Box::new(backend), programs: Mutex::default() };
        Self { shared: Arc::new(shared), capabilities }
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

    pub(super) fn prepare_plan<Op>(&self, plan: Plan) -> Result<Prepared<Op>> {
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
        Error::check_limit("the size of a buffer in bytes", bytes, self.capabilities.buffer_bytes)?;
        self.shared.backend.allocate(bytes)
    }

    pub(super) fn prepared<Op>(&self, plan: Plan, scratch: Scratch) -> Result<Prepared<Op>> {
        self.compile_new(&plan)?;
        let programs = lock(&self.shared.programs);
        let own = plan.kernels().map(|kernel| programs[&kernel.key].clone()).collect();
        drop(programs);
        Prepared::new(self.shared.clone(), plan, own, scratch)
    }
}
