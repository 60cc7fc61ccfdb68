//! SQL tests as data: reads `.slt` files, runs them on a [`Target`], and can rewrite what they expect.
//!
//! This crate knows nothing of Weir, so one runner judges both Weir and PostgreSQL. `docs/sql-tests.md` describes the
//! format.

mod judge;
mod postgres;
mod run;
mod script;
mod target;
mod worker;

pub use self::postgres::Postgres;
pub use run::{Failure, recorded, run};
pub use script::{Script, find_scripts};
pub use target::{Answer, Column, Connection, Outcome, Request, SqlError, Target};
