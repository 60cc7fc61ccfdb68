//! Looking names up and claiming them, under the locks that keep two transactions' DDL apart.
//!
//! | to | a transaction holds, until it ends |
//! |---|---|
//! | change a relation | a lock on it that conflicts with itself |
//! | make something depend on a relation | any lock on it, which keeps it from being dropped |
//! | draw from a sequence | the same |
//! | create or rename a relation or an index | its schema's name, shared, and its own name |
//! | create or drop a schema | the schema's name |
//!
//! Any lock may mean a wait, so each is followed by a fresh look at the catalog.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::sync::Arc;

use hashbrown::HashSet;
use weir_functions::Context;
use weir_parser::ast::{ObjectName, TEMP_SCHEMA};
use weir_parser::quote_identifier;
use weir_plan::{ObjectId, Table, TableColumn, TableKind};
use weir_storage::{LockMode, TableId};
use weir_types::{Error, Privileges, Result, SqlState, error};

use crate::catalog::{Object, Relation, constraints, is_system_schema};
use crate::session::Session;

const NAME_BYTES: usize = 63;

/// What an invented name is for, which decides the names that it must differ from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Named {
    Relation,
    Constraint,
    /// A primary key or unique constraint, which is an index too.
    Key,
}

impl Session {
    /// The relation that has this name, or an index of this name.
    pub fn find_holder(&self, name: &ObjectName) -> Result<Option<&Relation>> {
        check_database(self, name)?;
        let catalog = &self.context.catalog;
        Ok(match &name.schema {
            Some(schema) if self.context.is_foreign(schema) => {
                return Err(error!(FEATURE_NOT_SUPPORTED, "cannot access temporary tables of other sessions"));
            }
            Some(schema) => {
                let schema = self.context.schema(schema);
                self.context.require_schema(schema, Privileges::USAGE).map_err(|error| error.at(name.position))?;
                catalog.holder(schema, &name.name)
            }
            None if self.step_names().is_some_and(|step| step.private_named(&name.name).is_some()) => {
                return Err(error!(WRONG_OBJECT_TYPE, "\"{name}\" is private to the dataflow")
                    .with_detail("Only queries and INSERT can name its streams and windows.")
                    .at(name.position));
            }
            None => self.context.search_path(true).iter().find_map(|schema| catalog.holder(schema, &name.name)),
        })
    }

    /// As [`Session::find_holder`], with the relation locked.
    pub(super) fn lock_holder(&mut self, name: &ObjectName, mode: LockMode) -> Result<Option<Relation>> {
        loop {
            let Some(id) = self.find_holder(name)?.map(|relation| relation.table.id) else { return Ok(None) };
            let locked = self.lock_by_id(id, mode)?;
            if self.find_holder(name)?.is_some_and(|relation| relation.table.id == id) {
                return Ok(locked);
            }
        }
    }

    /// `None` if it was dropped before the lock was granted.
    pub fn lock_by_id(&mut self, id: ObjectId, mode: LockMode) -> Result<Option<Relation>> {
        let locked = match self.context.catalog.relation(id) {
            Some(Relation { sequence: Some(_), .. }) => self.storage().lock_key(key_of(id), mode),
            Some(found) if found.table.kind != TableKind::System => self.storage().table(TableId(id.0), mode).map(drop),
            _ => Ok(()),
        };
        self.refresh_catalog_after(&locked);
        self.context.catalog.relation(id).map(|relation| locked.map(|()| relation.clone())).transpose()
    }

    /// As [`Session::lock_by_id`], for an object of any kind.
    pub fn lock_object(&mut self, id: ObjectId, mode: LockMode) -> Result<Option<Object>> {
        if self.context.catalog.relation(id).is_some() {
            return Ok(self.lock_by_id(id, mode)?.map(Object::Relation));
        }
        // An index stands for its table.
        if let Some(table) = self.context.catalog.index(id).map(|(table, _)| table.id) {
            return Ok(self.lock_object(table, mode)?.filter(|_| self.context.catalog.index(id).is_some()));
        }
        self.storage().lock_key(key_of(id), mode)?;
        self.refresh_catalog();
        Ok(self.context.catalog.object(id).cloned())
    }

    /// As [`Session::lock_by_id`], for a relation that must still be there.
    pub fn require_by_id(&mut self, id: ObjectId, mode: LockMode) -> Result<Arc<weir_plan::Table>> {
        let dropped = || error!(UNDEFINED_TABLE, "relation with OID {} does not exist", id.0);
        Ok(self.lock_by_id(id, mode)?.ok_or_else(dropped)?.table)
    }

    /// Keeps the functions and types that an object has come to need from being dropped.
    pub fn lock_needs(&mut self, object: &Object) -> Result<()> {
        let catalog = &self.context.catalog;
        let (mut needs, known) = (object.references(), catalog.object(object.id()).map(Object::references));
        needs.retain(|id| {
            *id != object.id() && catalog.relation(*id).is_none() && !known.iter().flatten().any(|it| it == id)
        });
        for id in needs {
            let dropped = || error!(UNDEFINED_OBJECT, "object {} was concurrently dropped", id.0);
            self.lock_object(id, LockMode::AccessShare)?.ok_or_else(dropped)?;
        }
        Ok(())
    }

    /// Locks all that is in a locked schema.
    pub(super) fn lock_members(&mut self, schema: &str) -> Result<Vec<Object>> {
        let is_member = |object: &Object| object.schema_and_name().is_some_and(|(own, _)| own == schema);
        let (catalog, mut members) = (self.context.catalog.clone(), Vec::new());
        for member in catalog.objects().into_iter().filter(|object| is_member(object)) {
            members.extend(self.lock_object(member.id(), LockMode::AccessExclusive)?.filter(is_member));
        }
        Ok(members)
    }

    /// Keeps a sequence from being changed or dropped. The caller then takes a fresh look at the catalog.
    pub fn share_sequence(&mut self, id: ObjectId) -> Result<()> {
        self.storage().lock_key(key_of(id), LockMode::AccessShare)
    }

    pub fn require_relation(&mut self, name: &ObjectName, mode: LockMode) -> Result<Relation> {
        match self.lock_holder(name, mode)? {
            Some(relation) if relation.table.name == name.name => Ok(relation),
            Some(_) => Err(error!(WRONG_OBJECT_TYPE, "\"{}\" is an index", name.name).at(name.position)),
            None if self.composite_type(name)?.is_some() => {
                Err(error!(WRONG_OBJECT_TYPE, "\"{}\" is a composite type", name.name).at(name.position))
            }
            None => {
                let mut error = error!(UNDEFINED_TABLE, "relation \"{name}\" does not exist");
                let schemas = name
                    .schema
                    .clone()
                    .map_or_else(|| weir_functions::Context::search_path(&self.context, true), |it| vec![it]);
                error.hint = self.context.catalog.relation_hint(&schemas, &name.name);
                Err(self.missing_schema(name).unwrap_or(error).at(name.position))
            }
        }
    }

    /// For `ALTER ... IF EXISTS`: whether there is nothing of this name, which the client is then told.
    pub(super) fn skip_missing(&mut self, name: &ObjectName, if_exists: bool, mode: LockMode) -> Result<bool> {
        let skip = if_exists && self.lock_holder(name, mode)?.is_none();
        if skip {
            self.notice(
                SqlState::SUCCESSFUL_COMPLETION,
                format!("relation \"{}\" does not exist, skipping", name.name),
            );
        }
        Ok(skip)
    }

    /// Raises an error or, under `IF EXISTS`, makes a notice of it.
    pub(super) fn skip_or_fail(&mut self, if_exists: bool, missing: Error) -> Result<()> {
        if !if_exists {
            return Err(missing);
        }
        self.notice(SqlState::SUCCESSFUL_COMPLETION, format!("{}, skipping", missing.message));
        Ok(())
    }

    pub(super) fn missing_schema(&self, name: &ObjectName) -> Option<Error> {
        name.schema
            .as_deref()
            .filter(|schema| *schema != TEMP_SCHEMA && self.context.catalog.schema(schema).is_none())
            .map(no_schema)
    }

    /// The schema that a new relation goes in, kept from being dropped.
    pub(super) fn creation_schema(&mut self, name: &ObjectName) -> Result<String> {
        check_database(self, name)?;
        let first = name.schema.clone().or_else(|| self.context.effective().search_path.first().cloned());
        if first.as_deref() == Some(TEMP_SCHEMA) {
            return super::temporary::schema(self);
        }
        if name.schema.as_ref().is_some_and(|schema| self.context.is_foreign(schema)) {
            let message = "cannot create relations in temporary schemas of other sessions";
            return Err(error!(INVALID_TABLE_DEFINITION, "{message}").at(name.position));
        }
        let schema = name.schema.clone().or_else(|| self.context.search_path(false).into_iter().next());
        let unselected = || error!(INVALID_SCHEMA_NAME, "no schema has been selected to create in").at(name.position);
        let schema = schema.ok_or_else(unselected)?;
        if is_system_schema(&schema) {
            return Err(error!(INSUFFICIENT_PRIVILEGE, "permission denied to create \"{schema}.{}\"", name.name)
                .with_detail("System catalog modifications are currently disallowed."));
        }
        self.lock_schema(&schema, LockMode::AccessShare)?.ok_or_else(|| no_schema(&schema).at(name.position))?;
        if weir_plan::is_temporary(&schema) {
            self.context.require_temporary()?;
        }
        self.context.require_schema(&schema, Privileges::CREATE).map_err(|error| error.at(name.position))?;
        Ok(schema)
    }

    /// Locks the name, and gives the schema that has it.
    pub(super) fn lock_schema(&mut self, name: &str, mode: LockMode) -> Result<Option<ObjectId>> {
        self.lock_name(name, None, mode)?;
        Ok(self.context.catalog.schema(name))
    }

    /// Takes a name for a new relation or index. False if it is in use and the statement is to do nothing.
    pub(super) fn claim_name(&mut self, schema: &str, name: &str, if_not_exists: bool) -> Result<bool> {
        if self.try_name(schema, name)? {
            let is_type = self.context.catalog.user_type_named(schema, name).map(|defined| defined.ty);
            return is_type.map_or(Ok(true), |ty| {
                Err(if matches!(ty, weir_types::Type::Record(_)) {
                    name_in_use(name)
                } else {
                    super::types::name_in_use(name)
                })
            });
        }
        if !if_not_exists {
            return Err(name_in_use(name));
        }
        self.notice(SqlState::DUPLICATE_TABLE, format!("relation \"{name}\" already exists, skipping"));
        Ok(false)
    }

    /// For `OR REPLACE`: locks the relation that has the name or, if none has, takes the name.
    pub(super) fn lock_or_claim(&mut self, schema: &str, name: &ObjectName) -> Result<Option<Relation>> {
        let name = ObjectName { schema: Some(schema.to_owned()), ..name.clone() };
        while !self.try_name(schema, &name.name)? {
            self.find_holder(&name)?.map_or(Ok(()), |found| self.context.require_owner(found.table.id))?;
            if let Some(found) = self.lock_holder(&name, LockMode::AccessExclusive)? {
                self.context.require_owner(found.table.id)?;
                return self.require_relation(&name, LockMode::AccessExclusive).map(Some);
            }
        }
        Ok(None)
    }

    /// As [`Session::claim_name`], for an index of a table whose latest definition the catalog may not have yet.
    pub(super) fn claim_index_name(&mut self, table: &Table, name: &str) -> Result<()> {
        if table.indexes.iter().any(|index| index.name == name) {
            return Err(name_in_use(name));
        }
        self.claim_name(&table.schema, name, false).map(drop)
    }

    /// Takes the first free name of the form `table_columns_label`, with a number after the label if need be.
    pub(super) fn invent_name(&mut self, table: &Table, columns: &str, label: &str, named: Named) -> Result<String> {
        let own: HashSet<_> = constraints(table).map(|(name, ..)| name).collect();
        let indexes: HashSet<_> = table.indexes.iter().map(|index| &*index.name).collect();
        let mut name = joined(&table.name, columns, label);
        for number in 1.. {
            let has_constraint =
                || own.contains(&*name) || !self.context.catalog.constraints_named(&table.schema, &name).is_empty();
            if (named == Named::Relation || !has_constraint())
                && (named == Named::Constraint || (!indexes.contains(&*name) && self.try_name(&table.schema, &name)?))
            {
                break;
            }
            name = joined(&table.name, columns, &format!("{label}{number}"));
        }
        Ok(name)
    }

    /// A copy of a locked table's definition, to change and give to [`Session::put_table`].
    pub(super) fn edit_table(&self, id: ObjectId) -> Result<Table> {
        self.locked(id).map(|relation| Table::clone(&relation.table))
    }

    /// Plans that were made for the earlier definition are made again, even if this one is equal to it.
    pub(super) fn put_table(&mut self, table: Table) -> Result<()> {
        super::generated::check_foreign_keys(&table)?;
        let old = self.locked(table.id)?.clone();
        let shape = |column: &TableColumn| (column.ty, column.dropped);
        let reshaped =
            old.reshaped + u64::from(old.table.columns.iter().map(shape).ne(table.columns.iter().map(shape)));
        let (before, table) = (old.table.clone(), Arc::new(table));
        self.put(Relation { table: table.clone(), reshaped, ..old })?;
        super::types::follow_row_type(self, &before, &table)
    }

    /// A relation that this transaction holds a lock on.
    pub(super) fn locked(&self, id: ObjectId) -> Result<&Relation> {
        self.context.catalog.relation(id).ok_or_else(|| Error::internal(format!("locked relation {} is gone", id.0)))
    }

    /// A name as SQL writes it, without the schema if that is on the search path.
    pub fn sql_name(&self, schema: &str, name: &str) -> String {
        let name = quote_identifier(name);
        if self.context.search_path(true).iter().any(|searched| searched == schema) {
            return name.into_owned();
        }
        format!("{}.{name}", quote_identifier(schema))
    }

    pub fn new_id(&self) -> ObjectId {
        ObjectId(self.shared.store.next_id())
    }

    /// Whether the name was free. If so, it is now this transaction's.
    fn try_name(&mut self, schema: &str, name: &str) -> Result<bool> {
        if self.context.catalog.holder(schema, name).is_none() {
            self.lock_name(schema, Some(name), LockMode::AccessExclusive)?;
        }
        Ok(self.context.catalog.holder(schema, name).is_none())
    }

    pub(super) fn lock_name(&mut self, schema: &str, name: Option<&str>, mode: LockMode) -> Result<()> {
        let key = key_of((self.context.catalog.database, schema, name));
        self.storage().lock_key(key, mode)?;
        self.refresh_catalog();
        Ok(())
    }
}

/// Refuses DDL on what Weir itself defines.
pub fn check_not_system(table: &Table) -> Result<()> {
    if is_system_schema(&table.schema) {
        return Err(error!(INSUFFICIENT_PRIVILEGE, "permission denied: \"{}\" is a system catalog", table.name));
    }
    Ok(())
}

pub fn no_schema(name: &str) -> Error {
    error!(INVALID_SCHEMA_NAME, "schema \"{name}\" does not exist")
}

fn name_in_use(name: &str) -> Error {
    error!(DUPLICATE_TABLE, "relation \"{name}\" already exists")
}

pub fn key_of(locked: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(locked)
}

pub(super) fn check_database(session: &Session, name: &ObjectName) -> Result<()> {
    if name.database.as_ref().is_some_and(|database| database != session.context.database()) {
        let error = weir_plan::cross_database(session.connection_in(name).is_some(), name);
        return Err(error.at(name.position));
    }
    Ok(())
}

/// Shortens the longer of the first two parts until the whole is a valid name.
pub(super) fn joined(first: &str, second: &str, label: &str) -> String {
    let room = NAME_BYTES - label.len() - 1 - usize::from(!second.is_empty());
    let second_bytes = second.len().min((room / 2).max(room.saturating_sub(first.len())));
    let cut = |text: &str, bytes: usize| text[..text.floor_char_boundary(bytes)].to_owned();
    let parts = [cut(first, room - second_bytes), cut(second, second_bytes), label.to_owned()];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("_")
}
