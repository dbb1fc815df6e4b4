//! The sort for keys of many bits: split them into buckets that fit a group, and sort each on chip.
//!
//! Each level of splitting is a survey and a pass. The survey chooses from a sample how to split;
//! the pass orders each tile where it lies, so no group waits for another and nothing is counted
//! beforehand. Whoever reads next gathers its keys from the tiles.

mod entries;
mod finish;
mod gather;
mod leftovers;
mod network;
mod on_chip;
mod partition;
mod split;
mod survey;
mod tables;
mod tuning;

use super::Settings;
use super::route::Route;
use crate::device::shape::{Shape, look_up};
use crate::device::tickets::FIRST_FREE_WORD;
use crate::group::{DIGIT_BITS, DIGITS, Ranking};
use crate::op::word_count;
use crate::plan::{Capabilities, Grid, Kernel, Plan, Slot, Step};
use crate::{Error, Result};
use std::hash::{BuildHasher, RandomState};
use tables::{FIRST_COUNTER, Leftover, Level, Runs, Segment, Splitter, Tile};

/// The share of a group's room that a bucket of even keys should take.
const FILL: f64 = 0.95;
/// Children must average less than this share of it, since a sample makes them uneven.
const MOST_CHILD_FILL: f64 = 0.485;
const MOST_BUCKET: u32 = (1 << 15) - 1;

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
    /// Fixes where the samples are taken. By default that is random, so that no input is always slow.
    pub seed: Option<u32>,
}

impl Buckets {
    fn checked(self, capabilities: &Capabilities) -> Result<Self> {
        let shape =
            self.shape.checked(capabilities, 128, entries::windows(self.shape.items).max(1))?;
        let is_sound = shape.tile() <= MOST_BUCKET
            && shape.items > 1
            && (4..=split::MOST_CHILD_BITS).contains(&self.child_bits)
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

    /// The most children of a segment at each level.
    fn fan_outs(self, capacity: u32) -> Vec<u32> {
        let room = f64::from(self.shape.tile());
        if capacity <= self.shape.tile() {
            return Vec::new();
        }
        let most = f64::from((1u32 << self.child_bits) - 1);
        let levels = (f64::from(capacity) / (room * MOST_CHILD_FILL)).log(most).ceil().max(1.0);
        let children = (f64::from(capacity) / f64::from(self.child_len())).ceil();
        if levels == 1.0 {
            return vec![children.min(most) as u32];
        }
        // Upper levels split least, which keeps their runs long.
        let upper = (0.7 * children.powf(levels.recip()))
            .max((children / most).powf((levels - 1.0).recip()));
        let upper = (0.97 * upper + 1.0).log2().ceil().exp2().min(most + 1.0) - 1.0;
        let last = (2.0 * children / upper.powf(levels - 1.0)).min(most);
        [vec![upper as u32; levels as usize - 1], vec![last as u32]].concat()
    }

    fn child_len(self) -> u32 {
        (FILL * f64::from(self.shape.tile()) / f64::from(self.merged)) as u32
    }
}

/// The sizes of the tables and of the state, as they are laid out.
#[derive(Default)]
struct Sizes {
    tables: u64,
    state: u64,
}

fn take(size: &mut u64, words: u64) -> u32 {
    std::mem::replace(size, *size + words.next_multiple_of(32)) as u32
}

impl Sizes {
    fn table<T>(&mut self, records: u64) -> u32 {
        take(&mut self.tables, records * word_count::<T>() as u64)
    }

    /// Finds room for a level that has its sizes, and returns the most spans that it can have.
    fn lay_out(&mut self, level: &mut Level, capacity: u64, segments: u64, is_last: bool) -> u64 {
        let [tile_items, most_children, child_len, span_children] =
            [level.tile_items, level.most_children, level.child_len, level.span_children]
                .map(u64::from);
        let tiles = capacity / tile_items + segments;
        let spans = (segments * most_children).min(capacity / child_len + segments) / span_children
            + segments;
        // The next level reads one child at a time, and the last pass many children at once.
        (level.row_stride, level.child_stride) =
            if is_last { (level.most_children + 1, 1) } else { (1, tiles as u32) };
        level.starts = take(&mut self.state, (spans + 2) * span_children);
        level.segments = self.table::<Segment>(segments);
        level.spans = self.table::<Runs>(spans);
        level.splitters = self.table::<Splitter>(spans * span_children);
        level.tiles = self.table::<Tile>(if segments > 1 { tiles } else { 0 });
        level.offsets = self.table::<u32>(tiles * (most_children + 1));
        spans
    }
}

pub(super) fn plan(
    plan: &mut Plan,
    settings: &Settings,
    route: &Route,
    capabilities: &Capabilities,
) -> Result<()> {
    let Settings { value_words, argsort, .. } = *settings;
    let key = settings.key.by_bits(&settings.bits);
    let words = (key.item_words + value_words) as u32;
    let tuning =
        look_up(if words == 1 { tuning::KEYS } else { tuning::WIDE }, capabilities, plan.capacity);
    let fitted = |shape: Shape, step, shared_words: &dyn Fn(Shape) -> u32| {
        shape.fitted(capabilities, step, |shape| {
            shared_words(shape) + shape.collective_words(capabilities.waves, 2 * key.radix_words)
        })
    };

    let finishing = |shape: Shape, buckets: Buckets| finish::Config {
        key,
        value_words,
        is_root: plan.capacity <= shape.tile(),
        argsort,
        span_children: buckets.merged,
        rows: (shape.tile() / 8).max(shape.threads),
        shape,
    };
    let buckets = settings.buckets.unwrap_or_else(|| {
        let shape = fitted(tuning.buckets.shape, 2, &|shape| {
            finishing(shape, tuning.buckets).shared_words()
        });
        Buckets { shape, ..tuning.buckets }
    });
    let buckets = buckets.checked(capabilities)?;
    let finishing = finishing(buckets.shape, buckets);

    let fan_outs = buckets.fan_outs(plan.capacity);
    Error::check_limit(
        "the levels of a sort",
        fan_outs.len() as u64,
        ((FIRST_FREE_WORD - FIRST_COUNTER) / 3).into(),
    )?;
    let mut sizes = Sizes { tables: 0, state: FIRST_FREE_WORD.into() };
    let (mut levels, mut segments) = (Vec::new(), 1);
    for (depth, &most_children) in (0..).zip(&fan_outs) {
        let (is_root, is_last) = (depth == 0, depth as usize + 1 == fan_outs.len());
        let bits = (most_children.ilog2() + 1).max(DIGIT_BITS);
        let config = |shape: Shape| partition::Config {
            key,
            value_words,
            is_root,
            makes_indices: is_root && argsort,
            ranking: match value_words == 0 && key.is_reversible() {
                true => Ranking::unordered(bits),
                false => Ranking::new(bits, capabilities.target(shape.threads)),
            },
            shape,
        };
        let shape = settings.shape.unwrap_or_else(|| {
            let mut shape = if is_root { tuning.first } else { tuning.later };
            shape.items = (shape.items * 2 / words.max(2)).max(1);
            fitted(shape, 1, &|shape| config(shape).shared_words())
        });
        let config = config(shape.checked(capabilities, DIGITS, 1)?);
        let mut level = Level {
            tile_items: shape.tile(),
            most_children,
            child_len: if is_last { buckets.child_len() } else { buckets.shape.tile() },
            span_children: if is_last { buckets.merged } else { 1 },
            tile_count: FIRST_COUNTER + 3 * depth,
            longest: FIRST_COUNTER + 3 * depth + 1,
            span_count: FIRST_COUNTER + 3 * depth + 2,
            ..Default::default()
        };
        let spans = sizes.lay_out(&mut level, plan.capacity.into(), segments, is_last);
        levels.push((level, config, std::mem::replace(&mut segments, spans)));
    }
    let leftovers = sizes.table::<Leftover>(segments * u64::from(buckets.merged));
    Error::check_limit("the words of a sort's tables", sizes.tables, u32::MAX.into())?;
    let tables = [plan.reserve(sizes.tables)?, plan.reserve(sizes.state)?];

    let radix = key.constants(settings.bits.clone());
    let mut launch = |kernel: Kernel, slots: &[&[Slot]], constants: &[&[u32]], grid: Grid| {
        let name = kernel.name();
        plan.launches.push(Step::new(
            kernel,
            slots.concat(),
            [&radix, &constants.concat()[..]].concat(),
            grid,
        ));
        plan.end_stage(name.into());
    };
    let bounded = |items_per_group: u32, most: u64| Grid {
        items_per_group,
        most_groups: most.min(capabilities.groups.into()) as u32,
    };
    let stops = route.stops(levels.len() as u32 + 1, true);
    let seed = buckets.seed.unwrap_or_else(|| RandomState::new().hash_one(()) as u32);
    let mut above = Level::default();
    for (&(level, config, segments), hop) in levels.iter().zip(stops.windows(2)) {
        let both = [above.constants(), level.constants()].concat();
        let threads = (buckets.samples / 8).clamp(DIGITS, 1 << capabilities.group_threads.ilog2());
        let surveying = survey::Config {
            key,
            is_root: config.is_root,
            samples: buckets.samples / threads,
            child_bits: buckets.child_bits,
            ranking: Ranking::new(DIGIT_BITS, capabilities.target(threads)),
        };
        let kernel = survey::kernel(threads, surveying, capabilities);
        launch(
            kernel,
            &[&[hop[0][0], Slot::Count], &tables],
            &[&both, &[seed]],
            bounded(1, segments.min(1024)),
        );
        let grid = bounded(
            level.tile_items / if config.is_root { 1 } else { 2 },
            config.shape.groups.into(),
        );
        launch(
            partition::kernel(config, capabilities),
            &[&hop[0], &hop[1], &tables],
            &[&both],
            grid,
        );
        above = level;
    }
    let grid = bounded(
        buckets.child_len() * buckets.merged / 2,
        segments.min(buckets.shape.groups.into()),
    );
    let slots: [&[Slot]; _] = [&stops[levels.len()], &route.output, &tables, &[Slot::Count]];
    launch(
        finish::kernel(finishing, capabilities),
        &slots,
        &[&above.constants(), &[leftovers]],
        grid,
    );

    let config = |shape: Shape| leftovers::Config {
        key,
        value_words,
        ranking: Ranking::new(DIGIT_BITS, capabilities.target(shape.threads)),
        shape,
    };
    let threads = (buckets.shape.tile() / 16 / DIGITS * DIGITS)
        .clamp(DIGITS, 512)
        .min(capabilities.group_threads);
    let shape = Shape::new(threads, buckets.shape.tile().div_ceil(threads), 512 / threads, 1);
    let shape = fitted(shape, 1, &|shape| config(shape).shared_words());
    let grid = Grid { most_groups: grid.most_groups.min(528), ..grid };
    launch(
        leftovers::kernel(config(shape), capabilities),
        &[&route.output, &route.spare, &tables],
        &[&[leftovers]],
        grid,
    );
    Ok(())
}
