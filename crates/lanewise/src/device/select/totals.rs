//! The lengths and totals of runs. A run's is written by the tile that holds the next run's head.

use super::form::RUN;
use super::unloading::{Stretch, pack, unload};
use crate::agent::flags::Flags;
use crate::agent::look_back::Prefix;
use crate::agent::tile::Share;
use crate::agent::tile_scan::TileScan;
use crate::cube::*;
use crate::group::Group;
use crate::memory::View;
use crate::op::Words;

/// The number of items from the tile's last run head to its end, or all of them if it has no head.
/// Shared memory holds the indices of its `heads`.
#[cube]
pub(super) fn items_from_last_head(group: &Group, share: &Share, heads: u32) -> u32 {
    let last = group.wave.tile.get(max(heads, 1u32) - 1);
    share.valid - select(heads > 0, last - share.first, 0u32)
}

/// A length is the distance between two heads. The first word of `prefix` is how many items of the
/// open run lie in earlier tiles, and its last is the number of heads in those.
#[cube]
pub(super) fn write_lengths(
    group: &Group,
    lengths: &mut View,
    share: &Share,
    heads: u32,
    prefix: Words,
    is_last: bool,
    room: u32,
) {
    let (before, earlier_head) = (prefix.last_word(), share.first - prefix.word(0usize));
    // The end of the keys stands for one more head.
    for slot in range_stepped(group.index(), heads + u32::cast_from(is_last), group.size()) {
        let (previous, own) = (max(slot, 1u32) - 1, min(slot, share.tile_items - 1));
        let start = select(slot > 0, group.wave.tile.get(previous), earlier_head);
        let end = select(slot < heads, group.wave.tile.get(own), share.first + share.valid);
        // The very first head ends no run. Its number wraps to `u32::MAX`, and fails the test below.
        let run = before + slot - 1;
        if run < room {
            lengths.set(run, Words::one(end - start));
        }
    }
}

/// Each head writes the total of the run before it, and the very last item that of its own.
#[cube]
#[allow(clippy::too_many_arguments)]
pub(super) fn write_totals(
    group: &mut Group,
    totals: &mut View,
    share: &Share,
    heads: &Flags,
    scan: &TileScan,
    prefix: &Prefix,
    is_last: bool,
    room: u32,
) {
    let items = comptime!(share.rows * RUN);
    let (before, count, follows) =
        (prefix.value.last_word(), scan.total.last_word(), share.first > 0);
    // The keys are read from shared memory before the totals overwrite them.
    sync_cube();
    let results = scan.results(&*group, heads, follows, prefix, true);
    pack(group, share, heads, scan, &results, false);
    let skip = u32::cast_from(!follows);
    unload(&*group, totals, &Stretch::fitting(skip, count - skip, before + skip - 1, room), items);

    if is_last && before + count <= room {
        let results = scan.results(&*group, heads, follows, prefix, false);
        #[unroll]
        for i in 0..items {
            if share.position(i) + 1 == share.valid {
                totals.set(before + count - 1, results.get(i));
            }
        }
    }
}
