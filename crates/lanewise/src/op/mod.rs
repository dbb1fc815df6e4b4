//! What users plug in: items, associative operators, orders, maps, predicates and radix keys.

mod item;
pub(crate) mod key;
mod map;
mod monoid;
mod number;
pub mod numpy;
mod operator;
mod order;
mod packing;
mod predicate;
pub(crate) mod wide;
mod words;

pub use crate::compile::Arithmetic;
pub use item::{Indexed, IndexedExpand, Item, ItemExpand, Schema, Value, choose};
pub use key::{KeyKind, KeyOf, RadixKey};
pub use lanewise_derive::{Item, item};
pub use map::{Enumerate, Map, OneHot, Unchanged, Widen};
pub use number::{Number, Numbers};
pub use operator::{ArgMax, ArgMin, BitAnd, BitOr, BitXor, Max, Min, Operator, Product, Sum};
pub use order::{Ascending, Descending, Order, Reverse};
pub use packing::{Packed64, PackedWord, Packing, PackingExpand};
pub use predicate::{NonZero, Predicate};
pub use words::MAX_ITEM_WORDS;

pub(crate) use map::Mapping;
pub(crate) use monoid::{Instruction, Monoid};
pub(crate) use order::{Comparator, from_radix_order, is_below, radix_order};
pub(crate) use predicate::Filter;
pub(crate) use words::{Words, WordsExpand, current, follow, loaded, refuse, word_count};
