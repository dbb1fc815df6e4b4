use crate::harness::*;
use lanewise::graph::{FromBuffer, FromHost, NodeReport};
use lanewise::prelude::*;

on_each_device!(runs_every_mode, recurs, reports_what_it_drops);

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
    for graph in [every_mode(false), every_mode(true)] {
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

#[cube]
fn takes_floats(_work: Work<f32>, _levels: Write<u32>, _end: u32) {}

#[test]
fn faulty_graphs_are_refused_by_name() {
    let to = |name, next| Node::thread(name, descend::expand).sends_to(next, 2);
    let cases = [
        (vec![descent()], "declares no recursion"),
        (vec![descent().recursion(33)], "limit of 32"),
        (vec![descent().recursion(32)], "less room"),
        (vec![descent().recursion(1).array(65_537)], "limit of 65536"),
        (vec![descent().recursion(1), descent().recursion(1)], "twice"),
        (vec![to("descend", "nowhere")], "not in the graph"),
        (vec![to("descend", "back"), to("back", "descend")], "cycle"),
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
