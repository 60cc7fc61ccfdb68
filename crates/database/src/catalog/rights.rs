//! Who owns each object, and who may do what to it.
//!
//! An object's [`Rights`] are an object of their own, which goes when its subject does. Without one, the subject is the
//! first superuser's and has the privileges that its kind starts with.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use weir_parser::ast::NamedKind;
use weir_plan::{ObjectId, Policy};
use weir_types::Privileges;

use super::role::{DATABASE_OWNER, READ_ALL_DATA, WRITE_ALL_DATA};
use super::{Acl, Catalog, EVERYONE, Grant, Listed, Object, PUBLIC, SUPERUSER, is_system_schema, named_in};

/// The languages that anyone may be allowed to write functions in, under their ids in `pg_language`.
pub const LANGUAGES: [(ObjectId, &str); 2] = [(ObjectId(14), "sql"), (ObjectId(13502), "plpgsql")];

/// The system's relations that only a superuser reads, unless they are granted.
const PRIVATE: [&str; 9] = [
    "pg_authid",
    "pg_shadow",
    "pg_statistic",
    "pg_statistic_ext_data",
    "pg_user_mapping",
    "pg_subscription",
    "pg_largeobject",
    "pg_file_settings",
    "pg_hba_file_rules",
];

/// The objects that exist to control access to others.
#[derive(Clone)]
pub enum Access {
    Rights(Arc<Rights>),
    Defaults(Arc<DefaultRights>),
    Policy(Arc<Policy>),
}

#[derive(Clone, PartialEq)]
pub struct Rights {
    pub id: ObjectId,
    pub subject: ObjectId,
    pub reach: Reach,
    /// A database's owner is in its own entry.
    pub owner: ObjectId,
    /// `None` until the first `GRANT` or `REVOKE`.
    pub acl: Option<Acl>,
    /// By position. None is empty.
    pub columns: BTreeMap<usize, Acl>,
    pub row_security: RowSecurity,
}

/// Whom a subject concerns.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Connection,
    Database,
    Server,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct RowSecurity {
    pub is_enabled: bool,
    /// Whether the policies bind the owner too.
    pub is_forced: bool,
}

/// What a role's new objects of one kind start with. Those for one schema add to those for all.
#[derive(Clone)]
pub struct DefaultRights {
    pub id: ObjectId,
    pub role: ObjectId,
    pub schema: Option<ObjectId>,
    pub kind: Securable,
    pub acl: Acl,
}

/// The kinds of object that have privileges.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Securable {
    Table,
    Sequence,
    Function,
    Type,
    Schema,
    Database,
    Language,
    /// `SELECT` is to see how it does, and `UPDATE` to pause it, resume it and skip.
    Dataflow,
    /// `SELECT` is to see its runs, and `EXECUTE` to run it, pause it and resume it.
    Job,
    /// It has an owner, and no privileges.
    Secret,
    Connection,
    /// These two are as a dataflow.
    Source,
    Sink,
    /// `SELECT` is to see what it has learned, and `EXECUTE` to use it.
    Model,
}

impl Access {
    pub fn id(&self) -> ObjectId {
        match self {
            Access::Rights(rights) => rights.id,
            Access::Defaults(defaults) => defaults.id,
            Access::Policy(policy) => policy.id,
        }
    }

    pub fn reach(&self) -> Reach {
        if let Access::Rights(rights) = self { rights.reach } else { Reach::Database }
    }

    /// The roles that it names and, for a policy, its table and all that its expressions name.
    pub fn references(&self) -> Vec<ObjectId> {
        let mut all: Vec<_> = match self {
            Access::Rights(it) => it.acls().flat_map(Acl::roles).chain([it.owner]).collect(),
            Access::Defaults(it) => it.acl.roles().chain([it.role]).collect(),
            Access::Policy(it) => {
                it.expressions().flat_map(named_in).chain(it.roles.clone()).chain([it.table]).collect()
            }
        };
        all.retain(|id| *id != EVERYONE && *id != SUPERUSER);
        all
    }
}

impl Rights {
    /// Its own and its columns'.
    pub fn acls(&self) -> impl Iterator<Item = &Acl> {
        self.acl.iter().chain(self.columns.values())
    }
}

impl DefaultRights {
    pub fn describe(&self, catalog: &Catalog) -> String {
        let kind = match self.kind {
            Securable::Table => "relations",
            Securable::Sequence => "sequences",
            Securable::Function => "functions",
            Securable::Type => "types",
            _ => "schemas",
        };
        let schema = self.schema.map(|schema| format!(" in schema {}", catalog.bare_name(schema))).unwrap_or_default();
        format!("default privileges on new {kind} belonging to role {}{schema}", catalog.role_name(self.role))
    }
}

impl Securable {
    pub fn of(object: &Object) -> Option<Securable> {
        match object {
            Object::Relation(relation) if relation.sequence.is_some() => Some(Securable::Sequence),
            Object::Relation(relation) if relation.changes.is_none() => Some(Securable::Table),
            Object::Function(_) => Some(Securable::Function),
            Object::Type(_) => Some(Securable::Type),
            Object::Schema(_) => Some(Securable::Schema),
            Object::Database(_) => Some(Securable::Database),
            Object::Dataflow(_) => Some(Securable::Dataflow),
            Object::Job(_) => Some(Securable::Job),
            Object::Model(_) => Some(Securable::Model),
            Object::Secret(_) => Some(Securable::Secret),
            Object::Connection(_) => Some(Securable::Connection),
            Object::Pipe(pipe) => pipe.kind().and_then(Securable::of_kind),
            _ => None,
        }
    }

    pub fn of_kind(kind: NamedKind) -> Option<Securable> {
        match kind {
            NamedKind::Expectation | NamedKind::Token => None,
            NamedKind::SearchConfiguration | NamedKind::SearchDictionary => None,
            NamedKind::Dataflow => Some(Securable::Dataflow),
            NamedKind::Job => Some(Securable::Job),
            NamedKind::Model => Some(Securable::Model),
            NamedKind::Secret => Some(Securable::Secret),
            NamedKind::Connection => Some(Securable::Connection),
            NamedKind::Source => Some(Securable::Source),
            NamedKind::Sink => Some(Securable::Sink),
        }
    }

    pub fn privileges(self) -> Privileges {
        match self {
            Securable::Table => Privileges::OF_TABLE,
            Securable::Sequence => Privileges::OF_SEQUENCE,
            Securable::Function => Privileges::EXECUTE,
            Securable::Secret => Privileges::NONE,
            Securable::Type | Securable::Language | Securable::Connection => Privileges::USAGE,
            Securable::Schema => Privileges::OF_SCHEMA,
            Securable::Database => Privileges::OF_DATABASE,
            Securable::Dataflow | Securable::Source | Securable::Sink => Privileges::SELECT | Privileges::UPDATE,
            Securable::Job | Securable::Model => Privileges::SELECT | Privileges::EXECUTE,
        }
    }

    /// What an object has until its first `GRANT` or `REVOKE`.
    pub fn first_acl(self, owner: ObjectId) -> Acl {
        let mut acl = Acl::default();
        let open = match self {
            Securable::Function | Securable::Type | Securable::Database | Securable::Language => {
                self.privileges() - Privileges::CREATE
            }
            _ => Privileges::NONE,
        };
        acl.merge(Grant::plain(EVERYONE, owner, open));
        acl.merge(Grant::plain(owner, owner, self.privileges()));
        acl
    }
}

impl Catalog {
    pub fn rights(&self, subject: ObjectId) -> Option<&Rights> {
        match self.object(*self.rights.get(&subject)?)? {
            Object::Access(Access::Rights(rights)) => Some(rights),
            _ => None,
        }
    }

    /// Of a relation, function, type, schema, database, language or extension. An index has none but its table's, and
    /// an expectation has its table's.
    pub fn owner(&self, id: ObjectId) -> ObjectId {
        match (self.object(id), self.rights(id)) {
            (Some(Object::Database(database)), _) => database.owner,
            (Some(Object::Expectation(expectation)), _) => self.owner(expectation.table),
            (_, Some(rights)) => rights.owner,
            (_, None) if id == PUBLIC => DATABASE_OWNER,
            (_, None) => SUPERUSER,
        }
    }

    /// As `relacl` and its kin show it: `None` for what the object's kind starts with.
    pub fn acl(&self, id: ObjectId) -> Option<Cow<'_, Acl>> {
        if let Some(rights) = self.rights(id) {
            return rights.acl.as_ref().map(Cow::Borrowed);
        }
        self.system_acl(id).map(Cow::Owned)
    }

    /// What an object that every database has starts with.
    pub fn system_acl(&self, id: ObjectId) -> Option<Acl> {
        let (object, owner) = (self.object(id)?, self.owner(id));
        let open = match object {
            Object::Schema(schema) if id == PUBLIC || is_system_schema(&schema.name) => Privileges::USAGE,
            Object::Relation(it) if is_system_schema(&it.table.schema) => match &*it.table.name {
                name if PRIVATE.contains(&name) => Privileges::NONE,
                _ if self.is_rejects(id) => Privileges::SELECT | Privileges::DELETE,
                _ => Privileges::SELECT,
            },
            Object::Database(_) if [super::TEMPLATE0, super::TEMPLATE1].contains(&id) => Privileges::CONNECT,
            _ => return None,
        };
        let mut acl = Acl(vec![Grant::plain(owner, owner, Securable::of(object)?.privileges())]);
        acl.merge(Grant::plain(EVERYONE, owner, open));
        Some(acl)
    }

    /// The grants that are in force.
    pub fn effective_acl(&self, id: ObjectId) -> Cow<'_, Acl> {
        let first = || self.securable(id).map(|kind| kind.first_acl(self.owner(id))).unwrap_or_default();
        self.acl(id).unwrap_or_else(|| Cow::Owned(first()))
    }

    pub fn column_acl(&self, table: ObjectId, position: usize) -> Option<&Acl> {
        self.rights(table)?.columns.get(&position)
    }

    pub fn securable(&self, id: ObjectId) -> Option<Securable> {
        let language = || LANGUAGES.iter().any(|(known, _)| *known == id).then_some(Securable::Language);
        self.object(id).map_or_else(language, Securable::of)
    }

    /// Whether a role has the rights of the object's owner.
    pub fn owns(&self, role: ObjectId, id: ObjectId) -> bool {
        self.acts_as(role, self.owner(id))
    }

    /// The privileges that a role has on an object or, with a position, on that column of it; and those of them that
    /// it may grant.
    pub fn held(&self, role: ObjectId, id: ObjectId, column: Option<usize>) -> (Privileges, Privileges) {
        if self.is_superuser(role) {
            return (Privileges::ALL, Privileges::ALL);
        }
        let roles = self.groups(role, true);
        let (mut held, mut options) = self.effective_acl(id).held(&roles);
        if let Some((own, own_options)) = column.and_then(|at| self.column_acl(id, at)).map(|acl| acl.held(&roles)) {
            (held, options) = (held | own, options | own_options);
        }
        let (reading, writing) = match self.securable(id) {
            Some(Securable::Schema) => (Privileges::USAGE, Privileges::USAGE),
            Some(Securable::Dataflow | Securable::Job | Securable::Model | Securable::Source | Securable::Sink) => {
                (Privileges::SELECT, Privileges::NONE)
            }
            Some(Securable::Table | Securable::Sequence) => {
                (Privileges::SELECT, Privileges::INSERT | Privileges::UPDATE | Privileges::DELETE)
            }
            _ => Default::default(),
        };
        for (group, implied) in [(READ_ALL_DATA, reading), (WRITE_ALL_DATA, writing)] {
            held |= if roles.contains(&group) { implied } else { Privileges::NONE };
        }
        (held, if roles.contains(&self.owner(id)) { Privileges::ALL } else { options })
    }

    /// Whether a role has any of these privileges on the object as a whole.
    pub fn allows(&self, role: ObjectId, id: ObjectId, any_of: Privileges) -> bool {
        self.held(role, id, None).0.intersects(any_of)
    }

    /// Likewise on a column, by a grant on it or on its table.
    pub fn allows_column(&self, role: ObjectId, table: ObjectId, position: usize, any_of: Privileges) -> bool {
        self.held(role, table, Some(position)).0.intersects(any_of)
    }

    pub fn allows_any_column(&self, role: ObjectId, table: ObjectId, any_of: Privileges) -> bool {
        let mut granted = self.rights(table).into_iter().flat_map(|rights| rights.columns.keys());
        self.allows(role, table, any_of) || granted.any(|at| self.allows_column(role, table, *at, any_of))
    }

    /// Whether `information_schema` lists an object for a role: it owns it, or has some privilege on it.
    pub fn concerns(&self, role: ObjectId, id: ObjectId) -> bool {
        self.owns(role, id) || self.allows_any_column(role, id, Privileges::ALL)
    }

    /// Whether a role may read a column in every row, and so may be told its values in other ways.
    pub fn may_see(&self, role: ObjectId, table: ObjectId, position: usize) -> bool {
        self.allows_column(role, table, position, Privileges::SELECT) && !self.is_subject_to_policies(role, table)
    }

    pub fn row_security(&self, table: ObjectId) -> RowSecurity {
        self.rights(table).map(|rights| rights.row_security).unwrap_or_default()
    }

    pub fn is_subject_to_policies(&self, role: ObjectId, table: ObjectId) -> bool {
        if self.is_superuser(role) {
            return false;
        }
        let RowSecurity { is_enabled, is_forced } = self.row_security(table);
        is_enabled && !self.attributes(role).bypasses_policies && (is_forced || !self.owns(role, table))
    }

    /// In order of id.
    pub fn policies(&self, table: ObjectId) -> impl Iterator<Item = &Arc<Policy>> {
        self.dependant_objects(table).filter_map(move |object| match object {
            Object::Access(Access::Policy(policy)) if policy.table == table => Some(policy),
            _ => None,
        })
    }

    /// In order of id.
    pub fn default_rights(&self) -> impl Iterator<Item = &DefaultRights> {
        self.listed.members(&Listed::DefaultRights).filter_map(|id| match self.object(id)? {
            Object::Access(Access::Defaults(defaults)) => Some(&**defaults),
            _ => None,
        })
    }

    /// This database's `sys.rejects`.
    pub fn rejects(&self) -> weir_types::Result<ObjectId> {
        self.database_entry(self.database)
            .map(|entry| entry.rejects)
            .ok_or_else(|| weir_types::Error::internal("no database"))
    }

    pub fn is_rejects(&self, table: ObjectId) -> bool {
        self.database_entry(self.database).is_some_and(|entry| entry.rejects == table)
    }
}
