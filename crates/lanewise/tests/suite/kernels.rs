//! Launching users' kernels.

use crate::harness::*;
use crate::operators::Affine;
use lanewise::Error;
use lanewise::prelude::*;

on_each_device!(appends_by_wave_and_by_group, sees_a_group_in_three_dimensions);

/// Keeps each item that the map takes below 1000, in one list filled by waves and one by groups.
#[cube]
pub fn cull(
    group: &mut Group,
    tile: Tile,
    items: Read<u32>,
    map: Affine,
    lens: Atomics,
    lists: Write<u32>,
    second: u32,
) {
    let index = tile.first + group.index();
    let keeps =
        group.index() < tile.len && (items.get(index) * map.scale + map.shift) % 4000 < 1000;
    let by_wave = group.wave.append(&lens, 0u32, u32::cast_from(keeps));
    let by_group = group.append(&lens, 1u32, u32::cast_from(keeps));
    if keeps {
        lists.set(by_wave, index);
        lists.set(second + by_group, index);
        lens.fetch_max(2u32, tile.count);
    }
}

fn appends_by_wave_and_by_group(gpu: &Gpu) {
    let kernel = gpu.prepare(Launch::new(5000, cull::expand).threads(96)).unwrap();
    let map = Affine { scale: 7, shift: 11 };
    for trial in Trial::each(gpu, 5000, vec![0, 95, 97, 5000, 4321]) {
        let items = random::<u32>(trial.round, trial.len);
        let kept = lanewise::reference::positions(&items, |item, _| {
            item.wrapping_mul(7).wrapping_add(11) % 4000 < 1000
        });
        let (input, mut lens, mut lists) = (
            trial.holding(&items),
            Guarded::new(gpu, &[0; 3], 1),
            gpu.buffer(2 * kept.len()).unwrap(),
        );
        let arguments = (input.input(), map, lens.output(), &mut lists, kept.len() as u32);
        gpu.submit(|commands| kernel.record(commands, arguments, trial.count())).unwrap();
        lens.assert_holds(&[kept.len(), kept.len(), trial.len].map(|len| len as u32));
        let mut lists = gpu.download(&lists).unwrap();
        let (by_wave, by_group) = lists.split_at_mut(kept.len());
        for list in [by_wave, by_group] {
            list.sort();
            assert_same(list, &kept);
        }
    }
}

#[cube]
fn positions(group: &mut Group, _tile: Tile, output: Write<u32>) {
    let (x, y, z) = group.position();
    let (column, row) = group.remap_8x16();
    output.set(2 * group.index(), x + 10 * y + 100 * z);
    output.set(2 * group.index() + 1, column + 10 * row);
}

fn sees_a_group_in_three_dimensions(gpu: &Gpu) {
    let kernel = gpu.prepare(Launch::new(1, positions::expand).threads_3d(5, 3, 8)).unwrap();
    let mut output = Guarded::junk(gpu, 300, 0);
    gpu.submit(|commands| kernel.record(commands, (output.output(),), 1)).unwrap();
    let bits =
        |i: u32, from: &[u32]| from.iter().rfold(0, |number, bit| number << 1 | (i >> bit & 1));
    let thread = |i| {
        [i % 5 + i / 5 % 3 * 10 + i / 15 * 100, bits(i, &[0, 3, 4]) + 10 * bits(i, &[1, 2, 5, 6])]
    };
    output.assert_holds(&(0..120).flat_map(thread).collect::<Vec<_>>());
}

/// Uses the caller's wild indices on every kind of memory.
#[cube]
pub fn stray(
    group: &mut Group,
    _tile: Tile,
    indices: Read<u32>,
    output: Write<u32>,
    counters: Atomics,
) {
    let index = indices.get(group.index());
    let mut shared = Shared::<[u32]>::new_slice(64usize);
    let mut local = Array::<u32>::new(4usize);
    let mut vector = Vector::<u32, Const<4>>::new(0u32);
    if group.is_first() {
        shared[index as usize] = 1;
    }
    sync_cube();
    local[index as usize] = shared[index as usize];
    vector.insert_dynamic(index as usize, local[(index ^ 1) as usize]);
    let word = vector.extract_dynamic(index as usize) + group.read_shuffled::<u32>(index, index);
    output.set(index, word + group.wave.read_shuffled::<u32>(index, index));
    counters.swap(index, word);
    if group.is_first() {
        output.set(
            0u32,
            indices.get(index)
                + output.get(index)
                + counters.fetch_add(index, 1u32)
                + counters.get(index),
        );
    }
}

#[test]
fn wild_indices_stay_in_bounds() {
    let kernel = GPU.prepare(Launch::new(1, stray::expand).threads(6)).unwrap();
    let indices = Guarded::new(&GPU, &[6, 8, 70, 1 << 20, 1 << 30, u32::MAX], 1);
    let (mut output, mut counters) = (Guarded::junk(&GPU, 6, 3), Guarded::junk(&GPU, 6, 4));
    GPU.submit(|commands| {
        kernel.record(commands, (indices.input(), output.output(), counters.output()), 1)
    })
    .unwrap();
    output.assert_holds(&[0]);
    counters.assert_holds(&[]);
}

#[cube]
fn greedy(group: &mut Group, _tile: Tile, output: Write<u32>) {
    let mut shared = Shared::<[u32]>::new_slice(100_000usize);
    shared[group.index() as usize] = output.get(0u32);
    sync_cube();
    output.set(group.index(), shared[7]);
}

#[cube]
fn quitter(group: &mut Group, _tile: Tile, output: Write<u32>) {
    if group.index() > 3 {
        terminate!();
    }
    output.set(group.index(), 1u32);
}

#[test]
fn what_a_device_cannot_run_is_a_typed_error() {
    let capabilities = GPU.capabilities();
    let refused = GPU.prepare(Launch::new(1, greedy::expand)).unwrap_err();
    let shared_bytes = u64::from(capabilities.shared_bytes);
    assert!(
        matches!(refused, Error::Limit { value: 400_000.., limit, .. } if limit == shared_bytes),
        "{refused}"
    );
    let refused = GPU.prepare(Launch::new(1, positions::expand).threads_3d(64, 64, 1)).unwrap_err();
    assert_eq!(
        refused,
        Error::Limit {
            what: "the size of a group",
            value: 4096,
            limit: capabilities.group_threads.into()
        }
    );
    assert!(matches!(
        GPU.prepare(Launch::new(1, positions::expand).threads(0)),
        Err(Error::Invalid(_))
    ));
    assert!(matches!(
        GPU.prepare(Launch::new(1, positions::expand).emulated_waves(48)),
        Err(Error::Invalid(_))
    ));
    let refused = GPU.prepare(Launch::new(1, quitter::expand)).unwrap_err().to_string();
    assert!(refused.contains("quitter") && refused.contains("terminate!"), "{refused}");
}

#[cube]
fn remainders(group: &mut Group, _tile: Tile, output: Write<f32>, number: f32) {
    // The compiler finds that this is 1 only late.
    let one = group.wave_count();
    output.set(0u32, number % 1.0);
    output.set(1u32, f32::cast_from(u32::cast_from(number) % one));
    output.set(2u32, f32::cast_from(i32::cast_from(number) % i32::cast_from(one)));
    output.set(3u32, number % 2.0 + f32::cast_from(u32::cast_from(number) % (one + 3)));
}

#[test]
fn a_remainder_by_one_is_not_the_dividend() {
    let kernel =
        GPU.prepare(Launch::new(1, remainders::expand).threads(1).emulated_waves(4)).unwrap();
    let mut output = Guarded::junk(&GPU, 4, 0);
    GPU.submit(|commands| kernel.record(commands, (output.output(), 7.25), 1)).unwrap();
    output.assert_holds(&[0.25, 0.0, 0.0, 4.25]);
}

#[cube]
pub fn bool_comparisons(group: &mut Group, _tile: Tile, output: Write<u32>) {
    let (low, high) = (group.index() % 2 == 1, group.index() >= 2);
    output.set(group.index(), u32::cast_from(low == high) + 2 * u32::cast_from(low != high));
}

#[test]
fn bools_can_be_compared() {
    let kernel = GPU.prepare(Launch::new(1, bool_comparisons::expand).threads(4)).unwrap();
    let mut output = Guarded::junk(&GPU, 4, 0);
    GPU.submit(|commands| kernel.record(commands, (output.output(),), 1)).unwrap();
    output.assert_holds(&[1, 2, 2, 1]);
}
