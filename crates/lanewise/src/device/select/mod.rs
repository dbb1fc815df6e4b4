//! Order-keeping selection, in one pass over the data.

mod form;
mod kernel;
mod record;
mod runs;
mod settings;
mod totals;
mod tuning;
mod unloading;

pub(super) use kernel::tally;
pub use runs::{ByKey, Unique, WithLengths};

use super::Shape;
use crate::Result;
use crate::cube::{cubecl, item};
use crate::op::{Filter, Item, Map, Mapping, Predicate};
use crate::plan::{Capabilities, Operation, Plan};
use bytemuck::Pod;
use form::{Form, Test};
use settings::Settings;
use std::marker::PhantomData;

/// Keeps the items that pass a test, in their order, and writes a [`Tally`] of them.
///
/// - It writes the items; [`indices`](Self::indices) and [`with_indices`](Self::with_indices)
///   ask for their positions instead, or as well, and [`partition`](Self::partition) for the rest.
/// - An output may be shorter than the count. What does not fit is dropped, and the tally says so.
/// - Nothing past the kept items is written. No output may overlap another buffer.
/// - Scratch is four words for each tile of at least 512 items.
///
/// ```
/// # use lanewise::prelude::*;
/// # let gpu = Gpu::open()?;
/// let select = gpu.prepare(Select::<u32>::flagged(1000))?;
/// let (items, flags) = (gpu.upload(&[3, 1, 4])?, gpu.upload(&[1, 0, 1])?);
/// let (mut kept, mut tally) = (gpu.buffer(3)?, gpu.buffer(1)?);
/// let buffers = lanewise::buffers::Flagged {
///     input: &items,
///     flags: &flags,
///     output: &mut kept,
///     tally: &mut tally,
/// };
/// gpu.submit(|commands| select.record_with(commands, buffers, 3))?;
/// assert_eq!(gpu.download(&tally)?[0].count, 2);
/// assert_eq!(gpu.download(&kept)?[..2], [3, 4]);
/// # Ok::<(), lanewise::Error>(())
/// ```
#[doc(alias("DeviceSelect", "DevicePartition", "copy_if"))]
#[derive(Clone, Copy, Debug)]
pub struct Select<T, By = ByFlags, Keep = ItemsOnly, In = T> {
    settings: Settings,
    types: PhantomData<fn(T, By, Keep, In)>,
}

/// Marks a [`Select`] that keeps the items whose `u32` flag is not zero.
#[derive(Clone, Copy, Debug)]
pub struct ByFlags;

/// Marks a [`Select`] that asks a [`Predicate`], which is given a `Params` at each call.
#[derive(Clone, Copy, Debug)]
pub struct ByPredicate<Params>(PhantomData<Params>);

/// Marks a [`Select`] that writes the items.
#[derive(Clone, Copy, Debug)]
pub struct ItemsOnly;

/// Marks a [`Select`] that writes the items' positions.
#[derive(Clone, Copy, Debug)]
pub struct IndicesOnly;

/// Marks a [`Select`] that writes the items and their positions.
#[derive(Clone, Copy, Debug)]
pub struct Both;

/// Marks a [`Select`] that writes the items, and apart from them all the others.
#[derive(Clone, Copy, Debug)]
pub struct AndRest;

/// What a selection kept. Its first word can be the count of the next operation.
#[item]
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// The number of items written.
    pub count: u32,
    /// The number of items that passed the test: the room needed for all of them.
    pub needed: u32,
    /// 1 if an output was too short, else 0.
    pub overflowed: u32,
}

impl<T: Pod> Select<T> {
    /// A selection from up to `capacity` items by flags. An item is any plain data of 4 to 64 bytes.
    pub fn flagged(capacity: usize) -> Self {
        Self { settings: Settings::new::<T>(capacity, Test::Flags), types: PhantomData }
    }
}

impl<T: Item, Params> Select<T, ByPredicate<Params>> {
    /// A selection from up to `capacity` items by a predicate.
    pub fn matching<P: Predicate<T, Params = Params>>(capacity: usize, _predicate: P) -> Self {
        let test = Test::Predicate(Filter::of::<T, P>());
        Self { settings: Settings::new::<T>(capacity, test), types: PhantomData }
    }
}

impl<T: Item, By> Select<T, By> {
    /// Tests and writes what `map` makes of each input item.
    pub fn after<In: Item, M: Map<In, T>>(self, _map: M) -> Select<T, By, ItemsOnly, In> {
        self.reformed(Form { map: Some(Mapping::of::<In, T, M>()), ..self.settings.form })
    }
}

impl<T, By, In> Select<T, By, ItemsOnly, In> {
    /// Writes the positions of the kept items, and not the items.
    pub fn indices(self) -> Select<T, By, IndicesOnly, In> {
        self.reformed(Form { writes_items: false, writes_indices: true, ..self.settings.form })
    }

    /// Writes the positions of the kept items, as well as the items.
    pub fn with_indices(self) -> Select<T, By, Both, In> {
        self.reformed(Form { writes_indices: true, ..self.settings.form })
    }

    /// Also writes the items that fail the test, in their order, with a second tally for them.
    pub fn partition(self) -> Select<T, By, AndRest, In> {
        self.reformed(Form { writes_rest: true, ..self.settings.form })
    }
}

impl<T, By, Keep, In> Select<T, By, Keep, In> {
    fn reformed<NewKeep, NewIn>(&self, form: Form) -> Select<T, By, NewKeep, NewIn> {
        Select { settings: Settings { form, ..self.settings }, types: PhantomData }
    }

    /// Overrides the tuning.
    pub fn shape(self, shape: Shape) -> Self {
        Self { settings: Settings { shape: Some(shape), ..self.settings }, ..self }
    }
}

impl<T, By, Keep, In> Operation for Select<T, By, Keep, In> {
    fn plan(&self, capabilities: &Capabilities) -> Result<Plan> {
        self.settings.plan(capabilities)
    }
}
