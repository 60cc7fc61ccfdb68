//! SQL values as JSON text. A `jsonb` result is that text, parsed, so the two types share every rule.

use weir_types::json::{self, Jsonb, MAX_DEPTH, descend, write_string};
use weir_types::{Dimension, Locale, Result, Style, Type, Value, utf8};

use super::invalid;
use crate::Call;
use crate::arguments::check_size;

/// Between the elements or members of a value at the top level, in the pretty form.
pub const LINE_BREAK: &str = ",\n ";

pub struct Writer<'a> {
    pub out: &'a mut Vec<u8>,
    pub locale: &'a Locale,
    /// What is charged as the text grows. An aggregate has no call, and reports its size itself.
    pub call: Option<&'a Call<'a>>,
}

impl Writer<'_> {
    pub fn text(&mut self, text: &str) {
        self.out.extend_from_slice(text.as_bytes());
    }

    pub fn value(&mut self, value: &Value, ty: Type) -> Result<()> {
        self.separated(value, ty, ",")
    }

    /// With `separator` between the parts of an array or record, but not within those parts.
    pub fn separated(&mut self, value: &Value, ty: Type, separator: &str) -> Result<()> {
        match value {
            Value::Null => self.text("null"),
            Value::Bool(truth) => self.text(if *truth { "true" } else { "false" }),
            Value::Int(_) if ty.plain() != Type::Oid => value.write_text(self.locale, self.out),
            Value::Float4(_) | Value::Float8(_) if value.as_f64().is_some_and(f64::is_finite) => {
                value.write_text(self.locale, self.out);
            }
            Value::Numeric(number) if number.is_finite() => value.write_text(self.locale, self.out),
            Value::Json(text) => self.text(text),
            Value::Jsonb(document) => {
                self.make_room(document.root().text_bound(false))?;
                document.root().write_text(self.out);
            }
            Value::Array(array) => self.array(array, array.dimensions(), ty.element().unwrap_or(ty), separator)?,
            Value::Record(values) => descend(|| self.record(values, ty, separator))?,
            Value::Text(text) | Value::Char(text) => write_string(text, self.out),
            _ => write_string(&scalar_text(value, self.locale), self.out),
        }
        self.make_room(0)
    }

    /// A value that is not null, as a string.
    pub fn key(&mut self, key: &Value) -> Result<()> {
        if let Value::Array(_) | Value::Record(_) | Value::Json(_) | Value::Jsonb(_) = key {
            return Err(invalid("key value must be scalar, not array, composite, or json"));
        }
        write_string(&scalar_text(key, self.locale), self.out);
        Ok(())
    }

    fn array(&mut self, items: &[Value], dimensions: &[Dimension], element: Type, separator: &str) -> Result<()> {
        let inner = dimensions.get(1..).unwrap_or_default();
        self.text("[");
        for (index, row) in items.chunks(inner.iter().map(|inner| inner.length).product::<usize>().max(1)).enumerate() {
            self.text(if index > 0 { separator } else { "" });
            if inner.is_empty() { self.value(&row[0], element) } else { self.array(row, inner, element, ",") }?;
        }
        self.text("]");
        Ok(())
    }

    fn record(&mut self, values: &[Value], ty: Type, separator: &str) -> Result<()> {
        let noted = self.call.filter(|_| ty.plain().fields().is_none()).and_then(|call| call.context.shape_of(values));
        let ty = noted.unwrap_or(ty);
        self.text("{");
        for (index, value) in values.iter().enumerate() {
            self.text(if index > 0 { separator } else { "" });
            let field = ty.plain().fields().and_then(|fields| fields.get(index));
            match field {
                Some(field) => write_string(&field.name, self.out),
                None => self.text(&format!("\"f{}\"", index + 1)),
            }
            self.text(":");
            self.value(value, field.map_or(Type::Unknown, |field| field.ty))?;
        }
        self.text("}");
        Ok(())
    }

    fn make_room(&self, more: usize) -> Result<()> {
        let bytes = self.out.len().saturating_add(more);
        self.call.map_or_else(|| check_size(bytes), |call| call.reserve(bytes)).map(drop)
    }
}

/// Appends a value as `to_json` gives it.
pub fn write_json(value: &Value, ty: Type, locale: &Locale, out: &mut Vec<u8>) -> Result<()> {
    Writer { out, locale, call: None }.value(value, ty)
}

/// The result of a function that writes JSON: of the call's type, `json` or `jsonb`.
pub fn written(call: &Call, write: impl FnOnce(&mut Writer) -> Result<()>) -> Result<Value> {
    let mut out = Vec::new();
    write(&mut Writer { out: &mut out, locale: call.context.locale(), call: Some(call) })?;
    finished(&out, call.ty == Type::Jsonb)
}

pub fn finished(text: &[u8], binary: bool) -> Result<Value> {
    match utf8(text)? {
        text if binary => Jsonb::parse(text).map(Value::Jsonb),
        // Only a long text can nest too deep.
        text if text.len() > 2 * MAX_DEPTH => json::parse(text),
        text => Ok(Value::Json(text.into())),
    }
}

/// What a value's JSON string says. Times are as in ISO 8601 whatever the style, with a `T` and the minutes of their offset.
pub fn scalar_text(value: &Value, locale: &Locale) -> String {
    let text = match value {
        Value::Date(_) | Value::Timestamp(_) | Value::TimestampTz(_) => {
            value.to_text(&Locale { style: Style::default(), ..locale.clone() })
        }
        _ => value.to_text(locale),
    };
    match value {
        Value::Bool(truth) => truth.to_string(),
        Value::Timestamp(_) => text.replacen(' ', "T", 1),
        Value::TimestampTz(at) if at.is_finite() => {
            let (moment, era) = text.strip_suffix(" BC").map_or((text.as_str(), ""), |moment| (moment, " BC"));
            let minutes = if locale.zone.offset_at(*at) % 3600 == 0 { ":00" } else { "" };
            format!("{}{minutes}{era}", moment.replacen(' ', "T", 1))
        }
        _ => text,
    }
}
