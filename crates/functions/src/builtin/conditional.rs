//! Functions that choose among, or count, any number of arguments.

use weir_types::Value;

use crate::{Definition, scalar};

pub const FUNCTIONS: &[Definition] = &[
    // Among equals, such as 1.0 and 1.00, the first wins.
    scalar("greatest(values anyelement...) -> anyelement", |a, _| Ok(present(a).rev().max().cloned().into()))
        .sees_nulls()
        .about("The greatest argument that is not null.")
        .example("greatest(3, NULL, 7.5)", "7.5"),
    scalar("least(values anyelement...) -> anyelement", |a, _| Ok(present(a).min().cloned().into()))
        .sees_nulls()
        .about("The least argument that is not null.")
        .example("least(3, NULL, 7.5)", "3"),
    scalar("num_nonnulls(values any...) -> int4", |a, _| Ok(Value::Int(present(a).count() as i64)))
        .sees_nulls()
        .about("How many arguments are not null.")
        .example("num_nonnulls(1, NULL, 2)", "2"),
    scalar("num_nulls(values any...) -> int4", |a, _| Ok(Value::Int((a.len() - present(a).count()) as i64)))
        .sees_nulls()
        .about("How many arguments are null.")
        .example("num_nulls(1, NULL, 2)", "1"),
];

fn present(arguments: &[Value]) -> impl DoubleEndedIterator<Item = &Value> {
    arguments.iter().filter(|value| !value.is_null())
}
