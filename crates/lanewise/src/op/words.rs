//! An item as the 32-bit words that buffers, shared memory and shuffles move.
//!
//! Kernels work on [`Words`] and reach an item's type only through an operator. So each kernel is
//! compiled by rustc once, not once for every type and operator.

use super::Value;
use crate::compile::{marks, snapshot, twin};
use crate::cube::*;

/// The largest item, in 32-bit words.
pub const MAX_ITEM_WORDS: usize = 16;

/// Enough for a key, a value and a position.
const MAX_WORDS: usize = 2 * MAX_ITEM_WORDS + 1;

/// The size of `T` in words. A type that is no whole number of words, or too large, does not build.
pub(crate) const fn word_count<T>() -> usize {
    const {
        assert!(
            size_of::<T>().is_multiple_of(4) && size_of::<T>() <= 4 * MAX_ITEM_WORDS,
            "an item is a multiple of 4 bytes, and at most 64"
        );
    }
    size_of::<T>() / 4
}

/// One item of any type. How many words it has is known when the kernel is translated.
#[derive(Clone, Copy)]
pub(crate) struct Words;

#[derive(Clone, Copy)]
pub(crate) struct WordsExpand {
    words: [NativeExpand<u32>; MAX_WORDS],
    len: usize,
}

impl WordsExpand {
    pub fn collect(from: impl IntoIterator<Item = NativeExpand<u32>>) -> Self {
        let (mut words, mut len) = ([0u32.into(); MAX_WORDS], 0);
        for word in from {
            if len == MAX_WORDS {
                marks::refuse("this value is too large to pass between threads, or to `choose`");
            }
            words[len] = word;
            len += 1;
        }
        Self { words, len }
    }

    pub fn as_slice(&self) -> &[NativeExpand<u32>] {
        &self.words[..self.len]
    }

    pub fn part(&self, range: std::ops::Range<usize>) -> Self {
        Self::collect(self.as_slice()[range].iter().copied())
    }

    fn map(self, change: impl FnMut(NativeExpand<u32>) -> NativeExpand<u32>) -> Self {
        Self::collect(self.as_slice().iter().copied().map(change))
    }

    /// The words as they are now: a later assignment to a variable does not reach the copy.
    fn snapshot(self, scope: &Scope) -> Self {
        self.map(|word| snapshot(scope, word))
    }
}

#[cube]
impl Words {
    pub fn of<T: Value>(item: T) -> Words {
        intrinsic!(|scope| {
            let mut words = Vec::new();
            T::split(scope, item, &mut words);
            WordsExpand::collect(words).snapshot(scope)
        })
    }

    pub fn one(word: u32) -> Words {
        Words::of::<u32>(word)
    }

    pub fn two(first: u32, second: u32) -> Words {
        Words::one(first).followed_by(Words::one(second))
    }

    pub fn from_sequence(words: Sequence<u32>) -> Words {
        intrinsic!(|scope| WordsExpand::collect(words).snapshot(scope))
    }

    pub fn item<T: Value>(self) -> T {
        intrinsic!(|scope| T::join(scope, self.snapshot(scope).as_slice()))
    }

    pub fn len(self) -> comptime_type!(usize) {
        intrinsic!(|_| self.len)
    }

    pub fn word(self, #[comptime] index: usize) -> u32 {
        intrinsic!(|scope| snapshot(scope, self.as_slice()[index]))
    }

    pub fn last_word(self) -> u32 {
        let len = self.len();
        self.word(comptime!(len - 1))
    }

    pub fn followed_by(self, other: Words) -> Words {
        intrinsic!(|scope| WordsExpand::collect([self.as_slice(), other.as_slice()].concat())
            .snapshot(scope))
    }

    /// The words from `first` on.
    pub fn skip(self, #[comptime] first: usize) -> Words {
        intrinsic!(|scope| self.part(first..self.len).snapshot(scope))
    }

    /// Cut, or padded with zeros.
    pub fn resized(self, #[comptime] len: usize) -> Words {
        intrinsic!(|scope| {
            let padded = self.as_slice().iter().copied().chain(std::iter::repeat(0u32.into()));
            WordsExpand::collect(padded.take(len)).snapshot(scope)
        })
    }

    pub fn zeros(#[comptime] len: usize) -> Words {
        Words::one(0u32).resized(len)
    }

    pub fn ones(#[comptime] len: usize) -> Words {
        intrinsic!(|_| WordsExpand::collect(vec![u32::MAX.into(); len]))
    }

    pub fn count_of<T: Value>() -> comptime_type!(usize) {
        intrinsic!(|scope| T::words(scope))
    }

    pub fn equal(left: Words, right: Words) -> bool {
        let mut difference = 0u32;
        #[unroll]
        for i in 0..left.len() {
            difference |= left.word(i) ^ right.word(i);
        }
        difference == 0
    }

    pub fn select(condition: bool, then: Words, otherwise: Words) -> Words {
        let mut words = Sequence::new();
        #[unroll]
        for i in 0..then.len() {
            words.push(select(condition, then.word(i), otherwise.word(i)));
        }
        Words::from_sequence(words)
    }
}

impl CubeType for Words {
    type ExpandType = WordsExpand;
}

twin!([] WordsExpand);

impl ExpandTypeClone for WordsExpand {
    fn clone_unchecked(&self) -> Self {
        *self
    }
}

impl DerefExpand for WordsExpand {
    type Target = Self;

    fn __expand_deref_method(&self, scope: &Scope) -> Self {
        self.snapshot(scope)
    }
}

impl IntoMut for WordsExpand {
    fn into_mut(self, scope: &Scope) -> Self {
        self.map(|word| word.into_mut(scope))
    }
}

impl Assign for WordsExpand {
    fn __expand_assign_method(&mut self, scope: &Scope, value: Self) {
        for (target, word) in self.words.iter_mut().zip(value.snapshot(scope).as_slice()) {
            target.__expand_assign_method(scope, *word);
        }
    }
}

/// The value that a variable has now. CubeCL passes variables, and fields of them, by reference.
#[cube]
pub(crate) fn current(word: u32) -> u32 {
    Words::one(word).word(0usize)
}

/// Keeps the kernel from being built, if there is a reason.
#[cube]
pub(crate) fn refuse(#[comptime] reason: Option<String>) {
    intrinsic!(|scope| reason.into_iter().for_each(|reason| scope.push_error(reason)))
}

/// Tells the uniformity analysis that `result` differs between threads only if `sources` do.
#[cube]
pub(crate) fn follow(result: Words, sources: Words) -> Words {
    intrinsic!(|scope| {
        marks::follow(scope, result.as_slice(), sources.as_slice())
            .map_or(result, WordsExpand::collect)
    })
}

/// Tells the uniformity analysis that the words came from memory. It takes them as uniform, so a
/// user who calls a collective under a condition on them must make sure that they are.
#[cube]
pub(crate) fn loaded(words: Words) -> Words {
    follow(words, Words::zeros(0usize))
}
