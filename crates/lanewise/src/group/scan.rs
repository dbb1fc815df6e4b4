//! Scans and reductions of one item a thread.

use super::{Group, GroupExpand};
use crate::cube::*;
use crate::op::{Item, Monoid, Operator, Sum, Words};

/// What a scan across a group gives each thread.
#[derive(CubeType)]
pub struct Scanned<T: CubeType> {
    /// The values of the threads before this one, combined. Thread 0 gets the identity.
    pub before: T,
    /// The values of all threads, combined.
    pub total: T,
}

#[cube]
impl Group {
    /// The values of all threads combined, in thread order. Every thread gets the result.
    pub fn reduce<T: Item, O: Operator<T>>(&mut self, value: T) -> T {
        self.exclusive_scan::<T, O>(value).total
    }

    /// The values of this thread and the threads before it, combined.
    pub fn inclusive_scan<T: Item, O: Operator<T>>(&mut self, value: T) -> T {
        let before = Words::of::<T>(self.exclusive_scan::<T, O>(value).before);
        let op = comptime!(Monoid::of::<T, O>());
        let own = Monoid::admit(op, Words::of::<T>(value));
        Monoid::prepend(op, self.index > 0, before, own).item::<T>()
    }

    /// The values of the threads before this one combined, and the total.
    pub fn exclusive_scan<T: Item, O: Operator<T>>(&mut self, value: T) -> Scanned<T> {
        let op = comptime!(Monoid::of::<T, O>());
        let value = Monoid::admit(op, Words::of::<T>(value));
        let all = comptime!(self.threads).runtime();
        let scanned = self.scan_words(value, all, op);
        Scanned::<T> { before: scanned.before.item::<T>(), total: scanned.total.item::<T>() }
    }

    /// The sum of the words of the threads before this one, and the total.
    pub fn prefix_sum(&mut self, word: u32) -> Scanned<u32> {
        self.exclusive_scan::<u32, Sum>(word)
    }

    /// Scans the values of the first `valid` threads, of which there is at least one.
    pub(crate) fn scan_words(
        &mut self,
        value: Words,
        valid: u32,
        #[comptime] op: Monoid,
    ) -> Scanned<Words> {
        let most_waves = comptime!(self.threads.div_ceil(self.wave.waves.bounds().0));
        self.totals.reserve(comptime!(most_waves as usize * op.words));
        let words = comptime!(op.words as u32);
        let (lane, wave, width) = (self.wave.lane(), self.wave.index(), self.wave.width());

        // Scan each wave. Its last valid lane holds its total.
        let inclusive = self.wave.scan_words(value, op);
        let in_wave = self.wave.shuffle_up(inclusive, 1u32);
        if self.index + 1 == min(valid, (wave + 1) * width) {
            self.totals.store(wave * words, 0u32, inclusive);
        }
        sync_cube();

        // Fold the totals in order, noting the fold as it reaches this wave.
        let mut total = self.totals.load(0u32, 0u32, op.words);
        let mut earlier_waves = Monoid::identity(op);
        let unrolled = comptime!(!self.wave.waves.is_native() && most_waves <= 32);
        let waves = if unrolled { most_waves.runtime() } else { (valid + width - 1) / width };
        #[unroll(unrolled)]
        for other in 1..waves {
            earlier_waves = Words::select(wave == other, total, earlier_waves);
            let next = self.totals.load(other * words, 0u32, op.words);
            total = Monoid::append(op, total, width * other < valid, next);
        }
        // The totals are read before the next scan overwrites them.
        sync_cube();

        let joined = Monoid::prepend(op, wave > 0, earlier_waves, in_wave);
        Scanned::<Words> { before: Words::select(lane > 0, joined, earlier_waves), total }
    }
}
