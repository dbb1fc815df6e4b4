//! Vectors of 2 to 4 numbers. Operators work on each component, and take a number on either side.

use crate::cube::*;
use crate::op::{Max, Min, Operator, Sum};
use lanewise_derive::cube;
use std::ops::*;

macro_rules! operator {
    ($vector:ident of $number:ident [$($part:ident)+] $name:ident $method:ident $symbol:tt) => {pastey::paste! {
        #[cube]
        impl $name for $vector {
            type Output = $vector;

            #[inline]
            fn $method(self, other: $vector) -> $vector {
                $vector { $($part: self.$part $symbol other.$part),+ }
            }
        }

        #[cube]
        impl $name<$number> for $vector {
            type Output = $vector;

            #[inline]
            fn $method(self, other: $number) -> $vector {
                self $symbol $vector::splat(other)
            }
        }

        #[cube]
        impl $name<$vector> for $number {
            type Output = $vector;

            #[inline]
            fn $method(self, other: $vector) -> $vector {
                $vector::splat(self) $symbol other
            }
        }

        operator!($vector [<$name Assign>] [<$method _assign>] $symbol $vector);
        operator!($vector [<$name Assign>] [<$method _assign>] $symbol $number);
    }};
    ($vector:ident $name:ident $method:ident $symbol:tt $other:ident) => {
        #[cube]
        impl $name<$other> for $vector {
            #[inline]
            fn $method(&mut self, other: $other) {
                *self = *self $symbol other;
            }
        }
    };
}

pub(super) use operator;

/// Lets the reductions and scans take vectors, a component at a time.
macro_rules! reduction {
    ($operator:ident of $vector:ident $number:ident |$left:ident, $right:ident| $combined:expr) => {
        #[cube]
        impl Operator<$vector> for $operator {
            const IDENTITY: $vector = $vector::splat(<$operator as Operator<$number>>::IDENTITY);

            #[inline]
            fn combine($left: $vector, $right: $vector) -> $vector {
                $combined
            }
        }
    };
}

/// Methods that call the number's method of the same name on each component.
macro_rules! of_each {
    ($vector:ident $parts:tt $($method:ident)+) => {$(of_each!(@ $vector $parts $method);)+};
    (@ $vector:ident [$($part:ident)+] $method:ident) => {
        #[cube]
        impl $vector {
            /// Of each component.
            #[inline]
            pub fn $method(self) -> $vector {
                $vector { $($part: self.$part.$method()),+ }
            }
        }
    };
}

macro_rules! vector {
    ($vector:ident $function:ident of $len:literal $number:ident [$first:ident $($rest:ident)+] $($kind:ident)*) => {
        vector!(@ $vector $function $len $number [$first $($rest)+] $first [$($rest)+]);
        operator!($vector of $number [$first $($rest)+] Add add +);
        operator!($vector of $number [$first $($rest)+] Sub sub -);
        operator!($vector of $number [$first $($rest)+] Mul mul *);
        operator!($vector of $number [$first $($rest)+] Div div /);
        vector!(@ [$($kind)*] $vector [$first $($rest)+]);
    };
    (@ $vector:ident $function:ident $len:literal $number:ident [$($part:ident)+] $first:ident [$($rest:ident)+]) => {
        #[doc = concat!($len, " of `", stringify!($number), "`.")]
        #[item]
        #[derive(Debug, Default, PartialEq)]
        pub struct $vector {
            $(pub $part: $number),+
        }

        #[doc = concat!("A [`", stringify!($vector), "`] of these components.")]
        #[cube]
        #[inline]
        pub const fn $function($($part: $number),+) -> $vector {
            $vector { $($part),+ }
        }

        #[cube]
        impl $vector {
            /// All zeros.
            pub const ZERO: Self = Self::splat(0 as $number);
            /// All ones.
            pub const ONE: Self = Self::splat(1 as $number);

            /// From its components.
            #[inline]
            pub const fn new($($part: $number),+) -> $vector {
                $vector { $($part),+ }
            }

            /// With this in every component.
            #[inline]
            pub const fn splat(number: $number) -> $vector {
                $vector { $($part: number),+ }
            }

            /// From its components in order.
            #[inline]
            pub const fn from_array(array: [$number; $len]) -> $vector {
                let [$($part),+] = array;
                $vector { $($part),+ }
            }

            /// Its components in order.
            #[inline]
            pub const fn to_array(self) -> [$number; $len] {
                [$(self.$part),+]
            }

            /// The dot product.
            #[inline]
            pub fn dot(self, other: $vector) -> $number {
                (self * other).element_sum()
            }

            /// The square of its length.
            #[inline]
            pub fn length_squared(self) -> $number {
                self.dot(self)
            }

            /// The lesser in each component.
            #[inline]
            pub fn min(self, other: $vector) -> $vector {
                $vector { $($part: self.$part.min(other.$part)),+ }
            }

            /// The greater in each component.
            #[inline]
            pub fn max(self, other: $vector) -> $vector {
                $vector { $($part: self.$part.max(other.$part)),+ }
            }

            /// Each component within its bounds.
            #[inline]
            pub fn clamp(self, low: $vector, high: $vector) -> $vector {
                self.max(low).min(high)
            }

            /// Its least component.
            #[inline]
            pub fn min_element(self) -> $number {
                self.$first$(.min(self.$rest))+
            }

            /// Its greatest component.
            #[inline]
            pub fn max_element(self) -> $number {
                self.$first$(.max(self.$rest))+
            }

            /// The sum of its components.
            #[inline]
            pub fn element_sum(self) -> $number {
                self.$first $(+ self.$rest)+
            }
        }

        reduction!(Sum of $vector $number |left, right| left + right);
        reduction!(Min of $vector $number |left, right| left.min(right));
        reduction!(Max of $vector $number |left, right| left.max(right));

        impl Index<usize> for $vector {
            type Output = $number;

            #[inline]
            fn index(&self, axis: usize) -> &$number {
                &bytemuck::cast_ref::<_, [$number; $len]>(self)[axis]
            }
        }

        pastey::paste! {
            impl [<$vector Expand>] {
                #[doc(hidden)]
                #[inline]
                pub fn __expand_index_method(self, scope: &Scope, axis: NativeExpand<usize>) -> &NativeExpand<$number> {
                    scope.create_kernel_ref(self.__expand_to_array_method(scope).element(scope, axis))
                }
            }
        }

        vector!(@ axes $vector $number $($part)+);
    };
    (@ axes $vector:ident $number:ident $($part:ident)+) => {pastey::paste! {
        impl $vector {$(
            /// The unit vector along that axis.
            pub const [<$part:upper>]: Self = Self { $part: 1 as $number, ..Self::ZERO };
        )+}
    }};
    (@ [] $vector:ident $parts:tt) => {};
    (@ [signed $($kind:ident)*] $vector:ident [$($part:ident)+]) => {
        #[cube]
        impl Neg for $vector {
            type Output = $vector;

            #[inline]
            fn neg(self) -> $vector {
                $vector { $($part: -self.$part),+ }
            }
        }

        of_each!($vector [$($part)+] abs signum);
        vector!(@ [$($kind)*] $vector [$($part)+]);
    };
    (@ [float] $vector:ident [$($part:ident)+]) => {
        of_each!($vector [$($part)+] floor ceil round trunc fract recip sqrt exp ln sin cos);

        #[cube]
        impl $vector {
            /// Infinity in every component.
            pub const INFINITY: Self = Self::splat(f32::INFINITY);
            /// Minus infinity in every component.
            pub const NEG_INFINITY: Self = Self::splat(f32::NEG_INFINITY);

            /// Its length.
            #[inline]
            pub fn length(self) -> f32 {
                self.length_squared().sqrt()
            }

            /// The distance between two points.
            #[inline]
            pub fn distance(self, other: $vector) -> f32 {
                (self - other).length()
            }

            /// The square of that distance.
            #[inline]
            pub fn distance_squared(self, other: $vector) -> f32 {
                (self - other).length_squared()
            }

            /// Scaled down to this length, if it is longer.
            #[inline]
            pub fn clamp_length_max(self, most: f32) -> $vector {
                let length = self.length();
                if length > most { self * (most / length) } else { self }
            }

            /// Scaled to a length of 1. For zero the result is not finite.
            #[inline]
            pub fn normalize(self) -> $vector {
                self * self.length().recip()
            }

            /// Scaled to a length of 1, or zero if that cannot be done.
            #[inline]
            pub fn normalize_or_zero(self) -> $vector {
                let length = self.length();
                if length >= f32::MIN_POSITIVE && length.is_finite() { self * length.recip() } else { $vector::ZERO }
            }

            /// Itself at 0, and `other` at 1.
            #[inline]
            pub fn lerp(self, other: $vector, share: f32) -> $vector {
                self * (1.0 - share) + other * share
            }

            /// Each component to this power.
            #[inline]
            pub fn powf(self, exponent: f32) -> $vector {
                $vector { $($part: self.$part.powf(exponent)),+ }
            }

            /// Mirrored by a surface with this unit normal.
            #[inline]
            pub fn reflect(self, normal: $vector) -> $vector {
                self - 2.0 * self.dot(normal) * normal
            }

            /// Bent by a surface, where both vectors have unit length and `eta` is the ratio of the
            /// refractive indices. It is zero for a total reflection.
            #[inline]
            pub fn refract(self, normal: $vector, eta: f32) -> $vector {
                let cosine = normal.dot(self);
                let squared = 1.0 - eta * eta * (1.0 - cosine * cosine);
                if squared < 0.0 { $vector::ZERO } else { eta * self - (eta * cosine + squared.sqrt()) * normal }
            }
        }
    };
}

vector!(Vec2 vec2 of 2 f32 [x y] signed float);
vector!(Vec3 vec3 of 3 f32 [x y z] signed float);
vector!(Vec4 vec4 of 4 f32 [x y z w] signed float);
vector!(IVec2 ivec2 of 2 i32 [x y] signed);
vector!(IVec3 ivec3 of 3 i32 [x y z] signed);
vector!(IVec4 ivec4 of 4 i32 [x y z w] signed);
vector!(UVec2 uvec2 of 2 u32 [x y]);
vector!(UVec3 uvec3 of 3 u32 [x y z]);
vector!(UVec4 uvec4 of 4 u32 [x y z w]);

#[cube]
impl Vec2 {
    /// The cross product in the plane.
    #[inline]
    pub fn perp_dot(self, other: Vec2) -> f32 {
        self.x * other.y - self.y * other.x
    }
}

#[cube]
impl Vec3 {
    /// The cross product.
    #[inline]
    pub fn cross(self, other: Vec3) -> Vec3 {
        Vec3 {
            x: self.y * other.z - self.z * other.y,
            y: self.z * other.x - self.x * other.z,
            z: self.x * other.y - self.y * other.x,
        }
    }
}
