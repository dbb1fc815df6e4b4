//! The methods of `std`'s numbers that CubeCL lacks or gets wrong.

use crate::cube::*;

pub mod methods {
    pub use super::floats::Methods as _;
    pub use super::integers::Methods as _;
    pub use super::unsigned::Methods as _;

    /// For a receiver that is a constant, which CubeCL leaves to rustc.
    pub trait DivideUp: super::Int {
        fn lanewise_div_ceil(self, divisor: Self) -> Self {
            super::integers::lanewise_div_ceil(self, divisor)
        }
    }

    impl<T: super::Int> DivideUp for T {}
}

/// Makes each function a method of the device's numbers. Its first parameter is the receiver.
macro_rules! methods {
    ($bound:path: $($method:ident($($other:ident: $kind:ty),*) -> $result:ty;)*) => {pastey::paste! {
        pub trait Methods<T: $bound>: Sized + Into<NativeExpand<T>> {$(
            fn [<__expand_ $method _method>](self, scope: &Scope $(, $other: NativeExpand<$kind>)*)
                -> <$result as CubeType>::ExpandType
            {
                $method::expand::<T>(scope, self.into() $(, $other)*)
            }
        )*}

        impl<T: $bound> Methods<T> for NativeExpand<T> {}
    }};
}

/// In a user's code the plain operators wrap, and a shift takes its distance modulo the bits.
mod integers {
    use super::*;

    methods! { Int:
        lanewise_div_ceil(divisor: T) -> T;
        wrapping_add(other: T) -> T;
        wrapping_sub(other: T) -> T;
        wrapping_mul(other: T) -> T;
        wrapping_neg() -> T;
        wrapping_shl(bits: u32) -> T;
        wrapping_shr(bits: u32) -> T;
        rotate_left(bits: u32) -> T;
        rotate_right(bits: u32) -> T;
        pow(exponent: u32) -> T;
        rem_euclid(divisor: T) -> T;
        signum() -> T;
        ilog2() -> u32;
        is_power_of_two() -> bool;
    }

    #[cube]
    pub fn lanewise_div_ceil<T: Int>(dividend: T, divisor: T) -> T {
        let (zero, rest) = (T::new(0), dividend % divisor);
        let was_rounded_down = rest != zero && (rest > zero) == (divisor > zero);
        dividend / divisor + select(was_rounded_down, T::new(1), zero)
    }

    #[cube]
    fn wrapping_add<T: Int>(number: T, other: T) -> T {
        number + other
    }

    #[cube]
    fn wrapping_sub<T: Int>(number: T, other: T) -> T {
        number - other
    }

    #[cube]
    fn wrapping_mul<T: Int>(number: T, other: T) -> T {
        number * other
    }

    #[cube]
    fn wrapping_neg<T: Int>(number: T) -> T {
        !number + T::new(1)
    }

    #[cube]
    fn wrapping_shl<T: Int>(number: T, bits: u32) -> T {
        number << T::cast_from(bits)
    }

    #[cube]
    fn wrapping_shr<T: Int>(number: T, bits: u32) -> T {
        number >> T::cast_from(bits)
    }

    #[cube]
    fn rotate_left<T: Int>(number: T, bits: u32) -> T {
        let (up, down) = (T::cast_from(bits), T::cast_from(!bits + 1));
        // The mask drops the copies of a sign. For a distance of zero it drops everything.
        (number << up) | ((number >> down) & ((T::new(1) << up) - T::new(1)))
    }

    #[cube]
    fn rotate_right<T: Int>(number: T, bits: u32) -> T {
        rotate_left::<T>(number, !bits + 1)
    }

    #[cube]
    fn pow<T: Int>(base: T, exponent: u32) -> T {
        let (mut power, mut square, mut rest) = (T::new(1), base, exponent);
        while rest > 0 {
            power *= select(rest % 2 == 1, square, T::new(1));
            square *= square;
            rest /= 2;
        }
        power
    }

    #[cube]
    fn rem_euclid<T: Int>(dividend: T, divisor: T) -> T {
        let (zero, rest) = (T::new(0), dividend % divisor);
        select(rest < zero, select(divisor < zero, rest - divisor, rest + divisor), rest)
    }

    #[cube]
    fn signum<T: Int>(number: T) -> T {
        T::cast_from(number > T::new(0)) - T::cast_from(number < T::new(0))
    }

    #[cube]
    pub fn ilog2<T: Int>(number: T) -> u32 {
        u32::cast_from(T::leading_zeros(T::new(1))) - u32::cast_from(T::leading_zeros(number))
    }

    #[cube]
    fn is_power_of_two<T: Int>(number: T) -> bool {
        u32::cast_from(T::count_ones(number)) == 1
    }
}

mod unsigned {
    use super::*;

    pub trait Unsigned: Int {}
    impl Unsigned for u32 {}
    impl Unsigned for u64 {}
    impl Unsigned for usize {}

    methods! { Unsigned:
        abs_diff(other: T) -> T;
        next_power_of_two() -> T;
    }

    #[cube]
    fn abs_diff<T: Int>(number: T, other: T) -> T {
        max(number, other) - min(number, other)
    }

    #[cube]
    fn next_power_of_two<T: Int>(number: T) -> T {
        let one = T::new(1);
        select(number <= one, one, T::new(2) << T::cast_from(integers::ilog2::<T>(number - one)))
    }
}

mod floats {
    use super::*;
    use std::f64::consts::LOG2_E;

    methods! { Float:
        mul_add(factor: T, addend: T) -> T;
        fract() -> T;
        signum() -> T;
        copysign(sign: T) -> T;
        is_sign_negative() -> bool;
        is_infinite() -> bool;
        is_finite() -> bool;
        exp2() -> T;
        log2() -> T;
        sin_cos() -> (T, T);
        rem_euclid(divisor: T) -> T;
        cbrt() -> T;
        ln_1p() -> T;
    }

    #[cube]
    fn rem_euclid<T: Float>(dividend: T, divisor: T) -> T {
        let rest = dividend % divisor;
        select(rest < T::new(0.0f32), rest + divisor.abs(), rest)
    }

    #[cube]
    fn cbrt<T: Float>(number: T) -> T {
        // WGSL leaves a power of zero open.
        let root = copysign::<T>(number.abs().powf(factor::<T>(1.0f64 / 3.0)), number);
        select(number == T::new(0.0f32), number, root)
    }

    #[cube]
    fn ln_1p<T: Float>(number: T) -> T {
        number.log1p()
    }

    #[cube]
    fn mul_add<T: Float>(number: T, factor: T, addend: T) -> T {
        fma(number, factor, addend)
    }

    #[cube]
    fn fract<T: Float>(number: T) -> T {
        number - number.trunc()
    }

    #[cube]
    fn signum<T: Float>(number: T) -> T {
        select(bool::cast_from(number.is_nan()), number, copysign::<T>(T::new(1.0f32), number))
    }

    #[cube]
    fn copysign<T: Float>(number: T, sign: T) -> T {
        select(is_sign_negative::<T>(number) == is_sign_negative::<T>(sign), number, -number)
    }

    #[cube]
    fn is_sign_negative<T: Float>(number: T) -> bool {
        if comptime!(size_of::<T>() == 8) {
            i64::reinterpret(number) < 0
        } else {
            i32::reinterpret(f32::cast_from(number)) < 0
        }
    }

    #[cube]
    fn is_infinite<T: Float>(number: T) -> bool {
        bool::cast_from(number.is_inf())
    }

    #[cube]
    fn is_finite<T: Float>(number: T) -> bool {
        let (is_nan, is_endless) = (bool::cast_from(number.is_nan()), is_infinite::<T>(number));
        !is_nan && !is_endless
    }

    #[cube]
    fn exp2<T: Float>(exponent: T) -> T {
        T::new(2.0f32).powf(exponent)
    }

    #[cube]
    fn log2<T: Float>(number: T) -> T {
        number.ln() * factor::<T>(LOG2_E)
    }

    #[cube]
    fn factor<T: Float>(#[comptime] number: f64) -> T {
        intrinsic!(|scope| T::elem_type(scope).constant(number.into()).into())
    }

    #[cube]
    fn sin_cos<T: Float>(angle: T) -> (T, T) {
        (angle.sin(), angle.cos())
    }
}
