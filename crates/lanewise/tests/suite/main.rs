//! Every test that needs a device or a compiler, in one binary.
//!
//! `LANEWISE_DEVICE` picks the device. With none, the tests fail and say what to install.

mod atomics;
mod bin;
mod bitonic;
mod cache;
mod chromium;
mod classify;
#[cfg(feature = "cubecl")]
mod client;
mod collectives;
mod compact;
#[cfg(feature = "export")]
mod compilers;
mod differential;
mod endurance;
mod engines;
mod errors;
#[cfg(feature = "export")]
mod export;
mod frames;
mod graphs;
mod harness;
mod histogram;
mod kernels;
mod language;
mod layers;
#[cfg(feature = "glam")]
mod math;
mod matrix;
mod merges;
mod mistakes;
mod monotone;
mod nodes;
mod numpy;
#[cfg(all(feature = "wgpu-30", feature = "wgpu-31"))]
mod older_wgpu;
mod operators;
mod parameters;
mod plans;
mod reduce;
mod refusals;
mod runs;
mod scan;
mod segments;
mod select;
mod semantics;
mod sort;
mod soundness;
mod streams;
mod teams;
mod tiles;
mod top_k;
