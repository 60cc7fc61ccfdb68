//! PostgreSQL's functions, operators and aggregates, one family to a file.

mod aggregate;
mod array;
mod conditional;
mod number;
mod sequence;
mod series;
mod string;
mod system;
mod time;

pub use system::SERVER_VERSION;

pub(crate) use number::float::narrow as narrow_float;

use crate::Definition;

pub(crate) const FAMILIES: &[&[Definition]] = &[
    aggregate::collect::FUNCTIONS,
    aggregate::count::FUNCTIONS,
    aggregate::extreme::FUNCTIONS,
    aggregate::sum::FUNCTIONS,
    aggregate::variance::FUNCTIONS,
    array::FUNCTIONS,
    conditional::FUNCTIONS,
    number::float::FUNCTIONS,
    number::integer::FUNCTIONS,
    number::numeric::FUNCTIONS,
    number::to_char::FUNCTIONS,
    number::trigonometry::FUNCTIONS,
    sequence::FUNCTIONS,
    series::FUNCTIONS,
    string::binary::FUNCTIONS,
    string::edit::FUNCTIONS,
    string::format::FUNCTIONS,
    string::inspect::FUNCTIONS,
    string::like::FUNCTIONS,
    string::regexp::FUNCTIONS,
    string::slice::FUNCTIONS,
    system::FUNCTIONS,
    time::arithmetic::FUNCTIONS,
    time::current::FUNCTIONS,
    time::extract::FUNCTIONS,
    time::from_char::FUNCTIONS,
    time::make::FUNCTIONS,
    time::to_char::FUNCTIONS,
    time::truncate::FUNCTIONS,
];
