//! Finding that the keys are in order already, in one pass that also copies them to the output.
//!
//! It runs only if the first sample is in order, and stops at the first key that is not.

use super::tables::UNSORTED;
use crate::agent::count::divide_up;
use crate::agent::tile::Share;
use crate::agent::tile_counter::COUNT_WORD;
use crate::cube::*;
use crate::device::Shape;
use crate::device::sort::Settings;
use crate::device::sort::radix::Radix;
use crate::device::sort::route::Pair;
use crate::device::sort::staging::{self, Pairs};
use crate::group::Group;
use crate::memory::State;
use crate::op::is_below;
use crate::plan::{Coincide, Grid, KernelArgs, Plan, Slot};

const SHAPE: Shape = Shape::new(256, 12, 1, 528);

#[derive(CubeType, KernelArgs)]
struct PresortedArgs {
    from: Pairs,
    to: Pairs,
    keys_stay: Coincide,
    values_stay: Coincide,
    state: State,
    radix: Radix,
    #[cube(comptime)]
    argsort: bool,
}

pub(super) fn launch(
    plan: &mut Plan,
    settings: &Settings,
    radix: Radix,
    from: Pair,
    to: Pair,
    state: Slot,
) {
    let args = PresortedArgs {
        from: settings.pairs(from),
        to: settings.pairs(to),
        keys_stay: Coincide::of(from[0], to[0]),
        values_stay: Coincide::of(from[1], to[1]),
        state: State::of(state),
        radix,
        argsort: settings.argsort,
    };
    let grid = Grid::new(2 * SHAPE.tile(), SHAPE.groups, &plan.capabilities);
    plan.launch("presorted", copy_while_sorted::expand, args, (SHAPE.threads, 0), grid);
}

#[cube]
fn copy_while_sorted(group: &mut Group, args: &mut PresortedArgs) {
    let argsort = comptime!(args.argsort);
    let radix = &args.radix;
    let count = args.state.get(COUNT_WORD);
    let tiles =
        group.uniform(select(args.state.get(UNSORTED) == 0, divide_up(count, SHAPE.tile()), 0u32));
    for tile in range_stepped(CUBE_POS_X, tiles, CUBE_COUNT_X) {
        let share = Share::striped(&*group, tile, count, SHAPE.items, 1u32);
        let keys = share.load(&args.from.keys);
        let values = staging::load_values(&share, &args.from.values, argsort);
        let mut faults = 0u32;
        if group.is_first() {
            faults = args.state.get(UNSORTED);
        }
        #[unroll]
        for i in 0..SHAPE.items {
            let next = args.from.keys.get(min(min(share.index(i), count - 1) + 1, count - 1));
            faults |=
                u32::cast_from(share.is_real(i) && is_below(radix.of(next), radix.of(keys.get(i))));
        }
        let voters = group.count_bits(faults != 0);
        if group.assume_uniform(voters) != 0 {
            if group.is_first() {
                args.state.publish(UNSORTED, 1u32);
            }
            break;
        }
        if comptime!(!argsort).runtime() && args.keys_stay.word == 0 {
            share.store(&mut args.to.keys, &keys);
        }
        if args.values_stay.word == 0 {
            share.store(&mut args.to.values, &values);
        }
    }
}
