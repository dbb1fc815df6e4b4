//! The `record` of each kind of sort.

use super::{Argsort, Sort};
use crate::device::Segmented;
use crate::runtime::{Prepared, record};
use bytemuck::Pod;

impl<K> Prepared<Segmented<Sort<K>>> {
    record! {
        /// Sorts each segment in place.
        record(keys: Output<K>) in segments
    }

    record! {
        /// Sorts each segment into another buffer.
        record_into(keys: Input<K>, sorted_keys: Output<K>) in segments
    }
}

impl<K, V: Pod> Prepared<Segmented<Sort<K, V>>> {
    record! {
        /// Sorts each segment of keys, and their values, in place.
        record(keys: Output<K>, values: Output<V>) in segments
    }

    record! {
        /// Sorts each segment of keys, and their values, into other buffers.
        record_into(keys: Input<K>, values: Input<V>, sorted_keys: Output<K>, sorted_values: Output<V>) in segments
        or record_with SortedPairs
    }
}

impl<K> Prepared<Segmented<Argsort<K>>> {
    record! {
        /// Writes the indices that would sort each segment.
        record(keys: Input<K>, indices: Output<u32>) in segments
    }
}

impl<K> Prepared<Sort<K>> {
    record! {
        /// Sorts the first `count` keys in place.
        record(keys: Output<K>)
    }

    record! {
        /// Sorts the first `count` keys into another buffer.
        record_into(keys: Input<K>, sorted_keys: Output<K>)
    }
}

impl<K, V: Pod> Prepared<Sort<K, V>> {
    record! {
        /// Sorts the first `count` keys and their values in place.
        record(keys: Output<K>, values: Output<V>)
    }

    record! {
        /// Sorts the first `count` keys and their values into other buffers.
        record_into(keys: Input<K>, values: Input<V>, sorted_keys: Output<K>, sorted_values: Output<V>)
        or record_with SortedPairs
    }
}

impl<K> Prepared<Argsort<K>> {
    record! {
        /// Writes the indices that would sort the first `count` keys.
        record(keys: Input<K>, indices: Output<u32>)
    }
}
