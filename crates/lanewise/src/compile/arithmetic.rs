//! The 64-bit types, which not every device has.

/// The optional arithmetic that a type needs, or that a device has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arithmetic {
    /// `u64` and `i64`.
    pub int64: bool,
    /// `f64`.
    pub float64: bool,
}

impl Arithmetic {
    /// 32-bit numbers only, which every device has.
    pub const BASIC: Self = Self { int64: false, float64: false };

    /// Everything.
    pub const FULL: Self = Self { int64: true, float64: true };

    /// What either of the two has.
    pub const fn union(self, other: Self) -> Self {
        Self { int64: self.int64 || other.int64, float64: self.float64 || other.float64 }
    }
}
