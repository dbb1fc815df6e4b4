//! The scan of one tile after another.

use super::{Heads, Settings};
use crate::cube::*;
use crate::device::Shape;
use crate::device::chain::{Chain, ChainConfig, Links};
use crate::device::marks::Marks;
use crate::device::tickets::{FIRST_ITEM, NO_TILE};
use crate::device::tile::{Share, run_length};
use crate::device::tile_scan::TileScan;
use crate::group::Group;
use crate::memory::View;
use crate::op::numpy::Ties;
use crate::op::{Mapping, Monoid, Words};
use crate::plan::{Capabilities, Kernel};

#[derive(Clone, Copy, Debug)]
struct Config {
    items: u32,
    run: u32,
    prefetch: u32,
    map: Mapping,
    chain: ChainConfig,
    exclusive: bool,
    heads: Heads,
}

/// A buffer that this kind of scan does not have repeats another, and is never touched.
#[derive(CubeType)]
struct Buffers {
    input: View,
    output: View,
    /// The keys, or the mask of the segments' heads.
    heads: View,
}

/// Slots: input, output, heads if there are any, state. Constants: the chain's.
pub(super) fn scan(
    shape: Shape,
    settings: &Settings,
    chain: ChainConfig,
    capabilities: &Capabilities,
) -> Kernel {
    let Settings { map, exclusive, heads, .. } = *settings;
    let (items, run) = (shape.items, run_length(&settings.item_words()));
    let config = Config { items, run, prefetch: shape.prefetch, map, chain, exclusive, heads };
    Kernel::new("scan", shape.bounds(), capabilities, config, |p, &config| {
        let input = p.wide_view(config.map.input_words, true);
        let output = p.wide_view(config.chain.op.unsegmented().words, true);
        let heads = match config.heads {
            Heads::None => input.clone_unchecked(),
            Heads::OfRuns { key_words } => p.wide_view(key_words, true),
            Heads::OfSegments => p.view(1),
        };
        let (mut buffers, links) = (BuffersExpand { input, output, heads }, Links::declare(p));
        scan_tiles::expand(p.scope(), &mut p.group(), &mut buffers, &links, config);
    })
}

#[cube]
fn scan_tiles(group: &mut Group, buffers: &mut Buffers, links: &Links, #[comptime] config: Config) {
    let op = comptime!(config.chain.op.unsegmented());
    let first = if comptime!(config.heads == Heads::OfSegments) {
        links.state.get(FIRST_ITEM)
    } else {
        0u32.runtime()
    };
    let mut chain = Chain::new(group, links, config.chain);
    while chain.tile != NO_TILE {
        let share = Share::striped(&*group, chain.tile, chain.count, config.items, config.run)
            .within(first);
        let operands = share.load_operands(&buffers.input, config.map, op);
        share.prefetch(&*group, &buffers.input, first + chain.count, config.prefetch);
        let heads = if comptime!(config.heads == Heads::None) {
            Marks::none(&share)
        } else if comptime!(config.heads == Heads::OfSegments) {
            Marks::masked(&share, &buffers.heads)
        } else {
            share.prefetch(&*group, &buffers.heads, chain.count, config.prefetch);
            let keys = share.load(&buffers.heads);
            Marks::run_heads(&share, &keys, &buffers.heads, comptime!(Ties::None))
        };
        let scan = TileScan::new(group, operands, &heads, config.run, config.chain.op);

        let prefix = chain.look_back(group, links, scan.total);
        if prefix.ready {
            let mut results =
                scan.results(&*group, &heads, chain.tile > 0, &prefix, config.exclusive);
            if comptime!(config.exclusive && config.heads != Heads::None) {
                #[unroll]
                for i in 0..config.items {
                    let result = Words::select(heads.get(i), Monoid::identity(op), results.get(i));
                    results.set(i, result);
                }
            }
            share.store(&mut buffers.output, &results);
        }
        chain.advance(group);
    }
}
