//! PostgreSQL's binary form of exact numbers.
//!
//! Four 16-bit words (count, weight, sign, scale) precede `count` digits in base 10,000, the first of which is worth
//! 10,000 to the power of `weight`. Zero digits at either end are left out.

use num_bigint::BigInt;

use super::round::{Rounding, rescale};
use super::{MAX_SCALE, Numeric, Repr};
use crate::binary::take;
use crate::{Result, error};

const POSITIVE: u16 = 0;
const NEGATIVE: u16 = 0x4000;
const NAN: u16 = 0xC000;
const INFINITY: u16 = 0xD000;
const NEGATIVE_INFINITY: u16 = 0xF000;

impl Numeric {
    pub(crate) fn write_binary(&self, out: &mut Vec<u8>) {
        // PostgreSQL sends a scale of 32 with the infinities.
        let (sign, scale) = match self.0 {
            Repr::NaN => (NAN, 0),
            Repr::Infinity => (INFINITY, 32),
            Repr::NegativeInfinity => (NEGATIVE_INFINITY, 32),
            Repr::Small(scale, _) | Repr::Big(scale, _) => {
                (if self.is_negative() { NEGATIVE } else { POSITIVE }, scale)
            }
        };
        self.with_digits(|digits| {
            let significant = digits.iter().rposition(|digit| *digit != b'0').map_or(0, |last| last + 1);
            let exponent = if significant == 0 { 0 } else { digits.len() as i64 - 1 - i64::from(scale) };
            let lead = 3 - exponent.rem_euclid(4) as usize;
            let count = if significant == 0 { 0 } else { (lead + significant).div_ceil(4) };
            let digit = |place: usize| digits.get(place.wrapping_sub(lead)).map_or(0, |digit| u16::from(digit - b'0'));
            let groups = (0..count).map(|group| (0..4).fold(0, |sum, place| sum * 10 + digit(group * 4 + place)));
            let header = [count as u16, exponent.div_euclid(4) as u16, sign, scale];
            out.extend(header.into_iter().chain(groups).flat_map(u16::to_be_bytes));
        });
    }

    pub(crate) fn read_binary(input: &mut &[u8]) -> Result<Numeric> {
        let invalid = |what| error!(INVALID_BINARY_REPRESENTATION, "invalid {what} in external \"numeric\" value");
        let mut word = || take(input).map(u16::from_be_bytes);
        let (count, weight, sign, scale) = (word()?, word()? as i16, word()?, word()?);
        if scale > MAX_SCALE {
            return Err(invalid("scale"));
        }
        let mut magnitude = BigInt::ZERO;
        for _ in 0..count {
            match word()? {
                group @ ..10_000 => magnitude = magnitude * 10_000u32 + group,
                _ => return Err(invalid("digit")),
            }
        }
        let places = (i64::from(weight) + 1 - i64::from(count)) * 4 + i64::from(scale);
        match sign {
            POSITIVE => Numeric::from_big(rescale(&magnitude, places, Rounding::TowardZero), scale),
            NEGATIVE => Numeric::from_big(rescale(&-magnitude, places, Rounding::TowardZero), scale),
            NAN => Ok(Numeric::NAN),
            INFINITY => Ok(Numeric::INFINITY),
            NEGATIVE_INFINITY => Ok(Numeric::NEG_INFINITY),
            _ => Err(invalid("sign")),
        }
    }
}
