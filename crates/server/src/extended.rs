//! The messages of the extended protocol: Parse, Bind, Describe, Execute and Close.
//!
//! Each is checked whole before it takes effect.

use weir_database::{Connection, Format, Formats, Progress};
use weir_types::{Error, Locale, Result, Type, Value, error, utf8};

use crate::fields::Fields;
use crate::recode;
use crate::replies::{Replies, row_description};
use crate::wire::Wire;

/// Sets `sql` to the statement's text, into which an error's position points.
pub(crate) fn parse<'a>(
    connection: &mut Connection,
    wire: &mut Wire,
    mut fields: Fields<'a>,
    sql: &mut &'a str,
) -> Result<()> {
    let name = fields.string()?;
    *sql = fields.string()?;
    let types: Vec<Type> =
        (0..fields.count()?).map(|_| parameter_type(connection, fields.oid()?)).collect::<Result<_>>()?;
    fields.end()?;
    connection.prepare(name, sql, &types)?;
    wire.message(b'1');
    Ok(())
}

pub(crate) fn bind(connection: &mut Connection, wire: &mut Wire, mut fields: Fields<'_>) -> Result<()> {
    let (portal, statement) = (fields.string()?, fields.string()?);
    let parameters = Parameters::read(&mut fields)?;
    let results = result_formats(FormatCodes::read(&mut fields)?);
    fields.end()?;
    connection.bind(portal, statement, results, |types, locale| {
        if types.len() != parameters.count {
            return Err(error!(
                PROTOCOL_VIOLATION,
                "bind message supplies {} parameters, but prepared statement \"{statement}\" requires {}",
                parameters.count,
                types.len()
            ));
        }
        parameters.decode(portal, types, locale)
    })?;
    wire.message(b'2');
    Ok(())
}

pub(crate) fn describe(connection: &mut Connection, wire: &mut Wire, fields: Fields<'_>) -> Result<()> {
    match Target::read(fields, "DESCRIBE")? {
        Target::Statement(name) => {
            let description = connection.describe_statement(name)?;
            let mut message = wire.message(b't');
            message.count(description.parameters.len());
            for ty in description.parameters.iter() {
                message.oid(ty.oid());
            }
            drop(message);
            match description.columns {
                Some(columns) => row_description(wire, &columns, &Formats::TEXT),
                None => drop(wire.message(b'n')),
            }
        }
        Target::Portal(name) => match connection.describe_portal(name)? {
            Some((columns, formats)) => row_description(wire, columns, formats),
            None => drop(wire.message(b'n')),
        },
    }
    Ok(())
}

pub(crate) fn execute(connection: &mut Connection, wire: &mut Wire, mut fields: Fields<'_>) -> Result<()> {
    let portal = fields.string()?;
    // A negative limit means none, as 0 does.
    let max_rows = usize::try_from(fields.int32()?).unwrap_or(0);
    fields.end()?;
    if connection.execute(portal, max_rows, &mut Replies::new(wire))? == Progress::Suspended {
        wire.message(b's');
    }
    Ok(())
}

pub(crate) fn close(connection: &mut Connection, wire: &mut Wire, fields: Fields<'_>) -> Result<()> {
    match Target::read(fields, "CLOSE")? {
        Target::Statement(name) => connection.close_statement(name),
        Target::Portal(name) => connection.close_portal(name),
    }
    wire.message(b'3');
    Ok(())
}

enum Target<'a> {
    Statement(&'a str),
    Portal(&'a str),
}

impl<'a> Target<'a> {
    fn read(mut fields: Fields<'a>, message: &str) -> Result<Target<'a>> {
        let (kind, name) = (fields.byte()?, fields.string()?);
        fields.end()?;
        match kind {
            b'S' => Ok(Target::Statement(name)),
            b'P' => Ok(Target::Portal(name)),
            _ => Err(error!(PROTOCOL_VIOLATION, "invalid {message} message subtype {kind}")),
        }
    }
}

/// A list of formats as it stands in a Bind: none means text, and a single one holds for every value.
#[derive(Clone, Copy)]
struct FormatCodes<'a>(&'a [[u8; 2]]);

impl<'a> FormatCodes<'a> {
    fn read(fields: &mut Fields<'a>) -> Result<FormatCodes<'a>> {
        let count = fields.count()?;
        let (codes, _) = fields.bytes(2 * count)?.as_chunks();
        match codes.iter().map(|code| i16::from_be_bytes(*code)).find(|code| !matches!(code, 0 | 1)) {
            Some(code) => Err(error!(INVALID_PARAMETER_VALUE, "unsupported format code: {code}")),
            None => Ok(FormatCodes(codes)),
        }
    }

    fn of(self, index: usize) -> Format {
        match self.0.get(index).or(self.0.first()) {
            Some([0, 1]) => Format::Binary,
            _ => Format::Text,
        }
    }
}

fn result_formats(codes: FormatCodes<'_>) -> Formats {
    match codes.0.len() {
        0 | 1 => Formats::All(codes.of(0)),
        count => Formats::Each((0..count).map(|index| codes.of(index)).collect()),
    }
}

/// A Bind's values, still encoded: their types are known only once the statement is found.
struct Parameters<'a> {
    formats: FormatCodes<'a>,
    count: usize,
    values: Fields<'a>,
}

impl<'a> Parameters<'a> {
    fn read(fields: &mut Fields<'a>) -> Result<Parameters<'a>> {
        let (formats, count) = (FormatCodes::read(fields)?, fields.count()?);
        if formats.0.len() > 1 && formats.0.len() != count {
            let formats = formats.0.len();
            return Err(error!(
                PROTOCOL_VIOLATION,
                "bind message has {formats} parameter formats but {count} parameters"
            ));
        }
        let values = *fields;
        for _ in 0..count {
            fields.nullable()?;
        }
        Ok(Parameters { formats, count, values })
    }

    fn decode(mut self, portal: &str, types: &[Type], locale: &Locale) -> Result<Vec<Value>> {
        let mut values = Vec::with_capacity(types.len());
        for (index, ty) in types.iter().enumerate() {
            let value = match (self.values.nullable()?, self.formats.of(index)) {
                (None, _) => Ok(Value::Null),
                (Some(bytes), format) if let Some(encoding) = locale.style.encoding => {
                    recode::read_value(bytes, *ty, format, locale, encoding)
                }
                (Some(bytes), Format::Text) => utf8(bytes).and_then(|text| Value::parse(text, *ty, locale)),
                (Some(bytes), Format::Binary) => Value::from_binary(bytes, *ty),
            };
            values.push(value.map_err(|error| match portal {
                "" => error.with_context(format!("unnamed portal parameter ${}", index + 1)),
                _ => error.with_context(format!("portal \"{portal}\" parameter ${}", index + 1)),
            })?);
        }
        Ok(values)
    }
}

fn parameter_type(connection: &mut Connection, oid: u32) -> Result<Type> {
    if oid == 0 {
        return Ok(Type::Unknown);
    }
    let found = Type::from_oid(oid, -1).map_or_else(|| connection.defined_type(oid), |ty| Ok(Some(ty)))?;
    found.ok_or_else(|| Error::unsupported(format_args!("a parameter of the type with OID {oid}")))
}
