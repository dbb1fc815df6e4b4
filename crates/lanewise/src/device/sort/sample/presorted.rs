//! Finding that the keys are in order already, in one pass that also copies them to the output.
//!
//! It runs only if the first sample is in order, and stops at the first key that is not.

use super::tables::UNSORTED;
use crate::agent::count::divide_up;
use crate::agent::tile::Share;
use crate::agent::tile_counter::COUNT_WORD;
use crate::cube::*;
use crate::device::Shape;
use crate::device::sort::radix::{KeyLayout, Radix};
use crate::device::sort::staging::{self, Pairs};
use crate::group::Group;
use crate::memory::State;
use crate::op::is_below;
use crate::plan::{Capabilities, Kernel};

pub(super) const SHAPE: Shape = Shape::new(256, 8, 1, 1056);

#[derive(Clone, Copy, Debug)]
pub(super) struct Config {
    pub key: KeyLayout,
    pub value_words: usize,
    pub argsort: bool,
}

#[derive(CubeType)]
struct Buffers {
    from: Pairs,
    to: Pairs,
    keys_stay: u32,
    values_stay: u32,
    state: State,
}

/// Slots: pairs, output, state. Constants: radix.
pub(super) fn kernel(config: Config, capabilities: &Capabilities) -> Kernel {
    Kernel::new("presorted", (SHAPE.threads, 0), capabilities, config, |p, &config| {
        let [from, to] = [(); 2].map(|()| Pairs::declare(p, config.key, config.value_words));
        let [keys_stay, values_stay] = [0, 1].map(|slot| p.coincide(slot, slot + 2));
        let mut buffers = BuffersExpand { from, to, keys_stay, values_stay, state: p.state() };
        let radix = Radix::declare(p, config.key);
        copy_while_sorted::expand(p.scope(), &mut p.group(), &mut buffers, &radix, config);
    })
}

#[cube]
fn copy_while_sorted(
    group: &mut Group,
    buffers: &mut Buffers,
    radix: &Radix,
    #[comptime] config: Config,
) {
    let count = buffers.state.get(COUNT_WORD);
    let tiles = group.uniform(select(
        buffers.state.get(UNSORTED) == 0,
        divide_up(count, SHAPE.tile()),
        0u32,
    ));
    for tile in range_stepped(CUBE_POS_X, tiles, CUBE_COUNT_X) {
        let share = Share::striped(&*group, tile, count, SHAPE.items, 1u32);
        let keys = share.load(&buffers.from.keys);
        let values = staging::load_values(&share, &buffers.from.values, config.argsort);
        let mut faults = 0u32;
        if group.is_first() {
            faults = buffers.state.get(UNSORTED);
        }
        #[unroll]
        for i in 0..SHAPE.items {
            let next = buffers.from.keys.get(min(min(share.index(i), count - 1) + 1, count - 1));
            faults |=
                u32::cast_from(share.is_real(i) && is_below(radix.of(next), radix.of(keys.get(i))));
        }
        let voters = group.count_bits(faults != 0);
        if group.agreed(voters) != 0 {
            if group.is_first() {
                buffers.state.publish(UNSORTED, 1u32);
            }
            break;
        }
        if comptime!(!config.argsort).runtime() && buffers.keys_stay == 0 {
            share.store(&mut buffers.to.keys, &keys);
        }
        if buffers.values_stay == 0 {
            share.store(&mut buffers.to.values, &values);
        }
    }
}
