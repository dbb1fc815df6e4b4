//! A bit for each of a thread's items: whether it is kept, or starts a segment.

use super::tile::Share;
use crate::cube::*;
use crate::memory::{Registers, View};
use crate::op::numpy::{Ties, canonical};
use crate::op::wide::bits_from;
use crate::op::{Filter, Words};

#[derive(CubeType)]
pub(crate) struct Flags {
    bits: Registers,
    #[cube(comptime)]
    run: u32,
}

#[cube]
impl Flags {
    pub fn none(share: &Share) -> Flags {
        let words = comptime!((share.rows * share.run).div_ceil(32));
        Flags { bits: Registers::new(words, 1usize), run: comptime!(share.run) }
    }

    /// The real items that pass a test.
    pub fn passing(
        share: &Share,
        items: &Registers,
        params: Words,
        #[comptime] filter: Filter,
    ) -> Flags {
        let mut marks = Flags::none(share);
        #[unroll]
        for i in 0..items.len() {
            marks.set(i, Filter::keep(filter, items.get(i), share.index(i), params));
        }
        marks.drop_padding(share);
        marks
    }

    /// The real keys that differ from the key before.
    pub fn run_heads(
        share: &Share,
        keys: &Registers,
        view: &View,
        #[comptime] ties: Ties,
    ) -> Flags {
        let before = share.load_before_runs(view);
        let mut marks = Flags::none(share);
        #[unroll]
        for i in 0..keys.len() {
            let previous = if comptime!(i % share.run == 0) {
                before.get(comptime!(i / share.run))
            } else {
                keys.get(i - 1)
            };
            marks.set(i, !Words::equal(canonical(previous, ties), canonical(keys.get(i), ties)));
        }
        marks.add(0u32, u32::cast_from(share.index(0u32) == 0));
        marks.drop_padding(share);
        marks
    }

    /// The real items whose bit is set in a mask of the whole buffer, which ends in a spare word.
    pub fn masked(share: &Share, mask: &View) -> Flags {
        let run = comptime!(share.run);
        let mut marks = Flags::none(share);
        #[unroll]
        for row in 0..share.rows {
            let index = select(share.is_real(row * run), share.index(row * run), share.first);
            let (low, high) = (mask.get(index / 32), mask.get(index / 32 + 1));
            let bits = bits_from(low.word(0usize), high.word(0usize), index % 32);
            marks.add(row * run, bits % (1u32 << run));
        }
        marks.drop_padding(share);
        marks
    }

    pub fn get(&self, #[comptime] i: u32) -> bool {
        (self.bits.word(i / 32) & (1u32 << (i % 32))) != 0
    }

    /// The bits of one run of neighbours, the first lowest.
    pub fn of_run(&self, #[comptime] row: u32) -> u32 {
        let run = comptime!(self.run);
        (self.bits.word(row * run / 32) >> (row * run % 32)) & ((1u32 << run) - 1)
    }

    fn set(&mut self, #[comptime] i: u32, is_marked: bool) {
        let bits = self.bits.word(i / 32) | select(is_marked, 1u32 << (i % 32), 0u32);
        self.bits.set_word(i / 32, bits);
    }

    fn add(&mut self, #[comptime] first: u32, more: u32) {
        let bits = self.bits.word(first / 32) | (more << (first % 32));
        self.bits.set_word(first / 32, bits);
    }

    fn drop_padding(&mut self, share: &Share) {
        if !share.is_full() {
            #[unroll]
            for i in 0..comptime!(share.rows * share.run) {
                let others = select(share.is_real(i), u32::MAX, !(1u32 << (i % 32)));
                let bits = self.bits.word(i / 32) & others;
                self.bits.set_word(i / 32, bits);
            }
        }
    }
}
