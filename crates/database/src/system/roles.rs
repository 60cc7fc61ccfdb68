//! The catalogs of roles, policies and default privileges. None shows a password's verifier, even to a superuser.

use weir_plan::{ObjectId, Policy};
use weir_storage::Row;
use weir_types::{Privileges, Result, Value};

use super::definition::{Tree, Writer};
use super::dependencies::{CLASS, EXTENSION, LANGUAGE, NAMESPACE, POLICY, PROC, TYPE};
use super::{View, row, tables};
use crate::catalog::{Access, Attributes, Catalog, EVERYONE, Object, Role, SUPERUSER, Securable};
use crate::session::Session;

const MASK: &str = "********";
const ROLES: u32 = 1260;
const DATABASES: u32 = 1262;
const DEFAULT_RIGHTS: u32 = 826;

#[rustfmt::skip]
pub const OF_PG_CATALOG: &[View] = &[
    View {
        id: ROLES, name: "pg_authid", rows: pg_authid,
        columns: "oid oid, rolname name, rolsuper bool, rolinherit bool, rolcreaterole bool, rolcreatedb bool, \
            rolcanlogin bool, rolreplication bool, rolbypassrls bool, rolconnlimit int4, rolpassword text = NULL, \
            rolvaliduntil timestamptz",
    },
    View {
        id: 12000, name: "pg_roles", rows: pg_roles,
        columns: "rolname name, rolsuper bool, rolinherit bool, rolcreaterole bool, rolcreatedb bool, \
            rolcanlogin bool, rolreplication bool, rolconnlimit int4, rolpassword text, rolvaliduntil timestamptz, \
            rolbypassrls bool, rolconfig text[], oid oid",
    },
    View { id: 12005, name: "pg_shadow", rows: |session| Ok(users(session, true)), columns: USER_COLUMNS },
    View { id: 12014, name: "pg_user", rows: |session| Ok(users(session, false)), columns: USER_COLUMNS },
    View { id: 12010, name: "pg_group", rows: pg_group, columns: "groname name, grosysid oid, grolist oid[]" },
    View {
        id: 1261, name: "pg_auth_members", rows: pg_auth_members,
        columns: "roleid oid, member oid, grantor oid, admin_option bool",
    },
    View {
        id: DEFAULT_RIGHTS, name: "pg_default_acl", rows: pg_default_acl,
        columns: "oid oid, defaclrole oid, defaclnamespace oid, defaclobjtype char, defaclacl aclitem[]",
    },
    View {
        id: POLICY, name: "pg_policy", rows: pg_policy,
        columns: "oid oid, polname name, polrelid oid, polcmd char, polpermissive bool, polroles oid[], \
            polqual pg_node_tree, polwithcheck pg_node_tree",
    },
    View {
        id: 12018, name: "pg_policies", rows: pg_policies,
        columns: "schemaname name, tablename name, policyname name, permissive text, roles name[], cmd text, \
            qual text, with_check text",
    },
    View {
        id: 1214, name: "pg_shdepend", rows: pg_shdepend,
        columns: "dbid oid, classid oid, objid oid, objsubid int4, refclassid oid = 1260, refobjid oid, deptype char",
    },
];

const USER_COLUMNS: &str = "usename name, usesysid oid, usecreatedb bool, usesuper bool, userepl bool, \
    usebypassrls bool, passwd text, valuntil timestamptz, useconfig text[]";

/// The password is null, and not masked: pg_dumpall would write a mask into its dump as the password to set.
fn pg_authid(session: &mut Session) -> Result<Vec<Row>> {
    let rows = session.context.catalog.roles().map(|Role { id, name, attributes: it, .. }| {
        row! {
            id.0, &**name, it.is_superuser, it.inherits, it.creates_roles, it.creates_databases, it.logs_in,
            it.replicates, it.bypasses_policies, it.connection_limit, expiry(it),
        }
    });
    Ok(rows.collect())
}

fn pg_roles(session: &mut Session) -> Result<Vec<Row>> {
    let catalog = &session.context.catalog;
    let rows = catalog.roles().map(|Role { id, name, attributes: it, .. }| {
        row! {
            &**name, it.is_superuser, it.inherits, it.creates_roles, it.creates_databases, it.logs_in, it.replicates,
            it.connection_limit, MASK, expiry(it), it.bypasses_policies, settings(catalog, *id), id.0,
        }
    });
    Ok(rows.collect())
}

/// With `tells`, the password is null for a role that has none.
fn users(session: &Session, tells: bool) -> Vec<Row> {
    let catalog = &session.context.catalog;
    let row = |Role { id, name, verifier, attributes: it, .. }: &Role| {
        row! {
            &**name, id.0, it.creates_databases, it.is_superuser, it.replicates, it.bypasses_policies,
            (verifier.is_some() || !tells).then_some(MASK), expiry(it), settings(catalog, *id),
        }
    };
    catalog.roles().filter(|role| role.attributes.logs_in).map(row).collect()
}

fn pg_group(session: &mut Session) -> Result<Vec<Row>> {
    let catalog = &session.context.catalog;
    let rows = catalog.roles().filter(|role| !role.attributes.logs_in).map(|group| {
        let members = catalog.roles().filter(|role| role.memberships.iter().any(|it| it.role == group.id));
        row![&*group.name, group.id.0, Vec::from_iter(members.map(|member| Value::from(member.id.0)))]
    });
    Ok(rows.collect())
}

fn pg_auth_members(session: &mut Session) -> Result<Vec<Row>> {
    let rows =
        session.context.catalog.roles().flat_map(|member| {
            member.memberships.iter().map(|it| row![it.role.0, member.id.0, it.grantor.0, it.is_admin])
        });
    Ok(rows.collect())
}

fn pg_default_acl(session: &mut Session) -> Result<Vec<Row>> {
    let catalog = &session.context.catalog;
    let rows = catalog.default_rights().map(|it| {
        let kind = match it.kind {
            Securable::Table => "r",
            Securable::Sequence => "S",
            Securable::Function => "f",
            Securable::Type => "T",
            _ => "n",
        };
        row![it.id.0, it.role.0, it.schema.map_or(0, |schema| schema.0), kind, it.acl.value(catalog)]
    });
    Ok(rows.collect())
}

fn pg_policy(session: &mut Session) -> Result<Vec<Row>> {
    let catalog = &session.context.catalog;
    let rows = tables(catalog).flat_map(|table| catalog.policies(table.id)).map(|it| {
        let roles = Vec::from_iter(it.roles.iter().map(|role| Value::from(role.0)));
        let using = it.using.as_ref().map(|_| Tree::PolicyUsing(it.id));
        let check = it.check.as_ref().map(|_| Tree::PolicyCheck(it.id));
        row![it.id.0, &*it.name, it.table.0, command(it).0, it.is_permissive, roles, using, check]
    });
    Ok(rows.collect())
}

fn pg_policies(session: &mut Session) -> Result<Vec<Row>> {
    let (catalog, writer, mut rows) = (&session.context.catalog, Writer::of(session), Vec::new());
    for table in tables(catalog) {
        for it in catalog.policies(table.id) {
            let name = |role: &ObjectId| if *role == EVERYONE { "public" } else { catalog.role_name(*role) };
            let roles = std::collections::BTreeSet::from_iter(it.roles.iter().map(name));
            let roles = Vec::from_iter(roles.into_iter().map(Value::from));
            let kind = if it.is_permissive { "PERMISSIVE" } else { "RESTRICTIVE" };
            let [using, check] = [&it.using, &it.check].map(|condition| writer.condition(table, condition.as_ref()));
            rows.push(row![&*table.schema, &*table.name, &*it.name, kind, roles, command(it).1, using?, check?]);
        }
    }
    Ok(rows)
}

/// As in PostgreSQL, nothing is listed as needing a role that cannot be dropped.
fn pg_shdepend(session: &mut Session) -> Result<Vec<Row>> {
    let own = session.context.catalog.clone();
    let others = session.shared.homes.catalogs().into_iter().filter(|other| other.database != own.database);
    let mut rows = Vec::new();
    let owned = own.databases().filter(|entry| entry.owner != SUPERUSER);
    rows.extend(owned.map(|entry| row![0, DATABASES, entry.id.0, 0, entry.owner.0, "o"]));
    for catalog in others.chain([own.clone()]) {
        for role in catalog.roles().filter(|role| !role.is_required()).map(|role| role.id) {
            for object in
                catalog.dependant_objects(role).filter(|it| !it.is_global() || catalog.database == own.database)
            {
                let database = if object.is_global() { 0 } else { catalog.database.0 };
                let found = if let Object::Access(access) = object { uses(&catalog, access, role) } else { Vec::new() };
                rows.extend(
                    found.into_iter().map(|(class, id, at, kind)| row![database, class, id.0, at, role.0, kind]),
                );
            }
        }
    }
    Ok(rows)
}

/// How an object depends on a role: its catalog, its id, a column's number or 0, and the kind of dependency.
fn uses(catalog: &Catalog, access: &Access, role: ObjectId) -> Vec<(u32, ObjectId, i32, &'static str)> {
    let rights = match access {
        Access::Policy(policy) => return vec![(POLICY, policy.id, 0, "r")],
        Access::Defaults(it) => return vec![(DEFAULT_RIGHTS, it.id, 0, if it.role == role { "o" } else { "a" })],
        Access::Rights(rights) => rights,
    };
    let class = match catalog.securable(rights.subject) {
        Some(Securable::Table | Securable::Sequence) => CLASS,
        Some(Securable::Function) => PROC,
        Some(Securable::Type) => TYPE,
        Some(Securable::Schema) => NAMESPACE,
        Some(Securable::Database) => DATABASES,
        Some(Securable::Language) => LANGUAGE,
        Some(Securable::Dataflow) => super::dataflows::ID,
        Some(Securable::Job) => super::jobs::ID,
        Some(Securable::Model) => super::models::ID,
        Some(Securable::Secret) => super::federation::SECRETS,
        Some(Securable::Connection) => super::federation::CONNECTIONS,
        Some(Securable::Source) => super::federation::SOURCES,
        Some(Securable::Sink) => super::federation::SINKS,
        None => EXTENSION,
    };
    if rights.owner == role {
        return Vec::from_iter((class != DATABASES).then_some((class, rights.subject, 0, "o")));
    }
    let lists =
        rights.acl.iter().map(|acl| (0, acl)).chain(rights.columns.iter().map(|(at, acl)| (*at as i32 + 1, acl)));
    let named = lists.filter(|(_, acl)| acl.roles().any(|named| named == role));
    named.map(|(number, _)| (class, rights.subject, number, "a")).collect()
}

/// Its letter and its word.
fn command(policy: &Policy) -> (&'static str, &'static str) {
    match policy.command {
        None => ("*", "ALL"),
        Some(Privileges::SELECT) => ("r", "SELECT"),
        Some(Privileges::INSERT) => ("a", "INSERT"),
        Some(Privileges::UPDATE) => ("w", "UPDATE"),
        Some(_) => ("d", "DELETE"),
    }
}

fn expiry(attributes: &Attributes) -> Value {
    attributes.valid_until.map_or(Value::Null, Value::TimestampTz)
}

/// Those for every database.
fn settings(catalog: &Catalog, role: ObjectId) -> Value {
    let found = catalog.defaults().find(|it| (it.database, it.role) == (None, Some(role)));
    let text = |(name, value): &(String, String)| Value::from(format!("{name}={value}"));
    found.map(|defaults| Vec::from_iter(defaults.values.iter().map(text))).into()
}
