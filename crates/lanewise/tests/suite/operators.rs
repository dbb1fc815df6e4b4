//! Operators and predicates as a user would write them.

use lanewise::prelude::*;

/// The function `x -> scale * x + shift`. Composition does not commute.
#[item]
#[derive(Debug, PartialEq)]
pub struct Affine {
    pub scale: u32,
    pub shift: u32,
}

pub struct Compose;

#[cube]
impl Operator<Affine> for Compose {
    const IDENTITY: Affine = Affine { scale: 1, shift: 0 };

    fn combine(left: Affine, right: Affine) -> Affine {
        Affine { scale: left.scale * right.scale, shift: left.shift * right.scale + right.shift }
    }
}

pub fn compose(left: Affine, right: Affine) -> Affine {
    Affine {
        scale: left.scale.wrapping_mul(right.scale),
        shift: left.shift.wrapping_mul(right.scale).wrapping_add(right.shift),
    }
}

/// Odd scales never multiply to zero, so every item shows in the result.
pub fn affine_maps(seed: usize, len: usize) -> Vec<Affine> {
    let make_odd = |map: Affine| Affine { scale: map.scale | 1, ..map };
    crate::harness::random(seed, len).into_iter().map(make_odd).collect()
}

/// The positions `start..end`, and how many joins that made it were of no neighbours.
#[item]
#[derive(Debug, PartialEq)]
pub struct Interval {
    pub start: u32,
    pub end: u32,
    pub bad_joins: u32,
}

/// Joins neighbours only. Its identity is no neighbour of anything, so any use of it shows.
pub struct Join;

#[cube]
impl Operator<Interval> for Join {
    const IDENTITY: Interval = Interval { start: u32::MAX, end: u32::MAX, bad_joins: 1000 };

    fn combine(left: Interval, right: Interval) -> Interval {
        let bad_joins = left.bad_joins + right.bad_joins + u32::cast_from(left.end != right.start);
        Interval { start: left.start, end: right.end, bad_joins }
    }
}

pub fn interval(start: u32, end: u32) -> Interval {
    Interval { start, end, bad_joins: 0 }
}

pub fn unit_intervals(len: usize) -> Vec<Interval> {
    (0..len as u32).map(|i| interval(i, i + 1)).collect()
}

/// The largest item there is: sixteen words, nested.
#[item]
#[derive(Debug, PartialEq)]
pub struct Huge {
    pub a: Four,
    pub b: Four,
    pub c: Four,
    pub d: Four,
}

#[item]
#[derive(Debug, PartialEq)]
pub struct Four {
    pub x: Affine,
    pub y: Affine,
}

const NO_FOUR: Four = Four { x: Compose::IDENTITY, y: Compose::IDENTITY };

/// Keeps the first half of the left item and the second half of the right.
pub struct Splice;

#[cube]
impl Operator<Huge> for Splice {
    const IDENTITY: Huge = Huge { a: NO_FOUR, b: NO_FOUR, c: NO_FOUR, d: NO_FOUR };

    fn combine(left: Huge, right: Huge) -> Huge {
        Huge { a: left.a, b: left.b, c: right.c, d: right.d }
    }
}

pub struct IsOdd;

#[cube]
impl Predicate<u32> for IsOdd {
    type Params = ();

    fn keep(item: u32, _index: u32, _params: ()) -> bool {
        item % 2 == 1
    }
}

/// Looks at the item, its index and a value from the caller.
pub struct Mixed;

#[cube]
impl Predicate<Affine> for Mixed {
    type Params = Affine;

    fn keep(item: Affine, index: u32, params: Affine) -> bool {
        (item.shift ^ (index * params.scale)) < params.shift
    }
}

/// Looks at the top byte of `shift` alone, so that many items tie.
pub struct ByShift;

#[cube]
impl Order<Affine> for ByShift {
    fn less(left: Affine, right: Affine) -> bool {
        left.shift >> 24 < right.shift >> 24
    }
}

pub struct PlusIndex;

#[cube]
impl Map<Affine, u32> for PlusIndex {
    fn apply(item: Affine, index: u32) -> u32 {
        item.shift + index
    }
}

pub struct ByTopByte;

#[cube]
impl Order<u32> for ByTopByte {
    fn less(left: u32, right: u32) -> bool {
        left >> 24 < right >> 24
    }
}
