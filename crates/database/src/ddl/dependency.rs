//! What has to go when something is dropped, by PostgreSQL's rules.
//!
//! | dropping | takes along | and needs `CASCADE` for |
//! |---|---|---|
//! | a relation | its own parts and expectations, the sequences that it owns | views over it, foreign keys to it |
//! | a column | its default and sequences; the indexes and constraints that read it | views, matchers, expectations, generated columns and foreign keys that read it |
//! | a reader of `ISTREAM` or `CHANGES` | its change streams | |
//! | the source of a change stream, or a column that it has | | the stream's reader |
//! | a unique index | | foreign keys to it; for a primary key, views that group by it, and matchers |
//! | a full-text index | | the views, functions, policies and dataflows that search it |
//! | a sequence, function or type | | the columns, defaults, checks, indexes, views and functions that name it |
//!
//! A thing is locked before its dependants are looked for. Whoever adds a dependant holds a lock on it too, so none
//! can appear later.

use std::collections::BTreeMap;
use std::sync::Arc;

use weir_parser::quote_identifier;
use weir_plan::{ForeignKey, IndexKind, ObjectId, StoredExpr, Table, TableColumn, ViewDefinition};
use weir_storage::{LockMode, SequenceId, TableId};
use weir_types::{Result, SqlState, error};

use super::{constraint, foreign_key, function, index, matcher};
use crate::Severity;
use crate::catalog::{
    Access, Change, Object, Relation, constraints, index_expressions, named_by, named_in, needed_by, type_object,
};
use crate::session::Session;

/// A message names this many dependants, and counts the rest.
const LISTED: usize = 100;

/// An object or a part of a relation, in the order in which parts are removed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Item {
    Whole,
    Trigger(ObjectId),
    /// A check or a foreign key. A key is removed as its index.
    Constraint(ObjectId),
    Index(ObjectId),
    Default(usize),
    Column(usize),
}

/// All that one statement drops, locked.
#[derive(Default)]
pub struct Removal {
    /// Descriptions of what the statement names.
    named: Vec<String>,
    /// Each with a description of what it depends on, if it goes only by `CASCADE`.
    doomed: BTreeMap<(ObjectId, Item), Option<String>>,
    /// Each after its dependants, the newest of those first. Messages list them the other way round.
    order: Vec<(ObjectId, Item)>,
    /// Whether a source leads only to its change streams, and not on to their readers.
    spares_readers: bool,
}

/// A step of the walk over dependants, which keeps its own stack.
enum Step {
    Enter(ObjectId, Item, Option<String>),
    Leave(ObjectId, Item),
}

impl Removal {
    pub fn sparing_readers() -> Removal {
        Removal { spares_readers: true, ..Removal::default() }
    }

    /// Adds something that the statement names, with its dependants.
    pub fn add(&mut self, session: &mut Session, id: ObjectId, item: Item) -> Result<()> {
        let shown = match (session.lock_object(id, LockMode::AccessExclusive)?, item) {
            (None, _) => return Ok(()),
            (Some(Object::Relation(it)), Item::Index(id)) if constraints(&it.table).any(|(_, key, _)| key == id) => {
                Item::Constraint(id)
            }
            _ => item,
        };
        self.named.push(describe(session, id, shown)?);
        self.follow(session, id, item, None)
    }

    /// Adds what is in a locked schema.
    pub fn add_schema(&mut self, session: &mut Session, name: &str) -> Result<()> {
        let schema = format!("schema {}", quote_identifier(name));
        for member in session.lock_members(name)?.into_iter().rev() {
            self.follow(session, member.id(), Item::Whole, Some(schema.clone()))?;
        }
        self.named.push(schema);
        Ok(())
    }

    /// Adds the live views that needed a primary key which `old` had, and the catalog's definition no longer has.
    pub fn add_views_without_key(&mut self, session: &mut Session, old: &Table) -> Result<()> {
        let Some(key) = old.indexes.iter().find(|index| index.kind == IndexKind::PrimaryKey) else { return Ok(()) };
        let cause =
            format!("constraint {} on {}", quote_identifier(&key.name), describe(session, old.id, Item::Whole)?);
        for view in ungrouped_views(session, old.id) {
            if session.lock_by_id(view, LockMode::AccessExclusive)?.is_some() {
                self.follow(session, view, Item::Whole, Some(cause.clone()))?;
                self.named = vec![cause.clone()];
            }
        }
        Ok(())
    }

    /// Those that go whole, in order of id.
    pub fn relations(&self) -> impl DoubleEndedIterator<Item = ObjectId> {
        self.doomed.keys().filter(|(_, item)| *item == Item::Whole).map(|(id, _)| *id)
    }

    /// Spares all but these objects.
    pub fn keep_only(&mut self, goes: impl Fn(ObjectId) -> bool) {
        self.doomed.retain(|(id, _), _| goes(*id));
    }

    /// Removes everything, if `CASCADE` allows it or is not needed.
    pub fn carry_out(self, session: &mut Session, cascade: bool) -> Result<()> {
        let mut lines = Vec::new();
        for (id, item) in self.order.iter().rev() {
            let cause = &self.doomed[&(*id, *item)];
            if let Some(cause) = cause.as_ref().filter(|_| *item == Item::Whole || !self.goes_whole(*id)) {
                let dependant = describe(session, *id, *item)?;
                lines.push(if cascade {
                    format!("drop cascades to {dependant}")
                } else {
                    format!("{dependant} depends on {cause}")
                });
            }
        }
        let count = lines.len();
        if count > LISTED {
            lines.splice(LISTED.., [format!("and {} other objects", count - LISTED)]);
        }
        let lines = lines.join("\n");
        if count > 0 && !cascade {
            let (what, pronoun) =
                if let [only] = &self.named[..] { (only.as_str(), "it") } else { ("desired object(s)", "them") };
            return Err(error!(
                DEPENDENT_OBJECTS_STILL_EXIST,
                "cannot drop {what} because other objects depend on {pronoun}"
            )
            .with_detail(lines)
            .with_hint("Use DROP ... CASCADE to drop the dependent objects too."));
        }
        match count {
            0 => {}
            1 => session.notice(SqlState::SUCCESSFUL_COMPLETION, lines),
            _ => {
                let notice = error!(SUCCESSFUL_COMPLETION, "drop cascades to {count} other objects").with_detail(lines);
                session.report(Severity::Notice, notice);
            }
        }
        self.remove(session)
    }

    pub fn remove(self, session: &mut Session) -> Result<()> {
        let (mut parents, items) = (Vec::new(), Vec::from_iter(self.doomed.keys().copied()));
        // A view's id is higher than those of its inputs, so it goes before them.
        for items in items.chunk_by(|a, b| a.0 == b.0).rev() {
            let (id, whole) = (items[0].0, items[0].1 == Item::Whole);
            if session.context.catalog.relation(id).is_none() {
                if let Some(object) = session.context.catalog.object(id).cloned() {
                    super::named::discard(session, &object)?;
                }
                let domain = session.context.catalog.user_type(id).and_then(|ty| ty.domain.clone());
                domain
                    .iter()
                    .flat_map(|it| &it.checks)
                    .try_for_each(|check| session.delete_comments(check.id, None))?;
                session.delete(id)?;
                continue;
            }
            let mut table = session.edit_table(id)?;
            if !items.iter().all(|(_, item)| matches!(item, Item::Trigger(_))) {
                constraint::check_none_pending(session, &table, if whole { "DROP TABLE" } else { "ALTER TABLE" })?;
            }
            let goes = |key: &&ForeignKey| whole || items.contains(&(id, Item::Constraint(key.id)));
            parents.extend(table.foreign_keys.iter().filter(goes).map(|key| key.parent));
            if whole {
                let parts = constraints(&table).map(|(_, id, _)| id).chain(table.indexes.iter().map(|index| index.id));
                parts
                    .chain(table.triggers.iter().map(|trigger| trigger.id))
                    .try_for_each(|part| session.delete_comments(part, None))?;
                remove_relation(session, id)?;
                crate::delegate::hidden_tables(&table).try_for_each(|hidden| session.storage().drop_table(hidden))?;
                continue;
            }
            items.iter().try_for_each(|(_, item)| remove_part(session, &mut table, *item))?;
            session.put_table(table)?;
            if items.iter().any(|(_, item)| matches!(item, Item::Column(_))) {
                matcher::follow_columns(session, id)?;
            }
        }
        parents.sort_unstable();
        parents.dedup();
        parents.into_iter().try_for_each(|parent| foreign_key::renew_parent(session, parent, LockMode::AccessExclusive))
    }

    fn goes_whole(&self, id: ObjectId) -> bool {
        self.doomed.contains_key(&(id, Item::Whole))
    }

    /// Adds a part of a locked relation, and all that depends on it however indirectly.
    fn follow(&mut self, session: &mut Session, id: ObjectId, item: Item, cause: Option<String>) -> Result<()> {
        let mut steps = vec![Step::Enter(id, item, cause)];
        while let Some(step) = steps.pop() {
            match step {
                Step::Leave(id, item) => self.order.push((id, item)),
                Step::Enter(id, item, cause) if let Some(known) = self.doomed.get_mut(&(id, item)) => {
                    known.take_if(|_| cause.is_none());
                }
                Step::Enter(id, item, cause) => {
                    self.doomed.insert((id, item), cause);
                    steps.push(Step::Leave(id, item));
                    let mut found = dependants(session, id, item, self.spares_readers)?;
                    found.sort_by_key(|(rank, _)| *rank);
                    steps.extend(found.into_iter().map(|(_, step)| step));
                }
            }
        }
        Ok(())
    }
}

/// Locks what depends directly on an item. Each comes with the id by which PostgreSQL would order it.
fn dependants(session: &mut Session, id: ObjectId, item: Item, spares_readers: bool) -> Result<Vec<(ObjectId, Step)>> {
    let (description, mut found) = (describe(session, id, item)?, Vec::new());
    if session.context.catalog.change_stream(id).is_some() {
        return Ok(found);
    }
    let table = session.context.catalog.relation(id).map(|found| found.table.clone());
    let affected = |other: &&Object| !dependent_parts(other, id, item).is_empty();
    let others: Vec<_> = session.context.catalog.dependant_objects(id).filter(affected).map(Object::id).collect();
    for other in others {
        let Some(locked) = session.lock_object(other, LockMode::AccessExclusive)? else { continue };
        let is_part = session.context.catalog.sequence(other).is_some()
            || matches!(locked, Object::Statistics(_))
            || matches!(&locked, Object::Pipe(it) if it.kind().is_none() && it.end == id)
            || matches!(&locked, Object::Access(Access::Policy(it)) if it.table == id && item == Item::Whole)
            || matches!(&locked, Object::Expectation(it) if it.table == id && item == Item::Whole);
        // What keeps a delegated view stands for that view.
        if let Object::Pipe(pipe) = &locked
            && !is_part
            && pipe.kind().is_none()
        {
            session.lock_object(pipe.end, LockMode::AccessExclusive)?;
            found.push((pipe.end, Step::Enter(pipe.end, Item::Whole, Some(description.clone()))));
            continue;
        }
        for part in dependent_parts(&locked, id, item) {
            let needs_row_type = match (&locked, part) {
                (Object::Function(routine), _) => named_in(&routine.body).all(|named| named != id),
                (Object::Type(_), _) | (_, Item::Column(_)) => true,
                _ => false,
            };
            let (rank, cause) = match (&table, part) {
                (Some(table), _) if needs_row_type => {
                    (id, format!("type {}", session.sql_name(&table.schema, &table.name)))
                }
                (_, Item::Constraint(part) | Item::Index(part) | Item::Trigger(part)) => (part, description.clone()),
                _ => (other, description.clone()),
            };
            found.push((rank, Step::Enter(other, part, Some(cause).filter(|_| !is_part))));
        }
    }
    found.extend(change_dependants(session, id, item, &description, spares_readers)?);
    let catalog = session.context.catalog.clone();
    if let Some(Object::Extension(extension)) = catalog.object(id) {
        for Relation { table, .. } in catalog.relations() {
            for index in &table.indexes {
                if super::method::needs(session, table, index, &extension.name)?
                    && let Some(locked) = session.lock_by_id(table.id, LockMode::AccessExclusive)?
                    && locked.table.indexes.iter().any(|it| it.id == index.id)
                {
                    found.push((index.id, Step::Enter(table.id, Item::Index(index.id), Some(description.clone()))));
                }
            }
        }
    }
    let Some(table) = table else { return Ok(found) };
    found.extend(own_dependants(&table, item).into_iter().map(|part| (id, Step::Enter(id, part, None))));
    if let Item::Column(position) = item {
        let generated = table.generated_from(position);
        let triggers = table.triggers.iter().filter(|trigger| trigger.reads(position));
        found.extend(triggers.map(|it| (it.id, Step::Enter(id, Item::Trigger(it.id), Some(description.clone())))));
        found.extend(generated.map(|(at, _)| (id, Step::Enter(id, Item::Column(at), Some(description.clone())))));
    }
    for view in views_needing(session, &table, item)? {
        if let (Item::Index(key), Some(_)) = (item, session.lock_by_id(view, LockMode::AccessExclusive)?) {
            found.push((view, Step::Enter(view, Item::Whole, Some(describe(session, id, Item::Constraint(key))?))));
        }
    }
    Ok(found)
}

/// Users know nothing of a change stream, so its reader stands in for it, and takes it along.
fn change_dependants(
    session: &mut Session,
    id: ObjectId,
    item: Item,
    cause: &str,
    spares_readers: bool,
) -> Result<Vec<(ObjectId, Step)>> {
    let (catalog, mut found) = (session.context.catalog.clone(), Vec::new());
    let own = catalog.changes_for(id).filter(|_| item == Item::Whole).map(|(stream, _)| (stream.id, None));
    let affected = catalog.changes_of(id).filter(|(stream, changes)| match item {
        Item::Column(position) => position < changes.width(stream) && !matcher::is_reader(&catalog, changes),
        _ => item == Item::Whole,
    });
    let affected = affected.map(|(stream, changes)| if spares_readers { stream.id } else { changes.reader });
    for (other, cause) in own.chain(affected.map(|other| (other, Some(cause.to_owned())))) {
        if session.lock_object(other, LockMode::AccessExclusive)?.is_some() {
            found.push((other, Step::Enter(other, Item::Whole, cause)));
        }
    }
    Ok(found)
}

/// As in `column a of table s.t`.
pub fn describe(session: &Session, id: ObjectId, item: Item) -> Result<String> {
    let relation = match session.context.catalog.object(id) {
        Some(Object::Function(routine)) => return Ok(format!("function {}", function::signature(session, routine))),
        Some(Object::Extension(extension)) => return Ok(format!("extension {}", extension.name)),
        Some(Object::Access(Access::Policy(policy))) => {
            return Ok(format!("policy {} on {}", policy.name, describe(session, policy.table, Item::Whole)?));
        }
        Some(Object::Expectation(it)) => {
            return Ok(format!("expectation {} on {}", it.name, describe(session, it.table, Item::Whole)?));
        }
        Some(Object::Pipe(pipe)) if pipe.kind().is_none() => return describe(session, pipe.end, Item::Whole),
        Some(other)
            if !matches!(other, Object::Relation(_))
                && let Some((schema, name)) = other.schema_and_name() =>
        {
            return Ok(format!("{} {}", other.noun(), session.sql_name(schema, name)));
        }
        _ => session.locked(id)?,
    };
    let table = &relation.table;
    let whole = format!("{} {}", relation.noun(), session.sql_name(&table.schema, &table.name));
    Ok(match item {
        Item::Whole => whole,
        Item::Trigger(id) => {
            format!("trigger {} on {whole}", table.triggers.iter().find(|it| it.id == id).map_or("", |it| &it.name))
        }
        Item::Constraint(id) => {
            let name = constraints(table).find(|(_, found, _)| *found == id).map_or("", |(name, ..)| name);
            format!("constraint {name} on {whole}")
        }
        Item::Index(id) => {
            let name = table.indexes.iter().find(|index| index.id == id).map_or("", |index| &index.name);
            format!("index {}", session.sql_name(&table.schema, name))
        }
        Item::Default(position) => format!("default value for column {} of {whole}", table.columns[position].name),
        Item::Column(position) => format!("column {} of {whole}", table.columns[position].name),
    })
}

/// The parts of `other` that depend on an item of the object `id`.
pub fn dependent_parts(other: &Object, id: ObjectId, item: Item) -> Vec<Item> {
    let covers = |position: usize| item == Item::Whole || item == Item::Column(position);
    let reads = |view: &ViewDefinition| {
        let inputs = view.inputs.iter().filter(|input| input.id == id);
        inputs.flat_map(|input| &input.columns).filter_map(|column| column.position).any(covers)
            || view.uses.iter().any(|used| item == Item::Index(used.id))
    };
    let other = match other {
        Object::Relation(Relation { changes: Some(_), .. }) => return Vec::new(),
        Object::Relation(relation) => relation,
        Object::Access(Access::Policy(policy)) if policy.expressions().any(reads) => return vec![Item::Whole],
        Object::Expectation(expectation) if reads(&expectation.condition) => return vec![Item::Whole],
        Object::Statistics(statistics) if statistics.columns.iter().copied().any(covers) => return vec![Item::Whole],
        Object::Function(routine) if reads(&routine.body) => return vec![Item::Whole],
        Object::Dataflow(it) if it.uses.iter().any(|used| item == Item::Index(*used)) => return vec![Item::Whole],
        _ => return Vec::from_iter((item == Item::Whole).then_some(Item::Whole)),
    };
    if let Some(sequence) = other.sequence {
        return Vec::from_iter(
            sequence.owner.filter(|(owner, column)| *owner == id && covers(*column)).map(|_| Item::Whole),
        );
    }
    if item == Item::Whole && other.of_type == Some(id) {
        return vec![Item::Whole];
    }
    if let Some(matcher) = other.table.matcher().filter(|matcher| matcher.table == id) {
        let goes = item == Item::Index(matcher.key_index) || matcher.positions().any(covers);
        return Vec::from_iter(goes.then_some(Item::Whole));
    }
    // Its key's type goes only with its table's key.
    if other.table.matcher().is_some() {
        return Vec::new();
    }
    let table = &other.table;
    let is_typed = |column: &TableColumn| item == Item::Whole && type_object(column.ty) == Some(id);
    if let Some(view) = table.definition()
        && (reads(view)
            || table.columns.iter().any(is_typed)
            || (item == Item::Whole && named_in(view).any(|it| it == id)))
    {
        return vec![Item::Whole];
    }
    let refers = |key: &&ForeignKey| {
        key.parent == id && (item == Item::Index(key.parent_index) || key.parent_columns.iter().copied().any(covers))
    };
    let names_it = |expr: &StoredExpr| item == Item::Whole && named_by(expr).any(|named| named == id);
    let columns = table.visible_columns().filter_map(|(position, column)| {
        let goes = is_typed(column) || column.generation().is_some_and(names_it);
        if goes {
            Some(Item::Column(position))
        } else {
            column.default.as_ref().filter(|it| names_it(it)).map(|_| Item::Default(position))
        }
    });
    let indexes = table.indexes.iter().filter(|index| index_expressions(index).any(names_it));
    let checks = table.checks.iter().filter(|check| names_it(&check.expr)).map(|check| check.id);
    let constraints = table.foreign_keys.iter().filter(refers).map(|key| key.id).chain(checks);
    let triggers = table.triggers.iter().filter(|it| item == Item::Whole && needed_by(it).any(|named| named == id));
    let parts = constraints.map(Item::Constraint).chain(indexes.map(|index| Item::Index(index.id))).chain(columns);
    parts.chain(triggers.map(|trigger| Item::Trigger(trigger.id))).collect()
}

/// The parts of a table that go with one of its columns.
fn own_dependants(table: &Table, item: Item) -> Vec<Item> {
    let Item::Column(position) = item else { return Vec::new() };
    let checks = table.checks.iter().filter(|check| check.expr.columns.contains(&position)).map(|check| check.id);
    let keys = table.foreign_keys.iter().filter(|key| key.columns.contains(&position)).map(|key| key.id);
    let indexes = table.indexes.iter().filter(|index| index.reads(position)).map(|index| Item::Index(index.id));
    checks.chain(keys).map(Item::Constraint).chain(indexes).chain([Item::Default(position)]).collect()
}

/// If the item is the primary key, the views that could not be bound without it.
fn views_needing(session: &mut Session, table: &Table, item: Item) -> Result<Vec<ObjectId>> {
    let is_key = |index: &weir_plan::Index| index.kind == IndexKind::PrimaryKey && item == Item::Index(index.id);
    let Some(place) = table.indexes.iter().position(is_key) else { return Ok(Vec::new()) };
    let (actual, mut without) = (session.context.catalog.clone(), session.locked(table.id)?.clone());
    Arc::make_mut(&mut without.table).indexes.remove(place);
    Arc::make_mut(&mut session.context.catalog).apply(&Change::Put(without.into()));
    let views = ungrouped_views(session, table.id);
    session.context.catalog = actual;
    Ok(views)
}

/// A view that groups by a table's primary key may read its other columns, for as long as it has that key.
fn ungrouped_views(session: &Session, table: ObjectId) -> Vec<ObjectId> {
    let is_ungrouped = |view: &&Relation| {
        let Some(definition) = view.table.definition() else { return false };
        let planned = session.bind(&[], |environment| weir_plan::plan_view(definition, environment).map(drop));
        planned.is_err_and(|error| error.code == SqlState::GROUPING_ERROR)
    };
    session.context.catalog.dependants(table).filter(is_ungrouped).map(|view| view.table.id).collect()
}

fn remove_relation(session: &mut Session, id: ObjectId) -> Result<()> {
    match session.context.catalog.sequence(id) {
        Some(_) => session.storage().drop_sequence(SequenceId(id.0)),
        None => {
            session.storage().drop_table(TableId(id.0))?;
            if let Some(keys) = crate::transfer::idempotency::table(&session.shared.store, id) {
                session.storage().drop_table(keys)?;
            }
        }
    }
    session.delete(id)
}

fn remove_part(session: &mut Session, table: &mut Table, item: Item) -> Result<()> {
    match item {
        Item::Constraint(id) | Item::Index(id) | Item::Trigger(id) => session.delete_comments(id, None)?,
        Item::Column(position) => session.delete_comments(table.id, Some(position as i32 + 1))?,
        Item::Whole | Item::Default(_) => {}
    }
    match item {
        Item::Whole => {}
        Item::Trigger(id) => table.triggers.retain(|trigger| trigger.id != id),
        Item::Constraint(id) => {
            if let Some(trigger) = table.triggers.iter().find(|it| it.constraint.as_ref().is_some_and(|it| it.id == id))
            {
                let constraint = describe(session, table.id, item)?;
                let trigger = describe(session, table.id, Item::Trigger(trigger.id))?;
                return Err(error!(
                    DEPENDENT_OBJECTS_STILL_EXIST,
                    "cannot drop {constraint} because {trigger} requires it"
                )
                .with_hint(format!("You can drop {trigger} instead.")));
            }
            table.checks.retain(|check| check.id != id);
            table.foreign_keys.retain(|key| key.id != id);
        }
        Item::Index(id) => index::remove(session, table, id)?,
        Item::Default(position) => table.columns[position].default = None,
        Item::Column(position) => {
            session.delete_column_rights(table.id, position)?;
            session.storage().drop_column(TableId(table.id.0), position)?;
            let name = format!("........pg.dropped.{}........", position + 1);
            table.columns[position] =
                TableColumn { dropped: true, ..TableColumn::new(name, table.columns[position].ty) };
        }
    }
    Ok(())
}
