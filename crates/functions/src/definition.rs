//! How functions are written down: constant tables of definitions, each with a signature in a small notation.
//!
//! ```text
//! scalar("round(value numeric, digits int4 = 0) -> numeric", |a, _| ...)
//!     .about("Rounds to a number of decimal places, halves away from zero.")
//!     .example("round(42.4382, 2)", "42.44")
//! ```
//!
//! - Types have their `pg_type` names, or are `any`, `anynonarray`, `anyelement`, `anyenum` or `anyarray`.
//! - `int2|int4` makes an overload for each type, and `ceil|ceiling` one for each name. A later parameter of type
//!   `same` follows the first.
//! - `anyrange` and `anymultirange` make an overload for each such type. `range`, `multirange` and `subtype` are the
//!   ones that go with the first parameter.
//! - `= text` gives a default, `= NULL` too; `...` after the last type makes it variadic.
//! - The result may be `first`, the type of the first parameter, or `widest`, the type that all parameters cast to.
//!   A table function with named columns lists them, `-> key text, value text`, and so does a [`record`] its fields.
//! - An operator's name is its symbol; a prefix operator has one parameter.
//!
//! A function is strict and immutable unless its definition says otherwise.

use weir_types::{Error, Locale, Result, Subtype, Type, Value};

use crate::function::{AggregateBody, RecordBody, ScalarBody, TableBody};
use crate::{Body, Coercion, Consultation, Example, Function, Parameter, Pattern, Volatility, can_cast};

/// One or more overloads that share a body.
#[derive(Clone, Copy)]
pub struct Definition {
    signature: &'static str,
    strict: bool,
    volatility: Volatility,
    description: &'static str,
    example: Example,
    body: Body,
    consults: &'static [Consultation],
    model_use: Option<crate::ModelUse>,
}

pub const fn scalar(signature: &'static str, body: ScalarBody) -> Definition {
    Definition::new(signature, Body::Scalar(body))
}

/// A scalar function that returns a record. It is null if its first argument is, and sees nulls in the others.
pub const fn record(signature: &'static str, body: RecordBody) -> Definition {
    Definition::new(signature, Body::Record(body)).sees_nulls()
}

pub const fn table(signature: &'static str, body: TableBody) -> Definition {
    Definition::new(signature, Body::Table(body))
}

pub(crate) const fn window(signature: &'static str, function: crate::Analytic) -> Definition {
    Definition::new(signature, Body::Window(function)).sees_nulls()
}

/// An aggregate that live views can keep with `retractable`, if there is one.
pub const fn aggregate(
    signature: &'static str,
    plain: AggregateBody,
    retractable: Option<AggregateBody>,
) -> Definition {
    Definition::new(signature, Body::Aggregate { plain, retractable }).sees_nulls()
}

impl Definition {
    pub const fn about(self, description: &'static str) -> Definition {
        Definition { description, ..self }
    }

    pub const fn example(self, sql: &'static str, result: &'static str) -> Definition {
        Definition { example: Example { sql, result }, ..self }
    }

    /// Runs the body on null arguments too.
    pub const fn sees_nulls(self) -> Definition {
        Definition { strict: false, ..self }
    }

    pub const fn consults(self, consults: &'static [Consultation]) -> Definition {
        Definition { consults, ..self }
    }

    /// Its parameter `model`, of type text, names one.
    pub const fn uses_model(self, purpose: crate::ModelUse) -> Definition {
        Definition { model_use: Some(purpose), ..self }
    }

    pub const fn zoned(self) -> Definition {
        Definition { volatility: Volatility::Zoned, ..self }
    }

    pub const fn stable(self) -> Definition {
        Definition { volatility: Volatility::Stable, ..self }
    }

    pub const fn volatile(self) -> Definition {
        Definition { volatility: Volatility::Volatile, ..self }
    }

    /// The overloads. Fails if the signature is malformed, or the description or example is missing.
    pub fn functions(&self) -> Result<Vec<Function>> {
        let documented = !self.description.is_empty() && !self.example.sql.is_empty();
        self.expand().filter(|_| documented).ok_or_else(|| {
            Error::internal(format!("the definition of {} is malformed or lacks its documentation", self.signature))
        })
    }

    pub(crate) const fn new(signature: &'static str, body: Body) -> Definition {
        let example = Example { sql: "", result: "" };
        Definition {
            signature,
            strict: true,
            volatility: Volatility::Immutable,
            description: "",
            example,
            body,
            consults: &[],
            model_use: None,
        }
    }

    fn expand(&self) -> Option<Vec<Function>> {
        let (names, rest) = self.signature.split_once('(')?;
        let (parameters, returns) = rest.split_once(") -> ")?;
        let names = if names.starts_with(|first: char| !first.is_alphabetic()) {
            vec![names]
        } else {
            names.split('|').collect()
        };
        let Definition { strict, volatility, description, example, body, consults, model_use, .. } = *self;
        let mut functions = Vec::new();
        for parameters in overloads(parameters)? {
            let returns = returns.split(", ").map(|column| result(column, &parameters)).collect::<Option<Vec<_>>>()?;
            functions.extend(names.iter().map(|&name| {
                let (parameters, returns) = (parameters.clone(), returns.clone());
                Function {
                    name,
                    parameters,
                    returns,
                    strict,
                    volatility,
                    description,
                    example,
                    body,
                    consults,
                    model_use,
                    model: None,
                    omitted: 0,
                }
            }));
        }
        Some(functions)
    }
}

/// Every way to choose among the parameters' alternative types.
fn overloads(list: &'static str) -> Option<Vec<Vec<Parameter>>> {
    let mut overloads: Vec<Vec<Parameter>> = vec![Vec::new()];
    for text in list.split(", ").filter(|text| !text.is_empty()) {
        let mut longer = Vec::new();
        for known in &overloads {
            longer.extend(alternatives(text, known)?.into_iter().map(|next| [known.clone(), vec![next]].concat()));
        }
        overloads = longer;
    }
    Some(overloads)
}

fn alternatives(text: &'static str, before: &[Parameter]) -> Option<Vec<Parameter>> {
    let (text, default) = text.split_once(" = ").map_or((text, None), |(text, default)| (text, Some(default)));
    let (name, types) = text.trim_end_matches("...").split_once(' ')?;
    let parameter = |ty| {
        let pattern = if ty == "same" { before.first()?.pattern } else { pattern(ty, before)? };
        let default = match default {
            None => None,
            Some("NULL") => Some(Value::Null),
            Some(text) => Some(Value::parse(text.trim_matches('\''), pattern.exact()?, &Locale::default()).ok()?),
        };
        Some(Parameter { name, pattern, default, variadic: text.ends_with("...") })
    };
    let each = |name| {
        let kind =
            |ty: &Type| matches!((name, ty), ("anyrange", Type::Range(_)) | ("anymultirange", Type::Multirange(_)));
        let names: Vec<&str> = Type::all().filter(kind).map(Type::catalog_name).collect();
        if names.is_empty() { vec![name] } else { names }
    };
    types.split('|').flat_map(each).map(parameter).collect()
}

fn pattern(name: &str, before: &[Parameter]) -> Option<Pattern> {
    let related = match name {
        "range" => Type::Range,
        "multirange" => Type::Multirange,
        "subtype" => Subtype::ty,
        _ => return Pattern::parse(name),
    };
    let bounds = before.first()?.pattern.exact()?.innermost();
    Type::all().filter_map(Type::subtype).find(|subtype| subtype.ty() == bounds).map(related).map(Pattern::Exact)
}

fn result(column: &'static str, parameters: &[Parameter]) -> Option<(Option<&'static str>, Pattern)> {
    let (name, ty) = column.split_once(' ').map_or((None, column), |(name, ty)| (Some(name), ty));
    let wider = |left: Type, right: Type| if can_cast(left, right, Coercion::Implicit) { right } else { left };
    let pattern = match ty {
        "first" => parameters.first()?.pattern,
        "widest" => Pattern::Exact(parameters.iter().filter_map(|known| known.pattern.exact()).reduce(wider)?),
        _ => pattern(ty, parameters)?,
    };
    Some((name, pattern))
}
