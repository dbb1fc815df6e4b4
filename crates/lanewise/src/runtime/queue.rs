//! What a [`Gpu`](crate::Gpu) needs of a backend besides recording: transfers, submission and timing.

use super::{Commands, Memory};
use crate::Result;
use std::any::Any;
use std::fmt::Debug;
use std::pin::Pin;
use std::time::Duration;

/// Who may use a buffer or an encoder.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scope {
    /// The caller, on any stream, and for any command.
    Caller,
    /// One call on slices, which keeps its buffers until its work is done.
    Call,
}

/// What becomes of results on the host if reading them fails.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Target {
    /// They are dropped.
    Fresh,
    /// They are the caller's items, so none is written until all have arrived.
    Replaced,
}

/// The front of some memory, and the bytes on the host that it is to replace.
pub(crate) type Transfer<'a> = (&'a Memory, &'a mut [u8]);

pub(crate) type Record<'a> = Box<dyn FnOnce(&mut Commands) -> Result<()> + 'a>;

/// A future that is ready at its first poll, except in a browser.
pub(crate) type Pending<'a, T> = Pin<Box<dyn Future<Output = Result<T>> + Send + 'a>>;

/// Work that a queue has started.
#[derive(Debug)]
pub(crate) enum Running {
    /// It has ended, and took this long.
    Done(Duration),
    /// The queue's own record of it.
    Timed(Box<dyn Any + Send>),
}

/// A wgpu queue or a CUDA stream.
pub(crate) trait Queue: Any + Debug + Send + Sync {
    /// The device's name and its backend.
    fn name(&self) -> &str;

    /// Memory for this queue alone, if that is quicker to get than the context's.
    fn allocate(&self, _bytes: u64) -> Option<Result<Memory>> {
        None
    }

    fn write(&self, scope: Scope, memory: &mut Memory, bytes: &[u8]) -> Result<()>;

    /// Calls `record` at once.
    fn start(&self, scope: Scope, record: Record) -> Pending<'_, Running>;

    /// Waits for the work, reads its results, and returns its time.
    fn finish<'a>(
        &'a self,
        running: Running,
        transfers: Vec<Transfer<'a>>,
        target: Target,
    ) -> Pending<'a, Duration>;

    /// After an error, lets go of what was sent before it. A further error adds nothing.
    fn abandon(&self);

    /// Reading this much takes about as long as one more wait for the device.
    fn bytes_worth_a_wait(&self) -> u64;
}
