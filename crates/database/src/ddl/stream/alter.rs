//! What `ALTER STREAM` does beyond `ALTER TABLE`: its options, and making way for a new column.
//!
//! A new column goes before the hidden ones, whose positions so rise by one. Grants and comments on them are moved
//! here. Views find them by name, and need no lock.

use weir_parser::ast::NamedOption;
use weir_plan::{FIRST_POSITION, ObjectId, Table};
use weir_storage::{EventTime, LockMode, TableId};
use weir_types::{Error, Result};

use super::options::StreamOptions;
use crate::catalog::{Comment, Object, Relation};
use crate::session::Session;

pub fn change_options(session: &mut Session, id: ObjectId, given: &[NamedOption], sets: bool) -> Result<()> {
    let (relation, stored) = (session.locked(id)?.clone(), TableId(id.0));
    let StreamOptions { spelled, retain, max_ahead, idle_timeout } =
        StreamOptions::changed(&relation.options, given, sets, &session.context.locale)?;
    session.storage().set_retention(stored, Some(retain))?;
    match session.storage().table(stored, LockMode::AccessExclusive)?.event_time() {
        Some(old) => session.storage().set_event_time(stored, EventTime { max_ahead, idle_timeout, ..old })?,
        None if sets => super::note_unused(session, &relation.table.name, given),
        None => {}
    }
    session.put(Relation { options: spelled, ..relation })
}

/// Comes before a column is put at the end of the declared ones.
pub fn make_way(session: &mut Session, stream: &mut Table) -> Result<()> {
    let width = stream.width();
    for (position, column) in stream.columns.iter_mut().enumerate().skip(width) {
        if column.hint(FIRST_POSITION).is_none() {
            column.set_hint(FIRST_POSITION, Some(&position.to_string()));
        }
    }
    session.lock_rights(stream.id)?;
    let mut rights = session.rights_of(stream.id);
    let hidden = rights.columns.split_off(&width);
    if !hidden.is_empty() {
        rights.columns.extend(hidden.into_iter().map(|(position, acl)| (position + 1, acl)));
        session.put_rights(rights)?;
    }
    let comments = session.context.catalog.comments(stream.id).filter(|comment| comment.column > width as i32);
    for comment in Vec::from_iter(comments.cloned()) {
        session.put(Object::Comment(Comment { column: comment.column + 1, ..comment }))?;
    }
    Ok(())
}

/// Whether it holds any, this transaction's included.
pub fn has_rows(session: &mut Session, stream: &Table) -> Result<bool> {
    let (id, storage) = (TableId(stream.id.0), session.storage());
    Ok(storage.table(id, LockMode::AccessExclusive)?.rows() > 0 || storage.writes(id)[0] > 0)
}

/// A stream's rows are never written again, so those that exist all get one value.
pub fn cannot_compute() -> Error {
    Error::unsupported("adding a generated column, or one with a volatile default, to a stream that has rows")
        .with_hint("Add a plain column, and then give it its default with ALTER COLUMN ... SET DEFAULT.")
}
