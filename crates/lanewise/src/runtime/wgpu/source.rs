//! A kernel's WGSL in the form that wgpu takes soonest.

use super::wgpu::ShaderSource;
use crate::compile::KernelCache;

/// Parsing would be most of a start with a warm cache, so the cache also keeps naga's module.
#[cfg(not(target_family = "wasm"))]
pub(super) fn shader_source(
    wgsl: String,
    cache: &KernelCache,
) -> Result<ShaderSource<'static>, String> {
    use super::super::{VERSION, parse_str};
    let key = || format!("{} naga {VERSION} {wgsl}", crate::compile::Identity::of_build());
    let module =
        cache.value(key, || parse_str(&wgsl).map_err(|error| error.emit_to_string(&wgsl)))?;
    Ok(ShaderSource::Naga(std::borrow::Cow::Owned(module)))
}

/// A browser parses for itself.
#[cfg(target_family = "wasm")]
pub(super) fn shader_source(
    wgsl: String,
    _: &KernelCache,
) -> Result<ShaderSource<'static>, String> {
    Ok(ShaderSource::Wgsl(wgsl.into()))
}
