//! A splat renderer's frame: cull, sort by depth and draw, with no count ever read back.

use lanewise::prelude::*;
use lanewise::wgpu;

const SPLATS: usize = 10_000;
const SIDE: u32 = 64;

/// Keeps the splats that lie beyond the near plane.
struct Beyond;

#[cube]
impl Predicate<f32> for Beyond {
    type Params = f32;

    fn keep(depth: f32, _index: u32, near: f32) -> bool {
        depth > near
    }
}

/// Each splat covers the picture with its own number, so the last one drawn shows.
const SHADER: &str = "
@group(0) @binding(0) var<storage> order: array<u32>;
struct Corner { @builtin(position) position: vec4f, @location(0) @interpolate(flat) splat: u32 }

@vertex fn place(@builtin(vertex_index) corner: u32, @builtin(instance_index) rank: u32) -> Corner {
    return Corner(vec4f(vec2f(vec2(corner & 1, corner >> 1)) * 4 - 1, 0, 1), order[rank]);
}

@fragment fn paint(corner: Corner) -> @location(0) u32 { return corner.splat; }";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let gpu = Gpu::open_named("wgpu")?;
    let (device, queue) = gpu.as_wgpu().ok_or("this is no wgpu device")?;
    let depths: Vec<f32> = (0..SPLATS).map(|i| (i * 7919 % SPLATS) as f32).collect();

    // Once.
    let cull = gpu.prepare(Select::matching(SPLATS, Beyond).with_indices())?;
    let sort = gpu.prepare(Sort::<f32>::new(SPLATS).values::<u32>().descending())?;
    let draw = gpu.prepare(IndirectArgs::draw(SPLATS, 3))?;
    let (all, mut visible, mut order) =
        (gpu.upload(&depths)?, gpu.buffer(SPLATS)?, gpu.buffer(SPLATS)?);
    let (mut tally, mut arguments) = (gpu.buffer(1)?, gpu.buffer(4)?);
    let (pipeline, picture) = (pipeline(device), picture(device));
    let resource = order.as_wgpu().ok_or("not on wgpu")?.as_entire_binding();
    let bindings = device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout: &pipeline.get_bind_group_layout(0),
        entries: &[wgpu::BindGroupEntry { binding: 0, resource }],
    });

    // Each frame.
    let mut encoder = device.create_command_encoder(&Default::default());
    let mut pass = encoder.begin_compute_pass(&Default::default());
    cull.record(&mut pass, &all, &mut visible, &mut order, &mut tally, 8999.5, SPLATS)?;
    sort.record(&mut pass, &mut visible, &mut order, Count::selected(&tally))?;
    draw.record(&mut pass, &mut arguments, Count::selected(&tally))?;
    drop(pass);
    let view = &picture.create_view(&Default::default());
    let target = wgpu::RenderPassColorAttachment {
        view,
        depth_slice: None,
        resolve_target: None,
        ops: Default::default(),
    };
    let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        color_attachments: &[Some(target)],
        ..Default::default()
    });
    pass.set_pipeline(&pipeline);
    pass.set_bind_group(0, &bindings, &[]);
    pass.draw_indirect(arguments.as_wgpu().ok_or("not on wgpu")?, 0);
    drop(pass);

    // The nearest splat that was not culled is on top.
    let texels = gpu.buffer::<u32>((SIDE * SIDE) as usize)?;
    let layout =
        wgpu::TexelCopyBufferLayout { bytes_per_row: Some(4 * SIDE), ..Default::default() };
    let buffer = texels.as_wgpu().ok_or("not on wgpu")?;
    encoder.copy_texture_to_buffer(
        picture.as_image_copy(),
        wgpu::TexelCopyBufferInfo { buffer, layout },
        picture.size(),
    );
    queue.submit([encoder.finish()]);
    assert!(gpu.download(&texels)?.iter().all(|&splat| depths[splat as usize] == 9000.0));
    println!("the splats were drawn back to front on {}", gpu.name());
    Ok(())
}

fn pipeline(device: &wgpu::Device) -> wgpu::RenderPipeline {
    let source = wgpu::ShaderSource::Wgsl(SHADER.into());
    let module = &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
    let targets = &[Some(wgpu::TextureFormat::R32Uint.into())];
    device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: None,
        layout: None,
        vertex: wgpu::VertexState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            buffers: &[],
        },
        fragment: Some(wgpu::FragmentState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            targets,
        }),
        primitive: Default::default(),
        depth_stencil: None,
        multisample: Default::default(),
        multiview_mask: None,
        cache: None,
    })
}

fn picture(device: &wgpu::Device) -> wgpu::Texture {
    device.create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: SIDE, height: SIDE, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: wgpu::TextureFormat::R32Uint,
        usage: wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC,
        view_formats: &[],
        texture_binding_view_dimension: None,
    })
}
