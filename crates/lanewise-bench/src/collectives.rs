//! Kernels that repeat one collective until memory no longer hides it. cub.cu has their twins.

use lanewise::prelude::*;
use lanewise::reference;
use rayon::prelude::*;

pub const THREADS: u32 = 256;
pub const SCAN_REPEATS: u32 = 64;
const SORT_REPEATS: u32 = 8;
const WAVE_SORT_LEN: u32 = 4;
const GROUP_SORT_LEN: u32 = 16;
/// Multiplying by this undoes a sort, and keeps distinct keys distinct.
const SCRAMBLE: u32 = 0x9e37_79b1;

pub type Repeating = Launch<(Read<u32>, Write<u32>)>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Collective {
    GroupReduce,
    GroupScan,
    WaveSort,
    GroupSort,
    GroupSortPairs,
}

impl Collective {
    /// Smaller inputs do not fill a GPU, and larger ones only take longer to check.
    pub fn runs_at(n: usize) -> bool {
        n.is_power_of_two() && (1 << 20..=1 << 24).contains(&n)
    }

    pub fn launch(self, n: usize) -> Repeating {
        let (launch, len) = match self {
            Self::GroupReduce => (Launch::new(n, repeat_sum::expand::<false>), 1),
            Self::GroupScan => (Launch::new(n, repeat_scan::expand::<false>), 1),
            Self::WaveSort => (Launch::new(n, repeat_wave_sort::expand), WAVE_SORT_LEN),
            Self::GroupSort => (Launch::new(n, repeat_group_sort::expand::<false>), GROUP_SORT_LEN),
            Self::GroupSortPairs => {
                (Launch::new(n, repeat_group_sort::expand::<true>), GROUP_SORT_LEN)
            }
        };
        launch.threads(THREADS).items_per_group(THREADS * len)
    }

    /// The same work in shared memory alone, with a barrier for each step of a tree.
    pub fn launch_without_waves(self, n: usize) -> Option<Repeating> {
        match self {
            Self::GroupReduce => Some(Launch::new(n, repeat_sum::expand::<true>).threads(THREADS)),
            Self::GroupScan => Some(Launch::new(n, repeat_scan::expand::<true>).threads(THREADS)),
            _ => None,
        }
    }

    pub fn expected(self, items: &[u32], wave_width: u32) -> Vec<u32> {
        let (tile, repeats) = match self {
            Self::GroupReduce | Self::GroupScan => (THREADS, SCAN_REPEATS),
            Self::WaveSort => (wave_width * WAVE_SORT_LEN, SORT_REPEATS),
            Self::GroupSort | Self::GroupSortPairs => (THREADS * GROUP_SORT_LEN, SORT_REPEATS),
        };
        let mut items = items.to_vec();
        items.par_chunks_mut(tile as usize).for_each(|tile| {
            let mut pairs: Vec<(u32, u32)> = tile.iter().map(|&key| (key, !key)).collect();
            for _ in 0..repeats {
                self.step(tile, &mut pairs);
            }
        });
        items
    }

    fn step(self, tile: &mut [u32], pairs: &mut [(u32, u32)]) {
        match self {
            Self::GroupReduce => {
                let sum = reference::reduce(tile, 0, u32::wrapping_add);
                tile.iter_mut().for_each(|item| *item = item.wrapping_mul(3));
                tile[0] ^= sum;
            }
            Self::GroupScan => {
                let sums = reference::exclusive_scan(tile, 0, u32::wrapping_add);
                tile.iter_mut().zip(sums).for_each(|(item, sum)| *item ^= sum);
            }
            _ => {
                pairs.iter_mut().for_each(|pair| pair.0 = pair.0.wrapping_mul(SCRAMBLE));
                pairs.sort_unstable();
                let result = |&(key, value): &(u32, u32)| {
                    if self == Self::GroupSortPairs { value } else { key }
                };
                tile.iter_mut()
                    .zip(pairs.iter().map(result))
                    .for_each(|(item, result)| *item = result);
            }
        }
    }
}

/// Only thread 0 uses the sum, since CUB gives it to no other.
#[cube]
fn repeat_sum<const BY_TREE: bool>(
    group: &mut Group,
    tile: Tile,
    input: Read<u32>,
    output: Write<u32>,
) {
    let thread = group.index();
    let mut item = input.get(tile.first + thread);
    for _ in 0..SCAN_REPEATS {
        let sum = if BY_TREE { tree_sum(thread, item) } else { group.sum(item) };
        item = (item * 3) ^ select(thread == 0, sum, 0u32);
    }
    output.set(tile.first + thread, item);
}

#[cube]
fn repeat_scan<const BY_TREE: bool>(
    group: &mut Group,
    tile: Tile,
    input: Read<u32>,
    output: Write<u32>,
) {
    let thread = group.index();
    let mut item = input.get(tile.first + thread);
    for _ in 0..SCAN_REPEATS {
        item ^= if BY_TREE { tree_prefix_sum(thread, item) } else { group.prefix_sum(item) };
    }
    output.set(tile.first + thread, item);
}

#[cube]
fn tree_sum(thread: u32, item: u32) -> u32 {
    let mut sums = Shared::<[u32]>::new_slice(THREADS as usize);
    sums[thread as usize] = item;
    sync_cube();
    #[unroll]
    for step in 1..THREADS.ilog2() + 1 {
        if thread < THREADS >> step {
            let other = sums[(thread + (THREADS >> step)) as usize];
            sums[thread as usize] += other;
        }
        sync_cube();
    }
    let sum = sums[0];
    sync_cube();
    sum
}

#[cube]
fn tree_prefix_sum(thread: u32, item: u32) -> u32 {
    let mut sums = Shared::<[u32]>::new_slice(THREADS as usize);
    let mut through = item;
    #[unroll]
    for step in 0..THREADS.ilog2() {
        sums[thread as usize] = through;
        sync_cube();
        if thread >= 1u32 << step {
            through += sums[(thread - (1u32 << step)) as usize];
        }
        sync_cube();
    }
    through - item
}

#[cube]
fn scramble(keys: &mut Items<u32>) {
    #[unroll]
    for i in 0..keys.len() {
        let key = keys.get(i) * SCRAMBLE;
        keys.set(i, key);
    }
}

#[cube]
fn repeat_wave_sort(group: &mut Group, tile: Tile, input: Read<u32>, output: Write<u32>) {
    let mut keys = group.load::<u32>(&input, tile.first, WAVE_SORT_LEN);
    for _ in 0..SORT_REPEATS {
        scramble(&mut keys);
        group.wave.sort_unstable::<u32, Ascending>(&mut keys);
    }
    group.store::<u32>(&output, tile.first, &keys);
}

#[cube]
fn repeat_group_sort<const PAIRS: bool>(
    group: &mut Group,
    tile: Tile,
    input: Read<u32>,
    output: Write<u32>,
) {
    let mut keys = group.load::<u32>(&input, tile.first, GROUP_SORT_LEN);
    let mut values = Items::<u32>::new(GROUP_SORT_LEN);
    #[unroll]
    for i in 0..GROUP_SORT_LEN {
        values.set(i, !keys.get(i));
    }
    for _ in 0..SORT_REPEATS {
        scramble(&mut keys);
        if PAIRS {
            group.sort_pairs_unstable::<u32, u32, Ascending>(&mut keys, &mut values);
        } else {
            group.sort_unstable::<u32, Ascending>(&mut keys);
        }
    }
    if PAIRS {
        group.store::<u32>(&output, tile.first, &values);
    } else {
        group.store::<u32>(&output, tile.first, &keys);
    }
}
