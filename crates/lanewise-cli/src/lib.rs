//! What the `lanewise` command shares with the benchmark.

#![allow(missing_docs, reason = "nothing else uses it, and CubeCL generates undocumented twins")]

pub mod maps;
pub mod materials;
pub mod npy;
