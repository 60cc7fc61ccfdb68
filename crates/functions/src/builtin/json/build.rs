//! Making JSON of SQL values.

use weir_types::{Result, Type, Value, error};

use super::invalid;
use super::writer::{LINE_BREAK, written};
use crate::{Arguments, Call, Definition, scalar};

pub const FUNCTIONS: &[Definition] = &[
    scalar("to_json(value anyelement) -> json", convert)
        .zoned()
        .about("Any value as JSON: an array as an array, a record as an object, and what JSON lacks as a string.")
        .example("to_json(timestamp '2024-02-29 12:00')", r#""2024-02-29T12:00:00""#),
    scalar("to_jsonb(value anyelement) -> jsonb", convert)
        .zoned()
        .about("Any value as jsonb: an array as an array, a record as an object, and what JSON lacks as a string.")
        .example("to_jsonb(ROW(1, 'x'))", r#"{"f1": 1, "f2": "x"}"#),
    scalar("array_to_json(values anyarray, pretty bool = false) -> json", convert)
        .zoned()
        .about("An array as JSON, if pretty with a line for each element.")
        .example("array_to_json(ARRAY[1, NULL])", "[1,null]"),
    scalar("row_to_json(row record, pretty bool = false) -> json", convert)
        .zoned()
        .about("A record as a JSON object, if pretty with a line for each field.")
        .example("row_to_json(t) FROM (SELECT 1 AS a) AS t", r#"{"a":1}"#),
    scalar("json_build_array() -> json", array).about("An empty array.").example("json_build_array()", "[]"),
    scalar("jsonb_build_array() -> jsonb", array).about("An empty array.").example("jsonb_build_array()", "[]"),
    scalar("json_build_array(values any...) -> json", array)
        .sees_nulls()
        .zoned()
        .about("An array of the arguments.")
        .example("json_build_array(1, 'x', NULL)", r#"[1, "x", null]"#),
    scalar("jsonb_build_array(values any...) -> jsonb", array)
        .sees_nulls()
        .zoned()
        .about("An array of the arguments.")
        .example("jsonb_build_array(1, 'x', NULL)", r#"[1, "x", null]"#),
    scalar("json_build_object() -> json", object).about("An empty object.").example("json_build_object()", "{}"),
    scalar("jsonb_build_object() -> jsonb", object).about("An empty object.").example("jsonb_build_object()", "{}"),
    scalar("json_build_object(keys_and_values any...) -> json", object)
        .sees_nulls()
        .zoned()
        .about("An object of the arguments, which are keys and values in turn.")
        .example("json_build_object('a', 1)", r#"{"a" : 1}"#),
    scalar("jsonb_build_object(keys_and_values any...) -> jsonb", object)
        .sees_nulls()
        .zoned()
        .about("An object of the arguments, which are keys and values in turn.")
        .example("jsonb_build_object('a', 1)", r#"{"a": 1}"#),
    scalar("json_object(pairs text[]) -> json", from_pairs)
        .about("An object of strings, from an array of keys and values in turn, or from one of pairs.")
        .example("json_object('{a,1}')", r#"{"a" : "1"}"#),
    scalar("jsonb_object(pairs text[]) -> jsonb", from_pairs)
        .about("An object of strings, from an array of keys and values in turn, or from one of pairs.")
        .example("jsonb_object('{a,1}')", r#"{"a": "1"}"#),
    scalar("json_object(keys text[], values text[]) -> json", from_lists)
        .about("An object of strings, from an array of keys and one of values.")
        .example("json_object('{a}', '{1}')", r#"{"a" : "1"}"#),
    scalar("jsonb_object(keys text[], values text[]) -> jsonb", from_lists)
        .about("An object of strings, from an array of keys and one of values.")
        .example("jsonb_object('{a}', '{1}')", r#"{"a": "1"}"#),
];

fn convert(a: &[Value], call: &Call) -> Result<Value> {
    let separator = if a.get(1) == Some(&Value::Bool(true)) { LINE_BREAK } else { "," };
    written(call, |writer| writer.separated(a.value(0)?, type_of(0, call), separator))
}

fn array(a: &[Value], call: &Call) -> Result<Value> {
    written(call, |writer| {
        writer.text("[");
        for (index, value) in a.iter().enumerate() {
            writer.text(if index > 0 { ", " } else { "" });
            writer.value(value, type_of(index, call))?;
        }
        writer.text("]");
        Ok(())
    })
}

fn object(a: &[Value], call: &Call) -> Result<Value> {
    if !a.len().is_multiple_of(2) {
        let hint = format!("The arguments of {}_build_object() must consist of alternating keys and values.", call.ty);
        return Err(invalid("argument list must have even number of elements").with_hint(hint));
    }
    match a.iter().step_by(2).position(Value::is_null).map(|pair| 2 * pair + 1) {
        Some(number) if call.ty == Type::Jsonb => Err(invalid(format!("argument {number}: key must not be null"))),
        Some(number) => {
            Err(invalid(format!("argument {number} cannot be null")).with_hint("Object keys should be text."))
        }
        None => members(a.chunks_exact(2).map(|pair| (&pair[0], &pair[1])), |pair| type_of(2 * pair + 1, call), call),
    }
}

fn from_pairs(a: &[Value], call: &Call) -> Result<Value> {
    let problem = match lengths(a.value(0)?)[..] {
        [length] if length % 2 == 1 => "array must have even number of elements",
        [] | [_] | [_, 2] => {
            return members(a.array(0)?.chunks_exact(2).map(|pair| (&pair[0], &pair[1])), |_| Type::Text, call);
        }
        [_, _] => "array must have two columns",
        _ => "wrong number of array subscripts",
    };
    Err(error!(ARRAY_SUBSCRIPT_ERROR, "{problem}"))
}

fn from_lists(a: &[Value], call: &Call) -> Result<Value> {
    let (keys, values) = (lengths(a.value(0)?), lengths(a.value(1)?));
    if keys.len() > 1 || keys.len() != values.len() {
        return Err(error!(ARRAY_SUBSCRIPT_ERROR, "wrong number of array subscripts"));
    }
    if keys != values {
        return Err(error!(ARRAY_SUBSCRIPT_ERROR, "mismatched array dimensions"));
    }
    members(a.array(0)?.iter().zip(a.array(1)?), |_| Type::Text, call)
}

fn members<'a>(
    pairs: impl Iterator<Item = (&'a Value, &'a Value)>,
    ty: impl Fn(usize) -> Type,
    call: &Call,
) -> Result<Value> {
    written(call, |writer| {
        writer.text("{");
        for (index, (key, value)) in pairs.enumerate() {
            if key.is_null() {
                return Err(error!(NULL_VALUE_NOT_ALLOWED, "null value not allowed for object key"));
            }
            writer.text(if index > 0 { ", " } else { "" });
            writer.key(key)?;
            writer.text(" : ");
            writer.value(value, ty(index))?;
        }
        writer.text("}");
        Ok(())
    })
}

fn lengths(array: &Value) -> Vec<usize> {
    let Value::Array(array) = array else { return Vec::new() };
    array.dimensions().iter().map(|dimension| dimension.length).collect()
}

fn type_of(index: usize, call: &Call) -> Type {
    call.types.get(index).copied().unwrap_or(Type::Unknown)
}
