//! Times Lanewise beside CUB on CUDA and beside lampshade on wgpu, and checks every result.

mod case;
mod collectives;
mod command_line;
mod cub;
mod data;
mod example;
mod exported;
mod heavy;
mod lampshade;
mod materials;
mod paths;
mod plot;
mod primitives;
mod problem;
mod replay;
mod report;
mod rows;
mod slices;
mod sorts;
mod torch;
mod tuning;

use anyhow::{Result, ensure};
use case::{Case, Contender, Times};
use clap::Parser;
use cub::Cub;
use data::Data;
use lanewise::{Error, Gpu};
use primitives::Primitive;
use rayon::prelude::*;
use report::{Measured, Report};
use rows::{Kind, ROWS, Row, WGPU_ALLOWANCE};
use std::fs::File;
use std::path::PathBuf;
use tuning::Tuning;

/// Times Lanewise beside CUB on CUDA and beside lampshade on wgpu, and checks every result.
#[derive(Parser)]
struct Options {
    /// The devices to time [default: the first CUDA device and the first wgpu device]
    #[arg(long, env = "LANEWISE_DEVICE", value_delimiter = ',')]
    device: Vec<String>,
    /// The rows to time. A name that ends in * stands for all that start so [default: all]
    #[arg(long, value_delimiter = ',', value_parser = parse_row)]
    rows: Vec<String>,
    /// Numbers of items, such as 100003 or 2^20
    #[arg(long, value_delimiter = ',', value_parser = parse_size, default_value = "2^16,2^20,2^22,2^24,2^26,2^28")]
    sizes: Vec<usize>,
    /// The distributions of the items
    #[arg(long, value_delimiter = ',', default_value = "uniform")]
    data: Vec<Data>,
    /// Shapes to time in place of the tuned one, each as THREADSxITEMSxRESIDENTxGROUPSxPREFETCH.
    /// For a sort, /BUCKET_SHAPE/CHILD_BITSxMERGEDxSAMPLES may follow, and then /front to sample badly
    #[arg(long, value_delimiter = ',')]
    shapes: Vec<Tuning>,
    /// Also gives the time that each stage of an operation adds
    #[arg(long)]
    stages: bool,
    /// Times the calls on host slices instead, beside their transfers and kernels
    #[arg(long, conflicts_with = "shapes")]
    slices: bool,
    /// With --slices, also times this build of the `lanewise` command
    #[arg(long, requires = "slices", value_name = "PROGRAM")]
    command_line: Option<PathBuf>,
    /// Times the first sort of a slice on each device instead, which compiles its kernels
    #[arg(long, conflicts_with_all = ["shapes", "slices"])]
    first_sort: bool,
    /// A map of material IDs, as a PNG or NumPy file, on which the rows for materials also run
    #[arg(long, value_name = "FILE", conflicts_with_all = ["slices", "first_sort"])]
    map: Option<PathBuf>,
    /// Seeds the inputs
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Also writes the results to this file
    #[arg(long)]
    json: Option<PathBuf>,
    /// Times nothing, and draws sort-u32 from the file that --json names into this SVG file
    #[arg(long, requires = "json")]
    plot: Option<PathBuf>,
    /// The commit to name in the JSON [default: asks git]
    #[arg(long)]
    commit: Option<String>,
    /// Where CUB's harness is built and kept
    #[arg(long, default_value = "target/cub")]
    cub_folder: PathBuf,
    /// The folder that holds the headers of CUB, Thrust and libcu++
    #[arg(long, default_value = "target/tools/cccl/cuda/cccl/headers/include")]
    cub_headers: PathBuf,
}

fn names_row(pattern: &str, name: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == name, |start| name.starts_with(start))
}

fn parse_row(pattern: &str) -> Result<String> {
    let names =
        Vec::from_iter(ROWS.iter().map(|row| row.name).chain(materials::ROWS).chain(paths::ROWS));
    ensure!(names.iter().any(|name| names_row(pattern, name)), "the rows are {}", names.join(", "));
    Ok(pattern.into())
}

fn parse_size(text: &str) -> Result<usize> {
    let size = match text.strip_prefix("2^") {
        Some(exponent) => 1u32.unbounded_shl(exponent.parse()?),
        None => text.parse()?,
    };
    ensure!(size > 0, "a size is from 1 to 2^32 - 1");
    Ok(size as usize)
}

fn main() -> Result<()> {
    let options = Options::parse();
    if let Some((json, svg)) = options.json.as_ref().zip(options.plot.as_ref()) {
        return plot::draw(json, svg);
    }
    let map = options
        .map
        .as_ref()
        .map(|path| lanewise_cli::maps::read(path, |_, _| Ok(())))
        .transpose()?;
    let gpus: Vec<Gpu> = match options.device.is_empty() {
        true => {
            ["cuda", "wgpu"].into_iter().filter_map(|name| Gpu::open_named(name).ok()).collect()
        }
        false => {
            options.device.iter().map(|name| Gpu::open_named(name)).collect::<Result<_, _>>()?
        }
    };
    let gpus = if gpus.is_empty() { vec![Gpu::open()?] } else { gpus };
    if options.first_sort {
        return gpus
            .iter()
            .try_for_each(|gpu| slices::time_first_sort(gpu, options.sizes[0], options.seed));
    }
    let device = gpus.iter().map(Gpu::name).collect::<Vec<_>>().join(", ");
    println!("{device}\n{}", report::HEADING);

    let mut rows = Vec::new();
    for gpu in &gpus {
        let load = |stream: &std::sync::Arc<lanewise::cudarc::driver::CudaStream>| {
            Cub::load(
                &options.cub_folder,
                &options.cub_headers,
                stream.context().compute_capability()?,
            )
        };
        let cub = gpu.as_cuda().filter(|_| !options.slices).map(load).transpose()?;
        let is_wanted = |name: &str| {
            options.rows.is_empty() || options.rows.iter().any(|row| names_row(row, name))
        };
        let report = |measured: Vec<Measured>| {
            measured.into_iter().inspect(|measured| println!("{measured}"))
        };
        for row in ROWS.iter().filter(|row| is_wanted(row.name)) {
            for &data in row.data(&options.data) {
                for &n in options.sizes.iter().filter(|&&n| row.runs_at(gpu, n, data)) {
                    let measured = match options.slices {
                        true => measure_slices(gpu, row, data, n, &options)?,
                        false => measure(gpu, cub.as_ref(), row, data, n, &options, &rows)?,
                    };
                    rows.extend(report(measured));
                }
            }
        }
        for name in materials::ROWS.into_iter().filter(|name| is_wanted(name) && !options.slices) {
            let _turn = take_turn()?;
            rows.extend(report(materials::measure(
                gpu,
                cub.as_ref(),
                name,
                options.seed,
                map.as_ref(),
            )?));
        }
        for name in paths::ROWS.into_iter().filter(|name| is_wanted(name) && !options.slices) {
            let _turn = take_turn()?;
            rows.extend(report(paths::measure(gpu, name)?));
        }
    }

    let all_right = rows.iter().all(|row| row.verified);
    if let Some(path) = &options.json {
        let commit = options.commit.map_or_else(current_commit, Ok)?;
        std::fs::write(
            path,
            serde_json::to_string_pretty(&Report { commit, device, rows })? + "\n",
        )?;
    }
    ensure!(all_right, "a result was wrong");
    Ok(())
}

/// Benchmarks that run at once compile and make their inputs side by side, but use the GPU in turn.
fn take_turn() -> Result<File> {
    let turn = File::open(std::env::current_exe()?)?;
    turn.lock()?;
    Ok(turn)
}

fn current_commit() -> Result<String> {
    let output =
        std::process::Command::new("git").args(["describe", "--always", "--dirty"]).output()?;
    ensure!(output.status.success(), "this is no git checkout: give --commit");
    Ok(String::from_utf8(output.stdout)?.trim().into())
}

/// A result for each shape that the device can run.
fn measure(
    gpu: &Gpu,
    cub: Option<&Cub>,
    row: &Row,
    data: Data,
    n: usize,
    options: &Options,
    earlier: &[Measured],
) -> Result<Vec<Measured>> {
    let tunings =
        if options.shapes.is_empty() { &[Tuning::default()] } else { &options.shapes[..] };
    let mut runnable = Vec::new();
    for (tuning, ready) in tunings
        .par_iter()
        .map(|tuning| (tuning, row.ready(gpu, n, data, tuning)))
        .collect::<Vec<_>>()
    {
        match ready {
            Err(error) if matches!(error.downcast_ref(), Some(Error::Limit { .. })) => {
                eprintln!("{} of {n} is left out: {error}", row.name);
            }
            ready => runnable.push((tuning, ready?)),
        }
    }
    if runnable.is_empty() {
        return Ok(Vec::new());
    }

    let is_cuda = cub.is_some();
    let (problem, _turn) = (row.problem(data, options.seed, n, gpu), take_turn()?);
    let mut case = Case::new(gpu, &problem)?;
    let floor_ms = case.floor_ms()?;
    let peer = match (row.kind, cub) {
        (Kind::Primitive(_), None) => {
            let is_same = |other: &&Measured| {
                (&*other.name, &*other.backend, other.n, &other.data)
                    == (row.name, "cuda", n, &data.name())
            };
            let on_cuda =
                earlier.iter().filter(is_same).map(|other| other.ms).min_by(f64::total_cmp);
            on_cuda.map(|ms| {
                (format!("{WGPU_ALLOWANCE} times the time on CUDA"), (WGPU_ALLOWANCE * ms).into())
            })
        }
        (Kind::Primitive(Primitive::TopK { k, row_len }), Some(_)) => {
            let timed = torch::time_top_k(&case.problem.inputs[0], k, row_len.unwrap_or(n));
            timed
                .inspect_err(|error| {
                    eprintln!("PyTorch has no time for {} of {n}: {error}", row.name)
                })
                .ok()
                .map(|(name, ms)| (name, ms.into()))
        }
        _ => fastest_peer(gpu, cub, row, data, n, &mut case)?,
    };
    let headroom = peer.as_ref().map_or(0.0, |(_, times)| times.ms / floor_ms);

    let mut results = Vec::new();
    for (tuning, ready) in runnable {
        let mut lanewise = Contender::new("Lanewise".into(), ready.record);
        let Times { ms, plain_ms } = match (case.time(&mut lanewise)?, &peer) {
            // Beside a peer that cannot be replayed, Lanewise is not either.
            (Times { plain_ms: Some(ms), .. }, Some((_, Times { plain_ms: None, .. }))) => {
                ms.into()
            }
            (times, _) => times,
        };
        let measured = Measured {
            name: row.name.into(),
            backend: backend(gpu).into(),
            n,
            data: data.name(),
            ms,
            plain_ms,
            peer: peer.as_ref().map(|(name, _)| name.clone()),
            peer_ms: peer.as_ref().map(|(_, times)| times.ms),
            peer_plain_ms: peer.as_ref().and_then(|(_, times)| times.plain_ms),
            floor_ms,
            verified: case.verify(&mut lanewise)?,
            target: row.target(is_cuda, n, data, headroom),
            scratch_share: ready.scratch_bytes as f64 / case.input_bytes() as f64,
            record_us: case.time_recording(&mut lanewise)?,
            shape: tuning.name.clone(),
            stages: if options.stages { case.time_stages(ready.stages)? } else { Vec::new() },
        };
        results.push(measured);
    }
    Ok(results)
}

/// The name and the time of the fastest peer that runs on the case's own buffers.
fn fastest_peer(
    gpu: &Gpu,
    cub: Option<&Cub>,
    row: &Row,
    data: Data,
    n: usize,
    case: &mut Case,
) -> Result<Option<(String, Times)>> {
    let peers = match (row.own_peer(gpu, n, data), cub) {
        (Some((name, peer)), _) => vec![Contender::new(name.into(), peer?.record)],
        (None, Some(cub)) => cub.contenders(gpu, &row.peer_name(data), n, &case.buffers)?,
        (None, None) => {
            let beside = lampshade::open_beside(gpu)?;
            let Some(peer) = lampshade::contender_for(&beside, row, n) else { return Ok(None) };
            return Ok(fastest_of(vec![peer], row, n, &mut Case::new(&beside, case.problem)?));
        }
    };
    Ok(fastest_of(peers, row, n, case))
}

fn fastest_of(
    peers: Vec<Contender>,
    row: &Row,
    n: usize,
    case: &mut Case,
) -> Option<(String, Times)> {
    let timed = peers.into_iter().filter_map(|mut peer| match time_peer(case, &mut peer) {
        Ok(Times { ms, plain_ms }) => Some((
            peer.name,
            Times { ms: row.allowance(ms), plain_ms: plain_ms.map(|ms| row.allowance(ms)) },
        )),
        Err(error) => {
            eprintln!("{} has no time for {} of {n}: {error}", peer.name, row.name);
            None
        }
    });
    timed.min_by(|one, other| one.1.ms.total_cmp(&other.1.ms))
}

fn measure_slices(
    gpu: &Gpu,
    row: &Row,
    data: Data,
    n: usize,
    options: &Options,
) -> Result<Vec<Measured>> {
    let (problem, _turn) = (row.problem(data, options.seed, n, gpu), take_turn()?);
    let Some(call) = slices::time(gpu, row.kind, data, &problem)? else { return Ok(Vec::new()) };
    let measured = |ms, peer: &str, floor_ms, work_ms: f64, verified| Measured {
        name: row.name.into(),
        backend: backend(gpu).into(),
        n,
        data: data.name(),
        ms,
        peer: Some(peer.into()),
        peer_ms: Some(floor_ms + work_ms),
        floor_ms,
        verified,
        target: 0.8,
        ..Default::default()
    };
    let peer = "transfers and kernels";
    let mut results =
        vec![measured(call.ms, peer, call.transfers_ms, call.kernels_ms, call.verified)];
    if let Some((program, line)) = options.command_line.as_ref().zip(command_line::line(row.kind)) {
        let run = command_line::time(program, gpu.name(), &line, &problem)?;
        let run =
            measured(run.ms, "files and the call on slices", run.files_ms, call.ms, run.verified);
        results.push(Measured { name: format!("{} command", row.name), ..run });
    }
    Ok(results)
}

fn backend(gpu: &Gpu) -> &'static str {
    if gpu.as_cuda().is_some() { "cuda" } else { "wgpu" }
}

fn time_peer(case: &mut Case, peer: &mut Contender) -> Result<Times> {
    let times = case.time(peer)?;
    ensure!(case.verify_first(peer, case.problem.peer_outputs)?, "its result is wrong");
    Ok(times)
}
