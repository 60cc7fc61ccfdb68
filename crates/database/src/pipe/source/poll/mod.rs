//! A source that asks a table, again and again, for the rows whose **cursor** is high enough to be new.
//!
//! A row gets its cursor before it commits, so it may appear below others that have been read. Each poll therefore reads
//! from some way back (`memory`), and writes those rows that the poll before has not seen just so.

mod memory;

use std::sync::Arc;
use std::time::{Duration, Instant};

use weir_exec::csv_line;
use weir_link::sql::{Client, Family, Likeness, Statement, Table};
use weir_types::{Clock, Error, Locale, Result, SystemClock, Type, Value, error};

use self::memory::{Memory, Round};
use super::mirror::{self, Mirror};
use crate::catalog::Pipe;
use crate::federation::Linked;
use crate::pipe::{Method, Worker, counterpart, is_of_data, restart};
use crate::session::Session;

pub static METHOD: Method = Method {
    options: &["table", "cursor", "every", "look_back", "key"],
    fixed: &["table", "cursor"],
    prepare,
    run,
    discard: None,
};

const DEFAULT_EVERY: Duration = Duration::from_secs(60);
const DEFAULT_LOOK_BACK: Duration = Duration::from_secs(5 * 60);
const LEAST_EVERY: Duration = Duration::from_millis(10);

/// One poll. A row that it reads has the mirror's columns, and then the cursor.
struct Poll {
    remote: Table,
    mirror: Mirror,
    cursor: usize,
    look_back: Duration,
}

fn prepare(session: &mut Session, pipe: &mut Pipe, linked: &Arc<Linked>) -> Result<()> {
    every(pipe)?;
    let mut client = linked.lease(&session.context.interrupt)?;
    let poll = Poll::new(session, pipe, linked, &mut *client)?;
    let local = session.context.catalog.relation(pipe.end).ok_or_else(restart)?.table.clone();
    if !local.is_stream() && Mirror::key(pipe, &local)?.is_empty() {
        return Err(error!(INVALID_TABLE_DEFINITION, "polling needs a key to upsert into \"{}\" by", local.name)
            .with_hint("Give the table a primary key, or name the columns of a unique index with the option key."));
    }
    poll.mirror.prepare(session).map(drop)
}

fn run(worker: &mut Worker) -> Result<()> {
    let (every, linked) = (every(&worker.pipe)?, worker.linked().clone());
    loop {
        let (due, mut client) = (Instant::now() + every, linked.lease(&worker.interrupt)?);
        let (poll, memory) = (Poll::new(&worker.session, &worker.pipe, &linked, &mut *client)?, Memory::load(worker)?);
        worker.commit()?;
        // These two keep values that their columns' types do not allow, such as the date 0000-00-00.
        let is_lax = matches!(client.dialect().family(), Family::Sqlite | Family::MySql);
        let memory = match worker.attempt(|worker| poll.read(worker, &mut *client, &memory, false))? {
            Err(error) if is_lax && is_of_data(&error) => poll.read(worker, &mut *client, &memory, true),
            outcome => outcome,
        }?;
        drop(client);
        memory.save(worker).and_then(|()| worker.commit())?;
        worker.report(memory.shown(), None);
        while let Some(left) = due.checked_duration_since(Instant::now()) {
            worker.rest(left)?;
        }
    }
}

impl Poll {
    fn new(session: &Session, pipe: &Pipe, linked: &Linked, client: &mut dyn Client) -> Result<Poll> {
        if pipe.options.text("cursor").is_none() {
            return Err(error!(INVALID_PARAMETER_VALUE, "option \"cursor\" is required")
                .with_hint("Name a column that rises with each change. For change capture, write INTO SCHEMA."));
        }
        let look_back = pipe.options.duration("look_back")?.unwrap_or(DEFAULT_LOOK_BACK);
        let (remote, mirror) = mirror::open(session, pipe, linked, client)?;
        let cursor = counterpart::column(&remote, pipe.options.required("cursor")?.trim_matches('"'));
        let cursor = cursor.map_err(|error| linked.blame(error))?;
        if !remote.columns[cursor].ty.is_comparable() {
            return Err(pipe.options.invalid("cursor", "Its values have no order."));
        }
        Ok(Poll { remote, mirror, cursor, look_back })
    }

    /// Writes what is new, and gives what to remember. `as_text` reads each value as text, and converts it here.
    fn read(&self, worker: &mut Worker, client: &mut dyn Client, old: &Memory, as_text: bool) -> Result<Memory> {
        let (linked, interrupt, utc) = (worker.linked().clone(), worker.interrupt.clone(), Locale::default());
        let ty = self.remote.columns[self.cursor].ty;
        let mut round = Round::new(old, ty, (SystemClock.now(), self.look_back), &worker.session.shared.budget);
        let types = Vec::from_iter(self.places().map(|place| self.remote.columns[place].ty));
        let asked = Vec::from_iter(types.iter().map(|ty| if as_text && *ty != Type::Bytea { Type::Text } else { *ty }));
        let query = self.query(round.bound(), &asked, client);
        query.and_then(|query| client.query(&query, &asked, &interrupt)).map_err(|error| linked.blame(error))?;
        let insert = self.mirror.prepare(&mut worker.session)?;
        while let Some(batch) = client.fetch(&interrupt).map_err(|error| linked.blame(error))? {
            let mut new = Vec::new();
            for row in batch.to_rows(&asked)? {
                let typed = row.iter().zip(asked.iter().zip(&types));
                let typed = typed.map(|(value, (from, to))| counterpart::convert(value, *from, *to, &utc));
                match typed.collect::<Result<Vec<_>>>() {
                    Ok(typed) if round.is_new(&typed, &typed[typed.len() - 1])? => new.push(typed),
                    Err(error) if round.is_new(&row, &Value::Null)? => self.reject(worker, &row, &error)?,
                    _ => {}
                }
            }
            for (number, error) in self.mirror.write(worker, &insert, &Vec::from_iter(new.iter().map(Vec::as_slice)))? {
                self.reject(worker, &new[number], &error)?;
            }
        }
        Ok(round.finish())
    }

    fn query(&self, bound: Option<&Value>, asked: &[Type], client: &dyn Client) -> Result<Statement> {
        let (dialect, column, mut statement) =
            (client.dialect(), &self.remote.columns[self.cursor], Statement::default());
        let text = if dialect.family() == Family::MySql { "CHAR" } else { "TEXT" };
        let select = |(place, ty): (usize, &Type)| match &self.remote.columns[place] {
            column if column.ty == *ty => Mirror::selection(&self.remote, place, dialect),
            column => Ok(format!("CAST({} AS {text})", dialect.name(&column.name)?)),
        };
        let selected = self.places().zip(asked).map(select).collect::<Result<Vec<_>>>()?;
        statement.sql = format!("SELECT {} FROM {}", selected.join(", "), dialect.table(&self.remote.name)?);
        // Text that is ordered otherwise there is all read, and compared here.
        let is_alike = column.likeness == Likeness::Exact || column.ty.category() != Type::Text.category();
        if let Some(bound) = bound.filter(|_| is_alike && asked.last() == Some(&column.ty)) {
            let cursor = match column.likeness {
                Likeness::None => Mirror::selection(&self.remote, self.cursor, dialect)?,
                _ => dialect.name(&column.name)?,
            };
            let bound = statement.bind(dialect, column.ty.base(), bound.clone());
            statement.sql += &format!(" WHERE {cursor} >= {bound}");
            statement.sql.extend(column.is_nullable.then(|| format!(" OR {cursor} IS NULL")));
        }
        Ok(statement)
    }

    fn places(&self) -> impl Iterator<Item = usize> {
        self.mirror.columns.iter().map(|(place, ..)| *place).chain([self.cursor])
    }

    fn reject(&self, worker: &mut Worker, row: &[Value], error: &Error) -> Result<()> {
        let ((values, cursor), utc) = (row.split_at(row.len() - 1), Locale::default());
        let place =
            format!("{}, {} {}", self.remote.name, self.remote.columns[self.cursor].name, csv_line(cursor, &utc));
        worker.reject(place, error, &csv_line(values, &utc))
    }
}

fn every(pipe: &Pipe) -> Result<Duration> {
    match pipe.options.duration("every")?.unwrap_or(DEFAULT_EVERY) {
        every if every < LEAST_EVERY => Err(pipe.options.invalid("every", "Give at least '10 milliseconds'.")),
        every => Ok(every),
    }
}
