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
    /// Whether an operand's last word counts the segments that start within it.
    pub is_segmented: bool,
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
            is_segmented: false,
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

    /// The operator, started afresh at each segment. Its operands have been admitted already.
    pub fn segmented(self) -> Self {
        Self { words: self.words + 1, is_segmented: true, instruction: None, ..self }
    }

    /// The operator within a segment.
    pub fn unsegmented(self) -> Self {
        Self { words: self.words - usize::from(self.is_segmented), is_segmented: false, ..self }
    }

    /// Joins what `apply` makes of each component's range of words.
    fn by_component(&self, mut apply: impl FnMut(Range<usize>) -> WordsExpand) -> WordsExpand {
        let starts = (0..self.unsegmented().words).step_by(self.component_words);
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
        (self.id, self.is_segmented).fmt(formatter)
    }
}

#[cube]
fn combine_as<T: Item, O: Operator<T>>(left: Words, right: Words) -> Words {
    Words::of::<T>(O::combine(left.item::<T>(), right.item::<T>()))
}

#[cube]
impl Monoid {
    pub fn identity(#[comptime] op: Monoid) -> Words {
        intrinsic!(|scope| op
            .by_component(|_| op.component_identity())
            .__expand_resized_method(scope, op.words))
    }

    /// An input item as an operand: the identity if the operator skips it.
    pub fn admit(#[comptime] op: Monoid, item: Words) -> Words {
        if op.is_segmented { item } else { Monoid::admit_components(op, item) }
    }

    fn admit_components(#[comptime] op: Monoid, item: Words) -> Words {
        intrinsic!(|scope| op.by_component(|range| {
            let component = item.part(range);
            (op.skips)(scope, component).map_or(component, |skipped| {
                Words::__expand_select(scope, skipped, op.component_identity(), component)
            })
        }))
    }

    pub fn combine(#[comptime] op: Monoid, left: Words, right: Words) -> Words {
        let combined = Monoid::combine_components(op, left, right);
        if op.is_segmented {
            let heads = Words::one(left.last_word() + right.last_word());
            Words::select(right.last_word() == 0, combined, right).followed_by(heads)
        } else {
            combined
        }
    }

    fn combine_components(#[comptime] op: Monoid, left: Words, right: Words) -> Words {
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
