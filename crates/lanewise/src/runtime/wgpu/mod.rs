//! Plans on the caller's wgpu device, buffers and encoder.

mod capabilities;
mod conversions;
pub(crate) mod queue;
mod scopes;
mod source;
mod texture;

use super::{OwnEncoder, OwnMemory, OwnPass, OwnPlace, VERSION, api as wgpu};
use crate::compile::KernelCache;
use crate::compile::translate::to_wgsl;
use crate::plan::{Capabilities, Kernel, Plan, Range, Signature};
use crate::runtime::separation::{self, Separator};
use crate::runtime::{Backend, Commands, FOREIGN_COMMANDS, Memory, Program, Request};
use crate::{Error, Result, lock};
use scopes::{catching, lost};
use source::shader_source;
use std::num::NonZeroU64;
use std::sync::{Arc, Mutex};
use wgpu::{BufferUsages, Features};

/// The most bindings that any kernel has, whatever the device allows.
const MAX_BINDINGS: u32 = 256;
/// The widest element of a binding.
const QUAD_BYTES: u64 = 16;

#[derive(Debug)]
struct WgpuBackend {
    device: wgpu::Device,
    /// Bound where a kernel has a buffer that this call never touches.
    placeholder: wgpu::Buffer,
    cache: KernelCache,
    separator: Separator,
    /// Where the separator puts its copies.
    copies: Mutex<Vec<wgpu::Buffer>>,
    /// The queue of a software device, whose driver compiles a kernel only at its first launch.
    lazy_queue: Option<wgpu::Queue>,
}

#[derive(Debug)]
struct Pipeline {
    pipeline: wgpu::ComputePipeline,
    layout: wgpu::BindGroupLayout,
    /// Those of a user's WGSL. A kernel's key holds their identities, so they must stay alive.
    users_layouts: Vec<wgpu::BindGroupLayout>,
}

/// A compute pass that is open, whatever encoder it borrows.
#[doc(hidden)]
pub trait OpenPass: wgpu::WasmNotSendSync {
    fn launch(
        &mut self,
        label: &str,
        pipeline: &wgpu::ComputePipeline,
        bind_groups: &[&wgpu::BindGroup],
        groups: u32,
    );
}

impl OpenPass for wgpu::ComputePass<'_> {
    fn launch(
        &mut self,
        label: &str,
        pipeline: &wgpu::ComputePipeline,
        bind_groups: &[&wgpu::BindGroup],
        groups: u32,
    ) {
        self.push_debug_group(label);
        self.set_pipeline(pipeline);
        (0..).zip(bind_groups).for_each(|(index, &group)| self.set_bind_group(index, group, &[]));
        self.dispatch_workgroups(groups, 1, 1);
        self.pop_debug_group();
    }
}

type Launch<'a> = separation::Launch<'a, &'a wgpu::Buffer>;

impl WgpuBackend {
    fn context(device: &wgpu::Device, queue: Option<&wgpu::Queue>) -> Result<crate::Context> {
        let mut capabilities = capabilities::of(device);
        capabilities.bindings = capabilities.bindings.min(MAX_BINDINGS);
        let is_software = device.adapter_info().device_type == wgpu::DeviceType::Cpu
            && !cfg!(target_family = "wasm");
        let backend = Self {
            device: device.clone(),
            placeholder: create_buffer(
                device,
                u64::from(capabilities.bindings) * capabilities.binding_alignment,
            )?,
            cache: KernelCache::default(),
            separator: Separator::default(),
            copies: Mutex::default(),
            lazy_queue: queue.filter(|_| is_software).cloned(),
        };
        Ok(crate::Context::new(backend, capabilities))
    }

    fn build_pipeline(&self, kernel: &Kernel, capabilities: &Capabilities) -> Result<Program> {
        let mut translation = capabilities.check(to_wgsl(kernel, &self.cache)?)?;
        if self.device.features().contains(Features::MEMORY_DECORATION_COHERENT) {
            translation = translation.made_coherent().map_err(|error| kernel.failure(error))?;
        }
        let buffers = translation.signature.bindings.len() as u32;
        // Every buffer is read-write, and the block of scalars comes last.
        let entries: Vec<_> = (0..=buffers)
            .map(|binding| wgpu::BindGroupLayoutEntry {
                binding,
                visibility: wgpu::ShaderStages::COMPUTE,
                ty: wgpu::BindingType::Buffer {
                    ty: wgpu::BufferBindingType::Storage { read_only: binding == buffers },
                    has_dynamic_offset: false,
                    min_binding_size: None,
                },
                count: None,
            })
            .collect();
        let (device, label) = (&self.device, Some(kernel.name()));
        // wgpu 31 wants this line in front of any `f64`, and wgpu 30 refuses it.
        let enables_f64 = VERSION >= 31 && device.features().contains(Features::SHADER_F64);
        let preamble = if enables_f64 { "enable wgpu_f64; " } else { "" };
        let source = shader_source(
            [preamble, &kernel.whole_wgsl(translation.source)?].concat(),
            &self.cache,
        );
        let given = kernel.linked.iter().flat_map(|linked| &linked.layouts);
        let users_layouts = given.map(|layout| {
            layout.downcast_ref().cloned().ok_or(Error::Foreign("bind group layout"))
        });
        let users_layouts = users_layouts.collect::<Result<Vec<wgpu::BindGroupLayout>>>()?;
        let source = source.map_err(|error| kernel.failure(error))?;
        let pipeline = catching(device, || {
            let layout = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
                label,
                entries: &entries,
            });
            let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label,
                layout: Some(&device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                    label,
                    bind_group_layouts: &Vec::from_iter(
                        [&layout].into_iter().chain(&users_layouts).map(Some),
                    ),
                    immediate_size: 0,
                })),
                module: &device
                    .create_shader_module(wgpu::ShaderModuleDescriptor { label, source }),
                entry_point: None,
                compilation_options: wgpu::PipelineCompilationOptions {
                    // Our kernels write their shared memory before they read it, and zero a user's.
                    zero_initialize_workgroup_memory: false,
                    ..Default::default()
                },
                cache: None,
            });
            Pipeline { pipeline, layout, users_layouts }
        });
        let pipeline = pipeline.map_err(|error| kernel.failure(error))?;
        self.warm_up(&pipeline, &translation.signature, capabilities.binding_alignment)?;
        Ok(Program { signature: translation.signature, code: Box::new(pipeline) })
    }

    /// Launches no groups of the kernel, so that a lazy driver's compiling is not timed as its work.
    fn warm_up(&self, pipeline: &Pipeline, signature: &Signature, alignment: u64) -> Result<()> {
        let (Some(queue), []) = (&self.lazy_queue, &pipeline.users_layouts[..]) else {
            return Ok(());
        };
        let block = create_buffer(&self.device, 4 * signature.block_words as u64 + QUAD_BYTES)?;
        let launch = || {
            let block = Range { memory: &block, start: 0, bytes: block.size() };
            let unused = vec![None; signature.bindings.len()];
            let bindings = self.bind(&pipeline.layout, &unused, block, alignment);
            let mut encoder = self.device.create_command_encoder(&Default::default());
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.launch("warm up", &pipeline.pipeline, &[&bindings], 0);
            drop(pass);
            _ = queue.submit([encoder.finish()]);
        };
        catching(&self.device, launch).map_err(Error::device)
    }

    /// The buffers for the separator's copies, which grow if they must.
    fn copies_for(&self, launches: &[Launch], largest: u64) -> Result<Vec<wgpu::Buffer>> {
        let mut copies = lock(&self.copies);
        for (i, bytes) in separation::copy_sizes(launches)?.into_iter().enumerate() {
            if i == copies.len() {
                copies.push(create_buffer(&self.device, bytes)?);
            } else if copies[i].size() < bytes {
                copies[i] = create_buffer(&self.device, bytes.next_power_of_two().min(largest))?;
            }
        }
        Ok(copies.clone())
    }

    /// One new buffer for each call: a queue write would land before all of the recorded work.
    fn upload_blocks(
        &self,
        launches: &[Launch],
        alignment: u64,
    ) -> Result<(wgpu::Buffer, Vec<(u64, u64)>)> {
        let mut contents = Vec::<u8>::new();
        let place = |(_, _, dispatch): &Launch| {
            let start = contents.len().next_multiple_of(alignment as usize);
            contents.resize(start, 0);
            contents.extend_from_slice(bytemuck::cast_slice(&dispatch.block));
            (start as u64, (contents.len() - start) as u64)
        };
        let blocks = launches.iter().map(place).collect();
        Ok((filled(&self.device, "lanewise parameters", &contents)?, blocks))
    }

    fn bind(
        &self,
        layout: &wgpu::BindGroupLayout,
        buffers: &[Option<Range<&wgpu::Buffer>>],
        block: Range<&wgpu::Buffer>,
        alignment: u64,
    ) -> wgpu::BindGroup {
        let ranges = buffers.iter().copied().chain([Some(block)]);
        let entry = |(binding, range): (u32, Option<Range<_>>)| {
            let unused = Range {
                memory: &self.placeholder,
                start: u64::from(binding) * alignment,
                bytes: QUAD_BYTES,
            };
            let Range { memory: buffer, start: offset, bytes } = range.unwrap_or(unused);
            let resource = wgpu::BindingResource::Buffer(wgpu::BufferBinding {
                buffer,
                offset,
                size: NonZeroU64::new(bytes),
            });
            wgpu::BindGroupEntry { binding, resource }
        };
        let entries: Vec<_> = (0..).zip(ranges).map(entry).collect();
        self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout,
            entries: &entries,
        })
    }
}

impl Backend for WgpuBackend {
    fn compile(&self, kernel: &Kernel, capabilities: &Capabilities) -> Result<Program> {
        self.separator.prepare(capabilities, |copy| self.build_pipeline(copy, capabilities))?;
        self.build_pipeline(kernel, capabilities)
    }

    #[cfg(target_family = "wasm")]
    fn compile_checked<'a>(
        &'a self,
        kernel: &'a Kernel,
        capabilities: &'a Capabilities,
    ) -> crate::runtime::queue::Pending<'a, Program> {
        let (program, error) = scopes::watched(&self.device, || self.compile(kernel, capabilities));
        Box::pin(async { error.await.map_or(program, |error| Err(kernel.failure(error))) })
    }

    fn allocate(&self, bytes: u64) -> Result<Memory> {
        create_buffer(&self.device, bytes).map(OwnMemory)
    }

    fn upload(&self, contents: &[u8]) -> Result<Memory> {
        catching(&self.device, || filled(&self.device, "lanewise table", contents))
            .map_err(Error::device)?
            .map(OwnMemory)
    }

    fn stages_uploads(&self) -> bool {
        true
    }

    fn checks_accesses(&self) -> bool {
        true
    }

    fn record(
        &self,
        commands: Commands,
        plan: &Plan,
        programs: &[Arc<Program>],
        mut request: Request,
    ) -> Result<()> {
        let given_groups = request.bind_groups;
        let call = request.resolve(plan, |place, name| match place {
            OwnPlace(buffer) if buffer.usage().contains(BufferUsages::STORAGE) => Ok((*buffer, 0)),
            OwnPlace(_) => Err(Error::NotStorage(name)),
            _ => Err(Error::Foreign(name)),
        })?;
        let mut launches = separation::launches(call, plan, programs)?;
        let copies;
        if !plan.capabilities.overlapping_bindings {
            copies = self.copies_for(&launches, plan.capabilities.binding_bytes)?;
            let whole = |memory| Range { memory, start: 0, bytes: wgpu::Buffer::size(memory) };
            launches =
                self.separator.separate(launches, &Vec::from_iter(copies.iter().map(whole)))?;
        }

        // All that can fail comes before the first command, so a refused call records nothing.
        let alignment = plan.capabilities.binding_alignment;
        let bind_groups = catching(&self.device, || {
            let (parameters, blocks) = self.upload_blocks(&launches, alignment)?;
            let bind = |((_, program, dispatch), (start, bytes)): (&Launch, _)| {
                let block = Range { memory: &parameters, start, bytes };
                self.bind(&program.code::<Pipeline>().layout, &dispatch.bindings, block, alignment)
            };
            Ok(launches.iter().zip(blocks).map(bind).collect::<Vec<_>>())
        })
        .map_err(Error::device)??;

        let users = launches.iter().map(|launch| users_bind_groups(launch, given_groups));
        let users = users.collect::<Result<Vec<_>>>()?;

        let mut own_pass;
        let pass: &mut dyn OpenPass = match commands {
            OwnPass(pass) => pass,
            OwnEncoder(encoder) => {
                let descriptor =
                    wgpu::ComputePassDescriptor { label: Some(plan.name), timestamp_writes: None };
                own_pass = encoder.begin_compute_pass(&descriptor);
                &mut own_pass
            }
            _ => return Err(FOREIGN_COMMANDS),
        };
        for (((label, program, dispatch), own), users) in
            launches.iter().zip(&bind_groups).zip(users)
        {
            let pipeline = &program.code::<Pipeline>().pipeline;
            pass.launch(label, pipeline, &[&[own], &users[..]].concat(), dispatch.groups);
        }
        Ok(())
    }
}

/// The bind groups that the call gives a node of WGSL.
fn users_bind_groups<'a>(
    (node, program, dispatch): &Launch,
    given: &[Vec<&'a dyn std::any::Any>],
) -> Result<Vec<&'a wgpu::BindGroup>> {
    let given = dispatch.bind_groups.map_or(&[][..], |list| &given[list]);
    let layouts = program.code::<Pipeline>().users_layouts.len();
    if given.len() != layouts {
        let problem =
            format!("has {layouts} bind group layouts, but is given {} bind groups", given.len());
        return Err(Error::Node { node, problem });
    }
    given.iter().map(|group| group.downcast_ref().ok_or(Error::Foreign("bind group"))).collect()
}

/// wgpu's own helper for this panics when the device is lost or out of memory.
fn filled(device: &wgpu::Device, label: &str, contents: &[u8]) -> Result<wgpu::Buffer> {
    let buffer = device.create_buffer(&wgpu::BufferDescriptor {
        label: Some(label),
        size: contents.len() as u64,
        usage: BufferUsages::STORAGE,
        mapped_at_creation: !contents.is_empty(),
    });
    if !contents.is_empty() {
        buffer.get_mapped_range_mut(..).map_err(|_| lost())?.copy_from_slice(contents);
        buffer.unmap();
    }
    Ok(buffer)
}

fn create_buffer(device: &wgpu::Device, bytes: u64) -> Result<wgpu::Buffer> {
    let descriptor = wgpu::BufferDescriptor {
        label: Some("lanewise"),
        size: bytes,
        usage: BufferUsages::STORAGE
            | BufferUsages::COPY_SRC
            | BufferUsages::COPY_DST
            | BufferUsages::INDIRECT,
        mapped_at_creation: false,
    };
    catching(device, || device.create_buffer(&descriptor)).map_err(Error::device)
}
