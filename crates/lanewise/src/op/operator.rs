//! Associative operators.

use super::{Indexed, Instruction, Item, Number, choose};
use crate::cube::*;

/// An associative way to combine two items. It need not commute: `left` always stands for items
/// that come before those of `right`, and no result is made from padding or from the identity.
///
/// ```
/// use lanewise::prelude::*;
///
/// /// The function `x -> scale * x + shift`.
/// #[item]
/// #[derive(Debug, PartialEq)]
/// struct Affine {
///     scale: u32,
///     shift: u32,
/// }
///
/// struct Compose;
///
/// #[cube]
/// impl Operator<Affine> for Compose {
///     const IDENTITY: Affine = Affine { scale: 1, shift: 0 };
///
///     fn combine(left: Affine, right: Affine) -> Affine {
///         Affine {
///             scale: left.scale * right.scale,
///             shift: left.shift * right.scale + right.shift,
///         }
///     }
/// }
///
/// let steps = [(2, 1), (3, 0), (1, 5)].map(|(scale, shift)| Affine { scale, shift });
/// let whole = Gpu::open()?.reduce(&steps, Compose)?;
/// assert_eq!(whole, Affine { scale: 6, shift: 8 });
/// # Ok::<(), lanewise::Error>(())
/// ```
#[cube]
pub trait Operator<T: Item>: 'static {
    /// The result for no items: an empty reduction, or the first place of an exclusive scan.
    const IDENTITY: T;

    /// Tells which input items count as the identity, as NaN does for [`Min`].
    #[doc(hidden)]
    const SKIPS: Option<Skips<T>> = None;

    /// The wave instruction that does the same, if there is one.
    #[doc(hidden)]
    const INSTRUCTION: Option<Instruction> = None;

    /// The order of the results, if they are rounded and a scan of them must never fall.
    #[doc(hidden)]
    const RISES_BY: Option<Less<T>> = None;

    /// Combines two neighbouring runs of items.
    fn combine(left: T, right: T) -> T;
}

type Expanded<T> = <T as CubeType>::ExpandType;
pub(super) type Skips<T> = fn(&Scope, Expanded<T>) -> NativeExpand<bool>;
pub(super) type Less<T> = fn(&Scope, Expanded<T>, Expanded<T>) -> NativeExpand<bool>;

/// Addition. Integers wrap.
///
/// A scan of floats that are not negative never falls, and a zero leaves it level.
#[derive(Clone, Copy, Debug)]
pub struct Sum;

/// Multiplication. Integers wrap.
#[derive(Clone, Copy, Debug)]
pub struct Product;

/// Bitwise and.
#[derive(Clone, Copy, Debug)]
pub struct BitAnd;

/// Bitwise or.
#[derive(Clone, Copy, Debug)]
pub struct BitOr;

/// Bitwise exclusive or.
#[derive(Clone, Copy, Debug)]
pub struct BitXor;

/// The least item. NaN is skipped.
#[derive(Clone, Copy, Debug)]
pub struct Min;

/// The greatest item. NaN is skipped.
#[derive(Clone, Copy, Debug)]
pub struct Max;

/// The least item with its index. NaN is skipped, and ties go to the lowest index.
#[derive(Clone, Copy, Debug)]
pub struct ArgMin;

/// The greatest item with its index. NaN is skipped, and ties go to the lowest index.
#[derive(Clone, Copy, Debug)]
pub struct ArgMax;

#[cube]
impl<T: Number> Operator<T> for Sum {
    const IDENTITY: T = T::ZERO;
    const INSTRUCTION: Option<Instruction> = T::INSTRUCTIONS[0];
    const RISES_BY: Option<Less<T>> = T::ROUNDED_LESS;

    fn combine(left: T, right: T) -> T {
        T::plus(left, right)
    }
}

#[cube]
impl<T: Number> Operator<T> for Product {
    const IDENTITY: T = T::ONE;

    fn combine(left: T, right: T) -> T {
        T::times(left, right)
    }
}

macro_rules! bitwise {
    ($($operator:ident, $instruction:ident, $identity:expr, $symbol:tt;)*) => {$(
        #[cube]
        impl Operator<u32> for $operator {
            const IDENTITY: u32 = $identity;
            const INSTRUCTION: Option<Instruction> = Some(Instruction::$instruction);

            fn combine(left: u32, right: u32) -> u32 {
                left $symbol right
            }
        }
    )*};
}

bitwise! {
    BitAnd, And, u32::MAX, &;
    BitOr, Or, 0, |;
    BitXor, Xor, 0, ^;
}

#[cube]
pub(super) fn beats<T: Number>(one: T, other: T, #[comptime] least_wins: bool) -> bool {
    if least_wins { T::precedes(one, other) } else { T::precedes(other, one) }
}

#[cube]
fn has_no_value<T: Number>(item: Indexed<T>) -> bool {
    T::is_missing(item.value)
}

macro_rules! extremes {
    ($($extreme:ident, $indexed:ident, $identity:ident, $least_wins:literal);*) => {$(
        #[cube]
        impl<T: Number> Operator<T> for $extreme {
            const IDENTITY: T = T::$identity;
            const INSTRUCTION: Option<Instruction> = T::INSTRUCTIONS[if $least_wins { 1 } else { 2 }];
            const SKIPS: Option<Skips<T>> = Some(T::__expand_is_missing);

            fn combine(left: T, right: T) -> T {
                select(beats::<T>(right, left, $least_wins), right, left)
            }
        }

        #[cube]
        impl<T: Number> Operator<Indexed<T>> for $indexed {
            const IDENTITY: Indexed<T> = Indexed { value: T::$identity, index: u32::MAX };
            const SKIPS: Option<Skips<Indexed<T>>> = Some(has_no_value::expand::<T>);

            fn combine(left: Indexed<T>, right: Indexed<T>) -> Indexed<T> {
                let wins = beats::<T>(right.value, left.value, $least_wins);
                let loses = beats::<T>(left.value, right.value, $least_wins);
                choose::<Indexed<T>>(wins || (!loses && right.index < left.index), right, left)
            }
        }
    )*};
}

extremes!(Min, ArgMin, HIGHEST, true; Max, ArgMax, LOWEST, false);
