//! Text in other encodings than UTF-8.

use weir_types::{Encoding, Result, Value, error};

use crate::{Arguments, Call, Definition, scalar};

pub const FUNCTIONS: &[Definition] = &[
    scalar("convert_to(string text, encoding name) -> bytea", |a, _| {
        Ok(Value::Bytea(named(a, 1, "destination ")?.encode(a.text(0)?)?.into()))
    })
    .about("The bytes of a string in an encoding.")
    .example("convert_to('é', 'UTF8')", "\\xc3a9"),
    scalar("convert_from(bytes bytea, encoding name) -> text", |a, call| decoded(a, "source ", call).map(Value::from))
        .about("The string that bytes in an encoding spell.")
        .example("convert_from('\\xe9', 'LATIN1')", "é"),
    scalar("convert(bytes bytea, from name, to name) -> bytea", convert)
        .about("Bytes in one encoding, in another.")
        .example("convert('\\x80', 'WIN1252', 'LATIN9')", "\\xa4"),
    scalar("length(bytes bytea, encoding name) -> int4", |a, call| {
        Ok(Value::Int(if named(a, 1, "")?.width() == 1 {
            a.bytes(0)?.len()
        } else {
            decoded(a, "", call)?.chars().count()
        } as i64))
    })
    .about("The number of characters that bytes in an encoding spell.")
    .example("length('\\xc3a9', 'UTF8')", "1"),
    scalar("to_ascii(string text, encoding name = 'UTF8') -> text", |a, _| match named(a, 1, "")?.name() {
        "LATIN1" | "LATIN2" | "LATIN9" | "WIN1250" if a.text(0)?.is_ascii() => a.value(0).cloned(),
        // Stored text is UTF-8, whatever the call claims.
        _ => Err(error!(FEATURE_NOT_SUPPORTED, "encoding conversion from UTF8 to ASCII not supported")),
    })
    .about("Fails, as in any database in UTF8, unless given ASCII and the name of a Latin encoding.")
    .example("to_ascii('abc', 'LATIN1')", "abc"),
    scalar("pg_encoding_to_char(number int4) -> name", |a, _| {
        Ok(Encoding::numbered(a.int(0)?).map_or("", Encoding::name).into())
    })
    .about("The name of an encoding.")
    .example("pg_encoding_to_char(6)", "UTF8"),
    scalar("pg_char_to_encoding(name name) -> int4", |a, _| {
        Ok(Encoding::named(a.text(0)?).map_or(-1, Encoding::number).into())
    })
    .about("The number of an encoding, or -1.")
    .example("pg_char_to_encoding('utf-8')", "6"),
    scalar("pg_encoding_max_length(number int4) -> int4", |a, _| {
        Ok(Encoding::numbered(a.int(0)?).map(|encoding| i64::from(encoding.width())).into())
    })
    .about("The most bytes in a character of an encoding.")
    .example("pg_encoding_max_length(6)", "4"),
    scalar("pg_client_encoding() -> name", |_, call| Ok(call.context.setting("client_encoding")?.into()))
        .stable()
        .about("The encoding of the client's text.")
        .example("pg_client_encoding()", "UTF8"),
    scalar("getdatabaseencoding() -> name", |_, call| Ok(call.context.setting("server_encoding")?.into()))
        .stable()
        .about("The encoding of stored text.")
        .example("getdatabaseencoding()", "UTF8"),
];

fn named(a: &[Value], index: usize, role: &str) -> Result<&'static Encoding> {
    let name = a.text(index)?;
    Encoding::named(name).ok_or_else(|| error!(INVALID_PARAMETER_VALUE, "invalid {role}encoding name \"{name}\""))
}

fn decoded(a: &[Value], role: &str, call: &Call) -> Result<String> {
    let bytes = a.bytes(0)?;
    call.reserve(bytes.len() + 2 * bytes.iter().filter(|byte| !byte.is_ascii()).count())?;
    named(a, 1, role)?.decode(bytes)
}

fn convert(a: &[Value], call: &Call) -> Result<Value> {
    let (from, to) = (named(a, 1, "source ")?, named(a, 2, "destination ")?);
    if to.name() == "SQL_ASCII" || (from.name() == "SQL_ASCII" && to.width() == 1) {
        return a.value(0).cloned();
    }
    Ok(Value::Bytea(to.encode(&decoded(a, "source ", call)?)?.into()))
}
