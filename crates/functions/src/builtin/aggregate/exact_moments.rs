//! The sums behind the variance of floats and the statistics of pairs, with no rounding, so that any pair can be taken out
//! again. A finite float is an integer times a power of two, and so are sums and products of such.

use num_bigint::BigInt;
use num_traits::{Signed, ToPrimitive, Zero};
use weir_types::{Error, Result, Type, Value};

use super::exact_float::ExactFloat;
use super::regression::Moments;
use crate::{Accumulator, Arguments};

/// No product of two floats has a lower bit.
const LOWEST_EXPONENT: i64 = -2148;

/// Takes `y` and `x`, or one value that is both.
pub struct ExactMoments<F> {
    finish: F,
    count: i64,
    /// Of `x` and of `y`, which also count what is not finite.
    totals: [ExactFloat; 2],
    /// Of the finite values: `x`, `y`, `x * x`, `y * y` and `x * y`.
    sums: [Dyadic; 5],
}

/// `mantissa` times two to the power of `exponent`.
#[derive(Clone, Default)]
struct Dyadic {
    mantissa: BigInt,
    exponent: i64,
}

impl<F: Fn(&Moments) -> Value + Send + 'static> ExactMoments<F> {
    pub fn boxed(finish: F) -> Box<dyn Accumulator> {
        Box::new(ExactMoments { finish, count: 0, totals: Default::default(), sums: Default::default() })
    }
}

impl<F: Fn(&Moments) -> Value + Send> Accumulator for ExactMoments<F> {
    fn add(&mut self, arguments: &[Value], weight: i64) -> Result<()> {
        let [Some(y), Some(x)] = [arguments.first(), arguments.last()].map(|value| value?.as_f64()) else {
            return Ok(());
        };
        self.count += weight;
        self.totals.iter_mut().zip([x, y]).for_each(|(total, term)| total.add(term, weight));
        let ([x, y], one) = ([x, y].map(split), (1, 0));
        for (sum, (a, b)) in self.sums.iter_mut().zip([(x, one), (y, one), (x, x), (y, y), (x, y)]) {
            sum.add(Dyadic { mantissa: BigInt::from(i128::from(a.0) * i128::from(b.0)) * weight, exponent: a.1 + b.1 });
        }
        Ok(())
    }

    fn save(&self) -> Vec<Value> {
        let sums = self.sums.iter().flat_map(|sum| {
            [Value::Bytea(sum.mantissa.to_signed_bytes_le().as_slice().into()), Value::Int(sum.exponent)]
        });
        let [x, y] = self.totals.each_ref().map(ExactFloat::save);
        sums.chain([self.count, x.len() as i64].map(Value::Int)).chain(x).chain(y).collect()
    }

    fn merge(&mut self, state: &[Value]) -> Result<()> {
        let malformed = || Error::internal("the saved state of a statistic is malformed");
        for (at, sum) in self.sums.iter_mut().enumerate() {
            let (bytes, exponent) = (state.value(2 * at)?.as_bytes().ok_or_else(malformed)?, state.int(2 * at + 1)?);
            if !(LOWEST_EXPONENT..-LOWEST_EXPONENT).contains(&exponent) {
                return Err(malformed());
            }
            sum.add(Dyadic { mantissa: BigInt::from_signed_bytes_le(bytes), exponent });
        }
        self.count += state.int(10)?;
        let (x, y) = state[12..].split_at_checked(state.int(11)? as usize).ok_or_else(malformed)?;
        self.totals.iter_mut().zip([x, y]).try_for_each(|(total, state)| total.merge(state))
    }

    fn finish(&self) -> Result<Value> {
        let totals = [self.totals[0].sum()?, self.totals[1].sum()?];
        let spread = |products: usize, [a, b]: [usize; 2]| {
            if !(totals[a].is_finite() && totals[b].is_finite()) {
                return Ok(f64::NAN);
            }
            let ([a, b], mut spread) = ([&self.sums[a], &self.sums[b]], self.sums[products].clone());
            spread.mantissa *= self.count;
            spread.add(Dyadic { mantissa: -(&a.mantissa * &b.mantissa), exponent: a.exponent + b.exponent });
            Some(spread.divided(self.count)).filter(|it| it.is_finite()).ok_or_else(|| Type::Float8.out_of_range())
        };
        let (xx, yy, xy) = (spread(2, [0, 0])?, spread(3, [1, 1])?, spread(4, [0, 1])?);
        Ok((self.finish)(&Moments { count: self.count as f64, x: totals[0], y: totals[1], xx, yy, xy }))
    }

    fn heap_size(&self) -> usize {
        let sums = self.sums.iter().map(|sum| sum.mantissa.bits().div_ceil(64) as usize * 8);
        size_of::<Self>() + sums.chain(self.totals.iter().map(ExactFloat::heap_size)).sum::<usize>()
    }
}

impl Dyadic {
    fn add(&mut self, mut other: Dyadic) {
        if self.mantissa.is_zero() || (other.exponent < self.exponent && !other.mantissa.is_zero()) {
            std::mem::swap(self, &mut other);
        }
        if !other.mantissa.is_zero() {
            self.mantissa += other.mantissa << (other.exponent - self.exponent);
        }
    }

    /// The float nearest to the quotient, whichever way the number is written.
    fn divided(&self, divisor: i64) -> f64 {
        if self.mantissa.is_zero() || divisor <= 0 {
            return 0.0;
        }
        let scaled = self.mantissa.abs() << 192;
        let (quotient, remainder): (BigInt, BigInt) = (&scaled / divisor, &scaled % divisor);
        let dropped = quotient.bits() - 64;
        let is_inexact = !remainder.is_zero() || quotient.trailing_zeros() < Some(dropped);
        let leading = ((quotient >> dropped).to_u64().unwrap_or_default() | u64::from(is_inexact)) as f64;
        // In steps, since the whole power may be no float.
        let exponent = (self.exponent + dropped as i64 - 192).clamp(-1500, 1500) as i32;
        let magnitude = leading * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2);
        if self.mantissa.is_negative() { -magnitude } else { magnitude }
    }
}

/// An integer and a power of two. What is not finite counts as zero.
fn split(float: f64) -> (i64, i64) {
    let (mantissa, exponent, sign) = num_traits::Float::integer_decode(if float.is_finite() { float } else { 0.0 });
    let zeros = if mantissa == 0 { return (0, 0) } else { mantissa.trailing_zeros() };
    ((mantissa >> zeros) as i64 * i64::from(sign), i64::from(exponent) + i64::from(zeros))
}
