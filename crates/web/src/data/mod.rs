//! The routes that move data: events into a stream, changes out of a relation, and a file into a table.

pub(crate) mod import;
pub(crate) mod streams;
pub(crate) mod subscribe;

use serde_json::{Value as Json, json};
use weir_types::{Error, Result, error, parse_bool};

use crate::exchange::Exchange;
use crate::json::unknown;

/// The query parameters of a URL, each of them known and given once.
struct Parameters(Vec<(String, String)>);

impl Parameters {
    fn new(exchange: &Exchange<'_>, known: &[&str]) -> Result<Parameters> {
        let pairs = exchange.query()?;
        for (index, (name, _)) in pairs.iter().enumerate() {
            if !known.contains(&name.as_str()) {
                return Err(unknown("query parameter", name, known));
            } else if pairs[..index].iter().any(|(earlier, _)| earlier == name) {
                return Err(error!(INVALID_PARAMETER_VALUE, "the query parameter \"{name}\" is given twice"));
            }
        }
        Ok(Parameters(pairs))
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }

    /// One with no value is true.
    fn flag(&self, name: &str) -> Result<Option<bool>> {
        let read = |text: &str| if text.is_empty() { Some(true) } else { parse_bool(text) };
        self.get(name).map(|text| read(text).ok_or_else(|| invalid(name, "Give true or false."))).transpose()
    }
}

fn invalid(name: &str, hint: &str) -> Error {
    error!(INVALID_PARAMETER_VALUE, "invalid value for \"{name}\"").with_hint(hint)
}

/// OpenAPI's parameter object. `place` is `query` or `header`.
fn parameter(place: &str, name: &str, schema: Json, about: &str) -> Json {
    json!({"name": name, "in": place, "description": about, "schema": schema})
}
