//! The scan of one tile, before and after the tiles in front of it are known.

use super::flags::Flags;
use super::look_back::Prefix;
use crate::cube::*;
use crate::group::Group;
use crate::memory::Registers;
use crate::op::{Monoid, Sum, Words};

/// With a segmented operator, each of the `heads` starts afresh. Otherwise they are not looked at.
#[derive(CubeType)]
pub(crate) struct TileScan {
    /// Each item, combined with those before it in its run.
    items: Registers,
    /// For each run, the tile's runs before it, combined. A monotone scan has them in the tile instead.
    pub runs: Registers,
    pub total: Words,
    #[cube(comptime)]
    op: Monoid,
}

#[cube]
impl TileScan {
    /// Scans each run in registers, then the runs' totals across the group.
    pub fn new(
        group: &mut Group,
        operands: Registers,
        heads: &Flags,
        #[comptime] run: u32,
        #[comptime] op: Monoid,
    ) -> TileScan {
        let mut items = operands;
        let len = items.len();
        let mut runs = Registers::new(comptime!(len / run), op.words);
        #[unroll]
        for row in 0..comptime!(len / run) {
            #[unroll]
            for i in row * run + 1..(row + 1) * run {
                let through = if op.is_segmented {
                    Monoid::prepend(op.unsegmented(), !heads.get(i), items.get(i - 1), items.get(i))
                } else {
                    Monoid::combine(op, items.get(i - 1), items.get(i))
                };
                items.set(i, through);
            }
            let last = items.get((row + 1) * run - 1);
            runs.set(row, last.followed_by(Words::one(heads.of_run(row).count_ones())));
        }
        let total = if op.is_monotone {
            group.scan_into_tile(&runs, op)
        } else {
            group.scan_striped(&mut runs, op)
        };
        TileScan { items, runs, total, op }
    }

    /// A scan that only counts the flags that are set. It has no results for items.
    pub fn counting(group: &mut Group, marks: &Flags, #[comptime] rows: u32) -> TileScan {
        let op = comptime!(Monoid::of::<u32, Sum>());
        let mut runs = Registers::new(rows, 1usize);
        #[unroll]
        for row in 0..rows {
            runs.set_word(row, marks.of_run(row).count_ones());
        }
        let total = group.scan_striped(&mut runs, op);
        TileScan { items: Registers::new(0u32, 1usize), runs, total, op }
    }

    /// Puts the earlier tiles and runs in front of each item. `prefix` is real if `follows_tile`.
    /// The exclusive result of a head is the total of the segment before it.
    pub fn results(
        &self,
        group: &Group,
        heads: &Flags,
        follows_tile: bool,
        prefix: &Prefix,
        #[comptime] exclusive: bool,
    ) -> Registers {
        let op = comptime!(self.op);
        let (len, rows) = (self.items.len(), self.runs.len());
        let run = comptime!(len / rows);
        let mut results = Registers::new(len, self.items.item_words());
        #[unroll]
        for row in 0..rows {
            let follows_run = row > 0 || group.index() > 0;
            let follows_any = follows_run || follows_tile;
            let in_tile = if op.is_monotone {
                group.scanned_in_tile(row, rows, false, op)
            } else {
                self.runs.get(row)
            };
            let joined = self.after_tiles(follows_tile, prefix, in_tile);
            let before = Words::select(follows_run, joined, prefix.value);
            let through = if op.is_monotone {
                self.after_tiles(follows_tile, prefix, group.scanned_in_tile(row, rows, true, op))
            } else {
                before
            };
            let total = self.items.get((row + 1) * run - 1);
            #[unroll]
            for i in row * run..(row + 1) * run {
                if comptime!(exclusive && i % run == 0) {
                    results.set(i, before);
                } else {
                    let last = comptime!(i - u32::from(exclusive));
                    let continues = if op.is_segmented {
                        follows_any && heads.of_run(row) % comptime!(2u32 << (last % run)) == 0
                    } else {
                        follows_any
                    };
                    let own = self.items.get(last);
                    let result = Monoid::prepend(op.unsegmented(), continues, before, own);
                    let settled = Monoid::settle(op.unsegmented(), result, own, total, through);
                    if comptime!(op.is_monotone && op.is_segmented) {
                        results.set(i, Words::select(heads.of_run(row) == 0, settled, result));
                    } else {
                        results.set(i, settled);
                    }
                }
            }
        }
        results
    }

    /// Puts the earlier tiles in front of a prefix of this one.
    fn after_tiles(&self, follows_tile: bool, prefix: &Prefix, own: Words) -> Words {
        let op = comptime!(self.op);
        let result = Monoid::prepend(op, follows_tile, prefix.value, own);
        Monoid::settle(op, result, own, self.total, prefix.through)
    }
}
