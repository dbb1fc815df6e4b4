//! What a kernel's expansion notes for the passes: which operations come from a user's code, and
//! from which line of it.
//!
//! A mark is an unused constant in the IR, which CubeCL later drops, and an entry in a table.

use crate::cube::*;
use cubecl::ir::pliron::context::Ptr;
use cubecl::ir::pliron::operation::Operation;
use cubecl::ir::pliron::value::Value;
use std::cell::RefCell;
use std::collections::HashMap;

/// The kind of code that a user has plugged in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// A kernel or a node that all of a group's threads run together.
    Group,
    /// A node whose threads each have a record of their own.
    Thread,
    /// An operator or a map.
    Function,
    /// A key, an order or a predicate. It may be asked about one item in several kernels, which
    /// must all get the same answer.
    Decision,
}

/// A file and a line, as `src/main.rs:12`. Code under CubeCL's own attribute has none.
pub(crate) type Place = Option<&'static str>;

#[derive(Clone, Debug)]
pub(crate) enum Mark {
    Enter(Role),
    Leave,
    At(Place),
    /// The values differ between threads only if the sources do, however they were worked out.
    Follow {
        values: Vec<Value>,
        sources: Vec<Value>,
    },
}

#[derive(Default)]
pub(crate) struct Marks {
    pub table: HashMap<Ptr<Operation>, Mark>,
    depth: usize,
    place: Place,
}

thread_local! {
    /// `None` in a kernel that CubeCL launches, which no pass of ours sees.
    static MARKS: RefCell<Option<Marks>> = const { RefCell::new(None) };
}

/// Runs an expansion, and gives the marks that it left.
pub(crate) fn collect<T>(expand: impl FnOnce() -> T) -> (T, Marks) {
    MARKS.set(Some(Marks::default()));
    (expand(), MARKS.take().unwrap_or_default())
}

fn add(scope: &Scope, mark: impl FnOnce(&mut Marks) -> Option<Mark>) {
    MARKS.with_borrow_mut(|marks| {
        if let Some(marks) = marks
            && let Some(mark) = mark(marks)
        {
            let anchor = NativeExpand::from(0u32).read_value(scope).defining_op();
            marks.table.insert(anchor.expect("a constant is an operation"), mark);
        }
    });
}

/// Expands code of a user's.
pub(crate) fn plugged_in<T>(scope: &Scope, role: Role, expand: impl FnOnce() -> T) -> T {
    add(scope, |marks| {
        marks.depth += 1;
        Some(Mark::Enter(role))
    });
    let result = expand();
    add(scope, |marks| {
        marks.depth -= 1;
        Some(Mark::Leave)
    });
    result
}

pub(super) fn place() -> Place {
    MARKS.with_borrow(|marks| marks.as_ref()?.place)
}

/// Ends an expansion that cannot go on. The translation gives the place and the reason as its error.
pub(crate) fn refuse(reason: &str) -> ! {
    let place = place().map_or(String::new(), |place| format!("{place}: "));
    std::panic::resume_unwind(Box::new(place + reason))
}

pub(super) fn set_place(scope: &Scope, place: Place) {
    add(scope, |marks| {
        (std::mem::replace(&mut marks.place, place) != place).then_some(Mark::At(place))
    });
}

/// Tells the check of collectives that `results` differ between threads only if `sources` do.
/// Gives the words to go on with, or `None` outside a user's code.
pub(crate) fn follow(
    scope: &Scope,
    results: &[NativeExpand<u32>],
    sources: &[NativeExpand<u32>],
) -> Option<Vec<NativeExpand<u32>>> {
    let read = |words: &[NativeExpand<u32>]| {
        Vec::from_iter(words.iter().map(|word| word.read_value(scope)))
    };
    let mut marked = None;
    add(scope, |marks| {
        (marks.depth > 0).then(|| {
            let values = read(results);
            marked = Some(values.iter().map(|&value| value.into()).collect());
            Mark::Follow { values, sources: read(sources) }
        })
    });
    marked
}

/// Tells that check that a condition is the same across each wave, and guards only that wave's own
/// instructions. The library's collectives may branch so, where waves are native.
#[cube]
pub(crate) fn by_wave(condition: bool) -> bool {
    intrinsic!(|scope| {
        let mut marked = condition;
        add(scope, |marks| {
            (marks.depth > 0).then(|| {
                let value = condition.read_value(scope);
                marked = value.into();
                Mark::Follow { values: vec![value], sources: Vec::new() }
            })
        });
        marked
    })
}
