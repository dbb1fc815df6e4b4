//! The inputs of one call in the matrix, and what the CPU makes of them.

use crate::harness::*;
use lanewise::reference::{self, gather, positions, segments};

pub struct Data {
    pub len: usize,
    /// Random, with many equal ones, or ascending.
    pub words: Vec<u32>,
    pub indices: Vec<u32>,
    /// Segments that cover the words.
    pub offsets: Vec<u32>,
}

impl Data {
    pub fn new(len: usize, round: usize) -> Self {
        let mut words = random::<u32>(round, len);
        match round % 5 {
            1 => words.iter_mut().for_each(|word| *word = (*word % 19).wrapping_mul(0x9e37_79b1)),
            3 => words.sort(),
            _ => {}
        }
        Self { len, words, indices: indices(len), offsets: offsets(len, round / 2) }
    }

    pub fn each(&self, make: impl Fn(u32) -> u32) -> Vec<u32> {
        self.words.iter().copied().map(make).collect()
    }

    /// The words at some positions.
    pub fn at(&self, positions: &[u32]) -> Vec<u32> {
        gather(&self.words, positions)
    }

    /// The positions of the odd words, or of the even ones.
    pub fn with_parity(&self, parity: u32) -> Vec<u32> {
        positions(&self.words, |word, _| word % 2 == parity)
    }

    pub fn whole(&self) -> [u32; 2] {
        [0, self.len as u32]
    }

    pub fn sums(&self, offsets: &[u32]) -> Vec<u32> {
        segments(offsets)
            .map(|range| reference::reduce(&self.words[range], 0, u32::wrapping_add))
            .collect()
    }

    pub fn scans(&self, offsets: &[u32]) -> Vec<u32> {
        segments(offsets)
            .flat_map(|range| reference::inclusive_scan(&self.words[range], u32::wrapping_add))
            .collect()
    }

    /// The stable order of each segment by the words' bits from `shift` up.
    pub fn order(&self, offsets: &[u32], shift: u32) -> Vec<u32> {
        let mut order = self.indices.clone();
        segments(offsets).for_each(|range| {
            order[range].sort_by_key(|&index| self.words[index as usize] >> shift)
        });
        order
    }

    pub fn sorted(&self, offsets: &[u32]) -> Vec<u32> {
        self.at(&self.order(offsets, 0))
    }

    /// A key for each word: the start of its segment.
    pub fn keys(&self) -> Vec<u32> {
        segments(&self.offsets).flat_map(|range| vec![range.start as u32; range.len()]).collect()
    }

    /// The offsets of the segments that are not empty.
    pub fn runs(&self) -> Vec<u32> {
        reference::runs(&self.keys())
    }

    pub fn run_keys(&self) -> Vec<u32> {
        self.runs().split_last().unwrap().1.into()
    }

    pub fn run_lengths(&self) -> Vec<u32> {
        segments(&self.runs()).map(|range| range.len() as u32).collect()
    }

    /// Each word, as often as its low two bits say.
    pub fn repeated(&self) -> Vec<u32> {
        self.words.iter().flat_map(|&word| vec![word; word as usize % 4]).collect()
    }

    /// For each word, how many are less.
    pub fn ranks(&self) -> Vec<u32> {
        let sorted = self.sorted(&self.whole());
        self.each(|word| sorted.partition_point(|&other| other < word) as u32)
    }

    /// The sorted words of a half.
    pub fn half(&self, which: usize) -> Vec<u32> {
        let mut half = [&self.words[..self.len / 2], &self.words[self.len / 2..]][which].to_vec();
        half.sort();
        half
    }
}
