//! The number of items, as a kernel learns it.

use crate::Result;
use crate::cube::*;
use crate::memory::View;
use crate::plan::{Bindings, BufferSpec, Extent, KernelArgs, Parameters, Plan, Slot};

/// Positions in the parameters of a call with two counts, such as a merge or a search. They hold
/// the bound on the second count, 1 if that count is on the GPU, and the bound on all the keys that
/// it is a part of.
pub(crate) const SECOND_BOUND: usize = 0;
pub(crate) const SECOND_ON_GPU: usize = 1;
pub(crate) const TOTAL_BOUND: usize = 2;

/// The count of a call, as a kernel's argument.
#[derive(CubeType)]
pub(crate) struct CallCount {
    word: View,
    bound: u32,
    #[cube(comptime)]
    source: Source,
}

#[derive(Clone, Copy, Debug)]
enum Source {
    First,
    Second,
    Zero,
}

impl KernelArgs for CallCount {
    fn bind(&self, bindings: &mut Bindings) {
        bindings.note(&self.source);
        self.word.bind(bindings);
    }

    fn declare(&self, parameters: &mut Parameters) -> CallCountExpand {
        let word = self.word.declare(parameters);
        let bound = match self.source {
            Source::First => parameters.count_bound(),
            Source::Second => parameters.params_at(SECOND_BOUND..SECOND_BOUND + 1).as_slice()[0],
            Source::Zero => 0u32.into(),
        };
        CallCountExpand { word, bound, source: self.source }
    }
}

impl CallCount {
    pub fn first() -> Self {
        Self { word: View::of(Slot::Count, 1), bound: 0, source: Source::First }
    }

    /// The second count of a call that has two, and otherwise zero.
    pub fn second(word: Option<Slot>) -> Self {
        let source = if word.is_some() { Source::Second } else { Source::Zero };
        Self { word: View::optional(word, 1), bound: 0, source }
    }

    /// Declares the word of a second count.
    pub fn declare_second(plan: &mut Plan) -> Result<Slot> {
        plan.argument(
            BufferSpec::input("count", 1)
                .with_extent(Extent::Given { param: SECOND_ON_GPU, most: 1 }),
        )
    }
}

#[cube]
impl CallCount {
    #[allow(clippy::collapsible_if, reason = "the outer test is made at compile time")]
    pub fn get(&self) -> u32 {
        let mut count = self.bound;
        if comptime!(!matches!(self.source, Source::Zero)) {
            if self.word.len != 0 {
                count = min(count, self.word.word(0u32));
            }
        }
        count
    }
}

/// The quotient, rounded up. Right for every dividend, where adding first would wrap.
#[cube]
pub(crate) fn divide_up(dividend: u32, divisor: u32) -> u32 {
    dividend / divisor + u32::cast_from(dividend % divisor != 0)
}

/// The steps from `first` that stay below `end`. A stepped range would wrap for an end near 2^32.
#[cube]
pub(crate) fn steps_below(first: u32, end: u32, step: u32) -> u32 {
    divide_up(end - min(end, first), step)
}
