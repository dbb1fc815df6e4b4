//! The sorts of a wave or a group, and packed keys.

use crate::harness::*;
use crate::operators::*;
use crate::teams::*;
use lanewise::Error;
use lanewise::op::{Indexed, Packed64};
use lanewise::prelude::*;
use lanewise::reference::{argsort, gather};

const LEN: u32 = 2;

/// Many keys tie, and ties can be told apart.
struct ByLowBits;

#[cube]
impl Order<u32> for ByLowBits {
    fn less(left: u32, right: u32) -> bool {
        left % 8 < right % 8
    }
}

at_both_scopes!(
    sorts,
    LEN,
    #[cube]
    pub fn body(team: &mut Team, log: &mut Journal, input: &Read<u32>, own: u32) {
        let first = team.read_first::<u32>(own);
        let count = input.get(first) % (team.size() * LEN + 1);
        let mut floats = Items::<f32>::new(LEN);
        let mut signed = Items::<i32>::new(LEN);
        let mut indices = Items::<u32>::new(LEN);
        #[unroll]
        for i in 0..LEN {
            floats.set(i, f32::reinterpret(input.get(own + i)));
            signed.set(i, i32::reinterpret(input.get(own + i)));
            indices.set(i, team.index() * LEN + i);
        }
        team.sort_unstable::<f32, Descending>(&mut floats);
        log.items::<f32>(&floats);
        team.sort_first_unstable::<i32, Ascending>(&mut signed, count);
        log.items::<i32>(&signed);
        let mut tied = team.load::<u32>(input, first, LEN);
        team.sort_pairs::<u32, u32, ByLowBits>(&mut tied, &mut indices, count);
        log.items::<u32>(&tied);
        log.items::<u32>(&indices);
        let mut keys = team.load::<u32>(input, first, LEN);
        let mut inverses = Items::<u32>::new(LEN);
        #[unroll]
        for i in 0..LEN {
            inverses.set(i, !keys.get(i));
        }
        team.sort_first_pairs_unstable::<u32, u32, Ascending>(&mut keys, &mut inverses, count);
        log.items::<u32>(&inverses);
    }
);

fn model_sorts(words: &[u32], _: usize, expected: &mut Expected) {
    let count = words[0] as usize % (words.len() + 1);
    let mut floats: Vec<f32> = bytemuck::cast_slice(words).to_vec();
    floats.sort_by(|a, b| b.total_cmp(a));
    expected.blocked("sort_unstable", &floats);
    let mut signed: Vec<i32> = bytemuck::cast_slice(words).to_vec();
    signed[..count].sort();
    expected.blocked("sort_first_unstable", &signed);
    let mut order = indices(words.len());
    order[..count].sort_by_key(|&i| words[i as usize] % 8);
    expected.blocked("sort_pairs, keys", &gather(words, &order));
    expected.blocked("sort_pairs, values", &order);
    let mut inverses = Vec::from_iter(words.iter().map(|word| !word));
    inverses[..count].sort_by_key(|inverse| !inverse);
    expected.blocked("sort_first_pairs_unstable", &inverses);
}

at_each_size!(keys_and_stable_pairs, sorts::launches(), SIZES, LEN, model_sorts);

#[cube]
pub fn sort_many_a_thread(group: &mut Group, tile: Tile, input: Read<u32>, output: Write<u32>) {
    let mut log = Journal::new(&*group, &tile, output);
    log.word(group.size());
    let mut all = group.load::<u32>(&input, tile.first * 16, 16u32);
    group.sort_unstable::<u32, Ascending>(&mut all);
    log.items::<u32>(&all);
    let mut some = group.load::<u32>(&input, tile.first * 16, 8u32);
    let count = input.get(tile.first * 16) % (8 * group.size());
    group.sort::<u32, ByLowBits>(&mut some, count);
    log.items::<u32>(&some);
}

#[test]
fn many_items_a_thread() {
    for (gpu, threads) in [(&*GPU, 128), (&*BARE, 4)] {
        check(
            gpu,
            Launch::new(1 << 20, sort_many_a_thread::expand),
            threads,
            16,
            |words, _, expected| {
                let (mut all, mut some) = (words.to_vec(), words[..words.len() / 2].to_vec());
                all.sort();
                expected.blocked("sort_unstable", &all);
                let count = words[0] as usize % some.len();
                some[..count].sort_by_key(|word| word % 8);
                expected.blocked("sort", &some);
            },
        );
    }
}

at_both_scopes!(
    packed,
    LEN,
    #[cube]
    pub fn body(team: &mut Team, log: &mut Journal, input: &Read<u32>, own: u32) {
        let narrow = team.packing::<i32, u32>(5u32, LEN);
        let wide = team.packing::<f32, Packed64>(32u32, LEN);
        let coarse = team.packing::<f32, u32>(12u32, LEN);
        let mut small = Items::<u32>::new(LEN);
        let mut large = Items::<Packed64>::new(LEN);
        #[unroll]
        for i in 0..LEN {
            let word = input.get(own + i);
            small.set(i, narrow.pack(i32::reinterpret(word) >> 26, i));
            large.set(i, wide.pack(f32::reinterpret(word & 0xc040_0001), i));
        }
        log.value::<bool>(narrow.fits(i32::reinterpret(input.get(own)) >> 26));
        log.value::<f32>(coarse.key(coarse.pack(f32::reinterpret(input.get(own)), 0u32)));
        team.sort_unstable::<u32, Ascending>(&mut small);
        team.sort_unstable::<Packed64, Ascending>(&mut large);
        #[unroll]
        for i in 0..LEN {
            log.value::<i32>(narrow.key(small.get(i)));
            log.word(narrow.index(small.get(i)));
        }
        #[unroll]
        for i in 0..LEN {
            log.value::<Indexed<f32>>(wide.to_group(large.get(i)));
        }
    }
);

fn model_packed(words: &[u32], first_thread: usize, expected: &mut Expected) {
    let own = |thread: usize| words[thread * LEN as usize];
    expected.each("fits", |thread| u32::from((-16..16).contains(&(own(thread) as i32 >> 26))));
    expected.each("a float's high bits", |thread| own(thread) & 0xfff0_0000);
    let small: Vec<i32> = words.iter().map(|&word| (word as i32 >> 26).clamp(-16, 15)).collect();
    let sorted = argsort(&small, false)
        .into_iter()
        .map(|index| Indexed { value: small[index as usize], index });
    expected.blocked("signed keys", &sorted.collect::<Vec<_>>());
    let large: Vec<f32> = words.iter().map(|word| f32::from_bits(word & 0xc040_0001)).collect();
    let in_group = |index: u32| Indexed {
        value: large[index as usize],
        index: index + first_thread as u32 * LEN,
    };
    expected.blocked(
        "float keys",
        &argsort(&large, false).into_iter().map(in_group).collect::<Vec<_>>(),
    );
}

at_each_size!(packed_words, packed::launches(), [17, 96, 192], LEN, model_packed);

/// No order at all.
struct Erratic;

#[cube]
impl Order<u32> for Erratic {
    fn less(left: u32, right: u32) -> bool {
        (left * 3 + right) % 5 < 2
    }
}

#[cube]
pub fn sort_tile<O: Order<u32>, const LEN: u32>(
    group: &mut Group,
    tile: Tile,
    input: Read<u32>,
    sorted: Write<u32>,
    payloads: Write<Affine>,
) {
    let mut keys = group.load::<u32>(&input, tile.first, LEN);
    let mut values = Items::<Affine>::new(LEN);
    #[unroll]
    for i in 0..LEN {
        values.set(i, Affine { scale: group.index() * LEN + i, shift: !keys.get(i) });
    }
    group.sort_pairs_unstable::<u32, Affine, O>(&mut keys, &mut values);
    group.store::<u32>(&sorted, tile.first, &keys);
    group.store::<Affine>(&payloads, tile.first, &values);
}

/// Returns the sorted keys, having checked that each came with its own payload.
fn sort_pairs(
    gpu: &Gpu,
    launch: Launch<(Read<u32>, Write<u32>, Write<Affine>)>,
    len: usize,
) -> Vec<u32> {
    let kernel = gpu.prepare(launch.items_per_group(len as u32)).unwrap();
    let keys: Vec<u32> = random::<u32>(1, len).iter().map(|key| key % 100).collect();
    let (input, mut sorted, mut payloads) =
        (gpu.upload(&keys).unwrap(), gpu.buffer(len).unwrap(), gpu.buffer(len).unwrap());
    gpu.submit(|commands| kernel.record(commands, (&input, &mut sorted, &mut payloads), len))
        .unwrap();
    let (sorted, payloads): (Vec<u32>, Vec<Affine>) =
        (gpu.download(&sorted).unwrap(), gpu.download(&payloads).unwrap());
    let mut origins: Vec<u32> = payloads.iter().map(|payload| payload.scale).collect();
    assert_same(&sorted, &gather(&keys, &origins));
    assert!(sorted.iter().zip(&payloads).all(|(key, payload)| payload.shift == !key));
    origins.sort();
    assert_same(&origins, &indices(len));
    sorted
}

#[test]
fn four_thousand_pairs_in_one_group() {
    let sixteen_each = Launch::new(4096, sort_tile::expand::<Ascending, 16>);
    assert!(sort_pairs(&BARE, sixteen_each.clone(), 4096).is_sorted());
    let launch = match GPU.capabilities().group_threads {
        1024.. => Launch::new(4096, sort_tile::expand::<Ascending, 4>).threads(1024),
        _ => sixteen_each,
    };
    assert!(sort_pairs(&GPU, launch, 4096).is_sorted());
}

#[test]
fn a_comparison_that_is_no_order_loses_nothing() {
    assert!(
        !sort_pairs(&GPU, Launch::new(200, sort_tile::expand::<Erratic, 2>).threads(100), 200)
            .is_sorted()
    );
}

#[cube]
fn pack<const KEY_BITS: u32>(group: &mut Group, _tile: Tile, output: Write<u32>) {
    output.set(
        group.index(),
        group.packing::<u32, u32>(KEY_BITS, 4u32).pack(u32::MAX.runtime(), 3u32),
    );
}

#[test]
fn what_cannot_fit_is_refused_when_the_kernel_is_built() {
    let refusal = |prepared: Result<(), Error>| prepared.unwrap_err().to_string();
    let message = refusal(GPU.prepare(Launch::new(1, pack::expand::<23>)).map(drop));
    assert!(
        message.contains("23 key bits and 10 index bits do not fit a 32-bit word"),
        "{message}"
    );
    let message = refusal(GPU.prepare(Launch::new(1, sort_tile::expand::<Ascending, 3>)).map(drop));
    assert!(message.contains("a power of two items a thread, not 3"), "{message}");

    let (kernel, mut words) =
        (GPU.prepare(Launch::new(1, pack::expand::<22>)).unwrap(), GPU.buffer(256).unwrap());
    GPU.submit(|commands| kernel.record(commands, (&mut words,), 1)).unwrap();
    assert_eq!(GPU.download(&words).unwrap()[255], u32::MAX);
}
