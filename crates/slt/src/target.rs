//! What the runner asks of a database.

use anyhow::Result;

/// A database that starts empty and serves one script.
pub trait Target {
    /// What `onlyif` and `skipif` call it.
    fn name(&self) -> &'static str;

    fn connect(&mut self) -> Result<Box<dyn Connection>>;

    /// Called with every connection closed. What was committed must still be there afterwards.
    fn restart(&mut self) -> Result<()>;
}

pub trait Connection: Send {
    fn run(&mut self, request: &Request) -> Outcome;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Request {
    /// One statement or more, as one simple query. With `describe`, the answer must name the columns.
    Sql {
        sql: String,
        describe: bool,
    },
    CopyIn {
        sql: String,
        data: String,
    },
    CopyOut {
        sql: String,
    },
}

pub type Outcome = Result<Answer, SqlError>;

/// The result of a request's last statement.
#[derive(Clone, Debug, Default)]
pub struct Answer {
    pub columns: Vec<Column>,
    /// Values in their text form.
    pub rows: Vec<Vec<Option<String>>>,
    /// The number in the command tag, or 0.
    pub count: u64,
    /// What `COPY ... TO STDOUT` wrote.
    pub copied: String,
}

#[derive(Clone, Debug)]
pub struct Column {
    pub name: String,
    /// As in `pg_type`: `int4`, or `_int4` for its array.
    pub type_name: String,
    /// PostgreSQL's `typmod`.
    pub modifier: i32,
}

#[derive(Clone, Debug)]
pub struct SqlError {
    pub code: String,
    pub message: String,
    /// The error's detail and context, where it has them.
    pub notes: Vec<String>,
}
