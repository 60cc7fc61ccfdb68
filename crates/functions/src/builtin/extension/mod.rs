//! The functions of PostgreSQL's everyday extensions, which are always there.
//!
//! In PostgreSQL their names are free until the extension is created, so they give way to a user's own function.

mod bcrypt;
mod fuzzystrmatch;
mod pg_trgm;
pub mod pgcrypto;
mod uuid_ossp;

use crate::Definition;

pub const FAMILIES: &[&[Definition]] =
    &[fuzzystrmatch::FUNCTIONS, pg_trgm::FUNCTIONS, pgcrypto::FUNCTIONS, uuid_ossp::FUNCTIONS];
