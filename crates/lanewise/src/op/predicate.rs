//! Tests that decide which items a selection keeps.

use super::{Arithmetic, Item, Words, WordsExpand, word_count};
use crate::compile::Identity;
use crate::compile::marks::{Role, plugged_in};
use crate::cube::*;

/// Decides from an item, its index or both whether to keep it.
///
/// ```
/// use lanewise::prelude::*;
///
/// struct Above;
///
/// #[cube]
/// impl Predicate<f32> for Above {
///     type Params = f32;
///
///     fn keep(item: f32, _index: u32, limit: f32) -> bool {
///         item > limit
///     }
/// }
///
/// let kept = Gpu::open()?.select_if(&[0.9, 0.2, 0.7], Above, 0.5)?;
/// assert_eq!(kept, [0.9, 0.7]);
/// # Ok::<(), lanewise::Error>(())
/// ```
#[cube]
pub trait Predicate<T: Item>: 'static {
    /// A value given anew at each call, such as a threshold or a plane; `()` for none.
    type Params: Item;

    /// Whether to keep the item at `index`.
    fn keep(item: T, index: u32, params: Self::Params) -> bool;
}

/// Keeps the words that are not zero.
#[derive(Clone, Copy, Debug)]
pub struct NonZero;

#[cube]
impl Predicate<u32> for NonZero {
    type Params = ();

    fn keep(item: u32, _index: u32, _params: ()) -> bool {
        item != 0
    }
}

/// A [`Predicate`] on [`Words`].
#[derive(Clone, Copy)]
pub(crate) struct Filter {
    id: Identity,
    pub param_words: usize,
    pub arithmetic: Arithmetic,
    keep: fn(&Scope, WordsExpand, NativeExpand<u32>, WordsExpand) -> NativeExpand<bool>,
}

impl Filter {
    pub fn of<T: Item, P: Predicate<T>>() -> Self {
        Self {
            id: Identity::of::<(T, P)>(),
            param_words: word_count::<P::Params>(),
            arithmetic: T::ARITHMETIC.union(P::Params::ARITHMETIC),
            keep: keep_as::expand::<T, P>,
        }
    }
}

impl std::fmt::Debug for Filter {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.id.fmt(formatter)
    }
}

#[cube]
fn keep_as<T: Item, P: Predicate<T>>(item: Words, index: u32, params: Words) -> bool {
    P::keep(item.item::<T>(), index, params.item::<P::Params>())
}

#[cube]
impl Filter {
    pub fn keep(#[comptime] filter: Filter, item: Words, index: u32, params: Words) -> bool {
        intrinsic!(|scope| plugged_in(scope, Role::Decision, || (filter.keep)(
            scope, item, index, params
        )))
    }
}
