//! A sum of floats with no rounding, from which any can be taken out again.
//!
//! In floating point, 1 + 1e30 - 1e30 is 0: a running sum would forget the 1 for good. But every finite float is a
//! whole multiple of 2^-1074, so the sum is kept as one long integer in that unit, and rounded only when it is read.
//!
//! The integer's digits are in base 2^32, and only the stretch that terms have touched is stored: three or four
//! digits for values of like size. Each digit sits in an `i128` and may be negative or overfull, so adding never
//! carries. NaN and the infinities are only counted.

use weir_types::{Error, Numeric, Result, Type, Value};

use crate::Arguments;

const DIGIT_BITS: usize = 32;
const DIGIT_MASK: i128 = (1 << DIGIT_BITS) - 1;
const FRACTION_BITS: usize = 52;
/// The greatest float times the greatest weight has 2,161 bits.
const MAX_DIGITS: usize = 70;

#[derive(Default)]
pub struct ExactFloat {
    /// The place of `digits[0]`.
    lowest: usize,
    digits: Vec<i128>,
    /// How many terms are NaN, infinity and minus infinity.
    specials: [i64; 3],
}

impl ExactFloat {
    pub fn add(&mut self, term: f64, weight: i64) {
        if !term.is_finite() {
            self.specials[if term.is_nan() { 0 } else { 1 + usize::from(term < 0.0) }] += weight;
            return;
        }
        let bits = term.abs().to_bits();
        let (exponent, fraction) = ((bits >> FRACTION_BITS) as usize, bits & ((1 << FRACTION_BITS) - 1));
        let mantissa = if exponent == 0 { fraction } else { fraction | 1 << FRACTION_BITS };
        let shift = exponent.saturating_sub(1);
        let sign = if (term < 0.0) == (weight < 0) { 1 } else { -1 };
        let mut rest = i128::from(mantissa) * i128::from(weight).abs();
        let mut place = shift / DIGIT_BITS;
        while rest != 0 {
            *self.digit(place) += sign * ((rest & DIGIT_MASK) << (shift % DIGIT_BITS));
            (rest, place) = (rest >> DIGIT_BITS, place + 1);
        }
    }

    /// The nearest float, or an error if the terms are finite and their sum is not.
    pub fn sum(&self) -> Result<f64> {
        match self.specials.map(|count| count > 0) {
            [true, _, _] | [_, true, true] => Ok(f64::NAN),
            [_, true, _] => Ok(f64::INFINITY),
            [_, _, true] => Ok(f64::NEG_INFINITY),
            _ => {
                let magnitude = |sign| Some(round(&self.carried(sign)?, self.lowest));
                let sum = magnitude(1).or_else(|| Some(-magnitude(-1)?));
                sum.filter(|sum| sum.is_finite()).ok_or_else(|| Type::Float8.out_of_range())
            }
        }
    }

    pub fn save(&self) -> Vec<Value> {
        let head = self.specials.into_iter().chain([self.lowest as i64]).map(Value::Int);
        head.chain(self.digits.iter().map(|digit| Numeric::from(*digit).into())).collect()
    }

    pub fn merge(&mut self, state: &[Value]) -> Result<()> {
        for (index, count) in self.specials.iter_mut().enumerate() {
            *count += state.int(index)?;
        }
        let lowest = state.int(3)? as usize;
        for (offset, digit) in state[4..].iter().enumerate() {
            let place = lowest.saturating_add(offset);
            let digit = digit.as_numeric().and_then(|digit| digit.to_scaled(0)).filter(|_| place < MAX_DIGITS);
            *self.digit(place) += digit.ok_or_else(|| Error::internal("the saved state of a sum is malformed"))?;
        }
        Ok(())
    }

    pub fn heap_size(&self) -> usize {
        self.digits.capacity() * size_of::<i128>()
    }

    fn digit(&mut self, place: usize) -> &mut i128 {
        if self.digits.is_empty() {
            self.lowest = place;
        } else if place < self.lowest {
            self.digits.splice(..0, std::iter::repeat_n(0, self.lowest - place));
            self.lowest = place;
        }
        let index = place - self.lowest;
        if index >= self.digits.len() {
            self.digits.resize(index + 1, 0);
        }
        &mut self.digits[index]
    }

    /// The proper digits of the sum times `sign`, or `None` if that is negative.
    fn carried(&self, sign: i128) -> Option<Vec<u32>> {
        let mut carry = 0;
        let room_for_carries = [0; 4];
        let digits = self.digits.iter().chain(&room_for_carries).map(|digit| {
            let total = sign * digit + carry;
            carry = total >> DIGIT_BITS;
            total as u32
        });
        Some(digits.collect()).filter(|_| carry == 0)
    }
}

/// The float nearest to an integer in units of 2^-1074 whose digits start at the place `lowest`.
fn round(digits: &[u32], lowest: usize) -> f64 {
    let Some(top) = digits.iter().rposition(|digit| *digit != 0) else { return 0.0 };
    // Three digits hold at least 65 bits, so a one in the last stands for all that is below without changing the
    // rounding. A sum that is too small for a normal float has fewer than 53 bits, and is not rounded at all.
    let (below, leading) = digits[..=top].split_at(top.saturating_sub(2));
    let integer = leading.iter().rev().fold(0u128, |integer, digit| integer << DIGIT_BITS | u128::from(*digit));
    let rounded = (integer | u128::from(below.iter().any(|digit| *digit != 0))) as f64;
    let exponent = ((lowest + below.len()) * DIGIT_BITS) as i64 - 1074;
    // In two steps, since the whole power may be no normal float.
    let power = |exponent: i64| f64::from_bits(((exponent + 1023) as u64) << FRACTION_BITS);
    rounded * power(exponent / 2) * power(exponent - exponent / 2)
}
