//! The actions that change no column or constraint: a relation's options, owner and tablespace. They are also most of
//! what a view takes.

use weir_parser::ast::{AlterAction, NamedOption};
use weir_plan::{ObjectId, Table, TableKind};
use weir_types::{Error, Result, error};

use super::marks;
use crate::catalog::Relation;
use crate::ddl::{access, hints, stream, view};
use crate::session::Session;

pub fn apply(session: &mut Session, id: ObjectId, action: &AlterAction) -> Result<()> {
    match action {
        AlterAction::SetOptions(options) => change_options(session, id, options, true),
        AlterAction::ResetOptions(options) => change_options(session, id, options, false),
        AlterAction::SetTablespace(name) => hints::of_table(&[], Some(name)).map(drop),
        AlterAction::SetOwner(role) => access::change_owner(session, id, role),
        AlterAction::SetRowSecurity { force, on } => access::set_row_security(session, id, *force, *on),
        _ => Ok(()),
    }
}

/// Refuses the actions that this kind of relation does not take.
pub fn check_kind(relation: &Relation, actions: &[AlterAction]) -> Result<()> {
    let is_taken = |action: &AlterAction| match (&relation.table.kind, action) {
        (kind, AlterAction::SetRowSecurity { .. }) => matches!(kind, TableKind::Table { .. }),
        (TableKind::Stream { .. }, AlterAction::ClusterOn(Some(_)) | AlterAction::OfType(Some(_))) => false,
        (TableKind::Table { .. } | TableKind::Stream { .. }, _) | (_, AlterAction::SetOwner(_)) => true,
        (TableKind::View { .. }, AlterAction::SetDefault { .. } | AlterAction::DropDefault { .. })
        | (
            TableKind::Materialized { .. },
            AlterAction::SetTablespace(_)
            | AlterAction::SetHint { .. }
            | AlterAction::SetColumnOptions { .. }
            | AlterAction::ClusterOn(_)
            | AlterAction::SetAccessMethod(_)
            | AlterAction::SetReplicaIdentity(_),
        ) => true,
        (TableKind::LiveView(_) | TableKind::Matcher(_) | TableKind::System | TableKind::Remote(_), _) => false,
        _ => matches!(action, AlterAction::SetOptions(_) | AlterAction::ResetOptions(_)),
    };
    let Some(action) = actions.iter().find(|action| !is_taken(action)) else { return Ok(()) };
    Err(refusal(action, &relation.table.name, &format!("{}s", relation.noun())))
}

pub fn refusal(action: &AlterAction, name: &str, kinds: &str) -> Error {
    error!(WRONG_OBJECT_TYPE, "ALTER action {} cannot be performed on relation \"{name}\"", name_of(action))
        .with_detail(format!("This operation is not supported for {kinds}."))
}

fn name_of(action: &AlterAction) -> &'static str {
    match action {
        AlterAction::AddColumn { .. } => "ADD COLUMN",
        AlterAction::DropColumn { .. } => "DROP COLUMN",
        AlterAction::AddKey(_) | AlterAction::AddCheck(_) | AlterAction::AddForeignKey(_) => "ADD CONSTRAINT",
        AlterAction::DropConstraint { .. } => "DROP CONSTRAINT",
        AlterAction::ValidateConstraint { .. } => "VALIDATE CONSTRAINT",
        AlterAction::AlterConstraint { .. } => "ALTER CONSTRAINT",
        AlterAction::SetNotNull { .. } => "ALTER COLUMN ... SET NOT NULL",
        AlterAction::DropNotNull { .. } => "ALTER COLUMN ... DROP NOT NULL",
        AlterAction::SetDefault { .. } | AlterAction::DropDefault { .. } => "ALTER COLUMN ... SET DEFAULT",
        AlterAction::SetType { .. } => "ALTER COLUMN ... SET DATA TYPE",
        AlterAction::AddIdentity { .. } => "ALTER COLUMN ... ADD IDENTITY",
        AlterAction::SetIdentity { .. } => "ALTER COLUMN ... SET",
        AlterAction::DropIdentity { .. } => "ALTER COLUMN ... DROP IDENTITY",
        AlterAction::DropExpression { .. } => "ALTER COLUMN ... DROP EXPRESSION",
        AlterAction::SetLogged(true) => "SET LOGGED",
        AlterAction::SetLogged(false) => "SET UNLOGGED",
        AlterAction::SetHint { hint, .. } if hint.name.name == "storage" => "ALTER COLUMN ... SET STORAGE",
        AlterAction::SetHint { hint, .. } if hint.name.name == "compression" => "ALTER COLUMN ... SET COMPRESSION",
        AlterAction::SetColumnOptions { sets: true, .. } => "ALTER COLUMN ... SET",
        AlterAction::SetColumnOptions { .. } => "ALTER COLUMN ... RESET",
        AlterAction::ClusterOn(Some(_)) => "CLUSTER ON",
        AlterAction::ClusterOn(None) => "SET WITHOUT CLUSTER",
        AlterAction::SetReplicaIdentity(_) => "REPLICA IDENTITY",
        AlterAction::SetAccessMethod(_) => "SET ACCESS METHOD",
        AlterAction::OfType(Some(_)) => "OF",
        AlterAction::OfType(None) => "NOT OF",
        AlterAction::SetHint { .. } => "ALTER COLUMN ... SET STATISTICS",
        AlterAction::SetOptions(_) => "SET",
        AlterAction::ResetOptions(_) => "RESET",
        AlterAction::AdvanceWatermark(_) => "ADVANCE WATERMARK",
        AlterAction::SetTablespace(_) => "SET TABLESPACE",
        AlterAction::SetTriggerMode { mode: weir_plan::TriggerMode::Disabled, .. } => "DISABLE TRIGGER",
        AlterAction::SetTriggerMode { .. } => "ENABLE TRIGGER",
        AlterAction::SetOwner(_) => "OWNER TO",
        AlterAction::SetRowSecurity { force: false, on: true } => "ENABLE ROW SECURITY",
        AlterAction::SetRowSecurity { force: false, on: false } => "DISABLE ROW SECURITY",
        AlterAction::SetRowSecurity { force: true, on: true } => "FORCE ROW SECURITY",
        AlterAction::SetRowSecurity { force: true, on: false } => "NO FORCE ROW SECURITY",
    }
}

fn change_options(session: &mut Session, id: ObjectId, changed: &[NamedOption], sets: bool) -> Result<()> {
    let mut relation = session.locked(id)?.clone();
    match relation.table.kind {
        TableKind::Stream { .. } => stream::alter::change_options(session, id, changed, sets),
        TableKind::View { .. } => {
            marks::change_options(&mut relation.options, changed, sets, view::options)?;
            view::store(session, Table::clone(&relation.table), relation.options)
        }
        _ => {
            marks::change_options(&mut relation.options, changed, sets, |given| hints::of_table(given, None))?;
            session.put(relation)
        }
    }
}
