//! The kernels before and after a graph's nodes. They bring the entry records in, end a batch, and
//! take the report out.

use super::build::Source;
use super::kernel::{OutputQueue, sender};
use super::state::{BATCH_WORD, QUEUE_FULL, RECEIVED, ROOM_NEEDED};
use super::work::Store;
use crate::agent::count::divide_up;
use crate::agent::tile_counter::COUNT_WORD;
use crate::cube::*;
use crate::group::Group;
use crate::memory::{State, View};
use crate::op::Words;
use crate::plan::{KernelArgs, Params};

pub(super) const THREADS: u32 = 256;

#[derive(CubeType, KernelArgs)]
pub(super) struct EntryArgs {
    pub store: Store,
    pub output: OutputQueue,
    /// The entry records are in this, or `given` by the host, or are their own indices.
    pub buffer: View,
    pub given: Sequence<Params>,
    /// The entry records of a full batch.
    pub batch: u32,
    #[cube(comptime)]
    pub source: Source,
}

#[cube]
pub(super) fn enter(group: &mut Group, args: &mut EntryArgs) {
    let (sender, buffer, given) = (sender(&args.store, &args.output), &args.buffer, &args.given);
    let state = &args.store.state;
    // With a count on the GPU, the last batches may start past it.
    let (count, first) = (state.get(COUNT_WORD), state.get(BATCH_WORD) * args.batch);
    let len = group.uniform(min(count - min(count, first), args.batch));
    // Only a dynamic node turns entry records away. For any other, each has its own slot.
    let takes_all = comptime!(args.output.format.groups_of.is_none());
    for tile in range_stepped(CUBE_POS_X, divide_up(len, THREADS), CUBE_COUNT_X) {
        let slot = tile * THREADS + group.index();
        let index = first + slot;
        let mut record = if comptime!(args.source == Source::Indices) {
            Words::one(index)
        } else {
            buffer.get_checked(index)
        };
        #[unroll]
        for i in 0..given.len() {
            record = Words::select(index == i as u32, given.index(i).words, record);
        }
        if takes_all {
            if slot < len {
                sender.write(slot, 0u32, record);
            }
            if slot == 0 {
                state.set(args.output.queue.counter, len);
            }
        } else {
            sender.send_each(group, slot < len, 0u32, record);
        }
    }
}

/// The words of a row of [`BatchEndArgs::queues`].
pub(super) const ROW_WORDS: usize = 3;

#[derive(CubeType, KernelArgs)]
pub(super) struct BatchEndArgs {
    pub state: State,
    /// For each turn: its counter, its node's first word, and its room.
    pub queues: View,
}

/// Folds the queue counters into their nodes' totals, and leaves the state ready for the next batch.
#[cube]
pub(super) fn end_batch(group: &mut Group, args: &mut BatchEndArgs) {
    let state = &args.state;
    for turn in range_stepped(UNIT_POS_X, args.queues.len, THREADS.runtime()) {
        let row = args.queues.get(turn);
        let (counter, node, room) = (row.word(0usize), row.word(1usize), row.word(2usize));
        let sent = state.get(counter);
        if sent > 0 {
            state.set(counter, 0u32);
            add_wide(state, node + RECEIVED, min(sent, room));
            add_wide(state, node + QUEUE_FULL, sent - min(sent, room));
            state.raise(node + ROOM_NEEDED, sent);
        }
    }
    if group.is_first() {
        state.add(BATCH_WORD, 1u32);
    }
}

/// Adds to a sum of two words. The thread whose addition wraps the low one carries.
#[cube]
fn add_wide(state: &State, at: u32, amount: u32) {
    if state.add(at, amount) > !amount {
        state.add(at + 1, 1u32);
    }
}

#[derive(CubeType, KernelArgs)]
pub(super) struct ReportArgs {
    pub state: View,
    pub report: View,
}

#[cube]
pub(super) fn copy_out(_group: &mut Group, args: &mut ReportArgs) {
    for at in range_stepped(UNIT_POS_X, args.report.len, THREADS.runtime()) {
        args.report.set(at, args.state.get(at));
    }
}
