use crate::harness::*;
use lanewise::op::RadixKey;
use lanewise::prelude::*;
use lanewise::reference::{self, gather};
use std::fmt::Debug;

/// From this capacity up, the keys are read in blocks.
const MANY: usize = 1 << 19;

/// Any keys, a few that tie, or only the worst there is.
fn keys<K: RadixKey>(len: usize, round: usize, worst: K) -> Vec<K> {
    let keys = random::<K>(round, len);
    let few = |i: usize| keys[i * i % 7 % len];
    (0..len).map(|i| [keys[i], few(i), worst][round % 3]).collect()
}

fn check<K: RadixKey + Debug>(
    gpu: &Gpu,
    capacity: usize,
    row_len: Option<usize>,
    k: usize,
    worst: K,
    counts: Vec<usize>,
) {
    let largest = reference::radix_order(worst) == 0;
    let top = if largest { TopK::<K>::largest(capacity, k) } else { TopK::smallest(capacity, k) };
    let top = prepare_in_junk(gpu, row_len.map_or(top, |len| top.rows(len)));
    for trial in Trial::each(gpu, top.capacity(), counts) {
        let keys = keys(trial.len * row_len.unwrap_or(1), trial.round, worst);
        let input =
            Guarded::new(gpu, &[&keys[..], &junk(capacity - keys.len())].concat(), trial.round);
        let room = k * if row_len.is_some() { top.capacity() } else { 1 };
        let (mut best, mut indices) =
            (Guarded::junk(gpu, room, trial.round), Guarded::junk(gpu, room, 1));
        gpu.submit(|commands| {
            top.record(commands, input.input(), best.output(), indices.output(), trial.count())
        })
        .unwrap();
        let rows = keys
            .chunks(row_len.unwrap_or(capacity))
            .map(|row| (row, reference::top_k(row, k, largest)));
        indices.assert_holds(&Vec::from_iter(rows.clone().flat_map(|(_, order)| order)));
        best.assert_holds(&Vec::from_iter(rows.flat_map(|(row, order)| gather(row, &order))));
    }
}

#[test]
fn finds_the_best_of_many() {
    check(&GPU, MANY, None, 12, u32::MAX, vec![MANY, 100_003, 70_001, 0, 5, 12, 13, 257, 3000]);
}

#[test]
fn finds_the_best_of_each_row() {
    check(&BARE, MANY, Some(5001), 7, i64::MIN, vec![MANY / 5001, 3, 9, 0, 1]);
    check(&BARE, 900, Some(9), 12, i64::MIN, vec![100, 7, 1]);
}

#[test]
fn ties_go_to_the_lowest_index() {
    let keys = [4u32, 9, 4, 9];
    assert_eq!(GPU.top_k(&keys, TopK::largest(4, 2)).unwrap(), (vec![9, 9], vec![1, 3]));
    assert_eq!(
        GPU.top_k(&keys, TopK::largest(4, 5)).unwrap(),
        (vec![9, 9, 4, 4], vec![1, 3, 0, 2])
    );
    assert_eq!(GPU.top_k(&keys, TopK::largest(4, 0)).unwrap(), (vec![], vec![]));
}
