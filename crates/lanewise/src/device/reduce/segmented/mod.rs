//! A reduction of each segment, in one read of the items.
//!
//! Groups take equal shares of the items and segments together, so that neither a huge segment nor
//! many empty ones leave some idle. A group puts each tile of its share in shared memory, under a
//! tree of partial results, and then each thread folds one segment's part from a few nodes. What a
//! group has of a segment that a later group ends is a *carry*, which a second launch adds in front.

mod shares;
pub(super) mod tree;

use super::{Reduce, tuning};
use crate::Result;
use crate::agent::count::divide_up;
use crate::cube::*;
use crate::device::segments::{self, Cuts};
use crate::device::{Segmented, Shape};
use crate::group::Group;
use crate::memory::View;
use crate::op::{Mapping, Monoid, Words};
use crate::plan::{BufferSpec, Capabilities, Extent, Grid, KernelArgs, Operation, Plan};
use crate::wave::MAX_WIDTH;
use shares::{ending_before, item_after};
use tree::{LEVELS, build_tree, first_node, fold_part, get_node, set_node};

/// Tiles start on a multiple of this, and so on a cache line.
const LINE_ITEMS: u32 = 32;
const NO_SEGMENT: u32 = u32::MAX;

#[derive(Clone, Copy, Debug)]
struct Config {
    shape: Shape,
    map: Mapping,
    op: Monoid,
}

impl Config {
    fn run(self) -> u32 {
        if self.shape.items.is_multiple_of(4) { 4 } else { 1 }
    }
}

#[derive(CubeType, KernelArgs)]
struct Outputs {
    results: View,
    carries: View,
    #[cube(comptime)]
    op: Monoid,
}

#[derive(CubeType, KernelArgs)]
struct FoldArgs {
    input: View,
    outputs: Outputs,
    cuts: Cuts,
    #[cube(comptime)]
    config: Config,
}

/// A share of this many items fits one tile, wherever it starts. Aligning the tile costs less than
/// [`LINE_ITEMS`], and 8 covers the 5 items by which `fold_share` lets a share run over.
fn min_share(shape: Shape) -> u32 {
    shape.tile() - LINE_ITEMS - 8
}

impl<In, Out> Operation for Segmented<Reduce<In, Out>> {
    fn plan(&self, capabilities: &Capabilities) -> Result<Plan> {
        let Reduce { capacity, map, op, shape, .. } = self.operation;
        let (mut plan, extent) = self.begin("segmented reduce", capacity, capabilities)?;
        plan.require(map.arithmetic.union(op.arithmetic))?;
        let input =
            plan.argument(BufferSpec::input("input", map.input_words).with_extent(extent))?;
        let results = plan.argument(BufferSpec::output("results", op.words, Extent::Count))?;
        let offsets = segments::offsets(&mut plan)?;

        let shape =
            shape.unwrap_or_else(|| tuning::segmented(capabilities, capacity as u32, map, op));
        let shape = shape.checked(capabilities, MAX_WIDTH, 1)?;
        let tiles = (capacity as u64 + u64::from(plan.capacity)).div_ceil(min_share(shape).into());
        let grid = Grid::fixed(tiles.min(shape.groups.into()) as u32, capabilities);
        let carries = plan.reserve(u64::from(grid.max_groups) * (op.words as u64 + 1))?;

        let config = Config { shape, map, op };
        let outputs = || Outputs {
            results: View::of(results, op.words),
            carries: View::of(carries, op.words + 1),
            op,
        };
        let input = View::of(input, map.input_words).with_quads(config.run() == 4);
        let args = FoldArgs { input, outputs: outputs(), cuts: Cuts::of(offsets), config };
        plan.launch("reduce segments", fold_share::expand, args, shape.bounds(), grid);
        if grid.max_groups == 1 && capabilities.tuned_capacity <= min_share(shape) {
            return Ok(plan);
        }
        let threads = tuning::carry_threads(capabilities, op);
        plan.launch("add carries", add_carries::expand, outputs(), (threads, 1), Grid::SINGLE);
        Ok(plan)
    }
}

#[cube]
fn fold_share(group: &mut Group, args: &mut FoldArgs) {
    let config = comptime!(args.config);
    let (input, cuts) = (&args.input, &args.cuts);
    let (results, carries) = (&mut args.outputs.results, &mut args.outputs.carries);
    let op = config.op;
    let tile_items = comptime!(config.shape.tile());
    let (first_of_all, end_of_all) = cuts.span();
    let all_steps = (end_of_all - first_of_all) / 2 + cuts.segments / 2 + 1;
    let share_steps =
        max(divide_up(all_steps, CUBE_COUNT_X), comptime!(min_share(config.shape) / 2));
    let whole_shares = all_steps / share_steps;
    let first_step = select(CUBE_POS_X > whole_shares, all_steps, CUBE_POS_X * share_steps);
    let last_step = select(CUBE_POS_X >= whole_shares, all_steps, first_step + share_steps);
    let ended = ending_before(group, cuts, first_of_all, Words::two(first_step, last_step));
    let (first_segment, last_segment) = (group.assume_uniform(ended.word(0u32)), ended.word(1u32));
    let first_item =
        group.assume_uniform(item_after(cuts, first_of_all, first_step, first_segment));
    let last_item = item_after(cuts, first_of_all, last_step, last_segment);
    // With offsets that descend, a share is still no larger than it would be otherwise.
    let most = 2 * min(share_steps, u32::MAX / 2 - 2) + 5;
    let end_segment = group
        .assume_uniform(first_segment + min(last_segment - min(last_segment, first_segment), most));
    let end_item =
        group.assume_uniform(first_item + min(last_item - min(last_item, first_item), most));

    let mut segment = first_segment;
    let mut tile_first = first_item / LINE_ITEMS * LINE_ITEMS;
    let mut carry_node = comptime!(first_node(config.shape, LEVELS)).runtime();
    let mut carried = 0u32;
    loop {
        let tile_len = min(end_item - tile_first, tile_items);
        let (own_first, tile_end) = (max(tile_first, first_item), tile_first + tile_len);
        if own_first < tile_end {
            build_tree(group, input, tile_first, tile_len, config);
        }
        let next_node = comptime!(2 * first_node(config.shape, LEVELS) + 1) - carry_node;
        loop {
            let left = end_segment - segment;
            let own = segment + min(group.index(), left);
            let start = cuts.start(own);
            let end = cuts.start(min(own + 1, cuts.segments));
            let ends_here = group.index() < left && end <= tile_end;
            let is_open = group.index() <= left && !ends_here && start < tile_end;
            if ends_here || is_open {
                let has_carry = start < own_first && carried != 0;
                let carry = get_node(&*group, carry_node, op);
                let part_first = max(start, own_first) - tile_first;
                let part_end = max(min(end, tile_end), tile_first) - tile_first;
                let folded = fold_part(&*group, has_carry, carry, part_first, part_end, config);
                if ends_here {
                    results.set(own, folded);
                } else {
                    set_node(group, next_node, folded);
                }
            }
            // The barrier in `count_bits` also keeps the next tile from overwriting the tree too soon.
            let ended = group.count_bits(ends_here);
            let agreed = group.assume_uniform(ended);
            segment += agreed;
            if agreed < group.size() {
                break;
            }
        }
        carry_node = next_node;
        carried = 1;
        if tile_end == end_item {
            break;
        }
        tile_first = tile_end;
    }
    if group.is_first() {
        let has_carry = segment < cuts.segments && max(cuts.start(segment), first_item) < end_item;
        let owner = Words::one(select(has_carry, segment, NO_SEGMENT));
        carries.set(CUBE_POS_X, get_node(&*group, carry_node, op).followed_by(owner));
    }
}

/// A segment's carries are neighbours, so a segmented scan gives the last of them their total.
#[cube]
fn add_carries(group: &mut Group, args: &mut Outputs) {
    let op = comptime!(args.op);
    let (results, carries) = (&mut args.results, &args.carries);
    let segmented = comptime!(op.segmented());
    let len = group.assume_uniform(carries.len);
    let mut earlier = Monoid::identity(segmented);
    for first in range_stepped(0u32, len, group.size()) {
        let index = min(first + group.index(), len - 1);
        let carry = carries.get(index);
        let owner = carry.last_word();
        let is_head = index == 0 || carries.get(max(index, 1u32) - 1).last_word() != owner;
        let is_tail = index + 1 == len || carries.get(min(index + 1, len - 1)).last_word() != owner;
        let operand = carry.resized(op.words).followed_by(Words::one(u32::cast_from(is_head)));
        let scanned = group.scan_words(operand, segmented);
        let through = Monoid::prepend(segmented, first > 0, earlier, scanned.through);
        earlier = Monoid::prepend(segmented, first > 0, earlier, scanned.total);
        if is_tail && first + group.index() < len && owner < results.len {
            let result = Monoid::combine(op, through.resized(op.words), results.get(owner));
            results.set(owner, result);
        }
    }
}
