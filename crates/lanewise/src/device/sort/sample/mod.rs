//! The sample sort, for keys of many bits: split them into buckets that fit a group, and sort each
//! on chip. Leischner, Osipov and Sanders brought the method to GPUs in "GPU Sample Sort", 2010.
//!
//! Each level of splitting is a survey and a pass. The survey chooses from a sample how to split;
//! the pass orders each tile where it lies, so no group waits for another and nothing is counted
//! beforehand. Whoever reads next gathers its keys from the tiles.

mod design;
mod finish;
mod gather;
mod leftovers;
mod levels;
mod partition;
mod presorted;
mod sampling;
mod split;
mod spreads;
mod survey;
mod tables;
mod tuning;

use super::Settings;
use super::block::entries;
use super::route::Route;
use crate::agent::count::CallCount;
use crate::device::Shape;
use crate::memory::{Reach, State, View};
use crate::plan::{Capabilities, Grid, Plan};
use crate::{Error, Result};
use design::Designer;
use finish::FinishArgs;
use leftovers::{Buffers, LeftoverArgs, sort_leftovers};
use levels::Levels;
use partition::PartitionArgs;
use std::hash::{BuildHasher, RandomState};
use survey::{Inputs, SurveyArgs};
use tables::{Level, Tables};

const MAX_BUCKET: u32 = (1 << 15) - 1;
/// With fewer keys than this, a launch to see whether they are in order would cost too much.
const MIN_KEYS_TO_CHECK: u32 = 1 << 19;

/// The tuning of a sort into buckets. Results do not depend on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Buckets {
    /// A group sorts a bucket of up to `threads * items` keys, fewer than 2^15. `items` is up to
    /// 17, or a multiple of a number that is: an odd one is best.
    pub shape: Shape,
    /// A level splits a segment into fewer than `2^child_bits` children: 4 to 10 bits.
    pub child_bits: u32,
    /// How many children of the last level should fill a bucket: 1 to 8.
    pub merged: u32,
    /// The size of each segment's sample: a power of two from 256 to 8,192.
    pub samples: u32,
    /// Where it is taken.
    pub sampling: Sampling,
}

/// Where a segment's sample is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sampling {
    /// All through it, at places drawn anew for each plan, so that no input is always slow.
    Random,
    /// Likewise, at places that follow from this seed.
    Seeded(u32),
    /// At its front. Descending keys then defeat the method, which is how the worst case is tested.
    Front,
}

impl Sampling {
    /// A seed, and a mask for the distance between samples.
    fn seed_and_mask(self) -> (u32, u32) {
        match self {
            Self::Random => (RandomState::new().hash_one(()) as u32, u32::MAX),
            Self::Seeded(seed) => (seed, u32::MAX),
            Self::Front => (0, 0),
        }
    }
}

impl Buckets {
    /// A spread has twice as many cells as a segment can have children, up to this many bits of them.
    fn cell_bits(self) -> u32 {
        (self.child_bits + 1).min(crate::device::sort::block::scale::MAX_CHILD_BITS)
    }

    fn checked(self, capabilities: &Capabilities) -> Result<Self> {
        let shape =
            self.shape.checked(capabilities, 128, entries::windows(self.shape.items).max(1))?;
        let is_sound = shape.tile() <= MAX_BUCKET
            && shape.items > 1
            && (4..=crate::device::sort::block::scale::MAX_CHILD_BITS).contains(&self.child_bits)
            && (1..=8).contains(&self.merged)
            && (256..=8192).contains(&self.samples)
            && self.samples.is_power_of_two();
        match is_sound {
            true => Ok(Self { shape, ..self }),
            false => {
                Err(Error::Invalid(format!("{self:?} is outside the limits that its fields state")))
            }
        }
    }
}

pub(super) fn plan(
    plan: &mut Plan,
    settings: &Settings,
    route: &Route,
    capabilities: &Capabilities,
) -> Result<()> {
    let key = settings.key.by_bits(&settings.bits);
    let tuning = tuning::look_up(key, settings.value_words, capabilities, plan.capacity);
    let designer = Designer { settings, key, tuning, capabilities };
    let buckets = designer.buckets()?;
    if buckets.sampling == Sampling::Front {
        // Only such a sample can leave all keys to one group.
        capabilities.check_rounds(leftovers::rounds(plan.capacity, settings.bits.len()))?;
    }
    let fill = tuning.fill;
    let fan_outs = buckets.fan_outs(fill, capabilities.tuning_for(plan.capacity));
    let partitions = fan_outs
        .iter()
        .enumerate()
        .map(|(depth, &most)| designer.partition(buckets, depth == 0, most));
    let partitions = partitions.collect::<Result<Vec<_>>>()?;
    let splits = Vec::from_iter(fan_outs.into_iter().zip(partitions.iter().copied()));
    let levels = Levels::new(plan.capacity, buckets, fill, &splits)?;
    let (records, state) = (plan.reserve(levels.table_words)?, plan.reserve(levels.state_words)?);
    let tables = || Tables { records: View::of(records, 1), state: State::of(state) };
    let grid =
        |items_per_group, groups: u64| Grid::new(items_per_group, groups as u32, capabilities);

    let checks_order = capabilities.tuning_for(plan.capacity) >= MIN_KEYS_TO_CHECK;
    let (radix, stops) =
        (key.radix(settings.bits.clone()), route.stops(partitions.len() as u32 + 1, true));
    let mut above = Level::default();
    for ((&(level, segments), partitioning), &[from, to]) in
        levels.each.iter().zip(partitions).zip(stops.array_windows())
    {
        let config = designer.survey(buckets, partitioning.is_root, checks_order);
        let (keys, (seed, step_mask)) = (settings.keys(from[0]), buckets.sampling.seed_and_mask());
        let inputs =
            Inputs { keys, count: CallCount::first(), radix, above, level, seed, step_mask };
        let args = SurveyArgs { inputs, tables: tables(), config };
        plan.launch(
            "survey",
            survey::survey::expand,
            args,
            (config.threads, 2),
            grid(1, segments.min(1024)),
        );
        if config.checks_order {
            presorted::launch(plan, settings, radix, from, route.output, state);
        }

        // Segments end in short tiles, so later levels have more than the count would fill.
        let items_per_group = if config.is_root { level.tile_items } else { level.tile_items / 2 };
        let (from, to, shape) = (settings.pairs(from), settings.pairs(to), partitioning.shape);
        let args =
            PartitionArgs { from, to, tables: tables(), radix, above, level, config: partitioning };
        plan.launch(
            "partition",
            partition::partition::expand,
            args,
            shape.bounds(),
            grid(items_per_group, shape.groups.into()),
        );
        above = level;
    }

    let half_a_bucket = buckets.child_len(fill.uneven) * buckets.merged / 2;
    let grid = |shape: Shape| grid(half_a_bucket, levels.spans.min(shape.groups.into()));
    let args = FinishArgs {
        from: settings.pairs(stops[levels.each.len()]),
        to: settings.pairs(route.output),
        tables: tables(),
        count: CallCount::first(),
        radix,
        level: above,
        leftovers: levels.leftovers,
        config: designer.finish(buckets),
    };
    plan.launch(
        "finish",
        finish::finish::expand,
        args,
        buckets.shape.bounds(),
        grid(buckets.shape),
    );

    let config = designer.leftovers(buckets.shape.tile());
    let [output, spare] =
        [route.output, route.spare].map(|pair| settings.pairs(pair).reached(Reach::Coherent));
    let args = LeftoverArgs {
        buffers: Buffers { output, spare },
        tables: tables(),
        radix,
        table: levels.leftovers,
        config,
    };
    plan.launch(
        "leftovers",
        sort_leftovers::expand,
        args,
        config.shape.bounds(),
        grid(config.shape),
    );
    Ok(())
}
