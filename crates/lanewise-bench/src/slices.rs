//! The one-line calls on host slices, by the host's clock, beside their transfers and their kernels.

use crate::case::{median, repeat};
use crate::data::Data;
use crate::primitives::{Primitive, histogram, top_k};
use crate::problem::{IsOdd, Problem};
use crate::rows::Kind;
use crate::sorts::{Form, Sorting};
use anyhow::Result;
use lanewise::prelude::*;
use std::time::Instant;

const RUNS: usize = 5;

type Words = [Vec<u32>; 2];

pub struct SliceTiming {
    pub ms: f64,
    pub transfers_ms: f64,
    pub kernels_ms: f64,
    pub verified: bool,
}

/// `None` for the rows that are not timed this way.
pub fn time(gpu: &Gpu, kind: Kind, data: Data, problem: &Problem) -> Result<Option<SliceTiming>> {
    let Some(slicing) = Slicing::of(kind).filter(|_| !data.is_float()) else { return Ok(None) };
    call(gpu, kind, problem, &mut problem.inputs.clone())?;
    let mut kernels = Vec::new();
    let (ms, outputs) = median_ms(problem, |words| {
        let busy = gpu.busy_time();
        call(gpu, kind, problem, words).map(|()| kernels.push(gpu.busy_time() - busy))
    })?;
    let kernels_ms = median(kernels) * 1e3;
    let (transfers_ms, _) = median_ms(problem, |words| slicing.transfer(gpu, problem, words))?;
    let is_right =
        |(found, expected): (&Vec<u32>, &Vec<u32>)| expected.is_empty() || found == expected;
    let verified = outputs.iter().zip(&problem.expected).all(is_right);
    Ok(Some(SliceTiming { ms, transfers_ms, kernels_ms, verified }))
}

/// What a call moves.
#[derive(Clone, Copy)]
struct Slicing {
    inputs: usize,
    has_offsets: bool,
    in_place: bool,
}

impl Slicing {
    fn of(kind: Kind) -> Option<Self> {
        let (inputs, has_offsets, in_place) = match kind {
            Kind::Reduce | Kind::Select => (1, false, false),
            Kind::Scan | Kind::Primitive(Primitive::SortBy) => (1, false, true),
            Kind::Sort(Sorting { key_bytes: 4, form: Form::Indices, bits: None }) => {
                (1, false, false)
            }
            Kind::Sort(Sorting { key_bytes: 4, form: Form::Keys | Form::Pairs, bits: None }) => {
                (2, false, true)
            }
            Kind::Primitive(Primitive::SegmentedSort(_)) => (2, true, true),
            Kind::Primitive(Primitive::SegmentedScan(_)) => (1, true, true),
            Kind::Primitive(Primitive::SegmentedReduce(_)) => (1, true, false),
            Kind::Primitive(_) => (2, false, false),
            Kind::Sort(_) | Kind::Collective { .. } | Kind::ReduceFloats | Kind::ScanFloats => {
                return None;
            }
        };
        Some(Self { inputs, has_offsets, in_place })
    }

    fn transfer(self, gpu: &Gpu, problem: &Problem, words: &mut Words) -> lanewise::Result<()> {
        let sent = words[..self.inputs].iter().chain(self.has_offsets.then_some(&problem.offsets));
        let _sent = sent.map(|words| gpu.upload(words)).collect::<Result<Vec<_>, _>>()?;
        for (words, expected) in words.iter_mut().zip(&problem.expected) {
            let buffer = gpu.buffer(expected.len())?;
            match self.in_place {
                true => gpu.download_into(&buffer, &mut words[..expected.len()])?,
                false => *words = gpu.download(&buffer)?,
            }
        }
        Ok(())
    }
}

/// Replaces the inputs by the outputs.
fn call(gpu: &Gpu, kind: Kind, problem: &Problem, words: &mut Words) -> lanewise::Result<()> {
    let [first, second] = words;
    let (n, split) = (first.len(), Split::Offsets(&problem.offsets));
    match kind {
        Kind::Reduce => *first = vec![gpu.reduce(first, Sum)?],
        Kind::Scan => gpu.inclusive_scan(first, Sum)?,
        Kind::Select => {
            *first = gpu.select_if(first, IsOdd, ())?;
            *second = vec![first.len() as u32];
        }
        Kind::Sort(Sorting { form: Form::Pairs, .. }) => gpu.sort_pairs(first, second)?,
        Kind::Sort(Sorting { form: Form::Indices, .. }) => *second = gpu.argsort(first)?,
        Kind::Sort(_) => gpu.sort(first)?,
        Kind::Collective { .. } | Kind::ReduceFloats | Kind::ScanFloats => {
            unreachable!("this row has no call on slices")
        }
        Kind::Primitive(primitive) => match primitive {
            Primitive::SegmentedSort(_) => {
                gpu.sort_pairs_segments(first, second, split, Sort::new(n).values())?
            }
            Primitive::SegmentedReduce(_) => {
                *first = gpu.reduce_segments(first, split, Reduce::new(n, Sum))?
            }
            Primitive::SegmentedScan(_) => gpu.scan_segments(first, split, Scan::new(n, Sum))?,
            Primitive::Partition => (*first, *second) = gpu.partition_if(first, IsOdd, ())?,
            Primitive::Unique(_) => *first = gpu.unique(first)?,
            Primitive::Encode(_) => (*first, *second) = gpu.run_length_encode(first)?,
            Primitive::Decode(_) => *first = gpu.run_length_decode(first, second)?,
            Primitive::ReduceByKey(_) => {
                (*first, *second) = gpu.reduce_by_key(second, first, Reduce::new(n, Sum))?
            }
            Primitive::ScanByKey(_) => {
                *first = gpu.scan_by_key(second, first, Scan::new(n, Sum))?
            }
            Primitive::Histogram { bins, is_even } => {
                *first = gpu.histogram(first, histogram(n, bins, is_even))?
            }
            Primitive::TopK { k, row_len } => {
                let (best, indices) =
                    gpu.top_k(bytemuck::cast_slice(first), top_k(n, k, row_len))?;
                (*first, *second) = (bytemuck::cast_vec(best), indices);
            }
            Primitive::SortBy => gpu.sort_with(first, Sort::by(n, Ascending))?,
            Primitive::Merge => *first = gpu.merge(first, second)?,
            Primitive::LowerBound => *first = gpu.lower_bounds(second, first)?,
            Primitive::Gather => *first = gpu.gather(second, first)?,
        },
    }
    Ok(())
}

fn median_ms(
    problem: &Problem,
    mut call: impl FnMut(&mut Words) -> lanewise::Result<()>,
) -> Result<(f64, Words)> {
    let mut words = Words::default();
    let times = repeat(RUNS, || {
        words = problem.inputs.clone();
        let start = Instant::now();
        call(&mut words)?;
        Ok(start.elapsed())
    })?;
    Ok((median(times) * 1e3, words))
}

/// The target is 0.5 s, and 0.1 s once the driver's cache has the kernels.
pub fn time_first_sort(gpu: &Gpu, n: usize, seed: u64) -> Result<()> {
    let mut keys = Data::Uniform.generate(seed, n, 1);
    let mut values = keys.clone();
    let start = Instant::now();
    gpu.prepare(Sort::<u32>::new(n).values::<u32>())?;
    let preparing = start.elapsed();
    gpu.sort_pairs(&mut keys, &mut values)?;
    let (whole, kernels) = (start.elapsed(), gpu.compiled_kernels());
    anyhow::ensure!(keys.is_sorted() && keys == values, "the result was wrong");
    println!(
        "{}: {n} pairs in {whole:.2?}, of which {preparing:.2?} to prepare {kernels} kernels",
        gpu.name()
    );
    Ok(())
}
