//! Exact decimal numbers.
//!
//! A finite number is an integer, its *mantissa*, and a *scale*: `12.50` is 1250 at scale 2. The scale is what
//! PostgreSQL calls the display scale, so it is never negative and trailing zeros are kept. The mantissa is an `i128`
//! whenever it fits one and a big integer only otherwise, so that each number has one form. Every operation tries
//! checked `i128` arithmetic first and repeats itself on big integers if that overflows.
//!
//! PostgreSQL's limits hold: 131,072 digits before the point and 16,383 after. They bound the time of any operation.

mod arithmetic;
mod convert;
mod fixed;
mod power;
mod round;
mod text;
mod wire;

use std::borrow::Cow;
use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use num_bigint::BigInt;
use num_traits::{Signed, ToPrimitive};

pub use arithmetic::division_by_zero;

use crate::{Result, Type};

/// PostgreSQL's `numeric`. Equality ignores the scale; NaN equals itself and is greater than infinity.
#[derive(Clone)]
pub struct Numeric(Repr);

#[derive(Clone)]
enum Repr {
    Small(u16, Packed),
    Big(u16, Arc<BigInt>),
    NegativeInfinity,
    Infinity,
    NaN,
}

/// An `i128` aligned to 8 bytes, which keeps a `Value` at 24.
#[derive(Clone, Copy)]
#[repr(Rust, packed(8))]
struct Packed(i128);

const MAX_SCALE: u16 = 16_383;
const MAX_WHOLE_DIGITS: i64 = 131_072;

/// Every power of ten that an `i128` holds.
static POWERS: [i128; 39] = {
    let mut powers = [1; 39];
    let mut exponent = 1;
    while exponent < powers.len() {
        powers[exponent] = powers[exponent - 1] * 10;
        exponent += 1;
    }
    powers
};

impl Numeric {
    pub const ZERO: Numeric = Numeric::new(0, 0);
    pub const ONE: Numeric = Numeric::new(1, 0);
    pub const NAN: Numeric = Numeric(Repr::NaN);
    pub const INFINITY: Numeric = Numeric(Repr::Infinity);
    pub const NEG_INFINITY: Numeric = Numeric(Repr::NegativeInfinity);

    /// `mantissa` divided by ten to the power of `scale`.
    #[inline]
    pub const fn new(mantissa: i128, scale: u16) -> Numeric {
        Numeric(Repr::Small(scale, Packed(mantissa)))
    }

    /// The mantissa and scale of a finite number whose mantissa fits.
    #[inline]
    pub fn to_parts(&self) -> Option<(i128, u16)> {
        match self.0 {
            Repr::Small(scale, mantissa) => Some((mantissa.0, scale)),
            _ => None,
        }
    }

    /// The number of digits shown after the point, if finite.
    #[inline]
    pub fn scale(&self) -> Option<u16> {
        match self.0 {
            Repr::Small(scale, _) | Repr::Big(scale, _) => Some(scale),
            _ => None,
        }
    }

    pub fn is_nan(&self) -> bool {
        matches!(self.0, Repr::NaN)
    }

    pub fn is_finite(&self) -> bool {
        self.scale().is_some()
    }

    pub fn is_zero(&self) -> bool {
        matches!(self.to_parts(), Some((0, _)))
    }

    pub fn is_negative(&self) -> bool {
        match &self.0 {
            Repr::Small(_, mantissa) => { mantissa.0 }.is_negative(),
            Repr::Big(_, mantissa) => mantissa.is_negative(),
            Repr::NegativeInfinity => true,
            Repr::Infinity | Repr::NaN => false,
        }
    }

    /// Whether the number is finite and whole.
    pub fn is_integral(&self) -> bool {
        self.min_scale() == Some(0)
    }

    pub(crate) fn heap_size(&self) -> usize {
        match &self.0 {
            Repr::Big(_, mantissa) => 16 + size_of::<BigInt>() + mantissa.bits().div_ceil(8) as usize,
            _ => 0,
        }
    }

    /// The mantissa and scale of any finite number.
    pub(crate) fn to_big(&self) -> Option<(Cow<'_, BigInt>, u16)> {
        match &self.0 {
            Repr::Small(scale, mantissa) => Some((Cow::Owned(BigInt::from(mantissa.0)), *scale)),
            Repr::Big(scale, mantissa) => Some((Cow::Borrowed(&**mantissa), *scale)),
            _ => None,
        }
    }

    /// Fails if the number is beyond the limits.
    pub(crate) fn from_big(mantissa: BigInt, scale: u16) -> Result<Numeric> {
        let allowed = MAX_WHOLE_DIGITS + i64::from(scale);
        // A digit takes more than three bits, so most numbers need no counting.
        if scale > MAX_SCALE || (mantissa.bits() as i64 > 3 * allowed && digit_count(&mantissa) > allowed) {
            return Err(Type::NUMERIC.out_of_range());
        }
        Ok(Numeric::within_limits(mantissa, scale))
    }

    fn within_limits(mantissa: BigInt, scale: u16) -> Numeric {
        match mantissa.to_i128() {
            Some(small) => Numeric::new(small, scale),
            None => Numeric(Repr::Big(scale, Arc::new(mantissa))),
        }
    }

    /// The power of ten of the first digit. Zero and the special values give 0.
    fn exponent(&self) -> i64 {
        match &self.0 {
            Repr::Small(scale, mantissa) => {
                { mantissa.0 }.unsigned_abs().checked_ilog10().map_or(0, |log| i64::from(log) - i64::from(*scale))
            }
            Repr::Big(scale, mantissa) => digit_count(mantissa) - 1 - i64::from(*scale),
            _ => 0,
        }
    }

    /// The place among negative infinity, the finite numbers, infinity and NaN.
    fn class(&self) -> u8 {
        match self.0 {
            Repr::NegativeInfinity => 0,
            Repr::Small(..) | Repr::Big(..) => 1,
            Repr::Infinity => 2,
            Repr::NaN => 3,
        }
    }

    /// Both mantissas at the larger of the two scales, if they fit.
    #[inline]
    fn align(&self, other: &Numeric) -> Option<(i128, i128, u16)> {
        let ((a, a_scale), (b, b_scale)) = (self.to_parts()?, other.to_parts()?);
        Some(match a_scale.cmp(&b_scale) {
            Ordering::Equal => (a, b, a_scale),
            Ordering::Less => (shift_small(a, (b_scale - a_scale).into())?, b, b_scale),
            Ordering::Greater => (a, shift_small(b, (a_scale - b_scale).into())?, a_scale),
        })
    }

    /// Both mantissas at the larger of the two scales, if both numbers are finite.
    fn align_big(&self, other: &Numeric) -> Option<(BigInt, BigInt, u16)> {
        let ((a, a_scale), (b, b_scale)) = (self.to_big()?, other.to_big()?);
        let scale = a_scale.max(b_scale);
        Some((&*a * ten_to((scale - a_scale).into()), &*b * ten_to((scale - b_scale).into()), scale))
    }
}

impl Default for Numeric {
    fn default() -> Numeric {
        Numeric::ZERO
    }
}

impl Ord for Numeric {
    #[inline]
    fn cmp(&self, other: &Numeric) -> Ordering {
        if let Some((a, b, _)) = self.align(other) {
            return a.cmp(&b);
        }
        match self.align_big(other) {
            Some((a, b, _)) => a.cmp(&b),
            None => self.class().cmp(&other.class()),
        }
    }
}

impl PartialOrd for Numeric {
    #[inline]
    fn partial_cmp(&self, other: &Numeric) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Numeric {
    #[inline]
    fn eq(&self, other: &Numeric) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Numeric {}

impl Hash for Numeric {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self.trim_scale().0 {
            Repr::Small(scale, mantissa) => (mantissa.0, scale).hash(state),
            Repr::Big(scale, mantissa) => (mantissa, scale).hash(state),
            _ => self.class().hash(state),
        }
    }
}

/// `mantissa` with `places` zeros added, if that fits.
#[inline]
fn shift_small(mantissa: i128, places: u32) -> Option<i128> {
    multiply_small(mantissa, *POWERS.get(places as usize)?)
}

#[inline]
fn multiply_small(a: i128, b: i128) -> Option<i128> {
    match (i64::try_from(a), i64::try_from(b)) {
        (Ok(a), Ok(b)) => Some(i128::from(a) * i128::from(b)),
        _ => a.checked_mul(b),
    }
}

fn ten_to(exponent: u32) -> BigInt {
    POWERS.get(exponent as usize).map_or_else(|| BigInt::from(10).pow(exponent), |power| BigInt::from(*power))
}

/// The number of decimal digits, which is 0 for zero.
fn digit_count(int: &BigInt) -> i64 {
    if int.bits() == 0 {
        return 0;
    }
    let least = ((int.bits() - 1) as f64 * std::f64::consts::LOG10_2) as u32 + 1;
    i64::from(least) + i64::from(int.magnitude() >= ten_to(least).magnitude())
}
