//! Scans and reductions across a wave.

use super::{MIN_WIDTH, Target, Wave, WaveExpand, Waves};
use crate::cube::*;
use crate::memory::ptx;
use crate::op::{Instruction, Monoid, Value, Words};

/// What a scan gives each thread.
#[derive(CubeType)]
pub struct Scanned<T: Value> {
    /// This thread's result.
    pub value: T,
    /// The values of all threads, combined.
    pub total: T,
}

/// Every result of a scan. Compilers drop the ones that go unused.
#[derive(CubeType)]
pub(crate) struct Prefixes {
    /// The first thread gets the identity.
    pub before: Words,
    pub through: Words,
    pub total: Words,
}

impl Target {
    /// Whether one instruction reduces each word of an operand.
    ///
    /// Subgroups have such reductions too, but NVIDIA's Vulkan driver 580 gets them wrong in
    /// groups of 1,000 and 1,024 threads.
    pub(crate) fn reduces(self, op: Monoid) -> bool {
        self.waves == Waves::Warps { reduces: true } && op.instruction.is_some()
    }
}

#[cube]
impl Wave {
    pub(crate) fn reduce_words(&mut self, value: Words, #[comptime] op: Monoid) -> Words {
        if comptime!(self.target.reduces(op)) {
            let mut words = Sequence::new();
            #[unroll]
            for i in 0..op.words {
                words
                    .push(ptx::reduce(value.word(i), comptime!(ptx_name(op.instruction.unwrap()))));
            }
            Words::from_sequence(words)
        } else {
            let through = self.scan_through(value, op);
            self.last_lanes(through)
        }
    }

    pub(crate) fn scan_words(&mut self, value: Words, #[comptime] op: Monoid) -> Prefixes {
        let through = self.scan_through(value, op);
        Prefixes {
            before: self.scan_before(value, through, op),
            through,
            total: self.last_lanes(through),
        }
    }

    /// The inclusive scan.
    pub(crate) fn scan_through(&mut self, value: Words, #[comptime] op: Monoid) -> Words {
        let is_native = comptime!(self.target.waves.is_native());
        if comptime!(is_native && op.instruction == Some(Instruction::Add)) {
            let mut words = Sequence::new();
            #[unroll]
            for i in 0..op.words {
                words.push(plane_inclusive_sum(value.word(i)));
            }
            Words::from_sequence(words)
        } else {
            self.scan_leading(value, comptime!(self.target.widest_wave()), op)
        }
    }

    /// An inclusive scan that is right in the first `lanes` lanes.
    pub(crate) fn scan_leading(
        &mut self,
        value: Words,
        #[comptime] lanes: u32,
        #[comptime] op: Monoid,
    ) -> Words {
        let mut through = value;
        #[unroll]
        for step in 0..comptime!(lanes.next_power_of_two().ilog2()) {
            let distance = comptime!(1u32 << step);
            if comptime!(self.target.waves.is_native() && distance >= MIN_WIDTH) {
                if self.width > distance {
                    through = self.scan_step(through, distance, op);
                }
            } else {
                through = self.scan_step(through, distance, op);
            }
        }
        through
    }

    /// The exclusive scan, from the inclusive one.
    pub(crate) fn scan_before(
        &mut self,
        value: Words,
        through: Words,
        #[comptime] op: Monoid,
    ) -> Words {
        if comptime!(op.instruction == Some(Instruction::Add)) {
            // Only a sum of integers can be undone exactly.
            let mut words = Sequence::new();
            #[unroll]
            for i in 0..op.words {
                words.push(through.word(i) - value.word(i));
            }
            Words::from_sequence(words)
        } else {
            let before = self.shuffle_up(through, 1u32);
            Words::select(self.lane == 0, Monoid::identity(op), before)
        }
    }

    fn last_lanes(&mut self, value: Words) -> Words {
        let last = self.size() - 1;
        self.shuffle_words(value, last)
    }

    fn scan_step(
        &mut self,
        run: Words,
        #[comptime] distance: u32,
        #[comptime] op: Monoid,
    ) -> Words {
        if op.is_monotone {
            // Sklansky's network: the upper half of each block adds the lower half's total. Two
            // neighbours then differ only in their innermost sum, and rounding keeps their order.
            let lower_half = self.lane & comptime!(!(2 * distance - 1)) | comptime!(distance - 1);
            let before = self.shuffle_words(run, lower_half);
            Monoid::prepend(op, self.lane & distance != 0, before, run)
        } else {
            // Kogge and Stone's network.
            let before = self.shuffle_up(run, distance);
            Monoid::prepend(op, self.lane >= distance, before, run)
        }
    }
}

fn ptx_name(instruction: Instruction) -> &'static str {
    match instruction {
        Instruction::Add => "add.u32",
        Instruction::Min => "min.u32",
        Instruction::Max => "max.u32",
        Instruction::SignedMin => "min.s32",
        Instruction::SignedMax => "max.s32",
        Instruction::And => "and.b32",
        Instruction::Or => "or.b32",
        Instruction::Xor => "xor.b32",
    }
}
