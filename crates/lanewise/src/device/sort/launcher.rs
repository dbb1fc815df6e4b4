//! Adding a sort's launches to its plan.

use crate::plan::{Grid, Kernel, Plan, Slot, Step, When};

/// Each launch is a stage of its own, and takes the same constants first.
pub(super) struct Launcher<'a> {
    plan: &'a mut Plan,
    pub constants: Vec<u32>,
    pub when: When,
}

impl<'a> Launcher<'a> {
    pub fn new(plan: &'a mut Plan, constants: &[u32]) -> Self {
        Self { plan, constants: constants.into(), when: When::Always }
    }

    /// With the same groups for every count.
    pub fn launch(&mut self, kernel: Kernel, slots: &[&[Slot]], constants: &[u32], groups: u64) {
        self.launch_by_count(kernel, slots, constants, 0, groups);
    }

    pub fn launch_by_count(
        &mut self,
        kernel: Kernel,
        slots: &[&[Slot]],
        constants: &[u32],
        items_per_group: u32,
        most_groups: u64,
    ) {
        let (name, most_groups) = (kernel.name(), most_groups.min(u32::MAX.into()) as u32);
        let grid = Grid::new(items_per_group, most_groups, &self.plan.capabilities);
        let step = Step::new(kernel, slots.concat(), [&self.constants, constants].concat(), grid);
        self.plan.launches.push(step.when(self.when));
        self.plan.end_stage(name.into());
    }
}
