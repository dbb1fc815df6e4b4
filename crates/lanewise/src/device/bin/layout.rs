//! One group turns the bins' counts into the table, the active bins and the summary.

use super::{ActiveBin, BinInfo, BinSummary, COUNTERS, Outputs, Settings};
use crate::agent::count::divide_up;
use crate::cube::*;
use crate::device::indirect::dispatch_size;
use crate::group::Group;
use crate::memory::{State, View};
use crate::op::{Monoid, Sum, Words, word_count};
use crate::plan::{Grid, KernelArgs, Plan, Slot};

#[derive(CubeType, KernelArgs)]
struct LayoutArgs {
    state: State,
    /// Only its length is used.
    list: View,
    table: View,
    active: View,
    summary: View,
    bins: u32,
    items_per_group: u32,
    group_limit: u32,
}

/// Leaves each bin's counter at its offset, for the items to be placed from.
pub(super) fn launch(plan: &mut Plan, settings: &Settings, state: Slot, outputs: Outputs) {
    let threads =
        if settings.bins <= 256 { 256 } else { 1024 }.min(plan.capabilities.group_threads);
    let args = LayoutArgs {
        state: State::of(state),
        list: View::of(outputs.list, settings.item_words.max(1)),
        table: View::of(outputs.table, word_count::<BinInfo>()),
        active: View::of(outputs.active, word_count::<ActiveBin>()),
        summary: View::of(outputs.summary, word_count::<BinSummary>()),
        bins: settings.bins,
        items_per_group: settings.items_per_group,
        group_limit: plan.capabilities.groups,
    };
    plan.launch("lay_out_bins", lay_out::expand, args, (threads, 1), Grid::SINGLE);
}

#[cube]
fn lay_out(group: &mut Group, args: &mut LayoutArgs) {
    let (state, bins) = (&args.state, args.bins);
    let (items_per_group, group_limit) = (args.items_per_group, args.group_limit);
    let room = args.list.len;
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
            args.table.set(bin, dispatch_size(own_groups, group_limit).followed_by(extent));
        }
        if count > 0 {
            let entry = Words::two(bin, groups + prefixes.before.word(1usize));
            args.active.set(active_bins + prefixes.before.word(0usize), entry);
        }
        items += offsets.total;
        active_bins += prefixes.total.word(0usize);
        groups += prefixes.total.word(1usize);
    }
    if group.is_first() {
        let (out_of_range, overflowed) = (state.get(COUNTERS + bins), u32::cast_from(items > room));
        args.summary.set(
            0u32,
            Words::from_sequence(seq![active_bins, groups, items, out_of_range, overflowed]),
        );
    }
}
