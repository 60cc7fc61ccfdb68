//! Seeded random columns. How wild their values are decides which kernels the engine picks for them.

use fastrand::Rng;
use weir_types::{Date, Digits, Interval, Locale, MICROS_PER_DAY, Numeric, Timestamp, Type, Value};

pub const MONEY: Type = Type::Numeric(Some(Digits { precision: 15, scale: 2 }));
pub const RATE: Type = Type::Numeric(Some(Digits { precision: 18, scale: 6 }));
pub const WIDE: Type = Type::Numeric(Some(Digits { precision: 36, scale: 3 }));

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Range {
    /// A few values around zero, so that many are equal.
    Small,
    /// Any ordinary value of the type.
    Large,
    /// With its limits, NaN and the infinities.
    Extreme,
}

impl Range {
    pub fn random(rng: &mut Rng) -> Range {
        [Range::Small, Range::Small, Range::Large, Range::Extreme][rng.usize(..4)]
    }
}

pub fn value(rng: &mut Rng, ty: Type, range: Range) -> Value {
    let extreme = range == Range::Extreme && rng.bool();
    let mut integer = |limit: i128| match range {
        _ if extreme => [-limit, limit, limit - 1, -1, 0][rng.usize(..5)],
        Range::Large => rng.i128(-limit..=limit) >> rng.u32(..=limit.ilog2()),
        _ => rng.i128(-6..=6),
    };
    let value = match ty {
        Type::Int2 => Value::Int(integer(i16::MAX.into()) as i64 - i64::from(extreme)),
        Type::Int4 => Value::Int(integer(i32::MAX.into()) as i64 - i64::from(extreme)),
        Type::Int8 => Value::Int(integer(i64::MAX.into()) as i64 - i64::from(extreme)),
        Type::Numeric(digits) => {
            let Digits { precision, scale } = digits.unwrap_or(Digits { precision: 20, scale: 0 });
            let mantissa = integer(10i128.pow(precision.into()) - 1) * if range == Range::Small { 25 } else { 1 };
            let scale = if digits.is_some() { scale as u16 } else { rng.u16(..4) };
            if extreme && rng.u8(..8) == 0 { Numeric::NAN } else { Numeric::new(mantissa, scale) }.into()
        }
        Type::Float4 | Type::Float8 => {
            let plain = integer(1 << 60) as f64 / 4.0;
            let specials = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -0.0, f64::MAX, 5e-324];
            let float = if extreme { specials[rng.usize(..specials.len())] } else { plain };
            if ty == Type::Float4 { Value::Float4(float as f32) } else { Value::Float8(float) }
        }
        Type::Date if extreme => {
            Value::parse(if rng.bool() { "infinity" } else { "0044-03-15 BC" }, ty, &Locale::default()).unwrap()
        }
        Type::Date => Date(integer(700_000) as i32).into(),
        Type::Timestamp(_) | Type::TimestampTz(_) if extreme => {
            Value::parse("-infinity", ty, &Locale::default()).unwrap()
        }
        Type::Timestamp(_) | Type::TimestampTz(_) => {
            let midnight = integer(700_000) as i64 * MICROS_PER_DAY;
            let at = Timestamp(midnight + if rng.bool() { 0 } else { rng.i64(0..MICROS_PER_DAY) });
            if ty == Type::TIMESTAMP { Value::Timestamp(at) } else { Value::TimestampTz(at) }
        }
        Type::INTERVAL => Interval::new(rng.i32(0..2), rng.i32(0..2) * 30, rng.i64(0..2) * MICROS_PER_DAY).into(),
        Type::Bool => rng.bool().into(),
        _ => {
            let pieces = ["a", "b", " ", "é", "%", "a longer piece"];
            let text: String = (0..rng.usize(..4)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
            if matches!(ty, Type::Char(_)) { Value::Char(text.into()) } else { text.into() }
        }
    };
    value.fit(ty, true).unwrap()
}
