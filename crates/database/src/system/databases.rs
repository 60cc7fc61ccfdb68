//! The views of databases, of what they share, and of extensions.

use weir_storage::Row;
use weir_types::{Result, Value};

use super::{View, row};
use crate::catalog::{DatabaseEntry, Extension, Object};
use crate::extensions::{self, AVAILABLE, Available, BUILT_IN};
use crate::session::Session;

#[rustfmt::skip]
pub const OF_PG_CATALOG: &[View] = &[
    View {
        id: 1262, name: "pg_database", rows: databases,
        columns: "oid oid, datname name, datdba oid, encoding int4 = 6, datlocprovider char = c, datistemplate bool,
            datallowconn bool, datconnlimit int4, datfrozenxid xid = 0, datminmxid xid = 0, dattablespace oid = 1663,
            datcollate text = C, datctype text = C.UTF-8, daticulocale text = NULL, datcollversion text = NULL,
            datacl aclitem[]",
    },
    View {
        id: 2964, name: "pg_db_role_setting", rows: defaults,
        columns: "setdatabase oid, setrole oid, setconfig text[]",
    },
    View { id: 2396, name: "pg_shdescription", rows: descriptions, columns: "objoid oid, classoid oid, description text" },
    View {
        id: 3079, name: "pg_extension", rows: installed,
        columns: "oid oid, extname name, extowner oid, extnamespace oid, extrelocatable bool, extversion text,
            extconfig oid[] = NULL, extcondition text[] = NULL",
    },
    View {
        id: 12081, name: "pg_available_extensions", rows: available,
        columns: "name name, default_version text, installed_version text, comment text",
    },
    View {
        id: 12085, name: "pg_available_extension_versions", rows: versions,
        columns: "name name, version text, installed bool, superuser bool = t, trusted bool = t, relocatable bool,
            schema name, requires name[] = NULL, comment text",
    },
];

pub fn built_in_extensions() -> [Object; 2] {
    BUILT_IN.map(|(id, name, schema)| Object::Extension(Extension { id, schema: schema.into(), name: name.into() }))
}

fn databases(session: &mut Session) -> Result<Vec<Row>> {
    let row =
        |DatabaseEntry { id, name, owner, is_template, allows_connections, connection_limit, .. }: &DatabaseEntry| {
            row![
                id.0,
                &**name,
                owner.0,
                *is_template,
                *allows_connections,
                *connection_limit,
                super::rights::acl(&session.context.catalog, *id)
            ]
        };
    Ok(session.context.catalog.databases().map(row).collect())
}

fn defaults(session: &mut Session) -> Result<Vec<Row>> {
    let rows = session.context.catalog.defaults().map(|defaults| {
        let values: Vec<_> =
            defaults.values.iter().map(|(name, value)| Value::from(format!("{name}={value}"))).collect();
        row![defaults.database.map_or(0, |id| id.0), defaults.role.map_or(0, |id| id.0), values]
    });
    Ok(rows.collect())
}

fn descriptions(session: &mut Session) -> Result<Vec<Row>> {
    let catalog = &session.context.catalog;
    let rows = catalog.objects().into_iter().filter(|object| object.is_global()).filter_map(|object| {
        let Object::Comment(comment) = object else { return None };
        Some(row![comment.subject.0, catalog.holder("pg_catalog", &comment.catalog)?.table.id.0, &*comment.text])
    });
    Ok(rows.collect())
}

fn installed(session: &mut Session) -> Result<Vec<Row>> {
    let catalog = &session.context.catalog;
    let rows = catalog.extensions().map(|Extension { id, schema, name }| {
        let (schema, version) = (catalog.schema(schema).map(|id| id.0), extensions::find(name).map(|it| it.version));
        row![id.0, &**name, session.context.catalog.owner(*id).0, schema, !extensions::is_built_in(*id), version]
    });
    Ok(rows.collect())
}

fn available(session: &mut Session) -> Result<Vec<Row>> {
    let rows = AVAILABLE.iter().map(|Available { name, version, about, .. }| {
        row![*name, *version, session.context.catalog.extension(name).map(|_| *version), *about]
    });
    Ok(rows.collect())
}

fn versions(session: &mut Session) -> Result<Vec<Row>> {
    let rows = AVAILABLE.iter().map(|Available { name, version, about, .. }| {
        let installed = session.context.catalog.extension(name);
        let fixed = installed.filter(|it| extensions::is_built_in(it.id)).map(|it| &*it.schema);
        row![*name, *version, installed.is_some(), fixed.is_none(), fixed, *about]
    });
    Ok(rows.collect())
}
