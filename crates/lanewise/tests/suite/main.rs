//! Every test that needs a device or a compiler, in one binary.
//!
//! `LANEWISE_DEVICE` picks the device. With none, the tests fail and say what to install.

mod bin;
mod bitonic;
mod classify;
mod collectives;
mod compact;
mod compilers;
mod errors;
mod frames;
mod graphs;
mod harness;
mod kernels;
mod operators;
mod plans;
mod reduce;
mod scan;
mod select;
mod sort;
mod teams;
mod tiles;
