//! Counting keys by bin.
//!
//! A few bins are all counted in shared memory. Many are counted by global atomics on the output,
//! behind a cache of privatised bins, so that a busy bin does not serialise them.

use super::guess::Guess;
use crate::agent::count::{CallCount, divide_up};
use crate::agent::privatised::{is_private, offer_tag, private_bin, tag_of};
use crate::agent::search::Search;
use crate::agent::tile::{Share, run_length};
use crate::cube::*;
use crate::device::Shape;
use crate::device::sort::radix::{KeyLayout, Radix};
use crate::device::sort::staging;
use crate::group::Group;
use crate::memory::{Registers, State, View};
use crate::op::{Words, is_below};
use crate::plan::KernelArgs;

const NO_BIN: u32 = u32::MAX;
/// The privatised bins, where not all bins fit in shared memory.
const PRIVATE_BINS: u32 = 512;

#[derive(Clone, Copy, Debug)]
pub(super) struct Config {
    pub key: KeyLayout,
    pub shape: Shape,
    pub is_even: bool,
    pub has_rows: bool,
    /// The most bins, if their counters and their starts fit in shared memory.
    pub shared_bins: Option<u32>,
}

#[derive(CubeType, KernelArgs)]
pub(super) struct BinSearch {
    /// The radix of the first key of each bin that has one, and of the first key after the last.
    pub starts: View,
    pub guess: Guess,
    pub len: u32,
    #[cube(comptime)]
    pub config: Config,
}

#[derive(CubeType, KernelArgs)]
pub(super) struct HistogramArgs {
    pub keys: View,
    pub counts: State,
    pub bins: BinSearch,
    pub count: CallCount,
    /// The keys in a row, since the count is of rows; 1 without rows.
    pub row_len: u32,
}

#[cube]
pub(super) fn count_keys(group: &mut Group, args: &mut HistogramArgs) {
    let config = comptime!(args.bins.config);
    let (keys, counts, bins) = (&args.keys, &args.counts, &args.bins);
    let (count, row_len) = (&args.count, args.row_len);
    let (thread, threads) = (group.index(), comptime!(group.threads));
    let (items, words) = (config.shape.items, config.key.radix_words);
    let run = comptime!(if keys.has_quads { run_length(&[words]) } else { 1 });
    let shared_bins = comptime!(config.shared_bins.unwrap_or(0));
    let radix = Radix::whole(config.key);
    let count = group.assume_uniform(count.get() * row_len);
    if comptime!(shared_bins > 0) {
        group.wave.tile.reserve(comptime!((shared_bins as usize + 1) * words));
        for bin in range_stepped(thread, bins.starts.len, group.size()) {
            group.wave.tile.set_item(bin, 0u32, bins.starts.get(bin));
        }
    }
    // The barrier in `clear` also protects the starts written above. Keys in no bin go to 32 dummy
    // counters, one for each bank. A privatised bin takes two words: its count and its tag.
    group.counters.clear(
        thread,
        threads,
        comptime!(config.shared_bins.map_or(2 * PRIVATE_BINS, |bins| bins + 32)),
    );

    for tile in range_stepped(CUBE_POS_X, divide_up(count, config.shape.tile()), CUBE_COUNT_X) {
        let share = Share::striped(&*group, tile, count, items, run);
        let loaded = share.load(keys);
        let mut found = bins.find_all(&*group, &staging::radixes_of(&loaded, &radix));
        if config.has_rows {
            #[unroll]
            for i in 0..items {
                let bin = found.word(i);
                found.set_word(
                    i,
                    select(bin == NO_BIN, bin, share.index(i) / row_len * bins.len + bin),
                );
            }
        }
        staging::pad(&share, &mut found, NO_BIN.runtime());
        if comptime!(shared_bins > 0) {
            #[unroll]
            for i in 0..items {
                group.counters.add(min(found.word(i), shared_bins + thread % 32), 1u32);
            }
        } else {
            count_through_cache(group, counts, &found);
        }
    }

    if comptime!(shared_bins > 0) {
        // The counts are complete before they leave.
        sync_cube();
        for bin in range_stepped(thread, bins.len, group.size()) {
            let counted = group.counters.get(bin);
            if counted != 0 {
                counts.add(bin, counted);
            }
        }
    }
}

#[cube]
fn count_through_cache(group: &mut Group, counts: &State, found: &Registers) {
    let len = found.len();
    #[unroll]
    for i in 0..comptime!(len.div_ceil(4)) {
        offer_tag(group, found.word(4 * i), PRIVATE_BINS);
    }
    // The tags are settled before keys are counted under them.
    sync_cube();
    #[unroll]
    for i in 0..len {
        let bin = found.word(i);
        if bin != NO_BIN {
            if is_private(&*group, bin, PRIVATE_BINS) {
                group.counters.add(private_bin(bin, PRIVATE_BINS), 1u32);
            } else {
                counts.add(bin, 1u32);
            }
        }
    }
    // The counts are complete before they leave.
    sync_cube();
    for private in range_stepped(group.index(), PRIVATE_BINS.runtime(), group.size()) {
        let counted = group.counters.get(private);
        if counted != 0 {
            counts.add(tag_of(&*group, private, PRIVATE_BINS), counted);
            group.counters.set(private, 0u32);
        }
    }
    // The counts are flushed before the next tile changes the tags.
    sync_cube();
}

#[cube]
impl BinSearch {
    fn is_reached(&self, group: &Group, edge: u32, radix: Words) -> bool {
        let words = comptime!(self.config.key.radix_words);
        let start = if comptime!(self.config.shared_bins.is_some()) {
            group.wave.tile.item(edge, 0u32, words)
        } else {
            self.starts.get(edge)
        };
        !is_below(radix, start)
    }

    /// The least and the most edges that a key may have reached, and the edge to look at next.
    fn bracket(&self, group: &Group, radix: Words) -> (u32, u32, u32) {
        let edges = self.starts.len;
        if comptime!(self.config.is_even) {
            let bin = self.guess.bin(radix, edges - 1);
            let next = min(bin + 1, edges - 1);
            let is_inside = self.is_reached(group, bin, radix);
            let is_past = self.is_reached(group, next, radix);
            (
                select(is_past, next + 1, select(is_inside, bin + 1, 0u32)),
                select(is_past, edges, select(is_inside, next, bin)),
                // A wrong guess is nearly always off by one.
                select(is_past, next + 1, bin - 1),
            )
        } else {
            (0u32.runtime(), edges, edges / 2)
        }
    }

    fn search(&self, group: &Group, radix: Words) -> u32 {
        let (least, most, first_probe) = self.bracket(group, radix);
        let mut search = Search::starting_at(least, most, first_probe);
        while search.goes_on() {
            search.narrow(self.is_reached(group, search.probe, radix));
        }
        search.low
    }

    /// The guesses have no branch between them, so that their reads overlap.
    fn find_all(&self, group: &Group, radixes: &Registers) -> Registers {
        let mut found = Registers::new(radixes.len(), 1usize);
        let mut doubt = 0u32;
        #[unroll]
        for i in 0..radixes.len() {
            let (low, high, _) = self.bracket(group, radixes.get(i));
            found.set_word(i, low);
            doubt |= low ^ high;
        }
        if doubt != 0 {
            #[unroll]
            for i in 0..radixes.len() {
                found.set_word(i, self.search(group, radixes.get(i)));
            }
        }
        #[unroll]
        for i in 0..radixes.len() {
            let reached = found.word(i);
            found.set_word(i, select(reached <= self.len, reached - 1, NO_BIN));
        }
        found
    }
}
