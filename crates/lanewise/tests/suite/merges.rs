//! The sort by a comparator, merges, bounds and gathers.

use crate::harness::*;
use crate::operators::*;
use lanewise::plan::Restrictions;
use lanewise::prelude::*;
use lanewise::reference::{self, gather};

on_each_device!(sorts_by_a_comparator, merges_stably, finds_bounds);

const CAPACITY: usize = 30_000;

fn sorts_by_a_comparator(gpu: &Gpu) {
    let sort = prepare_in_junk(gpu, Sort::by(CAPACITY, ByShift).shape(TINY).indices());
    for trial in Trial::each(gpu, CAPACITY, counts(CAPACITY)) {
        let items = random::<Affine>(trial.round, trial.len);
        let (input, mut order) = (trial.holding(&items), trial.blank());
        gpu.submit(|commands| sort.record(commands, input.input(), order.output(), trial.count()))
            .unwrap();
        let tops = Vec::from_iter(items.iter().map(|item| item.shift >> 24));
        order.assert_holds(&reference::argsort(&tops, false));
        input.assert_holds(&items);
    }
}

#[test]
fn sorts_by_a_comparator_in_the_largest_pieces() {
    for len in [8191, 140_001] {
        let mut items = random::<u32>(len, len);
        let expected = gather(
            &items,
            &reference::argsort(&Vec::from_iter(items.iter().map(|item| item >> 24)), false),
        );
        GPU.sort_with(&mut items, Sort::by(LARGE, ByTopByte)).unwrap();
        assert_same(&items, &expected);
    }
}

/// An order on the items below 2^31, and none at all on the others.
struct Whim;

#[cube]
impl Order<u32> for Whim {
    fn less(left: u32, right: u32) -> bool {
        let tossed = ((left * 0x9e37_79b1u32) ^ (right * 0x85eb_ca6bu32)) >> 31 == 1;
        select(left >> 31 == 0, left < right, tossed || left + 9000 < right)
    }
}

#[test]
fn a_comparator_that_is_no_order_loses_nothing() {
    for len in [100, 700, 1500, 20_000] {
        let rows = [Vec::from_iter((0..len as u32).map(|i| i | 1 << 31)), indices(len)];
        let mut items = Vec::from_iter(rows[0].iter().chain(rows[1].iter().rev()).copied());
        GPU.sort_segments(&mut items, Split::Rows(len), Sort::by(2 * len, Whim).shape(TINY))
            .unwrap();
        // The second row, which has an order, must be in it already.
        items[..len].sort();
        assert_same(&items, &rows.concat());
    }
}

struct ByLastWord;

#[cube]
impl Order<Huge> for ByLastWord {
    fn less(left: Huge, right: Huge) -> bool {
        left.d.y.shift < right.d.y.shift
    }
}

#[test]
fn the_largest_item_fits_the_least_device() {
    let mut items = random::<Huge>(1, 700);
    let mut expected = items.clone();
    expected.sort_by_key(|item| item.d.y.shift);
    BARE.sort_with(&mut items, Sort::by(700, ByLastWord)).unwrap();
    assert_same(&items, &expected);
}

/// Descending, with more ties for a larger shift.
fn sorted_keys(len: usize, round: usize, shift: u32) -> Vec<i64> {
    let mut keys = Vec::from_iter(random::<i64>(round, len).iter().map(|key| key >> shift << 28));
    keys.sort_by(|one, other| other.cmp(one));
    keys
}

const LENS: [(usize, usize); 8] =
    [(9000, 9000), (0, 700), (513, 0), (0, 0), (1, 8000), (4095, 4097), (14_000, 3), (1, 1)];

fn merges_stably(gpu: &Gpu) {
    let merge = prepare_in_junk(
        gpu,
        Sort::<i64>::new(CAPACITY).descending().values::<u32>().shape(TINY).merge(),
    );
    for (round, (left_len, right_len)) in LENS.into_iter().enumerate() {
        let keys =
            [sorted_keys(left_len, round, 55), sorted_keys(right_len, round + 9, 55)].concat();
        let values = indices(keys.len());
        let [left, right] =
            [(0..left_len, round), (left_len..keys.len(), round / 2)].map(|(range, round)| {
                let trial = Trial::new(gpu, CAPACITY / 2, range.len(), round);
                (trial.holding(&keys[range.clone()]), trial.holding(&values[range]), trial)
            });
        let (mut merged, mut moved) =
            (Guarded::junk(gpu, CAPACITY, round), Guarded::junk(gpu, CAPACITY, round + 1));
        gpu.submit(|commands| {
            let counts = (left.2.count(), right.2.count());
            let buffers = lanewise::buffers::MergedPairs {
                left_keys: left.0.input(),
                left_values: left.1.input(),
                right_keys: right.0.input(),
                right_values: right.1.input(),
                merged_keys: merged.output(),
                merged_values: moved.output(),
            };
            merge.record_with(commands, buffers, counts)
        })
        .unwrap();
        let order = reference::argsort(&keys, true);
        moved.assert_holds(&order);
        merged.assert_holds(&gather(&keys, &order));
    }
}

#[test]
fn a_merge_of_unsorted_keys_loses_nothing() {
    // In the longer one, only one of several groups finds cuts that contradict each other.
    let mut longer = random::<i64>(1, 200_000);
    for half in longer.chunks_mut(100_000) {
        half.sort_by_key(|&key| std::cmp::Reverse(key));
        fastrand::Rng::with_seed(1).shuffle(&mut half[90_000..]);
    }
    for (keys, left_len) in [(random::<i64>(1, 9000), 4000), (longer, 100_000)] {
        let (len, values) = (keys.len(), indices(keys.len()));
        let merge = Sort::new(len).descending().values().shape(TINY).merge();
        let [left, right] = [0..left_len, left_len..len].map(|at| (&keys[at.clone()], &values[at]));
        let (merged, mut moved) = GPU.merge_pairs_with(left, right, merge).unwrap();
        assert_same(&merged, &gather(&keys, &moved));
        moved.sort();
        assert_same(&moved, &values);
    }
}

#[test]
fn merges_and_segments_work_in_groups_of_128() {
    let gpu = restricted(Restrictions { group_threads: Some(128), ..Default::default() });
    assert_eq!(gpu.merge(&[1u32, 3], &[2]), Ok(vec![1, 2, 3]));
    let mut items = [1u32; 4];
    gpu.scan_segments(&mut items, Split::Rows(2), Scan::new(4, Sum)).unwrap();
    assert_eq!(items, [1, 2, 1, 2]);
}

fn finds_bounds(gpu: &Gpu) {
    // Only the first has room for enough queries to keep an index.
    const CAPACITY: usize = 300_000;
    let sort = Sort::<i64>::new(CAPACITY).descending();
    let lower = prepare_in_junk(gpu, sort.clone().lower_bounds(CAPACITY));
    let upper = prepare_in_junk(gpu, sort.upper_bounds(CAPACITY / 2));
    for (round, (len, count)) in LENS
        .into_iter()
        .chain([(1023, 999), (1024, 999), (1025, 999), (1 << 18, 9000), (CAPACITY - 1, 9999)])
        .enumerate()
    {
        let shift = if len < 1 << 18 { 55 } else { 44 };
        let keys = sorted_keys(len, round, shift);
        let mut queries =
            Vec::from_iter(random::<i64>(round, count).iter().map(|key| key >> (shift - 2) << 27));
        // The last keys lie behind the index's last entry.
        queries.iter_mut().zip(keys.iter().rev().take(40)).for_each(|(query, key)| *query = *key);
        let (of_keys, of_queries) =
            (Trial::new(gpu, CAPACITY, len, round / 2), Trial::new(gpu, CAPACITY, count, round));
        let (sorted, input) = (of_keys.holding(&keys), of_queries.holding(&queries));
        for (bounds, passes_equals) in [(&lower, false), (&upper, true)] {
            let (mut found, counts) = (of_queries.blank(), (of_keys.count(), of_queries.count()));
            gpu.submit(|commands| {
                bounds.record(commands, sorted.input(), input.input(), found.output(), counts)
            })
            .unwrap();
            let bound = |query: &i64| {
                keys.partition_point(|key| key > query || (passes_equals && key == query)) as u32
            };
            found.assert_holds(&Vec::from_iter(queries.iter().map(bound)));
        }
    }
}

#[test]
fn slices_merge_and_search_narrow_keys() {
    assert_eq!(GPU.merge(&[-3i8, 2, 9], &[-4, 2]).unwrap(), [-4, -3, 2, 2, 9]);
    assert_eq!(GPU.lower_bounds(&[-3i8, 2, 2], &[2, -9, 5]).unwrap(), [1, 0, 3]);
    assert_eq!(GPU.upper_bounds(&[-3i8, 2, 2], &[2, -9, 5]).unwrap(), [3, 0, 3]);
}

#[test]
fn gathers_zeros_past_the_end() {
    let items = random::<[u32; 3]>(1, 1000);
    let (operation, input) =
        (BARE.prepare(Gather::new(9000)).unwrap(), Guarded::new(&BARE, &items, 1));
    for trial in Trial::each(&BARE, 9000, counts(9000)) {
        let positions = Vec::from_iter(
            random::<u32>(trial.round, trial.len)
                .iter()
                .map(|word| word >> [22, 22, 0][*word as usize % 3]),
        );
        let (list, mut output) = (trial.holding(&positions), trial.blank());
        BARE.submit(|commands| {
            operation.record(commands, input.input(), list.input(), output.output(), trial.count())
        })
        .unwrap();
        output.assert_holds(&Vec::from_iter(
            positions.iter().map(|&i| *items.get(i as usize).unwrap_or(&[0; 3])),
        ));
    }
    assert_eq!(GPU.gather(&[5u8, 6, 7], &[2, 2, 0]).unwrap(), [7, 7, 5]);
    let refusal = GPU.gather(&[5u8, 6, 7], &[2, 3]).unwrap_err();
    assert_eq!(refusal.to_string(), "the index at position 1 is 3, but there are 3 items");
}
