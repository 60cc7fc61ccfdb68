//! The functions of PostgreSQL's everyday extensions, which are always there.
//!
//! In PostgreSQL their names are free until the extension is created, so they give way to a user's own function.

mod bcrypt;
mod double_metaphone;
mod fuzzystrmatch;
mod metaphone;
mod pg_trgm;
pub mod pgcrypto;
pub mod unaccent;
mod uuid_ossp;

use crate::Definition;

pub const FAMILIES: &[&[Definition]] =
    &[fuzzystrmatch::FUNCTIONS, pg_trgm::FUNCTIONS, pgcrypto::FUNCTIONS, unaccent::FUNCTIONS, uuid_ossp::FUNCTIONS];
