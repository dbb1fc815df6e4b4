//! From a `#[cube]` function to source text.
//!
//! CubeCL is the compiler. Its reading of a user's code differs from Rust's, and trusts it. So our
//! `cube` attribute mends the syntax, with the help of [`support`], and [`passes`] mend the IR.

mod cache;
mod identity;
pub(crate) mod marks;
mod passes;
#[allow(missing_docs, reason = "only generated code calls it")]
pub mod support;
mod text;
pub(crate) mod translate;

pub use cache::KernelCache;
pub(crate) use identity::Identity;
