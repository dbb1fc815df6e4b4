//! Checks a graph, orders its nodes, and sizes their queues.

use super::node::{Mode, Spec};
use super::work::{LEVELS, RecordType};
use crate::{Error, Result};

const MAX_DEPTH: u32 = 32;
const MAX_INDICES: u32 = 1 << 16;
const MAX_HOST_WORDS: u64 = 512;

#[derive(Clone, Copy, Debug)]
pub(super) struct Entry {
    pub node: &'static str,
    pub most: u32,
    pub record: RecordType,
    pub from_host: bool,
}

pub(super) struct Placed {
    pub spec: Spec,
    /// The records that its queue holds at one level.
    pub room: u32,
    pub first_word: u32,
}

pub(super) struct Built {
    pub entry: Entry,
    /// Producers come before their consumers.
    pub nodes: Vec<Placed>,
    pub state_words: u32,
}

impl Spec {
    pub fn fault(&self, problem: impl std::fmt::Display) -> Error {
        Error::Node { node: self.name, problem: problem.to_string() }
    }

    pub fn threads(&self) -> u32 {
        self.extent.iter().fold(1u32, |threads, &side| threads.saturating_mul(side))
    }

    /// The records that one group takes.
    pub fn batch(&self) -> u32 {
        match self.mode {
            Mode::Coalescing { batch } => batch,
            Mode::Thread => self.threads(),
            _ => 1,
        }
    }

    /// The most groups that one record launches.
    pub fn max_groups(&self) -> u32 {
        match self.mode {
            Mode::Broadcasting { groups: max_groups } | Mode::Dynamic { max_groups, .. } => {
                max_groups
            }
            _ => 1,
        }
    }

    pub fn indices(&self) -> u32 {
        self.array.unwrap_or(1)
    }

    fn feeds(&self, other: &Spec) -> bool {
        self.name != other.name && self.edges.iter().any(|edge| edge.0 == other.name)
    }

    /// The most records that it sends to a node for each one that it receives.
    fn fan_out(&self, to: &str) -> u64 {
        self.edges.iter().filter(|edge| edge.0 == to).map(|edge| u64::from(edge.1)).sum()
    }

    fn check(&self, all: &[Spec]) -> Result<()> {
        let require =
            |holds: bool, problem: String| if holds { Ok(()) } else { Err(self.fault(problem)) };
        require(
            all.iter().filter(|other| other.name == self.name).count() == 1,
            "is there twice".into(),
        )?;
        let sizes = [self.threads(), self.batch(), self.max_groups(), self.indices()];
        require(!sizes.contains(&0), "has no threads, groups, batch or indices".into())?;
        require(
            self.indices() <= MAX_INDICES,
            format!("has {} indices, past the limit of {MAX_INDICES}", self.indices()),
        )?;
        require(
            self.depth <= MAX_DEPTH,
            format!("has a depth of {}, past the limit of {MAX_DEPTH}", self.depth),
        )?;
        let (senders, edges) = (self.sent.len(), self.edges.len());
        require(senders == edges, format!("has {senders} senders, but sends to {edges} nodes"))?;
        for (&(name, _), sent) in self.edges.iter().zip(&self.sent) {
            let target = all.iter().find(|other| other.name == name);
            let taken = target
                .ok_or_else(|| self.fault(format!("sends to {name:?}, which is not in the graph")))?
                .record;
            require(
                taken == *sent,
                format!("sends {} to {name:?}, which takes {}", sent.name, taken.name),
            )?;
            require(
                name != self.name || self.depth > 0,
                "sends to itself, but declares no recursion".into(),
            )?;
        }
        Ok(())
    }
}

impl Built {
    pub fn new(entry: Entry, mut waiting: Vec<Spec>) -> Result<Self> {
        waiting.iter().try_for_each(|spec| spec.check(&waiting))?;
        let first = waiting.iter().find(|spec| spec.name == entry.node);
        let first = first.ok_or(Error::Node {
            node: entry.node,
            problem: "is the entry, but is not in the graph".into(),
        })?;
        if first.record != entry.record {
            return Err(first.fault(format!(
                "takes {}, but the entry records are {}",
                first.record.name, entry.record.name
            )));
        }
        if entry.from_host
            && u64::from(entry.most) * entry.record.words.max(1) as u64 > MAX_HOST_WORDS
        {
            return Err(
                first.fault("takes more than 2 KiB of records from the host: put them in a buffer")
            );
        }

        // Word 0 of the state holds the number of entry records.
        let mut built = Self { entry, nodes: Vec::new(), state_words: 1 };
        let mut received = Vec::new();
        while !waiting.is_empty() {
            let is_ready = |spec: &Spec| !waiting.iter().any(|other| other.feeds(spec));
            let spec = waiting.iter().position(is_ready).ok_or_else(|| cycle_in(&waiting))?;
            let spec = waiting.remove(spec);
            let from_entry = if spec.name == entry.node { entry.most.into() } else { 0 };
            let sent = built.nodes.iter().zip(&received).map(|(from, &all): (&Placed, &u64)| {
                all.saturating_mul(from.spec.fan_out(spec.name))
            });
            let (room, in_all) = size_queue(&spec, sent.fold(from_entry, u64::saturating_add))?;
            received.push(in_all);
            let first_word = built.state_words;
            built.state_words += LEVELS + spec.depth + 1 + spec.array.unwrap_or(0);
            built.nodes.push(Placed { spec, room, first_word });
        }
        Ok(built)
    }

    pub fn position(&self, name: &str) -> usize {
        self.nodes.iter().position(|node| node.spec.name == name).expect("every edge was checked")
    }
}

/// The room for one level, and the most records over all levels.
fn size_queue(spec: &Spec, arriving: u64) -> Result<(u32, u64)> {
    let capped = |records: u64| spec.room.map_or(records, |room| records.min(room.into()));
    let next = |&records: &u64| Some(capped(records.saturating_mul(spec.fan_out(spec.name))));
    let levels: Vec<u64> =
        std::iter::successors(Some(capped(arriving)), next).take(spec.depth as usize + 1).collect();
    let room = spec.room.map_or(levels.iter().copied().fold(0, u64::max), u64::from);
    let groups = room.saturating_mul(spec.max_groups().into());
    if groups > i32::MAX as u64 {
        return Err(spec.fault(format!("could launch {groups} groups for {room} records, past the limit of {}: give it less room", i32::MAX)));
    }
    Ok((room as u32, levels.iter().sum()))
}

/// Every waiting node has a waiting producer, so going back for long enough ends on a cycle.
fn cycle_in(waiting: &[Spec]) -> Error {
    let producer =
        |spec: &Spec| waiting.iter().find(|other| other.feeds(spec)).expect("it is not ready");
    let on_cycle = waiting.iter().fold(&waiting[0], |spec, _| producer(spec));
    on_cycle.fault(format!(
        "is on a cycle through {:?}; only a node that sends to itself may recur",
        producer(on_cycle).name
    ))
}
