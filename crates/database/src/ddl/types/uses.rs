//! Everything that holds a type's description or its values, and how it follows a change to the type.

use std::collections::BTreeSet;
use std::sync::Arc;

use weir_functions::Pattern;
use weir_plan::{Environment, ObjectId, Routine, StoredExpr, Table, TableColumn, TableKind};
use weir_storage::{LockMode, TableId};
use weir_types::{Error, Result, Type, Value, error};

use crate::catalog::{Object, Relation, UserType, index_expressions};
use crate::ddl::alter::rewrite::{self, Source};
use crate::ddl::columns;
use crate::session::Session;

/// Makes a value of the new description from one of the old. It is given nulls too.
pub type Conversion<'a> = &'a dyn Fn(&Value) -> Result<Value>;

/// Stores a changed type. With a conversion, each table that holds its values is rewritten.
pub fn replace(session: &mut Session, new: UserType, conversion: Option<Conversion<'_>>) -> Result<()> {
    let ty = new.ty;
    session.put(new)?;
    follow(session, ty, conversion)
}

/// Lets the columns whose type is a table's row follow a change to that table.
pub fn follow_row_type(session: &mut Session, old: &Table, new: &Table) -> Result<()> {
    let shape = |table: &Table| Vec::from_iter(table.visible_columns().map(|(at, column)| (at, column.ty)));
    let same_names = old.columns.iter().map(|it| &it.name).eq(new.columns.iter().map(|it| &it.name));
    let (before, after) = (shape(old), shape(new));
    if before == after && same_names && (&old.schema, &old.name) == (&new.schema, &new.name) {
        return Ok(());
    }
    if after.iter().any(|(_, ty)| ty.mentions(new.id.0)) {
        return Err(own_member(&new.name));
    }
    if users(session, new.id).is_empty() {
        return check_texts(session, new.id);
    }
    let sources: Vec<_> = after.iter().map(|column| before.iter().position(|known| known == column)).collect();
    let is_more_than_null = |at: usize| {
        at < old.columns.len()
            || new.columns[at].default.as_ref().is_some_and(|it| !it.sql.eq_ignore_ascii_case("null"))
    };
    if after.iter().zip(&sources).any(|((at, _), source)| source.is_none() && is_more_than_null(*at)) {
        check_no_column(session, new.id, &format!("table \"{}\"", new.name), "its row type")?;
    }
    let convert = |value: &Value| Ok(rearranged(value, &sources));
    follow(session, new.row_type()?, (before != after).then_some(&convert))?;
    check_texts(session, new.id)
}

/// Refuses a change to a record type that leaves a view, an index, a check or a default with no meaning.
pub fn check_texts(session: &Session, id: ObjectId) -> Result<()> {
    let catalog = &session.context.catalog;
    let holders = users(session, id);
    let names_it = |other: &&Object| {
        let Object::Relation(Relation { table, .. }) = other else { return true };
        let in_view = table.definition().into_iter().flat_map(|definition| &definition.uses);
        in_view.chain(expressions(table).flat_map(|expr| &expr.uses)).any(|used| used.id == id)
    };
    let readers = holders.iter().flat_map(|holder| catalog.dependant_objects(*holder));
    let others = readers.chain(catalog.dependant_objects(id).filter(names_it));
    for object in holders.iter().filter_map(|holder| catalog.object(*holder)).chain(others) {
        session.bind(&[], |environment| bind_texts(object, environment)).map_err(|cause| {
            let (noun, name) = (object.noun(), object.schema_and_name().map_or("", |(_, name)| name));
            error!(
                DEPENDENT_OBJECTS_STILL_EXIST,
                "cannot change the type because {noun} \"{name}\" depends on its fields"
            )
            .with_detail(&cause.message)
        })?;
    }
    Ok(())
}

/// A live view that casts to a domain, or to a type with it inside, has tested its rows by the domain's old rules.
pub fn check_no_live_view_names(session: &Session, domain: &UserType) -> Result<()> {
    let catalog = &session.context.catalog;
    let types = BTreeSet::from_iter(users(session, domain.id()).into_iter().chain([domain.id()]));
    let names_one = |view: &&Relation| {
        view.table.definition().is_some_and(|definition| definition.uses.iter().any(|used| types.contains(&used.id)))
    };
    let (mut views, mut seen) =
        (Vec::from_iter(types.iter().flat_map(|id| catalog.dependants(*id)).filter(names_one)), BTreeSet::new());
    while let Some(Relation { table, .. }) = views.pop() {
        match table.kind {
            TableKind::LiveView(_) => {
                return Err(Error::unsupported("changing the constraints of a domain that a live view casts to")
                    .with_detail(format!("Live view \"{}\" depends on type {}.", table.name, domain.ty)));
            }
            TableKind::View { .. } if seen.insert(table.id) => views.extend(catalog.dependants(table.id)),
            _ => {}
        }
    }
    Ok(())
}

/// A table's defaults, checks and the expressions of its indexes.
pub fn expressions(table: &Table) -> impl Iterator<Item = &StoredExpr> {
    let defaults = table.visible_columns().flat_map(|(_, column)| &column.default);
    defaults.chain(table.checks.iter().map(|check| &check.expr)).chain(table.indexes.iter().flat_map(index_expressions))
}

fn bind_texts(object: &Object, environment: &Environment<'_>) -> Result<()> {
    match object {
        Object::Type(UserType { ty, domain: Some(_), .. }) => {
            weir_plan::plan_default(&TableColumn::new("value", *ty), environment).map(drop)
        }
        Object::Relation(Relation { table, .. }) => {
            if let Some(definition) = table.definition() {
                let output = weir_plan::plan_view(definition, environment)?.output.unwrap_or_default();
                if output.len() != table.width() {
                    return Err(error!(INVALID_TABLE_DEFINITION, "Its number of columns would change."));
                }
            }
            for (position, column) in table.visible_columns() {
                match column.generated {
                    true => weir_plan::plan_generation(table, position, environment)?,
                    false => weir_plan::plan_default(column, environment)?,
                };
            }
            table.checks.iter().try_for_each(|check| weir_plan::plan_check(table, check, environment).map(drop))?;
            table.indexes.iter().try_for_each(|index| weir_plan::plan_index(table, index, environment).map(drop))
        }
        _ => Ok(()),
    }
}

/// A record with the fields that were at these places, or nulls.
pub fn rearranged(record: &Value, sources: &[Option<usize>]) -> Value {
    let Some(fields) = record.as_record() else { return Value::Null };
    Value::Record(sources.iter().map(|source| source.and_then(|at| fields.get(at)).cloned().into()).collect())
}

pub fn own_member(name: &str) -> Error {
    error!(INVALID_TABLE_DEFINITION, "composite type {name} cannot be made a member of itself")
}

/// Refuses to alter `what` while a column holds values of the type.
pub fn check_no_column(session: &mut Session, id: ObjectId, what: &str, it: &str) -> Result<()> {
    for table in tables(session, id)? {
        if let Some((_, column)) = table.visible_columns().find(|(_, column)| column.ty.mentions(id.0)) {
            let column = format!("{}.{}", table.name, column.name);
            return Err(error!(FEATURE_NOT_SUPPORTED, "cannot alter {what} because column \"{column}\" uses {it}"));
        }
    }
    Ok(())
}

/// Shows `test` each stored value of a type, with the names of its table and column.
pub fn test_values(
    session: &mut Session,
    id: ObjectId,
    test: &dyn Fn(&Value, ObjectId, &mut Session) -> Result<bool>,
    failure: &dyn Fn(&str, &str) -> Error,
) -> Result<()> {
    for table in tables(session, id)?.into_iter().filter(|table| table.definition().is_none()) {
        columns::check_scannable(session, &table)?;
        let stored = session.storage().table(TableId(table.id.0), LockMode::AccessExclusive)?;
        let mut scan = stored.scan(&session.storage().latest());
        let holders: Vec<_> = table.visible_columns().filter(|(_, column)| column.ty.mentions(id.0)).collect();
        while let Some(record) = scan.advance()? {
            session.context.interrupt.check()?;
            for (at, column) in &holders {
                let session = std::cell::RefCell::new(&mut *session);
                let check = |value: &Value| match test(value, table.id, &mut session.borrow_mut())? {
                    true => Ok(Value::Null),
                    false => Err(failure(&table.name, &column.name)),
                };
                converted(&record.get(*at), column.ty, id, &check)?;
            }
        }
    }
    Ok(())
}

/// The relations that have a column with the type in it, locked.
pub fn tables(session: &mut Session, id: ObjectId) -> Result<Vec<Arc<Table>>> {
    let mut tables = Vec::new();
    for user in users(session, id) {
        if let Some(Object::Relation(relation)) = session.lock_object(user, LockMode::AccessExclusive)? {
            tables.push(relation.table);
        }
    }
    Ok(tables)
}

pub fn follow(session: &mut Session, new: Type, conversion: Option<Conversion<'_>>) -> Result<()> {
    let id = ObjectId(new.oid());
    for user in users(session, id) {
        match session.lock_object(user, LockMode::AccessExclusive)? {
            Some(Object::Type(user)) => session.put(UserType { ty: user.ty.replacing(new)?, ..user })?,
            Some(Object::Relation(relation)) => follow_relation(session, relation, new, conversion)?,
            Some(Object::Function(routine)) => {
                let mut routine = Routine::clone(&routine);
                for pattern in routine.patterns_mut() {
                    if let Pattern::Exact(ty) = pattern {
                        *ty = ty.replacing(new)?;
                    }
                }
                session.put(Object::Function(routine.into()))?;
            }
            _ => {}
        }
    }
    Ok(())
}

fn follow_relation(
    session: &mut Session,
    relation: Relation,
    new: Type,
    conversion: Option<Conversion<'_>>,
) -> Result<()> {
    let (id, mut table) = (ObjectId(new.oid()), Table::clone(&relation.table));
    for column in &mut table.columns {
        column.ty = column.ty.replacing(new)?;
    }
    if let Some(conversion) = conversion.filter(|_| !matches!(table.kind, TableKind::View { .. })) {
        let readers = session.context.catalog.dependants(table.id).map(|reader| &*reader.table);
        let is_live = |it: &&Table| matches!(it.kind, TableKind::LiveView(_));
        if let Some(live) = readers.chain([&table]).find(is_live).or(table.is_stream().then_some(&table)) {
            let what = format!("changing the values of type {new} under {} \"{}\"", live.noun(), live.name);
            return Err(Error::unsupported(what));
        }
        let convert = |row: &mut [Value]| {
            for (value, old) in row.iter_mut().zip(&relation.table.columns) {
                *value = converted(value, old.ty, id, conversion)?;
            }
            Ok(())
        };
        crate::ddl::constraint::check_none_pending(session, &table, "ALTER TYPE")?;
        let source = Source::of(session, &table)?;
        rewrite::run_converting(session, &table, source, &[], &convert)?;
    }
    session.put(Relation {
        table: table.into(),
        reshaped: relation.reshaped + u64::from(conversion.is_some()),
        ..relation
    })
}

/// The other objects that hold the type's description, in order of id.
fn users(session: &Session, id: ObjectId) -> Vec<ObjectId> {
    let holds = |object: &&Object| match object {
        Object::Type(user) => user.ty.mentions(id.0),
        Object::Relation(relation) => relation.table.visible_columns().any(|(_, column)| column.ty.mentions(id.0)),
        Object::Function(routine) => {
            let mut patterns = routine.input_patterns().chain(routine.outputs.iter().map(|(_, pattern)| *pattern));
            patterns.any(|pattern| matches!(pattern, Pattern::Exact(ty) if ty.mentions(id.0)))
        }
        _ => false,
    };
    let objects = session.context.catalog.objects().into_iter();
    let mut users: Vec<_> = objects.filter(holds).map(Object::id).filter(|user| *user != id).collect();
    users.sort_unstable();
    users
}

/// A value of type `ty`, with each value of the type `id` in it converted.
fn converted(value: &Value, ty: Type, id: ObjectId, conversion: Conversion<'_>) -> Result<Value> {
    match (ty, value) {
        _ if ty.label().is_some_and(|label| label.oid == id.0) => conversion(value),
        _ if !ty.mentions(id.0) => Ok(value.clone()),
        _ if let Some(inner) = ty.underlying() => converted(value, inner, id, conversion),
        (Type::Array(element), Value::Array(array)) => {
            array.try_map(|item| converted(item, *element, id, conversion)).map(Value::Array)
        }
        (_, Value::Record(values)) => {
            let fields = values.iter().zip(ty.fields().unwrap_or_default());
            fields
                .map(|(value, field)| converted(value, field.ty, id, conversion))
                .collect::<Result<_>>()
                .map(Value::Record)
        }
        _ => Ok(value.clone()),
    }
}
