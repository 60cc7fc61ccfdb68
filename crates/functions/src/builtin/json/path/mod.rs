//! The functions that run an SQL/JSON path on a `jsonb` value.

mod datetime;
mod method;
mod predicate;
mod walk;

use weir_types::json::{JsonPath, Jsonb, Kind};
use weir_types::{Result, Value, error};

use super::expand::Cells;
use super::invalid;
use crate::{Arguments, Call, Definition, scalar, table};
use walk::{Halt, Item, Walk};

/// A function and its twin with `_tz`, which may compare times that have a zone with those that have none.
macro_rules! twins {
    ($kind:ident $name:literal -> $ty:literal, $body:expr, $about:literal, $path:literal => $result:literal) => {
        [
            twins!($kind $name, "", $ty, |a, call| $body(Query::new(a, false, call)?), $path, $result).about($about),
            twins!($kind $name, "_tz", $ty, |a, call| $body(Query::new(a, true, call)?), $path, $result)
                .zoned()
                .about(concat!($about, " Times with no zone are in the connection's.")),
        ]
    };
    ($kind:ident $name:literal, $suffix:literal, $ty:literal, $body:expr, $path:literal, $result:literal) => {
        $kind(
            concat!($name, $suffix, "(target jsonb, path jsonpath, vars jsonb = '{}', silent bool = false) -> ", $ty),
            $body,
        )
        .example(concat!($name, $suffix, "('[1, 2, 3]', '", $path, "', '{\"x\": 2}')"), $result)
    };
}

pub const FUNCTIONS: &[Definition] = [
    [
        scalar("@?(target jsonb, path jsonpath) -> bool", |a, call| exists(Query::new(a, false, call)?))
            .about("Whether a path finds anything; null if it fails.")
            .example("'[1, 2]'::jsonb @? '$[*] ? (@ > 1)'", "t"),
        scalar("@@(target jsonb, path jsonpath) -> bool", |a, call| truth(Query::new(a, false, call)?))
            .about("The truth of a path that is a predicate; null if it fails.")
            .example("'[1, 2]'::jsonb @@ '$[*] > 2'", "f"),
    ],
    twins!(scalar "jsonb_path_exists" -> "bool", exists, "Whether a path finds anything.", "$[$x]" => "t"),
    twins!(scalar "jsonb_path_match" -> "bool", truth, "The truth of a path that is a predicate.", "$[0] > $x" => "f"),
    twins!(table "jsonb_path_query" -> "jsonb", rows, "A row for each item that a path finds.", "$[$x]" => "3"),
    twins!(scalar "jsonb_path_query_array" -> "jsonb", array, "All that a path finds.", "$[1 to $x]" => "[2, 3]"),
    twins!(scalar "jsonb_path_query_first" -> "jsonb", first, "The first item that a path finds.", "$[*]" => "1"),
]
.as_flattened();

struct Query<'a> {
    walk: Walk<'a>,
    path: &'a JsonPath,
    /// Whether an error that comes of the data only ends the search.
    silent: bool,
}

impl<'a> Query<'a> {
    /// An operator has only the first two arguments.
    fn new(a: &'a [Value], zoned: bool, call: &'a Call<'a>) -> Result<Query<'a>> {
        let variables = a.get(2).and_then(Value::as_jsonb).map(Jsonb::root);
        if variables.is_some_and(|variables| variables.kind() != Kind::Object) {
            return Err(invalid("\"vars\" argument is not an object")
                .with_detail("Jsonpath parameters should be encoded as key-value pairs of \"vars\" object."));
        }
        let (path, silent) = (a.json_path(1)?, a.get(3).and_then(Value::as_bool).unwrap_or(true));
        Ok(Query { walk: Walk::new(a.jsonb(0)?.root(), variables, path.is_strict(), zoned, call), path, silent })
    }

    fn found(&self) -> Result<Cells> {
        let mut cells = Cells::default();
        let mut keep = |item: Item| Ok(cells.push(item.to_jsonb().into(), self.walk.call)?);
        self.outcome(self.walk.run(self.path.expr(), self.walk.scope(), &mut keep))?;
        Ok(cells)
    }

    fn outcome<T>(&self, outcome: Result<T, Halt>) -> Result<Option<T>> {
        match outcome {
            Err(Halt::Misfit(error)) if !self.silent => Err(error),
            Err(Halt::Fatal(error)) => Err(error),
            _ => Ok(outcome.ok()),
        }
    }
}

fn exists(query: Query) -> Result<Value> {
    query.outcome(query.walk.finds(query.path.expr(), query.walk.scope())).map(Value::from)
}

fn truth(query: Query) -> Result<Value> {
    match query.found()?.values() {
        [Value::Jsonb(only)] if matches!(only.root().kind(), Kind::Bool | Kind::Null) => {
            Ok(only.root().as_bool().into())
        }
        _ if query.silent => Ok(Value::Null),
        _ => Err(error!(SINGLETON_SQL_JSON_ITEM_REQUIRED, "single boolean result is expected")),
    }
}

fn rows(query: Query) -> Result<Box<dyn crate::RowSource>> {
    Ok(query.found()?.rows(1))
}

fn array(query: Query) -> Result<Value> {
    Jsonb::array(query.found()?.values().iter().filter_map(Value::as_jsonb).map(Jsonb::root)).map(Value::Jsonb)
}

fn first(query: Query) -> Result<Value> {
    Ok(query.found()?.values().first().cloned().unwrap_or_default())
}
