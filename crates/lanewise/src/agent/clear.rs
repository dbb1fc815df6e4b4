//! Setting a buffer's words to zero.

use super::count::{CallCount, divide_up};
use crate::cube::*;
use crate::memory::View;
use crate::op::Words;
use crate::plan::{Capabilities, Grid, Kernel, Slot, Step};

const THREADS: u32 = 128;
const WORDS_A_GROUP: u32 = 8 * THREADS;
const MAX_GROUPS: u32 = 2048;

/// Clears `fixed` words of the slot, or else `each` for each of the count.
pub(crate) fn launch(slot: Slot, fixed: u32, each: u32, capabilities: &Capabilities) -> Step {
    let kernel = Kernel::new("clear", (THREADS, 1), capabilities, (), |p, ()| {
        let (mut words, count, [fixed, each]) = (p.view(1), CallCount::declare(p), p.constants());
        clear::expand(p.scope(), &mut words, &count, fixed, each);
    });
    let groups = if each == 0 { fixed.div_ceil(WORDS_A_GROUP) } else { MAX_GROUPS };
    Step::new(kernel, vec![slot, Slot::Count], vec![fixed, each], Grid::fixed(groups, capabilities))
}

#[cube]
fn clear(words: &mut View, count: &CallCount, fixed: u32, each: u32) {
    let len = fixed + count.get() * each;
    for row in range_stepped(CUBE_POS_X, divide_up(len, THREADS), CUBE_COUNT_X) {
        if UNIT_POS_X < len - row * THREADS {
            words.set(row * THREADS + UNIT_POS_X, Words::one(0u32));
        }
    }
}
