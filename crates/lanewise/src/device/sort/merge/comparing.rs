//! Sorting a piece by comparisons: each thread sorts its stretch, and then the stretches are merged.

use super::stretches::{self, Pair, Stretches};
use crate::cube::*;
use crate::device::sort::block::heads;
use crate::device::sort::radix::Radix;
use crate::group::Group;
use crate::memory::Registers;
use crate::op::Words;

/// Sorts each segment of the first `len` keys in the tile, which is whole. `len` is uniform.
#[cube]
pub(super) fn sort(
    group: &mut Group,
    radix: &Radix,
    len: u32,
    #[comptime] heads_at: Option<u32>,
    #[comptime] layout: Stretches,
) {
    let first = group.index() * layout.items;
    let words = comptime!(layout.key_words + usize::from(layout.has_tags));
    let mut stretch = Registers::new(layout.items, words);
    #[unroll]
    for i in 0..layout.items {
        stretch.set(
            i,
            stretches::key_at(&*group, first + i, layout).followed_by(Words::one(first + i)),
        );
    }
    if comptime!(heads_at.is_some()) {
        let fences = heads::bits(&*group, first + 1, comptime!(heads_at.unwrap()));
        sort_in_thread(&mut stretch, radix, fences, true);
    } else if first + layout.items <= len {
        sort_in_thread(&mut stretch, radix, 0u32, false);
    } else if first < len {
        sort_in_thread(&mut stretch, radix, 1u32 << (len - first - 1), true);
    }
    stretches::put(group, &stretch, layout);

    let mut threads = 1u32;
    while threads * layout.items < len {
        let run = threads * layout.items;
        let left = (group.index() & !(2 * threads - 1)) * layout.items;
        let rest = len - min(len, left);
        let left_len = min(rest, run);
        let (segment_first, segment_end) = if comptime!(heads_at.is_some()) {
            heads::segment(&*group, min(left + run, len - 1), comptime!(heads_at.unwrap()))
        } else {
            (0u32.runtime(), len)
        };
        let pair = Pair {
            left,
            left_len,
            right: left + left_len,
            right_len: min(rest - left_len, run),
            segment_first,
            segment_end,
            is_segmented: comptime!(heads_at.is_some()),
        };
        pair.merge(group, radix, true, layout);
        threads *= 2;
    }
}

/// Swaps neighbours only, which is stable. Item `i` never swaps with the next if that bit of
/// `fences` is set.
#[cube]
fn sort_in_thread(items: &mut Registers, radix: &Radix, fences: u32, #[comptime] has_fences: bool) {
    let (len, words) = (items.len(), comptime!(radix.key.item_words));
    for _ in 0..comptime!(len.div_ceil(2)).runtime() {
        #[unroll]
        for step in 0..comptime!(len - 1) {
            // The even pairs come first, and then the odd ones.
            let i = comptime!(2 * step % (len - 1) + 2 * step / (len - 1));
            let (low, high) = (items.get(i), items.get(i + 1));
            let descends = radix.less(high.resized(words), low.resized(words));
            let swaps = if has_fences { descends && fences & (1u32 << i) == 0 } else { descends };
            items.set(i, Words::select(swaps, high, low));
            items.set(i + 1, Words::select(swaps, low, high));
        }
    }
}
