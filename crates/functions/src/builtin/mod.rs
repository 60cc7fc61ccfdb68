//! PostgreSQL's functions, operators and aggregates, one family to a file.

mod aggregate;
pub(crate) mod alias;
mod array;
mod comparison;
mod conditional;
mod connection;
mod enumeration;
pub(crate) mod extension;
mod hash;
pub(crate) mod json;
mod network;
mod number;
mod object_id;
pub(crate) mod quality;
mod range;
mod sequence;
mod series;
mod string;
mod system;
mod time;
mod uuid;
mod window;

pub use aggregate::ordered::percentile;
pub use connection::{AdvisoryLock, Backend};
pub use object_id::type_id;
pub use system::SERVER_VERSION;

pub(crate) use array::subscript;
pub(crate) use number::float::narrow as narrow_float;
pub(crate) use object_id::identify;
pub(crate) use string::bits;

use crate::Definition;

pub(crate) const FAMILIES: &[&[Definition]] = &[
    aggregate::collect::FUNCTIONS,
    aggregate::count::FUNCTIONS,
    aggregate::extreme::FUNCTIONS,
    aggregate::bits::FUNCTIONS,
    aggregate::folded::FUNCTIONS,
    aggregate::step::FUNCTIONS,
    aggregate::ordered::FUNCTIONS,
    aggregate::regression::FUNCTIONS,
    aggregate::sum::FUNCTIONS,
    aggregate::variance::FUNCTIONS,
    array::build::FUNCTIONS,
    array::inspect::FUNCTIONS,
    comparison::FUNCTIONS,
    conditional::FUNCTIONS,
    connection::FUNCTIONS,
    connection::LOCKS,
    enumeration::FUNCTIONS,
    hash::FUNCTIONS,
    json::aggregate::FUNCTIONS,
    json::build::FUNCTIONS,
    json::compare::FUNCTIONS,
    json::edit::FUNCTIONS,
    json::expand::FUNCTIONS,
    json::extract::FUNCTIONS,
    json::path::FUNCTIONS,
    json::populate::FUNCTIONS,
    network::FUNCTIONS,
    number::degrees::FUNCTIONS,
    number::float::FUNCTIONS,
    number::integer::FUNCTIONS,
    number::money::FUNCTIONS,
    number::numeric::FUNCTIONS,
    number::size::FUNCTIONS,
    number::to_char::FUNCTIONS,
    number::trigonometry::FUNCTIONS,
    object_id::FUNCTIONS,
    range::CONSTRUCTORS,
    range::FUNCTIONS,
    sequence::FUNCTIONS,
    series::FUNCTIONS,
    string::binary::FUNCTIONS,
    string::bits::FUNCTIONS,
    string::edit::FUNCTIONS,
    string::encoding::FUNCTIONS,
    string::format::FUNCTIONS,
    string::inspect::FUNCTIONS,
    string::like::FUNCTIONS,
    string::regexp::FUNCTIONS,
    string::similar::FUNCTIONS,
    string::unicode::FUNCTIONS,
    string::slice::FUNCTIONS,
    system::FUNCTIONS,
    time::arithmetic::FUNCTIONS,
    time::current::FUNCTIONS,
    time::extract::FUNCTIONS,
    time::from_char::FUNCTIONS,
    time::make::FUNCTIONS,
    time::overlaps::FUNCTIONS,
    time::time_tz::FUNCTIONS,
    time::to_char::FUNCTIONS,
    time::truncate::FUNCTIONS,
    uuid::FUNCTIONS,
    window::FUNCTIONS,
];
