//! The `record` of each kind of selection.

use super::{
    AndRest, Both, ByFlags, ByKey, ByPredicate, IndicesOnly, ItemsOnly, Select, Tally, Unique,
    WithLengths,
};
use crate::device::Reduce;
use crate::runtime::{Count, Input, Prepared, record};
use bytemuck::Pod;

impl<T, In> Prepared<Select<T, ByFlags, ItemsOnly, In>> {
    record! {
        /// Writes the flagged ones among the first `count` items.
        record(input: Input<In>, flags: Input<u32>, output: Output<T>, tally: Output<Tally>)
        or record_with Flagged
    }
}

impl<T, In> Prepared<Select<T, ByFlags, IndicesOnly, In>> {
    record! {
        /// Writes the positions of the flags that are set, among the first `count`.
        record(flags: Input<u32>, indices: Output<u32>, tally: Output<Tally>)
    }
}

impl<T, In> Prepared<Select<T, ByFlags, Both, In>> {
    record! {
        /// Writes the flagged ones among the first `count` items, and their positions.
        record(input: Input<In>, flags: Input<u32>, output: Output<T>, indices: Output<u32>, tally: Output<Tally>)
        or record_with FlaggedWithIndices
    }
}

impl<T, In, Params: Pod> Prepared<Select<T, ByPredicate<Params>, ItemsOnly, In>> {
    record! {
        /// Writes those of the first `count` items that pass the predicate.
        record(input: Input<In>, output: Output<T>, tally: Output<Tally>; params: Params)
    }
}

impl<T, In, Params: Pod> Prepared<Select<T, ByPredicate<Params>, IndicesOnly, In>> {
    record! {
        /// Writes the positions of those of the first `count` items that pass the predicate.
        record(input: Input<In>, indices: Output<u32>, tally: Output<Tally>; params: Params)
    }
}

impl<T, In, Params: Pod> Prepared<Select<T, ByPredicate<Params>, Both, In>> {
    record! {
        /// Writes those of the first `count` items that pass the predicate, and their positions.
        record(input: Input<In>, output: Output<T>, indices: Output<u32>, tally: Output<Tally>; params: Params)
        or record_with SelectedWithIndices
    }
}

impl<T, In> Prepared<Select<T, ByFlags, AndRest, In>> {
    record! {
        /// Parts the first `count` items by their flags. `tallies` gets one for each output.
        record(input: Input<In>, flags: Input<u32>, kept: Output<T>, rest: Output<T>, tallies: Output<Tally>)
        or record_with FlaggedPartition
    }
}

impl<T, In, Params: Pod> Prepared<Select<T, ByPredicate<Params>, AndRest, In>> {
    record! {
        /// Parts the first `count` items by the predicate. `tallies` gets one for each output.
        record(input: Input<In>, kept: Output<T>, rest: Output<T>, tallies: Output<Tally>; params: Params)
        or record_with Partition
    }
}

impl<K> Prepared<Unique<K>> {
    record! {
        /// Writes the key of each run among the first `count`.
        record(keys: Input<K>, unique: Output<K>, tally: Output<Tally>)
    }
}

impl<K> Prepared<Unique<K, WithLengths>> {
    record! {
        /// Writes the key and the length of each run among the first `count` keys.
        record(keys: Input<K>, unique: Output<K>, lengths: Output<u32>, tally: Output<Tally>)
        or record_with RunLengths
    }
}

impl<K> Prepared<Unique<K, Both>> {
    record! {
        /// Writes the key and the first index of each run among the first `count` keys.
        record(keys: Input<K>, unique: Output<K>, indices: Output<u32>, tally: Output<Tally>)
        or record_with RunStarts
    }
}

impl<K, In, Out> Prepared<ByKey<K, Reduce<In, Out>>> {
    record! {
        /// Writes the key of each run among the first `count`, and its values combined.
        record(keys: Input<K>, values: Input<In>, unique: Output<K>, results: Output<Out>, tally: Output<Tally>)
        or record_with RunTotals
    }
}

impl<'a> Count<'a> {
    /// The number of items that a selection wrote. It is clamped as by [`on_gpu`](Self::on_gpu).
    pub fn selected(tally: impl Into<Input<'a, Tally>>) -> Self {
        Self::on_gpu(tally.into().cast())
    }
}
