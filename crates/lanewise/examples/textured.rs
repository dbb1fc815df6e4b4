//! A work graph with a node of WGSL between two of Rust, so that it can sample textures.

use lanewise::graph::BindGroups;
use lanewise::{math::*, prelude::*, wgpu};
use wgpu::util::DeviceExt;

const SIDE: u32 = 64;
const PIXELS: usize = (SIDE * SIDE) as usize;
const SKY: Vec3 = vec3(0.25, 0.5, 1.0);
/// Each layer of the texture array is two texels in a row. Material 0 is the sky, and has none.
const LAYERS: [[[u8; 4]; 2]; 2] =
    [[[255, 0, 0, 255], [255, 255, 0, 255]], [[0, 64, 0, 255], [0, 255, 128, 255]]];

#[item]
struct Surface {
    pixel: u32,
    layer: u32,
    uv: Vec2,
}

#[item]
struct Shaded {
    pixel: u32,
    colour: Vec3,
}

#[derive(Parameters)]
struct Frame {
    materials: Read<u32>,
    textures: BindGroups,
    picture: Write<Vec3>,
    exposure: f32,
}

#[cube]
fn uv_of(pixel: u32) -> Vec2 {
    (uvec2(pixel % SIDE, pixel / SIDE).as_vec2() + 0.5) / SIDE as f32
}

#[cube]
fn classify(work: Work<u32, (Sender<Surface>, Sender<Shaded>)>, materials: Read<u32>) {
    let pixel = work.record();
    let (to_shade, to_write) = work.outputs;
    match materials.get(pixel) {
        0 => to_write.send(0, Shaded { pixel, colour: SKY }),
        material => to_shade.send(0, Surface { pixel, layer: material - 1, uv: uv_of(pixel) }),
    }
}

/// Lanewise declares `Work`, `Surface`, `Shaded` and `send_0`, and keeps group 0 for itself.
const SHADE: &str = "
@group(1) @binding(0) var albedo: texture_2d_array<f32>;
@group(1) @binding(1) var bilinear: sampler;

fn main(work: Work, surface: Surface) {
    let texel = textureSampleLevel(albedo, bilinear, surface.uv, surface.layer, 0.0);
    send_0(0, Shaded(surface.pixel, texel.rgb));
}";

#[cube]
fn write(work: Work<Shaded>, picture: Write<Vec3>, exposure: f32) {
    let Shaded { pixel, colour } = work.record();
    picture.set(pixel, exposure * colour);
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let gpu = Gpu::open_named("wgpu")?;
    let (device, queue) = gpu.as_wgpu().ok_or("this is no wgpu device")?;
    let (layout, textures) = textures(device, queue);

    // Once. A pixel goes one way or the other, so `write` needs room for only one record of each.
    let classify = Node::thread("classify", classify::expand).takes::<Frame>(&["materials"]);
    let shade = Node::wgsl::<Surface, Sender<Shaded>>("shade", SHADE, &[&layout]);
    let nodes = [
        classify.sends_to("shade", 1).sends_to("write", 1).sends_at_most(1),
        shade.takes(&["textures"]).sends_to("write", 1),
        Node::thread("write", write::expand).takes(&["picture", "exposure"]),
    ];
    let graph = Graph::from_indices("classify", SIDE * SIDE, nodes)?;
    let (prepared, mut report) = (gpu.prepare(graph.clone())?, gpu.buffer(graph.report_len())?);
    let map = Vec::from_iter((0..SIDE * SIDE).map(|pixel| (pixel % SIDE + pixel / SIDE) / 5 % 3));
    let (materials, mut picture, exposure) = (&gpu.upload(&map)?, gpu.buffer(PIXELS)?, 2.0);

    // Each frame.
    let frame = FrameArgs { materials, textures: [&textures], picture: &mut picture, exposure };
    gpu.submit(|commands| prepared.record(commands, frame, &mut report, PIXELS))?;

    for ((pixel, colour), material) in (0..).zip(gpu.download(&picture)?).zip(map) {
        let expected = if material == 0 { SKY } else { sample(material - 1, uv_of(pixel)) };
        // A sampler's weights may have as few as 8 bits.
        let error = (colour / exposure - expected).abs().max_element();
        assert!(error < 0.01, "pixel {pixel} is {colour:?}");
    }
    for node in graph.read_report(&gpu.download(&report)?)? {
        assert_eq!(node.dropped(), 0);
        println!("{} took {} records on {}", node.name, node.received, gpu.name());
    }
    Ok(())
}

/// What the sampler gives: it blends between the texels' centres, and clamps beyond them.
fn sample(layer: u32, uv: Vec2) -> Vec3 {
    let colour = |texel: [u8; 4]| Vec4::from_array(texel.map(f32::from)).truncate() / 255.0;
    let [left, right] = LAYERS[layer as usize].map(colour);
    left.lerp(right, (2.0 * uv.x - 0.5).clamp(0.0, 1.0))
}

fn textures(
    device: &wgpu::Device,
    queue: &wgpu::Queue,
) -> (wgpu::BindGroupLayout, wgpu::BindGroup) {
    let texture = wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: 2, height: 1, depth_or_array_layers: LAYERS.len() as u32 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: wgpu::TextureFormat::Rgba8Unorm,
        usage: wgpu::TextureUsages::TEXTURE_BINDING,
        view_formats: &[],
        texture_binding_view_dimension: None,
    };
    let texels = LAYERS.as_flattened().as_flattened();
    let texture = device.create_texture_with_data(queue, &texture, Default::default(), texels);
    let view = texture.create_view(&Default::default());
    let sampler = device.create_sampler(&wgpu::SamplerDescriptor {
        mag_filter: wgpu::FilterMode::Linear,
        min_filter: wgpu::FilterMode::Linear,
        ..Default::default()
    });

    let visibility = wgpu::ShaderStages::COMPUTE;
    let entry = |binding, ty| wgpu::BindGroupLayoutEntry { binding, visibility, ty, count: None };
    let array = wgpu::BindingType::Texture {
        sample_type: wgpu::TextureSampleType::Float { filterable: true },
        view_dimension: wgpu::TextureViewDimension::D2Array,
        multisampled: false,
    };
    let filtering = wgpu::BindingType::Sampler(wgpu::SamplerBindingType::Filtering);
    let entries = &[entry(0, array), entry(1, filtering)];
    let layout =
        device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries });
    let entries = &[
        wgpu::BindGroupEntry { binding: 0, resource: wgpu::BindingResource::TextureView(&view) },
        wgpu::BindGroupEntry { binding: 1, resource: wgpu::BindingResource::Sampler(&sampler) },
    ];
    let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout: &layout,
        entries,
    });
    (layout, group)
}
