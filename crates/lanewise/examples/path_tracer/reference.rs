//! A whole path in one loop, to check the graph against.

use super::path::{View, bounce, cast, escape};
use super::scene::{World, WorldExpand};
use lanewise::{math::*, prelude::*};

/// The light that one path brings to a pixel.
#[cube]
pub fn follow<W: World>(world: &W, view: View, pixel: u32) -> Vec3 {
    let (mut ray, mut round) = (view.ray(pixel), 0);
    loop {
        let (is_hit, hit) = cast::<W>(world, ray);
        if !is_hit {
            return escape(ray);
        }
        let (sphere, material) = (world.sphere(hit.sphere), world.material(hit.sphere));
        let (goes_on, next) = bounce(hit.ray, sphere, material, view.sample, round);
        if !goes_on {
            return next.weight;
        }
        (ray, round) = (next, round + 1);
    }
}

/// Counts the paths that two renderings disagree on.
#[derive(Default)]
pub struct Comparison {
    pub paths: usize,
    pub diverged: usize,
}

impl Comparison {
    pub fn add(&mut self, one: Vec3, other: Vec3) {
        let agrees = one.distance(other) <= 0.01 * (0.1 + one.length().min(other.length()));
        self.paths += 1;
        self.diverged += usize::from(!agrees);
    }

    /// Each bounce off a small sphere magnifies rounding, so a few long paths end elsewhere.
    pub fn passes(&self) -> bool {
        self.diverged <= self.paths.div_ceil(100)
    }
}
