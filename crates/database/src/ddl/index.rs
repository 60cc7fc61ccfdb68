//! `CREATE INDEX` and `REINDEX`, and an index's form in storage.

use std::sync::Arc;

use weir_exec::Scalar;
use weir_functions::FixedContext;
use weir_parser::ast::{self, CreateIndex, Ident, ObjectKind, ObjectName};
use weir_plan::{BoundIndex, Direction, Environment, Index, IndexKind, ObjectId, Purpose, Table, TableKind, Timing};
use weir_storage::{
    IndexDefinition, IndexId, IndexKey, KeyFunction, KeyOrder, KeyStyle, LockMode, TableId, WriteError,
};
use weir_types::{Error, Result, Value, error};

use super::names::{Named, check_not_system};
use super::{columns, constraint, hints};
use crate::session::Session;
use crate::{Tag, stack};

const MAX_COLUMNS: usize = 32;

pub fn create(session: &mut Session, create: &CreateIndex) -> Result<Tag> {
    const COMMAND: &str = "CREATE INDEX";
    session.check_writable(COMMAND)?;
    let relation = session.require_relation(&create.table, LockMode::ShareRowExclusive)?;
    let mut table = Table::clone(&relation.table);
    check_not_system(&table)?;
    if relation.sequence.is_some() || matches!(table.kind, TableKind::View { .. }) {
        return Err(error!(WRONG_OBJECT_TYPE, "cannot create index on relation \"{}\"", table.name)
            .with_detail(format!("This operation is not supported for {}s.", relation.noun())));
    }
    constraint::check_none_pending(session, &table, COMMAND)?;
    create.method.iter().try_for_each(check_method)?;
    hints::check_for_index(&create.options, create.tablespace.as_ref())?;
    if create.unique && matches!(table.kind, TableKind::LiveView(_)) {
        let error = Error::unsupported("a unique index on a live view");
        return Err(error.with_detail("A live view never refuses a change to the relations that it reads."));
    }
    let mut index = session.bind(&[], |env| {
        let predicate = create.predicate.as_ref();
        Ok(Index {
            id: session.new_id(),
            name: String::new(),
            predicate: predicate
                .map(|expr| weir_plan::define_expr(expr, Purpose::IndexPredicate, &table, env))
                .transpose()?,
            keys: create.keys.iter().map(|key| weir_plan::define_key(key, &table, env)).collect::<Result<_>>()?,
            include: create
                .include
                .iter()
                .map(|name| columns::plain_position(&table, name, ""))
                .collect::<Result<_>>()?,
            kind: if create.unique { IndexKind::Unique } else { IndexKind::Plain },
            nulls_not_distinct: create.nulls_not_distinct,
            timing: Timing::NotDeferrable,
        })
    })?;
    check_columns(&table, &index)?;
    session.lock_schema(&table.schema, LockMode::AccessShare)?;
    index.name = match &create.name {
        Some(name) if session.claim_name(&table.schema, &name.name, create.if_not_exists)? => name.name.clone(),
        Some(_) => return Ok(Tag::new(COMMAND)),
        None => {
            let included = create.include.iter().map(|column| &*column.name);
            let names = distinct_names(create.keys.iter().map(key_name).chain(included));
            session.invent_name(&table, &names, "idx", Named::Relation)?
        }
    };
    add(session, &mut table, index)?;
    session.put_table(table)?;
    Ok(Tag::new(COMMAND))
}

/// `REINDEX`
pub fn rebuild(session: &mut Session, kind: ObjectKind, name: &ObjectName) -> Result<Tag> {
    const COMMAND: &str = "REINDEX";
    const LOCK: LockMode = LockMode::AccessExclusive;
    session.check_writable(COMMAND)?;
    let mut tables = Vec::new();
    if kind == ObjectKind::Schema {
        session.check_outside_block("REINDEX SCHEMA")?;
        session.lock_schema(&name.name, LockMode::AccessShare)?.ok_or_else(|| super::no_schema(&name.name))?;
        for member in session.lock_members(&name.name)? {
            tables.extend(session.context.catalog.relation(member.id()).map(|relation| relation.table.clone()));
        }
    } else {
        let holder = match session.lock_holder(name, LOCK)? {
            Some(holder) => holder,
            None => session.require_relation(name, LOCK)?,
        };
        let found = super::drop::kind_of(&holder, &name.name);
        if (found == ObjectKind::Index) != (kind == ObjectKind::Index)
            || matches!(found, ObjectKind::View | ObjectKind::Sequence)
        {
            return Err(super::drop::wrong_kind(name, kind));
        }
        tables.push(holder.table);
    }
    for table in tables.iter().filter(|table| !table.indexes.is_empty()) {
        constraint::check_none_pending(session, table, COMMAND)?;
        for index in table.indexes.iter().filter(|index| kind != ObjectKind::Index || index.name == name.name) {
            session.storage().drop_index(TableId(table.id.0), IndexId(index.id.0))?;
            build(session, table, index)?;
        }
        session.put_table(Table::clone(table))?;
    }
    Ok(Tag::new(COMMAND))
}

/// The index as storage knows it.
pub fn definition(table: &Table, index: &Index, environment: &Environment<'_>) -> Result<IndexDefinition> {
    let key = match index.columns().filter(|_| index.predicate.is_none()) {
        Some(columns) => IndexKey::Columns(columns),
        None => IndexKey::Computed(key_function(&weir_plan::plan_index(table, index, environment)?)?),
    };
    let order = |Direction { descending, nulls_first }| KeyOrder { descending, nulls_first };
    let orders = index.keys.iter().map(|key| order(key.direction)).collect();
    Ok(IndexDefinition {
        id: IndexId(index.id.0),
        unique: index.is_unique(),
        deferrable: index.timing.is_deferrable(),
        key,
        style: KeyStyle { orders, nulls_not_distinct: index.nulls_not_distinct },
    })
}

/// Builds an index under a name that has been claimed.
pub(super) fn add(session: &mut Session, table: &mut Table, index: Index) -> Result<()> {
    build(session, table, &index)?;
    table.indexes.push(index);
    Ok(())
}

pub(super) fn build(session: &mut Session, table: &Table, index: &Index) -> Result<()> {
    let definition = session.bind(&[], |environment| definition(table, index, environment))?;
    session.storage().create_index(TableId(table.id.0), definition).map_err(|failure| match failure {
        WriteError::Failed(error) => error,
        WriteError::Duplicate(duplicate) => {
            let key = weir_exec::describe_key(table, index, &duplicate.key, &session.context.locale);
            let mut error = error!(UNIQUE_VIOLATION, "could not create unique index \"{}\"", index.name);
            error.constraint = Some(index.name.clone());
            error.in_table(&table.schema, &table.name).with_detail(format!("Key {key} is duplicated."))
        }
    })
}

pub(super) fn remove(session: &mut Session, table: &mut Table, id: ObjectId) -> Result<()> {
    table.indexes.retain(|index| index.id != id);
    session.storage().drop_index(TableId(table.id.0), IndexId(id.0))
}

pub(super) fn check_columns(table: &Table, index: &Index) -> Result<()> {
    if index.keys.len() + index.include.len() > MAX_COLUMNS {
        return Err(error!(TOO_MANY_COLUMNS, "cannot use more than {MAX_COLUMNS} columns in an index"));
    }
    for position in index.columns().unwrap_or_default() {
        table.columns[position].ty.check_indexable()?;
    }
    match (table.width()..table.columns.len()).find(|position| index.reads(*position)) {
        Some(hidden) => {
            Err(Error::unsupported(format_args!("an index on hidden column \"{}\"", table.columns[hidden].name)))
        }
        None => Ok(()),
    }
}

/// Joins the names of an index's columns, numbering those that repeat.
pub(super) fn distinct_names<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let mut chosen: Vec<String> = Vec::new();
    for name in names {
        let mut candidates = std::iter::once(name.to_owned()).chain((1..).map(|number| format!("{name}{number}")));
        chosen.extend(candidates.find(|candidate| !chosen.contains(candidate)));
    }
    chosen.join("_")
}

fn key_name(key: &ast::IndexKey) -> &str {
    weir_plan::output_name(&key.expr.node).filter(|name| *name != weir_plan::ANONYMOUS).unwrap_or("expr")
}

fn key_function(bound: &BoundIndex) -> Result<Arc<KeyFunction>> {
    let compile = |exprs: &[weir_plan::Expr]| exprs.iter().map(Scalar::compile).collect::<Result<Vec<_>>>();
    let (keys, predicate, context) = (compile(&bound.keys)?, compile(&bound.predicate)?, FixedContext::default());
    let slots = keys.iter().chain(&predicate).map(Scalar::slots).fold(bound.slots, usize::max);
    // Storage calls it on threads of its own, whose stacks are small.
    let stack = bound.keys.iter().chain(&bound.predicate).map(stack::needed_by).max().unwrap_or_default();
    Ok(Arc::new(move |row: &[Value]| {
        let mut frame: Vec<_> = row.iter().cloned().chain(std::iter::repeat(Value::Null)).take(slots).collect();
        stack::with(stack, || {
            for term in &predicate {
                if !term.holds(&mut frame, &[], &context)? {
                    return Ok(None);
                }
            }
            keys.iter().map(|key| key.eval(&mut frame, &[], &context)).collect::<Result<_>>().map(Some)
        })
    }))
}

fn check_method(Ident { name, position }: &Ident) -> Result<()> {
    match name.as_str() {
        "btree" => Ok(()),
        "hash" | "gin" | "gist" | "spgist" | "brin" => {
            Err(Error::unsupported(format_args!("access method \"{name}\"")).at(*position))
        }
        _ => Err(error!(UNDEFINED_OBJECT, "access method \"{name}\" does not exist").at(*position)),
    }
}
