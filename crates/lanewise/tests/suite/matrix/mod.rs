//! Every device operation, through every row of the contract. An operation joins by one entry.
//!
//! Each call has guarded, unaligned buffers and junk scratch, half of the counts are on the GPU, and
//! all calls of an operation are in one submission.

mod call;
mod data;

use crate::harness::*;
use crate::operators::{ByTopByte, IsOdd};
pub use call::Column;
use call::OnFailure;
use data::Data;
use lanewise::device::{Bins, IdMap};
use lanewise::graph::FromBuffer;
use lanewise::plan::Restrictions;
use lanewise::prelude::*;
use lanewise::reference;

#[cube]
fn invert(group: &mut Group, tile: Tile, input: Read<u32>, output: Write<u32>) {
    if group.index() < tile.len {
        output.set(tile.first + group.index(), !input.get(tile.first + group.index()));
    }
}

#[cube]
fn pass_on(work: Work<u32, Sender<u32>>, _output: Write<u32>) {
    work.outputs.send(work.record() % 3, work.record());
}

#[cube]
fn note_index(group: &mut Group, work: Work<u32>, output: Write<u32>) {
    if group.index() < work.len {
        output.set(work.get(group.index()), work.index);
    }
}

fn two_levels(records: usize) -> Graph<FromBuffer<u32>, (Write<u32>,)> {
    let nodes = [
        Node::thread("pass on", pass_on::expand).sends_to("note", 1),
        Node::coalescing("note", note_index::expand, 50).threads(64).array(3),
    ];
    Graph::from_buffer::<u32>("pass on", records as u32, nodes).unwrap()
}

type Row = (&'static str, fn(&Column));

macro_rules! matrix {
    (|$n:ident, $c:ident, $d:ident| $($name:ident: $operation:expr => $method:ident($($argument:expr),*);)*) => {
        pub const ROWS: &[Row] = &[$((stringify!($name), |column| {
            #[allow(unused_variables, reason = "a map has its own size")]
            let $n = column.capacity;
            column.check($operation, Data::new, |operation, commands, $c, $d| operation.$method(commands, $($argument),*));
        })),*];

        /// Each operation, for the tests that compile every kernel.
        #[cfg(feature = "export")]
        pub fn operations($n: usize) -> Vec<Box<dyn lanewise::plan::Operation>> {
            vec![$(Box::new($operation)),*]
        }
    };
}

const MAP: IdMap = IdMap { width: 37, height: 21, stride: 37 };

fn map_ids(data: &Data) -> Vec<u32> {
    random::<u32>(data.len, 37 * 21).into_iter().map(|word| word % 5).collect()
}

matrix! { |n, c, d|
    reduce: Reduce::<u32>::new(n, Sum) => record(c.input(&d.words), c.output(&d.sums(&d.whole())), c.count());
    reduce_segments: Reduce::<u32>::new(n, Sum).segmented(2 * n)
        => record(c.input(&d.words), c.in_place(&junk(d.offsets.len() + 1), &d.sums(&d.offsets)), c.segments(&d.offsets));
    reduce_by_key: Reduce::<u32>::new(n, Sum).by_key::<u32>() => record(
        c.input(&d.keys()), c.input(&d.words), c.output(&d.run_keys()), c.output(&d.sums(&d.runs())),
        c.tallies(&[d.run_keys().len()]), c.count());
    scan: Scan::<u32>::new(n, Sum) => record(c.input(&d.words), c.output(&d.scans(&d.whole())), c.count());
    scan_in_place: Scan::<u32>::new(n, Sum) => record_in_place(c.in_place(&d.words, &d.scans(&d.whole())), c.count());
    scan_segments: Scan::<u32>::new(n, Sum).segmented(2 * n)
        => record_in_place(c.in_place(&d.words, &d.scans(&d.offsets)), c.segments(&d.offsets));
    scan_by_key: Scan::<u32>::new(n, Sum).by_key::<u32>()
        => record(c.input(&d.keys()), c.input(&d.words), c.output(&d.scans(&d.offsets)), c.count());
    select: Select::<u32>::flagged(n).with_indices() => record(
        c.input(&d.words), c.input(&d.each(|word| word % 2)), c.output(&d.at(&d.with_parity(1))),
        c.output(&d.with_parity(1)), c.tallies(&[d.with_parity(1).len()]), c.count());
    partition: Select::matching(n, IsOdd).partition() => record(
        c.input(&d.words), c.output(&d.at(&d.with_parity(1))), c.output(&d.at(&d.with_parity(0))),
        c.tallies(&[1, 0].map(|parity| d.with_parity(parity).len())), (), c.count());
    unique: Unique::<u32>::new(n).with_lengths() => record(
        c.input(&d.keys()), c.output(&d.run_keys()), c.output(&d.run_lengths()), c.tallies(&[d.run_keys().len()]), c.count());
    repeat: Repeat::<u32>::new(n) => record(
        c.input(&d.words), c.input(&d.each(|word| word % 4)), c.output(&d.repeated()), c.tallies(&[d.repeated().len()]), c.count());
    sort: Sort::<u32>::new(n) => record(c.in_place(&d.words, &d.sorted(&d.whole())), c.count());
    sort_pairs: Sort::<u32>::new(n).values::<u32>() => record_into(
        c.input(&d.words), c.input(&d.indices), c.output(&d.sorted(&d.whole())), c.output(&d.order(&d.whole(), 0)), c.count());
    argsort_bits: Sort::<u32>::new(n).bits(20..32).indices()
        => record(c.input(&d.words), c.output(&d.order(&d.whole(), 20)), c.count());
    sort_segments: Sort::<u32>::new(n).values::<u32>().segmented(2 * n) => record(
        c.in_place(&d.words, &d.sorted(&d.offsets)), c.in_place(&d.indices, &d.order(&d.offsets, 0)), c.segments(&d.offsets));
    sort_by: Sort::by(n, ByTopByte) => record(c.in_place(&d.words, &d.at(&d.order(&d.whole(), 24))), c.count());
    merge: Sort::<u32>::new(n).merge() => record(
        c.input(&d.half(0)), c.input(&d.half(1)), c.output(&d.sorted(&d.whole())),
        (c.count_of(d.len / 2, d.len / 2), c.count_of(d.len - d.len / 2, d.len - d.len / 2)));
    lower_bounds: Sort::<u32>::new(n).lower_bounds(n)
        => record(c.input(&d.sorted(&d.whole())), c.input(&d.words), c.output(&d.ranks()), (c.count(), c.count()));
    gather: Gather::<u32>::new(n)
        => record(c.input(&d.words), c.input(&d.order(&d.whole(), 0)), c.output(&d.sorted(&d.whole())), c.count());
    histogram: Histogram::<u32>::even(n, 3, 0..3u32 << 30)
        => record(c.input(&d.words), c.output(&reference::histogram(&d.words, &[0, 1 << 30, 2 << 30, 3 << 30])), c.count());
    top_k: TopK::<u32>::smallest(n, 70) => record(
        c.input(&d.words), c.output(&d.sorted(&d.whole())[..d.len.min(70)]), c.output(&reference::top_k(&d.words, 70, false)), c.count());
    bin: Bin::new(n, 7) => record(
        c.input(&d.each(|word| word % 8)),
        Bins::new(c.output(&reference::bin(&d.each(|word| word % 8), 7).concat()), c.unchecked(7), c.unchecked(7), c.unchecked(1)),
        c.count());
    classify: Classify::pixels(MAP, 5) => record(
        c.input(&map_ids(d)),
        Bins::new(c.output(&reference::bin(&map_ids(d), 5).concat()), c.unchecked(5), c.unchecked(5), c.unchecked(1)));
    compact: Compact::new(n, 1) => record(
        c.input(&d.words), c.input(&indices(d.len + 1)), c.input(&d.each(|word| word % 2)), c.input(&d.whole()),
        c.output(&d.at(&d.with_parity(1))), c.output(&[d.with_parity(1).len() as u32]), c.count());
    indirect: IndirectArgs::draw(n, 6) => record(c.output(&[6, d.len as u32, 0, 0]), c.count());
    graph: two_levels(n) => record(
        c.input(&d.order(&d.whole(), 0)), (c.output(&Vec::from_iter(d.indices.iter().map(|index| index % 3))),),
        c.unchecked(two_levels(1).report_len()), c.count());
    launch: Launch::new(n, invert::expand) => record((c.input(&d.words), c.output(&d.each(|word| !word))), c.count());
}

pub fn run(rows: impl Iterator<Item = &'static Row>, column: &Column) {
    for (name, check) in rows {
        let Column { gpu, capacity, seed, .. } = column;
        let _shown = OnFailure(format!(
            "{name}, seed {seed}, room for {capacity}, {:?}",
            gpu.capabilities()
        ));
        check(column);
    }
}

/// The least device, with stalls, few groups, and a browser's rule against overlapping bindings.
fn quick(half: usize) {
    let restrictions = Restrictions {
        groups: Some(3),
        forced_stalls: true,
        separate_bindings: true,
        ..Default::default()
    };
    let (gpu, counts) =
        (&BARE.restricted(&restrictions).unwrap(), vec![0, 9000, 1, 4097, 9000, 0, 2047, 770]);
    run(
        ROWS.chunks(ROWS.len().div_ceil(2)).nth(half).unwrap().iter(),
        &Column { gpu, capacity: 9000, counts, seed: 0 },
    );
}

#[test]
fn first_half_on_the_worst_device() {
    quick(0);
}

#[test]
fn second_half_on_the_worst_device() {
    quick(1);
}

#[test]
#[ignore = "takes long; LANEWISE_SEED varies it"]
fn every_device_and_size() {
    let seed = seed();
    let emulated =
        |width| restricted(Restrictions { emulated_width: Some(width), ..Default::default() });
    let browser = restricted(Restrictions { separate_bindings: true, ..Default::default() });
    for gpu in [&*GPU, &HOSTILE, &BARE, &emulated(4), &emulated(128), &browser] {
        for capacity in [700, 40_000 + seed % 1000, 600_000 + seed % 1000] {
            let mut counts = counts(capacity);
            fastrand::Rng::with_seed(seed as u64).shuffle(&mut counts);
            run(ROWS.iter(), &Column { gpu, capacity, counts, seed });
        }
    }
}

/// So little work that racecheck gets through it. One group takes every tile in turn.
#[test]
#[ignore = "is for a sanitizer; LANEWISE_OPERATION picks those that start so"]
fn once_with_the_kernels_of_each_size() {
    let (capacity, seed) = (17_000, seed());
    let start = std::env::var("LANEWISE_OPERATION").unwrap_or_default();
    let rows = Vec::from_iter(ROWS.iter().filter(|row| row.0.starts_with(&start)));
    assert!(!rows.is_empty(), "no operation starts with {start}");
    for tuned in [1 << 26, 0] {
        let gpu =
            &restricted(Restrictions { groups: Some(1), ..Default::default() }).tuned_for(tuned);
        let column = &Column { gpu, capacity, counts: vec![capacity - 1], seed };
        std::thread::scope(|scope| {
            for &row in &rows {
                scope.spawn(move || {
                    run([row].into_iter(), column);
                    println!("{} is right with the kernels for {tuned} items", row.0);
                });
            }
        });
    }
}
