//! The scan of one tile after another.

use super::Heads;
use crate::agent::flags::Flags;
use crate::agent::look_back::{LookBack, LookBackConfig, TileState};
use crate::agent::tile::Share;
use crate::agent::tile_counter::{FIRST_ITEM, NO_TILE};
use crate::agent::tile_scan::TileScan;
use crate::cube::*;
use crate::group::Group;
use crate::memory::View;
use crate::op::numpy::Ties;
use crate::op::{Mapping, Monoid, Words};
use crate::plan::KernelArgs;

#[derive(Clone, Copy, Debug)]
pub(super) struct Config {
    pub items: u32,
    pub run: u32,
    pub prefetch: u32,
    pub map: Mapping,
    pub look_back: LookBackConfig,
    pub exclusive: bool,
    pub heads: Heads,
}

#[derive(CubeType, KernelArgs)]
pub(super) struct ScanArgs {
    pub input: View,
    pub output: View,
    /// The keys, or the mask of the segments' heads.
    pub heads: View,
    pub tile_state: TileState,
    #[cube(comptime)]
    pub config: Config,
}

#[cube]
pub(super) fn scan_tiles(group: &mut Group, args: &mut ScanArgs) {
    let config = comptime!(args.config);
    let tile_state = &args.tile_state;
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
        let operands = share.load_operands(&args.input, config.map, op);
        share.prefetch(&*group, &args.input, first + look_back.count, config.prefetch);
        let heads = if comptime!(config.heads == Heads::None) {
            Flags::none(&share)
        } else if comptime!(config.heads == Heads::OfSegments) {
            Flags::masked(&share, &args.heads)
        } else {
            share.prefetch(&*group, &args.heads, look_back.count, config.prefetch);
            let keys = share.load(&args.heads);
            Flags::run_heads(&share, &keys, &args.heads, comptime!(Ties::None))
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
            share.store(&mut args.output, &results);
        }
        look_back.advance(group);
    }
}
