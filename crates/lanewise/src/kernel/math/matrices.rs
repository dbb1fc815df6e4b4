//! Square matrices of `f32`, as columns. A vector is multiplied on the right.

use super::vectors::*;
use crate::cube::*;
use lanewise_derive::cube;
use std::ops::*;

macro_rules! matrix {
    ($matrix:ident of $vector:ident $columns:tt) => {
        matrix!(@ $matrix $vector $columns $columns);
        matrix!(@ $matrix $columns Add add +);
        matrix!(@ $matrix $columns Sub sub -);
        operator!($matrix AddAssign add_assign + $matrix);
        operator!($matrix SubAssign sub_assign - $matrix);
        operator!($matrix MulAssign mul_assign * $matrix);
        operator!($matrix MulAssign mul_assign * f32);
    };
    (
        @ $matrix:ident $vector:ident [$($column:ident $part:ident $axis:ident),+]
        [$first_column:ident $first:ident $_first:ident, $($later_column:ident $later:ident $_later:ident),+]
    ) => {
        #[doc = concat!("A square matrix whose columns are [`", stringify!($vector), "`].")]
        #[item]
        #[derive(Debug, PartialEq)]
        pub struct $matrix {
            $(pub $column: $vector),+
        }

        #[cube]
        impl $matrix {
            /// All zeros.
            pub const ZERO: Self = Self { $($column: $vector::ZERO),+ };
            /// Ones on the diagonal.
            pub const IDENTITY: Self = Self { $($column: $vector::$axis),+ };

            /// From its columns.
            #[inline]
            pub const fn from_cols($($column: $vector),+) -> $matrix {
                $matrix { $($column),+ }
            }

            /// Zero off its diagonal.
            #[inline]
            pub const fn from_diagonal(diagonal: $vector) -> $matrix {
                $matrix { $($column: $vector { $part: diagonal.$part, ..$vector::ZERO }),+ }
            }

            /// One column.
            #[inline]
            pub fn col(self, index: usize) -> $vector {
                [$(self.$column),+][index]
            }

            /// One row.
            #[inline]
            pub fn row(self, index: usize) -> $vector {
                $vector { $($part: self.$column[index]),+ }
            }

            /// With its rows as columns.
            #[inline]
            pub fn transpose(self) -> $matrix {
                $matrix { $($column: self.row(const { std::mem::offset_of!($vector, $part) / 4 })),+ }
            }
        }

        #[cube]
        impl Mul<$vector> for $matrix {
            type Output = $vector;

            #[inline]
            fn mul(self, vector: $vector) -> $vector {
                self.$first_column * vector.$first $(+ self.$later_column * vector.$later)+
            }
        }

        #[cube]
        impl Mul for $matrix {
            type Output = $matrix;

            #[inline]
            fn mul(self, other: $matrix) -> $matrix {
                $matrix { $($column: self * other.$column),+ }
            }
        }

        #[cube]
        impl Mul<f32> for $matrix {
            type Output = $matrix;

            #[inline]
            fn mul(self, factor: f32) -> $matrix {
                $matrix { $($column: self.$column * factor),+ }
            }
        }

        #[cube]
        impl Mul<$matrix> for f32 {
            type Output = $matrix;

            #[inline]
            fn mul(self, matrix: $matrix) -> $matrix {
                matrix * self
            }
        }
    };
    (@ $matrix:ident [$($column:ident $_part:ident $_axis:ident),+] $name:ident $method:ident $symbol:tt) => {
        #[cube]
        impl $name for $matrix {
            type Output = $matrix;

            #[inline]
            fn $method(self, other: $matrix) -> $matrix {
                $matrix { $($column: self.$column $symbol other.$column),+ }
            }
        }
    };
}

matrix!(Mat2 of Vec2 [x_axis x X, y_axis y Y]);
matrix!(Mat3 of Vec3 [x_axis x X, y_axis y Y, z_axis z Z]);
matrix!(Mat4 of Vec4 [x_axis x X, y_axis y Y, z_axis z Z, w_axis w W]);

#[cube]
impl Mat2 {
    /// Its determinant.
    #[inline]
    pub fn determinant(self) -> f32 {
        self.x_axis.perp_dot(self.y_axis)
    }

    /// Its inverse, which is not finite if the determinant is zero.
    #[inline]
    pub fn inverse(self) -> Mat2 {
        let (a, b) = (self.x_axis, self.y_axis);
        Mat2::from_cols(vec2(b.y, -a.y), vec2(-b.x, a.x)) * self.determinant().recip()
    }
}

#[cube]
impl Mat3 {
    /// The rotation by a unit quaternion, whose real part is `w`.
    #[inline]
    pub fn from_quat(rotation: Vec4) -> Mat3 {
        Mat3::from_cols(
            rotated(Vec3::X, rotation),
            rotated(Vec3::Y, rotation),
            rotated(Vec3::Z, rotation),
        )
    }

    /// Without the last row and column.
    #[inline]
    pub fn from_mat4(matrix: Mat4) -> Mat3 {
        Mat3::from_cols(
            matrix.x_axis.truncate(),
            matrix.y_axis.truncate(),
            matrix.z_axis.truncate(),
        )
    }

    /// Its determinant.
    #[inline]
    pub fn determinant(self) -> f32 {
        self.x_axis.dot(self.y_axis.cross(self.z_axis))
    }

    /// Its inverse, which is not finite if the determinant is zero.
    #[inline]
    pub fn inverse(self) -> Mat3 {
        let (a, b, c) = (self.x_axis, self.y_axis, self.z_axis);
        Mat3::from_cols(b.cross(c), c.cross(a), a.cross(b)).transpose() * self.determinant().recip()
    }
}

#[cube]
#[inline]
fn rotated(vector: Vec3, by: Vec4) -> Vec3 {
    let twice = 2.0 * by.truncate().cross(vector);
    vector + by.w * twice + by.truncate().cross(twice)
}

#[cube]
impl Mat4 {
    /// The transform that moves points by this much.
    #[inline]
    pub const fn from_translation(translation: Vec3) -> Mat4 {
        Mat4 { w_axis: translation.extend(1.0), ..Mat4::IDENTITY }
    }

    /// A point through an affine transform.
    #[inline]
    pub fn transform_point3(self, point: Vec3) -> Vec3 {
        (self * point.extend(1.0)).truncate()
    }

    /// A direction through an affine transform.
    #[inline]
    pub fn transform_vector3(self, direction: Vec3) -> Vec3 {
        Mat3::from_mat4(self) * direction
    }

    /// A point through a projection, divided by its `w`.
    #[inline]
    pub fn project_point3(self, point: Vec3) -> Vec3 {
        let projected = self * point.extend(1.0);
        projected.truncate() / projected.w
    }

    /// Its determinant.
    #[inline]
    pub fn determinant(self) -> f32 {
        self.x_axis.dot(cofactors(self.y_axis, self.z_axis, self.w_axis))
    }

    /// Its inverse, which is not finite if the determinant is zero.
    #[inline]
    pub fn inverse(self) -> Mat4 {
        let (a, b, c, d) = (self.x_axis, self.y_axis, self.z_axis, self.w_axis);
        // Each row of the adjugate leaves out one column. The orders carry the alternating sign.
        let rows = Mat4::from_cols(
            cofactors(b, c, d),
            cofactors(c, a, d),
            cofactors(a, b, d),
            cofactors(b, a, c),
        );
        rows.transpose() * self.determinant().recip()
    }
}

/// The cofactors of the first column, in a matrix whose other columns are these.
#[cube]
#[inline]
fn cofactors(b: Vec4, c: Vec4, d: Vec4) -> Vec4 {
    let (p, q, r) = (b.truncate(), c.truncate(), d.truncate());
    (b.w * q.cross(r) + c.w * r.cross(p) + d.w * p.cross(q)).extend(-p.dot(q.cross(r)))
}
