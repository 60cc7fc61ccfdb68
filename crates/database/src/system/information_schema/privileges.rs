//! The standard's views of roles and grants. A grant is shown to its grantor and its grantee. One to `PUBLIC` is shown
//! to all too, except in the views whose names start with `role_`.

use weir_plan::ObjectId;
use weir_storage::Row;
use weir_types::{Privileges, Result};

use super::{View, row, specific_name, yes_or_no};
use crate::catalog::role::DATABASE_OWNER;
use crate::catalog::{Acl, EVERYONE, Object};
use crate::session::Session;

macro_rules! pair {
    ($id:literal, $all:literal, $own:literal, $rows:ident, $columns:literal, $last:literal) => {{
        let columns =
            concat!("grantor, grantee, ", $columns, ", privilege_type character_data, is_grantable yes_or_no", $last);
        [
            View { id: $id, name: $all, rows: |session| Ok($rows(session, true)), columns },
            View { id: $id + 1, name: $own, rows: |session| Ok($rows(session, false)), columns },
        ]
    }};
}

pub const TABLES: &[View] =
    &pair!(13300, "table_privileges", "role_table_grants", tables, "table_*", ", with_hierarchy yes_or_no");
pub const COLUMNS: &[View] =
    &pair!(13302, "column_privileges", "role_column_grants", columns, "table_*, column_name", "");
pub const ROUTINES: &[View] =
    &pair!(13304, "routine_privileges", "role_routine_grants", routines, "specific_*, routine_*", "");
pub const TYPES: &[View] = &pair!(13306, "udt_privileges", "role_udt_grants", types, "udt_*", "");
pub const USAGE: &[View] =
    &pair!(13308, "usage_privileges", "role_usage_grants", usage, "object_*, object_type character_data", "");

#[rustfmt::skip]
pub const ROLES: &[View] = &[
    View { id: 13310, name: "enabled_roles", rows: enabled_roles, columns: "role_name" },
    View {
        id: 13311, name: "applicable_roles", rows: |session| Ok(memberships(session, false)),
        columns: "grantee, role_name, is_grantable yes_or_no",
    },
    View {
        id: 13312, name: "administrable_role_authorizations", rows: |session| Ok(memberships(session, true)),
        columns: "grantee, role_name, is_grantable yes_or_no",
    },
];

/// One privilege of one grant.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Shown<'a> {
    grantor: &'a str,
    grantee: &'a str,
    privilege: &'static str,
    is_grantable: &'static str,
}

fn tables(session: &Session, with_public: bool) -> Vec<Row> {
    let is_listed = |object: &Object| matches!(object, Object::Relation(it) if is_table(it));
    grants(session, with_public, Privileges::OF_TABLE, is_listed, |_, schema, name, it| {
        row![it.grantor, it.grantee, schema, name, it.privilege, it.is_grantable, yes_or_no(it.privilege == "SELECT")]
    })
}

fn columns(session: &Session, with_public: bool) -> Vec<Row> {
    let (catalog, mut rows) = (&session.context.catalog, Vec::new());
    for table in catalog.relations().into_iter().filter(|it| is_table(it)).map(|relation| &relation.table) {
        let list = |acl: &Acl| shown(session, table.id, acl, with_public, Privileges::OF_COLUMN);
        let common = list(&catalog.effective_acl(table.id));
        for (position, column) in table.visible_columns() {
            let own = catalog.column_acl(table.id, position).map(list).unwrap_or_default();
            let all: std::collections::BTreeSet<_> = common.iter().copied().chain(own).collect();
            rows.extend(all.into_iter().map(|it| {
                row![it.grantor, it.grantee, &*table.schema, &*table.name, &*column.name, it.privilege, it.is_grantable]
            }));
        }
    }
    rows
}

fn routines(session: &Session, with_public: bool) -> Vec<Row> {
    let is_listed = |object: &Object| matches!(object, Object::Function(_));
    grants(session, with_public, Privileges::EXECUTE, is_listed, |object, schema, name, it| {
        let specific = specific_name(name, object.id().0);
        row![it.grantor, it.grantee, schema, specific, schema, name, it.privilege, it.is_grantable]
    })
}

fn types(session: &Session, with_public: bool) -> Vec<Row> {
    let is_listed = |object: &Object| matches!(object, Object::Type(it) if it.domain.is_none() && it.ty.is_record());
    grants(session, with_public, Privileges::USAGE, is_listed, |_, schema, name, it| {
        row![it.grantor, it.grantee, schema, name, "TYPE USAGE", it.is_grantable]
    })
}

fn usage(session: &Session, with_public: bool) -> Vec<Row> {
    let kind = |object: &Object| match object {
        Object::Type(defined) => defined.domain.as_ref().map(|_| "DOMAIN"),
        Object::Relation(relation) => relation.sequence.map(|_| "SEQUENCE"),
        _ => None,
    };
    grants(
        session,
        with_public,
        Privileges::USAGE,
        |object| kind(object).is_some(),
        |object, schema, name, it| {
            row![it.grantor, it.grantee, schema, name, kind(object), it.privilege, it.is_grantable]
        },
    )
}

fn enabled_roles(session: &mut Session) -> Result<Vec<Row>> {
    let roles = session.context.catalog.roles().filter(|role| session.context.acts_as(role.id));
    Ok(roles.map(|role| row![&*role.name]).collect())
}

fn memberships(session: &Session, admin_only: bool) -> Vec<Row> {
    let (catalog, mut rows) = (&session.context.catalog, Vec::new());
    for member in catalog.roles().filter(|role| session.context.acts_as(role.id)) {
        let implied = (catalog.owner(catalog.database) == member.id).then_some((DATABASE_OWNER, false));
        let all = member.memberships.iter().map(|it| (it.role, it.is_admin)).chain(implied);
        let listed = all.filter(|(_, is_admin)| *is_admin || !admin_only);
        rows.extend(listed.map(|(role, is_admin)| row![&*member.name, catalog.role_name(role), yes_or_no(is_admin)]));
    }
    rows
}

/// A row for each privilege that is granted on each object of a kind. `row` is given its schema and its name too.
fn grants(
    session: &Session,
    with_public: bool,
    privileges: Privileges,
    is_listed: impl Fn(&Object) -> bool,
    row: impl Fn(&Object, &str, &str, Shown<'_>) -> Row,
) -> Vec<Row> {
    let (catalog, mut rows) = (&session.context.catalog, Vec::new());
    for object in catalog.objects().into_iter().filter(|object| is_listed(object)) {
        let Some((schema, name)) = object.schema_and_name() else { continue };
        let all = shown(session, object.id(), &catalog.effective_acl(object.id()), with_public, privileges);
        rows.extend(all.into_iter().map(|it| row(object, schema, name, it)));
    }
    rows
}

fn shown<'a>(
    session: &'a Session,
    id: ObjectId,
    acl: &Acl,
    with_public: bool,
    privileges: Privileges,
) -> Vec<Shown<'a>> {
    let (context, catalog, mut all) = (&session.context, &session.context.catalog, Vec::new());
    for grant in &acl.0 {
        let is_public = grant.grantee == EVERYONE;
        if context.acts_as(grant.grantor) || if is_public { with_public } else { context.acts_as(grant.grantee) } {
            all.extend((grant.privileges & privileges).each().map(|(one, privilege)| Shown {
                grantor: catalog.role_name(grant.grantor),
                grantee: if is_public { "PUBLIC" } else { catalog.role_name(grant.grantee) },
                privilege,
                is_grantable: yes_or_no(grant.options.contains(one) || catalog.owns(grant.grantee, id)),
            }));
        }
    }
    all
}

fn is_table(relation: &crate::catalog::Relation) -> bool {
    relation.sequence.is_none() && !matches!(relation.table.kind, weir_plan::TableKind::Materialized { .. })
}
