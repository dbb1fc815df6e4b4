//! The `record` of each kind of scan.

use super::Scan;
use crate::device::{ByKey, Segmented};
use crate::runtime::{Prepared, record};

impl<In, Out> Prepared<Scan<In, Out>> {
    record! {
        /// Scans the first `count` items of `input` into `output`.
        record(input: Input<In>, output: Output<Out>)
    }
}

impl<T> Prepared<Scan<T>> {
    record! {
        /// Scans the first `count` items in place.
        record_in_place(items: Output<T> as "input")
    }
}

impl<K, In, Out> Prepared<ByKey<K, Scan<In, Out>>> {
    record! {
        /// Scans the values of each run among the first `count` keys into `output`.
        record(keys: Input<K>, values: Input<In>, output: Output<Out>)
    }
}

impl<K, T> Prepared<ByKey<K, Scan<T>>> {
    record! {
        /// Scans the values of each run among the first `count` keys in place.
        record_in_place(keys: Input<K>, values: Output<T>)
    }
}

impl<In, Out> Prepared<Segmented<Scan<In, Out>>> {
    record! {
        /// Scans each segment of `input` into `output`.
        record(input: Input<In>, output: Output<Out>) in segments
    }
}

impl<T> Prepared<Segmented<Scan<T>>> {
    record! {
        /// Scans each segment in place.
        record_in_place(items: Output<T> as "input") in segments
    }
}
