//! What the `lanewise` command shares with the benchmark.

#[allow(missing_docs, reason = "CubeCL generates undocumented twins")]
pub mod materials;
