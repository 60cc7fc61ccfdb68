//! Conversions between exact numbers and the integers and floats.

use super::{Numeric, POWERS, Repr};
use crate::text::number::parse_float;
use crate::{Result, Type, error};

impl Numeric {
    /// The float rounded to 15 significant digits, which is all that it is sure to hold.
    pub fn from_f64(float: f64) -> Numeric {
        Numeric::from_float(float, f64::DIGITS)
    }

    /// The float rounded to 6 significant digits.
    pub fn from_f32(float: f32) -> Numeric {
        Numeric::from_float(float.into(), f32::DIGITS)
    }

    /// The nearest float. Fails if that would be infinity or zero and the number is neither.
    #[inline]
    pub fn to_f64(&self) -> Result<f64> {
        match self.to_parts() {
            // Both operands are exact as floats, so their quotient is rounded once.
            Some((mantissa, scale @ ..=18)) if mantissa.unsigned_abs() < 1 << f64::MANTISSA_DIGITS => {
                Ok(mantissa as i64 as f64 / POWERS[usize::from(scale)] as i64 as f64)
            }
            _ => parse_float(&self.to_string(), Type::Float8),
        }
    }

    pub fn to_f32(&self) -> Result<f32> {
        parse_float(&self.to_string(), Type::Float4)
    }

    /// The mantissa after rounding to `scale`, if the number is finite and that fits.
    #[inline]
    pub fn to_scaled(&self, scale: u16) -> Option<i128> {
        match self.to_parts() {
            Some((mantissa, current)) if current == scale => Some(mantissa),
            _ => Some(self.round(scale.into()).ok()?.to_parts()?.0),
        }
    }

    /// The nearest integer, if there is one and it fits.
    pub fn to_i64(&self) -> Option<i64> {
        self.to_scaled(0)?.try_into().ok()
    }

    /// The cast to the integer type `ty`.
    pub fn to_int(&self, ty: Type) -> Result<i64> {
        match self.0 {
            Repr::NaN => Err(error!(FEATURE_NOT_SUPPORTED, "cannot convert NaN to {ty}")),
            Repr::Infinity | Repr::NegativeInfinity => {
                Err(error!(FEATURE_NOT_SUPPORTED, "cannot convert infinity to {ty}"))
            }
            _ => ty.check_int(self.to_i64().ok_or_else(|| ty.out_of_range())?),
        }
    }

    fn from_float(float: f64, digits: u32) -> Numeric {
        if float.fract() == 0.0 && float.abs() < 1e6 {
            return Numeric::from(float as i64);
        }
        // Rust's words for NaN and the infinities are among those that `parse` reads.
        let text = format!("{float:.*e}", digits as usize - 1);
        Numeric::parse(&text).map_or(Numeric::NAN, |number| number.trim_scale())
    }
}

macro_rules! from_integers {
    ($($int:ty),+) => {
        $(
            impl From<$int> for Numeric {
                #[inline]
                fn from(int: $int) -> Numeric {
                    Numeric::new(int.into(), 0)
                }
            }
        )+
    };
}

from_integers!(i32, i64, i128);
