//! Classifies an integer texture's tiles, then dispatches a plain WGSL shader over one bin of them.

use lanewise::backend::TextureIds;
use lanewise::device::{BinInfo, Bins};
use lanewise::{Classify, Gpu, wgpu};
use wgpu::util::DeviceExt;

const SIDE: u32 = 256;
const BINS: u32 = 4;
/// The tiles that hold both material 0 and material 1.
const MIXED: usize = 0b11;

const SHADER: &str = "
struct Bin { dispatch: array<u32, 3>, offset: u32, count: u32 }
@group(0) @binding(0) var<storage> tiles: array<u32>;
@group(0) @binding(1) var<storage> bins: array<Bin>;
@group(0) @binding(2) var picture: texture_storage_2d<rgba8unorm, write>;
override BIN: u32;

@compute @workgroup_size(16, 16)
fn main(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_id) within: vec3u,
) {
    let position = group.y * groups.x + group.x;
    if position < bins[BIN].count {
        let tile = tiles[bins[BIN].offset + position];
        let across = (textureDimensions(picture).x + 15) / 16;
        textureStore(picture, vec2(tile % across, tile / across) * 16 + within.xy, vec4(1.0));
    }
}";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let gpu = Gpu::open_named("wgpu")?;
    let (device, queue) = gpu.as_wgpu().ok_or("this is no wgpu device")?;
    let size = wgpu::Extent3d { width: SIDE, height: SIDE, depth_or_array_layers: 1 };
    let describe = |format, usage| wgpu::TextureDescriptor {
        label: None,
        size,
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage,
        view_formats: &[],
        texture_binding_view_dimension: None,
    };
    let ids: Vec<u8> = (0..SIDE * SIDE).map(|pixel| (pixel % SIDE > pixel / SIDE).into()).collect();
    let map = describe(wgpu::TextureFormat::R8Uint, wgpu::TextureUsages::TEXTURE_BINDING);
    let map = device.create_texture_with_data(queue, &map, Default::default(), &ids);
    let usage = wgpu::TextureUsages::STORAGE_BINDING | wgpu::TextureUsages::COPY_SRC;
    let picture = device.create_texture(&describe(wgpu::TextureFormat::Rgba8Unorm, usage));

    // Once.
    let ids = TextureIds::new(device, &map)?;
    let classify = Classify::set_of_ids(ids.map(), 2).unordered();
    let buffer = |bytes: usize, usage| {
        let usage = usage | wgpu::BufferUsages::STORAGE;
        device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: bytes as u64,
            usage,
            mapped_at_creation: false,
        })
    };
    let tiles = buffer(4 * classify.max_entries(), wgpu::BufferUsages::empty());
    let table = buffer(BINS as usize * size_of::<BinInfo>(), wgpu::BufferUsages::INDIRECT);
    let (mut active, mut summary) = (gpu.buffer(BINS as usize)?, gpu.buffer(1)?);
    let classify = gpu.prepare(classify)?;
    let source = wgpu::ShaderSource::Wgsl(SHADER.into());
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
        entry_point: None,
        compilation_options: wgpu::PipelineCompilationOptions {
            constants: &[("BIN", MIXED as f64)],
            ..Default::default()
        },
        cache: None,
    });
    let view = picture.create_view(&Default::default());
    let resources = [
        tiles.as_entire_binding(),
        table.as_entire_binding(),
        wgpu::BindingResource::TextureView(&view),
    ];
    let entries: Vec<_> = (0..)
        .zip(resources)
        .map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource })
        .collect();
    let layout = &pipeline.get_bind_group_layout(0);
    let bindings = device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout,
        entries: &entries,
    });

    // Each frame.
    let mut encoder = device.create_command_encoder(&Default::default());
    let fetched = ids.record(&mut encoder);
    classify.record(&mut encoder, fetched, Bins::new(&tiles, &table, &mut active, &mut summary))?;
    let mut pass = encoder.begin_compute_pass(&Default::default());
    pass.set_pipeline(&pipeline);
    pass.set_bind_group(0, &bindings, &[]);
    pass.dispatch_workgroups_indirect(&table, (MIXED * size_of::<BinInfo>()) as u64);
    drop(pass);

    // The tiles on the diagonal, and no others, are painted.
    let texels = gpu.buffer::<u32>((SIDE * SIDE) as usize)?;
    let layout =
        wgpu::TexelCopyBufferLayout { bytes_per_row: Some(4 * SIDE), ..Default::default() };
    let buffer = texels.as_wgpu().ok_or("not on wgpu")?;
    encoder.copy_texture_to_buffer(
        picture.as_image_copy(),
        wgpu::TexelCopyBufferInfo { buffer, layout },
        size,
    );
    queue.submit([encoder.finish()]);
    for (pixel, texel) in (0..).zip(gpu.download(&texels)?) {
        assert_eq!(texel != 0, pixel % SIDE / 16 == pixel / SIDE / 16);
    }
    println!("the mixed tiles were painted on {}", gpu.name());
    Ok(())
}
