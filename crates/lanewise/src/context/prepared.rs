//! An operation that is ready to be recorded.

use super::{Scratch, Shared};
use crate::Result;
use crate::backend::{Commands, Count, Memory, Program, Request, Span};
use crate::plan::Plan;
use std::marker::PhantomData;
use std::sync::{Arc, OnceLock};

/// An operation that is compiled and has its scratch, ready to be recorded any number of times.
///
/// `record` takes any count up to the capacity. It never compiles, allocates scratch, submits,
/// waits or reads back.
#[derive(Debug)]
pub struct Prepared<Op> {
    shared: Arc<Shared>,
    pub(super) plan: Plan,
    programs: Vec<Arc<Program>>,
    scratch: Scratch,
    /// The plan's constant table, once it is on the device.
    table: Arc<OnceLock<Memory>>,
    operation: PhantomData<fn(Op)>,
}

impl<Op> Prepared<Op> {
    pub(super) fn new(
        shared: Arc<Shared>,
        plan: Plan,
        programs: Vec<Arc<Program>>,
        scratch: Scratch,
    ) -> Result<Self> {
        let table = Arc::default();
        let prepared = Self { shared, plan, programs, scratch, table, operation: PhantomData };
        // An operation that is never recorded may never be followed by a submission either.
        if !prepared.shared.backend.stages_uploads() {
            prepared.table()?;
        }
        Ok(prepared)
    }

    /// The most items that one call may have.
    pub fn capacity(&self) -> usize {
        self.plan.capacity as usize
    }

    /// The operation cut into named parts, to be timed apart. Recording each in turn, with the same
    /// arguments and nothing else that uses the scratch in between, is recording the whole.
    ///
    /// Only wgpu keeps a part within its buffers when that rule is broken. So on CUDA and CubeCL the
    /// whole is one part, and [`Self::stages_unchecked`] cuts it.
    pub fn stages(&self) -> Vec<(String, Self)> {
        match self.shared.backend.checks_accesses() {
            // SAFETY: the backend checks each access.
            true => unsafe { self.stages_unchecked() },
            false => vec![(self.plan.name.into(), self.part(0..self.programs.len()))],
        }
    }

    /// As [`Self::stages`] on wgpu, for any backend.
    ///
    /// # Safety
    ///
    /// A part trusts the offsets that earlier ones left in scratch. So the parts must run in order
    /// from the first, with the same arguments, and nothing else may write their buffers, their
    /// count or the scratch in between.
    pub unsafe fn stages_unchecked(&self) -> Vec<(String, Self)> {
        let each_launch =
            Vec::from_iter(self.plan.kernels().map(|kernel| kernel.name().to_owned()).zip(1..));
        let ends = if self.plan.stages.is_empty() { &each_launch } else { &self.plan.stages };
        let mut start = 0;
        let stage = |(name, end): &(String, usize)| {
            (name.clone(), self.part(std::mem::replace(&mut start, *end)..*end))
        };
        ends.iter().map(stage).collect()
    }

    fn part(&self, launches: std::ops::Range<usize>) -> Self {
        let mut plan = self.plan.clone();
        (plan.launches, plan.stages) = (plan.launches[launches.clone()].to_vec(), Vec::new());
        Self {
            shared: self.shared.clone(),
            plan,
            programs: self.programs[launches].to_vec(),
            scratch: self.scratch.clone(),
            table: self.table.clone(),
            operation: PhantomData,
        }
    }

    fn table(&self) -> Result<Option<&Memory>> {
        if let (Some(words), None) = (&self.plan.table, self.table.get()) {
            self.table.set(self.shared.backend.upload(bytemuck::cast_slice(words))?).ok();
        }
        Ok(self.table.get())
    }

    /// `arguments` are in the plan's order; [`Request`] says what `None` means.
    pub(super) fn run<'a>(
        &'a self,
        commands: Commands,
        mut arguments: Vec<Option<Span<'a>>>,
        count: Count,
        params: &[u32],
    ) -> Result<()> {
        arguments.extend(self.table()?.map(|table| Some(table.read(0, table.bytes()))));
        let mut buffers = self.scratch.buffers();
        let scratch = buffers.iter_mut().map(|memory| memory.write(0, memory.bytes())).collect();
        let request = Request { arguments, scratch, count, params };
        self.shared.backend.record(commands, &self.plan, &self.programs, request)
    }
}
