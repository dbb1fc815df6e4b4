//! Associative operators.

use super::{Arithmetic, Indexed, Item, MAX_ITEM_WORDS, Number, Words, WordsExpand};
use super::{choose, word_count};
use crate::cube::*;
use std::any::TypeId;

/// An associative way to combine two items. It need not commute: `left` always stands for items
/// that come before those of `right`, and no result is made from padding or from the identity.
///
/// ```
/// use lanewise::prelude::*;
///
/// /// The function `x -> scale * x + shift`.
/// #[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable, CubeType, Item)]
/// #[repr(C)]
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

    /// Combines two neighbouring runs of items.
    fn combine(left: T, right: T) -> T;
}

type Skips<T> = fn(&Scope, <T as CubeType>::ExpandType) -> NativeExpand<bool>;

/// Addition. Integers wrap.
#[derive(Clone, Copy, Debug)]
pub struct Sum;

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

    fn combine(left: T, right: T) -> T {
        T::plus(left, right)
    }
}

#[cube]
fn beats<T: Number>(one: T, other: T, #[comptime] least_wins: bool) -> bool {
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

/// An [`Operator`] on [`Words`].
#[derive(Clone, Copy)]
pub(crate) struct Monoid {
    id: TypeId,
    pub words: usize,
    pub arithmetic: Arithmetic,
    identity: [u32; MAX_ITEM_WORDS],
    combine: fn(&Scope, WordsExpand, WordsExpand) -> WordsExpand,
    skips: fn(&Scope, WordsExpand) -> Option<NativeExpand<bool>>,
}

impl Monoid {
    pub fn of<T: Item, O: Operator<T>>() -> Self {
        let (words, mut identity) = (word_count::<T>(), [0; MAX_ITEM_WORDS]);
        bytemuck::cast_slice_mut(&mut identity[..words])
            .copy_from_slice(bytemuck::bytes_of(&O::IDENTITY));
        Self {
            id: TypeId::of::<(T, O)>(),
            words,
            arithmetic: T::ARITHMETIC,
            identity,
            combine: combine_as::expand::<T, O>,
            skips: |scope, item| Some(O::SKIPS?(scope, T::join(scope, item.as_slice()))),
        }
    }
}

impl std::fmt::Debug for Monoid {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.id.fmt(formatter)
    }
}

#[cube]
fn combine_as<T: Item, O: Operator<T>>(left: Words, right: Words) -> Words {
    Words::of::<T>(O::combine(left.item::<T>(), right.item::<T>()))
}

#[cube]
impl Monoid {
    pub fn identity(#[comptime] op: Monoid) -> Words {
        intrinsic!(|_| WordsExpand::collect(
            op.identity[..op.words].iter().map(|&word| word.into())
        ))
    }

    /// An input item as an operand: the identity if the operator skips it.
    pub fn admit(#[comptime] op: Monoid, item: Words) -> Words {
        intrinsic!(|scope| match (op.skips)(scope, item) {
            Some(skipped) => {
                Words::__expand_select(scope, skipped, Monoid::__expand_identity(scope, op), item)
            }
            None => item,
        })
    }

    pub fn combine(#[comptime] op: Monoid, left: Words, right: Words) -> Words {
        intrinsic!(|scope| (op.combine)(scope, left, right))
    }

    /// `right`, with `left` combined in front of it if `left` is real.
    pub fn prepend(#[comptime] op: Monoid, is_real: bool, left: Words, right: Words) -> Words {
        Words::select(is_real, Monoid::combine(op, left, right), right)
    }

    /// `left`, with `right` combined behind it if `right` is real.
    pub fn append(#[comptime] op: Monoid, left: Words, is_real: bool, right: Words) -> Words {
        Words::select(is_real, Monoid::combine(op, left, right), left)
    }
}
