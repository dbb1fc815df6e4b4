//! The plug-ins that make one kernel select, partition, find runs or reduce them.

use super::Tally;
use crate::op::numpy::Ties;
use crate::op::{Filter, Mapping, Monoid, NonZero, Sum, word_count};
use crate::plan::{BufferSpec, Extent};

/// Four items make whole quads at any size, and so do their flags.
pub(super) const RUN: u32 = 4;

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

    pub fn arguments(self) -> BufferSpecs {
        let output = |name, words| BufferSpec::output(name, words, Extent::AtMostCount);
        let flags = matches!(self.test, Test::Flags).then(|| BufferSpec::input("flags", 1));
        let values = self.totals.map(|totals| totals.map);
        let totals = self.totals.map(|totals| output("results", totals.op.words));
        let tallies = Extent::Exactly(1 + u64::from(self.writes_rest));
        // Errors name a buffer as the form's `record` does.
        let (input, items, tally) = match self.test {
            Test::RunHeads => ("keys", "unique", "tally"),
            _ if self.writes_rest => ("input", "kept", "tallies"),
            _ => ("input", "output", "tally"),
        };
        BufferSpecs {
            input: (self.writes_items || flags.is_none())
                .then(|| BufferSpec::input(input, self.input_words())),
            beside: flags.or(values.map(|map| BufferSpec::input("values", map.input_words))),
            items: self.writes_items.then(|| output(items, self.item_words)),
            indices: self.writes_indices.then(|| output("indices", 1)),
            extra: totals
                .or(self.writes_lengths.then(|| output("lengths", 1)))
                .or(self.writes_rest.then(|| output("rest", self.item_words))),
            tally: BufferSpec::output(tally, word_count::<Tally>(), tallies),
        }
    }
}

/// Those of the kernel's buffers that a form has.
pub(super) struct BufferSpecs {
    pub input: Option<BufferSpec>,
    pub beside: Option<BufferSpec>,
    pub items: Option<BufferSpec>,
    pub indices: Option<BufferSpec>,
    pub extra: Option<BufferSpec>,
    pub tally: BufferSpec,
}
