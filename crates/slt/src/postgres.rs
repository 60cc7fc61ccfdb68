//! PostgreSQL as a target: a database of its own for each script, with Weir's defaults for collation and time zone.

use std::io::{self, Read, Write};
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result};
use postgres::{Client, Config, NoTls, SimpleQueryMessage};

use crate::{Answer, Column, Connection, Outcome, Request, SqlError, Target};

/// A new database on a running server. It is dropped with this value.
pub struct Postgres {
    admin: Client,
    config: Config,
    database: String,
}

impl Postgres {
    /// The URL's user must be allowed to create databases.
    pub fn create(url: &str) -> Result<Postgres> {
        static CREATED: AtomicUsize = AtomicUsize::new(0);
        let mut config: Config = url.parse().context("not a PostgreSQL URL")?;
        let mut admin = config.connect(NoTls).context("cannot connect to PostgreSQL")?;
        let database = format!("weir_slt_{}_{}", std::process::id(), CREATED.fetch_add(1, Ordering::Relaxed));
        admin.batch_execute(&format!(
            "CREATE DATABASE {database} TEMPLATE template0 ENCODING 'UTF8' LC_COLLATE 'C' LC_CTYPE 'C.UTF-8'"
        ))?;
        config.dbname(&database).options("-c TimeZone=UTC -c DateStyle=ISO,MDY");
        Ok(Postgres { admin, config, database })
    }
}

impl Target for Postgres {
    fn name(&self) -> &'static str {
        "postgres"
    }

    fn connect(&mut self) -> Result<Box<dyn Connection>> {
        Ok(Box::new(self.config.connect(NoTls)?))
    }

    /// The server is not ours to restart. With new connections, it shows what a clean restart would keep.
    fn restart(&mut self) -> Result<()> {
        Ok(())
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        if let Err(error) = self.admin.batch_execute(&format!("DROP DATABASE {} WITH (FORCE)", self.database)) {
            eprintln!("cannot drop the database {}: {error}", self.database);
        }
    }
}

impl Connection for Client {
    fn run(&mut self, request: &Request) -> Outcome {
        let mut answer = Answer::default();
        match request {
            Request::Sql { sql, describe } => {
                if *describe {
                    answer.columns = self.prepare(sql)?.columns().iter().map(column).collect();
                }
                (answer.rows, answer.count) = last_result(self.simple_query(sql)?);
            }
            Request::CopyIn { sql, data } => {
                let mut writer = self.copy_in(sql)?;
                writer.write_all(data.as_bytes())?;
                answer.count = writer.finish()?;
            }
            Request::CopyOut { sql } => {
                self.copy_out(sql)?.read_to_string(&mut answer.copied)?;
            }
        }
        Ok(answer)
    }
}

fn column(column: &postgres::Column) -> Column {
    let (name, type_name) = (column.name().to_owned(), column.type_().name().to_owned());
    Column { name, type_name, modifier: column.type_modifier() }
}

fn last_result(messages: Vec<SimpleQueryMessage>) -> (Vec<Vec<Option<String>>>, u64) {
    let (mut rows, mut last) = (Vec::new(), (Vec::new(), 0));
    for message in messages {
        match message {
            SimpleQueryMessage::Row(row) => {
                rows.push((0..row.len()).map(|index| row.get(index).map(str::to_owned)).collect());
            }
            SimpleQueryMessage::CommandComplete(count) => last = (std::mem::take(&mut rows), count),
            _ => {}
        }
    }
    last
}

impl From<postgres::Error> for SqlError {
    fn from(error: postgres::Error) -> SqlError {
        let Some(report) = error.as_db_error() else {
            return connection_failure(&error);
        };
        let notes = report.detail().into_iter().chain(report.where_()).map(str::to_owned).collect();
        SqlError { code: report.code().code().to_owned(), message: report.message().to_owned(), notes }
    }
}

/// The streams of `COPY` wrap the server's errors.
impl From<io::Error> for SqlError {
    fn from(error: io::Error) -> SqlError {
        error.downcast::<postgres::Error>().map_or_else(|error| connection_failure(&error), SqlError::from)
    }
}

fn connection_failure(error: &dyn std::error::Error) -> SqlError {
    SqlError { code: "08006".to_owned(), message: error.to_string(), notes: Vec::new() }
}
