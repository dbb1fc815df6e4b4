//! The commands that work on arrays.

use crate::arguments::{ArrayCommand, Operator, Reduction};
use crate::npy::Array;
use crate::output::Outputs;
use anyhow::{Result, ensure};
use lanewise::Gpu;
use lanewise::op::{Indexed, Max, Min, Number, RadixKey, Sum};
use lanewise::plan::Operation;
use lanewise::{Reduce, Scan, Select, Sort};
use npyz::TypeChar;
use std::fmt::Debug;
use std::io::Write;
use std::path::Path;

trait Element: Number + RadixKey + npyz::AutoSerialize + npyz::Deserialize + Debug {}

impl<T: Number + RadixKey + npyz::AutoSerialize + npyz::Deserialize + Debug> Element for T {}

/// Returns the device that did the work.
pub fn run(command: &ArrayCommand, device: &str) -> Result<Gpu> {
    let array = Array::open(command.input())?;
    let sorts = matches!(command, ArrayCommand::Sort { .. });
    let run = match array.number() {
        Some((TypeChar::Uint, 4)) => run_as::<u32>,
        Some((TypeChar::Uint, 8)) => run_as::<u64>,
        Some((TypeChar::Int, 4)) => run_as::<i32>,
        Some((TypeChar::Int, 8)) => run_as::<i64>,
        Some((TypeChar::Float, 4)) => run_as::<f32>,
        Some((TypeChar::Float, 8)) => run_as::<f64>,
        Some((TypeChar::Uint, 1)) if sorts => sort_as::<u8>,
        Some((TypeChar::Uint, 2)) if sorts => sort_as::<u16>,
        Some((TypeChar::Int, 1)) if sorts => sort_as::<i8>,
        Some((TypeChar::Int, 2)) if sorts => sort_as::<i16>,
        Some((TypeChar::Float, 2)) if sorts => sort_as::<lanewise::half::f16>,
        _ if sorts => return Err(array.unsupported("an integer or a float of up to 64 bits")),
        _ => return Err(array.unsupported("uint32, int32, float32, uint64, int64 or float64")),
    };
    let gpu = Gpu::open_named(device)?;
    let outputs = run(command, &gpu, array).map_err(|error| match error.is::<lanewise::Error>() {
        true => error.context(command.input().display().to_string()),
        false => error,
    });
    outputs?.commit()?;
    Ok(gpu)
}

/// Reads the items, unless the device would refuse the operation anyway.
fn read_for<T: npyz::Deserialize>(
    gpu: &Gpu,
    operation: &impl Operation,
    array: Array,
) -> Result<Vec<T>> {
    gpu.scratch_size(operation)?;
    array.read()
}

fn run_as<T: Element>(command: &ArrayCommand, gpu: &Gpu, array: Array) -> Result<Outputs> {
    let len = array.len();
    match command {
        ArrayCommand::Reduce { input, op, output } => {
            let output = output.as_deref();
            let value = |reduce, array| {
                print_or_write::<T>(
                    gpu.reduce_with(&read_for::<T>(gpu, &reduce, array)?, reduce)?,
                    output,
                )
            };
            let index = |reduce, array| {
                let found: Indexed<T> =
                    gpu.reduce_with(&read_for::<T>(gpu, &reduce, array)?, reduce)?;
                let why = if len == 0 { "is empty" } else { "holds only NaN" };
                ensure!(
                    found.index != u32::MAX,
                    "{}: the array {why}, so there is no index to give",
                    input.display()
                );
                print_or_write(found.index, output)
            };
            match op {
                Reduction::Sum => value(Reduce::new(len, Sum), array),
                Reduction::Min => value(Reduce::new(len, Min), array),
                Reduction::Max => value(Reduce::new(len, Max), array),
                Reduction::Argmin => index(Reduce::<T>::argmin(len), array),
                Reduction::Argmax => index(Reduce::<T>::argmax(len), array),
            }
        }
        ArrayCommand::Scan { output, op, exclusive, .. } => {
            let scan = match op {
                Operator::Sum => Scan::<T>::new(len, Sum),
                Operator::Min => Scan::new(len, Min),
                Operator::Max => Scan::new(len, Max),
            };
            let scan = if *exclusive { scan.exclusive() } else { scan };
            Outputs::default()
                .array(output, &gpu.scan_with(&read_for::<T>(gpu, &scan, array)?, scan)?)
        }
        ArrayCommand::Select { input, flags: flags_path, output } => {
            let flags = Array::open(flags_path)?;
            let (flags_path, input) = (flags_path.display(), input.display());
            ensure!(
                flags.len() == len,
                "{flags_path}: it has {} flags, but {input} has {len} items",
                flags.len()
            );
            let items = read_for::<T>(gpu, &Select::<T>::flagged(len), array)?;
            Outputs::default()
                .array(output, &gpu.select(&items, &flags.read_integers(|flag| flag != 0)?)?)
        }
        ArrayCommand::Sort { .. } => sort_as::<T>(command, gpu, array),
    }
}

fn sort_as<T: RadixKey + npyz::AutoSerialize + npyz::Deserialize>(
    command: &ArrayCommand,
    gpu: &Gpu,
    array: Array,
) -> Result<Outputs> {
    let ArrayCommand::Sort { output, descending, indices, bits, .. } = command else {
        unreachable!("only a sort comes here")
    };
    let len = array.len();
    let sort = Sort::<T>::new(len).bits(bits.clone().unwrap_or(0..8 * size_of::<T>() as u32));
    let sort = if *descending { sort.descending() } else { sort };
    let mut keys = read_for::<T>(gpu, &sort, array)?;
    let Some(indices) = indices else {
        gpu.sort_with(&mut keys, sort)?;
        return Outputs::default().array(output, &keys);
    };
    let mut order: Vec<u32> = (0..len as u32).collect();
    gpu.sort_pairs_with(&mut keys, &mut order, sort.values())?;
    Outputs::default().array(output, &keys)?.array(indices, &order)
}

fn print_or_write<T: npyz::AutoSerialize + Debug>(
    result: T,
    output: Option<&Path>,
) -> Result<Outputs> {
    match output {
        Some(output) => Outputs::default().scalar(output, result),
        None => Ok(writeln!(std::io::stdout(), "{result:?}").map(|()| Outputs::default())?),
    }
}
