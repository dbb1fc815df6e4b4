//! What a graph tells of itself: the counts of a run, and its shape.

use super::build::{Built, Placed};
use super::node::Mode;
use super::work::{BAD_INDEX, LEVELS, TOO_DEEP, TOO_MANY_GROUPS};
use crate::{Error, Result};

/// What one node received in one run, and what was dropped on the way to it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NodeReport {
    /// The node's name.
    pub name: &'static str,
    /// The records that it ran, over all levels.
    pub received: u64,
    /// The same for each index of an array; empty for any other node.
    pub by_index: Vec<u32>,
    /// The room that its queue needed at the fullest level. Records that were dropped sent nothing,
    /// so with more room it may need more again.
    pub room_needed: u32,
    /// Records dropped because the queue was full.
    pub queue_full: u64,
    /// Records dropped because they named an index that the node does not have.
    pub bad_index: u32,
    /// Records dropped because they asked for more than the most groups.
    pub too_many_groups: u32,
    /// Records dropped because the last level of a recursion sent them.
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
    let report = |Placed { spec, room, first_word }: &Placed| {
        let words = &words[*first_word as usize..];
        let (levels, by_index) = words[LEVELS as usize..].split_at(spec.depth as usize + 1);
        NodeReport {
            name: spec.name,
            received: levels.iter().map(|&sent| u64::from(sent.min(*room))).sum(),
            by_index: by_index[..spec.array.unwrap_or(0) as usize].into(),
            room_needed: levels.iter().copied().fold(0, u32::max),
            queue_full: levels.iter().map(|&sent| u64::from(sent.saturating_sub(*room))).sum(),
            bad_index: words[BAD_INDEX as usize],
            too_many_groups: words[TOO_MANY_GROUPS as usize],
            too_deep: words[TOO_DEEP as usize],
        }
    };
    Ok(built.nodes.iter().map(report).collect())
}

pub(super) fn to_dot(built: &Built) -> String {
    let escaped = |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"");
    let mut dot = format!(
        "digraph {{\n    entry [shape=point];\n    entry -> n{};\n",
        built.position(built.entry.node)
    );
    for (number, Placed { spec, room, .. }) in built.nodes.iter().enumerate() {
        let mode = match spec.mode {
            Mode::Broadcasting { groups } => format!("broadcasting to {groups}"),
            Mode::Dynamic { max_groups, .. } => format!("broadcasting to at most {max_groups}"),
            Mode::Coalescing { batch } => format!("coalescing {batch}"),
            Mode::Thread => "thread".into(),
        };
        let (name, array) =
            (escaped(spec.name), spec.array.map_or(String::new(), |len| format!("[{len}]")));
        dot += &format!(
            "    n{number} [shape=box, label=\"{name}{array}\\n{mode}\\nroom for {room}\"];\n"
        );
        for (&(to, most), record) in spec.edges.iter().zip(&spec.sent) {
            let (to, record) = (built.position(to), escaped(record.name));
            dot += &format!("    n{number} -> n{to} [label=\"{most} x {record}\"];\n");
        }
    }
    dot + "}\n"
}
