//! One group turns the bins' counts into the table, the active bins and the summary.

use super::{ActiveBin, BinInfo, BinSummary, COUNTERS, Settings};
use crate::agent::count::divide_up;
use crate::cube::*;
use crate::device::indirect::dispatch_size;
use crate::group::Group;
use crate::memory::{State, View};
use crate::op::{Monoid, Sum, Words, word_count};
use crate::plan::{Capabilities, Grid, Kernel, Slot, Step};

#[derive(CubeType)]
struct Outputs {
    /// Only its length is used.
    list: View,
    table: View,
    active: View,
    summary: View,
}

/// Leaves each bin's counter at its offset, for the items to be placed from.
pub(super) fn step(
    settings: &Settings,
    state: Slot,
    outputs: [Slot; 4],
    capabilities: &Capabilities,
) -> Step {
    let threads = if settings.bins <= 256 { 256 } else { 1024 }.min(capabilities.group_threads);
    let kernel = Kernel::new(
        "lay_out_bins",
        (threads, 1),
        capabilities,
        settings.item_words.max(1),
        |p, &words| {
            let state = p.state();
            let sizes = [
                words,
                word_count::<BinInfo>(),
                word_count::<ActiveBin>(),
                word_count::<BinSummary>(),
            ];
            let [list, table, active, summary] = sizes.map(|words| p.view(words));
            let mut outputs = OutputsExpand { list, table, active, summary };
            let [bins, items_per_group, limit] = p.constants();
            lay_out::expand(
                p.scope(),
                &mut p.group(),
                &state,
                &mut outputs,
                bins,
                items_per_group,
                limit,
            );
        },
    );
    let constants = vec![settings.bins, settings.items_per_group, capabilities.groups];
    Step::new(kernel, [&[state][..], &outputs].concat(), constants, Grid::SINGLE)
}

#[cube]
fn lay_out(
    group: &mut Group,
    state: &State,
    outputs: &mut Outputs,
    bins: u32,
    items_per_group: u32,
    group_limit: u32,
) {
    let room = outputs.list.len;
    let sum = comptime!(Monoid::of::<u32, Sum>());
    let mut items = 0u32;
    let mut active_bins = 0u32;
    let mut groups = 0u32;
    for first in range_stepped(0u32, bins, group.size()) {
        let bin = first + group.index();
        let mut found = 0u32;
        if bin < bins {
            found = state.get(COUNTERS + bin);
        }
        let offsets = group.exclusive_scan::<u32, Sum>(found);
        let offset = items + offsets.value;
        let count = min(found, room - min(room, offset));
        let own_groups = divide_up(count, items_per_group);
        let own = Words::two(u32::cast_from(count > 0), own_groups);
        let prefixes = group.scan_words(own, comptime!(sum.across(2)));
        if bin < bins {
            state.set(COUNTERS + bin, offset);
            let extent = Words::two(min(offset, room), count);
            outputs.table.set(bin, dispatch_size(own_groups, group_limit).followed_by(extent));
        }
        if count > 0 {
            let entry = Words::two(bin, groups + prefixes.before.word(1usize));
            outputs.active.set(active_bins + prefixes.before.word(0usize), entry);
        }
        items += offsets.total;
        active_bins += prefixes.total.word(0usize);
        groups += prefixes.total.word(1usize);
    }
    if group.is_first() {
        let (out_of_range, overflowed) = (state.get(COUNTERS + bins), u32::cast_from(items > room));
        outputs.summary.set(
            0u32,
            Words::from_sequence(seq![active_bins, groups, items, out_of_range, overflowed]),
        );
    }
}
