//! A type-erased operator, so that a kernel is written once for all item types and operators.

use super::operator::Less;
use super::{Arithmetic, Item, MAX_ITEM_WORDS, Operator, Words, WordsExpand, word_count};
use crate::compile::Identity;
use crate::compile::marks::{Role, plugged_in};
use crate::cube::*;
use std::ops::Range;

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
    id: Identity,
    /// The size of an operand. For a vector, that is several times `component_words`.
    pub words: usize,
    component_words: usize,
    /// Whether an operand's last word counts the segments that start within it.
    pub is_segmented: bool,
    /// Whether a scan must group its operands so that rounding never makes it fall.
    pub is_monotone: bool,
    pub instruction: Option<Instruction>,
    pub arithmetic: Arithmetic,
    identity: [u32; MAX_ITEM_WORDS],
    combine: fn(&Scope, WordsExpand, WordsExpand) -> WordsExpand,
    skips: fn(&Scope, WordsExpand) -> Option<NativeExpand<bool>>,
    less: Option<Less<Words>>,
}

impl Monoid {
    pub fn of<T: Item, O: Operator<T>>() -> Self {
        let (words, mut identity) = (word_count::<T>(), [0; MAX_ITEM_WORDS]);
        bytemuck::cast_slice_mut(&mut identity[..words])
            .copy_from_slice(bytemuck::bytes_of(&O::IDENTITY));
        Self {
            id: Identity::of::<(T, O)>(),
            words,
            component_words: words,
            is_segmented: false,
            is_monotone: false,
            instruction: O::INSTRUCTION,
            arithmetic: T::ARITHMETIC,
            identity,
            combine: combine_as::expand::<T, O>,
            skips: |scope, item| Some(O::SKIPS?(scope, T::join(scope, item.as_slice()))),
            less: O::RISES_BY.and(Some(|scope, left, right| {
                let [left, right] = [left, right].map(|side| T::join(scope, side.as_slice()));
                O::RISES_BY.expect("it was found above")(scope, left, right)
            })),
        }
    }

    /// The operator of a scan whose results the user sees.
    pub fn for_scan(self) -> Self {
        Self { is_monotone: self.less.is_some(), ..self }
    }

    /// The operator applied to each component of a vector of `words` words.
    pub fn across(self, words: usize) -> Self {
        Self { words, ..self }
    }

    /// The segmented form of the operator. An operand gains a last word, which counts its segment
    /// heads. The caller applies [`Self::admit`] with the plain operator first.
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
        (self.id, self.is_segmented, self.is_monotone).fmt(formatter)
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
            plugged_in(scope, Role::Function, || (op.skips)(scope, component)).map_or(
                component,
                |skipped| {
                    Words::__expand_select(scope, skipped, op.component_identity(), component)
                },
            )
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
        intrinsic!(|scope| op.by_component(|range| {
            let (left, right) = (left.part(range.clone()), right.part(range));
            plugged_in(scope, Role::Function, || (op.combine)(scope, left, right))
        }))
    }

    /// Clamps a result of a monotone scan, so that rounding cannot make the scan fall where one
    /// part of the items (a thread's run, or a tile) ends and the next begins.
    ///
    /// `result` is what comes before the part, combined with `own`, a prefix of the part. The next
    /// part starts from `through`, which has the part's `total` but was rounded in another grouping.
    /// So a prefix that is the total takes `through`, and a smaller one may not pass it. Both are
    /// sums of the same items, so this costs no accuracy, whatever their signs.
    pub fn settle(
        #[comptime] op: Monoid,
        result: Words,
        own: Words,
        total: Words,
        through: Words,
    ) -> Words {
        if comptime!(!op.is_monotone) {
            result
        } else if op.is_segmented {
            // After a segment head, `through` lacks the earlier items, so it is no bound.
            let settled = Monoid::settle_components(op, result, own, total, through);
            let heads = Words::one(result.last_word());
            Words::select(total.last_word() == 0, settled.followed_by(heads), result)
        } else {
            Monoid::settle_components(op, result, own, total, through)
        }
    }

    fn settle_components(
        #[comptime] op: Monoid,
        result: Words,
        own: Words,
        total: Words,
        through: Words,
    ) -> Words {
        intrinsic!(|scope| op.by_component(|range| {
            let [result, own, total, through] =
                [result, own, total, through].map(|words| words.part(range.clone()));
            let less = op.less.expect("a monotone operator has an order");
            let passes =
                less(scope, own, total).__expand_and_method(scope, less(scope, through, result));
            let is_total = Words::__expand_equal(scope, own, total);
            Words::__expand_select(
                scope,
                is_total.__expand_or_method(scope, passes),
                through,
                result,
            )
        }))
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
