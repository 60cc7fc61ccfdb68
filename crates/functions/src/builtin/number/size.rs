//! Sizes in bytes, as people write them.

use weir_types::{Numeric, Result, Type, Value, error};

use crate::{Arguments, Call, Definition, scalar};

pub const FUNCTIONS: &[Definition] = &[
    scalar("pg_size_pretty(bytes int8|numeric) -> text", pretty)
        .about("A size in the first unit that needs fewer than about 10,240.")
        .example("pg_size_pretty(123456789::bigint)", "118 MB"),
    scalar("pg_size_bytes(size text) -> int8", bytes)
        .about("The bytes in a size with a unit.")
        .example("pg_size_bytes('1.5 kB')", "1536"),
    scalar("pg_column_size(value any) -> int4", column_size)
        .stable()
        .about("The bytes in a value, uncompressed, with four more if its type's length varies.")
        .example("pg_column_size('abc'::text)", "7"),
];

const UNITS: [&str; 6] = ["bytes", "kB", "MB", "GB", "TB", "PB"];

fn pretty(a: &[Value], _: &Call) -> Result<Value> {
    let bytes = a.value(0)?.as_int().map_or_else(|| a.numeric(0).cloned(), |int| Ok(int.into()))?;
    if bytes.abs() < Numeric::from(10 << 10) {
        return Ok(format!("{bytes} bytes").into());
    }
    let (mut halves, mut unit) = (bytes.div_trunc(&512.into())?, 1);
    while halves.abs() >= Numeric::from((20 << 10) - 1) && unit + 1 < UNITS.len() {
        (halves, unit) = (halves.div_trunc(&1024.into())?, unit + 1);
    }
    Ok(format!("{} {}", halves.add(&halves.sign())?.div_trunc(&2.into())?, UNITS[unit]).into())
}

fn bytes(a: &[Value], _: &Call) -> Result<Value> {
    let text = a.text(0)?;
    let invalid = || error!(INVALID_PARAMETER_VALUE, "invalid size: \"{text}\"");
    let end = text.rfind(|c: char| c.is_ascii_digit() || c == '.').map_or(0, |last| last + 1);
    let (number, unit) = (&text[..end], text[end..].trim_ascii());
    let number = match Numeric::parse(number) {
        Err(error) if error.code == weir_types::SqlState::NUMERIC_VALUE_OUT_OF_RANGE => return Err(error),
        number => number.map_err(|_| invalid())?,
    };
    let power =
        UNITS.iter().position(|known| unit.is_empty() || known.eq_ignore_ascii_case(unit)).ok_or_else(|| {
            invalid()
                .with_detail(format!("Invalid size unit: \"{unit}\"."))
                .with_hint("Valid units are \"bytes\", \"kB\", \"MB\", \"GB\", \"TB\", and \"PB\".")
        })?;
    Ok(number.mul(&(1i64 << (10 * power)).into())?.to_int(Type::Int8)?.into())
}

fn column_size(a: &[Value], call: &Call) -> Result<Value> {
    let (ty, mut bytes) = (call.types.first().copied().unwrap_or(Type::Text), Vec::new());
    if ty.wire_size() > 0 {
        return Ok(ty.wire_size().into());
    }
    a.value(0)?.write_binary(ty, &mut bytes);
    Ok(Value::Int(bytes.len() as i64 + 4))
}
