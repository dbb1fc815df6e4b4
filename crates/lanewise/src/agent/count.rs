//! The number of items, as a kernel learns it.

use crate::Result;
use crate::cube::*;
use crate::memory::View;
use crate::plan::{Argument, Extent, Parameters, Plan, Slot};

/// The count of a call. Its launch binds [`Slot::Count`](crate::plan::Slot::Count).
#[derive(CubeType)]
pub(crate) struct CallCount {
    word: View,
    bound: u32,
}

impl CallCount {
    pub fn declare(parameters: &mut Parameters) -> CallCountExpand {
        CallCountExpand { word: parameters.view(1), bound: parameters.count_bound() }
    }

    /// The second count of a call that has two. Its word is an argument.
    pub fn declare_second(parameters: &mut Parameters) -> CallCountExpand {
        CallCountExpand { word: parameters.view(1), bound: parameters.params(1).as_slice()[0] }
    }

    /// Declares the word of a second count as the next argument. The
    /// call's parameters are the bound, and the number of such words.
    pub fn second(plan: &mut Plan) -> Result<Slot> {
        plan.argument(Argument::input("count", 1).with_extent(Extent::Given { param: 1, most: 1 }))
    }
}

#[cube]
impl CallCount {
    pub fn get(&self) -> u32 {
        let mut count = self.bound;
        if self.word.len != 0 {
            count = min(count, self.word.word(0u32));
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
