//! wgpu's objects as the arguments of Lanewise's calls.

use super::queue::WgpuQueue;
use super::{OwnEncoder, OwnMemory, OwnPass, OwnPlace, WgpuBackend, texture, wgpu};
use crate::runtime::{
    Commands, FetchedIds, Input, Output, Span, WgpuBindGroup, WgpuDevice, WgpuFeatures, WgpuLayout,
    WithQueue,
};
use crate::{Context, Result, Scratch};
use std::ops::{BitAnd, BitOr};
use wgpu::Features;

impl WgpuLayout for wgpu::BindGroupLayout {}

impl WgpuBindGroup for wgpu::BindGroup {}

impl WgpuDevice for wgpu::Device {
    type Queue = wgpu::Queue;
    type Texture = wgpu::Texture;

    fn context(&self) -> Result<Context> {
        WgpuBackend::context(self, None)
    }

    fn with_queue(&self, queue: &wgpu::Queue) -> Result<WithQueue> {
        let context = WgpuBackend::context(self, Some(queue))?;
        Ok(WithQueue { context, queue: std::sync::Arc::new(WgpuQueue::new(self, queue)) })
    }

    fn fetched_ids(&self, texture: &wgpu::Texture) -> Result<FetchedIds> {
        texture::ids_of(self, texture)
    }
}

impl From<WgpuFeatures> for Features {
    fn from(_: WgpuFeatures) -> Self {
        Self::SUBGROUP | Self::SHADER_INT64 | Self::SHADER_F64 | Self::MEMORY_DECORATION_COHERENT
    }
}

macro_rules! set_operations {
    ($($operation:ident $method:ident),*) => {$(
        impl $operation<WgpuFeatures> for Features {
            type Output = Self;

            fn $method(self, ours: WgpuFeatures) -> Self {
                self.$method(Self::from(ours))
            }
        }

        impl $operation<Features> for WgpuFeatures {
            type Output = Features;

            fn $method(self, others: Features) -> Features {
                others.$method(self)
            }
        }
    )*};
}

set_operations!(BitAnd bitand, BitOr bitor);

impl From<Vec<wgpu::Buffer>> for Scratch {
    fn from(buffers: Vec<wgpu::Buffer>) -> Self {
        Self::new(buffers.into_iter().map(OwnMemory).collect())
    }
}

impl<'a> From<&'a mut wgpu::CommandEncoder> for Commands<'a> {
    fn from(encoder: &'a mut wgpu::CommandEncoder) -> Self {
        OwnEncoder(encoder)
    }
}

impl<'a> From<&'a mut wgpu::ComputePass<'_>> for Commands<'a> {
    fn from(pass: &'a mut wgpu::ComputePass<'_>) -> Self {
        OwnPass(pass)
    }
}

macro_rules! conversions {
    ($($argument:ident),*) => {$(
        impl<'a, T> From<&'a wgpu::Buffer> for $argument<'a, T> {
            fn from(buffer: &'a wgpu::Buffer) -> Self {
                Self::new(Span { place: OwnPlace(buffer), start: 0, bytes: buffer.size() })
            }
        }

        impl<'a, T> From<wgpu::BufferSlice<'a>> for $argument<'a, T> {
            fn from(slice: wgpu::BufferSlice<'a>) -> Self {
                Self::new(Span { place: OwnPlace(slice.buffer()), start: slice.offset(), bytes: slice.size() })
            }
        }
    )*};
}

conversions!(Input, Output);
