//! `CREATE INDEX`, and an index's form in storage.

use std::sync::Arc;

use weir_exec::Scalar;
use weir_functions::FixedContext;
use weir_parser::ast::{self, CreateIndex, Ident, Sourced};
use weir_plan::{
    BoundIndex, Direction, Environment, Index, IndexKind, IndexMethod, IndexTraits, ObjectId, Purpose, Table,
    TableKind, Timing,
};
use weir_storage::{
    IndexDefinition, IndexId, IndexKey, KeyFunction, KeyOrder, KeyStyle, LockMode, TableId, WriteError,
};
use weir_types::{Error, Result, Type, Value, error};

use super::names::{Named, check_not_system};
use super::{columns, constraint, exclusion, fulltext, hints, lexemes, method, reindex};
use crate::session::Session;
use crate::{Tag, stack};

const MAX_COLUMNS: usize = 32;

/// What `CREATE INDEX` and `EXCLUDE` both write.
pub(super) struct Parts<'a> {
    pub kind: IndexKind,
    pub method: IndexMethod,
    pub keys: &'a [&'a ast::IndexKey],
    pub include: &'a [Ident],
    pub predicate: Option<&'a Sourced<ast::Expr>>,
    pub options: Vec<(String, String)>,
}

pub fn create(session: &mut Session, create: &CreateIndex) -> Result<Tag> {
    const COMMAND: &str = "CREATE INDEX";
    session.check_writable(COMMAND)?;
    if create.concurrently {
        session.check_outside_block("CREATE INDEX CONCURRENTLY")?;
        reindex::wait_aside(session, &create.table, LockMode::ShareRowExclusive)?;
    }
    let relation = session.require_relation(&create.table, LockMode::ShareRowExclusive)?;
    let mut table = Table::clone(&relation.table);
    check_not_system(&table)?;
    if relation.sequence.is_some() || matches!(table.kind, TableKind::View { .. }) {
        return Err(error!(WRONG_OBJECT_TYPE, "cannot create index on relation \"{}\"", table.name)
            .with_detail(format!("This operation is not supported for {}s.", relation.noun())));
    }
    constraint::check_none_pending(session, &table, COMMAND)?;
    let method = method::find(session, create.method.as_ref())?;
    let options = hints::of_index(method, &create.options, create.tablespace.as_ref())?;
    if create.unique && matches!(table.kind, TableKind::LiveView(_)) {
        let error = Error::unsupported("a unique index on a live view");
        return Err(error.with_detail("A live view never refuses a change to the relations that it reads."));
    }
    if create.unique && table.matcher().is_some() {
        let error = Error::unsupported("a unique index on a matcher");
        return Err(error.with_detail("A matcher never refuses a change to its table."));
    }
    let kind = if create.unique { IndexKind::Unique } else { IndexKind::Plain };
    let (keys, include, predicate) = (Vec::from_iter(&create.keys), &create.include[..], create.predicate.as_ref());
    let (mut index, types) = define(session, &table, Parts { kind, method, keys: &keys, include, predicate, options })?;
    index.nulls_not_distinct = create.nulls_not_distinct;
    session.lock_schema(&table.schema, LockMode::AccessShare)?;
    index.name = match &create.name {
        Some(name) if session.claim_name(&table.schema, &name.name, create.if_not_exists)? => name.name.clone(),
        Some(_) => return Ok(Tag::new(COMMAND)),
        None => session.invent_name(&table, &key_names(&keys, include), "idx", Named::Relation)?,
    };
    if method == IndexMethod::Gin && !types.contains(&Type::TSVECTOR) {
        let message = format!("gin index \"{}\" is only recorded: queries will scan the table", index.name);
        session.notice(weir_types::SqlState::SUCCESSFUL_COMPLETION, message);
    }
    add(session, &mut table, index)?;
    session.put_table(table)?;
    Ok(Tag::new(COMMAND))
}

/// The index has no name yet. The types are those of its keys.
pub(super) fn define(session: &mut Session, table: &Table, parts: Parts<'_>) -> Result<(Index, Vec<Type>)> {
    let Parts { kind, method, keys: written, include, predicate, options } = parts;
    let is_system =
        |key: &&ast::IndexKey| columns::is_system(&key.expr.text) && table.column_position(&key.expr.text).is_none();
    if written.iter().any(is_system) {
        return Err(error!(FEATURE_NOT_SUPPORTED, "index creation on system columns is not supported"));
    }
    let (predicate, keys) = session.bind(&[], |env| {
        let predicate = predicate.map(|expr| weir_plan::define_expr(expr, Purpose::IndexPredicate, table, env));
        let keys = written.iter().map(|key| weir_plan::define_key(key, table, env));
        Ok((predicate.transpose()?, keys.collect::<Result<Vec<_>>>()?))
    })?;
    let (keys, types): (_, Vec<_>) = keys.into_iter().unzip();
    let mut index = Index {
        id: session.new_id(),
        name: String::new(),
        keys,
        include: include.iter().map(|name| columns::plain_position(table, name, "")).collect::<Result<_>>()?,
        predicate,
        kind,
        nulls_not_distinct: false,
        timing: Timing::NotDeferrable,
        traits: IndexTraits { method, options, ..IndexTraits::default() },
    };
    method::check_abilities(&index)?;
    let traits = written.iter().zip(&types).map(|(key, ty)| method::key_traits(session, method, key, *ty));
    index.traits.keys = traits.collect::<Result<_>>()?;
    check_columns(table, &index).map(|()| (index, types))
}

/// The index of this name, which must be the table's.
pub(super) fn require<'a>(table: &'a Table, Ident { name, .. }: &Ident) -> Result<&'a Index> {
    let missing = || error!(UNDEFINED_OBJECT, "index \"{name}\" for table \"{}\" does not exist", table.name);
    table.indexes.iter().find(|index| index.name == *name).ok_or_else(missing)
}

/// The index as storage knows it.
pub fn definition(table: &Table, index: &Index, environment: &Environment<'_>) -> Result<IndexDefinition> {
    let bound = || weir_plan::plan_index(table, index, environment);
    let key = match (index.exclusion_order(), index.columns().filter(|_| index.predicate.is_none())) {
        _ if matches!(index.traits.method, IndexMethod::Gin | IndexMethod::Gist) && index.holds_lexemes(&bound()?) => {
            lexemes::stored_key(table, index, &bound()?)?
        }
        // It holds nothing, and no query reads it.
        _ if index.traits.method == IndexMethod::Gin => IndexKey::Computed(Arc::new(|_: &[Value]| Ok(None))),
        _ if index.traits.method == IndexMethod::Fulltext => fulltext::stored_key(table, index, &bound()?)?,
        (Some(order), _) => exclusion::stored_key(index, bound()?, order, environment)?,
        (None, Some(columns)) => IndexKey::Columns(columns),
        (None, None) if matches!(table.kind, TableKind::LiveView(_)) => {
            IndexKey::Computed(never_failing(key_function(&bound()?)?, index.keys.len()))
        }
        (None, None) => IndexKey::Computed(key_function(&bound()?)?),
    };
    let order = |Direction { descending, nulls_first }| KeyOrder { descending, nulls_first };
    let orders = index.keys.iter().map(|key| order(key.direction)).collect();
    Ok(IndexDefinition {
        id: IndexId(index.id.0),
        unique: index.kind != IndexKind::Plain && index.is_searchable(),
        deferrable: index.timing.is_deferrable(),
        key,
        style: KeyStyle { orders, nulls_not_distinct: index.nulls_not_distinct },
    })
}

/// Builds an index under a name that has been claimed.
pub(super) fn add(session: &mut Session, table: &mut Table, index: Index) -> Result<()> {
    if index.predicate.is_some() || index.columns().is_none() {
        session.check_rules(&Table { indexes: vec![index.clone()], ..table.clone() })?;
    }
    build(session, table, &index)?;
    table.indexes.push(index);
    Ok(())
}

pub(super) fn build(session: &mut Session, table: &Table, index: &Index) -> Result<()> {
    let definition = session.bind(&[], |environment| definition(table, index, environment))?;
    session.storage().create_index(TableId(table.id.0), definition).map_err(|failure| match failure {
        WriteError::Failed(error) => error,
        WriteError::Duplicate(duplicate) => {
            let [key, other] = weir_exec::describe_clash(table, index, &duplicate.key, &session.context.locale);
            let mut error = match index.kind {
                IndexKind::Exclusion => {
                    error!(EXCLUSION_VIOLATION, "could not create exclusion constraint \"{}\"", index.name)
                        .with_detail(format!("Key {key} conflicts with key {other}."))
                }
                _ => error!(UNIQUE_VIOLATION, "could not create unique index \"{}\"", index.name)
                    .with_detail(format!("Key {key} is duplicated.")),
            };
            error.constraint = Some(index.name.clone());
            error.in_table(&table.schema, &table.name)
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
    for position in index.columns().filter(|_| index.traits.method != IndexMethod::Gin).unwrap_or_default() {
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

/// The middle of an invented name.
pub(super) fn key_names(keys: &[&ast::IndexKey], include: &[Ident]) -> String {
    distinct_names(keys.iter().map(|key| key_name(key)).chain(include.iter().map(|column| &*column.name)))
}

fn key_name(key: &ast::IndexKey) -> &str {
    weir_plan::output_name(&key.expr.node).filter(|name| *name != weir_plan::ANONYMOUS).unwrap_or("expr")
}

/// A live view cannot refuse a row. One whose key raises an error is filed under nulls, and raises it when a query comes
/// to it there, since a scan computes its filter and its order again.
fn never_failing(function: Arc<KeyFunction>, keys: usize) -> Arc<KeyFunction> {
    Arc::new(move |row: &[Value]| function(row).or_else(|_| Ok(Some(vec![Value::Null; keys]))))
}

pub(super) fn key_function(bound: &BoundIndex) -> Result<Arc<KeyFunction>> {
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
