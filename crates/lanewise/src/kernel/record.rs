//! The typed `record` of a user's kernel.

use super::Launch;
use crate::Result;
use crate::compile::support::Fixed;
use crate::memory::{AtomicItem, Atomics, Read, Rendezvous, Write};
use crate::op::Item;
use crate::runtime::{Commands, Count, Input, Named, Output, Prepared, Span};
use std::any::Any;

/// The buffers and values of one call, in the order of the kernel's parameters.
#[doc(hidden)]
#[derive(Default)]
pub struct Given<'a> {
    buffers: Vec<Span<'a>>,
    words: Vec<u32>,
    bind_groups: Vec<Vec<&'a dyn Any>>,
}

impl<Op> Prepared<Op> {
    /// Runs a plan whose first buffers and values are a user's. The plan's own come after them.
    pub(crate) fn run_with_arguments<'a, Parameters>(
        &self,
        commands: Commands,
        arguments: impl Arguments<'a, Parameters>,
        (buffers, words): (Vec<Named<'a>>, &[u32]),
        count: Count,
    ) -> Result<()> {
        let mut given = Given::default();
        arguments.give_all(&mut given);
        given.words.extend(words);
        let names = self.plan.arguments.iter().map(|argument| argument.name);
        let buffers = names.zip(given.buffers).chain(buffers).collect();
        self.run_with_bind_groups(commands, buffers, count, &given.words, &given.bind_groups)
    }
}

/// What the host gives for a kernel's parameter of type `P`: an [`Input`] for a [`Read`], an
/// [`Output`] for a [`Write`], an [`Atomics`] or a [`Rendezvous`], an [`Item`] for itself, and
/// `NameArgs` for a struct `Name` that derives `Parameters`.
#[diagnostic::on_unimplemented(message = "`{Self}` cannot be given for a kernel's `{P}`")]
pub trait Argument<'a, P> {
    #[doc(hidden)]
    fn give(self, given: &mut Given<'a>);
}

impl<'a, T: Item, A: Into<Input<'a, T>>> Argument<'a, Read<T>> for A {
    fn give(self, given: &mut Given<'a>) {
        given.buffers.push(self.into().0);
    }
}

impl<'a, T: Item, A: Into<Output<'a, T>>> Argument<'a, Write<T>> for A {
    fn give(self, given: &mut Given<'a>) {
        given.buffers.push(self.into().0);
    }
}

impl<'a, T: AtomicItem, A: Into<Output<'a, T>>> Argument<'a, Atomics<T>> for A {
    fn give(self, given: &mut Given<'a>) {
        given.buffers.push(self.into().0);
    }
}

impl<'a, T: Item, const SIDES: usize, A: Into<Output<'a, u32>>> Argument<'a, Rendezvous<T, SIDES>>
    for A
{
    fn give(self, given: &mut Given<'a>) {
        given.buffers.push(self.into().0);
    }
}

#[cfg(wgpu)]
impl<'a, G: crate::runtime::WgpuBindGroup, const N: usize> Argument<'a, super::BindGroups>
    for [&'a G; N]
{
    fn give(self, given: &mut Given<'a>) {
        given.bind_groups.push(self.map(|group| group as &dyn Any).into());
    }
}

impl<T: Item> Argument<'_, T> for T {
    fn give(self, given: &mut Given) {
        given.words.extend(bytemuck::pod_collect_to_vec::<T, u32>(&[self]));
    }
}

impl<'a, T: Item, A: Argument<'a, T>, const N: usize> Argument<'a, Fixed<T, N>> for [A; N] {
    fn give(self, given: &mut Given<'a>) {
        self.into_iter().for_each(|element| element.give(given));
    }
}

/// A tuple with an [`Argument`] for each of a kernel's parameters. A lone struct of parameters needs none.
#[diagnostic::on_unimplemented(
    message = "these arguments do not fit the kernel's parameters `{Parameters}`",
    note = "give a tuple with one for each: `&buffer` to read, `&mut buffer` to write, or a value"
)]
pub trait Arguments<'a, Parameters> {
    #[doc(hidden)]
    fn give_all(self, given: &mut Given<'a>);
}

macro_rules! tuples {
    () => {};
    ($first:ident $first_parameter:ident $(, $argument:ident $parameter:ident)*) => {
        impl<'a, $first_parameter, $first: Argument<'a, $first_parameter>, $($parameter, $argument: Argument<'a, $parameter>),*>
            Arguments<'a, ($first_parameter, $($parameter),*)> for ($first, $($argument),*)
        {
            #[allow(non_snake_case)]
            fn give_all(self, given: &mut Given<'a>) {
                let ($first, $($argument),*) = self;
                $first.give(given);
                $($argument.give(given);)*
            }
        }

        tuples!($($argument $parameter),*);
    };
}

impl Arguments<'_, ()> for () {
    fn give_all(self, _: &mut Given) {}
}

tuples!(A0 P0, A1 P1, A2 P2, A3 P3, A4 P4, A5 P5, A6 P6, A7 P7, A8 P8, A9 P9, A10 P10, A11 P11, A12 P12, A13 P13, A14 P14, A15 P15);

impl<Parameters> Prepared<Launch<Parameters>> {
    /// Runs the kernel once for each tile of `count` items. The kernel sees its buffers whole,
    /// whatever the count is.
    pub fn record<'a>(
        &self,
        commands: impl Into<Commands<'a>>,
        arguments: impl Arguments<'a, Parameters>,
        count: impl Into<Count<'a>>,
    ) -> Result<()> {
        self.run_with_arguments(commands.into(), arguments, (Vec::new(), &[]), count.into())
    }
}
