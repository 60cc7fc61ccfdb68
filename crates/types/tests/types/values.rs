//! Seeded sources of values, crowded around the edges of each type and around values that are equal.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use weir_types::{
    Array, Date, Digits, Dimension, Field, Form, Interval, Locale, MICROS_PER_DAY, Named, Numeric, Ranges, Span,
    Subtype, Time, TimeTz, Timestamp, Type, TypeLabel, Uuid, Value,
};

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(15), failure_persistence: None, ..Config::default() }
}

pub fn any_type() -> impl Strategy<Value = Type> {
    let decimal = |precision, scale| Type::Numeric(Some(Digits { precision, scale }));
    let mut types: Vec<Type> =
        Type::all().filter(|ty| ![Type::Unknown, Type::Void, Type::RECORD].contains(ty)).collect();
    types.retain(|ty| !matches!(ty, Type::Internal(_)) || *ty == Type::XID);
    let define = |oid, form| Type::define(Some(TypeLabel { oid, schema: "s".into(), name: "t".into() }), form).unwrap();
    let mood = define(20_000, Form::Enum(vec![(5, "z z".into()), (300, "a".into())]));
    let fields = [Type::Text, mood, Type::NUMERIC.array()].map(|ty| Field { name: "f".into(), ty });
    types.extend([mood, define(20_001, Form::Row(Some(fields.into())))]);
    types.extend([decimal(18, 2), decimal(38, 10), decimal(50, 3), decimal(5, -2), decimal(2, 4)]);
    types.extend([Type::Varchar(Some(3)), Type::Char(Some(3)), Type::Char(Some(70)), Type::Timestamp(Some(2))]);
    (select(types), 0..5).prop_map(|(ty, array)| if array == 0 { ty.array() } else { ty })
}

/// A type and some values of it.
pub fn column() -> impl Strategy<Value = (Type, Vec<Value>)> {
    any_type().prop_flat_map(|ty| (Just(ty), prop::collection::vec(value(ty), 12)))
}

pub fn numeric() -> impl Strategy<Value = Numeric> {
    prop_oneof![
        8 => finite_numeric(),
        1 => select(vec![Numeric::NAN, Numeric::INFINITY, Numeric::NEG_INFINITY]),
    ]
}

pub fn finite_numeric() -> impl Strategy<Value = Numeric> {
    prop_oneof![
        (-3..3i128, 0..3u32, 0..3u16).prop_map(|(digit, zeros, scale)| Numeric::new(digit * 10i128.pow(zeros), scale)),
        (any::<i128>(), 0..128, 0..45u16).prop_map(|(mantissa, shift, scale)| Numeric::new(mantissa >> shift, scale)),
        (select(vec![i128::MIN, i128::MAX, -1]), 0..2u16).prop_map(|(mantissa, scale)| Numeric::new(mantissa, scale)),
        (-2..3i32, 0..70).prop_map(|(int, scale)| Numeric::from(int).round(scale).unwrap()),
        prop::collection::vec(0..10u8, 1..90).prop_map(|digits| {
            let text: String = digits.iter().map(u8::to_string).collect();
            Numeric::parse(&format!("{}{text}e-{}", ["", "-"][digits.len() % 2], digits[0] * 7)).unwrap()
        }),
    ]
}

fn value(ty: Type) -> BoxedStrategy<Value> {
    let present = match ty {
        Type::Bool => any::<bool>().prop_map(Value::from).boxed(),
        Type::Int2 => int(48).prop_map(Value::from).boxed(),
        Type::Int4 => int(32).prop_map(Value::from).boxed(),
        Type::Int8 => int(0).prop_map(Value::from).boxed(),
        Type::Oid => any::<u32>().prop_map(Value::from).boxed(),
        Type::Float4 => prop::num::f32::ANY.prop_map(Value::from).boxed(),
        Type::Float8 => prop::num::f64::ANY.prop_map(Value::from).boxed(),
        Type::Numeric(_) => numeric().prop_map(Value::from).boxed(),
        Type::Char(_) => text().prop_map(|text| Value::Char(text.into())).boxed(),
        Type::Bytea => prop::collection::vec(select(vec![0, 1, 2, 92, 255]), 0..4)
            .prop_map(|bytes| Value::Bytea(bytes.into()))
            .boxed(),
        Type::Date => date().prop_map(Value::from).boxed(),
        Type::Time(_) => (0..=MICROS_PER_DAY).prop_map(|micros| Time(micros).into()).boxed(),
        Type::Timestamp(_) => timestamp().prop_map(Value::Timestamp).boxed(),
        Type::TimestampTz(_) => timestamp().prop_map(Value::TimestampTz).boxed(),
        Type::TimeTz(_) => (0..=24i64, -2..3)
            .prop_map(|(hour, zone)| TimeTz { time: Time(hour * MICROS_PER_DAY / 24), offset: zone * 3600 }.into())
            .boxed(),
        Type::Uuid => any::<[u8; 16]>().prop_map(|bytes| Uuid(bytes).into()).boxed(),
        Type::Json | Type::Jsonb => {
            json().prop_map(move |text| Value::parse(&text, ty, &Locale::default()).unwrap()).boxed()
        }
        Type::JsonPath => select(vec!["$", "strict $.a[last]", "(-$.a + 1).b ? (!(@ > 1) || (@ * 2).size() == 1)"])
            .prop_map(move |text| Value::parse(text, ty, &Locale::default()).unwrap())
            .boxed(),
        Type::Interval(_) => interval().prop_map(Value::from).boxed(),
        Type::Array(element) => (prop::collection::vec(value(*element), 0..3), 0..2, 1..3usize)
            .prop_map(|(items, lower, depth)| {
                let dimensions = [Dimension { lower, length: items.len() }, Dimension::of(1)];
                Array::new(items, &dimensions[..depth]).unwrap().into()
            })
            .boxed(),
        Type::Int2Vector | Type::OidVector => prop::collection::vec((0..3).prop_map(Value::from), 0..3)
            .prop_map(|items| Array::vector(items).into())
            .boxed(),
        Type::Internal(_) => any::<u32>().prop_map(|number| number.to_string().into()).boxed(),
        Type::Inet | Type::Cidr => {
            spelt(ty, &["10/8", "10.0/16", "10.0.0.1/8", "9.1.2.3", "0.0.0.0/0", "::1", "1::/16"])
        }
        Type::Mac | Type::Mac8 => spelt(ty, &["08002b010203", "08:00:2b:ff:fe:01:02:03", "ff-00-00-00-00-0a"]),
        Type::Bit(_) | Type::VarBit(_) => spelt(ty, &["", "0", "1", "10", "x80", "100000001"]),
        Type::Packed(_) => spelt(ty, &["", "a", "b", "a:1", "a:2,3B", "é b:1A", "a:*", "a & !b", "a <2> (b <-> c:AB)"]),
        Type::Money => int(0).prop_map(Value::Money).boxed(),
        Type::Range(subtype) => span(subtype).prop_map(|span| Ranges::one(span).into()).boxed(),
        Type::Multirange(subtype) => prop::collection::vec(span(subtype), 0..3)
            .prop_map(|spans| Ranges::many(spans.into_iter().flatten().collect()).into())
            .boxed(),
        Type::Letter => any::<u8>().prop_map(Value::letter).boxed(),
        Type::Reg(_) => (0..300u32).prop_map(|oid| Named::bare(oid).into()).boxed(),
        Type::Enum(_) => select(ty.enum_labels()).prop_map(|(rank, label)| Named::new(rank, label).into()).boxed(),
        Type::Record(_) => Vec::from_iter(ty.fields().unwrap().iter().map(|field| value(field.ty)))
            .prop_map(|fields| Value::Record(fields.into()))
            .boxed(),
        _ => text().prop_map(Value::from).boxed(),
    };
    let fitted = present.prop_map(move |value| value.fit(ty, true).unwrap_or_default());
    prop_oneof![1 => Just(Value::Null), 9 => fitted].boxed()
}

/// One of those texts that the type accepts.
fn spelt(ty: Type, texts: &[&str]) -> BoxedStrategy<Value> {
    select(Vec::from_iter(texts.iter().filter_map(|text| Value::parse(text, ty, &Locale::default()).ok()))).boxed()
}

fn span(subtype: Subtype) -> impl Strategy<Value = Option<Span>> {
    let bound = || (value(subtype.ty()), any::<bool>());
    (bound(), bound()).prop_map(move |(lower, upper)| Span::new(lower, upper, subtype).unwrap_or_default())
}

/// Integers of every length, up to 64 bits less `unused`.
fn int(unused: u32) -> impl Strategy<Value = i64> {
    prop_oneof![(any::<i64>(), unused..64).prop_map(|(int, shift)| int >> shift), -260..260i64]
}

fn text() -> impl Strategy<Value = String> {
    let pieces = vec!["a", "b", " ", "\u{1}", "é", "\"", "\\", ",", "null", "longer than what is inline"];
    prop::collection::vec(select(pieces), 0..4).prop_map(|pieces| pieces.concat())
}

fn json() -> impl Strategy<Value = String> {
    let scalars = vec!["null", "true", "false", "1", "1.0", "-1e30", r#""""#, r#""a\u0001""#, r#""b""#];
    select(scalars).prop_map(str::to_owned).prop_recursive(3, 8, 2, |inner| {
        let member =
            (select(vec!["", "b", "aa"]), inner.clone()).prop_map(|(key, value)| format!(r#""{key}": {value}"#));
        prop_oneof![
            prop::collection::vec(inner, 0..3).prop_map(|elements| format!("[{}]", elements.join(","))),
            prop::collection::vec(member, 0..3).prop_map(|members| format!("{{{}}}", members.join(","))),
        ]
    })
}

fn date() -> impl Strategy<Value = Date> {
    int(32)
        .prop_map(|days| Date(0).add_days(days).unwrap_or(if days < 0 { Date::NEG_INFINITY } else { Date::INFINITY }))
}

pub fn timestamp() -> impl Strategy<Value = Timestamp> {
    int(0).prop_map(|micros| {
        Timestamp::checked(micros.into()).unwrap_or(if micros < 0 {
            Timestamp::NEG_INFINITY
        } else {
            Timestamp::INFINITY
        })
    })
}

pub fn interval() -> impl Strategy<Value = Interval> {
    prop_oneof![
        (int(32), int(32), int(0)).prop_map(|(months, days, micros)| Interval::new(months as i32, days as i32, micros)),
        (-1..2, -1..2, -1..2i64).prop_map(|(a, b, c)| Interval::new(a, b * 30, c * 30 * MICROS_PER_DAY)),
    ]
}
