//! A client that records what a connection tells it, and the short forms that the tests are written in.

use std::path::Path;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use weir_database::{Client, Connection, Database, Format, NAME, Options, ResultColumn, Row, Severity, Tag};
use weir_types::{Error, Result, Value};

#[derive(Default)]
pub struct Recorder {
    pub columns: Vec<String>,
    /// Values joined by `|`; a null is empty.
    pub rows: Vec<String>,
    pub tags: Vec<String>,
    pub notices: Vec<String>,
    /// The pieces that `COPY FROM STDIN` is given.
    pub input: std::vec::IntoIter<&'static str>,
    pub output: Vec<u8>,
}

pub trait Sql {
    fn attempt(&mut self, sql: &str) -> Result<Recorder>;

    #[track_caller]
    fn ok(&mut self, sql: &str) -> Recorder {
        match self.attempt(sql) {
            Ok(recorder) => recorder,
            Err(error) => panic!("{}: {error}", &sql[..sql.len().min(200)]),
        }
    }

    #[track_caller]
    fn rows(&mut self, sql: &str) -> Vec<String> {
        self.ok(sql).rows
    }

    #[track_caller]
    fn fails(&mut self, sql: &str, code: &str) -> Error {
        let shown = &sql[..sql.len().min(200)];
        let Err(error) = self.attempt(sql) else { panic!("{shown}: succeeded") };
        assert_eq!(error.code.to_string(), code, "{shown}: {error}");
        error
    }
}

pub fn in_memory() -> Database {
    Database::open(Options::default()).unwrap()
}

pub fn in_folder(dir: &Path) -> Database {
    Database::open(Options { dir: Some(dir.to_owned()), ..Options::default() }).unwrap()
}

/// Its queries read what they name, so that comparing a live view with its own query is a test.
pub fn connect(database: &Database) -> Connection {
    database.connect(NAME, NAME, &[("weir.answer_from_views".to_owned(), "off".to_owned())]).unwrap()
}

/// A connection to a new database in memory.
pub fn alone() -> Connection {
    connect(&in_memory())
}

/// Starts a statement that has to wait for something, and checks that it does.
#[track_caller]
pub fn blocked(mut connection: Connection, sql: &'static str) -> JoinHandle<Result<Recorder>> {
    let handle = thread::spawn(move || connection.attempt(sql));
    thread::sleep(Duration::from_millis(150));
    assert!(!handle.is_finished(), "{sql}: did not wait");
    handle
}

pub fn code<T>(result: Result<T>) -> String {
    result.map_or_else(|error| error.code.to_string(), |_| "success".to_owned())
}

impl Sql for Connection {
    fn attempt(&mut self, sql: &str) -> Result<Recorder> {
        let mut recorder = Recorder::default();
        self.run(sql, &mut recorder).map(|()| recorder)
    }
}

impl Client for Recorder {
    fn columns(&mut self, columns: &[ResultColumn]) -> Result<()> {
        self.columns = columns.iter().map(|column| column.name.clone()).collect();
        Ok(())
    }

    fn row(&mut self, row: Row<'_>) -> Result<()> {
        let text = |value: &Value| if value.is_null() { String::new() } else { value.to_string() };
        self.rows.push(row.values.iter().map(text).collect::<Vec<_>>().join("|"));
        Ok(())
    }

    fn complete(&mut self, tag: Tag) -> Result<()> {
        self.tags.push(tag.to_string());
        Ok(())
    }

    fn empty(&mut self) -> Result<()> {
        self.tags.push("(empty)".to_owned());
        Ok(())
    }

    fn notice(&mut self, severity: Severity, notice: &Error) -> Result<()> {
        self.notices.push(format!("{}: {}", severity.as_str(), notice.message));
        Ok(())
    }

    fn copy_in_start(&mut self, _: Format, _: usize) -> Result<()> {
        Ok(())
    }

    fn copy_in_data(&mut self) -> Result<Option<&[u8]>> {
        Ok(self.input.next().map(str::as_bytes))
    }

    fn copy_out_start(&mut self, _: Format, _: usize) -> Result<()> {
        Ok(())
    }

    fn copy_out_data(&mut self, data: &[u8]) -> Result<()> {
        self.output.extend(data);
        Ok(())
    }
}
