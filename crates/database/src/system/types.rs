//! `pg_type` and `pg_enum`.

use weir_storage::Row;
use weir_types::{Category, Result, Type};

use super::{View, row};
use crate::catalog::{Catalog, PG_CATALOG, SUPERUSER};
use crate::ddl::sort_order;
use crate::session::Session;

/// Labels have no ids of their own, and are numbered from here.
const FIRST_LABEL: u32 = 1 << 31;

#[rustfmt::skip]
pub const OF_PG_CATALOG: &[View] = &[
    View {
        id: 1247, name: "pg_type", rows: types,
        columns: "oid oid, typname name, typnamespace oid, typowner oid, typlen int2, typtype char, typcategory char, \
            typispreferred bool, typisdefined bool, typdelim char, typrelid oid, typelem oid, typarray oid, \
            typnotnull bool, typbasetype oid, typtypmod int4, typdefault text",
    },
    View {
        id: 3501, name: "pg_enum", rows: labels,
        columns: "oid oid, enumtypid oid, enumsortorder float4, enumlabel name",
    },
];

fn types(session: &mut Session) -> Result<Vec<Row>> {
    let catalog = &session.context.catalog;
    let relations = catalog.relations().into_iter().filter(|relation| relation.sequence.is_none());
    let rows = relations.map(|relation| relation.table.row_type()).collect::<Result<Vec<_>>>()?;
    let all = Type::all().chain(catalog.user_types().into_iter().map(|defined| defined.ty)).chain(rows);
    Ok(all.flat_map(|ty| [ty, ty.array()]).filter(|ty| ty.oid() != 0).map(|ty| type_row(ty, catalog)).collect())
}

fn type_row(ty: Type, catalog: &Catalog) -> Row {
    let (name, array) = match ty {
        Type::Array(_) => (format!("_{}", ty.catalog_name()), 0),
        _ => (ty.catalog_name().to_owned(), ty.array().oid()),
    };
    let (kind, category) = match ty.category() {
        _ if ty == Type::RECORD || ty == Type::RECORD.array() => ("p", "P"),
        Category::Array => ("b", "A"),
        Category::Boolean => ("b", "B"),
        Category::Composite => ("c", "C"),
        Category::DateTime => ("b", "D"),
        Category::Enum => ("e", "E"),
        Category::Internal => ("b", "Z"),
        Category::Number => ("b", "N"),
        Category::String => ("b", "S"),
        Category::Timespan => ("b", "T"),
        Category::User => ("b", "U"),
        Category::Pseudo => ("p", "P"),
        Category::Unknown => ("p", "X"),
    };
    let (oid, inner) = (ty.oid(), ty.underlying());
    let kind = if inner.is_some() { "d" } else { kind };
    let schema = ty.named_label().and_then(|label| catalog.schema(&label.schema)).unwrap_or(PG_CATALOG).0;
    let relation = if kind == "c" { oid } else { 0 };
    let element = ty.declared_element().filter(|_| inner.is_none()).map_or(0, Type::oid);
    let domain = catalog.user_type(weir_plan::ObjectId(oid)).and_then(|defined| defined.domain.as_deref());
    let (not_null, default) =
        (domain.is_some_and(|it| it.not_null), domain.and_then(|it| Some(&*it.default.as_ref()?.sql)));
    let (base, modifier) = inner.map_or((0, -1), |inner| (inner.oid(), inner.modifier()));
    let (owner, size, preferred) = (SUPERUSER.0, ty.wire_size(), ty.is_preferred());
    row![
        oid, name, schema, owner, size, kind, category, preferred, true, ",", relation, element, array, not_null, base,
        modifier, default
    ]
}

fn labels(session: &mut Session) -> Result<Vec<Row>> {
    let types = session.context.catalog.user_types().into_iter();
    let labels = types.flat_map(|defined| defined.ty.enum_labels().iter().map(|label| (defined.label.oid, label)));
    let rows = (FIRST_LABEL..).zip(labels).map(|(oid, (ty, (rank, label)))| row![oid, ty, sort_order(*rank), &**label]);
    Ok(rows.collect())
}
