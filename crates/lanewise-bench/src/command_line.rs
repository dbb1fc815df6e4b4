//! The `lanewise` command from start to exit, beside its files and the same call on slices.

use crate::case::median;
use crate::primitives::Primitive;
use crate::problem::Problem;
use crate::rows::Kind;
use crate::sorts::{Form, Sorting};
use anyhow::{Result, ensure};
use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

const RUNS: usize = 3;

pub struct CommandTiming {
    pub ms: f64,
    /// To read and write as many bytes.
    pub files_ms: f64,
    pub verified: bool,
}

/// The command that writes a row's first output to `out`, if there is one.
pub fn line(kind: Kind) -> Option<String> {
    let line = match kind {
        Kind::Reduce => "reduce".into(),
        Kind::Scan => "scan".into(),
        Kind::Select => "select --flags flags".into(),
        Kind::Sort(Sorting { key_bytes: 4, form: Form::Keys, bits: None }) => "sort".into(),
        Kind::Primitive(Primitive::SegmentedSort(_)) => "sort --segments offsets".into(),
        Kind::Primitive(Primitive::SegmentedReduce(_)) => "reduce --segments offsets".into(),
        Kind::Primitive(Primitive::SegmentedScan(_)) => "scan --segments offsets".into(),
        Kind::Primitive(Primitive::Unique(_)) => "unique".into(),
        Kind::Primitive(Primitive::Encode(_)) => "unique --counts second".into(),
        Kind::Primitive(Primitive::Histogram { bins, is_even: true }) => {
            format!("histogram --bins {bins} --range 0..{}", 1u64 << 32)
        }
        Kind::Primitive(Primitive::TopK { k, row_len: None }) => format!("top-k -k {k}"),
        _ => return None,
    };
    Some(line + " in -o out")
}

pub fn time(program: &Path, device: &str, line: &str, problem: &Problem) -> Result<CommandTiming> {
    let folder = tempfile::tempdir()?;
    let (path, items) = (|name| folder.path().join(name), &problem.inputs[0]);
    match line.starts_with("top-k") {
        true => npyz::to_file_1d(path("in"), items.iter().map(|&item| item as i32))?,
        false => npyz::to_file_1d(path("in"), items.iter().copied())?,
    }
    npyz::to_file_1d(path("flags"), items.iter().map(|item| item % 2 == 1))?;
    npyz::to_file_1d(path("offsets"), problem.offsets.iter().copied())?;

    let mut command = Command::new(std::path::absolute(program)?);
    command.args(line.split(' ')).args(["--device", device]).current_dir(&folder);
    let mut run = || {
        let (start, output) = (Instant::now(), command.output()?);
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Ok(start.elapsed())
    };
    // The first run fills the caches of compiled kernels.
    run()?;
    let ms = median((0..RUNS).map(|_| run()).collect::<Result<_>>()?) * 1e3;

    let (written, start) = (fs::read(path("out"))?, Instant::now());
    fs::read(path("in")).and_then(|_| fs::write(path("copy"), &written))?;
    let files_ms = start.elapsed().as_secs_f64() * 1e3;
    let found = npyz::NpyFile::new(&written[..])?;
    let expected = &problem.expected[0];
    let verified =
        found.len() == expected.len() as u64 && written.ends_with(bytemuck::cast_slice(expected));
    Ok(CommandTiming { ms, files_ms, verified })
}
