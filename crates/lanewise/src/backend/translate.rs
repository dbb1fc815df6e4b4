//! All contact with CubeCL's compilers.

use super::passes;
use crate::cube::*;
use crate::plan::{Capabilities, Kernel, Signature};
use crate::{Error, Result};
use cubecl::Compiler;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// A kernel as source text.
pub(super) struct Translation {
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
pub(super) fn to_wgsl(kernel: &Kernel) -> Result<Translation> {
    translate(kernel, AddressType::U32, |definition, signature| {
        let shader = cubecl_wgpu::WgslCompiler.compile(definition, &Default::default())?;
        for (binding, access) in signature.bindings.iter_mut().zip(&shader.io) {
            binding.is_written = access.is_writable();
        }
        // In a browser CubeCL makes inputs read-only, but one buffer cannot be bound both ways.
        let source = shader.to_string().replace("<storage, read> v", "<storage, read_write> v");
        Ok((source, shader.shared_memory_size))
    })
}

#[cfg(feature = "cuda")]
pub(super) fn to_cuda(kernel: &Kernel) -> Result<Translation> {
    use cubecl_cpp::shared::{CompilationOptions, CppCompiler};
    let mut options = CompilationOptions::default();
    options.supports_features.grid_constants = true;
    translate(kernel, AddressType::U64, |definition, _| {
        passes::mend_bool_comparisons(&definition);
        if kernel.is_untrusted {
            passes::clamp_indices(&definition);
        }
        let compiled =
            CppCompiler::<cubecl_cpp::target::Cuda>::default().compile(definition, &options)?;
        // CubeCL promises that no two pointers alias, which two views of one buffer would break.
        // It also has no way to say how many groups should be resident.
        let mut source = with_plain_loops(&compiled.source.replace("__restrict__", ""));
        if let Kernel { threads, resident: 1.., .. } = kernel {
            let bounds = format!("__launch_bounds__({threads}");
            source = source.replace(&bounds, &format!("{bounds}, {}", kernel.resident));
        }
        Ok((source, compiled.shared_memory_size))
    })
}

/// CubeCL makes a lambda of each loop's condition, which can leave what it reads in local memory.
#[cfg(feature = "cuda")]
fn with_plain_loops(source: &str) -> String {
    let unwrap = |piece: &str| match piece
        .strip_suffix(LAMBDA_END)
        .and_then(|head| head.rsplit_once("return "))
    {
        Some((head, condition)) => format!("{head}if (!{condition}) break;"),
        None => piece.into(),
    };
    const LAMBDA_END: &str = ";\n}()) {";
    source.replace("while([&]{", "while(true) {").split_inclusive(LAMBDA_END).map(unwrap).collect()
}

/// CubeCL reports some kernels that it cannot translate by panicking.
fn translate(
    kernel: &Kernel,
    addresses: AddressType,
    compile: impl FnOnce(
        KernelDefinition,
        &mut Signature,
    ) -> Result<(String, usize), cubecl::CompilationError>,
) -> Result<Translation> {
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        let (definition, mut signature) = kernel.define(addresses);
        let refusals = definition.body.pop_errors();
        if let Some(refusal) = refusals.into_iter().next() {
            return Err(refusal);
        }
        passes::mend_remainders(&definition);
        let (source, shared_bytes) =
            compile(definition, &mut signature).map_err(|error| error.to_string())?;
        Ok(Translation { source, signature, shared_bytes })
    }));
    let outcome = outcome.unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        Err(text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("CubeCL panicked").to_owned())
    });
    outcome.map_err(|message| Error::Compile { kernel: kernel.name(), message })
}
