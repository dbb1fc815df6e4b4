//! The parts of a scan across tiles that only a monotone operator needs.

use super::{Group, GroupExpand};
use crate::cube::*;
use crate::memory::Registers;
use crate::op::{Monoid, Words};
use crate::wave::thread_items::{finish_scan, scan_in_thread};

/// The totals that [`Group::fold_by_blocks`] folds first.
pub(crate) const FOLD_BLOCK: u32 = 32;

/// A thread's slots in shared memory: its exclusive prefix, then an inclusive result for each row.
/// An odd number avoids bank conflicts.
fn bound_slots(rows: u32) -> u32 {
    (rows + 1) | 1
}

/// A spare slot before each block spreads the folds over the banks. It takes the prefix for the
/// first block, and the fold of the block before it for the others.
fn fold_slots(threads: u32) -> u32 {
    threads.div_ceil(FOLD_BLOCK) * (FOLD_BLOCK + 1) + 1
}

/// The shared memory of the methods here, in operands.
pub(crate) fn monotone_slots(threads: u32, rows: u32) -> u32 {
    threads * bound_slots(rows) + 2 * fold_slots(threads)
}

#[cube]
impl Group {
    /// Scans striped items, and returns their total. The results stay in shared memory, since an
    /// inclusive and an exclusive one for each item would take too many registers. The tile needs a
    /// barrier before its next use.
    pub(crate) fn scan_into_tile(&mut self, items: &Registers, #[comptime] op: Monoid) -> Words {
        let members = self.members();
        let rows = items.len();
        let mut blocked = self.wave.exchange(&members, items, true);
        let in_thread = scan_in_thread(&mut blocked, op);
        let threads = self.scan_words(in_thread, op);
        finish_scan(&mut blocked, self.index > 0, &threads, false, op);

        let plane = comptime!(self.threads * bound_slots(rows));
        self.wave.tile.reserve(comptime!(plane as usize * op.words));
        let first = self.index * comptime!(bound_slots(rows));
        #[unroll]
        for slot in 0..comptime!(rows + 1) {
            let bound = if comptime!(slot == 0) { threads.before } else { blocked.get(slot - 1) };
            #[unroll]
            for word in 0..op.words {
                let plus = comptime!(word as u32 * plane + slot);
                self.wave.tile.store(first, plus, Words::one(bound.word(word)));
            }
        }
        // The results are whole before any is read.
        sync_cube();
        threads.total
    }

    /// The exclusive or the inclusive result of [`Self::scan_into_tile`] for this thread's item.
    pub(crate) fn scanned_in_tile(
        &self,
        #[comptime] row: u32,
        #[comptime] rows: u32,
        #[comptime] inclusive: bool,
        #[comptime] op: Monoid,
    ) -> Words {
        let slots = comptime!(bound_slots(rows));
        // Where it can, the row goes into the constant part of the address.
        let is_even = comptime!(self.threads.is_multiple_of(rows));
        let position = self.index + comptime!(if is_even { 0 } else { row * self.threads });
        let slot = position / rows * slots + position % rows;
        let of_row = comptime!(if is_even { row * self.threads / rows * slots } else { 0 });
        let mut words = Sequence::new();
        #[unroll]
        for word in 0..op.words {
            let plus =
                comptime!(word as u32 * self.threads * slots + of_row + u32::from(inclusive));
            words.push(self.wave.tile.get_past(slot, plus));
        }
        Words::from_sequence(words)
    }

    /// Folds the threads' values from the first: a prefix if `has_prefix` is 1, then `totals` more,
    /// fewer than there are threads. Those are first folded within blocks. Returns the fold, and
    /// what it would be with `next` as one more total.
    pub(crate) fn fold_by_blocks(
        &mut self,
        value: Words,
        has_prefix: u32,
        totals: u32,
        next: Words,
        #[comptime] op: Monoid,
    ) -> (Words, Words) {
        let words = comptime!(op.words as u32);
        let block_words = comptime!((FOLD_BLOCK + 1) * words);
        let half = self.take_half(comptime!(fold_slots(self.threads) as usize * op.words));
        let (thread, whole_blocks) = (self.index, totals / FOLD_BLOCK);
        let position = thread - has_prefix;
        let slot = select(thread < has_prefix, 0u32, position + position / FOLD_BLOCK + 1);
        self.totals.store(half + slot * words, 0u32, value);
        // Every total is there before its block is folded.
        sync_cube();
        if thread <= whole_blocks {
            let block = half + thread * block_words;
            let mut fold = self.totals.load(block, words, op.words);
            #[unroll]
            for i in 1..FOLD_BLOCK {
                let total = self.totals.load(block, comptime!((i + 1) * words), op.words);
                fold = Monoid::append(op, fold, thread * FOLD_BLOCK + i < totals, total);
            }
            self.totals.store(block, block_words, fold);
        }
        // Every block is folded before the blocks are.
        sync_cube();
        let mut blocks = self.totals.load(half, 0u32, op.words);
        for block in 0..whole_blocks {
            let fold = self.totals.load(half + block * block_words, block_words, op.words);
            blocks = Monoid::prepend(op, has_prefix + block > 0, blocks, fold);
        }
        let rest = self.totals.load(half + whole_blocks * block_words, block_words, op.words);
        let (has_blocks, has_rest) = (has_prefix + whole_blocks > 0, totals % FOLD_BLOCK != 0);
        (
            Words::select(has_rest, Monoid::prepend(op, has_blocks, blocks, rest), blocks),
            Monoid::prepend(op, has_blocks, blocks, Monoid::prepend(op, has_rest, rest, next)),
        )
    }
}
