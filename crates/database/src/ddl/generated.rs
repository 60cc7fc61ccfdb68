//! Declaring stored generated columns, and the changes that one stands in the way of.

use weir_parser::ast::{Expr, Ident, Sourced};
use weir_plan::{ObjectId, ReferentialAction, Table};
use weir_types::{Error, Result, error};

use super::columns;
use crate::session::Session;

pub fn define(session: &mut Session, table: &mut Table, position: usize, expr: &Sourced<Expr>) -> Result<()> {
    let stored = columns::define(session, |env| weir_plan::define_generation(expr, table, position, env))?;
    table.columns[position].default = Some(stored);
    Ok(())
}

/// `DROP EXPRESSION`
pub fn make_plain(session: &mut Session, id: ObjectId, name: &Ident, if_exists: bool) -> Result<()> {
    let mut table = session.edit_table(id)?;
    let position = columns::column_position(&table, name)?;
    if !std::mem::take(&mut table.columns[position].generated) {
        let column = format!("column \"{}\" of relation \"{}\"", name.name, table.name);
        let error = error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "{column} is not a stored generated column");
        return session.skip_or_fail(if_exists, error);
    }
    table.columns[position].default = None;
    session.put_table(table)
}

pub fn check_retypable(table: &Table, position: usize) -> Result<()> {
    let Some((_, generated)) = table.generated_from(position).next() else { return Ok(()) };
    let (name, generated) = (&table.columns[position].name, &generated.name);
    Err(error!(FEATURE_NOT_SUPPORTED, "cannot alter type of a column used by a generated column")
        .with_detail(format!("Column \"{name}\" is used by generated column \"{generated}\".")))
}

/// A foreign key's action writes a row with no plan, and so computes no generated column.
pub fn check_foreign_keys(table: &Table) -> Result<()> {
    use ReferentialAction::{Cascade, SetDefault, SetNull};
    for key in &table.foreign_keys {
        let clause = match (key.on_update, key.on_delete) {
            (Cascade | SetNull | SetDefault, _) => "ON UPDATE",
            (_, SetNull | SetDefault) => "ON DELETE",
            _ => continue,
        };
        if key.columns.iter().any(|position| table.columns[*position].generated) {
            let fault = "foreign key constraint containing generated column";
            return Err(error!(SYNTAX_ERROR, "invalid {clause} action for {fault}"));
        }
        if key.columns.iter().any(|position| table.generated_from(*position).next().is_some()) {
            return Err(Error::unsupported(format_args!(
                "an {clause} action that changes what a generated column reads"
            )));
        }
    }
    Ok(())
}
