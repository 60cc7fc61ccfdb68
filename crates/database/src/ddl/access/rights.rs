//! An object's rights through its life: it gets them as it is made, they are locked to be changed, and they go with it.

use std::sync::Arc;

use weir_functions::Pattern;
use weir_parser::ast::RoleName;
use weir_plan::ObjectId;
use weir_storage::LockMode;
use weir_types::{Privileges, Result, error};

use super::default_rights::first_acl;
use crate::catalog::{Access, EVERYONE, Object, Reach, Relation, Rights, SUPERUSER, Securable, type_object};
use crate::ddl::database;
use crate::ddl::names::key_of;
use crate::session::Session;

impl Session {
    /// Checks an object that is about to be put. Gives the role that is to own it, if it is new and has an owner.
    pub fn admit(&self, object: &Object) -> Result<Option<ObjectId>> {
        let (catalog, role) = (&self.context.catalog, self.context.role());
        let old = catalog.object(object.id());
        if !catalog.is_superuser(role) {
            let known = old.map(declared_types).unwrap_or_default();
            let mut new = declared_types(object).into_iter().filter(|id| !known.contains(id));
            new.try_for_each(|id| {
                catalog.user_type(id).map_or(Ok(()), |_| self.context.require(id, Privileges::USAGE))
            })?;
        }
        let mut owner = old.map_or(role, |old| catalog.owner(old.id()));
        if let Object::Relation(Relation { sequence: Some(sequence), .. }) = object
            && let Some((table, _)) = sequence.owner.filter(|(table, _)| catalog.relation(*table).is_some())
            && catalog.owner(table) != owner
        {
            if old.is_some() || !catalog.owns(role, table) {
                let message = "sequence must have same owner as table it is linked to";
                return Err(error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "{message}"));
            }
            owner = catalog.owner(table);
        }
        let is_owned = match object {
            Object::Schema(_) => !object.is_temporary(),
            Object::Database(_) => false,
            _ => object.schema_and_name().is_some(),
        };
        Ok((is_owned && old.is_none()).then_some(owner))
    }

    /// Gives a new object its owner, and the privileges that are the default for that role.
    pub fn adopt(&mut self, id: ObjectId, owner: ObjectId) -> Result<()> {
        let catalog = &self.context.catalog;
        let Some(object) = catalog.object(id) else { return Ok(()) };
        let schema = object.schema_and_name().and_then(|(schema, _)| catalog.schema(schema));
        let acl = Securable::of(object).and_then(|kind| first_acl(catalog, owner, schema, kind));
        if owner == SUPERUSER && acl.is_none() {
            return Ok(());
        }
        self.put_rights(Rights { owner, acl, ..self.rights_of(id) })
    }

    /// For an object that is being deleted.
    pub fn delete_rights(&mut self, subject: ObjectId) -> Result<()> {
        let catalog = &self.context.catalog;
        let defaults = catalog.default_rights().filter(|it| it.schema == Some(subject)).map(|it| it.id);
        let doomed: Vec<_> = catalog.rights(subject).map(|rights| rights.id).into_iter().chain(defaults).collect();
        doomed.into_iter().try_for_each(|id| self.delete(id))
    }

    pub fn delete_column_rights(&mut self, table: ObjectId, position: usize) -> Result<()> {
        let mut rights = self.rights_of(table);
        rights.columns.remove(&position).map_or(Ok(()), |_| self.put_rights(rights))
    }

    /// A copy to change and give to [`Session::put_rights`], even if the subject has none stored.
    pub fn rights_of(&self, subject: ObjectId) -> Rights {
        let catalog = &self.context.catalog;
        catalog.rights(subject).cloned().unwrap_or_else(|| Rights {
            id: ObjectId(0),
            subject,
            reach: match catalog.object(subject) {
                Some(object) if object.is_global() => Reach::Server,
                Some(object) if object.is_temporary() => Reach::Connection,
                _ => Reach::Database,
            },
            owner: catalog.owner(subject),
            acl: catalog.acl(subject).map(std::borrow::Cow::into_owned),
            columns: Default::default(),
            row_security: Default::default(),
        })
    }

    pub fn put_rights(&mut self, mut rights: Rights) -> Result<()> {
        rights.id = self.context.catalog.rights(rights.subject).map_or_else(|| self.new_id(), |old| old.id);
        rights.columns.retain(|_, acl| !acl.0.is_empty());
        self.put(Object::Access(Access::Rights(Arc::new(rights))))
    }

    /// Keeps an object from being dropped, and others from changing its rights. False if it has been dropped.
    pub(in crate::ddl) fn lock_rights(&mut self, subject: ObjectId) -> Result<bool> {
        const SHARED: LockMode = LockMode::AccessShare;
        let mut database = Some(self.context.catalog.database);
        match self.context.catalog.object(subject).cloned() {
            Some(Object::Schema(schema)) => drop(self.lock_schema(&schema.name, SHARED)?),
            Some(Object::Database(entry)) => {
                database::lock(self, &entry.name, database::CHANGE)?;
                database = None;
            }
            _ => drop(self.lock_object(subject, SHARED)?),
        }
        self.storage().lock_key(key_of(("rights", database, subject)), LockMode::AccessExclusive)?;
        self.refresh_catalog();
        let catalog = &self.context.catalog;
        Ok(catalog.object(subject).is_some() || catalog.securable(subject).is_some())
    }

    /// The role's id, kept from being dropped.
    pub(in crate::ddl) fn share_role(&mut self, name: &RoleName) -> Result<ObjectId> {
        loop {
            let id = self.context.role_named(name)?.id;
            if self.lock_object(id, LockMode::AccessShare)?.is_some() {
                return Ok(id);
            }
        }
    }

    /// As [`Session::share_role`], where `PUBLIC` may stand too.
    pub(super) fn grantees(&mut self, names: &[RoleName]) -> Result<Vec<ObjectId>> {
        names.iter().map(|name| if *name == RoleName::Public { Ok(EVERYONE) } else { self.share_role(name) }).collect()
    }
}

/// The users' types that an object is declared with, each of which takes `USAGE`.
fn declared_types(object: &Object) -> Vec<ObjectId> {
    let types = match object {
        Object::Relation(relation) => relation.table.visible_columns().map(|(_, column)| column.ty).collect(),
        Object::Function(routine) => {
            let patterns = routine.input_patterns().chain(routine.outputs.iter().map(|(_, pattern)| *pattern));
            patterns.filter_map(|pattern| if let Pattern::Exact(ty) = pattern { Some(ty) } else { None }).collect()
        }
        Object::Type(defined) => defined.form().types().collect(),
        _ => Vec::new(),
    };
    types.into_iter().filter_map(type_object).collect()
}
