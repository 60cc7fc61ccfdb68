//! Making and dropping the hidden streams behind `ISTREAM` and `CHANGES`. No statement names one: its reader does this.

use std::cell::RefCell;
use std::sync::Arc;

use weir_parser::ast::ChangeKind;
use weir_plan::{ObjectId, Table};
use weir_storage::{LockMode, TableId};
use weir_types::{Error, Result, error};

use super::dependency::{Item, describe};
use super::matcher::is_reader;
use crate::catalog::{ChangeStream, Offer, Offers, Relation, change_table};
use crate::session::Session;

/// Makes a change stream for `reader`, which need not be in the catalog yet. The current role must be allowed to read
/// the source's changes. The stream has the columns that the source has once it is locked.
pub fn create(session: &mut Session, source: ObjectId, kind: ChangeKind, reader: ObjectId) -> Result<Arc<Table>> {
    create_as(session, session.new_id(), ChangeStream { source, kind, reader })
}

pub fn create_as(session: &mut Session, id: ObjectId, changes: ChangeStream) -> Result<Arc<Table>> {
    let source = session.require_by_id(changes.source, LockMode::AccessShare)?;
    weir_plan::check_change_source(&source, changes.kind)?;
    check_rights(session, &source)?;
    let has_removals = changes.kind == ChangeKind::Changes;
    let stored = session.storage().create_change_stream(TableId(id.0), TableId(source.id.0), has_removals)?;
    let stream = change_table(id, &source, changes.kind, !stored.definition().logged);
    check_names(&source, &stream, changes.kind)?;
    let relation = Relation { changes: Some(changes), ..Relation::new(stream, Vec::new()) };
    session.put(relation.clone()).map(|()| relation.table)
}

/// Drops one that its reader no longer needs. Dropping the reader does this by itself.
pub fn remove(session: &mut Session, stream: ObjectId) -> Result<()> {
    session.storage().drop_table(TableId(stream.0))?;
    session.delete(stream)
}

/// Fails unless the current role may read every row and column of a source.
pub fn check_rights(session: &Session, source: &Arc<Table>) -> Result<()> {
    session.check_needs(&session.bind(&[], |environment| weir_plan::change_needs(source, environment))?)
}

/// Refuses `action` on a locked relation if its changes are read. With a `column`, only if that is among them.
pub fn check_unread(session: &Session, source: &Table, column: Option<usize>, action: &str) -> Result<()> {
    let catalog = &session.context.catalog;
    let mut streams = catalog.changes_of(source.id).filter(|(_, it)| column.is_none() || !is_reader(catalog, it));
    let Some((_, changes)) = streams.find(|(stream, changes)| column.is_none_or(|at| at < changes.width(stream)))
    else {
        return Ok(());
    };
    let error = Error::unsupported(format_args!("{action} a {} whose changes are read", source.noun()));
    // A reader that the statement itself is making has no description yet.
    let Ok(reader) = describe(session, changes.reader, Item::Whole) else { return Err(error) };
    let read = format!("{}({})", changes.kind.keyword(), session.sql_name(&source.schema, &source.name));
    Err(error.with_detail(format!("{reader} reads {read}")).with_hint(format!("Drop {reader} first.")))
}

impl Session {
    /// Runs `work` with these tables for `ISTREAM` and `CHANGES`.
    pub fn offering<T>(&mut self, offers: Vec<Offer>, work: impl FnOnce(&mut Session) -> T) -> T {
        self.with_offers(Offers { list: RefCell::new(offers), is_open: false }, work).0
    }

    /// Gives each `ISTREAM` and `CHANGES` that `bind` meets, with a stand-in that has a new id and cannot be locked.
    pub fn changes_met<T>(&mut self, bind: impl FnOnce(&mut Session) -> T) -> (T, Vec<Offer>) {
        self.with_offers(Offers { is_open: true, ..Offers::default() }, bind)
    }

    fn with_offers<T>(&mut self, offers: Offers, work: impl FnOnce(&mut Session) -> T) -> (T, Vec<Offer>) {
        let outer = std::mem::replace(&mut self.offers, offers);
        let outcome = work(self);
        (outcome, std::mem::replace(&mut self.offers, outer).list.into_inner())
    }
}

fn check_names(source: &Table, stream: &Table, kind: ChangeKind) -> Result<()> {
    let mut added = stream.columns[source.columns.len()..].iter();
    let Some(twin) = added.find(|column| source.visible_columns().any(|(_, own)| own.name == column.name)) else {
        return Ok(());
    };
    let (name, keyword) = (&twin.name, kind.keyword());
    Err(error!(
        DUPLICATE_COLUMN,
        "column \"{name}\" of \"{}\" conflicts with a column that {keyword} adds", source.name
    )
    .with_hint("Give the column another name."))
}
