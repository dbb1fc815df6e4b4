//! What a node's kernel is given: its records, and its senders.

use super::state::{BAD_INDEX, TOO_MANY_GROUPS};
use crate::compile::Identity;
use crate::compile::marks::{Role, plugged_in};
use crate::cube::*;
use crate::group::Group;
use crate::memory::{State, View};
use crate::op::{Item, Map, Sum, Words, WordsExpand};
use crate::plan::KernelArgs;
use std::marker::PhantomData;

/// A record is only moved, never combined or paired with a key, so it may be larger than an item.
const MAX_RECORD_BYTES: usize = 128;

#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct RecordType {
    id: Identity,
    pub(super) name: &'static str,
    pub(super) words: usize,
    pub(super) arithmetic: crate::op::Arithmetic,
    #[cfg_attr(not(wgpu), allow(dead_code))]
    pub(super) schema: fn() -> crate::op::Schema,
}

impl PartialEq for RecordType {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl RecordType {
    pub(super) fn of<R: Item>() -> Self {
        const {
            assert!(
                size_of::<R>().is_multiple_of(4) && size_of::<R>() <= MAX_RECORD_BYTES,
                "a record is a multiple of 4 bytes, and at most 128"
            );
        }
        Self {
            id: Identity::of::<R>(),
            name: std::any::type_name::<R>(),
            words: size_of::<R>() / 4,
            arithmetic: R::ARITHMETIC,
            schema: R::schema,
        }
    }
}

/// A dynamic node's map from a record to its number of groups.
#[derive(Clone, Copy)]
pub(super) struct GroupsOf {
    id: Identity,
    apply: fn(&Scope, WordsExpand) -> NativeExpand<u32>,
}

impl GroupsOf {
    pub fn of<R: Item, M: Map<R, u32>>() -> Self {
        Self { id: Identity::of::<(R, M)>(), apply: map_record::expand::<R, M> }
    }
}

impl std::fmt::Debug for GroupsOf {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.id.fmt(formatter)
    }
}

#[cube]
fn map_record<R: Item, M: Map<R, u32>>(record: Words) -> u32 {
    M::apply(record.item::<R>(), 0u32)
}

#[cube]
fn apply(#[comptime] map: GroupsOf, record: Words) -> u32 {
    intrinsic!(|scope| plugged_in(scope, Role::Function, || (map.apply)(scope, record)))
}

/// Where one level of a node's queue lies: words of the state, and of the queues' memory.
#[derive(Clone, Copy, Default, CubeType, KernelArgs)]
#[expand(derive(Clone, Copy))]
pub(super) struct Queue {
    pub counter: u32,
    pub faults: u32,
    pub room: u32,
    pub records: u32,
    /// Each record's array index, and its number of groups, where the node has them.
    pub indices: u32,
    pub grids: u32,
    pub index_count: u32,
    pub max_groups: u32,
}

#[cube]
impl Queue {
    /// Where one word of the record in a slot lies.
    fn place(&self, slot: u32, #[comptime] word: u32, #[comptime] format: Format) -> u32 {
        if format.is_structure_of_arrays {
            self.records + word * self.room + slot
        } else {
            self.records + slot * comptime!(format.words as u32) + word
        }
    }
}

/// What a sender must know of its queue when it is translated.
#[derive(Clone, Copy, Debug)]
pub(super) struct Format {
    pub words: usize,
    pub is_array: bool,
    /// Whether each word of the records lies in an array of its own.
    pub is_structure_of_arrays: bool,
    pub groups_of: Option<GroupsOf>,
}

/// The two regions that every kernel of a graph binds.
#[derive(CubeType, KernelArgs)]
pub(super) struct Store {
    pub queues: View,
    pub state: State,
}

#[cube]
impl Store {
    pub fn word(&self, at: u32) -> u32 {
        self.queues.word(at)
    }

    fn set_word(&self, at: u32, word: u32) {
        self.queues.set_checked(at, Words::one(word));
    }
}

#[doc(hidden)]
#[derive(CubeType, KernelArgs)]
pub struct RawSender {
    pub(super) store: Store,
    pub(super) queue: Queue,
    #[cube(comptime)]
    pub(super) format: Format,
}

#[cube]
impl RawSender {
    pub(super) fn send(&self, index: u32, record: Words) {
        if self.admits(index, record) {
            self.write(self.store.state.add(self.queue.counter, 1u32), index, record);
        }
    }

    pub(super) fn send_each(&self, group: &mut Group, sends: bool, index: u32, record: Words) {
        let mut admitted = false;
        if sends {
            admitted = self.admits(index, record);
        }
        let slots = group.exclusive_scan::<u32, Sum>(u32::cast_from(admitted));
        let mut first = 0u32;
        if group.is_first() && slots.total > 0 {
            first = self.store.state.add(self.queue.counter, slots.total);
        }
        let slot = group.read_first::<u32>(first) + slots.value;
        if admitted {
            self.write(slot, index, record);
        }
    }

    /// Whether a record should take a slot. Notes the fault if it has one.
    fn admits(&self, index: u32, record: Words) -> bool {
        let groups = self.groups_of(record);
        let has_bad_index = index >= self.queue.index_count;
        let is_faulty = has_bad_index || groups > self.queue.max_groups;
        if is_faulty {
            self.store
                .state
                .add(self.queue.faults + select(has_bad_index, BAD_INDEX, TOO_MANY_GROUPS), 1u32);
        }
        !is_faulty && groups > 0
    }

    fn groups_of(&self, record: Words) -> u32 {
        if comptime!(self.format.groups_of.is_some()) {
            apply(comptime!(self.format.groups_of.unwrap()), record)
        } else {
            1u32.runtime()
        }
    }

    /// Drops a record past the queue's end. The counter still counts it, so the report can say how
    /// much room was needed.
    pub(super) fn write(&self, slot: u32, index: u32, record: Words) {
        if slot < self.queue.room {
            let words = comptime!(self.format.words as u32);
            #[unroll]
            for i in 0..words {
                self.store
                    .set_word(self.queue.place(slot, i, self.format), record.word(i as usize));
            }
            if comptime!(self.format.is_array) {
                self.store.set_word(self.queue.indices + slot, index);
            }
            if comptime!(self.format.groups_of.is_some()) {
                self.store.set_word(self.queue.grids + slot, self.groups_of(record));
            }
        }
    }
}

/// Sends records to one node. `index` picks a node of an array, and is 0 for any other.
#[derive(CubeType)]
pub struct Sender<R: Item> {
    raw: RawSender,
    #[cube(comptime)]
    record: PhantomData<R>,
}

#[cube]
impl<R: Item> Sender<R> {
    /// Sends a record from this thread, at the cost of one atomic. Any thread may call it.
    pub fn send(&self, index: u32, record: R) {
        self.raw.send(index, Words::of::<R>(record));
    }

    /// Sends a record from each thread where `sends` holds, with one atomic for the group.
    /// Every thread of the group must call it.
    pub fn send_each(&self, group: &mut Group, sends: bool, index: u32, record: R) {
        self.raw.send_each(group, sends, index, Words::of::<R>(record));
    }

    /// Sends one record for the whole group: thread 0's.
    pub fn send_for_group(&self, group: &mut Group, index: u32, record: R) {
        if group.is_first() {
            self.send(index, record);
        }
    }
}

/// A node's senders: `()`, a [`Sender`], or a tuple of up to twelve.
pub trait Outputs: CubeType + 'static {
    #[doc(hidden)]
    fn records() -> Vec<RecordType>;

    #[doc(hidden)]
    fn take(senders: &mut dyn Iterator<Item = RawSenderExpand>) -> Self::ExpandType;
}

impl<R: Item> Outputs for Sender<R> {
    fn records() -> Vec<RecordType> {
        vec![RecordType::of::<R>()]
    }

    fn take(senders: &mut dyn Iterator<Item = RawSenderExpand>) -> SenderExpand<R> {
        SenderExpand { raw: senders.next().expect("each sender has an edge"), record: PhantomData }
    }
}

macro_rules! tuples {
    ($(($($output:ident),*))*) => {$(
        #[allow(unused_variables, clippy::unused_unit)]
        impl<$($output: Outputs),*> Outputs for ($($output,)*) {
            fn records() -> Vec<RecordType> {
                let each: &[Vec<RecordType>] = &[$($output::records()),*];
                each.concat()
            }

            fn take(senders: &mut dyn Iterator<Item = RawSenderExpand>) -> Self::ExpandType {
                ($($output::take(senders),)*)
            }
        }
    )*};
}

tuples! {
    ()
    (A, B)
    (A, B, C)
    (A, B, C, D)
    (A, B, C, D, E)
    (A, B, C, D, E, F)
    (A, B, C, D, E, F, G)
    (A, B, C, D, E, F, G, H)
    (A, B, C, D, E, F, G, H, I)
    (A, B, C, D, E, F, G, H, I, J)
    (A, B, C, D, E, F, G, H, I, J, K)
    (A, B, C, D, E, F, G, H, I, J, K, L)
}

/// The records of one run of a node's body.
#[derive(CubeType)]
pub(super) struct Batch {
    pub index: u32,
    /// The position of the first, in the queue or in the order of its indices.
    pub first: u32,
    pub len: u32,
    pub group: u32,
    pub groups: u32,
}

/// Finds records by their positions.
#[derive(CubeType)]
pub(super) struct Records {
    pub store: Store,
    pub queue: Queue,
    /// Where the slots are listed by index, if `is_ordered`.
    pub order: u32,
    #[cube(comptime)]
    pub is_ordered: bool,
    #[cube(comptime)]
    pub format: Format,
}

#[cube]
impl Records {
    pub fn slot(&self, position: u32) -> u32 {
        if comptime!(self.is_ordered) { self.store.word(self.order + position) } else { position }
    }

    pub fn get(&self, position: u32) -> Words {
        let (slot, mut words) = (self.slot(position), Sequence::new());
        #[unroll]
        for i in 0..comptime!(self.format.words as u32) {
            words.push(self.store.word(self.queue.place(slot, i, self.format)));
        }
        Words::from_sequence(words)
    }
}

#[derive(CubeType)]
#[allow(dead_code, reason = "only its expansion is made")]
pub(super) struct RawWork {
    pub batch: Batch,
    pub level: u32,
    pub records: Records,
    pub senders: Sequence<RawSender>,
}

impl RawWorkExpand {
    pub fn typed<R: Item, Out: Outputs>(self) -> WorkExpand<R, Out> {
        let BatchExpand { index, first, len, group, groups } = self.batch;
        let outputs = Out::take(&mut self.senders.into_iter());
        WorkExpand {
            index,
            len,
            group,
            groups,
            level: self.level,
            outputs,
            first,
            records: self.records,
            record: PhantomData,
        }
    }
}

/// What launched this run of a node's kernel, and where it may send records.
#[derive(CubeType)]
pub struct Work<R: Item, Out: Outputs = ()> {
    /// The node's index in its array, or 0. It is the same throughout a group.
    pub index: u32,
    /// The number of records: 1, except in a coalescing node.
    pub len: u32,
    /// This group's number among those that the record launched.
    pub group: u32,
    /// How many groups the record launched.
    pub groups: u32,
    /// The round of the node's loop, from 0. It is 0 in a node that is on no loop.
    pub level: u32,
    /// The node's senders, in the order of its `sends_to` calls.
    pub outputs: Out,
    first: u32,
    records: Records,
    #[cube(comptime)]
    record: PhantomData<R>,
}

#[cube]
impl<R: Item, Out: Outputs> Work<R, Out> {
    /// The record; in a coalescing node, the first.
    pub fn record(&self) -> R {
        self.get(0u32)
    }

    /// A record of the batch. Past its end, the last.
    pub fn get(&self, position: u32) -> R {
        self.records.get(self.first + min(position, self.len - 1)).item::<R>()
    }
}
