//! A bounding volume hierarchy of spheres, which the host builds and rays traverse.

use super::scene::{World, WorldExpand};
use lanewise::{math::*, prelude::*};

/// Marks a child that is a sphere, and not a fork.
const LEAF: u32 = 1 << 31;
const MAX_DEPTH: usize = 24;
/// Nearer hits are the surface that the ray has just left.
const NEAR: f32 = 2e-3;
/// The distance of a miss.
pub const FAR: f32 = 1e30;

#[item]
pub struct Sphere {
    pub centre: Vec3,
    pub radius: f32,
}

#[item]
pub struct Bounds {
    low: Vec3,
    high: Vec3,
}

/// An inner node. It holds its children's bounds, so that one read tells which is nearer.
#[item]
pub struct Fork {
    bounds: [Bounds; 2],
    children: [u32; 2],
}

#[cube]
impl Sphere {
    fn distance(self, origin: Vec3, direction: Vec3) -> f32 {
        let along = (self.centre - origin).dot(direction);
        let aside = origin + along * direction - self.centre;
        let half_chord_squared = self.radius * self.radius - aside.length_squared();
        if half_chord_squared < 0.0 {
            return FAR;
        }
        let half_chord = half_chord_squared.sqrt();
        if along - half_chord > NEAR {
            along - half_chord
        } else if along + half_chord > NEAR {
            along + half_chord
        } else {
            FAR
        }
    }
}

#[cube]
impl Bounds {
    fn distance(self, origin: Vec3, inverse_direction: Vec3) -> f32 {
        let low = (self.low - origin) * inverse_direction;
        let high = (self.high - origin) * inverse_direction;
        let (entry, exit) = (low.min(high).max_element().max(0.0), low.max(high).min_element());
        if entry <= exit { entry } else { FAR }
    }
}

/// The distance to the first sphere along a ray, and that sphere's index.
#[cube]
pub fn nearest<W: World>(world: &W, origin: Vec3, direction: Vec3) -> (f32, u32) {
    let inverse_direction = direction.recip();
    let (mut distance, mut sphere) = (FAR, 0);
    let (mut stack, mut len) = ([0; MAX_DEPTH], 0);
    let mut node = 0;
    loop {
        if node < LEAF {
            let Fork { bounds, children } = world.fork(node);
            let left = bounds[0].distance(origin, inverse_direction);
            let right = bounds[1].distance(origin, inverse_direction);
            if left.max(right) < distance {
                stack[len] = if left < right { children[1] } else { children[0] };
                len += 1;
            }
            if left.min(right) < distance {
                node = if left < right { children[0] } else { children[1] };
                continue;
            }
        } else {
            let found = world.sphere(node - LEAF).distance(origin, direction);
            if found < distance {
                (distance, sphere) = (found, node - LEAF);
            }
        }
        if len == 0 {
            return (distance, sphere);
        }
        len -= 1;
        node = stack[len];
    }
}

impl Bounds {
    const EMPTY: Self = Self { low: Vec3::INFINITY, high: Vec3::NEG_INFINITY };

    fn with(self, Sphere { centre, radius }: Sphere) -> Self {
        Self { low: self.low.min(centre - radius), high: self.high.max(centre + radius) }
    }

    fn half_area(self) -> f32 {
        let Vec3 { x, y, z } = self.high - self.low;
        x * y + y * z + z * x
    }
}

type Leaf = (u32, Sphere);

/// The forks over two or more spheres, with the root first.
pub fn build(spheres: &[Sphere]) -> Vec<Fork> {
    let mut forks = Vec::new();
    add_subtree(&mut forks, &mut Vec::from_iter((LEAF..).zip(spheres.iter().copied())), 0);
    forks
}

fn add_subtree(forks: &mut Vec<Fork>, leaves: &mut [Leaf], depth: usize) -> u32 {
    if let [(leaf, _)] = leaves {
        return *leaf;
    }
    assert!(depth < MAX_DEPTH, "the tree is too deep for a ray's stack");
    let (left, right) = split(leaves);
    let bounds = [&left, &right]
        .map(|side| side.iter().fold(Bounds::EMPTY, |bounds, leaf| bounds.with(leaf.1)));
    let index = forks.len();
    forks.push(Fork { bounds, children: [0; 2] });
    forks[index].children = [left, right].map(|side| add_subtree(forks, side, depth + 1));
    index as u32
}

/// Splits where the surface area heuristic is least, along any axis.
fn split(leaves: &mut [Leaf]) -> (&mut [Leaf], &mut [Leaf]) {
    let sort = |leaves: &mut [Leaf], axis: usize| {
        leaves.sort_by(|one, other| one.1.centre[axis].total_cmp(&other.1.centre[axis]));
    };
    let mut best = (f32::INFINITY, 0, 0);
    for axis in 0..3 {
        sort(leaves, axis);
        let (left, right) = (prefix_costs(leaves.iter()), prefix_costs(leaves.iter().rev()));
        for cut in 1..leaves.len() {
            let cost = left[cut - 1] + right[leaves.len() - cut - 1];
            if cost < best.0 {
                best = (cost, axis, cut);
            }
        }
    }
    let (_, axis, cut) = best;
    sort(leaves, axis);
    leaves.split_at_mut(cut)
}

fn prefix_costs<'a>(leaves: impl Iterator<Item = &'a Leaf>) -> Vec<f32> {
    let mut bounds = Bounds::EMPTY;
    let cost = |(leaf, count): (&Leaf, u32)| {
        bounds = bounds.with(leaf.1);
        bounds.half_area() * count as f32
    };
    leaves.zip(1..).map(cost).collect()
}
