//! The kernel around a node's body, which finds each group its records.

use super::node::{Code, Mode};
use super::work::{
    Batch, Format, Queue, RawSender, RawSenderExpand, RawWorkExpand, Records, RecordsExpand, Store,
};
use crate::agent::count::divide_up;
use crate::agent::search::Search;
use crate::cube::*;
use crate::device::BinInfo;
use crate::group::Group;
use crate::kernel::function::{Body, run_body};
use crate::op::word_count;
use crate::plan::{KernelArgs, Parameters};
use std::mem::offset_of;

/// How a group's number leads to its records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Lookup {
    /// By arithmetic on the queue as it was filled.
    Direct,
    /// By a search of the scan of the records' grids.
    Grids,
    /// By a search of the indices that have records.
    ActiveBins,
    /// By arithmetic on the records of one index.
    Variant(u32),
}

#[derive(Clone, Debug)]
pub(super) struct Config {
    pub code: Code,
    pub extent: [u32; 3],
    pub shape: NodeShape,
    pub format: Format,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct NodeShape {
    pub mode: Mode,
    pub lookup: Lookup,
    pub batch: u32,
    pub is_array: bool,
}

/// Where the results of a node's scan or binning lie among the queues, and where it counts by index.
#[derive(Clone, Copy, Default, CubeType, KernelArgs)]
#[expand(derive(Clone, Copy))]
pub(super) struct Tables {
    pub order: u32,
    pub bins: u32,
    pub active: u32,
    pub summary: u32,
    pub by_index: u32,
    pub level: u32,
}

#[derive(CubeType, KernelArgs)]
pub(super) struct NodeArgs {
    pub store: Store,
    pub queue: Queue,
    pub tables: Tables,
    pub outputs: Sequence<OutputQueue>,
    #[cube(comptime)]
    pub config: Config,
}

/// A queue that a kernel sends to.
#[derive(CubeType, KernelArgs)]
pub(super) struct OutputQueue {
    pub queue: Queue,
    #[cube(comptime)]
    pub format: Format,
}

#[cube]
pub(super) fn sender(store: &Store, output: &OutputQueue) -> RawSender {
    intrinsic!(|_| RawSenderExpand {
        store: store.clone_unchecked(),
        queue: output.queue,
        format: output.format
    })
}

/// Declares the user's parameters after the node's own.
pub(super) fn node(parameters: &mut Parameters, args: NodeArgsExpand) {
    let NodeArgsExpand { store, queue, tables, outputs, config } = args;
    let body = config.code.declare(parameters);
    let (scope, group) = (parameters.scope(), &mut parameters.group_seen_as(config.extent));
    let mut senders = Sequence::<RawSender>::__expand_new(scope);
    for output in outputs {
        senders.__expand_push_method(scope, sender::expand(scope, &store, &output));
    }
    let is_ordered = matches!(config.shape.lookup, Lookup::ActiveBins | Lookup::Variant(_));
    let records =
        RecordsExpand { store, queue, order: tables.order, is_ordered, format: config.format };
    run_node::expand(scope, group, records, &tables, senders, config.shape, &body);
}

#[cube]
fn run_node(
    group: &mut Group,
    records: Records,
    tables: &Tables,
    senders: Sequence<RawSender>,
    #[comptime] shape: NodeShape,
    #[comptime] body: &Body<RawWorkExpand>,
) {
    let (first, len, groups) = extent_of(&records, tables, shape);
    for number in range_stepped(CUBE_POS_X, group.uniform(groups), CUBE_COUNT_X) {
        let batch = batch_of(&records, tables, number, first, len, shape);
        if shape.is_array && group.is_first() && batch.group == 0 {
            records.store.state.add(tables.by_index + batch.index, batch.len);
        }
        if comptime!(matches!(shape.mode, Mode::Thread)) {
            if group.index() < batch.len {
                let own = Batch {
                    index: batch.index,
                    first: batch.first + group.index(),
                    len: 1u32,
                    group: 0u32,
                    groups: 1u32,
                };
                run(group, own, tables.level, &records, &senders, body);
            }
        } else {
            // A variant launches the most groups for each record, and skips those past its grid.
            let mut is_real = true;
            if comptime!(matches!(
                (shape.mode, shape.lookup),
                (Mode::Dynamic { .. }, Lookup::Variant(_))
            )) {
                is_real = group.uniform(u32::cast_from(batch.group < batch.groups)) != 0;
            }
            if is_real {
                run(group, batch, tables.level, &records, &senders, body);
            }
            // The body is done with its own shared memory before it starts on the next records.
            sync_cube();
        }
    }
}

#[cube]
fn run(
    group: &mut Group,
    batch: Batch,
    level: u32,
    records: &Records,
    senders: &Sequence<RawSender>,
    #[comptime] body: &Body<RawWorkExpand>,
) {
    intrinsic!(|scope| {
        let work = RawWorkExpand {
            batch,
            level,
            records: records.clone_unchecked(),
            senders: senders.clone_unchecked(),
        };
        run_body(scope, body, group, work);
    })
}

/// The first position and the number of what this launch searches or divides, and its groups.
#[cube]
fn extent_of(records: &Records, tables: &Tables, #[comptime] shape: NodeShape) -> (u32, u32, u32) {
    let store = &records.store;
    let mut first = 0u32;
    let mut len = min(store.state.get(records.queue.counter), records.queue.room);
    let mut groups = 0u32;
    match shape.lookup {
        Lookup::Direct => groups = divide_up(len, shape.batch) * records.queue.max_groups,
        Lookup::Grids => {
            if len > 0 {
                groups = store.word(tables.order + len - 1);
            }
        }
        Lookup::ActiveBins => {
            len = store.word(tables.summary);
            groups = store.word(tables.summary + 1);
        }
        Lookup::Variant(index) => {
            let (offset, count) = bin_of(store, tables, index.runtime());
            first = offset;
            len = count;
            groups = divide_up(count, shape.batch) * records.queue.max_groups;
        }
    }
    (first, len, groups)
}

/// The offset and the count in a `BinInfo`.
#[cube]
fn bin_of(store: &Store, tables: &Tables, index: u32) -> (u32, u32) {
    let at = tables.bins + index * comptime!(word_count::<BinInfo>() as u32);
    (
        store.word(at + comptime!(offset_of!(BinInfo, offset) as u32 / 4)),
        store.word(at + comptime!(offset_of!(BinInfo, count) as u32 / 4)),
    )
}

#[cube]
fn batch_of(
    records: &Records,
    tables: &Tables,
    number: u32,
    first: u32,
    len: u32,
    #[comptime] shape: NodeShape,
) -> Batch {
    let store = &records.store;
    let queue = &records.queue;
    match shape.lookup {
        Lookup::Grids => {
            let slot = count_at_most(store, tables.order, 1u32, len, number);
            let groups = store.word(queue.grids + slot);
            let group = number + groups - store.word(tables.order + slot);
            Batch { index: index_of(records, slot, shape), first: slot, len: 1u32, group, groups }
        }
        Lookup::ActiveBins => {
            let entry = tables.active
                + 2 * (count_at_most(store, tables.active + 1, 2u32, len, number) - 1);
            let index = store.word(entry);
            let (offset, count) = bin_of(store, tables, index);
            let before = (number - store.word(entry + 1)) * shape.batch;
            Batch {
                index,
                first: offset + before,
                len: min(count - before, shape.batch),
                group: 0u32,
                groups: 1u32,
            }
        }
        _ => {
            let before = number / queue.max_groups * shape.batch;
            let groups = if comptime!(matches!(shape.mode, Mode::Dynamic { .. })) {
                store.word(queue.grids + records.slot(first + before))
            } else {
                queue.max_groups
            };
            let (len, group) = (min(len - before, shape.batch), number % queue.max_groups);
            Batch {
                index: index_of(records, before, shape),
                first: first + before,
                len,
                group,
                groups,
            }
        }
    }
}

#[cube]
fn index_of(records: &Records, slot: u32, #[comptime] shape: NodeShape) -> u32 {
    match shape.lookup {
        Lookup::Variant(index) => index.runtime(),
        _ => {
            if shape.is_array {
                records.store.word(records.queue.indices + slot)
            } else {
                0u32.runtime()
            }
        }
    }
}

/// How many of `len` ascending words, `stride` apart, are at most `value`.
#[cube]
fn count_at_most(store: &Store, first: u32, #[comptime] stride: u32, len: u32, value: u32) -> u32 {
    let mut search = Search::new(0u32, len);
    while search.goes_on() {
        search.narrow(store.word(first + search.probe * stride) <= value);
    }
    search.low
}
