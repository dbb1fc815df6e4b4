//! Seeded inputs.

use clap::ValueEnum;
use rayon::prelude::*;
use std::f64::consts::TAU;

/// How the items are distributed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Data {
    Uniform,
    Below65536,
    NormalF32,
    /// Distances from a camera to points on 64 spheres
    DepthF32,
    /// Those distances, below the number of the point's 16-pixel tile on a 1080p screen
    TileDepthU64,
    /// Those points' Morton codes
    Morton,
    /// Ranks up to the count, each about as common as its inverse
    Zipf,
    /// 16 values
    FewDistinct,
    /// Three random words ANDed
    And3,
    AllEqual,
    Sorted,
    Reversed,
    /// Sorted, with one item in 100 random
    NearlySorted,
    /// A range of 2^20, with one item in 10,000 random
    Outliers,
    /// A key for each 16-pixel tile of a 1080p screen that a splat covers: the tile above the depth
    SplatTiles,
    /// Log-normal depths
    SplatDepths,
    /// Cells of a grid of 128^3, filled evenly to a height of 40
    ParticleCells,
    /// Source above target, in an R-MAT graph of 2^20 vertices
    GraphEdges,
    /// Times of events that come in bursts, each logged up to a thousand events late
    Timestamps,
    /// Log-normal prices, most of them ending in 99 cents
    PricesF32,
    /// Ids from a vocabulary of about 150,000, each about as common as its inverse
    TokenIds,
}

/// SplitMix64, so that each item depends on its index alone.
fn random(seed: u64, index: u64) -> u64 {
    let mut z = seed.wrapping_add(index.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}

/// One of the numbers between 0 and 1 that some random bits lead to.
fn fraction(bits: u64, which: u64) -> f64 {
    ((random(bits, which) >> 11) as f64 + 0.5) / (1u64 << 53) as f64
}

/// A standard normal number, by Box and Muller's method, from two of those fractions.
fn normal(bits: u64, which: u64) -> f64 {
    (-2.0 * fraction(bits, 2 * which).ln()).sqrt() * (TAU * fraction(bits, 2 * which + 1)).cos()
}

fn splat_depth(bits: u64) -> u64 {
    ((0.3 + 3.0 * (0.9 * normal(bits, 0)).exp()) as f32).to_bits().into()
}

/// A splat covers a square of tiles, with a side that follows a power law. Most lie near the centre.
fn splat_keys(bits: u64) -> impl Iterator<Item = u64> {
    let corner =
        |which, tiles: f64| ((0.5 + 0.2 * normal(bits, which)).clamp(0.0, 0.96) * tiles) as u64;
    let (left, top, depth) = (corner(1, 120.0), corner(2, 68.0), splat_depth(bits));
    let side = ((1.4 * fraction(bits, 6).powf(-0.36)) as u64).min(40);
    (0..side * side)
        .map(move |i| ((top + i / side).min(67) * 120 + (left + i % side).min(119)) << 32 | depth)
}

/// Each bit of the two vertices picks a quarter of the adjacency matrix, with Graph500's odds.
fn graph_edge(bits: u64) -> u64 {
    let quarter = |bit| match fraction(bits, bit) {
        ..0.57 => 0,
        ..0.76 => 1,
        ..0.95 => 1 << 20,
        _ => 1 << 20 | 1,
    };
    (0..20).map(|bit| quarter(bit) << bit).sum()
}

/// Nanoseconds since 1970 in 64 bits, and microseconds in 32. The rate of events swings tenfold.
fn timestamp(event: u64, key_bits: u32) -> u64 {
    let microseconds = 11.0 * event as f64 + 9e4 * (event as f64 / 1e4).sin();
    match key_bits {
        64 => 1_800_000_000_000_000_000 + (1e3 * microseconds) as u64,
        _ => microseconds as u64,
    }
}

fn price(bits: u64) -> u64 {
    let price = 30.0 * (1.2 * normal(bits, 0)).exp();
    let price =
        if fraction(bits, 2) < 0.7 { price.floor() + 0.99 } else { (100.0 * price).ceil() / 100.0 };
    (price as f32).to_bits().into()
}

/// A point within the unit cube.
fn point_on_spheres(seed: u64, bits: u64) -> [f64; 3] {
    let sphere = random(!seed, bits % 64);
    let radius = 0.02 + 0.13 * fraction(sphere, 3);
    let (height, (sine, cosine)) =
        (2.0 * fraction(bits, 0) - 1.0, (TAU * fraction(bits, 1)).sin_cos());
    let ring = (1.0 - height * height).sqrt();
    let direction = [ring * cosine, ring * sine, height];
    [0, 1, 2].map(|axis| 0.15 + 0.7 * fraction(sphere, axis as u64) + radius * direction[axis])
}

/// The camera looks along z from before the cube.
fn tile_and_depth([x, y, z]: [f64; 3]) -> u64 {
    let (x, y, z) = (x - 0.5, y - 0.5, z + 0.3);
    let tile =
        |offset: f64, tiles: f64| ((offset / z / 1.6 + 0.5) * tiles).clamp(0.0, tiles - 1.0) as u64;
    let depth = 20.0 * (x * x + y * y + z * z).sqrt() as f32;
    (tile(y, 68.0) * 120 + tile(x, 120.0)) << 32 | u64::from(depth.to_bits())
}

fn morton(point: [f64; 3], key_bits: u32) -> u64 {
    let cell = point.map(|coordinate| (coordinate * f64::from(1 << (key_bits / 3))) as u64);
    (0..key_bits / 3 * 3).map(|bit| (cell[bit as usize % 3] >> (bit / 3) & 1) << bit).sum()
}

impl Data {
    pub fn name(self) -> String {
        self.to_possible_value().expect("none is skipped").get_name().into()
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::NormalF32 | Self::DepthF32 | Self::SplatDepths | Self::PricesF32)
    }

    pub fn suits(self, item_words: usize) -> bool {
        let is_wide = matches!(self, Self::TileDepthU64 | Self::SplatTiles | Self::GraphEdges);
        if item_words == 1 { !is_wide } else { !self.is_float() }
    }

    /// `n` items of one or two words, as words.
    pub fn generate(self, seed: u64, n: usize, item_words: usize) -> Vec<u32> {
        let key_bits = 32 * item_words as u32;
        let step = (u64::MAX >> (64 - key_bits)) / n as u64;
        // Splats differ in their numbers of keys, so those cannot be made by index.
        let splats = (0..).flat_map(|splat| splat_keys(random(seed, splat)));
        let splats = Vec::from_iter(splats.take(if self == Self::SplatTiles { n } else { 0 }));
        let item = |index: u64| {
            let bits = random(seed, index);
            match self {
                Self::Uniform => bits,
                Self::Below65536 => bits & 0xffff,
                Self::NormalF32 => (normal(bits, 0) as f32).to_bits().into(),
                Self::DepthF32 | Self::TileDepthU64 => tile_and_depth(point_on_spheres(seed, bits)),
                Self::Morton => morton(point_on_spheres(seed, bits), key_bits),
                Self::Zipf => (n as f64).powf(fraction(bits, 0)) as u64,
                Self::FewDistinct => random(!seed, bits % 16),
                Self::And3 => bits & random(bits, 0) & random(bits, 1),
                Self::AllEqual => random(seed, 0),
                Self::Reversed => (n as u64 - 1 - index) * step,
                Self::NearlySorted if bits % 100 == 0 => random(bits, 0),
                Self::Sorted | Self::NearlySorted => index * step,
                Self::Outliers if bits % 10_000 == 0 => random(bits, 0),
                Self::Outliers => 0x1234_5678 + (bits >> 44),
                Self::SplatTiles => splats[index as usize],
                Self::SplatDepths => splat_depth(bits),
                Self::ParticleCells => bits & (127 << 14 | 127) | ((bits >> 32) % 40) << 7,
                Self::GraphEdges => graph_edge(bits),
                Self::Timestamps => timestamp(index.saturating_sub(bits % 1000), key_bits),
                Self::PricesF32 => price(bits),
                Self::TokenIds => (11.9 * fraction(bits, 0)).exp() as u64,
            }
        };
        let mut words = vec![0; n * item_words];
        words.par_chunks_mut(item_words).enumerate().for_each(|(index, words)| {
            let item = item(index as u64);
            words.copy_from_slice(&[item as u32, (item >> 32) as u32][..item_words]);
        });
        words
    }
}

/// The lengths of segments or runs.
#[derive(Clone, Copy)]
pub enum Lengths {
    All(usize),
    /// The share of lengths above `len` is `1 / len`.
    PowerLaw,
    /// One with half of the items, and then one for each of the rest.
    HalfAndOnes,
}

impl Lengths {
    /// Those that cover `n` items.
    pub fn offsets(self, n: usize) -> Vec<u32> {
        let len = |index| match self {
            Self::All(len) => len,
            Self::HalfAndOnes if index == 1 => n.div_ceil(2),
            Self::HalfAndOnes => 1,
            Self::PowerLaw => fraction(index, 0).recip() as usize,
        };
        let mut offsets = vec![0];
        while let Some(&last) = offsets.last().filter(|&&last| (last as usize) < n) {
            offsets.push(n.min(last as usize + len(offsets.len() as u64)) as u32);
        }
        offsets
    }
}
