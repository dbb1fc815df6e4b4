//! Vectors and matrices, for kernels and for the host, with glam's names.
//!
//! ```
//! use lanewise::{math::*, prelude::*};
//!
//! #[cube]
//! fn project(group: &mut Group, tile: Tile, points: Write<Vec3>, view: Mat4) {
//!     let index = tile.first + group.index();
//!     points.set(index, 0.5 * view.transform_point3(points.get(index)) + Vec3::Z);
//! }
//!
//! # fn main() -> lanewise::Result<()> {
//! let gpu = Gpu::open()?;
//! let kernel = gpu.prepare(Launch::new(100, project::expand))?;
//! let mut points = gpu.upload(&[vec3(1.0, 2.0, 3.0)])?;
//! let view = Mat4::from_translation(Vec3::X);
//! gpu.submit(|commands| kernel.record(commands, (&mut points, view), 1))?;
//! assert_eq!(gpu.download(&points)?, [vec3(1.0, 1.0, 2.5)]);
//! # Ok(())
//! # }
//! ```
//!
//! Each is an item with no padding, so a `Vec3` has 12 bytes, as glam's does. A matrix is its columns.
//! On the host, `into` converts them to and from arrays, and with the feature `glam` to and from glam's types.
//! `Sum`, `Min` and `Max` take vectors, as in `group.reduce::<Vec3, Min>(corner)`.

mod conversions;
mod matrices;
mod vectors;

pub use matrices::*;
pub use vectors::*;
