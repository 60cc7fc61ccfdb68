//! Making records of JSON objects. A field takes the member of its name, read by the input function of its type.

use weir_types::json::{Jsonb, Kind, descend};
use weir_types::{Array, Dimension, Error, Result, Type, Value, error};

use super::document::Document;
use super::expand::Cells;
use super::invalid;
use crate::{Arguments, Call, Definition, RowSource, scalar, table};

pub const FUNCTIONS: &[Definition] = &[
    scalar("json_populate_record(base anyelement, from_json json) -> anyelement", |a, call| one(a, "json", call))
        .sees_nulls()
        .stable()
        .about("A record with its fields replaced by the members of an object.")
        .example(r#"json_populate_record(ROW(1, 2), '{"f2": 5}')"#, "(1,5)"),
    scalar("jsonb_populate_record(base anyelement, from_json jsonb) -> anyelement", |a, call| one(a, "jsonb", call))
        .sees_nulls()
        .stable()
        .about("A record with its fields replaced by the members of an object.")
        .example(r#"jsonb_populate_record(ROW(1, 2), '{"f2": 5}')"#, "(1,5)"),
    table("json_populate_recordset(base anyelement, from_json json) -> anyelement", |a, call| many(a, "json", call))
        .sees_nulls()
        .stable()
        .about("For each object in an array, a record with its fields replaced by the object's members.")
        .example(r#"json_populate_recordset(ROW(1, 2), '[{"f1": 5}]')"#, "(5,2)"),
    table("jsonb_populate_recordset(base anyelement, from_json jsonb) -> anyelement", |a, call| many(a, "jsonb", call))
        .sees_nulls()
        .stable()
        .about("For each object in an array, a record with its fields replaced by the object's members.")
        .example(r#"jsonb_populate_recordset(ROW(1, 2), '[{"f1": 5}]')"#, "(5,2)"),
    scalar("json_to_record(document json) -> record", |a, call| one(a, "json", call))
        .stable()
        .about("An object as a row of the columns that are listed after the call.")
        .example(r#"a FROM json_to_record('{"a": [1, 2]}') AS r(a int[])"#, "{1,2}"),
    scalar("jsonb_to_record(document jsonb) -> record", |a, call| one(a, "jsonb", call))
        .stable()
        .about("An object as a row of the columns that are listed after the call.")
        .example(r#"a FROM jsonb_to_record('{"a": [1, 2]}') AS r(a int[])"#, "{1,2}"),
    table("json_to_recordset(document json) -> record", |a, call| many(a, "json", call))
        .stable()
        .about("Each object in an array as a row of the columns that are listed after the call.")
        .example(r#"sum(a) FROM json_to_recordset('[{"a": 1}, {"a": "2"}]') AS r(a int)"#, "3"),
    table("jsonb_to_recordset(document jsonb) -> record", |a, call| many(a, "jsonb", call))
        .stable()
        .about("Each object in an array as a row of the columns that are listed after the call.")
        .example(r#"sum(a) FROM jsonb_to_recordset('[{"a": 1}, {"a": "2"}]') AS r(a int)"#, "3"),
];

/// The record to start from, and the JSON unless it is null.
fn arguments<'a>(a: &'a [Value], function: &str, call: &Call) -> Result<(&'a Value, Option<Document<'a>>)> {
    if !matches!(call.ty.plain(), Type::Record(_)) {
        return Err(error!(DATATYPE_MISMATCH, "first argument of {function} must be a row type"));
    }
    if call.ty.plain().fields().is_none() {
        let hint = "Provide a non-null record argument, or call the function in the FROM clause using a column \
                    definition list.";
        return Err(
            error!(FEATURE_NOT_SUPPORTED, "could not determine row type for result of {function}").with_hint(hint)
        );
    }
    let last = a.len().saturating_sub(1);
    let document = if a.value(last)?.is_null() { None } else { Some(Document::at(a, last)?) };
    Ok((if last > 0 { &a[0] } else { &Value::Null }, document))
}

fn name(a: &[Value], prefix: &str, noun: &str) -> String {
    format!("{prefix}_{}_{noun}", if a.len() > 1 { "populate" } else { "to" })
}

fn one(a: &[Value], prefix: &str, call: &Call) -> Result<Value> {
    let (base, document) = arguments(a, &name(a, prefix, "record"), call)?;
    document.map_or_else(|| Ok(base.clone()), |document| record(document, call.ty, base, call))
}

fn many(a: &[Value], prefix: &str, call: &Call) -> Result<Box<dyn RowSource>> {
    let function = name(a, prefix, "recordset");
    let (base, document) = arguments(a, &function, call)?;
    let mut cells = Cells::default();
    if let Some(document) = document.filter(|document| document.kind() != Kind::Array) {
        let noun = if document.is_binary() { "a non-array" } else { document.noun() };
        return Err(invalid(format!("cannot call {function} on {noun}")));
    }
    for element in document.into_iter().flat_map(Document::elements) {
        if element.kind() != Kind::Object {
            return Err(invalid(format!("argument of {function} must be an array of objects")));
        }
        cells.push(record(element, call.ty, base, call)?, call)?;
    }
    Ok(cells.rows(1))
}

fn record(object: Document, ty: Type, base: &Value, call: &Call) -> Result<Value> {
    if object.kind() != Kind::Object {
        return Err(invalid(format!("cannot call populate_composite on {}", object.noun())));
    }
    let fields = ty.plain().fields().ok_or_else(|| Error::unsupported("filling a record of unknown shape"))?;
    let values = fields.iter().enumerate().map(|(index, field)| {
        call.context.interrupt().check()?;
        let base = base.as_record().and_then(|values| values.get(index)).unwrap_or(&Value::Null);
        match object.member(&field.name)? {
            Some(member) => descend(|| value(member, field.ty, base, &field.name, call)),
            None => Ok(base.clone()),
        }
    });
    values.collect::<Result<_>>().map(Value::Record)
}

fn value(document: Document, ty: Type, base: &Value, key: &str, call: &Call) -> Result<Value> {
    let locale = call.context.locale();
    match (document, ty.plain()) {
        _ if document.kind() == Kind::Null => Ok(Value::Null),
        (Document::Text(_), Type::Json) | (Document::Binary(_), Type::Jsonb) => Ok(document.to_value()),
        (Document::Text(raw), Type::Jsonb) => Jsonb::parse(raw.text()).map(Value::Jsonb),
        (Document::Binary(node), Type::Json) => {
            call.reserve(node.text_bound(false)).map(|_| Value::Json(node.to_string().into()))
        }
        (_, Type::Record(_)) if document.kind() != Kind::String => record(document, ty, base, call),
        (_, Type::Array(element)) if document.kind() != Kind::String => {
            let mut reader =
                ArrayReader { element: *element, key, dimensions: Vec::new(), items: Cells::default(), call };
            reader.measure(document)?;
            reader.read(document, &mut Vec::new())?;
            Array::new(reader.items.values().to_vec(), &reader.dimensions).map(Value::Array)
        }
        (_, ty) => Value::parse(&document.unquoted(call)?, ty, locale),
    }
}

/// Nested JSON arrays as one SQL array, whose dimensions are those of the first array at each depth.
struct ArrayReader<'a> {
    element: Type,
    key: &'a str,
    dimensions: Vec<Dimension>,
    items: Cells,
    call: &'a Call<'a>,
}

impl ArrayReader<'_> {
    fn measure(&mut self, document: Document) -> Result<()> {
        let firsts = std::iter::successors(Some(document), |array| array.element(0));
        for array in firsts.take_while(|first| first.kind() == Kind::Array) {
            self.dimensions.push(Dimension::of(array.length()));
            Array::check_depth(self.dimensions.len())?;
        }
        Ok(())
    }

    fn read(&mut self, array: Document, place: &mut Vec<usize>) -> Result<()> {
        if array.kind() != Kind::Array {
            let (key, subscripts) = (self.key, place.iter().map(|index| format!("[{index}]")).collect::<String>());
            return Err(error!(INVALID_TEXT_REPRESENTATION, "expected JSON array").with_hint(match place.len() {
                0 => format!("See the value of key \"{key}\"."),
                _ => format!("See the array element {subscripts} of key \"{key}\"."),
            }));
        }
        for (index, element) in array.elements().enumerate() {
            place.push(index);
            if place.len() < self.dimensions.len() {
                self.read(element, place)?;
            } else {
                self.items.push(value(element, self.element, &Value::Null, self.key, self.call)?, self.call)?;
            }
            place.pop();
        }
        if self.dimensions.get(place.len()).is_some_and(|wanted| wanted.length != array.length()) {
            return Err(error!(INVALID_TEXT_REPRESENTATION, "malformed JSON array")
                .with_detail("Multidimensional arrays must have sub-arrays with matching dimensions."));
        }
        Ok(())
    }
}
