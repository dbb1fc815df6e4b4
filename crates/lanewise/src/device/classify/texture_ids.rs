//! A map of IDs that lies in a wgpu texture.

use super::IdMap;
use crate::Result;
use crate::runtime::{Commands, FetchedIds, Input, WgpuDevice};

/// The first channel of an integer texture, fetched into a buffer for [`Classify`](crate::Classify).
#[derive(Debug)]
pub struct TextureIds(FetchedIds);

impl TextureIds {
    /// Prepares to read mip level 0 of a two-dimensional texture with the `TEXTURE_BINDING` usage.
    pub fn new<D: WgpuDevice>(device: &D, texture: &D::Texture) -> Result<Self> {
        device.fetched_ids(texture).map(Self)
    }

    /// The shape of what [`Self::record`] gives.
    pub fn map(&self) -> IdMap {
        IdMap::new(self.0.width, self.0.height)
    }

    /// Records the fetch into a `CommandEncoder` of the texture's device, and returns the IDs for
    /// the classification that follows it. Panics if it is given anything else.
    pub fn record<Encoder>(&self, encoder: &mut Encoder) -> Input<'_, u32>
    where
        for<'a> &'a mut Encoder: Into<Commands<'a>>,
    {
        self.0.fetch.record(encoder.into());
        Input::new(self.0.ids.read(0, self.0.ids.bytes()))
    }
}
