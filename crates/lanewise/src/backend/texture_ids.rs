//! A map of IDs that lies in a wgpu texture.

use super::{Commands, Input, Memory, WgpuDevice};
use crate::Result;
use crate::device::IdMap;
use std::fmt::Debug;

/// The first channel of an integer texture, fetched into a buffer for [`Classify`](crate::Classify).
#[derive(Debug)]
pub struct TextureIds {
    pub(super) map: IdMap,
    pub(super) ids: Memory,
    pub(super) fetch: Box<dyn Fetch>,
}

/// The dispatch that fills the buffer.
pub(super) trait Fetch: Debug + Send + Sync {
    fn record(&self, commands: Commands);
}

impl TextureIds {
    /// Prepares to read mip level 0 of a two-dimensional texture with the `TEXTURE_BINDING` usage.
    pub fn new<D: WgpuDevice>(device: &D, texture: &D::Texture) -> Result<Self> {
        device.texture_ids(texture)
    }

    /// The shape of what [`Self::record`] gives.
    pub fn map(&self) -> IdMap {
        self.map
    }

    /// Records the fetch into a `CommandEncoder` of the texture's device, and returns the IDs for
    /// the classification that follows it. Panics if it is given anything else.
    pub fn record<Encoder>(&self, encoder: &mut Encoder) -> Input<'_, u32>
    where
        for<'a> &'a mut Encoder: Into<Commands<'a>>,
    {
        self.fetch.record(encoder.into());
        Input::new(self.ids.read(0, self.ids.bytes()))
    }
}
