//! What users plug in: items, associative operators, maps, predicates and radix keys.

mod item;
mod key;
mod map;
mod number;
mod operator;
mod predicate;
mod words;

pub use item::{Arithmetic, Indexed, IndexedExpand, Item, choose};
pub use key::{KeyKind, RadixKey};
pub use lanewise_derive::Item;
pub use map::{Enumerate, Map, Unchanged, Widen};
pub use number::Number;
pub use operator::{ArgMax, ArgMin, Max, Min, Operator, Sum};
pub use predicate::{NonZero, Predicate};
pub use words::MAX_ITEM_WORDS;

pub(crate) use map::Mapping;
pub(crate) use operator::Monoid;
pub(crate) use predicate::Filter;
pub(crate) use words::{Words, WordsExpand, current, word_count};
