//! The actions that only record something: a column's hints, the replica identity, and all that an index takes.

use weir_parser::ast::{AlterAction, Ident, NamedOption, ReplicaIdentity};
use weir_plan::{ObjectId, Table};
use weir_storage::{IndexId, TableId};
use weir_types::{Result, error};

use super::column;
use crate::catalog::{Relation, Replica};
use crate::ddl::{hints, index, method, reindex, typed_table};
use crate::session::Session;

pub fn apply(session: &mut Session, id: ObjectId, action: &AlterAction) -> Result<()> {
    let edit = |session: &mut Session, change: &dyn Fn(&mut Session, &mut Table) -> Result<()>| {
        let mut table = session.edit_table(id)?;
        change(session, &mut table)?;
        session.put_table(table)
    };
    match action {
        AlterAction::SetHint { column, hint } => edit(session, &|session, table| {
            let position = column::find(table, column)?;
            hints::set_for_column(session, &mut table.columns[position], hint)
        }),
        AlterAction::SetColumnOptions { column, options, sets } => edit(session, &|_, table| {
            let position = column::find(table, column)?;
            change_options(&mut table.columns[position].hints, options, *sets, hints::of_column)
        }),
        AlterAction::ClusterOn(name) => edit(session, &|_, table| reindex::mark_clustered(table, name.as_ref())),
        AlterAction::SetReplicaIdentity(identity) => {
            edit(session, &|_, table| mark_identity(table, identity))?;
            let replica_identity = match identity {
                ReplicaIdentity::Default => Replica::Default,
                ReplicaIdentity::Full => Replica::Full,
                ReplicaIdentity::Nothing => Replica::Nothing,
                ReplicaIdentity::Index(_) => Replica::Index,
            };
            session.put(Relation { replica_identity, ..session.locked(id)?.clone() })
        }
        AlterAction::SetAccessMethod(name) => method::check_for_table(name),
        AlterAction::OfType(name) => typed_table::set_type(session, id, name.as_ref()),
        _ => Ok(()),
    }
}

/// Changes the index of this name, in a locked relation.
pub fn alter_index(session: &mut Session, id: ObjectId, name: &str, actions: &[AlterAction]) -> Result<()> {
    let mut table = session.edit_table(id)?;
    let columns = table.columns.clone();
    let Some(index) = table.indexes.iter_mut().find(|index| index.name == name) else { return Ok(()) };
    let (method, language) = (index.traits.method, index.language().to_owned());
    for action in actions {
        let read = |options: &[NamedOption]| hints::of_index(method, options, None);
        match action {
            AlterAction::SetOptions(options) => change_options(&mut index.traits.options, options, true, read)?,
            AlterAction::ResetOptions(options) => change_options(&mut index.traits.options, options, false, read)?,
            AlterAction::SetTablespace(name) => hints::of_table(&[], Some(name)).map(drop)?,
            // An index belongs to the owner of its table.
            AlterAction::SetOwner(_) => {}
            AlterAction::SetHint { column: Ident { name: number, .. }, hint } if hint.name.name == "statistics" => {
                let key = number.parse::<usize>().ok().and_then(|number| index.keys.get(number.checked_sub(1)?));
                let missing =
                    || error!(UNDEFINED_COLUMN, "column number {number} of relation \"{name}\" does not exist");
                if let Some(position) = key.ok_or_else(missing)?.column() {
                    let what = format!("non-expression column \"{}\" of index \"{name}\"", columns[position].name);
                    return Err(error!(FEATURE_NOT_SUPPORTED, "cannot alter statistics on {what}")
                        .with_hint("Alter statistics on table column instead."));
                }
                hints::statistics_target(session, hint)?;
            }
            _ => return Err(super::attributes::refusal(action, name, "indexes")),
        }
    }
    if index.language() != language {
        let index = index.clone();
        session.storage().drop_index(TableId(id.0), IndexId(index.id.0))?;
        index::build(session, &table, &index)?;
    }
    session.put_table(table)
}

pub fn change_options(
    kept: &mut Vec<(String, String)>,
    changed: &[NamedOption],
    sets: bool,
    read: impl FnOnce(&[NamedOption]) -> Result<Vec<(String, String)>>,
) -> Result<()> {
    if !sets && changed.iter().any(|option| option.value.is_some()) {
        return Err(error!(SYNTAX_ERROR, "RESET must not include values for parameters"));
    }
    kept.retain(|(name, _)| changed.iter().all(|option| option.name.name != *name));
    kept.extend(read(if sets { changed } else { &[] })?);
    Ok(())
}

fn mark_identity(table: &mut Table, identity: &ReplicaIdentity) -> Result<()> {
    let mut chosen = None;
    if let ReplicaIdentity::Index(name) = identity {
        let (index, name) = (index::require(table, name)?, &name.name);
        let unfit = |kind| format!("cannot use {kind} index \"{name}\" as replica identity");
        let positions = match index.columns() {
            _ if !index.is_unique() => return Err(error!(WRONG_OBJECT_TYPE, "{}", unfit("non-unique"))),
            _ if index.timing.is_deferrable() => {
                return Err(error!(FEATURE_NOT_SUPPORTED, "{}", unfit("non-immediate")));
            }
            None => return Err(error!(FEATURE_NOT_SUPPORTED, "{}", unfit("expression"))),
            _ if index.predicate.is_some() => return Err(error!(FEATURE_NOT_SUPPORTED, "{}", unfit("partial"))),
            Some(positions) => positions,
        };
        if let Some(column) = positions.iter().map(|at| &table.columns[*at]).find(|column| !column.not_null) {
            let reason = format!("column \"{}\" is nullable", column.name);
            return Err(error!(
                WRONG_OBJECT_TYPE,
                "index \"{name}\" cannot be used as replica identity because {reason}"
            ));
        }
        chosen = Some(index.id);
    }
    table.indexes.iter_mut().for_each(|index| index.traits.replica_identity = Some(index.id) == chosen);
    Ok(())
}
