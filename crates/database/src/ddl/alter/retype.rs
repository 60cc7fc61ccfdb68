//! `ALTER COLUMN TYPE`. All of a statement's conversions read the row as it was before the statement, in one rewrite.

use weir_exec::Scalar;
use weir_parser::ast::{AlterAction, ExprKind, Ident, Literal, ObjectName, SequenceOptions};
use weir_plan::{ForeignKey, Table, TableColumn};
use weir_storage::LockMode;
use weir_types::{Result, SqlState, Type, error};

use super::column;
use super::rewrite::{self, Source};
use crate::catalog::{Object, Relation};
use crate::ddl::constraint::{self, Rows};
use crate::ddl::dependency::{self, Item};
use crate::ddl::{changes, columns, foreign_key, generated, identity, method, sequence};
use crate::session::Session;

pub struct Retyping<'a> {
    types: Vec<(&'a Ident, usize, Type, Option<&'a ObjectName>)>,
    /// None for a column that keeps its type and its values.
    conversions: Vec<(usize, Scalar)>,
    source: Source,
}

impl<'a> Retyping<'a> {
    /// `None` if no action changes a type.
    pub fn plan(session: &mut Session, table: &Table, actions: &'a [AlterAction]) -> Result<Option<Retyping<'a>>> {
        let (mut types, mut conversions) = (Vec::new(), Vec::new());
        for action in actions {
            let AlterAction::SetType { column: name, ty, collation, using } = action else { continue };
            column::check_reshapable(table, "changing the type of a column of")?;
            let (position, ty) =
                (column::find(table, name)?, columns::new_type(session, &name.name, ty, collation.as_ref())?);
            if types.iter().any(|(_, earlier, _, _)| *earlier == position) {
                return Err(error!(FEATURE_NOT_SUPPORTED, "cannot alter type of column \"{}\" twice", name.name)
                    .at(name.position));
            }
            types.push((name, position, ty, collation.as_ref()));
            if using.is_some() || ty != table.columns[position].ty {
                let planned =
                    session.bind(&[], |env| weir_plan::plan_conversion(table, position, ty, using.as_ref(), env))?;
                conversions.push((position, Scalar::calling(&session.permitted(planned)?)?));
            }
        }
        if types.is_empty() {
            return Ok(None);
        }
        Ok(Some(Retyping { types, conversions, source: Source::of(session, table)? }))
    }

    pub fn apply(self, session: &mut Session, table: &mut Table, rows: &mut Rows) -> Result<()> {
        for (name, position, ty, collation) in self.types {
            // The same statement may have dropped it.
            column::find(table, name)?;
            check_no_view(session, table, position)
                .and_then(|()| {
                    changes::check_unread(session, table, Some(position), "changing the type of a column of")
                })
                .map_err(|error| error.at(name.position))?;
            generated::check_retypable(table, position)?;
            table.columns[position].hints.retain(|(hint, _)| !matches!(&**hint, "storage" | "compression"));
            columns::set_collation(&mut table.columns[position], collation);
            crate::ddl::trigger::check_retypable(table, position)?;
            set_type(session, &mut table.columns[position], ty).map_err(|error| error.at(name.position))?;
            session.bind(&[], |environment| weir_plan::plan_generation(table, position, environment))?;
        }
        let changed: Vec<_> = self.conversions.iter().map(|(position, _)| *position).collect();
        if changed.is_empty() {
            return Ok(());
        }
        let touches = |positions: &[usize]| positions.iter().any(|position| changed.contains(position));
        for index in &table.indexes {
            let bound = session.bind(&[], |environment| weir_plan::plan_index(table, index, environment))?;
            for (at, key) in bound.keys.iter().enumerate().filter(|_| changed.iter().any(|it| index.reads(*it))) {
                method::check_retyped(session, index.traits.method, index.key_traits(at).class.as_deref(), key.ty())?;
            }
        }
        for check in table.checks.iter().filter(|check| touches(&check.expr.columns)) {
            session.bind(&[], |environment| weir_plan::plan_check(table, check, environment))?;
            rows.admit(table.id, check.id, !check.validated);
        }
        session.check_rules(table)?;
        recheck_foreign_keys(session, table, touches, rows)?;
        rewrite::run(session, table, self.source, &self.conversions)?;
        let required: Vec<_> =
            changed.into_iter().filter(|position| std::mem::take(&mut table.columns[*position].not_null)).collect();
        columns::forbid_nulls(session, table, &required)
    }
}

fn check_no_view(session: &Session, table: &Table, position: usize) -> Result<()> {
    let reads = |other: &&Object| {
        !matches!(other, Object::Statistics(_))
            && !matches!(other, Object::Relation(relation) if relation.table.definition().is_none() && relation.table.matcher().is_none())
            && !dependency::dependent_parts(other, table.id, Item::Column(position)).is_empty()
    };
    let Some(view) = session.context.catalog.dependant_objects(table.id).find(reads) else { return Ok(()) };
    let rule = if matches!(view, Object::Relation(it) if !matches!(it.table.kind, weir_plan::TableKind::LiveView(_) | weir_plan::TableKind::Matcher(_)))
    {
        "rule _RETURN on "
    } else {
        ""
    };
    let user = match view {
        Object::Access(_) => "in a policy definition",
        Object::Expectation(_) => "by an expectation",
        Object::Relation(it) if it.table.matcher().is_some() => "by a matcher",
        _ => "by a view or rule",
    };
    let view = dependency::describe(session, view.id(), Item::Whole)?;
    Err(error!(FEATURE_NOT_SUPPORTED, "cannot alter type of a column used {user}")
        .with_detail(format!("{rule}{view} depends on column \"{}\"", table.columns[position].name)))
}

fn set_type(session: &mut Session, column: &mut TableColumn, ty: Type) -> Result<()> {
    let old = std::mem::replace(&mut column.ty, ty);
    if let Some(identity) = column.identity {
        identity::check_type(ty)?;
        return sequence::change(session, identity.sequence, Some(ty), &SequenceOptions::default());
    }
    let Some(default) = &mut column.default else { return Ok(()) };
    // A bare string took its type from the column, and keeps it.
    if old.base() != ty.base()
        && matches!(weir_parser::parse_expression(&default.sql)?.kind, ExprKind::Literal(Literal::String(_)))
    {
        let brackets = if old.element().is_some() { "[]" } else { "" };
        default.sql = format!(
            "{}::{}{brackets}",
            default.sql,
            old.named_label()
                .map_or_else(|| old.catalog_name().to_owned(), |it| session.sql_name(&it.schema, &it.name))
        );
    }
    match session.bind(&[], |environment| weir_plan::plan_default(column, environment)) {
        Err(error) if error.code == SqlState::DATATYPE_MISMATCH => Err(error!(
            DATATYPE_MISMATCH,
            "default for column \"{}\" cannot be cast automatically to type {}",
            column.name,
            ty.base()
        )),
        planned => planned.map(drop),
    }
}

/// Those of the table and those that refer to it. The table at the other end is locked, and its plans are renewed.
fn recheck_foreign_keys(
    session: &mut Session,
    table: &Table,
    touches: impl Fn(&[usize]) -> bool,
    rows: &mut Rows,
) -> Result<()> {
    let refers = |key: &ForeignKey| key.parent == table.id && touches(&key.parent_columns);
    let children = session.context.catalog.children(table.id).filter(|child| child.id != table.id);
    let children: Vec<_> =
        children.filter(|child| child.foreign_keys.iter().any(refers)).map(|child| child.id).collect();
    for child in children {
        let Some(Relation { table: child, .. }) = session.lock_by_id(child, LockMode::AccessExclusive)? else {
            continue;
        };
        constraint::check_none_pending(session, &child, "ALTER TABLE")?;
        for key in child.foreign_keys.iter().filter(|key| refers(key)) {
            foreign_key::check_types(&child, table, key)?;
            rows.admit(child.id, key.id, !key.validated);
        }
        session.put_table(Table::clone(&child))?;
    }
    for key in table.foreign_keys.iter().filter(|key| touches(&key.columns) || refers(key)) {
        if key.parent != table.id {
            foreign_key::renew_parent(session, key.parent, LockMode::AccessExclusive)?;
        }
        let parent = if key.parent == table.id { table } else { &session.locked(key.parent)?.table };
        foreign_key::check_types(table, parent, key)?;
        rows.admit(table.id, key.id, !key.validated);
    }
    Ok(())
}
