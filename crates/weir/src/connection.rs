//! Running SQL on an embedded database.

use std::io::{Read, Write};

use arrow_array::RecordBatch;
use weir_database::{Client, Formats, Status};
use weir_types::{Interrupt, Locale, Result, Type, Value};

use crate::batches::Batches;
use crate::rows::{Collector, Counter, Rows};

/// One session, with its own settings and transaction. Dropping it rolls back an open transaction.
///
/// Outside `BEGIN` and `COMMIT`, each call is one transaction, which is durable when the call returns.
pub struct Connection(weir_database::Connection);

impl Connection {
    pub(crate) fn new(inner: weir_database::Connection) -> Connection {
        Connection(inner)
    }

    /// Runs one or more statements, and gives the number of rows that the last one changed or returned.
    pub fn execute(&mut self, sql: &str) -> Result<u64> {
        self.count(sql, Counter::default())
    }

    /// Runs one or more statements, and gives the result of each.
    pub fn run(&mut self, sql: &str) -> Result<Vec<Rows>> {
        let mut collector = Collector::default();
        self.0.run(sql, &mut collector)?;
        Ok(collector.finish())
    }

    /// Runs one statement with values for `$1`, `$2` and so on. A value is typed as its literal would be: text and
    /// NULL take the type that their place asks for, and an integer is an `integer` if it fits.
    pub fn query(&mut self, sql: &str, parameters: &[Value]) -> Result<Rows> {
        let mut collector = Collector::default();
        self.run_with(sql, parameters, &mut collector)?;
        Ok(collector.finish().pop().unwrap_or_default())
    }

    /// As [`Connection::query`], into Arrow batches. There is always at least one batch, to carry the schema. Types
    /// with no exact Arrow form (`interval`, arrays, `numeric` with no precision or one over 38) come as text.
    pub fn query_arrow(&mut self, sql: &str, parameters: &[Value]) -> Result<Vec<RecordBatch>> {
        let mut batches = Batches::default();
        self.run_with(sql, parameters, &mut batches)?;
        batches.finish()
    }

    /// Runs `COPY` or `IMPORT ... FROM STDIN` on the bytes of `source`, and gives the number of rows loaded.
    pub fn copy_in(&mut self, sql: &str, mut source: impl Read) -> Result<u64> {
        self.count(sql, Counter::reading(&mut source))
    }

    /// Runs `COPY ... TO STDOUT` into `target`, and gives the number of rows.
    pub fn copy_out(&mut self, sql: &str, mut target: impl Write) -> Result<u64> {
        self.count(sql, Counter::writing(&mut target))
    }

    /// Runs one or more statements, handing each row to `client` as it is produced.
    pub fn stream(&mut self, sql: &str, client: &mut dyn Client) -> Result<()> {
        self.0.run(sql, client)
    }

    /// A handle with which another thread can cancel this connection's running statement.
    pub fn interrupt(&self) -> Interrupt {
        self.0.interrupt().clone()
    }

    pub fn status(&self) -> Status {
        self.0.status()
    }

    fn count(&mut self, sql: &str, mut counter: Counter<'_>) -> Result<u64> {
        self.0.run(sql, &mut counter)?;
        Ok(counter.rows())
    }

    fn run_with(&mut self, sql: &str, parameters: &[Value], client: &mut dyn Client) -> Result<()> {
        let outcome = self.bind_and_execute(sql, parameters, client);
        outcome.and(self.0.sync())
    }

    fn bind_and_execute(&mut self, sql: &str, parameters: &[Value], client: &mut dyn Client) -> Result<()> {
        let declared: Vec<Type> = parameters.iter().map(literal_type).collect();
        self.0.prepare("", sql, &declared)?;
        self.0.bind("", "", Formats::TEXT, |types, locale| {
            let places = parameters.iter().zip(&declared).zip(types);
            places.map(|((value, declared), ty)| settle(value, *declared, *ty, locale)).collect()
        })?;
        if let Some((columns, _)) = self.0.describe_portal("")? {
            client.columns(columns)?;
        }
        self.0.execute("", 0, client).map(drop)
    }
}

fn literal_type(value: &Value) -> Type {
    match value {
        Value::Null | Value::Text(_) | Value::Record(_) | Value::Named(_) => Type::Unknown,
        Value::Array(items) => {
            let mut types = items.iter().filter(|item| !item.is_null()).map(literal_type);
            match types.next() {
                Some(ty) if ty != Type::Unknown && ty.element().is_none() && types.all(|other| other == ty) => {
                    ty.array()
                }
                _ => Type::Unknown,
            }
        }
        _ => value.natural_type(),
    }
}

/// Gives a value of no declared type the one that the binder found for it.
fn settle(value: &Value, declared: Type, ty: Type, locale: &Locale) -> Result<Value> {
    if declared != Type::Unknown || value.is_null() {
        return Ok(value.clone());
    }
    Value::parse(weir_types::utf8(value.to_text(locale).as_bytes())?, ty, locale)
}
