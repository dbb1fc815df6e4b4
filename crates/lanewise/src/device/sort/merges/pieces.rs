//! Sorting each listed piece on chip: by counting, or with a bitonic network.
//!
//! Counting is the faster, but needs a radix and gives up on clustered keys. It lists such pieces
//! for the network, whose time no keys change.

use super::heads;
use super::tables::{HARD_PIECES, PIECES, Piece, Tables};
use crate::cube::*;
use crate::device::Shape;
use crate::device::sort::buckets::entries::Layout;
use crate::device::sort::buckets::on_chip;
use crate::device::sort::radix::{KeyLayout, Radix};
use crate::device::sort::staging::{self, Pairs};
use crate::device::tile::Share;
use crate::group::Group;
use crate::memory::{Registers, View};
use crate::op::{Ascending, Comparator, POSITION_BITS, Packed64, Words};
use crate::plan::{Capabilities, Kernel};
use crate::wave::Network;

#[derive(Clone, Copy, Debug)]
pub(super) struct Config {
    pub key: KeyLayout,
    pub value_words: usize,
    pub argsort: bool,
    pub is_segmented: bool,
    pub counts: bool,
    /// Its tile is a piece.
    pub shape: Shape,
}

impl Config {
    /// Counting takes an odd number, which avoids bank conflicts.
    fn items(self) -> u32 {
        if self.counts { self.shape.items | 1 } else { self.shape.items }
    }

    fn staged_words(self) -> u32 {
        self.shape.threads * self.items() * self.key.item_words.max(self.value_words) as u32
    }

    /// The group's tile holds the keys or the values, then the ties, then the heads.
    fn layout(self) -> Layout {
        let (shape, ties_at) = (Shape { items: self.items(), ..self.shape }, self.staged_words());
        let heads_at = Some(ties_at + shape.threads);
        Layout { shape, has_proxies: true, patience: 4, ties_at, heads_at }
    }

    fn heads_at(self) -> u32 {
        self.layout().heads_at.filter(|_| self.counts).unwrap_or(0)
    }

    fn network(self) -> Network {
        let order = match (self.key.order, self.key.radix_words) {
            (Some(order), _) => order.reversed_if(self.key.descending),
            (None, 1) => Comparator::of::<u32, Ascending>(),
            (None, _) => Comparator::of::<Packed64, Ascending>(),
        };
        Network { order: order.tagged(), is_partial: false }
    }

    pub fn shared_words(self) -> u32 {
        let heads_end = self.heads_at() + heads::WORDS_A_THREAD * self.shape.threads;
        match self.counts {
            true => heads_end + self.layout().counter_words(),
            false => {
                heads_end.max(self.staged_words()).max(self.shape.threads * (self.items() | 1))
            }
        }
    }
}

#[derive(CubeType)]
struct Buffers {
    from: Pairs,
    output: Pairs,
    spare: Pairs,
}

/// Slots: input, output, spare, tables. Constants: the tables', radix.
pub(super) fn kernel(config: Config, capabilities: &Capabilities) -> Kernel {
    let (threads, resident) = config.shape.bounds();
    // A network holds a tag and a slot for each key, and would spill with more groups on a core.
    let (name, resident) =
        if config.counts { ("count pieces", resident) } else { ("sort pieces", resident.min(2)) };
    Kernel::new(name, (threads, resident), capabilities, config, |p, &config| {
        let [from, output, spare] =
            [(); 3].map(|()| Pairs::declare(p, config.key, config.value_words));
        let (tables, radix) = (Tables::declare(p), Radix::declare(p, config.key));
        let mut buffers = BuffersExpand { from, output, spare };
        sort_pieces::expand(p.scope(), &mut p.group(), &mut buffers, &tables, &radix, config);
    })
}

#[cube]
fn sort_pieces(
    group: &mut Group,
    buffers: &mut Buffers,
    tables: &Tables,
    radix: &Radix,
    #[comptime] config: Config,
) {
    let takes_all = comptime!(config.counts || config.key.order.is_some());
    let list = if takes_all { tables.pieces } else { tables.hard_pieces };
    let pieces =
        group.agreed(tables.state.get(comptime!(if takes_all { PIECES } else { HARD_PIECES })));
    for index in range_stepped(CUBE_POS_X, pieces, CUBE_COUNT_X) {
        let piece = tables.get::<Piece>(list, index);
        let len = group.agreed(piece.len);
        let share = Share::striped(&*group, 0u32, len, config.items(), 1u32).within(piece.first);
        let keys = share.load(&buffers.from.keys);
        let values = staging::load_values(&share, &buffers.from.values, config.argsort);
        if config.is_segmented {
            heads::load(group, &tables.state, piece.first, len, config.heads_at());
        }

        // Find the position in the piece that each of this thread's places takes its key from.
        let mut sources = Registers::new(config.items(), 1usize);
        let mut is_sorted = 1u32;
        if config.counts {
            is_sorted = on_chip::sort(group, &share, &keys, radix, config.layout());
            #[unroll]
            for i in 0..config.items() {
                let position = group.counters.get(share.position(i)) % config.layout().positions();
                sources.set_word(i, min(position, len - 1));
            }
        } else {
            sort_by_network(group, &share, &keys, radix, &mut sources, config);
            staging::stage_in_order(group, &keys);
            // The keys are all there before they leave.
            sync_cube();
        }

        if is_sorted != 0 {
            // The last merge of a long segment must end in the output.
            let is_spared = piece.passes % 2 == 1;
            if comptime!(!config.argsort).runtime() || piece.passes > 0 {
                unstage(
                    &*group,
                    &share,
                    &sources,
                    is_spared,
                    &mut buffers.output.keys,
                    &mut buffers.spare.keys,
                );
            }
            if comptime!(config.value_words > 0) {
                // The keys have left before the values take their place.
                sync_cube();
                staging::stage_in_order(group, &values);
                // The values are all there before they leave.
                sync_cube();
                unstage(
                    &*group,
                    &share,
                    &sources,
                    is_spared,
                    &mut buffers.output.values,
                    &mut buffers.spare.values,
                );
            }
        } else if group.is_first() {
            tables.push::<Piece>(HARD_PIECES, tables.hard_pieces, piece);
        }
        // The tile is read before the next piece uses it.
        sync_cube();
    }
}

/// Each key carries a tag: the start of its segment, above its position.
#[cube]
fn sort_by_network(
    group: &mut Group,
    share: &Share,
    keys: &Registers,
    radix: &Radix,
    sources: &mut Registers,
    #[comptime] config: Config,
) {
    let has_radix = comptime!(config.key.order.is_none());
    let words = comptime!(if has_radix { config.key.radix_words } else { config.key.item_words });
    let mut tagged = Registers::new(config.items(), comptime!(words + 1));
    #[unroll]
    for i in 0..config.items() {
        let key = if has_radix { radix.of(keys.get(i)) } else { keys.get(i) };
        let position = share.position(i);
        let start = if config.is_segmented {
            heads::segment(&*group, position, 0u32).0
        } else {
            0u32.runtime()
        };
        let segment = select(share.is_real(i), start, share.valid);
        tagged.set(i, key.followed_by(Words::one((segment << POSITION_BITS) | position)));
    }
    // The heads are read before the network uses the tile.
    sync_cube();
    let members = group.members();
    group.wave.bitonic_sort(&members, &mut tagged, u32::MAX.runtime(), config.network());
    #[unroll]
    for i in 0..config.items() {
        sources.set_word(i, tagged.get(i).last_word() % (1u32 << POSITION_BITS));
    }
    let striped = group.wave.exchange(&members, &*sources, false);
    sources.copy_from(&striped, 0usize);
}

#[cube]
fn unstage(
    group: &Group,
    share: &Share,
    sources: &Registers,
    is_spared: bool,
    output: &mut View,
    spare: &mut View,
) {
    let words = comptime!(output.item_words);
    let mut items = Registers::new(sources.len(), words);
    #[unroll]
    for i in 0..sources.len() {
        items.set(i, group.wave.tile.load(sources.word(i) * comptime!(words as u32), 0u32, words));
    }
    if is_spared {
        share.store(spare, &items);
    } else {
        share.store(output, &items);
    }
}
