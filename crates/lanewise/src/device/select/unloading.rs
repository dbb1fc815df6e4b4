//! Compacting a tile's kept items in shared memory, and writing them out in coalesced stores.

use super::form::RUN;
use crate::agent::flags::Flags;
use crate::agent::tile::Share;
use crate::agent::tile_scan::TileScan;
use crate::cube::*;
use crate::group::Group;
use crate::memory::{Registers, View};
use crate::op::Mapping;

/// Packed items on their way out: `len` from slot `skip`, to the indices from `first`.
#[derive(CubeType)]
pub(super) struct Stretch {
    skip: u32,
    len: u32,
    first: u32,
}

#[cube]
impl Stretch {
    /// The stretch, cut to fit an output of `room` items.
    pub fn fitting(skip: u32, len: u32, first: u32, room: u32) -> Stretch {
        Stretch { skip, len: min(len, room - min(room, first)), first }
    }
}

/// Writes the kept items to the front of the group's tile, the rest behind them if asked, and waits
/// for all of them.
#[cube]
pub(super) fn pack(
    group: &mut Group,
    share: &Share,
    kept: &Flags,
    scan: &TileScan,
    items: &Registers,
    #[comptime] with_rest: bool,
) {
    let len = items.len();
    let item_words = items.item_words();
    let words = comptime!(item_words as u32);
    group.wave.tile.reserve(comptime!((group.threads * len * words) as usize));
    #[unroll]
    for row in 0..comptime!(len / RUN) {
        let bits = kept.of_run(row);
        let mut at = scan.runs.get(row).last_word() * words;
        #[unroll]
        for i in 0..RUN {
            let is_kept = (bits & (1u32 << i)) != 0;
            if with_rest {
                let behind = (scan.total.last_word() + share.position(row * RUN + i)) * words - at;
                group.wave.tile.store(select(is_kept, at, behind), 0u32, items.get(row * RUN + i));
                at += select(is_kept, words, 0u32);
            } else if is_kept {
                group.wave.tile.store(at, 0u32, items.get(row * RUN + i));
                at += words;
            }
        }
    }
    // Every item is packed before any thread reads the tile.
    sync_cube();
}

#[cube]
pub(super) fn unload(group: &Group, output: &mut View, stretch: &Stretch, #[comptime] items: u32) {
    let thread = group.index();
    let threads = comptime!(group.threads);
    let words = comptime!(output.item_words as u32);
    let (start, end) = (stretch.skip * words, (stretch.skip + stretch.len) * words);
    let offset = output.offset(stretch.first) + thread as usize - start as usize;
    let (lead, reach) = (start - min(start, thread), end - min(end, thread));
    #[unroll]
    for batch in 0..comptime!(items * words / RUN) {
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
                if plus < reach && plus >= lead {
                    output.words[offset + plus as usize] = read[i as usize];
                }
            }
        }
    }
}

/// As [`unload`], but the tile holds indices, and the items come from the input.
#[cube]
pub(super) fn gather(
    group: &Group,
    input: &View,
    output: &mut View,
    stretch: &Stretch,
    #[comptime] map: Option<Mapping>,
) {
    if comptime!(map.is_some()) {
        for slot in range_stepped(group.index(), stretch.len, group.size()) {
            let index = group.wave.tile.get(stretch.skip + slot);
            let item = Mapping::apply(comptime!(map.unwrap()), input.get(index), index);
            output.set(stretch.first + slot, item);
        }
    } else {
        let offset = output.offset(stretch.first);
        let words = comptime!(output.item_words as u32);
        for at in range_stepped(group.index(), stretch.len * words, group.size()) {
            let item = input.offset(group.wave.tile.get(stretch.skip + at / words));
            output.words[offset + at as usize] = input.words[item + (at % words) as usize];
        }
    }
}
