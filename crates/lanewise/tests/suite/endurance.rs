//! Very many calls, the largest counts, and a full device. Each needs a real GPU to itself.

use crate::harness::*;
use crate::matrix::{self, Column, ROWS};
use lanewise::cudarc::driver::{result, sys};
use lanewise::op::NonZero;
use lanewise::prelude::*;
use lanewise::{Buffer, Error};

const THREADS: usize = 8;
const CALLS_A_SUBMISSION: usize = 10;
/// It is odd, so multiplying by it permutes the words, and `UNSCRAMBLE` undoes that.
const SCRAMBLE: u32 = 0x9e37_79b1;
const UNSCRAMBLE: u32 = 0x0e8b_2f51;

/// Takes each operation through `rounds` submissions on each thread.
fn mix(gpus: &[Gpu], rounds: usize, first_seed: usize) {
    std::thread::scope(|scope| {
        for (thread, gpu) in gpus.iter().enumerate() {
            scope.spawn(move || {
                for round in 0..rounds {
                    let seed = (first_seed + round * THREADS + thread) * (CALLS_A_SUBMISSION + 1);
                    let mut rng = fastrand::Rng::with_seed(seed as u64);
                    let capacity = [700, 12_000, 40_000][round % 3];
                    let counts =
                        [(); CALLS_A_SUBMISSION].map(|()| rng.usize(..=capacity) >> rng.u32(..5));
                    let mut rows = Vec::from_iter(ROWS);
                    rng.shuffle(&mut rows);
                    matrix::run(
                        rows.into_iter(),
                        &Column { gpu, capacity, counts: counts.into(), seed },
                    );
                }
            });
        }
    });
}

/// The bytes that this process holds on the device, and on the host.
fn memory_in_use() -> [u64; 2] {
    GPU.submit(|_| Ok(())).unwrap();
    let on_device = match (GPU.as_wgpu(), GPU.as_cuda()) {
        (Some((device, _)), _) => device.generate_allocator_report().unwrap().total_allocated_bytes,
        (_, Some(stream)) => {
            stream.context().synchronize().unwrap();
            let (mut bytes, used) =
                (0u64, sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_USED_MEM_CURRENT);
            // SAFETY: the device is open, and this attribute is a 64-bit number.
            unsafe {
                let pool =
                    result::device::get_default_mem_pool(stream.context().cu_device()).unwrap();
                sys::cuMemPoolGetAttribute(pool, used, (&raw mut bytes).cast()).result().unwrap();
            }
            bytes
        }
        _ => unreachable!(),
    };
    [on_device, memory_stats::memory_stats().unwrap().physical_mem as u64]
}

#[test]
#[ignore = "needs a GPU to itself"]
fn mixed_calls_from_many_threads_are_right_and_leak_nothing() {
    let gpus = [(); THREADS].map(|()| match GPU.as_cuda() {
        Some(stream) => Gpu::from_cuda(&stream.context().new_stream().unwrap()).unwrap(),
        None => GPU.clone(),
    });
    let rounds = 100_000usize.div_ceil(THREADS * ROWS.len() * CALLS_A_SUBMISSION);
    // Kernels and the allocators' pools are there after a few rounds.
    mix(&gpus, 6, 1 << 20);
    let before = memory_in_use();
    mix(&gpus, rounds, seed() * THREADS * rounds);
    let after = memory_in_use();
    println!("bytes on the device and on the host: {before:?}, and then {after:?}");
    assert!(after[0] <= before[0] && after[1] <= before[1] + (64 << 20));
}

#[test]
#[ignore = "needs a GPU to itself"]
fn a_full_device_gives_an_error_and_then_works_again() {
    let mut keys = random::<u32>(1, 1 << 26);
    let (original, mut hoard) = (keys.clone(), Vec::new());
    GPU.prepare(Sort::<u32>::new(keys.len())).unwrap();
    for len in [1 << 28, 1 << 24] {
        hoard.extend(std::iter::from_fn(|| GPU.buffer::<u32>(len).ok()));
    }
    let refusal = GPU.sort(&mut keys);
    assert!(matches!(refusal, Err(Error::OutOfMemory(_))), "{refusal:?}");
    assert_same(&keys, &original);
    drop(hoard);
    GPU.sort(&mut keys).unwrap();
    assert!(keys.is_sorted());
}

#[cube]
fn scramble(group: &mut Group, tile: Tile, items: Write<u32>) {
    if group.index() < tile.len {
        items.set(tile.first + group.index(), (tile.first + group.index()) * SCRAMBLE);
    }
}

/// Counts the right items of a scan, of a selection of all but zero, and of a sort.
#[cube]
fn count_right(group: &mut Group, tile: Tile, items: Read<u32>, right: Atomics) {
    let index = tile.first + group.index();
    let (item, is_real) = (items.get(index), group.index() < tile.len);
    let triangle = select(index % 2 == 0, index / 2 * (index + 1), (index / 2 + 1) * index);
    // Keys that ascend, and that all come from the input, are the whole input in order.
    let ascends = index == 0 || items.get(index - 1) < item;
    let scanned = group.count_bits(is_real && item == triangle * SCRAMBLE);
    let selected = group.count_bits(is_real && item == (index + 1) * SCRAMBLE);
    let sorted = group.count_bits(is_real && ascends && item * UNSCRAMBLE < tile.count);
    if group.is_first() {
        right.fetch_add(0u32, scanned);
        right.fetch_add(1u32, selected);
        right.fetch_add(2u32, sorted);
    }
}

/// On CUDA that takes 52 GB.
#[test]
#[ignore = "needs a GPU to itself"]
fn the_largest_counts() {
    let most = GPU.capabilities().max_items(4) as usize;
    for len in [most / 2 + 2, most] {
        let (mut input, mut output) = (GPU.buffer(len).unwrap(), GPU.buffer(len).unwrap());
        let fill = GPU.prepare(Launch::new(len, scramble::expand)).unwrap();
        GPU.submit(|commands| fill.record(commands, (&mut input,), len)).unwrap();
        let check = GPU.prepare(Launch::new(len, count_right::expand)).unwrap();
        let right = |items: &Buffer<u32>, len: usize| {
            let mut right = GPU.upload(&[0; 3]).unwrap();
            GPU.submit(|commands| check.record(commands, (items, &mut right), len)).unwrap();
            GPU.download(&right).unwrap()
        };

        let scan = GPU.prepare(Scan::<u32>::new(len, Sum)).unwrap();
        GPU.submit(|commands| scan.record(commands, &input, &mut output, len)).unwrap();
        assert_eq!(right(&output, len)[0], len as u32, "the scan");

        let select = GPU.prepare(Select::<u32, _>::matching(len, NonZero)).unwrap();
        let mut tally = GPU.buffer(1).unwrap();
        GPU.submit(|commands| select.record(commands, &input, &mut output, &mut tally, (), len))
            .unwrap();
        assert_eq!(GPU.download(&tally).unwrap(), [tally_of(len - 1, len)]);
        assert_eq!(right(&output, len - 1)[1], len as u32 - 1, "the selection");

        let sort = GPU.prepare(Sort::<u32>::new(len)).unwrap();
        let time =
            GPU.submit(|commands| sort.record_into(commands, &input, &mut output, len)).unwrap();
        assert_eq!(right(&output, len)[2], len as u32, "the sort");
        println!("{len} keys took {time:?}");
    }
}
