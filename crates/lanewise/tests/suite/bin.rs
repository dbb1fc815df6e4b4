use crate::harness::*;
use bytemuck::Pod;
use lanewise::device::{ActiveBin, BinInfo, BinSummary, Bins};
use lanewise::prelude::*;
use lanewise::reference::{self, gather};
use std::fmt::Debug;

on_each_device!(lists_indices, lists_items, reports_a_short_list);

/// The guarded outputs of a binning.
pub struct Binned<'a, T> {
    list: Guarded<'a, T>,
    table: Guarded<'a, BinInfo>,
    active: Guarded<'a, ActiveBin>,
    summary: Guarded<'a, BinSummary>,
}

impl<'a, T: Pod + Debug + Ord> Binned<'a, T> {
    pub fn new(gpu: &'a Gpu, room: usize, bins: u32, round: usize) -> Self {
        Self {
            list: Guarded::junk(gpu, room, round * 2),
            table: Guarded::junk(gpu, bins as usize, round + 1),
            active: Guarded::junk(gpu, bins as usize, round + 2),
            summary: Guarded::junk(gpu, 1, round),
        }
    }

    pub fn outputs(&mut self) -> Bins<'_, T> {
        Bins::new(
            self.list.output(),
            self.table.output(),
            self.active.output(),
            self.summary.output(),
        )
    }

    /// `lists` ascend, so an unordered bin is right if it is once sorted.
    #[track_caller]
    pub fn assert_holds(
        &self,
        lists: &[Vec<T>],
        is_stable: bool,
        items_per_group: u32,
        out_of_range: usize,
    ) {
        let (mut list, table) = (self.list.read(), self.table.read());
        self.table.assert_holds(&table);
        let (mut active, mut offset, mut groups) = (Vec::new(), 0, 0);
        self.list.assert_holds(&list[..lists.iter().map(Vec::len).sum()]);
        for ((bin, expected), info) in (0..).zip(lists).zip(table) {
            let count = expected.len() as u32;
            assert_eq!((info.offset, info.count), (offset, count), "bin {bin}");
            let (own_groups, launched) =
                (count.div_ceil(items_per_group), info.dispatch.iter().product::<u32>());
            assert!(
                launched == own_groups
                    || (launched > own_groups && launched < 2 * own_groups && info.dispatch[1] > 1),
                "{info:?}"
            );
            let found = &mut list[offset as usize..][..expected.len()];
            if !is_stable {
                found.sort();
            }
            assert_same(found, expected);
            active.extend((count > 0).then_some(ActiveBin { bin, first_group: groups }));
            (offset, groups) = (offset + count, groups + own_groups);
        }
        self.active.assert_holds(&active);
        let (active_bins, out_of_range) = (active.len() as u32, out_of_range as u32);
        self.summary.assert_holds(&[BinSummary {
            active_bins,
            groups,
            needed: offset,
            out_of_range,
            overflowed: 0,
        }]);
    }
}

/// Random, all in the last bin, in runs, or with some that are no bin's.
fn keys(len: usize, bins: u32, round: usize) -> Vec<u32> {
    let key = |(index, word): (usize, u32)| match round % 4 {
        0 => word % bins,
        1 => bins - 1,
        2 => (index as u32 / 37).wrapping_mul(7919) % bins,
        _ if word % 5 == 0 => word.max(bins),
        _ => word % (bins + 1),
    };
    random(round, len).into_iter().enumerate().map(key).collect()
}

fn left_out(keys: &[u32], bins: u32) -> usize {
    keys.iter().filter(|&&key| key >= bins).count()
}

fn lists_indices(gpu: &Gpu) {
    let capacity = 40_000;
    for (bins, is_stable) in
        [1, 289, 1024, 1 << 16].into_iter().flat_map(|bins| [(bins, true), (bins, false)])
    {
        let bin = Bin::new(capacity, bins);
        let bin = prepare_in_junk(gpu, if is_stable { bin } else { bin.unordered() });
        for trial in Trial::each(gpu, capacity, vec![capacity, 4097, 33_333, 20_001, 1, 0, 257]) {
            let keys = keys(trial.len, bins, trial.round);
            let (input, mut binned) =
                (trial.holding(&keys), Binned::new(gpu, trial.len, bins, trial.round));
            gpu.submit(|commands| {
                bin.record(commands, input.input(), binned.outputs(), trial.count())
            })
            .unwrap();
            binned.assert_holds(&reference::bin(&keys, bins), is_stable, 64, left_out(&keys, bins));
            input.assert_holds(&keys);
        }
    }
}

fn lists_items(gpu: &Gpu) {
    let (capacity, bins) = (10_000, 128);
    for is_stable in [true, false] {
        let bin = Bin::new(capacity, bins).items::<[u32; 2]>().items_per_group(100);
        let bin = prepare_in_junk(gpu, if is_stable { bin } else { bin.unordered() });
        for trial in Trial::each(gpu, capacity, vec![capacity, 255, 4097, 9000]) {
            let keys = keys(trial.len, bins, trial.round);
            let items: Vec<[u32; 2]> = (0..trial.len as u32).map(|index| [index, !index]).collect();
            let (input, values) = (trial.holding(&keys), trial.holding(&items));
            let mut binned = Binned::new(gpu, trial.len, bins, trial.round);
            gpu.submit(|commands| {
                bin.record(commands, input.input(), values.input(), binned.outputs(), trial.count())
            })
            .unwrap();
            let lists: Vec<_> =
                reference::bin(&keys, bins).iter().map(|list| gather(&items, list)).collect();
            binned.assert_holds(&lists, is_stable, 100, left_out(&keys, bins));
        }
    }
}

fn reports_a_short_list(gpu: &Gpu) {
    let keys: Vec<u32> = (0..3000).map(|index| index % 3).collect();
    let input = gpu.upload(&keys).unwrap();
    for bin in [Bin::new(3000, 3), Bin::new(3000, 3).unordered()] {
        let (bin, mut binned) = (gpu.prepare(bin).unwrap(), Binned::<u32>::new(gpu, 1500, 3, 1));
        gpu.submit(|commands| bin.record(commands, &input, binned.outputs(), 3000)).unwrap();
        let extents: Vec<_> =
            binned.table.read().iter().map(|info| (info.offset, info.count)).collect();
        assert_eq!(extents, [(0, 1000), (1000, 500), (1500, 0)]);
        let list = binned.list.read();
        binned.list.assert_holds(&list);
        assert_same(&gather(&keys, &list), &[vec![0; 1000], vec![1; 500]].concat());
        binned.summary.assert_holds(&[BinSummary {
            active_bins: 2,
            groups: 24,
            needed: 3000,
            out_of_range: 0,
            overflowed: 1,
        }]);
    }
}

#[test]
fn refuses_too_few_or_too_many_bins() {
    let error = |bins| GPU.prepare(Bin::new(1, bins)).unwrap_err().to_string();
    assert!(error(0).contains("at least one bin"));
    assert!(error(65_537).contains("65536"));
}
