//! Choosing each kernel's configuration.

use super::tuning::Tuning;
use super::{Buckets, finish, leftovers, partition, survey};
use crate::Result;
use crate::device::Shape;
use crate::device::sort::Settings;
use crate::device::sort::radix::KeyLayout;
use crate::group::{DIGIT_BITS, DIGITS, Ranking};
use crate::plan::Capabilities;

pub(super) struct Designer<'a> {
    pub settings: &'a Settings,
    pub key: KeyLayout,
    pub tuning: Tuning,
    pub capabilities: &'a Capabilities,
}

impl Designer<'_> {
    fn fitted(&self, shape: Shape, step: u32, shared_words: impl Fn(Shape) -> u32) -> Shape {
        let collective_words = |shape: Shape| {
            shape.collective_words(self.capabilities.waves, 2 * self.key.radix_words)
        };
        shape.fitted(self.capabilities, step, |shape| shared_words(shape) + collective_words(shape))
    }

    fn stable_ranking(&self, bits: u32, threads: u32) -> Ranking {
        Ranking::new(bits, self.capabilities.target(threads))
    }

    pub fn buckets(&self) -> Result<Buckets> {
        let tuned = self.tuning.buckets;
        // A window of one entry sorts nothing, so threads go before the last items do.
        let fitted = |threads| {
            let shape = Shape { threads, ..tuned.shape };
            self.fitted(shape, 2, |shape| self.finish(Buckets { shape, ..tuned }).shared_words())
        };
        let mut shape = fitted(tuned.shape.threads);
        while shape.items < 3 && shape.threads >= DIGITS {
            shape = fitted(shape.threads / DIGITS * DIGITS / 2);
        }
        self.settings.buckets.unwrap_or(Buckets { shape, ..tuned }).checked(self.capabilities)
    }

    pub fn survey(&self, buckets: Buckets, is_root: bool, checks_order: bool) -> survey::Config {
        let threads =
            (buckets.samples / 8).clamp(DIGITS, 1 << self.capabilities.group_threads.ilog2());
        survey::Config {
            key: self.key,
            is_root,
            checks_order: is_root && checks_order,
            threads,
            samples: buckets.samples / threads,
            cell_bits: buckets.cell_bits(),
            ranking: self.stable_ranking(DIGIT_BITS, threads),
        }
    }

    pub fn partition(
        &self,
        buckets: Buckets,
        is_root: bool,
        max_children: u32,
    ) -> Result<partition::Config> {
        let (key, &Settings { value_words, argsort, .. }) = (self.key, self.settings);
        let bits = (max_children.ilog2() + 1).max(DIGIT_BITS);
        let config = |shape: Shape| {
            let ranking = match value_words == 0 && key.is_reversible() {
                true => Ranking::unordered(bits),
                false => self.stable_ranking(bits, shape.threads),
            };
            partition::Config {
                key,
                value_words,
                is_root,
                makes_indices: is_root && argsort,
                cell_bits: buckets.cell_bits(),
                ranking,
                shape,
            }
        };
        let tuned = if is_root { self.tuning.first } else { self.tuning.later };
        let shape = self
            .settings
            .shape
            .unwrap_or(self.fitted(tuned, 1, |shape| config(shape).shared_words()));
        Ok(config(shape.checked(self.capabilities, DIGITS, 1)?))
    }

    pub fn finish(&self, Buckets { shape, merged, .. }: Buckets) -> finish::Config {
        let Settings { value_words, argsort, capacity, .. } = *self.settings;
        let capacity = self.capabilities.tuning_for(capacity as u32) as usize;
        let (is_root, rows) =
            (capacity <= shape.tile() as usize, (shape.tile() / 8).max(shape.threads));
        finish::Config {
            key: self.key,
            value_words,
            is_root,
            argsort,
            span_children: merged,
            rows,
            shape,
        }
    }

    /// Its tile holds a whole bucket, if the device has room.
    pub fn leftovers(&self, bucket: u32) -> leftovers::Config {
        let config = |shape: Shape| leftovers::Config {
            key: self.key,
            value_words: self.settings.value_words,
            ranking: self.stable_ranking(DIGIT_BITS, shape.threads),
            shape,
        };
        let threads = (bucket / 8 / DIGITS * DIGITS)
            .clamp(DIGITS, self.capabilities.group_threads.max(DIGITS));
        let shape = Shape::new(threads, bucket.div_ceil(threads), 0, 528);
        let shape = self.fitted(shape, 1, |shape| config(shape).shared_words());
        // It needs a thread for each digit. A device with no room for that refuses the kernel.
        config(Shape { threads: shape.threads.max(DIGITS), ..shape })
    }
}
