//! Logarithms and exponentials to any precision, on binary fixed-point numbers.
//!
//! A number is a big integer that counts units of 2^-`bits`. Both functions bring their argument close to the point
//! where their series is trivial, sum the series, and undo the reduction. They carry enough extra bits to absorb what
//! the reduction loses, so that a result is good to a few units.

use num_bigint::BigInt;
use num_traits::{One, Zero};

use super::round::{Rounding, divide_big};
use super::ten_to;

/// The bits that hold `digits` decimal digits, with a margin that makes rounding to those digits safe.
pub(super) fn bits_for(digits: i64) -> u64 {
    (digits.max(0) as f64 * std::f64::consts::LOG2_10) as u64 + 96
}

pub(super) fn from_decimal(mantissa: &BigInt, scale: u16, bits: u64) -> BigInt {
    (mantissa << bits) / ten_to(scale.into())
}

/// The mantissa at `scale` of `fixed` times 2^`exponent`.
pub(super) fn to_decimal(fixed: &BigInt, exponent: i64, scale: u16) -> BigInt {
    let scaled = (fixed * ten_to(scale.into())) << exponent.max(0);
    divide_big(&scaled, &(BigInt::one() << exponent.min(0).unsigned_abs()), Rounding::Nearest)
}

/// The natural logarithm of a positive decimal.
pub(super) fn ln(mantissa: &BigInt, scale: u16, bits: u64) -> BigInt {
    // x = y * 2^twos with y in (1/2, 2), and each square root of y halves its logarithm.
    let roots = bits.isqrt() / 8 + 2;
    let work = bits + roots + 48;
    let divisor = ten_to(scale.into());
    let twos = mantissa.bits() as i64 - divisor.bits() as i64;
    let mut y = shift(mantissa, work as i64 - twos) / divisor;
    for _ in 0..roots {
        y = (y << work).sqrt();
    }
    let one = BigInt::one() << work;
    let z = ((&y - &one) << work) / (&y + &one);
    let square = (&z * &z) >> work;
    // ln y = 2 (z + z^3/3 + z^5/5 + ...)
    let log = odd_series(z, |power| shift(&(power * &square), -(work as i64))) << (roots + 1);
    (log + ln_two(work) * twos) >> (work - bits)
}

/// e^`x` as a significand and the power of two to multiply it by. `x` is below 2^31 in size.
pub(super) fn exp(x: &BigInt, bits: u64) -> (BigInt, i64) {
    // x = twos * ln 2 + rest, and each halving of the rest is undone by one squaring.
    let halvings = bits.isqrt();
    let work = bits + halvings + 48;
    let (x, ln_two) = (x << (work - bits), ln_two(work));
    let twos = &x / &ln_two;
    let rest = (x - &twos * ln_two) >> halvings;
    let mut term = BigInt::one() << work;
    let (mut sum, mut index) = (BigInt::ZERO, 0u32);
    while !term.is_zero() {
        sum += &term;
        index += 1;
        term = shift(&(term * &rest), -(work as i64)) / index;
    }
    for _ in 0..halvings {
        sum = (&sum * &sum) >> work;
    }
    (sum, i64::try_from(twos).unwrap_or(0) - work as i64)
}

/// ln 2 is the series of the logarithm at z = 1/3.
fn ln_two(bits: u64) -> BigInt {
    odd_series((BigInt::one() << bits) / 3u32, |power| power / 9u32) << 1
}

/// Sums `power / 1 + next(power) / 3 + next(next(power)) / 5 + ...` until the terms vanish.
fn odd_series(mut power: BigInt, next: impl Fn(BigInt) -> BigInt) -> BigInt {
    let (mut sum, mut divisor) = (BigInt::ZERO, 1u32);
    while !power.is_zero() {
        sum += &power / divisor;
        (power, divisor) = (next(power), divisor + 2);
    }
    sum
}

/// Multiplies by 2^`by`, cutting toward zero so that a shrinking negative term does reach zero.
fn shift(int: &BigInt, by: i64) -> BigInt {
    if by >= 0 { int << by } else { BigInt::from_biguint(int.sign(), int.magnitude() >> by.unsigned_abs()) }
}
