//! The plug-ins that make one kernel select, partition, find runs or reduce them, and its plan.

use super::{Tally, kernel, tuning};
use crate::Result;
use crate::agent::look_back::LookBackConfig;
use crate::device::Shape;
use crate::op::numpy::Ties;
use crate::op::{Filter, Mapping, Monoid, NonZero, Sum, word_count};
use crate::plan::{Argument, Capabilities, Extent, Plan, Step};
use crate::wave::MAX_WIDTH;

#[derive(Clone, Copy, Debug)]
pub(super) struct Settings {
    pub capacity: usize,
    pub form: Form,
    pub shape: Option<Shape>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Form {
    pub test: Test,
    /// Which keys of different bits belong to one run.
    pub ties: Ties,
    /// From the input to the items that are tested and written.
    pub map: Option<Mapping>,
    pub item_words: usize,
    pub writes_items: bool,
    pub writes_indices: bool,
    /// Whether the items that fail the test have an output too.
    pub writes_rest: bool,
    /// Whether the distance from each kept item to the next is written.
    pub writes_lengths: bool,
    pub totals: Option<Totals>,
}

/// Which items are kept.
#[derive(Clone, Copy, Debug)]
pub(super) enum Test {
    Flags,
    Predicate(Filter),
    /// Those that differ from the one before.
    RunHeads,
}

/// What is combined from each kept item up to the next.
#[derive(Clone, Copy, Debug)]
pub(super) struct Totals {
    pub op: Monoid,
    /// From a value to an operand.
    pub map: Mapping,
}

impl Form {
    pub fn filter(self) -> Option<Filter> {
        match self.test {
            Test::Flags => Some(Filter::of::<u32, NonZero>()),
            Test::Predicate(filter) => Some(filter),
            Test::RunHeads => None,
        }
    }

    /// Whether kept items pass through shared memory. Otherwise their indices do.
    pub fn packs_items(self) -> bool {
        !self.writes_indices && self.item_words <= 2
    }

    pub fn loads_items(self) -> bool {
        self.packs_items() || !matches!(self.test, Test::Flags)
    }

    pub fn input_words(self) -> usize {
        self.map.map_or(self.item_words, |map| map.input_words)
    }

    pub fn tile_op(self) -> Monoid {
        match self.totals {
            Some(totals) => totals.op.segmented(),
            None if self.writes_lengths => Monoid::of::<u32, Sum>().segmented(),
            None => Monoid::of::<u32, Sum>(),
        }
    }

    /// One for each of the kernel's buffers that this form has.
    pub fn arguments(self) -> [Option<Argument>; 6] {
        let output = |name, words| Argument::output(name, words, Extent::AtMostCount);
        let flags = matches!(self.test, Test::Flags).then(|| Argument::input("flags", 1));
        let values = self.totals.map(|totals| totals.map);
        let totals = self.totals.map(|totals| output("totals", totals.op.words));
        let tallies = Extent::Exactly(1 + u64::from(self.writes_rest));
        [
            (self.writes_items || flags.is_none())
                .then(|| Argument::input("input", self.input_words())),
            flags.or(values.map(|map| Argument::input("values", map.input_words))),
            self.writes_items.then(|| output("output", self.item_words)),
            self.writes_indices.then(|| output("indices", 1)),
            totals
                .or(self.writes_lengths.then(|| output("lengths", 1)))
                .or(self.writes_rest.then(|| output("rest", self.item_words))),
            Some(Argument::output("tally", word_count::<Tally>(), tallies)),
        ]
    }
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
        let arguments = form.arguments().into_iter().flatten();
        let mut slots =
            arguments.map(|argument| plan.argument(argument)).collect::<Result<Vec<_>>>()?;

        let shape = self.shape.unwrap_or_else(|| tuning::shape(capabilities, plan.capacity, form));
        let shape = shape.checked(capabilities, MAX_WIDTH, 4)?;
        let look_back = LookBackConfig::new(form.tile_op(), shape, capabilities);
        let state = plan.reserve(look_back.state_size().words(plan.capacity))?;
        slots.push(state);
        plan.launches.push(look_back.state_size().begin(state, capabilities));
        plan.launches.push(Step::new(
            kernel::select_kernel(shape, form, look_back, capabilities),
            slots,
            LookBackConfig::constants(false, capabilities),
            shape.grid(capabilities),
        ));
        Ok(plan)
    }
}
