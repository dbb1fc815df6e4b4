//! PyTorch, which has the top-k that CUB lacks, in a process of its own.

use crate::case::RUNS;
use anyhow::{Context as _, Result, ensure};
use std::io::Write;
use std::process::{Command, Stdio};

/// The peer's name, and its median time in milliseconds.
pub fn time_top_k(keys: &[u32], k: usize, row_len: usize) -> Result<(String, f64)> {
    let mut python = Command::new("python3")
        .args(["-c", include_str!("top_k.py")])
        .args([k.min(row_len), row_len, RUNS].map(|number| number.to_string()))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let sent = python.stdin.take().expect("it is piped").write_all(bytemuck::cast_slice(keys));
    let output = python.wait_with_output()?;
    ensure!(sent.is_ok() && output.status.success(), "it needs python3 with PyTorch for CUDA");
    let text = String::from_utf8(output.stdout)?;
    let (version, ms) = text.trim().split_once(' ').context("it printed no time")?;
    Ok((format!("PyTorch {version}"), ms.parse()?))
}
