//! Roles, and who is a member of which.

use weir_plan::ObjectId;
use weir_types::{Result, Timestamp, error};

use super::{Catalog, Listed, Object, SUPERUSER};

/// Stands for `PUBLIC` in a grant or a policy.
pub const EVERYONE: ObjectId = ObjectId(0);

/// The predefined roles, under PostgreSQL's ids.
pub const DATABASE_OWNER: ObjectId = ObjectId(6171);
pub const READ_ALL_DATA: ObjectId = ObjectId(6181);
pub const WRITE_ALL_DATA: ObjectId = ObjectId(6182);
pub const READ_ALL_STATS: ObjectId = ObjectId(3375);
pub const READ_SERVER_FILES: ObjectId = ObjectId(4569);
pub const WRITE_SERVER_FILES: ObjectId = ObjectId(4570);
pub const SIGNAL_BACKEND: ObjectId = ObjectId(4200);
pub const CHECKPOINT: ObjectId = ObjectId(4544);
const MONITOR: ObjectId = ObjectId(3373);
const READ_ALL_SETTINGS: ObjectId = ObjectId(3374);
const STAT_SCAN_TABLES: ObjectId = ObjectId(3377);

const PREDEFINED: [(ObjectId, &str, &[ObjectId]); 12] = [
    (DATABASE_OWNER, "pg_database_owner", &[]),
    (READ_ALL_DATA, "pg_read_all_data", &[]),
    (WRITE_ALL_DATA, "pg_write_all_data", &[]),
    (MONITOR, "pg_monitor", &[READ_ALL_SETTINGS, READ_ALL_STATS, STAT_SCAN_TABLES]),
    (READ_ALL_SETTINGS, "pg_read_all_settings", &[]),
    (READ_ALL_STATS, "pg_read_all_stats", &[]),
    (STAT_SCAN_TABLES, "pg_stat_scan_tables", &[]),
    (READ_SERVER_FILES, "pg_read_server_files", &[]),
    (WRITE_SERVER_FILES, "pg_write_server_files", &[]),
    (ObjectId(4571), "pg_execute_server_program", &[]),
    (SIGNAL_BACKEND, "pg_signal_backend", &[]),
    (CHECKPOINT, "pg_checkpoint", &[]),
];

#[derive(Clone)]
pub struct Role {
    pub id: ObjectId,
    pub name: String,
    /// What a password is checked against. No view shows it.
    pub verifier: Option<String>,
    pub attributes: Attributes,
    /// The roles that it is a member of.
    pub memberships: Vec<Membership>,
}

#[derive(Clone, Copy)]
pub struct Attributes {
    pub is_superuser: bool,
    /// Whether it has the rights of the roles that it is a member of, without `SET ROLE`.
    pub inherits: bool,
    pub creates_roles: bool,
    pub creates_databases: bool,
    pub logs_in: bool,
    pub replicates: bool,
    pub bypasses_policies: bool,
    /// Negative for none.
    pub connection_limit: i32,
    /// When its password expires.
    pub valid_until: Option<Timestamp>,
}

#[derive(Clone, Copy)]
pub struct Membership {
    pub role: ObjectId,
    pub grantor: ObjectId,
    pub is_admin: bool,
}

impl Role {
    pub fn new(id: ObjectId, name: &str) -> Role {
        let attributes = Attributes::all(id == SUPERUSER);
        Role { id, name: name.to_owned(), verifier: None, attributes, memberships: Vec::new() }
    }

    /// They are stored only once they have been changed.
    pub fn predefined() -> impl Iterator<Item = Role> {
        PREDEFINED.into_iter().map(|(id, name, groups)| {
            let membership = |role: &ObjectId| Membership { role: *role, grantor: SUPERUSER, is_admin: false };
            Role { memberships: groups.iter().map(membership).collect(), ..Role::new(id, name) }
        })
    }

    /// Whether it is there from the start, and so cannot go.
    pub fn is_required(&self) -> bool {
        self.id == SUPERUSER || PREDEFINED.iter().any(|(id, ..)| *id == self.id)
    }
}

impl Attributes {
    fn all(on: bool) -> Attributes {
        Attributes {
            is_superuser: on,
            inherits: true,
            creates_roles: on,
            creates_databases: on,
            logs_in: on,
            replicates: on,
            bypasses_policies: on,
            connection_limit: -1,
            valid_until: None,
        }
    }
}

impl Catalog {
    pub fn role(&self, name: &str) -> Option<&Role> {
        self.role_by_id(*self.roles.get(&name.to_owned())?)
    }

    pub fn require_role(&self, name: &str) -> Result<&Role> {
        self.role(name).ok_or_else(|| error!(UNDEFINED_OBJECT, "role \"{name}\" does not exist"))
    }

    pub fn role_by_id(&self, id: ObjectId) -> Option<&Role> {
        if let Object::Role(role) = self.object(id)? { Some(role) } else { None }
    }

    /// In order of id.
    pub fn roles(&self) -> impl Iterator<Item = &Role> {
        self.listed.members(&Listed::Roles).filter_map(|id| self.role_by_id(id))
    }

    /// Empty for [`EVERYONE`], and for a role that has been dropped.
    pub fn role_name(&self, id: ObjectId) -> &str {
        self.role_by_id(id).map_or("", |role| &role.name)
    }

    /// A role that has been dropped has none.
    pub fn attributes(&self, role: ObjectId) -> Attributes {
        self.role_by_id(role).map_or(Attributes::all(false), |role| role.attributes)
    }

    /// The first superuser stays one, so the usual case needs no lookup.
    pub fn is_superuser(&self, role: ObjectId) -> bool {
        role == SUPERUSER || self.attributes(role).is_superuser
    }

    /// Whether a role has all the rights of another: it is that role, inherits from it, or is a superuser.
    pub fn acts_as(&self, role: ObjectId, other: ObjectId) -> bool {
        role == other || self.is_superuser(role) || self.groups(role, true).contains(&other)
    }

    /// Whether a role may `SET ROLE` to another.
    pub fn is_member(&self, role: ObjectId, other: ObjectId) -> bool {
        role == other || self.is_superuser(role) || self.groups(role, false).contains(&other)
    }

    /// Whether a role may grant membership of another.
    pub fn is_admin(&self, role: ObjectId, other: ObjectId) -> bool {
        let groups = self.groups(role, false).into_iter().filter_map(|group| self.role_by_id(group));
        self.is_superuser(role) || groups.flat_map(|group| &group.memberships).any(|it| it.role == other && it.is_admin)
    }

    /// The role and all that it is a member of, the nearest first. With `inherited`, only those whose rights it has.
    pub fn groups(&self, role: ObjectId, inherited: bool) -> Vec<ObjectId> {
        let database_owner = self.database_entry(self.database).map(|entry| entry.owner);
        let (mut found, mut seen, mut next) = (vec![role], hashbrown::HashSet::<_>::from([role]), 0);
        while let Some(&id) = found.get(next) {
            let member = self.role_by_id(id).filter(|member| member.attributes.inherits || !inherited);
            let direct = member.into_iter().flat_map(|member| &member.memberships).map(|it| it.role);
            let implied = (database_owner == Some(id)).then_some(DATABASE_OWNER);
            found.extend(direct.chain(implied).filter(|group| seen.insert(*group)));
            next += 1;
        }
        found
    }
}
