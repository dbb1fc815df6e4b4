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
        let in_wave = if comptime!(self.wave.target.reduces(op)) {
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
        let half = self.take_half(comptime!(target.max_waves() as usize * op.words));
        if self.index + 1 == min(valid, (wave + 1) * width) {
            self.totals.store(half + wave * words, 0u32, in_wave);
        }
        // Every wave's total is written before any is read.
        sync_cube();

        let mut earlier = Monoid::identity(op);
        let mut total = Monoid::identity(op);
        let waves = self.waves_covering(valid);
        let expected = comptime!(target.threads.div_ceil(target.waves.expected_width()));
        // A serial fold of the totals beats a wave scan only if they are few and the compiler knows
        // the width. A monotone scan always folds, so that each wave starts from exactly the sum
        // that the one before it ends on.
        let folds = comptime!(
            op.is_monotone
                || target.waves.is_emulated()
                || (target.waves.is_ptx() && expected <= 8 && !target.reduces(op))
        );
        if folds {
            self.fold_totals(half, waves, &mut earlier, &mut total, op);
        } else if self.wave_count() <= min(width, expected) && self.size() & (width - 1) == 0 {
            // Each lane takes one wave's total.
            let read = self.totals.load(half + min(lane, waves - 1) * words, 0u32, op.words);
            if comptime!(target.reduces(op)) {
                total = self.wave.reduce_words(Words::select(lane < waves, read, total), op);
                earlier = self.wave.reduce_words(Words::select(lane < wave, read, earlier), op);
            } else {
                let through = self.wave.scan_leading(read, expected, op);
                total = self.wave.shuffle_words(through, waves - 1);
                let previous = self.wave.shuffle_words(through, wave - min(wave, 1u32));
                earlier = Words::select(wave > 0, previous, earlier);
            }
        } else {
            self.fold_totals(half, waves, &mut earlier, &mut total, op);
        }
        (earlier, total)
    }

    /// Each thread folds the totals in order, noting the fold as it reaches its own wave.
    fn fold_totals(
        &self,
        half: u32,
        waves: u32,
        earlier: &mut Words,
        total: &mut Words,
        #[comptime] op: Monoid,
    ) {
        let target = comptime!(self.wave.target);
        let unrolled = comptime!(!target.waves.is_native() && target.max_waves() <= 8);
        let end = if unrolled { comptime!(target.max_waves()).runtime() } else { waves };
        *total = self.totals.load(half, 0u32, op.words);
        #[unroll(unrolled)]
        for other in 1..end {
            *earlier = Words::select(self.wave.id == other, *total, *earlier);
            let next = self.totals.load(half + other * comptime!(op.words as u32), 0u32, op.words);
            *total = Monoid::append(op, *total, waves > other, next);
        }
    }
}
