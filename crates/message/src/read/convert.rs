//! From a message's values to those of columns. A value that does not fit is an error, and is never rounded or guessed at.

use std::borrow::Cow;

use weir_types::json::{Kind, Raw, descend};
use weir_types::{Array, Error, Locale, Numeric, Result, Type, Value, error, utf8};

use crate::meaning::Unit;

pub enum Cell<'a> {
    Absent,
    /// For a type that takes any text, which so is not copied.
    Text(&'a str),
    Value(Value),
}

pub struct Rules<'a> {
    pub locale: &'a Locale,
    /// What a number counts where a timestamp is wanted.
    pub time_unit: Option<Unit>,
    /// Whether the values are in Debezium's encodings with no schema, so that only a column's type tells which.
    pub guesses: bool,
    pub packs_decimals: Option<bool>,
    /// Whether a member that a record lacks is an error.
    pub is_strict: bool,
}

impl Cell<'_> {
    pub fn into_value(self) -> Option<Value> {
        match self {
            Cell::Absent => None,
            Cell::Text(text) => Some(text.into()),
            Cell::Value(value) => Some(value),
        }
    }
}

impl Rules<'_> {
    #[inline]
    pub fn cell<'t>(&self, json: Raw<'t>, ty: Type) -> Result<Cell<'t>> {
        if json.kind() == Kind::String
            && takes_any_text(ty)
            && let Cow::Borrowed(text) = json.unquoted()?
        {
            return Ok(Cell::Text(text));
        }
        self.value(json, ty.plain()).map(Cell::Value)
    }

    #[inline]
    pub fn value(&self, json: Raw<'_>, ty: Type) -> Result<Value> {
        if self.guesses
            && let Some(value) = self.guess(json, ty)?
        {
            return value.fit(ty, false);
        }
        let parse = |text: &str| Value::parse(text, ty, self.locale);
        match (json.kind(), ty) {
            (Kind::Null, _) => Ok(Value::Null),
            (_, Type::Json | Type::Jsonb) => parse(json.text()),
            (Kind::String, _) => parse(&json.unquoted()?),
            (Kind::Number, Type::Int2 | Type::Int4 | Type::Int8) => parse(json.text()).or_else(|error| {
                let whole = Numeric::parse(json.text()).ok().filter(Numeric::is_integral).ok_or(error)?;
                whole.to_int(ty).map(Value::Int)
            }),
            (Kind::Number, Type::Timestamp(_) | Type::TimestampTz(_)) => {
                let hint = "Say what it counts, with the option time_unit.";
                let unit = self.time_unit.ok_or_else(|| misfit(json, ty).with_hint(hint))?;
                let at = unit.fractional_timestamp(&Numeric::parse(json.text())?)?;
                if matches!(ty, Type::Timestamp(_)) { Value::Timestamp(at) } else { Value::TimestampTz(at) }
                    .fit(ty, false)
            }
            (Kind::Array, Type::Array(element)) => self.array(json, element.plain(), 1),
            (Kind::Object, Type::Record(_)) => descend(|| self.record(json, ty)),
            (_, Type::Text | Type::Varchar(_) | Type::Char(_) | Type::Enum(_))
            | (Kind::Number, Type::Float4 | Type::Float8 | Type::Numeric(_) | Type::Money | Type::Oid)
            | (Kind::Number | Kind::Bool, Type::Bool) => parse(json.text()),
            (Kind::Bool, Type::Bit(_)) => parse(if json.text() == "true" { "1" } else { "0" }),
            _ => Err(misfit(json, ty)),
        }
    }

    fn array(&self, list: Raw<'_>, element: Type, depth: usize) -> Result<Value> {
        Array::check_depth(depth)?;
        let is_list = |item: Raw<'_>| item.kind() == Kind::Array;
        if matches!(element, Type::Json | Type::Jsonb) || !list.elements().any(is_list) {
            return list.elements().map(|item| self.value(item, element)).collect::<Result<Vec<_>>>().map(Value::from);
        }
        let row =
            |row| if is_list(row) { self.array(row, element, depth + 1) } else { Err(misfit(row, element.array())) };
        Array::stack(&list.elements().map(row).collect::<Result<Vec<_>>>()?).map(Value::Array)
    }

    fn record(&self, object: Raw<'_>, ty: Type) -> Result<Value> {
        let fields = ty.fields().ok_or_else(|| misfit(object, ty))?;
        let mut values = vec![Value::Null; fields.len()];
        for (name, member) in object.members() {
            let name = name.unquoted()?;
            if let Some(at) = fields.iter().position(|field| field.name == name) {
                values[at] = self.value(member, fields[at].ty.plain())?;
            } else if self.is_strict {
                return Err(super::events::unknown(&name, &format!("type {ty}"), fields.iter().map(|it| &*it.name)));
            }
        }
        Ok(Value::Record(values.into()))
    }
}

/// For a value that is in no format.
pub fn of_bytes<'t>(bytes: &'t [u8], ty: Type, locale: &Locale) -> Result<Cell<'t>> {
    if ty.plain() == Type::Bytea {
        Ok(Cell::Value(Value::Bytea(bytes.into())))
    } else {
        of_text(utf8(bytes)?, ty, locale)
    }
}

pub fn of_text<'t>(text: &'t str, ty: Type, locale: &Locale) -> Result<Cell<'t>> {
    if takes_any_text(ty) { Ok(Cell::Text(text)) } else { Value::parse(text, ty, locale).map(Cell::Value) }
}

#[inline]
fn takes_any_text(ty: Type) -> bool {
    matches!(ty, Type::Text | Type::Varchar(None))
}

#[cold]
pub fn misfit(json: Raw<'_>, ty: Type) -> Error {
    error!(DATATYPE_MISMATCH, "a JSON {} cannot be read as {ty}", json.kind().name())
}
