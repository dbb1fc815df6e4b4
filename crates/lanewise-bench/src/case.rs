//! Timing and checking contenders on one problem.

use crate::problem::Problem;
use crate::replay::Replay;
use anyhow::Result;
use lanewise::cudarc::driver::{DevicePtr, result};
use lanewise::{Buffer, Commands, Error, Gpu};
use rayon::prelude::*;
use std::time::{Duration, Instant};

pub const RUNS: usize = 11;
const MIN_TIME: Duration = Duration::from_millis(10);
/// Under Vulkan a card idles at a fraction of its clock, and speeds up only under steady load.
const WGPU_WAKING: Duration = Duration::from_millis(400);
const WGPU_WARM_UP: Duration = Duration::from_millis(70);
const CUDA_WARM_UP: Duration = Duration::from_millis(10);

/// A graph holds this many of a call that takes less than `SHORT_MS`, to share the cost of its launch.
const REPLAYED_CALLS: u32 = 8;
const SHORT_MS: f64 = 2.0;

/// The median time of a call on the GPU, in milliseconds.
#[derive(Clone, Copy)]
pub struct Times {
    /// Replayed from a graph, where that can be done.
    pub ms: f64,
    /// Called as it comes, if `ms` is of a replay.
    pub plain_ms: Option<f64>,
}

impl From<f64> for Times {
    fn from(ms: f64) -> Self {
        Self { ms, plain_ms: None }
    }
}

pub struct Buffers {
    pub inputs: [Buffer<u32>; 2],
    pub outputs: [Buffer<u32>; 2],
    pub offsets: Buffer<u32>,
    /// Room for two tallies.
    pub tally: Buffer<u32>,
}

pub type Record<'a> = dyn FnMut(&mut Commands, &mut Buffers) -> lanewise::Result<()> + Send + 'a;

/// One library's way to solve a problem.
pub struct Contender<'a> {
    pub name: String,
    pub record: Box<Record<'a>>,
    /// Whether it works on the outputs alone. They get the inputs before each run, untimed.
    pub in_place: bool,
}

impl<'a> Contender<'a> {
    pub fn new(
        name: String,
        record: impl FnMut(&mut Commands, &mut Buffers) -> lanewise::Result<()> + Send + 'a,
    ) -> Self {
        Self { name, record: Box::new(record), in_place: false }
    }
}

pub struct Case<'a> {
    gpu: &'a Gpu,
    pub problem: &'a Problem,
    pub buffers: Buffers,
    read_back: Vec<u32>,
    is_awake: bool,
}

impl<'a> Case<'a> {
    pub fn new(gpu: &'a Gpu, problem: &'a Problem) -> Result<Self> {
        // wgpu cannot bind an empty buffer, and the copy floor needs an output as large as the input.
        let room = problem.inputs[0].len().max(problem.output_words[0]);
        let upload = |words: &[u32]| gpu.upload(if words.is_empty() { &[0] } else { words });
        let buffers = Buffers {
            inputs: [upload(&problem.inputs[0])?, upload(&problem.inputs[1])?],
            outputs: [gpu.buffer(room)?, gpu.buffer(problem.output_words[1].max(1))?],
            offsets: upload(&problem.offsets)?,
            tally: gpu.buffer(6)?,
        };
        Ok(Self {
            gpu,
            problem,
            buffers,
            read_back: vec![0; room.max(problem.output_words[1])],
            is_awake: false,
        })
    }

    pub fn input_bytes(&self) -> usize {
        4 * self.problem.read_words
    }

    /// The time to read the inputs and write the outputs once, at the speed of a copy.
    pub fn floor_ms(&mut self) -> Result<f64> {
        let mut contender = Contender::new("copy".into(), |commands, buffers| {
            copy(commands, &buffers.inputs[0], &buffers.outputs[0])
        });
        // A long copy is slower in a graph than out of one.
        let Times { ms, plain_ms } = self.time(&mut contender)?;
        let copy_ms = ms.min(plain_ms.unwrap_or(ms));
        let written: usize = self.problem.expected.iter().map(|words| 4 * words.len()).sum();
        Ok(copy_ms * (self.input_bytes() + written) as f64
            / (8 * self.problem.inputs[0].len()) as f64)
    }

    pub fn time(&mut self, contender: &mut Contender) -> Result<Times> {
        let plain_ms = self.time_plain(contender)?;
        let Some(stream) = self.gpu.as_cuda() else { return Ok(plain_ms.into()) };
        let calls = if plain_ms < SHORT_MS { REPLAYED_CALLS } else { 1 };
        let captured = Replay::capture(stream, |commands| {
            (0..calls).try_for_each(|_| (contender.record)(commands, &mut self.buffers))
        });
        let Ok(replay) =
            captured.inspect_err(|error| eprintln!("{} is not replayed: {error}", contender.name))
        else {
            return Ok(plain_ms.into());
        };
        let runs = repeat(RUNS, || Ok(self.gpu.submit(|commands| replay.launch(commands))?))?;
        Ok(Times { ms: median(runs) * 1e3 / f64::from(calls), plain_ms: Some(plain_ms) })
    }

    fn time_plain(&mut self, contender: &mut Contender) -> Result<f64> {
        let is_awake = std::mem::replace(&mut self.is_awake, true);
        let on_wgpu = if is_awake { WGPU_WARM_UP } else { WGPU_WAKING };
        let warm_up = if self.gpu.as_cuda().is_some() { CUDA_WARM_UP } else { on_wgpu };
        self.run(contender)?;
        let start = Instant::now();
        while start.elapsed() < warm_up {
            self.run(contender)?;
        }
        let runs = repeat(RUNS, || self.run(contender))?;
        Ok(median(runs) * 1e3)
    }

    /// The milliseconds that each stage adds to those before it.
    pub fn time_stages(&mut self, mut stages: Vec<Contender>) -> Result<Vec<(String, f64)>> {
        let (mut times, mut before) = (Vec::new(), 0.0);
        for last in 0..stages.len() {
            let name = stages[last].name.clone();
            let mut front = Contender::new(name.clone(), |commands, buffers| {
                stages[..=last].iter_mut().try_for_each(|stage| (stage.record)(commands, buffers))
            });
            let ms = self.time(&mut front)?.ms;
            times.push((name, ms - std::mem::replace(&mut before, ms)));
        }
        Ok(times)
    }

    /// The CPU's median time for one of several calls in a row, in microseconds.
    pub fn time_recording(&mut self, contender: &mut Contender) -> Result<f64> {
        let mut times = Vec::new();
        self.gpu.submit(|commands| {
            (0..RUNS).try_for_each(|_| {
                let start = Instant::now();
                (contender.record)(commands, &mut self.buffers)?;
                times.push(start.elapsed());
                Ok(())
            })
        })?;
        Ok(median(times) * 1e6)
    }

    /// Runs once more, over outputs that hold something else, and compares them with the CPU's.
    pub fn verify(&mut self, contender: &mut Contender) -> Result<bool> {
        self.verify_first(contender, 2)
    }

    pub fn verify_first(&mut self, contender: &mut Contender, outputs: usize) -> Result<bool> {
        self.fill_outputs()?;
        self.run(contender)?;
        for (output, expected) in
            self.buffers.outputs.iter().zip(&self.problem.expected).take(outputs)
        {
            let found = &mut self.read_back[..expected.len()];
            self.gpu.download_into(output, found)?;
            if !found.par_chunks(1 << 16).zip(expected.par_chunks(1 << 16)).all(|(a, b)| a == b) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn fill_outputs(&self) -> Result<()> {
        let Buffers { inputs, outputs, .. } = &self.buffers;
        self.gpu.submit(|commands| {
            inputs.iter().zip(outputs).try_for_each(|(from, to)| copy(commands, from, to))
        })?;
        Ok(())
    }

    fn run(&mut self, contender: &mut Contender) -> Result<Duration> {
        if contender.in_place {
            self.fill_outputs()?;
        }
        Ok(self.gpu.submit(|commands| (contender.record)(commands, &mut self.buffers))?)
    }
}

/// Short runs are noisy, so they go on for a while.
pub fn repeat(min_runs: usize, mut run: impl FnMut() -> Result<Duration>) -> Result<Vec<Duration>> {
    let (start, mut times) = (Instant::now(), Vec::new());
    while times.len() < min_runs || start.elapsed() < MIN_TIME {
        times.push(run()?);
    }
    Ok(times)
}

pub fn median(mut times: Vec<Duration>) -> f64 {
    times.sort();
    times[times.len() / 2].as_secs_f64()
}

/// The backend's own copy, of as much as both buffers hold.
fn copy(commands: &mut Commands, from: &Buffer<u32>, to: &Buffer<u32>) -> lanewise::Result<()> {
    let bytes = 4 * from.len().min(to.len());
    let foreign = || Error::Foreign("copied");
    match commands {
        Commands::Wgpu(encoder) => {
            let (from, to) = from.as_wgpu().zip(to.as_wgpu()).ok_or_else(foreign)?;
            encoder.copy_buffer_to_buffer(from, 0, to, 0, bytes as u64);
            Ok(())
        }
        Commands::Wgpu30(encoder) => {
            let (from, to) = from.as_wgpu_30().zip(to.as_wgpu_30()).ok_or_else(foreign)?;
            encoder.copy_buffer_to_buffer(from, 0, to, 0, bytes as u64);
            Ok(())
        }
        Commands::Cuda(stream) => {
            let (from, to) = from.as_cuda().zip(to.as_cuda()).ok_or_else(foreign)?;
            let (from, to) = (from.device_ptr(stream).0, to.device_ptr(stream).0);
            // SAFETY: both allocations hold `bytes`, and only this stream uses them.
            unsafe { result::memcpy_dtod_async(to, from, bytes, stream.cu_stream()) }
                .map_err(|error| Error::Device(error.to_string().into()))
        }
        _ => Err(foreign()),
    }
}
