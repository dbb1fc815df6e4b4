//! Opening wgpu devices, and using their queues.

mod timing;
mod transfers;

pub(super) use timing::Recorded;
pub(super) use transfers::SMALL_BYTES;

use super::Gpu;
use crate::backend::wgpu::{catching, filled, lost, watching};
use crate::{Context, Error, Result};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};
use timing::Timer;
use wgpu::{BufferUsages, Features};

#[derive(Clone, Debug)]
pub(super) struct WgpuQueue {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    /// Those that no submission is using. Making one takes longer than a small job does.
    timers: Arc<Mutex<Vec<Timer>>>,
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
