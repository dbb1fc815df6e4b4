//! A device that Lanewise opens and drives itself.

#![allow(irrefutable_let_patterns, unreachable_patterns)]

mod buffer;
#[cfg(feature = "cuda")]
mod cuda;
#[cfg(not(target_family = "wasm"))]
mod devices;
mod slices;
#[cfg(feature = "wgpu")]
mod wgpu;
mod work;

pub use buffer::Buffer;
#[cfg(not(target_family = "wasm"))]
pub use devices::{DeviceInfo, devices};
pub use slices::Split;

use crate::backend::Commands;
use crate::context::lock;
use crate::plan::Restrictions;
use crate::{Context, Result};
use bytemuck::Pod;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use work::Scope;

/// A device with its queue or stream: enough to work on slices, in one line each.
///
/// It also holds [`Buffer`]s and submits work, alike on every backend, and dereferences to a
/// [`Context`] for preparing that work. Clones share the device.
///
/// Each method that waits for the device has a form that ends in `_async`. A browser has only those.
/// Elsewhere they wait as the others do.
#[derive(Clone, Debug)]
pub struct Gpu {
    context: Context,
    queue: Queue,
    name: String,
    busy: Arc<Mutex<Duration>>,
}

#[derive(Clone, Debug)]
enum Queue {
    #[cfg(feature = "wgpu")]
    Wgpu(wgpu::WgpuQueue),
    #[cfg(feature = "cuda")]
    Cuda(cuda::CudaQueue),
}

impl std::ops::Deref for Gpu {
    type Target = Context;

    fn deref(&self) -> &Context {
        &self.context
    }
}

#[lanewise_derive::with_blocking]
impl Gpu {
    /// Opens the device that `LANEWISE_DEVICE` names, or else the first one. A browser picks its own.
    pub async fn open_async() -> Result<Self> {
        #[cfg(target_family = "wasm")]
        return wgpu::open_browsers().await;
        #[cfg(not(target_family = "wasm"))]
        Self::open_named(&std::env::var("LANEWISE_DEVICE").unwrap_or_default())
    }

    /// Opens the first of [`devices`] that matches: by its id (`cuda:0`, `vulkan:1`), its backend
    /// (`cuda`, `wgpu`, `vulkan`, `metal`, `dx12`) or a part of its name. Case does not matter.
    #[cfg(not(target_family = "wasm"))]
    pub fn open_named(name: &str) -> Result<Self> {
        DeviceInfo::find(name)?.open()
    }

    /// Works on a wgpu device of the caller's.
    #[cfg(feature = "wgpu")]
    pub fn from_wgpu(device: &::wgpu::Device, queue: &::wgpu::Queue) -> Result<Self> {
        let name = wgpu::describe(&device.adapter_info());
        Ok(Self::new(
            Context::wgpu(device)?,
            Queue::Wgpu(wgpu::WgpuQueue::new(device, queue)),
            name,
        ))
    }

    /// Works on a CUDA stream of the caller's.
    #[cfg(feature = "cuda")]
    pub fn from_cuda(stream: &Arc<cudarc::driver::CudaStream>) -> Result<Self> {
        let name = cuda::describe(stream.context().cu_device())?;
        Ok(Self::new(
            Context::cuda(stream.context())?,
            Queue::Cuda(cuda::CudaQueue(stream.clone())),
            name,
        ))
    }

    fn new(context: Context, queue: Queue, name: String) -> Self {
        Self { context, queue, name, busy: Arc::default() }
    }

    /// The device's name and its backend.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The same device, acting as a poorer one.
    pub fn restricted(&self, restrictions: &Restrictions) -> Result<Self> {
        Ok(Self { context: self.context.restricted(restrictions)?, ..self.clone() })
    }

    /// As [`Context::tuned_for`], which then holds for the methods on slices too.
    pub fn tuned_for(&self, capacity: usize) -> Self {
        Self { context: self.context.tuned_for(capacity), ..self.clone() }
    }

    /// The wgpu device and queue, unless this is a CUDA device.
    #[cfg(feature = "wgpu")]
    pub fn as_wgpu(&self) -> Option<(&::wgpu::Device, &::wgpu::Queue)> {
        let Queue::Wgpu(queue) = &self.queue else { return None };
        Some((&queue.device, &queue.queue))
    }

    /// The CUDA stream, unless this is a wgpu device.
    #[cfg(feature = "cuda")]
    pub fn as_cuda(&self) -> Option<&Arc<cudarc::driver::CudaStream>> {
        let Queue::Cuda(queue) = &self.queue else { return None };
        Some(&queue.0)
    }

    /// A buffer of `len` items, whose contents are unspecified.
    pub fn buffer<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        self.room_in(Scope::Caller, len)
    }

    /// A buffer that holds a copy of `items`.
    pub fn upload<T: Pod>(&self, items: &[T]) -> Result<Buffer<T>> {
        self.send_in(Scope::Caller, items)
    }

    /// A copy of the buffer's items.
    pub async fn download_async<T: Pod>(&self, buffer: &Buffer<T>) -> Result<Vec<T>> {
        self.no_work().fetch(buffer).await
    }

    /// Fills `items` from the front of the buffer.
    pub async fn download_into_async<T: Pod>(
        &self,
        buffer: &Buffer<T>,
        items: &mut [T],
    ) -> Result<()> {
        self.no_work().replace([buffer.over(items)?]).await
    }

    /// Runs what `record` records and waits for it. Returns the time that it took by the device's
    /// timers, or by the host's clock on a device without them.
    pub async fn submit_async(
        &self,
        record: impl FnOnce(&mut Commands) -> Result<()>,
    ) -> Result<Duration> {
        self.start_in(Scope::Caller, record).await?.wait().await
    }

    /// The time of all work submitted so far, the slice methods' included. Transfers do not count.
    pub fn busy_time(&self) -> Duration {
        *lock(&self.busy)
    }
}
