//! However its rows arrive, leave and are merged, an aggregate gives what it gives for the rows that remain.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use weir_functions::{Accumulator, FunctionRef, Kind, Registry};
use weir_types::{Category, Locale, SqlState, Type, Value};

/// Values of each type among which the order of addition, and the choice among equals, cannot show.
fn samples(ty: Type) -> Vec<Value> {
    let texts: &[&str] = match ty {
        Type::Bool => &["t", "f"],
        Type::Int2 | Type::Int4 | Type::Oid => &["0", "1", "7", "32767"],
        Type::Int8 => &["-9223372036854775808", "9223372036854775807", "3"],
        Type::Float4 | Type::Float8 => &["0.5", "-2", "1024.25", "Infinity", "NaN"],
        Type::NUMERIC => &["1.5", "-2.25", "0.000001", "1e40", "7", "NaN", "-Infinity"],
        Type::INTERVAL => &["1 mon", "-3 days", "04:05:06.789"],
        Type::Date | Type::TIMESTAMP | Type::TIMESTAMPTZ => &["2024-02-29", "1999-12-31", "infinity"],
        Type::TIME | Type::TIMETZ => &["00:00", "12:30"],
        Type::Inet => &["10.0.0.1", "10.0.0.0/8", "::1"],
        Type::Money => &["0.01", "-2", "1000"],
        Type::TID => &["(0,1)", "(0,2)", "(7,1)"],
        Type::Bit(_) => &["0011", "0101", "1111"],
        Type::Range(_) | Type::Multirange(_) => return spans(ty),
        Type::Array(_) => &["{1,2}", "{}", "{1,NULL}"],
        _ => &["", "a", "a longer text than fits inline"],
    };
    texts.iter().map(|text| parse(text, ty)).chain([Value::Null]).collect()
}

fn spans(ty: Type) -> Vec<Value> {
    let bounds = if ty.innermost().category() == Category::Number { ["1", "5"] } else { ["2024-01-01", "2024-05-01"] };
    let [low, high] = bounds;
    let texts = [format!("(,{low})"), format!("[{high},)"), format!("[{low},{high}]"), "empty".to_owned()];
    let spelt = |text| if matches!(ty, Type::Multirange(_)) { format!("{{{text}}}") } else { text };
    texts.into_iter().map(|text| parse(&spelt(text), ty)).chain([Value::Null]).collect()
}

fn parse(text: &str, ty: Type) -> Value {
    Value::parse(text, ty, &Locale::default()).unwrap()
}

/// Every aggregate of one argument, with a type that it takes.
fn aggregates() -> Vec<(FunctionRef, Type)> {
    let registry = Registry::builtin();
    let unary = registry.iter().filter(|known| known.kind() == Kind::Aggregate && known.parameters.len() == 1);
    let typed = |function: &FunctionRef| match function.parameters[0].pattern {
        weir_functions::Pattern::Exact(ty) => (function.clone(), ty),
        weir_functions::Pattern::Array => (function.clone(), Type::Int4.array()),
        _ => (function.clone(), Type::Int4),
    };
    unary.map(typed).collect()
}

fn retractable(name: &str, ty: Type) -> Box<dyn Accumulator> {
    Registry::builtin().resolve(name, &[(None, ty)]).unwrap().function.retractable(&[ty]).unwrap()
}

fn fill(mut accumulator: Box<dyn Accumulator>, ty: Type, rows: &[(usize, i64)]) -> Box<dyn Accumulator> {
    let samples = samples(ty);
    for (pick, weight) in rows {
        accumulator.add(&[samples[pick % samples.len()].clone()], *weight).unwrap();
    }
    accumulator
}

fn text(accumulator: &dyn Accumulator) -> String {
    accumulator.finish().unwrap().to_string()
}

/// The plain variance of floats rounds at each step.
fn is_close(found: &Value, expected: &Value) -> bool {
    let floats = found.as_f64().zip(expected.as_f64());
    found.identical(expected) || floats.is_some_and(|(a, b)| (a - b).abs() <= 1e-12 * b.abs())
}

fn rows() -> impl Strategy<Value = Vec<(usize, i64)>> {
    vec((0..100usize, 1..4i64), 0..5)
}

fn seeded() -> Config {
    Config { cases: 40, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn retracted_rows_leave_no_trace(kept in rows(), passing in rows(), retracted_first: bool) {
        let retractions: Vec<_> = passing.iter().map(|(pick, weight)| (*pick, -weight)).collect();
        let mut steps = [&passing[..], &kept, &retractions];
        if retracted_first {
            steps.reverse();
        }
        for (function, ty) in aggregates() {
            let Some(live) = function.retractable(&[ty]) else { continue };
            let mut restored = function.retractable(&[ty]).unwrap();
            restored.merge(&fill(live, ty, &steps[..2].concat()).save()).unwrap();
            let expected = fill(function.accumulator(&[ty]).unwrap(), ty, &kept);
            let restored = fill(restored, ty, steps[2]);
            prop_assert_eq!(text(&*restored), text(&*fill(function.retractable(&[ty]).unwrap(), ty, &kept)));
            let [found, expected] = [restored, expected].map(|done| done.finish().unwrap());
            prop_assert!(is_close(&found, &expected), "{}: {found} for {expected}", function.signature());
        }
    }

    #[test]
    fn merged_parts_equal_the_whole(first in rows(), second in rows()) {
        for (function, ty) in aggregates() {
            let of = |rows: &[(usize, i64)]| fill(function.accumulator(&[ty]).unwrap(), ty, rows);
            let mut merged = of(&first);
            merged.merge(&of(&second).save()).unwrap();
            let [merged, whole] = [merged, of(&[&first[..], &second].concat())].map(|done| done.finish().unwrap());
            prop_assert!(is_close(&merged, &whole), "{}: {merged} for {whole}", function.signature());
        }
    }
}

#[test]
fn live_views_can_keep_the_usual_aggregates() {
    for (function, ty) in aggregates() {
        let usual = ["count", "sum", "avg", "min", "max"].contains(&function.name);
        assert!(!usual || function.retractable(&[ty]).is_some(), "{}", function.signature());
    }
}

#[test]
fn a_huge_float_does_not_swallow_the_small_ones() {
    let mut sum = retractable("sum", Type::Float8);
    for (term, weight) in [(0.1, 1), (1e300, 1), (5e-324, 3), (1e300, -1)] {
        sum.add(&[Value::Float8(term)], weight).unwrap();
    }
    assert_eq!(text(&*sum), "0.1");
    sum.add(&[Value::Float8(0.1)], -1).unwrap();
    assert_eq!(text(&*sum), "1.5e-323");
}

#[test]
fn an_overflow_lasts_only_as_long_as_its_cause() {
    let mut sum = retractable("sum", Type::Float8);
    sum.add(&[Value::Float8(1e308)], 2).unwrap();
    assert_eq!(sum.finish().unwrap_err().code, SqlState::NUMERIC_VALUE_OUT_OF_RANGE);
    sum.add(&[Value::Float8(1e308)], -1).unwrap();
    assert_eq!(text(&*sum), "1e+308");
}

#[test]
fn an_extreme_is_spelled_as_a_value_that_remains() {
    let mut max = retractable("max", Type::NUMERIC);
    for (number, weight) in [("1.0", 1), ("1.00", 1), ("1.0", -1)] {
        max.add(&[parse(number, Type::NUMERIC)], weight).unwrap();
    }
    assert_eq!(text(&*max), "1.00");
}
