//! Functions that write values of any type into a text, and that quote for SQL.

use std::borrow::Cow;

use weir_parser::{quote_identifier, quote_literal};
use weir_types::{Error, Result, Value, error};

use crate::{Arguments, Call, Definition, scalar};

pub const FUNCTIONS: &[Definition] = &[
    scalar("concat(values any...) -> text", |a, call| join(a.iter(), "", call))
        .sees_nulls()
        .zoned()
        .about("Joins the texts of the values that are not null.")
        .example("concat('gate', NULL, 42)", "gate42"),
    scalar("concat_ws(separator text, values any...) -> text", |a, call| {
        a.value(0)?.as_str().map_or(Ok(Value::Null), |separator| join(a[1..].iter(), separator, call))
    })
    .sees_nulls()
    .zoned()
    .about("Joins the texts of the values that are not null, with a separator.")
    .example("concat_ws('-', 'gate', NULL, 42)", "gate-42"),
    scalar("format(template text) -> text", format)
        .about("A template that takes no values.")
        .example("format('100%%')", "100%"),
    scalar("format(template text, values any...) -> text", format)
        .sees_nulls()
        .zoned()
        .about("Fills a template: %s takes a value's text, %I quotes it as a name and %L as a literal.")
        .example("format('DELETE FROM %I WHERE id = %L', 'Calls', 7)", "DELETE FROM \"Calls\" WHERE id = '7'"),
    scalar("parse_ident(str text, strict bool = true) -> text[]", |a, call| {
        call.reserve(a.text(0)?.matches('.').count() * size_of::<Value>())?;
        parse_ident(a.text(0)?, a.bool(1)?)
    })
    .about("The parts of a qualified name, unquoted and folded. Unless strict, anything may follow the name.")
    .example(r#"parse_ident('Shop."Orders"')"#, "{shop,Orders}"),
    scalar("quote_ident(name text) -> text", |a, _| Ok(quote_identifier(a.text(0)?).as_ref().into()))
        .about("Quotes a name for SQL, if it needs it.")
        .example("quote_ident('call log')", "\"call log\""),
    scalar("quote_literal(string text) -> text", |a, _| Ok(quote_literal(a.text(0)?).into()))
        .about("Quotes a string as a literal.")
        .example("quote_literal('O''Hare')", "'O''Hare'"),
    scalar("quote_literal(value anyelement) -> text", |a, call| Ok(literal(a.value(0)?, call).into()))
        .zoned()
        .about("Quotes a value as a string literal.")
        .example("quote_literal(42)", "'42'"),
    scalar("quote_nullable(value text|anyelement) -> text", |a, call| Ok(literal(a.value(0)?, call).into()))
        .sees_nulls()
        .zoned()
        .about("Quotes a value as a string literal, and writes a null as NULL.")
        .example("quote_nullable(NULL)", "NULL"),
];

/// The texts of the values that are not null, with a separator between them.
pub fn join<'a>(values: impl Iterator<Item = &'a Value>, separator: &str, call: &Call) -> Result<Value> {
    let mut joined = String::new();
    for (index, value) in values.filter(|value| !value.is_null()).enumerate() {
        let (separator, text) = (if index == 0 { "" } else { separator }, text_of(value, call));
        call.reserve(joined.len() + separator.len() + text.len())?;
        joined.extend([separator, &text]);
    }
    Ok(joined.into())
}

fn text_of<'a>(value: &'a Value, call: &Call) -> Cow<'a, str> {
    value.as_str().map_or_else(|| value.to_text(call.context.locale()).into(), Cow::Borrowed)
}

fn literal(value: &Value, call: &Call) -> String {
    match value {
        Value::Null => "NULL".to_owned(),
        Value::Bool(truth) => format!("'{truth}'"),
        _ => quote_literal(&text_of(value, call)),
    }
}

fn format(a: &[Value], call: &Call) -> Result<Value> {
    let Some(rest) = a.value(0)?.as_str() else { return Ok(Value::Null) };
    let mut template = Template { rest, values: &a[1..], next: 0 };
    let mut filled = String::new();
    while let Some((plain, rest)) = template.rest.split_once('%') {
        filled.push_str(plain);
        template.rest = rest;
        if template.eat('%') {
            filled.push('%');
        } else {
            template.fill(&mut filled, call)?;
        }
    }
    Ok((filled + template.rest).into())
}

/// What is left of a template for `format`, whose specifiers are `%[position$][-][width]type`.
struct Template<'a> {
    rest: &'a str,
    values: &'a [Value],
    /// The value that a specifier with no position takes.
    next: usize,
}

impl<'a> Template<'a> {
    fn fill(&mut self, filled: &mut String, call: &Call) -> Result<()> {
        let position = self.position()?;
        let mut left_aligned = false;
        while self.eat('-') {
            left_aligned = true;
        }
        let width = self.width(call)?;
        let kind = self.rest.chars().next().ok_or_else(|| bad_specifier("unterminated format() type specifier"))?;
        if !"sIL".contains(kind) {
            return Err(bad_specifier(&format!("unrecognized format() type specifier \"{kind}\"")));
        }
        self.eat(kind);
        let text = match (kind, self.take(position)?) {
            ('I', Value::Null) => {
                return Err(error!(NULL_VALUE_NOT_ALLOWED, "null values cannot be formatted as an SQL identifier"));
            }
            ('I', value) => quote_identifier(&text_of(value, call)).into_owned().into(),
            ('L', Value::Null) => "NULL".into(),
            ('L', value) => quote_literal(&text_of(value, call)).into(),
            (_, value) => text_of(value, call),
        };
        let missing = (width.unsigned_abs() as usize).saturating_sub(text.chars().count());
        call.reserve(filled.len() + text.len() + missing)?;
        let padding = " ".repeat(missing);
        filled.extend(if left_aligned || width < 0 { [&*text, &*padding] } else { [&*padding, &*text] });
        Ok(())
    }

    /// Digits, or a `*` that takes the width from a value.
    fn width(&mut self, call: &Call) -> Result<i64> {
        if !self.eat('*') {
            return Ok(self.number()?.unwrap_or(0).into());
        }
        let position = self.position()?;
        if self.rest.starts_with(|c: char| c.is_ascii_digit()) {
            return Err(error!(INVALID_PARAMETER_VALUE, "width argument position must be ended by \"$\""));
        }
        match self.take(position)? {
            Value::Null => Ok(0),
            value => [Value::parse(&text_of(value, call), weir_types::Type::Int4, call.context.locale())?].int(0),
        }
    }

    /// The index that `n$` stands for, if that comes next.
    fn position(&mut self) -> Result<Option<usize>> {
        let start = self.rest;
        match self.number()? {
            Some(0) if self.eat('$') => {
                Err(error!(INVALID_PARAMETER_VALUE, "format specifies argument 0, but arguments are numbered from 1"))
            }
            Some(position) if self.eat('$') => Ok(Some(position as usize - 1)),
            _ => {
                self.rest = start;
                Ok(None)
            }
        }
    }

    fn number(&mut self) -> Result<Option<i32>> {
        let (digits, rest) = self.rest.split_at(self.rest.bytes().take_while(u8::is_ascii_digit).count());
        self.rest = rest;
        let parse = || digits.parse().map_err(|_| error!(NUMERIC_VALUE_OUT_OF_RANGE, "number is out of range"));
        (!digits.is_empty()).then(parse).transpose()
    }

    fn take(&mut self, position: Option<usize>) -> Result<&'a Value> {
        let index = position.unwrap_or(self.next);
        self.next = index + 1;
        self.values.get(index).ok_or_else(|| error!(INVALID_PARAMETER_VALUE, "too few arguments for format()"))
    }

    fn eat(&mut self, wanted: char) -> bool {
        self.rest.strip_prefix(wanted).map(|rest| self.rest = rest).is_some()
    }
}

fn bad_specifier(message: &str) -> Error {
    error!(INVALID_PARAMETER_VALUE, "{message}").with_hint("For a single \"%\" use \"%%\".")
}

fn parse_ident(name: &str, strict: bool) -> Result<Value> {
    let invalid = || error!(INVALID_PARAMETER_VALUE, "string is not a valid identifier: \"{name}\"");
    let starts = |c: char| c.is_ascii_alphabetic() || c == '_' || !c.is_ascii();
    let (mut parts, mut rest) = (Vec::new(), name.trim_ascii_start());
    loop {
        let mut part = String::new();
        if rest.starts_with(starts) {
            let end = rest.find(|c: char| !starts(c) && !c.is_ascii_digit() && c != '$').unwrap_or(rest.len());
            (part, rest) = (rest[..end].to_ascii_lowercase(), &rest[end..]);
        } else {
            while let Some(quoted) = rest.strip_prefix('"') {
                let (text, after) = quoted.split_once('"').ok_or_else(invalid)?;
                part.extend([text, if after.starts_with('"') { "\"" } else { "" }]);
                rest = after;
            }
        }
        if part.is_empty() {
            return Err(invalid());
        }
        parts.push(Value::from(part));
        match rest.trim_ascii_start().strip_prefix('.') {
            Some(after) => rest = after.trim_ascii_start(),
            None if strict && !rest.trim_ascii().is_empty() => return Err(invalid()),
            None => return Ok(parts.into()),
        }
    }
}
