//! The types of a program, and their literals.

use crate::Writer;
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Type {
    Integer {
        is_signed: bool,
        bits: u32,
    },
    Float {
        bits: u32,
    },
    Bool,
    Pair,
    Nest,
    Tuple,
    /// Two of `Nest`.
    Array,
    /// Three of `u32`.
    Words,
    Vector,
}

impl Type {
    pub const U32: Self = Self::Integer { is_signed: false, bits: 32 };
    pub const I32: Self = Self::Integer { is_signed: true, bits: 32 };
    pub const F32: Self = Self::Float { bits: 32 };

    /// Its parts, each with what follows a place to reach it.
    pub fn fields(self) -> &'static [(&'static str, Type)] {
        match self {
            Self::Pair => &[(".low", Self::U32), (".high", Self::U32)],
            Self::Nest => &[
                (".pair", Self::Pair),
                (".count", Self::I32),
                (".weight", Self::F32),
                (".words", Self::Words),
            ],
            Self::Tuple => &[(".0", Self::F32), (".1", Self::F32), (".2", Self::U32)],
            Self::Array => &[("[0]", Self::Nest), ("[(seen / 3 % 2) as usize]", Self::Nest)],
            Self::Words => {
                &[("[(seen % 3) as usize]", Self::U32), ("[1]", Self::U32), ("[2]", Self::U32)]
            }
            Self::Vector => &[(".x", Self::I32), (".y", Self::I32)],
            _ => &[],
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Integer { is_signed, bits } => {
                write!(formatter, "{}{bits}", if is_signed { 'i' } else { 'u' })
            }
            Self::Float { bits } => write!(formatter, "f{bits}"),
            Self::Bool => write!(formatter, "bool"),
            Self::Tuple => write!(formatter, "(f32, f32, u32)"),
            Self::Array => write!(formatter, "[Nest; 2]"),
            Self::Words => write!(formatter, "[u32; 3]"),
            Self::Vector => write!(formatter, "IVec2"),
            Self::Pair | Self::Nest => write!(formatter, "{self:?}"),
        }
    }
}

impl Writer {
    fn bits(&mut self) -> u32 {
        if self.is_wide && self.rng.bool() { 64 } else { 32 }
    }

    pub fn integer_type(&mut self) -> Type {
        let bits = if self.rng.u32(..5) == 0 { self.pick(&[8, 16]) } else { self.bits() };
        Type::Integer { is_signed: self.rng.bool(), bits }
    }

    pub fn number_type(&mut self) -> Type {
        if self.rng.u32(..3) == 0 { Type::Float { bits: self.bits() } } else { self.integer_type() }
    }

    pub fn any_type(&mut self) -> Type {
        match self.rng.u32(..3) {
            0 => self.pick(&[
                Type::Bool,
                Type::Pair,
                Type::Nest,
                Type::Tuple,
                Type::Array,
                Type::Words,
                Type::Vector,
            ]),
            _ => self.number_type(),
        }
    }

    /// Mostly the values that compilers treat specially.
    pub fn literal(&mut self, kind: Type) -> String {
        let text = match kind {
            Type::Integer { is_signed, bits } => {
                let any = (self.rng.u64(..) >> (64 - bits + 1)).to_string();
                let sign = if is_signed { "-" } else { "" };
                let choices = [
                    "0",
                    "1",
                    "2",
                    "7",
                    "31",
                    "32",
                    "100",
                    &any,
                    &format!("{sign}1"),
                    &format!("{sign}{any}"),
                    "MIN",
                    "MAX",
                ];
                self.pick(&choices).to_owned()
            }
            Type::Float { .. } => self
                .pick(&[
                    "0.0",
                    "1.0",
                    "-1.0",
                    "0.5",
                    "2.5",
                    "-0.1",
                    "3.0",
                    "16777216.0",
                    "1e10",
                    "INFINITY",
                    "NEG_INFINITY",
                    "NAN",
                ])
                .into(),
            _ => return self.rng.bool().to_string(),
        };
        if text.starts_with(char::is_uppercase) {
            format!("{kind}::{text}")
        } else {
            format!("({text}{kind})")
        }
    }
}
