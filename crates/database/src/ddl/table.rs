//! `CREATE TABLE`.

use weir_parser::ast::CreateTable;
use weir_plan::{Table, TableColumn, TableKind};
use weir_storage::{TableDefinition, TableId};
use weir_types::Result;

use super::constraint::{self, Rows};
use super::{columns, hints, identity, like, method, temporary, typed_table};
use crate::Tag;
use crate::catalog::Relation;
use crate::session::Session;

pub fn create(session: &mut Session, create: &CreateTable) -> Result<Tag> {
    const COMMAND: &str = "CREATE TABLE";
    session.check_writable(COMMAND)?;
    let schema = session.creation_schema(&create.name)?;
    if session.claim_name(&schema, &create.name.name, create.if_not_exists)? {
        create.method.iter().try_for_each(method::check_for_table)?;
        let of_type = create.of_type.as_ref().map(|name| typed_table::find_type(session, name)).transpose()?;
        let columns = match &of_type {
            Some((_, fields)) => typed_table::lay_out(session, fields, &create.columns)?,
            None => columns::declared(session, &create.columns)?,
        };
        let (columns, positions, models) = like::lay_out(session, columns, &create.likes)?;
        let options = hints::of_table(&create.options, create.tablespace.as_ref())?;
        let created = store(session, schema, &create.name.name, create.unlogged, columns, options)?;
        if let Some((id, _)) = of_type {
            session.put(Relation { of_type: Some(id), ..created.clone() })?;
        }
        let mut table = Table::clone(&created.table);
        temporary::note_on_commit(session, &table, create.on_commit)?;
        for (position, definition) in positions.into_iter().zip(&create.columns).filter(|_| of_type.is_none()) {
            identity::generate(session, &mut table, position, definition)?;
        }
        models.iter().try_for_each(|model| model.complete(session, &mut table))?;
        constraint::add_all(session, &mut table, &create.constraints, &mut Rows::None)?;
        if table != *created.table {
            session.put_table(table)?;
        }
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
    columns.iter().try_for_each(|column| columns::check_name(&column.name))?;
    let (id, unlogged) = (session.new_id(), unlogged || weir_plan::is_temporary(&schema));
    let definition = TableDefinition { logged: !unlogged, ..TableDefinition::table(columns::types(&columns)) };
    session.storage().create_table(TableId(id.0), definition)?;
    let kind = TableKind::Table { unlogged };
    let relation = Relation::new(Table::new(id, schema, name.to_owned(), kind, columns), options);
    session.put(relation.clone())?;
    Ok(relation)
}
