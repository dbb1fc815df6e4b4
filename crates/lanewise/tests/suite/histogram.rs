use crate::harness::*;
use lanewise::half::f16;
use lanewise::op::RadixKey;
use lanewise::prelude::*;
use lanewise::reference;
use std::ops::Range;

on_each_device!(counts_in_few_bins_and_in_many);

/// Each key is `exact` units, and so are the ends of the range.
fn by_division<K: Copy>(
    keys: &[K],
    bins: usize,
    range: &Range<i128>,
    exact: impl Fn(K) -> i128,
) -> Vec<u32> {
    let mut counts = vec![0; bins];
    for key in keys.iter().map(|&key| exact(key)).filter(|key| range.contains(key)) {
        counts[((key - range.start) * bins as i128 / (range.end - range.start)) as usize] += 1;
    }
    counts
}

fn counts_in_few_bins_and_in_many(gpu: &Gpu) {
    let (capacity, range) = (50_000, -700_001..900_000);
    for bins in [289, Histogram::<i32>::MAX_BINS] {
        let histogram =
            prepare_in_junk(gpu, Histogram::<i32>::even(capacity, bins, range.clone()).shape(TINY));
        for trial in Trial::each(gpu, capacity, vec![capacity, 30_001, 9000, 0, 1, 513]) {
            // In every third round, nearly all keys are in a few bins.
            let keys = Vec::from_iter(
                random::<i32>(1, trial.len).iter().map(|key| key >> [11, 11, 29][trial.round % 3]),
            );
            let (input, mut counts) = (trial.holding(&keys), Guarded::junk(gpu, bins, trial.round));
            gpu.submit(|commands| {
                histogram.record(commands, input.input(), counts.output(), trial.count())
            })
            .unwrap();
            counts.assert_holds(&by_division(&keys, bins, &range, i128::from));
        }
    }
}

fn even<K: RadixKey>(
    keys: &[K],
    bins: usize,
    range: Range<impl Into<lanewise::device::Edge>>,
) -> Vec<u32> {
    BARE.histogram(keys, Histogram::even(keys.len(), bins, range).shape(TINY)).unwrap()
}

fn integers_at_the_edges<K: RadixKey + TryFrom<i128> + Into<i128>>(ranges: &[Range<i128>]) {
    for (range, bins) in ranges.iter().flat_map(|range| [1, 7, 1000].map(|bins| (range, bins))) {
        let edges =
            (0..=bins as i128).map(|i| range.start + (range.end - range.start) * i / bins as i128);
        let near =
            edges.flat_map(|edge| edge - 1..edge + 2).filter_map(|key| K::try_from(key).ok());
        let keys = Vec::from_iter(near.chain(random(1, 100)));
        assert_same(&even(&keys, bins, range.clone()), &by_division(&keys, bins, range, K::into));
    }
}

#[test]
fn integers_are_exact_in_any_range() {
    assert_eq!(even(&Vec::from_iter(0..=10), 4, 0..10), [3, 2, 3, 2]);
    assert_eq!(even(&Vec::from_iter(0..289), 289, 0..289), [1; 289]);
    assert_eq!(even(&[0, 1, 2, 3], 2, 0.5..2.5), [1, 1]);
    integers_at_the_edges::<i32>(&[
        -(1 << 31)..1 << 31,
        -5..6,
        -(1 << 40)..1 << 33,
        1 << 31..1 << 32,
    ]);
    integers_at_the_edges::<u64>(&[0..1 << 64, (1 << 63) - 3..(1 << 63) + 998, -9..(1 << 40) + 1]);
    integers_at_the_edges::<u8>(&[0..256, 3..200, -100..300]);
}

#[test]
fn floats_are_exact_in_any_range() {
    let unit = 2f64.powi(80);
    for (low, high, bins) in [(0.0, 1.0, 10), (-0.3, 0.7, 1000), (1e6, 1e6 + 1e-6, 7)] {
        let edges = (0..=bins)
            .map(|i| low + (high - low) * i as f64 / bins as f64)
            .filter(|edge: &f64| edge.abs() > 1e-6);
        let keys = Vec::from_iter(edges.flat_map(|edge| [edge.next_down(), edge, edge.next_up()]));
        let range = (low * unit) as i128..(high * unit) as i128;
        assert_same(
            &even(&keys, bins, low..high),
            &by_division(&keys, bins, &range, |key| (key * unit) as i128),
        );
    }
    let tiny = f64::from_bits(1);
    let odd = [
        f64::NAN,
        -f64::NAN,
        f64::INFINITY,
        f64::NEG_INFINITY,
        f64::MAX,
        f64::MIN,
        -tiny,
        -0.0,
        0.0,
        tiny,
    ];
    assert_eq!(even(&odd, 2, f64::MIN..f64::MAX), [2, 3]);
    assert_eq!(even(&odd, 4, -tiny..tiny), [1, 0, 2, 0]);

    let halves = Vec::from_iter((0..=u16::MAX).map(f16::from_bits).filter(|half| half.is_finite()));
    for (range, bins) in [(-70_000..70_001, 999), (-1..2, 1000)] {
        let units = range.start << 24..range.end << 24;
        let expected =
            by_division(&halves, bins, &units, |half| (half.to_f64() * f64::from(1 << 24)) as i128);
        assert_same(&even(&halves, bins, range), &expected);
    }
}

#[test]
fn counts_between_given_edges() {
    let mut edges = Vec::from_iter(random::<f32>(1, 300).into_iter().filter(|edge| !edge.is_nan()));
    edges.extend([0.0, -0.0, f32::INFINITY, edges[0]]);
    edges.sort_by(f32::total_cmp);
    let keys = [random(2, 20_000), edges.clone(), vec![f32::NAN, -f32::NAN]].concat();
    let found = GPU.histogram(&keys, Histogram::between(keys.len(), &edges)).unwrap();
    assert_same(&found, &reference::histogram(&keys, &edges));
}

#[test]
fn refuses_bins_that_cannot_be() {
    let refusal =
        |histogram: Histogram<f32>| GPU.histogram(&[], histogram).unwrap_err().to_string();
    assert!(refusal(Histogram::even(0, 0, 0..1)).contains("at least one bin"));
    assert!(refusal(Histogram::even(0, usize::MAX, 0..1)).contains("limit of 1048576"));
    assert!(refusal(Histogram::even(0, 4, 1.0..1.0)).contains("1.0..1.0"));
    assert!(refusal(Histogram::even(0, 4, 0.0..f64::INFINITY)).contains("finite"));
    assert!(refusal(Histogram::between(0, &[1.0])).contains("at least one bin"));
    assert_eq!(
        refusal(Histogram::between(0, &[1.0, 3.0, 2.0])),
        "edge 2 of a histogram is below the one before it"
    );
    assert_eq!(refusal(Histogram::between(0, &[1.0, f32::NAN])), "edge 1 of a histogram is NaN");
}

#[test]
fn counts_each_row_apart() {
    let (len, rows, bins) = (301, 40, 7);
    let histogram = GPU
        .prepare(Histogram::<i32>::even(len * rows, bins, -50..90).rows(len).shape(TINY))
        .unwrap();
    let keys = Vec::from_iter(random::<i32>(1, len * rows).iter().map(|key| key >> 24));
    let input = Guarded::new(&GPU, &keys, 1);
    for trial in Trial::each(&GPU, rows, vec![rows, 9, 1, 0]) {
        let mut counts = Guarded::junk(&GPU, bins * rows, trial.round);
        GPU.submit(|commands| {
            histogram.record(commands, input.input(), counts.output(), trial.count())
        })
        .unwrap();
        let each = keys
            .chunks(len)
            .take(trial.len)
            .flat_map(|row| by_division(row, bins, &(-50..90), i128::from));
        counts.assert_holds(&Vec::from_iter(each));
    }
}

#[test]
fn preparing_and_dropping_keeps_no_edges() {
    let gpu = another_wgpu_device(lanewise::wgpu::Features::empty());
    let histogram = Histogram::<u32>::even(9, 65_536, 0..1 << 20);
    let held_after = |rounds| {
        (0..rounds).for_each(|_| drop(gpu.prepare(histogram.clone()).unwrap()));
        // Metal has no such report.
        gpu.as_wgpu()
            .unwrap()
            .0
            .generate_allocator_report()
            .map(|report| report.total_allocated_bytes)
    };
    assert!(held_after(1) >= held_after(40));
}
