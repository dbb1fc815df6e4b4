//! What the signature of a user's kernel asks of its plan.

use crate::agent::tile_counter::clear_whole;
use crate::compile::Identity;
use crate::op::{Arithmetic, Item};
use crate::plan::{BufferSpec, Extent, Plan, Slot};
use crate::{Error, Result, lock};
use std::collections::BTreeSet;
use std::sync::Mutex;

/// CUDA passes 4 KiB to a kernel, and the library needs some of that.
const MAX_VALUE_BYTES: u64 = 2048;

/// Names the parameters of a kernel, which has this many at most.
pub(crate) const ORDINALS: [&str; 16] = [
    "first",
    "second",
    "third",
    "fourth",
    "fifth",
    "sixth",
    "seventh",
    "eighth",
    "ninth",
    "tenth",
    "eleventh",
    "twelfth",
    "thirteenth",
    "fourteenth",
    "fifteenth",
    "sixteenth",
];

/// A kernel's buffers and values, with the fields of each struct of parameters in its place.
#[doc(hidden)]
#[derive(Clone, Debug, Default)]
pub struct Needs(pub(crate) Vec<Need>);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Need {
    /// An ordinal, or a field's path in backticks.
    pub name: &'static str,
    pub kind: Kind,
    pub item: Identity,
    /// The parameter's type, for errors.
    pub declared: &'static str,
    pub item_words: usize,
    arithmetic: Arithmetic,
    /// Its position among the call's buffers or lists of bind groups, or that of its first word among the values.
    pub at: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Read,
    /// A `Write` or an `Atomics`.
    Written,
    /// Words that each call starts by clearing.
    Rendezvous,
    Value,
    BindGroups,
}

impl Needs {
    /// The name of a field of the parameter or field with this name.
    pub fn field(outer: &str, field: &str) -> String {
        match outer.trim_matches('`') {
            _ if outer == ORDINALS[0] => format!("`{field}`"),
            outer => format!("`{outer}.{field}`"),
        }
    }

    pub(super) fn add<Declared: 'static, T: Item>(&mut self, name: &str, kind: Kind) {
        const { assert!(size_of::<T>().is_multiple_of(4), "an item is a multiple of 4 bytes") };
        let is_rendezvous = kind == Kind::Rendezvous;
        self.0.push(Need {
            name: lasting(name),
            kind,
            item: if is_rendezvous { Identity::of::<Declared>() } else { Identity::of::<T>() },
            declared: std::any::type_name::<Declared>(),
            item_words: if is_rendezvous { 1 } else { size_of::<T>() / 4 },
            arithmetic: T::ARITHMETIC,
            at: match kind {
                Kind::Value => self.value_words(),
                Kind::BindGroups => self.bind_groups().count(),
                _ => self.buffers().count(),
            },
        });
    }

    pub(crate) fn buffers(&self) -> impl Iterator<Item = &Need> {
        self.0.iter().filter(|need| !matches!(need.kind, Kind::Value | Kind::BindGroups))
    }

    pub(crate) fn bind_groups(&self) -> impl Iterator<Item = &Need> {
        self.0.iter().filter(|need| need.kind == Kind::BindGroups)
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = &Need> {
        self.0.iter().filter(|need| need.kind == Kind::Value)
    }

    pub(crate) fn value_words(&self) -> usize {
        self.values().map(|need| need.item_words).sum()
    }

    /// Finds each of these among `all`, as the fields with these names, and takes its place there.
    pub(crate) fn find_in(&mut self, all: &Self, names: &[&str]) -> Result<(), String> {
        let mut found = Vec::<&Need>::new();
        for name in names {
            let (whole, part) = (format!("`{name}`"), format!("`{name}."));
            let before = found.len();
            found.extend(
                all.0.iter().filter(|need| need.name == whole || need.name.starts_with(&part)),
            );
            if found.len() == before {
                let fields = Vec::from_iter(all.0.iter().map(|need| need.name)).join(", ");
                return Err(format!("takes {whole}, but the graph has only {fields}"));
            }
        }
        if found.len() != self.0.len() {
            return Err(format!(
                "has {} buffers and values, but takes {}",
                self.0.len(),
                found.len()
            ));
        }
        for (position, (own, given)) in self.0.iter_mut().zip(&found).enumerate() {
            let is_allowed =
                own.kind == given.kind || (own.kind, given.kind) == (Kind::Read, Kind::Written);
            if !is_allowed || own.item != given.item {
                return Err(format!(
                    "takes {}, a {}, as a {}",
                    given.name, given.declared, own.declared
                ));
            }
            // Two bindings of one buffer are not allowed everywhere.
            if found[..position].iter().any(|earlier| earlier.name == given.name) {
                return Err(format!("takes {} twice", given.name));
            }
            own.at = given.at;
        }
        Ok(())
    }

    /// Declares the buffers as the plan's first arguments, and clears those that need it.
    pub(crate) fn declare(&self, plan: &mut Plan) -> Result<Vec<Slot>> {
        let bytes = 4 * self.value_words() as u64;
        Error::check_limit("the size of the values that a kernel takes", bytes, MAX_VALUE_BYTES)?;
        self.0.iter().try_for_each(|need| plan.require(need.arithmetic))?;
        let declare = |need: &Need| {
            let written = BufferSpec::output(need.name, need.item_words, Extent::Whole);
            let slot = plan.argument(BufferSpec { written: need.kind != Kind::Read, ..written })?;
            if need.kind == Kind::Rendezvous {
                clear_whole(plan, slot);
            }
            Ok(slot)
        };
        self.buffers().map(declare).collect()
    }
}

/// Errors hold names for ever. There are only as many as the program's structs have fields.
fn lasting(name: &str) -> &'static str {
    static NAMES: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let mut names = lock(&NAMES);
    let name = names.get(name).copied().unwrap_or_else(|| name.to_owned().leak());
    names.insert(name);
    name
}
