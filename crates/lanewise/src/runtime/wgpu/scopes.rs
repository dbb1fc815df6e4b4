//! Catching the errors for which wgpu would otherwise panic.

use super::wgpu;
use wgpu::ErrorFilter::{Internal, OutOfMemory, Validation};

/// Runs `work` at once. The future gives the first error that it caused.
pub(super) fn watched<T, F: FnOnce() -> T>(
    device: &wgpu::Device,
    work: F,
) -> (T, std::pin::Pin<Box<dyn Future<Output = Option<wgpu::Error>> + Send>>) {
    let scopes = [Validation, Internal, OutOfMemory].map(|filter| device.push_error_scope(filter));
    let value = work();
    let errors = Vec::from_iter(scopes.into_iter().rev().map(wgpu::ErrorScopeGuard::pop));
    let first = async {
        for error in errors {
            if let Some(error) = error.await {
                return Some(error);
            }
        }
        None
    };
    (value, Box::pin(first))
}

/// As [`watched`], with no wait. A browser tells of errors only later, so there they go to the
/// caller's own error scope.
pub(super) fn catching<T>(
    device: &wgpu::Device,
    work: impl FnOnce() -> T,
) -> Result<T, wgpu::Error> {
    if cfg!(target_family = "wasm") {
        return Ok(work());
    }
    let (value, error) = watched(device, work);
    pollster::block_on(error).map_or(Ok(value), Err)
}

/// Error scopes do not report a lost device, so a failure that none of them caught is taken for one.
pub(super) fn lost() -> crate::Error {
    crate::Error::lost()
}
