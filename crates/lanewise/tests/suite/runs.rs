//! Unique, run lengths both ways, and reductions and scans by key.

use crate::harness::*;
use crate::operators::*;
use lanewise::prelude::*;
use lanewise::reference::{gather, runs, segments};

on_each_device!(reduces_and_scans_each_run, decodes_run_lengths);

const CAPACITY: usize = 70_000;

/// Neighbouring runs differ in their last word alone, and keys come back in later runs.
fn keys(len: usize, round: usize) -> Vec<[u32; 2]> {
    let offsets = offsets(len, round);
    segments(&offsets)
        .zip(0..)
        .flat_map(|(run, number)| run.map(move |_| [7, number % 3]))
        .collect()
}

fn reduces_and_scans_each_run(gpu: &Gpu) {
    let reduce = prepare_in_junk(gpu, Reduce::new(CAPACITY, Join).shape(TINY).by_key::<[u32; 2]>());
    let scan = prepare_in_junk(
        gpu,
        Scan::new(CAPACITY, Join).exclusive().shape(TINY).by_key::<[u32; 2]>(),
    );
    for trial in Trial::each(gpu, CAPACITY, counts(CAPACITY)) {
        let keys = keys(trial.len, trial.round);
        let offsets = runs(&keys);
        let expected =
            tally_of(offsets.len() - 1, offsets.len() / if trial.round % 5 == 0 { 2 } else { 1 });
        let fitting = &offsets[..=expected.count as usize];
        let (input, mut values) = (trial.holding(&keys), trial.holding(&unit_intervals(trial.len)));
        let (mut unique, mut totals) =
            (trial.blank(), Guarded::junk(gpu, expected.count as usize, trial.round));
        let mut tally = Guarded::junk(gpu, 1, trial.round);
        gpu.submit(|commands| {
            reduce.record(
                &mut *commands,
                input.input(),
                values.input(),
                unique.output(),
                totals.output(),
                tally.output(),
                trial.count(),
            )?;
            scan.record_in_place(commands, input.input(), values.output(), trial.count())
        })
        .unwrap();
        tally.assert_holds(&[expected]);
        unique.assert_holds(&gather(&keys, &fitting[..fitting.len() - 1]));
        totals.assert_holds(&Vec::from_iter(
            fitting.windows(2).map(|ends| interval(ends[0], ends[1])),
        ));
        let before =
            |start: u32, end: u32| if start == end { Join::IDENTITY } else { interval(start, end) };
        let scanned =
            offsets.windows(2).flat_map(|ends| (ends[0]..ends[1]).map(|end| before(ends[0], end)));
        values.assert_holds(&Vec::from_iter(scanned));
    }
}

/// Keys of three words are gathered again, and shorter ones are not.
#[test]
fn encodes_as_many_runs_as_fit() {
    fn check<const WORDS: usize>() {
        let unique = Unique::<[u32; WORDS]>::new(CAPACITY).with_lengths().shape(TINY);
        let encode = prepare_in_junk(&GPU, unique);
        for trial in Trial::each(&GPU, CAPACITY, counts(CAPACITY)) {
            let keys =
                Vec::from_iter(keys(trial.len, trial.round).iter().map(|key| [key[1]; WORDS]));
            let offsets = runs(&keys);
            let expected = tally_of(offsets.len() - 1, offsets.len() / (1 + trial.round % 2));
            let fitting = &offsets[..=expected.count as usize];
            let (input, mut unique) = (trial.holding(&keys), trial.blank());
            let mut lengths = Guarded::junk(&GPU, expected.count as usize, trial.round);
            let mut tally = Guarded::junk(&GPU, 1, trial.round);
            GPU.submit(|commands| {
                let (unique, lengths) = (unique.output(), lengths.output());
                encode.record(
                    commands,
                    input.input(),
                    unique,
                    lengths,
                    tally.output(),
                    trial.count(),
                )
            })
            .unwrap();
            tally.assert_holds(&[expected]);
            unique.assert_holds(&gather(&keys, &fitting[..fitting.len() - 1]));
            lengths.assert_holds(&Vec::from_iter(segments(fitting).map(|run| run.len() as u32)));
        }
    }
    check::<2>();
    check::<3>();
}

fn decodes_run_lengths(gpu: &Gpu) {
    let repeat = prepare_in_junk(gpu, Repeat::<[u32; 2]>::new(CAPACITY));
    for (round, total) in [50_000, 70_000, 9000, 6_000_000, 5000, 2048, 0].into_iter().enumerate() {
        let lengths = Vec::from_iter(segments(&offsets(total, round)).map(|run| run.len() as u32));
        let trial = Trial::new(gpu, CAPACITY, lengths.len(), round);
        let items = random(round, lengths.len());
        let expected = Vec::from_iter(
            items.iter().zip(&lengths).flat_map(|(&item, &len)| (0..len).map(move |_| item)),
        );
        let room = if round == 1 { total / 3 } else { total + 5 };
        let (items, lengths) = (trial.holding(&items), trial.holding(&lengths));
        let (mut output, mut tally) =
            (Guarded::junk(gpu, room, round), Guarded::junk(gpu, 1, round));
        gpu.submit(|commands| {
            repeat.record(
                commands,
                items.input(),
                lengths.input(),
                output.output(),
                tally.output(),
                trial.count(),
            )
        })
        .unwrap();
        tally.assert_holds(&[tally_of(total, room)]);
        output.assert_holds(&expected[..total.min(room)]);
    }
}

#[test]
fn decodes_across_very_many_empty_runs() {
    for (period, len) in [(30_011, 900), (5, 1)] {
        let lengths =
            Vec::from_iter((0..100_000).map(|run| if run % period < 2 { len } else { 0 }));
        let expected = (0..).zip(&lengths).flat_map(|(run, &len)| vec![run; len as usize]);
        let decoded = GPU.run_length_decode(&indices(lengths.len()), &lengths).unwrap();
        assert_same(&decoded, &Vec::from_iter(expected));
    }
}

#[test]
fn lengths_past_a_word_overflow_and_do_not_wrap() {
    let (items, lengths) = ([[1u32; 2], [2; 2], [3; 2]], [3, u32::MAX, 9]);
    assert!(matches!(GPU.run_length_decode(&items, &lengths), Err(lanewise::Error::Limit { .. })));
    let (repeat, items, lengths) = (
        GPU.prepare(Repeat::new(3)).unwrap(),
        GPU.upload(&items).unwrap(),
        GPU.upload(&lengths).unwrap(),
    );
    let (mut output, mut tally) = (Guarded::junk(&GPU, 5, 1), Guarded::junk(&GPU, 1, 1));
    GPU.submit(|commands| {
        repeat.record(commands, &items, &lengths, output.output(), tally.output(), 3)
    })
    .unwrap();
    output.assert_holds(&[1, 1, 1, 2, 2].map(|word| [word; 2]));
    tally.assert_holds(&[tally_of(u32::MAX as usize, 5)]);
}

#[test]
fn finds_runs_by_their_bits() {
    let floats = [0.0, -0.0, -0.0, f32::NAN, f32::NAN, 0.0];
    assert_same(&GPU.unique(&floats).unwrap(), &[0.0, -0.0, f32::NAN, 0.0]);
    for (round, len) in [50_001, 40_000, 8192, 0].into_iter().enumerate() {
        let keys = Vec::from_iter(keys(len, round).into_iter().map(|key| key[1]));
        let offsets = runs(&keys);
        let (starts, lengths) =
            (&offsets[..offsets.len() - 1], segments(&offsets).map(|run| run.len() as u32));
        assert_eq!(
            GPU.run_length_encode(&keys).unwrap(),
            (gather(&keys, starts), lengths.collect())
        );

        let (unique, input) =
            (GPU.prepare(Unique::new(len).with_indices()).unwrap(), GPU.upload(&keys).unwrap());
        let ([mut output, mut found], mut tally) =
            ([1, 2].map(|round| Guarded::junk(&GPU, len, round)), GPU.buffer(1).unwrap());
        GPU.submit(|commands| {
            unique.record(commands, &input, output.output(), found.output(), &mut tally, len)
        })
        .unwrap();
        output.assert_holds(&gather(&keys, starts));
        found.assert_holds(starts);
    }
}

#[test]
fn the_least_of_each_run_skips_nan() {
    let (keys, values) = ([4u32, 4, 4, 9, 2, 2], [f32::NAN, 3.0, 1.0, f32::NAN, 5.0, 6.0]);
    let least = BARE.reduce_by_key(&keys, &values, Reduce::new(6, Min)).unwrap();
    assert_eq!(least, (vec![4, 9, 2], vec![1.0, f32::INFINITY, 5.0]));
    let scanned = BARE.scan_by_key(&keys, &values, Scan::new(6, Min)).unwrap();
    assert_eq!(scanned, [f32::INFINITY, 3.0, 1.0, f32::INFINITY, 5.0, 5.0]);
}
