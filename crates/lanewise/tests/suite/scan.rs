use crate::harness::*;
use crate::operators::*;
use lanewise::plan::Restrictions;
use lanewise::prelude::*;
use lanewise::reference;
use std::fmt::Debug;

on_each_device!(sums_any_count, joins_only_real_neighbours, composes_across_many_windows);

/// Every third round is in place.
fn check<T: Item + Debug>(
    gpu: &Gpu,
    scan: Scan<T>,
    counts: Vec<usize>,
    problem: impl Fn(usize) -> (Vec<T>, Vec<T>),
) {
    let scan = prepare_in_junk(gpu, scan);
    for trial in Trial::each(gpu, scan.capacity(), counts) {
        let (items, expected) = problem(trial.len);
        let (mut input, mut output) = (trial.holding(&items), trial.blank());
        if trial.round % 3 == 0 {
            gpu.submit(|commands| scan.record_in_place(commands, input.output(), trial.count()))
                .unwrap();
            input.assert_holds(&expected);
        } else {
            gpu.submit(|commands| {
                scan.record(commands, input.input(), output.output(), trial.count())
            })
            .unwrap();
            output.assert_holds(&expected);
            input.assert_holds(&items);
        }
    }
}

fn random_sums(len: usize) -> (Vec<u32>, Vec<u32>) {
    let items = random(len, len);
    let sums = reference::inclusive_scan(&items, u32::wrapping_add);
    (items, sums)
}

fn sums_any_count(gpu: &Gpu) {
    for capacity in [150_000, LARGE] {
        check(gpu, Scan::new(capacity, Sum), counts(150_000), random_sums);
    }
}

fn joins_only_real_neighbours(gpu: &Gpu) {
    let capacity = 80_000;
    let prefixes = |len| (1..=len as u32).map(|end| interval(0, end));
    check(gpu, Scan::new(capacity, Join).shape(TINY), counts(capacity), |len| {
        (unit_intervals(len), prefixes(len).collect())
    });
    check(gpu, Scan::new(capacity, Join).exclusive(), counts(capacity), |len| {
        (
            unit_intervals(len),
            std::iter::once(Join::IDENTITY).chain(prefixes(len)).take(len).collect(),
        )
    });
}

fn composes_across_many_windows(gpu: &Gpu) {
    let window = (TINY.threads - 1) as usize * 512;
    let counts = vec![window + 512, window + 513, 3 * window + 7, 4 * window, 2 * window + 1];
    check(gpu, Scan::new(4 * window, Compose).shape(TINY), counts, |len| {
        let maps = affine_maps(len, len);
        let composed = reference::inclusive_scan(&maps, compose);
        (maps, composed)
    });
}

#[test]
fn ones_scan_at_every_emulated_width() {
    for width in [4, 8, 16, 32, 64, 128] {
        let gpu = restricted(Restrictions { emulated_width: Some(width), ..Default::default() });
        let scan = Scan::new(5000, Sum).exclusive().shape(TINY);
        assert_same(&gpu.scan_with(&[1u32; 5000], scan).unwrap(), &indices(5000));
    }
}

#[test]
fn fresh_data_is_always_right() {
    let len = 6 * 512 + 5;
    let scan = GPU.prepare(Scan::<u32>::new(len, Sum).shape(TINY)).unwrap();
    for batch in 0..20 {
        let items = random::<u32>(batch, 100 * len);
        let mut buffer = GPU.upload(&items).unwrap();
        GPU.submit(|commands| {
            (0..100).try_for_each(|i| {
                let (start, end) = (i * len, (i + 1) * len);
                scan.record_in_place(&mut *commands, buffer.slice_mut(start..end), len)
            })
        })
        .unwrap();
        let expected: Vec<_> = items
            .chunks(len)
            .flat_map(|items| reference::inclusive_scan(items, u32::wrapping_add))
            .collect();
        assert_same(&GPU.download(&buffer).unwrap(), &expected);
    }
}

#[test]
fn float_bits_do_not_depend_on_timing() {
    let items: Vec<f32> = (0..1_000_000).map(|i| 1.0 / (1 + i % 97) as f32).collect();
    let scan = Scan::new(items.len(), Sum);
    let first = GPU.scan_with(&items, scan).unwrap();
    let exact: f64 = items.iter().copied().map(f64::from).sum();
    assert!((f64::from(first[items.len() - 1]) / exact - 1.0).abs() < 1e-5);
    let stalling = restricted(Restrictions { forced_stalls: true, ..Default::default() });
    let sum = GPU.reduce(&items, Sum).unwrap();
    for round in 0..50 {
        let gpu = if round % 10 == 0 { &stalling } else { &*GPU };
        assert_same(&gpu.scan_with(&items, scan).unwrap(), &first);
        assert_same(&[gpu.reduce(&items, Sum).unwrap()], &[sum]);
    }
}

#[test]
fn minimum_skips_nan_and_starts_from_infinity() {
    let mut items = [f32::NAN, 3.0, f32::NAN, 5.0, -1.0, 0.0];
    GPU.exclusive_scan(&mut items, Min).unwrap();
    assert_eq!(items, [f32::INFINITY, f32::INFINITY, 3.0, 3.0, 3.0, -1.0]);
}

#[test]
fn a_wider_accumulator_does_not_wrap() {
    let mut items = vec![u32::MAX, 1, 1];
    items.extend(random::<u32>(1, 20_000));
    let wide: Vec<u64> = items.iter().copied().map(u64::from).collect();
    let scanned = GPU.scan_with(&items, Scan::mapped(items.len(), Widen, Sum));
    match GPU.capabilities().arithmetic.int64 {
        true => assert_same(&scanned.unwrap(), &reference::inclusive_scan(&wide, |a, b| a + b)),
        false => assert_eq!(scanned, Err(lanewise::Error::Unsupported("64-bit integer"))),
    }
}

#[test]
fn the_largest_item_fits_the_least_device() {
    let items = random::<Huge>(1, 3001);
    let scanned = BARE.scan_with(&items, Scan::new(3001, Splice)).unwrap();
    assert_same(&scanned, &reference::inclusive_scan(&items, Splice::combine));
}

#[test]
fn more_tiles_than_groups() {
    check(&GPU, Scan::new(2 * LARGE + 3, Sum), vec![2 * LARGE + 3, LARGE + 1], random_sums);
}
