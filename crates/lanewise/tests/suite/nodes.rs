//! Nodes with parameters of their own, and nodes of WGSL.

use crate::harness::*;
use lanewise::graph::{BindGroups, FromIndices};
use lanewise::math::*;
use lanewise::prelude::*;
use lanewise::wgpu::{self, util::DeviceExt};

on_each_device!(each_node_binds_what_it_takes);

#[derive(Parameters)]
struct Tables {
    first: Read<u32>,
    second: Read<u32>,
    third: Read<u32>,
    scale: u32,
}

/// More buffers than WebGPU lets one kernel have.
#[derive(Parameters)]
struct Frame {
    offset: u32,
    early: Tables,
    late: Tables,
    notes: Write<u32>,
    total: Atomics<u32>,
    meetings: Rendezvous<u32>,
}

#[cube]
fn look_up(tables: &Tables, index: u32) -> u32 {
    tables.scale * tables.third.get(tables.second.get(tables.first.get(index)))
}

#[cube]
fn note(work: Work<u32, Sender<u32>>, tables: Tables, notes: Write<u32>) {
    notes.set(work.record(), look_up(&tables, work.record()));
    work.outputs.send(0, work.record());
}

#[cube]
fn add(
    work: Work<u32>,
    notes: Read<u32>,
    scale: u32,
    offset: u32,
    total: Atomics,
    meetings: Rendezvous<u32>,
) {
    let (point, side, own) =
        (work.record() / 2, work.record() % 2, notes.get(work.record()) + scale * offset);
    if meetings.publish(point, side, own) {
        total.fetch_add(0, own * meetings.get(point, 1 - side));
    }
}

fn graph(fields: &[&str]) -> lanewise::Result<Graph<FromIndices, (Frame,)>> {
    let nodes = [
        Node::thread("note", note::expand)
            .takes::<Frame>(&["late", "notes"])
            .sends_to("late note", 1),
        Node::thread("late note", note::expand).takes(&["early", "notes"]).sends_to("add", 1),
        Node::thread("add", add::expand).takes(fields),
    ];
    Graph::from_indices("note", 1000, nodes)
}

fn each_node_binds_what_it_takes(gpu: &Gpu) {
    let graph =
        graph(&["notes", "late.scale", "offset", "total", "meetings"]).unwrap().budget(3000);
    let (prepared, mut report) =
        (gpu.prepare(graph.clone()).unwrap(), gpu.buffer(graph.report_len()).unwrap());
    let [same, reversed] =
        [indices(1000), (0..1000).rev().collect()].map(|table| gpu.upload(&table).unwrap());
    let (mut notes, mut total) = (Guarded::junk(gpu, 1000, 1), gpu.upload(&[0]).unwrap());
    let mut meetings = Guarded::junk(gpu, Rendezvous::<u32>::words(500), 2);
    let frame = FrameArgs {
        offset: 7,
        early: TablesArgs { first: &same, second: &reversed, third: &same, scale: 2 },
        late: TablesArgs { first: &same, second: &same, third: &same, scale: 5 },
        notes: notes.output(),
        total: &mut total,
        meetings: meetings.output(),
    };
    gpu.submit(|commands| prepared.record(commands, frame, &mut report, 1000)).unwrap();
    let expected = Vec::from_iter((0..1000).rev().map(|index| 2 * index));
    notes.assert_holds(&expected);
    assert_eq!(
        gpu.download(&total).unwrap(),
        [expected.chunks(2).map(|pair| (pair[0] + 35) * (pair[1] + 35)).sum::<u32>()]
    );
}

#[test]
fn a_mismatch_names_the_node_and_the_field() {
    let cases: [(&[&str], _); _] = [
        (&["nodes"], "takes `nodes`, but the graph has only `offset`, `early.first`"),
        (&["notes", "offset"], "has 5 buffers and values, but takes 2"),
        (&["notes", "late.scale", "offset", "early.first", "meetings"], "takes `early.first`, a "),
        (&["notes", "total", "offset", "total", "meetings"], "takes `total`, a "),
        (&["notes", "late.scale", "offset", "notes", "meetings"], "takes `notes` twice"),
    ];
    for (fields, cause) in cases {
        let refusal = graph(fields).unwrap_err().to_string();
        assert!(refusal.contains("\"add\"") && refusal.contains(cause), "{refusal}");
    }
}

#[item]
#[derive(Debug)]
struct Sample {
    id: u32,
    turn: Mat2,
    steps: [IVec2; 2],
}

#[cube]
fn emit(work: Work<u32, Sender<Sample>>) {
    let id = work.record();
    work.outputs.send(
        id % 2,
        Sample {
            id,
            turn: Mat2::from_cols(Vec2::Y, -Vec2::X),
            steps: [ivec2(-1, id as i32), IVec2::ONE],
        },
    );
}

#[cube]
fn keep(work: Work<Sample>, samples: Write<Sample>) {
    samples.set(work.record().id, work.record());
}

const SHADER: &str = "
@group(1) @binding(0) var<storage, read_write> values: array<i32>;

fn main(work: Work, sample: Sample) {
    var next = sample;
    next.turn *= sample.turn;
    next.steps[work.index].x += values[sample.id] + i32(work.level);
    if work.level == 0u {
        send_0(work.index, next);
        if sample.id < 3u { send_0(work.index, next); }
    } else {
        send_1(0u, next);
    }
}";

#[derive(Parameters)]
struct Shading {
    unused: BindGroups,
    values: BindGroups,
    samples: Write<Sample>,
}

fn layout_of_values(device: &wgpu::Device) -> wgpu::BindGroupLayout {
    let ty = wgpu::BufferBindingType::Storage { read_only: false };
    let ty = wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None };
    let entry = wgpu::BindGroupLayoutEntry {
        binding: 0,
        visibility: wgpu::ShaderStages::COMPUTE,
        ty,
        count: None,
    };
    device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
        label: None,
        entries: &[entry],
    })
}

fn shading(
    source: &str,
    layout: &wgpu::BindGroupLayout,
    most: u32,
) -> lanewise::Result<Graph<FromIndices, (Shading,)>> {
    let shade =
        Node::wgsl::<Sample, (Sender<Sample>, Sender<Sample>)>("shade */", source, &[layout]);
    let nodes = [
        Node::thread("emit", emit::expand).takes::<Shading>(&[]).sends_to("shade */", 1),
        shade
            .takes(&["values"])
            .array(2)
            .recursion(1)
            .sends_to("shade */", most)
            .sends_to("keep", 1),
        Node::thread("keep", keep::expand).takes(&["samples"]),
    ];
    Graph::from_indices("emit", 700, nodes)
}

#[test]
fn a_node_of_wgsl_receives_and_sends() -> lanewise::Result<()> {
    for gpu in [WGPU.clone(), another_wgpu_device(wgpu::Features::empty())] {
        let (device, _) = gpu.as_wgpu().unwrap();
        let layout = layout_of_values(device);
        let graph = shading(SHADER, &layout, 1)?;
        let (prepared, mut report) = (gpu.prepare(graph.clone())?, gpu.buffer(graph.report_len())?);
        for value in [10, -300] {
            let (contents, usage) =
                (&bytemuck::bytes_of(&value).repeat(700), wgpu::BufferUsages::STORAGE);
            let values = device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
                label: None,
                contents,
                usage,
            });
            let entries =
                &[wgpu::BindGroupEntry { binding: 0, resource: values.as_entire_binding() }];
            let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
                label: None,
                layout: &layout,
                entries,
            });
            let mut samples = Guarded::junk(&gpu, 700, 1);

            let wrong =
                ShadingArgs { unused: [&group], values: [&group; 2], samples: samples.output() };
            let refusal = gpu
                .submit(|commands| prepared.record(commands, wrong, &mut report, 700))
                .unwrap_err();
            assert!(refusal.to_string().contains("given 2 bind groups"), "{refusal}");

            let given =
                ShadingArgs { unused: [&group; 2], values: [&group], samples: samples.output() };
            gpu.submit(|commands| prepared.record(commands, given, &mut report, 700))?;
            for (id, sample) in (0..).zip(samples.read()) {
                let mut steps = [ivec2(-1, id as i32), IVec2::ONE];
                steps[id as usize % 2].x += 2 * value + 1;
                assert_eq!((sample.id, sample.turn, sample.steps), (id, Mat2::IDENTITY, steps));
            }
            let shade = &graph.read_report(&gpu.download(&report)?)?[1];
            assert_eq!((shade.received, shade.queue_full, shade.dropped()), (1400, 3, 3));
        }
    }
    Ok(())
}

#[test]
fn a_node_of_wgsl_is_known_by_its_text_and_layouts() -> lanewise::Result<()> {
    let gpu = another_wgpu_device(wgpu::Features::empty());
    let layout = layout_of_values(gpu.as_wgpu().unwrap().0);
    let kernels_after =
        |source: &str| gpu.prepare(shading(source, &layout, 1)?).map(|_| gpu.compiled_kernels());
    let first = kernels_after(SHADER)?;
    assert_eq!(
        [kernels_after(SHADER)?, kernels_after(&SHADER.replace("3u", "4u"))?],
        [first, first + 1]
    );

    let refusal =
        kernels_after(&SHADER.replace("var next", "var next oops")).unwrap_err().to_string();
    assert!(refusal.contains("shade */") && refusal.contains("wgsl:5:"), "{refusal}");
    assert!(shading(SHADER, &layout, 65).unwrap_err().to_string().contains("limit of 64"));

    let plan = lanewise::plan::Operation::plan(&shading(SHADER, &layout, 1)?, gpu.capabilities())?;
    let refusal =
        plan.kernels().find_map(|kernel| lanewise::backend::cuda_source(kernel).err()).unwrap();
    assert!(refusal.to_string().contains("needs a wgpu device"), "{refusal}");
    Ok(())
}
