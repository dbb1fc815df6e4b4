//! Plans on the caller's wgpu device, buffers and encoder.

mod scopes;
mod separation;
mod texture;

pub(crate) use scopes::{catching, lost, watching};
pub use texture::TextureIds;

use super::translate::to_wgsl;
use super::{Code, Commands, Input, Output, Place, Program, Request, Span};
use crate::op::Arithmetic;
use crate::plan::{Capabilities, Dispatch, Kernel, Plan, Range};
use crate::wave::Waves;
use crate::{Error, Result};
use separation::Separator;
use std::num::NonZeroU64;
use std::sync::{Arc, OnceLock};
use wgpu::{BufferUsages, Features};

const NVIDIA: u32 = 0x10de;
/// The most bindings that any kernel has.
const MOST_BINDINGS: u64 = 16;
/// The widest element of a binding.
const QUAD_BYTES: u64 = 16;

#[derive(Debug)]
pub(crate) struct WgpuBackend {
    pub device: wgpu::Device,
    /// Bound where a kernel has a buffer that this call never touches.
    placeholder: wgpu::Buffer,
    /// It is made with the first kernel that may need it.
    separator: OnceLock<Result<Box<Separator>>>,
}

#[derive(Debug)]
pub(super) struct Pipeline {
    pipeline: wgpu::ComputePipeline,
    layout: wgpu::BindGroupLayout,
}

/// A compute pass that is open, whatever encoder it borrows.
#[doc(hidden)]
pub trait OpenPass: wgpu::WasmNotSendSync {
    fn launch(
        &mut self,
        label: &str,
        pipeline: &wgpu::ComputePipeline,
        bindings: &wgpu::BindGroup,
        groups: u32,
    );
}

impl OpenPass for wgpu::ComputePass<'_> {
    fn launch(
        &mut self,
        label: &str,
        pipeline: &wgpu::ComputePipeline,
        bindings: &wgpu::BindGroup,
        groups: u32,
    ) {
        self.push_debug_group(label);
        self.set_pipeline(pipeline);
        self.set_bind_group(0, bindings, &[]);
        self.dispatch_workgroups(groups, 1, 1);
        self.pop_debug_group();
    }
}

/// A dispatch, with its kernel's name and its program.
type Launch<'a> = (&'static str, &'a Program, Dispatch<&'a wgpu::Buffer>);

fn pipeline(program: &Program) -> &Pipeline {
    let Code::Wgpu(pipeline) = &program.code else {
        unreachable!("a context compiles for its own backend")
    };
    pipeline
}

fn capabilities(device: &wgpu::Device) -> Capabilities {
    let (limits, features, info) = (device.limits(), device.features(), device.adapter_info());
    let waves = Waves::of_subgroups(
        features.contains(Features::SUBGROUP).then_some(info.subgroup_min_size),
    );
    let int64 = features.contains(Features::SHADER_INT64);
    Capabilities {
        waves,
        group_threads: limits
            .max_compute_invocations_per_workgroup
            .min(limits.max_compute_workgroup_size_x),
        shared_bytes: limits.max_compute_workgroup_storage_size,
        groups: limits.max_compute_workgroups_per_dimension,
        bindings: limits.max_storage_buffers_per_shader_stage.saturating_sub(1),
        // WGSL counts a binding's bytes in 32 bits.
        binding_bytes: limits
            .max_storage_buffer_binding_size
            .min(limits.max_buffer_size)
            .min(u32::MAX.into()),
        binding_alignment: QUAD_BYTES.max(limits.min_storage_buffer_offset_alignment.into()),
        buffer_bytes: limits.max_buffer_size,
        arithmetic: Arithmetic { int64, float64: int64 && features.contains(Features::SHADER_F64) },
        forward_progress: false,
        ordered_atomics: info.vendor == NVIDIA && waves.is_native(),
        prefetches: false,
        early_launches: false,
        forced_stalls: false,
        overlapping_bindings: info.backend != wgpu::Backend::BrowserWebGpu,
        tuned_capacity: 0,
    }
}

impl WgpuBackend {
    pub fn new(device: &wgpu::Device) -> Result<(Self, Capabilities)> {
        let capabilities = capabilities(device);
        let placeholder = create_buffer(device, MOST_BINDINGS * capabilities.binding_alignment)?;
        Ok((Self { device: device.clone(), placeholder, separator: OnceLock::new() }, capabilities))
    }

    pub(super) fn compile(&self, kernel: &Kernel, capabilities: &Capabilities) -> Result<Program> {
        if !capabilities.overlapping_bindings {
            self.separator
                .get_or_init(|| Separator::new(self, capabilities).map(Box::new))
                .as_ref()
                .map_err(Error::clone)?;
        }
        self.build_pipeline(kernel, capabilities)
    }

    fn build_pipeline(&self, kernel: &Kernel, capabilities: &Capabilities) -> Result<Program> {
        let translation = to_wgsl(kernel)?.check(capabilities)?;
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
        let pipeline = catching(device, || {
            let source = wgpu::ShaderSource::Wgsl(translation.source.as_str().into());
            let layout = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
                label,
                entries: &entries,
            });
            let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label,
                layout: Some(&device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                    label,
                    bind_group_layouts: &[Some(&layout)],
                    immediate_size: 0,
                })),
                module: &device
                    .create_shader_module(wgpu::ShaderModuleDescriptor { label, source }),
                entry_point: None,
                compilation_options: wgpu::PipelineCompilationOptions {
                    // No result of our own kernels rests on shared memory that they have not written.
                    zero_initialize_workgroup_memory: kernel.is_untrusted,
                    ..Default::default()
                },
                cache: None,
            });
            Pipeline { pipeline, layout }
        });
        let pipeline = pipeline.map_err(|error| Error::Compile {
            kernel: kernel.name(),
            message: error.to_string(),
        })?;
        Ok(Program { signature: translation.signature, code: Code::Wgpu(pipeline) })
    }

    pub(super) fn allocate(&self, bytes: u64) -> Result<wgpu::Buffer> {
        create_buffer(&self.device, bytes)
    }

    pub(super) fn upload(&self, contents: &[u8]) -> Result<wgpu::Buffer> {
        catching(&self.device, || filled(&self.device, "lanewise table", contents))
            .map_err(Error::device)?
    }

    pub(super) fn record(
        &self,
        commands: Commands,
        plan: &Plan,
        programs: &[Arc<Program>],
        mut request: Request,
    ) -> Result<()> {
        let call = request.resolve(plan, |place, name| match place {
            Place::Wgpu(buffer) if buffer.usage().contains(BufferUsages::STORAGE) => {
                Ok((*buffer, 0))
            }
            Place::Wgpu(_) => Err(Error::NotStorage(name)),
            _ => Err(Error::Foreign(name)),
        })?;
        let dispatches =
            call.dispatches(plan, programs.iter().map(|program| &program.signature))?;
        let launch = |dispatch: Dispatch<_>| {
            (plan.launches[dispatch.launch].kernel.name(), &*programs[dispatch.launch], dispatch)
        };
        let mut launches = Vec::from_iter(dispatches.into_iter().map(launch));
        let copies;
        if let Some(Ok(separator)) =
            self.separator.get().filter(|_| !plan.capabilities.overlapping_bindings)
        {
            let overlaps = launches.iter().map(separation::overlaps).collect::<Result<Vec<_>>>()?;
            copies = separator.room_for(&self.device, &overlaps)?;
            launches = separator.separate(launches, overlaps, &copies)?;
        }

        // All that can fail comes before the first command, so a refused call records nothing.
        let alignment = plan.capabilities.binding_alignment;
        let bind_groups = catching(&self.device, || {
            let (parameters, blocks) = self.upload_blocks(&launches, alignment)?;
            let bind = |((_, program, dispatch), (start, bytes)): (&Launch, _)| {
                let block = Range { memory: &parameters, start, bytes };
                self.bind(&pipeline(program).layout, dispatch, block, alignment)
            };
            Ok(launches.iter().zip(blocks).map(bind).collect::<Vec<_>>())
        })
        .map_err(Error::device)??;

        let mut own_pass;
        let pass: &mut dyn OpenPass = match commands {
            Commands::WgpuPass(pass) => pass,
            Commands::Wgpu(encoder) => {
                let descriptor =
                    wgpu::ComputePassDescriptor { label: Some(plan.name), timestamp_writes: None };
                own_pass = encoder.begin_compute_pass(&descriptor);
                &mut own_pass
            }
            _ => return Err(Error::Foreign("encoder or stream")),
        };
        for ((label, program, dispatch), bind_group) in launches.iter().zip(&bind_groups) {
            pass.launch(label, &pipeline(program).pipeline, bind_group, dispatch.groups);
        }
        Ok(())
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
        dispatch: &Dispatch<&wgpu::Buffer>,
        block: Range<&wgpu::Buffer>,
        alignment: u64,
    ) -> wgpu::BindGroup {
        let ranges = dispatch.bindings.iter().copied().chain([Some(block)]);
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

/// wgpu's own helper for this panics when the device is lost or out of memory.
pub(crate) fn filled(device: &wgpu::Device, label: &str, contents: &[u8]) -> Result<wgpu::Buffer> {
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

pub(super) fn create_buffer(device: &wgpu::Device, bytes: u64) -> Result<wgpu::Buffer> {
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

impl<'a> From<&'a mut wgpu::CommandEncoder> for Commands<'a> {
    fn from(encoder: &'a mut wgpu::CommandEncoder) -> Self {
        Self::Wgpu(encoder)
    }
}

impl<'a> From<&'a mut wgpu::ComputePass<'_>> for Commands<'a> {
    fn from(pass: &'a mut wgpu::ComputePass<'_>) -> Self {
        Self::WgpuPass(pass)
    }
}

macro_rules! conversions {
    ($($argument:ident),*) => {$(
        impl<'a, T> From<&'a wgpu::Buffer> for $argument<'a, T> {
            fn from(buffer: &'a wgpu::Buffer) -> Self {
                Self::new(Span { place: Place::Wgpu(buffer), start: 0, bytes: buffer.size() })
            }
        }

        impl<'a, T> From<wgpu::BufferSlice<'a>> for $argument<'a, T> {
            fn from(slice: wgpu::BufferSlice<'a>) -> Self {
                Self::new(Span { place: Place::Wgpu(slice.buffer()), start: slice.offset(), bytes: slice.size() })
            }
        }
    )*};
}

conversions!(Input, Output);
