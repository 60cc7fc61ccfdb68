//! The stored forms of roles, rights and policies. A set of privileges is stored as its bits.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use weir_plan::{ObjectId, Policy};
use weir_types::{Privileges, Timestamp};

use super::relation::StoredDefinition;
use crate::catalog::{
    Access, Acl, Attributes, DefaultRights, Grant, Membership, Reach, Rights, Role, RowSecurity, Securable,
};

#[derive(Serialize, Deserialize)]
pub struct StoredRole {
    name: String,
    verifier: Option<String>,
    /// Absent from the first superuser of a store from before there were others.
    #[serde(default)]
    attributes: Option<StoredAttributes>,
    /// The role, the grantor and the admin option.
    #[serde(default)]
    memberships: Vec<(u32, u32, bool)>,
}

#[derive(Serialize, Deserialize)]
struct StoredAttributes {
    superuser: bool,
    inherit: bool,
    create_role: bool,
    create_db: bool,
    login: bool,
    replication: bool,
    bypass_rls: bool,
    connection_limit: i32,
    valid_until: Option<i64>,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "access", rename_all = "snake_case")]
pub enum StoredAccess {
    Rights {
        subject: u32,
        #[serde(with = "StoredReach")]
        reach: Reach,
        owner: u32,
        acl: Option<StoredAcl>,
        columns: Vec<(usize, StoredAcl)>,
        row_security: bool,
        forced: bool,
    },
    Defaults {
        role: u32,
        schema: Option<u32>,
        #[serde(with = "StoredSecurable")]
        kind: Securable,
        acl: StoredAcl,
    },
    Policy {
        table: u32,
        name: String,
        permissive: bool,
        command: Option<u16>,
        roles: Vec<u32>,
        using: Option<Box<StoredDefinition>>,
        check: Option<Box<StoredDefinition>>,
    },
}

/// The grantee, the grantor, the privileges and the options.
type StoredAcl = Vec<(u32, u32, u16, u16)>;

#[derive(Serialize, Deserialize)]
#[serde(remote = "Reach", rename_all = "snake_case")]
enum StoredReach {
    Connection,
    Database,
    Server,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Securable", rename_all = "snake_case")]
enum StoredSecurable {
    Table,
    Sequence,
    Function,
    Type,
    Schema,
    Database,
    Language,
    Dataflow,
    Job,
    Secret,
    Connection,
    Source,
    Sink,
    Model,
}

impl StoredRole {
    pub fn new(Role { name, verifier, attributes, memberships, .. }: Role) -> StoredRole {
        let attributes = Some(StoredAttributes {
            superuser: attributes.is_superuser,
            inherit: attributes.inherits,
            create_role: attributes.creates_roles,
            create_db: attributes.creates_databases,
            login: attributes.logs_in,
            replication: attributes.replicates,
            bypass_rls: attributes.bypasses_policies,
            connection_limit: attributes.connection_limit,
            valid_until: attributes.valid_until.map(|at| at.0),
        });
        let memberships = memberships.iter().map(|it| (it.role.0, it.grantor.0, it.is_admin)).collect();
        StoredRole { name, verifier, attributes, memberships }
    }

    pub fn load(self, id: ObjectId) -> Role {
        let mut role = Role { verifier: self.verifier, ..Role::new(id, &self.name) };
        if let Some(stored) = self.attributes {
            role.attributes = Attributes {
                is_superuser: stored.superuser,
                inherits: stored.inherit,
                creates_roles: stored.create_role,
                creates_databases: stored.create_db,
                logs_in: stored.login,
                replicates: stored.replication,
                bypasses_policies: stored.bypass_rls,
                connection_limit: stored.connection_limit,
                valid_until: stored.valid_until.map(Timestamp),
            };
        }
        for (group, grantor, is_admin) in self.memberships {
            role.memberships.push(Membership { role: ObjectId(group), grantor: ObjectId(grantor), is_admin });
        }
        role
    }
}

impl StoredAccess {
    pub fn new(access: Access) -> StoredAccess {
        match access {
            Access::Rights(rights) => StoredAccess::Rights {
                subject: rights.subject.0,
                reach: rights.reach,
                owner: rights.owner.0,
                acl: rights.acl.as_ref().map(store),
                columns: rights.columns.iter().map(|(position, acl)| (*position, store(acl))).collect(),
                row_security: rights.row_security.is_enabled,
                forced: rights.row_security.is_forced,
            },
            Access::Defaults(it) => {
                let (role, schema) = (it.role.0, it.schema.map(|schema| schema.0));
                StoredAccess::Defaults { role, schema, kind: it.kind, acl: store(&it.acl) }
            }
            Access::Policy(policy) => {
                let Policy { table, name, is_permissive, command, roles, using, check, .. } =
                    Arc::unwrap_or_clone(policy);
                let [using, check] = [using, check].map(|it| it.map(|definition| Box::new(definition.into())));
                let (command, roles) = (command.map(Privileges::bits), roles.iter().map(|role| role.0).collect());
                StoredAccess::Policy { table: table.0, name, permissive: is_permissive, command, roles, using, check }
            }
        }
    }

    pub fn load(self, id: ObjectId) -> Access {
        match self {
            StoredAccess::Rights { subject, reach, owner, acl, columns, row_security, forced } => {
                let (subject, owner, acl) = (ObjectId(subject), ObjectId(owner), acl.map(load));
                let columns = columns.into_iter().map(|(position, acl)| (position, load(acl))).collect();
                let row_security = RowSecurity { is_enabled: row_security, is_forced: forced };
                Access::Rights(Arc::new(Rights { id, subject, reach, owner, acl, columns, row_security }))
            }
            StoredAccess::Defaults { role, schema, kind, acl } => {
                let (role, schema) = (ObjectId(role), schema.map(ObjectId));
                Access::Defaults(Arc::new(DefaultRights { id, role, schema, kind, acl: load(acl) }))
            }
            StoredAccess::Policy { table, name, permissive: is_permissive, command, roles, using, check } => {
                let [using, check] = [using, check].map(|it| it.map(|definition| (*definition).into()));
                let (command, roles) = (command.map(Privileges::from_bits), roles.into_iter().map(ObjectId).collect());
                let table = ObjectId(table);
                Access::Policy(Arc::new(Policy { id, table, name, is_permissive, command, roles, using, check }))
            }
        }
    }
}

fn store(acl: &Acl) -> StoredAcl {
    acl.0.iter().map(|it| (it.grantee.0, it.grantor.0, it.privileges.bits(), it.options.bits())).collect()
}

fn load(stored: StoredAcl) -> Acl {
    let grant = |(grantee, grantor, privileges, options)| Grant {
        grantee: ObjectId(grantee),
        grantor: ObjectId(grantor),
        privileges: Privileges::from_bits(privileges),
        options: Privileges::from_bits(options),
    };
    Acl(stored.into_iter().map(grant).collect())
}
