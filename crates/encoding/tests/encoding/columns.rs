//! Generators of columns, one or more for each encoding.

use arrow_array::ArrayRef;
use fastrand::Rng;
use weir_types::arrow::ColumnBuilder;
use weir_types::{Date, Digits, Interval, Numeric, Time, Timestamp, Type, Value};

/// The encoding that some thousand rows of it get, its type, and the value of a row.
pub type Pattern = (&'static str, Type, fn(&mut Rng, i64) -> Value);

const WORDS: [&str; 8] = ["carefully", "final", "déposits", "sleep", "above", "the", "ironic", "€"];
const NARROW: Type = Type::Numeric(Some(Digits { precision: 15, scale: 2 }));
const WIDE: Type = Type::Numeric(Some(Digits { precision: 38, scale: 4 }));

pub const PATTERNS: [Pattern; 30] = [
    ("constant", Type::Int8, |_, _| i64::MIN.into()),
    ("constant", Type::Char(Some(30)), |_, _| Value::Char(format!("{:30}", "").into())),
    ("packed", Type::Bool, |rng, _| rng.bool().into()),
    ("packed", Type::Int2, |rng, _| rng.i16(..).into()),
    ("packed", Type::Int4, |rng, _| rng.i32(..).into()),
    ("packed", Type::Oid, |rng, _| rng.u32(..).into()),
    ("packed", Type::Int8, |rng, _| rng.i64(..).into()),
    ("packed", Type::Int8, |rng, _| rng.i64(i64::MAX - 5000..).into()),
    ("packed", Type::Date, |rng, _| Date(rng.i32(-1200..1200)).into()),
    ("packed", Type::TIME, |rng, _| Time(rng.i64(0..86_400_000_000)).into()),
    ("packed", Type::Float4, |rng, _| (rng.f32() - 0.5).into()),
    ("packed", Type::Float8, |rng, _| (rng.f64() - 0.5).into()),
    ("packed", WIDE, |rng, _| Numeric::new(rng.i128(-(1 << 120)..1 << 120), 4).into()),
    ("delta", Type::Int8, |_, row| (row + 1).into()),
    ("delta", Type::Int4, |rng, row| (rng.i64(0..9) - 1000 * row).into()),
    ("delta", Type::Int8, |_, row| (i64::MAX - row * (1 << 45)).into()),
    ("delta", Type::TIMESTAMPTZ, |rng, row| Value::TimestampTz(Timestamp(row * 60_000_000 + rng.i64(0..999)))),
    ("runs", Type::Int8, |_, row| (row / 300).wrapping_mul(0x2545_F491_4F6C_DD1D).into()),
    ("runs", Type::TIMESTAMP, |_, row| Value::Timestamp(Timestamp(row / 700 * 86_400_000_000))),
    ("dictionary", NARROW, |rng, _| Numeric::new(rng.i128(1..50) * 100, 2).into()),
    ("dictionary", NARROW, |rng, _| [Numeric::NAN, Numeric::new(-1, 2)][rng.usize(..2)].clone().into()),
    ("dictionary", WIDE, |rng, _| {
        if rng.bool() { Numeric::NAN } else { Numeric::new(rng.i128(-9..9) << 40, 4) }.into()
    }),
    ("dictionary", Type::Float8, |rng, _| [f64::NAN, -0.0, 0.0, f64::INFINITY][rng.usize(..4)].into()),
    ("dictionary", Type::Text, |rng, _| WORDS[rng.usize(..8)].repeat(rng.usize(..4)).into()),
    ("dictionary", Type::Text, |_, row| format!("order number {:06}", row / 10).into()),
    ("dictionary", Type::INTERVAL, |rng, _| Interval::new(1, -2, rng.i64(0..5)).into()),
    ("fsst", Type::Text, |rng, row| (0..row % 20).map(|_| WORDS[rng.usize(..8)]).collect::<Vec<_>>().join(" ").into()),
    ("fsst", Type::Char(Some(40)), |rng, row| {
        Value::Char(format!("{:40}", format!("é {row} {}", rng.char(..'߿'))).into())
    }),
    ("fsst", Type::Text, |rng, row| {
        format!("{row}{}", WORDS[rng.usize(..8)].repeat(if row == 1 { 9000 } else { 1 })).into()
    }),
    ("plain", Type::Bytea, |rng, _| Value::Bytea((0..rng.usize(..60)).map(|_| rng.u8(..)).collect())),
];

pub fn values(rng: &mut Rng, pattern: &Pattern, len: usize, null_share: f64) -> Vec<Value> {
    (0..len as i64).map(|row| if rng.f64() < null_share { Value::Null } else { pattern.2(rng, row) }).collect()
}

pub fn array(ty: Type, values: &[Value]) -> ArrayRef {
    let mut builder = ColumnBuilder::new(ty, values.len());
    values.iter().for_each(|value| builder.push(value));
    builder.finish()
}

/// Each pattern at a few lengths and with a few shares of nulls.
pub fn each_column(longest: usize, mut visit: impl FnMut(&mut Rng, Type, &[Value])) {
    for (seed, pattern) in (0..).zip(&PATTERNS) {
        let mut rng = Rng::with_seed(seed);
        let lens = [1, rng.usize(2..40), rng.usize(40..longest), longest];
        for (len, null_share) in lens.into_iter().zip([0.0, 1.0, 0.0, 0.2]).chain([(rng.usize(2..300), 0.9)]) {
            let values = values(&mut rng, pattern, len, null_share);
            visit(&mut rng, pattern.1, &values);
        }
    }
}
