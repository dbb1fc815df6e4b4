//! NumPy's order in the methods that the command line's comparison with NumPy does not reach.

use crate::harness::*;
use lanewise::half::bf16;
use lanewise::prelude::*;
use lanewise::reference::gather;

/// Any bits, with many zeros and NaNs of both signs.
fn keys(len: usize) -> Vec<f32> {
    let special = |word: u32| [word & 1 << 31, word | 0x7f80_0000, word, word][word as usize % 4];
    random::<u32>(1, len).into_iter().map(special).map(f32::from_bits).collect()
}

fn argsort(keys: &[f32], descending: bool) -> Vec<u32> {
    let compare = |one: f32, other: f32| {
        one.partial_cmp(&other).unwrap_or_else(|| one.is_nan().cmp(&other.is_nan()))
    };
    let mut order = indices(keys.len());
    order.sort_by(|&one, &other| {
        let (one, other) = if descending { (other, one) } else { (one, other) };
        compare(keys[one as usize], keys[other as usize])
    });
    order
}

#[test]
fn keys_alone_keep_their_bits_through_buckets() {
    let keys = keys(60_000);
    let mut sorted = keys.clone();
    GPU.sort_with(&mut sorted, Sort::new(keys.len()).numpy_order()).unwrap();
    assert_same(&sorted, &gather(&keys, &argsort(&keys, false)));
}

#[test]
fn narrow_keys_and_blocks_of_a_top_k() {
    let narrow = |key: &f32| bf16::from_bits((key.to_bits() >> 16) as u16);
    let keys = Vec::from_iter(keys(600_000).iter().map(narrow));
    let order = argsort(&Vec::from_iter(keys.iter().map(|key| key.to_f32())), true);
    let (best, found) = GPU.top_k(&keys, TopK::largest(keys.len(), 50).numpy_order()).unwrap();
    assert_same(&found, &order[..50]);
    assert_same(&best, &gather(&keys, &found));
}
