//! An operator with its type forgotten.

use super::{Arithmetic, Item, MAX_ITEM_WORDS, Operator, Words, WordsExpand, word_count};
use crate::cube::*;
use std::{any::TypeId, ops::Range};

/// An operator on words that a wave may apply in one instruction.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Instruction {
    Add,
    Min,
    Max,
    SignedMin,
    SignedMax,
    And,
    Or,
    Xor,
}

/// An [`Operator`] on [`Words`].
#[derive(Clone, Copy)]
pub(crate) struct Monoid {
    id: TypeId,
    /// The size of an operand. For a vector, that is several times `component_words`.
    pub words: usize,
    component_words: usize,
    pub instruction: Option<Instruction>,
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
            component_words: words,
            instruction: O::INSTRUCTION,
            arithmetic: T::ARITHMETIC,
            identity,
            combine: combine_as::expand::<T, O>,
            skips: |scope, item| Some(O::SKIPS?(scope, T::join(scope, item.as_slice()))),
        }
    }

    /// The operator applied to each component of a vector of `words` words.
    pub fn across(self, words: usize) -> Self {
        Self { words, ..self }
    }

    /// Joins what `apply` makes of each component's range of words.
    fn by_component(&self, mut apply: impl FnMut(Range<usize>) -> WordsExpand) -> WordsExpand {
        let starts = (0..self.words).step_by(self.component_words);
        WordsExpand::collect(
            starts.flat_map(|start| apply(start..start + self.component_words).as_slice().to_vec()),
        )
    }

    fn component_identity(&self) -> WordsExpand {
        WordsExpand::collect(self.identity[..self.component_words].iter().map(|&word| word.into()))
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
        intrinsic!(|_| op.by_component(|_| op.component_identity()))
    }

    /// An input item as an operand: the identity if the operator skips it.
    pub fn admit(#[comptime] op: Monoid, item: Words) -> Words {
        intrinsic!(|scope| op.by_component(|range| {
            let component = item.part(range);
            (op.skips)(scope, component).map_or(component, |skipped| {
                Words::__expand_select(scope, skipped, op.component_identity(), component)
            })
        }))
    }

    pub fn combine(#[comptime] op: Monoid, left: Words, right: Words) -> Words {
        intrinsic!(|scope| op.by_component(|range| (op.combine)(
            scope,
            left.part(range.clone()),
            right.part(range)
        )))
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
