//! `pg_class` and the other catalogs of schemas and relations. A stream shows as a table, and a live view as a view.

use hashbrown::HashSet;
use weir_plan::{Index, ObjectId, Table, TableKind, is_temporary};
use weir_storage::{Row, TableId};
use weir_types::{Result, Value};

use super::declaration::is_catalog_table;
use super::dependencies::{CLASS, NAMESPACE};
use super::operators::HEAP;
use super::{View, composites, list, rights, row, schema_oid, tables};
use crate::catalog::{Catalog, Relation};
use crate::session::Session;

/// PostgreSQL counts sizes in pages of this many bytes.
const PAGE_BYTES: u64 = 8192;
const GLOBAL_TABLESPACE: u32 = 1664;
/// The catalogs that have the same rows in every database.
const SHARED: [u32; 11] = [1213, 1214, 1260, 1261, 1262, 2396, 2964, 3592, 6000, 6100, 6243];

#[rustfmt::skip]
pub const OF_PG_CATALOG: &[View] = &[
    View {
        id: 2615, name: "pg_namespace", rows: namespaces,
        columns: "oid oid, nspname name, nspowner oid, nspacl aclitem[]",
    },
    View {
        id: 1259, name: "pg_class", rows: classes,
        columns: "oid oid, relname name, relnamespace oid, reltype oid, reloftype oid, relowner oid, relam oid, \
            relfilenode oid, reltablespace oid, relpages int4, reltuples float4, relallvisible int4 = 0, \
            reltoastrelid oid = 0, relhasindex bool, relisshared bool, relpersistence char, relkind char, \
            relnatts int2, relchecks int2, relhasrules bool, relhastriggers bool, relhassubclass bool = f, \
            relrowsecurity bool, relforcerowsecurity bool, relispopulated bool, relreplident char, \
            relispartition bool = f, relrewrite oid = 0, relfrozenxid xid = 0, relminmxid xid = 0, relacl aclitem[], \
            reloptions text[], relpartbound pg_node_tree = NULL",
    },
    View {
        id: 12033, name: "pg_tables", rows: pg_tables,
        columns: "schemaname name, tablename name, tableowner name, tablespace name, hasindexes bool, \
            hasrules bool = f, hastriggers bool, rowsecurity bool",
    },
    View {
        id: 3394, name: "pg_init_privs", rows: first_privileges,
        columns: "objoid oid, classoid oid, objsubid int4 = 0, privtype char = i, initprivs aclitem[]",
    },
    View {
        id: 1213, name: "pg_tablespace", rows: |_| Ok(vec![row![1663, "pg_default"], row![1664, "pg_global"]]),
        columns: "oid oid, spcname name, spcowner oid = 10, spcacl aclitem[] = NULL, spcoptions text[] = NULL",
    },
];

/// A row of `pg_class`.
#[derive(Default)]
struct Class<'a> {
    id: u32,
    name: &'a str,
    schema: u32,
    row_type: u32,
    of_type: u32,
    owner: u32,
    method: u32,
    bytes: u64,
    rows: Option<u64>,
    has_index: bool,
    persistence: &'a str,
    kind: &'a str,
    width: usize,
    checks: usize,
    has_rules: bool,
    has_triggers: bool,
    row_security: (bool, bool),
    is_unpopulated: bool,
    replica_identity: Option<&'a str>,
    acl: Value,
    options: &'a [(String, String)],
}

/// As in `pg_class.relkind`.
pub fn kind_of(relation: &Relation) -> &'static str {
    match relation.table.kind {
        _ if relation.sequence.is_some() => "S",
        TableKind::Table { .. } | TableKind::Stream { .. } | TableKind::Matcher(_) => "r",
        TableKind::System if is_catalog_table(&relation.table) => "r",
        TableKind::LiveView(_) | TableKind::View { .. } | TableKind::System => "v",
        TableKind::Remote(_) => "f",
        TableKind::Materialized { .. } => "m",
    }
}

fn namespaces(session: &mut Session) -> Result<Vec<Row>> {
    let catalog = &session.context.catalog;
    let rows = catalog.schemas().into_iter().map(|schema| {
        row![schema.id.0, &*schema.name, rights::owner(catalog, schema.id), rights::acl(catalog, schema.id)]
    });
    Ok(rows.collect())
}

/// pg_dump writes a system object's grants only where they differ from these.
fn first_privileges(session: &mut Session) -> Result<Vec<Row>> {
    let catalog = &session.context.catalog;
    let schemas = catalog.schemas().into_iter().map(|schema| (schema.id, NAMESPACE));
    let objects = schemas.chain(tables(catalog).map(|table| (table.id, CLASS)));
    Ok(objects.filter_map(|(id, class)| Some(row![id.0, class, catalog.system_acl(id)?.value(catalog)])).collect())
}

fn classes(session: &mut Session) -> Result<Vec<Row>> {
    let catalog = &session.context.catalog;
    let (mut rows, triggered) = (Vec::new(), triggered(catalog));
    for relation in catalog.relations() {
        let table = &*relation.table;
        let stored = session.shared.store.table(TableId(table.id.0));
        let mut class = Class::of(relation, catalog);
        class.has_triggers = triggered.contains(&table.id);
        if let Some(stored) = stored.as_ref().filter(|_| class.method != 0) {
            (class.bytes, class.rows) = (stored.statistics().memory_bytes, Some(stored.rows()));
        }
        rows.push(class.row());
        rows.extend(table.indexes.iter().map(|index| {
            let bytes = stored.as_ref().map_or(0, |stored| stored.index_bytes(weir_storage::IndexId(index.id.0)));
            Class { bytes, ..class.of_index(index) }.row()
        }));
    }
    for (defined, fields) in composites(catalog) {
        let (id, name, schema) = (defined.label.oid, &*defined.label.name, schema_oid(catalog, &defined.label.schema));
        let (owner, width) = (rights::owner(catalog, defined.id()), fields.len());
        let class = Class { id, name, schema, row_type: id, owner, width, ..Class::default() };
        rows.push(Class { kind: "c", persistence: "p", ..class }.row());
    }
    Ok(rows)
}

fn pg_tables(session: &mut Session) -> Result<Vec<Row>> {
    let catalog = &session.context.catalog;
    let triggered = triggered(catalog);
    let rows = catalog.relations().into_iter().filter(|relation| kind_of(relation) == "r").map(|relation| {
        let (table, class) = (&relation.table, Class::of(relation, catalog));
        let (owner, space) = (rights::owner_name(catalog, table.id), SHARED.contains(&class.id).then_some("pg_global"));
        let has_triggers = triggered.contains(&table.id);
        row![&*table.schema, class.name, owner, space, class.has_index, has_triggers, class.row_security.0]
    });
    Ok(rows.collect())
}

/// PostgreSQL keeps foreign keys with triggers, and psql looks for keys only where there are some.
fn triggered(catalog: &Catalog) -> HashSet<ObjectId> {
    let ends = |table: &Table| Vec::from_iter(table.foreign_keys.iter().flat_map(|key| [table.id, key.parent]));
    tables(catalog).flat_map(ends).chain(super::triggers::all(catalog).map(|(table, _)| table.id)).collect()
}

impl<'a> Class<'a> {
    fn of(relation: &'a Relation, catalog: &Catalog) -> Class<'a> {
        let (table, kind) = (&*relation.table, kind_of(relation));
        let is_unlogged = relation.sequence.is_some_and(|sequence| sequence.unlogged) || table.is_unlogged();
        let persistence = if is_unlogged { "u" } else { "p" };
        let holds_rows = matches!(kind, "r" | "m");
        Class {
            id: table.id.0,
            name: &table.name,
            schema: schema_oid(catalog, &table.schema),
            row_type: if kind == "S" { 0 } else { table.id.0 },
            of_type: relation.of_type.map_or(0, |id| id.0),
            owner: rights::owner(catalog, table.id),
            method: if holds_rows { HEAP } else { 0 },
            rows: (kind == "S").then_some(1),
            // pg_dump would try to index a live view as the plain view that it takes it for.
            has_index: holds_rows && !table.indexes.is_empty(),
            persistence: if is_temporary(&table.schema) { "t" } else { persistence },
            kind,
            width: table.width(),
            checks: table.checks.len(),
            has_rules: table.definition().is_some(),
            is_unpopulated: matches!(table.kind, TableKind::Materialized { populated: false, .. }),
            replica_identity: (holds_rows && table.kind != TableKind::System)
                .then_some(relation.replica_identity.letter()),
            acl: rights::acl(catalog, table.id),
            row_security: (catalog.row_security(table.id).is_enabled, catalog.row_security(table.id).is_forced),
            // PostgreSQL would refuse a stream's own options.
            options: if table.is_stream() { &[] } else { &relation.options },
            ..Class::default()
        }
    }

    fn of_index(&self, index: &'a Index) -> Class<'a> {
        let Class { schema, owner, rows, persistence, .. } = *self;
        let (id, name, width) = (index.id.0, &*index.name, index.keys.len() + index.include.len());
        let (method, options) = (index.traits.method.oid(), &index.traits.options[..]);
        Class { id, name, schema, owner, method, options, rows, persistence, kind: "i", width, ..Class::default() }
    }

    fn row(&self) -> Row {
        let is_shared = SHARED.contains(&self.id);
        let file = if matches!(self.kind, "v" | "c") { 0 } else { self.id };
        // Those that start with `toast.` are of another relation.
        let options = list(
            self.options.iter().filter(|(name, _)| !name.contains('.')).map(|(name, value)| format!("{name}={value}")),
        );
        row! {
            self.id, self.name, self.schema, self.row_type, self.of_type, self.owner, self.method, file,
            if is_shared { GLOBAL_TABLESPACE } else { 0 }, self.bytes.div_ceil(PAGE_BYTES) as i64,
            self.rows.map_or(-1.0, |rows| rows as f32), self.has_index, is_shared, self.persistence, self.kind,
            self.width as i64, self.checks as i64, self.has_rules, self.has_triggers, self.row_security.0,
            self.row_security.1, !self.is_unpopulated, self.replica_identity.unwrap_or("n"), self.acl.clone(), options,
        }
    }
}
