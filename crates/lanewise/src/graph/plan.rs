//! A graph's launches, turn by turn.

use super::build::{Built, Source};
use super::ends::{self, BatchEndArgs, EntryArgs, ROW_WORDS, ReportArgs};
use super::kernel::{self, Config, NodeArgs, NodeShape, OutputQueue, Tables};
use super::layout::{Layout, Site};
use super::schedule::Turn;
use super::state::TOO_DEEP;
use super::work::{Queue, Store};
use crate::Result;
use crate::agent::tile_counter::StateSize;
use crate::kernel::needs::Kind;
use crate::memory::{State, View};
use crate::plan::{
    BufferSpec, Capabilities, Extent, Grid, InnerCount, Params, Plan, Repeat, Slot, sequence,
};

/// Only the GPU knows a queue's length, so this many groups start at each level, even if it is empty.
const MAX_GROUPS: u32 = 2048;
/// The same where a group has one record, and so less to do. On an H200, 32,400 tiles took 5% less
/// time than with 2,048 groups, and with 8,192 no less again.
const MAX_RECORD_GROUPS: u32 = 4096;
/// The launches that a call has once, around its batches: they zero the state and copy the report.
const OUTER_LAUNCHES: u64 = 2;

struct Planner<'a> {
    built: &'a Built,
    sites: &'a [Site],
    plan: Plan,
    queues: Slot,
    state: Slot,
    user_buffers: Vec<Slot>,
}

/// The launches that a call has once, however many batches it has.
pub(super) fn outer_launches(built: &Built) -> u64 {
    let buffers = built.nodes[0].spec.parameters.buffers();
    OUTER_LAUNCHES + buffers.filter(|need| need.kind == Kind::Rendezvous).count() as u64
}

/// The plan with no budget, which takes all the entry records at once.
pub(super) fn plan(built: &Built, capabilities: &Capabilities) -> Result<Plan> {
    let layout = Layout::new(built, &built.rooms(built.entry.most), capabilities)?;
    let (bytes, limit) = (4 * layout.words, 4 * capabilities.max_items(4));
    if bytes > limit {
        return Err(built.nodes[built.turns[layout.fullest()].node].spec.fault(format!(
            "takes the queues to {bytes} bytes, past the limit of {limit}: give it less room, or \
             give the graph a budget"
        )));
    }
    plan_with(built, &layout, None, capabilities)
}

/// `batch` is the number of entry records that the layout has room for, in a graph with a budget.
pub(super) fn plan_with(
    built: &Built,
    layout: &Layout,
    batch: Option<u32>,
    capabilities: &Capabilities,
) -> Result<Plan> {
    let entry = built.entry;
    let mut plan = Plan::new("graph", entry.most as usize, capabilities)?;
    let needs = &built.nodes[0].spec.parameters;
    let user_buffers = needs.declare(&mut plan)?;
    let report =
        plan.argument(BufferSpec::output("report", 1, Extent::Exactly(built.state_words.into())))?;
    let entries = match entry.source {
        Source::Host | Source::Indices => Slot::Empty,
        Source::Buffer => plan.argument(BufferSpec::input("entry records", entry.record.words))?,
    };
    let (queues, state) = (plan.reserve(layout.words)?, plan.reserve(built.state_words.into())?);
    StateSize::fixed(built.state_words).begin(&mut plan, state);
    let mut planner = Planner { built, sites: &layout.sites, plan, queues, state, user_buffers };

    let words = entry.record.words;
    // Records from the host follow the user's values.
    let given =
        (0..if entry.source == Source::Host { entry.most as usize } else { 0 }).map(|record| {
            let first = needs.value_words() + record * words;
            Params::of(first..first + words)
        });
    let at_once = batch.unwrap_or(entry.most);
    let args = EntryArgs {
        store: planner.store(),
        output: planner.output(built.entry_turn),
        buffer: View::of(entries, words),
        given: sequence(given),
        batch: at_once,
        source: entry.source,
    };
    let first_launch = planner.plan.launches.len();
    let groups = at_once.div_ceil(ends::THREADS).min(MAX_GROUPS);
    let grid = Grid::new(ends::THREADS, groups, capabilities);
    planner.plan.launch("enter", ends::enter::expand, args, (ends::THREADS, 0), grid);
    planner.plan.end_stage("entry".into());
    for (at, turn) in built.turns.iter().enumerate() {
        let spec = &built.nodes[turn.node].spec;
        planner.take_turn(at).map_err(|error| spec.cannot_run(error))?;
        if built.turns.get(at + 1).is_none_or(|next| next.node != turn.node) {
            planner.plan.end_stage(spec.name.into());
        }
    }
    if batch.is_some() {
        planner.end_batch()?;
    }
    let mut plan = planner.plan;
    if at_once < entry.most {
        // A stage that cut through the batches would run each part of all of them in turn.
        plan.stages.clear();
        plan.end_stage("batches".into());
        plan.repeat = Some(Repeat { launches: first_launch..plan.launches.len(), items: at_once });
    }
    let args = ReportArgs { state: View::of(state, 1), report: View::of(report, 1) };
    plan.launch("report", ends::copy_out::expand, args, (ends::THREADS, 0), Grid::SINGLE);
    plan.end_stage("report".into());
    // Without the clearing in front of it, a rendezvous could wait for ever.
    if outer_launches(built) > OUTER_LAUNCHES {
        plan.stages.clear();
        plan.end_stage("graph".into());
    }
    Ok(plan)
}

impl Planner<'_> {
    fn output(&self, at: usize) -> OutputQueue {
        let (turn, site) = (&self.built.turns[at], &self.sites[at]);
        let node = &self.built.nodes[turn.node];
        let queue = Queue {
            counter: node.counter(turn.level),
            faults: node.first_word,
            room: site.room,
            records: site.records.start as u32,
            indices: site.indices.start as u32,
            grids: site.grids.start as u32,
            index_count: node.spec.indices(),
            max_groups: node.spec.max_groups(),
        };
        OutputQueue { queue, format: node.spec.format() }
    }

    /// Past a loop's last round there is no room, and the counter is that of the records too deep.
    fn too_deep(&self, head: &str) -> OutputQueue {
        let head = self.built.position(head);
        let at = self.built.turns.iter().position(|turn| turn.node == head);
        let OutputQueue { queue, format } = self.output(at.expect("every node has a turn"));
        OutputQueue { queue: Queue { counter: queue.faults + TOO_DEEP, room: 0, ..queue }, format }
    }

    fn store(&self) -> Store {
        Store { queues: View::of(self.queues, 1), state: State::of(self.state) }
    }

    fn take_turn(&mut self, at: usize) -> Result<()> {
        let (Turn { node, level, targets }, site) = (&self.built.turns[at], &self.sites[at]);
        let node = &self.built.nodes[*node];
        let (spec, room) = (&node.spec, site.room);
        let capabilities = &self.plan.capabilities.clone();
        capabilities.check_threads(spec.threads().into())?;
        self.plan.require(spec.record.arithmetic)?;
        let groups = (room.div_ceil(spec.batch()) * spec.max_groups())
            .saturating_add(spec.array.unwrap_or(0));
        let grid = Grid::new(
            1,
            if spec.batch() == 1 { MAX_RECORD_GROUPS } else { MAX_GROUPS },
            capabilities,
        );

        let queue = self.output(at).queue;
        let tables = Tables {
            order: site.order.start as u32,
            bins: site.bins.start as u32,
            active: site.active.start as u32,
            summary: site.summary.start as u32,
            by_index: node.by_index(),
            level: *level,
        };
        let count = InnerCount::Word(self.plan.part(self.state, queue.counter, 1));
        spec.make_tables(&mut self.plan, self.queues, site, count)?;
        for lookup in spec.lookups() {
            let is_array = spec.array.is_some();
            let shape = NodeShape { mode: spec.mode, lookup, batch: spec.batch(), is_array };
            let output = |(target, edge): (&Option<usize>, &(&str, u32))| {
                target.map_or_else(|| self.too_deep(edge.0), |target| self.output(target))
            };
            let args = NodeArgs {
                store: self.store(),
                queue,
                tables,
                outputs: sequence(targets.iter().zip(&spec.edges).map(output)),
                config: Config {
                    code: spec.code.clone(),
                    extent: spec.extent,
                    shape,
                    format: spec.format(),
                },
            };
            let launch =
                self.plan.launch_with(spec.name, kernel::node, args, (spec.threads(), 0), grid);
            let own =
                Vec::from_iter(spec.code.needs.buffers().map(|need| self.user_buffers[need.at]));
            launch.with_users(&own).for_count(groups);
            #[cfg(wgpu)]
            spec.link(launch);
        }
        Ok(())
    }

    fn end_batch(&mut self) -> Result<()> {
        let row = |at| -> [u32; ROW_WORDS] {
            let Queue { counter, faults, room, .. } = self.output(at).queue;
            [counter, faults, room]
        };
        let rows = (0..self.sites.len()).flat_map(row).collect();
        let queues = View::of(self.plan.constant_table(rows, ROW_WORDS)?, ROW_WORDS);
        let args = BatchEndArgs { state: State::of(self.state), queues };
        let bounds = (ends::THREADS, 0);
        self.plan.launch("end_batch", ends::end_batch::expand, args, bounds, Grid::SINGLE);
        Ok(())
    }
}
