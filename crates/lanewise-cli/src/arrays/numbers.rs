//! The commands on 32- and 64-bit numbers.

use super::layout::{Layout, require_list};
use super::{Key, read_for};
use crate::arguments::{Collapsing, Operator, Reducing, Reduction, Scanning, Selecting};
use crate::npy::Array;
use crate::output::Outputs;
use anyhow::{Result, bail, ensure};
use lanewise::op::{Item, Max, Min, Number, Sum};
use lanewise::{Gpu, Reduce, Scan, Select, Split, Unique};
use std::io::{BufWriter, Write};
use std::path::Path;

const RAGGED: &str = "its rows' results could differ in length, so it must have one";

pub fn reduce<T: Number + Key>(options: &Reducing, gpu: &Gpu, array: Array) -> Result<Outputs> {
    let layout = Layout::new(gpu, &array, options.split.segments.as_deref())?;
    let (len, output) = (array.len(), options.output.as_deref());
    let values = |reduce, array| {
        print_or_write::<T>(&reduced(gpu, &layout, array, reduce)?, &layout, output)
    };
    let found = match options.op {
        Reduction::Sum => return values(Reduce::new(len, Sum), array),
        Reduction::Min => return values(Reduce::new(len, Min), array),
        Reduction::Max => return values(Reduce::new(len, Max), array),
        Reduction::Argmin => reduced(gpu, &layout, array, Reduce::<T>::argmin(len))?,
        Reduction::Argmax => reduced(gpu, &layout, array, Reduce::<T>::argmax(len))?,
    };
    if let Some(i) = found.iter().position(|found| found.index == u32::MAX) {
        let (what, is_empty) = match (layout.split(), layout.row_len()) {
            (Some(Split::Offsets(offsets)), None) => {
                (format!("segment {i}"), offsets[i] == offsets[i + 1])
            }
            (_, Some(_)) => (format!("row {i}"), len == 0),
            _ => ("the array".into(), len == 0),
        };
        let why = if is_empty { "is empty" } else { "holds only NaN" };
        bail!("{}: {what} {why}, so there is no index to give", options.input.display());
    }
    let indices = Vec::from_iter(found.iter().map(|found| layout.along_last_axis(found.index)));
    print_or_write(&indices, &layout, output)
}

fn reduced<T: Item + Key, Out: Item>(
    gpu: &Gpu,
    layout: &Layout,
    array: Array,
    reduce: Reduce<T, Out>,
) -> Result<Vec<Out>> {
    let (path, items) = (array.path(), read_for::<T>(gpu, &reduce, array)?);
    Ok(match layout.split() {
        Some(split) => gpu.reduce_segments(&items, split, reduce)?,
        None => layout.for_each_row(gpu, path, vec![gpu.reduce_with(&items, reduce)?])?,
    })
}

fn print_or_write<T: Key>(
    results: &[T],
    layout: &Layout,
    output: Option<&Path>,
) -> Result<Outputs> {
    if let Some(output) = output {
        return Outputs::default().shaped(output, &layout.outer_shape(), results);
    }
    let mut stdout = BufWriter::new(std::io::stdout());
    results.iter().try_for_each(|result| writeln!(stdout, "{result:?}"))?;
    stdout.flush()?;
    Ok(Outputs::default())
}

pub fn scan<T: Number + Key>(options: &Scanning, gpu: &Gpu, array: Array) -> Result<Outputs> {
    let layout = Layout::new(gpu, &array, options.split.segments.as_deref())?;
    let scan = match options.op {
        Operator::Sum => Scan::<T>::new(array.len(), Sum),
        Operator::Min => Scan::new(array.len(), Min),
        Operator::Max => Scan::new(array.len(), Max),
    };
    let scan = if options.exclusive { scan.exclusive() } else { scan };
    let mut items = read_for::<T>(gpu, &scan, array)?;
    match layout.split() {
        Some(split) => gpu.scan_segments(&mut items, split, scan)?,
        None => items = gpu.scan_with(&items, scan)?,
    }
    Outputs::default().shaped(&options.output, &layout.shape, &items)
}

pub fn select<T: Key>(options: &Selecting, gpu: &Gpu, array: Array) -> Result<Outputs> {
    require_list(&array, RAGGED)?;
    let (flags, len) = (Array::open_list(&options.flags)?, array.len());
    let (flags_path, input) = (options.flags.display(), options.input.display());
    ensure!(
        flags.len() == len,
        "{flags_path}: it has {} flags, but {input} has {len} items",
        flags.len()
    );
    let items = read_for::<T>(gpu, &Select::<T>::flagged(len), array)?;
    let kept = gpu.select(&items, &flags.read_integers(|flag| flag != 0)?)?;
    Outputs::default().array(&options.output, &kept)
}

pub fn unique<T: Key>(options: &Collapsing, gpu: &Gpu, array: Array) -> Result<Outputs> {
    require_list(&array, RAGGED)?;
    let items = read_for::<T>(gpu, &Unique::<T>::new(array.len()), array)?;
    let Some(counts) = &options.counts else {
        return Outputs::default().array(&options.output, &gpu.unique(&items)?);
    };
    let (keys, lengths) = gpu.run_length_encode(&items)?;
    Outputs::default().array(&options.output, &keys)?.array(counts, &lengths)
}
