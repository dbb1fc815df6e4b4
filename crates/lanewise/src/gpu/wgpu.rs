//! Opening wgpu devices, and transfers and timing on their queues.

use super::buffer::Transfer;
use super::{Gpu, Running};
use crate::backend::wgpu::{catching, filled, lost, watching};
use crate::backend::{Commands, Memory};
use crate::context::lock;
use crate::{Context, Error, Result};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use web_time::Instant;
use wgpu::{BufferUsages, Features};

const STAMP_BYTES: u64 = 16;
/// Transfers go through this much staging memory at a time, since getting more is slower than they are.
const CHUNK_BYTES: usize = 16 << 20;

#[derive(Clone, Debug)]
pub(super) struct WgpuQueue {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    /// Those that no submission is using. Making one takes longer than a small job does.
    timers: Arc<Mutex<Vec<Timer>>>,
}

#[derive(Debug)]
struct Timer {
    queries: wgpu::QuerySet,
    resolved: wgpu::Buffer,
}

/// The times at which a submission started and ended, on their way to the host.
#[derive(Debug)]
pub(super) struct Stamps {
    timer: Option<Timer>,
    reading: Reading,
}

pub(super) fn describe(info: &wgpu::AdapterInfo) -> String {
    format!("{} ({:?})", info.name, info.backend)
}

#[cfg(target_family = "wasm")]
pub(super) async fn open_browsers() -> Result<Gpu> {
    let missing = || Error::NoDevice("this browser has no WebGPU, or has it turned off".into());
    if !wgpu::util::is_browser_webgpu_supported().await {
        return Err(missing());
    }
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle());
    open(&instance.request_adapter(&Default::default()).await.map_err(|_| missing())?).await
}

pub(super) async fn open(adapter: &wgpu::Adapter) -> Result<Gpu> {
    let descriptor = wgpu::DeviceDescriptor {
        required_features: adapter.features()
            & (Context::WGPU_FEATURES | Features::TIMESTAMP_QUERY),
        required_limits: adapter.limits(),
        ..Default::default()
    };
    let (device, queue) = adapter.request_device(&descriptor).await.map_err(Error::device)?;
    Gpu::from_wgpu(&device, &queue)
}

impl WgpuQueue {
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue) -> Self {
        Self { device: device.clone(), queue: queue.clone(), timers: Arc::default() }
    }

    /// The queue keeps later work behind the last chunk, so only the others are waited for.
    pub fn write(&self, buffer: &wgpu::Buffer, bytes: &[u8]) -> Result<()> {
        let write = || {
            let mut sent = None;
            for (chunk, start) in bytes.chunks(CHUNK_BYTES).zip((0..).step_by(CHUNK_BYTES)) {
                // wgpu moves whole words.
                let (words, rest) = chunk.split_at(chunk.len() / 4 * 4);
                self.queue.write_buffer(buffer, start, words);
                if !rest.is_empty() {
                    self.queue.write_buffer(
                        buffer,
                        start + words.len() as u64,
                        &[rest, &[0; 3]].concat()[..4],
                    );
                }
                sent.replace(self.queue.submit(None))
                    .map_or(Ok(()), |earlier| self.wait(earlier))?;
            }
            Ok(())
        };
        catching(&self.device, write).map_err(|error| self.failure(error))?
    }

    pub async fn read_together<const N: usize>(&self, transfers: [Transfer<'_>; N]) -> Result<()> {
        let mut arrived = Vec::new();
        for (memory, bytes) in transfers.into_iter().filter(|(_, bytes)| !bytes.is_empty()) {
            arrived.push((self.stage(memory, 0, bytes.len()).await?, bytes));
        }
        arrived.into_iter().try_for_each(|(staging, bytes)| copy_mapped(&staging, bytes))
    }

    pub async fn read_in_chunks(&self, (memory, bytes): Transfer<'_>) -> Result<()> {
        for (chunk, first) in bytes.chunks_mut(CHUNK_BYTES).zip((0..).step_by(CHUNK_BYTES)) {
            copy_mapped(&self.stage(memory, first, chunk.len()).await?, chunk)?;
        }
        Ok(())
    }

    /// A mapped buffer that holds some bytes of the memory.
    async fn stage(&self, memory: &Memory, first: u64, bytes: usize) -> Result<wgpu::Buffer> {
        let Memory::Wgpu(buffer) = memory else { return Err(Error::Foreign("downloaded")) };
        let start = || Ok(self.start_reading(self.encoder(), buffer, first, bytes));
        self.mapped(self.watching(start).await?).await
    }

    pub async fn submit(
        &self,
        record: impl FnOnce(&mut Commands) -> Result<()>,
    ) -> Result<Running> {
        if !self.device.features().contains(Features::TIMESTAMP_QUERY) {
            return self.submit_by_clock(record).await.map(Running::Done);
        }
        let mut timer = lock(&self.timers).pop();
        let start = || {
            let Timer { queries, resolved } = timer.get_or_insert_with(|| self.timer());
            let mut encoder = self.encoder();
            stamp(&mut encoder, queries, 0);
            record(&mut Commands::Wgpu(&mut encoder))?;
            stamp(&mut encoder, queries, 1);
            encoder.resolve_query_set(queries, 0..2, resolved, 0);
            Ok(self.start_reading(encoder, resolved, 0, STAMP_BYTES as usize))
        };
        let reading = self.watching(start).await?;
        Ok(Running::Stamped(Stamps { timer, reading }))
    }

    /// Waits for the work.
    pub async fn time(&self, Stamps { timer, reading }: Stamps) -> Result<Duration> {
        let mut ticks = [0u64; 2];
        copy_mapped(&self.mapped(reading).await?, bytemuck::bytes_of_mut(&mut ticks))?;
        lock(&self.timers).extend(timer);
        let nanoseconds =
            ticks[1].saturating_sub(ticks[0]) as f64 * f64::from(self.queue.get_timestamp_period());
        Ok(Duration::from_nanos(nanoseconds as u64))
    }

    fn timer(&self) -> Timer {
        let descriptor =
            wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: 2 };
        let usage = BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC;
        Timer {
            queries: self.device.create_query_set(&descriptor),
            resolved: self.buffer(STAMP_BYTES, usage),
        }
    }

    async fn submit_by_clock(
        &self,
        record: impl FnOnce(&mut Commands) -> Result<()>,
    ) -> Result<Duration> {
        let (sender, done) = async_channel::bounded(1);
        let start = || {
            let mut encoder = self.encoder();
            record(&mut Commands::Wgpu(&mut encoder))?;
            encoder.on_submitted_work_done(move || _ = sender.try_send(Instant::now()));
            let (commands, start) = (encoder.finish(), Instant::now());
            self.wait(self.queue.submit([commands])).map(|()| start)
        };
        let start = self.watching(start).await?;
        Ok(done.recv().await.map_err(Error::device)? - start)
    }

    fn start_reading(
        &self,
        mut encoder: wgpu::CommandEncoder,
        from: &wgpu::Buffer,
        first: u64,
        bytes: usize,
    ) -> Reading {
        let size = bytes.next_multiple_of(4) as u64;
        let staging = self.buffer(size, BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        encoder.copy_buffer_to_buffer(from, first, &staging, 0, size);
        let (sender, mapped) = async_channel::bounded(1);
        // Nobody listens if the wait has already failed.
        encoder.map_buffer_on_submit(&staging, wgpu::MapMode::Read, .., move |outcome| {
            _ = sender.try_send(outcome)
        });
        Reading { submission: self.queue.submit([encoder.finish()]), staging, mapped }
    }

    async fn mapped(&self, reading: Reading) -> Result<wgpu::Buffer> {
        if reading.mapped.is_empty() {
            self.watching(|| self.wait(reading.submission)).await?;
        }
        // Another thread's poll may be the one that runs the callback.
        reading.mapped.recv().await.map_err(Error::device)?.map_err(Error::device)?;
        Ok(reading.staging)
    }

    /// Waits, except in a browser, which runs the callbacks by itself.
    fn wait(&self, submission: wgpu::SubmissionIndex) -> Result<()> {
        let submission_index = Some(submission);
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

    async fn watching<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        watching(&self.device, work).await.map_err(|error| self.failure(error))?
    }

    /// A lost device makes invalid buffers without a word, and then complains of their use.
    fn failure(&self, error: wgpu::Error) -> Error {
        match catching(&self.device, || filled(&self.device, "probe", &[0; 4])) {
            Ok(Err(lost)) => lost,
            _ => Error::device(error),
        }
    }
}

/// Bytes on their way to the host.
#[derive(Debug)]
struct Reading {
    submission: wgpu::SubmissionIndex,
    staging: wgpu::Buffer,
    mapped: async_channel::Receiver<Result<(), wgpu::BufferAsyncError>>,
}

fn copy_mapped(staging: &wgpu::Buffer, bytes: &mut [u8]) -> Result<()> {
    bytes.copy_from_slice(&staging.get_mapped_range(..).map_err(Error::device)?[..bytes.len()]);
    Ok(())
}

/// An empty pass needs no feature beyond timestamps themselves.
fn stamp(encoder: &mut wgpu::CommandEncoder, query_set: &wgpu::QuerySet, index: u32) {
    let timestamp_writes = Some(wgpu::ComputePassTimestampWrites {
        query_set,
        beginning_of_pass_write_index: None,
        end_of_pass_write_index: Some(index),
    });
    encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes });
}
