//! `CREATE TABLE` and `TRUNCATE`.

use weir_parser::ast::{CreateTable, Truncate};
use weir_plan::{Table, TableColumn, TableKind};
use weir_storage::{LockMode, TableDefinition, TableId};
use weir_types::{Result, error};

use super::names::check_not_system;
use super::{columns, hints, index};
use crate::Tag;
use crate::catalog::Relation;
use crate::session::Session;

pub fn create(session: &mut Session, create: &CreateTable) -> Result<Tag> {
    const COMMAND: &str = "CREATE TABLE";
    session.check_writable(COMMAND)?;
    let schema = session.creation_schema(&create.name)?;
    if session.claim_name(&schema, &create.name.name, create.if_not_exists)? {
        let columns = columns::declared(session, &create.columns)?;
        let options = hints::of_table(&create.options, create.tablespace.as_ref())?;
        let mut relation = store(session, schema, &create.name.name, create.unlogged, columns, options)?;
        index::add_keys(session, &mut relation, &create.keys)?;
    }
    Ok(Tag::new(COMMAND))
}

/// No table refers to another yet, so `CASCADE` finds nothing more to empty.
pub fn truncate(session: &mut Session, truncate: &Truncate) -> Result<Tag> {
    const COMMAND: &str = "TRUNCATE TABLE";
    session.check_writable(COMMAND)?;
    for name in &truncate.tables {
        let table = session.require_relation(name, LockMode::AccessExclusive)?.table;
        check_not_system(&table)?;
        if let TableKind::LiveView(_) = table.kind {
            return Err(error!(WRONG_OBJECT_TYPE, "\"{}\" is not a table", table.name).at(name.position));
        }
        session.storage().truncate(TableId(table.id.0))?;
        session.note_write();
    }
    Ok(Tag::new(COMMAND))
}

/// Makes an empty table under a name that has been claimed.
pub(super) fn store(
    session: &mut Session,
    schema: String,
    name: &str,
    unlogged: bool,
    columns: Vec<TableColumn>,
    options: Vec<(String, String)>,
) -> Result<Relation> {
    let id = session.new_id();
    let definition = TableDefinition { logged: !unlogged, ..TableDefinition::table(columns::types(&columns)) };
    session.storage().create_table(TableId(id.0), definition)?;
    let kind = TableKind::Table { unlogged };
    let relation =
        Relation::new(Table { id, schema, name: name.to_owned(), kind, columns, indexes: Vec::new() }, options);
    session.put(relation.clone())?;
    Ok(relation)
}
