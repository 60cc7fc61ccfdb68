//! Roots, powers and logarithms.
//!
//! Each function estimates the size of its result, picks the scale that PostgreSQL picks from that estimate, and then
//! computes the result, correctly rounded, at that scale.

use std::f64::consts::{LN_10, LOG10_2, LOG10_E};

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{Signed, ToPrimitive};

use super::arithmetic::{SIGNIFICANT_DIGITS, division_by_zero, result_scale};
use super::round::{Rounding, divide_big, rescale};
use super::{MAX_SCALE, MAX_WHOLE_DIGITS, Numeric, fixed, ten_to};
use crate::{Result, Type, error};

/// e^x overflows from here up, and is zero from the negative of it down.
const EXP_LIMIT: f64 = 6000.0;

/// An integer power with up to this many bits is computed exactly, and a longer one to the precision needed.
const EXACT_POWER_BITS: u64 = 1 << 14;

impl Numeric {
    pub fn sqrt(&self) -> Result<Numeric> {
        let whole_digits = (self.leading_group().0 + 1) * 2 - 1;
        self.sqrt_to(result_scale(SIGNIFICANT_DIGITS - whole_digits, &[self]))
    }

    /// The square root, rounded to `scale` decimals.
    pub fn sqrt_to(&self, scale: u16) -> Result<Numeric> {
        if self.is_negative() {
            return Err(error!(INVALID_ARGUMENT_FOR_POWER_FUNCTION, "cannot take square root of a negative number"));
        }
        let Some((mantissa, current)) = self.to_big() else { return Ok(self.clone()) };
        let scale = scale.min(MAX_SCALE);
        let square = rescale(&mantissa, 2 * (i64::from(scale) + 1) - i64::from(current), Rounding::TowardZero);
        Numeric::from_big(rescale(&square.sqrt(), -1, Rounding::Nearest), scale)
    }

    pub fn exp(&self) -> Result<Numeric> {
        let Some((mantissa, current)) = self.to_big() else {
            return Ok(if self.is_negative() { Numeric::ZERO } else { self.clone() });
        };
        let estimate = self.estimate();
        if estimate >= EXP_LIMIT {
            return Err(Type::NUMERIC.out_of_range());
        }
        let whole_digits = (estimate.max(-EXP_LIMIT) * LOG10_E) as i64;
        let scale = result_scale(SIGNIFICANT_DIGITS - whole_digits, &[self]);
        if estimate <= -EXP_LIMIT {
            return Ok(Numeric::new(0, scale));
        }
        let bits = fixed::bits_for(whole_digits + i64::from(scale));
        let (significand, exponent) = fixed::exp(&fixed::from_decimal(&mantissa, current, bits), bits);
        Numeric::from_big(fixed::to_decimal(&significand, exponent, scale), scale)
    }

    pub fn ln(&self) -> Result<Numeric> {
        self.check_logarithm()?;
        let Some((mantissa, current)) = self.to_big() else { return Ok(self.clone()) };
        let scale = result_scale(SIGNIFICANT_DIGITS - self.ln_exponent()?, &[self]);
        let bits = fixed::bits_for(scale.into());
        Numeric::from_big(fixed::to_decimal(&fixed::ln(&mantissa, current, bits), -(bits as i64), scale), scale)
    }

    /// The logarithm to `base`.
    pub fn log(&self, base: &Numeric) -> Result<Numeric> {
        if self.is_nan() || base.is_nan() {
            return Ok(Numeric::NAN);
        }
        base.check_logarithm().and(self.check_logarithm())?;
        let ((x, x_scale), (b, b_scale)) = match (self.to_big(), base.to_big()) {
            (Some(x), Some(b)) => (x, b),
            (Some(_), None) => return Ok(Numeric::ZERO),
            (None, Some(_)) => return Ok(Numeric::INFINITY),
            (None, None) => return Ok(Numeric::NAN),
        };
        if *base == Numeric::ONE {
            return Err(division_by_zero());
        }
        let (x_exponent, b_exponent) = (self.ln_exponent()?, base.ln_exponent()?);
        let scale = result_scale(SIGNIFICANT_DIGITS - (x_exponent - b_exponent), &[self, base]);
        // A divisor close to zero magnifies its own error twice over.
        let bits = fixed::bits_for(i64::from(scale) + 8 - 2 * b_exponent.min(0));
        let dividend = fixed::ln(&x, x_scale, bits) * ten_to(scale.into());
        Numeric::from_big(divide_big(&dividend, &fixed::ln(&b, b_scale, bits), Rounding::Nearest), scale)
    }

    pub fn power(&self, exponent: &Numeric) -> Result<Numeric> {
        if self.is_nan() || exponent.is_nan() {
            return Ok(if exponent.is_zero() || *self == Numeric::ONE { Numeric::ONE } else { Numeric::NAN });
        }
        if self.is_zero() && exponent.is_negative() {
            return Err(error!(INVALID_ARGUMENT_FOR_POWER_FUNCTION, "zero raised to a negative power is undefined"));
        }
        if self.is_negative() && exponent.is_finite() && !exponent.is_integral() {
            let message = "a negative number raised to a non-integer power yields a complex result";
            return Err(error!(INVALID_ARGUMENT_FOR_POWER_FUNCTION, "{message}"));
        }
        let size = self.abs();
        let result = match exponent.to_i64().and_then(|int| i32::try_from(int).ok()) {
            _ if !self.is_finite() || !exponent.is_finite() => size.infinite_power(exponent),
            Some(int) if exponent.is_integral() => size.integer_power(int)?,
            _ if self.is_zero() => Numeric::new(0, SIGNIFICANT_DIGITS as u16),
            _ => size.real_power(exponent)?,
        };
        let odd = || exponent.trim_scale().to_big().is_some_and(|(int, _)| int.is_odd());
        Ok(if self.is_negative() && odd() { result.neg() } else { result })
    }

    /// The limit of the power, where `self` is not negative and one operand is infinite.
    fn infinite_power(&self, exponent: &Numeric) -> Numeric {
        if exponent.is_zero() || *self == Numeric::ONE {
            Numeric::ONE
        } else if (*self > Numeric::ONE) == exponent.is_negative() {
            Numeric::ZERO
        } else {
            Numeric::INFINITY
        }
    }

    fn integer_power(&self, exponent: i32) -> Result<Numeric> {
        let scale = result_scale(SIGNIFICANT_DIGITS, &[self]);
        let trimmed = self.trim_scale();
        let Some((mantissa, current)) = trimmed.to_big() else { return Ok(Numeric::NAN) };
        let count = exponent.unsigned_abs();
        if self.is_zero() || exponent == 0 {
            return Numeric::from(i32::from(exponent == 0)).round(scale.into());
        }
        let whole_digits = self.log10_estimate() * f64::from(exponent);
        if whole_digits > MAX_WHOLE_DIGITS as f64 + 1.0 {
            return Err(Type::NUMERIC.out_of_range());
        }
        if whole_digits < -f64::from(scale) - 2.0 {
            return Ok(Numeric::new(0, scale));
        }
        let bits = fixed::bits_for(whole_digits as i64 + i64::from(scale)).max(EXACT_POWER_BITS) + 64;
        let (above, above_twos) = truncated_power(&mantissa, count, bits);
        let (below, below_twos) = truncated_power(&ten_to(current.into()), count, bits);
        let (above, below, twos) = if exponent < 0 {
            (below, above, below_twos - above_twos)
        } else {
            (above, below, above_twos - below_twos)
        };
        let dividend = (above * ten_to(scale.into())) << twos.max(0);
        Numeric::from_big(divide_big(&dividend, &(below << twos.min(0).unsigned_abs()), Rounding::Nearest), scale)
    }

    /// e^(`exponent` ln `self`), where `self` is positive.
    fn real_power(&self, exponent: &Numeric) -> Result<Numeric> {
        let (Some((x, x_scale)), Some((y, y_scale))) = (self.to_big(), exponent.to_big()) else {
            return Ok(Numeric::NAN);
        };
        if *self == Numeric::ONE {
            return self.round(result_scale(SIGNIFICANT_DIGITS, &[self, exponent]).into());
        }
        // The logarithm of the result, good to `bits`, however much the exponent magnifies the error of `ln`.
        let spare = fixed::bits_for(exponent.exponent());
        let logarithm = |bits| (fixed::ln(&x, x_scale, bits + spare) * &*y / ten_to(y_scale.into())) >> spare;
        let estimate = if self.ln_exponent()? + exponent.exponent() > 6 {
            if (*self > Numeric::ONE) == exponent.is_negative() { f64::NEG_INFINITY } else { f64::INFINITY }
        } else {
            Numeric::within_limits(fixed::to_decimal(&logarithm(64), -64, 8), 8).estimate()
        };
        if estimate >= EXP_LIMIT {
            return Err(Type::NUMERIC.out_of_range());
        }
        if estimate <= -EXP_LIMIT {
            return Ok(Numeric::new(0, 1000));
        }
        let whole_digits = (estimate * LOG10_E) as i64;
        let scale = result_scale(SIGNIFICANT_DIGITS - whole_digits, &[self, exponent]);
        let bits = fixed::bits_for(whole_digits + i64::from(scale));
        let (significand, twos) = fixed::exp(&logarithm(bits), bits);
        Numeric::from_big(fixed::to_decimal(&significand, twos, scale), scale)
    }

    fn check_logarithm(&self) -> Result<()> {
        match self.cmp(&Numeric::ZERO) as i32 {
            0 => Err(error!(INVALID_ARGUMENT_FOR_LOG, "cannot take logarithm of zero")),
            -1 => Err(error!(INVALID_ARGUMENT_FOR_LOG, "cannot take logarithm of a negative number")),
            _ => Ok(()),
        }
    }

    /// About the power of ten of the first digit of the natural logarithm of a positive number.
    fn ln_exponent(&self) -> Result<i64> {
        if (Numeric::new(9, 1)..=Numeric::new(11, 1)).contains(self) {
            // Here ln x is close to x - 1.
            return Ok(self.sub(&Numeric::ONE)?.exponent());
        }
        Ok((self.log10_estimate() * LN_10).abs().log10() as i64)
    }

    /// The common logarithm of the size of a finite number, which may itself be beyond the range of floats.
    fn log10_estimate(&self) -> f64 {
        let Some((mantissa, scale)) = self.to_big() else { return 0.0 };
        let dropped = mantissa.bits().saturating_sub(64);
        let leading = (mantissa.abs() >> dropped).to_f64().unwrap_or(1.0);
        leading.log10() + dropped as f64 * LOG10_2 - f64::from(scale)
    }

    /// The nearest float, which may be zero or infinite.
    fn estimate(&self) -> f64 {
        self.to_string().parse().unwrap_or(0.0)
    }
}

/// The leading `bits` of `base` to the power of `count`, and the number of bits left off.
fn truncated_power(base: &BigInt, count: u32, bits: u64) -> (BigInt, i64) {
    let (mut power, mut dropped) = (BigInt::from(1), 0);
    for place in (0..u32::BITS - count.leading_zeros()).rev() {
        power = &power * &power;
        if count >> place & 1 == 1 {
            power *= base;
        }
        let excess = power.bits().saturating_sub(bits);
        power >>= excess;
        dropped = dropped * 2 + excess as i64;
    }
    (power, dropped)
}
