//! Values to and from JSON. A number passes as its digits, never as a float.

use weir_types::json::{Kind, Raw, write_string};
use weir_types::{Array, Budget, Dimension, Locale, Numeric, Reservation, Result, Type, Value, error, utf8};

use crate::json;

/// Makes values of a request's JSON, and holds their memory: `[0,0,0]` takes twelve times its text.
pub(crate) struct Reader {
    memory: Reservation,
}

/// Appends a value as `to_json` gives it, on one line.
pub(crate) fn write_json(value: &Value, ty: Type, locale: &Locale, out: &mut Vec<u8>) -> Result<()> {
    let start = out.len();
    match ty {
        Type::Void => out.extend_from_slice(b"null"),
        _ => weir_functions::write_json(value, ty, locale, out)?,
    }
    // A `json` value keeps the line breaks between its tokens.
    if let Value::Json(_) | Value::Array(_) | Value::Record(_) = value {
        out[start..].iter_mut().filter(|byte| matches!(byte, b'\n' | b'\r')).for_each(|byte| *byte = b' ');
    }
    Ok(())
}

/// Appends a value's text as a JSON string, or else null.
pub(crate) fn write_as_text(value: &Value, locale: &Locale, scratch: &mut Vec<u8>, out: &mut Vec<u8>) -> Result<()> {
    match value {
        Value::Null => out.extend_from_slice(b"null"),
        Value::Text(text) => write_string(text, out),
        _ => {
            scratch.clear();
            value.write_text(locale, scratch);
            write_string(utf8(scratch)?, out);
        }
    }
    Ok(())
}

/// The type that JSON has by itself, as a literal would. A string or a null has none.
pub(crate) fn natural_type(json: Raw<'_>) -> Type {
    match json.kind() {
        Kind::Null | Kind::String => Type::Unknown,
        Kind::Bool => Type::Bool,
        Kind::Number if json.text().parse::<i32>().is_ok() => Type::Int4,
        Kind::Number if json.text().parse::<i64>().is_ok() => Type::Int8,
        Kind::Number => Type::NUMERIC,
        Kind::Object => Type::Jsonb,
        Kind::Array => match element_type(json, 1) {
            Type::Unknown | Type::Jsonb => Type::Jsonb,
            element => element.array(),
        },
    }
}

/// `Unknown` for none but nulls, and `jsonb` for a mixture.
fn element_type(array: Raw<'_>, depth: usize) -> Type {
    const WIDENING: [Type; 3] = [Type::Int4, Type::Int8, Type::NUMERIC];
    let rank = |ty| WIDENING.iter().position(|number| *number == ty);
    let types = array.elements().map(|item| match item.kind() {
        Kind::Array if depth == Array::MOST_DIMENSIONS => Type::Jsonb,
        Kind::Array => element_type(item, depth + 1),
        Kind::String => Type::Text,
        _ => natural_type(item),
    });
    types.fold(Type::Unknown, |common, ty| match (rank(common), rank(ty)) {
        (Some(left), Some(right)) => WIDENING[left.max(right)],
        _ if common == Type::Unknown => ty,
        _ if ty == Type::Unknown || ty == common => common,
        _ => Type::Jsonb,
    })
}

impl Reader {
    pub(crate) fn new(budget: &Budget) -> Reader {
        Reader { memory: budget.reservation() }
    }

    /// An array fills an array and an object a record. Anything else is read by the type's input function.
    pub(crate) fn read(&mut self, json: Raw<'_>, ty: Type, locale: &Locale) -> Result<Value> {
        let value = match (json.kind(), ty.plain()) {
            (Kind::Null, _) => Value::Null,
            (Kind::Array, Type::Array(element)) => return self.array(json, *element, locale),
            (Kind::Object, Type::Record(_)) => return self.record(json, ty, locale),
            (kind, ty) => {
                // The text of `jsonb` is copied as it is parsed, and takes a few times its length then.
                let copies = if ty == Type::Jsonb { 4 } else { 1 };
                self.memory.grow(copies * json.text().len())?;
                let value = match (kind, ty) {
                    (_, Type::Json | Type::Jsonb) => Value::parse(json.text(), ty, locale),
                    (Kind::Number, _) if ty.is_integer() => whole_number(json.text(), ty, locale),
                    _ => Value::parse(&json.unquoted()?, ty, locale),
                };
                self.memory.shrink(copies * json.text().len());
                value?
            }
        };
        self.memory.grow(2 * size_of::<Value>() + value.heap_size()).map(|()| value)
    }

    /// Arrays within it are further dimensions, unless its elements are JSON themselves.
    fn array(&mut self, json: Raw<'_>, element: Type, locale: &Locale) -> Result<Value> {
        let nests = !matches!(element.plain(), Type::Json | Type::Jsonb);
        let firsts = std::iter::successors(Some(json), |array| array.elements().next().filter(|_| nests));
        let (mut dimensions, mut items) = (Vec::new(), Vec::new());
        for array in firsts.take_while(|first| first.kind() == Kind::Array) {
            dimensions.push(Dimension::of(array.elements().count()));
            Array::check_depth(dimensions.len())?;
        }
        let mut add = |item: Raw<'_>| {
            if nests && item.kind() == Kind::Array {
                return Err(ragged());
            }
            self.read(item, element, locale).map(|value| items.push(value))
        };
        flatten(json, &dimensions, &mut add)?;
        Array::new(items, &dimensions).map(Value::Array)
    }

    /// A field that the object lacks is null.
    fn record(&mut self, json: Raw<'_>, ty: Type, locale: &Locale) -> Result<Value> {
        let fields = ty.fields().ok_or_else(|| weir_types::Error::unsupported("input of a record of unknown shape"))?;
        self.memory.grow((fields.len() + 2) * size_of::<Value>())?;
        let mut values = vec![Value::Null; fields.len()];
        for (key, member) in json.members() {
            let key = key.unquoted()?;
            let unknown = || json::unknown("field", &key, &Vec::from_iter(fields.iter().map(|field| &*field.name)));
            let place = fields.iter().position(|field| field.name == key).ok_or_else(unknown)?;
            values[place] = self.read(member, fields[place].ty, locale)?;
        }
        Ok(Value::Record(values.into()))
    }
}

fn flatten(json: Raw<'_>, dimensions: &[Dimension], add: &mut impl FnMut(Raw<'_>) -> Result<()>) -> Result<()> {
    let Some((outer, inner)) = dimensions.split_first() else { return add(json) };
    if json.kind() != Kind::Array || json.elements().count() != outer.length {
        return Err(ragged());
    }
    json.elements().try_for_each(|item| flatten(item, inner, add))
}

fn ragged() -> weir_types::Error {
    error!(INVALID_TEXT_REPRESENTATION, "malformed JSON array")
        .with_detail("Multidimensional arrays must have sub-arrays with matching dimensions.")
}

/// JSON has one kind of number, so `3.0` and `1e3` are integers too.
fn whole_number(text: &str, ty: Type, locale: &Locale) -> Result<Value> {
    if !text.contains(['.', 'e', 'E']) {
        return Value::parse(text, ty, locale);
    }
    let digits = Value::Numeric(Numeric::parse(text)?).to_text(locale);
    let (whole, fraction) = digits.split_once('.').unwrap_or((&digits, ""));
    Value::parse(if fraction.bytes().all(|digit| digit == b'0') { whole } else { text }, ty, locale)
}
