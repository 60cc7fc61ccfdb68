//! Changing a number's scale: rounding, truncating, trimming zeros and fitting `numeric(precision, scale)`.

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{Signed, Zero};

use super::{MAX_SCALE, MAX_WHOLE_DIGITS, Numeric, POWERS, Repr, shift_small, ten_to};
use crate::{Digits, Error, Result, error};

#[derive(Clone, Copy)]
pub(super) enum Rounding {
    /// Halves go away from zero.
    Nearest,
    TowardZero,
    Floor,
    Ceiling,
}

impl Numeric {
    /// Rounds to `scale` decimals, halves away from zero. A negative scale rounds to tens, hundreds and so on.
    pub fn round(&self, scale: i32) -> Result<Numeric> {
        self.with_scale(scale, Rounding::Nearest)
    }

    pub fn trunc(&self, scale: i32) -> Result<Numeric> {
        self.with_scale(scale, Rounding::TowardZero)
    }

    pub fn ceil(&self) -> Result<Numeric> {
        self.with_scale(0, Rounding::Ceiling)
    }

    pub fn floor(&self) -> Result<Numeric> {
        self.with_scale(0, Rounding::Floor)
    }

    /// Rounds to the modifier's scale and checks its precision. NaN fits every modifier, and infinity none.
    #[inline]
    pub fn fit(&self, digits: Digits) -> Result<Numeric> {
        if let (Some((mantissa, current)), Ok(scale)) = (self.to_parts(), u16::try_from(digits.scale))
            && let Some(mantissa) = scale.checked_sub(current).and_then(|zeros| shift_small(mantissa, zeros.into()))
            && POWERS.get(usize::from(digits.precision)).is_some_and(|limit| mantissa.unsigned_abs() < *limit as u128)
        {
            return Ok(Numeric::new(mantissa, scale));
        }
        self.round_to_fit(digits)
    }

    /// The fewest decimals that show the number exactly, if finite.
    pub fn min_scale(&self) -> Option<u16> {
        self.trim_scale().scale()
    }

    /// The same number without trailing zeros after the point.
    #[must_use]
    pub fn trim_scale(&self) -> Numeric {
        match &self.0 {
            Repr::Small(scale, mantissa) => match i64::try_from(mantissa.0) {
                Ok(0) => Numeric::ZERO,
                // Dividing an `i64` by a constant is a multiplication; dividing an `i128` is a call.
                Ok(narrow) => {
                    let (mantissa, scale) = strip_zeros(narrow, *scale, 10, 1);
                    Numeric::new(mantissa.into(), scale)
                }
                Err(_) => {
                    let (mantissa, scale) = strip_zeros(mantissa.0, *scale, 10, 1);
                    Numeric::new(mantissa, scale)
                }
            },
            Repr::Big(scale, mantissa) => {
                let (mantissa, scale) = strip_zeros((**mantissa).clone(), *scale, ten_to(18), 18);
                let (mantissa, scale) = strip_zeros(mantissa, scale, ten_to(1), 1);
                Numeric::within_limits(mantissa, scale)
            }
            _ => self.clone(),
        }
    }

    fn round_to_fit(&self, digits: Digits) -> Result<Numeric> {
        if self.is_nan() {
            return Ok(Numeric::NAN);
        }
        if !self.is_finite() {
            return Err(field_overflow(digits, "cannot hold an infinite value"));
        }
        let whole = i64::from(digits.precision) - i64::from(digits.scale);
        match self.round(digits.scale.into()) {
            Ok(rounded) if rounded.is_zero() || rounded.exponent() < whole => Ok(rounded),
            _ if whole == 0 => Err(field_overflow(digits, "must round to an absolute value less than 1")),
            _ => Err(field_overflow(digits, &format!("must round to an absolute value less than 10^{whole}"))),
        }
    }

    fn with_scale(&self, scale: i32, rounding: Rounding) -> Result<Numeric> {
        let scale = i64::from(scale).clamp(-MAX_WHOLE_DIGITS - 1, MAX_SCALE.into());
        let (shown, zeros) = (scale.max(0) as u16, scale.min(0).unsigned_abs() as u32);
        if let Some((mantissa, current)) = self.to_parts()
            && let Some(rounded) = rescale_small(mantissa, scale - i64::from(current), rounding)
            && let Some(mantissa) = shift_small(rounded, zeros)
        {
            return Ok(Numeric::new(mantissa, shown));
        }
        let Some((mantissa, current)) = self.to_big() else { return Ok(self.clone()) };
        let rounded = rescale(&mantissa, scale - i64::from(current), rounding);
        Numeric::from_big(rescale(&rounded, zeros.into(), rounding), shown)
    }
}

impl Rounding {
    /// Whether an inexact quotient moves away from zero.
    fn moves_out(self, negative: bool, half_or_more: bool) -> bool {
        match self {
            Rounding::Nearest => half_or_more,
            Rounding::TowardZero => false,
            Rounding::Floor => negative,
            Rounding::Ceiling => !negative,
        }
    }
}

/// `mantissa` times ten to the power of `places`, which may be negative.
pub(super) fn rescale(mantissa: &BigInt, places: i64, rounding: Rounding) -> BigInt {
    if mantissa.is_zero() {
        return BigInt::ZERO;
    }
    if places >= 0 {
        return mantissa * ten_to(places as u32);
    }
    // Every divisor beyond the mantissa's length gives the same result.
    divide_big(mantissa, &ten_to(places.unsigned_abs().min(mantissa.bits() / 3 + 2) as u32), rounding)
}

pub(super) fn divide_small(a: i128, b: i128, rounding: Rounding) -> Option<i128> {
    let quotient = a.checked_div(b)?;
    let rest = (a - quotient * b).unsigned_abs();
    let negative = (a < 0) != (b < 0);
    let moves = rest != 0 && rounding.moves_out(negative, rest >= b.unsigned_abs() - rest);
    Some(if negative { quotient - i128::from(moves) } else { quotient + i128::from(moves) })
}

/// `b` is not zero.
pub(super) fn divide_big(a: &BigInt, b: &BigInt, rounding: Rounding) -> BigInt {
    let (quotient, rest) = a.div_rem(b);
    let negative = a.is_negative() != b.is_negative();
    let moves = !rest.is_zero() && rounding.moves_out(negative, &(rest.magnitude() << 1) >= b.magnitude());
    if negative { quotient - u8::from(moves) } else { quotient + u8::from(moves) }
}

fn rescale_small(mantissa: i128, places: i64, rounding: Rounding) -> Option<i128> {
    if places >= 0 {
        return shift_small(mantissa, places as u32);
    }
    divide_small(mantissa, *POWERS.get(places.unsigned_abs() as usize)?, rounding)
}

/// Divides by `power`, which is ten to the power of `step`, while that is exact and decimals remain.
#[inline]
fn strip_zeros<T: Integer>(mut mantissa: T, mut scale: u16, power: T, step: u16) -> (T, u16) {
    while scale >= step {
        let (quotient, rest) = mantissa.div_rem(&power);
        if !rest.is_zero() {
            break;
        }
        (mantissa, scale) = (quotient, scale - step);
    }
    (mantissa, scale)
}

fn field_overflow(Digits { precision, scale }: Digits, demand: &str) -> Error {
    error!(NUMERIC_VALUE_OUT_OF_RANGE, "numeric field overflow")
        .with_detail(format!("A field with precision {precision}, scale {scale} {demand}."))
}
