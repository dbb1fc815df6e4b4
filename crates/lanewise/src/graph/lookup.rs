//! The tables by which a node's groups find their records, and the scan or binning that makes them.

use super::kernel::Lookup;
use super::layout::Site;
use super::node::{Mode, Spec};
use crate::device::bin::Outputs;
use crate::device::{ActiveBin, BinInfo, BinSummary};
use crate::op::{Sum, word_count};
use crate::plan::{Capabilities, InnerCount, Operation, Plan, Slot};
use crate::{Bin, Result, Scan};
use std::ops::Range;

/// In words.
#[derive(Clone, Copy, Default)]
pub(super) struct TableSizes {
    pub order: u64,
    pub bins: u64,
    pub active: u64,
    pub summary: u64,
    /// The scratch of the scan or the binning.
    pub nested: u64,
}

impl Spec {
    /// One for each of the node's launches in a turn.
    pub fn lookups(&self) -> impl Iterator<Item = Lookup> + use<> {
        let first = self.lookup();
        let variants = if first == Lookup::Variant(0) { self.indices() } else { 1 };
        std::iter::once(first).chain((1..variants).map(Lookup::Variant))
    }

    /// A group with one record has one index, so only batches and variants need records binned.
    fn lookup(&self) -> Lookup {
        match (self.mode, self.array) {
            (_, Some(_)) if self.has_variants => Lookup::Variant(0),
            (Mode::Dynamic { .. }, _) => Lookup::Grids,
            (Mode::Coalescing { .. } | Mode::Thread, Some(_)) => Lookup::ActiveBins,
            _ => Lookup::Direct,
        }
    }

    fn binning(&self, room: u32) -> Bin {
        Bin::new(room as usize, self.indices()).unordered().items_per_group(self.batch())
    }

    pub fn table_sizes(&self, room: u32, capabilities: &Capabilities) -> Result<TableSizes> {
        // A room past the device's limit is refused later, with the size of all the queues.
        let capacity = u64::from(room).min(capabilities.max_items(4)) as u32;
        let words = |plan: Plan| plan.scratch().bytes().div_ceil(4);
        let (order, indices) = (room.into(), u64::from(self.indices()));
        Ok(match self.lookup() {
            Lookup::Direct => TableSizes::default(),
            Lookup::Grids => {
                let nested = words(scan(capacity).plan(capabilities)?);
                TableSizes { order, nested, ..TableSizes::default() }
            }
            Lookup::ActiveBins | Lookup::Variant(_) => TableSizes {
                order,
                bins: indices * word_count::<BinInfo>() as u64,
                active: indices * word_count::<ActiveBin>() as u64,
                summary: word_count::<BinSummary>() as u64,
                nested: words(self.binning(capacity).plan(capabilities)?),
            },
        })
    }

    /// Adds the launches that make the tables. `site` is within `queues`.
    pub fn make_tables(
        &self,
        plan: &mut Plan,
        queues: Slot,
        site: &Site,
        count: InnerCount,
    ) -> Result<()> {
        let mut part = |words: &Range<u64>| {
            plan.part(queues, words.start as u32, (words.end - words.start) as u32)
        };
        match self.lookup() {
            Lookup::Direct => Ok(()),
            Lookup::Grids => {
                let [grids, ends, scratch] = [&site.grids, &site.order, &site.nested].map(part);
                plan.run_in(scratch, &scan(site.room), &[("input", grids), ("output", ends)], count)
            }
            Lookup::ActiveBins | Lookup::Variant(_) => {
                let outputs = Outputs {
                    list: part(&site.order),
                    table: part(&site.bins),
                    active: part(&site.active),
                    summary: part(&site.summary),
                };
                let slots = outputs.with(&[("keys", part(&site.indices))]);
                let scratch = part(&site.nested);
                plan.run_in(scratch, &self.binning(site.room), &slots, count)
            }
        }
    }
}

fn scan(room: u32) -> impl Operation {
    Scan::<u32>::new(room as usize, Sum)
}
