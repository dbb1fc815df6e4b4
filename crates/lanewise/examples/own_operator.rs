//! An operator and a comparator of your own, on a struct of your own.

use lanewise::prelude::*;

#[item]
#[derive(Debug, PartialEq)]
struct Interval {
    low: f32,
    high: f32,
}

/// The least interval that holds two others.
struct Hull;

#[cube]
impl Operator<Interval> for Hull {
    const IDENTITY: Interval = Interval { low: f32::MAX, high: f32::MIN };

    fn combine(left: Interval, right: Interval) -> Interval {
        Interval { low: min(left.low, right.low), high: max(left.high, right.high) }
    }
}

/// By start, and the longer first.
struct Nesting;

#[cube]
impl Order<Interval> for Nesting {
    fn less(left: Interval, right: Interval) -> bool {
        left.low < right.low || (left.low == right.low && left.high > right.high)
    }
}

fn main() -> lanewise::Result<()> {
    let gpu = Gpu::open()?;
    let interval = |(low, high)| Interval { low, high };
    let mut intervals = [(2.0, 3.0), (-1.0, 0.0), (2.0, 8.0)].map(interval);

    assert_eq!(gpu.reduce(&intervals, Hull)?, interval((-1.0, 8.0)));
    gpu.sort_with(&mut intervals, Sort::by(3, Nesting))?;
    assert_eq!(intervals, [(-1.0, 0.0), (2.0, 8.0), (2.0, 3.0)].map(interval));
    println!("{intervals:?} on {}", gpu.name());
    Ok(())
}
