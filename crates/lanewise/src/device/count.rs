//! The number of items, as a kernel learns it.

use crate::cube::*;
use crate::memory::View;
use crate::plan::Parameters;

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
}

#[cube]
impl CallCount {
    pub fn get(&self) -> u32 {
        let mut count = self.bound;
        if self.word.len != 0 {
            count = min(count, self.word.get(0u32).word(0usize));
        }
        count
    }
}

/// The quotient, rounded up. Right for every dividend, where adding first would wrap.
#[cube]
pub(crate) fn divide_up(dividend: u32, divisor: u32) -> u32 {
    dividend / divisor + u32::cast_from(dividend % divisor != 0)
}
