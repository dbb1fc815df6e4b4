//! Sorting each piece on chip: by counting, or by comparing.
//!
//! Counting is the faster, but needs a radix and gives up on clustered keys. It lists such pieces
//! for comparing, whose time no keys change.

use super::comparing;
use super::stretches::Stretches;
use super::tables::{HARD_PIECES, PIECES, Piece, Tables};
use crate::agent::count::divide_up;
use crate::agent::tile::Share;
use crate::cube::*;
use crate::device::Shape;
use crate::device::sort::block;
use crate::device::sort::block::entries::EntryLayout;
use crate::device::sort::block::heads;
use crate::device::sort::radix::{KeyLayout, Radix};
use crate::device::sort::staging::{self, Pairs};
use crate::group::Group;
use crate::memory::{Registers, View};
use crate::plan::KernelArgs;

#[derive(Clone, Copy, Debug)]
pub(super) struct Config {
    pub key: KeyLayout,
    pub value_words: usize,
    pub argsort: bool,
    pub is_segmented: bool,
    /// Whether the pieces are in a list. Otherwise they follow from the count.
    pub is_listed: bool,
    pub counts: bool,
    /// Its tile is a piece.
    pub shape: Shape,
}

impl Config {
    /// An odd number avoids bank conflicts.
    fn items(self) -> u32 {
        self.shape.items | 1
    }

    fn staged_words(self) -> u32 {
        self.shape.threads * self.items() * self.key.item_words.max(self.value_words) as u32
    }

    /// The group's tile holds the keys or the values, then the ties, then the heads.
    fn layout(self) -> EntryLayout {
        let (shape, ties_at) = (Shape { items: self.items(), ..self.shape }, self.staged_words());
        let heads_at = Some(ties_at + shape.threads);
        EntryLayout { shape, has_proxies: true, ties_at, heads_at }
    }

    fn stretches(self) -> Stretches {
        Stretches::new(self.shape, self.key.item_words, self.value_words > 0)
    }

    fn heads_at(self) -> u32 {
        let comparing = self.stretches().tile_words().max(self.staged_words());
        self.layout().heads_at.filter(|_| self.counts).unwrap_or(comparing)
    }

    pub fn shared_words(self) -> u32 {
        let heads = heads::WORDS_A_THREAD * self.shape.threads * u32::from(self.is_segmented);
        let counters = if self.counts { self.layout().counter_words() } else { self.shape.threads };
        self.heads_at() + heads + counters
    }
}

#[derive(CubeType, KernelArgs)]
pub(super) struct Buffers {
    pub from: Pairs,
    pub output: Pairs,
    pub spare: Pairs,
}

#[derive(CubeType, KernelArgs)]
pub(super) struct PieceArgs {
    pub buffers: Buffers,
    pub tables: Tables,
    pub radix: Radix,
    #[cube(comptime)]
    pub config: Config,
}

#[cube]
pub(super) fn sort_pieces(group: &mut Group, args: &mut PieceArgs) {
    let config = comptime!(args.config);
    let (buffers, tables, radix) = (&mut args.buffers, &args.tables, &args.radix);
    group.wave.tile.reserve(comptime!(config.heads_at() as usize));
    let takes_all = comptime!(config.counts || config.key.order.is_some());
    let (is_listed, piece_len) = (comptime!(config.is_listed || !takes_all), config.shape.tile());
    let list = if takes_all { tables.pieces } else { tables.hard_pieces };
    let pieces = group.assume_uniform(if is_listed {
        tables.state.get(comptime!(if takes_all { PIECES } else { HARD_PIECES }))
    } else {
        divide_up(tables.count(), piece_len.runtime())
    });
    for index in range_stepped(CUBE_POS_X, pieces, CUBE_COUNT_X) {
        let piece = if is_listed {
            tables.get::<Piece>(list, index)
        } else {
            tables.unlisted_piece(index, piece_len.runtime())
        };
        let len = group.assume_uniform(piece.len);
        let share = Share::striped(&*group, 0u32, len, config.items(), 1u32).within(piece.first);
        let keys = share.load(&buffers.from.keys);
        if comptime!(config.shape.prefetch > 0 && config.value_words > 0) {
            // The values are loaded last, to spare registers.
            let (values, fetched) = (&buffers.from.values, config.shape.tile());
            if group.is_first() && values.len - min(values.len, piece.first) >= fetched {
                values.prefetch(piece.first, fetched);
            }
        }
        if config.is_segmented {
            heads::load(group, &tables.state, piece.first, len, config.heads_at());
        }

        // Find the position in the tile of the key for each of this thread's places.
        let mut sources = Registers::new(config.items(), 1usize);
        let mut is_sorted = 1u32;
        if config.counts {
            is_sorted = block::sort(group, &share, &keys, radix, config.layout());
        } else {
            staging::stage_in_order(group, &keys);
            // The keys are all there before each thread takes its stretch.
            sync_cube();
            let heads_at = comptime!(config.is_segmented.then_some(config.heads_at()));
            comparing::sort(group, radix, len, heads_at, config.stretches());
        }
        #[unroll]
        for i in 0..config.items() {
            let position = if config.counts {
                min(group.counters.get(share.position(i)) % config.layout().positions(), len - 1)
            } else {
                share.position(i)
            };
            sources.set_word(i, position);
        }

        if is_sorted != 0 {
            // The last merge of a long segment must end in the output.
            let is_spared = piece.passes % 2 == 1;
            let values = staging::load_values(&share, &buffers.from.values, config.argsort);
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
                if comptime!(!config.counts) {
                    #[unroll]
                    for i in 0..config.items() {
                        let tag = group
                            .wave
                            .tile
                            .get_past(share.position(i), config.stretches().tags_at());
                        sources.set_word(i, min(tag, len - 1));
                    }
                }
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
        items.set(i, group.wave.tile.item(sources.word(i), 0u32, words));
    }
    if is_spared {
        share.store(spare, &items);
    } else {
        share.store(output, &items);
    }
}
