//! From the signature of a user's kernel to its plan's arguments.

use crate::compile::Identity;
use crate::compile::marks::{Role, plugged_in};
use crate::cube::*;
use crate::group::GroupExpand;
use crate::memory::{Atomics, AtomicsExpand, Read, ReadExpand, Write, WriteExpand};
use crate::op::{Arithmetic, Item, ItemExpand, Value, word_count};
use crate::plan::{BufferSpec, Extent, Parameters};
use std::marker::PhantomData;

/// What a kernel's signature asks of its plan.
#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct Needs {
    pub(crate) buffers: Vec<BufferSpec>,
    pub(crate) param_words: usize,
    pub(crate) arithmetic: Arithmetic,
}

/// Keeps the crate's own type out of a public trait.
#[doc(hidden)]
pub struct Source<'a, 'b>(pub(crate) &'a mut Parameters<'b>);

/// What a kernel may take after its group and tile: a [`Read`], a [`Write`], an [`Atomics`], or
/// an [`Item`] by value.
pub trait Parameter: ExpandTypeClone + Sized {
    /// The type as the kernel's source names it.
    type Declared;

    #[doc(hidden)]
    fn need(needs: &mut Needs, name: &'static str);

    #[doc(hidden)]
    fn take(source: &mut Source) -> Self;
}

impl Needs {
    pub(super) const NONE: Self =
        Self { buffers: Vec::new(), param_words: 0, arithmetic: Arithmetic::BASIC };

    fn buffer<T: Item>(&mut self, name: &'static str, written: bool) {
        const { assert!(size_of::<T>() > 0, "a buffer's items have a size") };
        self.buffers.push(BufferSpec {
            written,
            ..BufferSpec::output(name, word_count::<T>(), Extent::Whole)
        });
        self.arithmetic = self.arithmetic.union(T::ARITHMETIC);
    }
}

impl<T: Item> Parameter for ReadExpand<T> {
    type Declared = Read<T>;

    fn need(needs: &mut Needs, name: &'static str) {
        needs.buffer::<T>(name, false);
    }

    fn take(source: &mut Source) -> Self {
        Self { view: source.0.users_view(word_count::<T>()), item: PhantomData }
    }
}

impl<T: Item> Parameter for WriteExpand<T> {
    type Declared = Write<T>;

    fn need(needs: &mut Needs, name: &'static str) {
        needs.buffer::<T>(name, true);
    }

    fn take(source: &mut Source) -> Self {
        Self { view: source.0.users_view(word_count::<T>()), item: PhantomData }
    }
}

impl Parameter for AtomicsExpand {
    type Declared = Atomics;

    fn need(needs: &mut Needs, name: &'static str) {
        needs.buffer::<u32>(name, true);
    }

    fn take(source: &mut Source) -> Self {
        Self { state: source.0.state(), len: source.0.last_len() }
    }
}

impl<E: ItemExpand> Parameter for E {
    type Declared = E::Item;

    fn need(needs: &mut Needs, _: &'static str) {
        needs.param_words += word_count::<E::Item>();
        needs.arithmetic = needs.arithmetic.union(E::Item::ARITHMETIC);
    }

    fn take(source: &mut Source) -> Self {
        let words = source.0.params(word_count::<E::Item>());
        E::Item::join(source.0.scope(), words.as_slice())
    }
}

/// Marks a [`KernelFn`] whose first argument is `&mut Group`.
#[derive(Debug)]
pub struct WithGroup;

/// Marks a [`KernelFn`] that has no group, and so can call no collective.
#[derive(Debug)]
pub struct Alone;

/// The `expand` function of a `#[cube]` kernel. It takes its group, unless it is [`Alone`]; then
/// `Lead`, a tile or a node's work; then up to eight [`Parameter`]s.
#[diagnostic::on_unimplemented(
    note = "give `name::expand` of a `#[cube] fn name(group: &mut Group, tile: Tile, ...)`"
)]
pub trait KernelFn<Kind, Lead, Expanded>: Copy + Send + Sync + 'static {
    /// The parameters' types, as a tuple.
    type Parameters;

    #[doc(hidden)]
    fn needs() -> Needs;

    /// Declares the parameters, and returns the kernel's body with them bound.
    #[doc(hidden)]
    fn bind(self, source: &mut Source) -> Body<Lead>;
}

#[doc(hidden)]
pub type Body<Lead> = Box<dyn Fn(&Scope, &mut GroupExpand, Lead)>;

/// Runs a user's body, and refuses one that would leave its group's later work undone.
pub(crate) fn run_body<Lead>(
    scope: &Scope,
    body: &Body<Lead>,
    group: &mut GroupExpand,
    lead: Lead,
) {
    body(scope, group, lead);
    if scope.expand_state().may_return {
        scope.push_error("terminate! would drop the group's later work: use `if` instead");
    }
}

/// Compiled kernels are found again by their function's type.
pub(crate) fn identify<F: 'static>() -> Identity {
    const { assert!(size_of::<F>() == 0, "a kernel is a function: give it constants as generics") };
    Identity::of::<F>()
}

macro_rules! kernel_fns {
    ($($name:literal $parameter:ident),*) => {
        kernel_fns!(@ WithGroup, Role::Group, group, [&mut GroupExpand => group], $($name $parameter),*);
        kernel_fns!(@ Alone, Role::Thread, _group, [], $($name $parameter),*);
    };
    (@ $kind:ident, $role:expr, $group:ident, [$($type:ty => $passed:ident)?], $($name:literal $parameter:ident),*) => {
        #[allow(non_snake_case, unused_mut, unused_variables)]
        impl<F, Lead, $($parameter: Parameter + 'static),*> KernelFn<$kind, Lead, ($($parameter,)*)> for F
        where
            F: Fn(&Scope, $($type,)? Lead, $($parameter),*) + Copy + Send + Sync + 'static,
        {
            type Parameters = ($($parameter::Declared,)*);

            fn needs() -> Needs {
                let mut needs = Needs::NONE;
                $($parameter::need(&mut needs, $name);)*
                needs
            }

            fn bind(self, source: &mut Source) -> Body<Lead> {
                $(let $parameter = $parameter::take(source);)*
                Box::new(move |scope, $group, lead| {
                    plugged_in(scope, $role, || {
                        self(scope, $($passed,)? lead, $($parameter.clone_unchecked()),*);
                    });
                })
            }
        }
    };
}

kernel_fns!();
kernel_fns!("first" A);
kernel_fns!("first" A, "second" B);
kernel_fns!("first" A, "second" B, "third" C);
kernel_fns!("first" A, "second" B, "third" C, "fourth" D);
kernel_fns!("first" A, "second" B, "third" C, "fourth" D, "fifth" E);
kernel_fns!("first" A, "second" B, "third" C, "fourth" D, "fifth" E, "sixth" G);
kernel_fns!("first" A, "second" B, "third" C, "fourth" D, "fifth" E, "sixth" G, "seventh" H);
kernel_fns!("first" A, "second" B, "third" C, "fourth" D, "fifth" E, "sixth" G, "seventh" H, "eighth" I);

/// Declares a kernel's parameters, and gives its body.
pub(crate) type Bind<Work> = std::sync::Arc<dyn Fn(&mut Source) -> Body<Work> + Send + Sync>;
