//! The commands that work on arrays.

mod keys;
mod layout;
mod numbers;

use crate::arguments::ArrayCommand;
use crate::output::Outputs;
use anyhow::Result;
use lanewise::Gpu;
use lanewise::half::f16;
use lanewise::op::RadixKey;
use lanewise::plan::Operation;
use lanewise_cli::npy::Array;
use npyz::TypeChar;
use std::fmt::Debug;

pub trait Key: RadixKey + npyz::AutoSerialize + npyz::Deserialize + Debug {}

impl<T: RadixKey + npyz::AutoSerialize + npyz::Deserialize + Debug> Key for T {}

/// Returns the device that did the work.
pub fn run(command: &ArrayCommand, device: &str) -> Result<Gpu> {
    use ArrayCommand::{Histogram, Sort, TopK};
    let array = Array::open(command.input())?;
    let takes_keys = matches!(command, Sort(_) | Histogram(_) | TopK(_));
    let run = match array.number() {
        Some((TypeChar::Uint, 4)) => on_numbers::<u32>,
        Some((TypeChar::Uint, 8)) => on_numbers::<u64>,
        Some((TypeChar::Int, 4)) => on_numbers::<i32>,
        Some((TypeChar::Int, 8)) => on_numbers::<i64>,
        Some((TypeChar::Float, 4)) => on_numbers::<f32>,
        Some((TypeChar::Float, 8)) => on_numbers::<f64>,
        Some((TypeChar::Uint, 1)) if takes_keys => on_keys::<u8>,
        Some((TypeChar::Uint, 2)) if takes_keys => on_keys::<u16>,
        Some((TypeChar::Int, 1)) if takes_keys => on_keys::<i8>,
        Some((TypeChar::Int, 2)) if takes_keys => on_keys::<i16>,
        Some((TypeChar::Float, 2)) if takes_keys => on_keys::<f16>,
        _ if takes_keys => return Err(array.unsupported("an integer or a float of up to 64 bits")),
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

fn on_numbers<T: numbers::Summed>(
    command: &ArrayCommand,
    gpu: &Gpu,
    array: Array,
) -> Result<Outputs> {
    match command {
        ArrayCommand::Reduce(options) => numbers::reduce::<T>(options, gpu, array),
        ArrayCommand::Scan(options) => numbers::scan::<T>(options, gpu, array),
        ArrayCommand::Select(options) => numbers::select::<T>(options, gpu, array),
        ArrayCommand::Unique(options) => numbers::unique::<T>(options, gpu, array),
        _ => on_keys::<T>(command, gpu, array),
    }
}

fn on_keys<T: Key>(command: &ArrayCommand, gpu: &Gpu, array: Array) -> Result<Outputs> {
    match command {
        ArrayCommand::Sort(options) => keys::sort::<T>(options, gpu, array),
        ArrayCommand::Histogram(options) => keys::histogram::<T>(options, gpu, array),
        ArrayCommand::TopK(options) => keys::top_k::<T>(options, gpu, array),
        _ => unreachable!("the other commands take numbers"),
    }
}

/// Reads the items, unless the device would refuse the operation anyway.
fn read_for<T: Key>(gpu: &Gpu, operation: &impl Operation, array: Array) -> Result<Vec<T>> {
    gpu.scratch_size(operation)?;
    array.read()
}
