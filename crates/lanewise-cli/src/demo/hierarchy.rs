//! Finds the points in a rectangle by a recursive walk of their bounding hierarchy.

use super::Outcome;
use anyhow::Result;
use lanewise::bytemuck::Zeroable;
use lanewise::prelude::*;

const POINTS: usize = 200_000;
const DEPTH: u32 = 8;
const THREADS: u32 = 64;

#[item]
struct Rectangle {
    left: f32,
    top: f32,
    right: f32,
    bottom: f32,
}

/// A node of the hierarchy, with its points. The children of node `n` are `2n` and `2n + 1`.
#[item]
struct Branch {
    node: u32,
    first: u32,
    len: u32,
}

#[derive(Clone, Copy)]
struct GroupsForPoints;

#[cube]
impl Map<Branch, u32> for GroupsForPoints {
    #[allow(clippy::manual_div_ceil)]
    fn apply(branch: Branch, _index: u32) -> u32 {
        (branch.len + THREADS - 1) / THREADS
    }
}

#[cube]
fn overlap(one: Rectangle, other: Rectangle) -> bool {
    one.left <= other.right
        && other.left <= one.right
        && one.top <= other.bottom
        && other.top <= one.bottom
}

/// `bounds` holds the nodes' rectangles, and `points` a rectangle of no size for each point.
#[cube]
fn descend(
    work: Work<Branch, (Sender<Branch>, Sender<Branch>)>,
    bounds: Read<Rectangle>,
    _points: Read<Rectangle>,
    query: Rectangle,
    _hits: Atomics,
) {
    let branch = work.record();
    if overlap(bounds.get(branch.node), query) {
        if work.level < DEPTH {
            let (node, third) = (2 * branch.node, branch.len / 3);
            work.outputs.0.send(0u32, Branch { node, first: branch.first, len: third });
            work.outputs.0.send(
                0u32,
                Branch { node: node + 1, first: branch.first + third, len: branch.len - third },
            );
        } else {
            work.outputs.1.send(0u32, branch);
        }
    }
}

#[cube]
fn test_points(
    group: &mut Group,
    work: Work<Branch>,
    _bounds: Read<Rectangle>,
    points: Read<Rectangle>,
    query: Rectangle,
    hits: Atomics,
) {
    let (leaf, within) = (work.record(), work.group * THREADS + group.index());
    if within < leaf.len && overlap(points.get(leaf.first + within), query) {
        hits.fetch_add(leaf.first + within, 1u32);
    }
}

/// Splits one third from two, so that the leaves need grids of many sizes.
fn build(points: &mut [Rectangle], node: usize, bounds: &mut [Rectangle]) {
    bounds[node] = points.iter().fold(points[0], |all, point| Rectangle {
        left: all.left.min(point.left),
        top: all.top.min(point.top),
        right: all.right.max(point.right),
        bottom: all.bottom.max(point.bottom),
    });
    if node.ilog2() < DEPTH {
        let along = |point: &Rectangle| if node.ilog2() % 2 == 0 { point.left } else { point.top };
        points.sort_by(|one, other| along(one).total_cmp(&along(other)));
        let (low, high) = points.split_at_mut(points.len() / 3);
        build(low, 2 * node, bounds);
        build(high, 2 * node + 1, bounds);
    }
}

pub fn walk(gpu: &Gpu) -> Result<Outcome> {
    let mut rng = fastrand::Rng::with_seed(9);
    let point = |(left, top)| Rectangle { left, top, right: left, bottom: top };
    let mut points: Vec<_> = (0..POINTS).map(|_| point((rng.f32(), rng.f32()))).collect();
    let mut bounds = vec![Rectangle::zeroed(); 2 << DEPTH];
    build(&mut points, 1, &mut bounds);
    let query = Rectangle { left: 0.2, top: 0.3, right: 0.55, bottom: 0.9 };
    let expected: Vec<u32> = points.iter().map(|&point| overlap(point, query).into()).collect();

    let nodes = [
        Node::thread("descend", descend::expand)
            .sends_to("descend", 2)
            .sends_to("leaf", 1)
            .recursion(DEPTH),
        Node::dynamic("leaf", test_points::expand, GroupsForPoints, POINTS as u32 / THREADS)
            .threads(THREADS),
    ];
    let graph = Graph::from_host::<Branch>("descend", 1, nodes)?;
    let prepared = gpu.prepare(graph.clone())?;
    let (bounds, points) = (gpu.upload(&bounds)?, gpu.upload(&points)?);
    let (mut hits, mut report) = (gpu.upload(&vec![0; POINTS])?, gpu.buffer(graph.report_len())?);
    let root = Branch { node: 1, first: 0, len: POINTS as u32 };
    gpu.submit(|commands| {
        prepared.record(commands, &[root], (&bounds, &points, query, &mut hits), &mut report)
    })?;
    let report = graph.read_report(&gpu.download(&report)?)?;
    let (visits, leaves, found) =
        (report[0].received, report[1].received, expected.iter().sum::<u32>());
    Ok(Outcome {
        detail: format!("{visits} visits and {leaves} leaves find {found} of {POINTS} points"),
        is_right: gpu.download(&hits)? == expected,
    })
}
