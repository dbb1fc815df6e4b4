//! Scans and reductions of one item a thread: first within waves, then across their totals.

use super::{Group, GroupExpand};
use crate::cube::*;
use crate::op::{Monoid, Words};
use crate::wave::Prefixes;

#[cube]
impl Group {
    pub(crate) fn reduce_words(&mut self, value: Words, #[comptime] op: Monoid) -> Words {
        self.reduce_leading(value, self.size(), op)
    }

    /// The values of the first `valid` threads combined; there is at least one.
    pub(crate) fn reduce_leading(
        &mut self,
        value: Words,
        valid: u32,
        #[comptime] op: Monoid,
    ) -> Words {
        let in_wave = if comptime!(self.wave.target.waves.reduces(op)) {
            self.wave
                .reduce_words(Words::select(self.index < valid, value, Monoid::identity(op)), op)
        } else {
            self.wave.scan_through(value, op)
        };
        self.across_waves(in_wave, valid, op).1
    }

    pub(crate) fn scan_words(&mut self, value: Words, #[comptime] op: Monoid) -> Prefixes {
        let through = self.wave.scan_through(value, op);
        let before = self.wave.scan_before(value, through, op);
        let (earlier_waves, total) = self.across_waves(through, self.size(), op);
        let follows = self.wave.id > 0;
        Prefixes {
            before: Words::select(
                self.wave.lane > 0,
                Monoid::prepend(op, follows, earlier_waves, before),
                earlier_waves,
            ),
            through: Monoid::prepend(op, follows, earlier_waves, through),
            total,
        }
    }

    /// The totals of the waves before this one combined, and of all. `in_wave` must be its wave's
    /// total in the last of the wave's threads that is among the first `valid`.
    pub(super) fn across_waves(
        &mut self,
        in_wave: Words,
        valid: u32,
        #[comptime] op: Monoid,
    ) -> (Words, Words) {
        let target = comptime!(self.wave.target);
        let words = comptime!(op.words as u32);
        let (lane, wave, width) = (self.wave.lane, self.wave.id, self.wave.width);
        let half = self.take_half(comptime!(target.most_waves() as usize * op.words));
        if self.index + 1 == min(valid, (wave + 1) * width) {
            self.totals.store(half + wave * words, 0u32, in_wave);
        }
        sync_cube();

        let identity = Monoid::identity(op);
        if comptime!(target.waves.is_ptx() && target.waves.reduces(op) && target.has_full_waves()) {
            // Each lane takes one wave's total.
            let read = self.totals.load(
                half + min(lane, comptime!(target.most_waves() - 1)) * words,
                0u32,
                op.words,
            );
            let total =
                self.wave.reduce_words(Words::select(lane * width < valid, read, identity), op);
            (self.wave.reduce_words(Words::select(lane < wave, read, identity), op), total)
        } else {
            // Each thread folds the totals in order, noting the fold as it reaches its own wave.
            let mut total = self.totals.load(half, 0u32, op.words);
            let mut earlier = identity;
            let unrolled = comptime!(!target.waves.is_native() && target.most_waves() <= 32);
            let waves = if unrolled {
                comptime!(target.most_waves()).runtime()
            } else {
                (valid - 1) / width + 1
            };
            #[unroll(unrolled)]
            for other in 1..waves {
                earlier = Words::select(wave == other, total, earlier);
                let next = self.totals.load(half + other * words, 0u32, op.words);
                total = Monoid::append(op, total, width * other < valid, next);
            }
            (earlier, total)
        }
    }
}
