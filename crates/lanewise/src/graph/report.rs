//! What a graph tells of itself: the counts of a run, and its shape.

use super::build::{Built, Placed};
use super::node::Mode;
use super::state::{BAD_INDEX, QUEUE_FULL, RECEIVED, ROOM_NEEDED, TOO_DEEP, TOO_MANY_GROUPS};
use crate::{Error, Result};

/// What one node received in one run, and what was dropped on the way to it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NodeReport {
    /// The node's name.
    pub name: &'static str,
    /// The records that it ran, over all levels and batches.
    pub received: u64,
    /// The same for each index of an array; empty for any other node.
    pub by_index: Vec<u32>,
    /// The room that its queue needed at the fullest level of any batch. Records that were dropped
    /// sent nothing, so with more room it may need more again.
    pub room_needed: u32,
    /// Records dropped because the queue was full.
    pub queue_full: u64,
    /// Records dropped because they named an index that the node does not have.
    pub bad_index: u32,
    /// Records dropped because they asked for more than the most groups.
    pub too_many_groups: u32,
    /// Records dropped because the last round of its loop sent them.
    pub too_deep: u32,
}

impl NodeReport {
    /// The records dropped for any reason.
    pub fn dropped(&self) -> u64 {
        self.queue_full
            + [self.bad_index, self.too_many_groups, self.too_deep]
                .map(u64::from)
                .iter()
                .sum::<u64>()
    }
}

pub(super) fn read(built: &Built, words: &[u32]) -> Result<Vec<NodeReport>> {
    let (bytes, needed) = (4 * words.len() as u64, 4 * u64::from(built.state_words));
    if bytes < needed {
        return Err(Error::TooSmall { name: "report", bytes, needed });
    }
    let totals = |node: &Placed| {
        let word = |at: u32| words[(node.first_word + at) as usize];
        let wide = |at: u32| u64::from(word(at)) | u64::from(word(at + 1)) << 32;
        let indices = node.spec.array.unwrap_or(0) as usize;
        NodeReport {
            name: node.spec.name,
            received: wide(RECEIVED),
            by_index: words[node.by_index() as usize..][..indices].into(),
            room_needed: word(ROOM_NEEDED),
            queue_full: wide(QUEUE_FULL),
            bad_index: word(BAD_INDEX),
            too_many_groups: word(TOO_MANY_GROUPS),
            too_deep: word(TOO_DEEP),
        }
    };
    let mut reports = Vec::from_iter(built.nodes.iter().map(totals));
    // With a budget, the GPU has folded the queue counters into the totals and zeroed them. With
    // none, they are folded here, which spares a launch: no device changes those rooms.
    for (turn, room) in built.turns.iter().zip(built.rooms(built.entry.most)) {
        let sent = words[built.nodes[turn.node].counter(turn.level) as usize];
        let (report, held) = (&mut reports[turn.node], room.min(sent.into()));
        report.received = report.received.saturating_add(held);
        report.queue_full = report.queue_full.saturating_add(u64::from(sent) - held);
        report.room_needed = report.room_needed.max(sent);
    }
    Ok(reports)
}

pub(super) fn to_dot(built: &Built, has_budget: bool) -> String {
    let escaped = |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"");
    let mut dot = format!(
        "digraph {{\n    entry [shape=point];\n    entry -> n{};\n",
        built.position(built.entry.node)
    );
    // A batch's size depends on the device.
    let (rooms, each) = match has_budget {
        true => (built.worst_cases.clone(), " an entry record"),
        false => (built.rooms(built.entry.most), ""),
    };
    for (number, Placed { spec, .. }) in built.nodes.iter().enumerate() {
        let own = built.turns.iter().zip(&rooms).filter(|(turn, _)| turn.node == number);
        let room = own.map(|(_, &room)| room).fold(0, u64::max);
        let mode = match spec.mode {
            Mode::Broadcasting { groups } => format!("broadcasting to {groups}"),
            Mode::Dynamic { max_groups, .. } => format!("broadcasting to at most {max_groups}"),
            Mode::Coalescing { batch } => format!("coalescing {batch}"),
            Mode::Thread => "thread".into(),
        };
        let (name, array) =
            (escaped(spec.name), spec.array.map_or(String::new(), |len| format!("[{len}]")));
        dot += &format!(
            "    n{number} [shape=box, label=\"{name}{array}\\n{mode}\\nroom for {room}{each}\"];\n"
        );
        for (&(to, most), record) in spec.edges.iter().zip(&spec.sent) {
            let (to, record) = (built.position(to), escaped(record.name));
            dot += &format!("    n{number} -> n{to} [label=\"{most} x {record}\"];\n");
        }
    }
    dot + "}\n"
}
