//! Vectors and matrices, on the host and on the device, beside glam's.

use crate::harness::*;
use lanewise::math::*;
use lanewise::prelude::*;

/// Gives each expression to Lanewise's types, as a kernel and on the host, and to glam's.
macro_rules! agree {
    (|$m:ident, $n:ident, $u:ident, $v:ident, $s:ident| $($case:expr;)*) => {
        #[cube]
        fn results($m: Mat4, $n: Mat3, $u: Vec3, $v: Vec3, $s: f32) -> [Vec3; CASES.len()] {
            [$($case),*]
        }

        fn glams($m: glam::Mat4, $n: glam::Mat3, $u: glam::Vec3, $v: glam::Vec3, $s: f32) -> [glam::Vec3; CASES.len()] {
            use glam::{Mat2, Mat3, Mat4, Vec3, vec3};
            [$($case),*]
        }

        const CASES: &[&str] = &[$(stringify!($case)),*];
    };
}

agree! { |m, n, u, v, s|
    (u + v) * s - u / 4.0 + 2.0 * -v * u;
    (1.0 - u) / (v.abs() + 1.0) + (s + u) - 1.0 / (2.0 + u);
    u.cross(v) + u.dot(v);
    vec3(u.length(), u.distance(v), v.length_squared());
    vec3(u.min_element(), u.max_element(), u.element_sum());
    u.normalize() + (0.0 * u).normalize_or_zero() + v.normalize_or_zero();
    u.min(v) + 2.0 * u.max(v) + u.clamp(Vec3::splat(-0.5), Vec3::ONE * 0.5);
    (u * 9.0).floor() + (v * 9.0).ceil() + (u * 5.0).round() + (v * 5.0).trunc() + u.signum() + u.fract();
    (u + 2.0).recip() + (u + 2.0).ln() + u.exp() + v.abs().sqrt() + (v + 2.0).powf(s) + u.sin() + v.cos();
    u.clamp_length_max(0.9) + u.distance_squared(v);
    { let mut own = n; own *= n; own += n; own *= s; own -= n; own * u };
    u.lerp(v, s) + u.reflect(v.normalize());
    u.normalize().refract(v.normalize(), 1.0 + s);
    (u * 9.0).as_ivec3().abs().as_uvec3().truncate().extend(3).as_vec3() + Vec3::from_array(v.to_array());
    n * u + n.transpose() * v + n.row(1) + n.col(2);
    (n * n + n * s - 2.0 * Mat3::IDENTITY + Mat3::from_diagonal(v)) * u;
    n.inverse() * u + n.determinant();
    m.transform_vector3(u) + m.transform_point3(v) + Mat3::from_mat4(m) * u;
    (m.inverse() * u.extend(s)).truncate() + m.inverse().row(3).truncate() + m.determinant();
    (m * Mat4::from_translation(v)).project_point3(u * 0.25);
    (Mat2::from_cols(n.x_axis.truncate(), n.y_axis.truncate()).inverse() * u.truncate()).extend(u.truncate().perp_dot(v.truncate()));
}

#[item]
pub struct Operands {
    m: Mat4,
    n: Mat3,
    u: Vec3,
    v: Vec3,
    s: f32,
}

#[cube]
pub fn each_result(group: &mut Group, tile: Tile, operands: Read<Operands>, outputs: Write<Vec3>) {
    let index = tile.first + group.index();
    let Operands { m, n, u, v, s } = operands.get(index);
    let mut at = index * CASES.len() as u32;
    for result in results(m, n, u, v, s) {
        outputs.set(at, result);
        at += 1;
    }
}

#[test]
fn results_are_glams() {
    let mut rng = fastrand::Rng::with_seed(seed() as u64);
    let operands = Vec::from_iter((0..100).map(|_| {
        let own: Operands = bytemuck::cast([(); 32].map(|()| 2.0 * rng.f32() - 1.0));
        // A heavy diagonal keeps the inverses well conditioned.
        Operands { m: own.m + 5.0 * Mat4::IDENTITY, n: own.n + 4.0 * Mat3::IDENTITY, ..own }
    }));
    let kernel = GPU.prepare(Launch::new(100, each_result::expand)).unwrap();
    let (given, mut outputs) =
        (GPU.upload(&operands).unwrap(), GPU.buffer(100 * CASES.len()).unwrap());
    GPU.submit(|commands| kernel.record(commands, (&given, &mut outputs), 100)).unwrap();
    for (&Operands { m, n, u, v, s }, on_device) in
        operands.iter().zip(GPU.download(&outputs).unwrap().chunks(CASES.len()))
    {
        let (on_host, expected) =
            (results(m, n, u, v, s), glams(m.into(), n.into(), u.into(), v.into(), s));
        for (case, &expected) in expected.iter().enumerate() {
            for found in [on_host[case], on_device[case]] {
                // Vulkan allows a sine an error of 2^-11.
                let is_near = found.distance(expected.into()) <= 2e-3 + 1e-5 * expected.length();
                assert!(is_near, "{} is {found:?}, not {expected}", CASES[case]);
            }
        }
    }
}

#[test]
fn a_quaternion_rotates_as_glams_does() {
    let rotation = glam::Quat::from_xyzw(0.1, -0.5, 0.3, 0.8).normalize();
    let found = Mat3::from_quat(rotation.to_array().into());
    assert!(glam::Mat3::from_quat(rotation).abs_diff_eq(found.into(), 1e-6));
}

#[test]
fn vectors_are_reduced_by_component() {
    let points = Vec::from_iter((0..5000).map(|i| ivec3(i % 77 - 9, -i, 3).as_vec3()));
    let found = [GPU.reduce(&points, Min), GPU.reduce(&points, Max), GPU.reduce(&points, Sum)];
    let sum = points.iter().fold(Vec3::ZERO, |sum, &point| sum + point);
    assert_eq!(found.map(Result::unwrap), [vec3(-9.0, -4999.0, 3.0), vec3(67.0, 0.0, 3.0), sum]);
}
