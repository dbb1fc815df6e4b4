//! Numbers that many threads change at once.
//!
//! WGSL has no atomic floats, so a float lies in an atomic word, which a loop of compare-exchanges updates.

use super::shared_items::Length;
use super::{Slot, State, StateExpand, ptx};
use crate::cube::*;
use crate::op::{Item, Words, loaded};
use std::marker::PhantomData;

/// What [`Atomics`] can hold: `u32`, `i32` or `f32`.
#[diagnostic::on_unimplemented(message = "atomics hold `u32`, `i32` or `f32`, and not `{Self}`")]
pub trait AtomicItem: Item + Numeric + sealed::Sealed {
    /// The atomic number that holds it.
    #[doc(hidden)]
    type Cell: Int + AtomicNumeric;
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for u32 {}
    impl Sealed for i32 {}
    impl Sealed for f32 {}
}

impl AtomicItem for u32 {
    type Cell = u32;
}

impl AtomicItem for i32 {
    type Cell = i32;
}

impl AtomicItem for f32 {
    type Cell = u32;
}

/// Numbers that threads change atomically: a buffer, or the group's own from [`shared`](Self::shared).
///
/// ```
/// use lanewise::prelude::*;
///
/// #[cube]
/// fn deposit(group: &mut Group, tile: Tile, masses: Read<f32>, cells: Atomics<f32>) {
///     let index = tile.first + group.index();
///     cells.fetch_add(index % 2, masses.get(index));
/// }
///
/// # fn main() -> lanewise::Result<()> {
/// let gpu = Gpu::open()?;
/// let kernel = gpu.prepare(Launch::new(1000, deposit::expand))?;
/// let (masses, mut cells) = (gpu.upload(&[0.5, 2.0, 0.25])?, gpu.upload(&[0.0; 2])?);
/// gpu.submit(|commands| kernel.record(commands, (&masses, &mut cells), 3))?;
/// assert_eq!(gpu.download(&cells)?, [0.75, 2.0]);
/// # Ok(())
/// # }
/// ```
///
/// Each change returns what the number was before. Past the end it does nothing, and returns zero.
/// Nothing orders two accesses, so a counter cannot guard other data: use a
/// [`Rendezvous`](super::Rendezvous) for that.
#[doc(alias("atomicAdd", "InterlockedAdd", "atomicCAS"))]
#[derive(CubeType)]
pub struct Atomics<T: AtomicItem = u32> {
    /// Its cells have the type `T::Cell`.
    pub(crate) state: State,
    pub(crate) len: u32,
    #[cube(comptime)]
    pub(crate) item: PhantomData<T>,
}

impl<T: AtomicItem> Atomics<T> {
    /// `len` numbers in the group's shared memory, which are zero at the start of each tile. `len` is a constant.
    #[allow(unused_variables)]
    pub fn shared(len: usize) -> Self {
        cubecl::unexpanded!()
    }

    #[doc(hidden)]
    pub fn __expand_shared(scope: &Scope, Length(len): Length) -> AtomicsExpand<T> {
        let cells = Shared::<[Atomic<T::Cell>]>::__expand_new_slice(scope, len).expand.into();
        let state = StateExpand { cells, start: 0u32.into(), ptx: false, slot: Slot::Empty };
        AtomicsExpand { state, len: (len as u32).into(), item: PhantomData }
    }
}

#[cube]
impl<T: AtomicItem> Atomics<T> {
    /// How many numbers there are.
    pub fn len(&self) -> u32 {
        self.len
    }

    /// A number; zero if the index is past the end.
    pub fn get(&self, index: u32) -> T {
        let mut word = 0u32;
        if index < self.len {
            word = self.word(index);
        }
        loaded(Words::one(word)).item::<T>()
    }

    /// Replaces a number.
    pub fn swap(&self, index: u32, number: T) -> T {
        self.update(index, number, number, Update::Swap)
    }

    /// Replaces a number if it has the bits of `current`, which it had if the result has them. It
    /// never fails for another reason.
    pub fn compare_exchange(&self, index: u32, current: T, new: T) -> T {
        self.update(index, new, current, Update::CompareExchange)
    }

    /// Adds to a number. Integers wrap. The rounding of floats depends on the order of the threads.
    pub fn fetch_add(&self, index: u32, operand: T) -> T {
        self.update(index, operand, operand, Update::Add)
    }

    /// Lowers a number to the operand. As with `f32::min`, a NaN gives way to a number.
    pub fn fetch_min(&self, index: u32, operand: T) -> T {
        self.update(index, operand, operand, Update::Min)
    }

    /// Raises a number to the operand. As with `f32::max`, a NaN gives way to a number.
    pub fn fetch_max(&self, index: u32, operand: T) -> T {
        self.update(index, operand, operand, Update::Max)
    }

    fn word(&self, index: u32) -> u32 {
        if comptime!(self.state.ptx) {
            self.state.get(index)
        } else {
            u32::reinterpret(self.cell(index).load())
        }
    }

    fn cell(&self, index: u32) -> &Atomic<T::Cell> {
        intrinsic!(|scope| scope
            .create_kernel_ref(cell_of::expand(scope, &self.state, index).expand.into()))
    }

    fn update(&self, index: u32, operand: T, current: T, #[comptime] update: Update) -> T {
        let mut before = 0u32;
        if index < self.len {
            let (cell, bits) = (self.cell(index), T::Cell::reinterpret(operand));
            before = match comptime!((update, is_float::<T>(), self.state.ptx)) {
                (Update::Add, true, true) => {
                    ptx::add_float(cell_of(&self.state, index), u32::reinterpret(operand))
                }
                (Update::Add | Update::Min | Update::Max, true, _) => {
                    self.retry(index, operand, update)
                }
                (Update::Add, ..) => u32::reinterpret(cell.fetch_add(bits)),
                (Update::Min, ..) => u32::reinterpret(cell.fetch_min(bits)),
                (Update::Max, ..) => u32::reinterpret(cell.fetch_max(bits)),
                (Update::Or, ..) => u32::reinterpret(cell.fetch_or(bits)),
                (Update::And, ..) => u32::reinterpret(cell.fetch_and(bits)),
                (Update::Swap, ..) => u32::reinterpret(cell.exchange(bits)),
                (Update::CompareExchange, ..) => u32::reinterpret(
                    cell.compare_exchange_weak(T::Cell::reinterpret(current), bits),
                ),
            };
        }
        loaded(Words::one(before)).item::<T>()
    }

    /// Some thread's exchange succeeds in each round, so none waits for another.
    fn retry(&self, index: u32, operand: T, #[comptime] update: Update) -> u32 {
        let (mut before, mut is_done) = (self.word(index), false.runtime());
        while !is_done {
            let number = T::reinterpret(before);
            let wanted = u32::reinterpret(match update {
                Update::Min => min(number, operand),
                Update::Max => max(number, operand),
                _ => number + operand,
            });
            // Most minima and maxima change nothing, and then cost one load.
            is_done = wanted == before;
            if !is_done {
                let found = cell_of(&self.state, index).compare_exchange_weak(before, wanted);
                is_done = found == before;
                before = found;
            }
        }
        before
    }
}

#[cube]
impl<T: AtomicItem + Int> Atomics<T> {
    /// Sets the operand's bits in a number.
    pub fn fetch_or(&self, index: u32, operand: T) -> T {
        self.update(index, operand, operand, Update::Or)
    }

    /// Keeps only the operand's bits in a number.
    pub fn fetch_and(&self, index: u32, operand: T) -> T {
        self.update(index, operand, operand, Update::And)
    }
}

#[derive(Clone, Copy)]
enum Update {
    Add,
    Min,
    Max,
    Or,
    And,
    Swap,
    CompareExchange,
}

fn is_float<T: AtomicItem>() -> bool {
    matches!(T::elem_type_native(), ElemType::Float(_))
}

#[cube]
fn cell_of(state: &State, index: u32) -> &Atomic<u32> {
    &state.cells[(state.start + index) as usize]
}
