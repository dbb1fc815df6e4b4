//! The typed `record` of each operation.

use super::{Prepared, Segments};
use crate::Result;
use crate::backend::{Commands, Count, Input, Output};
use crate::device::{
    AndRest, Argsort, Bin, Bins, Both, Bounds, ByFlags, ByKey, ByPredicate, Classify, Compact,
    Gather, Histogram, IndicesOnly, IndirectArgs, ItemsOnly, Merge, Reduce, Repeat, Scan,
    Segmented, Select, Sort, Tally, TopK, Unique, WithLengths,
};
use bytemuck::Pod;

/// Defines a method that takes commands, then buffers, then a count. The buffers are passed on as
/// the plan's arguments; an `in_place` among those stands for an output that replaces its input.
/// With `in segments`, it takes segments in place of a count.
macro_rules! record {
    (
        $(#[$doc:meta])*
        $method:ident($($buffer:ident: $access:ident<$item:ty>),* $(; $params:ident: $of:ty)?)
        => [$($argument:ident),*]
    ) => {
        $(#[$doc])*
        #[allow(clippy::too_many_arguments)]
        pub fn $method<'a>(
            &self,
            commands: impl Into<Commands<'a>>,
            $($buffer: impl Into<$access<'a, $item>>,)*
            $($params: $of,)?
            count: impl Into<Count<'a>>,
        ) -> Result<()> {
            let params: &[&[u8]] = &[$(bytemuck::bytes_of(&$params))?];
            let params: Vec<u32> = bytemuck::pod_collect_to_vec(&params.concat());
            self.run(commands.into(), vec![$(record!(@ $argument)),*], count.into(), &params)
        }
    };
    (
        $(#[$doc:meta])*
        $method:ident($($buffer:ident: $access:ident<$item:ty>),*) => [$($argument:ident),*] in segments
    ) => {
        $(#[$doc])*
        pub fn $method<'a>(
            &self,
            commands: impl Into<Commands<'a>>,
            $($buffer: impl Into<$access<'a, $item>>,)*
            segments: Segments<'a>,
        ) -> Result<()> {
            self.run_on_segments(commands.into(), vec![$(record!(@ $argument)),*], segments)
        }
    };
    (@ in_place) => { None };
    (@ $buffer:ident) => { Some($buffer.into().0) };
}

impl<In, Out> Prepared<Reduce<In, Out>> {
    record! {
        /// Combines the first `count` items of `input` into the first item of `result`.
        record(input: Input<In>, result: Output<Out>) => [input, result]
    }
}

impl<In, Out> Prepared<Scan<In, Out>> {
    record! {
        /// Scans the first `count` items of `input` into `output`.
        record(input: Input<In>, output: Output<Out>) => [input, output]
    }
}

impl<T> Prepared<Scan<T>> {
    record! {
        /// Scans the first `count` items in place.
        record_in_place(items: Output<T>) => [items, in_place]
    }
}

impl<T, In> Prepared<Select<T, ByFlags, ItemsOnly, In>> {
    record! {
        /// Writes the flagged ones among the first `count` items.
        record(input: Input<In>, flags: Input<u32>, output: Output<T>, tally: Output<Tally>)
        => [input, flags, output, tally]
    }
}

impl<T, In> Prepared<Select<T, ByFlags, IndicesOnly, In>> {
    record! {
        /// Writes the positions of the flags that are set, among the first `count`.
        record(flags: Input<u32>, indices: Output<u32>, tally: Output<Tally>) => [flags, indices, tally]
    }
}

impl<T, In> Prepared<Select<T, ByFlags, Both, In>> {
    record! {
        /// Writes the flagged ones among the first `count` items, and their positions.
        record(input: Input<In>, flags: Input<u32>, output: Output<T>, indices: Output<u32>, tally: Output<Tally>)
        => [input, flags, output, indices, tally]
    }
}

impl<T, In, Params: Pod> Prepared<Select<T, ByPredicate<Params>, ItemsOnly, In>> {
    record! {
        /// Writes those of the first `count` items that pass the predicate.
        record(input: Input<In>, output: Output<T>, tally: Output<Tally>; params: Params) => [input, output, tally]
    }
}

impl<T, In, Params: Pod> Prepared<Select<T, ByPredicate<Params>, IndicesOnly, In>> {
    record! {
        /// Writes the positions of those of the first `count` items that pass the predicate.
        record(input: Input<In>, indices: Output<u32>, tally: Output<Tally>; params: Params)
        => [input, indices, tally]
    }
}

impl<T, In, Params: Pod> Prepared<Select<T, ByPredicate<Params>, Both, In>> {
    record! {
        /// Writes those of the first `count` items that pass the predicate, and their positions.
        record(input: Input<In>, output: Output<T>, indices: Output<u32>, tally: Output<Tally>; params: Params)
        => [input, output, indices, tally]
    }
}

impl<T, In> Prepared<Select<T, ByFlags, AndRest, In>> {
    record! {
        /// Parts the first `count` items by their flags. `tallies` gets one for each output.
        record(input: Input<In>, flags: Input<u32>, kept: Output<T>, rest: Output<T>, tallies: Output<Tally>)
        => [input, flags, kept, rest, tallies]
    }
}

impl<T, In, Params: Pod> Prepared<Select<T, ByPredicate<Params>, AndRest, In>> {
    record! {
        /// Parts the first `count` items by the predicate. `tallies` gets one for each output.
        record(input: Input<In>, kept: Output<T>, rest: Output<T>, tallies: Output<Tally>; params: Params)
        => [input, kept, rest, tallies]
    }
}

impl<K> Prepared<Unique<K>> {
    record! {
        /// Writes the key of each run among the first `count`.
        record(keys: Input<K>, unique: Output<K>, tally: Output<Tally>) => [keys, unique, tally]
    }
}

impl<K> Prepared<Unique<K, WithLengths>> {
    record! {
        /// Writes the key and the length of each run among the first `count` keys.
        record(keys: Input<K>, unique: Output<K>, lengths: Output<u32>, tally: Output<Tally>)
        => [keys, unique, lengths, tally]
    }
}

impl<K> Prepared<Unique<K, Both>> {
    record! {
        /// Writes the key and the first index of each run among the first `count` keys.
        record(keys: Input<K>, unique: Output<K>, indices: Output<u32>, tally: Output<Tally>)
        => [keys, unique, indices, tally]
    }
}

impl<T> Prepared<Repeat<T>> {
    record! {
        /// Writes each of the first `count` items as often as its length says.
        record(items: Input<T>, lengths: Input<u32>, output: Output<T>, tally: Output<Tally>)
        => [items, lengths, output, tally]
    }
}

impl<K, In, Out> Prepared<ByKey<K, Reduce<In, Out>>> {
    record! {
        /// Writes the key of each run among the first `count`, and its values combined.
        record(keys: Input<K>, values: Input<In>, unique: Output<K>, results: Output<Out>, tally: Output<Tally>)
        => [keys, values, unique, results, tally]
    }
}

impl<K, In, Out> Prepared<ByKey<K, Scan<In, Out>>> {
    record! {
        /// Scans the values of each run among the first `count` keys into `output`.
        record(keys: Input<K>, values: Input<In>, output: Output<Out>) => [values, output, keys]
    }
}

impl<K, T> Prepared<ByKey<K, Scan<T>>> {
    record! {
        /// Scans the values of each run among the first `count` keys in place.
        record_in_place(keys: Input<K>, values: Output<T>) => [values, in_place, keys]
    }
}

impl<K> Prepared<Histogram<K>> {
    record! {
        /// Writes how many of the first `count` keys, or of each of as many rows, fall in each bin.
        record(keys: Input<K>, counts: Output<u32>) => [keys, counts]
    }
}

impl<K> Prepared<TopK<K>> {
    record! {
        /// Writes the best of the first `count` keys, or of each of the first `count` rows.
        record(keys: Input<K>, best: Output<K>, indices: Output<u32>) => [keys, best, indices]
    }
}

impl<T> Prepared<Gather<T>> {
    record! {
        /// Writes the item at each of the first `count` indices.
        record(input: Input<T>, indices: Input<u32>, output: Output<T>) => [input, indices, output]
    }
}

impl<In, Out> Prepared<Segmented<Reduce<In, Out>>> {
    record! {
        /// Combines each segment of `input` into an item of `results`.
        record(input: Input<In>, results: Output<Out>) => [input, results] in segments
    }
}

impl<In, Out> Prepared<Segmented<Scan<In, Out>>> {
    record! {
        /// Scans each segment of `input` into `output`.
        record(input: Input<In>, output: Output<Out>) => [input, output] in segments
    }
}

impl<T> Prepared<Segmented<Scan<T>>> {
    record! {
        /// Scans each segment in place.
        record_in_place(items: Output<T>) => [items, in_place] in segments
    }
}

impl<K> Prepared<Segmented<Sort<K>>> {
    record! {
        /// Sorts each segment in place.
        record(keys: Output<K>) => [keys, in_place] in segments
    }

    record! {
        /// Sorts each segment into another buffer.
        record_into(keys: Input<K>, sorted_keys: Output<K>) => [keys, sorted_keys] in segments
    }
}

impl<K, V: Pod> Prepared<Segmented<Sort<K, V>>> {
    record! {
        /// Sorts each segment of keys, and their values, in place.
        record(keys: Output<K>, values: Output<V>) => [keys, in_place, values, in_place] in segments
    }

    record! {
        /// Sorts each segment of keys, and their values, into other buffers.
        record_into(keys: Input<K>, values: Input<V>, sorted_keys: Output<K>, sorted_values: Output<V>)
        => [keys, sorted_keys, values, sorted_values] in segments
    }
}

impl<K> Prepared<Segmented<Argsort<K>>> {
    record! {
        /// Writes the indices that would sort each segment.
        record(keys: Input<K>, indices: Output<u32>) => [keys, indices] in segments
    }
}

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
        let buffers = vec![left.into().0, right.into().0, merged.into().0];
        self.run_merge(commands.into(), buffers, counts.0.into(), counts.1.into())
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
        let inputs = [left.0.into().0, left.1.into().0, right.0.into().0, right.1.into().0];
        let buffers = inputs.into_iter().chain([merged.0.into().0, merged.1.into().0]).collect();
        self.run_merge(commands.into(), buffers, counts.0.into(), counts.1.into())
    }
}

impl<K> Prepared<Bounds<K>> {
    /// Writes a position for each query. `counts` are of the sorted keys and of the queries.
    pub fn record<'a>(
        &self,
        commands: impl Into<Commands<'a>>,
        sorted: impl Into<Input<'a, K>>,
        queries: impl Into<Input<'a, K>>,
        positions: impl Into<Output<'a, u32>>,
        counts: (impl Into<Count<'a>>, impl Into<Count<'a>>),
    ) -> Result<()> {
        let buffers = vec![sorted.into().0, queries.into().0, positions.into().0];
        let len = counts.0.into();
        let bound = len.most(self.plan.most_of(0));
        self.run_with_second(commands.into(), buffers, counts.1.into(), len, [bound, bound])
    }
}

impl<K> Prepared<Sort<K>> {
    record! {
        /// Sorts the first `count` keys in place.
        record(keys: Output<K>) => [keys, in_place]
    }

    record! {
        /// Sorts the first `count` keys into another buffer.
        record_into(keys: Input<K>, sorted_keys: Output<K>) => [keys, sorted_keys]
    }
}

impl<K, V: Pod> Prepared<Sort<K, V>> {
    record! {
        /// Sorts the first `count` keys and their values in place.
        record(keys: Output<K>, values: Output<V>) => [keys, in_place, values, in_place]
    }

    record! {
        /// Sorts the first `count` keys and their values into other buffers.
        record_into(keys: Input<K>, values: Input<V>, sorted_keys: Output<K>, sorted_values: Output<V>)
        => [keys, sorted_keys, values, sorted_values]
    }
}

impl<K> Prepared<Argsort<K>> {
    record! {
        /// Writes the indices that would sort the first `count` keys.
        record(keys: Input<K>, indices: Output<u32>) => [keys, indices]
    }
}

impl Prepared<IndirectArgs> {
    record! {
        /// Writes the arguments for `count` items at the start of `arguments`.
        record(arguments: Output<u32>) => [arguments]
    }
}

impl Prepared<Compact> {
    record! {
        /// Compacts the first `count` records. [`Compact`] describes the buffers.
        record(words: Input<u32>, starts: Input<u32>, flags: Input<u32>, sequences: Input<u32>, output: Output<u32>, lens: Output<u32>)
        => [words, starts, flags, sequences, output, lens]
    }
}

impl Prepared<Bin> {
    /// Lists the indices of the first `count` keys, bin by bin.
    pub fn record<'a>(
        &self,
        commands: impl Into<Commands<'a>>,
        keys: impl Into<Input<'a, u32>>,
        bins: Bins<'a>,
        count: impl Into<Count<'a>>,
    ) -> Result<()> {
        self.run(commands.into(), bins.after([keys.into().0]), count.into(), &[])
    }
}

impl<T: Pod> Prepared<Bin<T>> {
    /// Lists the first `count` items, bin by bin.
    pub fn record<'a>(
        &self,
        commands: impl Into<Commands<'a>>,
        keys: impl Into<Input<'a, u32>>,
        items: impl Into<Input<'a, T>>,
        bins: Bins<'a, T>,
        count: impl Into<Count<'a>>,
    ) -> Result<()> {
        self.run(commands.into(), bins.after([keys.into().0, items.into().0]), count.into(), &[])
    }
}

impl Prepared<Classify> {
    /// Lists the map's tiles or pixels, bin by bin.
    pub fn record<'a>(
        &self,
        commands: impl Into<Commands<'a>>,
        ids: impl Into<Input<'a, u32>>,
        bins: Bins<'a>,
    ) -> Result<()> {
        self.run(commands.into(), bins.after([ids.into().0]), self.capacity().into(), &[])
    }
}
