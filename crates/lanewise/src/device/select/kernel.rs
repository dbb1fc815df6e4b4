//! The compaction of one tile after another: one kernel for every kind of selection.

use super::form::{BufferSpecs, Form, RUN, Test};
use super::totals::{items_from_last_head, write_lengths, write_totals};
use super::unloading::{Stretch, gather, pack, unload};
use crate::Result;
use crate::agent::flags::Flags;
use crate::agent::look_back::{LookBack, LookBackConfig, TileState};
use crate::agent::tile::Share;
use crate::agent::tile_counter::NO_TILE;
use crate::agent::tile_scan::TileScan;
use crate::cube::*;
use crate::device::Shape;
use crate::group::Group;
use crate::memory::{Registers, View};
use crate::op::{Mapping, Words};
use crate::plan::{BufferSpec, KernelArgs, Params, Plan};

#[derive(Clone, Copy, Debug)]
struct Config {
    items: u32,
    prefetch: u32,
    form: Form,
    look_back: LookBackConfig,
}

/// A buffer that this kind of selection does not have takes no binding, and is never touched.
#[derive(CubeType, KernelArgs)]
struct Buffers {
    input: View,
    /// The flags, or the values.
    beside: View,
    items: View,
    indices: View,
    /// The items that are not kept, or the runs' lengths or totals.
    extra: View,
    tally: View,
}

#[derive(CubeType, KernelArgs)]
struct SelectArgs {
    buffers: Buffers,
    tile_state: TileState,
    params: Params,
    #[cube(comptime)]
    config: Config,
}

/// Declares the form's arguments, and adds the launches.
pub(super) fn launch(plan: &mut Plan, shape: Shape, form: Form) -> Result<()> {
    let capabilities = &plan.capabilities.clone();
    let mut declare = |argument: Option<BufferSpec>| -> Result<View> {
        let slot = argument.map(|argument| plan.argument(argument)).transpose()?;
        Ok(View::optional(slot, argument.map_or(1, |argument| argument.item_bytes as usize / 4)))
    };
    let BufferSpecs { input, beside, items, indices, extra, tally } = form.arguments();
    // The four more are the tally, the tile state, and the quad bindings of `input` and `beside`.
    let has_spare_binding = [input, beside, items, indices, extra].iter().flatten().count() as u32
        + 4
        <= capabilities.bindings;
    let buffers = Buffers {
        input: declare(input)?.with_quads(form.loads_items()),
        beside: declare(beside)?.with_quads(has_spare_binding),
        items: declare(items)?,
        indices: declare(indices)?,
        extra: declare(extra)?,
        tally: declare(Some(tally))?,
    };

    let look_back = LookBackConfig::new(form.tile_op(), shape, capabilities);
    let state = plan.reserve(look_back.state_size().words(plan.capacity))?;
    look_back.state_size().begin(plan, state);
    let args = SelectArgs {
        buffers,
        tile_state: TileState::new(state, false, capabilities),
        params: Params::of(0..form.filter().map_or(0, |filter| filter.param_words)),
        config: Config { items: shape.items, prefetch: shape.prefetch, form, look_back },
    };
    plan.launch("select", select_tiles::expand, args, shape.bounds(), shape.grid(capabilities));
    Ok(())
}

#[cube]
fn select_tiles(group: &mut Group, args: &mut SelectArgs) {
    let config = comptime!(args.config);
    let (buffers, tile_state, params) = (&mut args.buffers, &args.tile_state, args.params.words);
    let form = config.form;
    let mut look_back = LookBack::new(group, tile_state, config.look_back);
    let mut room = u32::MAX.runtime();
    if form.writes_items {
        room = buffers.items.len;
    }
    if form.writes_indices {
        room = min(room, buffers.indices.len);
    }
    if comptime!(form.totals.is_some() || form.writes_lengths) {
        room = min(room, buffers.extra.len);
    }
    if look_back.count == 0 && CUBE_POS_X == 0 {
        write_tallies(&*group, buffers, 0u32, 0u32, room, form);
    }

    while look_back.tile != NO_TILE {
        let share = Share::striped(&*group, look_back.tile, look_back.count, config.items, RUN);
        let items = load_items(&*group, &share, &buffers.input, look_back.count, config);
        let operands = load_operands(&*group, &share, &buffers.beside, look_back.count, config);
        let kept = if comptime!(form.filter().is_none()) {
            Flags::run_heads(&share, &items, &buffers.input, form.ties)
        } else if comptime!(matches!(form.test, Test::Flags)) {
            share.prefetch(&*group, &buffers.beside, look_back.count, config.prefetch);
            let flags = share.load(&buffers.beside);
            Flags::passing(&share, &flags, params, comptime!(form.filter().unwrap()))
        } else {
            Flags::passing(&share, &items, params, comptime!(form.filter().unwrap()))
        };

        // Find where each run's kept items go in the tile. The count is the last word of a total.
        let scan = if comptime!(form.totals.is_some()) {
            TileScan::new(group, operands, &kept, RUN, config.look_back.op)
        } else {
            TileScan::counting(group, &kept, config.items / RUN)
        };
        let total = scan.total.last_word();

        // Pack the tile in shared memory, so that it leaves in whole cache lines.
        if comptime!(form.packs_items() && !form.writes_lengths) {
            pack(group, &share, &kept, &scan, &items, form.writes_rest);
        } else {
            pack(group, &share, &kept, &scan, &share.positions_from(share.first), form.writes_rest);
        }
        let published = if form.writes_lengths {
            Words::one(items_from_last_head(&*group, &share, total)).followed_by(scan.total)
        } else {
            scan.total
        };
        let prefix = look_back.prefix(group, tile_state, published);
        if prefix.ready {
            let (before, is_last) =
                (prefix.value.last_word(), look_back.tile == look_back.tiles - 1);
            if form.writes_lengths {
                write_lengths(
                    &*group,
                    &mut buffers.extra,
                    &share,
                    total,
                    prefix.value,
                    is_last,
                    room,
                );
                if comptime!(form.packs_items()) {
                    // The positions are read before the keys take their place.
                    sync_cube();
                    pack(group, &share, &kept, &scan, &items, false);
                }
            }
            let stretch = Stretch::fitting(0u32, total, before, room);
            if form.writes_items {
                write_items(&*group, &buffers.input, &mut buffers.items, &stretch, config);
            }
            if form.writes_indices {
                unload(&*group, &mut buffers.indices, &stretch, config.items);
            }
            if form.writes_rest {
                let rest = Stretch::fitting(
                    total,
                    share.valid - total,
                    share.first - before,
                    buffers.extra.len,
                );
                write_items(&*group, &buffers.input, &mut buffers.extra, &rest, config);
            }
            if comptime!(form.totals.is_some()) {
                write_totals(
                    group,
                    &mut buffers.extra,
                    &share,
                    &kept,
                    &scan,
                    &prefix,
                    is_last,
                    room,
                );
            }
            if is_last {
                write_tallies(&*group, buffers, before + total, look_back.count, room, form);
            }
        }
        look_back.advance(group);
    }
}

#[cube]
fn load_items(
    group: &Group,
    share: &Share,
    input: &View,
    count: u32,
    #[comptime] config: Config,
) -> Registers {
    if comptime!(!config.form.loads_items()) {
        Registers::new(0u32, 1usize)
    } else {
        share.prefetch(group, input, count, config.prefetch);
        let items = share.load(input);
        if comptime!(config.form.map.is_some()) {
            let map = comptime!(config.form.map.unwrap());
            let mut mapped = Registers::new(config.items, config.form.item_words);
            #[unroll]
            for i in 0..config.items {
                mapped.set(i, Mapping::apply(map, items.get(i), share.index(i)));
            }
            mapped
        } else {
            items
        }
    }
}

#[cube]
fn load_operands(
    group: &Group,
    share: &Share,
    values: &View,
    count: u32,
    #[comptime] config: Config,
) -> Registers {
    let totals = config.form.totals;
    if comptime!(totals.is_none()) {
        Registers::new(0u32, 1usize)
    } else {
        share.prefetch(group, values, count, config.prefetch);
        share.load_operands(values, comptime!(totals.unwrap().map), comptime!(totals.unwrap().op))
    }
}

#[cube]
fn write_items(
    group: &Group,
    input: &View,
    output: &mut View,
    stretch: &Stretch,
    #[comptime] config: Config,
) {
    if comptime!(config.form.packs_items()) {
        unload(group, output, stretch, config.items);
    } else {
        gather(group, input, output, stretch, config.form.map);
    }
}

#[cube]
fn write_tallies(
    group: &Group,
    buffers: &mut Buffers,
    kept: u32,
    count: u32,
    room: u32,
    #[comptime] form: Form,
) {
    if group.index() == 0 {
        buffers.tally.set(0u32, tally(kept, room));
        if form.writes_rest {
            buffers.tally.set(1u32, tally(count - kept, buffers.extra.len));
        }
    }
}

/// The words of a [`Tally`](super::Tally).
#[cube]
pub(in crate::device) fn tally(needed: u32, room: u32) -> Words {
    Words::from_sequence(seq![min(needed, room), needed, u32::cast_from(needed > room)])
}
