//! Where each turn's queue and tables lie. Those that are never alive together share memory.

use super::build::Built;
use super::lookup::TableSizes;
use crate::Result;
use crate::plan::Capabilities;
use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::Range;

/// Every array starts on a cache line, and where a binding may start.
const MIN_ALIGNMENT_WORDS: u64 = 64;

/// The words of one turn's arrays. One that the node does not need is empty.
#[derive(Clone, Debug)]
pub(super) struct Site {
    pub room: u32,
    /// These live from the turn of the queue's first producer to its own.
    pub records: Range<u64>,
    pub indices: Range<u64>,
    pub grids: Range<u64>,
    /// These live in its own turn only.
    pub order: Range<u64>,
    pub bins: Range<u64>,
    pub active: Range<u64>,
    pub summary: Range<u64>,
    pub nested: Range<u64>,
}

#[derive(Debug)]
pub(super) struct Layout {
    /// One for each turn.
    pub sites: Vec<Site>,
    pub words: u64,
}

/// Memory that is needed for some turns in a row.
struct Block {
    words: u64,
    turns: Range<usize>,
}

impl Layout {
    pub fn new(built: &Built, rooms: &[u64], capabilities: &Capabilities) -> Result<Self> {
        let rooms = built.check_rooms(rooms)?;
        let alignment = MIN_ALIGNMENT_WORDS.max(capabilities.binding_alignment / 4);
        let padded =
            |sizes: &[u64]| sizes.iter().map(|size| size.next_multiple_of(alignment)).sum();

        // The entry records arrive before any turn.
        let mut births = Vec::from_iter(0..rooms.len());
        births[built.entry_turn] = 0;
        for (at, turn) in built.turns.iter().enumerate() {
            for &target in turn.targets.iter().flatten() {
                births[target] = births[target].min(at);
            }
        }

        let (mut sizes, mut blocks) = (Vec::new(), Vec::new());
        // The rounds of a loop often have one room, and sizing its tables takes a plan.
        let mut known = HashMap::new();
        for (at, (turn, &room)) in built.turns.iter().zip(&rooms).enumerate() {
            let spec = &built.nodes[turn.node].spec;
            let format = spec.format();
            let queue = [format.words, format.is_array.into(), format.groups_of.is_some().into()]
                .map(|words| u64::from(room) * words as u64);
            let tables = known.entry((turn.node, room));
            let tables = tables.or_insert_with(|| spec.table_sizes(room, capabilities)).clone();
            let TableSizes { order, bins, active, summary, nested } =
                tables.map_err(|error| spec.cannot_run(error))?;
            let tables = [order, bins, active, summary, nested];
            blocks.push(Block { words: padded(&queue), turns: births[at]..at + 1 });
            blocks.push(Block { words: padded(&tables), turns: at..at + 1 });
            sizes.push((room, queue, tables));
        }

        let (starts, words) = place(&blocks, rooms.len());
        let site = |((room, queue, tables), [queue_start, tables_start]): (_, [u64; 2])| {
            let [records, indices, grids] = in_a_row(queue_start, queue, alignment);
            let [order, bins, active, summary, nested] = in_a_row(tables_start, tables, alignment);
            Site { room, records, indices, grids, order, bins, active, summary, nested }
        };
        let sites = sizes.into_iter().zip(starts.as_chunks().0.iter().copied()).map(site).collect();
        Ok(Self { sites, words })
    }

    /// All of the graph's scratch, which is the queues and then the state.
    pub fn scratch_bytes(&self, built: &Built) -> u64 {
        4 * (self.words + u64::from(built.state_words))
    }

    /// The turn whose queue is the largest, for an error to name its node.
    pub fn fullest(&self) -> usize {
        let words = |site: &Site| site.grids.end - site.records.start;
        (0..self.sites.len()).max_by_key(|&at| words(&self.sites[at])).expect("there is an entry")
    }
}

fn in_a_row<const N: usize>(mut next: u64, sizes: [u64; N], alignment: u64) -> [Range<u64>; N] {
    sizes.map(|size| {
        let start = next;
        next += size.next_multiple_of(alignment);
        start..start + size
    })
}

/// Each block's start, and the end of them all. The largest go first, each into the lowest gap
/// that is free for all of its turns, so that small ones do not split the space that they need.
fn place(blocks: &[Block], turns: usize) -> (Vec<u64>, u64) {
    let mut order = Vec::from_iter((0..blocks.len()).filter(|&block| blocks[block].words > 0));
    order.sort_by_key(|&block| (Reverse(blocks[block].words), blocks[block].turns.start));
    let (mut starts, mut end) = (vec![0; blocks.len()], 0);
    let mut taken_in = vec![Vec::<(u64, u64)>::new(); turns];
    for block in order {
        let Block { words, turns } = &blocks[block];
        let mut taken = taken_in[turns.clone()].concat();
        taken.sort_unstable();
        let mut start = 0;
        for (other_start, other_end) in taken {
            if start + words <= other_start {
                break;
            }
            start = start.max(other_end);
        }
        taken_in[turns.clone()].iter_mut().for_each(|taken| taken.push((start, start + words)));
        (starts[block], end) = (start, end.max(start + words));
    }
    (starts, end)
}
