//! Seeded inputs.

use clap::ValueEnum;
use rayon::prelude::*;

/// How the items are distributed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Data {
    Uniform,
    Below65536,
    FewDistinct,
    AllEqual,
    Sorted,
}

/// SplitMix64, so that each item depends on its index alone.
fn random(seed: u64, index: u64) -> u64 {
    let mut z = seed.wrapping_add((index + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}

impl Data {
    pub fn name(self) -> String {
        self.to_possible_value().expect("none is skipped").get_name().into()
    }

    /// `n` items of one or two words, as words.
    pub fn generate(self, seed: u64, n: usize, item_words: usize) -> Vec<u32> {
        let item = |index: u64| match self {
            Self::Uniform => random(seed, index),
            Self::Below65536 => random(seed, index) & 0xffff,
            Self::FewDistinct => random(!seed, random(seed, index) % 16),
            Self::AllEqual => random(seed, 0),
            Self::Sorted => index * ((u64::MAX >> (64 - 32 * item_words)) / n as u64),
        };
        let word = |at: usize| (item((at / item_words) as u64) >> (32 * (at % item_words))) as u32;
        (0..n * item_words).into_par_iter().map(word).collect()
    }
}
