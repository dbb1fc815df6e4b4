//! Between vectors of other lengths and other numbers, arrays, and glam's types.

use super::*;
use crate::cube::*;
use lanewise_derive::cube;

macro_rules! lengths {
    ($($short:ident [$($part:ident)+] + $last:ident: $number:ident = $long:ident;)*) => {$(
        #[cube]
        impl $short {
            /// With one more component.
            #[inline]
            pub const fn extend(self, $last: $number) -> $long {
                $long { $($part: self.$part,)+ $last }
            }
        }

        #[cube]
        impl $long {
            /// Without its last component.
            #[inline]
            pub const fn truncate(self) -> $short {
                $short { $($part: self.$part),+ }
            }
        }
    )*};
}

lengths! {
    Vec2 [x y] + z: f32 = Vec3;
    Vec3 [x y z] + w: f32 = Vec4;
    IVec2 [x y] + z: i32 = IVec3;
    IVec3 [x y z] + w: i32 = IVec4;
    UVec2 [x y] + z: u32 = UVec3;
    UVec3 [x y z] + w: u32 = UVec4;
}

macro_rules! casts {
    ($($float:ident $signed:ident $unsigned:ident $parts:tt;)*) => {$(
        casts!(@ $float $parts $signed i32);
        casts!(@ $float $parts $unsigned u32);
        casts!(@ $signed $parts $float f32);
        casts!(@ $signed $parts $unsigned u32);
        casts!(@ $unsigned $parts $float f32);
        casts!(@ $unsigned $parts $signed i32);
    )*};
    (@ $from:ident [$($part:ident)+] $to:ident $number:ident) => {pastey::paste! {
        #[cube]
        impl $from {
            /// Each component cast by `as`.
            #[inline]
            pub const fn [<as_ $to:lower>](self) -> $to {
                $to { $($part: self.$part as $number),+ }
            }
        }
    }};
}

casts! {
    Vec2 IVec2 UVec2 [x y];
    Vec3 IVec3 UVec3 [x y z];
    Vec4 IVec4 UVec4 [x y z w];
}

/// Each pair has the same bytes.
macro_rules! same_bytes {
    ($($own:ident $array:ty),*) => {$(
        same_bytes!(@ $own => $array);
        same_bytes!(@ $array => $own);
        #[cfg(feature = "glam")]
        same_bytes!(@ $own => glam::$own);
        #[cfg(feature = "glam")]
        same_bytes!(@ glam::$own => $own);
    )*};
    (@ $from:ty => $to:ty) => {
        impl From<$from> for $to {
            #[inline]
            fn from(from: $from) -> Self {
                bytemuck::cast(from)
            }
        }
    };
}

same_bytes!(Vec2 [f32; 2], Vec3 [f32; 3], Vec4 [f32; 4]);
same_bytes!(IVec2 [i32; 2], IVec3 [i32; 3], IVec4 [i32; 4]);
same_bytes!(UVec2 [u32; 2], UVec3 [u32; 3], UVec4 [u32; 4]);
same_bytes!(Mat2 [[f32; 2]; 2], Mat3 [[f32; 3]; 3], Mat4 [[f32; 4]; 4]);
