//! NumPy's treatment of NaN and of signed zeros, which PyTorch shares.
//!
//! In its order both zeros are equal, all NaNs are equal, and NaN is greater than any number.
//! [`Sort`](crate::Sort::numpy_order), [`TopK`](crate::TopK::numpy_order) and
//! [`Unique`](crate::Unique::numpy_order) take that order as an option, and
//! [`Histogram::numpy`](crate::Histogram::numpy) has its bins. The operators here are for
//! reductions and scans. On integers they do what the plain ones do.
//!
//! ```
//! use lanewise::op::{Enumerate, numpy};
//! use lanewise::prelude::*;
//!
//! let gpu = Gpu::open()?;
//! let items = [2.0, f32::NAN, 5.0];
//! assert!(gpu.reduce(&items, numpy::Max)?.is_nan());
//! assert_eq!(gpu.reduce(&items, numpy::NanMax)?, 5.0);
//! assert_eq!(gpu.reduce_with(&items, Reduce::mapped(3, Enumerate, numpy::ArgMax))?.index, 1);
//! # Ok::<(), lanewise::Error>(())
//! ```

use super::operator::{Less, Skips, beats};
use super::{
    Indexed, Instruction, KeyKind, Number, Operator, RadixKey, Sum, Words, choose, is_below, wide,
};
use crate::cube::*;

/// The least item, or the first NaN: `np.min`.
#[derive(Clone, Copy, Debug)]
pub struct Min;

/// The greatest item, or the first NaN: `np.max`.
#[derive(Clone, Copy, Debug)]
pub struct Max;

/// The first least item or the first NaN, with its index: `np.argmin`.
#[derive(Clone, Copy, Debug)]
pub struct ArgMin;

/// The first greatest item or the first NaN, with its index: `np.argmax`.
#[derive(Clone, Copy, Debug)]
pub struct ArgMax;

/// The least number, and NaN only where there is nothing else: `np.nanmin`.
#[derive(Clone, Copy, Debug)]
pub struct NanMin;

/// The greatest number, and NaN only where there is nothing else: `np.nanmax`.
#[derive(Clone, Copy, Debug)]
pub struct NanMax;

/// The sum, with NaN taken for zero: `np.nansum`.
#[derive(Clone, Copy, Debug)]
pub struct NanSum;

#[cube]
fn wins<T: Number>(
    one: T,
    other: T,
    #[comptime] least_wins: bool,
    #[comptime] nan_wins: bool,
) -> bool {
    let (is_nan, other_is_nan) = (T::is_missing(one), T::is_missing(other));
    let by_nan = if nan_wins { !other_is_nan } else { !is_nan };
    select(is_nan || other_is_nan, by_nan, beats::<T>(one, other, least_wins))
}

macro_rules! extremes {
    ($($extreme:ident, $plain:ident, $least_wins:literal, $nan_wins:literal;)*) => {$(
        #[cube]
        impl<T: Number> Operator<T> for $extreme {
            const IDENTITY: T = <super::$plain as Operator<T>>::IDENTITY;
            const INSTRUCTION: Option<Instruction> = <super::$plain as Operator<T>>::INSTRUCTION;

            fn combine(left: T, right: T) -> T {
                select(wins::<T>(right, left, $least_wins, $nan_wins), right, left)
            }
        }
    )*};
}

extremes! {
    Min, Min, true, true;
    Max, Max, false, true;
    NanMin, Min, true, false;
    NanMax, Max, false, false;
}

macro_rules! indexed_extremes {
    ($($extreme:ident, $least_wins:literal;)*) => {$(
        #[cube]
        impl<T: Number> Operator<Indexed<T>> for $extreme {
            const IDENTITY: Indexed<T> = <super::$extreme as Operator<Indexed<T>>>::IDENTITY;

            fn combine(left: Indexed<T>, right: Indexed<T>) -> Indexed<T> {
                let takes = wins::<T>(right.value, left.value, $least_wins, true);
                let keeps = wins::<T>(left.value, right.value, $least_wins, true);
                choose::<Indexed<T>>(takes || (!keeps && right.index < left.index), right, left)
            }
        }
    )*};
}

indexed_extremes! {
    ArgMin, true;
    ArgMax, false;
}

#[cube]
impl<T: Number> Operator<T> for NanSum {
    const IDENTITY: T = T::ZERO;
    const INSTRUCTION: Option<Instruction> = <Sum as Operator<T>>::INSTRUCTION;
    const RISES_BY: Option<Less<T>> = <Sum as Operator<T>>::RISES_BY;
    const SKIPS: Option<Skips<T>> = Some(T::__expand_is_missing);

    fn combine(left: T, right: T) -> T {
        T::plus(left, right)
    }
}

/// Which keys of different bits are equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ties {
    None,
    /// Both zeros, and all NaNs, of floats whose infinity has this top word.
    Numpy {
        infinity: u32,
    },
}

impl Ties {
    /// A key of 16 bits lies in the upper half of its word.
    pub fn numpy<K: RadixKey>() -> Self {
        if K::KIND != KeyKind::Float {
            return Self::None;
        }
        let exponent_bits = 8 * size_of::<K>() as u32 - 1 - K::FRACTION_BITS;
        Self::Numpy { infinity: ((1 << exponent_bits) - 1) << (31 - exponent_bits) }
    }
}

/// The one key that stands for all those that are equal to this one.
#[cube]
pub(crate) fn canonical(key: Words, #[comptime] ties: Ties) -> Words {
    match ties {
        Ties::None => key,
        Ties::Numpy { infinity } => {
            let len = key.len();
            let zero = Words::zeros(len);
            let magnitude = with_top(key, key.last_word() & MAGNITUDE);
            let is_nan = is_below(with_top(zero, infinity.runtime()), magnitude);
            let number = Words::select(wide::is_zero(magnitude), zero, key);
            Words::select(is_nan, with_top(Words::ones(len), MAGNITUDE.runtime()), number)
        }
    }
}

/// The bits of a top word without the sign.
const MAGNITUDE: u32 = u32::MAX >> 1;

#[cube]
fn with_top(words: Words, top: u32) -> Words {
    let len = words.len();
    words.resized(comptime!(len - 1)).followed_by(Words::one(top))
}
