//! Catching the errors for which wgpu would otherwise panic.

use wgpu::ErrorFilter::{Internal, OutOfMemory, Validation};

/// Runs `work` at once. The future gives its value, or the first error that it caused.
pub(crate) fn watching<T, F: FnOnce() -> T>(
    device: &wgpu::Device,
    work: F,
) -> impl Future<Output = Result<T, wgpu::Error>> + use<T, F> {
    let scopes = [Validation, Internal, OutOfMemory].map(|filter| device.push_error_scope(filter));
    let value = work();
    let errors = Vec::from_iter(scopes.into_iter().rev().map(wgpu::ErrorScopeGuard::pop));
    async {
        for error in errors {
            error.await.map_or(Ok(()), Err)?;
        }
        Ok(value)
    }
}

/// As [`watching`], with no wait. A browser tells of errors only later, so there they go to the
/// caller's own error scope.
pub(crate) fn catching<T>(
    device: &wgpu::Device,
    work: impl FnOnce() -> T,
) -> Result<T, wgpu::Error> {
    if cfg!(target_family = "wasm") {
        Ok(work())
    } else {
        pollster::block_on(watching(device, work))
    }
}

/// No scope hears of a lost device, so that is the cause of a failure that none of them caught.
pub(crate) fn lost() -> crate::Error {
    crate::Error::device("it is lost, and a new one must be opened")
}
