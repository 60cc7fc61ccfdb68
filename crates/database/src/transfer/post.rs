//! A batch of events that a client posts to a stream. All are read before the first is added, so a bad one costs no
//! value of a sequence and fires no trigger.

use std::sync::Arc;

use weir_exec::{Appender, Host, Loaded, Provenance, Scalar, Tolerance};
use weir_message::{Events, Field, Piece};
use weir_parser::ast::ObjectName;
use weir_plan::Table;
use weir_storage::{Access, LockMode};
use weir_types::arrow::{ArrayRef, ColumnBuilder};
use weir_types::{Privileges, Result, Value, error};

use super::idempotency::Claim;
use super::target;
use crate::session::Session;

/// The most values that are added at once. The columns that no event names take room too.
const MOST_CELLS: usize = 1 << 20;

pub struct Post<'a> {
    /// JSON: an object, an array of objects, or an object on each line.
    pub body: Vec<u8>,
    /// If the role has posted the same body under this key before, nothing is added.
    pub key: Option<&'a str>,
    /// Whether an event whose unique key the stream holds is left out, as by `ON CONFLICT DO NOTHING`.
    pub skips_duplicates: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Posted {
    pub rows: u64,
    /// Those that an expectation or a trigger has set aside.
    pub rejected: u64,
    /// Whether the counts are those of an earlier post with the same key.
    pub is_replayed: bool,
}

/// The rows of a piece from one on.
struct Part(Arc<Piece>, usize);

/// The stream, locked. The role needs some right to add rows, or it could hold up one that is not its own.
pub fn lock_stream(session: &mut Session, name: &ObjectName) -> Result<Arc<Table>> {
    let check = |session: &Session, table: &Table| match table.is_stream() {
        true => target::check_may_insert(session, table),
        false => Err(error!(WRONG_OBJECT_TYPE, "\"{}\" is not a stream", table.name)
            .with_hint("Add rows to a table with /v1/import or /v1/sql.")),
    };
    session.check_writable("INSERT")?;
    session.find_holder(name)?.map_or(Ok(()), |relation| check(session, &relation.table))?;
    let table = session.require_relation(name, LockMode::RowExclusive)?.table;
    check(session, &table).and_then(|()| session.check_rules(&table)).map(|()| table)
}

pub fn post(session: &mut Session, name: &ObjectName, post: Post<'_>) -> Result<Posted> {
    let table = lock_stream(session, name)?;
    let claim = post.key.map(|key| Claim::new(session, &table, key, &post.body)).transpose()?;
    if let Some(Loaded { loaded, rejected }) = claim.as_ref().and_then(|claim| claim.earlier) {
        return Ok(Posted { rows: loaded, rejected, is_replayed: true });
    }
    let counts = add(session, &table, post)?;
    claim.map_or(Ok(()), |claim| claim.record(session, counts))?;
    Ok(Posted { rows: counts.loaded, rejected: counts.rejected, is_replayed: false })
}

fn add(session: &mut Session, table: &Arc<Table>, post: Post<'_>) -> Result<Loaded> {
    let (positions, pieces) = read(session, table, post.body)?;
    let is_named = |field: &usize| pieces.iter().any(|piece| piece.columns[*field].is_some());
    let named = Vec::from_iter((0..positions.len()).filter(is_named));
    let given = Vec::from_iter(named.iter().map(|field| positions[*field]));
    if !given.is_empty() {
        session.context.require_columns(table.id, &given, Privileges::INSERT)?;
    }
    let is_whole =
        |field: &&usize| pieces.iter().all(|it| it.columns[**field].is_some() && it.absent[**field].is_empty());
    let whole = Vec::from_iter(named.iter().filter(is_whole).map(|field| positions[*field]));
    let defaults = target::defaults(session, table, &whole)?;
    let default = |position: &usize| defaults.iter().find(|(at, _)| at == position).map(|(_, it)| Scalar::calling(it));
    let own_defaults = given.iter().map(|position| default(position).transpose()).collect::<Result<Vec<_>>>()?;
    session.snapshot(Access::Write);
    let rejects = (Tolerance::default(), session.context.catalog.rejects()?);
    let mut appender = Appender::new(table.clone(), given, &defaults, rejects, session)?;
    if post.skips_duplicates {
        appender.skip_duplicates();
    }
    let most_rows = MOST_CELLS / table.columns.len();
    let added = pieces.into_iter().map(Arc::new).try_for_each(|piece| {
        for first in (0..piece.rows()).step_by(most_rows) {
            let (part, rows) = (Part(piece.clone(), first), most_rows.min(piece.rows() - first));
            let column = |(field, default): (&usize, &Option<Scalar>)| {
                part.column((*field, rows), (table, positions[*field]), default.as_ref(), session)
            };
            let columns = named.iter().zip(&own_defaults).map(column).collect::<Result<_>>()?;
            appender.push((rows, columns), Some(Arc::new(part)), session)?;
        }
        Ok(())
    });
    added.and_then(|()| appender.finish(session)).map_err(|mut error| {
        // That is an option of `IMPORT`.
        error.hint.take_if(|hint| hint.contains("on_error"));
        error
    })
}

/// Also gives the position of each field of the pieces.
fn read(session: &Session, table: &Table, body: Vec<u8>) -> Result<(Vec<usize>, Vec<Piece>)> {
    let open = table.visible_columns().filter(|(_, it)| !it.generated && !it.identity.is_some_and(|it| it.always));
    let (positions, fields) = open
        .map(|(at, it)| (at, Field { name: it.name.clone(), ty: it.ty, has_default: target::has_default(it) }))
        .unzip();
    let events = Events::new(body, format!("stream \"{}\"", table.name), fields, &session.context.locale)?;
    Ok((positions, events.read(&session.crew())?))
}

impl Part {
    fn column(
        &self,
        (field, rows): (usize, usize),
        (table, position): (&Table, usize),
        default: Option<&Scalar>,
        session: &mut Session,
    ) -> Result<ArrayRef> {
        let Part(piece, first) = self;
        let Some(column) = piece.columns[field].as_ref().map(|column| column.slice(*first, rows)) else {
            let mut builder = ColumnBuilder::new(table.columns[position].ty, rows);
            (0..rows).for_each(|_| builder.push(&Value::Null));
            let nulls = builder.finish();
            let Some(default) = default else { return Ok(nulls) };
            return target::completed(&nulls, 0..rows, (table, position), default, session);
        };
        let absent = &piece.absent[field];
        let absent = &absent[absent.partition_point(|row| row < first)..];
        let Some(default) = default.filter(|_| !absent.is_empty()) else { return Ok(column) };
        target::completed(&column, absent.iter().map(|row| row - first), (table, position), default, session)
    }
}

impl Provenance for Part {
    fn origin(&self) -> &str {
        "http"
    }

    fn place(&self, row: usize) -> String {
        self.0.place(self.1 + row)
    }

    fn raw(&self, row: usize) -> String {
        self.0.raw(self.1 + row).to_owned()
    }
}
