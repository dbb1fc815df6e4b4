//! Selections that keep the first of each run of equal keys.

use super::form::{Form, Test, Totals};
use super::settings::Settings;
use super::{Both, ItemsOnly};
use crate::Result;
use crate::device::{Reduce, Shape};
use crate::op::RadixKey;
use crate::op::numpy::Ties;
use crate::plan::{Capabilities, Operation, Plan};
use bytemuck::Pod;
use std::marker::PhantomData;

/// Collapses each run of equal neighbours into one key, and writes a [`Tally`](super::Tally).
///
/// - Keys are plain data of 4 to 64 bytes, and are equal when their bits are. So a NaN can equal
///   itself, and `-0.0` differs from `0.0`, except in [NumPy's order](Self::numpy_order).
/// - Outputs and scratch are as for a [`Select`](super::Select); lengths double the scratch.
///
/// ```
/// # use lanewise::prelude::*;
/// # let gpu = Gpu::open()?;
/// let encode = gpu.prepare(Unique::<u32>::new(1000).with_lengths())?;
/// let keys = gpu.upload(&[7, 7, 2, 7])?;
/// let (mut runs, mut lengths, mut tally) = (gpu.buffer(3)?, gpu.buffer(3)?, gpu.buffer(1)?);
/// let buffers = lanewise::buffers::RunLengths {
///     keys: &keys,
///     unique: &mut runs,
///     lengths: &mut lengths,
///     tally: &mut tally,
/// };
/// gpu.submit(|commands| encode.record_with(commands, buffers, 4))?;
/// assert_eq!(gpu.download(&runs)?, [7, 2, 7]);
/// assert_eq!(gpu.download(&lengths)?, [2, 1, 1]);
/// # Ok::<(), lanewise::Error>(())
/// ```
#[doc(alias("DeviceRunLengthEncode"))]
#[derive(Clone, Copy, Debug)]
pub struct Unique<K, Keep = ItemsOnly> {
    settings: Settings,
    types: PhantomData<fn(K, Keep)>,
}

/// Marks a [`Unique`] that writes the keys and the lengths of their runs.
#[derive(Clone, Copy, Debug)]
pub struct WithLengths;

/// A [`Reduce`] or a [`Scan`](crate::Scan) of each run of equal keys by itself.
///
/// Keys are equal as for [`Unique`]. A reduction writes each run's key and result, and a
/// [`Tally`](super::Tally); its outputs are as for a [`Select`](super::Select), and its scratch is
/// as for a scan. Results of more than 16 bytes need more than WebGPU's default shared memory.
///
/// ```
/// # use lanewise::prelude::*;
/// # let gpu = Gpu::open()?;
/// let sums = gpu.prepare(Reduce::<u32>::new(1000, Sum).by_key::<u32>())?;
/// let (keys, values) = (gpu.upload(&[7, 7, 2])?, gpu.upload(&[3, 1, 5])?);
/// let (mut runs, mut totals, mut tally) = (gpu.buffer(2)?, gpu.buffer(2)?, gpu.buffer(1)?);
/// let buffers = lanewise::buffers::RunTotals {
///     keys: &keys,
///     values: &values,
///     unique: &mut runs,
///     results: &mut totals,
///     tally: &mut tally,
/// };
/// gpu.submit(|commands| sums.record_with(commands, buffers, 3))?;
/// assert_eq!(gpu.download(&totals)?, [4, 5]);
/// # Ok::<(), lanewise::Error>(())
/// ```
#[doc(alias("ReduceByKey", "InclusiveScanByKey"))]
#[derive(Clone, Copy, Debug)]
pub struct ByKey<K, Op> {
    pub(in crate::device) operation: Op,
    key: PhantomData<fn(K)>,
}

impl<K: Pod> Unique<K> {
    /// For up to `capacity` keys.
    pub fn new(capacity: usize) -> Self {
        Self { settings: Settings::new::<K>(capacity, Test::RunHeads), types: PhantomData }
    }

    /// Also writes the length of each run: a run-length encoding. [`Repeat`](crate::Repeat) decodes it.
    pub fn with_lengths(self) -> Unique<K, WithLengths> {
        self.reformed(Form { writes_lengths: true, ..self.settings.form })
    }

    /// Also writes the position at which each run starts.
    pub fn with_indices(self) -> Unique<K, Both> {
        self.reformed(Form { writes_indices: true, ..self.settings.form })
    }

    fn reformed<Keep>(self, form: Form) -> Unique<K, Keep> {
        Unique { settings: Settings { form, ..self.settings }, types: PhantomData }
    }
}

impl<K: RadixKey> Unique<K> {
    /// Takes both zeros for equal, and all NaNs, as `np.unique` does. A run keeps its first key.
    pub fn numpy_order(self) -> Self {
        self.reformed(Form { ties: Ties::numpy::<K>(), ..self.settings.form })
    }
}

impl<K, Keep> Unique<K, Keep> {
    /// Overrides the tuning.
    pub fn shape(self, shape: Shape) -> Self {
        Self { settings: Settings { shape: Some(shape), ..self.settings }, ..self }
    }
}

impl<K, Keep> Operation for Unique<K, Keep> {
    fn plan(&self, capabilities: &Capabilities) -> Result<Plan> {
        self.settings.plan(capabilities)
    }
}

impl<K, Op> ByKey<K, Op> {
    pub(in crate::device) fn new(operation: Op) -> Self {
        const { assert!(size_of::<K>() > 0, "a key has a size") };
        Self { operation, key: PhantomData }
    }
}

impl<K, In, Out> Operation for ByKey<K, Reduce<In, Out>> {
    fn plan(&self, capabilities: &Capabilities) -> Result<Plan> {
        let Reduce { capacity, map, op, shape, .. } = self.operation;
        let totals = Some(Totals { op, map });
        let form = Form { totals, ..Settings::new::<K>(capacity, Test::RunHeads).form };
        Settings { capacity, form, shape }.plan(capabilities)
    }
}
