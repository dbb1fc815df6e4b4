//! Checks one call's buffers against a plan, and works out what each launch is given.

use super::{Extent, Plan, Repeat, Signature, Slot, When};
use crate::compile::Scalar;
use crate::{Error, Result};

/// Bytes of a buffer. `M` tells buffers apart; it is `()` where `start` is an address.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Range<M> {
    pub memory: M,
    pub start: u64,
    pub bytes: u64,
}

/// What the caller gave to one `record`.
pub(crate) struct Call<'a, M> {
    pub arguments: Vec<Range<M>>,
    pub scratch: Vec<Range<M>>,
    pub gpu_count: Option<Range<M>>,
    /// The host's count, or the bound on the GPU's.
    pub count: u64,
    pub params: &'a [u32],
}

/// One launch, ready for a backend.
#[derive(Clone)]
pub(crate) struct Dispatch<M> {
    pub launch: usize,
    pub groups: u32,
    /// Each starts on the device's alignment. `None` stands for a buffer that is never touched.
    pub bindings: Vec<Option<Range<M>>>,
    pub block: Vec<u32>,
    #[cfg_attr(not(wgpu), allow(dead_code))]
    pub bind_groups: Option<usize>,
}

impl<M: Copy + PartialEq> Range<M> {
    pub fn overlaps(&self, other: &Self) -> bool {
        let end = (self.start + self.bytes).min(other.start + other.bytes);
        self.memory == other.memory && self.start.max(other.start) < end
    }

    fn coincides(&self, other: &Self) -> bool {
        (self.memory, self.start, self.bytes) == (other.memory, other.start, other.bytes)
    }

    /// The first `items` of the range, which must be there.
    fn front(self, name: &'static str, items: u64, item_bytes: u64) -> Result<Self> {
        let bytes = items * item_bytes;
        if !self.start.is_multiple_of(if matches!(item_bytes, 1 | 2) { item_bytes } else { 4 }) {
            return Err(Error::Misaligned { name, start: self.start });
        }
        if self.bytes < bytes {
            return Err(Error::TooSmall { name, bytes: self.bytes, needed: bytes });
        }
        Ok(Self { bytes, ..self })
    }
}

impl<M: Copy + PartialEq> Call<'_, M> {
    /// `signatures` has one entry for each of the plan's launches.
    pub fn dispatches<'s>(
        mut self,
        plan: &Plan,
        signatures: impl Iterator<Item = &'s Signature>,
    ) -> Result<Vec<Dispatch<M>>> {
        self.trim(plan)?;
        let is_in_place = self.is_in_place(plan)?;
        let taken = signatures.enumerate().filter(|(i, _)| match plan.launches[*i].when {
            When::Always => true,
            When::InPlace => is_in_place,
            When::Apart => !is_in_place,
            When::Above { param, value } => self.params[param] > value,
        });
        let once = taken.map(|(i, signature)| self.dispatch(plan, i, signature));
        let once = once.collect::<Result<Vec<_>>>()?;
        let Some(Repeat { launches, items }) = &plan.repeat else { return Ok(once) };
        // Batches differ only in what their kernels find in scratch.
        let [start, end] = [launches.start, launches.end]
            .map(|launch| once.partition_point(|dispatch| dispatch.launch < launch));
        let batches = (0..self.count.div_ceil((*items).into())).flat_map(|_| &once[start..end]);
        Ok(once[..start].iter().chain(batches).chain(&once[end..]).cloned().collect())
    }

    /// Cuts each range down to what the call touches.
    fn trim(&mut self, plan: &Plan) -> Result<()> {
        Error::check_limit("the count", self.count, plan.capacity.into())?;
        for (range, argument) in self.arguments.iter_mut().zip(&plan.arguments) {
            let items = match argument.extent {
                Extent::Count => self.count,
                Extent::CountAndOne => self.count + 1,
                Extent::AtMostCount => self.count.min(range.bytes / argument.item_bytes.max(1)),
                Extent::CountUpTo(most) => self.count.min(most),
                Extent::Times(items) => self.count * items,
                Extent::Given { param, most } => {
                    Error::check_limit("the number of items", self.params[param].into(), most)?;
                    self.params[param].into()
                }
                Extent::Exactly(items) => items,
                Extent::Whole => range.bytes / argument.item_bytes,
            };
            Error::check_limit("the number of items in a buffer", items, u32::MAX.into())?;
            *range = range.front(argument.name, items, argument.item_bytes)?;
        }
        for (range, &bytes) in self.scratch.iter_mut().zip(plan.scratch().buffers()) {
            *range = range.front("scratch", bytes / 4, 4)?;
            if !range.start.is_multiple_of(plan.capabilities.binding_alignment) {
                return Err(Error::Invalid("scratch starts where its allocation does".into()));
            }
        }
        self.gpu_count = self.gpu_count.map(|word| word.front("count", 1, 4)).transpose()?;
        Ok(())
    }

    /// Whether an output replaces its input. Any other overlap with an output is an error.
    fn is_in_place(&self, plan: &Plan) -> Result<bool> {
        let arguments = self.arguments.iter().zip(&plan.arguments);
        let all: Vec<_> = arguments
            .map(|(range, argument)| (range, argument.name, argument.written, argument.in_place_of))
            .chain(self.gpu_count.iter().map(|range| (range, "count", false, None)))
            .chain(self.scratch.iter().map(|range| (range, "scratch", true, None)))
            .collect();
        let mut in_place = false;
        for (later, &(range, name, written, in_place_of)) in all.iter().enumerate() {
            for (earlier, &(other, other_name, other_written, _)) in all[..later].iter().enumerate()
            {
                if in_place_of == Some(earlier) && range.coincides(other) {
                    in_place = true;
                } else if (written || other_written) && range.overlaps(other) {
                    return Err(Error::Overlap(name, other_name));
                }
            }
        }
        Ok(in_place)
    }

    fn range(&self, plan: &Plan, slot: Slot) -> Option<Range<M>> {
        let range = match slot {
            Slot::Argument(index) => self.arguments[index],
            Slot::Scratch(index) => {
                let region = plan.regions[index];
                let buffer = self.scratch[region.buffer];
                Range { start: buffer.start + region.start, bytes: region.bytes, ..buffer }
            }
            Slot::Count => self.gpu_count?,
            Slot::Empty => return None,
        };
        (range.bytes > 0).then_some(range)
    }

    fn dispatch(&self, plan: &Plan, index: usize, signature: &Signature) -> Result<Dispatch<M>> {
        let launch = &plan.launches[index];
        let range = |slot: usize| self.range(plan, launch.slots[slot]);
        let lead = |range: Range<M>| range.start % plan.capabilities.binding_alignment;

        let mut bindings = Vec::with_capacity(signature.bindings.len());
        for binding in &signature.bindings {
            let lead = |range| if binding.exact { 0 } else { lead(range) };
            let aligned = range(binding.slot).map(|range| Range {
                start: range.start - lead(range),
                bytes: (range.bytes + lead(range)).next_multiple_of(4),
                ..range
            });
            let bytes = aligned.map_or(0, |range| range.bytes);
            Error::check_limit("the size of a binding", bytes, plan.capabilities.binding_bytes)?;
            bindings.push(aligned.filter(|_| bytes >= binding.element_bytes));
        }

        let count = launch.nested.count.unwrap_or(self.count as u32);
        let params = launch.nested.params.as_deref().unwrap_or(self.params);
        let mut block = vec![0; signature.block_words];
        for (word, scalar) in block.iter_mut().zip(&signature.scalars) {
            *word = match *scalar {
                Scalar::Start { slot, unit_bytes } => {
                    range(slot).map_or(0, |range| lead(range) / unit_bytes) as u32
                }
                Scalar::Coincide(slot, other) => range(slot)
                    .zip(range(other))
                    .is_some_and(|(one, other)| one.coincides(&other))
                    .into(),
                Scalar::Len { slot, item_bytes } => {
                    range(slot).map_or(0, |range| range.bytes / item_bytes.max(1)) as u32
                }
                Scalar::Constant(index) => launch.constants[index],
                Scalar::Param(index) => params[index],
                Scalar::CountBound => count,
            };
        }
        let groups = launch.grid.groups(count);
        Ok(Dispatch { launch: index, groups, bindings, block, bind_groups: launch.bind_groups })
    }
}
