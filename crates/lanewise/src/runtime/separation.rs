//! Keeping the bindings of a launch apart, where they may not overlap: in browsers and on Metal.
//!
//! A range that a kernel only reads, and that overlaps another, is first copied aside. That covers
//! work in place, one buffer given twice, and slices that meet within a binding's alignment.

use super::Program;
use crate::agent::copy;
use crate::plan::{Call, Capabilities, Dispatch, Kernel, Plan, Range};
use crate::{Error, Result};
use std::sync::{Arc, OnceLock};

/// A dispatch, with its kernel's name and its program.
pub(super) type Launch<'a, M> = (&'static str, &'a Program, Dispatch<M>);

/// The launches of a call. `programs` has one entry for each of the plan's.
pub(super) fn launches<'a, M: Copy + PartialEq>(
    call: Call<M>,
    plan: &Plan,
    programs: &'a [Arc<Program>],
) -> Result<Vec<Launch<'a, M>>> {
    let dispatches = call.dispatches(plan, programs.iter().map(|program| &program.signature))?;
    let launch = |dispatch: Dispatch<M>| {
        (plan.launches[dispatch.launch].kernel.name(), &*programs[dispatch.launch], dispatch)
    };
    Ok(dispatches.into_iter().map(launch).collect())
}

/// The kernel that copies ranges aside. It is compiled with the first kernel that may need it.
#[derive(Debug, Default)]
pub(super) struct Separator(OnceLock<Result<(Plan, Program)>>);

/// The bindings of a launch to copy aside, with their ranges.
fn overlaps<M: Copy + PartialEq>(
    (_, program, dispatch): &Launch<M>,
) -> Result<Vec<(usize, Range<M>)>> {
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
                "in a browser or on Metal, of two outputs in one buffer, the later must not start \
                 within the storage offset alignment in which the earlier ends"
                    .into(),
            ));
        }
    }
    Ok(moving)
}

/// The size of a buffer for each copy that one launch needs. Launches run in turn, so they share these.
pub(super) fn copy_sizes<M: Copy + PartialEq>(launches: &[Launch<M>]) -> Result<Vec<u64>> {
    let mut sizes = Vec::new();
    for launch in launches {
        let overlaps = overlaps(launch)?;
        sizes.resize(sizes.len().max(overlaps.len()), 0);
        for (size, (_, range)) in sizes.iter_mut().zip(overlaps) {
            *size = range.bytes.max(*size);
        }
    }
    Ok(sizes)
}

impl Separator {
    /// Does nothing on a device whose bindings may overlap.
    pub fn prepare(
        &self,
        capabilities: &Capabilities,
        compile: impl FnOnce(&Kernel) -> Result<Program>,
    ) -> Result<()> {
        if capabilities.overlapping_bindings {
            return Ok(());
        }
        let copier = self.0.get_or_init(|| {
            let plan = copy::of_whole_buffers(capabilities)?;
            let program = compile(&plan.launches[0].kernel)?;
            Ok((plan, program))
        });
        copier.as_ref().map(drop).map_err(Error::clone)
    }

    /// `copies` have at least the sizes of [`copy_sizes`].
    pub fn separate<'a, M: Copy + PartialEq>(
        &'a self,
        launches: Vec<Launch<'a, M>>,
        copies: &[Range<M>],
    ) -> Result<Vec<Launch<'a, M>>> {
        let Some(Ok((plan, program))) = self.0.get() else { return Ok(launches) };
        let mut separated = Vec::new();
        for mut launch in launches {
            for ((binding, original), &room) in overlaps(&launch)?.into_iter().zip(copies) {
                let copy = Range { bytes: original.bytes, ..room };
                let call = Call {
                    arguments: vec![original, copy],
                    scratch: Vec::new(),
                    gpu_count: None,
                    count: original.bytes / 4,
                    params: &[],
                };
                let dispatches = call.dispatches(plan, [&program.signature].into_iter())?;
                separated
                    .extend(dispatches.into_iter().map(|dispatch| (plan.name, program, dispatch)));
                launch.2.bindings[binding] = Some(copy);
            }
            separated.push(launch);
        }
        Ok(separated)
    }
}
