//! What is timed: each row's operation, its right answer, and its targets.

use crate::case::{Buffers, Contender, Record};
use crate::collectives::{Collective, Repeating};
use crate::data::Data;
use crate::tuning::Tuning;
use anyhow::Result;
use lanewise::op::RadixKey;
use lanewise::plan::Operation;
use lanewise::prelude::*;
use lanewise::{Buffer, Input, Output, Prepared, reference};
use rayon::prelude::*;

#[derive(Clone, Copy)]
pub enum Kind {
    Reduce,
    Scan,
    /// Keeps the odd items: by a predicate beside CUB, and by `u32` flags beside lampshade.
    Select,
    Sort {
        key_words: usize,
        pairs: bool,
    },
    /// `beside_tree` makes the peer the same work without wave operations.
    Collective {
        which: Collective,
        beside_tree: bool,
    },
}

pub struct Row {
    pub name: &'static str,
    pub kind: Kind,
    /// The ratio aimed at: to CUB for 2^28 items, or to a collective's peer.
    full_size_target: f64,
}

pub const ROWS: &[Row] = &[
    Row { name: "reduce-u32", kind: Kind::Reduce, full_size_target: 1.0 },
    Row { name: "scan-u32", kind: Kind::Scan, full_size_target: 1.2 },
    Row { name: "select-half-u32", kind: Kind::Select, full_size_target: 1.25 },
    Row {
        name: "sort-u32",
        kind: Kind::Sort { key_words: 1, pairs: false },
        full_size_target: 2.3,
    },
    Row {
        name: "sort-u32-u32",
        kind: Kind::Sort { key_words: 1, pairs: true },
        full_size_target: 1.6,
    },
    Row {
        name: "sort-u64",
        kind: Kind::Sort { key_words: 2, pairs: false },
        full_size_target: 2.7,
    },
    Row {
        name: "sort-u64-u32",
        kind: Kind::Sort { key_words: 2, pairs: true },
        full_size_target: 2.6,
    },
    Row::collective("group-reduce", Collective::GroupReduce, false, 1.0),
    Row::collective("group-scan", Collective::GroupScan, false, 1.0),
    Row::collective("wave-sort", Collective::WaveSort, false, 1.5),
    Row::collective("group-sort", Collective::GroupSort, false, 1.5),
    Row::collective("group-sort-pairs", Collective::GroupSortPairs, false, 1.5),
    Row::collective("group-reduce-tree", Collective::GroupReduce, true, 3.0),
    Row::collective("group-scan-tree", Collective::GroupScan, true, 3.0),
];

/// A row's inputs and the right outputs, as words.
pub struct Problem {
    pub inputs: [Vec<u32>; 2],
    /// The words that each output starts with.
    pub expected: [Vec<u32>; 2],
    pub output_words: [usize; 2],
}

/// Lanewise, ready to run a row.
pub struct Ready {
    pub record: Box<Record<'static>>,
    pub stages: Vec<Contender<'static>>,
    pub scratch_bytes: u64,
}

pub struct IsOdd;

#[cube]
impl Predicate<u32> for IsOdd {
    type Params = ();

    fn keep(item: u32, _index: u32, _params: ()) -> bool {
        (item & 1) != 0
    }
}

impl Row {
    const fn collective(
        name: &'static str,
        which: Collective,
        beside_tree: bool,
        full_size_target: f64,
    ) -> Self {
        Self { name, kind: Kind::Collective { which, beside_tree }, full_size_target }
    }

    pub fn runs_at(&self, n: usize, data: Data) -> bool {
        match self.kind {
            Kind::Sort { key_words, .. } => data.suits(key_words),
            Kind::Collective { .. } => data.suits(1) && Collective::runs_at(n),
            _ => data.suits(1),
        }
    }

    /// The row's name, with the type of its keys if the data changes that.
    pub fn peer_name(&self, data: Data) -> String {
        if data.is_float() {
            self.name.replacen("sort-u32", "sort-f32", 1)
        } else {
            self.name.into()
        }
    }

    /// The peer, if it is a kernel of the benchmark's own.
    pub fn own_peer(&self, gpu: &Gpu, n: usize) -> Option<Result<Ready>> {
        let Kind::Collective { which, beside_tree: true } = self.kind else { return None };
        Some(ready_launch(gpu, which.launch_without_waves(n)?, n))
    }

    /// The ratio to the peer that Lanewise aims at.
    pub fn target(&self, is_cuda: bool, n: usize, data: Data) -> f64 {
        match (is_cuda, self.kind) {
            _ if data != Data::Uniform => 1.0,
            (_, Kind::Collective { .. }) => self.full_size_target,
            (true, _) if n == 1 << 28 => self.full_size_target,
            (true, Kind::Sort { key_words: 1, pairs: false }) if n >= 1 << 16 => 2.0,
            (true, _) => 1.0,
            (false, Kind::Reduce) => 1.5,
            (false, _) if n >= 1 << 20 => 3.0,
            (false, _) => 2.0,
        }
    }

    pub fn problem(&self, data: Data, seed: u64, n: usize, gpu: &Gpu) -> Problem {
        let is_cuda = gpu.as_cuda().is_some();
        let item_words = if let Kind::Sort { key_words, .. } = self.kind { key_words } else { 1 };
        let items = data.generate(seed, n, item_words);
        let (second, expected, output_words) = match self.kind {
            Kind::Reduce => {
                (vec![], [vec![reference::reduce(&items, 0, u32::wrapping_add)], vec![]], [1, 0])
            }
            Kind::Scan => {
                (vec![], [reference::inclusive_scan(&items, u32::wrapping_add), vec![]], [n, 0])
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
            Kind::Sort { pairs, .. } => {
                let indices: Vec<u32> =
                    (0..if pairs { n as u32 } else { 0 }).into_par_iter().collect();
                let expected = match item_words {
                    1 if data.is_float() => sorted::<f32>(&items, pairs),
                    1 => sorted::<u32>(&items, pairs),
                    _ => sorted::<u64>(&items, pairs),
                };
                let output_words = [items.len(), indices.len()];
                (indices, expected, output_words)
            }
        };
        Problem { inputs: [items, second], expected, output_words }
    }

    pub fn ready(&self, gpu: &Gpu, n: usize, data: Data, tuning: &Tuning) -> Result<Ready> {
        macro_rules! shaped {
            ($operation:expr) => {
                match tuning.shape {
                    Some(shape) => $operation.shape(shape),
                    None => $operation,
                }
            };
        }
        match self.kind {
            Kind::Reduce => {
                ready(gpu, shaped!(Reduce::<u32>::new(n, Sum)), move |reduce, commands, buffers| {
                    reduce.record(commands, &buffers.inputs[0], &mut buffers.outputs[0], n)
                })
            }
            Kind::Scan => {
                ready(gpu, shaped!(Scan::<u32>::new(n, Sum)), move |scan, commands, buffers| {
                    scan.record(commands, &buffers.inputs[0], &mut buffers.outputs[0], n)
                })
            }
            Kind::Select if gpu.as_cuda().is_some() => {
                ready(gpu, shaped!(Select::matching(n, IsOdd)), move |select, commands, buffers| {
                    let [kept, tally] = &mut buffers.outputs;
                    select.record(commands, &buffers.inputs[0], kept, writing(tally), (), n)
                })
            }
            Kind::Select => {
                ready(gpu, shaped!(Select::<u32>::flagged(n)), move |select, commands, buffers| {
                    let ([items, flags], [kept, tally]) = (&buffers.inputs, &mut buffers.outputs);
                    select.record(commands, items, flags, kept, writing(tally), n)
                })
            }
            Kind::Collective { which, .. } => ready_launch(gpu, which.launch(n), n),
            Kind::Sort { key_words: 1, pairs } if data.is_float() => {
                ready_sort(gpu, shaped!(Sort::<f32>::new(n)), tuning, pairs, n)
            }
            Kind::Sort { key_words: 1, pairs } => {
                ready_sort(gpu, shaped!(Sort::<u32>::new(n)), tuning, pairs, n)
            }
            Kind::Sort { pairs, .. } => {
                ready_sort(gpu, shaped!(Sort::<u64>::new(n)), tuning, pairs, n)
            }
        }
    }
}

fn sorted<K: RadixKey + Send + Sync>(words: &[u32], pairs: bool) -> [Vec<u32>; 2] {
    let keys = words
        .par_chunks(size_of::<K>() / 4)
        .map(|key| bytemuck::pod_read_unaligned::<K>(bytemuck::cast_slice(key)));
    let (keys, indices): (Vec<K>, _) = if pairs {
        let mut pairs: Vec<_> = keys.zip(0..u32::MAX).collect();
        pairs.par_sort_unstable_by_key(|&(key, index)| (reference::radix_order(key), index));
        pairs.into_par_iter().unzip()
    } else {
        let mut keys: Vec<_> = keys.collect();
        keys.par_sort_unstable_by_key(|&key| reference::radix_order(key));
        (keys, vec![])
    };
    [bytemuck::cast_slice(&keys).par_iter().copied().collect(), indices]
}

fn reading<T>(buffer: &Buffer<u32>) -> Input<'_, T> {
    Input::from(buffer).cast()
}

fn writing<T>(buffer: &mut Buffer<u32>) -> Output<'_, T> {
    Output::from(buffer).cast()
}

fn ready<Op: Operation + 'static>(
    gpu: &Gpu,
    operation: Op,
    record: impl Fn(&Prepared<Op>, &mut lanewise::Commands, &mut Buffers) -> lanewise::Result<()>
    + Send
    + Clone
    + 'static,
) -> Result<Ready> {
    let scratch_bytes = gpu.scratch_size(&operation)?.bytes();
    let prepared = gpu.prepare(operation)?;
    let stage = |(name, stage)| {
        let record = record.clone();
        Contender::new(name, move |commands, buffers| record(&stage, commands, buffers))
    };
    Ok(Ready {
        stages: prepared.stages().into_iter().map(stage).collect(),
        record: Box::new(move |commands, buffers| record(&prepared, commands, buffers)),
        scratch_bytes,
    })
}

fn ready_sort<K: RadixKey>(
    gpu: &Gpu,
    sort: Sort<K>,
    tuning: &Tuning,
    pairs: bool,
    n: usize,
) -> Result<Ready> {
    let sort = tuning.buckets.into_iter().fold(sort, Sort::buckets);
    if !pairs {
        return ready(gpu, sort, move |sort, commands, buffers| {
            sort.record_into(
                commands,
                reading(&buffers.inputs[0]),
                writing(&mut buffers.outputs[0]),
                n,
            )
        });
    }
    ready(gpu, sort.values::<u32>(), move |sort, commands, buffers| {
        let ([keys, values], [sorted_keys, sorted_values]) =
            (&buffers.inputs, &mut buffers.outputs);
        sort.record_into(commands, reading(keys), values, writing(sorted_keys), sorted_values, n)
    })
}

fn ready_launch(gpu: &Gpu, launch: Repeating, n: usize) -> Result<Ready> {
    ready(gpu, launch, move |kernel, commands, buffers| {
        kernel.record(commands, (&buffers.inputs[0], &mut buffers.outputs[0]), n)
    })
}
