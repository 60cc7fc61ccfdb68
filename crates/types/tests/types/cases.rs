//! Runs the tables in `cases/`, whose results are PostgreSQL 15's unless a file says otherwise.
//!
//! A line `[operation type; zone]` starts a section, and each line in it is `argument | argument => result`. The zone
//! is optional, `␣` stands for a blank at either end of a text, and binary forms are in hexadecimal.

use std::fs;

use weir_types::{Digits, Interval, IntervalField, Locale, Numeric, Result, TimeZone, Type, Value};

#[test]
fn every_case_gives_its_result() {
    let (mut count, mut failures) = (0, Vec::new());
    for entry in fs::read_dir("tests/types/cases").unwrap() {
        let (file, mut header) = (fs::read_to_string(entry.unwrap().path()).unwrap(), "");
        for line in file.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            let Some((arguments, expected)) = line.split_once(" => ") else {
                header = line.trim_matches(['[', ']']);
                continue;
            };
            let found = run(header, &arguments.replace('␣', " "))
                .unwrap_or_else(|error| format!("{}: {}", error.code, error.message));
            count += 1;
            if found != expected.replace('␣', " ") {
                failures.push(format!("[{header}] {line}\n    found {found}"));
            }
        }
    }
    assert!(count > 0 && failures.is_empty(), "{} of {count} cases fail:\n{}", failures.len(), failures.join("\n"));
}

fn run(header: &str, arguments: &str) -> Result<String> {
    let (header, zone) = header.split_once("; ").unwrap_or((header, "UTC"));
    let (operation, ty) = header.split_once(' ').unwrap();
    let (ty, locale) = (named_type(ty), Locale { zone: TimeZone::parse(zone)?, ..Locale::default() });
    let (first, second) = arguments.split_once(" | ").unwrap_or((arguments, ""));
    let value = match operation {
        "read" => Value::parse(first, ty, &locale)?,
        "receive" => Value::from_binary(&unhex(first), ty)?,
        "send" => {
            let (value, mut bytes) = (Value::parse(first, ty, &locale)?, Vec::new());
            value.write_binary(ty, &mut bytes);
            Value::Bytea(bytes.into())
        }
        "cast" => Value::parse(first, ty.base(), &locale)?.fit(ty, true)?,
        "fields" => {
            let (from, to) = second.split_once(" to ").unwrap_or((second, second));
            Interval::parse_fields(first, field(from), field(to))?.into()
        }
        _ => apply(operation, Value::parse(first, ty, &locale)?, second, &locale)?,
    };
    Ok(value.to_text(&locale))
}

fn apply(operation: &str, value: Value, argument: &str, locale: &Locale) -> Result<Value> {
    let interval = || Interval::parse(argument);
    let timestamp = || Value::parse(argument, Type::TIMESTAMP, locale).map(|value| value.as_timestamp().unwrap());
    Ok(match (operation, value) {
        (_, Value::Numeric(number)) => apply_to_numeric(operation, &number, argument)?,
        ("numeric", Value::Float4(float)) => Numeric::from_f32(float).into(),
        ("numeric", Value::Float8(float)) => Numeric::from_f64(float).into(),
        ("+", Value::Date(date)) => date.add_days(argument.parse().unwrap())?.into(),
        ("calendar", Value::Date(date)) => {
            format!("{} {} {} {}", date.weekday(), date.day_of_year(), date.iso_week().1, date.julian_day()).into()
        }
        ("+", Value::Time(time)) => time.plus(interval()?).into(),
        ("-", Value::Time(time)) => time.minus(interval()?).into(),
        ("+", Value::Timestamp(at)) => Value::Timestamp(at.plus(interval()?)?),
        ("-", Value::Timestamp(at)) => at.since(timestamp()?)?.into(),
        ("age", Value::Timestamp(at)) => at.age(timestamp()?)?.into(),
        ("zone", Value::Timestamp(at)) => Value::TimestampTz(TimeZone::lookup(argument)?.to_utc(at)?),
        ("zone", Value::TimestampTz(at)) => Value::Timestamp(TimeZone::lookup(argument)?.to_local(at)?),
        ("+", Value::TimestampTz(at)) => Value::TimestampTz(at.plus_in(interval()?, &locale.zone)?),
        ("-", Value::TimestampTz(at)) => Value::TimestampTz(at.minus_in(interval()?, &locale.zone)?),
        ("+", Value::Interval(span)) => span.plus(interval()?)?.into(),
        ("*", Value::Interval(span)) => span.times(argument.parse().unwrap())?.into(),
        ("/", Value::Interval(span)) => span.divided_by(argument.parse().unwrap())?.into(),
        ("justify_hours", Value::Interval(span)) => span.justify_hours()?.into(),
        ("justify_days", Value::Interval(span)) => span.justify_days()?.into(),
        ("justify_interval", Value::Interval(span)) => span.justify()?.into(),
        (_, value) => panic!("no operation {operation} on {value:?}"),
    })
}

fn apply_to_numeric(operation: &str, number: &Numeric, argument: &str) -> Result<Value> {
    let other = || Numeric::parse(argument);
    let result = match operation {
        "+" => number.add(&other()?),
        "-" => number.sub(&other()?),
        "*" => number.mul(&other()?),
        "/" => number.div(&other()?),
        "%" => number.rem(&other()?),
        "^" => number.power(&other()?),
        "div" => number.div_trunc(&other()?),
        "log" => other()?.log(number),
        "round" => number.round(argument.parse().unwrap()),
        "trunc" => number.trunc(argument.parse().unwrap()),
        "ceil" => number.ceil(),
        "floor" => number.floor(),
        "abs" => Ok(number.abs()),
        "sign" => Ok(number.sign()),
        "trim_scale" => Ok(number.trim_scale()),
        "sqrt" => number.sqrt(),
        "exp" => number.exp(),
        "ln" => number.ln(),
        "int4" => return number.to_int(Type::Int4).map(Value::from),
        "int8" => return number.to_int(Type::Int8).map(Value::from),
        "float4" => return number.to_f32().map(Value::from),
        "float8" => return number.to_f64().map(Value::from),
        _ => panic!("no operation {operation} on numeric"),
    };
    result.map(Value::from)
}

/// A name in `pg_type` with its modifier, such as `numeric(5,2)` or `_int4`.
fn named_type(name: &str) -> Type {
    if let Some(element) = name.strip_prefix('_') {
        return named_type(element).array();
    }
    let mut parts = name.trim_end_matches(')').split(['(', ',']);
    let base = Type::from_catalog_name(parts.next().unwrap()).unwrap();
    match (base, &parts.map(|part| part.parse().unwrap()).collect::<Vec<i16>>()[..]) {
        (_, []) => base,
        (Type::NUMERIC, &[precision, scale]) => Type::Numeric(Some(Digits { precision: precision as u16, scale })),
        (Type::VARCHAR, &[length]) => Type::Varchar(Some(length as u32)),
        (Type::CHAR, &[length]) => Type::Char(Some(length as u32)),
        (_, modifiers) => Type::from_oid(base.oid(), modifiers[0].into()).unwrap(),
    }
}

fn field(name: &str) -> IntervalField {
    use IntervalField::{Day, Hour, Minute, Month, Second, Year};
    let fields = [Year, Month, Day, Hour, Minute, Second];
    fields.into_iter().find(|field| format!("{field:?}").eq_ignore_ascii_case(name)).unwrap()
}

fn unhex(text: &str) -> Vec<u8> {
    Value::parse(text, Type::Bytea, &Locale::default()).unwrap().as_bytes().unwrap().to_vec()
}
