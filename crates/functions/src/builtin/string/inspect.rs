//! Functions that measure and search a text.

use weir_types::{Result, Value, error};

use crate::{Arguments, Call, Definition, scalar};

pub const FUNCTIONS: &[Definition] = &[
    scalar("length|char_length|character_length(string text) -> int4", |a, _| Ok(characters(a.text(0)?).into()))
        .about("The number of characters.")
        .example("length('josé')", "4"),
    scalar("length|char_length|character_length(string bpchar) -> int4", |a, _| {
        Ok(characters(a.text(0)?.trim_end_matches(' ')).into())
    })
    .about("The number of characters, without the padding.")
    .example("length('ab'::char(5))", "2"),
    scalar("octet_length(string text|bpchar) -> int4", |a, _| Ok(Value::Int(a.text(0)?.len() as i64)))
        .about("The number of bytes in UTF-8.")
        .example("octet_length('josé')", "5"),
    scalar("bit_length(string text) -> int4", |a, call| Ok(call.ty.check_int(a.text(0)?.len() as i64 * 8)?.into()))
        .about("The number of bits in UTF-8.")
        .example("bit_length('josé')", "40"),
    scalar("strpos|position(string text, part text) -> int4", |a, _| {
        let string = a.text(0)?;
        Ok(string.find(a.text(1)?).map_or(0, |start| characters(&string[..start]) + 1).into())
    })
    .about("Where a part first starts, or 0 if it is absent.")
    .example("position('om' IN 'Thomas')", "3"),
    scalar("starts_with|^@(string text, prefix text) -> bool", |a, _| Ok(a.text(0)?.starts_with(a.text(1)?).into()))
        .about("Whether a string starts with a prefix.")
        .example("starts_with('weir', 'we')", "t"),
    scalar("ascii(string text) -> int4", |a, _| Ok(a.text(0)?.chars().next().map_or(0, u32::from).into()))
        .about("The code point of the first character.")
        .example("ascii('é')", "233"),
    scalar("chr(code int4) -> text", character).about("The character with a code point.").example("chr(233)", "é"),
];

pub(super) fn characters(text: &str) -> i64 {
    text.chars().count() as i64
}

fn character(a: &[Value], _: &Call) -> Result<Value> {
    match a.int(0)? {
        ..0 => Err(error!(INVALID_PARAMETER_VALUE, "character number must be positive")),
        0 => Err(error!(PROGRAM_LIMIT_EXCEEDED, "null character not permitted")),
        code => match char::from_u32(code as u32) {
            Some(character) => Ok(Value::Text(character.into())),
            None => {
                let fault = if code > i64::from(u32::from(char::MAX)) { "too large" } else { "not valid" };
                Err(error!(PROGRAM_LIMIT_EXCEEDED, "requested character {fault} for encoding: {code}"))
            }
        },
    }
}
