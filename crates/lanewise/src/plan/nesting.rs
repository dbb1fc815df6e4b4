//! One operation as a part of another's plan.

use super::scratch::Region;
use super::{Operation, Plan, Slot, Step, When};
use crate::Result;

/// What a launch takes from the plan around it, and not from the call.
#[derive(Clone, Debug)]
pub(super) struct Nested {
    /// The count, or the bound on it.
    pub count: Option<u32>,
    pub params: Option<Vec<u32>>,
}

impl Nested {
    pub const NONE: Self = Self { count: None, params: None };
}

/// Where a nested operation's count comes from.
#[derive(Clone, Copy)]
pub(crate) enum InnerCount {
    OfCall,
    /// Its capacity.
    Full,
    /// A word of scratch, clamped to its capacity.
    Word(Slot),
}

impl Plan {
    /// Adds the launches and the scratch of another operation. Its buffers must
    /// be large enough and lie apart, since nothing checks them.
    pub(crate) fn run(
        &mut self,
        operation: &impl Operation,
        buffers: &[(&'static str, Slot)],
        count: InnerCount,
        params: &[u32],
    ) -> Result<()> {
        let inner = operation.plan(&self.capabilities)?;
        let place = |&bytes: &u64| self.scratch.place(bytes, &self.capabilities);
        let scratch = Vec::from_iter(inner.scratch().buffers().iter().map(place));
        self.adopt(inner, &scratch, buffers, count, params);
        Ok(())
    }

    /// As [`Self::run`], in a region of scratch that this plan has already. It must start where a
    /// binding may, and hold all that the operation needs.
    pub(crate) fn run_in(
        &mut self,
        scratch: Slot,
        operation: &impl Operation,
        buffers: &[(&'static str, Slot)],
        count: InnerCount,
    ) -> Result<()> {
        let Slot::Scratch(index) = scratch else { unreachable!("an operation works in scratch") };
        let (inner, region) = (operation.plan(&self.capabilities)?, self.regions[index]);
        let needed = inner.scratch();
        assert!(needed.buffers().len() <= 1 && needed.bytes() <= region.bytes, "it does not fit");
        self.adopt(inner, &[region], buffers, count, &[]);
        Ok(())
    }

    /// `scratch` has a region for each of the inner plan's scratch buffers.
    fn adopt(
        &mut self,
        inner: Plan,
        scratch: &[Region],
        buffers: &[(&'static str, Slot)],
        count: InnerCount,
        params: &[u32],
    ) {
        assert!(inner.repeat.is_none(), "only the outermost plan has batches");
        let arguments = inner.in_order(buffers.iter().copied());
        let first_region = self.regions.len();
        self.regions.extend(inner.regions.iter().map(|region| {
            let buffer = scratch[region.buffer];
            Region {
                buffer: buffer.buffer,
                start: buffer.start + region.start,
                bytes: region.bytes,
            }
        }));
        let (count_slot, bound) = match count {
            InnerCount::OfCall => (Slot::Count, None),
            InnerCount::Full => (Slot::Empty, Some(inner.capacity)),
            InnerCount::Word(slot) => (slot, Some(inner.capacity)),
        };
        let outer = |slot| match slot {
            Slot::Argument(index) => arguments[index].expect("the outer plan gives every buffer"),
            Slot::Scratch(index) => Slot::Scratch(first_region + index),
            Slot::Count => count_slot,
            Slot::Empty => Slot::Empty,
        };
        let adopt = |step: Step| Step {
            when: When::Always,
            slots: step.slots.into_iter().map(outer).collect(),
            nested: Nested {
                count: step.nested.count.or(bound),
                params: step.nested.params.or(Some(params.into())),
            },
            ..step
        };
        let apart = inner.launches.into_iter().filter(|step| step.when != When::InPlace);
        self.launches.extend(apart.map(adopt));
    }

    /// Some words of a scratch region, as a slot of their own.
    pub(crate) fn part(&mut self, slot: Slot, first_word: u32, words: u32) -> Slot {
        let Slot::Scratch(index) = slot else { unreachable!("only scratch has parts") };
        let whole = self.regions[index];
        self.regions.push(Region {
            start: whole.start + 4 * u64::from(first_word),
            bytes: 4 * u64::from(words),
            ..whole
        });
        Slot::Scratch(self.regions.len() - 1)
    }

    /// Names the launches since the last stage.
    pub(crate) fn end_stage(&mut self, name: String) {
        self.stages.push((name, self.launches.len()));
    }
}
