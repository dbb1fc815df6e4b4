//! The segments of a call, and recording on them.

use super::Segmented;
use crate::runtime::{Commands, Count, Input, Named, Prepared, Span};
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
        self.plan.max_param(super::ITEMS) as usize
    }

    /// The first buffer holds the items. No operation on segments takes parameters of the caller's.
    pub(crate) fn run_on_segments<'a>(
        &self,
        commands: Commands,
        mut buffers: Vec<Named<'a>>,
        Segments { offsets, row_len, count }: Segments<'a>,
        []: &[&[u8]; 0],
    ) -> Result<()> {
        let (segments, most) = (count.most(self.plan.capacity.into()), self.item_capacity() as u64);
        Error::check_limit("the number of segments", segments, self.plan.capacity.into())?;
        let (items, offset_count) = match offsets {
            Some(_) => (self.items_in(&buffers[0]).min(most), segments + 1),
            None => (segments.saturating_mul(row_len as u64), 0),
        };
        Error::check_limit("the number of items", items, most)?;
        buffers.extend(offsets.map(|offsets| ("offsets", offsets)));
        let params = super::params(items as u32, offset_count as u32, row_len as u32);
        self.run(commands, buffers, count, &params)
    }
}
