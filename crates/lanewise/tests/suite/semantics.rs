//! A kernel means what its Rust means, in cases that CubeCL or a driver reads otherwise.

#![allow(
    clippy::manual_swap,
    clippy::eq_op,
    clippy::mut_range_bound,
    reason = "these are the cases"
)]

use crate::harness::*;
use lanewise::prelude::*;

#[item]
#[derive(Debug)]
pub struct Point {
    x: f32,
    y: f32,
}

const NUMBERS: [f32; 11] =
    [-5.75, 2.5, -0.5, 0.0, -0.0, 1.0, 3.0, 1e10, -1e20, f32::INFINITY, f32::NAN];

#[cube]
fn flip(point: Point) -> Point {
    Point { x: point.y, y: point.x }
}

#[cube]
fn add_twice(total: &mut f32, item: f32) {
    *total += item;
    *total += item;
}

#[cube]
fn swap_fields(a: f32, b: f32) -> Point {
    let mut p = Point { x: a, y: b };
    p = Point { x: p.y, y: p.x };
    p
}

#[cube]
fn swap_by_call(a: f32, b: f32) -> Point {
    let mut p = Point { x: a, y: b };
    if a < b {
        p = flip(p);
    }
    p
}

#[cube]
fn struct_snapshot(a: f32, b: f32) -> Point {
    let mut t = a;
    let p = Point { x: t, y: b };
    t += 10.0;
    Point { x: p.x, y: t }
}

#[cube]
fn tuple_swap(a: f32, b: f32) -> Point {
    let mut x = a;
    let mut y = b;
    let (s, t) = (y, x);
    x = s;
    y = t;
    Point { x, y }
}

#[cube]
fn loop_bound(a: f32, b: f32) -> Point {
    let mut bound = (b as u32) % 8;
    let mut turns = 0u32;
    for _ in 0..bound {
        bound += 1;
        turns += 1;
    }
    Point { x: turns as f32 + a, y: bound as f32 }
}

#[cube]
fn through_a_reference(a: f32, b: f32) -> Point {
    let mut total = a;
    let before = total;
    add_twice(&mut total, b);
    Point { x: before, y: total }
}

#[cube]
fn cast_chain(a: f32, b: f32) -> Point {
    Point { x: a as i32 as f32, y: b as u32 as f32 }
}

#[cube]
fn narrow_casts(a: f32, b: f32) -> Point {
    Point { x: a as i8 as f32, y: b as i32 as u8 as f32 }
}

#[cube]
fn rounding(a: f32, b: f32) -> Point {
    Point { x: b.round(), y: a % b }
}

#[cube]
fn infinities(a: f32, b: f32) -> Point {
    Point { x: select(a > 0.0, a, f32::NEG_INFINITY), y: b + f32::INFINITY }
}

#[cube]
fn zeros(a: f32, b: f32) -> Point {
    Point { x: a + 0.0, y: b * 0.0 }
}

#[cube]
fn signs(a: f32, b: f32) -> Point {
    Point { x: -a, y: 0.0 - b }
}

#[cube]
fn cancelling(a: f32, b: f32) -> Point {
    Point { x: a - a, y: (a + b) - a }
}

#[cube]
fn compensated_sum(a: f32, b: f32) -> Point {
    let sum = a + b;
    Point { x: sum, y: (sum - a) - b }
}

#[cube]
fn powers(a: f32, b: f32) -> Point {
    Point { x: a.powi(3), y: b.powi(-2) + a.powf(0.0) }
}

#[cube]
fn far_from_zero(a: f32, b: f32) -> Point {
    Point { x: a.tanh(), y: b.clamp(-1.0, 2.0) }
}

#[cube]
fn at_the_origin(a: f32, b: f32) -> Point {
    Point { x: (a.clamp(-9.0, 9.0) * 0.0).atan2(1.0), y: 0.0 * a.min(b) }
}

const CASES: usize = 17;
/// The cases from this one on call functions whose accuracy is the device's.
const FIRST_INEXACT: usize = 14;

#[cube]
fn case(number: u32, a: f32, b: f32) -> Point {
    match number {
        0 => swap_fields(a, b),
        1 => swap_by_call(a, b),
        2 => struct_snapshot(a, b),
        3 => tuple_swap(a, b),
        4 => loop_bound(a, b),
        5 => through_a_reference(a, b),
        6 => cast_chain(a, b),
        7 => narrow_casts(a, b),
        8 => rounding(a, b),
        9 => infinities(a, b),
        10 => zeros(a, b),
        11 => signs(a, b),
        12 => cancelling(a, b),
        13 => compensated_sum(a, b),
        14 => powers(a, b),
        15 => far_from_zero(a, b),
        _ => at_the_origin(a, b),
    }
}

#[cube]
pub fn each_case(group: &mut Group, tile: Tile, pairs: Read<Point>, output: Write<Point>) {
    let pair = pairs.get(group.index());
    output.set(tile.first + group.index(), case(tile.index, pair.x, pair.y));
}

#[test]
fn floats_and_copies_are_as_on_the_host() {
    let pairs = Vec::from_iter(NUMBERS.iter().flat_map(|&x| NUMBERS.map(|y| Point { x, y })));
    let len = CASES * pairs.len();
    let kernel =
        GPU.prepare(Launch::new(len, each_case::expand).threads(pairs.len() as u32)).unwrap();
    let (input, mut output) = (GPU.upload(&pairs).unwrap(), GPU.buffer(len).unwrap());
    GPU.submit(|commands| kernel.record(commands, (&input, &mut output), len)).unwrap();
    let mut wrong = Vec::new();
    for (i, found) in GPU.download(&output).unwrap().into_iter().enumerate() {
        let (number, Point { x, y }) = (i / pairs.len(), pairs[i % pairs.len()]);
        let agree = |found: f32, expected: f32| {
            found.to_bits() == expected.to_bits()
                || found.is_nan() && expected.is_nan()
                || number >= FIRST_INEXACT
                    && (found - expected).abs() < 1e-3 * expected.abs().max(1.0)
        };
        let expected = case(number as u32, x, y);
        if !agree(found.x, expected.x) || !agree(found.y, expected.y) {
            wrong.push(format!("case {number} of {x:?}, {y:?} is {found:?}, not {expected:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[cube]
pub fn corners(_group: &mut Group, _tile: Tile, words: Read<u32>, output: Write<u32>) {
    let (big, zero) = (words.get(0u32), words.get(1u32));
    output.set(0u32, big.mul_hi(1u32));
    output.set(1u32, (big as i32).mul_hi(1i32) as u32);
    output.set(2u32, big.div_ceil(2));
    // Rust would panic at these. Any value will do, if the kernel goes on.
    output.set(3u32, (big / zero + big % zero + (i32::MIN / big as i32) as u32) & zero);

    let mut first = Array::<u32>::new(2usize);
    first[zero as usize] = 7;
    let copy = first;
    first[zero as usize] = 8;
    output.set(4u32, 10 * copy[0] + first[0]);
}

#[test]
fn integer_corners_and_copies_of_arrays() {
    let kernel = GPU.prepare(Launch::new(1, corners::expand).threads(1)).unwrap();
    let (words, mut output) = (GPU.upload(&[u32::MAX, 0]).unwrap(), Guarded::junk(&GPU, 5, 0));
    GPU.submit(|commands| kernel.record(commands, (&words, output.output()), 1)).unwrap();
    output.assert_holds(&[0, u32::MAX, 1 << 31, 0, 78]);
}

#[cube]
pub fn reads_shared_first(group: &mut Group, tile: Tile, output: Write<u32>) {
    let mut shared = Shared::<[u32]>::new_slice(100usize);
    let counter = Shared::<Atomic<u32>>::new();
    let own = (group.index() * 3) as usize;
    output.set(tile.first + group.index(), shared[own] + counter.inner_ref().load());
    sync_cube();
    shared[own] = 5;
    counter.inner_ref().fetch_add(1u32);
}

#[test]
fn shared_memory_is_zero_at_each_tile() {
    let gpu = restricted(lanewise::plan::Restrictions { groups: Some(2), ..Default::default() });
    let kernel = gpu.prepare(Launch::new(320, reads_shared_first::expand).threads(32)).unwrap();
    let mut output = Guarded::junk(&gpu, 320, 0);
    gpu.submit(|commands| kernel.record(commands, (output.output(),), 320)).unwrap();
    output.assert_holds(&[0; 320]);
}

struct Truncate;

#[cube]
impl Map<f32, f32> for Truncate {
    fn apply(item: f32, _index: u32) -> f32 {
        item as i32 as f32 + item.round()
    }
}

#[cube]
fn truncating_node(work: Work<f32>, output: Write<f32>) {
    output.set(0u32, Truncate::apply(work.record(), 0u32));
}

#[test]
fn operators_and_nodes_are_mended_too() {
    let sum = GPU.reduce_with(&[-5.75, 2.5], Reduce::mapped(2, Truncate, Sum)).unwrap();
    assert_eq!(sum, -5.0 - 6.0 + 2.0 + 3.0);

    let graph =
        Graph::from_buffer::<f32>("node", 1, [Node::thread("node", truncating_node::expand)]);
    let graph = graph.unwrap();
    let (records, mut output) = (GPU.upload(&[2.5f32]).unwrap(), GPU.buffer(1).unwrap());
    let (mut report, graph) =
        (GPU.buffer(graph.report_len()).unwrap(), GPU.prepare(graph).unwrap());
    GPU.submit(|commands| graph.record(commands, &records, (&mut output,), &mut report, 1))
        .unwrap();
    assert_eq!(GPU.download(&output).unwrap(), [5.0]);
}
