//! From the edges of bins to the keys at which each bin starts, in exact arithmetic on the host.

use crate::op::key::radix_order;
use crate::op::{KeyKind, RadixKey};
use crate::{Error, Result};
use num_bigint::{BigInt, BigUint, Sign};
use num_integer::Integer;

/// An end of a histogram's range. It converts from any integer or float, and keeps its exact value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Edge {
    /// A whole number.
    Integer(i128),
    /// A finite float.
    Float(f64),
}

macro_rules! edges {
    ($($variant:ident: $($number:ty),*;)*) => {$($(
        impl From<$number> for Edge {
            fn from(number: $number) -> Self {
                Self::$variant(number.into())
            }
        }
    )*)*};
}

edges! {
    Integer: u8, u16, u32, u64, i8, i16, i32, i64, i128;
    Float: half::f16, half::bf16, f32, f64;
}

impl std::fmt::Display for Edge {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Integer(number) => write!(formatter, "{number}"),
            Self::Float(number) => write!(formatter, "{number:?}"),
        }
    }
}

/// Every finite float is a whole number of `2^-FINEST`.
const FINEST: u32 = 1074;

impl Edge {
    /// In units of `2^-FINEST`.
    fn exact(self) -> Option<BigInt> {
        match self {
            Self::Integer(number) => Some(BigInt::from(number) << FINEST),
            Self::Float(number) if number.is_finite() => {
                let (exponent, fraction) =
                    (number.abs().to_bits() >> 52, number.to_bits() % (1 << 52));
                let magnitude =
                    BigInt::from(fraction + (exponent.min(1) << 52)) << exponent.saturating_sub(1);
                Some(if number < 0.0 { -magnitude } else { magnitude })
            }
            Self::Float(_) => None,
        }
    }

    fn exact_range(low: Self, high: Self) -> Result<(BigInt, BigInt)> {
        low.exact().zip(high.exact()).filter(|(low, high)| low < high).ok_or_else(|| {
            Error::Invalid(format!(
                "a histogram's range is finite and not empty, unlike {low}..{high}"
            ))
        })
    }

    /// What NumPy makes of a range.
    pub(super) fn widened(low: Self, high: Self) -> (Self, Self) {
        match low.exact() == high.exact() {
            true => (Self::Float(low.approximate() - 0.5), Self::Float(high.approximate() + 0.5)),
            false => (low, high),
        }
    }

    pub(super) fn approximate(self) -> f64 {
        match self {
            Self::Integer(number) => number as f64,
            Self::Float(number) => number,
        }
    }
}

/// The layout of a key type's bits.
#[derive(Clone, Copy, Debug)]
pub(super) struct Format {
    pub kind: KeyKind,
    pub bits: u32,
    pub fraction_bits: u32,
}

impl Format {
    pub fn of<K: RadixKey>() -> Self {
        Self { kind: K::KIND, bits: 8 * size_of::<K>() as u32, fraction_bits: K::FRACTION_BITS }
    }

    /// The radix of the key 0, or of `+0.0`.
    pub fn zero(self) -> u64 {
        if self.kind == KeyKind::Unsigned { 0 } else { 1 << (self.bits - 1) }
    }

    /// What a float's exponent field holds for the number 1.
    pub fn bias(self) -> u32 {
        (1 << (self.bits - self.fraction_bits - 2)) - 1
    }

    fn infinity(self) -> u64 {
        self.zero() - (1 << self.fraction_bits)
    }

    /// Keys are whole numbers of `2^-unit_bits`.
    fn unit_bits(self) -> u32 {
        if self.kind == KeyKind::Float { self.bias() - 1 + self.fraction_bits } else { 0 }
    }

    /// The radix of the least key that is this many units or more.
    fn least_from(self, units: &BigInt) -> Option<u64> {
        if self.kind != KeyKind::Float {
            let far = if units.sign() == Sign::Minus { i128::MIN } else { i128::MAX };
            let radix = i128::try_from(units).unwrap_or(far).saturating_add(self.zero().into());
            let radix = u64::try_from(radix.max(0)).ok()?;
            return (radix <= u64::MAX >> (64 - self.bits)).then_some(radix);
        }
        let (below, is_exact) = self.float_below(units.magnitude());
        Some(match units.sign() {
            Sign::Plus => self.zero() + below + u64::from(!is_exact),
            _ => self.zero() - 1 - below,
        })
    }

    /// The bits of the greatest finite float within a magnitude, and whether it is all of that.
    fn float_below(self, magnitude: &BigUint) -> (u64, bool) {
        let dropped = magnitude.bits().saturating_sub(u64::from(self.fraction_bits) + 1);
        let mut digits = magnitude.iter_u64_digits().map(u128::from);
        let (low, high) = (digits.nth(dropped as usize / 64), digits.next());
        let kept = ((high.unwrap_or(0) << 64 | low.unwrap_or(0)) >> (dropped % 64)) as u64;
        let bits = (dropped << self.fraction_bits) + kept;
        let is_exact = magnitude.trailing_zeros().is_none_or(|zeros| zeros >= dropped);
        (bits.min(self.infinity() - 1), is_exact && bits < self.infinity())
    }

    /// For each edge of even bins that some key reaches, the radix of the least such key.
    pub fn even_starts(self, bins: u32, low: Edge, high: Edge) -> Result<Vec<u64>> {
        let (low, high) = Edge::exact_range(low, high)?;
        // Edge `i` is `(first + i * step) / divisor` units. In lowest terms the numbers are short, and
        // each edge follows from the one before by additions.
        let (first, step) = (&low * bins, high - low);
        let divisor = BigInt::from(bins) << (FINEST - self.unit_bits());
        let common = first.gcd(&step).gcd(&divisor);
        let [first, step, divisor] = [first, step, divisor].map(|number| number / &common);
        let (mut units, mut rest) = (first + &divisor - 1u32).div_mod_floor(&divisor);
        let (whole_step, rest_step) = step.div_mod_floor(&divisor);
        let start = |_| {
            let start = self.least_from(&units);
            units += &whole_step;
            rest += &rest_step;
            if rest >= divisor {
                rest -= &divisor;
                units += 1u32;
            }
            start
        };
        Ok((0..=bins).map_while(start).collect())
    }

    /// Likewise for the edges of `np.histogram`.
    pub fn numpy_starts(self, bins: u32, low: Edge, high: Edge) -> Result<Vec<u64>> {
        Edge::exact_range(low, high)?;
        let (first, last) = (low.approximate(), high.approximate());
        if !(last - first).is_finite() {
            return Err(Error::Invalid(format!("the width of {low}..{high} is past any f64")));
        }
        // NumPy compares integers with integer ends exactly, to see which keys are in range.
        let end = |end: Edge, is_upper: bool| match end {
            Edge::Integer(end) if self.kind != KeyKind::Float => {
                BigInt::from(end) + u8::from(is_upper)
            }
            _ => self.units_reaching(end.approximate(), is_upper),
        };
        let (start, past) = (end(low, false), end(high, true));
        // This is `np.linspace`, to the bit.
        let (width, bins_f64) = (last - first, f64::from(bins));
        let inner = (1..bins).map(f64::from).map(|edge| {
            let step = width / bins_f64;
            let distance = if step == 0.0 { edge / bins_f64 * width } else { edge * step };
            self.units_reaching(distance + first, false).min(past.clone()).max(start.clone())
        });
        let edges = [start.clone()].into_iter().chain(inner).chain([past.clone()]);
        Ok(edges.map_while(|units| self.least_from(&units)).collect())
    }

    /// The least units that NumPy finds to reach an edge, or to be past it.
    fn units_reaching(self, edge: f64, is_past: bool) -> BigInt {
        if self.kind != KeyKind::Float {
            // An integer rounds up to an `f64` from about halfway to the one below.
            let edge = if is_past { edge.next_up() } else { edge };
            let halfway = (edge.next_down().floor() as i128).midpoint(edge.ceil() as i128);
            return BigInt::from(halfway) + u8::from((halfway as f64) < edge);
        }
        let exact = Edge::Float(edge).exact().expect("the range is finite");
        let dropped = (exact.bits().saturating_sub(u64::from(self.fraction_bits) + 1))
            .max((FINEST - self.unit_bits()).into());
        // Round to the nearest float of this format, and a tie to the even one.
        let (mut kept, rest) = exact.div_mod_floor(&(BigInt::from(1) << dropped));
        kept += u8::from((rest << 1u32) + u8::from(kept.is_odd()) > BigInt::from(1) << dropped);
        (kept << (dropped - u64::from(FINEST - self.unit_bits()))) + u8::from(is_past)
    }

    /// Likewise for edges that are keys.
    pub fn given_starts<K: RadixKey>(self, edges: &[K]) -> Result<Vec<u64>> {
        let mut starts = Vec::<u64>::with_capacity(edges.len());
        for (position, &edge) in edges.iter().enumerate() {
            let mut radix = radix_order(edge);
            let refusal =
                |what| Err(Error::Invalid(format!("edge {position} of a histogram is {what}")));
            if self.kind == KeyKind::Float {
                if !(self.zero() - 1 - self.infinity()..=self.zero() + self.infinity())
                    .contains(&radix)
                {
                    return refusal("NaN");
                }
                radix -= u64::from(radix == self.zero());
            }
            if starts.last().is_some_and(|&before| radix < before) {
                return refusal("below the one before it");
            }
            starts.push(radix);
        }
        Ok(starts)
    }
}
