//! A kernel as source text, through CubeCL's compilers.

use super::passes::{self, Language};
use super::text;
use crate::cube::*;
use crate::plan::{Capabilities, Kernel, Signature};
use crate::{Error, Result};
use cubecl::Compiler;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// A kernel as source text.
pub(crate) struct Translation {
    pub source: String,
    pub signature: Signature,
    pub shared_bytes: usize,
}

impl Translation {
    pub fn check(self, capabilities: &Capabilities) -> Result<Self> {
        let limit = capabilities.shared_bytes.into();
        Error::check_limit("the shared memory of a group", self.shared_bytes as u64, limit)?;
        let buffers = self.signature.bindings.len() as u64;
        Error::check_limit(
            "the number of buffers in a kernel",
            buffers,
            capabilities.bindings.into(),
        )?;
        Ok(self)
    }

    /// For WGSL, on a device with wgpu's feature for coherent buffers.
    #[cfg(wgpu)]
    pub fn made_coherent(self) -> Result<Self, String> {
        let source = text::with_coherent_buffers(&self.source, self.signature.bindings.len())?;
        Ok(Self { source, ..self })
    }
}

/// The kernel as WGSL for wgpu. A browser also needs `enable subgroups;` and
/// `diagnostic(off, subgroup_uniformity);` in front of a kernel planned for native waves.
#[cfg(wgpu)]
pub fn wgsl(kernel: &Kernel) -> Result<String> {
    Ok(to_wgsl(kernel)?.source)
}

/// The kernel as CUDA C++.
#[cfg(feature = "cuda")]
pub fn cuda_source(kernel: &Kernel) -> Result<String> {
    Ok(to_cuda(kernel)?.source)
}

#[cfg(wgpu)]
pub(crate) fn to_wgsl(kernel: &Kernel) -> Result<Translation> {
    translate(kernel, Language::Wgsl, |definition, signature| {
        let compiled = cubecl_wgpu::WgslCompiler.compile(definition, &Default::default());
        let shader = compiled.map_err(|error| error.to_string())?;
        for (binding, access) in signature.bindings.iter_mut().zip(&shader.io) {
            binding.is_written = access.is_writable();
        }
        let source = text::with_writable_buffers(&shader.to_string(), signature.bindings.len())?;
        Ok((source, shader.shared_memory_size))
    })
}

#[cfg(feature = "cuda")]
pub(crate) fn to_cuda(kernel: &Kernel) -> Result<Translation> {
    use cubecl_cpp::shared::{CompilationOptions, CppCompiler};
    let mut options = CompilationOptions::default();
    options.supports_features.grid_constants = true;
    translate(kernel, Language::Cuda, |definition, signature| {
        let compiled =
            CppCompiler::<cubecl_cpp::target::Cuda>::default().compile(definition, &options);
        let compiled = compiled.map_err(|error| error.to_string())?;
        let source = text::with_aliasing(&compiled.source, signature.bindings.len())?;
        let source = text::with_occupancy(&source, kernel.threads, kernel.resident)?;
        Ok((text::with_plain_loops(&source)?, compiled.shared_memory_size))
    })
}

/// The kernel as CubeCL's own runtime takes it. [`to_wgsl`] has found its faults.
#[cfg(feature = "cubecl")]
pub(crate) fn to_definition(kernel: &Kernel) -> KernelDefinition {
    define(kernel, Language::Wgsl).expect("it has been translated before").0
}

fn define(kernel: &Kernel, language: Language) -> Result<(KernelDefinition, Signature), String> {
    let addresses = if language == Language::Cuda { AddressType::U64 } else { AddressType::U32 };
    let (definition, signature, marks) = kernel.define(addresses);
    definition.body.pop_errors().into_iter().next().map_or(Ok(()), Err)?;
    passes::run(&definition, &marks, kernel, language)?;
    Ok((definition, signature))
}

/// CubeCL reports some kernels that it cannot translate by panicking.
fn translate(
    kernel: &Kernel,
    language: Language,
    compile: impl FnOnce(KernelDefinition, &mut Signature) -> Result<(String, usize), String>,
) -> Result<Translation> {
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        let (definition, mut signature) = define(kernel, language)?;
        let (source, shared_bytes) = compile(definition, &mut signature)?;
        Ok(Translation { source, signature, shared_bytes })
    }));
    let outcome = outcome.unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        Err(text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("CubeCL panicked").to_owned())
    });
    outcome.map_err(|message| kernel.failure(message))
}
