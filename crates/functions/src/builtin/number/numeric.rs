//! Operators and functions of `numeric`.

use weir_types::{Numeric, Result, Type, Value, error};

use super::float::bucket;
use crate::{Arguments, Call, Definition, scalar};

pub const FUNCTIONS: &[Definition] = &[
    scalar("+(left numeric, right numeric) -> numeric", |a, _| binary(a, Numeric::add))
        .about("Adds.")
        .example("0.1 + 0.20", "0.30"),
    scalar("-(left numeric, right numeric) -> numeric", |a, _| binary(a, Numeric::sub))
        .about("Subtracts.")
        .example("1.5 - 0.25", "1.25"),
    scalar("*(left numeric, right numeric) -> numeric", |a, _| binary(a, Numeric::mul))
        .about("Multiplies.")
        .example("1.10 * 1.1", "1.210"),
    scalar("/(left numeric, right numeric) -> numeric", |a, _| binary(a, Numeric::div))
        .about("Divides, to at least 16 significant digits.")
        .example("2.00 / 3", "0.66666666666666666667"),
    scalar("mod|%(dividend numeric, divisor numeric) -> numeric", |a, _| binary(a, Numeric::rem))
        .about("The remainder of a division, with the sign of the dividend.")
        .example("mod(7.5, 2)", "1.5"),
    scalar("div(dividend numeric, divisor numeric) -> numeric", |a, _| binary(a, Numeric::div_trunc))
        .about("Divides, truncating towards zero.")
        .example("div(9.5, 4)", "2"),
    scalar("-(value numeric) -> numeric", |a, _| Ok(a.numeric(0)?.neg().into()))
        .about("Negates.")
        .example("-(1.0 + 0.5)", "-1.5"),
    scalar("abs|@(value numeric) -> numeric", |a, _| Ok(a.numeric(0)?.abs().into()))
        .about("The absolute value.")
        .example("abs(-17.40)", "17.40"),
    scalar("sign(value numeric) -> numeric", |a, _| Ok(a.numeric(0)?.sign().into()))
        .about("-1, 0 or 1.")
        .example("sign(-8.4)", "-1"),
    scalar("round(value numeric) -> numeric", |a, _| Ok(a.numeric(0)?.round(0)?.into()))
        .about("Rounds to the nearest integer, halves away from zero.")
        .example("round(2.5)", "3"),
    scalar("round(value numeric, digits int4) -> numeric", |a, _| Ok(a.numeric(0)?.round(a.int(1)? as i32)?.into()))
        .about("Rounds to a number of decimal places, halves away from zero.")
        .example("round(42.4382, 2)", "42.44"),
    scalar("trunc(value numeric) -> numeric", |a, _| Ok(a.numeric(0)?.trunc(0)?.into()))
        .about("Rounds towards zero.")
        .example("trunc(-2.8)", "-2"),
    scalar("trunc(value numeric, digits int4) -> numeric", |a, _| Ok(a.numeric(0)?.trunc(a.int(1)? as i32)?.into()))
        .about("Rounds towards zero, to a number of decimal places.")
        .example("trunc(42.4382, 2)", "42.43"),
    scalar("ceil|ceiling(value numeric) -> numeric", |a, _| Ok(a.numeric(0)?.ceil()?.into()))
        .about("Rounds up.")
        .example("ceil(2.1)", "3"),
    scalar("floor(value numeric) -> numeric", |a, _| Ok(a.numeric(0)?.floor()?.into()))
        .about("Rounds down.")
        .example("floor(-2.1)", "-3"),
    scalar("scale(value numeric) -> int4", |a, _| Ok(a.numeric(0)?.scale().map(i64::from).into()))
        .about("The number of decimal places shown.")
        .example("scale(8.4100)", "4"),
    scalar("min_scale(value numeric) -> int4", |a, _| Ok(a.numeric(0)?.min_scale().map(i64::from).into()))
        .about("The fewest decimal places that show the number exactly.")
        .example("min_scale(8.4100)", "2"),
    scalar("trim_scale(value numeric) -> numeric", |a, _| Ok(a.numeric(0)?.trim_scale().into()))
        .about("Drops the zeros at the end of the decimal places.")
        .example("trim_scale(8.4100)", "8.41"),
    scalar("power|pow|^(base numeric, exponent numeric) -> numeric", |a, _| binary(a, Numeric::power))
        .about("Raises to a power.")
        .example("power(1.5, 2)", "2.2500000000000000"),
    scalar("sqrt(value numeric) -> numeric", |a, _| Ok(a.numeric(0)?.sqrt()?.into()))
        .about("The square root.")
        .example("sqrt(2.0)", "1.414213562373095"),
    scalar("exp(value numeric) -> numeric", |a, _| Ok(a.numeric(0)?.exp()?.into()))
        .about("Raises e to a power.")
        .example("exp(1.0)", "2.7182818284590452"),
    scalar("ln(value numeric) -> numeric", |a, _| Ok(a.numeric(0)?.ln()?.into()))
        .about("The natural logarithm.")
        .example("ln(2.0)", "0.6931471805599453"),
    scalar("log|log10(value numeric) -> numeric", |a, _| Ok(a.numeric(0)?.log(&Numeric::from(10))?.into()))
        .about("The logarithm to base 10.")
        .example("log(1000.0)", "3.0000000000000000"),
    scalar("log(base numeric, value numeric) -> numeric", |a, _| binary(a, |base, value| value.log(base)))
        .about("The logarithm to a base.")
        .example("log(2, 64)", "6.0000000000000000"),
    scalar("gcd(left numeric, right numeric) -> numeric", |a, call| Ok(gcd(a, call)?.into()))
        .about("The greatest common divisor.")
        .example("gcd(1.5, 2.25)", "0.75"),
    scalar("lcm(left numeric, right numeric) -> numeric", lcm)
        .about("The least common multiple.")
        .example("lcm(1.5, 2.25)", "4.50"),
    scalar("width_bucket(value numeric, low numeric, high numeric, count int4) -> int4", width_bucket)
        .about("Which of a number of equal buckets holds a value; 0 and count + 1 lie outside the bounds.")
        .example("width_bucket(5.35, 0, 10, 5)", "3"),
    scalar("factorial(value int8) -> numeric", factorial)
        .about("The product of the integers from 1 to the value.")
        .example("factorial(5)", "120"),
];

/// The greatest integer whose factorial a `numeric` holds.
const MAX_FACTORIAL: i64 = 32177;

#[inline]
fn binary(a: &[Value], operation: impl Fn(&Numeric, &Numeric) -> Result<Numeric>) -> Result<Value> {
    Ok(operation(a.numeric(0)?, a.numeric(1)?)?.into())
}

fn gcd(a: &[Value], call: &Call) -> Result<Numeric> {
    let (mut left, mut right) = (a.numeric(0)?.abs(), a.numeric(1)?.abs());
    let (Some(left_scale), Some(right_scale)) = (left.scale(), right.scale()) else { return Ok(Numeric::NAN) };
    while !right.is_zero() {
        call.context.interrupt().check()?;
        let remainder = left.rem(&right)?;
        left = std::mem::replace(&mut right, remainder);
    }
    left.round(left_scale.max(right_scale).into())
}

fn lcm(a: &[Value], call: &Call) -> Result<Value> {
    let divisor = gcd(a, call)?;
    let Some(scale) = divisor.scale().filter(|_| !divisor.is_zero()) else { return Ok(divisor.into()) };
    Ok(a.numeric(0)?.div_trunc(&divisor)?.mul(a.numeric(1)?)?.abs().round(scale.into())?.into())
}

fn width_bucket(a: &[Value], _: &Call) -> Result<Value> {
    let (value, low, high) = (a.numeric(0)?, a.numeric(1)?, a.numeric(2)?);
    let share = |count: i64| value.sub(low)?.mul(&count.into())?.div_trunc(&high.sub(low)?)?.to_int(Type::Int4);
    bucket(a, [value, low, high].iter().any(|number| number.is_nan()), low.is_finite() && high.is_finite(), share)
}

fn factorial(a: &[Value], call: &Call) -> Result<Value> {
    let last = match a.int(0)? {
        ..0 => return Err(error!(NUMERIC_VALUE_OUT_OF_RANGE, "factorial of a negative number is undefined")),
        last @ ..=MAX_FACTORIAL => last,
        _ => return Err(Type::NUMERIC.out_of_range()),
    };
    let mut product = Numeric::ONE;
    for factor in 2..=last {
        call.context.interrupt().check()?;
        product = product.mul(&factor.into())?;
    }
    Ok(product.into())
}
