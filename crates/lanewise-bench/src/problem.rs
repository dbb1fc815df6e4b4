//! A row's inputs and right answer, and Lanewise made ready for them.

use crate::case::{Buffers, Contender, Record};
use anyhow::Result;
use lanewise::plan::Operation;
use lanewise::prelude::*;
use lanewise::{Buffer, Input, Output, Prepared};

/// A row's inputs and the right outputs, as words.
pub struct Problem {
    pub inputs: [Vec<u32>; 2],
    /// The words that each output starts with.
    pub expected: [Vec<u32>; 2],
    pub output_words: [usize; 2],
    /// Those of segments or runs, or the edges of bins.
    pub offsets: Vec<u32>,
    /// The words that Lanewise must read.
    pub read_words: usize,
    /// How many of the outputs the peer lays out as Lanewise does.
    pub peer_outputs: usize,
}

impl Problem {
    pub fn new(inputs: [Vec<u32>; 2], expected: [Vec<u32>; 2], output_words: [usize; 2]) -> Self {
        let read_words = inputs[0].len() + inputs[1].len();
        Self { inputs, expected, output_words, offsets: Vec::new(), read_words, peer_outputs: 2 }
    }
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

pub fn reading<T>(buffer: &Buffer<u32>) -> Input<'_, T> {
    Input::from(buffer).cast()
}

pub fn writing<T>(buffer: &mut Buffer<u32>) -> Output<'_, T> {
    Output::from(buffer).cast()
}

pub fn ready<Op: Operation + 'static>(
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
    // SAFETY: `Case::time_stages` runs them in order from the first, on buffers that nothing else writes.
    let stages = unsafe { prepared.stages_unchecked() };
    Ok(Ready {
        stages: stages.into_iter().map(stage).collect(),
        record: Box::new(move |commands, buffers| record(&prepared, commands, buffers)),
        scratch_bytes,
    })
}
