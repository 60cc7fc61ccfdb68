//! Aggregates that gather rows into a JSON array or object, in order of arrival.

use weir_types::{Locale, Result, Type, Value, utf8};

use super::invalid;
use super::writer::{Writer, finished};
use crate::arguments::check_size;
use crate::{Accumulator, Arguments, Definition, aggregate};

pub const FUNCTIONS: &[Definition] = &[
    aggregate("json_agg(value anyelement) -> json", |_| gathered(false, false), None)
        .zoned()
        .about("All values, nulls too, as a JSON array.")
        .example("json_agg(x) FROM (VALUES (1), (NULL)) AS t(x)", "[1, null]"),
    aggregate("jsonb_agg(value anyelement) -> jsonb", |_| gathered(false, true), None)
        .zoned()
        .about("All values, nulls too, as a jsonb array.")
        .example("jsonb_agg(x) FROM (VALUES (1), (NULL)) AS t(x)", "[1, null]"),
    aggregate("json_object_agg(key any, value any) -> json", |_| gathered(true, false), None)
        .zoned()
        .about("All keys and values as a JSON object.")
        .example("json_object_agg(x, x) FROM (VALUES (1), (2)) AS t(x)", r#"{ "1" : 1, "2" : 2 }"#),
    aggregate("jsonb_object_agg(key any, value any) -> jsonb", |_| gathered(true, true), None)
        .zoned()
        .about("All keys and values as a jsonb object. Of the values of one key, the last is kept.")
        .example("jsonb_object_agg('k', x) FROM (VALUES (1), (2)) AS t(x)", r#"{"k": 2}"#),
];

struct Gathered {
    object: bool,
    binary: bool,
    /// Of the values.
    ty: Type,
    locale: Locale,
    /// The text between the brackets.
    parts: Vec<u8>,
}

fn gathered(object: bool, binary: bool) -> Box<dyn Accumulator> {
    Box::new(Gathered { object, binary, ty: Type::Unknown, locale: Locale::default(), parts: Vec::new() })
}

impl Gathered {
    /// In an array, each array or record after the first element starts a line.
    fn separate(&mut self, null: bool) {
        if !self.parts.is_empty() {
            let structured = self.ty.element().is_some() || matches!(self.ty.plain(), Type::Record(_));
            self.parts.extend_from_slice(if structured && !null && !self.object { b", \n " } else { b", " });
        }
    }
}

impl Accumulator for Gathered {
    fn begin(&mut self, types: &[Type], locale: &Locale) {
        (self.ty, self.locale) = (types.last().copied().unwrap_or(Type::Unknown), locale.clone());
    }

    fn add(&mut self, arguments: &[Value], weight: i64) -> Result<()> {
        let value = arguments.value(self.object.into())?;
        if self.object && arguments.value(0)?.is_null() {
            return Err(invalid("field name must not be null"));
        }
        for _ in 0..weight {
            self.separate(value.is_null());
            let mut writer = Writer { out: &mut self.parts, locale: &self.locale, call: None };
            if self.object {
                writer.key(arguments.value(0)?)?;
                writer.text(" : ");
            }
            writer.value(value, self.ty)?;
        }
        Ok(())
    }

    fn save(&self) -> Vec<Value> {
        vec![utf8(&self.parts).unwrap_or_default().into()]
    }

    fn merge(&mut self, state: &[Value]) -> Result<()> {
        let parts = state.text(0)?;
        if !parts.is_empty() {
            check_size(self.parts.len() + parts.len())?;
            self.separate(parts.starts_with("null"));
            self.parts.extend_from_slice(parts.as_bytes());
        }
        Ok(())
    }

    fn finish(&self) -> Result<Value> {
        if self.parts.is_empty() {
            return Ok(Value::Null);
        }
        let (open, close) = if self.object { ("{ ", " }") } else { ("[", "]") };
        finished(&[open.as_bytes(), &self.parts, close.as_bytes()].concat(), self.binary)
    }

    fn heap_size(&self) -> usize {
        size_of::<Self>() + self.parts.capacity()
    }
}
