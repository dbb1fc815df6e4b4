//! Batcher's odd-even networks over one thread's items, for any number of them.

use crate::cube::*;
use crate::memory::Registers;
use crate::op::Comparator;
use crate::wave::{Network, compare};

#[derive(Clone, Default)]
struct Schedule {
    comparisons: Vec<(u32, u32)>,
    /// The registers, from the one that ends with the least item to the one with the greatest.
    order: Vec<u32>,
}

impl Schedule {
    fn new(len: u32, sorted_before: Option<u32>) -> Self {
        let (mut schedule, all) = (Self::default(), Vec::from_iter(0..len));
        schedule.order = match sorted_before {
            Some(middle) => schedule.merge(&all[..middle as usize], &all[middle as usize..]),
            None => schedule.sort(&all),
        };
        schedule
    }

    fn sort(&mut self, registers: &[u32]) -> Vec<u32> {
        if registers.len() < 2 {
            return registers.into();
        }
        let (left, right) = registers.split_at(registers.len() / 2);
        let (left, right) = (self.sort(left), self.sort(right));
        self.merge(&left, &right)
    }

    fn merge(&mut self, left: &[u32], right: &[u32]) -> Vec<u32> {
        if left.is_empty() || right.is_empty() {
            return [left, right].concat();
        }
        if let (&[low], &[high]) = (left, right) {
            self.comparisons.push((low, high));
            return vec![low, high];
        }
        let every_other =
            |from: &[u32], first| Vec::from_iter(from.iter().copied().skip(first).step_by(2));
        let [evens, odds] =
            [0, 1].map(|first| self.merge(&every_other(left, first), &every_other(right, first)));
        let mut order = vec![evens[0]];
        for i in 0..evens.len() {
            let (odd, even) = (odds.get(i).copied(), evens.get(i + 1).copied());
            self.comparisons.extend(odd.zip(even));
            order.extend(odd.into_iter().chain(even));
        }
        order
    }
}

/// Words, which are no variables, in order. With a `middle`, those before it are in order already,
/// and so are the rest.
#[cube]
#[allow(clippy::needless_range_loop, reason = "CubeCL unrolls ranges, not iterators")]
pub(super) fn sorted(items: Sequence<u32>, #[comptime] middle: Option<u32>) -> Registers {
    let mut wires = Registers::of_values(items, 1usize);
    let len = wires.len();
    let schedule = comptime!(Schedule::new(len, middle));
    let network = comptime!(Network { order: Comparator::unsigned(), is_partial: false });
    #[unroll]
    for i in 0..comptime!(schedule.comparisons.len()) {
        let low = comptime!(schedule.comparisons[i].0);
        let high = comptime!(schedule.comparisons[i].1);
        compare(&mut wires, low, high, 0u32, 0u32, network);
    }
    let mut sorted = wires.straight_line();
    #[unroll]
    for i in 0..len {
        sorted.set(i, wires.get(comptime!(schedule.order[i as usize])));
    }
    sorted
}
