//! Seeded, generated programs. Each is compiled twice from one text: by rustc alone, and as a kernel.
//!
//! `LANEWISE_SEED` and `LANEWISE_PROGRAMS` set the seed and the number of programs, at build time.

#![allow(missing_docs, reason = "CubeCL generates undocumented twins")]

use lanewise::math::IVec2;
use lanewise::prelude::*;

/// What a program takes and gives.
#[item]
#[derive(Debug)]
pub struct Values {
    pub a: u32,
    pub b: u32,
    pub c: i32,
    pub x: f32,
    pub y: f32,
}

#[item]
struct Pair {
    low: u32,
    high: u32,
}

#[item]
struct Nest {
    pair: Pair,
    count: i32,
    weight: f32,
    words: [u32; 3],
}

#[cube]
impl std::ops::Sub for Pair {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { low: self.high.wrapping_sub(other.low), high: self.low.wrapping_sub(other.high) }
    }
}

#[cube]
impl std::ops::Mul<Pair> for u32 {
    type Output = Pair;

    fn mul(self, mut pair: Pair) -> Pair {
        pair.low = pair.low.wrapping_mul(self);
        pair
    }
}

type Buffers = (Read<Values>, Write<Values>);

/// One program in its three forms.
pub struct Program {
    pub source: &'static str,
    /// Whether it computes with 64-bit numbers.
    pub is_wide: bool,
    pub on_host: fn(Values) -> Values,
    /// A launch for so many inputs, which gives an output for each.
    pub launch: fn(usize) -> Launch<Buffers>,
}

include!(concat!(env!("OUT_DIR"), "/programs.rs"));
