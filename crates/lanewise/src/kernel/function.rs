//! A user's `#[cube]` function as the body of a kernel.

use super::needs::{Needs, ORDINALS};
use super::parameters::{Parameter, Source};
use crate::compile::Identity;
use crate::compile::marks::{Role, plugged_in};
use crate::cube::*;
use crate::group::GroupExpand;
use crate::plan::Parameters;
use std::fmt::{self, Debug};
use std::hash::Hash;
use std::sync::Arc;

/// Marks a [`KernelFn`] whose first argument is `&mut Group`.
#[derive(Debug)]
pub struct WithGroup;

/// Marks a [`KernelFn`] that has no group, and so can call no collective.
#[derive(Debug)]
pub struct Alone;

/// The `expand` function of a `#[cube]` kernel. It takes its group, unless it is [`Alone`]; then
/// `Lead`, a tile or a node's work; then up to 16 [`Parameter`]s.
#[diagnostic::on_unimplemented(
    message = "this is not the `expand` of a kernel",
    note = "give `name::expand` of a `#[cube] fn name(group: &mut Group, tile: Tile, ...)`",
    note = "its other parameters are `Read`, `Write`, `Atomics`, `Rendezvous`, items, or structs that derive `Parameters`",
    note = "for a last parameter that is `#[comptime]`, give `specialize(name::expand, value)`"
)]
pub trait KernelFn<Kind, Lead, Expanded>: Clone + Send + Sync + 'static {
    /// The parameters' types, as a tuple.
    type Parameters;

    #[doc(hidden)]
    fn needs() -> Needs;

    /// The function's type, and a hash of its constants.
    #[doc(hidden)]
    fn identify(&self) -> (FunctionId, u128);

    /// Declares the parameters, and returns the kernel's body with them bound.
    #[doc(hidden)]
    fn bind(self, source: &mut Source) -> Body<Lead>;
}

#[doc(hidden)]
pub type Body<Lead> = Box<dyn Fn(&Scope, &mut GroupExpand, Lead)>;

/// Compiled kernels are found again by their function's type.
#[doc(hidden)]
pub struct FunctionId {
    id: Identity,
    path: &'static str,
}

impl FunctionId {
    fn of<F: 'static>() -> Self {
        const {
            assert!(
                size_of::<F>() == 0,
                "a kernel is a function: give it constants by `specialize`"
            )
        };
        Self { id: Identity::of::<F>(), path: std::any::type_name::<F>() }
    }
}

/// A kernel with a value for its `#[comptime]` parameter. See [`specialize`].
#[derive(Clone, Debug)]
pub struct Specialized<F, Constant>(F, Constant);

/// Gives a kernel or a node the value of its last parameter, which is `#[comptime]`. Each value is
/// compiled apart, so it may size shared memory or unroll a loop. For several, take a tuple or a struct.
///
/// ```
/// use lanewise::prelude::*;
///
/// #[cube]
/// fn raise(group: &mut Group, tile: Tile, numbers: Write<f32>, #[comptime] degree: u32) {
///     let (index, mut power) = (tile.first + group.index(), 1.0);
///     #[unroll]
///     for _ in 0..degree {
///         power *= numbers.get(index);
///     }
///     numbers.set(index, power);
/// }
///
/// # fn main() -> lanewise::Result<()> {
/// let gpu = Gpu::open()?;
/// let cubes = gpu.prepare(Launch::new(100, specialize(raise::expand, 3)))?;
/// let mut numbers = gpu.upload(&[2.0, 3.0])?;
/// gpu.submit(|commands| cubes.record(commands, (&mut numbers,), 2))?;
/// assert_eq!(gpu.download(&numbers)?, [8.0, 27.0]);
/// # Ok(())
/// # }
/// ```
pub fn specialize<F, Constant: Hash + Clone>(
    kernel: F,
    constant: Constant,
) -> Specialized<F, Constant> {
    Specialized(kernel, constant)
}

macro_rules! kernel_fns {
    () => {
        kernel_fns!(@ []);
    };
    ($first:ident $($parameter:ident)*) => {
        kernel_fns!(@ [$first $($parameter)*]);
        kernel_fns!($($parameter)*);
    };
    (@ $parameters:tt) => {
        kernel_fns!(@ $parameters WithGroup, Role::Group, group, [&mut GroupExpand => group]);
        kernel_fns!(@ $parameters Alone, Role::Thread, _group, []);
    };
    (@ $parameters:tt $kind:ident, $role:expr, $group:ident, $passed:tt) => {
        kernel_fns!(@ $parameters $kind, $role, $group, $passed, F [] |kernel| (kernel, ()));
        kernel_fns!(@ $parameters $kind, $role, $group, $passed, Specialized<F, Constant> [Constant constant]
            |Specialized(kernel, constant)| (kernel, constant));
    };
    (
        @ [$($parameter:ident)*] $kind:ident, $role:expr, $group:ident, [$($type:ty => $passed:ident)?],
        $kernel:ty [$($constant:ident $value:ident)?] $parts:expr
    ) => {
        #[allow(non_snake_case, unused_mut, unused_variables, clippy::unit_hash)]
        #[diagnostic::do_not_recommend]
        impl<F, Lead, $($constant: Hash + Clone + Send + Sync + 'static,)? $($parameter: Parameter + 'static),*>
            KernelFn<$kind, Lead, ($($parameter,)*)> for $kernel
        where
            F: Fn(&Scope, $($type,)? Lead, $($parameter,)* $($constant)?) + Copy + Send + Sync + 'static,
        {
            type Parameters = ($($parameter::Declared,)*);

            fn needs() -> Needs {
                let (mut needs, mut names) = (Needs::default(), ORDINALS.iter());
                $($parameter::need(&mut needs, names.next().expect("each has an ordinal"));)*
                needs
            }

            fn identify(&self) -> (FunctionId, u128) {
                let (parts, mut hasher): (fn(Self) -> (F, _), _) = ($parts, xxhash_rust::xxh3::Xxh3::new());
                parts(self.clone()).1.hash(&mut hasher);
                (FunctionId::of::<F>(), hasher.digest128())
            }

            fn bind(self, source: &mut Source) -> Body<Lead> {
                let parts: fn(Self) -> (F, _) = $parts;
                let (kernel, constant) = parts(self);
                $(let $value = constant;)?
                $(let $parameter = $parameter::take(source);)*
                Box::new(move |scope, $group, lead| {
                    plugged_in(scope, $role, || {
                        kernel(scope, $($passed,)? lead, $($parameter.clone_unchecked(),)* $($value.clone())?);
                    });
                })
            }
        }
    };
}

kernel_fns!(P0 P1 P2 P3 P4 P5 P6 P7 P8 P9 P10 P11 P12 P13 P14 P15);

/// A user's function with its types erased.
pub(crate) struct Function<Lead> {
    pub name: &'static str,
    id: (Identity, u128),
    /// Its parameters, each at its place in the call.
    pub needs: Needs,
    bind: Arc<Bind<Lead>>,
}

type Bind<Lead> = dyn Fn(&mut Source) -> Body<Lead> + Send + Sync;

impl<Lead: 'static> Function<Lead> {
    pub fn of<Kind, Expanded, F: KernelFn<Kind, Lead, Expanded>>(kernel: F) -> Self {
        let (FunctionId { id, path }, constants) = kernel.identify();
        let name =
            path.split("::expand").next().and_then(|path| path.rsplit("::").next()).unwrap_or(path);
        let bind = Arc::new(move |source: &mut Source| kernel.clone().bind(source));
        Self { name, id: (id, constants), needs: F::needs(), bind }
    }

    /// The function for a caller that has its first argument in another form.
    pub fn led_by<Other: 'static>(self, convert: fn(Other) -> Lead) -> Function<Other> {
        let Self { name, id, needs, bind } = self;
        let bind = Arc::new(move |source: &mut Source| -> Body<Other> {
            let body = bind(source);
            Box::new(move |scope, group, lead| body(scope, group, convert(lead)))
        });
        Function { name, id, needs, bind }
    }

    /// Declares its parameters, after those that the kernel around it has.
    pub fn declare(&self, parameters: &mut Parameters) -> Body<Lead> {
        (self.bind)(&mut Source { parameters, values: self.value_places().iter() })
    }
}

impl<Lead> Function<Lead> {
    fn value_places(&self) -> Vec<usize> {
        self.needs.values().map(|need| need.at).collect()
    }
}

impl<Lead> Clone for Function<Lead> {
    fn clone(&self) -> Self {
        Self { needs: self.needs.clone(), bind: self.bind.clone(), ..*self }
    }
}

/// All that its code depends on.
impl<Lead> Debug for Function<Lead> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        (self.id, self.value_places()).fmt(formatter)
    }
}

/// Runs a user's body, and refuses one that would leave its group's later work undone.
pub(crate) fn run_body<Lead>(
    scope: &Scope,
    body: &Body<Lead>,
    group: &mut GroupExpand,
    lead: Lead,
) {
    body(scope, group, lead);
    if scope.expand_state().may_return {
        scope.push_error("terminate! would drop the group's later work: use `return` instead");
    }
}
