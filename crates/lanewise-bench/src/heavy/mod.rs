//! The row for costly materials: a kernel for each, beside one kernel that branches to them all.

mod assets;
mod library;

use crate::case::{Buffers, Case};
use crate::example::materials::{Surface, scatter};
use crate::example::path::View;
use crate::example::random::Random;
use crate::example::scene::sky;
use crate::materials::{PEER_THREADS, Timing, time};
use anyhow::Result;
use assets::{AssetBuffers, Assets, pack};
use lanewise::{math::*, prelude::*};
use lanewise_cli::materials::MaterialMap;
pub use library::MATERIALS;
use library::{Spot, look};

pub const ROW: &str = "graph-heavy-materials";
const LIGHT_SAMPLES: u32 = 4;
const BATCH: u32 = 256;

/// The colour of a pixel of rolling ground under the example's sky. The lighting follows the
/// branch on `material`, so the threads of one kernel come together again for it.
#[cube]
fn shade(material: u32, pixel: u32, view: View, assets: &Assets) -> u32 {
    let place = uvec2(pixel % view.width, pixel / view.width).as_vec2();
    let uv = place / 256.0;
    let point = vec3(uv.x, 0.3 * (uv.x.sin() + uv.y.sin()), uv.y);
    let aside = (place - 0.5 * uvec2(view.width, view.height).as_vec2()) / view.width as f32;
    let incoming = vec3(aside.x, -1.0, aside.y).normalize();

    let look = look(material, Spot { uv, point, incoming }, assets);
    let slope = 0.3 * uv.cos() + look.slope;
    let normal = vec3(-slope.x, 1.0, -slope.y).normalize();
    let (colour, roughness) = (look.colour, look.roughness);
    let surface = Surface { point, normal, incoming, is_inside: false, colour, roughness };

    let (mut light, mut random) = (Vec3::ZERO, Random::new(pixel, view.sample, 0));
    for _ in 0..LIGHT_SAMPLES {
        let ray = scatter(look.kind, surface, &mut random);
        light += if ray.ends { ray.weight } else { ray.weight * sky(ray.direction) };
    }
    pack((light / LIGHT_SAMPLES as f32).extend(1.0))
}

#[derive(Parameters)]
struct Frame {
    ids: Read<u32>,
    assets: Assets,
    picture: Write<u32>,
    view: View,
}

#[cube]
fn classify(group: &mut Group, work: Work<u32, Sender<u32>>, ids: Read<u32>, view: View) {
    let pixel = view.pixel(work.get(group.index()));
    let is_pixel = group.index() < work.len;
    work.outputs.send_each(group, is_pixel, ids.get(pixel), pixel);
}

#[cube]
fn shade_one(work: Work<u32>, assets: Assets, picture: Write<u32>, view: View) {
    picture.set(work.record(), shade(work.index, work.record(), view, &assets));
}

/// A wave covers a tile of the picture, which holds fewer materials than a row does.
#[cube]
fn shade_any(group: &mut Group, tile: Tile, frame: Frame) {
    let index = tile.first + group.index();
    if index < tile.count {
        let pixel = frame.view.pixel(index);
        frame.picture.set(pixel, shade(frame.ids.get(pixel), pixel, frame.view, &frame.assets));
    }
}

/// Ragged patches of about 4x4 pixels, as foliage or a distant crowd leaves them.
pub fn patches(width: u32, height: u32, rng: &mut fastrand::Rng) -> MaterialMap {
    let columns = width / 4 + 2;
    let ids = Vec::from_iter((0..columns * (height / 4 + 2)).map(|_| rng.u32(..MATERIALS)));
    let id = |pixel: u32| {
        let (x, y) = (pixel % width + rng.u32(..2), pixel / width + rng.u32(..2));
        ids[(y / 4 * columns + x / 4) as usize]
    };
    MaterialMap { width, height, ids: (0..width * height).map(id).collect() }
}

/// The case's first input is the map.
pub fn frame(gpu: &Gpu, case: &mut Case, map: &MaterialMap, target: f64) -> Result<Timing> {
    let (pixels, view) = (map.ids.len(), View { width: map.width, height: map.height, sample: 0 });
    let assets = AssetBuffers::generate(gpu)?;
    let nodes = [
        Node::coalescing("classify", classify::expand, BATCH)
            .threads(BATCH)
            .takes::<Frame>(&["ids", "view"])
            .sends_to("shade", 1),
        Node::thread("shade", shade_one::expand)
            .takes(&["assets", "picture", "view"])
            .array(MATERIALS)
            .variants(),
    ];
    let graph = Graph::from_indices("classify", pixels as u32, nodes)?;
    let (mut report, graph) = (gpu.buffer(graph.report_len())?, gpu.prepare(graph)?);
    let ms = time(case, |commands, Buffers { inputs: [ids, _], outputs: [picture, _], .. }| {
        let frame = FrameArgs { ids: &*ids, assets: assets.args(), picture, view };
        graph.record(commands, frame, &mut report, pixels)
    })?;

    let mut peer_ms = f64::INFINITY;
    for threads in PEER_THREADS {
        let kernel = gpu.prepare(Launch::new(pixels, shade_any::expand).threads(threads))?;
        let ms =
            time(case, |commands, Buffers { inputs: [ids, _], outputs: [_, picture], .. }| {
                let frame = FrameArgs { ids: &*ids, assets: assets.args(), picture, view };
                kernel.record(commands, frame, pixels)
            })?;
        peer_ms = peer_ms.min(ms);
    }

    let [ours, theirs] = &case.buffers.outputs;
    let verified = agree(&gpu.download(ours)?, &gpu.download(theirs)?);
    Ok(Timing { ms, peer: Some(("one branching kernel".into(), peer_ms)), target, verified })
}

/// Every pixel must be written, which makes it opaque. Kernels that are compiled apart may round
/// differently, so one pixel in a thousand may fall on the other side of an edge.
fn agree(one: &[u32], other: &[u32]) -> bool {
    let differs = |(one, other): &(&u32, &u32)| {
        one.to_le_bytes().into_iter().zip(other.to_le_bytes()).any(|(a, b)| a.abs_diff(b) > 2)
    };
    one.iter().chain(other).all(|pixel| pixel >> 24 == 255)
        && one.iter().zip(other).filter(differs).count() <= one.len() / 1000
}
