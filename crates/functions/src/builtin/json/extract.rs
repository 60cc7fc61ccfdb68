//! Taking one part out of a JSON value, and asking what a value is.

use weir_types::json::Kind;
use weir_types::{Result, Type, Value};

use super::document::{Document, index_of};
use super::invalid;
use crate::{Arguments, Call, Definition, scalar};

pub const FUNCTIONS: &[Definition] = &[
    scalar("->(document json|jsonb, key text|int4) -> first", part)
        .about("An object's member, or an array's element. Elements count from 0, or from -1 at the end.")
        .example(r#"'{"a": [1, 2]}'::jsonb -> 'a' -> -1"#, "2"),
    scalar("->>(document json|jsonb, key text|int4) -> text", part)
        .about("An object's member, or an array's element, as text.")
        .example(r#"'{"a": "x"}'::json ->> 'a'"#, "x"),
    scalar("#>(document json|jsonb, path text[]) -> first", |a, call| follow(a, a.array(1)?, call))
        .about("The part at a path of keys and indexes.")
        .example(r#"'{"a": [1, "x"]}'::jsonb #> '{a,1}'"#, r#""x""#),
    scalar("#>>(document json|jsonb, path text[]) -> text", |a, call| follow(a, a.array(1)?, call))
        .about("The part at a path of keys and indexes, as text.")
        .example(r#"'{"a": [1, "x"]}'::jsonb #>> '{a,1}'"#, "x"),
    scalar("jsonb_subscript(document jsonb, path text[]) -> jsonb", |a, call| follow(a, a.array(1)?, call))
        .about("What a value's subscripts read, as in document['a'][0].")
        .example(r#"('{"a": [7]}'::jsonb)['a'][0]"#, "7"),
    scalar("json_extract_path(from_json json, path_elems text...) -> json", follow_arguments)
        .about("The part at a path of keys and indexes.")
        .example(r#"json_extract_path('{"a": [1, 2]}', 'a', '0')"#, "1"),
    scalar("jsonb_extract_path(from_json jsonb, path_elems text...) -> jsonb", follow_arguments)
        .about("The part at a path of keys and indexes.")
        .example(r#"jsonb_extract_path('{"a": [1, 2]}', 'a', '0')"#, "1"),
    scalar("json_extract_path_text(from_json json, path_elems text...) -> text", follow_arguments)
        .about("The part at a path of keys and indexes, as text.")
        .example(r#"json_extract_path_text('{"a": ["x"]}', 'a', '0')"#, "x"),
    scalar("jsonb_extract_path_text(from_json jsonb, path_elems text...) -> text", follow_arguments)
        .about("The part at a path of keys and indexes, as text.")
        .example(r#"jsonb_extract_path_text('{"a": ["x"]}', 'a', '0')"#, "x"),
    scalar("json_typeof(document json) -> text", kind)
        .about("The kind of a value: object, array, string, number, boolean or null.")
        .example("json_typeof('-1.5')", "number"),
    scalar("jsonb_typeof(document jsonb) -> text", kind)
        .about("The kind of a value: object, array, string, number, boolean or null.")
        .example("jsonb_typeof('[]')", "array"),
    scalar("json_array_length(document json) -> int4", length)
        .about("The number of an array's elements.")
        .example("json_array_length('[1, [2, 3]]')", "2"),
    scalar("jsonb_array_length(document jsonb) -> int4", length)
        .about("The number of an array's elements.")
        .example("jsonb_array_length('[1, [2, 3]]')", "2"),
    scalar("jsonb_pretty(document jsonb) -> text", |a, call| {
        let root = a.jsonb(0)?.root();
        call.reserve(root.text_bound(true)).map(|_| root.pretty().into())
    })
    .about("The value's text, indented, with a line for each element and member.")
    .example("jsonb_pretty('[1]')", "[\n    1\n]"),
];

fn part(a: &[Value], call: &Call) -> Result<Value> {
    let document = Document::at(a, 0)?.decodable()?;
    let found = match a.value(1)? {
        // PostgreSQL keeps a lone jsonb scalar in an array of one element, and here that shows.
        Value::Int(0 | -1) if document.is_binary() && document.kind().is_scalar() => Some(document),
        Value::Int(index) => document.element(*index),
        _ => document.member(a.text(1)?)?,
    };
    found.map_or(Ok(Value::Null), |found| found.result(call.ty == Type::Text, call))
}

fn follow_arguments(a: &[Value], call: &Call) -> Result<Value> {
    follow(a, a.get(1..).unwrap_or_default(), call)
}

fn follow(a: &[Value], path: &[Value], call: &Call) -> Result<Value> {
    let mut document = Document::at(a, 0)?.decodable()?;
    for step in path {
        call.context.interrupt().check()?;
        let found = match step.as_str() {
            Some(step) if document.kind() == Kind::Array => index_of(step).and_then(|index| document.element(index)),
            Some(key) => document.member(key)?,
            None => None,
        };
        let Some(found) = found else { return Ok(Value::Null) };
        document = found;
    }
    document.result(call.ty == Type::Text, call)
}

fn kind(a: &[Value], _: &Call) -> Result<Value> {
    Ok(Document::at(a, 0)?.kind().name().into())
}

fn length(a: &[Value], _: &Call) -> Result<Value> {
    let document = Document::at(a, 0)?;
    match document.kind() {
        Kind::Array => Ok((document.length() as i64).into()),
        Kind::Object => Err(invalid("cannot get array length of a non-array")),
        _ => Err(invalid("cannot get array length of a scalar")),
    }
}
