//! Reading a map of IDs from a wgpu texture, which CubeCL's kernels cannot.

use super::{OwnEncoder, OwnMemory, catching, create_buffer, wgpu};
use crate::runtime::{Commands, Fetch, FetchedIds};
use crate::{Error, Result};
use wgpu::TextureSampleType::{Sint, Uint};

/// Each thread takes four rows, so that several fetches are in flight.
const FETCH: &str = "
@group(0) @binding(0) var map: texture_2d<TEXEL>;
@group(0) @binding(1) var<storage, read_write> ids: array<u32>;

@compute @workgroup_size(32, 8)
fn fetch(@builtin(global_invocation_id) thread: vec3<u32>) {
    let size = textureDimensions(map);
    let at = vec2(thread.x, thread.y * 4u);
    let found = vec4(
        textureLoad(map, at, 0).x,
        textureLoad(map, at + vec2(0u, 1u), 0).x,
        textureLoad(map, at + vec2(0u, 2u), 0).x,
        textureLoad(map, at + vec2(0u, 3u), 0).x,
    );
    let first = at.y * size.x + at.x;
    if at.x >= size.x || at.y >= size.y { return; }
    ids[first] = u32(found.x);
    if at.y + 1u < size.y { ids[first + size.x] = u32(found.y); }
    if at.y + 2u < size.y { ids[first + 2u * size.x] = u32(found.z); }
    if at.y + 3u < size.y { ids[first + 3u * size.x] = u32(found.w); }
}";

#[derive(Debug)]
struct Dispatch {
    pipeline: wgpu::ComputePipeline,
    bind_group: wgpu::BindGroup,
    groups: [u32; 2],
}

pub(super) fn ids_of(device: &wgpu::Device, texture: &wgpu::Texture) -> Result<FetchedIds> {
    let texel = match texture.format().sample_type(None, None) {
        Some(Uint) => "u32",
        Some(Sint) => "i32",
        _ => {
            return Err(Error::Invalid(format!(
                "a map of IDs has an integer format, not {:?}",
                texture.format()
            )));
        }
    };
    let (width, height) = (texture.width(), texture.height());
    let bytes = 4 * u64::from(width) * u64::from(height);
    Error::check_limit(
        "the size of a binding",
        bytes,
        device.limits().max_storage_buffer_binding_size,
    )?;
    let ids = create_buffer(device, bytes)?;
    let label = Some("fetch IDs");
    let (pipeline, bind_group) = catching(device, || {
        let source = wgpu::ShaderSource::Wgsl(FETCH.replace("TEXEL", texel).into());
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label,
            layout: None,
            module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label, source }),
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        let view = texture.create_view(&Default::default());
        let entries = [
            wgpu::BindGroupEntry {
                binding: 0,
                resource: wgpu::BindingResource::TextureView(&view),
            },
            wgpu::BindGroupEntry { binding: 1, resource: ids.as_entire_binding() },
        ];
        let layout = &pipeline.get_bind_group_layout(0);
        let bind_group = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label,
            layout,
            entries: &entries,
        });
        (pipeline, bind_group)
    })
    .map_err(Error::device)?;
    let groups = [width, height].map(|side| side.div_ceil(32));
    let fetch = Box::new(Dispatch { pipeline, bind_group, groups });
    Ok(FetchedIds { width, height, ids: OwnMemory(ids), fetch })
}

impl Fetch for Dispatch {
    fn record(&self, commands: Commands) {
        let OwnEncoder(encoder) = commands else {
            panic!("IDs are fetched by an encoder of the texture's device")
        };
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.bind_group, &[]);
        pass.dispatch_workgroups(self.groups[0], self.groups[1], 1);
    }
}
