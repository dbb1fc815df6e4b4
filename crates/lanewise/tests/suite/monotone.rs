//! A scan of float weights can be searched as a distribution.

use crate::harness::*;
use lanewise::prelude::*;

on_each_device!(sums_of_weights_never_fall);

/// Half are zero, alone and in runs of any length. The others' sizes differ widely in odd rounds.
fn weights(len: usize, round: usize) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(round as u64);
    let mut weights = Vec::new();
    while weights.len() < len {
        let run = 1 + (rng.usize(..1 << [1, 6, 14][round % 3]) >> rng.u32(..14));
        let scale =
            if rng.bool() { 0.0 } else { 0.5f32.powi(rng.i32(0..1 + 30 * (round as i32 % 2))) };
        weights.extend((0..run).map(|_| scale * rng.f32()));
    }
    weights.truncate(len);
    weights
}

#[track_caller]
fn assert_is_distribution(weights: &[f32], sums: &[f32]) {
    let (mut before, mut exact) = (0.0, 0.0);
    for (i, (&weight, &sum)) in weights.iter().zip(sums).enumerate() {
        exact += f64::from(weight);
        let is_sound = if weight == 0.0 { sum == before } else { sum >= before };
        assert!(is_sound, "item {i}, of {weight:e}, takes {before:e} to {sum:e}");
        assert!((f64::from(sum) - exact).abs() <= 1e-5 * exact, "item {i}: {sum:e}, not {exact:e}");
        before = sum;
    }
}

fn sums_of_weights_never_fall(gpu: &Gpu) {
    const MOST: usize = 250_000;
    for round in 0..6 {
        let weights = weights([1000, MOST, 16_385, MOST - 1, 70_001, MOST][round], round);
        let sums = gpu.scan_with(&weights, Scan::new(MOST, Sum).shape(TINY)).unwrap();
        assert_is_distribution(&weights, &sums);
    }
}

#[test]
fn with_the_tuned_shapes_and_exclusively() {
    for (round, len) in [1000, 1_500_000, LARGE].into_iter().enumerate() {
        let weights = weights(len, round);
        let sums = GPU.scan_with(&weights, Scan::new(len, Sum)).unwrap();
        assert_is_distribution(&weights, &sums);
        if len < LARGE {
            let before = GPU.scan_with(&weights, Scan::new(len, Sum).exclusive()).unwrap();
            assert_same(&before, &[&[0.0], &sums[..len - 1]].concat());
        }
    }
}

#[test]
fn in_each_segment_whatever_the_others_hold() {
    let len = 200_000;
    for round in 0..6 {
        let (mut weights, offsets) = (weights(len, round), offsets(len, round));
        let mut segments = offsets.windows(2).map(|ends| ends[0] as usize..ends[1] as usize).rev();
        segments.clone().skip(1).step_by(2).for_each(|other| weights[other].fill(-1e9));
        let mut sums = weights.clone();
        GPU.scan_segments(&mut sums, Split::Offsets(&offsets), Scan::new(len, Sum).shape(TINY))
            .unwrap();
        for own in segments.by_ref().step_by(2) {
            assert_is_distribution(&weights[own.clone()], &sums[own]);
        }
    }
}

#[test]
fn signed_items_and_nan_are_summed_as_ever() {
    let mut items = Vec::from_iter(random::<i8>(1, 100_000).into_iter().map(f32::from));
    items[90_000] = f32::INFINITY;
    items[90_003] = f32::NEG_INFINITY;
    let sums = GPU.scan_with(&items, Scan::new(items.len(), Sum).shape(TINY)).unwrap();
    let expected = lanewise::reference::inclusive_scan(&items, |left, right| left + right);
    assert!(sums[..90_003] == expected[..90_003] && sums[90_003..].iter().all(|sum| sum.is_nan()));
}

#[cube]
pub fn scans(
    group: &mut Group,
    tile: Tile,
    weights: Read<f32>,
    by_item: Write<f32>,
    by_thread: Write<f32>,
) {
    let mut items = group.load::<f32>(&weights, tile.first, 3u32);
    group.inclusive_scan_items::<f32, Sum>(&mut items);
    group.store::<f32>(&by_item, tile.first, &items);
    let index = tile.first + group.index();
    by_thread.set(index, group.inclusive_prefix_sum(weights.get(index)));
}

#[test]
fn in_a_users_group() {
    let (threads, len) = (200, 60_000);
    let launch =
        Launch::new(len, scans::expand).threads(threads as u32).items_per_group(3 * threads as u32);
    let (kernel, weights) = (GPU.prepare(launch).unwrap(), weights(len, 0));
    let [input, mut by_item, mut by_thread] = [(); 3].map(|()| GPU.upload(&weights).unwrap());
    GPU.submit(|commands| kernel.record(commands, (&input, &mut by_item, &mut by_thread), len))
        .unwrap();
    let [by_item, by_thread] = [by_item, by_thread].map(|sums| GPU.download(&sums).unwrap());
    for first in (0..len).step_by(3 * threads) {
        assert_is_distribution(&weights[first..][..3 * threads], &by_item[first..]);
        assert_is_distribution(&weights[first..][..threads], &by_thread[first..]);
    }
}
