//! The comparison operators beside the usual six: of strings by their bytes, and of records by their exact values.

use std::cmp::Ordering;

use weir_types::{Result, Value};

use crate::{Arguments, Definition, scalar};

pub const FUNCTIONS: &[Definition] = &[
    scalar("~<~(left text|bpchar, right same) -> bool", |a, _| Ok((a.value(0)? < a.value(1)?).into()))
        .about("Less, byte by byte.")
        .example("'B' ~<~ 'a'", "t"),
    scalar("~<=~(left text|bpchar, right same) -> bool", |a, _| Ok((a.value(0)? <= a.value(1)?).into()))
        .about("Less or equal, byte by byte.")
        .example("'a' ~<=~ 'a'", "t"),
    scalar("~>~(left text|bpchar, right same) -> bool", |a, _| Ok((a.value(0)? > a.value(1)?).into()))
        .about("Greater, byte by byte.")
        .example("'a' ~>~ 'a'", "f"),
    scalar("~>=~(left text|bpchar, right same) -> bool", |a, _| Ok((a.value(0)? >= a.value(1)?).into()))
        .about("Greater or equal, byte by byte.")
        .example("'B' ~>=~ 'a'", "f"),
    scalar("*=(left record, right record) -> bool", |a, _| exactly(a, Ordering::is_eq))
        .about("Whether the fields are equal and also print alike.")
        .example("ROW(1.0)::record *= ROW(1.00)::record", "f"),
    scalar("*<>(left record, right record) -> bool", |a, _| exactly(a, Ordering::is_ne))
        .about("Whether any fields differ, if only in how they print.")
        .example("ROW(1.0)::record *<> ROW(1.00)::record", "t"),
    scalar("*<(left record, right record) -> bool", |a, _| exactly(a, Ordering::is_lt))
        .about("Less, in an order that tells apart all that prints differently.")
        .example("ROW(1)::record *< ROW(2)::record", "t"),
    scalar("*<=(left record, right record) -> bool", |a, _| exactly(a, Ordering::is_le))
        .about("Less or the same, in an order that tells apart all that prints differently.")
        .example("ROW(1)::record *<= ROW(1)::record", "t"),
    scalar("*>(left record, right record) -> bool", |a, _| exactly(a, Ordering::is_gt))
        .about("Greater, in an order that tells apart all that prints differently.")
        .example("ROW(1)::record *> ROW(2)::record", "f"),
    scalar("*>=(left record, right record) -> bool", |a, _| exactly(a, Ordering::is_ge))
        .about("Greater or the same, in an order that tells apart all that prints differently.")
        .example("ROW(2)::record *>= ROW(1)::record", "t"),
];

fn exactly(a: &[Value], test: fn(Ordering) -> bool) -> Result<Value> {
    Ok(test(a.value(0)?.cmp_exact(a.value(1)?)).into())
}
