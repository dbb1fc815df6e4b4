//! Setting a buffer's words to zero.

use crate::cube::*;
use crate::memory::View;
use crate::op::Words;
use crate::plan::{Capabilities, Grid, Kernel, Slot, Step};

const THREADS: u32 = 128;

/// The slot has `words` words.
pub(super) fn launch(slot: Slot, words: u32, capabilities: &Capabilities) -> Step {
    let kernel = Kernel::new("clear", (THREADS, 1), capabilities, (), |p, ()| {
        let mut words = p.view(1);
        clear::expand(p.scope(), &mut words);
    });
    Step::new(
        kernel,
        vec![slot],
        Vec::new(),
        Grid::fixed(words.div_ceil(8 * THREADS), capabilities),
    )
}

#[cube]
fn clear(words: &mut View) {
    for at in range_stepped(CUBE_POS_X * THREADS + UNIT_POS_X, words.len, CUBE_COUNT_X * THREADS) {
        words.set(at, Words::one(0u32));
    }
}
