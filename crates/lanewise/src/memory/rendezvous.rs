//! Passing items between groups within one launch, with no fence.
//!
//! WGSL has only relaxed atomics, so a counter cannot vouch for data in other words. As in a decoupled
//! look-back, each word therefore carries its own flag, in its top bit. A last word gathers the bits
//! that the flags displace:
//!
//! ```text
//! point:  arrivals | side 0: word, word, .., top bits | side 1: ..
//! ```
//!
//! A thread writes its words before it sets its side's bit in the arrivals. A reader waits only for the
//! words of a side whose bit it has seen, so it waits for memory and never for another group to be run.

use super::State;
use crate::cube::*;
use crate::op::{Item, Words, loaded};
use std::marker::PhantomData;

const FLAG: u32 = 1 << 31;

/// Points at which threads of any groups leave items for each other, within one launch. The last
/// of a point's `SIDES` to arrive can read them all, as the refit of a tree needs.
///
/// ```
/// use lanewise::prelude::*;
///
/// /// Sums a binary tree from its leaves. Node 1 is the root, and node `n` has `2n` and `2n + 1`.
/// #[cube]
/// fn climb(group: &mut Group, tile: Tile, leaves: Read<f32>, meetings: Rendezvous<f32>, sums: Write<f32>) {
///     let leaf = tile.first + group.index();
///     let (mut node, mut sum) = (tile.count + leaf, leaves.get(leaf));
///     while leaf < tile.count && node > 1 && meetings.publish(node / 2, node % 2, sum) {
///         sum += meetings.get(node / 2, 1 - node % 2);
///         node /= 2;
///         sums.set(node, sum);
///     }
/// }
///
/// # fn main() -> lanewise::Result<()> {
/// let gpu = Gpu::open()?;
/// let kernel = gpu.prepare(Launch::new(1024, climb::expand))?;
/// let (leaves, mut sums) = (gpu.upload(&[0.5; 1024])?, gpu.buffer(1024)?);
/// let mut meetings = gpu.buffer(Rendezvous::<f32>::words(1024))?;
/// gpu.submit(|commands| kernel.record(commands, (&leaves, &mut meetings, &mut sums), 1024))?;
/// assert_eq!(gpu.download(&sums)?[1], 512.0);
/// # Ok(())
/// # }
/// ```
///
/// - The host gives a buffer of [`words`](Self::words) `u32`, which may hold anything. Each call
///   starts by clearing it.
/// - It is right on every backend. No thread waits for one that has not arrived.
/// - Only the items are passed on. What their threads wrote to other buffers may not be seen yet.
/// - An item has at most 124 bytes, and a point at most 32 sides.
#[doc(alias("__threadfence", "globallycoherent", "fence"))]
#[derive(CubeType)]
pub struct Rendezvous<T: Item, const SIDES: usize = 2> {
    pub(crate) state: State,
    /// In words.
    pub(crate) len: u32,
    #[cube(comptime)]
    pub(crate) item: PhantomData<T>,
}

impl<T: Item, const SIDES: usize> Rendezvous<T, SIDES> {
    /// The words of a buffer with this many points.
    pub const fn words(points: usize) -> usize {
        const {
            assert!(size_of::<T>() < 4 * 32, "a rendezvous takes items of at most 124 bytes");
            assert!(SIDES >= 1 && SIDES <= 32, "a rendezvous has 1 to 32 sides");
        }
        points.saturating_mul(1 + SIDES * side_words::<T>())
    }
}

const fn side_words<T>() -> usize {
    size_of::<T>() / 4 + 1
}

#[cube]
impl<T: Item, const SIDES: usize> Rendezvous<T, SIDES> {
    /// Leaves an item at one side of a point, and returns whether this was the last side to arrive.
    /// Each side is for one thread. Past the last point or side it does nothing, and returns false.
    pub fn publish(&self, point: u32, side: u32, item: T) -> bool {
        let mut is_last = 0u32;
        if self.has(point, side) {
            let (first, words, mut top_bits) =
                (self.start(point, side), Words::of::<T>(item), FLAG.runtime());
            #[unroll]
            for i in 0..words.len() {
                self.state.publish(first + i as u32, words.word(i) | FLAG);
                top_bits |= (words.word(i) >> 31) << i as u32;
            }
            self.state.publish(first + comptime!(side_words::<T>() as u32 - 1), top_bits);

            let (own, all) = (1u32 << side, comptime!(u32::MAX >> (32 - SIDES)));
            is_last = u32::cast_from(self.state.set_bits(self.arrivals(point), own) == all ^ own);
        }
        loaded(Words::one(is_last)).word(0usize) != 0
    }

    /// The item of a side that has arrived. For any other it is all zero bits.
    pub fn get(&self, point: u32, side: u32) -> T {
        let len = comptime!(side_words::<T>() - 1);
        let mut item = Words::zeros(len);
        if self.has(point, side) && (self.state.get(self.arrivals(point)) >> side) % 2 == 1 {
            let flagged = await_words(&self.state, self.start(point, side), comptime!(len + 1));
            let mut words = Sequence::new();
            #[unroll]
            for i in 0..len {
                words.push((flagged.word(i) & !FLAG) | ((flagged.last_word() >> i as u32) << 31));
            }
            item = Words::from_sequence(words);
        }
        loaded(item).item::<T>()
    }

    fn has(&self, point: u32, side: u32) -> bool {
        point < self.len / self.point_words() && side < comptime!(SIDES as u32)
    }

    fn point_words(&self) -> u32 {
        comptime!(Rendezvous::<T, SIDES>::words(1) as u32).runtime()
    }

    fn arrivals(&self, point: u32) -> u32 {
        point * self.point_words()
    }

    fn start(&self, point: u32, side: u32) -> u32 {
        self.arrivals(point) + 1 + side * comptime!(side_words::<T>() as u32)
    }
}

/// Reads the words until each has its flag. The first reading nearly always does.
#[cube]
fn await_words(state: &State, first: u32, #[comptime] len: usize) -> Words {
    let (mut words, mut flags) = (Words::zeros(len), 0u32.runtime());
    while flags == 0 {
        words = state.get_words(first, len);
        flags = FLAG;
        #[unroll]
        for i in 0..len {
            flags &= words.word(i);
        }
    }
    words
}
