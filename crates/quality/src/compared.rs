//! SQL's types and values as the matching engine takes them, and its kinds and scores as SQL shows them.

use std::borrow::Cow;
use std::sync::LazyLock;

use weir_matching::{Column, Kind, MOST_COLUMNS, Typed};
use weir_types::{Locale, Result, Type, Value, error};

/// A column of any type. Without a `kind`, the engine infers one.
pub fn compared_column(name: &str, ty: Type, kind: Option<Kind>) -> Column {
    let typed = match ty.plain() {
        Type::Date | Type::Timestamp(_) | Type::TimestampTz(_) => Typed::Date,
        Type::Int2 | Type::Int4 | Type::Int8 | Type::Oid => Typed::Integer,
        Type::Numeric(Some(digits)) if digits.scale <= 0 => Typed::Integer,
        Type::Float4 | Type::Float8 | Type::Numeric(_) | Type::Money => Typed::Real,
        _ => Typed::Text,
    };
    Column { name: name.to_owned(), typed, kind }
}

pub fn check_column_count(count: usize) -> Result<()> {
    if count <= MOST_COLUMNS {
        return Ok(());
    }
    Err(error!(TOO_MANY_COLUMNS, "matching compares at most {MOST_COLUMNS} columns, but is given {count}")
        .with_hint("Choose the columns that say who or what a row is about."))
}

/// Calls `take` with the values as text. No setting of the session changes it: times are in UTC, and dates in ISO form.
pub fn with_texts<'v, T>(values: impl IntoIterator<Item = &'v Value>, take: impl FnOnce(&[Option<&str>]) -> T) -> T {
    let texts = Vec::from_iter(values.into_iter().map(text));
    take(&Vec::from_iter(texts.iter().map(Option::as_deref)))
}

pub fn kind_named(name: &str) -> Result<Kind> {
    Kind::from_name(&name.to_lowercase()).ok_or_else(|| {
        let known = Vec::from_iter(Kind::ALL.iter().map(|kind| kind.name()));
        error!(INVALID_PARAMETER_VALUE, "unrecognized kind of column \"{name}\"").among(name, "kinds", &known)
    })
}

pub fn check_threshold(threshold: f64) -> Result<f64> {
    if threshold > 0.0 && threshold <= 1.0 {
        return Ok(threshold);
    }
    Err(error!(INVALID_PARAMETER_VALUE, "threshold must be above 0 and at most 1, not {threshold}")
        .with_hint("It is the least probability at which two rows count as the same."))
}

/// A `double precision`, without the digits that widening the engine's score would invent.
pub fn score_value(score: f32) -> Value {
    Value::Float8((f64::from(score) * 1e6).round() / 1e6)
}

fn text(value: &Value) -> Option<Cow<'_, str>> {
    static LOCALE: LazyLock<Locale> = LazyLock::new(Locale::default);
    Some(match value {
        Value::Null => return None,
        Value::Text(text) => text.as_str().into(),
        Value::Char(text) => text.as_str().trim_end_matches(' ').into(),
        Value::Money(_) => value.to_text(&LOCALE).replace(['$', ','], "").into(),
        _ => value.to_text(&LOCALE).into(),
    })
}
