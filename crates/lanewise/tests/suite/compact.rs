use crate::harness::*;
use lanewise::prelude::*;

on_each_device!(compacts_each_sequence);

const TERMINATOR: u32 = 0xffff_fffe;

fn compacts_each_sequence(gpu: &Gpu) {
    let (capacity, sequence_count) = (5000, 9);
    let compact =
        prepare_in_junk(gpu, Compact::new(capacity, sequence_count).terminator(TERMINATOR));
    for trial in Trial::each(gpu, capacity, vec![capacity, 257, 0, 3000, 1, 4999]) {
        let mut rng = fastrand::Rng::with_seed(trial.round as u64);
        let sizes: Vec<u32> =
            (0..=trial.len).map(|_| if rng.u8(..) == 0 { 2000 } else { rng.u32(..9) }).collect();
        let starts = lanewise::reference::exclusive_scan(&sizes, 0, |a, b| a + b);
        let words = indices(starts[trial.len] as usize);
        let flags: Vec<u32> =
            (0..trial.len).map(|_| [rng.u32(..2), 7, rng.u32(..3), 0][trial.round % 4]).collect();
        let mut sequences: Vec<u32> = (1..sequence_count)
            .map(|_| rng.u32(..=trial.len as u32))
            .chain([0, trial.len as u32])
            .collect();
        sequences.sort();

        let (mut expected, mut lens) = (junk::<u32>(words.len()), Vec::new());
        for sequence in sequences.windows(2) {
            let records = sequence[0] as usize..sequence[1] as usize;
            let room = &mut expected[starts[records.start] as usize..starts[records.end] as usize];
            let kept: Vec<u32> =
                records.filter(|&i| flags[i] != 0).flat_map(|i| starts[i]..starts[i + 1]).collect();
            lens.push(kept.len() as u32);
            room.iter_mut()
                .zip(kept.into_iter().chain([TERMINATOR]))
                .for_each(|(word, value)| *word = value);
        }

        let starts = [starts, junk(capacity - trial.len)].concat();
        let [words, starts, sequences] =
            [&words, &starts, &sequences].map(|words| Guarded::new(gpu, words, trial.round));
        let flags = trial.holding(&flags);
        let [mut output, mut found] =
            [expected.len(), sequence_count].map(|len| Guarded::junk(gpu, len, trial.round + 1));
        gpu.submit(|commands| {
            compact.record(
                commands,
                words.input(),
                starts.input(),
                flags.input(),
                sequences.input(),
                output.output(),
                found.output(),
                trial.count(),
            )
        })
        .unwrap();
        output.assert_holds(&expected);
        found.assert_holds(&lens);
    }
}

/// Lavapipe ends a thread's loops after 65,535 rounds, so no one group could copy the first case.
#[test]
fn long_records_are_spread_over_groups() {
    let mut mixed = vec![3; 1000];
    (mixed[5], mixed[300], mixed[301], mixed[999]) = (16_000, 100_000, 70_000, 20_000);
    let compact = prepare_in_junk(&GPU, Compact::new(1000, 1));
    for sizes in [vec![20_000_000], mixed] {
        let starts = [vec![0], lanewise::reference::inclusive_scan(&sizes, |a, b| a + b)].concat();
        let flags = Vec::from_iter((0..sizes.len()).map(|record| u32::from(record % 7 != 1)));
        let kept =
            (0..sizes.len()).filter(|&i| flags[i] != 0).flat_map(|i| starts[i]..starts[i + 1]);
        let (expected, words) = (Vec::from_iter(kept), indices(starts[sizes.len()] as usize));
        let (mut output, mut len) = (Guarded::junk(&GPU, words.len(), 1), GPU.buffer(1).unwrap());
        let [words, starts, flags, whole] = [words, starts, flags, vec![0, sizes.len() as u32]]
            .map(|words| GPU.upload(&words).unwrap());
        GPU.submit(|commands| {
            let output = output.output();
            compact.record(commands, &words, &starts, &flags, &whole, output, &mut len, sizes.len())
        })
        .unwrap();
        output.assert_holds(&expected);
    }
}
