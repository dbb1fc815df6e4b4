//! The plan of every kind of selection.

use super::form::{Form, Test};
use super::{kernel, tuning};
use crate::Result;
use crate::device::Shape;
use crate::op::numpy::Ties;
use crate::op::word_count;
use crate::plan::{Capabilities, Plan};
use crate::wave::MAX_WIDTH;

#[derive(Clone, Copy, Debug)]
pub(super) struct Settings {
    pub capacity: usize,
    pub form: Form,
    pub shape: Option<Shape>,
}

impl Settings {
    pub fn new<T>(capacity: usize, test: Test) -> Self {
        let form = Form {
            test,
            ties: Ties::None,
            map: None,
            item_words: word_count::<T>(),
            writes_items: true,
            writes_indices: false,
            writes_rest: false,
            writes_lengths: false,
            totals: None,
        };
        Self { capacity, form, shape: None }
    }

    pub fn plan(&self, capabilities: &Capabilities) -> Result<Plan> {
        let form = self.form;
        let mut plan = Plan::new("select", self.capacity, capabilities)?;
        let maps = [form.map, form.totals.map(|totals| totals.map)].into_iter().flatten();
        maps.map(|map| map.arithmetic)
            .chain(form.filter().map(|filter| filter.arithmetic))
            .chain([form.tile_op().arithmetic])
            .try_for_each(|needed| plan.require(needed))?;
        let shape = self.shape.unwrap_or_else(|| tuning::shape(capabilities, plan.capacity, form));
        kernel::launch(&mut plan, shape.checked(capabilities, MAX_WIDTH, 4)?, form)?;
        Ok(plan)
    }
}
