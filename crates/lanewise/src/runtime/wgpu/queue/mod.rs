//! Transfers, submission and timing on a wgpu queue.

mod timing;
mod transfers;

use super::{OwnEncoder, OwnMemory, OwnPass, catching, filled, lost, wgpu};
use crate::runtime::Memory;
use crate::runtime::queue::{Pending, Queue, Record, Running, Scope, Target, Transfer};
use crate::{Error, Result};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::time::Duration;
use timing::Timer;
use transfers::SMALL_BYTES;
use wgpu::{BufferUsages, Features};

type Submission = Option<wgpu::SubmissionIndex>;

#[derive(Debug)]
pub(crate) struct WgpuQueue {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    name: String,
    has_timers: bool,
    /// Those that no submission is using. Making one takes longer than a small job does.
    timers: Mutex<Vec<Timer>>,
}

pub(crate) fn describe(info: &wgpu::AdapterInfo) -> String {
    format!("{} ({:?})", info.name, info.backend)
}

impl Queue for WgpuQueue {
    fn name(&self) -> &str {
        &self.name
    }

    fn write(&self, scope: Scope, memory: &mut Memory, bytes: &[u8]) -> Result<()> {
        let OwnMemory(buffer) = memory else { return Err(Error::Foreign("uploaded")) };
        self.write_in_chunks(scope, buffer, bytes)
    }

    fn start(&self, scope: Scope, record: Record) -> Pending<'_, Running> {
        match self.has_timers {
            true => self.watching(|| self.record_timed(scope, record)),
            false => self.submit_by_clock(record),
        }
    }

    fn finish<'a>(
        &'a self,
        running: Running,
        transfers: Vec<Transfer<'a>>,
        target: Target,
    ) -> Pending<'a, Duration> {
        Box::pin(self.submit_and_read(running, transfers, target))
    }

    fn abandon(&self) {
        catching(&self.device, || self.submit(None)).ok();
    }

    fn bytes_worth_a_wait(&self) -> u64 {
        SMALL_BYTES as u64
    }
}

impl WgpuQueue {
    pub(super) fn new(device: &wgpu::Device, queue: &wgpu::Queue) -> Self {
        let info = device.adapter_info();
        // Metal stamps an empty pass with zero, and loses the device at its 33rd query set.
        let has_timers = device.features().contains(Features::TIMESTAMP_QUERY)
            && info.backend != wgpu::Backend::Metal;
        let (device, queue) = (device.clone(), queue.clone());
        Self { device, queue, name: describe(&info), has_timers, timers: Mutex::default() }
    }

    /// wgpu 31 has no index for a submission that failed, nor for any in a browser.
    #[allow(clippy::useless_conversion, reason = "wgpu 30 gives the index itself")]
    fn submit(&self, commands: Option<wgpu::CommandBuffer>) -> Result<Submission> {
        let submission: Submission = self.queue.submit(commands).into();
        (submission.is_some() || cfg!(target_family = "wasm"))
            .then_some(submission)
            .ok_or_else(lost)
    }

    /// Waits, except in a browser, which runs the callbacks by itself.
    fn wait(&self, submission_index: Submission) -> Result<()> {
        let wait = || self.device.poll(wgpu::PollType::Wait { submission_index, timeout: None });
        // wgpu panics if the driver loses the device meanwhile.
        catch_unwind(AssertUnwindSafe(wait)).map_err(|_| lost())?.map(drop).map_err(|_| lost())
    }

    fn encoder(&self) -> wgpu::CommandEncoder {
        self.device.create_command_encoder(&Default::default())
    }

    fn buffer(&self, size: u64, usage: BufferUsages) -> wgpu::Buffer {
        self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size,
            usage,
            mapped_at_creation: false,
        })
    }

    /// Runs `work` at once.
    fn watching<'a, T: Send + 'a>(&'a self, work: impl FnOnce() -> Result<T>) -> Pending<'a, T> {
        let (value, errors) = super::scopes::watched(&self.device, work);
        Box::pin(async { errors.await.map_or(value, |error| Err(self.failure(error))) })
    }

    /// A lost device silently makes invalid buffers, and shows only as a validation error when they
    /// are used. So this makes a small mapped buffer, to tell a lost device from any other error.
    fn failure(&self, error: wgpu::Error) -> Error {
        match catching(&self.device, || filled(&self.device, "probe", &[0; 4])) {
            Ok(Err(lost)) => lost,
            _ => Error::device(error),
        }
    }
}
