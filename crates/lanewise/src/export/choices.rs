//! What an export can be asked for, and the names that each choice goes by.

use crate::Error;

macro_rules! choices {
    ($(#[doc = $about:literal] $choice:ident { $($variant:ident = $name:literal, $meaning:literal;)* })*) => {$(
        #[doc = $about]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum $choice {
            $(#[doc = $meaning] $variant,)*
        }

        impl $choice {
            /// Every choice.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name that parses as this choice.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// What the choice means, in a sentence or two.
            pub fn meaning(self) -> &'static str {
                match self {
                    $(Self::$variant => $meaning,)*
                }
            }
        }

        impl std::str::FromStr for $choice {
            type Err = Error;

            fn from_str(name: &str) -> Result<Self, Error> {
                let unknown = || Error::Invalid(format!("{name:?} is none of {}", [$($name),*].join(", ")));
                Self::ALL.iter().copied().find(|choice| choice.name() == name).ok_or_else(unknown)
            }
        }
    )*};
}

choices! {
    /// A shading language.
    Language {
        Wgsl = "wgsl", "WebGPU's language.";
        Hlsl = "hlsl", "Direct3D's. Native waves need shader model 6.";
        Glsl = "glsl", "GLSL 4.50.";
        Msl = "msl", "Metal's, from version 2.1. Its output has never been compiled or run.";
    }

    /// The type of the values and keys.
    NumberType {
        U32 = "u32", "Unsigned integers.";
        I32 = "i32", "Signed integers.";
        F32 = "f32", "Floats.";
    }

    /// The threads that a function works across.
    Team {
        Wave = "wave", "Those of one wave.";
        Group = "group", "Those of the whole group.";
    }

    /// A method of [`Wave`](crate::wave::Wave) and [`Group`](crate::group::Group).
    Collective {
        Sum = "sum", "The sum. Integers wrap.";
        Product = "product", "The product. Integers wrap.";
        Min = "min", "The least value. NaN is skipped.";
        Max = "max", "The greatest value. NaN is skipped.";
        BitAnd = "bit-and", "The bits that are set in every value.";
        BitOr = "bit-or", "The bits that are set in any value.";
        BitXor = "bit-xor", "The bits that are set in an odd number of values.";
        PrefixSum = "prefix-sum", "The sum of the values before this thread's.";
        InclusivePrefixSum = "inclusive-prefix-sum", "The sum of the values up to this thread's.";
        PrefixProduct = "prefix-product", "The product of the values before this thread's.";
        Any = "any", "Whether any thread votes true.";
        All = "all", "Whether every thread votes true.";
        AllEqual = "all-equal", "Whether all values have the same bits.";
        CountBits = "count-bits", "The number of true votes.";
        PrefixCountBits = "prefix-count-bits", "The number of true votes before this thread's.";
        ReadFirst = "read-first", "The value of the first thread.";
        ReadAt = "read-at", "The value of one thread, which all must name alike.";
        ReadShuffled = "read-shuffled", "The value of the thread that each one names.";
        Sort = "sort", "Sorts the keys in place, least first. Floats are in IEEE 754 total order.";
        SortPairs = "sort-pairs", "Stably sorts the keys in place, least first, and moves each value with its key.";
    }
}

/// The type of an argument or a result.
#[derive(Clone, Copy)]
pub(super) enum Kind {
    Number,
    Vote,
    Count,
}

impl Collective {
    pub(super) fn sorts(self) -> bool {
        matches!(self, Self::Sort | Self::SortPairs)
    }

    /// The arguments and the result. A sort has none, and changes its arguments instead.
    pub(super) fn signature(self) -> (&'static [(&'static str, Kind)], Option<Kind>) {
        use Kind::{Count, Number, Vote};
        match self {
            Self::Any | Self::All => (&[("vote", Vote)], Some(Vote)),
            Self::CountBits | Self::PrefixCountBits => (&[("vote", Vote)], Some(Count)),
            Self::AllEqual => (&[("value", Number)], Some(Vote)),
            Self::ReadAt | Self::ReadShuffled => {
                (&[("value", Number), ("index", Count)], Some(Number))
            }
            Self::Sort => (&[("keys", Number)], None),
            Self::SortPairs => (&[("keys", Number), ("values", Count)], None),
            _ => (&[("value", Number)], Some(Number)),
        }
    }
}
