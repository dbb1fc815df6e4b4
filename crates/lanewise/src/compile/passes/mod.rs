//! Changes to a kernel's IR before CubeCL compiles it, and the checks that refuse a user's code.

mod bounds;
mod casts;
mod floats;
mod integers;
mod ir;
mod narrow;
mod refusals;
mod shared;
mod simplifications;
mod uniformity;

use super::marks::Marks;
use crate::compile::Kernel;
use crate::cube::*;
use ir::Code;
pub(super) use ir::number_type;

/// The language that a kernel is about to be written in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Language {
    #[cfg_attr(not(wgpu), allow(dead_code))]
    Wgsl,
    #[cfg_attr(not(feature = "cuda"), allow(dead_code))]
    Cuda,
}

/// Gives the place and the reason if the kernel is refused.
pub(super) fn run(
    definition: &KernelDefinition,
    marks: &Marks,
    kernel: &Kernel,
    language: Language,
) -> Result<(), String> {
    let code = Code { definition, marks };
    refusals::check(&code, kernel.arithmetic, language)?;
    uniformity::check(&code)?;

    bounds::split_copies(&code)?;
    narrow::widen_arithmetic(&code);
    floats::hide_first_operands(&code, language);
    code.rewrite(|step| {
        casts::lower(step, language)
            .or_else(|| integers::lower(step, language))
            .or_else(|| floats::lower(step, language))
    });
    shared::zero(&code, kernel.threads);
    bounds::hold(&code);
    simplifications::avoid(&code, language);
    if language == Language::Wgsl {
        narrow::widen_types(&code);
    }
    Ok(())
}
