//! The kernel that makes one call of a collective, from words in a buffer and back into them.

use super::{Collective, NumberType, Team};
use crate::cube::*;
use crate::group::Group;
use crate::memory::Items;
use crate::op::{Ascending, Number, RadixKey, Words};
use crate::plan::{Capabilities, Kernel};
use crate::wave::Wave;

/// The buffer's first word says which half of the group's totals is free. Then come the arguments'
/// words, whose place the results take.
pub(super) const FIRST_ARGUMENT: usize = 1;

#[derive(Clone, Copy, Debug)]
pub(super) struct Call {
    pub team: Team,
    pub collective: Collective,
    pub number: NumberType,
    pub items: u32,
}

pub(super) fn kernel(call: Call, threads: u32, capabilities: &Capabilities) -> Kernel {
    let kernel =
        Kernel::new("export", (threads, 0), capabilities, &format!("{call:?}"), move |p| {
            let expand = match call.number {
                NumberType::U32 => make_call::expand::<u32>,
                NumberType::I32 => make_call::expand::<i32>,
                NumberType::F32 => make_call::expand::<f32>,
            };
            let mut words = p.words();
            expand(p.scope(), &mut p.group(), &mut words, call);
        });
    // A user will read the source, and its operators are all built in.
    Kernel { is_verbatim: true, ..kernel }
}

#[cube]
fn make_call<T: Number + RadixKey>(
    group: &mut Group,
    words: &mut Box<[u32]>,
    #[comptime] call: Call,
) {
    if comptime!(call.team == Team::Group) {
        group.free_half = words[0];
        on_group::<T>(group, words, call);
        words[0] = group.free_half;
    } else {
        on_wave::<T>(&mut group.wave, words, call);
    }
}

macro_rules! calls {
    ($name:ident, $team:ident) => {
        #[cube]
        fn $name<T: Number + RadixKey>(
            team: &mut $team,
            words: &mut Box<[u32]>,
            #[comptime] call: Call,
        ) {
            let first = Words::one(words[FIRST_ARGUMENT]);
            let (value, vote) = (first.item::<T>(), first.item::<bool>());
            if comptime!(call.collective.sorts()) {
                let mut keys = Items::<T>::new(call.items);
                let mut values = Items::<u32>::new(call.items);
                let len = comptime!(call.items as usize);
                #[unroll]
                for i in 0..len {
                    keys.registers.set_word(comptime!(i as u32), words[FIRST_ARGUMENT + i]);
                    values.set(comptime!(i as u32), words[FIRST_ARGUMENT + len + i]);
                }
                if comptime!(call.collective == Collective::Sort) {
                    // Equal numbers have equal bits, so this is as good as stable.
                    team.sort_unstable::<T, Ascending>(&mut keys);
                } else {
                    team.sort_pairs::<T, u32, Ascending>(
                        &mut keys,
                        &mut values,
                        u32::MAX.runtime(),
                    );
                }
                #[unroll]
                for i in 0..len {
                    words[FIRST_ARGUMENT + i] = keys.registers.word(comptime!(i as u32));
                    words[FIRST_ARGUMENT + len + i] = values.get(comptime!(i as u32));
                }
            } else {
                let index = words[FIRST_ARGUMENT + 1];
                let result = match comptime!(call.collective) {
                    Collective::Sum => Words::of::<T>(team.sum(value)),
                    Collective::Product => Words::of::<T>(team.product(value)),
                    Collective::Min => Words::of::<T>(team.min(value)),
                    Collective::Max => Words::of::<T>(team.max(value)),
                    Collective::BitAnd => Words::of::<T>(team.bit_and(value)),
                    Collective::BitOr => Words::of::<T>(team.bit_or(value)),
                    Collective::BitXor => Words::of::<T>(team.bit_xor(value)),
                    Collective::PrefixSum => Words::of::<T>(team.prefix_sum(value)),
                    Collective::InclusivePrefixSum => {
                        Words::of::<T>(team.inclusive_prefix_sum(value))
                    }
                    Collective::PrefixProduct => Words::of::<T>(team.prefix_product(value)),
                    Collective::Any => Words::of::<bool>(team.any(vote)),
                    Collective::All => Words::of::<bool>(team.all(vote)),
                    Collective::AllEqual => Words::of::<bool>(team.all_equal::<T>(value)),
                    Collective::CountBits => Words::one(team.count_bits(vote)),
                    Collective::PrefixCountBits => Words::one(team.prefix_count_bits(vote)),
                    Collective::ReadFirst => Words::of::<T>(team.read_first::<T>(value)),
                    Collective::ReadAt => Words::of::<T>(team.read_at::<T>(value, index)),
                    Collective::ReadShuffled => {
                        Words::of::<T>(team.read_shuffled::<T>(value, index))
                    }
                    Collective::Sort | Collective::SortPairs => first,
                };
                words[FIRST_ARGUMENT] = result.word(0usize);
            }
        }
    };
}

calls!(on_group, Group);
calls!(on_wave, Wave);
