//! From a `#[cube]` function to source text. Only this module touches CubeCL's IR and compilers.
//!
//! CubeCL is the compiler. Its reading of a user's code differs from Rust's, and trusts it. So our
//! `cube` attribute mends the syntax, with the help of [`support`], and [`passes`] mend the IR.

mod arithmetic;
#[cfg(all(test, wgpu, feature = "cuda"))]
mod assumptions;
mod cache;
mod identity;
mod kernel;
pub(crate) mod linked;
pub(crate) mod marks;
mod passes;
#[allow(missing_docs, reason = "only generated code calls it")]
pub mod support;
mod text;
pub(crate) mod translate;
mod values;

pub use arithmetic::Arithmetic;
pub use cache::KernelCache;
pub(crate) use identity::Identity;
pub use kernel::Kernel;
pub(crate) use kernel::{Binding, Builder, Scalar, Signature};
#[cfg(feature = "cubecl")]
pub(crate) use values::launched_threads;
pub(crate) use values::{snapshot, twin};
