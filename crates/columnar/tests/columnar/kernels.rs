//! Each family of kernels, on values that are small, large and at their limits.

use weir_plan::{Column, ColumnId, Comparison, Expr};
use weir_types::{Digits, Type, Value};

use crate::expressions::{Sample, call, cast, check, operator, text};
use crate::values::{MONEY, RATE, WIDE};

const INTEGERS: &[Type] = &[Type::Int2, Type::Int4, Type::Int8];
const EXACT: &[Type] = &[Type::Int2, Type::Int4, Type::Int8, MONEY, MONEY, RATE, WIDE, Type::NUMERIC];
const FLOATS: &[Type] = &[Type::Float4, Type::Float8, Type::Float8];
const MOMENTS: &[Type] = &[Type::Date, Type::TIMESTAMP, Type::TIMESTAMPTZ];
const PADDED: &[Type] = &[Type::Char(Some(3)), Type::Char(Some(20)), Type::CHAR];
const TEXTS: &[Type] = &[Type::Text, Type::Varchar(Some(15)), Type::Char(Some(3))];

/// The types that can meet, each with the one that they meet in.
const FAMILIES: &[(&[Type], Type)] = &[
    (INTEGERS, Type::Int8),
    (EXACT, Type::NUMERIC),
    (&[MONEY], MONEY),
    (FLOATS, Type::Float8),
    (&[Type::Date], Type::Date),
    (MOMENTS, Type::TIMESTAMP),
    (MOMENTS, Type::TIMESTAMPTZ),
    (PADDED, Type::CHAR),
    (TEXTS, Type::Text),
    (&[Type::Bool], Type::Bool),
    (&[Type::INTERVAL], Type::INTERVAL),
];

fn arithmetic(sample: &mut Sample, types: &[Type], symbols: &[&str], depth: u32) -> Expr {
    if depth == 0 {
        return sample.one_of(types);
    }
    let left = (sample.rng.u8(..10) > 0).then(|| arithmetic(sample, types, symbols, depth - 1));
    let (symbol, depth) = (if left.is_some() { sample.pick(symbols) } else { "-" }, sample.rng.u32(..depth));
    operator(symbol, left, arithmetic(sample, types, symbols, depth))
}

fn comparison(sample: &mut Sample) -> Expr {
    use Comparison::{Equal, Greater, GreaterOrEqual, Less, LessOrEqual, NotEqual, Same};
    let op = sample.pick(&[Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual, Same]);
    let (types, common) = sample.pick(FAMILIES);
    Expr::compare(op, cast(sample.one_of(types), common), cast(sample.one_of(types), common))
}

/// Fails for some rows, which shows whether it was evaluated for them.
fn quotient(sample: &mut Sample) -> Expr {
    operator("/", Some(sample.column(Type::Int4)), sample.column(Type::Int4))
}

fn condition(sample: &mut Sample, depth: u32) -> Expr {
    let terms = |sample: &mut Sample| (0..3).map(|_| condition(sample, depth - 1)).collect();
    match depth {
        0 if sample.rng.u8(..4) == 0 => Expr::compare(Comparison::Less, quotient(sample), sample.operand(Type::Int4)),
        0 => sample.operand(Type::Bool),
        1 => Expr::And(terms(sample)),
        _ => Expr::Or(terms(sample)),
    }
}

#[test]
fn integer_arithmetic_overflows_alike() {
    check(400, |sample| arithmetic(sample, INTEGERS, &["+", "-", "*", "/", "%"], 2));
}

#[test]
fn decimal_arithmetic_keeps_scale_and_nan() {
    check(400, |sample| arithmetic(sample, EXACT, &["+", "-", "*", "*", "/"], 2));
}

#[test]
fn float_arithmetic_overflows_and_underflows_alike() {
    check(200, |sample| arithmetic(sample, FLOATS, &["+", "-", "*", "/"], 2));
}

#[test]
fn date_arithmetic() {
    check(150, |sample| {
        let (symbol, right) = sample.pick(&[("+", Type::Int4), ("-", Type::Int4), ("-", Type::Date)]);
        operator(symbol, Some(sample.operand(Type::Date)), sample.operand(right))
    });
}

#[test]
fn comparisons() {
    check(1200, comparison);
}

#[test]
fn lists() {
    check(600, |sample| {
        let (types, common) = sample.pick(FAMILIES);
        let (input, varying) = (cast(sample.one_of(types), common), sample.rng.u8(..4) == 0);
        let list = (0..4).map(|_| {
            let ty = sample.pick(types);
            cast(if varying { sample.operand(ty) } else { sample.constant(ty) }, common)
        });
        Expr::InList { input: Box::new(input), list: list.collect() }
    });
}

#[test]
fn casts() {
    let narrow = Type::Numeric(Some(Digits { precision: 4, scale: 1 }));
    let numbers = [EXACT, FLOATS, &[narrow]].concat();
    let strings = [PADDED, TEXTS].concat();
    check(900, |sample| {
        let types = sample.pick(&[&numbers, &numbers, MOMENTS, &strings]);
        cast(cast(sample.one_of(types), sample.pick(types)), sample.pick(types))
    });
}

#[test]
fn rounding() {
    check(200, |sample| {
        let digits = sample.rng.bool().then(|| Expr::constant(sample.rng.i32(-2..8).into(), Type::Int4));
        call("round", [cast(sample.one_of(EXACT), Type::NUMERIC)].into_iter().chain(digits).collect())
    });
}

#[test]
fn calendar_fields() {
    check(400, |sample| {
        let unit = sample.pick(&["year", "quarter", "Month", "week", "day", "dow", "doy", "hour", "minute", "second"]);
        call(sample.pick(&["extract", "date_trunc"]), vec![text(unit), sample.one_of(MOMENTS)])
    });
}

#[test]
fn like_sees_padding() {
    check(400, |sample| {
        let pattern: String = (0..sample.rng.u8(1..5)).map(|_| sample.pick(&["%", "%", "a", "b", " ", "_"])).collect();
        let types = sample.pick(&[PADDED, TEXTS]);
        operator(sample.pick(&["~~", "!~~"]), Some(sample.one_of(types)), text(&pattern))
    });
}

#[test]
fn pieces_of_text_count_characters() {
    check(150, |sample| {
        let (name, counts) = sample.pick(&[("left", 1), ("right", 1), ("substr", 1), ("substring", 2), ("substr", 2)]);
        let text = operator("||", Some(text("añ€")), cast(sample.one_of(TEXTS), Type::Text));
        let counts =
            (0..counts).map(|_| Expr::constant(sample.pick(&[-1, 0, 1, 2, 3, 5, 14, i32::MAX]).into(), Type::Int4));
        call(name, [text].into_iter().chain(counts).collect())
    });
}

#[test]
fn connectives_are_lazy_and_three_valued() {
    check(200, |sample| {
        let depth = sample.rng.u32(1..3);
        let condition = condition(sample, depth);
        if sample.rng.bool() { condition.negated() } else { Expr::IsNull(Box::new(condition)) }
    });
}

#[test]
fn case_and_coalesce_are_lazy_and_keep_each_result_as_it_is() {
    check(500, |sample| {
        let (types, ty) = sample.pick(FAMILIES);
        let result = |sample: &mut Sample| {
            cast(
                if types.contains(&Type::Int4) && sample.rng.bool() { quotient(sample) } else { sample.one_of(types) },
                ty,
            )
        };
        if sample.rng.bool() {
            return Expr::Coalesce((0..3).map(|_| result(sample)).collect(), ty);
        }
        let branches = (0..2).map(|_| (condition(sample, 0), result(sample))).collect();
        Expr::Case { branches, otherwise: Box::new(result(sample)), ty }
    });
}

#[test]
fn a_shared_value_and_an_array_of_members() {
    check(100, |sample| {
        let [shared, element] = [100, 101].map(|id| Column { id: ColumnId(id), ty: Type::Int4 });
        let members = (0..sample.rng.u8(..4)).filter_map(|_| sample.constant(Type::Int4).as_constant().cloned());
        let array = Box::new(Expr::constant(members.collect::<Vec<Value>>().into(), Type::Int4.array()));
        let test = Box::new(Expr::compare(Comparison::Equal, shared.into(), element.into()));
        let body = Expr::Or(vec![Expr::AnyElement { element, array, test }, Expr::IsNull(Box::new(shared.into()))]);
        Expr::Let { column: shared, value: Box::new(quotient(sample)), body: Box::new(body) }
    });
}
