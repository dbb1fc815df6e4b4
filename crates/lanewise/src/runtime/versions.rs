//! Serving two versions of wgpu from one source.
//!
//! A device cannot cross versions, so the folder `wgpu` is compiled once for each that is turned on.
//! Its files find their version's crate, and its variants of our enums, in the module around them.

use super::queue::Queue;
use super::{Commands, Context, Memory};
use crate::Result;
use std::fmt::Debug;
use std::sync::Arc;

/// The backend for [`crate::wgpu`].
#[path = "."]
pub(crate) mod newest {
    pub(crate) use crate::runtime::Commands::{Wgpu as OwnEncoder, WgpuPass as OwnPass};
    pub(crate) use crate::runtime::Memory::Wgpu as OwnMemory;
    pub(crate) use crate::runtime::Place::Wgpu as OwnPlace;
    pub(crate) use crate::wgpu as api;
    #[cfg(wgpu_31)]
    pub(crate) use naga::front::wgsl::parse_str;
    #[cfg(not(any(wgpu_31, target_family = "wasm")))]
    pub(crate) use naga_30::front::wgsl::parse_str;

    pub(crate) const VERSION: u32 = if cfg!(wgpu_31) { 31 } else { 30 };

    pub(crate) mod wgpu;
}

/// The backend for wgpu 30, where that is not the newest.
#[cfg(two_wgpus)]
#[path = "."]
#[allow(clippy::duplicate_mod, reason = "each version gets its own copy")]
pub(crate) mod older {
    pub(crate) use crate::runtime::Commands::{Wgpu30 as OwnEncoder, Wgpu30Pass as OwnPass};
    pub(crate) use crate::runtime::Memory::Wgpu30 as OwnMemory;
    pub(crate) use crate::runtime::Place::Wgpu30 as OwnPlace;
    #[cfg(not(target_family = "wasm"))]
    pub(crate) use naga_30::front::wgsl::parse_str;
    pub(crate) use wgpu_30 as api;

    pub(crate) const VERSION: u32 = 30;

    pub(crate) mod wgpu;
}

/// A `Device` of wgpu 30 or wgpu 31, or a pointer to one.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a device of a wgpu version that Lanewise is built for",
    note = "the features `wgpu-30` and `wgpu-31` each add one version"
)]
pub trait WgpuDevice {
    /// The `Queue` of the device's version.
    type Queue;
    /// The `Texture` of the device's version.
    type Texture;

    #[doc(hidden)]
    fn context(&self) -> Result<Context>;

    #[doc(hidden)]
    fn with_queue(&self, queue: &Self::Queue) -> Result<WithQueue>;

    #[doc(hidden)]
    fn fetched_ids(&self, texture: &Self::Texture) -> Result<FetchedIds>;
}

/// A `BindGroupLayout` of wgpu 30 or wgpu 31.
pub trait WgpuLayout: Clone + std::hash::Hash + Send + Sync + 'static {}

/// A `BindGroup` of wgpu 30 or wgpu 31.
pub trait WgpuBindGroup: 'static {}

/// A context that submits its own uploads.
pub struct WithQueue {
    pub(crate) context: Context,
    pub(crate) queue: Arc<dyn Queue>,
}

/// A buffer for the first channel of a texture.
#[derive(Debug)]
pub struct FetchedIds {
    pub(crate) width: u32,
    pub(crate) height: u32,
    pub(crate) ids: Memory,
    pub(crate) fetch: Box<dyn Fetch>,
}

/// The dispatch that fills that buffer.
pub(crate) trait Fetch: Debug + Send + Sync {
    fn record(&self, commands: Commands);
}

macro_rules! pointers {
    ($($pointer:ty),*) => {$(
        impl<D: WgpuDevice> WgpuDevice for $pointer {
            type Queue = D::Queue;
            type Texture = D::Texture;

            fn context(&self) -> Result<Context> {
                D::context(self)
            }

            fn with_queue(&self, queue: &D::Queue) -> Result<WithQueue> {
                D::with_queue(self, queue)
            }

            fn fetched_ids(&self, texture: &D::Texture) -> Result<FetchedIds> {
                D::fetched_ids(self, texture)
            }
        }
    )*};
}

pointers!(&D, Box<D>, std::rc::Rc<D>, Arc<D>);

/// The type of [`Context::WGPU_FEATURES`]. It joins the `Features` of either version of wgpu by `&`
/// and `|`, and becomes them by `into`.
#[derive(Clone, Copy, Debug)]
pub struct WgpuFeatures;
