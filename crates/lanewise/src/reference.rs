//! Plain CPU versions of the operations: the oracle of Lanewise's tests, and of yours.

pub use crate::op::key::radix_order;

use crate::device::IdMap;
use crate::op::RadixKey;
use bytemuck::{Pod, bytes_of};
use std::ops::Range;

/// The items combined from first to last, or `identity` if there are none.
pub fn reduce<T: Copy>(items: &[T], identity: T, combine: impl Fn(T, T) -> T) -> T {
    items.iter().copied().reduce(combine).unwrap_or(identity)
}

/// Each item combined with all before it.
pub fn inclusive_scan<T: Copy>(items: &[T], combine: impl Fn(T, T) -> T) -> Vec<T> {
    let mut running = None;
    let step = |&item: &T| *running.insert(running.map_or(item, |before| combine(before, item)));
    items.iter().map(step).collect()
}

/// All items before each one, combined; `identity` for the first.
pub fn exclusive_scan<T: Copy>(items: &[T], identity: T, combine: impl Fn(T, T) -> T) -> Vec<T> {
    std::iter::once(identity).chain(inclusive_scan(items, combine)).take(items.len()).collect()
}

/// The index of the first least item, skipping NaN.
pub fn argmin<T: PartialOrd>(items: &[T]) -> Option<usize> {
    first_best(items, T::lt)
}

/// The index of the first greatest item, skipping NaN.
pub fn argmax<T: PartialOrd>(items: &[T]) -> Option<usize> {
    first_best(items, T::gt)
}

fn first_best<T: PartialOrd>(items: &[T], beats: impl Fn(&T, &T) -> bool) -> Option<usize> {
    let ordered = (0..items.len()).filter(|&i| items[i].partial_cmp(&items[i]).is_some());
    ordered.reduce(|best, i| if beats(&items[i], &items[best]) { i } else { best })
}

/// The positions of the items that `keep` accepts. It is given each item and its position.
pub fn positions<T: Copy>(items: &[T], keep: impl Fn(T, u32) -> bool) -> Vec<u32> {
    (0..).zip(items).filter(|&(index, &item)| keep(item, index)).map(|(index, _)| index).collect()
}

/// The items at the given positions.
pub fn gather<T: Copy>(items: &[T], positions: &[u32]) -> Vec<T> {
    positions.iter().map(|&position| items[position as usize]).collect()
}

/// The range of each segment.
pub fn segments(offsets: &[u32]) -> impl Iterator<Item = Range<usize>> {
    offsets.windows(2).map(|ends| ends[0] as usize..ends[1] as usize)
}

/// The offsets of the runs of neighbours with equal bits.
pub fn runs<K: Pod>(keys: &[K]) -> Vec<u32> {
    let lens =
        keys.chunk_by(|one, other| bytes_of(one) == bytes_of(other)).map(|run| run.len() as u32);
    inclusive_scan(&Vec::from_iter(std::iter::once(0).chain(lens)), |before, len| before + len)
}

/// How many keys lie from each edge up to the next, which is left out.
pub fn histogram<K: PartialOrd>(keys: &[K], edges: &[K]) -> Vec<u32> {
    let mut counts = vec![0; edges.len() + 1];
    keys.iter().for_each(|key| counts[edges.partition_point(|edge| edge <= key)] += 1);
    counts[1..edges.len().max(1)].into()
}

/// The indices of the `k` largest or smallest keys, best first.
pub fn top_k<K: RadixKey>(keys: &[K], k: usize, largest: bool) -> Vec<u32> {
    argsort(keys, largest).into_iter().take(k).collect()
}

/// Each bin's positions, in order. Keys that are no bin's are left out.
pub fn bin(keys: &[u32], bins: u32) -> Vec<Vec<u32>> {
    let mut lists = vec![Vec::new(); bins as usize];
    for (position, &key) in (0..).zip(keys).filter(|(_, key)| **key < bins) {
        lists[key as usize].push(position);
    }
    lists
}

/// The IDs of each tile of a map, row by row.
pub fn tiles(ids: &[u32], map: IdMap, (width, height): (u32, u32)) -> Vec<Vec<u32>> {
    let across = map.width.div_ceil(width);
    let mut tiles = vec![Vec::new(); (across * map.height.div_ceil(height)) as usize];
    for (y, x) in (0..map.height).flat_map(|y| (0..map.width).map(move |x| (y, x))) {
        tiles[(y / height * across + x / width) as usize].push(ids[(y * map.stride + x) as usize]);
    }
    tiles
}

/// The indices that stably sort the keys.
pub fn argsort<K: RadixKey>(keys: &[K], descending: bool) -> Vec<u32> {
    argsort_bits(keys, descending, 0..8 * size_of::<K>() as u32)
}

/// The indices that stably sort the keys by a range of the bits of their [`radix_order`].
pub fn argsort_bits<K: RadixKey>(keys: &[K], descending: bool, bits: Range<u32>) -> Vec<u32> {
    let mask = u64::MAX.unbounded_shr(64 - bits.len() as u32).unbounded_shl(bits.start);
    let direction = if descending { u64::MAX } else { 0 };
    let mut ranked: Vec<(u64, u32)> =
        keys.iter().map(|&key| (radix_order(key) ^ direction) & mask).zip(0..).collect();
    ranked.sort_unstable();
    ranked.into_iter().map(|(_, index)| index).collect()
}
