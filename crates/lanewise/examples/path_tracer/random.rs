//! Random numbers and noise, which depend on their arguments alone and so not on the order of work.

use lanewise::{math::*, prelude::*};
use std::f32::consts::TAU;

/// One step of a PCG generator, with its output permutation.
#[cube]
pub fn hash(word: u32) -> u32 {
    let state = word.wrapping_mul(747_796_405).wrapping_add(2_891_336_453);
    let mixed = ((state >> ((state >> 28) + 4)) ^ state).wrapping_mul(277_803_737);
    (mixed >> 22) ^ mixed
}

#[derive(Clone, Copy, CubeType)]
pub struct Random {
    state: u32,
}

#[cube]
impl Random {
    pub fn new(pixel: u32, sample: u32, bounce: u32) -> Random {
        Random { state: hash(pixel ^ hash(sample ^ hash(bounce))) }
    }

    /// From 0 up to 1.
    pub fn number(&mut self) -> f32 {
        self.state = hash(self.state);
        (self.state >> 8) as f32 / 16_777_216.0
    }

    /// Uniform over the unit sphere.
    pub fn direction(&mut self) -> Vec3 {
        let (z, angle) = (1.0 - 2.0 * self.number(), TAU * self.number());
        let radius = (1.0 - z * z).max(0.0).sqrt();
        vec3(radius * angle.cos(), radius * angle.sin(), z)
    }
}

/// A number from -1 to 1 for each point of a lattice.
#[cube]
pub fn lattice(point: IVec3) -> f32 {
    let word = hash(point.x as u32 ^ hash(point.y as u32 ^ hash(point.z as u32)));
    (word >> 8) as f32 / 8_388_608.0 - 1.0
}

/// Value noise: a smooth blend of the eight nearest numbers of the lattice.
#[cube]
pub fn noise(point: Vec3) -> f32 {
    let (cell, within) = (point.floor().as_ivec3(), point - point.floor());
    let far = within * within * (3.0 - 2.0 * within);
    let mut sum = 0.0;
    #[unroll]
    for corner in 0..8 {
        let offset = ivec3(corner & 1, (corner >> 1) & 1, corner >> 2);
        let weights = (1.0 - offset.as_vec3() - far).abs();
        sum += weights.x * weights.y * weights.z * lattice(cell + offset);
    }
    sum
}

/// Octaves of noise, each twice as fine and half as strong as the last.
#[cube]
pub fn fractal_noise(point: Vec3, octaves: u32) -> f32 {
    let (mut sum, mut frequency) = (0.0, 1.0);
    for _ in 0..octaves {
        sum += noise(point * frequency) / frequency;
        frequency *= 2.0;
    }
    sum
}
