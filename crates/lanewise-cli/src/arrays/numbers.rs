//! The commands on 32- and 64-bit numbers.

use super::layout::{Layout, require_list};
use super::{Key, read_for};
use crate::arguments::{Collapsing, Operator, Reducing, Reduction, Scanning, Selecting};
use crate::output::{Outputs, print};
use anyhow::{Result, bail, ensure};
use lanewise::op::{Enumerate, Item, Map, Number, Sum, Unchanged, Widen, numpy};
use lanewise::{Gpu, Reduce, Scan, Select, Split, Unique};
use lanewise_cli::npy::Array;

const RAGGED: &str = "its rows' results could differ in length, so it must have one";

/// A number, and the type that NumPy gives its sums.
pub trait Summed: Number + Key {
    type Total: Number + Key + From<Self>;

    fn widening() -> impl Map<Self, Self::Total>;
}

macro_rules! totals {
    ($($number:ty => $total:ty, $map:ident;)*) => {$(
        impl Summed for $number {
            type Total = $total;

            fn widening() -> impl Map<Self, $total> {
                $map
            }
        }
    )*};
}

totals! {
    u32 => u64, Widen;
    i32 => i64, Widen;
    u64 => u64, Unchanged;
    i64 => i64, Unchanged;
    f32 => f32, Unchanged;
    f64 => f64, Unchanged;
}

pub fn reduce<T: Summed>(options: &Reducing, gpu: &Gpu, array: Array) -> Result<Outputs> {
    let layout = Layout::new(gpu, &array, options.split.segments.as_deref())?;
    let len = array.len();
    let sums = |reduce, array| {
        print_or_write::<T::Total>(&reduced(gpu, &layout, array, reduce)?, &layout, options)
    };
    let extremes = |reduce, array| {
        let what = if layout.row_len().is_some() { "rows are" } else { "array is" };
        ensure!(
            len > 0 || layout.split().is_some(),
            "{}: the {what} empty, so there is no item to give",
            options.input.display()
        );
        print_or_write::<T>(&reduced(gpu, &layout, array, reduce)?, &layout, options)
    };
    let search = match options.op {
        Reduction::Sum => return sums(Reduce::mapped(len, T::widening(), Sum), array),
        Reduction::Nansum => return sums(Reduce::mapped(len, T::widening(), numpy::NanSum), array),
        Reduction::Min => return extremes(Reduce::new(len, numpy::Min), array),
        Reduction::Max => return extremes(Reduce::new(len, numpy::Max), array),
        Reduction::Nanmin => return extremes(Reduce::new(len, numpy::NanMin), array),
        Reduction::Nanmax => return extremes(Reduce::new(len, numpy::NanMax), array),
        Reduction::Argmin => Reduce::mapped(len, Enumerate, numpy::ArgMin),
        Reduction::Argmax => Reduce::mapped(len, Enumerate, numpy::ArgMax),
        Reduction::Nanargmin => Reduce::<T>::argmin(len),
        Reduction::Nanargmax => Reduce::<T>::argmax(len),
    };
    let found = reduced(gpu, &layout, array, search)?;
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
    print_or_write(&indices, &layout, options)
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

fn print_or_write<T: Key>(results: &[T], layout: &Layout, options: &Reducing) -> Result<Outputs> {
    if let Some(output) = &options.output {
        return Outputs::default().shaped(output, &layout.outer_shape(), results);
    }
    print(std::fmt::from_fn(|lines| {
        results.iter().try_for_each(|result| writeln!(lines, "{result:?}"))
    }))?;
    Ok(Outputs::default())
}

pub fn scan<T: Summed>(options: &Scanning, gpu: &Gpu, array: Array) -> Result<Outputs> {
    let len = array.len();
    let sums = |scan, array| scan_as::<T, T::Total>(options, gpu, array, scan);
    let extremes = |scan, array| scan_as::<T, T>(options, gpu, array, scan);
    match options.op {
        Operator::Sum => sums(Scan::new(len, Sum), array),
        Operator::Nansum => sums(Scan::new(len, numpy::NanSum), array),
        Operator::Min => extremes(Scan::new(len, numpy::Min), array),
        Operator::Max => extremes(Scan::new(len, numpy::Max), array),
        Operator::Nanmin => extremes(Scan::new(len, numpy::NanMin), array),
        Operator::Nanmax => extremes(Scan::new(len, numpy::NanMax), array),
    }
}

/// The items are widened here, since those outside all segments reach the output too.
fn scan_as<T: Key, Out: Item + Key + From<T>>(
    options: &Scanning,
    gpu: &Gpu,
    array: Array,
    scan: Scan<Out>,
) -> Result<Outputs> {
    let layout = Layout::new(gpu, &array, options.split.segments.as_deref())?;
    let scan = if options.exclusive { scan.exclusive() } else { scan };
    let mut items = Vec::from_iter(read_for::<T>(gpu, &scan, array)?.into_iter().map(Out::from));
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
    let unique = Unique::<T>::new(array.len()).numpy_order();
    let items = read_for::<T>(gpu, &unique, array)?;
    let Some(counts) = &options.counts else {
        return Outputs::default().array(&options.output, &gpu.unique_with(&items, unique)?);
    };
    let (keys, lengths) = gpu.run_length_encode_with(&items, unique)?;
    Outputs::default().array(&options.output, &keys)?.array(counts, &lengths)
}
