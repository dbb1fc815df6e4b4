//! Opening wgpu devices, and transfers and timing on their queues.

use super::Gpu;
use crate::backend::Commands;
use crate::backend::wgpu::{catching, filled, lost, watching};
use crate::{Context, Error, Result};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;
use web_time::Instant;
use wgpu::{BufferUsages, Features};

const STAMP_BYTES: u64 = 16;

#[derive(Clone, Debug)]
pub(super) struct WgpuQueue {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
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
        Self { device: device.clone(), queue: queue.clone() }
    }

    pub fn write(&self, buffer: &wgpu::Buffer, bytes: &[u8]) -> Result<()> {
        let write = || {
            // wgpu moves whole words.
            let (words, rest) = bytes.split_at(bytes.len() / 4 * 4);
            self.queue.write_buffer(buffer, 0, words);
            if !rest.is_empty() {
                self.queue.write_buffer(buffer, words.len() as u64, &[rest, &[0; 3]].concat()[..4]);
            }
            self.run(None)
        };
        catching(&self.device, write).map_err(|error| self.failure(error))?
    }

    pub async fn read(&self, buffer: &wgpu::Buffer, bytes: &mut [u8]) -> Result<()> {
        let start = || self.start_reading(self.encoder(), buffer, bytes.len());
        self.watching(start).await?.finish(bytes).await
    }

    pub async fn submit(
        &self,
        record: impl FnOnce(&mut Commands) -> Result<()>,
    ) -> Result<Duration> {
        if !self.device.features().contains(Features::TIMESTAMP_QUERY) {
            return self.submit_by_clock(record).await;
        }
        let start = || {
            let mut encoder = self.encoder();
            let queries = self.device.create_query_set(&wgpu::QuerySetDescriptor {
                label: None,
                ty: wgpu::QueryType::Timestamp,
                count: 2,
            });
            stamp(&mut encoder, &queries, 0);
            record(&mut Commands::Wgpu(&mut encoder))?;
            stamp(&mut encoder, &queries, 1);
            let resolved =
                self.buffer(STAMP_BYTES, BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC);
            encoder.resolve_query_set(&queries, 0..2, &resolved, 0);
            self.start_reading(encoder, &resolved, STAMP_BYTES as usize)
        };
        let mut ticks = [0u64; 2];
        self.watching(start).await?.finish(bytemuck::bytes_of_mut(&mut ticks)).await?;
        let nanoseconds =
            ticks[1].saturating_sub(ticks[0]) as f64 * f64::from(self.queue.get_timestamp_period());
        Ok(Duration::from_nanos(nanoseconds as u64))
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
            self.run(Some(commands)).map(|()| start)
        };
        let start = self.watching(start).await?;
        Ok(done.recv().await.map_err(Error::device)? - start)
    }

    fn start_reading(
        &self,
        mut encoder: wgpu::CommandEncoder,
        from: &wgpu::Buffer,
        bytes: usize,
    ) -> Result<Reading> {
        let size = bytes.next_multiple_of(4) as u64;
        let staging = self.buffer(size, BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        encoder.copy_buffer_to_buffer(from, 0, &staging, 0, size);
        let (sender, mapped) = async_channel::bounded(1);
        // Nobody listens if the wait has already failed.
        encoder.map_buffer_on_submit(&staging, wgpu::MapMode::Read, .., move |outcome| {
            _ = sender.try_send(outcome)
        });
        self.run(Some(encoder.finish()))?;
        Ok(Reading { staging, mapped })
    }

    /// Waits for the commands, except in a browser, which runs the callbacks by itself.
    fn run(&self, commands: Option<wgpu::CommandBuffer>) -> Result<()> {
        let submission_index = Some(self.queue.submit(commands));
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
struct Reading {
    staging: wgpu::Buffer,
    mapped: async_channel::Receiver<Result<(), wgpu::BufferAsyncError>>,
}

impl Reading {
    async fn finish(self, bytes: &mut [u8]) -> Result<()> {
        // Another thread's poll may be the one that runs the callback.
        self.mapped.recv().await.map_err(Error::device)?.map_err(Error::device)?;
        bytes.copy_from_slice(
            &self.staging.get_mapped_range(..).map_err(Error::device)?[..bytes.len()],
        );
        Ok(())
    }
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
