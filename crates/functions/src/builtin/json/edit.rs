//! Changed copies of a JSON value. Only the arrays and objects on the way to a change are written anew.

use weir_types::json::{Jsonb, Kind, Node, Raw, descend, write_string};
use weir_types::{Result, Value, error, utf8};

use super::document::{Document, index_of};
use super::invalid;
use crate::{Arguments, Call, Definition, scalar};

pub const FUNCTIONS: &[Definition] = &[
    scalar("||(left jsonb, right jsonb) -> jsonb", concatenate)
        .about("The members of two objects, or else the elements of two values, each taken as an array.")
        .example(r#"'{"a": 1, "b": 2}'::jsonb || '{"a": 3}'"#, r#"{"a": 3, "b": 2}"#),
    scalar("-(document jsonb, key text|text[]|int4) -> jsonb", delete)
        .about("The value without a key or string element, without several, or without the element at an index.")
        .example(r#"'{"a": 1, "b": 2}'::jsonb - 'a'"#, r#"{"b": 2}"#),
    scalar("#-(document jsonb, path text[]) -> jsonb", delete_path)
        .about("The value without the part at a path.")
        .example(r#"'{"a": [1, 2]}'::jsonb #- '{a,0}'"#, r#"{"a": [2]}"#),
    scalar("jsonb_concat(left jsonb, right jsonb) -> jsonb", concatenate)
        .about("The operator ||.")
        .example("jsonb_concat('[1]', '2')", "[1, 2]"),
    scalar("jsonb_delete(document jsonb, key text|text[]|int4) -> jsonb", delete)
        .about("The operator -.")
        .example("jsonb_delete('[1, 2]', -1)", "[1]"),
    scalar("jsonb_delete_path(document jsonb, path text[]) -> jsonb", delete_path)
        .about("The operator #-.")
        .example("jsonb_delete_path('[[1, 2]]', '{0,1}')", "[[1]]"),
    scalar("jsonb_set(jsonb_in jsonb, path text[], replacement jsonb, create_if_missing bool = true) -> jsonb", set)
        .about("The value with the part at a path replaced, or added if only the path's last step is missing.")
        .example(r#"jsonb_set('{"a": [1]}', '{a,0}', 'true')"#, r#"{"a": [true]}"#),
    scalar(
        "jsonb_set_lax(jsonb_in jsonb, path text[], replacement jsonb, create_if_missing bool = true, \
         null_value_treatment text = 'use_json_null') -> jsonb",
        set_lax,
    )
    .sees_nulls()
    .about("As jsonb_set, but a null is treated by use_json_null, delete_key, return_target or raise_exception.")
    .example(r#"jsonb_set_lax('{"a": 1}', '{a}', NULL, true, 'delete_key')"#, "{}"),
    scalar(
        "jsonb_insert(jsonb_in jsonb, path text[], replacement jsonb, insert_after bool = false) -> jsonb",
        |a, call| change_at(a, a.jsonb(2)?.root(), Change::Insert { after: a.bool(3)? }, call),
    )
    .about("The value with a new member at a path, or a new element before or after the one there.")
    .example("jsonb_insert('[1, 3]', '{1}', '2')", "[1, 2, 3]"),
    scalar("jsonb_assign(document jsonb, path text[], replacement jsonb) -> jsonb", assign)
        .sees_nulls()
        .about("What UPDATE makes of a value by assigning to its subscripts: whatever the path lacks is added.")
        .example("jsonb_assign(NULL, '{a,1}', '5')", r#"{"a": [null, 5]}"#),
    scalar("json_strip_nulls(document json) -> json", strip_nulls)
        .about("The value without the members that are null, at any depth.")
        .example(r#"json_strip_nulls('[{"a": null, "b": 1}, null]')"#, r#"[{"b":1},null]"#),
    scalar("jsonb_strip_nulls(document jsonb) -> jsonb", strip_nulls)
        .about("The value without the members that are null, at any depth.")
        .example(r#"jsonb_strip_nulls('[{"a": null, "b": 1}, null]')"#, r#"[{"b": 1}, null]"#),
];

/// What is done at the end of a path.
#[derive(Clone, Copy, PartialEq)]
enum Change {
    Delete,
    Replace,
    /// Replaces, or adds what is missing there.
    Set,
    Insert {
        after: bool,
    },
    /// Sets, and adds what is missing anywhere along the path. Gaps in an array are filled with nulls.
    Assign,
}

struct Edit<'a> {
    path: &'a [Value],
    value: Node<'a>,
    change: Change,
    call: &'a Call<'a>,
}

impl Edit<'_> {
    /// `node`, which lies at `level` along the path, with the change made.
    fn apply(&self, node: Node, level: usize) -> Result<Jsonb> {
        let step = self.step(level)?;
        descend(|| match node.kind() {
            Kind::Object => self.in_object(node, step, level),
            Kind::Array => self.in_array(node, step, level),
            _ if self.change == Change::Assign => Err(invalid("cannot replace existing key")
                .with_detail("The path assumes key is a composite object, but it is a scalar value.")),
            _ => Ok(node.to_jsonb()),
        })
    }

    fn in_object(&self, object: Node, key: &str, level: usize) -> Result<Jsonb> {
        let old = object.member(key);
        if old.is_some() && self.ends_at(level) && matches!(self.change, Change::Insert { .. }) {
            return Err(invalid("cannot replace existing key")
                .with_hint("Try using the function jsonb_set to replace key value."));
        }
        let new = self.successor(old, level)?;
        Jsonb::object(
            object.members().filter(|(known, _)| *known != key).chain(new.iter().map(|new| (key, new.root()))),
        )
    }

    fn in_array(&self, array: Node, step: &str, level: usize) -> Result<Jsonb> {
        let (position, count) = (level + 1, array.count());
        let index = index_of(step).ok_or_else(|| {
            error!(INVALID_TEXT_REPRESENTATION, "path element at position {position} is not an integer: \"{step}\"")
        })?;
        let place = usize::try_from(if index < 0 { index + count as i64 } else { index }).ok();
        if place.is_none() && self.change == Change::Assign {
            return Err(invalid(format!("path element at position {position} is out of range: {index}")));
        }
        let (old, place) = (place.and_then(|place| array.element(place)), place.unwrap_or(0));
        let new = self.successor(old, level)?;
        let (before, resumed) = match self.change {
            _ if old.is_none() => (place, place),
            Change::Insert { after } if self.ends_at(level) => (place + usize::from(after), place + usize::from(after)),
            _ => (place, place + 1),
        };
        let gap = self.nulls(if self.change == Change::Assign { place.saturating_sub(count) } else { 0 })?;
        let start = array.elements().take(before).chain(gap).chain(new.iter().map(Jsonb::root));
        Jsonb::array(start.chain(array.elements().skip(resumed)))
    }

    /// What is to be where the step at `level` leads, given what is there.
    fn successor(&self, old: Option<Node>, level: usize) -> Result<Option<Jsonb>> {
        Ok(match (old, self.change) {
            (Some(old), _) if !self.ends_at(level) => Some(self.apply(old, level + 1)?),
            (None, Change::Assign) => Some(self.created_from(level + 1)?),
            (_, Change::Delete) | (None, Change::Replace) => None,
            _ => self.ends_at(level).then(|| self.value.to_jsonb()),
        })
    }

    /// The value, inside an array or object for each step from `level` on.
    fn created_from(&self, level: usize) -> Result<Jsonb> {
        (level..self.path.len()).rev().try_fold(self.value.to_jsonb(), |inner, level| {
            let step = self.step(level)?;
            match index_of(step) {
                Some(index) => Jsonb::array(self.nulls(index.max(0) as usize)?.chain([inner.root()])),
                None => Jsonb::object([(step, inner.root())].into_iter()),
            }
        })
    }

    fn nulls<'n>(&self, count: usize) -> Result<std::iter::RepeatN<Node<'n>>> {
        self.call.reserve(count * 5).map(|_| std::iter::repeat_n(Node::NULL, count))
    }

    fn step(&self, level: usize) -> Result<&str> {
        self.call.context.interrupt().check()?;
        let null = || error!(NULL_VALUE_NOT_ALLOWED, "path element at position {} is null", level + 1);
        self.path.get(level).and_then(Value::as_str).ok_or_else(null)
    }

    fn ends_at(&self, level: usize) -> bool {
        level + 1 == self.path.len()
    }
}

fn change_at(a: &[Value], value: Node, change: Change, call: &Call) -> Result<Value> {
    let (root, path) = (a.jsonb(0)?.root(), list(a.value(1)?)?);
    if root.kind().is_scalar() {
        return Err(invalid(format!(
            "cannot {} path in scalar",
            if change == Change::Delete { "delete" } else { "set" }
        )));
    }
    if path.is_empty() || (root.count() == 0 && matches!(change, Change::Delete | Change::Replace)) {
        return a.value(0).cloned();
    }
    Edit { path, value, change, call }.apply(root, 0).map(Value::Jsonb)
}

/// The elements of an array of at most one dimension, or any other value alone.
fn list(value: &Value) -> Result<&[Value]> {
    match value {
        Value::Array(array) if array.dimensions().len() > 1 => {
            Err(error!(ARRAY_SUBSCRIPT_ERROR, "wrong number of array subscripts"))
        }
        _ => Ok(value.as_array().unwrap_or(std::slice::from_ref(value))),
    }
}

fn delete_path(a: &[Value], call: &Call) -> Result<Value> {
    change_at(a, Node::NULL, Change::Delete, call)
}

fn set(a: &[Value], call: &Call) -> Result<Value> {
    let value = a.value(2)?.as_jsonb().map_or(Node::NULL, Jsonb::root);
    change_at(a, value, if a.bool(3)? { Change::Set } else { Change::Replace }, call)
}

fn set_lax(a: &[Value], call: &Call) -> Result<Value> {
    if a.value(0)?.is_null() || a.value(1)?.is_null() || a.value(3)?.is_null() {
        return Ok(Value::Null);
    }
    match a.value(4)?.as_str() {
        Some(treatment) if treatment == "use_json_null" || !a.value(2)?.is_null() => set(a, call),
        Some("delete_key") => delete_path(a, call),
        Some("return_target") => a.value(0).cloned(),
        Some("raise_exception") => Err(error!(NULL_VALUE_NOT_ALLOWED, "JSON value must not be null")
            .with_detail("Exception was raised because null_value_treatment is \"raise_exception\".")),
        _ => Err(invalid(
            "null_value_treatment must be \"delete_key\", \"return_target\", \"use_json_null\", or \"raise_exception\"",
        )),
    }
}

fn assign(a: &[Value], call: &Call) -> Result<Value> {
    let path = list(a.value(1)?)?;
    if path.iter().any(Value::is_null) {
        return Err(error!(NULL_VALUE_NOT_ALLOWED, "jsonb subscript in assignment must not be null"));
    }
    let document = match a.value(0)?.as_jsonb() {
        Some(document) => document.clone(),
        None if path.first().and_then(Value::as_str).and_then(index_of).is_some() => Jsonb::array(std::iter::empty())?,
        None => Jsonb::object(std::iter::empty())?,
    };
    let value = a.value(2)?.as_jsonb().map_or(Node::NULL, Jsonb::root);
    Edit { path, value, change: Change::Assign, call }.apply(document.root(), 0).map(Value::Jsonb)
}

fn concatenate(a: &[Value], call: &Call) -> Result<Value> {
    let (left, right) = (a.jsonb(0)?.root(), a.jsonb(1)?.root());
    call.reserve(left.as_bytes().len() + right.as_bytes().len())?;
    if left.kind() == Kind::Object && right.kind() == Kind::Object {
        return Jsonb::object(left.members().chain(right.members())).map(Value::Jsonb);
    }
    let sides = [left, right].map(|side| side.elements().chain((side.kind() != Kind::Array).then_some(side)));
    Jsonb::array(sides.into_iter().flatten()).map(Value::Jsonb)
}

fn delete(a: &[Value], _: &Call) -> Result<Value> {
    let (root, doomed) = (a.jsonb(0)?.root(), list(a.value(1)?)?);
    let mut keys: Vec<&str> = doomed.iter().filter_map(Value::as_str).collect();
    keys.sort_unstable();
    let stays = |key: &str| keys.binary_search(&key).is_err();
    Ok(Value::Jsonb(match (root.kind(), a.value(1)?.as_int()) {
        (Kind::Array, Some(index)) => {
            let place = if index < 0 { index + root.count() as i64 } else { index };
            Jsonb::array((0..).zip(root.elements()).filter(|(at, _)| *at != place).map(|(_, element)| element))?
        }
        (Kind::Array, None) => Jsonb::array(root.elements().filter(|element| element.as_str().is_none_or(stays)))?,
        (Kind::Object, Some(_)) => return Err(invalid("cannot delete from object using integer index")),
        (Kind::Object, None) => Jsonb::object(root.members().filter(|(key, _)| stays(key)))?,
        _ => return Err(invalid("cannot delete from scalar")),
    }))
}

fn strip_nulls(a: &[Value], call: &Call) -> Result<Value> {
    let mut out = Vec::new();
    match Document::at(a, 0)? {
        Document::Binary(node) => stripped(node, call).map(Value::Jsonb),
        Document::Text(raw) => write_stripped(raw, &mut out, call).and_then(|()| Ok(Value::Json(utf8(&out)?.into()))),
    }
}

fn stripped(node: Node, call: &Call) -> Result<Jsonb> {
    if node.kind().is_scalar() {
        return Ok(node.to_jsonb());
    }
    call.context.interrupt().check()?;
    let children: Vec<Jsonb> = descend(|| node.children().map(|child| stripped(child, call)).collect::<Result<_>>())?;
    let children = children.iter().map(Jsonb::root);
    if node.kind() == Kind::Array {
        return Jsonb::array(children);
    }
    Jsonb::object(node.members().map(|(key, _)| key).zip(children).filter(|(_, value)| value.kind() != Kind::Null))
}

fn write_stripped(raw: Raw, out: &mut Vec<u8>, call: &Call) -> Result<()> {
    let [open, close] = match raw.kind() {
        Kind::Array => *b"[]",
        Kind::Object => *b"{}",
        Kind::String => return raw.unquoted().map(|text| write_string(&text, out)),
        _ => {
            out.extend_from_slice(raw.text().as_bytes());
            return Ok(());
        }
    };
    call.context.interrupt().check()?;
    let members = raw.members().filter(|(_, value)| value.kind() != Kind::Null).map(|(key, value)| (Some(key), value));
    out.push(open);
    for (index, (key, value)) in members.chain(raw.elements().map(|element| (None, element))).enumerate() {
        out.extend((index > 0).then_some(b','));
        if let Some(key) = key {
            write_string(&key.unquoted()?, out);
            out.push(b':');
        }
        descend(|| write_stripped(value, out, call))?;
    }
    out.push(close);
    Ok(())
}
