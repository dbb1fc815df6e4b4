//! The order in which a graph's nodes run: by their edges, and round by round within a loop.

use super::node::Spec;
use crate::{Error, Result};

/// One run of a node over its queue at one level.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Turn {
    pub node: usize,
    pub level: u32,
    /// The later turn that each sender feeds, or `None` where it would pass a loop's last round.
    pub targets: Vec<Option<usize>>,
}

/// A strongly connected component: a loop, or a node that is on none.
struct Component {
    /// In the order of one round, so a loop's head is first.
    nodes: Vec<usize>,
    rounds: u32,
}

struct Edges<'a> {
    specs: &'a [Spec],
    targets: Vec<Vec<usize>>,
    /// Whether one edge or more lead from the first node to the second.
    reaches: Vec<Vec<bool>>,
}

/// The nodes in the order of their first turns, and the turns. Every edge must lead to a node.
pub(super) fn schedule(specs: Vec<Spec>) -> Result<(Vec<Spec>, Vec<Turn>)> {
    let edges = Edges::new(&specs);
    let components = edges.components()?;

    let mut turns_of = vec![Vec::new(); specs.len()];
    let mut count = 0;
    for Component { nodes, rounds } in &components {
        for &node in (0..*rounds).flat_map(|_| nodes) {
            turns_of[node].push(count);
            count += 1;
        }
    }

    let (mut turns, mut first) = (Vec::new(), 0);
    for Component { nodes, rounds } in &components {
        for level in 0..*rounds {
            let turn_of = |&target: &usize| {
                let level = match nodes.contains(&target) {
                    true => level + u32::from(target == nodes[0]),
                    false => 0,
                };
                turns_of[target].get(level as usize).copied()
            };
            turns.extend((first..).zip(nodes).map(|(node, &given)| Turn {
                node,
                level,
                targets: edges.targets[given].iter().map(turn_of).collect(),
            }));
        }
        first += nodes.len();
    }

    let mut ordered = Vec::from_iter(turns_of.iter().map(|turns| turns[0]).zip(specs));
    ordered.sort_by_key(|&(first_turn, _)| first_turn);
    Ok((ordered.into_iter().map(|(_, spec)| spec).collect(), turns))
}

impl<'a> Edges<'a> {
    fn new(specs: &'a [Spec]) -> Self {
        let position = |&(name, _): &(&str, u32)| {
            specs.iter().position(|spec| spec.name == name).expect("every edge was checked")
        };
        let targets: Vec<Vec<usize>> =
            specs.iter().map(|spec| spec.edges.iter().map(position).collect()).collect();
        let reached_from = |first: &Vec<usize>| {
            let (mut reached, mut waiting) = (vec![false; specs.len()], first.clone());
            while let Some(node) = waiting.pop() {
                if !std::mem::replace(&mut reached[node], true) {
                    waiting.extend(&targets[node]);
                }
            }
            reached
        };
        let reaches = targets.iter().map(reached_from).collect();
        Self { specs, targets, reaches }
    }

    /// Producers come before their consumers. Otherwise the user's order holds.
    fn components(&self) -> Result<Vec<Component>> {
        let is_before = |one: usize, other: usize| self.reaches[one][other];
        let mut waiting = Vec::from_iter(0..self.specs.len());
        let mut components = Vec::new();
        while let Some(&next) = waiting.iter().find(|&&node| {
            waiting.iter().all(|&other| !is_before(other, node) || is_before(node, other))
        }) {
            let nodes = waiting.extract_if(.., |&mut node| node == next || is_before(node, next));
            let nodes = nodes.collect();
            components.push(match is_before(next, next) {
                true => self.order_loop(nodes)?,
                false => Component { nodes, rounds: 1 },
            });
        }
        Ok(components)
    }

    fn order_loop(&self, mut waiting: Vec<usize>) -> Result<Component> {
        let mut heads = waiting.iter().filter_map(|&node| Some((node, self.specs[node].depth?)));
        let Some((head, depth)) = heads.next() else {
            return Err(self.cycle_in(
                &waiting,
                "but the loop declares no recursion: call `recursion` on the node that starts each \
                 round",
            ));
        };
        let head_name = self.specs[head].name;
        if let Some((second, _)) = heads.next() {
            return Err(self.specs[second].fault(format!(
                "is on one loop with {head_name:?}, and both declare a recursion: keep only that \
                 of the node that starts each round"
            )));
        }

        waiting.retain(|&node| node != head);
        let mut nodes = vec![head];
        while !waiting.is_empty() {
            let ready = waiting.iter().position(|&node| self.producer(node, &waiting).is_none());
            let ready = ready.ok_or_else(|| {
                let problem = format!(
                    "within the loop of {head_name:?}: every cycle of a loop must pass through the \
                     node with the `recursion`, so move that or send by way of it"
                );
                self.cycle_in(&waiting, &problem)
            })?;
            nodes.push(waiting.remove(ready));
        }
        Ok(Component { nodes, rounds: depth + 1 })
    }

    fn producer(&self, node: usize, among: &[usize]) -> Option<usize> {
        among.iter().copied().find(|&other| self.targets[other].contains(&node))
    }

    /// Each of `nodes` has a producer among them, so going back for long enough ends on a cycle.
    fn cycle_in(&self, nodes: &[usize], problem: &str) -> Error {
        let producer = |node| self.producer(node, nodes).expect("each has one");
        let node = nodes.iter().fold(nodes[0], |node, _| producer(node));
        self.specs[node].fault(match producer(node) {
            before if before == node => format!("sends to itself, {problem}"),
            before => format!("is on a cycle through {:?}, {problem}", self.specs[before].name),
        })
    }
}
