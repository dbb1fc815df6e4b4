//! Calls that one count does not describe: those on segments, and those on two buffers.

use super::Prepared;
use crate::backend::{Commands, Count, Input, Span};
use crate::device::{Merge, Segmented, segments};
use crate::{Error, Result};

/// The segments of one call of a [`Segmented`] operation.
pub struct Segments<'a> {
    offsets: Option<Span<'a>>,
    row_len: usize,
    count: Count<'a>,
}

impl<'a> Segments<'a> {
    /// `count` segments, each from one offset up to the next, so there is one offset more.
    ///
    /// They may lie anywhere in the first buffer, up to the operation's capacity, and the call's
    /// other buffers of items must reach as far as that.
    pub fn offsets(offsets: impl Into<Input<'a, u32>>, count: impl Into<Count<'a>>) -> Self {
        Self { offsets: Some(offsets.into().0), row_len: 0, count: count.into() }
    }

    /// `count` segments of `len` items each, from the first item on.
    pub fn rows(len: usize, count: impl Into<Count<'a>>) -> Self {
        Self { offsets: None, row_len: len, count: count.into() }
    }
}

impl<Op> Prepared<Segmented<Op>> {
    /// The most items that one call may have. Its [`capacity`](Self::capacity) is for segments.
    pub fn item_capacity(&self) -> usize {
        self.plan.most_of(0) as usize
    }

    pub(super) fn run_on_segments<'a>(
        &self,
        commands: Commands,
        mut buffers: Vec<Option<Span<'a>>>,
        Segments { offsets, row_len, count }: Segments<'a>,
    ) -> Result<()> {
        let (segments, most) = (count.most(self.plan.capacity.into()), self.plan.most_of(0));
        Error::check_limit("the number of segments", segments, self.plan.capacity.into())?;
        let held =
            buffers[0].as_ref().map_or(0, |span| span.bytes) / self.plan.arguments[0].item_bytes;
        let (items, offset_count) = match offsets {
            Some(_) => (held.min(most), segments + 1),
            None => (segments.saturating_mul(row_len as u64), 0),
        };
        Error::check_limit("the number of items", items, most)?;
        buffers.push(offsets);
        self.run(
            commands,
            buffers,
            count,
            &segments::params(items as u32, offset_count as u32, row_len as u32),
        )
    }
}

impl<K, V> Prepared<Merge<K, V>> {
    pub(super) fn run_merge<'a>(
        &self,
        commands: Commands,
        buffers: Vec<Span<'a>>,
        left: Count<'a>,
        right: Count<'a>,
    ) -> Result<()> {
        // A count on the GPU is clamped to what its buffer holds, since both cannot have the capacity.
        let capacity = u64::from(self.plan.capacity);
        let within = |count: Count<'a>, keys: &Span| match count.word {
            Some(_) => count.at_most((keys.bytes / self.plan.arguments[0].item_bytes) as usize),
            None => count,
        };
        let (left, right) = (within(left, &buffers[0]), within(right, &buffers[buffers.len() / 3]));
        let bounds =
            [right.most(capacity), left.most(capacity).saturating_add(right.most(capacity))];
        self.run_with_second(commands, buffers, left, right, bounds)
    }
}

impl<Op> Prepared<Op> {
    /// `bounds` are that of the second count, and of all the keys that it is a part of.
    pub(super) fn run_with_second<'a>(
        &self,
        commands: Commands,
        buffers: Vec<Span<'a>>,
        count: Count<'a>,
        second: Count<'a>,
        [bound, total]: [u64; 2],
    ) -> Result<()> {
        Error::check_limit("the number of items", total, u32::MAX.into())?;
        let params = [bound as u32, second.word.is_some().into(), total as u32];
        self.run(
            commands,
            buffers.into_iter().map(Some).chain([second.word]).collect(),
            count,
            &params,
        )
    }
}
