//! Trigonometric functions in degrees.
//!
//! Each brings its angle into the first quadrant, and scales the result of the function in radians by what that gives at
//! 30, 45 or 60 degrees. So the results that should be round are exactly so.

use weir_types::{Result, Value};

use super::trigonometry::within;
use crate::{Arguments, Definition, scalar};

pub const FUNCTIONS: &[Definition] = &[
    scalar("sind(angle float8) -> float8", |a, _| within(a, f64::MAX, sine))
        .about("The sine of an angle in degrees.")
        .example("sind(30)", "0.5"),
    scalar("cosd(angle float8) -> float8", |a, _| within(a, f64::MAX, cosine))
        .about("The cosine of an angle in degrees.")
        .example("cosd(120)", "-0.5"),
    scalar("tand(angle float8) -> float8", |a, _| within(a, f64::MAX, |angle| ratio(angle, false)))
        .about("The tangent of an angle in degrees.")
        .example("tand(45)", "1"),
    scalar("cotd(angle float8) -> float8", |a, _| within(a, f64::MAX, |angle| ratio(angle, true)))
        .about("The cotangent of an angle in degrees.")
        .example("cotd(45)", "1"),
    scalar("asind(value float8) -> float8", |a, _| within(a, 1.0, |value| arcsine(value.abs()).copysign(value)))
        .about("The angle with this sine, in degrees.")
        .example("asind(-0.5)", "-30"),
    scalar("acosd(value float8) -> float8", |a, _| within(a, 1.0, arccosine))
        .about("The angle with this cosine, in degrees.")
        .example("acosd(0.5)", "60"),
    scalar("atand(value float8) -> float8", |a, _| by_eighths(a.float(0)?.atan()))
        .about("The angle with this tangent, in degrees.")
        .example("atand(1)", "45"),
    scalar("atan2d(y float8, x float8) -> float8", |a, _| by_eighths(a.float(0)?.atan2(a.float(1)?)))
        .about("The angle of the point (x, y), in degrees.")
        .example("atan2d(1, 0)", "90"),
];

/// The angle in the first quadrant with the same sine and cosine, and the signs that those two then need.
fn fold(angle: f64) -> (f64, f64, f64) {
    let turned = (angle % 360.0).abs();
    let half = turned.min(360.0 - turned);
    let sign = |negative: bool| if negative { -1.0 } else { 1.0 };
    (if half > 90.0 { 180.0 - half } else { half }, sign((angle % 360.0 < 0.0) != (turned > 180.0)), sign(half > 90.0))
}

/// The sine of the first of two angles that add up to 90 degrees.
fn opposite(angle: f64, complement: f64) -> f64 {
    if angle < 30.0 {
        return angle.to_radians().sin() / 30f64.to_radians().sin() / 2.0;
    }
    1.0 - (1.0 - complement.to_radians().cos()) / (1.0 - 60f64.to_radians().cos()) / 2.0
}

fn sine(angle: f64) -> f64 {
    let (angle, sign, _) = fold(angle);
    sign * opposite(angle, 90.0 - angle)
}

fn cosine(angle: f64) -> f64 {
    let (angle, _, sign) = fold(angle);
    sign * opposite(90.0 - angle, angle)
}

/// Adding zero turns minus zero into zero.
fn ratio(angle: f64, inverse: bool) -> f64 {
    (if inverse { cosine(angle) / sine(angle) } else { sine(angle) / cosine(angle) }) + 0.0
}

fn arcsine(value: f64) -> f64 {
    if value <= 0.5 { value.asin() / 0.5f64.asin() * 30.0 } else { 90.0 - arccosine(value) }
}

fn arccosine(value: f64) -> f64 {
    match value {
        ..0.0 => 90.0 + arcsine(-value),
        0.0..=0.5 => 90.0 - arcsine(value),
        _ => value.acos() / 0.5f64.acos() * 60.0,
    }
}

fn by_eighths(radians: f64) -> Result<Value> {
    Ok((radians / 1f64.atan() * 45.0).into())
}
