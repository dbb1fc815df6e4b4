//! The schedule, the bounds, the layout and the batches, with no device.

use super::layout::Layout;
use super::node::Spec;
use super::*;
use crate::cube::*;
use crate::plan::{Call, Capabilities, Operation, Plan, Range, Signature};

const DEVICE: &Capabilities = &Capabilities::WEBGPU;
const NAMES: [&str; 8] = ["a", "b", "c", "d", "e", "f", "g", "h"];

#[cube]
fn idle(_work: Work<u32>) {}

/// It is never translated, so it may claim any senders.
fn node(name: &'static str, edges: &[(&'static str, u32)]) -> Node<()> {
    let mut node = Node::thread(name, idle::expand);
    (node.spec.edges, node.spec.sent) = (edges.into(), vec![node.spec.record; edges.len()]);
    node
}

fn graph(most: u32, nodes: impl IntoIterator<Item = Node<()>>) -> Graph<FromIndices, ()> {
    Graph::from_indices("a", most, nodes).unwrap()
}

/// A number for each of a node's turns.
fn of_node(built: &Built, name: &str, numbers: &[u64]) -> Vec<u64> {
    let turns = built.turns.iter().zip(numbers);
    turns.filter(|(turn, _)| turn.node == built.position(name)).map(|(_, &n)| n).collect()
}

/// `a` sends each record to one of `b`, `c` and `out`, and the first two send it back.
fn two_ways(head: impl FnOnce(Node<()>) -> Node<()>) -> [Node<()>; 4] {
    let head = head(node("a", &[("b", 1), ("c", 1), ("out", 1)]).recursion(3));
    [node("out", &[]), node("c", &[("a", 1)]), head, node("b", &[("a", 1)])]
}

#[test]
fn a_loop_runs_round_by_round_from_its_head() {
    let nodes = [
        node("end", &[]),
        node("c", &[("b", 1), ("end", 1)]),
        node("b", &[("c", 1)]).recursion(1),
        node("a", &[("c", 1)]).recursion(9),
    ];
    let built = graph(1, nodes).built;
    let turns = built.turns.iter();
    let found = turns.map(|turn| (built.nodes[turn.node].spec.name, turn.level, &turn.targets[..]));
    let expected: [(_, _, &[_]); _] = [
        ("a", 0, &[Some(2)]),
        ("b", 0, &[Some(2)]),
        ("c", 0, &[Some(3), Some(5)]),
        ("b", 1, &[Some(4)]),
        ("c", 1, &[None, Some(5)]),
        ("end", 0, &[]),
    ];
    assert_eq!(Vec::from_iter(found), expected);
    assert_eq!(built.worst_cases, [1, 0, 1, 1, 1, 2]);
}

#[test]
fn a_shared_bound_keeps_a_loop_from_growing() {
    let apart = graph(10, two_ways(|head| head)).built;
    assert_eq!(of_node(&apart, "a", &apart.rooms(10)), [10, 20, 40, 80]);
    assert_eq!(of_node(&apart, "out", &apart.rooms(10)), [150]);
    let shared = graph(10, two_ways(|head| head.sends_at_most(1))).built;
    assert_eq!(shared.rooms(10), [10; 13]);
}

#[test]
fn a_shared_bound_goes_to_the_senders_that_bring_the_most() {
    let nodes = [
        node("a", &[("d", 9), ("b", 2), ("c", 1)]).sends_at_most(4),
        node("b", &[("d", 3)]),
        node("c", &[("d", 5), ("d", 5)]).sends_at_most(7),
        node("d", &[]),
    ];
    assert_eq!(graph(1, nodes).built.worst_cases, [1, 2, 1, 7 + 2 * 3 + 1]);
}

#[test]
fn a_room_limits_what_follows_it() {
    let built = graph(10, two_ways(|head| head.room(25))).built;
    assert_eq!(of_node(&built, "b", &built.rooms(10)), [10, 20, 25, 25]);
    assert_eq!(of_node(&built, "out", &built.rooms(10)), [80]);
}

/// Edges lead forwards, and in half of the graphs a stretch of the nodes is a loop.
fn seeded_graph(rng: &mut fastrand::Rng) -> Graph<FromIndices, ()> {
    let len = rng.usize(1..=NAMES.len());
    let head = rng.usize(..2 * len);
    let nodes = Vec::from_iter((0..len).map(|i| {
        let mut edges = Vec::new();
        for (j, &name) in NAMES[..len].iter().enumerate() {
            if (j > i || j == head) && rng.bool() {
                edges.push((name, rng.u32(..3)));
            }
        }
        let mut node = node(NAMES[i], &edges);
        node.spec.depth = (i == head).then(|| rng.u32(..4));
        node.spec.most_sent = (rng.u32(..3) > 0).then(|| rng.u32(1..3));
        node.spec.array = rng.bool().then(|| rng.u32(1..300));
        if rng.u32(..4) == 0 {
            let groups_of = work::GroupsOf::of::<u32, Own>();
            node.spec.mode = node::Mode::Dynamic { max_groups: 2, groups_of };
        }
        node
    }));
    graph(rng.u32(..300), nodes)
}

struct Own;

#[cube]
impl crate::op::Map<u32, u32> for Own {
    fn apply(record: u32, _index: u32) -> u32 {
        record
    }
}

#[test]
fn no_two_live_arrays_overlap() {
    for seed in 0..500 {
        let built = seeded_graph(&mut fastrand::Rng::with_seed(seed)).built;
        let layout = Layout::new(&built, &built.rooms(built.entry.most), DEVICE).unwrap();
        let mut has_records = vec![false; built.turns.len()];
        has_records[built.entry_turn] = true;
        for (at, (turn, own)) in built.turns.iter().zip(&layout.sites).enumerate() {
            has_records[at] = true;
            for &target in turn.targets.iter().flatten() {
                assert!(target > at, "seed {seed}");
                has_records[target] = true;
            }
            let queues = layout.sites.iter().zip(&has_records).filter(|(_, has)| **has);
            let queues = queues.flat_map(|(site, _)| [&site.records, &site.indices, &site.grids]);
            let tables = [&own.order, &own.bins, &own.active, &own.summary, &own.nested];
            let mut live = Vec::from_iter(queues.chain(tables).filter(|words| !words.is_empty()));
            live.sort_by_key(|words| words.start);
            assert!(live.is_sorted_by(|one, next| one.end <= next.start), "seed {seed}: {live:?}");
            assert!(live.iter().all(|words| words.start % 64 == 0 && words.end <= layout.words));
            has_records[at] = false;
        }
    }
}

#[test]
fn no_run_within_the_bounds_passes_a_room() {
    for seed in 0..500 {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let built = seeded_graph(rng).built;
        let mut records = vec![0; built.turns.len()];
        records[built.entry_turn] = 3;
        for (at, turn) in built.turns.iter().enumerate() {
            let Spec { edges, most_sent, .. } = &built.nodes[turn.node].spec;
            let mut senders = Vec::from_iter(turn.targets.iter().zip(edges));
            rng.shuffle(&mut senders);
            let mut left = most_sent.unwrap_or(u32::MAX);
            for (target, edge) in senders {
                let sent = edge.1.min(left);
                left -= sent;
                if let Some(target) = *target {
                    records[target] += records[at] * u64::from(sent);
                }
            }
        }
        for rooms in [built.rooms(3), built.rooms_of_batch(3).unwrap()] {
            assert!(records.iter().zip(rooms).all(|(&sent, room)| sent <= room), "seed {seed}");
        }
    }
}

#[test]
fn a_batch_is_the_largest_within_the_budget() {
    let looping = |most| graph(most, two_ways(|head| head.sends_at_most(1).array(5)));
    let bytes = |most: usize| looping(most as u32).plan(DEVICE).unwrap().scratch().bytes();
    for budget in [40_000, 1 << 20, 100 << 20, u64::MAX] {
        let plan = looping(10_000_000 >> (6 * u32::from(budget < 1 << 20))).budget(budget);
        let (plan, limit) = (plan.plan(DEVICE).unwrap(), budget.min(DEVICE.binding_bytes));
        assert_eq!(plan.scratch().bytes(), bytes(plan.batch()));
        assert!(plan.scratch().bytes() <= limit);
        let larger = looping(plan.batch() as u32 + 1).plan(DEVICE);
        assert!(!larger.is_ok_and(|larger| larger.scratch().bytes() <= limit));
    }
    let with_room = graph(1000, two_ways(|head| head.room(100))).budget(1 << 20);
    assert_eq!(with_room.plan(DEVICE).unwrap().batch(), 100 / 8);
}

/// The plan's launches that a call with this count takes.
fn launches_of(plan: &Plan, count: u64) -> Vec<usize> {
    let buffer = |memory| Range { memory, start: 0, bytes: 1 << 30 };
    let (arguments, scratch) = (vec![buffer(0), buffer(1)], vec![buffer(2)]);
    let call = Call { arguments, scratch, gpu_count: None, count, params: &[] };
    let signature = Signature::default();
    let dispatches = call.dispatches(plan, plan.launches.iter().map(|_| &signature)).unwrap();
    dispatches.iter().map(|dispatch| dispatch.launch).collect()
}

#[test]
fn a_call_repeats_one_batch() {
    let plan = graph(100, [node("a", &[]).room(10)]).budget(1 << 20).plan(DEVICE).unwrap();
    let names = Vec::from_iter(plan.kernels().map(|kernel| kernel.name()));
    assert_eq!(names, ["begin", "enter", "a", "end_batch", "report"]);
    assert_eq!(launches_of(&plan, 0), [0, 4]);
    assert_eq!(launches_of(&plan, 10), [0, 1, 2, 3, 4]);
    assert_eq!(launches_of(&plan, 11), [0, 1, 2, 3, 1, 2, 3, 4]);
    assert_eq!(launches_of(&plan.cut_to(1..4), 11), [0, 1, 2, 0, 1, 2]);
    assert_eq!(launches_of(&plan.cut_to(4..5), 11), [0]);
}

#[test]
fn a_refusal_names_a_budget_that_will_do() {
    let named = |graph: &Graph<FromIndices, ()>, budget, before: &str| -> u64 {
        let error = graph.clone().budget(budget).plan(DEVICE).unwrap_err().to_string();
        let rest = error.split_once(before).unwrap_or_else(|| panic!("{error}")).1;
        rest.split(' ').next().unwrap().parse().unwrap()
    };
    let few = graph(10, two_ways(|head| head));
    let needed = named(&few, 0, "needs ");
    assert!(few.clone().budget(needed).plan(DEVICE).is_ok());
    assert_eq!(named(&few, needed - 1, "needs "), needed);

    let many = graph(100_000_000, two_ways(|head| head));
    let enough = named(&many, needed, "a budget of ");
    assert_eq!(named(&many, 0, "a budget of "), enough);
    assert_eq!(named(&many, enough - 1, "a budget of "), enough);
    let plan = many.budget(enough).plan(DEVICE).unwrap();
    assert!((60_000..=65_536).contains(&launches_of(&plan, 100_000_000).len()));

    for (room, cause) in [(7, "more room"), (8, "no budget will do")] {
        let graph = graph(100_000, two_ways(|head| head.room(room))).budget(1 << 20);
        let error = graph.plan(DEVICE).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
