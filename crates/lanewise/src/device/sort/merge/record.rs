//! The `record` of a merge of two buffers.

use super::Merge;
use crate::Result;
use crate::buffers::MergedPairs;
use crate::runtime::{Commands, Count, Input, Named, Output, Prepared};
use bytemuck::Pod;

impl<K> Prepared<Merge<K>> {
    /// Merges the first keys of two buffers, as many of each as `counts` says.
    pub fn record<'a>(
        &self,
        commands: impl Into<Commands<'a>>,
        left: impl Into<Input<'a, K>>,
        right: impl Into<Input<'a, K>>,
        merged: impl Into<Output<'a, K>>,
        counts: (impl Into<Count<'a>>, impl Into<Count<'a>>),
    ) -> Result<()> {
        let buffers = vec![("merged keys", merged.into().0)];
        self.run_merge(
            commands.into(),
            [left.into(), right.into()],
            buffers,
            counts.0.into(),
            counts.1.into(),
        )
    }
}

impl<K, V: Pod> Prepared<Merge<K, V>> {
    /// Merges the first pairs of two sides, as many of each as `counts` says. Each side, and the
    /// output, is a buffer of keys and a buffer of values.
    pub fn record<'a>(
        &self,
        commands: impl Into<Commands<'a>>,
        left: (impl Into<Input<'a, K>>, impl Into<Input<'a, V>>),
        right: (impl Into<Input<'a, K>>, impl Into<Input<'a, V>>),
        merged: (impl Into<Output<'a, K>>, impl Into<Output<'a, V>>),
        counts: (impl Into<Count<'a>>, impl Into<Count<'a>>),
    ) -> Result<()> {
        let buffers = vec![
            ("left values", left.1.into().0),
            ("right values", right.1.into().0),
            ("merged keys", merged.0.into().0),
            ("merged values", merged.1.into().0),
        ];
        let keys = [left.0.into(), right.0.into()];
        self.run_merge(commands.into(), keys, buffers, counts.0.into(), counts.1.into())
    }

    /// As `record`, with the buffers by name.
    #[allow(clippy::type_complexity)]
    pub fn record_with<'a>(
        &self,
        commands: impl Into<Commands<'a>>,
        buffers: MergedPairs<
            impl Into<Input<'a, K>>,
            impl Into<Input<'a, V>>,
            impl Into<Input<'a, K>>,
            impl Into<Input<'a, V>>,
            impl Into<Output<'a, K>>,
            impl Into<Output<'a, V>>,
        >,
        counts: (impl Into<Count<'a>>, impl Into<Count<'a>>),
    ) -> Result<()> {
        let (left, right) =
            ((buffers.left_keys, buffers.left_values), (buffers.right_keys, buffers.right_values));
        self.record(commands, left, right, (buffers.merged_keys, buffers.merged_values), counts)
    }
}

impl<K, V> Prepared<Merge<K, V>> {
    fn run_merge<'a>(
        &self,
        commands: Commands,
        [left_keys, right_keys]: [Input<'a, K>; 2],
        mut buffers: Vec<Named<'a>>,
        left: Count<'a>,
        right: Count<'a>,
    ) -> Result<()> {
        // A count on the GPU is clamped to what its buffer holds, since both cannot have the capacity.
        let mut within = |count: Count<'a>, keys: Named<'a>| {
            let held = self.items_in(buffers.push_mut(keys));
            if count.word.is_some() { count.at_most(held as usize) } else { count }
        };
        let left = within(left, ("left keys", left_keys.0));
        let right = within(right, ("right keys", right_keys.0));
        let capacity = u64::from(self.plan.capacity);
        let (bound, total) =
            (right.most(capacity), left.most(capacity).saturating_add(right.most(capacity)));
        self.run_with_two_counts(commands, buffers, [left, right], bound, total)
    }
}
