use crate::harness::*;
use bytemuck::{Pod, Zeroable};
use lanewise::graph::{FromBuffer, FromHost, FromIndices, NodeReport};
use lanewise::plan::{Capabilities, Operation, Restrictions};
use lanewise::prelude::*;

on_each_device!(
    runs_every_mode,
    recurs,
    reports_what_it_drops,
    loops_through_several_nodes,
    loops_for_256_rounds,
    batches_every_source,
    sends_large_records_twelve_ways
);

const RECORDS: u32 = 1500;
const INDICES: u32 = 3;

/// The groups that a record asks for.
#[derive(Clone, Copy)]
struct LowBits;

#[cube]
impl Map<u32, u32> for LowBits {
    fn apply(record: u32, _index: u32) -> u32 {
        record % 4
    }
}

type Fan = (Sender<u32>, Sender<u32>, Sender<u32>, Sender<u32>);

/// Sends each record to an array of each mode, by each way of sending.
#[cube]
fn fan_out(group: &mut Group, work: Work<u32, Fan>, _visits: Atomics) {
    let record = work.get(group.index());
    let is_real = group.index() < work.len;
    work.outputs.0.send_each(group, is_real, record % INDICES, record);
    work.outputs.2.send_each(group, is_real, record % INDICES, record);
    work.outputs.3.send_each(group, is_real, record % INDICES, record);
    if is_real {
        work.outputs.1.send(record % INDICES, record);
    }
}

/// A byte of each record's word counts the visits of each mode, if they had the right index.
#[cube]
fn visit(visits: &Atomics, record: u32, index: u32, amount: u32) {
    visits.fetch_add(record, select(record % INDICES == index, amount, 1u32 << 31));
}

#[cube]
fn fixed(group: &mut Group, work: Work<u32, Sender<u32>>, visits: Atomics) {
    if group.is_first() {
        visit(&visits, work.record(), work.index, work.groups + work.group);
    }
    work.outputs.send_for_group(group, work.index, work.record());
}

#[cube]
fn dynamic(group: &mut Group, work: Work<u32>, visits: Atomics) {
    if group.is_first() {
        visit(&visits, work.record(), work.index, (work.groups + work.group) << 8);
    }
}

#[cube]
fn batches(group: &mut Group, work: Work<u32>, visits: Atomics) {
    if group.index() < work.len {
        visit(&visits, work.get(group.index()), work.index, 1u32 << 16);
    }
}

#[cube]
fn threads(work: Work<u32>, visits: Atomics) {
    visit(&visits, work.record(), work.index, 1u32 << 24);
}

pub fn every_mode(has_variants: bool) -> Graph<FromBuffer<u32>, (Atomics,)> {
    let arrays = [
        Node::thread("threads", threads::expand),
        Node::broadcasting("fixed", fixed::expand, 2).threads(8).sends_to("threads", 2),
        Node::dynamic("dynamic", dynamic::expand, LowBits, 3).threads(8),
        Node::coalescing("batches", batches::expand, 50).threads(64),
    ];
    let arrays =
        arrays.map(|node| if has_variants { node.variants() } else { node }.array(INDICES));
    let entry = Node::coalescing("fan", fan_out::expand, 96).threads(96);
    let entry = ["fixed", "dynamic", "batches", "threads"]
        .into_iter()
        .fold(entry, |node, to| node.sends_to(to, 1));
    Graph::from_buffer::<u32>("fan", RECORDS, arrays.into_iter().chain([entry])).unwrap()
}

fn runs_every_mode(gpu: &Gpu) {
    let whole = [every_mode(false), every_mode(true)];
    for graph in [whole.clone(), whole.map(|graph| graph.budget(30_000))].concat() {
        let prepared = prepare_in_junk(gpu, graph.clone());
        for trial in Trial::each(gpu, RECORDS as usize, vec![RECORDS as usize, 97, 0, 1]) {
            let records = indices(trial.len);
            let (entries, mut visits) =
                (trial.holding(&records), Guarded::new(gpu, &vec![0; trial.len], trial.round));
            let mut report = Guarded::junk(gpu, graph.report_len(), trial.round);
            gpu.submit(|commands| {
                prepared.record(
                    commands,
                    entries.input(),
                    (visits.output(),),
                    report.output(),
                    trial.count(),
                )
            })
            .unwrap();
            let of_grid = |groups: u32| (groups..2 * groups).sum::<u32>();
            let expected: Vec<u32> = records
                .iter()
                .map(|record| of_grid(2) | of_grid(record % 4) << 8 | 1 << 16 | 3 << 24)
                .collect();
            visits.assert_holds(&expected);
            for node in graph.read_report(&report.read()).unwrap().iter().skip(1) {
                let arrives = |record: u32| node.name != "dynamic" || record % 4 > 0;
                let times = if node.name == "threads" { 3 } else { 1 };
                let count = |index| {
                    times
                        * records
                            .iter()
                            .filter(|&&record| record % INDICES == index && arrives(record))
                            .count() as u32
                };
                assert_eq!(node.by_index, [0, 1, 2].map(count), "{node:?}");
                assert_eq!(
                    (node.received, node.dropped()),
                    (node.by_index.iter().sum::<u32>().into(), 0)
                );
            }
        }
    }
}

/// Visits the nodes of a binary tree, numbered from 1, that are below `end`.
#[cube]
fn descend(work: Work<u32, Sender<u32>>, levels: Write<u32>, end: u32) {
    let node = work.record();
    levels.set(node - 1, work.level);
    for child in 2 * node..min(2 * node + 2, end) {
        work.outputs.send(0u32, child);
    }
}

type Tree = Graph<FromHost<u32>, (Write<u32>, u32)>;

fn descent() -> Node<(Write<u32>, u32)> {
    Node::thread("descend", descend::expand).sends_to("descend", 2)
}

fn walk(gpu: &Gpu, graph: Tree, end: u32) -> (Vec<u32>, NodeReport) {
    let prepared = prepare_in_junk(gpu, graph.clone());
    let (mut levels, mut report) =
        (Guarded::junk(gpu, 2047, 1), Guarded::junk(gpu, graph.report_len(), 3));
    gpu.submit(|commands| prepared.record(commands, &[1], (levels.output(), end), report.output()))
        .unwrap();
    report.assert_holds(&report.read());
    (levels.read(), graph.read_report(&report.read()).unwrap().remove(0))
}

fn recurs(gpu: &Gpu) {
    let tree = |node| Graph::from_host::<u32>("descend", 1, [node]).unwrap();
    let (levels, report) = walk(gpu, tree(descent().recursion(10)), 2048);
    assert_same(&levels, &(1..2048u32).map(u32::ilog2).collect::<Vec<_>>());
    assert_eq!((report.received, report.room_needed, report.dropped()), (2047, 1024, 0));

    let (_, report) = walk(gpu, tree(descent().recursion(10).room(512)), 2048);
    assert_eq!((report.received, report.room_needed, report.queue_full), (1535, 1024, 512));
    let (_, report) = walk(gpu, tree(descent().recursion(4)), 2048);
    assert_eq!((report.received, report.too_deep), (31, 32));
}

#[cube]
fn by_high_bits(work: Work<u32, Sender<u32>>, _visits: Atomics) {
    work.outputs.send(work.record() / 4, work.record());
}

fn reports_what_it_drops(gpu: &Gpu) {
    let nodes = [
        Node::thread("route", by_high_bits::expand).sends_to("dynamic", 1),
        Node::dynamic("dynamic", dynamic::expand, LowBits, 2).threads(8).array(2),
    ];
    let graph = Graph::from_host::<u32>("route", 16, nodes).unwrap();
    let prepared = prepare_in_junk(gpu, graph.clone());
    let (mut visits, mut report) =
        (gpu.upload(&[0; 16]).unwrap(), gpu.buffer(graph.report_len()).unwrap());
    gpu.submit(|commands| {
        prepared.record(commands, &[1, 2, 3, 4, 5, 7, 9, u32::MAX], (&mut visits,), &mut report)
    })
    .unwrap();
    let expected = NodeReport {
        name: "dynamic",
        received: 3,
        by_index: vec![2, 1],
        room_needed: 3,
        bad_index: 2,
        too_many_groups: 2,
        ..Default::default()
    };
    assert_eq!(graph.read_report(&gpu.download(&report).unwrap()).unwrap()[1], expected);
    assert!(
        gpu.submit(|commands| prepared.record(commands, &[1; 17], (&mut visits,), &mut report))
            .is_err()
    );
}

#[derive(Clone, Copy, Debug, Pod, Zeroable, CubeType, Item)]
#[repr(C)]
struct Four {
    x: u32,
    y: u32,
    z: u32,
    w: u32,
}

#[cube]
fn four(first: u32) -> Four {
    Four { x: first, y: first + 1, z: first + 2, w: first + 3 }
}

#[derive(Clone, Copy, Debug, Pod, Zeroable, CubeType, Item)]
#[repr(C)]
struct Ray {
    pixel: Four,
    direction: Four,
    light: Four,
}

#[derive(Clone, Copy, Debug, Pod, Zeroable, CubeType, Item)]
#[repr(C)]
struct Hit {
    ray: Ray,
    surface: Four,
}

const BOUNCES: u32 = 8;
const MATERIALS: u32 = 8;
/// A pixel's ray escapes in the round of this remainder, which for some is past the last.
const LIVES: u32 = BOUNCES + 3;

#[cube]
fn camera(work: Work<u32, Sender<Ray>>, _picture: Atomics) {
    let pixel = work.record();
    work.outputs.send(0u32, Ray { pixel: four(pixel), direction: four(7u32), light: four(0u32) });
}

#[cube]
fn trace(work: Work<Ray, (Sender<Hit>, Sender<Ray>)>, _picture: Atomics) {
    let ray = work.record();
    let pixel = ray.pixel.x;
    if work.level == pixel % LIVES {
        work.outputs.1.send(0u32, work.record());
    } else {
        let hit = Hit { ray: work.record(), surface: four(work.level) };
        work.outputs.0.send((pixel + work.level) % MATERIALS, hit);
    }
}

#[cube]
fn shade(work: Work<Hit, Sender<Ray>>, _picture: Atomics) {
    let hit = work.record();
    let light = four(3 * hit.ray.light.x + work.index * work.level + hit.surface.w);
    work.outputs.send(0u32, Ray { pixel: hit.ray.pixel, direction: hit.ray.direction, light });
}

#[cube]
fn miss(work: Work<Ray>, picture: Atomics) {
    let ray = work.record();
    picture.fetch_add(ray.pixel.x, ray.light.w + ray.direction.x + work.level);
}

pub type Tracer = Graph<FromIndices, (Atomics,)>;

pub fn tracer(pixels: u32) -> Tracer {
    let trace = Node::thread("trace", trace::expand).sends_to("shade", 1).sends_to("miss", 1);
    let nodes = [
        Node::thread("miss", miss::expand),
        Node::thread("shade", shade::expand).sends_to("trace", 1).array(MATERIALS).variants(),
        trace.sends_at_most(1).recursion(BOUNCES),
        Node::thread("camera", camera::expand).sends_to("trace", 1),
    ];
    Graph::from_indices("camera", pixels, nodes).unwrap()
}

/// The picture and the report of [`tracer`].
pub fn traced(pixels: usize, batch: usize) -> (Vec<u32>, Vec<NodeReport>) {
    let mut nodes =
        ["camera", "trace", "shade", "miss"].map(|name| NodeReport { name, ..Default::default() });
    nodes[2].by_index = vec![0; MATERIALS as usize];
    let mut picture = Vec::new();
    for batch in indices(pixels).chunks(batch) {
        let mut queues = [[0; BOUNCES as usize + 1]; 4];
        for &pixel in batch {
            let (life, mut light) = (pixel % LIVES, 0);
            queues[0][0] += 1;
            for level in 0..=life.min(BOUNCES) {
                queues[1][level as usize] += 1;
                if level < life {
                    let material = (pixel + level) % MATERIALS;
                    queues[2][level as usize] += 1;
                    nodes[2].by_index[material as usize] += 1;
                    light = 3 * light + material * level + level + 3;
                }
            }
            queues[3][0] += u32::from(life <= BOUNCES);
            nodes[1].too_deep += u32::from(life > BOUNCES);
            picture.push(if life <= BOUNCES { light + 10 } else { 0 });
        }
        for (node, levels) in nodes.iter_mut().zip(queues) {
            node.received += u64::from(levels.iter().sum::<u32>());
            node.room_needed = levels.into_iter().fold(node.room_needed, u32::max);
        }
    }
    (picture, nodes.into())
}

/// Records each of `parts` in turn.
fn check_trace(gpu: &Gpu, graph: &Tracer, parts: &[lanewise::Prepared<Tracer>], trial: &Trial) {
    let mut picture = Guarded::new(gpu, &vec![0; trial.len], trial.round);
    let mut report = Guarded::junk(gpu, graph.report_len(), trial.round);
    for part in parts {
        gpu.submit(|commands| {
            part.record(commands, (picture.output(),), report.output(), trial.count())
        })
        .unwrap();
    }
    let (expected, nodes) = traced(trial.len, graph.plan(gpu.capabilities()).unwrap().batch());
    picture.assert_holds(&expected);
    report.assert_holds(&report.read());
    assert_eq!(graph.read_report(&report.read()).unwrap(), nodes);
}

fn loops_through_several_nodes(gpu: &Gpu) {
    let whole = tracer(RECORDS);
    for (graph, batches) in
        [(whole.clone(), 1), (whole.clone().budget(1 << 30), 1), (whole.budget(70_000), 4)]
    {
        let (capacity, batch) = (RECORDS as usize, graph.plan(gpu.capabilities()).unwrap().batch());
        assert_eq!(capacity.div_ceil(batch), batches);
        let prepared = [prepare_in_junk(gpu, graph.clone())];
        let counts = vec![capacity, capacity - 1, 0, 0, batch, capacity.min(batch + 1), 1, 97];
        for trial in Trial::each(gpu, capacity, counts) {
            check_trace(gpu, &graph, &prepared, &trial);
        }
    }
}

#[test]
fn batches_run_in_stages_and_with_bindings_apart() {
    let gpu = &restricted(Restrictions { separate_bindings: true, ..Default::default() });
    let graph = tracer(RECORDS).budget(70_000);
    // SAFETY: they run in order, on buffers that nothing else writes.
    let stages = unsafe { prepare_in_junk(gpu, graph.clone()).stages_unchecked() };
    let (names, stages): (Vec<_>, Vec<_>) = stages.into_iter().unzip();
    assert_eq!(names, ["batches", "report"]);
    for trial in Trial::each(gpu, RECORDS as usize, vec![1499, 700, 0]) {
        check_trace(gpu, &graph, &stages, &trial);
    }
}

#[test]
fn a_frame_of_paths_fits_a_budget() {
    const PIXELS: usize = 1920 * 1080;
    let (whole, budget) = (tracer(PIXELS as u32), 256_000_000);
    let graph = whole.clone().budget(budget);
    let cuda = Capabilities::cuda((9, 0), 48 << 10);
    println!("no budget: {:?}", whole.plan(&cuda).unwrap().scratch());
    // A pixel has a ray, a hit with its index and its place in the order, and a place in `miss`.
    let least = (48 + 64 + 4 + 4 + 48) * PIXELS as u64;
    for device in [cuda, Capabilities::WEBGPU] {
        let (plan, limit) = (graph.plan(&device).unwrap(), budget.min(device.binding_bytes));
        println!("batches of {}: {:?}", plan.batch(), plan.scratch());
        assert!(plan.scratch().bytes() <= limit);
        assert_eq!(PIXELS.div_ceil(plan.batch()) as u64, least.div_ceil(limit));
    }
    let prepared = [prepare_in_junk(&GPU, graph.clone())];
    check_trace(&GPU, &graph, &prepared, &Trial::new(&GPU, PIXELS, PIXELS, 1));
}

#[cube]
fn pass_on(work: Work<u32, Sender<u32>>, visits: Atomics) {
    visits.fetch_add(work.record(), work.level + 1);
    work.outputs.send(0u32, work.record());
}

#[test]
fn a_chain_needs_two_queues() {
    let name = |i: u32| -> &'static str { format!("n{i}").leak() };
    let chain = (0..16).map(|i| Node::thread(name(i), pass_on::expand).sends_to(name(i + 1), 1));
    let nodes = chain.chain([Node::thread("n16", threads::expand)]);
    let graph = Graph::from_buffer::<u32>("n0", 1_000_000, nodes).unwrap();
    let bytes = graph.plan(&Capabilities::WEBGPU).unwrap().scratch().bytes();
    println!("{bytes} bytes");
    assert_eq!(bytes, 8_000_000 + 4 * graph.report_len() as u64);
}

/// The records enter past the head, so it misses the first round.
fn loops_for_256_rounds(gpu: &Gpu) {
    let to = |name, next| Node::thread(name, pass_on::expand).sends_to(next, 1);
    let nodes = [to("tail", "head"), to("head", "tail").recursion(255).room(2)];
    let graph = Graph::from_indices("tail", 3, nodes).unwrap().budget(1 << 20);
    let prepared = prepare_in_junk(gpu, graph.clone());
    let (mut visits, mut report) =
        (Guarded::new(gpu, &[0; 3], 1), Guarded::junk(gpu, graph.report_len(), 2));
    gpu.submit(|commands| prepared.record(commands, (visits.output(),), report.output(), 3))
        .unwrap();
    visits.assert_holds(&[256 * 257 - 1; 3]);
    let node = |name, received, too_deep| NodeReport {
        name,
        received,
        room_needed: 2,
        too_deep,
        ..Default::default()
    };
    assert_eq!(
        graph.read_report(&report.read()).unwrap(),
        [node("head", 3 * 255, 3), node("tail", 3 * 256, 0)]
    );
}

/// Writes each record where a batch that kept its order has it.
#[cube]
fn in_order(group: &mut Group, work: Work<u32>, places: Write<u32>) {
    if group.index() < work.len {
        places.set(work.get(group.index()), group.index());
    }
}

fn batches_every_source(gpu: &Gpu) {
    let (records, backwards) = (indices(100), Vec::from_iter((0..100).rev()));
    let node = || [Node::coalescing("order", in_order::expand, 64).threads(64).room(30)];
    let from_host = Graph::from_host::<u32>("order", 100, node()).unwrap().budget(1 << 20);
    let from_indices = Graph::from_indices("order", 100, node()).unwrap().budget(1 << 20);
    let mut report = Guarded::junk(gpu, from_host.report_len(), 1);
    let (mut of_host, mut of_indices) = (Guarded::junk(gpu, 100, 2), Guarded::junk(gpu, 100, 3));
    let (from_host, from_indices) =
        (prepare_in_junk(gpu, from_host), prepare_in_junk(gpu, from_indices));
    gpu.submit(|commands| {
        from_host.record(commands, &backwards, (of_host.output(),), report.output())
    })
    .unwrap();
    gpu.submit(|commands| {
        from_indices.record(commands, (of_indices.output(),), report.output(), 95)
    })
    .unwrap();
    of_host.assert_holds(&Vec::from_iter(backwards.iter().map(|place| place % 30)));
    of_indices.assert_holds(&Vec::from_iter(records[..95].iter().map(|place| place % 30)));

    // A dynamic entry turns records away, and a node that passes its bound still loses some.
    let nodes = [
        Node::dynamic("dynamic", each_group_sends::expand, LowBits, 2)
            .threads(8)
            .room(20)
            .sends_to("threads", 0),
        Node::thread("threads", threads::expand),
    ];
    let graph = Graph::from_indices("dynamic", 100, nodes).unwrap().budget(1 << 20);
    let prepared = prepare_in_junk(gpu, graph.clone());
    let (mut visits, mut report) =
        (Guarded::new(gpu, &[0; 100], 1), Guarded::junk(gpu, graph.report_len(), 2));
    gpu.submit(|commands| prepared.record(commands, (visits.output(),), report.output(), 100))
        .unwrap();
    visits.assert_holds(&[0, 1, 2, 0].repeat(25));
    let expected = [
        NodeReport {
            name: "dynamic",
            received: 50,
            room_needed: 10,
            too_many_groups: 25,
            ..Default::default()
        },
        NodeReport { name: "threads", room_needed: 15, queue_full: 75, ..Default::default() },
    ];
    assert_eq!(graph.read_report(&report.read()).unwrap(), expected);
}

#[cube]
fn each_group_sends(group: &mut Group, work: Work<u32, Sender<u32>>, visits: Atomics) {
    if group.is_first() {
        visits.fetch_add(work.record(), 1u32);
    }
    work.outputs.send_for_group(group, 0u32, work.record());
}

/// The largest record there is.
#[derive(Clone, Copy, Debug, Pod, Zeroable, CubeType, Item)]
#[repr(C)]
struct Large {
    first: Hit,
    second: Hit,
}

struct OneOrTwo;

#[cube]
impl Map<Large, u32> for OneOrTwo {
    fn apply(record: Large, _index: u32) -> u32 {
        1 + record.second.surface.w % 2
    }
}

type Word = Sender<u32>;
type Twelve = (Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Sender<Large>);

#[cube]
fn twelve_ways(work: Work<Large, Twelve>, _sums: Atomics) {
    work.outputs.0.send(0u32, 0u32);
    work.outputs.10.send(1u32, 1u32);
    work.outputs.11.send(0u32, work.record());
}

#[cube]
fn sum_ends(group: &mut Group, work: Work<Large>, sums: Atomics) {
    let record = work.record();
    if group.is_first() {
        sums.fetch_add(2u32, record.first.ray.pixel.x);
        sums.fetch_add(3u32, record.second.ray.pixel.x);
        sums.fetch_add(4u32, record.second.surface.w);
    }
}

fn sends_large_records_twelve_ways(gpu: &Gpu) {
    let entry = (0..11)
        .fold(Node::thread("fan", twelve_ways::expand), |node, _| node.sends_to("threads", 1));
    let nodes = [
        entry.sends_to("sum", 1).sends_at_most(3),
        Node::thread("threads", threads::expand).array(2),
        Node::dynamic("sum", sum_ends::expand, OneOrTwo, 2).threads(8),
    ];
    let graph = Graph::from_buffer::<Large>("fan", 200, nodes).unwrap().budget(20_000);
    let prepared = prepare_in_junk(gpu, graph.clone());
    let records = random::<Large>(1, 200);
    let (entries, mut sums) = (Guarded::new(gpu, &records, 1), Guarded::new(gpu, &[0; 5], 2));
    let mut report = Guarded::junk(gpu, graph.report_len(), 3);
    gpu.submit(|commands| {
        prepared.record(commands, entries.input(), (sums.output(),), report.output(), 200)
    })
    .unwrap();
    let sum = |word: fn(&Large) -> u32| {
        let each =
            records.iter().map(|record| word(record).wrapping_mul(1 + record.second.surface.w % 2));
        each.fold(0, u32::wrapping_add)
    };
    sums.assert_holds(&[
        200 << 24,
        200 << 24,
        sum(|record| record.first.ray.pixel.x),
        sum(|record| record.second.ray.pixel.x),
        sum(|record| record.second.surface.w),
    ]);
}

#[cube]
fn two_ways(_work: Work<u32, (Word, Word)>, _levels: Write<u32>, _end: u32) {}

#[cube]
fn takes_floats(_work: Work<f32>, _levels: Write<u32>, _end: u32) {}

#[test]
fn faulty_graphs_are_refused_by_name() {
    let to = |name, next| Node::thread(name, descend::expand).sends_to(next, 2);
    let cases = [
        (vec![descent()], "declares no recursion"),
        (vec![descent().recursion(256)], "limit of 255"),
        (vec![descent().recursion(32)], "less room"),
        (vec![descent().recursion(1).array(65_537)], "limit of 65536"),
        (vec![descent().recursion(1), descent().recursion(1)], "twice"),
        (vec![to("descend", "nowhere")], "not in the graph"),
        (vec![to("descend", "back"), to("back", "descend")], "call `recursion`"),
        (vec![to("descend", "back").recursion(1), to("back", "descend").recursion(1)], "keep only"),
        (
            vec![
                to("descend", "back").recursion(1),
                Node::thread("back", two_ways::expand).sends_to("back", 1).sends_to("descend", 1),
            ],
            "must pass through",
        ),
        (vec![to("descend", "floats"), Node::thread("floats", takes_floats::expand)], "takes f32"),
    ];
    for (nodes, cause) in cases {
        let error = Graph::from_host::<u32>("descend", 1, nodes).unwrap_err().to_string();
        assert!(error.contains("descend") && error.contains(cause), "{error}");
    }
}

#[test]
fn a_graph_prints_as_graphviz() {
    let dot = every_mode(false).to_dot();
    assert_eq!(dot.matches(" -> ").count(), 6);
    assert!(dot.contains(r#"label="threads[3]\nthread\nroom for 4500""#), "{dot}");
}
