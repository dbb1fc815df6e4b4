//! Opening wgpu devices, and transfers and timing on their queues.

use super::devices::Source;
use super::{DeviceInfo, Gpu};
use crate::backend::Commands;
use crate::backend::wgpu::catching;
use crate::{Context, Error, Result};
use std::time::{Duration, Instant};
use wgpu::{BufferUsages, DeviceType, Features};

const STAMP_BYTES: u64 = 16;

#[derive(Clone, Debug)]
pub(super) struct WgpuQueue {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
}

pub(super) fn devices() -> Vec<DeviceInfo> {
    let descriptor = wgpu::InstanceDescriptor {
        backends: wgpu::Backends::PRIMARY,
        flags: wgpu::InstanceFlags::empty(),
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    };
    let instance = wgpu::Instance::new(descriptor.with_env());
    let mut adapters = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::all()));
    adapters.sort_by_key(|adapter| match adapter.get_info().device_type {
        DeviceType::DiscreteGpu => 0,
        DeviceType::IntegratedGpu => 1,
        DeviceType::VirtualGpu | DeviceType::Other => 2,
        DeviceType::Cpu => 3,
    });
    let info = |(position, adapter): (usize, &wgpu::Adapter)| {
        let info = adapter.get_info();
        let number = adapters[..position]
            .iter()
            .filter(|other| other.get_info().backend == info.backend)
            .count();
        DeviceInfo {
            id: format!("{}:{number}", info.backend),
            name: describe(&info),
            source: Source::Wgpu(adapter.clone()),
        }
    };
    adapters.iter().enumerate().map(info).collect()
}

pub(super) fn describe(info: &wgpu::AdapterInfo) -> String {
    format!("{} ({:?})", info.name, info.backend)
}

pub(super) fn open(adapter: &wgpu::Adapter) -> Result<Gpu> {
    let descriptor = wgpu::DeviceDescriptor {
        required_features: adapter.features()
            & (Context::WGPU_FEATURES | Features::TIMESTAMP_QUERY),
        required_limits: adapter.limits(),
        ..Default::default()
    };
    let (device, queue) =
        pollster::block_on(adapter.request_device(&descriptor)).map_err(Error::device)?;
    Gpu::from_wgpu(&device, &queue)
}

impl WgpuQueue {
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue) -> Self {
        Self { device: device.clone(), queue: queue.clone() }
    }

    pub fn write(&self, buffer: &wgpu::Buffer, bytes: &[u8]) -> Result<()> {
        self.catching(|| {
            // wgpu moves whole words.
            let (words, rest) = bytes.split_at(bytes.len() / 4 * 4);
            self.queue.write_buffer(buffer, 0, words);
            if !rest.is_empty() {
                self.queue.write_buffer(buffer, words.len() as u64, &[rest, &[0; 3]].concat()[..4]);
            }
            self.wait_for(None)
        })
    }

    pub fn read(&self, buffer: &wgpu::Buffer, bytes: &mut [u8]) -> Result<()> {
        self.catching(|| {
            self.finish_and_read(
                self.device.create_command_encoder(&Default::default()),
                buffer,
                bytes,
            )
        })
    }

    pub fn submit(&self, record: impl FnOnce(&mut Commands) -> Result<()>) -> Result<Duration> {
        self.catching(|| {
            let mut encoder = self.device.create_command_encoder(&Default::default());
            if !self.device.features().contains(Features::TIMESTAMP_QUERY) {
                record(&mut Commands::Wgpu(&mut encoder))?;
                let (commands, start) = (encoder.finish(), Instant::now());
                self.wait_for(Some(commands))?;
                return Ok(start.elapsed());
            }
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
            let mut ticks = [0u64; 2];
            self.finish_and_read(encoder, &resolved, bytemuck::bytes_of_mut(&mut ticks))?;
            let nanoseconds = ticks[1].saturating_sub(ticks[0]) as f64
                * f64::from(self.queue.get_timestamp_period());
            Ok(Duration::from_nanos(nanoseconds as u64))
        })
    }

    fn finish_and_read(
        &self,
        mut encoder: wgpu::CommandEncoder,
        from: &wgpu::Buffer,
        bytes: &mut [u8],
    ) -> Result<()> {
        let size = bytes.len().next_multiple_of(4) as u64;
        let staging = self.buffer(size, BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        encoder.copy_buffer_to_buffer(from, 0, &staging, 0, size);
        let (sender, mapped) = std::sync::mpsc::channel();
        encoder.map_buffer_on_submit(&staging, wgpu::MapMode::Read, .., move |outcome| {
            // Nobody listens if the wait has already failed.
            sender.send(outcome).ok();
        });
        self.wait_for(Some(encoder.finish()))?;
        // Another thread's poll may be the one that runs the callback.
        mapped.recv().map_err(Error::device)?.map_err(Error::device)?;
        bytes.copy_from_slice(&staging.get_mapped_range(..).map_err(Error::device)?[..bytes.len()]);
        Ok(())
    }

    fn wait_for(&self, commands: Option<wgpu::CommandBuffer>) -> Result<()> {
        let submission_index = Some(self.queue.submit(commands));
        self.device
            .poll(wgpu::PollType::Wait { submission_index, timeout: None })
            .map_err(Error::device)?;
        Ok(())
    }

    fn buffer(&self, size: u64, usage: BufferUsages) -> wgpu::Buffer {
        self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size,
            usage,
            mapped_at_creation: false,
        })
    }

    fn catching<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        catching(&self.device, work).map_err(Error::device)?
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
