//! The rows for classification, binning and work graphs, on maps of one size.

use crate::case::{Buffers, Case, Contender};
use crate::cub::Cub;
use crate::heavy;
use crate::problem::Problem;
use crate::report::Measured;
use anyhow::Result;
use lanewise::backend::TextureIds;
use lanewise::device::{ActiveBin, BinInfo, BinSummary, Bins, IdMap};
use lanewise::prelude::*;
use lanewise::{Buffer, Commands, Output, reference, wgpu};
use lanewise_cli::materials::shading::{corner_of, shade_in_tile};
use lanewise_cli::materials::{MaterialMap, Mode, TILE};
use wgpu::util::DeviceExt;

pub const ROWS: [&str; 9] = [
    "classify-tiles",
    "classify-texture",
    "bin-pixels",
    "bin-pixels-stable",
    "graph-materials",
    "graph-uber-shader",
    "graph-empty-nodes",
    "graph-level",
    heavy::ROW,
];

const WIDTH: u32 = 3840;
const HEIGHT: u32 = 2160;
const PIXELS: usize = (WIDTH * HEIGHT) as usize;
const MAP: IdMap = IdMap { width: WIDTH, height: HEIGHT, stride: WIDTH };
const TILES: usize = PIXELS / (TILE * TILE) as usize;
const MATERIALS: u32 = 128;
const BUSY_NODES: u32 = 205;
const LEVELS: u32 = 32;
/// A single kernel that is a graph's peer gets the fastest of these sizes of a group.
pub const PEER_THREADS: [u32; 3] = [64, 128, 256];

/// What a row came to, before it is labelled.
pub struct Timing {
    pub ms: f64,
    pub peer: Option<(String, f64)>,
    pub target: f64,
    pub verified: bool,
}

/// A result for each kind of map, and for the user's own.
pub fn measure(
    gpu: &Gpu,
    cub: Option<&Cub>,
    name: &'static str,
    seed: u64,
    own_map: Option<&MaterialMap>,
) -> Result<Vec<Measured>> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let materials = match name {
        "graph-empty-nodes" => BUSY_NODES,
        heavy::ROW => heavy::MATERIALS,
        _ => MATERIALS,
    };
    let of_ids = |ids| MaterialMap { width: WIDTH, height: HEIGHT, ids };
    let mut maps = vec![
        ("random-ids", of_ids((0..PIXELS).map(|_| rng.u32(..materials)).collect())),
        ("scene", fitted(&MaterialMap::busy_scene(WIDTH, HEIGHT), materials)),
        ("one-id", of_ids(vec![77; PIXELS])),
    ];
    maps.extend(own_map.map(|map| ("own-map", fitted(map, materials))));
    match name {
        heavy::ROW => maps[2] = ("patches", heavy::patches(WIDTH, HEIGHT, &mut rng)),
        "classify-texture" if gpu.as_wgpu().is_none() => maps.clear(),
        "graph-empty-nodes" | "graph-level" => maps.truncate(1),
        _ => {}
    }
    let measure = |(data, map): (&str, MaterialMap)| {
        let inputs = [map.ids.clone(), (0..PIXELS as u32).collect()];
        let problem = Problem::new(inputs, [vec![], vec![]], [PIXELS; 2]);
        let mut case = Case::new(gpu, &problem)?;
        let read_ms = case.floor_ms()? / 2.0;
        let Timing { ms, peer, target, verified } = match name {
            "classify-tiles" => classify(gpu, &mut case, &map, false, read_ms),
            "classify-texture" => classify(gpu, &mut case, &map, true, read_ms),
            "bin-pixels" => bin_pixels(gpu, &mut case, cub, &map, false),
            "bin-pixels-stable" => bin_pixels(gpu, &mut case, cub, &map, true),
            "graph-level" => level(gpu, &mut case),
            // Where materials are not finely mixed, a graph has little to gain, and no target.
            heavy::ROW if matches!(data, "scene" | "own-map") => {
                heavy::frame(gpu, &mut case, &map, 0.0)
            }
            heavy::ROW => heavy::frame(gpu, &mut case, &map, 2.0),
            _ => frame(gpu, &mut case, &map, name),
        }?;
        let (peer, peer_ms) = peer.unzip();
        let (backend, data) = (crate::backend(gpu).into(), data.into());
        Ok(Measured {
            name: name.into(),
            backend,
            n: PIXELS,
            data,
            ms,
            peer,
            peer_ms,
            floor_ms: read_ms,
            verified,
            target,
            ..Default::default()
        })
    };
    maps.into_iter().map(measure).collect()
}

/// Repeats or crops a map to the rows' size, since scaling would change how finely it is mixed.
fn fitted(map: &MaterialMap, materials: u32) -> MaterialMap {
    let id = |pixel: u32| {
        let (x, y) = (pixel % WIDTH % map.width, pixel / WIDTH % map.height);
        map.ids[(y * map.width + x) as usize] % materials
    };
    MaterialMap { width: WIDTH, height: HEIGHT, ids: (0..WIDTH * HEIGHT).map(id).collect() }
}

struct Tables(Buffer<BinInfo>, Buffer<ActiveBin>, Buffer<BinSummary>);

impl Tables {
    fn new(gpu: &Gpu) -> Result<Self> {
        Ok(Self(gpu.buffer(MATERIALS as usize)?, gpu.buffer(MATERIALS as usize)?, gpu.buffer(1)?))
    }

    fn with<'a>(&'a mut self, list: impl Into<Output<'a, u32>>) -> Bins<'a> {
        Bins::new(list, &mut self.0, &mut self.1, &mut self.2)
    }

    /// Whether the first output lists these keys' positions by bin.
    fn are_right(&self, gpu: &Gpu, case: &Case, keys: &[u32], is_stable: bool) -> Result<bool> {
        let list = gpu.download(&case.buffers.outputs[0])?;
        Ok(gpu.download(&self.0)?.iter().zip(reference::bin(keys, MATERIALS)).all(
            |(bin, expected)| {
                let mut found = list[bin.offset as usize..][..bin.count as usize].to_vec();
                if !is_stable {
                    found.sort_unstable();
                }
                found == expected
            },
        ))
    }
}

pub fn time(
    case: &mut Case,
    record: impl FnMut(&mut Commands, &mut Buffers) -> lanewise::Result<()> + Send,
) -> Result<f64> {
    Ok(case.time(&mut Contender::new("Lanewise".into(), record))?.ms)
}

fn classify(
    gpu: &Gpu,
    case: &mut Case,
    map: &MaterialMap,
    from_texture: bool,
    read_ms: f64,
) -> Result<Timing> {
    let upload = |(device, queue): (&wgpu::Device, _)| {
        let descriptor = wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d { width: WIDTH, height: HEIGHT, depth_or_array_layers: 1 },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format: wgpu::TextureFormat::R32Uint,
            usage: wgpu::TextureUsages::TEXTURE_BINDING,
            view_formats: &[],
            texture_binding_view_dimension: None,
        };
        TextureIds::new(
            device,
            &device.create_texture_with_data(
                queue,
                &descriptor,
                Default::default(),
                bytemuck::cast_slice(&map.ids),
            ),
        )
    };
    let texture = gpu.as_wgpu().filter(|_| from_texture).map(upload).transpose()?;
    let (classify, mut tables) =
        (gpu.prepare(Classify::or_of_ids(MAP, MATERIALS).unordered())?, Tables::new(gpu)?);
    let ms = time(case, |commands, buffers| {
        let ids = match (&texture, &mut *commands) {
            (Some(texture), Commands::Wgpu(encoder)) => texture.record(*encoder),
            _ => (&buffers.inputs[0]).into(),
        };
        classify.record(commands, ids, tables.with(&mut buffers.outputs[0]))
    })?;
    let peer = Some(("1.5 reads and 10 us".into(), 1.5 * read_ms + 0.01));
    Ok(Timing {
        ms,
        peer,
        target: 1.0,
        verified: tables.are_right(gpu, case, &map.tile_nodes(), false)?,
    })
}

fn bin_pixels(
    gpu: &Gpu,
    case: &mut Case,
    cub: Option<&Cub>,
    map: &MaterialMap,
    is_stable: bool,
) -> Result<Timing> {
    let mut peer = None;
    if let Some(cub) = cub {
        let mut sort = cub.contenders(gpu, "bin-pixels", PIXELS, &case.buffers)?.remove(0);
        peer = Some((sort.name.clone(), case.time(&mut sort)?.ms));
        let is_right =
            gpu.download(&case.buffers.outputs[1])? == reference::bin(&map.ids, MATERIALS).concat();
        anyhow::ensure!(is_right, "CUB's result is wrong");
    }
    let bin = Classify::pixels(MAP, MATERIALS);
    let (bin, mut tables) =
        (gpu.prepare(if is_stable { bin } else { bin.unordered() })?, Tables::new(gpu)?);
    let ms = time(case, |commands, buffers| {
        bin.record(commands, &buffers.inputs[0], tables.with(&mut buffers.outputs[0]))
    })?;
    let target = if is_stable { 1.0 } else { 2.0 };
    Ok(Timing { ms, peer, target, verified: tables.are_right(gpu, case, &map.ids, is_stable)? })
}

/// A group for each listed tile, which finds its node among the bins' offsets.
#[cube]
fn compose_listed(
    group: &mut Group,
    tile: Tile,
    list: Read<u32>,
    table: Read<u32>,
    ids: Read<u32>,
    picture: Write<u32>,
) {
    let mut node = 0u32;
    #[unroll]
    for step in 1..MATERIALS.ilog2() + 1 {
        let offset = table.get((node + (MATERIALS >> step)) * 5 + 3);
        node += select(offset <= tile.first, MATERIALS >> step, 0u32);
    }
    shade_in_tile(
        &ids,
        &picture,
        WIDTH,
        HEIGHT,
        corner_of(list.get(tile.first), WIDTH),
        group.index(),
        node,
    );
}

/// The same picture with no classification apart.
#[cube]
fn compose_all(group: &mut Group, tile: Tile, ids: Read<u32>, picture: Write<u32>) {
    let (x, y) = corner_of(tile.first, WIDTH);
    let node = group.bit_or(ids.get((y + group.index() / TILE) * WIDTH + x + group.index() % TILE));
    shade_in_tile(&ids, &picture, WIDTH, HEIGHT, (x, y), group.index(), node);
}

fn frame(gpu: &Gpu, case: &mut Case, map: &MaterialMap, name: &str) -> Result<Timing> {
    let mode = if name == "graph-empty-nodes" { Mode::Coalescing } else { Mode::Fixed };
    let time_graph = |case: &mut Case, nodes| {
        let graph = mode.pipeline(WIDTH, HEIGHT, nodes)?;
        let (mut report, graph) = (gpu.buffer(graph.report_len())?, gpu.prepare(graph)?);
        time(case, |commands, buffers| {
            graph.record(
                commands,
                &[0],
                (&buffers.inputs[0], &mut buffers.outputs[0], WIDTH, HEIGHT),
                &mut report,
            )
        })
    };
    let picture = map.compose(mode).0;
    let is_right = |case: &Case, output: usize| {
        anyhow::Ok(gpu.download(&case.buffers.outputs[output])? == picture)
    };
    let ms = time_graph(case, if mode == Mode::Fixed { MATERIALS } else { 1024 })?;
    let verified = is_right(case, 0)?;
    let (peer, peer_ms, target, output) = match name {
        "graph-empty-nodes" => {
            ("the busy nodes alone", time_graph(case, BUSY_NODES)?, 1.0 / 1.1, 0)
        }
        "graph-uber-shader" => {
            let compose =
                gpu.prepare(Launch::new(TILES, compose_all::expand).items_per_group(1))?;
            let ms = time(case, |commands, buffers| {
                compose.record(commands, (&buffers.inputs[0], &mut buffers.outputs[1]), TILES)
            })?;
            ("one shader", ms, 0.0, 1)
        }
        _ => {
            let classify = gpu.prepare(Classify::or_of_ids(MAP, MATERIALS).unordered())?;
            let compose =
                gpu.prepare(Launch::new(TILES, compose_listed::expand).items_per_group(1))?;
            let (mut tables, mut list) = (Tables::new(gpu)?, gpu.buffer(TILES)?);
            let ms = time(case, |commands, buffers| {
                classify.record(&mut *commands, &buffers.inputs[0], tables.with(&mut list))?;
                let table = lanewise::Input::from(&tables.0).cast();
                compose.record(
                    commands,
                    (&list, table, &buffers.inputs[0], &mut buffers.outputs[1]),
                    TILES,
                )
            })?;
            ("hand-written", ms, 1.0 / 1.15, 1)
        }
    };
    Ok(Timing {
        ms,
        peer: Some((peer.into(), peer_ms)),
        target,
        verified: verified && is_right(case, output)?,
    })
}

#[cube]
fn pass_on(work: Work<u32, Sender<u32>>) {
    work.outputs.send(0u32, work.record());
}

/// What one more level of one record costs.
fn level(gpu: &Gpu, case: &mut Case) -> Result<Timing> {
    let mut run = |depth: u32| {
        let node = Node::thread("pass", pass_on::expand).sends_to("pass", 1).recursion(depth);
        let graph = Graph::from_host::<u32>("pass", 1, [node])?;
        let (prepared, mut report) = (gpu.prepare(graph.clone())?, gpu.buffer(graph.report_len())?);
        let ms = time(case, |commands, _| prepared.record(commands, &[0], (), &mut report))?;
        anyhow::Ok((
            ms,
            graph.read_report(&gpu.download(&report)?)?[0].received == u64::from(depth) + 1,
        ))
    };
    let ((shallow_ms, _), (deep_ms, verified)) = (run(1)?, run(LEVELS)?);
    let budget_ms = if gpu.as_cuda().is_some() { 0.010 } else { 0.025 };
    Ok(Timing {
        ms: (deep_ms - shallow_ms) / f64::from(LEVELS - 1),
        peer: Some(("the budget".into(), budget_ms)),
        target: 1.0,
        verified,
    })
}
