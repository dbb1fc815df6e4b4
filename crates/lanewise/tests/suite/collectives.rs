//! The collectives of one value a thread, chained with no barrier between them.

use crate::harness::*;
use crate::operators::*;
use crate::teams::*;
use lanewise::prelude::*;
use lanewise::reference::{exclusive_scan, inclusive_scan};

type Pair<T> = Vector<T, Const<2>>;

at_both_scopes!(
    votes,
    1,
    #[cube]
    pub fn body(team: &mut Team, log: &mut Journal, input: &Read<u32>, own: u32) {
        let word = input.get(own);
        let size = team.size();
        log.word(team.index());
        log.value::<bool>(team.is_first());
        log.value::<bool>(team.any(word % 64 == 0));
        log.value::<bool>(team.any(team.index() + 1 == size));
        log.value::<bool>(team.all(word % 64 != 0));
        log.value::<bool>(team.all(team.index() != size / 2));
        log.value::<bool>(team.all_equal::<u32>(u32::cast_from(word % 64 == 1)));
        log.word(team.count_bits(word % 3 == 0));
        log.word(team.prefix_count_bits(word % 5 < 2));
        let ballot = team.ballot(word % 2 == 1);
        log.word(ballot.word(team.index() / 32));
        log.word(ballot.count());
        log.value::<bool>(ballot.contains(word % size));
        let top = team.ballot(team.index() + 1 == size);
        log.word(top.first());
        log.word(top.count());
        log.word(team.match_any(word, 2u32).word(0u32));
        let peers = team.match_rank(word >> 8, 3u32);
        log.word(peers.rank);
        log.word(peers.count);
        log.word(peers.leader);
        log.word(team.read_first::<u32>(word));
        log.word(team.read_at::<u32>(word, size * 2 / 3));
        log.word(team.read_at::<u32>(!word, size - 1));
        log.value::<Affine>(
            team.read_shuffled::<Affine>(Affine { scale: word, shift: !word }, word % size),
        );
    }
);

fn model_votes(words: &[u32], _: usize, expected: &mut Expected) {
    let n = words.len();
    let count = |words: &[u32], vote: &dyn Fn(u32) -> bool| {
        words.iter().filter(|&&word| vote(word)).count() as u32
    };
    let bits = |first: usize, vote: &dyn Fn(u32) -> bool| {
        words[first..].iter().take(32).rfold(0u32, |bits, &word| bits << 1 | u32::from(vote(word)))
    };
    expected.each("index", |i| i as u32);
    expected.each("is_first", |i| u32::from(i == 0));
    let some_divide = count(words, &|word| word % 64 == 0) > 0;
    expected.all("any", [u32::from(some_divide), 1]);
    expected.all("all", [u32::from(!some_divide), 0]);
    expected
        .all("all_equal", u32::from([0, n as u32].contains(&count(words, &|word| word % 64 == 1))));
    expected.all("count_bits", count(words, &|word| word % 3 == 0));
    expected.each("prefix_count_bits", |i| count(&words[..i], &|word| word % 5 < 2));
    expected.each("ballot", |i| {
        [
            bits(i / 32 * 32, &|word| word % 2 == 1),
            count(words, &|word| word % 2 == 1),
            words[words[i] as usize % n] % 2,
        ]
    });
    expected.all("a ballot of the top lane", [n as u32 - 1, 1]);
    expected.each("match_any", |i| bits(0, &|word| word % 4 == words[i] % 4));
    expected.each("match_rank", |i| {
        let same = |word: u32| (word ^ words[i]) >> 8 & 7 == 0;
        [
            count(&words[..i], &same),
            count(words, &same),
            words.iter().position(|&word| same(word)).unwrap() as u32,
        ]
    });
    expected.all("read_first and read_at", [words[0], words[n * 2 / 3], !words[n - 1]]);
    expected
        .each("read_shuffled", |i| [words[words[i] as usize % n], !words[words[i] as usize % n]]);
}

at_each_size!(votes_and_reads, votes::launches(), SIZES, 1, model_votes);

at_both_scopes!(
    arithmetic,
    2,
    #[cube]
    pub fn body(team: &mut Team, log: &mut Journal, input: &Read<u32>, own: u32) {
        let (word, other) = (input.get(own), input.get(own + 1));
        let signed = i32::reinterpret(word);
        // Small whole numbers and signs keep float sums and products exact.
        let float = f32::cast_from(signed >> 24);
        let sign = select(word % 2 == 0, 1.0f32, -1.0f32);
        log.word(team.sum(word));
        log.word(team.product(word | 1));
        log.word(team.min(word));
        log.word(team.max(word));
        log.word(team.bit_and(!(1u32 << (word % 8) << (other % 4))));
        log.word(team.bit_or(1u32 << (word % 8) << (other % 4)));
        log.word(team.prefix_sum(word));
        log.word(team.inclusive_prefix_product(word | 1));
        log.value::<i32>(team.min(signed));
        log.value::<i32>(team.max(signed));
        log.value::<i32>(team.bit_xor(signed));
        log.value::<i32>(team.inclusive_prefix_sum(signed));
        log.value::<f32>(team.sum(float));
        log.value::<f32>(team.max(select(
            other % 4 == 0,
            f32::reinterpret(word | 0x7fc0_0000),
            float,
        )));
        log.value::<f32>(team.prefix_product(sign));
        let mut pair = Pair::<u32>::new(word);
        pair.insert(1usize, other);
        log.value::<Pair<u32>>(team.min(pair));
        log.value::<Pair<u32>>(team.prefix_sum(pair));
        log.value::<Pair<f32>>(team.min(Pair::<f32>::cast_from(pair >> Pair::<u32>::new(16u32))));
        let map = Affine { scale: word | 1, shift: other };
        log.value::<Affine>(team.reduce::<Affine, Compose>(map));
        let scanned = team.exclusive_scan::<Affine, Compose>(map);
        log.value::<Affine>(scanned.value);
        log.value::<Affine>(scanned.total);
        let unit = Interval { start: team.index(), end: team.index() + 1, bad_joins: 0u32 };
        log.value::<Interval>(team.inclusive_scan::<Interval, Join>(unit).value);
    }
);

fn column<T>(words: &[u32], item: impl Fn(u32, u32) -> T) -> Vec<T> {
    words.chunks(2).map(|pair| item(pair[0], pair[1])).collect()
}

fn fold<T>(items: Vec<T>, combine: impl Fn(T, T) -> T) -> T {
    items.into_iter().reduce(combine).unwrap()
}

fn model_arithmetic(words: &[u32], _: usize, expected: &mut Expected) {
    let unsigned = || column(words, |word, _| word);
    let odd = || column(words, |word, _| word | 1);
    let signed = || column(words, |word, _| word as i32);
    let bit = |word: u32, other: u32| 1u32 << (word % 8) << (other % 4);
    let float = |word: u32| (word as i32 >> 24) as f32;
    expected.all("sum", fold(unsigned(), u32::wrapping_add));
    expected.all("product", fold(odd(), u32::wrapping_mul));
    expected.all("min and max", [fold(unsigned(), u32::min), fold(unsigned(), u32::max)]);
    let bits = fold(column(words, bit), |a, b| a | b);
    expected.all("bit_and and bit_or", [!bits, bits]);
    expected.blocked("prefix_sum", &exclusive_scan(&unsigned(), 0, u32::wrapping_add));
    expected.blocked("inclusive_prefix_product", &inclusive_scan(&odd(), u32::wrapping_mul));
    expected.all(
        "signed",
        [fold(signed(), i32::min), fold(signed(), i32::max), fold(signed(), |a, b| a ^ b)],
    );
    expected.blocked("inclusive_prefix_sum", &inclusive_scan(&signed(), i32::wrapping_add));
    expected.all("float sum", fold(column(words, |word, _| float(word)), |a, b| a + b));
    let with_gaps =
        column(words, |word, other| if other % 4 == 0 { f32::NEG_INFINITY } else { float(word) });
    expected.all("float max", fold(with_gaps, f32::max));
    let signs = column(words, |word, _| if word % 2 == 0 { 1f32 } else { -1.0 });
    expected.blocked("prefix_product", &exclusive_scan(&signs, 1.0, |a, b| a * b));
    let pairs = column(words, |word, other| [word, other]);
    let least = fold(pairs.clone(), |a, b| [a[0].min(b[0]), a[1].min(b[1])]);
    expected.all("vector min", least);
    expected.blocked(
        "vector prefix_sum",
        &exclusive_scan(&pairs, [0; 2], |a, b| [0, 1].map(|i| a[i].wrapping_add(b[i]))),
    );
    expected.all("float vector min", least.map(|word| (word >> 16) as f32));
    let maps = column(words, |word, shift| Affine { scale: word | 1, shift });
    expected.all("reduce", fold(maps.clone(), compose));
    expected.blocked("exclusive_scan", &exclusive_scan(&maps, Compose::IDENTITY, compose));
    expected.all("total", fold(maps, compose));
    expected.each("inclusive_scan", |i| interval(0, i as u32 + 1));
}

at_each_size!(reductions_and_scans, arithmetic::launches(), SIZES, 2, model_arithmetic);

#[test]
fn every_emulated_width() {
    for (width, threads) in [(4, 17), (16, 96), (64, 200), (128, 200)] {
        let scope = usize::from(width != 16);
        check(
            &GPU,
            votes::launches()[scope].clone().emulated_waves(width),
            threads,
            1,
            model_votes,
        );
        check(
            &GPU,
            arithmetic::launches()[1 - scope].clone().emulated_waves(width),
            threads,
            2,
            model_arithmetic,
        );
    }
}

at_both_scopes!(
    wide,
    2,
    #[cube]
    pub fn body(team: &mut Team, log: &mut Journal, input: &Read<u32>, own: u32) {
        let word = input.get(own) as u64 | ((input.get(own + 1) as u64) << 32u64);
        log.value::<u64>(team.sum(word));
        log.value::<u64>(team.bit_xor(word));
        log.value::<i64>(team.min(i64::reinterpret(word)));
        log.value::<i64>(team.prefix_product(i64::reinterpret(word | 1)));
        log.value::<f64>(team.inclusive_prefix_sum(f64::cast_from(input.get(own))));
        log.value::<u64>(team.read_first::<u64>(word));
    }
);

#[test]
fn sixty_four_bits() {
    for launch in wide::launches() {
        if !GPU.capabilities().arithmetic.float64 {
            assert!(matches!(GPU.prepare(launch), Err(lanewise::Error::Compile { .. })));
            continue;
        }
        check(&GPU, launch, 96, 2, |words, _, expected| {
            let wide = || column(words, |low, high| u64::from(low) | u64::from(high) << 32);
            let odd: Vec<i64> = wide().into_iter().map(|word| word as i64 | 1).collect();
            expected.all(
                "sum and bit_xor",
                [fold(wide(), u64::wrapping_add), fold(wide(), |a, b| a ^ b)],
            );
            expected.all("min", wide().into_iter().map(|word| word as i64).min().unwrap());
            expected.blocked("prefix_product", &exclusive_scan(&odd, 1, i64::wrapping_mul));
            expected.blocked(
                "float scan",
                &inclusive_scan(&column(words, |low, _| f64::from(low)), |a, b| a + b),
            );
            expected.all("read_first", wide()[0]);
        });
    }
}

#[test]
fn the_largest_group() {
    for threads in sizes(&GPU, &[1024]) {
        check(&GPU, arithmetic::launches()[0].clone(), threads, 2, model_arithmetic);
    }
}
