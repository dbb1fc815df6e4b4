//! Checks a graph, and works out all about it that no device changes.

use super::bounds::worst_cases;
use super::node::{Mode, Spec};
use super::schedule::{Turn, schedule};
use super::state::{FIRST_NODE, LEVELS};
use super::work::{Format, RecordType};
use crate::{Error, Result};

const MAX_DEPTH: u32 = 255;
const MAX_INDICES: u32 = 1 << 16;
const MAX_HOST_WORDS: u64 = 512;

/// Where the entry records come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Source {
    Host,
    Buffer,
    Indices,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Entry {
    pub node: &'static str,
    pub most: u32,
    pub record: RecordType,
    pub source: Source,
}

pub(super) struct Placed {
    pub spec: Spec,
    pub rounds: u32,
    /// Where its words of the state start.
    pub first_word: u32,
}

pub(super) struct Built {
    pub entry: Entry,
    /// In the order of their first turns.
    pub nodes: Vec<Placed>,
    pub turns: Vec<Turn>,
    pub entry_turn: usize,
    /// The most records that one entry record can bring to each turn.
    pub worst_cases: Vec<u64>,
    pub state_words: u32,
}

impl Placed {
    /// The word of the state that counts the records sent to a level.
    pub fn counter(&self, level: u32) -> u32 {
        self.first_word + LEVELS + level
    }

    /// The first of the words that count an array's records by index.
    pub fn by_index(&self) -> u32 {
        self.counter(self.rounds)
    }
}

impl Spec {
    pub fn fault(&self, problem: impl std::fmt::Display) -> Error {
        Error::Node { node: self.name, problem: problem.to_string() }
    }

    pub fn cannot_run(&self, cause: Error) -> Error {
        self.fault(format!("cannot run here: {cause}"))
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

    pub fn format(&self) -> Format {
        let groups_of =
            if let Mode::Dynamic { groups_of, .. } = self.mode { Some(groups_of) } else { None };
        // Neighbouring threads send to neighbouring slots, so their stores coalesce, and so do the loads
        // of a batch. That spared a path tracer 17% on an H200. An array's records are read out of order.
        let is_structure_of_arrays = self.batch() > 1 && self.array.is_none();
        Format {
            words: self.record.words,
            is_array: self.array.is_some(),
            is_structure_of_arrays,
            groups_of,
        }
    }

    fn check(&self, all: &[Spec]) -> Result<()> {
        let require =
            |holds: bool, problem: String| if holds { Ok(()) } else { Err(self.fault(problem)) };
        require(
            all.iter().filter(|other| other.name == self.name).count() == 1,
            "is there twice".into(),
        )?;
        self.mismatch.iter().try_for_each(|problem| Err(self.fault(problem)))?;
        let sizes = [self.threads(), self.batch(), self.max_groups(), self.indices()];
        require(!sizes.contains(&0), "has no threads, groups, batch or indices".into())?;
        require(
            self.indices() <= MAX_INDICES,
            format!("has {} indices, past the limit of {MAX_INDICES}", self.indices()),
        )?;
        let depth = self.depth.unwrap_or(0);
        require(
            depth <= MAX_DEPTH,
            format!("has a depth of {depth}, past the limit of {MAX_DEPTH}"),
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
        }
        Ok(())
    }
}

impl Built {
    pub fn new(entry: Entry, specs: Vec<Spec>) -> Result<Self> {
        specs.iter().try_for_each(|spec| spec.check(&specs))?;
        #[cfg(wgpu)]
        let specs = specs.into_iter().map(Spec::linked).collect::<Result<Vec<_>>>()?;
        let first = specs.iter().find(|spec| spec.name == entry.node);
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
        if entry.source == Source::Host
            && u64::from(entry.most) * entry.record.words.max(1) as u64 > MAX_HOST_WORDS
        {
            return Err(
                first.fault("takes more than 2 KiB of records from the host: put them in a buffer")
            );
        }

        let (specs, turns) = schedule(specs)?;
        let entry_turn = turns.iter().position(|turn| specs[turn.node].name == entry.node);
        let entry_turn = entry_turn.expect("every node has a turn");
        let worst_cases = worst_cases(&specs, &turns, entry_turn);
        let mut state_words = FIRST_NODE;
        let place = |(node, spec): (usize, Spec)| {
            let rounds = turns.iter().filter(|turn| turn.node == node).count() as u32;
            let first_word = state_words;
            state_words += LEVELS + rounds + spec.array.unwrap_or(0);
            Placed { spec, rounds, first_word }
        };
        let nodes = specs.into_iter().enumerate().map(place).collect();
        let built = Self { entry, nodes, turns, entry_turn, worst_cases, state_words };
        // A budget may yet cut the entry records into batches, but none smaller than this.
        built.check_rooms(&built.rooms(entry.most.min(1)))?;
        Ok(built)
    }

    pub fn position(&self, name: &str) -> usize {
        self.nodes.iter().position(|node| node.spec.name == name).expect("every edge was checked")
    }
}
