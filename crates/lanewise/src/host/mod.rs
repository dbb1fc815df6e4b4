//! A device that Lanewise opens and drives itself.

mod buffer;
#[cfg(not(target_family = "wasm"))]
mod devices;
mod slices;
#[cfg(wgpu)]
mod wgpu_devices;
mod work;

pub use buffer::Buffer;
#[cfg(not(target_family = "wasm"))]
pub use devices::{DeviceInfo, devices};
pub use slices::Split;

use crate::plan::Restrictions;
use crate::runtime::Commands;
#[cfg(feature = "cuda")]
use crate::runtime::cuda::queue::CudaQueue;
use crate::runtime::queue::{Queue, Scope};
use crate::{Context, Result, lock};
use bytemuck::Pod;
use std::sync::{Arc, Mutex};
use std::time::Duration;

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
    queue: Arc<dyn Queue>,
    busy: Arc<Mutex<Duration>>,
}

impl std::ops::Deref for Gpu {
    type Target = Context;

    fn deref(&self) -> &Context {
        &self.context
    }
}

#[lanewise_derive::with_blocking]
impl Gpu {
    /// Opens the device that `LANEWISE_DEVICE` names, or else the first that works. A browser picks its own.
    pub async fn open_async() -> Result<Self> {
        #[cfg(target_family = "wasm")]
        return wgpu_devices::open_browsers().await;
        #[cfg(not(target_family = "wasm"))]
        Self::open_named(&std::env::var("LANEWISE_DEVICE").unwrap_or_default())
    }

    /// Opens the first of [`devices`] that matches and works: by its id (`cuda:0`, `vulkan:1`), its backend
    /// (`cuda`, `wgpu`, `vulkan`, `metal`, `dx12`) or a part of its name. Case does not matter.
    #[cfg(not(target_family = "wasm"))]
    pub fn open_named(name: &str) -> Result<Self> {
        Ok(DeviceInfo::open_first(name)?.1)
    }

    /// Works on a device of the caller's, of wgpu 30 or 31.
    #[cfg(wgpu)]
    pub fn from_wgpu<D: crate::runtime::WgpuDevice>(device: &D, queue: &D::Queue) -> Result<Self> {
        let crate::runtime::WithQueue { context, queue } = device.with_queue(queue)?;
        Ok(Self::new(context, queue))
    }

    /// Works on a CUDA stream of the caller's.
    #[cfg(feature = "cuda")]
    pub fn from_cuda(stream: &Arc<cudarc::driver::CudaStream>) -> Result<Self> {
        Ok(Self::new(Context::cuda(stream.context())?, Arc::new(CudaQueue::new(stream)?)))
    }

    fn new(context: Context, queue: Arc<dyn Queue>) -> Self {
        Self { context, queue, busy: Arc::default() }
    }

    fn queue<Q: Queue>(&self) -> Option<&Q> {
        (&*self.queue as &dyn std::any::Any).downcast_ref()
    }

    /// The device's name and its backend.
    pub fn name(&self) -> &str {
        self.queue.name()
    }

    /// The same device, acting as a poorer one.
    pub fn restricted(&self, restrictions: &Restrictions) -> Result<Self> {
        Ok(Self { context: self.context.restricted(restrictions)?, ..self.clone() })
    }

    /// As [`Context::tuned_for`], which then holds for the methods on slices too.
    pub fn tuned_for(&self, capacity: usize) -> Self {
        Self { context: self.context.tuned_for(capacity), ..self.clone() }
    }

    /// The device and queue, if they are of [`crate::wgpu`].
    #[cfg(wgpu)]
    pub fn as_wgpu(&self) -> Option<(&crate::wgpu::Device, &crate::wgpu::Queue)> {
        let own = self.queue::<crate::runtime::newest::wgpu::queue::WgpuQueue>()?;
        Some((&own.device, &own.queue))
    }

    /// The device and queue, if they are of wgpu 30.
    #[cfg(two_wgpus)]
    pub fn as_wgpu_30(&self) -> Option<(&wgpu_30::Device, &wgpu_30::Queue)> {
        let own = self.queue::<crate::runtime::older::wgpu::queue::WgpuQueue>()?;
        Some((&own.device, &own.queue))
    }

    /// The CUDA stream, unless this is a wgpu device.
    #[cfg(feature = "cuda")]
    pub fn as_cuda(&self) -> Option<&Arc<cudarc::driver::CudaStream>> {
        Some(&self.queue::<CudaQueue>()?.stream)
    }

    /// A buffer of `len` items, whose contents are unspecified.
    pub fn buffer<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        self.allocate_in(Scope::Caller, len)
    }

    /// A buffer that holds a copy of `items`.
    pub fn upload<T: Pod>(&self, items: &[T]) -> Result<Buffer<T>> {
        self.upload_in(Scope::Caller, items)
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
    ///
    /// Each call but the last borrows the commands anew:
    ///
    /// ```
    /// # use lanewise::prelude::*;
    /// # let gpu = Gpu::open()?;
    /// let (sort, scan) = (gpu.prepare(Sort::<u32>::new(3))?, gpu.prepare(Scan::<u32>::new(3, Sum))?);
    /// let mut items = gpu.upload(&[5, 1, 2])?;
    /// gpu.submit(|commands| {
    ///     sort.record(&mut *commands, &mut items, 3)?;
    ///     scan.record_in_place(commands, &mut items, 3)
    /// })?;
    /// assert_eq!(gpu.download(&items)?, [1, 3, 8]);
    /// # Ok::<(), lanewise::Error>(())
    /// ```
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
