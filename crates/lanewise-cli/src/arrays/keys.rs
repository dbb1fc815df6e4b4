//! The commands on keys of any width.

use super::layout::Layout;
use super::{Key, read_for};
use crate::arguments::{Counting, Ranking, Sorting};
use crate::output::Outputs;
use anyhow::Result;
use lanewise::{Gpu, Histogram, Sort, TopK};
use lanewise_cli::npy::Array;

pub fn sort<T: Key>(options: &Sorting, gpu: &Gpu, array: Array) -> Result<Outputs> {
    let layout = Layout::new(gpu, &array, options.split.segments.as_deref())?;
    let bits = options.bits.clone().unwrap_or(0..8 * size_of::<T>() as u32);
    let sort = Sort::<T>::new(array.len()).numpy_order().bits(bits);
    let sort = if options.descending { sort.descending() } else { sort };
    let mut keys = read_for::<T>(gpu, &sort, array)?;
    let mut outputs = Outputs::default();
    if let Some(indices) = &options.indices {
        let mut order =
            Vec::from_iter((0..keys.len() as u32).map(|index| layout.along_last_axis(index)));
        match layout.split() {
            Some(split) => gpu.sort_pairs_segments(&mut keys, &mut order, split, sort.values())?,
            None => gpu.sort_pairs_with(&mut keys, &mut order, sort.values())?,
        }
        outputs = outputs.shaped(indices, &layout.shape, &order)?;
    } else if let Some(split) = layout.split() {
        gpu.sort_segments(&mut keys, split, sort)?;
    } else {
        gpu.sort_with(&mut keys, sort)?;
    }
    outputs.shaped(&options.output, &layout.shape, &keys)
}

pub fn histogram<T: Key>(options: &Counting, gpu: &Gpu, array: Array) -> Result<Outputs> {
    let layout = Layout::new(gpu, &array, None)?;
    let range = options.range.start..=options.range.end;
    let whole = Histogram::<T>::numpy(array.len(), options.bins, range);
    let histogram = layout.nonempty_row_len().into_iter().fold(whole, Histogram::rows);
    let counts = gpu.histogram(&read_for::<T>(gpu, &histogram, array)?, histogram)?;
    let counts = layout.for_each_row(gpu, &options.input, counts)?;
    Outputs::default().shaped(&options.output, &layout.shape_with(options.bins), &counts)
}

pub fn top_k<T: Key>(options: &Ranking, gpu: &Gpu, array: Array) -> Result<Outputs> {
    let layout = Layout::new(gpu, &array, None)?;
    let whole =
        if options.smallest { TopK::smallest } else { TopK::<T>::largest }(array.len(), options.k);
    let top = layout.nonempty_row_len().into_iter().fold(whole.numpy_order(), TopK::rows);
    let shape = layout.shape_with(options.k.min(layout.row_len().unwrap_or(array.len())));
    let (best, order) = gpu.top_k(&read_for::<T>(gpu, &top, array)?, top)?;
    let outputs = Outputs::default().shaped(&options.output, &shape, &best)?;
    options
        .indices
        .iter()
        .try_fold(outputs, |outputs, indices| outputs.shaped(indices, &shape, &order))
}
