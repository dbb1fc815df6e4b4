//! The typed `record` of each operation.

use super::Prepared;
use crate::Result;
use crate::backend::{Commands, Count, Input, Output};
use crate::device::{
    Argsort, Bin, Bins, Both, ByFlags, ByPredicate, Classify, Compact, IndicesOnly, IndirectArgs,
    ItemsOnly, Reduce, Scan, Select, Sort, Tally,
};
use bytemuck::Pod;

/// Defines a method that takes commands, then buffers, then a count. The buffers are passed on as
/// the plan's arguments; an `in_place` among those stands for an output that replaces its input.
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

impl<T> Prepared<Select<T, ByFlags, ItemsOnly>> {
    record! {
        /// Writes the flagged ones among the first `count` items.
        record(input: Input<T>, flags: Input<u32>, output: Output<T>, tally: Output<Tally>)
        => [input, flags, output, tally]
    }
}

impl<T> Prepared<Select<T, ByFlags, IndicesOnly>> {
    record! {
        /// Writes the positions of the flags that are set, among the first `count`.
        record(flags: Input<u32>, indices: Output<u32>, tally: Output<Tally>) => [flags, indices, tally]
    }
}

impl<T> Prepared<Select<T, ByFlags, Both>> {
    record! {
        /// Writes the flagged ones among the first `count` items, and their positions.
        record(input: Input<T>, flags: Input<u32>, output: Output<T>, indices: Output<u32>, tally: Output<Tally>)
        => [input, flags, output, indices, tally]
    }
}

impl<T, Params: Pod> Prepared<Select<T, ByPredicate<Params>, ItemsOnly>> {
    record! {
        /// Writes those of the first `count` items that pass the predicate.
        record(input: Input<T>, output: Output<T>, tally: Output<Tally>; params: Params) => [input, output, tally]
    }
}

impl<T, Params: Pod> Prepared<Select<T, ByPredicate<Params>, IndicesOnly>> {
    record! {
        /// Writes the positions of those of the first `count` items that pass the predicate.
        record(input: Input<T>, indices: Output<u32>, tally: Output<Tally>; params: Params)
        => [input, indices, tally]
    }
}

impl<T, Params: Pod> Prepared<Select<T, ByPredicate<Params>, Both>> {
    record! {
        /// Writes those of the first `count` items that pass the predicate, and their positions.
        record(input: Input<T>, output: Output<T>, indices: Output<u32>, tally: Output<Tally>; params: Params)
        => [input, output, indices, tally]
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
