//! The compaction of one tile after another.

use super::{Settings, Test};
use crate::cube::*;
use crate::device::Shape;
use crate::device::chain::{Chain, ChainConfig, Links};
use crate::device::tickets::NO_TILE;
use crate::device::tile::Share;
use crate::group::Group;
use crate::memory::{Registers, View};
use crate::op::{Filter, Words};
use crate::plan::{Capabilities, Kernel};

/// Four items make whole quads at any size, and so do their flags.
pub(super) const RUN: u32 = 4;

#[derive(Clone, Copy, Debug)]
struct Config {
    items: u32,
    prefetch: u32,
    test: Test,
    writes_items: bool,
    writes_indices: bool,
    packs_items: bool,
    chain: ChainConfig,
}

/// A buffer that this kind of selection does not have repeats another, and is never touched.
#[derive(CubeType)]
struct Buffers {
    input: View,
    flags: View,
    items: View,
    indices: View,
    tally: View,
}

/// Slots: those that are used of input, flags, items and indices; then tally and state.
/// Constants: the chain's.
pub(super) fn select_kernel(
    shape: Shape,
    settings: &Settings,
    chain: ChainConfig,
    capabilities: &Capabilities,
) -> Kernel {
    let Settings { test, writes_items, writes_indices, .. } = *settings;
    let packs_items = settings.packs_items();
    let config = Config {
        items: shape.items,
        prefetch: shape.prefetch,
        test,
        writes_items,
        writes_indices,
        packs_items,
        chain,
    };
    Kernel::new("select", shape.bounds(), capabilities, config, |p, &config| {
        let Test { item_words, by_flags, filter } = config.test;
        let loads_items = config.packs_items || !by_flags;
        let input =
            (config.writes_items || !by_flags).then(|| p.wide_view(item_words, loads_items));
        let flags = by_flags.then(|| p.wide_view(1, true));
        let items = config.writes_items.then(|| p.view(item_words));
        let indices = config.writes_indices.then(|| p.view(1));
        let tally = p.view(3);
        let [input, flags, items, indices] = [input, flags, items, indices]
            .map(|view| view.unwrap_or_else(|| tally.clone_unchecked()));
        let mut buffers = BuffersExpand { input, flags, items, indices, tally };
        let (links, params) = (Links::declare(p), p.params(filter.param_words));
        select_tiles::expand(p.scope(), &mut p.group(), &mut buffers, &links, params, config);
    })
}

#[cube]
fn select_tiles(
    group: &mut Group,
    buffers: &mut Buffers,
    links: &Links,
    params: Words,
    #[comptime] config: Config,
) {
    let rows = config.items / RUN;
    let mut chain = Chain::new(group, links, config.chain);
    let mut room = u32::MAX.runtime();
    if config.writes_items {
        room = buffers.items.len;
    }
    if config.writes_indices {
        room = min(room, buffers.indices.len);
    }
    if chain.count == 0 && CUBE_POS_X == 0 {
        write_tally(&*group, &mut buffers.tally, 0u32, room);
    }

    while chain.tile != NO_TILE {
        let share = Share::striped(&*group, chain.tile, chain.count, config.items, RUN);
        let items = if comptime!(config.packs_items || !config.test.by_flags) {
            share.prefetch(&*group, &buffers.input, chain.count, config.prefetch);
            share.load(&buffers.input)
        } else {
            Registers::new(0u32, 1usize)
        };

        let kept = if config.test.by_flags {
            share.prefetch(&*group, &buffers.flags, chain.count, config.prefetch);
            test_items(&share, &share.load(&buffers.flags), params, config.test.filter)
        } else {
            test_items(&share, &items, params, config.test.filter)
        };

        // Find where each run's kept items go in the tile.
        let mut slots = Registers::new(rows, 1usize);
        #[unroll]
        for row in 0..rows {
            slots.set_word(row, run_bits(&kept, row).count_ones());
        }
        let total = group.scan_striped(&mut slots, config.chain.op).word(0usize);

        // Pack the tile in shared memory, so that it leaves in whole cache lines.
        if config.packs_items {
            pack(group, &kept, &slots, &items);
        } else {
            pack(group, &kept, &slots, &indices_of(&share));
        }
        let prefix = chain.look_back(group, links, Words::one(total));
        if prefix.ready {
            let before = prefix.value.word(0usize);
            let fitting = min(total, room - min(room, before));
            if config.packs_items {
                unload(&*group, &mut buffers.items, before, fitting, config.items);
            } else if config.writes_items {
                gather(&*group, &buffers.input, &mut buffers.items, before, fitting);
            }
            if config.writes_indices {
                unload(&*group, &mut buffers.indices, before, fitting, config.items);
            }
            if chain.tile == chain.tiles - 1 {
                write_tally(&*group, &mut buffers.tally, before + total, room);
            }
        }
        chain.advance(group);
    }
}

/// A bit for each of this thread's items that is real and passes.
#[cube]
fn test_items(
    share: &Share,
    tested: &Registers,
    params: Words,
    #[comptime] filter: Filter,
) -> Registers {
    let len = tested.len();
    let mut kept = Registers::new(comptime!(len.div_ceil(32)), 1usize);
    #[unroll]
    for i in 0..len {
        let passes = Filter::keep(filter, tested.get(i), share.index(i), params);
        let bits = kept.word(i / 32) | select(passes, 1u32 << (i % 32), 0u32);
        kept.set_word(i / 32, bits);
    }
    if !share.is_full() {
        #[unroll]
        for i in 0..len {
            let bits = kept.word(i / 32) & select(share.is_real(i), u32::MAX, !(1u32 << (i % 32)));
            kept.set_word(i / 32, bits);
        }
    }
    kept
}

#[cube]
fn run_bits(kept: &Registers, #[comptime] row: u32) -> u32 {
    (kept.word(row * RUN / 32) >> (row * RUN % 32)) & ((1u32 << RUN) - 1)
}

#[cube]
fn indices_of(share: &Share) -> Registers {
    let mut indices = Registers::new(comptime!(share.rows * RUN), 1usize);
    #[unroll]
    for i in 0..indices.len() {
        indices.set_word(i, share.index(i));
    }
    indices
}

/// Writes the kept items to the front of the group's tile, and waits for all of them.
#[cube]
fn pack(group: &mut Group, kept: &Registers, slots: &Registers, items: &Registers) {
    let len = items.len();
    let item_words = items.item_words();
    let words = comptime!(item_words as u32);
    group.wave.tile.reserve(comptime!((group.threads * len * words) as usize));
    #[unroll]
    for row in 0..comptime!(len / RUN) {
        let bits = run_bits(kept, row);
        let mut at = slots.word(row) * words;
        #[unroll]
        for i in 0..RUN {
            if (bits & (1u32 << i)) != 0 {
                group.wave.tile.store(at, 0u32, items.get(row * RUN + i));
                at += words;
            }
        }
    }
    sync_cube();
}

/// Copies the first `len` packed items to the output, from index `first` on.
#[cube]
fn unload(group: &Group, output: &mut View, first: u32, len: u32, #[comptime] items: u32) {
    let thread = group.index();
    let threads = comptime!(group.threads);
    let offset = output.offset(first) + thread as usize;
    let words = len * comptime!(output.item_words as u32);
    let reach = words - min(words, thread);
    #[unroll]
    for batch in 0..comptime!(items * output.item_words as u32 / RUN) {
        // A batch is read whole before any of it is written, so that its reads overlap.
        if comptime!(batch * RUN * group.threads) < reach {
            let mut read = Sequence::<u32>::new();
            #[unroll]
            for row in batch * RUN..(batch + 1) * RUN {
                read.push(group.wave.tile.get_past(thread, row * threads));
            }
            #[unroll]
            for i in 0..RUN {
                let plus = comptime!((batch * RUN + i) * group.threads);
                if plus < reach {
                    output.words[offset + plus as usize] = read[i as usize];
                }
            }
        }
    }
}

/// As [`unload`], but the tile holds indices, and the items come from the input.
#[cube]
fn gather(group: &Group, input: &View, output: &mut View, first: u32, len: u32) {
    let offset = output.offset(first);
    let words = comptime!(output.item_words as u32);
    for at in range_stepped(group.index(), len * words, comptime!(group.threads).runtime()) {
        let item = input.offset(group.wave.tile.get(at / words));
        output.words[offset + at as usize] = input.words[item + (at % words) as usize];
    }
}

#[cube]
fn write_tally(group: &Group, tally: &mut View, needed: u32, room: u32) {
    if group.index() == 0 {
        tally.set(
            0u32,
            Words::from_sequence(seq![min(needed, room), needed, u32::cast_from(needed > room)]),
        );
    }
}
