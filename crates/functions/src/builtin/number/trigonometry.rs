//! Trigonometric and hyperbolic functions, in radians.

use std::f64::consts::{LN_2, PI};

use weir_types::{Result, Type, Value, error};

use super::float::{divide, multiply, narrow};
use crate::{Arguments, Definition, scalar};

const RADIANS_PER_DEGREE: f64 = PI / 180.0;

pub const FUNCTIONS: &[Definition] = &[
    scalar("pi() -> float8", |_, _| Ok(PI.into())).about("The number π.").example("pi()", "3.141592653589793"),
    scalar("degrees(radians float8) -> float8", |a, _| divide(a.float(0)?, RADIANS_PER_DEGREE, Type::Float8))
        .about("Converts radians to degrees.")
        .example("degrees(pi())", "180"),
    scalar("radians(degrees float8) -> float8", |a, _| multiply(a.float(0)?, RADIANS_PER_DEGREE, Type::Float8))
        .about("Converts degrees to radians.")
        .example("radians(180)", "3.141592653589793"),
    scalar("sin(angle float8) -> float8", |a, _| within(a, f64::MAX, f64::sin))
        .about("The sine.")
        .example("sin(pi() / 2)", "1"),
    scalar("cos(angle float8) -> float8", |a, _| within(a, f64::MAX, f64::cos))
        .about("The cosine.")
        .example("cos(pi())", "-1"),
    scalar("tan(angle float8) -> float8", |a, _| within(a, f64::MAX, f64::tan))
        .about("The tangent.")
        .example("tan(1)::real", "1.5574077"),
    scalar("cot(angle float8) -> float8", |a, _| within(a, f64::MAX, |angle| angle.tan().recip()))
        .about("The cotangent.")
        .example("cot(1)::real", "0.64209265"),
    scalar("asin(value float8) -> float8", |a, _| within(a, 1.0, f64::asin))
        .about("The angle with this sine.")
        .example("asin(1)", "1.5707963267948966"),
    scalar("acos(value float8) -> float8", |a, _| within(a, 1.0, f64::acos))
        .about("The angle with this cosine.")
        .example("acos(1)", "0"),
    scalar("atan(value float8) -> float8", |a, _| Ok(a.float(0)?.atan().into()))
        .about("The angle with this tangent.")
        .example("atan(1)", "0.7853981633974483"),
    scalar("atan2(y float8, x float8) -> float8", |a, _| Ok(a.float(0)?.atan2(a.float(1)?).into()))
        .about("The angle of the point (x, y).")
        .example("atan2(1, 0)", "1.5707963267948966"),
    scalar("sinh(value float8) -> float8", |a, _| Ok(a.float(0)?.sinh().into()))
        .about("The hyperbolic sine.")
        .example("sinh(1)::real", "1.1752012"),
    scalar("cosh(value float8) -> float8", |a, _| narrow(a.float(0)?.cosh(), Type::Float8, true, false))
        .about("The hyperbolic cosine.")
        .example("cosh(0)", "1"),
    scalar("tanh(value float8) -> float8", |a, _| Ok(a.float(0)?.tanh().into()))
        .about("The hyperbolic tangent.")
        .example("tanh(1)::real", "0.7615942"),
    scalar("asinh(value float8) -> float8", |a, _| Ok(asinh(a.float(0)?).into()))
        .about("The inverse hyperbolic sine.")
        .example("asinh(1)::real", "0.8813736"),
    scalar("acosh(value float8) -> float8", |a, _| {
        within(a, if a.float(0)? < 1.0 { -1.0 } else { f64::INFINITY }, acosh)
    })
    .about("The inverse hyperbolic cosine.")
    .example("acosh(1)", "0"),
    scalar("atanh(value float8) -> float8", |a, _| within(a, 1.0, f64::atanh))
        .about("The inverse hyperbolic tangent.")
        .example("atanh(0.5)::real", "0.54930615"),
];

/// Beyond this, adding one to the square changes nothing.
const HUGE: f64 = (1 << 28) as f64;

/// The standard library's overflows, and loses the last digit.
fn asinh(value: f64) -> f64 {
    match value.abs() {
        x if x > HUGE => x.ln() + LN_2,
        x if x > 2.0 => (2.0 * x + 1.0 / ((x * x + 1.0).sqrt() + x)).ln(),
        x => (x + x * x / (1.0 + (1.0 + x * x).sqrt())).ln_1p(),
    }
    .copysign(value)
}

fn acosh(value: f64) -> f64 {
    match (value, value - 1.0) {
        (x, _) if x >= HUGE => x.ln() + LN_2,
        (x, _) if x > 2.0 => (2.0 * x - 1.0 / (x + (x * x - 1.0).sqrt())).ln(),
        (_, above) => (above + (2.0 * above + above * above).sqrt()).ln_1p(),
    }
}

/// Applies a function that is defined from `-limit` to `limit`. NaN passes through.
pub(super) fn within(a: &[Value], limit: f64, function: fn(f64) -> f64) -> Result<Value> {
    if a.float(0)?.abs() > limit {
        return Err(error!(NUMERIC_VALUE_OUT_OF_RANGE, "input is out of range"));
    }
    Ok(function(a.float(0)?).into())
}
