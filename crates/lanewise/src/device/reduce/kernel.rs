//! The kernel of both launches of a reduction.

use crate::agent::count::{CallCount, divide_up};
use crate::agent::tile::{Share, run_length};
use crate::cube::*;
use crate::group::Group;
use crate::memory::{Registers, View};
use crate::op::{Mapping, Monoid};
use crate::plan::KernelArgs;

#[derive(Clone, Copy, Debug)]
pub(super) struct Config {
    pub items: u32,
    pub map: Mapping,
    pub op: Monoid,
    /// Whether the input is the first launch's results.
    pub finishes: bool,
}

#[derive(CubeType, KernelArgs)]
pub(super) struct ReduceArgs {
    pub count: CallCount,
    pub input: View,
    pub output: View,
    /// The first launch's tile size and, below, its most groups. The second launch works out from
    /// these how many partial results there are.
    pub tile_items: u32,
    pub max_groups: u32,
    #[cube(comptime)]
    pub config: Config,
}

#[cube]
pub(super) fn fold_tiles(group: &mut Group, args: &mut ReduceArgs) {
    let config = comptime!(args.config);
    let (count, input, output) = (&args.count, &args.input, &mut args.output);
    let (tile_items, max_groups) = (args.tile_items, args.max_groups);
    let op = config.op;
    let run = comptime!(run_length(&[config.map.input_words, op.words]));

    // The stretches depend on the count alone, so a count from the GPU gives the same float bits.
    let mut count = group.assume_uniform(count.get());
    let mut tiles = divide_up(count, tile_items);
    let mut stretch = max(divide_up(tiles, max_groups), 1u32);
    if config.finishes {
        count = divide_up(tiles, stretch);
        tiles = divide_up(count, comptime!(group.threads * config.items));
        stretch = tiles;
    }

    let first = CUBE_POS_X * stretch;
    let mut folded = Monoid::identity(op);
    for tile in first..min(first + stretch, tiles) {
        let share = Share::striped(&*group, tile, count, config.items, run);
        let operands = share.load_operands(input, config.map, op);
        let mut runs = Registers::new(config.items / run, op.words);
        #[unroll]
        for row in 0..config.items / run {
            runs.set(row, share.fold_run(&operands, row, op));
        }
        let total = group.reduce_striped(&runs, divide_up(share.valid, run), op);
        folded = Monoid::prepend(op, tile > first, folded, total);
    }
    if group.index() == 0 {
        output.set(CUBE_POS_X, folded);
    }
}
