//! Requiring a privilege or ownership of the current role, and PostgreSQL's words for the lack of it.

use weir_plan::{ObjectId, TableKind, is_temporary};
use weir_types::{Error, Privileges, Result, error};

use crate::catalog::role::{READ_ALL_STATS, SIGNAL_BACKEND};
use crate::catalog::{Catalog, LANGUAGES, Object};
use crate::session::SessionContext;

pub fn denied(catalog: &Catalog, id: ObjectId) -> Error {
    error!(INSUFFICIENT_PRIVILEGE, "permission denied for {}", label(catalog, id))
}

pub fn not_owner(label: &str) -> Error {
    error!(INSUFFICIENT_PRIVILEGE, "must be owner of {label}")
}

impl SessionContext {
    /// Any one of the privileges will do.
    pub fn require(&self, id: ObjectId, any_of: Privileges) -> Result<()> {
        if self.catalog.allows(self.role(), id, any_of) { Ok(()) } else { Err(denied(&self.catalog, id)) }
    }

    pub fn require_columns(&self, table: ObjectId, positions: &[usize], privilege: Privileges) -> Result<()> {
        let allows = |position: &usize| self.catalog.allows_column(self.role(), table, *position, privilege);
        if !positions.is_empty() && positions.iter().all(allows) { Ok(()) } else { self.require(table, privilege) }
    }

    pub fn require_owner(&self, id: ObjectId) -> Result<()> {
        if self.catalog.owns(self.role(), id) { Ok(()) } else { Err(not_owner(&label(&self.catalog, id))) }
    }

    /// An owner passes even if it has revoked the privilege from itself.
    pub fn require_owner_or(&self, id: ObjectId, privilege: Privileges) -> Result<()> {
        if self.catalog.owns(self.role(), id) { Ok(()) } else { self.require(id, privilege) }
    }

    /// `deed` completes "must be superuser to".
    pub fn require_superuser(&self, deed: &str) -> Result<()> {
        if self.is_superuser() { Ok(()) } else { Err(error!(INSUFFICIENT_PRIVILEGE, "must be superuser to {deed}")) }
    }

    pub fn require_member(&self, role: ObjectId) -> Result<()> {
        if self.catalog.is_member(self.role(), role) {
            return Ok(());
        }
        Err(error!(INSUFFICIENT_PRIVILEGE, "must be member of role \"{}\"", self.catalog.role_name(role)))
    }

    /// A schema that does not exist is for the caller to report.
    pub fn require_schema(&self, schema: &str, privilege: Privileges) -> Result<()> {
        match self.catalog.schema(schema) {
            Some(id) if !self.catalog.allows_in_schema(self.role(), schema, privilege) => {
                Err(denied(&self.catalog, id))
            }
            _ => Ok(()),
        }
    }

    pub fn check_unrestricted(&self, deed: &str) -> Result<()> {
        if self.is_restricted {
            return Err(error!(INSUFFICIENT_PRIVILEGE, "cannot {deed} within security-restricted operation"));
        }
        Ok(())
    }

    pub fn require_temporary(&self) -> Result<()> {
        self.check_unrestricted("create temporary table")?;
        if self.catalog.allows(self.role(), self.catalog.database, Privileges::TEMPORARY) {
            return Ok(());
        }
        let database = weir_functions::Context::database(self);
        Err(error!(INSUFFICIENT_PRIVILEGE, "permission denied to create temporary tables in database \"{database}\""))
    }

    /// Whether the current role may be told what another is running.
    pub fn may_watch(&self, role: ObjectId) -> bool {
        self.acts_as(role) || self.acts_as(READ_ALL_STATS)
    }

    /// For cancelling the statement of a connection that logged in as `target`, or for ending it.
    pub fn require_signal(&self, target: ObjectId, terminates: bool) -> Result<()> {
        let (deed, whose) = match terminates {
            true => ("terminate superuser process", "process is being terminated"),
            false => ("cancel superuser query", "query is being canceled"),
        };
        if self.catalog.is_superuser(target) && !self.is_superuser() {
            return Err(error!(INSUFFICIENT_PRIVILEGE, "must be a superuser to {deed}"));
        }
        if !self.acts_as(target) && !self.acts_as(SIGNAL_BACKEND) {
            let message = format!("must be a member of the role whose {whose} or member of pg_signal_backend");
            return Err(error!(INSUFFICIENT_PRIVILEGE, "{message}"));
        }
        Ok(())
    }
}

impl Catalog {
    /// A temporary schema is its connection's, whatever role that has set.
    pub fn allows_in_schema(&self, role: ObjectId, schema: &str, privilege: Privileges) -> bool {
        match schema {
            _ if self.is_superuser(role) => true,
            _ if is_temporary(schema) => {
                privilege == Privileges::USAGE || self.allows(role, self.database, Privileges::TEMPORARY)
            }
            _ => self.schema(schema).is_none_or(|id| self.allows(role, id, privilege)),
        }
    }

    /// Whether a role may use the schema that an object is in, without which no privilege on it counts.
    pub fn reaches(&self, role: ObjectId, id: ObjectId) -> bool {
        let place = self.object(id).and_then(Object::schema_and_name);
        place.is_none_or(|(schema, _)| self.allows_in_schema(role, schema, Privileges::USAGE))
    }

    /// Without its schema, and without quotes.
    pub fn bare_name(&self, id: ObjectId) -> &str {
        match self.object(id) {
            Some(Object::Schema(schema)) => &schema.name,
            Some(Object::Database(database)) => &database.name,
            Some(Object::Expectation(expectation)) => &expectation.name,
            Some(other) => other.schema_and_name().map_or("", |(_, name)| name),
            None => LANGUAGES.iter().find(|(known, _)| *known == id).map_or("", |(_, name)| name),
        }
    }
}

/// As in `table orders`.
fn label(catalog: &Catalog, id: ObjectId) -> String {
    let noun = match catalog.object(id) {
        Some(Object::Relation(it)) if it.table.kind == TableKind::System && it.sequence.is_none() => {
            if crate::system::is_catalog_table(&it.table) {
                "table"
            } else {
                "view"
            }
        }
        Some(object) => object.noun(),
        None => "language",
    };
    format!("{noun} {}", catalog.bare_name(id))
}
