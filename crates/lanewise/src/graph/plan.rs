//! A graph's launches, level by level, and the layout of its queues.

use super::build::{Built, Placed};
use super::kernel::{
    self, Config, EntryArgs, HELPER_THREADS, Lookup, NodeArgs, NodeShape, OutputQueue, ReportArgs,
    Tables,
};
use super::node::{Mode, Spec};
use super::work::{Format, LEVELS, Queue, Store, TOO_DEEP};
use crate::agent::tile_counter::StateSize;
use crate::device::{ActiveBin, BinInfo, BinSummary};
use crate::memory::{State, View};
use crate::op::{Sum, word_count};
use crate::plan::{
    BufferSpec, Capabilities, Extent, Grid, InnerCount, Params, Plan, Slot, sequence,
};
use crate::{Bin, Result, Scan};

/// Only the GPU knows a queue's length, so this many groups start at each level, even if it is empty.
const MAX_GROUPS: u32 = 2048;

/// A node's memory among the queues.
struct QueueLayout {
    /// A recursive node reads one queue while it fills the other.
    queues: Vec<Queue>,
    tables: Tables,
}

struct Planner<'a> {
    built: &'a Built,
    layouts: Vec<QueueLayout>,
    plan: Plan,
    queues: Slot,
    state: Slot,
    user_buffers: Vec<Slot>,
}

impl Spec {
    fn format(&self) -> Format {
        let groups_of =
            if let Mode::Dynamic { groups_of, .. } = self.mode { Some(groups_of) } else { None };
        Format { words: self.record.words, is_array: self.array.is_some(), groups_of }
    }

    /// A group with one record has one index, so only batches and variants need records binned.
    fn lookups(&self) -> Vec<Lookup> {
        match (self.mode, self.array) {
            (_, Some(len)) if self.has_variants => (0..len).map(Lookup::Variant).collect(),
            (Mode::Dynamic { .. }, _) => vec![Lookup::Grids],
            (Mode::Coalescing { .. } | Mode::Thread, Some(_)) => vec![Lookup::ActiveBins],
            _ => vec![Lookup::Direct],
        }
    }
}

pub(super) fn plan(built: &Built, capabilities: &Capabilities) -> Result<Plan> {
    let entry = built.entry;
    let mut plan = Plan::new("graph", entry.most as usize, capabilities)?;
    let needs = &built.nodes[0].spec.code.needs;
    let user_buffers = needs.declare(&mut plan)?;
    let report =
        plan.argument(BufferSpec::output("report", 1, Extent::Exactly(built.state_words.into())))?;
    let entries = match entry.from_host {
        true => Slot::Empty,
        false => plan.argument(BufferSpec::input("entry records", entry.record.words))?,
    };
    let (layouts, words) = lay_out(built, capabilities)?;
    let (queues, state) = (plan.reserve(words)?, plan.reserve(built.state_words.into())?);
    StateSize::fixed(built.state_words).begin(&mut plan, state);
    let mut planner = Planner { built, layouts, plan, queues, state, user_buffers };

    let first = built.position(entry.node);
    let (output, words) = (planner.output(first, 0), entry.record.words);
    // Records from the host follow the user's values.
    let given = (0..if entry.from_host { entry.most as usize } else { 0 }).map(|record| {
        let first = needs.value_words() + record * words;
        Params::of(first..first + words)
    });
    let args = EntryArgs {
        store: planner.store(),
        output,
        buffer: View::of(entries, words),
        given: sequence(given),
    };
    let grid = Grid::new(HELPER_THREADS, MAX_GROUPS, capabilities);
    planner.plan.launch("enter", kernel::enter::expand, args, (HELPER_THREADS, 0), grid);
    planner.plan.end_stage("entry".into());
    for (position, node) in built.nodes.iter().enumerate() {
        planner
            .run_node(position)
            .map_err(|error| node.spec.fault(format!("cannot run here: {error}")))?;
        planner.plan.end_stage(node.spec.name.into());
    }
    let mut plan = planner.plan;
    let args = ReportArgs { state: View::of(state, 1), report: View::of(report, 1) };
    plan.launch("report", kernel::copy_out::expand, args, (HELPER_THREADS, 0), Grid::SINGLE);
    plan.end_stage("report".into());
    Ok(plan)
}

/// Also returns the words of all the queues.
fn lay_out(built: &Built, capabilities: &Capabilities) -> Result<(Vec<QueueLayout>, u64)> {
    let limit = capabilities.max_items(4);
    let mut used = 0u64;
    let mut layouts = Vec::new();
    for Placed { spec, room, first_word } in &built.nodes {
        let mut take = |is_needed: bool, items: u32, item_words: usize| {
            let start = used.next_multiple_of(64);
            used = start + if is_needed { u64::from(items) * item_words as u64 } else { 0 };
            start as u32
        };
        let (format, lookup) = (spec.format(), spec.lookups()[0]);
        let queues = (0..=spec.depth.min(1))
            .map(|_| Queue {
                counter: first_word + LEVELS,
                faults: *first_word,
                room: *room,
                records: take(true, *room, format.words),
                indices: take(format.is_array, *room, 1),
                grids: take(format.groups_of.is_some(), *room, 1),
                index_count: spec.indices(),
                max_groups: spec.max_groups(),
            })
            .collect();
        let is_binned = matches!(lookup, Lookup::ActiveBins | Lookup::Variant(_));
        let tables = Tables {
            order: take(lookup != Lookup::Direct, *room, 1),
            bins: take(is_binned, spec.indices(), word_count::<BinInfo>()),
            active: take(is_binned, spec.indices(), word_count::<ActiveBin>()),
            summary: take(is_binned, 1, word_count::<BinSummary>()),
            by_index: first_word + LEVELS + spec.depth + 1,
            level: 0,
        };
        if used > limit {
            let (bytes, limit) = (4 * used, 4 * limit);
            return Err(spec.fault(format!(
                "takes the queues to {bytes} bytes, past the limit of {limit}: give it less room"
            )));
        }
        layouts.push(QueueLayout { queues, tables });
    }
    Ok((layouts, used))
}

impl Planner<'_> {
    /// Past the last level there is no room, and the counter is that of the records sent too deep.
    fn queue(&self, position: usize, level: u32) -> Queue {
        let queues = &self.layouts[position].queues;
        let queue = queues[level as usize % queues.len()];
        match level <= self.built.nodes[position].spec.depth {
            true => Queue { counter: queue.counter + level, ..queue },
            false => Queue { counter: queue.faults + TOO_DEEP, room: 0, ..queue },
        }
    }

    fn output(&self, position: usize, level: u32) -> OutputQueue {
        OutputQueue {
            queue: self.queue(position, level),
            format: self.built.nodes[position].spec.format(),
        }
    }

    fn store(&self) -> Store {
        Store { queues: View::of(self.queues, 1), state: State::of(self.state) }
    }

    fn run_node(&mut self, position: usize) -> Result<()> {
        let Placed { spec, room, .. } = &self.built.nodes[position];
        let capabilities = &self.plan.capabilities.clone();
        capabilities.check_threads(spec.threads().into())?;
        self.plan.require(spec.record.arithmetic)?;
        let targets: Vec<usize> =
            spec.edges.iter().map(|edge| self.built.position(edge.0)).collect();
        let groups = (room.div_ceil(spec.batch()) * spec.max_groups())
            .saturating_add(spec.array.unwrap_or(0));
        let grid = Grid::new(1, MAX_GROUPS, capabilities);

        for level in 0..=spec.depth {
            let queue = self.queue(position, level);
            let tables = Tables { level, ..self.layouts[position].tables };
            self.index_records(spec, queue, tables)?;
            for lookup in spec.lookups() {
                let shape = NodeShape {
                    mode: spec.mode,
                    lookup,
                    batch: spec.batch(),
                    is_array: spec.array.is_some(),
                };
                let output = |&target: &usize| {
                    self.output(target, if target == position { level + 1 } else { 0 })
                };
                let args = NodeArgs {
                    store: self.store(),
                    queue,
                    tables,
                    outputs: sequence(targets.iter().map(output)),
                    config: Config { code: spec.code.clone(), extent: spec.extent, shape },
                };
                let launch =
                    self.plan.launch_with(spec.name, kernel::node, args, (spec.threads(), 0), grid);
                launch.with_users(&self.user_buffers).for_count(groups);
            }
        }
        Ok(())
    }

    /// Makes the tables that the node's lookup searches.
    fn index_records(&mut self, spec: &Spec, queue: Queue, tables: Tables) -> Result<()> {
        let (plan, room, indices) = (&mut self.plan, queue.room, spec.indices());
        let count = InnerCount::Word(plan.part(self.state, queue.counter, 1));
        match spec.lookups()[0] {
            Lookup::Direct => Ok(()),
            Lookup::Grids => {
                let [grids, ends] =
                    [queue.grids, tables.order].map(|first| plan.part(self.queues, first, room));
                plan.run(
                    &Scan::<u32>::new(room as usize, Sum),
                    &[("input", grids), ("output", ends)],
                    count,
                    &[],
                )
            }
            Lookup::ActiveBins | Lookup::Variant(_) => {
                let mut part = |first, words| plan.part(self.queues, first, words);
                let outputs = crate::device::bin::Outputs {
                    list: part(tables.order, room),
                    table: part(tables.bins, word_count::<BinInfo>() as u32 * indices),
                    active: part(tables.active, word_count::<ActiveBin>() as u32 * indices),
                    summary: part(tables.summary, word_count::<BinSummary>() as u32),
                };
                let slots = outputs.with(&[("keys", part(queue.indices, room))]);
                plan.run(
                    &Bin::new(room as usize, indices).unordered().items_per_group(spec.batch()),
                    &slots,
                    count,
                    &[],
                )
            }
        }
    }
}
