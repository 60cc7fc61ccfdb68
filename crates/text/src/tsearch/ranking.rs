//! `ts_rank` and `ts_rank_cd`.

use weir_functions::{Arguments, Call, Definition, scalar};
use weir_tsearch::{Weights, Work, cover_density, rank};
use weir_types::search::{TsQuery, TsVector};
use weir_types::{Array, Result, Value, error};

use super::working;

const WEIGHTED: &str = "The same, with what the weights D, C, B and A count for.";

pub const FUNCTIONS: &[Definition] = &[
    scalar("ts_rank(vector tsvector, query tsquery, normalization int4 = 0) -> float4", |a, call| {
        ranked(rank, a, call)
    })
    .about("How well a document matches a query, by how often and how near each other its lexemes occur.")
    .example("ts_rank('ship:1', 'ship')", "0.06079271"),
    scalar("ts_rank(weights float4[], vector tsvector, query tsquery, normalization int4 = 0) -> float4", |a, call| {
        ranked(rank, a, call)
    })
    .about(WEIGHTED)
    .example("ts_rank('{1, 1, 1, 1}'::real[], 'ship:1', 'ship')", "0.6079271"),
    scalar("ts_rank_cd(vector tsvector, query tsquery, normalization int4 = 0) -> float4", |a, call| {
        ranked(cover_density, a, call)
    })
    .about("How well a document matches a query, by the shortest runs of its words that do.")
    .example("ts_rank_cd('tall:1 ship:3', 'tall & ship')", "0.05"),
    scalar(
        "ts_rank_cd(weights float4[], vector tsvector, query tsquery, normalization int4 = 0) -> float4",
        |a, call| ranked(cover_density, a, call),
    )
    .about(WEIGHTED)
    .example("ts_rank_cd('{1, 1, 1, 1}'::real[], 'tall:1 ship:3', 'tall & ship')", "0.5"),
];

type Method = fn(TsVector, &TsQuery, Weights, i64, &mut Work) -> Result<f32>;

fn ranked(method: Method, a: &[Value], call: &Call) -> Result<Value> {
    let (weights, a) = match a {
        [Value::Array(array), rest @ ..] => (weights(array)?, rest),
        _ => (Weights::default(), a),
    };
    working(call.context, |work| method(a.ts_vector(0)?, &a.ts_query(1)?, weights, a.int(2)?, work)).map(Value::from)
}

fn weights(array: &Array) -> Result<Weights> {
    if array.dimensions().len() != 1 {
        return Err(error!(ARRAY_SUBSCRIPT_ERROR, "array of weight must be one-dimensional"));
    }
    let first =
        array.first_chunk::<4>().ok_or_else(|| error!(ARRAY_SUBSCRIPT_ERROR, "array of weight is too short"))?;
    if array.iter().any(Value::is_null) {
        return Err(error!(NULL_VALUE_NOT_ALLOWED, "array of weight must not contain nulls"));
    }
    Weights::new(first.each_ref().map(|weight| weight.as_f32().unwrap_or_default()))
}
