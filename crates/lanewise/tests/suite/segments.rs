//! Reductions, scans and sorts of segments.

use crate::harness::*;
use crate::operators::*;
use bytemuck::Pod;
use lanewise::Error;
use lanewise::device::Shape;
use lanewise::op::RadixKey;
use lanewise::prelude::*;
use lanewise::reference::{self, gather, segments};
use std::fmt::Debug;

on_each_device!(reduces_and_scans_each_segment, sorts_each_segment);

const CAPACITY: usize = 40_000;
/// Pieces of 512 keys.
const PIECES: Shape = TINY;

/// The segments of one round. Some start after the first item, and some are rows.
struct Layout<'a> {
    trial: Trial<'a>,
    offsets: Vec<u32>,
    on_gpu: Guarded<'a, u32>,
    row_len: Option<usize>,
    /// The items of the call's buffers. Some lie after the last segment.
    len: usize,
}

impl<'a> Layout<'a> {
    fn each(gpu: &'a Gpu) -> impl Iterator<Item = Self> {
        let lens =
            [30_000, 39_000, 5000, 33_000, 9000, 30_000, 1, 511, 0, 513, 2, 4096, 20_000, 7000];
        let cut = lens.into_iter().enumerate().map(|(round, len)| {
            let first = [0, 37, 4, 1][round % 4];
            let mut offsets =
                Vec::from_iter(offsets(len, round).into_iter().map(|offset| first + offset));
            if round == 12 {
                offsets.splice(100..100, vec![offsets[100]; 20_000]);
            }
            (offsets, None)
        });
        let rows =
            [(7, 900), (1500, 9), (0, 5), (512, 4), (513, 3), (2049, 2)].map(|(len, count)| {
                (Vec::from_iter((0..=count).map(|row| row * len)), Some(len as usize))
            });
        cut.chain(rows).enumerate().map(move |(round, (offsets, row_len))| {
            let count = offsets.len() - 1;
            // Rows need room for all that a count on the GPU could be.
            let capacity = if row_len.is_some() { count } else { CAPACITY };
            let trial = Trial::new(gpu, capacity, count, round);
            let on_gpu = Guarded::new(gpu, &[&offsets[..], &junk(CAPACITY)].concat(), round);
            Self { trial, len: offsets[count] as usize + round % 3, offsets, on_gpu, row_len }
        })
    }

    fn segments(&self) -> Segments<'_> {
        match self.row_len {
            Some(len) => Segments::rows(len, self.trial.count()),
            None => Segments::offsets(self.on_gpu.input(), self.trial.count()),
        }
    }

    /// `outside`, with each segment replaced by what `make` gives for its first and its end.
    fn filled<T: Copy>(&self, outside: &[T], make: impl Fn(u32, u32) -> Vec<T>) -> Vec<T> {
        let mut all = outside.to_vec();
        for segment in segments(&self.offsets) {
            all[segment.clone()].copy_from_slice(&make(segment.start as u32, segment.end as u32));
        }
        all
    }
}

fn reduces_and_scans_each_segment(gpu: &Gpu) {
    let reduce = prepare_in_junk(gpu, Reduce::new(CAPACITY, Join).shape(TINY).segmented(CAPACITY));
    let scan = prepare_in_junk(gpu, Scan::new(CAPACITY, Join).shape(TINY).segmented(CAPACITY));
    for layout in Layout::each(gpu) {
        let (items, round) = (unit_intervals(layout.len), layout.trial.round);
        let (mut input, mut results) = (Guarded::new(gpu, &items, round), layout.trial.blank());
        let mut output = Guarded::junk(gpu, layout.len, 2 * round);
        gpu.submit(|commands| {
            reduce.record(&mut *commands, input.input(), results.output(), layout.segments())?;
            scan.record(&mut *commands, input.input(), output.output(), layout.segments())?;
            scan.record_in_place(commands, input.output(), layout.segments())
        })
        .unwrap();
        let total = |ends: &[u32]| {
            if ends[0] == ends[1] { Join::IDENTITY } else { interval(ends[0], ends[1]) }
        };
        results.assert_holds(&Vec::from_iter(layout.offsets.windows(2).map(total)));
        let scanned = |first, end| (first + 1..=end).map(|end| interval(first, end)).collect();
        output.assert_holds(&layout.filled(&junk(layout.len), scanned));
        input.assert_holds(&layout.filled(&items, scanned));
    }
}

#[test]
fn several_groups_mark_a_few_segments() {
    let (len, count) = (150_000, 3000);
    let scan = prepare_in_junk(&GPU, Scan::new(len, Join).shape(TINY).segmented(count));
    let mut offsets = Vec::from_iter(random::<u32>(1, count + 1).iter().map(|at| at % len as u32));
    offsets.sort();
    let mut expected = unit_intervals(len);
    let (mut items, on_gpu) = (Guarded::new(&GPU, &expected, 1), GPU.upload(&offsets).unwrap());
    let cuts = Segments::offsets(&on_gpu, count);
    GPU.submit(|commands| scan.record_in_place(commands, items.output(), cuts)).unwrap();
    for segment in segments(&offsets) {
        segment.clone().for_each(|at| expected[at] = interval(segment.start as u32, at as u32 + 1));
    }
    items.assert_holds(&expected);
}

/// Spread evenly, few, all equal, or clustered so that counting gives up.
fn keys<K: Pod>(len: usize, round: usize) -> Vec<K> {
    let bytes = random::<u8>(round, len * size_of::<K>());
    let key = |bytes: &[u8]| {
        let mask = |at| match round % 5 {
            0 | 1 => 0xff,
            2 => u8::from(at == 0) * 7,
            3 => 0,
            _ => {
                if at == 0 || bytes[0] < 4 {
                    0xff
                } else {
                    0
                }
            }
        };
        bytemuck::pod_read_unaligned(&Vec::from_iter(
            (0..bytes.len()).map(|at| bytes[at] & mask(at)),
        ))
    };
    bytes.chunks(size_of::<K>()).map(key).collect()
}

fn order_of<K: RadixKey>(layout: &Layout, keys: &[K], descending: bool) -> Vec<u32> {
    layout.filled(&indices(layout.len), |first, end| {
        let order = reference::argsort(&keys[first as usize..end as usize], descending);
        order.into_iter().map(|index| first + index).collect()
    })
}

fn sorts_each_segment(gpu: &Gpu) {
    let sort = Sort::<f32>::new(CAPACITY).values::<u32>().shape(PIECES);
    let sort = prepare_in_junk(gpu, sort.segmented(CAPACITY));
    for layout in Layout::each(gpu) {
        let round = layout.trial.round;
        let keys = keys::<f32>(layout.len, round);
        let order = order_of(&layout, &keys, false);
        let (mut input, mut values) =
            (Guarded::new(gpu, &keys, round), Guarded::new(gpu, &indices(layout.len), round + 1));
        let (mut sorted, mut moved) =
            (Guarded::junk(gpu, layout.len, 2 * round), Guarded::junk(gpu, layout.len, round));
        gpu.submit(|commands| {
            sort.record_into(
                &mut *commands,
                input.input(),
                values.input(),
                sorted.output(),
                moved.output(),
                layout.segments(),
            )?;
            sort.record(commands, input.output(), values.output(), layout.segments())
        })
        .unwrap();
        let inside = |first, end| order[first as usize..end as usize].to_vec();
        moved.assert_holds(&layout.filled(&junk(layout.len), inside));
        sorted.assert_holds(
            &layout.filled(&junk(layout.len), |first, end| gather(&keys, &inside(first, end))),
        );
        values.assert_holds(&order);
        input.assert_holds(&gather(&keys, &order));
    }
}

#[test]
fn orders_wide_keys_without_their_arithmetic() {
    for layout in Layout::each(&BARE) {
        let keys = keys::<i64>(layout.len, layout.trial.round);
        let argsort = Sort::new(CAPACITY).descending().indices();
        let found = BARE.argsort_segments(&keys, Split::Offsets(&layout.offsets), argsort);
        assert_same(&found.unwrap(), &order_of(&layout, &keys, true));
    }
}

fn sorts_keys_alone<K: RadixKey + Debug>(sort: Sort<K>) {
    for layout in Layout::each(&GPU) {
        let mut keys = keys::<K>(layout.len, layout.trial.round);
        let expected = gather(&keys, &order_of(&layout, &keys, false));
        GPU.sort_segments(&mut keys, Split::Offsets(&layout.offsets), sort.clone()).unwrap();
        assert_same(&keys, &expected);
    }
}

#[test]
fn extreme_keys_do_not_cross_into_the_next_row() {
    // The proxy of a row's largest key can tie with that of the next row's smallest.
    for row_len in [3, 7, 50] {
        let mut keys = random::<u32>(row_len, row_len * 600);
        keys.chunks_mut(row_len).for_each(|row| row[..2].copy_from_slice(&[u32::MAX, 0]));
        let mut expected = keys.clone();
        expected.chunks_mut(row_len).for_each(<[u32]>::sort_unstable);
        let sort = Sort::new(CAPACITY).shape(PIECES);
        GPU.sort_segments(&mut keys, Split::Rows(row_len), sort).unwrap();
        assert_same(&keys, &expected);
    }
}

#[test]
fn sorts_segments_that_fit_one_piece() {
    let (offsets, mut rng) = ([7, 7, 40, 41, 300, 1000], fastrand::Rng::with_seed(1));
    // The clustered keys cannot be counted.
    let clustered =
        Vec::from_iter((0..1020).map(|i| if i % 99 == 0 { !i } else { rng.u32(..900) }));
    for keys in [random(1, 1020), clustered] {
        let mut expected = indices(keys.len());
        for segment in reference::segments(&offsets) {
            expected[segment].sort_by_key(|&index| keys[index as usize]);
        }
        let argsort = Sort::new(keys.len()).indices();
        let found = GPU.argsort_segments(&keys, Split::Offsets(&offsets), argsort);
        assert_same(&found.unwrap(), &expected);
    }
}

#[test]
fn sorts_narrow_keys() {
    sorts_keys_alone(Sort::<i16>::new(CAPACITY).shape(PIECES));
}

#[test]
fn sorts_with_the_largest_pieces() {
    sorts_keys_alone(Sort::<u32>::new(LARGE));
}

#[test]
fn sorts_segments_by_a_comparator() {
    for layout in Layout::each(&GPU).take(6) {
        let mut items = random::<Affine>(1, layout.len);
        let tops = Vec::from_iter(items.iter().map(|item| item.shift >> 24));
        let expected = gather(&items, &order_of(&layout, &tops, true));
        let sort = Sort::by(CAPACITY, ByShift).descending().shape(PIECES);
        GPU.sort_segments(&mut items, Split::Offsets(&layout.offsets), sort).unwrap();
        assert_same(&items, &expected);
    }
}

#[test]
fn sums_with_more_groups_than_carries_fit_a_round() {
    let items = random::<u32>(1, 3_000_000);
    for round in [1, 3, 4] {
        let offsets = offsets(items.len(), round);
        let sums = segments(&offsets)
            .map(|segment| reference::reduce(&items[segment], 0, u32::wrapping_add));
        let found =
            GPU.reduce_segments(&items, Split::Offsets(&offsets), Reduce::new(items.len(), Sum));
        assert_same(&found.unwrap(), &Vec::from_iter(sums));
    }
}

#[test]
fn the_largest_item_fits_the_least_device() {
    let items = random::<Huge>(1, 3000);
    let found = BARE.reduce_segments(&items, Split::Rows(300), Reduce::new(3000, Splice)).unwrap();
    let expected =
        items.chunks(300).map(|row| reference::reduce(row, Splice::IDENTITY, Splice::combine));
    assert_same(&found, &Vec::from_iter(expected));
}

#[test]
fn bad_offsets_stay_in_bounds() {
    let (len, count) = (9000, 300);
    let reduce = prepare_in_junk(&GPU, Reduce::new(len, Join).shape(TINY).segmented(count));
    let scan = prepare_in_junk(&GPU, Scan::new(len, Join).shape(TINY).segmented(count));
    let sort =
        prepare_in_junk(&GPU, Sort::<f32>::new(len).values::<u32>().shape(PIECES).segmented(count));
    for round in 0..12 {
        let mut offsets = Vec::from_iter(
            random::<u32>(round, count + 1).iter().map(|word| word >> (16 + round / 3 % 4)),
        );
        offsets[0] = [0, 0, u32::MAX][round % 3];
        offsets[count] = [u32::MAX, 8000][round % 2];
        let offsets = Guarded::new(&GPU, &offsets, round);
        let segments = || Segments::offsets(offsets.input(), count);
        let (mut items, mut results) =
            (Guarded::new(&GPU, &unit_intervals(len), round), Guarded::junk(&GPU, count, round));
        let (mut keys, mut values) = (
            Guarded::new(&GPU, &random(round, len), round),
            Guarded::new(&GPU, &indices(len), round),
        );
        GPU.submit(|commands| {
            reduce.record(&mut *commands, items.input(), results.output(), segments())?;
            scan.record_in_place(&mut *commands, items.output(), segments())?;
            sort.record(commands, keys.output(), values.output(), segments())
        })
        .unwrap();
        items.assert_holds(&items.read());
        results.assert_holds(&results.read());
        keys.assert_holds(&keys.read());
        values.assert_holds(&values.read());
    }
}

#[test]
fn slices_refuse_bad_segments() {
    let refusal = |split| {
        GPU.reduce_segments(&[1u32; 4], split, Reduce::new(4, Sum)).unwrap_err().to_string()
    };
    assert_eq!(
        refusal(Split::Offsets(&[0, 3, 2, 4])),
        "the offset at position 2 is 2, but the one before it is 3"
    );
    assert_eq!(
        refusal(Split::Offsets(&[0, 5])),
        "the offset at position 1 is 5, but there are 4 items"
    );
    assert!(refusal(Split::Offsets(&[])).contains("no offsets"));
    assert_eq!(refusal(Split::Rows(3)), "4 items do not make whole rows of 3");
    let past_capacity =
        GPU.reduce_segments(&[1u32; 4], Split::Offsets(&[0, 4]), Reduce::new(3, Sum));
    assert!(matches!(past_capacity, Err(Error::Limit { value: 4, limit: 3, .. })));
}

#[test]
fn a_call_refuses_buffers_that_are_too_short() {
    let scan = GPU.prepare(Scan::new(100, Join).shape(TINY).segmented(10)).unwrap();
    let (input, mut output, offsets) =
        (GPU.buffer(20).unwrap(), GPU.buffer(19).unwrap(), GPU.buffer::<u32>(3).unwrap());
    let mut refusal = |segments| {
        GPU.submit(|commands| scan.record(commands, &input, &mut output, segments)).unwrap_err()
    };
    assert!(matches!(refusal(Segments::rows(7, 3)), Error::TooSmall { name: "input", .. }));
    assert!(matches!(
        refusal(Segments::offsets(&offsets, 2)),
        Error::TooSmall { name: "output", .. }
    ));
    assert!(matches!(refusal(Segments::rows(1, 11)), Error::Limit { value: 11, limit: 10, .. }));
    assert!(matches!(refusal(Segments::rows(usize::MAX, 2)), Error::Limit { limit: 100, .. }));
}
