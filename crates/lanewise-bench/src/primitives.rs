//! The rows on segments and runs, and those of histograms, top-k and sorted keys.

use crate::data::{Data, Lengths};
use crate::problem::{IsOdd, Problem, Ready, reading, ready, writing};
use crate::tuning::{Tuning, shaped};
use anyhow::Result;
use lanewise::prelude::*;
use lanewise::reference::{self, segments};
use rayon::prelude::*;
use std::ops::Range;

#[derive(Clone, Copy)]
pub enum Primitive {
    /// Of keys, with their indices as values.
    SegmentedSort(Lengths),
    SegmentedReduce(Lengths),
    SegmentedScan(Lengths),
    Partition,
    Unique(Lengths),
    Encode(Lengths),
    Decode(Lengths),
    ReduceByKey(Lengths),
    ScanByKey(Lengths),
    /// Even bins over all words, or bins that grow as squares do.
    Histogram {
        bins: usize,
        is_even: bool,
    },
    TopK {
        k: usize,
        row_len: Option<usize>,
    },
    SortBy,
    /// Of the two halves of the items.
    Merge,
    /// As many queries as sorted keys.
    LowerBound,
    Gather,
}

use Primitive::{
    Decode, Encode, Gather, Histogram, LowerBound, Merge, Partition, ReduceByKey, ScanByKey,
    SegmentedReduce, SegmentedScan, SegmentedSort, SortBy, TopK, Unique,
};

fn edges(bins: usize) -> Vec<u32> {
    (0..=bins as u128)
        .map(|edge| (edge * edge * u128::from(u32::MAX) / (bins * bins) as u128) as u32)
        .collect()
}

pub fn histogram(n: usize, bins: usize, is_even: bool) -> lanewise::Histogram<u32> {
    match is_even {
        true => lanewise::Histogram::even(n, bins, 0..1u64 << 32),
        false => lanewise::Histogram::between(n, &edges(bins)),
    }
}

pub fn top_k(n: usize, k: usize, row_len: Option<usize>) -> lanewise::TopK<i32> {
    row_len.into_iter().fold(lanewise::TopK::largest(n, k), lanewise::TopK::rows)
}

fn sorted(mut items: Vec<u32>) -> Vec<u32> {
    items.par_sort_unstable();
    items
}

/// What `make` gives for each segment, end to end.
fn each<I: IntoIterator<Item = u32>>(
    offsets: &[u32],
    make: impl Fn(Range<usize>) -> I + Sync,
) -> Vec<u32> {
    offsets.par_windows(2).flat_map_iter(|ends| make(ends[0] as usize..ends[1] as usize)).collect()
}

impl Primitive {
    pub fn runs_at(self, n: usize, data: Data) -> bool {
        let has_whole_rows =
            !matches!(self, TopK { row_len: Some(len), .. } if !n.is_multiple_of(len));
        data.suits(1) && has_whole_rows && n > 1
    }

    /// The entry point of CUB's harness. Top-k has none.
    pub fn peer_name(self) -> &'static str {
        match self {
            SegmentedSort(_) => "segmented_sort",
            SegmentedReduce(_) => "segmented_reduce",
            SegmentedScan(_) | ScanByKey(_) => "scan_by_key",
            Partition => "partition",
            Unique(_) => "unique",
            Encode(_) => "encode",
            Decode(_) => "decode",
            ReduceByKey(_) => "reduce_by_key",
            Histogram { is_even: true, .. } => "histogram_even",
            Histogram { .. } => "histogram_range",
            TopK { .. } => "top_k",
            SortBy => "sort_by",
            Merge => "merge",
            LowerBound => "lower_bound",
            Gather => "gather",
        }
    }

    fn offsets(self, n: usize) -> Vec<u32> {
        match self {
            SegmentedSort(lengths)
            | SegmentedReduce(lengths)
            | SegmentedScan(lengths)
            | Unique(lengths)
            | Encode(lengths)
            | Decode(lengths)
            | ReduceByKey(lengths)
            | ScanByKey(lengths) => lengths.offsets(n),
            Histogram { bins, .. } => edges(bins),
            _ => Vec::new(),
        }
    }

    pub fn problem(self, data: Data, seed: u64, n: usize) -> Problem {
        let (items, offsets) = (data.generate(seed, n, 1), self.offsets(n));
        // A run's key is its first index.
        let keys = || each(&offsets, |run| std::iter::repeat_n(run.start as u32, run.len()));
        let starts = || offsets[..offsets.len() - 1].to_vec();
        let lengths = || Vec::from_iter(segments(&offsets).map(|run| run.len() as u32));
        let sums = || each(&offsets, |run| [reference::reduce(&items[run], 0, u32::wrapping_add)]);
        let scans =
            || each(&offsets, |run| reference::inclusive_scan(&items[run], u32::wrapping_add));
        let (expected, inputs) = match self {
            SegmentedSort(_) => {
                let order = each(&offsets, |run| {
                    let first = run.start as u32;
                    reference::argsort(&items[run], false)
                        .into_iter()
                        .map(move |index| first + index)
                });
                ([reference::gather(&items, &order), order], [items, (0..n as u32).collect()])
            }
            SegmentedReduce(_) => ([sums(), vec![]], [items, vec![]]),
            SegmentedScan(_) | ScanByKey(_) => ([scans(), vec![]], [items, keys()]),
            Partition => {
                (<[_; 2]>::from(items.par_iter().partition(|item| *item & 1 != 0)), [items, vec![]])
            }
            Unique(_) => ([starts(), vec![]], [keys(), vec![]]),
            Encode(_) => ([starts(), lengths()], [keys(), vec![]]),
            Decode(_) => ([keys(), vec![]], [starts(), lengths()]),
            ReduceByKey(_) => ([starts(), sums()], [items, keys()]),
            Histogram { bins, is_even: true } => {
                let mut counts = vec![0; bins];
                items.iter().for_each(|&item| counts[(item as usize * bins) >> 32] += 1);
                ([counts, vec![]], [items, vec![]])
            }
            Histogram { .. } => ([reference::histogram(&items, &offsets), vec![]], [items, vec![]]),
            TopK { k, row_len } => {
                let best = |row: &[u32]| {
                    let order = reference::top_k(bytemuck::cast_slice::<u32, i32>(row), k, true);
                    Vec::from_iter(reference::gather(row, &order).into_iter().zip(order))
                };
                (
                    <[_; 2]>::from(
                        items.par_chunks(row_len.unwrap_or(n)).flat_map_iter(best).unzip(),
                    ),
                    [items, vec![]],
                )
            }
            SortBy => ([sorted(items.clone()), vec![]], [items, vec![]]),
            Merge => (
                [sorted(items.clone()), vec![]],
                [&items[..n / 2], &items[n / 2..]].map(|half| sorted(half.into())),
            ),
            LowerBound => {
                let keys = sorted(data.generate(!seed, n, 1));
                let found =
                    items.par_iter().map(|query| keys.partition_point(|key| key < query) as u32);
                ([found.collect(), vec![]], [items, keys])
            }
            Gather => {
                let indices = Vec::from_iter(items.iter().map(|item| item % n as u32));
                let source = Data::Uniform.generate(!seed, n, 1);
                ([reference::gather(&source, &indices), vec![]], [indices, source])
            }
        };
        let read_words = inputs[0].len()
            + match self {
                SegmentedScan(_) => offsets.len(),
                SegmentedSort(_) | SegmentedReduce(_) => inputs[1].len() + offsets.len(),
                _ => inputs[1].len(),
            };
        Problem {
            output_words: expected
                .each_ref()
                .map(|words| if words.is_empty() { 0 } else { words.len().max(n) }),
            // CUB writes the rest of a partition backwards, behind the kept items.
            peer_outputs: if matches!(self, Partition) { 1 } else { 2 },
            inputs,
            offsets,
            expected,
            read_words,
        }
    }

    pub fn ready(self, gpu: &Gpu, n: usize, tuning: &Tuning) -> Result<Ready> {
        let count = self.offsets(n).len().saturating_sub(1);
        macro_rules! row {
            (
                $operation:expr,
                |$inputs:pat_param, $outputs:pat_param, $offsets:pat_param, $tally:pat_param|
                $method:ident($($argument:expr),*)
            ) => {
                ready(gpu, $operation, move |operation, commands, buffers| {
                    let ($inputs, $outputs) = (&buffers.inputs, &mut buffers.outputs);
                    let $offsets = Segments::offsets(&buffers.offsets, count);
                    let $tally = writing::<Tally>(&mut buffers.tally);
                    operation.$method(commands, $($argument),*)
                })
            };
        }
        let (sum, scan) = (
            shaped!(tuning, Reduce::<u32>::new(n, Sum)),
            shaped!(tuning, Scan::<u32>::new(n, Sum)),
        );
        let (sort, unique) = (
            shaped!(tuning, Sort::<u32>::new(n)),
            shaped!(tuning, lanewise::Unique::<u32>::new(n)),
        );
        match self {
            SegmentedSort(_) => row!(
                sort.values::<u32>().segmented(count),
                |[keys, values], [first, second], cuts, _| record_into(
                    keys, values, first, second, cuts
                )
            ),
            SegmentedReduce(_) => {
                row!(sum.segmented(count), |[items, _], [sums, _], cuts, _| record(
                    items, sums, cuts
                ))
            }
            SegmentedScan(_) => {
                row!(scan.segmented(count), |[items, _], [sums, _], cuts, _| record(
                    items, sums, cuts
                ))
            }
            Partition => row!(
                shaped!(tuning, Select::matching(n, IsOdd)).partition(),
                |[items, _], [kept, rest], _, tallies| record(items, kept, rest, tallies, (), n)
            ),
            Unique(_) => {
                row!(unique, |[keys, _], [kept, _], _, tally| record(keys, kept, tally, n))
            }
            Encode(_) => row!(
                unique.with_lengths(),
                |[keys, _], [kept, lengths], _, tally| record(keys, kept, lengths, tally, n)
            ),
            Decode(_) => {
                row!(Repeat::<u32>::new(count), |[keys, lengths], [all, _], _, tally| record(
                    keys, lengths, all, tally, count
                ))
            }
            ReduceByKey(_) => {
                row!(sum.by_key::<u32>(), |[items, keys], [kept, sums], _, tally| record(
                    keys, items, kept, sums, tally, n
                ))
            }
            ScanByKey(_) => row!(scan.by_key::<u32>(), |[items, keys], [sums, _], _, _| record(
                keys, items, sums, n
            )),
            Histogram { bins, is_even } => {
                row!(
                    shaped!(tuning, histogram(n, bins, is_even)),
                    |[keys, _], [counts, _], _, _| record(keys, counts, n)
                )
            }
            TopK { k, row_len } => {
                row!(top_k(n, k, row_len), |[keys, _], [best, indices], _, _| record(
                    reading(keys),
                    writing(best),
                    indices,
                    n / row_len.unwrap_or(1)
                ))
            }
            SortBy => row!(
                shaped!(tuning, Sort::<u32>::by(n, Ascending)),
                |[keys, _], [sorted, _], _, _| record_into(keys, sorted, n)
            ),
            Merge => row!(sort.merge(), |[left, right], [merged, _], _, _| record(
                left,
                right,
                merged,
                (n / 2, n - n / 2)
            )),
            LowerBound => row!(sort.lower_bounds(n), |[queries, keys], [found, _], _, _| record(
                keys,
                queries,
                found,
                (n, n)
            )),
            Gather => row!(
                lanewise::Gather::<u32>::new(n),
                |[indices, items], [found, _], _, _| record(items, indices, found, n)
            ),
        }
    }
}
