//! Operators and functions of `real` and `double precision`.
//!
//! Arithmetic on `real` is done in double precision and then narrowed, which rounds the four operations exactly as
//! single precision does.

use std::cmp::Ordering;

use weir_types::{Result, Type, Value, division_by_zero, error};

use crate::{Arguments, Call, Definition, scalar};

pub const FUNCTIONS: &[Definition] = &[
    scalar("+(left float4|float8, right float4|float8) -> widest", |a, call| add(a.float(0)?, a.float(1)?, call.ty))
        .about("Adds.")
        .example("0.1::float8 + 0.2::float8", "0.30000000000000004"),
    scalar("-(left float4|float8, right float4|float8) -> widest", |a, call| add(a.float(0)?, -a.float(1)?, call.ty))
        .about("Subtracts.")
        .example("2.5::float8 - 1::float8", "1.5"),
    scalar("*(left float4|float8, right float4|float8) -> widest", |a, call| {
        multiply(a.float(0)?, a.float(1)?, call.ty)
    })
    .about("Multiplies.")
    .example("2.5::float8 * 3::float8", "7.5"),
    scalar("/(left float4|float8, right float4|float8) -> widest", |a, call| divide(a.float(0)?, a.float(1)?, call.ty))
        .about("Divides.")
        .example("1::real / 3::real", "0.33333334"),
    scalar("-(value float4|float8) -> first", |a, call| narrow(-a.float(0)?, call.ty, true, true))
        .about("Negates.")
        .example("-(2.5::float8)", "-2.5"),
    scalar("abs|@(value float4|float8) -> first", |a, call| narrow(a.float(0)?.abs(), call.ty, true, true))
        .about("The absolute value.")
        .example("abs(-2.5::float8)", "2.5"),
    scalar("sign(value float8) -> float8", |a, _| {
        Ok(a.float(0)?.partial_cmp(&0.0).map_or(0.0, |order| f64::from(order as i8)).into())
    })
    .about("-1, 0 or 1.")
    .example("sign(-8.4::float8)", "-1"),
    scalar("round(value float8) -> float8", |a, _| Ok(a.float(0)?.round_ties_even().into()))
        .about("Rounds to the nearest integer, halves to even.")
        .example("round(2.5::float8)", "2"),
    scalar("trunc(value float8) -> float8", |a, _| Ok(a.float(0)?.trunc().into()))
        .about("Rounds towards zero.")
        .example("trunc(-2.8::float8)", "-2"),
    scalar("ceil|ceiling(value float8) -> float8", |a, _| Ok(a.float(0)?.ceil().into()))
        .about("Rounds up.")
        .example("ceil(2.1::float8)", "3"),
    scalar("floor(value float8) -> float8", |a, _| Ok(a.float(0)?.floor().into()))
        .about("Rounds down.")
        .example("floor(-2.1::float8)", "-3"),
    scalar("power|pow|^(base float8, exponent float8) -> float8", power)
        .about("Raises to a power.")
        .example("power(2, 10)", "1024"),
    scalar("sqrt(value float8) -> float8", square_root)
        .about("The square root.")
        .example("sqrt(2)", "1.4142135623730951"),
    scalar("|/(value float8) -> float8", square_root).about("The square root.").example("|/ 25", "5"),
    scalar("cbrt(value float8) -> float8", cube_root).about("The cube root.").example("cbrt(64)", "4"),
    scalar("||/(value float8) -> float8", cube_root).about("The cube root.").example("||/ 64", "4"),
    scalar("exp(value float8) -> float8", |a, _| {
        let value = a.float(0)?;
        narrow(value.exp(), Type::Float8, value.is_infinite(), value.is_infinite())
    })
    .about("Raises e to a power.")
    .example("exp(1)", "2.718281828459045"),
    scalar("ln(value float8) -> float8", |a, _| Ok(positive(a.float(0)?)?.ln().into()))
        .about("The natural logarithm.")
        .example("ln(2)", "0.6931471805599453"),
    scalar("log|log10(value float8) -> float8", |a, _| Ok(positive(a.float(0)?)?.log10().into()))
        .about("The logarithm to base 10.")
        .example("log(1000)", "3"),
    scalar("width_bucket(value float8, low float8, high float8, count int4) -> int4", width_bucket)
        .about("Which of a number of equal buckets holds a value; 0 and count + 1 lie outside the bounds.")
        .example("width_bucket(5.35::float8, 0, 10, 5)", "3"),
    scalar("setseed(seed float8) -> void", |a, call| match a.float(0)? {
        seed @ -1.0..=1.0 => call.context.seed_random(seed.to_bits()).map(|()| "".into()),
        seed => Err(error!(INVALID_PARAMETER_VALUE, "setseed parameter {seed} is out of allowed range [-1,1]")),
    })
    .volatile()
    .about("Makes the values that random() gives this connection repeatable.")
    .example("random() < 1 FROM setseed(0.5)", "t"),
    scalar("random() -> float8", |_, call| Ok(call.context.random().into()))
        .volatile()
        .about("A random number, at least 0 and below 1.")
        .example("random() < 1", "t"),
];

/// Makes a value of type `ty`. A result that is infinite or zero with no such operand to explain it is an error.
#[inline]
pub fn narrow(result: f64, ty: Type, may_be_infinite: bool, may_be_zero: bool) -> Result<Value> {
    let result = if ty == Type::Float4 { f64::from(result as f32) } else { result };
    if result.is_infinite() && !may_be_infinite {
        return Err(ty.out_of_range());
    }
    if result == 0.0 && !may_be_zero {
        return Err(error!(NUMERIC_VALUE_OUT_OF_RANGE, "value out of range: underflow"));
    }
    Ok(if ty == Type::Float4 { Value::Float4(result as f32) } else { Value::Float8(result) })
}

pub fn add(left: f64, right: f64, ty: Type) -> Result<Value> {
    narrow(left + right, ty, left.is_infinite() || right.is_infinite(), true)
}

pub fn multiply(left: f64, right: f64, ty: Type) -> Result<Value> {
    narrow(left * right, ty, left.is_infinite() || right.is_infinite(), left == 0.0 || right == 0.0)
}

pub fn divide(left: f64, right: f64, ty: Type) -> Result<Value> {
    if right == 0.0 && !left.is_nan() {
        return Err(division_by_zero());
    }
    narrow(left / right, ty, left.is_infinite(), left == 0.0 || right.is_infinite())
}

fn power(a: &[Value], _: &Call) -> Result<Value> {
    let (base, exponent) = (a.float(0)?, a.float(1)?);
    if base == 0.0 && exponent < 0.0 {
        return Err(error!(INVALID_ARGUMENT_FOR_POWER_FUNCTION, "zero raised to a negative power is undefined"));
    }
    if base < 0.0 && exponent.is_finite() && exponent.floor() != exponent {
        let message = "a negative number raised to a non-integer power yields a complex result";
        return Err(error!(INVALID_ARGUMENT_FOR_POWER_FUNCTION, "{message}"));
    }
    let infinite = base.is_infinite() || exponent.is_infinite();
    narrow(base.powf(exponent), Type::Float8, infinite, infinite || base == 0.0)
}

fn square_root(a: &[Value], _: &Call) -> Result<Value> {
    if a.float(0)? < 0.0 {
        return Err(error!(INVALID_ARGUMENT_FOR_POWER_FUNCTION, "cannot take square root of a negative number"));
    }
    Ok(a.float(0)?.sqrt().into())
}

fn cube_root(a: &[Value], _: &Call) -> Result<Value> {
    Ok(a.float(0)?.cbrt().into())
}

fn positive(value: f64) -> Result<f64> {
    if value <= 0.0 {
        let what = if value == 0.0 { "zero" } else { "a negative number" };
        return Err(error!(INVALID_ARGUMENT_FOR_LOG, "cannot take logarithm of {what}"));
    }
    Ok(value)
}

fn width_bucket(a: &[Value], _: &Call) -> Result<Value> {
    let (value, low, high) = (a.float(0)?, a.float(1)?, a.float(2)?);
    // Halves, so that no difference overflows.
    let share = |count: i64| Ok((count as f64 * ((value / 2.0 - low / 2.0) / (high / 2.0 - low / 2.0))) as i64);
    bucket(a, [value, low, high].iter().any(|float| float.is_nan()), low.is_finite() && high.is_finite(), share)
}

/// `width_bucket` for any type of number. `share` is the count times how far the value is from low to high.
pub fn bucket(a: &[Value], any_nan: bool, finite: bool, share: impl Fn(i64) -> Result<i64>) -> Result<Value> {
    let (value, low, high, count) = (a.value(0)?, a.value(1)?, a.value(2)?, a.int(3)?);
    let fault = match low.cmp(high) {
        _ if count <= 0 => "count must be greater than zero",
        _ if any_nan => "operand, lower bound, and upper bound cannot be NaN",
        _ if !finite => "lower and upper bounds must be finite",
        Ordering::Equal => "lower bound cannot equal upper bound",
        direction if value.cmp(low) == direction => return Ok(Value::Int(0)),
        direction if value.cmp(high) != direction => return Ok(Type::Int4.check_int(count + 1)?.into()),
        _ => return Ok((share(count)? + 1).min(count).into()),
    };
    Err(error!(INVALID_ARGUMENT_FOR_WIDTH_BUCKET_FUNCTION, "{fault}"))
}
