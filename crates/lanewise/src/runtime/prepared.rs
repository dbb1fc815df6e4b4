//! An operation that is ready to be recorded.

use super::context::Shared;
use super::{Commands, Count, Memory, Named, Program, Request, Scratch};
use crate::agent::count::{SECOND_BOUND, SECOND_ON_GPU, TOTAL_BOUND};
use crate::plan::Plan;
use crate::{Error, Result};
use std::marker::PhantomData;
use std::sync::{Arc, OnceLock};

/// An operation that is compiled and has its scratch, ready to be recorded any number of times.
///
/// `record` takes any count up to the capacity. It never compiles, allocates scratch, submits,
/// waits or reads back.
#[derive(Debug)]
pub struct Prepared<Op> {
    shared: Arc<Shared>,
    pub(crate) plan: Plan,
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
        // A staged upload holds memory until the next submission, which may never come. So such a
        // backend uploads the table at the first `record`.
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
        Self {
            shared: self.shared.clone(),
            plan: self.plan.cut_to(launches.clone()),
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

    /// The items that a buffer of a call has room for.
    pub(crate) fn items_in(&self, (name, span): &Named) -> u64 {
        span.bytes / self.plan.arguments[self.plan.position(name)].item_bytes
    }

    /// `params` are the bytes of the caller's values.
    pub(crate) fn run_with_params<'a>(
        &self,
        commands: Commands,
        buffers: Vec<Named>,
        count: impl Into<Count<'a>>,
        params: &[&[u8]],
    ) -> Result<()> {
        self.run(commands, buffers, count.into(), &bytemuck::pod_collect_to_vec(&params.concat()))
    }

    /// `bound` is that of the second count, and `total` that of all the keys that it is a part of.
    pub(crate) fn run_with_two_counts<'a>(
        &self,
        commands: Commands,
        mut buffers: Vec<Named<'a>>,
        [first, second]: [Count<'a>; 2],
        bound: u64,
        total: u64,
    ) -> Result<()> {
        Error::check_limit("the number of items", total, u32::MAX.into())?;
        let mut params = [0; 3];
        params[SECOND_BOUND] = bound as u32;
        params[SECOND_ON_GPU] = second.word.is_some().into();
        params[TOTAL_BOUND] = total as u32;
        buffers.extend(second.word.map(|word| ("count", word)));
        self.run(commands, buffers, first, &params)
    }

    /// [`Request`] says what becomes of an argument that `buffers` lacks.
    pub(crate) fn run<'a>(
        &'a self,
        commands: Commands,
        buffers: Vec<Named<'a>>,
        count: Count,
        params: &[u32],
    ) -> Result<()> {
        self.run_with_bind_groups(commands, buffers, count, params, &[])
    }

    pub(crate) fn run_with_bind_groups<'a>(
        &'a self,
        commands: Commands,
        mut buffers: Vec<Named<'a>>,
        count: Count,
        params: &[u32],
        bind_groups: &[Vec<&dyn std::any::Any>],
    ) -> Result<()> {
        buffers.extend(self.table()?.map(|table| (Plan::TABLE, table.read(0, table.bytes()))));
        let arguments = self.plan.in_order(buffers);
        let mut buffers = self.scratch.buffers();
        let scratch = buffers.iter_mut().map(|memory| memory.write(0, memory.bytes())).collect();
        let request = Request { arguments, scratch, count, params, bind_groups };
        self.shared.backend.record(commands, &self.plan, &self.programs, request)
    }
}
