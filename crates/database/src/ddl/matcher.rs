//! `CREATE MATCHER` and `ALTER MATCHER`. They only record what is wanted. The matcher's worker does it once the
//! transaction has committed, and the commit waits for that.

use std::sync::Arc;

use weir_parser::ast::{
    ChangeKind, CreateMatcher, Ident, MatcherChange, MatcherStatement, NamedOption, ObjectKind, Query, Verdict,
};
use weir_plan::{
    Index, IndexKey, IndexKind, MatchedColumn, Matcher, ObjectId, Table, TableColumn, TableKind, Timing, is_temporary,
};
use weir_quality::{check_column_count, check_threshold, kind_named};
use weir_storage::{LockMode, Position};
use weir_types::{Error, Result, Type, Value, error};

use super::names::Named;
use super::{changes, columns, drop, index, pipe, table};
use crate::Tag;
use crate::catalog::{Catalog, ChangeStream, Duty, FlowInput, Object, Pipe, is_system_schema};
use crate::matcher::{self, CHANGES, OWN_INDEXES, THRESHOLD, TRAINING, decisions};
use crate::options::OptionList;
use crate::session::{Arguments, Session, Style};

pub fn run(session: &mut Session, statement: &MatcherStatement, arguments: Arguments<'_>) -> Result<Tag> {
    let command = if let MatcherStatement::Create(_) = statement { "CREATE MATCHER" } else { "ALTER MATCHER" };
    session.check_writable(command)?;
    match statement {
        MatcherStatement::Create(written) => create(session, written)?,
        MatcherStatement::Alter { name, if_exists, change } => {
            if !session.skip_missing(name, *if_exists, LockMode::AccessShare)? {
                let relation = session.require_relation(name, LockMode::AccessShare)?.table;
                let matcher = relation.matcher().ok_or_else(|| drop::wrong_kind(name, ObjectKind::Matcher))?;
                alter(session, (&relation, matcher), change, arguments)?;
            }
        }
    }
    Ok(Tag::new(command))
}

/// Whether a change stream is a matcher's. That stands in the way only of changes to the columns that it compares.
pub(super) fn is_reader(catalog: &Catalog, changes: &ChangeStream) -> bool {
    catalog.relation(changes.reader).is_some_and(|reader| reader.table.matcher().is_some())
}

/// Gives a table's matchers new change streams, after a column that the old ones have was dropped or retyped.
pub(super) fn follow_columns(session: &mut Session, table: ObjectId) -> Result<()> {
    let catalog = session.context.catalog.clone();
    for matcher in catalog.dependants(table).filter_map(|relation| relation.table.matcher()) {
        let mut keeper = lock_keeper(session, matcher)?;
        changes::remove(session, keeper.inputs[CHANGES].stream)?;
        keeper.inputs[CHANGES].stream = changes::create(session, table, ChangeKind::Changes, keeper.end)?.id;
        session.put(Object::Pipe(Arc::new(keeper)))?;
    }
    Ok(())
}

/// Whether an index is one that a matcher was made with.
pub fn needs_index(relation: &Table, id: ObjectId) -> bool {
    relation.matcher().is_some() && relation.indexes.iter().take(OWN_INDEXES).any(|index| index.id == id)
}

fn create(session: &mut Session, written: &CreateMatcher) -> Result<()> {
    let (schema, name) = (session.creation_schema(&written.name)?, &written.name);
    if is_temporary(&schema) {
        return Err(Error::unsupported("a temporary matcher").at(name.position));
    }
    let old = if written.or_replace { session.lock_or_claim(&schema, name)? } else { None };
    if !written.or_replace && !session.claim_name(&schema, &name.name, written.if_not_exists)? {
        return Ok(());
    }
    let source = session.require_relation(&written.table, LockMode::AccessShare)?.table;
    let (key, key_index) = key_of(&source).map_err(|error| error.at(written.table.position))?;
    changes::check_rights(session, &source)?;
    let columns = matched_columns(&source, key, &written.columns)?;
    let mut matcher = Matcher { table: source.id, key, key_index, columns, keeper: session.new_id() };
    let mut keeper = match old {
        None => create_parts(session, (schema, &name.name), matcher, source.columns[key].ty.plain())?,
        Some(old) => {
            let was = old.table.matcher().ok_or_else(|| drop::wrong_kind(name, ObjectKind::Matcher))?;
            if was.table != source.id {
                let message = format!("changing its table would lose the clusters and decisions of matcher \"{name}\"");
                return Err(error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "{message}")
                    .with_hint("Drop the matcher, and create it again."));
            }
            let mut keeper = lock_keeper(session, was)?;
            matcher.keeper = keeper.id;
            if matcher != *was {
                retrain(&mut keeper);
                session.put_table(Table { kind: TableKind::Matcher(matcher), ..Table::clone(&old.table) })?;
            }
            keeper
        }
    };
    set(&mut keeper, THRESHOLD, threshold(&written.options)?);
    put(session, keeper)
}

/// Makes the relation, and gives its keeper, which is yet to be put.
fn create_parts(session: &mut Session, (schema, name): (String, &str), matcher: Matcher, key: Type) -> Result<Pipe> {
    let columns = [("key", key), ("cluster", key), ("score", Type::Float8)];
    let columns = columns.map(|(name, ty)| TableColumn { not_null: true, ..TableColumn::new(name, ty) });
    let stored = table::store(session, schema.clone(), name, false, columns.into(), Vec::new())?.table;
    let (source, place) = (matcher.table, (matcher.keeper, schema, name.to_owned()));
    let mut relation = Table { kind: TableKind::Matcher(matcher), ..Table::clone(&stored) };
    for (position, kind) in [(Matcher::KEY, IndexKind::PrimaryKey), (Matcher::CLUSTER, IndexKind::Plain)] {
        let name = match kind {
            IndexKind::PrimaryKey => session.invent_name(&relation, "", "pkey", Named::Key)?,
            _ => session.invent_name(&relation, "cluster", "idx", Named::Relation)?,
        };
        let (include, predicate, nulls_not_distinct, traits) = Default::default();
        let (id, keys, timing) = (session.new_id(), vec![IndexKey::of_column(position)], Timing::NotDeferrable);
        let index = Index { id, name, keys, include, predicate, kind, nulls_not_distinct, timing, traits };
        index::add(session, &mut relation, index)?;
    }
    session.put_table(relation)?;
    let changes = changes::create(session, source, ChangeKind::Changes, stored.id)?.id;
    let inputs = [changes, decisions::create(session)?].map(|stream| FlowInput { stream, since: Position::default() });
    let keeper = pipe::new(session, place, Duty::Matcher, (ObjectId(0), stored.id))?;
    Ok(Pipe { inputs: inputs.into(), settings: Vec::new(), ..keeper })
}

/// The position of a table's primary key, and its index.
fn key_of(table: &Table) -> Result<(usize, ObjectId)> {
    let name = &table.name;
    if !matches!(table.kind, TableKind::Table { .. }) || is_system_schema(&table.schema) {
        return Err(error!(WRONG_OBJECT_TYPE, "a matcher cannot follow {} \"{name}\"", table.noun())
            .with_hint("A matcher follows a table with a primary key. duplicates() takes any query."));
    }
    if table.is_unlogged() {
        return Err(Error::unsupported("a matcher on a temporary or unlogged table").with_hint("Use duplicates()."));
    }
    let index = table.indexes.iter().find(|index| index.kind == IndexKind::PrimaryKey).ok_or_else(|| {
        error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "table \"{name}\" has no primary key")
            .with_detail("A matcher names rows and clusters by it.")
            .with_hint("Add one: ALTER TABLE ... ADD COLUMN id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY.")
    })?;
    match index.columns().as_deref() {
        Some(&[position]) => Ok((position, index.id)),
        _ => Err(Error::unsupported("a matcher on a table whose primary key has several columns")
            .with_hint("Make those columns UNIQUE, and give the table a key of one column, such as an identity.")),
    }
}

fn matched_columns(table: &Table, key: usize, written: &[(Ident, Option<Ident>)]) -> Result<Vec<MatchedColumn>> {
    let mut matched: Vec<MatchedColumn> = Vec::new();
    for (name, kind) in written {
        let position = columns::column_position(table, name)?;
        if matched.iter().any(|earlier| earlier.position == position) {
            return Err(error!(DUPLICATE_COLUMN, "column \"{}\" specified more than once", name.name).at(name.position));
        }
        let kind = kind.as_ref().map(|kind| kind_named(&kind.name).map_err(|error| error.at(kind.position)));
        matched.push(MatchedColumn { position, kind: kind.transpose()?.map(|kind| kind.name().to_owned()) });
    }
    if written.is_empty() {
        let others = table.visible_columns().filter(|(position, _)| *position != key);
        matched.extend(others.map(|(position, _)| MatchedColumn { position, kind: None }));
    }
    if matched.is_empty() {
        return Err(error!(INVALID_OBJECT_DEFINITION, "table \"{}\" has no column to compare but its key", table.name));
    }
    check_column_count(matched.len()).map(|()| matched)
}

fn alter(
    session: &mut Session,
    (relation, matcher): (&Arc<Table>, &Matcher),
    change: &MatcherChange,
    arguments: Arguments<'_>,
) -> Result<()> {
    if let MatcherChange::Decide(verdict, keys) = change {
        return decide(session, relation, (*verdict, keys), arguments);
    }
    let mut keeper = lock_keeper(session, matcher)?;
    match change {
        MatcherChange::Retrain => retrain(&mut keeper),
        MatcherChange::Set(options) => set(&mut keeper, THRESHOLD, threshold(options)?),
        MatcherChange::Reset(options) => {
            OptionList::parameters(options, &[THRESHOLD]).map(|_| set(&mut keeper, THRESHOLD, None))?;
        }
        _ => keeper.is_paused = *change == MatcherChange::Pause,
    }
    put(session, keeper)
}

/// A decision is a row, and no change to the catalog. So many people may decide at once, and no plan is retired.
fn decide(
    session: &mut Session,
    relation: &Arc<Table>,
    (verdict, keys): (Verdict, &Query),
    arguments: Arguments<'_>,
) -> Result<()> {
    // Whether it succeeds tells which keys there are.
    session.check_live_view(relation)?;
    let (plan, tables) = session.lock_plan(|session, expand| {
        session.compile(expand, Style::Plain, |env| weir_plan::plan_query(keys, env, arguments.parameters()))
    })?;
    plan.check_not_monitoring("ALTER MATCHER")?;
    let mut cursor = session.open(&plan, tables, arguments.values.to_vec())?;
    let Some([left, right]) = cursor.next(session)?.map(<[_]>::to_vec).and_then(|it| <[_; 2]>::try_from(it).ok())
    else {
        return Err(error!(SYNTAX_ERROR, "a decision is on two keys").at(keys.position));
    };
    let (ty, locale) = (relation.columns[Matcher::KEY].ty, &session.context.locale);
    let key = |value: Value| match value {
        Value::Null => Err(error!(NULL_VALUE_NOT_ALLOWED, "a key cannot be null")),
        _ => Value::parse(&value.to_text(locale), ty, locale),
    };
    let pair = [key(left)?, key(right)?];
    let keeper = decisions::record(session, relation.id, verdict, pair)?;
    session.await_at_commit(keeper);
    Ok(())
}

fn threshold(options: &[NamedOption]) -> Result<Option<String>> {
    let Some(text) = OptionList::parameters(options, &[THRESHOLD])?.text(THRESHOLD)? else { return Ok(None) };
    let invalid = |_| error!(INVALID_PARAMETER_VALUE, "threshold must be a number, not \"{text}\"");
    let checked = text.trim().parse().map_err(invalid).and_then(check_threshold);
    checked.map(|number| Some(number.to_string())).map_err(|error| error.at(options[0].name.position))
}

fn retrain(keeper: &mut Pipe) {
    set(keeper, TRAINING, Some((matcher::training(keeper) + 1).to_string()));
}

fn set(keeper: &mut Pipe, name: &str, value: Option<String>) {
    keeper.options.0.retain(|(own, _)| own != name);
    keeper.options.0.extend(value.map(|value| (name.to_owned(), value)));
}

/// Gives its latest definition, with its worker stopped.
fn lock_keeper(session: &mut Session, matcher: &Matcher) -> Result<Pipe> {
    let Some(Object::Pipe(keeper)) = session.lock_object(matcher.keeper, LockMode::AccessExclusive)? else {
        return Err(Error::internal("a matcher has lost its keeper"));
    };
    pipe::still(session, &keeper).map(|()| Arc::unwrap_or_clone(keeper))
}

fn put(session: &mut Session, keeper: Pipe) -> Result<()> {
    session.await_at_commit(keeper.id);
    session.put(Object::Pipe(Arc::new(keeper)))
}
