//! The rows for the example's path tracer, beside a megakernel and beside itself with no budget.

use crate::case::{Buffers, Case};
use crate::example::graph::{self, BUDGET, Frame, SceneBuffers};
use crate::example::path::View;
use crate::example::reference::{Comparison, follow};
use crate::example::scene::{DeviceScene, Scene};
use crate::materials::{PEER_THREADS, time};
use crate::problem::{Problem, writing};
use crate::report::Measured;
use anyhow::Result;
use lanewise::graph::FromIndices;
use lanewise::{math::Vec3, prelude::*};

pub const ROWS: [&str; 2] = ["graph-path-tracer", BUDGET_ROW];
const BUDGET_ROW: &str = "graph-path-tracer-budget";

const VIEW: View = View { width: 1920, height: 1080, sample: 0 };
const PIXELS: usize = (VIEW.width * VIEW.height) as usize;
const FILM_WORDS: usize = 3 * PIXELS;

/// A thread follows one path to its end, and a wave starts on a tile of the picture.
#[cube]
fn megakernel(group: &mut Group, tile: Tile, frame: Frame) {
    let index = tile.first + group.index();
    if index < tile.count {
        let pixel = frame.view.pixel(index);
        frame.film.set(pixel, follow::<DeviceScene>(&frame.scene, frame.view, pixel));
    }
}

/// A result for each budget; none, if the row needs the graph with no budget and the device cannot hold that.
pub fn measure(gpu: &Gpu, name: &'static str) -> Result<Vec<Measured>> {
    let scene = SceneBuffers::upload(gpu, &Scene::generate())?;
    // The input serves only to time a copy of the film.
    let problem = Problem::new([vec![0; FILM_WORDS], vec![]], [vec![], vec![]], [FILM_WORDS; 2]);
    let mut case = Case::new(gpu, &problem)?;
    let (floor_ms, graph) = (case.floor_ms()?, graph::paths(PIXELS as u32)?);
    let time_graph = |case: &mut Case, graph: Graph<FromIndices, (Frame,)>, output: usize| {
        let (prepared, mut report) = (gpu.prepare(graph.clone())?, gpu.buffer(graph.report_len())?);
        let ms = time(case, |commands, Buffers { outputs, .. }| {
            let frame = scene.frame(writing(&mut outputs[output]), VIEW);
            prepared.record(commands, frame, &mut report, PIXELS)
        })?;
        let nodes = graph.read_report(&gpu.download(&report)?)?;
        anyhow::Ok((ms, nodes.iter().all(|node| node.dropped() == 0)))
    };

    let (peer, peer_ms, budgets) = if name == BUDGET_ROW {
        if let Err(error) = gpu.scratch_size(&graph) {
            eprintln!("{name} is left out: {error}");
            return Ok(Vec::new());
        }
        let (peer_ms, _) = time_graph(&mut case, graph.clone(), 1)?;
        // The records are so small that the example's budget holds a whole frame. A quarter of it
        // shows what batches cost.
        let budgets = vec![("spheres", BUDGET, 1.0 / 1.2), ("quarter-budget", BUDGET / 4, 0.0)];
        ("the graph with no budget", peer_ms, budgets)
    } else {
        // This budget makes batches only where the device's limit on a binding needs them.
        let budgets = vec![("spheres", u64::MAX, 1.5)];
        ("a megakernel", time_megakernel(gpu, &mut case, &scene)?, budgets)
    };

    let measure = |(data, budget, target): (&str, u64, f64)| {
        let graph = graph.clone().budget(budget);
        let scratch_bytes = gpu.scratch_size(&graph)?.bytes();
        // An earlier picture must not stand in for pixels that this graph misses.
        case.buffers.outputs[0] = gpu.upload(&vec![f32::NAN.to_bits(); FILM_WORDS])?;
        let (ms, is_whole) = time_graph(&mut case, graph, 0)?;
        Ok(Measured {
            name: name.into(),
            backend: crate::backend(gpu).into(),
            n: PIXELS,
            data: data.into(),
            ms,
            peer: Some(peer.into()),
            peer_ms: Some(peer_ms),
            floor_ms,
            verified: is_whole && films_agree(gpu, &case.buffers)?,
            target,
            scratch_share: scratch_bytes as f64 / case.input_bytes() as f64,
            ..Default::default()
        })
    };
    budgets.into_iter().map(measure).collect()
}

fn time_megakernel(gpu: &Gpu, case: &mut Case, scene: &SceneBuffers) -> Result<f64> {
    let mut fastest = f64::INFINITY;
    for threads in PEER_THREADS {
        let kernel = gpu.prepare(Launch::new(PIXELS, megakernel::expand).threads(threads))?;
        fastest = fastest.min(time(case, |commands, Buffers { outputs, .. }| {
            kernel.record(commands, scene.frame(writing(&mut outputs[1]), VIEW), PIXELS)
        })?);
    }
    Ok(fastest)
}

fn films_agree(gpu: &Gpu, Buffers { outputs: [ours, theirs], .. }: &Buffers) -> Result<bool> {
    let film = |words| gpu.download(words).map(bytemuck::cast_vec::<u32, Vec3>);
    let mut comparison = Comparison::default();
    for (ours, theirs) in film(ours)?.into_iter().zip(film(theirs)?) {
        comparison.add(ours, theirs);
    }
    Ok(comparison.passes())
}
