//! Scans and reductions across a wave.

use super::{MIN_WIDTH, Wave, WaveExpand};
use crate::cube::*;
use crate::op::{Item, Monoid, Operator, Words};

#[cube]
impl Wave {
    /// The values of all lanes combined, in lane order. Every lane gets the result.
    pub fn reduce<T: Item, O: Operator<T>>(&mut self, value: T) -> T {
        let inclusive = self.inclusive_scan::<T, O>(value);
        let last = self.size() - 1;
        self.shuffle::<T>(inclusive, last)
    }

    /// The values of this lane and the lanes before it, combined.
    pub fn inclusive_scan<T: Item, O: Operator<T>>(&mut self, value: T) -> T {
        let op = comptime!(Monoid::of::<T, O>());
        self.scan_words(Monoid::admit(op, Words::of::<T>(value)), op).item::<T>()
    }

    /// The values of the lanes before this one, combined. Lane 0 gets the identity.
    pub fn exclusive_scan<T: Item, O: Operator<T>>(&mut self, value: T) -> T {
        let inclusive = Words::of::<T>(self.inclusive_scan::<T, O>(value));
        let identity = Monoid::identity(comptime!(Monoid::of::<T, O>()));
        let before = self.shuffle_up(inclusive, 1u32);
        Words::select(self.lane == 0, identity, before).item::<T>()
    }

    /// The value of the lane `distance` before this one. The first lanes get any value.
    pub(crate) fn shuffle_up(&mut self, value: Words, #[comptime] distance: u32) -> Words {
        let lane = self.lane + self.width - distance;
        self.shuffle_words(value, lane)
    }

    pub(crate) fn scan_words(&mut self, value: Words, #[comptime] op: Monoid) -> Words {
        let widest = comptime!(self.waves.bounds().1.min(self.threads.next_power_of_two()));
        let mut inclusive = value;
        #[unroll]
        for step in 0..comptime!(widest.ilog2()) {
            let distance = comptime!(1u32 << step);
            if comptime!(distance < MIN_WIDTH || !self.waves.is_native()) {
                inclusive = self.scan_step(inclusive, distance, op);
            } else if self.width > distance {
                inclusive = self.scan_step(inclusive, distance, op);
            }
        }
        inclusive
    }

    fn scan_step(
        &mut self,
        run: Words,
        #[comptime] distance: u32,
        #[comptime] op: Monoid,
    ) -> Words {
        let before = self.shuffle_up(run, distance);
        Monoid::prepend(op, self.lane >= distance, before, run)
    }
}
