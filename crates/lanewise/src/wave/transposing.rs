//! The merges of a bitonic sort with every comparison inside a thread.
//!
//! A thread's registers span a window of the bits of a position. The tile passes through shared
//! memory to slide that window down a merge's strides, so one pass serves several strides, and a
//! comparison is made once and not by both of two threads.

use super::bitonic::{Network, compare};
use super::{Wave, WaveExpand};
use crate::cube::*;
use crate::memory::Registers;
use crate::op::Words;
use crate::wave::Target;

/// With fewer items a thread, a pass serves too few strides to beat shuffles.
pub(super) fn suits(target: Target, len: u32, item_words: usize) -> bool {
    let is_regular = target.threads.is_power_of_two() && len.is_power_of_two();
    is_regular && len >= 8 && target.threads * len * item_words as u32 <= target.tile_budget()
}

#[cube]
impl Wave {
    /// Merges the sorted items of each thread of the group into one run.
    pub(super) fn merge_by_transposing(
        &mut self,
        items: &mut Registers,
        count: u32,
        #[comptime] network: Network,
    ) {
        let len = items.len();
        let bits = comptime!(len.ilog2());
        let mut slots = swizzled(&self.positions(0u32, len, false));
        for run_bits in bits + 1..comptime!(bits + 1 + self.target.threads.ilog2()) {
            // The first window of a merge holds each item of a run's lower half with its mirror image.
            let mut lowest_bit = run_bits - bits;
            let positions = self.positions(lowest_bit, len, true);
            self.transpose(items, &mut slots, &positions);
            compare_at(items, &positions, comptime!(len - 1), count, network);
            #[unroll]
            for done in 1..bits {
                compare_at(items, &positions, comptime!(len >> (done + 1)), count, network);
            }
            while lowest_bit > 0 {
                let strides = min(lowest_bit, bits);
                lowest_bit -= strides;
                let positions = self.positions(lowest_bit, len, false);
                self.transpose(items, &mut slots, &positions);
                #[unroll]
                for done in 0..bits {
                    if strides >= bits - done {
                        compare_at(items, &positions, comptime!(len >> (done + 1)), count, network);
                    }
                }
            }
        }
        // The tile is read before it is used again.
        sync_cube();
    }

    /// The position of each of this thread's registers, when they span the bits from `lowest_bit` up.
    fn positions(
        &self,
        lowest_bit: u32,
        #[comptime] len: u32,
        #[comptime] mirrored: bool,
    ) -> Positions {
        let below = (1u32 << lowest_bit) - 1;
        let thread = self.thread();
        let mut flips = Sequence::new();
        #[unroll]
        for bit in 0..comptime!(len.ilog2()) {
            let flip = comptime!(1u32 << bit) << lowest_bit;
            flips.push(if comptime!(mirrored && 2 << bit == len) { flip | below } else { flip });
        }
        Positions {
            first: ((thread & !below) << comptime!(len.ilog2())) | (thread & below),
            flips: Words::from_sequence(flips),
        }
    }

    /// Trades the items, which came from `slots`, for those at the given positions.
    fn transpose(&mut self, items: &mut Registers, slots: &mut Registers, positions: &Positions) {
        let len = items.len();
        let words = items.item_words();
        let plane = comptime!(self.target.threads * len);
        self.tile.reserve(comptime!(plane as usize * words));
        // A thread writes only the slots that it read last, so that needs no barrier.
        #[unroll]
        for word in 0..comptime!(len * words as u32) {
            let slot = slots.word(comptime!(word / words as u32)) % plane;
            self.tile.store(
                slot,
                comptime!(word % words as u32 * plane),
                Words::one(items.word(word)),
            );
        }
        // The tile is whole before it is read.
        sync_cube();
        slots.copy_from(&swizzled(positions), 0usize);
        #[unroll]
        for word in 0..comptime!(len * words as u32) {
            let slot = slots.word(comptime!(word / words as u32)) % plane;
            items.set_word(word, self.tile.get_past(slot, comptime!(word % words as u32 * plane)));
        }
    }
}

/// The position of register 0, and the bits of it that each bit of a register's number flips.
#[derive(CubeType)]
struct Positions {
    first: u32,
    flips: Words,
}

#[cube]
impl Positions {
    fn all(&self) -> Registers {
        let bits = self.flips.len();
        let mut all = Registers::new(comptime!(1u32 << bits), 1usize);
        all.set_word(0u32, self.first);
        #[unroll]
        for i in 1..comptime!(1u32 << bits) {
            let position = all.word(comptime!(i & (i - 1)))
                ^ self.flips.word(comptime!(i.trailing_zeros() as usize));
            all.set_word(i, position);
        }
        all
    }
}

/// Slots that spread the lanes over the banks in every window. The mapping distributes over `^`.
#[cube]
fn swizzled(positions: &Positions) -> Registers {
    let bits = positions.flips.len();
    let mut flips = Sequence::new();
    #[unroll]
    for bit in 0..bits {
        flips.push(swizzle(positions.flips.word(bit), bits));
    }
    Positions { first: swizzle(positions.first, bits), flips: Words::from_sequence(flips) }.all()
}

#[cube]
fn swizzle(position: u32, #[comptime] bits: usize) -> u32 {
    position ^ ((position >> comptime!(bits as u32)) & 31)
}

/// Compares the registers whose numbers differ by the bits of `mask`.
#[cube]
fn compare_at(
    items: &mut Registers,
    positions: &Positions,
    #[comptime] mask: u32,
    count: u32,
    #[comptime] network: Network,
) {
    let all = positions.all();
    #[unroll]
    for low in 0..items.len() {
        if comptime!(low < low ^ mask) {
            compare(items, low, low ^ mask, all.word(low ^ mask) < count, network);
        }
    }
}
