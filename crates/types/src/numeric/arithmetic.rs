//! The arithmetic operators, with PostgreSQL's result scales.

use num_bigint::BigInt;
use num_traits::{Signed, ToPrimitive};

use super::round::{Rounding, divide_big, divide_small, rescale};
use super::{MAX_SCALE, Numeric, POWERS, Repr, multiply_small, shift_small, ten_to};
use crate::{Error, Result, error};

/// An inexact result has at least this many significant digits, to be no worse than a float.
pub(super) const SIGNIFICANT_DIGITS: i64 = 16;

#[cold]
pub fn division_by_zero() -> Error {
    error!(DIVISION_BY_ZERO, "division by zero")
}

impl Numeric {
    #[inline]
    pub fn add(&self, other: &Numeric) -> Result<Numeric> {
        match self.align(other).and_then(|(a, b, scale)| Some(Numeric::new(a.checked_add(b)?, scale))) {
            Some(sum) => Ok(sum),
            None => self.add_big(other),
        }
    }

    #[inline]
    pub fn sub(&self, other: &Numeric) -> Result<Numeric> {
        match self.align(other).and_then(|(a, b, scale)| Some(Numeric::new(a.checked_sub(b)?, scale))) {
            Some(difference) => Ok(difference),
            None => self.add_big(&other.neg()),
        }
    }

    #[inline]
    pub fn mul(&self, other: &Numeric) -> Result<Numeric> {
        if let (Some((a, a_scale)), Some((b, b_scale))) = (self.to_parts(), other.to_parts())
            && let Some(product) = multiply_small(a, b)
            && a_scale.saturating_add(b_scale) <= MAX_SCALE
        {
            return Ok(Numeric::new(product, a_scale + b_scale));
        }
        self.mul_big(other)
    }

    /// The quotient, rounded to at least 16 significant digits and no fewer decimals than either operand has.
    pub fn div(&self, other: &Numeric) -> Result<Numeric> {
        let ((weight, first), (other_weight, other_first)) = (self.leading_group(), other.leading_group());
        let weight = weight - other_weight - i64::from(first <= other_first);
        self.quotient(other, result_scale(SIGNIFICANT_DIGITS - weight * 4, &[self, other]), Rounding::Nearest)
    }

    /// The whole part of the quotient.
    pub fn div_trunc(&self, other: &Numeric) -> Result<Numeric> {
        self.quotient(other, 0, Rounding::TowardZero)
    }

    /// The remainder, which has the sign of `self`.
    pub fn rem(&self, other: &Numeric) -> Result<Numeric> {
        if other.is_zero() && !self.is_nan() {
            return Err(division_by_zero());
        }
        if let Some((a, b, scale)) = self.align(other) {
            return Ok(Numeric::new(a.wrapping_rem(b), scale));
        }
        Ok(match self.align_big(other) {
            Some((a, b, scale)) => Numeric::within_limits(a % b, scale),
            None if self.is_finite() && !other.is_nan() => self.clone(),
            None => Numeric::NAN,
        })
    }

    #[must_use]
    pub fn neg(&self) -> Numeric {
        match &self.0 {
            Repr::Small(scale, mantissa) => match { mantissa.0 }.checked_neg() {
                Some(negated) => Numeric::new(negated, *scale),
                None => Numeric::within_limits(-BigInt::from(mantissa.0), *scale),
            },
            Repr::Big(scale, mantissa) => Numeric::within_limits(-&**mantissa, *scale),
            Repr::NegativeInfinity => Numeric::INFINITY,
            Repr::Infinity => Numeric::NEG_INFINITY,
            Repr::NaN => Numeric::NAN,
        }
    }

    #[must_use]
    pub fn abs(&self) -> Numeric {
        if self.is_negative() { self.neg() } else { self.clone() }
    }

    /// -1, 0, 1 or NaN.
    #[must_use]
    pub fn sign(&self) -> Numeric {
        if self.is_nan() { Numeric::NAN } else { Numeric::from(self.cmp(&Numeric::ZERO) as i32) }
    }

    fn add_big(&self, other: &Numeric) -> Result<Numeric> {
        match self.align_big(other) {
            Some((a, b, scale)) => Numeric::from_big(a + b, scale),
            None => Ok(Numeric::from_f64(self.stand_in() + other.stand_in())),
        }
    }

    fn mul_big(&self, other: &Numeric) -> Result<Numeric> {
        let (Some((a, a_scale)), Some((b, b_scale))) = (self.to_big(), other.to_big()) else {
            return Ok(Numeric::from_f64(self.stand_in() * other.stand_in()));
        };
        let exact = i64::from(a_scale) + i64::from(b_scale);
        let scale = exact.min(MAX_SCALE.into());
        Numeric::from_big(rescale(&(&*a * &*b), scale - exact, Rounding::Nearest), scale as u16)
    }

    fn quotient(&self, other: &Numeric, scale: u16, rounding: Rounding) -> Result<Numeric> {
        if other.is_zero() && !self.is_nan() {
            return Err(division_by_zero());
        }
        let places = i32::from(scale) + i32::from(other.scale().unwrap_or(0)) - i32::from(self.scale().unwrap_or(0));
        let (up, down) = (places.max(0).unsigned_abs(), places.min(0).unsigned_abs());
        if let (Some((a, _)), Some((b, _))) = (self.to_parts(), other.to_parts())
            && let (Some(a), Some(b)) = (shift_small(a, up), shift_small(b, down))
            && let Some(quotient) = divide_small(a, b, rounding)
        {
            return Ok(Numeric::new(quotient, scale));
        }
        match (self.to_big(), other.to_big()) {
            (Some((a, _)), Some((b, _))) => {
                Numeric::from_big(divide_big(&(&*a * ten_to(up)), &(&*b * ten_to(down)), rounding), scale)
            }
            _ => Ok(Numeric::from_f64(self.stand_in() / other.stand_in())),
        }
    }

    /// A float of the same class and sign. Where an operand is special, float arithmetic on these gives the result.
    fn stand_in(&self) -> f64 {
        match self.0 {
            Repr::Small(..) | Repr::Big(..) => f64::from(self.cmp(&Numeric::ZERO) as i32),
            Repr::NegativeInfinity => f64::NEG_INFINITY,
            Repr::Infinity => f64::INFINITY,
            Repr::NaN => f64::NAN,
        }
    }

    /// The position and value of the first digit in base 10,000, from which PostgreSQL estimates a result's size.
    pub(super) fn leading_group(&self) -> (i64, i64) {
        let weight = self.exponent().div_euclid(4);
        let below = weight * 4 + i64::from(self.scale().unwrap_or(0));
        let group = match &self.0 {
            Repr::Small(_, mantissa) if mantissa.0 != 0 => {
                let power = POWERS.get(below.unsigned_abs() as usize).copied().unwrap_or(1);
                (if below < 0 { mantissa.0 * power } else { mantissa.0 / power }).abs() as i64
            }
            Repr::Big(_, mantissa) => rescale(mantissa, -below, Rounding::TowardZero).abs().to_i64().unwrap_or(0),
            _ => 0,
        };
        (weight, group)
    }
}

/// The scale of an inexact result: the `wanted` one, but no less than any operand's and at most 1,000.
pub(super) fn result_scale(wanted: i64, operands: &[&Numeric]) -> u16 {
    operands.iter().filter_map(|operand| operand.scale()).map(i64::from).fold(wanted, i64::max).clamp(0, 1000) as u16
}
