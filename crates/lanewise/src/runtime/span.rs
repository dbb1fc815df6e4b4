//! The buffers, counts and command streams that `record` takes, whichever backend they are from.

#[cfg(feature = "cuda")]
use super::cuda::{CudaMemory, CudaPlace};
use crate::Result;
use crate::plan::{Call, Plan, Range};
use std::marker::PhantomData;

/// Where work is recorded: a `&mut wgpu::CommandEncoder`, a `&mut wgpu::ComputePass`, a
/// `&Arc<CudaStream>`, or CubeCL's `&Client`.
#[non_exhaustive]
pub enum Commands<'a> {
    /// The work runs when the caller submits the encoder.
    #[cfg(wgpu)]
    Wgpu(&'a mut crate::wgpu::CommandEncoder),
    /// The work joins a pass that is open. It leaves its own pipeline and bind group 0 set there,
    /// and the bind groups of any node of WGSL.
    #[cfg(wgpu)]
    WgpuPass(&'a mut dyn super::newest::wgpu::OpenPass),
    /// As [`Self::Wgpu`], for wgpu 30 where that is not the newest version.
    #[cfg(two_wgpus)]
    Wgpu30(&'a mut wgpu_30::CommandEncoder),
    /// As [`Self::WgpuPass`], likewise.
    #[cfg(two_wgpus)]
    Wgpu30Pass(&'a mut dyn super::older::wgpu::OpenPass),
    /// The work is launched on the client at once.
    #[cfg(feature = "cubecl")]
    CubeCl(&'a crate::cubecl::client::Client),
    /// The work is queued on the stream at once.
    #[cfg(feature = "cuda")]
    Cuda(&'a std::sync::Arc<cudarc::driver::CudaStream>),
}

impl std::fmt::Debug for Commands<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_tuple("Commands").finish_non_exhaustive()
    }
}

impl<'a> From<&'a mut Commands<'_>> for Commands<'a> {
    fn from(commands: &'a mut Commands<'_>) -> Self {
        match commands {
            #[cfg(wgpu)]
            Commands::Wgpu(encoder) => Self::Wgpu(encoder),
            #[cfg(wgpu)]
            Commands::WgpuPass(pass) => Self::WgpuPass(*pass),
            #[cfg(two_wgpus)]
            Commands::Wgpu30(encoder) => Self::Wgpu30(encoder),
            #[cfg(two_wgpus)]
            Commands::Wgpu30Pass(pass) => Self::Wgpu30Pass(*pass),
            #[cfg(feature = "cubecl")]
            Commands::CubeCl(client) => Self::CubeCl(client),
            #[cfg(feature = "cuda")]
            Commands::Cuda(stream) => Self::Cuda(stream),
        }
    }
}

/// Items that an operation reads.
///
/// It converts from a `&wgpu::Buffer` or `BufferSlice`, a reference to any of cudarc's slices and
/// views, a `RawSlice`, CubeCL's `&Handle`, or a [`&Buffer`](crate::Buffer).
pub struct Input<'a, T>(pub(crate) Span<'a>, PhantomData<T>);

/// Items that an operation writes. It converts as [`Input`] does, but CUDA's references are `&mut`.
pub struct Output<'a, T>(pub(crate) Span<'a>, PhantomData<T>);

impl<'a, T> Input<'a, T> {
    /// The same bytes as items of another type.
    pub fn cast<U>(self) -> Input<'a, U> {
        Input::new(self.0)
    }

    pub(crate) fn new(span: Span<'a>) -> Self {
        Self(span, PhantomData)
    }
}

impl<'a, T> Output<'a, T> {
    /// The same bytes as items of another type.
    pub fn cast<U>(self) -> Output<'a, U> {
        Output::new(self.0)
    }

    pub(crate) fn new(span: Span<'a>) -> Self {
        Self(span, PhantomData)
    }
}

/// How many items a call works on: a `usize` from the host, or a word on the GPU.
pub struct Count<'a> {
    pub(crate) word: Option<Span<'a>>,
    /// `None` stands for the capacity.
    bound: Option<usize>,
}

impl From<usize> for Count<'_> {
    fn from(count: usize) -> Self {
        Self { word: None, bound: Some(count) }
    }
}

impl<'a> Count<'a> {
    /// The first word of `source`, as it is when the work runs, clamped to the capacity.
    ///
    /// The call's buffers must hold the whole capacity, unless [`at_most`](Self::at_most) lowers it.
    pub fn on_gpu(source: impl Into<Input<'a, u32>>) -> Self {
        Self { word: Some(source.into().0), bound: None }
    }

    /// Clamps the count to `bound` too.
    pub fn at_most(self, bound: usize) -> Self {
        Self { bound: Some(self.bound.map_or(bound, |before| before.min(bound))), ..self }
    }

    /// The host's count, or the bound on the GPU's.
    pub(crate) fn most(&self, capacity: u64) -> u64 {
        match self.bound {
            Some(count) if self.word.is_none() => count as u64,
            bound => bound.map_or(capacity, |bound| capacity.min(bound as u64)),
        }
    }
}

pub(crate) struct Span<'a> {
    pub place: Place<'a>,
    pub start: u64,
    pub bytes: u64,
}

/// A buffer under the name that the plan has for it.
pub(crate) type Named<'a> = (&'static str, Span<'a>);

pub(crate) enum Place<'a> {
    #[cfg(wgpu)]
    Wgpu(&'a crate::wgpu::Buffer),
    #[cfg(two_wgpus)]
    Wgpu30(&'a wgpu_30::Buffer),
    #[cfg(feature = "cuda")]
    Cuda(CudaPlace<'a>),
    #[cfg(feature = "cubecl")]
    Client(&'a crate::cubecl::server::Handle),
}

/// An allocation that Lanewise owns.
#[derive(Debug)]
pub(crate) enum Memory {
    #[cfg(wgpu)]
    Wgpu(crate::wgpu::Buffer),
    #[cfg(two_wgpus)]
    Wgpu30(wgpu_30::Buffer),
    #[cfg(feature = "cuda")]
    Cuda(CudaMemory),
    #[cfg(feature = "cubecl")]
    Client(crate::cubecl::server::Handle),
}

impl Memory {
    pub fn bytes(&self) -> u64 {
        match self {
            #[cfg(wgpu)]
            Self::Wgpu(buffer) => buffer.size(),
            #[cfg(two_wgpus)]
            Self::Wgpu30(buffer) => buffer.size(),
            #[cfg(feature = "cuda")]
            Self::Cuda(memory) => memory.slice.len() as u64,
            #[cfg(feature = "cubecl")]
            Self::Client(handle) => super::cubecl::span(handle).bytes,
        }
    }

    pub fn read(&self, start: u64, bytes: u64) -> Span<'_> {
        let place = match self {
            #[cfg(wgpu)]
            Self::Wgpu(buffer) => Place::Wgpu(buffer),
            #[cfg(two_wgpus)]
            Self::Wgpu30(buffer) => Place::Wgpu30(buffer),
            #[cfg(feature = "cuda")]
            Self::Cuda(memory) => Place::Cuda(memory.read()),
            #[cfg(feature = "cubecl")]
            Self::Client(handle) => Place::Client(handle),
        };
        Span { place, start, bytes }
    }

    pub fn write(&mut self, start: u64, bytes: u64) -> Span<'_> {
        let place = match self {
            #[cfg(wgpu)]
            Self::Wgpu(buffer) => Place::Wgpu(buffer),
            #[cfg(two_wgpus)]
            Self::Wgpu30(buffer) => Place::Wgpu30(buffer),
            #[cfg(feature = "cuda")]
            Self::Cuda(memory) => Place::Cuda(memory.write()),
            #[cfg(feature = "cubecl")]
            Self::Client(handle) => Place::Client(handle),
        };
        Span { place, start, bytes }
    }
}

/// One `record`, before a backend has looked at its buffers.
pub(crate) struct Request<'a> {
    /// One for each of the plan's buffers. `None` is one that the call did not name: an output that
    /// is written in place of its input, or an optional input.
    pub arguments: Vec<Option<Span<'a>>>,
    pub scratch: Vec<Span<'a>>,
    pub count: Count<'a>,
    pub params: &'a [u32],
    /// Lists of wgpu's bind groups, for nodes of WGSL.
    #[cfg_attr(not(wgpu), allow(dead_code))]
    pub bind_groups: &'a [Vec<&'a dyn std::any::Any>],
}

impl<'a> Request<'a> {
    /// `locate` gives a place's memory and the position of its first byte, or refuses it by name.
    pub fn resolve<'r, M: Copy>(
        &'r mut self,
        plan: &Plan,
        mut locate: impl FnMut(&'r mut Place<'a>, &'static str) -> Result<(M, u64)>,
    ) -> Result<Call<'a, M>> {
        let mut range = |span: &'r mut Span<'a>, name| {
            let (memory, base) = locate(&mut span.place, name)?;
            Ok(Range { memory, start: base + span.start, bytes: span.bytes })
        };
        let mut arguments: Vec<Range<M>> = Vec::with_capacity(self.arguments.len());
        for (span, argument) in self.arguments.iter_mut().zip(&plan.arguments) {
            arguments.push(match span {
                Some(span) => range(span, argument.name)?,
                None => argument
                    .in_place_of
                    .map_or(Range { start: 0, bytes: 0, ..arguments[0] }, |input| arguments[input]),
            });
        }
        let count = self.count.most(plan.capacity.into());
        Ok(Call {
            arguments,
            scratch: self
                .scratch
                .iter_mut()
                .map(|span| range(span, "scratch"))
                .collect::<Result<_>>()?,
            gpu_count: self.count.word.as_mut().map(|span| range(span, "count")).transpose()?,
            count,
            params: self.params,
        })
    }
}
