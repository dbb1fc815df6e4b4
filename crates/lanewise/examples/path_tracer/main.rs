//! A path tracer as a work graph, which regroups its rays by material at every bounce.
//!
//! `cargo run --release --example path_tracer -- 1920x1080 64 picture.png`

mod bvh;
mod graph;
mod materials;
mod path;
mod random;
mod reference;
mod scene;

use graph::{BUDGET, SceneBuffers};
use lanewise::{math::*, prelude::*};
use path::View;
use reference::{Comparison, follow};
use scene::Scene;
use std::fs::File;
use std::path::{Path, PathBuf};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const USAGE: &str = "usage: path_tracer [WIDTHxHEIGHT [SAMPLES [FILE.png]]]";
/// The host is slow, so of a large picture it follows only about this many paths.
const CHECKED_PATHS: usize = 200_000;

fn main() -> Result<()> {
    let (width, height, samples, file) = arguments().ok_or(USAGE)?;
    let pixels = width as usize * height as usize;
    let (gpu, scene) = (Gpu::open()?, Scene::generate());
    let graph = graph::paths(pixels.try_into()?)?.budget(BUDGET);
    let (prepared, buffers) = (gpu.prepare(graph.clone())?, SceneBuffers::upload(&gpu, &scene)?);
    let (mut film, mut report) = (gpu.buffer(pixels)?, gpu.buffer(graph.report_len())?);

    let mut picture = vec![Vec3::ZERO; pixels];
    let mut comparison = Comparison::default();
    let stride = (pixels * samples as usize).div_ceil(CHECKED_PATHS);
    for sample in 0..samples {
        let view = View { width, height, sample };
        let frame = buffers.frame((&mut film).into(), view);
        gpu.submit(|commands| prepared.record(commands, frame, &mut report, pixels))?;
        for node in graph.read_report(&gpu.download(&report)?)? {
            assert_eq!(node.dropped(), 0, "{node:?}");
        }

        let lights = gpu.download(&film)?;
        for (mean, &light) in picture.iter_mut().zip(&lights) {
            *mean += light / samples as f32;
        }
        for pixel in (sample as usize % stride..pixels).step_by(stride) {
            comparison.add(lights[pixel], follow(&scene, view, pixel as u32));
        }
    }

    save(&file, width, height, &picture).map_err(|error| format!("{}: {error}", file.display()))?;
    let scratch = gpu.scratch_size(&graph)?.bytes();
    println!("{} was rendered on {}, in {scratch} bytes of scratch", file.display(), gpu.name());
    println!("{} of {} paths differ from the host's", comparison.diverged, comparison.paths);
    assert!(comparison.passes(), "that is more than rounding explains");
    Ok(())
}

fn arguments() -> Option<(u32, u32, u32, PathBuf)> {
    let positive = |text: &str| text.parse().ok().filter(|&number: &u32| number > 0);
    let mut arguments = std::env::args().skip(1);
    let size = arguments.next().unwrap_or("128x72".into());
    let (width, height) = size.split_once('x')?;
    let samples = arguments.next().map_or(Some(4), |text| positive(&text))?;
    let file = arguments.next().map_or(std::env::temp_dir().join("path_tracer.png"), PathBuf::from);
    arguments.next().is_none().then_some((positive(width)?, positive(height)?, samples, file))
}

fn save(file: &Path, width: u32, height: u32, picture: &[Vec3]) -> Result<()> {
    let byte = |light: f32| (255.0 * light.powf(1.0 / 2.2)).round() as u8;
    let bytes = Vec::from_iter(picture.iter().flat_map(|light| light.to_array()).map(byte));
    let mut encoder = png::Encoder::new(File::create(file)?, width, height);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&bytes)?;
    Ok(writer.finish()?)
}
