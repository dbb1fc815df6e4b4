//! The collectives of several items a thread.

use crate::harness::*;
use crate::operators::*;
use crate::teams::*;
use lanewise::prelude::*;
use lanewise::reference::{argsort_bits, exclusive_scan, inclusive_scan};

const LEN: u32 = 3;

at_both_scopes!(
    blocked,
    LEN,
    #[cube]
    pub fn body(team: &mut Team, log: &mut Journal, input: &Read<u32>, own: u32) {
        let first = team.read_first::<u32>(own);
        let words = team.load::<u32>(input, first, LEN);
        log.items::<u32>(&words);
        let striped = team.load_striped::<u32>(input, first, LEN);
        log.items::<u32>(&striped);
        log.items::<u32>(&team.striped_to_blocked::<u32>(&striped));
        let mut maps = Items::<Affine>::new(LEN);
        let mut few = Items::<u32>::new(LEN);
        #[unroll]
        for i in 0..LEN {
            maps.set(i, Affine { scale: words.get(i) | 1, shift: words.get(i) >> 3 });
            few.set(i, words.get(i) % 2);
        }
        log.items::<Affine>(&team.blocked_to_striped::<Affine>(&maps));
        log.items::<bool>(&team.head_flags::<u32>(&few));
        log.items::<u32>(&team.adjacent_difference::<u32>(&words));
        log.value::<Affine>(team.reduce_items::<Affine, Compose>(&maps));
        log.value::<Affine>(team.exclusive_scan_items::<Affine, Compose>(&mut maps));
        log.items::<Affine>(&maps);
        log.word(team.inclusive_scan_items::<u32, Sum>(&mut few));
        log.items::<u32>(&few);
    }
);

fn striped<T: Copy>(items: &[T], len: usize) -> Vec<T> {
    (0..items.len()).map(|at| items[at % len * (items.len() / len) + at / len]).collect()
}

fn model_blocked(words: &[u32], _: usize, expected: &mut Expected) {
    let maps: Vec<_> =
        words.iter().map(|word| Affine { scale: word | 1, shift: word >> 3 }).collect();
    let few: Vec<_> = words.iter().map(|word| word % 2).collect();
    let each = |item: &dyn Fn(usize) -> u32| (0..words.len()).map(item).collect::<Vec<_>>();
    expected.blocked("load", words);
    expected.blocked("load_striped", &striped(words, LEN as usize));
    expected.blocked("striped_to_blocked", words);
    expected.blocked("blocked_to_striped", &striped(&maps, LEN as usize));
    expected.blocked("head_flags", &each(&|i| u32::from(i == 0 || few[i] != few[i - 1])));
    expected.blocked(
        "adjacent_difference",
        &each(&|i| words[i].wrapping_sub(if i == 0 { 0 } else { words[i - 1] })),
    );
    expected.all("reduce_items and the total", [maps.iter().copied().reduce(compose).unwrap(); 2]);
    expected.blocked("exclusive_scan_items", &exclusive_scan(&maps, Compose::IDENTITY, compose));
    expected.all("the total", few.iter().sum::<u32>());
    expected.blocked("inclusive_scan_items", &inclusive_scan(&few, u32::wrapping_add));
}

at_each_size!(blocked_items, blocked::launches(), SIZES, LEN, model_blocked);

const BINS: u32 = 37;

#[cube]
pub fn counting(group: &mut Group, tile: Tile, input: Read<u32>, output: Write<u32>) {
    let mut log = Journal::new(&*group, &tile, output);
    log.word(group.size());
    let words = group.load::<u32>(&input, tile.first * LEN, LEN);
    let mut bins = Items::<u32>::new(LEN);
    #[unroll]
    for i in 0..LEN {
        bins.set(i, words.get(i) % (BINS + 5));
    }
    log.items::<u32>(&group.radix_rank(&words, 8u32));
    log.items::<u32>(&group.histogram(&bins, BINS));
    log.items::<u32>(&group.radix_rank(&words, 1u32));
}

fn model_counting(words: &[u32], _: usize, expected: &mut Expected) {
    let ranks = |bits| {
        let mut ranks = vec![0; words.len()];
        (0u32..)
            .zip(argsort_bits(words, false, 0..bits))
            .for_each(|(rank, index)| ranks[index as usize] = rank);
        ranks
    };
    let threads = words.len() / LEN as usize;
    let count =
        |bin| words.iter().filter(|&word| bin < BINS && word % (BINS + 5) == bin).count() as u32;
    let counts: Vec<u32> = (0..BINS.next_multiple_of(threads as u32)).map(count).collect();
    expected.blocked("radix_rank", &ranks(8));
    expected.blocked("histogram", &striped(&counts, counts.len() / threads));
    expected.blocked("radix_rank by one bit", &ranks(1));
}

at_each_size!(
    ranks_and_histograms,
    [Launch::new(1 << 20, counting::expand)],
    SIZES,
    LEN,
    model_counting
);

#[test]
fn ranks_are_repaired_when_hostile() {
    for threads in [17, 200] {
        check(
            &HOSTILE,
            Launch::new(1 << 20, counting::expand),
            threads,
            LEN as usize,
            model_counting,
        );
    }
}

#[cube]
fn round_trip<const LEN: u32>(
    group: &mut Group,
    tile: Tile,
    input: Read<Affine>,
    by_group: Write<Affine>,
    by_wave: Write<Affine>,
) {
    let items = group.load::<Affine>(&input, tile.first, LEN);
    group.store::<Affine>(&by_group, tile.first, &items);
    let first = tile.first + group.wave.id() * group.wave.width() * LEN;
    let striped = group.wave.load_striped::<Affine>(&input, first, LEN);
    group.wave.store_striped::<Affine>(&by_wave, first, &striped);
}

on_each_device!(tiles_stop_at_the_ends_of_buffers);

fn tiles_stop_at_the_ends_of_buffers(gpu: &Gpu) {
    let items = random::<Affine>(1, 5001);
    for (launch, tile) in [
        (Launch::new(5001, round_trip::expand::<4>).threads(50), 200),
        (Launch::new(5001, round_trip::expand::<12>), 3072),
    ] {
        let kernel = gpu.prepare(launch.items_per_group(tile)).unwrap();
        let input = Guarded::new(gpu, &items, 1);
        let (mut by_group, mut by_wave) =
            (Guarded::junk(gpu, 5001, 3), Guarded::junk(gpu, 4000, 4));
        gpu.submit(|commands| {
            kernel.record(commands, (input.input(), by_group.output(), by_wave.output()), 5001)
        })
        .unwrap();
        by_group.assert_holds(&items);
        by_wave.assert_holds(&items[..4000]);
    }
}
