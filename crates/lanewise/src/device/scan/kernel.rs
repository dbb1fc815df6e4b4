//! The scan of one tile after another.

use crate::cube::*;
use crate::device::Shape;
use crate::device::chain::{Chain, ChainConfig, Links};
use crate::device::tickets::NO_TILE;
use crate::device::tile::{Share, run_length};
use crate::group::Group;
use crate::memory::{Registers, View};
use crate::op::{Mapping, Monoid, Words};
use crate::plan::{Capabilities, Kernel};

#[derive(Clone, Copy, Debug)]
struct Config {
    items: u32,
    prefetch: u32,
    map: Mapping,
    chain: ChainConfig,
    exclusive: bool,
}

/// Slots: input, output, state. Constants: the chain's.
pub(super) fn scan(
    shape: Shape,
    map: Mapping,
    chain: ChainConfig,
    exclusive: bool,
    capabilities: &Capabilities,
) -> Kernel {
    let config = Config { items: shape.items, prefetch: shape.prefetch, map, chain, exclusive };
    Kernel::new("scan", shape.bounds(), capabilities, config, |p, &config| {
        let input = p.wide_view(config.map.input_words, true);
        let mut output = p.wide_view(config.chain.op.words, true);
        let links = Links::declare(p);
        scan_tiles::expand(p.scope(), &mut p.group(), &input, &mut output, &links, config);
    })
}

#[cube]
fn scan_tiles(
    group: &mut Group,
    input: &View,
    output: &mut View,
    links: &Links,
    #[comptime] config: Config,
) {
    let op = config.chain.op;
    let run = comptime!(run_length(&[config.map.input_words, op.words]));
    let rows = config.items / run;
    let mut chain = Chain::new(group, links, config.chain);
    while chain.tile != NO_TILE {
        // Scan each run in registers, then the runs' totals across the group.
        let share = Share::striped(&*group, chain.tile, chain.count, config.items, run);
        let mut items = share.load_operands(input, config.map, op);
        share.prefetch(&*group, input, chain.count, config.prefetch);
        let mut runs = Registers::new(rows, op.words);
        #[unroll]
        for row in 0..rows {
            #[unroll]
            for i in row * run + 1..(row + 1) * run {
                let inclusive = Monoid::combine(op, items.get(i - 1), items.get(i));
                items.set(i, inclusive);
            }
            runs.set(row, items.get((row + 1) * run - 1));
        }
        let total = group.scan_striped(&mut runs, op);

        // Put the earlier tiles and runs in front of each item.
        let prefix = chain.look_back(group, links, total);
        if prefix.ready {
            let mut results = Registers::new(config.items, op.words);
            #[unroll]
            for row in 0..rows {
                let follows_run = row > 0 || group.index() > 0;
                let follows_any = follows_run || chain.tile > 0;
                let joined = Monoid::prepend(op, chain.tile > 0, prefix.value, runs.get(row));
                let before = Words::select(follows_run, joined, prefix.value);
                #[unroll]
                for i in row * run..(row + 1) * run {
                    if comptime!(config.exclusive && i % run == 0) {
                        results.set(i, before);
                    } else {
                        let own = items.get(comptime!(i - u32::from(config.exclusive)));
                        results.set(i, Monoid::prepend(op, follows_any, before, own));
                    }
                }
            }
            share.store(output, &results);
        }
        chain.advance(group);
    }
}
