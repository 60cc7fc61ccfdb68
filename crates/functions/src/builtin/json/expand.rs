//! A row for each element, member or key of a JSON value.

use weir_types::json::Kind;
use weir_types::{Result, Type, Value};

use super::document::Document;
use super::invalid;
use crate::{Call, Definition, RowSource, table};

pub const FUNCTIONS: &[Definition] = &[
    table("json_array_elements(from_json json) -> value json", elements)
        .about("A row for each element of an array.")
        .example(r#"value FROM json_array_elements('["x"]')"#, r#""x""#),
    table("jsonb_array_elements(from_json jsonb) -> value jsonb", elements)
        .about("A row for each element of an array.")
        .example(r#"value FROM jsonb_array_elements('["x"]')"#, r#""x""#),
    table("json_array_elements_text(from_json json) -> value text", elements)
        .about("A row for each element of an array, as text.")
        .example(r#"value FROM json_array_elements_text('["x"]')"#, "x"),
    table("jsonb_array_elements_text(from_json jsonb) -> value text", elements)
        .about("A row for each element of an array, as text.")
        .example(r#"value FROM jsonb_array_elements_text('["x"]')"#, "x"),
    table("json_each(from_json json) -> key text, value json", |a, call| members(a, false, call))
        .about("A row for each member of an object.")
        .example(r#"value FROM json_each('{"a": "x"}')"#, r#""x""#),
    table("jsonb_each(from_json jsonb) -> key text, value jsonb", |a, call| members(a, false, call))
        .about("A row for each member of an object.")
        .example(r#"value FROM jsonb_each('{"a": "x"}')"#, r#""x""#),
    table("json_each_text(from_json json) -> key text, value text", |a, call| members(a, true, call))
        .about("A row for each member of an object, with its value as text.")
        .example(r#"key || value FROM json_each_text('{"a": "x"}')"#, "ax"),
    table("jsonb_each_text(from_json jsonb) -> key text, value text", |a, call| members(a, true, call))
        .about("A row for each member of an object, with its value as text.")
        .example(r#"key || value FROM jsonb_each_text('{"a": "x"}')"#, "ax"),
    table("json_object_keys(document json) -> text", keys)
        .about("A row for each key of an object.")
        .example(r#"count(*) FROM json_object_keys('{"a": 1, "a": 2}')"#, "2"),
    table("jsonb_object_keys(document jsonb) -> text", keys)
        .about("A row for each key of an object.")
        .example(r#"count(*) FROM jsonb_object_keys('{"a": 1, "a": 2}')"#, "1"),
];

/// The values of a table function's rows, end to end, charged as they come.
#[derive(Default)]
pub(super) struct Cells {
    values: Vec<Value>,
    bytes: usize,
}

struct Rows {
    cells: std::vec::IntoIter<Value>,
    width: usize,
}

impl Cells {
    pub fn push(&mut self, value: Value, call: &Call) -> Result<()> {
        self.bytes = call.reserve(self.bytes + size_of::<Value>() + value.heap_size())?;
        self.values.push(value);
        if self.values.len().is_multiple_of(1024) { call.context.interrupt().check() } else { Ok(()) }
    }

    pub fn values(&self) -> &[Value] {
        &self.values
    }

    pub fn rows(self, width: usize) -> Box<dyn RowSource> {
        Box::new(Rows { cells: self.values.into_iter(), width })
    }
}

impl RowSource for Rows {
    fn next(&mut self, row: &mut [Value]) -> Result<bool> {
        let more = self.cells.len() > 0;
        for (index, value) in self.cells.by_ref().take(self.width).enumerate() {
            if let Some(slot) = row.get_mut(index) {
                *slot = value;
            }
        }
        Ok(more)
    }
}

fn elements(a: &[Value], call: &Call) -> Result<Box<dyn RowSource>> {
    let (document, as_text) = (Document::at(a, 0)?, call.ty == Type::Text);
    if document.kind() != Kind::Array {
        let suffix = if as_text { "_text" } else { "" };
        return Err(invalid(match document.kind() {
            _ if document.is_binary() => format!("cannot extract elements from {}", document.noun()),
            Kind::Object => format!("cannot call json_array_elements{suffix} on a non-array"),
            _ => format!("cannot call json_array_elements{suffix} on a scalar"),
        }));
    }
    let mut cells = Cells::default();
    document.elements().try_for_each(|element| cells.push(element.result(as_text, call)?, call))?;
    Ok(cells.rows(1))
}

fn members(a: &[Value], as_text: bool, call: &Call) -> Result<Box<dyn RowSource>> {
    let document = Document::at(a, 0)?;
    if document.kind() != Kind::Object {
        return Err(invalid(match document.kind() {
            _ if document.is_binary() && as_text => "cannot call jsonb_each_text on a non-object",
            _ if document.is_binary() => "cannot call jsonb_each on a non-object",
            Kind::Array => "cannot deconstruct an array as an object",
            _ => "cannot deconstruct a scalar",
        }));
    }
    let mut cells = Cells::default();
    for member in document.members() {
        let (key, value) = member?;
        cells.push((*key).into(), call)?;
        cells.push(value.result(as_text, call)?, call)?;
    }
    Ok(cells.rows(2))
}

fn keys(a: &[Value], call: &Call) -> Result<Box<dyn RowSource>> {
    let document = Document::at(a, 0)?;
    if document.kind() != Kind::Object {
        return Err(invalid(format!("cannot call {}_object_keys on {}", document.type_name(), document.noun())));
    }
    let mut cells = Cells::default();
    document.members().try_for_each(|member| cells.push((*member?.0).into(), call))?;
    Ok(cells.rows(1))
}
