use crate::harness::*;
use crate::operators::*;
use lanewise::prelude::*;
use lanewise::reference::{gather, positions};

on_each_device!(
    keeps_flagged_items,
    keeps_items_and_indices,
    asks_a_predicate,
    reports_overflow,
    partitions
);

fn all_fit(kept: &[u32]) -> Tally {
    tally_of(kept.len(), kept.len())
}

/// None, all, half or a few of them are set, by any bits.
fn flags(len: usize, round: usize) -> Vec<u32> {
    let limit = [u32::MAX / 2, 0, u32::MAX, u32::MAX / 50, u32::MAX / 2][round % 5];
    random::<u32>(round, len).into_iter().map(|word| if word <= limit { word } else { 0 }).collect()
}

fn keeps_flagged_items(gpu: &Gpu) {
    for capacity in [150_000, LARGE] {
        let select = prepare_in_junk(gpu, Select::<u32>::flagged(capacity));
        for trial in Trial::each(gpu, capacity, counts(150_000)) {
            let (items, flags) = (random(trial.len, trial.len), flags(trial.len, trial.round));
            let kept = positions(&flags, |flag, _| flag != 0);
            let (input, flags) = (trial.holding(&items), trial.holding(&flags));
            let (mut output, mut tally) = (trial.blank(), Guarded::junk(gpu, 1, trial.round));
            gpu.submit(|commands| {
                select.record(
                    commands,
                    input.input(),
                    flags.input(),
                    output.output(),
                    tally.output(),
                    trial.count(),
                )
            })
            .unwrap();
            output.assert_holds(&gather(&items, &kept));
            tally.assert_holds(&[all_fit(&kept)]);
            input.assert_holds(&items);
        }
    }
}

fn keeps_items_and_indices(gpu: &Gpu) {
    let capacity = 80_000;
    let both =
        prepare_in_junk(gpu, Select::<[u32; 3]>::flagged(capacity).with_indices().shape(TINY));
    let indices_only =
        prepare_in_junk(gpu, Select::<[u32; 3]>::flagged(capacity).indices().shape(TINY));
    for trial in Trial::each(gpu, capacity, counts(capacity)) {
        let (items, flags) = (random(trial.len, trial.len), flags(trial.len, trial.round));
        let kept = positions(&flags, |flag, _| flag != 0);
        let (input, flags) = (trial.holding(&items), trial.holding(&flags));
        let (mut output, mut indices, mut alone) = (trial.blank(), trial.blank(), trial.blank());
        let mut tally = Guarded::junk(gpu, 1, trial.round);
        gpu.submit(|commands| {
            indices_only.record(
                &mut *commands,
                flags.input(),
                alone.output(),
                tally.output(),
                trial.count(),
            )?;
            both.record(
                commands,
                input.input(),
                flags.input(),
                output.output(),
                indices.output(),
                tally.output(),
                trial.count(),
            )
        })
        .unwrap();
        output.assert_holds(&gather(&items, &kept));
        indices.assert_holds(&kept);
        alone.assert_holds(&kept);
        tally.assert_holds(&[all_fit(&kept)]);
    }
}

fn asks_a_predicate(gpu: &Gpu) {
    let items = random::<Affine>(1, 50_001);
    for params in random::<Affine>(2, 3) {
        let kept = positions(&items, |item, index| {
            (item.shift ^ index.wrapping_mul(params.scale)) < params.shift
        });
        assert_same(&gpu.select_if(&items, Mixed, params).unwrap(), &gather(&items, &kept));
        assert_same(&gpu.positions(&items, Mixed, params).unwrap(), &kept);
    }
}

fn reports_overflow(gpu: &Gpu) {
    let select = gpu.prepare(Select::matching(20_000, IsOdd).with_indices().shape(TINY)).unwrap();
    for (len, room, index_room) in [(20, 8, 20), (20, 10, 10), (20, 20, 0), (20_000, 9000, 5001)] {
        let input = gpu.upload(&indices(len)).unwrap();
        let (mut output, mut indices) =
            (Guarded::junk(gpu, room, 1), Guarded::junk(gpu, index_room, 3));
        let mut tally = Guarded::junk(gpu, 1, 0);
        gpu.submit(|commands| {
            select.record(
                commands,
                &input,
                output.output(),
                indices.output(),
                tally.output(),
                (),
                len,
            )
        })
        .unwrap();
        let (needed, count) = (len as u32 / 2, room.min(index_room) as u32);
        let odd: Vec<u32> = (0..count).map(|i| 2 * i + 1).collect();
        output.assert_holds(&odd);
        indices.assert_holds(&odd);
        tally.assert_holds(&[Tally { count, needed, overflowed: (needed > count).into() }]);
    }
}

#[test]
fn moves_wide_items_without_their_arithmetic() {
    let (items, huge) = (random::<f64>(1, 5000), random::<Huge>(1, 5000));
    let flags: Vec<bool> = (0..5000).map(|i| i % 3 == 0).collect();
    let kept = positions(&flags, |flag, _| flag);
    assert_same(&BARE.select(&items, &flags).unwrap(), &gather(&items, &kept));
    assert_same(&BARE.select(&huge, &flags).unwrap(), &gather(&huge, &kept));
}

/// In some rounds one output or the other is too short.
fn partitions(gpu: &Gpu) {
    let capacity = 30_000;
    let select =
        prepare_in_junk(gpu, Select::<[u32; 2]>::flagged(capacity).partition().shape(TINY));
    for trial in Trial::each(gpu, capacity, counts(capacity)) {
        let (items, flags) = (random(trial.len, trial.len), flags(trial.len, trial.round));
        let parts = [true, false]
            .map(|kept| gather(&items, &positions(&flags, |flag, _| (flag != 0) == kept)));
        let rooms = [3, 4].map(|rounds| trial.len / if trial.round % rounds == 0 { 3 } else { 1 });
        let [mut kept, mut rest] = rooms.map(|room| Guarded::junk(gpu, room, trial.round));
        let (input, flags, mut tallies) =
            (trial.holding(&items), trial.holding(&flags), Guarded::junk(gpu, 2, trial.round));
        gpu.submit(|commands| {
            select.record(
                commands,
                input.input(),
                flags.input(),
                kept.output(),
                rest.output(),
                tallies.output(),
                trial.count(),
            )
        })
        .unwrap();
        let expected = [0, 1].map(|i| tally_of(parts[i].len(), rooms[i]));
        tallies.assert_holds(&expected);
        kept.assert_holds(&parts[0][..expected[0].count as usize]);
        rest.assert_holds(&parts[1][..expected[1].count as usize]);
    }
}

#[test]
fn partitions_wide_items() {
    let (items, flags) =
        (random::<[u32; 3]>(1, 5000), Vec::from_iter((0..5000).map(|i| i % 3 == 0)));
    let [kept, rest] =
        [true, false].map(|kept| gather(&items, &positions(&flags, |flag, _| flag == kept)));
    assert_eq!(GPU.partition(&items, &flags).unwrap(), (kept, rest));
}

#[test]
fn tests_and_writes_what_a_map_makes() {
    let items = random::<Affine>(1, 9000);
    let mapped =
        Vec::from_iter(items.iter().zip(0..).map(|(item, index)| item.shift.wrapping_add(index)));
    let kept = positions(&mapped, |item, _| item % 2 == 1);
    let select = Select::matching(items.len(), IsOdd).after(PlusIndex).shape(TINY);
    assert_same(&GPU.select_with(&items, select, ()).unwrap(), &gather(&mapped, &kept));

    let (select, input) =
        (GPU.prepare(select.with_indices()).unwrap(), GPU.upload(&items).unwrap());
    let ([mut output, mut indices], mut tally) =
        ([1, 2].map(|round| Guarded::junk(&GPU, 9000, round)), GPU.buffer(1).unwrap());
    GPU.submit(|commands| {
        select.record(commands, &input, output.output(), indices.output(), &mut tally, (), 9000)
    })
    .unwrap();
    output.assert_holds(&gather(&mapped, &kept));
    indices.assert_holds(&kept);
}

#[test]
fn slices_are_read_with_their_tallies_or_after_them() {
    for len in [1000, 300_000] {
        let items = random::<u32>(len, len);
        let (odd, even): (Vec<_>, Vec<_>) = items.iter().partition(|&item| item % 2 == 1);
        assert_same(&GPU.select_if(&items, IsOdd, ()).unwrap(), &odd);
        assert!(GPU.partition_if(&items, IsOdd, ()).unwrap() == (odd, even));
    }
}
