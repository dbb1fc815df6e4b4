use crate::harness::*;
use crate::operators::*;
use lanewise::op::{Indexed, Number};
use lanewise::prelude::*;
use lanewise::reference;
use std::fmt::Debug;

on_each_device!(sums_any_count, joins_only_real_neighbours, finds_first_extremes);

fn check<In: Item + Debug, Out: Item + Debug>(
    gpu: &Gpu,
    reduce: Reduce<In, Out>,
    counts: Vec<usize>,
    problem: impl Fn(usize) -> (Vec<In>, Out),
) {
    let reduce = prepare_in_junk(gpu, reduce);
    for trial in Trial::each(gpu, reduce.capacity(), counts) {
        let (items, expected) = problem(trial.len);
        let (input, mut result) = (trial.holding(&items), Guarded::junk(gpu, 1, trial.round));
        gpu.submit(|commands| {
            reduce.record(commands, input.input(), result.output(), trial.count())
        })
        .unwrap();
        result.assert_holds(&[expected]);
        input.assert_holds(&items);
    }
}

fn sums_any_count(gpu: &Gpu) {
    for capacity in [150_000, LARGE] {
        check(gpu, Reduce::new(capacity, Sum), counts(150_000), |len| {
            let items = random::<u32>(len, len);
            let sum = reference::reduce(&items, 0, u32::wrapping_add);
            (items, sum)
        });
    }
}

fn joins_only_real_neighbours(gpu: &Gpu) {
    let capacity = 700_000;
    check(gpu, Reduce::new(capacity, Join).shape(TINY), counts(capacity), |len| {
        (unit_intervals(len), if len == 0 { Join::IDENTITY } else { interval(0, len as u32) })
    });
}

fn finds_first_extremes(gpu: &Gpu) {
    let values = [f32::NAN, -0.0, 0.0, 1.0e-40, 3.5, f32::INFINITY, -f32::NAN];
    let items = |len| {
        random::<u32>(len, len)
            .iter()
            .map(|&i| values[i as usize % values.len()])
            .collect::<Vec<_>>()
    };
    let found = |items: &[f32], index: Option<usize>, identity| match index {
        Some(index) => Indexed { value: items[index], index: index as u32 },
        None => Indexed { value: identity, index: u32::MAX },
    };
    check(gpu, Reduce::argmin(20_000), counts(20_000), |len| {
        (items(len), found(&items(len), reference::argmin(&items(len)), f32::INFINITY))
    });
    assert_eq!(gpu.argmax(&[4, 9, 4, 9]).unwrap(), Some(1));
}

fn check_extremes<T: Number + PartialOrd + Debug>() {
    let items = random::<T>(7, 10_001);
    let (least, greatest) = (reference::argmin(&items), reference::argmax(&items));
    assert_eq!(GPU.argmin(&items).unwrap(), least);
    assert_eq!(GPU.argmax(&items).unwrap(), greatest);
    assert_eq!(GPU.reduce(&items, Min).unwrap(), items[least.unwrap()]);
    assert_eq!(GPU.reduce(&items, Max).unwrap(), items[greatest.unwrap()]);
}

#[test]
fn extremes_of_every_type() {
    check_extremes::<u32>();
    check_extremes::<i32>();
    check_extremes::<f32>();
    if GPU.capabilities().arithmetic.int64 {
        check_extremes::<u64>();
        check_extremes::<i64>();
    }
    if GPU.capabilities().arithmetic.float64 {
        check_extremes::<f64>();
    }
}

#[test]
fn nan_is_skipped() {
    assert_eq!(GPU.reduce(&[f32::NAN, 2.0, -f32::NAN, 1.0], Min).unwrap(), 1.0);
    assert_eq!(GPU.reduce(&[f32::NAN], Min).unwrap(), f32::INFINITY);
    assert_eq!(GPU.reduce::<f32>(&[], Max).unwrap(), f32::NEG_INFINITY);
    assert_eq!(GPU.argmin(&[f32::NAN, f32::NAN]).unwrap(), None);
    assert_eq!(GPU.argmin(&[f32::NAN, f32::INFINITY]).unwrap(), Some(1));
}

#[test]
fn operands_keep_their_order() {
    let maps = [(2, 1), (3, 0), (1, 5)].map(|(scale, shift)| Affine { scale, shift });
    assert_eq!(GPU.reduce(&maps, Compose).unwrap(), Affine { scale: 6, shift: 8 });
    let maps = affine_maps(1, 100_003);
    assert_eq!(
        GPU.reduce(&maps, Compose).unwrap(),
        reference::reduce(&maps, Compose::IDENTITY, compose)
    );
}

#[test]
fn the_largest_item_fits_the_least_device() {
    let items = random::<Huge>(1, 3001);
    assert_eq!(BARE.reduce(&items, Splice).unwrap(), Splice::combine(items[0], items[3000]));
}

#[test]
fn a_wider_accumulator_does_not_wrap() {
    let wide = GPU.reduce_with(&[i32::MIN; 5000], Reduce::mapped(5000, Widen, Sum));
    match GPU.capabilities().arithmetic.int64 {
        true => assert_eq!(wide, Ok(5000 * i64::from(i32::MIN))),
        false => assert_eq!(wide, Err(lanewise::Error::Unsupported("64-bit integer"))),
    }
    assert_eq!(GPU.reduce(&[i32::MAX, 1], Sum).unwrap(), i32::MIN);
}

#[test]
fn a_group_sums_at_any_width() {
    let items: Vec<u32> = (1..=256).collect();
    assert_eq!(HOSTILE.reduce(&items, Sum).unwrap(), 32_896);
}
