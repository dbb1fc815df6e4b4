//! The merges of a bitonic sort with every comparison inside a thread.
//!
//! A thread's registers span a window of the bits of a position. The tile passes through shared
//! memory to slide that window down a merge's strides, so one pass serves several strides, and a
//! comparison is made once and not by both of two threads.

#![allow(clippy::needless_range_loop, reason = "CubeCL unrolls ranges, not iterators")]

use super::bitonic::{Network, compare};
use super::{Wave, WaveExpand};
use crate::cube::*;
use crate::memory::Registers;
use crate::op::Words;
use crate::wave::Target;

/// Which bits of a position a thread's registers span.
#[derive(Clone, Copy)]
struct Window {
    lowest_bit: u32,
    bits: u32,
    /// Whether the upper half of the registers hold the mirror images of the lower half.
    mirrored: bool,
}

impl Window {
    /// The bits that register `i` flips in the position of register 0.
    fn offset(self, i: u32) -> u32 {
        let is_image = self.mirrored && i >> (self.bits - 1) == 1;
        i << self.lowest_bit | if is_image { (1 << self.lowest_bit) - 1 } else { 0 }
    }
}

/// Each window of the merges, with the number of strides that it serves.
fn schedule(bits: u32, threads: u32) -> Vec<(Window, u32)> {
    let merge = move |run_bits: u32| {
        (1..=run_bits).rev().step_by(bits as usize).map(move |top| {
            let lowest_bit = top.saturating_sub(bits);
            (Window { lowest_bit, bits, mirrored: top == run_bits }, top - lowest_bit)
        })
    };
    (bits + 1..=bits + threads.ilog2()).flat_map(merge).collect()
}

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
        sorted: &mut Registers,
        count: u32,
        #[comptime] network: Network,
    ) {
        let len = sorted.len();
        let bits = comptime!(len.ilog2());
        let mut items = sorted.straight_line();
        let mut slots = self.slots(comptime!(Window { lowest_bit: 0, bits, mirrored: false }));
        let steps = comptime!(schedule(bits, self.target.threads));
        #[unroll]
        for step in 0..comptime!(steps.len()) {
            let window = comptime!(steps[step].0);
            let strides = comptime!(steps[step].1);
            self.transpose(&mut items, &mut slots, window);
            let first = self.first_position(window);
            #[unroll]
            for done in 0..strides {
                let mask = comptime!(if window.mirrored && done == 0 {
                    len - 1
                } else {
                    1 << (strides - 1 - done)
                });
                #[unroll]
                for low in 0..len {
                    if comptime!(low < low ^ mask) {
                        let high = if network.is_partial {
                            first ^ window.offset(low ^ mask)
                        } else {
                            first
                        };
                        compare(&mut items, low, low ^ mask, high, count, network);
                    }
                }
            }
        }
        sorted.copy_from(&items, 0usize);
        // The tile is read before it is used again.
        sync_cube();
    }

    /// Trades the items, which came from `slots`, for those of another window.
    fn transpose(
        &mut self,
        items: &mut Registers,
        slots: &mut Registers,
        #[comptime] window: Window,
    ) {
        let len = items.len();
        let words = items.item_words();
        let plane = comptime!(self.target.threads * len);
        self.tile.reserve(comptime!(plane as usize * words));
        // A thread writes only the slots that it read last, so that needs no barrier.
        #[unroll]
        for word in 0..comptime!(len * words as u32) {
            let slot = slots.word(comptime!(word / words as u32));
            self.tile.store(
                slot,
                comptime!(word % words as u32 * plane),
                Words::one(items.word(word)),
            );
        }
        // The tile is whole before it is read.
        sync_cube();
        slots.copy_from(&self.slots(window), 0usize);
        #[unroll]
        for word in 0..comptime!(len * words as u32) {
            let slot = slots.word(comptime!(word / words as u32));
            items.set_word(word, self.tile.get_past(slot, comptime!(word % words as u32 * plane)));
        }
    }

    /// The position of this thread's register 0.
    fn first_position(&self, #[comptime] window: Window) -> u32 {
        let thread = self.thread();
        let below = thread & comptime!((1u32 << window.lowest_bit) - 1);
        ((thread ^ below) << window.bits) | below
    }

    /// The slot in the tile of each of this thread's registers.
    fn slots(&self, #[comptime] window: Window) -> Registers {
        let first = swizzle(self.first_position(window), window.bits);
        let mut slots = Sequence::new();
        #[unroll]
        for i in 0..comptime!(1u32 << window.bits) {
            slots.push(first ^ comptime!(swizzle(window.offset(i), window.bits)));
        }
        Registers::of_values(slots, 1usize)
    }
}

/// An XOR swizzle against bank conflicts, in every window. `swizzle(a ^ b)` is
/// `swizzle(a) ^ swizzle(b)`, so each register's part of a slot is a compile-time constant.
#[cube]
fn swizzle(position: u32, #[comptime] bits: u32) -> u32 {
    position ^ ((position >> bits) & 31)
}
