//! The kernel of both launches of a reduction.

use crate::agent::count::{CallCount, divide_up};
use crate::agent::tile::{Share, run_length};
use crate::cube::*;
use crate::device::Shape;
use crate::group::Group;
use crate::memory::{Registers, View};
use crate::op::{Mapping, Monoid};
use crate::plan::{Capabilities, Kernel};

#[derive(Clone, Copy, Debug)]
struct Config {
    items: u32,
    map: Mapping,
    op: Monoid,
    /// Whether the input is the first launch's results.
    finishes: bool,
}

/// Slots: count, input, output. Constants: the first launch's tile size and most groups.
pub(super) fn reduce(
    shape: Shape,
    map: Mapping,
    op: Monoid,
    finishes: bool,
    capabilities: &Capabilities,
) -> Kernel {
    let config = Config { items: shape.items, map, op, finishes };
    Kernel::new("reduce", shape.bounds(), capabilities, config, |p, &config| {
        let count = CallCount::declare(p);
        let input = p.wide_view(config.map.input_words, true);
        let mut output = p.view(config.op.words);
        let (tile_items, most_groups) = (p.constant(), p.constant());
        fold_tiles::expand(
            p.scope(),
            &mut p.group(),
            &count,
            &input,
            &mut output,
            tile_items,
            most_groups,
            config,
        );
    })
}

#[cube]
fn fold_tiles(
    group: &mut Group,
    count: &CallCount,
    input: &View,
    output: &mut View,
    tile_items: u32,
    most_groups: u32,
    #[comptime] config: Config,
) {
    let op = config.op;
    let run = comptime!(run_length(&[config.map.input_words, op.words]));

    // The stretches depend on the count alone, so a count from the GPU gives the same float bits.
    let mut count = group.uniform(count.get());
    let mut tiles = divide_up(count, tile_items);
    let mut stretch = max(divide_up(tiles, most_groups), 1u32);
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
