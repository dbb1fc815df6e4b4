use crate::harness::*;
use bytemuck::Pod;
use lanewise::device::{Buckets, Sampling, Shape};
use lanewise::op::{Packed64, RadixKey};
use lanewise::plan::{Operation, Restrictions};
use lanewise::prelude::*;
use lanewise::reference::{argsort, argsort_bits, gather};
use std::fmt::Debug;
use std::ops::Range;

on_each_device!(sorts_pairs_stably, sorts_by_digits);

/// Past this capacity the tuned sort has two levels, and first looks whether the keys are in order.
const TWO_LEVELS: usize = 5_000_000;
const ONE_ROW: Shape = Shape { threads: 256, items: 1, ..TINY };

pub const SMALL_BUCKETS: Buckets = Buckets {
    shape: Shape { items: 3, ..ONE_ROW },
    child_bits: 4,
    merged: 3,
    samples: 256,
    sampling: Sampling::Seeded(1),
};

/// Random bits; few distinct keys, the extremes among them; or one key.
fn keys<K: RadixKey>(len: usize, round: usize) -> Vec<K> {
    let mut pool = random::<K>(round, [len + 2, 300, len + 2, 5, 2][round % 5]);
    bytemuck::bytes_of_mut(&mut pool[0]).fill(0xff);
    pool[1] = K::zeroed();
    let choices = if round % 10 == 9 { 1 } else { pool.len() };
    random::<u32>(len, len).into_iter().map(|i| pool[i as usize % choices]).collect()
}

#[test]
fn sorts_keys() {
    let gpu = &GPU;
    let sort = prepare_in_junk(gpu, Sort::<u32>::new(TWO_LEVELS));
    for trial in Trial::each(gpu, TWO_LEVELS, counts(30_000)) {
        let keys = keys::<u32>(trial.len, trial.round);
        let (mut input, mut output) = (trial.holding(&keys), trial.blank());
        let mut sorted = keys.clone();
        sorted.sort();
        gpu.submit(|commands| {
            sort.record_into(commands, input.input(), output.output(), trial.count())
        })
        .unwrap();
        output.assert_holds(&sorted);
        input.assert_holds(&keys);
        if trial.round % 3 == 0 {
            gpu.submit(|commands| sort.record(commands, input.output(), trial.count())).unwrap();
            input.assert_holds(&sorted);
        }
    }
}

/// Two rounds in three are in place.
fn check_pairs<K: RadixKey + Debug, V: Pod + Debug>(
    gpu: &Gpu,
    sort: Sort<K, V>,
    counts: Vec<usize>,
    order: impl Fn(&[K]) -> Vec<u32>,
) {
    let sort = prepare_in_junk(gpu, sort);
    for trial in Trial::each(gpu, sort.capacity(), counts) {
        let keys = keys::<K>(trial.len, trial.round);
        let values: Vec<V> = bytemuck::pod_collect_to_vec(&indices(trial.len * size_of::<V>() / 4));
        let (mut key_buffer, mut value_buffer) = (trial.holding(&keys), trial.holding(&values));
        if trial.round % 3 == 0 {
            let (mut sorted_keys, mut sorted_values) = (trial.blank(), trial.blank());
            gpu.submit(|commands| {
                let (keys, values) = (key_buffer.input(), value_buffer.input());
                sort.record_into(
                    commands,
                    keys,
                    values,
                    sorted_keys.output(),
                    sorted_values.output(),
                    trial.count(),
                )
            })
            .unwrap();
            key_buffer.assert_holds(&keys);
            value_buffer.assert_holds(&values);
            (key_buffer, value_buffer) = (sorted_keys, sorted_values);
        } else {
            gpu.submit(|commands| {
                sort.record(commands, key_buffer.output(), value_buffer.output(), trial.count())
            })
            .unwrap();
        }
        let order = order(&keys);
        key_buffer.assert_holds(&gather(&keys, &order));
        value_buffer.assert_holds(&gather(&values, &order));
    }
}

fn sorts_pairs_stably(gpu: &Gpu) {
    let sort = Sort::<f32>::new(30_000).values::<u32>().descending();
    check_pairs(gpu, sort, counts(30_000), |keys| argsort(keys, true));
}

fn sorts_by_digits(gpu: &Gpu) {
    let sort = Sort::<i32>::new(LARGE).values::<u32>().bits(16..32);
    check_pairs(gpu, sort, vec![0, 1, 255, 3072, 3073, 4097, 8191, 20_000, 9216, 12_345], |keys| {
        argsort_bits(keys, false, 16..32)
    });
    for bits in [0..0, 3..4, 28..37] {
        let sort =
            Sort::<i64>::new(9000).values::<u64>().bits(bits.clone()).descending().shape(ONE_ROW);
        check_pairs(gpu, sort, vec![9000, 2570, 255], |keys| {
            argsort_bits(keys, true, bits.clone())
        });
    }
}

#[test]
fn sorts_wide_keys_and_values() {
    let counts = || vec![0, 1, 777, 4097, 20_001, 9999];
    check_pairs(&BARE, Sort::<f64>::new(20_001).values::<[u32; 4]>(), counts(), |keys| {
        argsort(keys, false)
    });
    let sort = Sort::<i64>::new(20_001).values::<[u32; 3]>().bits(5..59).descending();
    check_pairs(&GPU, sort, counts(), |keys| argsort_bits(keys, true, 5..59));
}

#[test]
fn one_group_sorts_a_short_input() {
    for capacity in [700, 9000] {
        check_pairs(&GPU, Sort::<u32>::new(capacity).values::<u32>(), counts(capacity), |keys| {
            argsort(keys, false)
        });
    }
}

#[test]
fn finds_indices() {
    for (capacity, bits) in [(700, 0..32), (20_000, 0..24), (20_000, 4..9)] {
        let sort = prepare_in_junk(&GPU, Sort::<u32>::new(capacity).bits(bits.clone()).indices());
        for trial in Trial::each(&GPU, capacity, vec![0, 3, capacity, 513, capacity / 3]) {
            let keys = keys::<u32>(trial.len, trial.round);
            let (input, mut indices) = (trial.holding(&keys), trial.blank());
            GPU.submit(|commands| {
                sort.record(commands, input.input(), indices.output(), trial.count())
            })
            .unwrap();
            indices.assert_holds(&argsort_bits(&keys, false, bits.clone()));
            input.assert_holds(&keys);
        }
    }
}

#[test]
fn one_key_out_of_order_is_found_anywhere() {
    let len = 40_001;
    let sort = prepare_in_junk(&GPU, Sort::<u32>::new(1 << 19).values::<u32>());
    for (round, low) in [0, 1, 2048, 2049, 33_333, len - 1].into_iter().enumerate() {
        let mut keys = Vec::from_iter((0..len as u32).map(|i| 1 + i / 3));
        keys[low] = 0;
        let order = argsort(&keys, false);
        let (input, mut sorted) =
            (Guarded::new(&GPU, &keys, round), Guarded::junk(&GPU, len, round));
        let (values, mut moved) =
            (Guarded::new(&GPU, &indices(len), 0), Guarded::junk(&GPU, len, 1));
        GPU.submit(|commands| {
            sort.record_into(
                commands,
                input.input(),
                values.input(),
                sorted.output(),
                moved.output(),
                len,
            )
        })
        .unwrap();
        sorted.assert_holds(&gather(&keys, &order));
        moved.assert_holds(&order);
    }
}

/// Keys that take each way through a sort into buckets.
fn skewed(len: usize, round: usize) -> Vec<u64> {
    let mut rng = fastrand::Rng::with_seed(round as u64);
    let mut word = move || rng.u64(..);
    let key = |i: u64| match round % 10 {
        0 => word(),
        1 => word() & word() & word() & word(),
        2 => u64::MAX / len as u64 * i,
        3 => !(i / 700 * 0x1_0000_0001),
        4 if word() % 500 == 0 => word(),
        4 => word() % 1000 + 0xffff_fe00,
        5 if word() % 3 == 0 => word(),
        5 => u64::MAX,
        6 => (word() >> (word() % 64)) | (word() >> (word() % 32 + 32)),
        7 => (word() & 0x3f00_00ff_fc00_00ff) >> 1,
        8 => 7,
        _ => word() % 60 * 0x1_0000_0001,
    };
    (0..len as u64).map(key).collect()
}

/// Keys of several fields, which cluster at several scales and repeat.
fn clustered(len: usize, round: usize) -> Vec<u64> {
    let mut rng = fastrand::Rng::with_seed(seed() as u64);
    let mut word = move || rng.u64(..);
    let depth = |bits: u64| u64::from((1.0 + (bits % 9973) as f32 / 300.0).to_bits());
    let key = |i: u64| match round {
        // Tiles above depths, and then with one key in runs of hundreds.
        0 => (word() % 23) << 32 | depth(word()),
        1 if i % 4000 < 300 => 7 << 32 | depth(i / 4000),
        1 => (word() % 900) << 32 | depth(word()),
        // The edges of a graph with hubs.
        2 => word() & word() & ((1 << 40) - 1),
        // Either side of a multiple of 2^32, closely and loosely.
        3 => (5 << 32) - 3000 + word() % 9000,
        4 => (5 << 32) - (1 << 31) + word() % (7 << 31),
        // A few keys, with neighbours that only their last bits tell apart.
        5 => (word() % 40).wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ u64::from(word() % 50 == 0),
        // Some lie outside the range of any sample, in one word or the other.
        _ if i % 5000 == 0 => (word() % 12) << 32 | word() >> 32,
        _ => (3 + word() % 5) << 32 | (1 << 20) | (word() % 4096),
    };
    (0..len as u64).map(key).collect()
}

#[test]
fn sorts_clustered_pairs() {
    let len = 30_011;
    let sort = Sort::<u64>::new(2_000_000).values::<u32>();
    for (gpu, bits) in [(&*GPU, 0..45), (&*HOSTILE, 0..64)] {
        let sort = prepare_in_junk(gpu, sort.clone().bits(bits.clone()));
        for trial in Trial::each(gpu, sort.capacity(), vec![len; 7]) {
            let keys = clustered(len, trial.round);
            let (mut buffer, mut values) = (trial.holding(&keys), trial.holding(&indices(len)));
            gpu.submit(|commands| {
                sort.record(commands, buffer.output(), values.output(), trial.count())
            })
            .unwrap();
            let order = argsort_bits(&keys, false, bits.clone());
            buffer.assert_holds(&gather(&keys, &order));
            values.assert_holds(&order);
        }
    }
}

fn check_counting<K: RadixKey + Debug>(gpu: &Gpu, capacity: usize, descending: bool) {
    let sort = Sort::<K>::new(capacity);
    let sort = if descending { sort.descending() } else { sort };
    assert!(sort.plan(gpu.capabilities()).unwrap().kernels().any(|kernel| kernel.name() == "fill"));
    let sort = prepare_in_junk(gpu, sort);
    for (round, len) in [0, 1, 8193, 70_001, 33_000].into_iter().enumerate() {
        let keys = keys::<K>(len + 4, round);
        let mut buffer = gpu.upload(&keys).unwrap();
        gpu.submit(|commands| sort.record(commands, &mut buffer, len)).unwrap();
        let sorted = gather(&keys, &argsort(&keys[..len], descending));
        assert_same(&gpu.download(&buffer).unwrap(), &[&sorted, &keys[len..]].concat());
    }
}

#[test]
fn narrow_keys_alone_are_counted() {
    check_counting::<i8>(&BARE, 70_001, true);
    check_counting::<lanewise::half::bf16>(&GPU, 1 << 22, false);
    let few_groups = restricted(Restrictions { groups: Some(19), ..Default::default() });
    check_counting::<u16>(&few_groups, 1 << 22, true);
}

/// With [`SMALL_BUCKETS`], this capacity takes three levels.
const THREE_LEVELS: usize = 86_001;

fn skewed_trials(gpu: &Gpu) -> impl Iterator<Item = (Vec<u64>, Trial<'_>)> {
    let counts = (0..10).map(|round| if round % 7 == 0 { 20_001 } else { 5003 }).collect();
    Trial::each(gpu, THREE_LEVELS, counts).map(|trial| (skewed(trial.len, trial.round), trial))
}

#[test]
fn sorts_skewed_keys_through_every_level() {
    for gpu in [&*GPU, &*BARE] {
        let sort = Sort::<u32>::new(THREE_LEVELS).buckets(SMALL_BUCKETS);
        let sort = prepare_in_junk(gpu, sort.shape(Shape { items: 4, ..ONE_ROW }));
        for (keys, trial) in skewed_trials(gpu) {
            let mut keys = Vec::from_iter(keys.into_iter().map(|key| key as u32));
            let mut buffer = trial.holding(&keys);
            gpu.submit(|commands| sort.record(commands, buffer.output(), trial.count())).unwrap();
            keys.sort();
            buffer.assert_holds(&keys);
        }
    }
}

#[test]
fn sorts_skewed_pairs_through_every_level() {
    let sort = Sort::<u64>::new(THREE_LEVELS).values::<u32>().buckets(SMALL_BUCKETS).shape(ONE_ROW);
    let sort = prepare_in_junk(&HOSTILE, sort);
    for (keys, trial) in skewed_trials(&HOSTILE) {
        let (mut buffer, mut values) = (trial.holding(&keys), trial.holding(&indices(trial.len)));
        HOSTILE
            .submit(|commands| {
                sort.record(commands, buffer.output(), values.output(), trial.count())
            })
            .unwrap();
        let order = argsort(&keys, false);
        buffer.assert_holds(&gather(&keys, &order));
        values.assert_holds(&order);
    }
}

#[test]
fn keys_that_defeat_the_sample_are_sorted_too() {
    let len = 9001;
    let buckets = Buckets { sampling: Sampling::Front, ..SMALL_BUCKETS };
    let sort = Sort::<u64>::new(THREE_LEVELS).values::<u32>().buckets(buckets).shape(ONE_ROW);
    let keys = Vec::from_iter((0..len).rev().map(|i| (i / 2) << 27));
    let (mut sorted, mut order) = (keys.clone(), indices(len as usize));
    HOSTILE.sort_pairs_with(&mut sorted, &mut order, sort).unwrap();
    assert_same(&order, &argsort(&keys, false));
    assert_same(&sorted, &gather(&keys, &order));
}

#[test]
fn narrow_keys_share_words_with_their_neighbours() {
    use lanewise::half::{bf16, f16};
    let counts = || vec![0, 1, 2, 3, 5, 4099, 9001, 777];
    check_pairs(&BARE, Sort::<i8>::new(9001).values::<u32>(), counts(), |keys| {
        argsort(keys, false)
    });
    let sort = Sort::<f16>::new(9001).values::<u32>().descending();
    check_pairs(&GPU, sort, counts(), |keys| argsort(keys, true));

    let mut keys = [2.0, f32::NAN, -0.0, 0.0, -7.5].map(bf16::from_f32);
    GPU.sort(&mut keys).unwrap();
    assert_same(&keys, &[-7.5, -0.0, 0.0, 2.0, f32::NAN].map(bf16::from_f32));
    let sort = Sort::<u16>::new(3).bits(4..12).indices();
    assert_eq!(GPU.argsort_with(&[0x0210, 0xf10f, 0x0100], sort).unwrap(), [1, 2, 0]);
}

#[item]
#[derive(Debug)]
struct Splat {
    id: u32,
    depth: f32,
    tile: u32,
}

struct ByTileAndDepth;

#[cube]
impl KeyOf<Splat> for ByTileAndDepth {
    type Key = Packed64;

    fn key(splat: Splat) -> Packed64 {
        Packed64 { low: u32::reinterpret(splat.depth), high: splat.tile }
    }
}

#[test]
fn sorts_by_a_key_of_the_users() {
    let splat =
        |(id, bits): (u32, u32)| Splat { id, depth: (bits % 900) as f32 / 7.0, tile: bits >> 27 };
    let mut splats: Vec<_> = (0..).zip(random(1, 12_345)).map(splat).collect();
    let mut expected = splats.clone();
    expected
        .sort_by(|one, other| one.tile.cmp(&other.tile).then(one.depth.total_cmp(&other.depth)));
    GPU.sort_with(&mut splats, Sort::by_key(12_345, ByTileAndDepth)).unwrap();
    assert_same(&splats, &expected);
}

#[test]
fn ranks_at_every_emulated_width() {
    for width in [4, 8, 16, 64, 128] {
        let gpu = restricted(Restrictions {
            emulated_width: Some(width),
            ordered_atomics: Some(false),
            ..Default::default()
        });
        let sort =
            Sort::<u32>::new(1500).values::<u32>().bits(0..16).shape(Shape { items: 2, ..ONE_ROW });
        check_pairs(&gpu, sort, vec![1500, 1025], |keys| argsort_bits(keys, false, 0..16));
    }
}

#[test]
fn payloads_survive_frame_after_frame() {
    let len = 100_003;
    let sorts = [0..32, 0..8].map(|bits| {
        (GPU.prepare(Sort::<u32>::new(len).values::<u32>().bits(bits.clone())).unwrap(), bits)
    });
    let (mut expected, mut payload) = (indices(len), GPU.upload(&indices(len)).unwrap());
    for frame in 0..100 {
        // A software device is slow over buckets, so most frames go by one digit.
        let (sort, bits) = &sorts[usize::from(frame % 11 != 0)];
        let keys = keys::<u32>(len, frame);
        let mut buffer = GPU.upload(&keys).unwrap();
        GPU.submit(|commands| sort.record(commands, &mut buffer, &mut payload, len)).unwrap();
        expected = gather(&expected, &argsort_bits(&keys, false, bits.clone()));
    }
    assert_same(&GPU.download(&payload).unwrap(), &expected);
}

#[test]
fn floats_follow_total_cmp_at_any_length() {
    assert_eq!(GPU.argsort(&[2.0, -f32::NAN, f32::NAN, f32::NEG_INFINITY]).unwrap(), [1, 3, 0, 2]);
    let mut keys = random::<f32>(1, 30_000);
    keys.extend([0.0, -0.0, f32::INFINITY, f32::NEG_INFINITY, f32::NAN]);
    let mut expected = keys.clone();
    expected.sort_by(f32::total_cmp);
    GPU.sort(&mut keys).unwrap();
    assert_same(&keys, &expected);
}

#[test]
fn values_come_back_behind_keys_that_end_within_a_word() {
    let (mut keys, mut values) = ([9u8, 2, 5], [0u32, 1, 2]);
    GPU.sort_pairs(&mut keys, &mut values).unwrap();
    assert_eq!((keys, values), ([2, 5, 9], [1, 2, 0]));
}

#[test]
fn wide_keys_sort_without_wide_arithmetic() {
    let mut keys = [1u64 << 32, 1, (1 << 32) - 1];
    BARE.sort(&mut keys).unwrap();
    assert_eq!(keys, [1, (1 << 32) - 1, 1 << 32]);
}

#[test]
fn small_cases_that_broke_other_sorts() {
    let order = |keys: &[u32], descending: bool, bits: Range<u32>| {
        let sort = Sort::new(keys.len()).bits(bits);
        GPU.argsort_with(keys, if descending { sort.descending() } else { sort }.indices()).unwrap()
    };
    assert_eq!(order(&[30, 10, 20, 10], false, 0..32), [1, 3, 2, 0]);
    assert_eq!(order(&[u32::MAX, 5, u32::MAX], false, 0..32), [1, 0, 2]);
    assert_eq!(order(&[0, 5, 0], true, 0..32), [1, 0, 2]);
    assert_eq!(order(&[7, 4, 7, 4, 9], true, 0..32), [4, 0, 2, 1, 3]);
    let keys = [0x201, 0x102, 0x200, 0x101];
    assert_eq!(order(&keys, false, 0..8), [2, 0, 3, 1]);
    assert_eq!(order(&keys, false, 8..32), [1, 3, 0, 2]);
    assert_eq!(order(&keys, false, 0..0), [0, 1, 2, 3]);
}

#[test]
fn sorts_the_middle_of_a_buffer() {
    let sort = GPU.prepare(Sort::<u32>::new(3)).unwrap();
    let mut keys = GPU.upload(&[9, 3, 2, 1, 0]).unwrap();
    GPU.submit(|commands| sort.record(commands, keys.slice_mut(1..4), 3)).unwrap();
    assert_eq!(GPU.download(&keys).unwrap(), [9, 1, 2, 3, 0]);
}

#[test]
fn more_tiles_than_groups() {
    let len = LARGE + 5;
    check_pairs(&GPU, Sort::<u32>::new(len).values::<u32>().bits(0..8), vec![len], |keys| {
        argsort_bits(keys, false, 0..8)
    });
}

#[test]
fn portions_of_bytes_take_their_tables_in_turn() {
    // Keys alone are counted, unless only some of their bits order them.
    let sort = prepare_in_junk(&BARE, Sort::<i8>::new(1_225_043).bits(1..8));
    for len in [1_225_043, 700_000, 612_865, 5000, 1_225_043] {
        let mut keys = random::<i8>(len, len);
        let mut buffer = BARE.upload(&keys).unwrap();
        BARE.submit(|commands| sort.record(commands, &mut buffer, len)).unwrap();
        keys.sort_by_key(|key| key >> 1);
        assert_same(&BARE.download(&buffer).unwrap(), &keys);
    }
}
