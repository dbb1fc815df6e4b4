//! Compiling a plan's new kernels: side by side, and if asked without holding up the caller.

use super::{Context, Memory, Prepared, Program, Scratch};
use crate::plan::{Kernel, Operation, Plan};
use crate::{Result, lock};
use std::collections::HashMap;
use std::panic::resume_unwind;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{self, Poll, Waker};

/// A browser has no threads to spare.
const COMPILING_THREADS: usize = if cfg!(target_family = "wasm") { 1 } else { 8 };

/// An operation whose kernels are being compiled. Await it, or ask it each frame.
#[must_use]
pub struct Preparing<Op>(Option<Outcome<Op>>);

type Outcome<Op> = Pin<Box<dyn Future<Output = Result<Prepared<Op>>> + Send>>;

impl<Op> Preparing<Op> {
    /// The outcome, once, when it is there. This never waits.
    pub fn try_finish(&mut self) -> Option<Result<Prepared<Op>>> {
        match Pin::new(self).poll(&mut task::Context::from_waker(Waker::noop())) {
            Poll::Ready(outcome) => Some(outcome),
            Poll::Pending => None,
        }
    }
}

impl<Op> Future for Preparing<Op> {
    type Output = Result<Prepared<Op>>;

    fn poll(mut self: Pin<&mut Self>, context: &mut task::Context) -> Poll<Self::Output> {
        let polled =
            self.0.as_mut().map_or(Poll::Pending, |outcome| outcome.as_mut().poll(context));
        self.0.take_if(|_| polled.is_ready());
        polled
    }
}

impl<Op> std::fmt::Debug for Preparing<Op> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_tuple("Preparing").finish_non_exhaustive()
    }
}

impl Context {
    /// As [`Self::prepare`], but returns at once, and compiles on another thread. In a browser it
    /// translates one kernel each time that it is polled.
    ///
    /// ```
    /// # use lanewise::prelude::*;
    /// let mut preparing = Gpu::open()?.prepare_async(Scan::<u32>::new(1000, Sum));
    /// let scan = loop {
    ///     if let Some(outcome) = preparing.try_finish() {
    ///         break outcome?;
    ///     }
    ///     // Draw a frame without it.
    /// #   std::thread::yield_now();
    /// };
    /// assert_eq!(scan.capacity(), 1000);
    /// # Ok::<(), lanewise::Error>(())
    /// ```
    pub fn prepare_async<Op: Operation + 'static>(&self, operation: Op) -> Preparing<Op> {
        let preparing =
            operation.plan(&self.capabilities).map(|plan| self.clone().prepare_aside(plan));
        Preparing(Some(Box::pin(async move { preparing?.await })))
    }

    /// For a caller that will wait anyway, and so needs no thread.
    pub(crate) async fn prepare_here<Op: Operation + 'static>(
        &self,
        operation: Op,
        allocate: impl Fn(u64) -> Result<Memory>,
    ) -> Result<Prepared<Op>> {
        if cfg!(target_family = "wasm") {
            return self.prepare_async(operation).await;
        }
        let plan = operation.plan(&self.capabilities)?;
        let scratch = Scratch::of_size(plan.scratch(), allocate)?;
        self.prepared(plan, scratch)
    }

    /// On CUDA allocating waits too, so the other thread does all of it.
    #[cfg(not(target_family = "wasm"))]
    fn prepare_aside<Op: 'static>(self, plan: Plan) -> impl Future<Output = Result<Prepared<Op>>> {
        let (sender, outcome) = async_channel::bounded(1);
        // Nobody listens if the caller has lost interest.
        std::thread::spawn(move || sender.try_send(self.prepare_plan(plan)).ok());
        async move { outcome.recv().await.map_err(crate::Error::device)? }
    }

    #[cfg(target_family = "wasm")]
    async fn prepare_aside<Op>(self, plan: Plan) -> Result<Prepared<Op>> {
        for kernel in self.new_kernels(&plan) {
            self.keep(
                kernel,
                self.shared.backend.compile_checked(kernel, &self.capabilities).await?,
            );
        }
        self.prepare_plan(plan)
    }

    fn new_kernels<'a>(&self, plan: &'a Plan) -> Vec<&'a Kernel> {
        let mut new: HashMap<_, _> = plan.kernels().map(|kernel| (&kernel.key, kernel)).collect();
        new.retain(|&key, _| !lock(&self.shared.programs).contains_key(key));
        new.into_values().collect()
    }

    fn keep(&self, kernel: &Kernel, program: Program) {
        lock(&self.shared.programs).entry(kernel.key.clone()).or_insert(Arc::new(program));
    }

    /// Compiling takes long, so kernels do it side by side, and leave the cache open meanwhile.
    pub(super) fn compile_new(&self, plan: &Plan) -> Result<()> {
        plan.kernels()
            .try_for_each(|kernel| self.capabilities.check_threads(kernel.threads.into()))?;
        let new = self.new_kernels(plan);
        let compile = |kernels: &[&Kernel]| {
            kernels.iter().try_for_each(|kernel| {
                self.shared
                    .backend
                    .compile(kernel, &self.capabilities)
                    .map(|program| self.keep(kernel, program))
            })
        };
        if new.len().min(COMPILING_THREADS) <= 1 {
            return compile(&new);
        }
        std::thread::scope(|scope| {
            let shares = new.chunks(new.len().div_ceil(COMPILING_THREADS));
            let threads = Vec::from_iter(shares.map(|share| scope.spawn(move || compile(share))));
            threads
                .into_iter()
                .try_for_each(|thread| thread.join().unwrap_or_else(|panic| resume_unwind(panic)))
        })
    }
}
