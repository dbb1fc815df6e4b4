//! Plans on a CubeCL client and its handles.

use super::separation::{self, Separator};
use super::{
    Backend, Commands, FOREIGN_COMMANDS, Input, Memory, Output, Place, Program, Request, Span,
};
use crate::compile::KernelCache;
use crate::compile::translate::{to_definition, to_wgsl};
use crate::cube::*;
use crate::op::Arithmetic;
use crate::plan::{Capabilities, Kernel, Plan, Range};
use crate::wave::Waves;
use crate::{Error, Result};
use cubecl::CubeKernel;
use cubecl::ir::features::Plane;
use cubecl::ir::{ElemType, FloatKind, UIntKind};
use cubecl::server::{Handle, KernelArguments, MetadataBindingInfo};
use cubecl_runtime::memory_management::EXCLUSIVE_MEMORY_ONLY;
use std::sync::Arc;

/// CubeCL's other compilers assume that no two buffers overlap, or leave out barriers that WGSL has.
const RUNTIME: &str = "wgpu<wgsl>";

pub(crate) struct ClientBackend {
    client: Client,
    separator: Separator,
}

/// A kernel as CubeCL launches it.
#[derive(Clone, Debug)]
struct Task(Kernel);

/// The allocation behind a handle. Handles of its parts are equal.
#[derive(Clone, Copy)]
struct Allocation<'a>(&'a Handle);

impl PartialEq for Allocation<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.0.memory.descriptor().id == other.0.memory.descriptor().id
    }
}

impl std::fmt::Debug for ClientBackend {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(self.client.name())
    }
}

pub(crate) fn capabilities(client: &Client) -> Result<Capabilities> {
    if client.name() != RUNTIME || cfg!(target_family = "wasm") {
        return Err(Error::NoDevice(format!(
            "of CubeCL's runtimes, only {RUNTIME} outside a browser is supported, and this is {}",
            client.name()
        )));
    }
    if EXCLUSIVE_MEMORY_ONLY {
        return Err(Error::NoDevice(
            "CubeCL's exclusive-memory-only feature forbids binding one buffer twice".into(),
        ));
    }
    let (properties, hardware) = (client.properties(), &client.properties().hardware);
    let has_planes = properties.features.plane.contains(Plane::Ops);
    let waves = Waves::of_subgroups(has_planes.then_some(hardware.plane_size_min));
    let int64 = properties.supports_type(ElemType::UInt(UIntKind::U64));
    let float64 = int64 && properties.supports_type(ElemType::Float(FloatKind::F64));
    Ok(Capabilities {
        waves,
        group_threads: hardware.max_units_per_cube.min(hardware.max_cube_dim.0),
        shared_bytes: hardware.max_shared_memory_size as u32,
        groups: hardware.max_cube_count.0,
        bindings: hardware.max_bindings,
        binding_bytes: properties.memory.max_page_size.min(u32::MAX.into()),
        binding_alignment: properties.memory.alignment.max(16),
        buffer_bytes: properties.memory.max_page_size,
        arithmetic: Arithmetic { int64, float64 },
        // The client does not tell its graphics API, and on Apple's systems that is Metal.
        overlapping_bindings: !cfg!(target_vendor = "apple"),
        ..Capabilities::WEBGPU
    })
}

/// Translating here finds a kernel's faults at once. CubeCL builds the pipeline at the first launch.
fn compile(kernel: &Kernel, capabilities: &Capabilities) -> Result<Program> {
    kernel.refuse_linked()?;
    let signature = capabilities.check(to_wgsl(kernel, &KernelCache::default())?)?.signature;
    Ok(Program { signature, code: Box::new(Task(kernel.clone())) })
}

impl ClientBackend {
    pub fn new(client: &Client) -> Self {
        Self { client: client.clone(), separator: Separator::default() }
    }
}

impl Backend for ClientBackend {
    fn compile(&self, kernel: &Kernel, capabilities: &Capabilities) -> Result<Program> {
        self.separator.prepare(capabilities, |copy| compile(copy, capabilities))?;
        compile(kernel, capabilities)
    }

    fn allocate(&self, bytes: u64) -> Result<Memory> {
        Ok(Memory::Client(self.client.empty(bytes.max(4) as usize)))
    }

    fn upload(&self, bytes: &[u8]) -> Result<Memory> {
        Ok(Memory::Client(self.client.create_from_slice(bytes)))
    }

    fn record(
        &self,
        commands: Commands,
        plan: &Plan,
        programs: &[Arc<Program>],
        mut request: Request,
    ) -> Result<()> {
        let Commands::CubeCl(client) = commands else { return Err(FOREIGN_COMMANDS) };
        let ours = self.client.service_id();
        if client.service_id() != ours {
            return Err(Error::Foreign("client"));
        }
        let call = request.resolve(plan, |place, name| match place {
            Place::Client(handle) if handle.service == ours => {
                Ok((Allocation(handle), handle.offset_start.unwrap_or(0)))
            }
            _ => Err(Error::Foreign(name)),
        })?;
        // This stands for buffers that the call never touches. CubeCL marks it as failed when a
        // launch fails, so no other call may share it.
        let placeholder = client.empty(16);
        let is_foreign_scratch =
            call.scratch.iter().any(|range| range.memory.0.stream != placeholder.stream);
        let mut launches = separation::launches(call, plan, programs)?;
        let copies: Vec<_>;
        if !plan.capabilities.overlapping_bindings {
            let sizes = separation::copy_sizes(&launches)?;
            copies = sizes.into_iter().map(|bytes| client.empty(bytes as usize)).collect();
            let whole =
                |copy| Range { memory: Allocation(copy), start: 0, bytes: Handle::size(copy) };
            launches =
                self.separator.separate(launches, &Vec::from_iter(copies.iter().map(whole)))?;
        }
        for (_, program, dispatch) in launches {
            let buffers = dispatch
                .bindings
                .iter()
                .map(|range| range.map_or_else(|| placeholder.clone(), part));
            let block = bytemuck::pod_collect_to_vec::<u32, u64>(&dispatch.block);
            let info = MetadataBindingInfo { dynamic_metadata_offset: block.len(), data: block };
            let arguments = KernelArguments::new()
                .with_buffers(buffers.map(Handle::binding).collect())
                .with_info(info);
            client.launch(
                Box::new(program.code::<Task>().clone()),
                CubeCount::Static(dispatch.groups, 1, 1),
                arguments,
            );
        }
        // Each thread has a stream, which others flush only for the handles that it made. So these
        // launches must be on their way before another thread's call takes the scratch.
        if is_foreign_scratch {
            client.flush().map_err(Error::device)?;
        }
        Ok(())
    }
}

fn part(Range { memory: Allocation(handle), start, bytes }: Range<Allocation>) -> Handle {
    let mut part = handle.clone();
    (part.offset_start, part.offset_end) =
        (Some(start), Some(handle.size().saturating_sub(start + bytes)));
    part
}

impl KernelMetadata for Task {
    fn name(&self) -> &'static str {
        self.0.name()
    }

    fn id(&self) -> KernelId {
        KernelId::new::<Self>()
            .cube_dim((self.0.threads, 1, 1).into())
            .mode(ExecutionMode::Unchecked)
            .info(self.0.key.clone())
    }

    fn address_type(&self) -> ElemType {
        ElemType::UInt(UIntKind::U32)
    }
}

impl CubeKernel for Task {
    fn define(&self) -> KernelDefinition {
        to_definition(&self.0)
    }
}

impl<'a> From<&'a Client> for Commands<'a> {
    fn from(client: &'a Client) -> Self {
        Self::CubeCl(client)
    }
}

pub(super) fn span(handle: &Handle) -> Span<'_> {
    // A handle's offsets are public, and may have been set past each other.
    let cut = handle.offset_start.unwrap_or(0).saturating_add(handle.offset_end.unwrap_or(0));
    Span { place: Place::Client(handle), start: 0, bytes: handle.size().saturating_sub(cut) }
}

impl<'a, T> From<&'a Handle> for Input<'a, T> {
    fn from(handle: &'a Handle) -> Self {
        Self::new(span(handle))
    }
}

impl<'a, T> From<&'a Handle> for Output<'a, T> {
    fn from(handle: &'a Handle) -> Self {
        Self::new(span(handle))
    }
}

impl crate::group::GroupConfig {
    /// For groups of `threads` threads on a client that [`Context::cubecl`](crate::Context::cubecl) takes.
    pub fn new(client: &Client, threads: u32) -> Result<Self> {
        let capabilities = capabilities(client)?;
        capabilities.check_threads(threads.into())?;
        if threads == 0 {
            return Err(Error::Invalid("a group has at least one thread".into()));
        }
        Ok(Self::of(capabilities.target(threads)))
    }
}
