//! How many records each turn's queue can get.

use super::build::Built;
use super::node::Spec;
use super::schedule::Turn;
use crate::Result;
use std::cmp::Reverse;

impl Spec {
    /// The most that one record's sends can be worth, given what a record at each target is worth.
    /// All sends take the same from the shared bound, so the best senders go first.
    fn best_yield(&self, turn: &Turn, worth: impl Fn(usize) -> u64) -> u64 {
        let senders = turn.targets.iter().zip(&self.edges);
        let senders = senders.map(|(target, edge)| (target.map_or(0, &worth), u64::from(edge.1)));
        let mut senders = Vec::from_iter(senders.filter(|&(worth, _)| worth > 0));
        senders.sort_unstable_by_key(|&(worth, _)| Reverse(worth));
        let mut left = self.most_sent.map_or(u64::MAX, u64::from);
        senders.into_iter().fold(0, |sum: u64, (worth, most)| {
            let sent = most.min(left);
            left -= sent;
            sum.saturating_add(sent.saturating_mul(worth))
        })
    }
}

/// The most records that one record at the `entry` turn can bring to each turn, if none is dropped.
pub(super) fn worst_cases(specs: &[Spec], turns: &[Turn], entry: usize) -> Vec<u64> {
    let worst_case = |queue: usize| {
        // What one record at each turn can bring to this queue, from the queue backwards.
        let mut brings = vec![0; turns.len()];
        brings[queue] = 1;
        for at in (entry..queue).rev() {
            brings[at] = specs[turns[at].node].best_yield(&turns[at], |target| brings[target]);
        }
        brings[entry]
    };
    (0..turns.len()).map(worst_case).collect()
}

impl Built {
    /// Each turn's room with no budget. A node's own room holds, and limits what the node sends on.
    pub fn rooms(&self, entries: u32) -> Vec<u64> {
        let mut arriving = vec![0u64; self.turns.len()];
        arriving[self.entry_turn] = entries.into();
        let room = |(at, turn): (usize, &Turn)| {
            let spec = &self.nodes[turn.node].spec;
            let most = arriving[at].min(self.worst_cases[at].saturating_mul(entries.into()));
            let room = spec.room.map_or(most, u64::from);
            let mut targets = Vec::from_iter(turn.targets.iter().flatten().copied());
            targets.sort_unstable();
            targets.dedup();
            for target in targets {
                let each = spec.best_yield(turn, |other| (other == target).into());
                let sent = most.min(room).saturating_mul(each);
                arriving[target] = arriving[target].saturating_add(sent);
            }
            room
        };
        self.turns.iter().enumerate().map(room).collect()
    }

    /// Each turn's room for the worst case of a batch, which must fit a node's own room.
    pub fn rooms_of_batch(&self, entries: u32) -> Result<Vec<u64>> {
        let room = |(turn, each): (&Turn, &u64)| {
            let (spec, most) = (&self.nodes[turn.node].spec, each.saturating_mul(entries.into()));
            match spec.room {
                Some(room) if most > room.into() => Err(spec.fault(format!(
                    "could get {most} records from a batch of {entries}, but has room for {room}: \
                     a graph with a budget drops none, so give it more room"
                ))),
                _ => Ok(most),
            }
        };
        self.turns.iter().zip(&self.worst_cases).map(room).collect()
    }

    /// Refuses rooms whose groups a kernel could not count.
    pub fn check_rooms(&self, rooms: &[u64]) -> Result<Vec<u32>> {
        let checked = |(turn, &room): (&Turn, &u64)| {
            let spec = &self.nodes[turn.node].spec;
            let groups = room.saturating_mul(spec.max_groups().into());
            if groups > i32::MAX as u64 {
                return Err(spec.fault(format!(
                    "could launch {groups} groups for {room} records, past the limit of {}: give \
                     it less room",
                    i32::MAX
                )));
            }
            Ok(room as u32)
        };
        self.turns.iter().zip(rooms).map(checked).collect()
    }
}
