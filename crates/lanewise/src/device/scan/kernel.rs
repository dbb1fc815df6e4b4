//! The scan of one tile after another.

use super::{Heads, Settings};
use crate::agent::flags::Flags;
use crate::agent::look_back::{LookBack, LookBackConfig, TileState};
use crate::agent::tile::{Share, run_length};
use crate::agent::tile_counter::{FIRST_ITEM, NO_TILE};
use crate::agent::tile_scan::TileScan;
use crate::cube::*;
use crate::device::Shape;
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
    look_back: LookBackConfig,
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

/// Slots: input, output, heads if there are any, state. Constants: the look-back's.
pub(super) fn scan(
    shape: Shape,
    settings: &Settings,
    look_back: LookBackConfig,
    capabilities: &Capabilities,
) -> Kernel {
    let Settings { map, exclusive, heads, .. } = *settings;
    let (items, run) = (shape.items, run_length(&settings.item_words()));
    let config = Config { items, run, prefetch: shape.prefetch, map, look_back, exclusive, heads };
    Kernel::new("scan", shape.bounds(), capabilities, config, |p, &config| {
        let input = p.wide_view(config.map.input_words, true);
        let output = p.wide_view(config.look_back.op.unsegmented().words, true);
        let heads = match config.heads {
            Heads::None => input.clone_unchecked(),
            Heads::OfRuns { key_words } => p.wide_view(key_words, true),
            Heads::OfSegments => p.view(1),
        };
        let (mut buffers, tile_state) =
            (BuffersExpand { input, output, heads }, TileState::declare(p));
        scan_tiles::expand(p.scope(), &mut p.group(), &mut buffers, &tile_state, config);
    })
}

#[cube]
fn scan_tiles(
    group: &mut Group,
    buffers: &mut Buffers,
    tile_state: &TileState,
    #[comptime] config: Config,
) {
    let op = comptime!(config.look_back.op.unsegmented());
    let first = if comptime!(config.heads == Heads::OfSegments) {
        tile_state.words.get(FIRST_ITEM)
    } else {
        0u32.runtime()
    };
    let mut look_back = LookBack::new(group, tile_state, config.look_back);
    while look_back.tile != NO_TILE {
        let share =
            Share::striped(&*group, look_back.tile, look_back.count, config.items, config.run)
                .within(first);
        let operands = share.load_operands(&buffers.input, config.map, op);
        share.prefetch(&*group, &buffers.input, first + look_back.count, config.prefetch);
        let heads = if comptime!(config.heads == Heads::None) {
            Flags::none(&share)
        } else if comptime!(config.heads == Heads::OfSegments) {
            Flags::masked(&share, &buffers.heads)
        } else {
            share.prefetch(&*group, &buffers.heads, look_back.count, config.prefetch);
            let keys = share.load(&buffers.heads);
            Flags::run_heads(&share, &keys, &buffers.heads, comptime!(Ties::None))
        };
        let scan = TileScan::new(group, operands, &heads, config.run, config.look_back.op);

        let prefix = look_back.prefix(group, tile_state, scan.total);
        if prefix.ready {
            let mut results =
                scan.results(&*group, &heads, look_back.tile > 0, &prefix, config.exclusive);
            if comptime!(config.exclusive && config.heads != Heads::None) {
                #[unroll]
                for i in 0..config.items {
                    let result = Words::select(heads.get(i), Monoid::identity(op), results.get(i));
                    results.set(i, result);
                }
            }
            share.store(&mut buffers.output, &results);
        }
        look_back.advance(group);
    }
}
