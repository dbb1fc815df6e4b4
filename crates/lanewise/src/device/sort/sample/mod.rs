//! The sample sort, for keys of many bits: split them into buckets that fit a group, and sort each
//! on chip. Leischner, Osipov and Sanders brought the method to GPUs in "GPU Sample Sort", 2010.
//!
//! Each level of splitting is a survey and a pass. The survey chooses from a sample how to split;
//! the pass orders each tile where it lies, so no group waits for another and nothing is counted
//! beforehand. Whoever reads next gathers its keys from the tiles.

mod design;
pub(super) mod entries;
mod finish;
mod gather;
mod leftovers;
mod levels;
mod network;
pub(super) mod on_chip;
mod partition;
mod presorted;
mod sampling;
mod split;
mod survey;
mod tables;
mod tuning;

use super::Settings;
use super::launcher::Launcher;
use super::route::Route;
use crate::device::Shape;
use crate::plan::{Capabilities, Plan, Slot};
use crate::{Error, Result};
use design::Designer;
use levels::Levels;
use std::hash::{BuildHasher, RandomState};
use tables::Level;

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
    fn constants(self) -> Vec<u32> {
        match self {
            Self::Random => vec![RandomState::new().hash_one(()) as u32, u32::MAX],
            Self::Seeded(seed) => vec![seed, u32::MAX],
            Self::Front => vec![0, 0],
        }
    }
}

impl Buckets {
    fn checked(self, capabilities: &Capabilities) -> Result<Self> {
        let shape =
            self.shape.checked(capabilities, 128, entries::windows(self.shape.items).max(1))?;
        let is_sound = shape.tile() <= MAX_BUCKET
            && shape.items > 1
            && (4..=split::MAX_CHILD_BITS).contains(&self.child_bits)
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
    let fan_outs = buckets.fan_outs(capabilities.tuning_for(plan.capacity));
    let partitions =
        fan_outs.iter().enumerate().map(|(depth, &most)| designer.partition(depth == 0, most));
    let partitions = partitions.collect::<Result<Vec<_>>>()?;
    let splits = Vec::from_iter(
        fan_outs.into_iter().zip(partitions.iter().map(|config| config.shape.tile())),
    );
    let levels = Levels::new(plan.capacity, buckets, &splits)?;
    let tables @ [_, state] =
        [plan.reserve(levels.table_words)?, plan.reserve(levels.state_words)?];

    let checks_order = capabilities.tuning_for(plan.capacity) >= MIN_KEYS_TO_CHECK;
    let mut launcher = Launcher::new(plan, &key.constants(settings.bits.clone()));
    let stops = route.stops(partitions.len() as u32 + 1, true);
    let mut above = Level::default();
    for ((&(level, segments), config), hop) in
        levels.each.iter().zip(partitions).zip(stops.windows(2))
    {
        let constants =
            [above.constants(), level.constants(), buckets.sampling.constants()].concat();
        let surveying = designer.survey(buckets, config.is_root, checks_order);
        let kernel = survey::kernel(surveying, capabilities);
        launcher.launch_by_count(
            kernel,
            &[&[hop[0][0], Slot::Count], &tables],
            &constants,
            1,
            segments.min(1024),
        );
        if surveying.checks_order {
            let Settings { value_words, argsort, .. } = *settings;
            let kernel =
                presorted::kernel(presorted::Config { key, value_words, argsort }, capabilities);
            let shape = presorted::SHAPE;
            launcher.launch_by_count(
                kernel,
                &[&hop[0], &route.output, &[state]],
                &[],
                2 * shape.tile(),
                shape.groups.into(),
            );
        }
        // Segments end in short tiles, so later levels have more than the count would fill.
        let items_per_group = if config.is_root { level.tile_items } else { level.tile_items / 2 };
        let kernel = partition::kernel(config, capabilities);
        launcher.launch_by_count(
            kernel,
            &[&hop[0], &hop[1], &tables],
            &constants,
            items_per_group,
            config.shape.groups.into(),
        );
        above = level;
    }

    let slots: [&[Slot]; _] = [&stops[levels.each.len()], &route.output, &tables, &[Slot::Count]];
    let constants = [above.constants(), vec![levels.leftovers]].concat();
    let half_a_bucket = buckets.child_len() * buckets.merged / 2;
    let kernel = finish::kernel(designer.finish(buckets), capabilities);
    launcher.launch_by_count(
        kernel,
        &slots,
        &constants,
        half_a_bucket,
        levels.spans.min(buckets.shape.groups.into()),
    );

    let config = designer.leftovers(buckets.shape.tile());
    let (kernel, groups) = (leftovers::kernel(config, capabilities), config.shape.groups.into());
    launcher.launch_by_count(
        kernel,
        &[&route.output, &route.spare, &tables],
        &[levels.leftovers],
        half_a_bucket,
        levels.spans.min(groups),
    );
    Ok(())
}
