//! A kernel as source text, through CubeCL's compilers.

use super::marks::Marks;
use super::passes::{self, Language};
use super::{Identity, Kernel, KernelCache, Signature, text};
use crate::Result;
use crate::cube::*;
use cubecl::Compiler;
use serde::{Deserialize, Serialize};
use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// A kernel as source text.
#[derive(Serialize, Deserialize)]
pub(crate) struct Translation {
    pub source: String,
    pub signature: Signature,
    pub shared_bytes: usize,
}

#[cfg(wgpu)]
impl Translation {
    /// For WGSL, on a device with wgpu's feature for coherent buffers.
    pub fn made_coherent(self) -> Result<Self, String> {
        let source = text::with_coherent_buffers(&self.source, self.signature.bindings.len())?;
        Ok(Self { source, ..self })
    }
}

/// The kernel as WGSL for wgpu. A browser also needs `enable subgroups;` and
/// `diagnostic(off, subgroup_uniformity);` in front of a kernel planned for native waves.
#[cfg(wgpu)]
pub fn wgsl(kernel: &Kernel) -> Result<String> {
    KernelCache::NONE.wgsl(kernel)
}

#[cfg(wgpu)]
impl KernelCache {
    /// As [`wgsl`], but translates only what the folder does not have.
    pub fn wgsl(&self, kernel: &Kernel) -> Result<String> {
        kernel.whole_wgsl(to_wgsl(kernel, self)?.source)
    }
}

/// The kernel as CUDA C++.
#[cfg(feature = "cuda")]
pub fn cuda_source(kernel: &Kernel) -> Result<String> {
    Ok(to_cuda(kernel, &KernelCache::NONE)?.source)
}

#[cfg(wgpu)]
pub(crate) fn to_wgsl(kernel: &Kernel, cache: &KernelCache) -> Result<Translation> {
    translate(kernel, Language::Wgsl, cache, |definition, signature| {
        let compiled = cubecl_wgpu::WgslCompiler.compile(definition, &Default::default());
        let shader = compiled.map_err(|error| error.to_string())?;
        for (binding, access) in signature.bindings.iter_mut().zip(&shader.io) {
            binding.is_written = access.is_writable();
        }
        let source = text::with_writable_buffers(&shader.to_string(), signature.bindings.len())?;
        Ok((text::with_strong_exchanges(&source)?, shader.shared_memory_size))
    })
}

#[cfg(feature = "cuda")]
pub(crate) fn to_cuda(kernel: &Kernel, cache: &KernelCache) -> Result<Translation> {
    use cubecl_cpp::shared::{CompilationOptions, CppCompiler};
    kernel.refuse_linked()?;
    let mut options = CompilationOptions::default();
    options.supports_features.grid_constants = true;
    translate(kernel, Language::Cuda, cache, |definition, signature| {
        let compiled =
            CppCompiler::<cubecl_cpp::target::Cuda>::default().compile(definition, &options);
        let compiled = compiled.map_err(|error| error.to_string())?;
        let source = text::with_aliasing(&compiled.source, signature.bindings.len())?;
        let source = text::with_occupancy(&source, kernel.threads, kernel.occupancy)?;
        let source = text::with_stable_names(&text::with_plain_loops(&source)?);
        Ok((source, compiled.shared_memory_size))
    })
}

/// The kernel as CubeCL's own runtime takes it. [`to_wgsl`] has found its faults.
#[cfg(feature = "cubecl")]
pub(crate) fn to_definition(kernel: &Kernel) -> KernelDefinition {
    let mended = Expansion::new(kernel, Language::Wgsl).and_then(Expansion::mend);
    mended.expect("it has been translated before").0
}

/// A kernel's IR as its Rust gives it.
struct Expansion<'a> {
    kernel: &'a Kernel,
    language: Language,
    definition: KernelDefinition,
    signature: Signature,
    marks: Marks,
}

impl<'a> Expansion<'a> {
    fn new(kernel: &'a Kernel, language: Language) -> Result<Self, String> {
        let addresses =
            if language == Language::Cuda { AddressType::U64 } else { AddressType::U32 };
        let (definition, signature, marks) = kernel.define(addresses);
        definition.body.pop_errors().into_iter().next().map_or(Ok(()), Err)?;
        Ok(Self { kernel, language, definition, signature, marks })
    }

    fn mend(self) -> Result<(KernelDefinition, Signature), String> {
        passes::run(&self.definition, &self.marks, self.kernel, self.language)?;
        Ok((self.definition, self.signature))
    }
}

/// The library's own kernels are looked up before any work is done. One with a user's code is first
/// expanded, and known by its IR.
fn translate(
    kernel: &Kernel,
    language: Language,
    cache: &KernelCache,
    compile: impl FnOnce(KernelDefinition, &mut Signature) -> Result<(String, usize), String>,
) -> Result<Translation> {
    // CubeCL reports some kernels that it cannot translate by panicking.
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        let expand = || Expansion::new(kernel, language);
        let expansion = Identity::is_any_a_users(&kernel.key).then(expand).transpose()?;
        let expansion = RefCell::new(expansion);
        let key = || {
            let ir = expansion.borrow().as_ref().map(|own| own.definition.body.to_string());
            let (build, arithmetic) = (Identity::of_build(), kernel.arithmetic);
            format!(
                "{build} {language:?} {arithmetic:?} {} {}",
                kernel.own_key(),
                ir.unwrap_or_default()
            )
        };
        cache.value(key, || {
            let (definition, mut signature) = expansion.take().map_or_else(expand, Ok)?.mend()?;
            let (source, shared_bytes) = compile(definition, &mut signature)?;
            Ok(Translation { source, signature, shared_bytes })
        })
    }));
    let outcome = outcome.unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        Err(text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("CubeCL panicked").to_owned())
    });
    outcome.map_err(|message| kernel.failure(message))
}
