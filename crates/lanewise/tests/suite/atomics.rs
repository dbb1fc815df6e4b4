//! Atomics on each type, and passing items between groups.

use crate::harness::*;
use lanewise::math::*;
use lanewise::memory::AtomicItem;
use lanewise::prelude::*;

on_each_device!(
    each_update_of_each_type,
    a_tree_is_refitted_from_its_leaves,
    a_rendezvous_takes_any_calls
);

const LEN: usize = 5000;

/// Cells 0 to 2 get the sum and the extremes, and 3 to 5 the same by way of shared memory. One thread wins cell 6.
#[cube]
pub fn update_all<T: AtomicItem>(
    group: &mut Group,
    tile: Tile,
    numbers: Read<T>,
    cells: Atomics<T>,
    wins: Atomics,
) {
    let index = tile.first + group.index();
    let (own, number, zero) = (Atomics::<T>::shared(3), numbers.get(index), T::from_int(0));
    if index < tile.count {
        update_three::<T>(&cells, 0, (number, number, number));
        update_three::<T>(&own, 0, (number, number, number));
        wins.fetch_add(
            0,
            u32::from(cells.compare_exchange(6, zero, T::cast_from(index + 1)) == zero),
        );
        wins.fetch_add(0, u32::from(cells.swap(1000, number) != zero));
    }
    // Every thread has added its number.
    sync_cube();
    if group.is_first() {
        update_three::<T>(&cells, 3, (own.get(0), own.get(1), own.get(2)));
    }
}

#[cube]
fn update_three<T: AtomicItem>(cells: &Atomics<T>, first: u32, numbers: (T, T, T)) {
    cells.fetch_add(first, numbers.0);
    cells.fetch_min(first + 1, numbers.1);
    cells.fetch_max(first + 2, numbers.2);
}

fn update<T: AtomicItem + std::fmt::Debug + std::iter::Sum>(gpu: &Gpu, number: impl Fn(i8) -> T) {
    let (numbers, zero) = (Vec::from_iter(random(seed(), LEN).into_iter().map(&number)), number(0));
    let kernel = gpu.prepare(Launch::new(LEN, update_all::expand::<T>)).unwrap();
    let (given, mut wins) = (gpu.upload(&numbers).unwrap(), gpu.upload(&[0]).unwrap());
    let mut cells = Guarded::new(gpu, &[zero; 7], 1);
    gpu.submit(|commands| kernel.record(commands, (&given, cells.output(), &mut wins), LEN))
        .unwrap();
    let extreme = |order| {
        numbers
            .iter()
            .fold(zero, |best, &one| if one.partial_cmp(&best) == Some(order) { one } else { best })
    };
    let (sum, least, greatest) = (
        numbers.iter().copied().sum(),
        extreme(std::cmp::Ordering::Less),
        extreme(std::cmp::Ordering::Greater),
    );
    let winner = cells.read()[6];
    cells.assert_holds(&[sum, least, greatest, sum, least, greatest, winner]);
    assert!(winner > zero && gpu.download(&wins).unwrap() == [1]);
}

fn each_update_of_each_type(gpu: &Gpu) {
    update(gpu, |byte| u32::from(byte as u8));
    update(gpu, |byte| 1000 * i32::from(byte));
    // These sum exactly in any order.
    update(gpu, |byte| 0.25 * f32::from(byte));
}

#[cube]
fn extremes(group: &mut Group, _tile: Tile, numbers: Read<f32>, cells: Atomics<f32>) {
    cells.fetch_min(0, numbers.get(group.index()));
    cells.fetch_max(1, numbers.get(group.index()));
}

#[test]
fn a_nan_gives_way_to_a_number() {
    let kernel = GPU.prepare(Launch::new(4, extremes::expand).threads(4)).unwrap();
    let numbers = GPU.upload(&[f32::NAN, 2.0, f32::NEG_INFINITY, -f32::NAN]).unwrap();
    let mut cells = GPU.upload(&[f32::NAN; 2]).unwrap();
    GPU.submit(|commands| kernel.record(commands, (&numbers, &mut cells), 4)).unwrap();
    assert_eq!(GPU.download(&cells).unwrap(), [f32::NEG_INFINITY, 2.0]);
}

/// Node 0 is the root, and the children of `n` are `3n + 1` to `3n + 3`. The leaves come last.
#[cube]
pub fn refit(group: &mut Group, tile: Tile, meetings: Rendezvous<UVec3, 3>, nodes: Write<UVec3>) {
    let leaf = tile.first + group.index();
    if leaf >= tile.count {
        return;
    }
    // Siblings lie in different groups.
    let mut node = nodes.len() - 1 - leaf * 1021 % tile.count;
    let mut own = nodes.get(node);
    while node > 0 && meetings.publish((node - 1) / 3, (node - 1) % 3, own) {
        node = (node - 1) / 3;
        own = joined(meetings.get(node, 0), meetings.get(node, 1), meetings.get(node, 2));
        nodes.set(node, own);
    }
}

#[cube]
fn joined(a: UVec3, b: UVec3, c: UVec3) -> UVec3 {
    uvec3(a.min(b).min(c).x, a.max(b).max(c).y, a.z.rotate_left(1) ^ b.z.rotate_left(2) ^ c.z)
}

fn a_tree_is_refitted_from_its_leaves(gpu: &Gpu) {
    let (leaves, inner) = (3usize.pow(9), (3usize.pow(9) - 1) / 2);
    let kernel = gpu.prepare(Launch::new(leaves, refit::expand)).unwrap();
    let mut meetings = Guarded::junk(gpu, Rendezvous::<UVec3, 3>::words(inner), 1);
    for round in 0..3 {
        let mut expected = random::<UVec3>(seed() + round, inner + leaves);
        let mut nodes = Guarded::new(gpu, &expected, round);
        gpu.submit(|commands| kernel.record(commands, (meetings.output(), nodes.output()), leaves))
            .unwrap();
        for node in (0..inner).rev() {
            expected[node] =
                joined(expected[3 * node + 1], expected[3 * node + 2], expected[3 * node + 3]);
        }
        nodes.assert_holds(&expected);
    }
    meetings.assert_holds(&meetings.read());
}

#[cube]
fn misuse(_group: &mut Group, _tile: Tile, meetings: Rendezvous<i32>, found: Write<i32>) {
    let lasts = [
        meetings.publish(0, 1, -5),
        meetings.publish(0, 1, -6),
        meetings.publish(0, 2, 1),
        meetings.publish(1, 0, 1),
    ];
    found.set(0, i32::from(lasts != [false; 4]));
    found.set(1, meetings.get(0, 0) | meetings.get(0, 40) | meetings.get(u32::MAX, 1));
    found.set(2, meetings.get(0, 1));
    found.set(3, i32::from(meetings.publish(0, 0, 1)) + 2 * i32::from(meetings.publish(0, 0, 1)));
}

fn a_rendezvous_takes_any_calls(gpu: &Gpu) {
    let kernel = gpu.prepare(Launch::new(1, misuse::expand).threads(1)).unwrap();
    let (mut meetings, mut found) =
        (Guarded::junk(gpu, Rendezvous::<i32>::words(2) - 1, 1), Guarded::junk(gpu, 4, 2));
    gpu.submit(|commands| kernel.record(commands, (meetings.output(), found.output()), 1)).unwrap();
    found.assert_holds(&[0, 0, -6, 1]);
    meetings.assert_holds(&meetings.read());
}
