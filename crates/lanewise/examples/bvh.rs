//! A linear BVH, built and refitted on the device with nothing read back.
//!
//! The method is that of Tero Karras, "Maximizing Parallelism in the Construction of BVHs, Octrees,
//! and k-d Trees", High Performance Graphics 2012. Of `n` boxes, nodes `0..n - 1` are inner, with the
//! root first. The `n` leaves follow them, in Morton order.

use lanewise::{math::*, prelude::*};

const BOXES: usize = 30_000;
const ROOT: u32 = 0;

#[item]
#[derive(Debug, PartialEq)]
struct Aabb {
    low: Vec3,
    high: Vec3,
}

#[cube]
impl Aabb {
    fn union(self, other: Aabb) -> Aabb {
        Aabb { low: self.low.min(other.low), high: self.high.max(other.high) }
    }
}

struct Union;

#[cube]
impl Operator<Aabb> for Union {
    const IDENTITY: Aabb = Aabb { low: Vec3::INFINITY, high: Vec3::NEG_INFINITY };

    fn combine(left: Aabb, right: Aabb) -> Aabb {
        left.union(right)
    }
}

/// A node's parent, and which of its two children the node is.
#[item]
struct Link {
    parent: u32,
    side: u32,
}

/// Gives each box the Morton code of its centre, on a grid of 1024 cells a side.
#[cube]
fn encode(group: &mut Group, tile: Tile, boxes: Read<Aabb>, scene: Read<Aabb>, codes: Write<u32>) {
    let index = tile.first + group.index();
    let (own, scene) = (boxes.get(index), scene.get(0));
    // A flat scene would divide by zero.
    let extent = (scene.high - scene.low).max(Vec3::splat(f32::MIN_POSITIVE));
    let share = (0.5 * (own.low + own.high) - scene.low) / extent;
    let cell = (1024.0 * share).as_uvec3().min(UVec3::splat(1023));
    let mut code = 0;
    #[unroll]
    for bit in 0..30usize {
        code |= (cell[bit % 3] >> (bit / 3) & 1) << bit;
    }
    codes.set(index, code);
}

/// How many leading bits two leaves' keys share, or -1 if `other` is no leaf. A key is a code and
/// then the leaf's position, so no two are equal.
#[cube]
fn common_prefix(codes: &Read<u32>, leaves: u32, own: i32, other: i32) -> i32 {
    if other < 0 || other >= leaves as i32 {
        return -1;
    }
    match codes.get(own as u32) ^ codes.get(other as u32) {
        0 => 32 + (own ^ other).leading_zeros() as i32,
        difference => difference.leading_zeros() as i32,
    }
}

/// Finds each inner node's pair of children from the sorted codes alone, so all nodes work at once.
#[cube]
fn link(group: &mut Group, tile: Tile, codes: Read<u32>, pairs: Write<UVec2>, links: Write<Link>) {
    let (node, leaves) = (tile.first + group.index(), tile.count);
    if node + 1 >= leaves {
        return;
    }
    // A node's leaves start or end at its own number, and run towards the more alike neighbour.
    let own = node as i32;
    let before = common_prefix(&codes, leaves, own, own - 1);
    let after = common_prefix(&codes, leaves, own, own + 1);
    let direction = (after - before).signum();
    let end = last_sharing(&codes, leaves, own, direction, before.min(after));

    // They divide where the first bit that they do not all share changes.
    let (first, last) = (own.min(end), own.max(end));
    let split = last_sharing(&codes, leaves, first, 1, common_prefix(&codes, leaves, first, last));
    let (lowest, ends) = (split as u32, [first as u32, last as u32]);
    let mut pair = [lowest, lowest + 1];
    for side in 0..2 {
        // A child with only one leaf is that leaf.
        if pair[side] == ends[side] {
            pair[side] += leaves - 1;
        }
        links.set(pair[side], Link { parent: node, side: side as u32 });
    }
    pairs.set(node, UVec2::from_array(pair));
}

/// The farthest leaf in a direction that shares more than `bits` with `own`. The stride doubles
/// until it overshoots and then halves, so the many small nodes take few steps.
#[cube]
fn last_sharing(codes: &Read<u32>, leaves: u32, own: i32, direction: i32, bits: i32) -> i32 {
    let (mut last, mut stride) = (own, direction);
    while common_prefix(codes, leaves, own, own + stride) > bits {
        stride *= 2;
    }
    while stride != 0 {
        if common_prefix(codes, leaves, own, last + stride) > bits {
            last += stride;
        }
        stride /= 2;
    }
    last
}

#[derive(Parameters)]
struct Tree {
    boxes: Read<Aabb>,
    /// The box of each leaf.
    order: Read<u32>,
    links: Read<Link>,
    /// One point for each inner node, at which its children's threads meet.
    meetings: Rendezvous<Aabb>,
    bounds: Write<Aabb>,
}

/// Each thread climbs from a leaf. Of two siblings, the later goes on to their parent.
#[cube]
fn refit(group: &mut Group, tile: Tile, tree: Tree) {
    let leaf = tile.first + group.index();
    if leaf >= tile.count {
        return;
    }
    let (mut node, mut own) = (tile.count - 1 + leaf, tree.boxes.get(tree.order.get(leaf)));
    loop {
        tree.bounds.set(node, own);
        let Link { parent, side } = tree.links.get(node);
        if node == ROOT || !tree.meetings.publish(parent, side, own) {
            break;
        }
        // The sibling's box may not be seen in `bounds` yet, so it comes through the meeting.
        own = own.union(tree.meetings.get(parent, 1 - side));
        node = parent;
    }
}

fn main() -> lanewise::Result<()> {
    let gpu = Gpu::open()?;
    let measure = gpu.prepare(Reduce::<Aabb>::new(BOXES, Union))?;
    let encode = gpu.prepare(Launch::new(BOXES, encode::expand))?;
    let sort = gpu.prepare(Sort::<u32>::new(BOXES).bits(0..30).values::<u32>())?;
    let link = gpu.prepare(Launch::new(BOXES, link::expand))?;
    let refit = gpu.prepare(Launch::new(BOXES, refit::expand))?;

    let (inner, nodes) = (BOXES - 1, 2 * BOXES - 1);
    let (mut scene, mut codes) = (gpu.buffer(1)?, gpu.buffer(BOXES)?);
    let mut order = gpu.upload(&Vec::from_iter(0..BOXES as u32))?;
    let (mut pairs, mut links) = (gpu.buffer(inner)?, gpu.buffer(nodes)?);
    let mut meetings = gpu.buffer(Rendezvous::<Aabb>::words(inner))?;
    let mut bounds = gpu.buffer(nodes)?;

    let boxes = gpu.upload(&boxes_at(0.0))?;
    gpu.submit(|commands| {
        measure.record(&mut *commands, &boxes, &mut scene, BOXES)?;
        encode.record(&mut *commands, (&boxes, &scene, &mut codes), BOXES)?;
        sort.record(&mut *commands, &mut codes, &mut order, BOXES)?;
        link.record(commands, (&codes, &mut pairs, &mut links), BOXES)
    })?;

    // The hierarchy stays right as the boxes move, though it gets slower to search.
    for time in [0.0, 1.0] {
        let moved = boxes_at(time);
        let (boxes, order, links) = (&gpu.upload(&moved)?, &order, &links);
        let tree = TreeArgs { boxes, order, links, meetings: &mut meetings, bounds: &mut bounds };
        gpu.submit(|commands| refit.record(commands, tree, BOXES))?;
        check(&moved, &gpu.download(order)?, &gpu.download(&pairs)?, &gpu.download(&bounds)?);
    }
    println!("a BVH of {BOXES} boxes was built and refitted on {}", gpu.name());
    Ok(())
}

/// Every fourth box starts at one spot, so that many codes are equal.
fn boxes_at(time: f32) -> Vec<Aabb> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut vector = || vec3(random.f32(), random.f32(), random.f32()) - 0.5;
    let place = |index| {
        let start = if index % 4 == 0 { Vec3::ONE } else { 100.0 * vector() };
        let (centre, half) = (start + time * 5.0 * vector(), vector().abs());
        Aabb { low: centre - half, high: centre + half }
    };
    (0..BOXES).map(place).collect()
}

fn check(boxes: &[Aabb], order: &[u32], pairs: &[UVec2], bounds: &[Aabb]) {
    let (mut stack, mut is_reached) = (vec![ROOT as usize], vec![false; boxes.len()]);
    while let Some(node) = stack.pop() {
        if let Some(pair) = pairs.get(node) {
            let [left, right] = pair.to_array().map(|child| child as usize);
            assert_eq!(bounds[node], bounds[left].union(bounds[right]), "node {node}");
            stack.extend([left, right]);
        } else {
            let index = order[node - pairs.len()] as usize;
            assert_eq!(bounds[node], boxes[index], "leaf {node}");
            assert!(!std::mem::replace(&mut is_reached[index], true), "box {index} is there twice");
        }
    }
    assert!(is_reached.iter().all(|&is_reached| is_reached), "a box is missing");
}
