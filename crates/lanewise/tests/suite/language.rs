//! Rust that CubeCL lacks, and that the `cube` attribute adds. Each case runs on the host too.

#![allow(clippy::needless_return, reason = "these are the cases")]

use crate::harness::*;
use lanewise::math::*;
use lanewise::prelude::*;
use std::ops::{Add, AddAssign, Mul, Neg};

on_each_device!(each_case_gives_the_hosts_result, structs_lie_in_shared_memory, items_may_be_large);

/// The long form of `#[item]`.
#[derive(
    Clone, Copy, Debug, lanewise::bytemuck::Pod, lanewise::bytemuck::Zeroable, CubeType, Item,
)]
#[bytemuck(crate = "lanewise::bytemuck")]
#[repr(C)]
pub struct Vertex {
    position: [f32; 3],
    id: u32,
}

#[item]
#[derive(Debug, PartialEq)]
struct Complex {
    re: f32,
    im: f32,
}

#[cube]
impl Add for Complex {
    type Output = Self;

    fn add(self, other: Self) -> Self::Output {
        Self { re: self.re + other.re, im: self.im + other.im }
    }
}

#[cube]
impl Mul<Complex> for f32 {
    type Output = Complex;

    fn mul(self, mut other: Complex) -> Complex {
        other.re *= self;
        other.im *= self;
        other
    }
}

#[cube]
impl AddAssign<f32> for Complex {
    fn add_assign(&mut self, real: f32) {
        self.re += real;
    }
}

#[cube]
impl Neg for Complex {
    type Output = Complex;

    fn neg(self) -> Complex {
        -1.0 * self
    }
}

#[derive(Clone, Copy, CubeType)]
struct Found {
    is_found: bool,
    at: [u32; 2],
}

const I: Complex = Complex { re: 0.0, im: 1.0 };
const SQUARES: [u32; 12] = [0, 1, 4, 9, 16, 25, 36, 49, 64, 81, 100, 121];
const GRID: [[i32; 3]; 2] = [[1, -2, 3], [-4, 5, -6]];

#[cube]
fn negative_literals(a: u32, b: u32) -> u32 {
    let (x, mut sentinel, mut least) = ((a % 16) as f32, -1, f32::MAX);
    let mut nearest: f32 = f32::INFINITY;
    if b % 2 == 0 {
        sentinel = b as i32 / -2;
        (least, nearest) = (min(least, -x), -0.25);
    }
    let step = if a % 3 == 0 { -1.5 } else { 2.0 };
    (-0.5 * x * x + (1.0 / 4.0) * step + least.min(8.0) + nearest.min(1.0)) as i32 as u32
        ^ sentinel as u32
}

#[cube]
fn operators(a: u32, b: u32) -> u32 {
    let (mut z, w) = (I, Complex { re: (a % 8) as f32, im: (b % 4) as f32 });
    z += 2.0;
    z = if w == I || w != 2.0 * w + I { -z + 0.5 * w } else { Complex { im: 7.0, ..z } };
    (z.re * 64.0 + z.im * 4096.0) as i32 as u32
}

#[item]
struct Rng {
    state: u32,
    drawn: f32,
}

#[cube]
impl Rng {
    fn next(&mut self) -> u32 {
        self.state = self.state.wrapping_mul(747_796_405).wrapping_add(1);
        self.drawn = -self.drawn;
        self.state >> 7
    }

    fn mixed(self, one: u32, other: u32) -> u32 {
        self.state ^ one ^ other.rotate_left(9) ^ self.drawn.to_bits()
    }

    fn skip(&mut self, steps: u32) {
        self.state = self.state.wrapping_add(steps);
    }

    fn twice(&mut self) -> u32 {
        self.state.wrapping_add(self.next()) ^ self.mixed(self.next(), self.state)
    }
}

#[cube]
fn receivers_before_arguments(a: u32, b: u32) -> u32 {
    let mut rng = Rng { state: a, drawn: (b % 2) as f32 };
    let first = rng.state.wrapping_add(rng.next());
    let second = rng.mixed(rng.next(), 5);
    rng.skip(rng.mixed(b, 0));
    let (mut several, at) = ([rng; 3], b as usize % 3);
    let third = several[at].mixed(several[1].next(), several[at].state);
    let mut moving = at;
    let third =
        third ^ several[step(&mut moving) as usize - 1].state.wrapping_add(several[0].next());
    first
        ^ moving as u32
        ^ second.rotate_left(3)
        ^ third.rotate_left(6)
        ^ rng.twice()
        ^ several[1].state
}

#[cube]
fn step(index: &mut usize) -> f32 {
    *index = (*index + 1) % 3;
    1.0 + *index as f32
}

#[cube]
fn indices_and_updates(a: u32, b: u32) -> u32 {
    let (mut structs, mut numbers, mut at) = ([I; 3], [0.0f32; 3], a as usize % 3);
    structs[at] += step(&mut at);
    numbers[at] += step(&mut at);
    structs[step(&mut at) as usize - 1] += 4.0 * step(&mut at);
    structs[step(&mut at) as usize - 1].re += 16.0 * step(&mut at);
    (structs[b as usize % 3].re + 256.0 * numbers[b as usize % 3]) as u32
}

#[cube]
fn clamped(number: i32) -> i32 {
    if number < -5 {
        return -5;
    }
    let doubled = if number > 9 { return 9 } else { 2 * number };
    return doubled;
}

#[cube]
fn search(rows: u32, wanted: u32) -> Found {
    for row in 0..rows {
        for column in 0..5 {
            if column == row {
                continue;
            }
            if row * 3 + column == wanted {
                return Found { is_found: true, at: [row, column] };
            }
        }
    }
    Found { is_found: false, at: [0; 2] }
}

#[cube]
fn count_unless_odd(count: &mut u32, number: u32) {
    if number % 2 == 1 {
        return;
    }
    *count += 1;
}

#[cube]
fn returns(a: u32, b: u32) -> u32 {
    let (found, mut evens) = (search(a % 6, b % 16), 0);
    count_unless_odd(&mut evens, a);
    count_unless_odd(&mut evens, b);
    clamped((a % 32) as i32 - 16) as u32
        ^ u32::from(found.is_found) << 8
        ^ found.at[0] << 12
        ^ found.at[1] << 16
        ^ evens << 20
}

#[cube]
fn continues_and_breaks(a: u32, b: u32) -> u32 {
    let (mut sum, mut rest) = (0, a % 100);
    'rows: for row in 0..b % 5 {
        #[unroll]
        for column in 0..3u32 {
            let weight = match (a >> row) % 4 {
                0 => continue,
                1 if column == 1 => continue 'rows,
                2 => break,
                other => other + column,
            };
            sum = sum * 3 + weight;
        }
        sum += 100;
    }
    let halvings = loop {
        if rest % 2 == 1 || rest == 0 {
            break rest + 1;
        }
        rest /= 2;
    };
    let class = 'class: {
        if b % 7 == 0 {
            break 'class 1;
        }
        match b % 50 {
            0..10 => 2,
            10..=19 | 33 => 3,
            _ => 4,
        }
    };
    sum ^ halvings << 20 ^ class << 28
}

#[cube]
fn reversed(numbers: [u32; 3]) -> [u32; 3] {
    let [first, second, third] = numbers;
    [third, second, first]
}

#[cube]
fn arrays(a: u32, b: u32) -> u32 {
    let (i, j) = (a as usize % 3, b as usize % 2);
    let mut numbers = reversed([a, b, 7]);
    let before = numbers;
    numbers[i] ^= SQUARES[b as usize % SQUARES.len()];
    numbers.swap(0, i);
    let mut grid = GRID;
    grid[j][i] *= -3;
    let (weights, mut stack, mut sum) = ([0.5, 2.0, -1.0], [0u32; 20], 0u32);
    for depth in 0..a % 20 {
        stack[depth as usize] = depth ^ b;
    }
    for number in numbers {
        sum = sum.wrapping_mul(31).wrapping_add(number);
    }
    sum ^ before[i]
        ^ (grid[1][i] + GRID[j][2]) as u32
        ^ (weights[i] * 8f32) as i32 as u32
        ^ stack[b as usize % 20]
}

#[cube]
fn arrays_of_structs(a: u32, b: u32) -> u32 {
    let (i, axis) = (a as usize % 4, b as usize % 3);
    let mut vertices = [Vertex { position: [1.0, 2.0, 3.0], id: a % 8 }; 4];
    vertices[1] = Vertex { position: [4.0, 5.0, 6.0], id: 9 };
    let before = vertices[i];
    vertices[i].position[axis] += 10.0;
    vertices[i].id *= 2;
    let (pair, mut sum) = ([before, vertices[i]], 0);
    for k in 0..4 {
        sum = sum * 7 + vertices[k].id + vertices[k].position[k % 3] as u32;
    }
    sum + 100_000 * (pair[axis % 2].position[axis] as u32 + before.id)
}

#[cube]
fn integer_methods(a: u32, b: u32) -> u32 {
    let signed = a as i32;
    let hashed = a.wrapping_mul(747_796_405).wrapping_sub(b).rotate_left(b)
        ^ b.wrapping_neg().rotate_right(a);
    let mixed = signed.rotate_left(b)
        ^ signed.rem_euclid(-7)
        ^ signed.signum()
        ^ signed.wrapping_shr(b)
        ^ -1 << (b % 32);
    hashed
        ^ mixed as u32
        ^ (a % 5).pow(b % 9)
        ^ (a | 1).ilog2() << 3
        ^ u32::from(b.is_power_of_two())
        ^ a.wrapping_shl(b)
}

#[cube]
fn float_methods(a: u32, b: u32) -> u32 {
    let (x, y) = ((a % 64) as f32 * 0.25 - 8.0, f32::from_bits(b));
    let kinds = u32::from(y.is_finite())
        + 2 * u32::from(y.is_infinite())
        + 4 * u32::from((-x).is_sign_negative());
    let (sine, cosine) = x.sin_cos();
    let number = x.mul_add(2.0, x.fract())
        + x.signum() * 3f32.copysign(x - 1.0)
        + (sine * sine + cosine * cosine).round();
    (number * 4.0 + (x.exp2().log2() * 4.0).round()) as i32 as u32 ^ kinds << 16
}

#[cube]
fn vectors(a: u32, b: u32) -> u32 {
    let cell = uvec3(a % 8, b % 8, (a ^ b) % 8);
    let (mut point, up) = (cell.as_vec3() - 3.0, Vec3::Y);
    point *= 2.0;
    point += up.cross(point) + 0.5 * -point.min(Vec3::ONE).abs();
    let far =
        point.clamp(Vec3::splat(-4.0), Vec3::splat(6.0)).extend(up.dot(point)).floor().as_ivec4();
    (far * IVec4::new(1, 16, 256, 4096)).element_sum() as u32
        ^ (point[a as usize % 3] as i32 as u32) << 20
}

#[derive(Clone, Copy, PartialEq, CubeType)]
enum Phase {
    Solid,
    Liquid = 7,
    Gas,
}

#[cube]
impl Phase {
    fn at(heat: u32) -> Self {
        match heat % 4 {
            0 => return Self::Solid,
            1 | 2 => Self::Liquid,
            3 => Self::Gas,
            _ => unreachable!(),
        }
    }

    fn density(self) -> f32 {
        match self {
            Self::Solid => 9.0,
            Self::Liquid => 8.0,
            Self::Gas => 1.0,
        }
    }
}

#[cube]
impl Complex {
    fn turned(self) -> Self {
        Self { re: -self.im, im: self.re }
    }
}

#[cube]
fn parts(number: f32) -> (f32, Vec2) {
    if number < 2.0 {
        return (-1.0, Vec2::ONE);
    }
    (number, Vec2::splat(number))
}

#[cube]
fn enums_and_patterns(a: u32, b: u32) -> u32 {
    let (mut phase, other) = (Phase::Gas, Phase::at(b));
    if a % 2 == 0 {
        phase = Phase::at(a / 2);
    }
    let class = match (a % 3 == 0, phase, b % 8) {
        (true, Phase::Solid | Phase::Gas, _) => 1,
        (false, _, low @ 0..4) if other != phase => 2 + low,
        (_, _, high) => 8 + high,
    };
    let (number, both) = parts(phase.density());
    let sum = number
        + both.y * Complex { re: other.density(), im: 0.0 }.turned().im
        + Phase::Liquid.density();
    sum as u32 ^ class << 8 ^ u32::from(matches!(other, Phase::Solid | Phase::Liquid)) << 16
}

const SECOND: u32 = 2;

/// Where `kind` is a constant, only one arm is translated.
#[cube]
fn picked(kind: u32, number: u32) -> u32 {
    let factor = match kind {
        0 => return 5,
        1 => 3,
        SECOND => number % 7,
        _ => 9,
    };
    factor + 1
}

#[cube]
fn shorthands(a: u32, b: u32) -> u32 {
    let a = a ^ picked(2, b) ^ picked(b % 4, a);
    let (mut digits, mut sum) = ([a % 10, b % 10, 3, 4], 0u32);
    debug_assert!(digits[0] < 10);
    for i in (a % 3..b % 6).rev() {
        sum = sum * 7 + i;
    }
    #[unroll]
    for i in (1..=5).rev() {
        sum = sum * 3 + digits[i % 4];
    }
    std::mem::swap(&mut sum, &mut digits[a as usize % 4]);
    [digits[0], sum] = [sum, digits[0]];
    for digit in &digits {
        sum = sum.wrapping_mul(5) ^ *digit;
    }
    let ring =
        ((a % 16) as f32 - 9.0).rem_euclid(4.0) + (-27.0 * (b % 2) as f32).cbrt().round() + 3.0;
    sum ^ u32::from((2..=b % 9).contains(&(a % 9))) << 31
        ^ a.abs_diff(b)
        ^ (a % 999).next_power_of_two()
        ^ ring as u32
}

macro_rules! cases {
    ($($case:ident),*) => {
        const CASES: &[(&str, fn(u32, u32) -> u32)] = &[$((stringify!($case), $case)),*];

        #[cube]
        pub fn each_case(group: &mut Group, tile: Tile, inputs: Read<UVec2>, outputs: Write<u32>) {
            let index = tile.first + group.index();
            if index >= tile.count {
                return;
            }
            let (input, mut at) = (inputs.get(index), index);
            $(
                at += tile.count;
                outputs.set(at - tile.count, $case(input.x, input.y));
            )*
        }
    };
}

cases!(
    negative_literals,
    operators,
    receivers_before_arguments,
    indices_and_updates,
    returns,
    continues_and_breaks,
    arrays,
    arrays_of_structs,
    integer_methods,
    float_methods,
    enums_and_patterns,
    shorthands,
    vectors
);

fn each_case_gives_the_hosts_result(gpu: &Gpu) {
    let edges = [0, 1, 32, 1 << 31, u32::MAX, f32::INFINITY.to_bits()];
    let mut inputs = random::<UVec2>(seed(), 1000);
    inputs.extend(edges.iter().flat_map(|&a| edges.map(|b| uvec2(a, b))));
    let kernel = gpu.prepare(Launch::new(inputs.len(), each_case::expand)).unwrap();
    let (given, mut outputs) =
        (gpu.upload(&inputs).unwrap(), gpu.buffer(inputs.len() * CASES.len()).unwrap());
    gpu.submit(|commands| kernel.record(commands, (&given, &mut outputs), inputs.len())).unwrap();
    for ((name, case), found) in
        CASES.iter().zip(gpu.download(&outputs).unwrap().chunks(inputs.len()))
    {
        for (input, &found) in inputs.iter().zip(found) {
            assert_eq!(found, case(input.x, input.y), "{name} of {input:?}");
        }
    }
}

#[cube]
pub fn rotate_vertices(group: &mut Group, tile: Tile, vertices: Write<Vertex>) {
    let (own, index) = (group.index() as usize, tile.first + group.index());
    let mut staged = SharedItems::<Vertex>::new(64);
    // The last tile's items are gone.
    let left = staged[own].id;
    staged[own] = vertices.get(index);
    staged[own].position[own % 3] = 0.5;
    staged[own].id += left;
    // Every vertex is staged before any is read.
    sync_cube();
    vertices.set(index, staged[(own + 1) % 64]);
}

fn structs_lie_in_shared_memory(gpu: &Gpu) {
    let vertex = |id: u32| Vertex { position: [1.0, 2.0, 3.0].map(|scale| scale * id as f32), id };
    let mut expected = Vec::from_iter((0..64 * 30).map(vertex));
    let mut vertices = Guarded::new(gpu, &expected, 1);
    let kernel =
        gpu.prepare(Launch::new(expected.len(), rotate_vertices::expand).threads(64)).unwrap();
    gpu.submit(|commands| kernel.record(commands, (vertices.output(),), expected.len())).unwrap();
    for tile in expected.chunks_mut(64) {
        tile.iter_mut().enumerate().for_each(|(own, vertex)| vertex.position[own % 3] = 0.5);
        tile.rotate_left(1);
    }
    vertices.assert_holds(&expected);
}

/// As large as a splat with its spherical harmonics.
#[item]
#[derive(Debug)]
pub struct Splat {
    centre: Vec3,
    harmonics: [[u32; 3]; 16],
    id: u32,
}

#[cube]
pub fn copy_splats(group: &mut Group, tile: Tile, from: Read<Splat>, to: Write<Splat>) {
    let index = tile.first + group.index();
    let mut splat = from.get(index + 1);
    splat.harmonics[index as usize % 16][2] = splat.id;
    to.set(index, splat);
}

fn items_may_be_large(gpu: &Gpu) {
    let splat = |(id, harmonics)| Splat { centre: Vec3::splat(id as f32), harmonics, id };
    let splats = Vec::from_iter((0..).zip(random(3, 100)).map(splat));
    let (from, mut to) = (Guarded::new(gpu, &splats, 1), Guarded::junk(gpu, 100, 2));
    let kernel = gpu.prepare(Launch::new(100, copy_splats::expand)).unwrap();
    gpu.submit(|commands| kernel.record(commands, (from.input(), to.output()), 100)).unwrap();
    let mut expected = [&splats[1..], &[bytemuck::Zeroable::zeroed()]].concat();
    expected
        .iter_mut()
        .enumerate()
        .for_each(|(index, splat)| splat.harmonics[index % 16][2] = splat.id);
    to.assert_holds(&expected);
}
