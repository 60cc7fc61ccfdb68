//! Whether a `jsonb` value contains another, or has a key.

use weir_types::json::{Kind, Node, descend};
use weir_types::{Interrupt, Result, Value};

use crate::{Arguments, Call, Definition, scalar};

pub const FUNCTIONS: &[Definition] = &[
    scalar("@>(whole jsonb, part jsonb) -> bool", contains)
        .about("Whether every member and element of the second value is in the first, at the same depth.")
        .example(r#"'{"a": [1, 2], "b": 3}'::jsonb @> '{"a": [2]}'"#, "t"),
    scalar("<@(part jsonb, whole jsonb) -> bool", contained)
        .about("Whether every member and element of the first value is in the second, at the same depth.")
        .example("'[3, 1]'::jsonb <@ '[1, 2, 3]'", "t"),
    scalar("?(document jsonb, key text) -> bool", exists)
        .about("Whether a string is a key or an element at the top level.")
        .example(r#"'{"a": 1}'::jsonb ? 'a'"#, "t"),
    scalar("?|(document jsonb, keys text[]) -> bool", |a, call| some_key(a, true, call).map(Value::Bool))
        .about("Whether any of the strings is a key or an element at the top level.")
        .example(r#"'{"a": 1}'::jsonb ?| '{a,b}'"#, "t"),
    scalar("?&(document jsonb, keys text[]) -> bool", |a, call| Ok((!some_key(a, false, call)?).into()))
        .about("Whether each of the strings is a key or an element at the top level.")
        .example(r#"'{"a": 1}'::jsonb ?& '{a,b}'"#, "f"),
    scalar("jsonb_contains(whole jsonb, part jsonb) -> bool", contains)
        .about("The operator @>.")
        .example("jsonb_contains('[1, 2]', '1')", "t"),
    scalar("jsonb_contained(part jsonb, whole jsonb) -> bool", contained)
        .about("The operator <@.")
        .example("jsonb_contained('[1]', '[[1]]')", "f"),
    scalar("jsonb_exists(document jsonb, key text) -> bool", exists)
        .about("The operator ?, for drivers that take a question mark for a parameter.")
        .example(r#"jsonb_exists('["a"]', 'a')"#, "t"),
    scalar("jsonb_exists_any(document jsonb, keys text[]) -> bool", |a, call| some_key(a, true, call).map(Value::Bool))
        .about("The operator ?|.")
        .example(r#"jsonb_exists_any('["a"]', '{b}')"#, "f"),
    scalar("jsonb_exists_all(document jsonb, keys text[]) -> bool", |a, call| Ok((!some_key(a, false, call)?).into()))
        .about("The operator ?&.")
        .example(r#"jsonb_exists_all('["a"]', '{}')"#, "t"),
];

fn contains(a: &[Value], call: &Call) -> Result<Value> {
    holds_whole(a.jsonb(0)?.root(), a.jsonb(1)?.root(), call)
}

fn contained(a: &[Value], call: &Call) -> Result<Value> {
    holds_whole(a.jsonb(1)?.root(), a.jsonb(0)?.root(), call)
}

/// Only at the top does an array contain a scalar.
fn holds_whole(whole: Node, part: Node, call: &Call) -> Result<Value> {
    let interrupt = call.context.interrupt();
    let test = if whole.kind() == Kind::Array && part.kind().is_scalar() { some_element_holds } else { holds };
    test(whole, part, interrupt).map(Value::Bool)
}

fn holds(whole: Node, part: Node, interrupt: &Interrupt) -> Result<bool> {
    if whole.kind() != part.kind() || part.kind().is_scalar() {
        return Ok(whole.compare(part).is_eq());
    }
    descend(|| {
        for (key, value) in part.members() {
            if !whole.member(key).map_or(Ok(false), |found| holds(found, value, interrupt))? {
                return Ok(false);
            }
        }
        for element in part.elements() {
            interrupt.check()?;
            if !some_element_holds(whole, element, interrupt)? {
                return Ok(false);
            }
        }
        Ok(true)
    })
}

fn some_element_holds(array: Node, part: Node, interrupt: &Interrupt) -> Result<bool> {
    let mut tests = array.elements().map(|element| holds(element, part, interrupt));
    tests.find(|test| *test != Ok(false)).unwrap_or(Ok(false))
}

fn exists(a: &[Value], _: &Call) -> Result<Value> {
    Ok(has_key(a.jsonb(0)?.root(), a.text(1)?).into())
}

/// Whether any of the keys is `present`, or else whether any is absent. Nulls are skipped.
fn some_key(a: &[Value], present: bool, call: &Call) -> Result<bool> {
    let root = a.jsonb(0)?.root();
    for key in a.array(1)?.iter().filter_map(Value::as_str) {
        call.context.interrupt().check()?;
        if has_key(root, key) == present {
            return Ok(true);
        }
    }
    Ok(false)
}

fn has_key(root: Node, key: &str) -> bool {
    root.member(key).is_some() || root.elements().chain([root]).any(|node| node.as_str() == Some(key))
}
