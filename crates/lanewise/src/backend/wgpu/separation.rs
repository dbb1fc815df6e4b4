//! Keeping the bindings of a launch apart, where they may not overlap.
//!
//! A range that a kernel only reads, and that overlaps another, is first copied aside. That covers
//! work in place, one buffer given twice, and slices that meet within a binding's alignment.

use super::{Launch, WgpuBackend, create_buffer};
use crate::backend::Program;
use crate::context::lock;
use crate::device::copy;
use crate::plan::{Call, Capabilities, Plan, Range};
use crate::{Error, Result};
use std::sync::Mutex;

#[derive(Debug)]
pub(super) struct Separator {
    plan: Plan,
    program: Program,
    /// A buffer for each copy that one launch needs. Launches run in turn, so they can share these.
    copies: Mutex<Vec<wgpu::Buffer>>,
}

/// The bindings of a launch to copy aside, with their ranges.
type Overlaps<'a> = Vec<(usize, Range<&'a wgpu::Buffer>)>;

pub(super) fn overlaps<'a>((_, program, dispatch): &Launch<'a>) -> Result<Overlaps<'a>> {
    let (mut staying, mut moving) = (Vec::<Range<_>>::new(), Vec::new());
    let bound = dispatch.bindings.iter().enumerate().filter_map(|(i, range)| Some((i, (*range)?)));
    let (written, read): (Vec<_>, Vec<_>) =
        bound.partition(|&(i, _)| program.signature.bindings[i].is_written);
    for (i, range) in [written, read].concat() {
        if !staying.iter().any(|other| other.overlaps(&range)) {
            staying.push(range);
        } else if !program.signature.bindings[i].is_written {
            moving.push((i, range));
        } else {
            return Err(Error::Invalid(
                "in a browser, of two outputs in one buffer, the later must not start within the \
                 storage offset alignment in which the earlier ends"
                    .into(),
            ));
        }
    }
    Ok(moving)
}

impl Separator {
    pub fn new(backend: &WgpuBackend, capabilities: &Capabilities) -> Result<Self> {
        let plan = copy::of_whole_buffers(capabilities)?;
        let program = backend.build_pipeline(&plan.launches[0].kernel, capabilities)?;
        Ok(Self { plan, program, copies: Mutex::default() })
    }

    /// The buffers for [`Self::separate`], which grow if they must.
    pub fn room_for(
        &self,
        device: &wgpu::Device,
        overlaps: &[Overlaps],
    ) -> Result<Vec<wgpu::Buffer>> {
        let mut copies = lock(&self.copies);
        for of_launch in overlaps {
            for (i, (_, range)) in of_launch.iter().enumerate() {
                if i == copies.len() {
                    copies.push(create_buffer(device, range.bytes)?);
                } else if copies[i].size() < range.bytes {
                    let ample =
                        range.bytes.next_power_of_two().min(self.plan.capabilities.binding_bytes);
                    copies[i] = create_buffer(device, ample)?;
                }
            }
        }
        Ok(copies.clone())
    }

    pub fn separate<'a>(
        &'a self,
        launches: Vec<Launch<'a>>,
        overlaps: Vec<Overlaps<'a>>,
        copies: &'a [wgpu::Buffer],
    ) -> Result<Vec<Launch<'a>>> {
        let mut separated = Vec::new();
        for (mut launch, of_launch) in launches.into_iter().zip(overlaps) {
            for ((binding, original), memory) in of_launch.into_iter().zip(copies) {
                let copy = Range { memory, start: 0, bytes: original.bytes };
                let call = Call {
                    arguments: vec![original, copy],
                    scratch: Vec::new(),
                    gpu_count: None,
                    count: original.bytes / 4,
                    params: &[],
                };
                let dispatches =
                    call.dispatches(&self.plan, [&self.program.signature].into_iter())?;
                separated.extend(
                    dispatches
                        .into_iter()
                        .map(|dispatch| (self.plan.name, &self.program, dispatch)),
                );
                launch.2.bindings[binding] = Some(copy);
            }
            separated.push(launch);
        }
        Ok(separated)
    }
}
