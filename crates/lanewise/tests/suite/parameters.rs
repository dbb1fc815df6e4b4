//! What a user's kernel may take.

use crate::harness::*;
use lanewise::Error;
use lanewise::device::{ActiveBin, BinInfo, BinSummary};
use lanewise::math::*;
use lanewise::prelude::*;

on_each_device!(a_struct_names_its_buffers_and_values);

#[item]
struct Camera {
    view: Mat4,
    projection: Mat4,
}

#[derive(Parameters)]
struct Scene {
    points: Read<Vec4>,
    camera: Camera,
}

#[derive(Parameters)]
struct Frame<Pixel: Item> {
    scene: Scene,
    weights: [f32; 3],
    /// This has the name of a buffer of the library's own.
    count: Atomics,
    fill: Pixel,
    filled: Write<Pixel>,
    projected_points: Write<Vec4>,
}

#[cube]
fn project<Pixel: Item>(group: &mut Group, tile: Tile, frame: Frame<Pixel>) {
    let (index, camera) = (tile.first + group.index(), frame.scene.camera);
    if index < tile.count {
        let point = camera.projection * camera.view * frame.scene.points.get(index);
        frame.projected_points.set(index, point * frame.weights[index as usize % 3]);
        frame.filled.set(index, frame.fill);
        frame.count.fetch_add(0, 1);
    }
}

fn a_struct_names_its_buffers_and_values(gpu: &Gpu) {
    let camera = Camera {
        view: Mat4::from_translation(vec3(1.0, 2.0, 3.0)),
        projection: Mat4::from_diagonal(vec4(2.0, 3.0, 4.0, 1.0)),
    };
    let (points, weights) =
        (Vec::from_iter((0..300).map(|i| vec4(i as f32, 1.0, -2.0, 1.0))), [1.0, 0.5, 4.0]);
    let kernel = gpu.prepare(Launch::new(300, project::expand::<IVec2>)).unwrap();
    let (given, mut projected) = (Guarded::new(gpu, &points, 1), Guarded::junk(gpu, 300, 2));
    let (mut count, mut filled) = (gpu.upload(&[0]).unwrap(), gpu.buffer(300).unwrap());
    let frame = FrameArgs {
        scene: SceneArgs { points: given.input(), camera },
        weights,
        count: &mut count,
        fill: ivec2(-1, 7),
        filled: &mut filled,
        projected_points: projected.output(),
    };
    gpu.submit(|commands| kernel.record(commands, frame, 300)).unwrap();
    let expected = points
        .iter()
        .enumerate()
        .map(|(i, &point)| camera.projection * camera.view * point * weights[i % 3]);
    projected.assert_holds(&Vec::from_iter(expected));
    assert_eq!(
        (gpu.download(&count).unwrap(), gpu.download(&filled).unwrap()),
        (vec![300], vec![ivec2(-1, 7); 300])
    );
}

#[derive(Parameters)]
struct Pair {
    input: Read<u32>,
    the_output: Write<u32>,
}

#[cube]
fn copy_twice(_group: &mut Group, _tile: Tile, one: Pair, other: Pair) {
    one.the_output.set(0, one.input.get(0));
    other.the_output.set(0, other.input.get(0));
}

#[test]
fn an_error_names_the_field() {
    let (device, _) = WGPU.as_wgpu().unwrap();
    let usage = lanewise::wgpu::BufferUsages::STORAGE;
    let descriptor =
        lanewise::wgpu::BufferDescriptor { label: None, size: 4, usage, mapped_at_creation: false };
    let [input, output] = [(); 2].map(|()| device.create_buffer(&descriptor));
    let kernel = WGPU.prepare(Launch::new(1, copy_twice::expand)).unwrap();
    let pair = || PairArgs { input: &input, the_output: &output };
    let refusal = WGPU.submit(|commands| kernel.record(commands, (pair(), pair()), 1));
    assert_eq!(refusal, Err(Error::Overlap("`second.the_output`", "`the_output`")));
}

#[cube]
#[allow(clippy::too_many_arguments)]
fn ten(
    _group: &mut Group,
    _tile: Tile,
    sums: Write<f32>,
    a: u32,
    b: i32,
    c: f32,
    d: Vec2,
    e: u32,
    f: u32,
    g: f32,
    h: [u32; 2],
    i: f32,
) {
    sums.set(0, (a + e + f + h[1]) as f32 + b as f32 + c + d.y + g + i);
}

#[test]
fn a_kernel_lists_more_than_eight() {
    let (kernel, mut sums) =
        (GPU.prepare(Launch::new(1, ten::expand)).unwrap(), GPU.buffer(1).unwrap());
    let arguments = (&mut sums, 1, -2, 4.0, vec2(0.5, 8.0), 16, 32, 64.0, [3, 128], 256.0);
    GPU.submit(|commands| kernel.record(commands, arguments, 1)).unwrap();
    assert_eq!(GPU.download(&sums).unwrap(), [507.0]);
}

#[cube]
fn too_much(_group: &mut Group, _tile: Tile, _bones: [Mat4; 33]) {}

#[test]
fn values_past_the_limit_are_refused() {
    let refusal = GPU.prepare(Launch::new(1, too_much::expand)).unwrap_err();
    assert!(matches!(refusal, Error::Limit { value: 2112, limit: 2048, .. }), "{refusal}");
}

#[cube]
fn fill_first(_group: &mut Group, _tile: Tile, output: Write<u32>, #[comptime] how: (u32, bool)) {
    #[unroll]
    for i in 0..how.0 {
        output.set(i, if how.1 { i } else { 9 });
    }
}

#[test]
fn each_constant_has_its_own_kernel() {
    for (how, expected) in [((2, true), [0, 1, 7]), ((3, true), [0, 1, 2]), ((2, false), [9, 9, 7])]
    {
        let kernel = GPU.prepare(Launch::new(1, specialize(fill_first::expand, how))).unwrap();
        let mut output = GPU.upload(&[7; 3]).unwrap();
        GPU.submit(|commands| kernel.record(commands, (&mut output,), 1)).unwrap();
        assert_eq!(GPU.download(&output).unwrap(), expected);
    }
}

#[derive(Parameters)]
struct Results {
    table: Read<BinInfo>,
    active: Read<ActiveBin>,
    summary: Read<BinSummary>,
    tally: Read<Tally>,
    words: Write<UVec4>,
}

#[cube]
fn read_results(_group: &mut Group, _tile: Tile, results: Results) {
    let last = results.active.get(results.summary.get(0).active_bins - 1).bin;
    let bin = results.table.get(last);
    results.words.set(0, uvec4(last, bin.offset, bin.dispatch[0], results.tally.get(0).count));
}

#[test]
fn a_kernel_reads_what_operations_write() -> lanewise::Result<()> {
    let (bin, select) = (GPU.prepare(Bin::new(4, 5))?, GPU.prepare(Select::<u32>::flagged(4))?);
    let kernel = GPU.prepare(Launch::new(1, read_results::expand))?;
    let (keys, mut list, mut words) = (GPU.upload(&[3, 0, 3, 1])?, GPU.buffer(4)?, GPU.buffer(1)?);
    let (mut table, mut active, mut summary, mut tally) =
        (GPU.buffer(5)?, GPU.buffer(5)?, GPU.buffer(1)?, GPU.buffer(1)?);
    let outputs = lanewise::buffers::Binned {
        list: &mut list,
        table: &mut table,
        active: &mut active,
        summary: &mut summary,
    };
    GPU.submit(|commands| bin.record(commands, &keys, outputs, 4))?;
    GPU.submit(|commands| select.record(commands, &keys, &keys, &mut list, &mut tally, 4))?;
    let results = ResultsArgs {
        table: &table,
        active: &active,
        summary: &summary,
        tally: &tally,
        words: &mut words,
    };
    GPU.submit(|commands| kernel.record(commands, results, 1))?;
    assert_eq!(GPU.download(&words)?, [uvec4(3, 2, 1, 3)]);
    Ok(())
}
