//! Merging sorted runs within the group's tile. Each thread makes a *stretch* of the merged run.
//!
//! Where keys are out of order, the threads' cuts can contradict each other. That pair of runs is
//! then cut as if it were joined end to end, which loses no item.

use crate::agent::search::Search;
use crate::cube::*;
use crate::device::Shape;
use crate::device::sort::radix::Radix;
use crate::group::Group;
use crate::memory::Registers;
use crate::op::Words;

/// The tile holds the keys, one more to read in vain, each key's tag, and each thread's cut.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stretches {
    pub threads: u32,
    /// An odd number avoids bank conflicts.
    pub items: u32,
    pub key_words: usize,
    /// Whether each key carries a *tag*: the position where it stood at first.
    pub has_tags: bool,
}

impl Stretches {
    pub fn new(shape: Shape, key_words: usize, has_tags: bool) -> Self {
        Self { threads: shape.threads, items: shape.items | 1, key_words, has_tags }
    }

    pub fn tags_at(self) -> u32 {
        (self.threads * self.items + 1) * self.key_words as u32
    }

    fn cuts_at(self) -> u32 {
        self.tags_at() + self.threads * self.items * u32::from(self.has_tags)
    }

    pub fn tile_words(self) -> u32 {
        self.cuts_at() + self.threads + 1
    }

    /// The counters have a flag for each thread.
    pub fn shared_words(self) -> u32 {
        self.tile_words() + self.threads
    }
}

/// Two runs in the tile. The merged run starts where the left one does, at a thread's stretch.
#[derive(CubeType)]
pub(super) struct Pair {
    pub left: u32,
    pub left_len: u32,
    pub right: u32,
    pub right_len: u32,
    /// Where the segment that has keys in both runs starts and ends. No other key moves.
    pub segment_first: u32,
    pub segment_end: u32,
    #[cube(comptime)]
    pub is_segmented: bool,
}

#[cube]
pub(super) fn key_at(group: &Group, position: u32, #[comptime] layout: Stretches) -> Words {
    group.wave.tile.item(position, 0u32, layout.key_words)
}

/// Writes this thread's stretch: keys, each followed by its tag if it has one.
#[cube]
pub(super) fn put(group: &mut Group, stretch: &Registers, #[comptime] layout: Stretches) {
    let (first, words) = (group.index() * layout.items, comptime!(layout.key_words as u32));
    #[unroll]
    for i in 0..layout.items {
        let item = stretch.get(i);
        group.wave.tile.store(first * words, comptime!(i * words), item.resized(layout.key_words));
        group.wave.tile.store(first, comptime!(layout.tags_at() + i), item.skip(layout.key_words));
    }
    // Every stretch is there before the tile is read.
    sync_cube();
}

#[cube]
impl Pair {
    /// Every thread calls this, with the pair that its stretch belongs to. Before the first merge
    /// the tile may have no tags.
    pub fn merge(
        &self,
        group: &mut Group,
        radix: &Radix,
        #[comptime] reads_tags: bool,
        #[comptime] layout: Stretches,
    ) {
        let len = self.left_len + self.right_len;
        let start = min(group.index() * layout.items - self.left, len);
        let end = min(start + layout.items, len);
        let (left_start, left_end) = self.agree_on_cuts(group, radix, start, end, layout);

        let (left_stop, right_stop) = (self.left + left_end, self.right + end - left_end);
        let words = comptime!(layout.key_words + usize::from(layout.has_tags));
        let mut stretch = Registers::new(layout.items, words);
        if start < end {
            let mut left = self.left + left_start;
            let mut right = self.right + start - left_start;
            let mut left_key = key_at(&*group, left, layout);
            let mut right_key = key_at(&*group, right, layout);
            #[unroll]
            for i in 0..layout.items {
                let overtakes = self.overtakes(radix, left, left_key, right, right_key);
                // A short stretch runs on in the left run, and so stays within the tile.
                let takes_right = right < right_stop && (left >= left_stop || overtakes);
                let source = select(takes_right, right, left);
                let key = Words::select(takes_right, right_key, left_key);
                let tag = if comptime!(layout.has_tags && reads_tags) {
                    group.wave.tile.get_past(source, layout.tags_at())
                } else {
                    source
                };
                stretch.set(i, key.followed_by(Words::one(tag)));
                if comptime!(i + 1 < layout.items) {
                    let next = key_at(&*group, source + 1, layout);
                    left_key = Words::select(takes_right, left_key, next);
                    right_key = Words::select(takes_right, next, right_key);
                    left = select(takes_right, left, source + 1);
                    right = select(takes_right, source + 1, right);
                }
            }
        }
        // The runs are read before they are replaced.
        sync_cube();
        put(group, &stretch, layout);
    }

    /// How many keys of the left run come before each end of this thread's stretch.
    fn agree_on_cuts(
        &self,
        group: &mut Group,
        radix: &Radix,
        start: u32,
        end: u32,
        #[comptime] layout: Stretches,
    ) -> (u32, u32) {
        let mut search = Search::new(start - min(start, self.right_len), min(start, self.left_len));
        while search.goes_on() {
            let (left, right) = (self.left + search.probe, self.right + start - 1 - search.probe);
            let (left_key, right_key) =
                (key_at(&*group, left, layout), key_at(&*group, right, layout));
            search.narrow(!self.overtakes(radix, left, left_key, right, right_key));
        }
        let (thread, leader) = (group.index(), self.left / layout.items);
        group.wave.tile.store(thread, layout.cuts_at(), Words::one(search.low));
        // This barrier also completes the cuts.
        group.counters.clear(thread, layout.threads, layout.threads);

        let next = group.wave.tile.get_past(thread + 1, layout.cuts_at());
        let next = select(end == self.left_len + self.right_len, self.left_len, next);
        if next - search.low > end - start {
            group.counters.offer(leader, 1u32);
        }
        // Each pair's flag is settled before it is read.
        sync_cube();
        let is_ordered = group.counters.get(leader) == 0;
        (
            select(is_ordered, search.low, min(start, self.left_len)),
            select(is_ordered, next, min(end, self.left_len)),
        )
    }

    fn overtakes(
        &self,
        radix: &Radix,
        left: u32,
        left_key: Words,
        right: u32,
        right_key: Words,
    ) -> bool {
        let is_less = radix.less(right_key, left_key);
        if comptime!(self.is_segmented) {
            is_less && left >= self.segment_first && right < self.segment_end
        } else {
            is_less
        }
    }
}
