//! What is timed: each row's operation, its right answer, and its targets.

use crate::collectives::{Collective, Repeating};
use crate::data::Data;
use crate::data::Lengths::{All, HalfAndOnes, PowerLaw};
use crate::primitives::Primitive as P;
use crate::problem::{IsOdd, Problem, Ready, reading, ready, writing};
use crate::sorts::{Form, Sorting};
use crate::tuning::{Tuning, shaped};
use anyhow::Result;
use lanewise::prelude::*;
use lanewise::reference;
use lanewise::wave::Waves;
use rayon::prelude::*;

#[derive(Clone, Copy)]
pub enum Kind {
    Reduce,
    Scan,
    /// The same two on floats. Those are 0 or 1, and so few are 1 that sums are exact.
    ReduceFloats,
    ScanFloats,
    /// Keeps the odd items: by a predicate beside CUB, and by `u32` flags beside lampshade.
    Select,
    Sort(Sorting),
    Primitive(P),
    /// `beside_tree` makes the peer the same work without wave operations.
    Collective {
        which: Collective,
        beside_tree: bool,
    },
}

pub struct Row {
    pub name: &'static str,
    pub kind: Kind,
    /// The ratio aimed at: to CUB for 2^28 items or 2^26 in segments, or to a collective's peer.
    full_size_target: f64,
}

const FEW_BITS: &str = "sort-u32-below65536";
const EXPORTED: &str = "group-scan-exported";
/// Stands for twice the peer's speed, or the floor and a quarter if that is slower; never behind.
const NO_HEADLINE: f64 = 0.0;
/// How much longer than on CUDA a primitive may take on wgpu.
pub const WGPU_ALLOWANCE: f64 = 1.5;

#[rustfmt::skip]
pub const ROWS: &[Row] = &[
    Row { name: "reduce-u32", kind: Kind::Reduce, full_size_target: 1.0 },
    Row { name: "scan-u32", kind: Kind::Scan, full_size_target: 1.2 },
    Row { name: "reduce-f32", kind: Kind::ReduceFloats, full_size_target: 1.0 },
    Row { name: "scan-f32", kind: Kind::ScanFloats, full_size_target: 1.0 },
    Row { name: "select-half-u32", kind: Kind::Select, full_size_target: 1.25 },
    Row::sort("sort-u32", 4, Form::Keys, 2.3),
    Row::sort("sort-u32-u32", 4, Form::Pairs, 1.6),
    Row::sort("argsort-u32", 4, Form::Indices, 1.6),
    Row::sort("sort-u64", 8, Form::Keys, 2.7),
    Row::sort("sort-u64-u32", 8, Form::Pairs, 2.6),
    Row::sort("sort-u16", 2, Form::Keys, 1.8),
    Row::sort("sort-u16-u32", 2, Form::Pairs, 1.0),
    Row::sort("sort-u8", 1, Form::Keys, 1.8),
    Row::sort(FEW_BITS, 4, Form::Keys, 2.0),
    Row::sort("sort-u32-gpu-count", 4, Form::GpuCount, 1.0),
    Row::real_sort("splat-tiles", 8, Form::Pairs, Some(45)),
    Row::real_sort("splat-depths", 4, Form::Pairs, None),
    Row::real_sort("particle-cells", 4, Form::Pairs, Some(21)),
    Row::real_sort("graph-edges", 8, Form::Keys, Some(40)),
    Row::primitive("segmented-sort-u32-u32-len32", P::SegmentedSort(All(32)), 3.0),
    Row::primitive("segmented-sort-u32-u32-len256", P::SegmentedSort(All(256)), 20.0),
    Row::primitive("segmented-sort-u32-u32-len4096", P::SegmentedSort(All(4096)), 2.0),
    Row::primitive("segmented-sort-u32-u32-len65536", P::SegmentedSort(All(65536)), 2.0),
    Row::primitive("segmented-sort-u32-u32-power-law", P::SegmentedSort(PowerLaw), NO_HEADLINE),
    Row::primitive("segmented-reduce-u32-len32", P::SegmentedReduce(All(32)), 20.0),
    Row::primitive("segmented-reduce-u32-len4096", P::SegmentedReduce(All(4096)), 1.0),
    Row::primitive("segmented-reduce-u32-power-law", P::SegmentedReduce(PowerLaw), NO_HEADLINE),
    Row::primitive("segmented-reduce-u32-len1", P::SegmentedReduce(All(1)), NO_HEADLINE),
    Row::primitive("segmented-reduce-u32-whole", P::SegmentedReduce(All(u32::MAX as usize)), NO_HEADLINE),
    Row::primitive("segmented-reduce-u32-half-and-ones", P::SegmentedReduce(HalfAndOnes), NO_HEADLINE),
    Row::primitive("segmented-scan-u32-len32", P::SegmentedScan(All(32)), NO_HEADLINE),
    Row::primitive("segmented-scan-u32-power-law", P::SegmentedScan(PowerLaw), NO_HEADLINE),
    Row::primitive("unique-u32-len4", P::Unique(All(4)), NO_HEADLINE),
    Row::primitive("unique-u32-power-law", P::Unique(PowerLaw), NO_HEADLINE),
    Row::primitive("run-length-encode-u32-len4", P::Encode(All(4)), NO_HEADLINE),
    Row::primitive("run-length-encode-u32-power-law", P::Encode(PowerLaw), NO_HEADLINE),
    Row::primitive("run-length-decode-u32-len4", P::Decode(All(4)), NO_HEADLINE),
    Row::primitive("run-length-decode-u32-power-law", P::Decode(PowerLaw), NO_HEADLINE),
    Row::primitive("reduce-by-key-u32-len4", P::ReduceByKey(All(4)), NO_HEADLINE),
    Row::primitive("reduce-by-key-u32-power-law", P::ReduceByKey(PowerLaw), NO_HEADLINE),
    Row::primitive("scan-by-key-u32-len4", P::ScanByKey(All(4)), NO_HEADLINE),
    Row::primitive("scan-by-key-u32-power-law", P::ScanByKey(PowerLaw), NO_HEADLINE),
    Row::primitive("partition-half-u32", P::Partition, NO_HEADLINE),
    Row::primitive("histogram-u32-bins256", P::Histogram { bins: 256, is_even: true }, NO_HEADLINE),
    Row::primitive("histogram-u32-bins1048576", P::Histogram { bins: 1 << 20, is_even: true }, NO_HEADLINE),
    Row::primitive("histogram-u32-edges256", P::Histogram { bins: 256, is_even: false }, NO_HEADLINE),
    Row::primitive("top-k-i32-k100", P::TopK { k: 100, row_len: None }, NO_HEADLINE),
    Row::primitive("top-k-i32-k50-len32768", P::TopK { k: 50, row_len: Some(1 << 15) }, NO_HEADLINE),
    Row::primitive("sort-by-u32", P::SortBy, 1.5),
    Row::primitive("merge-u32", P::Merge, NO_HEADLINE),
    Row::primitive("lower-bound-u32", P::LowerBound, NO_HEADLINE),
    Row::primitive("gather-u32", P::Gather, NO_HEADLINE),
    Row::collective("group-reduce", Collective::GroupReduce, false, 1.0),
    Row::collective("group-scan", Collective::GroupScan, false, 1.0),
    Row::collective("wave-sort", Collective::WaveSort, false, 1.5),
    Row::collective("group-sort", Collective::GroupSort, false, 1.5),
    Row::collective("group-sort-pairs", Collective::GroupSortPairs, false, 1.5),
    Row::collective(EXPORTED, Collective::GroupScan, false, 1.0 / 1.1),
    Row::collective("group-reduce-tree", Collective::GroupReduce, true, 3.0),
    Row::collective("group-scan-tree", Collective::GroupScan, true, 3.0),
];

impl Row {
    const fn collective(
        name: &'static str,
        which: Collective,
        beside_tree: bool,
        full_size_target: f64,
    ) -> Self {
        Self { name, kind: Kind::Collective { which, beside_tree }, full_size_target }
    }

    const fn primitive(name: &'static str, primitive: P, full_size_target: f64) -> Self {
        Self { name, kind: Kind::Primitive(primitive), full_size_target }
    }

    const fn sort(name: &'static str, key_bytes: usize, form: Form, full_size_target: f64) -> Self {
        Self { name, kind: Kind::Sort(Sorting { key_bytes, form, bits: None }), full_size_target }
    }

    /// A sort of the keys that users have. [`Self::data`] says which.
    const fn real_sort(
        name: &'static str,
        key_bytes: usize,
        form: Form,
        bits: Option<u32>,
    ) -> Self {
        Self { name, kind: Kind::Sort(Sorting { key_bytes, form, bits }), full_size_target: 2.0 }
    }

    /// Those of the chosen distributions that the row is timed on, unless it has its own.
    pub fn data<'a>(&self, chosen: &'a [Data]) -> &'a [Data] {
        match self.name {
            FEW_BITS => &[Data::Below65536],
            "splat-tiles" => &[Data::SplatTiles],
            "splat-depths" => &[Data::SplatDepths],
            "particle-cells" => &[Data::ParticleCells],
            "graph-edges" => &[Data::GraphEdges],
            _ => chosen,
        }
    }

    pub fn runs_at(&self, gpu: &Gpu, n: usize, data: Data) -> bool {
        match self.kind {
            _ if self.name == EXPORTED
                && !matches!(gpu.capabilities().waves, Waves::Native { .. }) =>
            {
                false
            }
            Kind::Sort(sorting) => sorting.runs_at(n, data),
            Kind::Primitive(primitive) => primitive.runs_at(n, data),
            Kind::Collective { .. } => data.suits(1) && Collective::runs_at(n),
            _ => data.suits(1),
        }
    }

    /// The row whose entry point in CUB's harness serves this one.
    pub fn peer_name(&self, data: Data) -> String {
        if let Kind::Primitive(primitive) = self.kind {
            return primitive.peer_name().into();
        }
        let name = match self.name {
            "argsort-u32" => "sort-u32-u32",
            FEW_BITS => "sort-u32",
            name => name,
        };
        if data.is_float() { name.replacen("sort-u32", "sort-f32", 1) } else { name.into() }
    }

    /// The peer's name and the peer, if it is made with Lanewise.
    pub fn own_peer(
        &self,
        gpu: &Gpu,
        n: usize,
        data: Data,
    ) -> Option<(&'static str, Result<Ready>)> {
        match self.kind {
            Kind::Collective { which, .. } if self.name == EXPORTED => {
                Some(("the same in Rust", ready_launch(gpu, which.launch(n), n)))
            }
            Kind::Collective { which, beside_tree: true } => {
                Some(("shared memory alone", ready_launch(gpu, which.launch_without_waves(n)?, n)))
            }
            Kind::Sort(sorting) => {
                Some(("twice an exact capacity, and 20 us", sorting.own_peer(gpu, n, data)?))
            }
            _ => None,
        }
    }

    /// The time to beat, from the peer's.
    pub fn allowance(&self, peer_ms: f64) -> f64 {
        match self.kind {
            Kind::Sort(Sorting { form: Form::GpuCount, .. }) => 2.0 * peer_ms + 0.02,
            _ => peer_ms,
        }
    }

    /// The ratio to the peer that Lanewise aims at. `headroom` is the peer's time over the floor.
    pub fn target(&self, is_cuda: bool, n: usize, data: Data, headroom: f64) -> f64 {
        match (is_cuda, self.kind) {
            (false, Kind::Primitive(_)) => 1.0,
            (true, Kind::Primitive(primitive)) => {
                let full_size = if matches!(primitive, P::SortBy) { 1 << 28 } else { 1 << 26 };
                match self.full_size_target != NO_HEADLINE
                    && n == full_size
                    && data == Data::Uniform
                {
                    true => self.full_size_target,
                    false => (headroom / 1.25).clamp(1.0, 2.0),
                }
            }
            (_, Kind::Sort(Sorting { form: Form::GpuCount, .. })) => 1.0,
            (true, _) if self.name == data.name() && n >= 1_000_000 => self.full_size_target,
            _ if data != Data::Uniform && self.name != FEW_BITS => 1.0,
            (_, Kind::Collective { .. }) => self.full_size_target,
            (true, _) if n == 1 << 28 => self.full_size_target,
            (true, Kind::Sort(Sorting { key_bytes: 4, form: Form::Keys, .. })) if n >= 1 << 16 => {
                2.0
            }
            (true, _) => 1.0,
            (false, Kind::Reduce) => 1.5,
            (false, _) if n >= 1 << 20 => 3.0,
            (false, _) => 2.0,
        }
    }

    pub fn problem(&self, data: Data, seed: u64, n: usize, gpu: &Gpu) -> Problem {
        let is_cuda = gpu.as_cuda().is_some();
        let items = match self.kind {
            Kind::Sort(sorting) => return sorting.problem(data, seed, n),
            Kind::Primitive(primitive) => return primitive.problem(data, seed, n),
            Kind::ReduceFloats | Kind::ScanFloats => {
                // Sums are exact below 2^24.
                let rarity = 2 + (n >> 23) as u32;
                let is_one =
                    |(index, bits): (u32, u32)| bits & 1 == 1 && index.is_multiple_of(rarity);
                Vec::from_iter(
                    (0..)
                        .zip(data.generate(seed, n, 1))
                        .map(|item| f32::from(is_one(item)).to_bits()),
                )
            }
            _ => data.generate(seed, n, 1),
        };
        let add: fn(u32, u32) -> u32 = match self.kind {
            Kind::Reduce | Kind::Scan => u32::wrapping_add,
            _ => |one, other| (f32::from_bits(one) + f32::from_bits(other)).to_bits(),
        };
        let (second, expected, output_words) = match self.kind {
            Kind::Reduce | Kind::ReduceFloats => {
                (vec![], [vec![reference::reduce(&items, 0, add)], vec![]], [1, 0])
            }
            Kind::Scan | Kind::ScanFloats => {
                (vec![], [reference::inclusive_scan(&items, add), vec![]], [n, 0])
            }
            Kind::Collective { which, .. } => (
                vec![],
                [which.expected(&items, gpu.capabilities().waves.expected_width()), vec![]],
                [n, 0],
            ),
            Kind::Select => {
                let flags =
                    if is_cuda { vec![] } else { items.par_iter().map(|item| item & 1).collect() };
                let kept: Vec<u32> =
                    items.par_iter().copied().filter(|item| item & 1 != 0).collect();
                let count = vec![kept.len() as u32];
                (flags, [kept, count], [n, 3])
            }
            Kind::Sort(_) | Kind::Primitive(_) => unreachable!("these have made their own"),
        };
        Problem::new([items, second], expected, output_words)
    }

    pub fn ready(&self, gpu: &Gpu, n: usize, data: Data, tuning: &Tuning) -> Result<Ready> {
        match self.kind {
            Kind::Reduce => ready_reduce::<u32>(gpu, Reduce::new(n, Sum), n, tuning),
            Kind::ReduceFloats => ready_reduce::<f32>(gpu, Reduce::new(n, Sum), n, tuning),
            Kind::Scan => ready_scan::<u32>(gpu, Scan::new(n, Sum), n, tuning),
            Kind::ScanFloats => ready_scan::<f32>(gpu, Scan::new(n, Sum), n, tuning),
            Kind::Select if gpu.as_cuda().is_some() => ready(
                gpu,
                shaped!(tuning, Select::matching(n, IsOdd)),
                move |select, commands, buffers| {
                    let [kept, tally] = &mut buffers.outputs;
                    select.record(commands, &buffers.inputs[0], kept, writing(tally), (), n)
                },
            ),
            Kind::Select => ready(
                gpu,
                shaped!(tuning, Select::<u32>::flagged(n)),
                move |select, commands, buffers| {
                    let ([items, flags], [kept, tally]) = (&buffers.inputs, &mut buffers.outputs);
                    select.record(commands, items, flags, kept, writing(tally), n)
                },
            ),
            _ if self.name == EXPORTED => crate::exported::ready(gpu, n),
            Kind::Collective { which, .. } => ready_launch(gpu, which.launch(n), n),
            Kind::Sort(sorting) => sorting.ready(gpu, n, data, tuning),
            Kind::Primitive(primitive) => primitive.ready(gpu, n, tuning),
        }
    }
}

fn ready_reduce<T: Item>(gpu: &Gpu, reduce: Reduce<T>, n: usize, tuning: &Tuning) -> Result<Ready> {
    ready(gpu, shaped!(tuning, reduce), move |reduce, commands, buffers| {
        reduce.record(commands, reading(&buffers.inputs[0]), writing(&mut buffers.outputs[0]), n)
    })
}

fn ready_scan<T: Item>(gpu: &Gpu, scan: Scan<T>, n: usize, tuning: &Tuning) -> Result<Ready> {
    ready(gpu, shaped!(tuning, scan), move |scan, commands, buffers| {
        scan.record(commands, reading(&buffers.inputs[0]), writing(&mut buffers.outputs[0]), n)
    })
}

fn ready_launch(gpu: &Gpu, launch: Repeating, n: usize) -> Result<Ready> {
    ready(gpu, launch, move |kernel, commands, buffers| {
        kernel.record(commands, (&buffers.inputs[0], &mut buffers.outputs[0]), n)
    })
}
