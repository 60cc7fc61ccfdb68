//! `pg_type`, `pg_enum` and `pg_range`. A relation's row type has the relation's oid.

use weir_functions::Pattern;
use weir_plan::{Domain, ObjectId};
use weir_storage::Row;
use weir_types::{ARRAY_OID_BIT, Category, Internal, Result, Type, Value};

use super::builtin::support_function;
use super::operators::{C_COLLATION, DEFAULT_COLLATION, class_oid};
use super::{Tree, View, Writer, rights, row, schema_oid};
use crate::catalog::{Catalog, PG_CATALOG, SUPERUSER};
use crate::ddl::sort_order;
use crate::session::Session;

/// Labels have no ids of their own, and are numbered from here.
const FIRST_LABEL: u32 = 1 << 29;
const LONGEST_NAME: usize = 63;

/// The types that only signatures name: the oid, name and length of each.
#[rustfmt::skip]
const PSEUDO_TYPES: &[(u32, &str, i16)] = &[
    (2275, "cstring", -2), (2276, "any", 4), (2277, "anyarray", -1), (2280, "language_handler", 4), (2281, "internal", 8),
    (2283, "anyelement", 4), (2776, "anynonarray", 4), (3500, "anyenum", 4), (3831, "anyrange", -1),
    (5077, "anycompatible", 4), (5078, "anycompatiblearray", -1), (5079, "anycompatiblenonarray", 4),
    (4537, "anymultirange", -1), (4538, "anycompatiblemultirange", -1), (5080, "anycompatiblerange", -1),
];

#[rustfmt::skip]
pub const OF_PG_CATALOG: &[View] = &[
    View {
        id: 1247, name: "pg_type", rows: types,
        columns: "oid oid, typname name, typnamespace oid, typowner oid, typlen int2, typbyval bool, typtype char, \
            typcategory char, typispreferred bool, typisdefined bool = t, typdelim char = \\054, typrelid oid, \
            typsubscript regproc, typelem oid, typarray oid, typinput regproc, typoutput regproc, typreceive regproc, \
            typsend regproc, typmodin regproc = -, typmodout regproc = -, typanalyze regproc = -, typalign char, \
            typstorage char, typnotnull bool, typbasetype oid, typtypmod int4, typndims int4, typcollation oid, \
            typdefaultbin pg_node_tree, typdefault text, typacl aclitem[]",
    },
    View {
        id: 3501, name: "pg_enum", rows: labels,
        columns: "oid oid, enumtypid oid, enumsortorder float4, enumlabel name",
    },
    View {
        id: 3541, name: "pg_range", rows: ranges,
        columns: "rngtypid oid, rngsubtype oid, rngmultitypid oid, rngcollation oid = 0, rngsubopc oid, \
            rngcanonical regproc = -, rngsubdiff regproc = -",
    },
];

/// How PostgreSQL keeps a type's values. Its clients read this, though Weir keeps them otherwise.
#[derive(Clone, Copy)]
pub struct Layout {
    pub length: i16,
    pub is_by_value: bool,
    pub alignment: &'static str,
    pub storage: &'static str,
    pub collation: u32,
}

/// A row of `pg_type`.
#[derive(Clone)]
struct Listed<'a> {
    oid: u32,
    name: &'a str,
    schema: u32,
    owner: u32,
    layout: Layout,
    kind: &'static str,
    category: &'static str,
    is_preferred: bool,
    element: u32,
    array: u32,
    /// What the names of the functions that read it, and of those that write it, start with.
    stems: (&'a str, &'a str),
    /// What a domain is over.
    base: Option<Type>,
    not_null: bool,
    default: (Value, Value),
    acl: Value,
}

pub fn pseudo_type_named(name: &str) -> Option<u32> {
    PSEUDO_TYPES.iter().find(|pseudo| pseudo.1 == name).map(|pseudo| pseudo.0)
}

pub fn pseudo_type_name(oid: u32) -> Option<&'static str> {
    PSEUDO_TYPES.iter().find(|pseudo| pseudo.0 == oid).map(|pseudo| pseudo.1)
}

pub fn pattern_oid(pattern: Pattern) -> u32 {
    match pattern {
        Pattern::Exact(ty) => ty.oid(),
        _ => pseudo_type_named(&pattern.to_string()).unwrap_or(0),
    }
}

/// The name in `pg_type`.
pub fn type_name(ty: Type) -> String {
    if matches!(ty, Type::Array(_)) { array_name(ty.catalog_name()) } else { ty.catalog_name().to_owned() }
}

/// What the names of a type's input and output functions start with, such as `int4` and `date_`.
pub fn stem(ty: Type) -> String {
    const JOINED: &str = "aclitem bool bpchar bytea char cid float4 float8 int2 int2vector int4 int8 name oid \
        oidvector text tid tsquery tsvector unknown varchar xid xid8";
    match (ty.plain(), ty.plain().catalog_name()) {
        (Type::Array(_), _) => "array_".to_owned(),
        (Type::Record(_), _) => "record_".to_owned(),
        (Type::Enum(_), _) => "enum_".to_owned(),
        (Type::Range(_), _) => "range_".to_owned(),
        (Type::Multirange(_), _) => "multirange_".to_owned(),
        (_, "money") => "cash_".to_owned(),
        (_, "refcursor") => "text".to_owned(),
        (plain, name) if matches!(plain, Type::Reg(_)) || JOINED.split(' ').any(|it| it == name) => name.to_owned(),
        (_, name) => format!("{name}_"),
    }
}

fn types(session: &mut Session) -> Result<Vec<Row>> {
    let catalog = &session.context.catalog;
    let mut rows = Vec::new();
    for ty in Type::all() {
        Listed::of(ty, &stem(ty)).add_to(&mut rows);
    }
    for (oid, name, length) in PSEUDO_TYPES.iter().filter(|pseudo| Type::from_oid(pseudo.0, -1).is_none()) {
        let layout = Layout { length: *length, is_by_value: *length > 0, ..Layout::of(Type::Int4) };
        Listed { oid: *oid, name, layout, ..Listed::of(Type::Void, "") }.add_to(&mut rows);
    }
    for defined in catalog.user_types() {
        let stem = stem(defined.ty);
        let mut listed = Listed::of(defined.ty, &stem).placed(catalog, defined.id(), &defined.label.schema);
        listed.acl = rights::acl(catalog, defined.id());
        if let Some(Domain { not_null, default, .. }) = defined.domain.as_deref() {
            let tree = default.as_ref().map(|_| Tree::DomainDefault(defined.id()));
            let text = Value::from(tree.and_then(|tree| Writer::of(session).expression(tree)).transpose()?);
            (listed.kind, listed.element, listed.stems.0) = ("d", 0, "domain_");
            (listed.base, listed.not_null, listed.default) = (defined.ty.underlying(), *not_null, (tree.into(), text));
        }
        listed.add_to(&mut rows);
    }
    let record = Listed { kind: "c", category: "C", ..Listed::of(Type::RECORD, "record_") };
    for table in catalog.relations().into_iter().filter(|it| it.sequence.is_none()).map(|it| &it.table) {
        let listed = Listed { oid: table.id.0, name: &table.name, array: table.id.0 | ARRAY_OID_BIT, ..record.clone() };
        listed.placed(catalog, table.id, &table.schema).add_to(&mut rows);
    }
    Ok(rows)
}

fn labels(session: &mut Session) -> Result<Vec<Row>> {
    let types = session.context.catalog.user_types().into_iter();
    let labels = types.flat_map(|defined| defined.ty.enum_labels().iter().map(|label| (defined.label.oid, label)));
    let rows = (FIRST_LABEL..).zip(labels).map(|(oid, (ty, (rank, label)))| row![oid, ty, sort_order(*rank), &**label]);
    Ok(rows.collect())
}

fn ranges(_: &mut Session) -> Result<Vec<Row>> {
    let row = |subtype: weir_types::Subtype| {
        row![
            Type::Range(subtype).oid(),
            subtype.ty().oid(),
            Type::Multirange(subtype).oid(),
            class_oid(weir_plan::IndexMethod::Btree, None, subtype.ty())
        ]
    };
    Ok(Type::all().filter(|ty| matches!(ty, Type::Range(_))).filter_map(Type::subtype).map(row).collect())
}

fn array_name(element: &str) -> String {
    format!("_{}", &element[..element.floor_char_boundary(LONGEST_NAME - 1)])
}

fn category(ty: Type) -> &'static str {
    match ty.category() {
        _ if ty == Type::RECORD => "P",
        Category::Array => "A",
        Category::BitString => "V",
        Category::Boolean => "B",
        Category::Network => "I",
        Category::Range => "R",
        Category::Composite => "C",
        Category::DateTime => "D",
        Category::Enum => "E",
        Category::Internal => "Z",
        Category::Number => "N",
        Category::String => "S",
        Category::Timespan => "T",
        Category::User => "U",
        Category::Pseudo => "P",
        Category::Unknown => "X",
    }
}

impl Layout {
    pub fn of(ty: Type) -> Layout {
        let ty = ty.plain();
        if let Type::Array(element) = ty {
            return Layout::of(*element).of_array();
        }
        let (length, name) = (ty.wire_size(), if ty.label().is_some() { "" } else { ty.catalog_name() });
        let alignment = match (name, length) {
            ("name" | "uuid" | "unknown", _) | (_, 1) => "c",
            ("tid", _) | (_, 2) => "s",
            ("macaddr8", _) => "i",
            ("interval" | "timetz", _) | (_, 8) => "d",
            _ if ty.innermost().wire_size() == 8 => "d",
            _ if ty.is_record() => "d",
            _ => "i",
        };
        let storage = match name {
            "numeric" | "inet" | "cidr" => "m",
            "int2vector" | "oidvector" | "tsquery" => "p",
            _ if length == -1 => "x",
            _ => "p",
        };
        let collation = match ty {
            Type::Name => C_COLLATION,
            Type::Text | Type::Varchar(_) | Type::Char(_) | Type::Internal(Internal::NodeTree) => DEFAULT_COLLATION,
            _ => 0,
        };
        Layout {
            length,
            is_by_value: matches!(length, 1 | 2 | 4 | 8) && name != "macaddr8",
            alignment,
            storage,
            collation,
        }
    }

    fn of_array(self) -> Layout {
        let alignment = if self.alignment == "d" { "d" } else { "i" };
        Layout { length: -1, is_by_value: false, alignment, storage: "x", ..self }
    }
}

impl<'a> Listed<'a> {
    fn of(ty: Type, stem: &'a str) -> Listed<'a> {
        let category = category(ty);
        let kind = match category {
            "P" | "X" => "p",
            "C" => "c",
            "E" => "e",
            "R" if matches!(ty, Type::Multirange(_)) => "m",
            "R" => "r",
            _ => "b",
        };
        Listed {
            oid: ty.oid(),
            name: ty.catalog_name(),
            schema: PG_CATALOG.0,
            owner: SUPERUSER.0,
            layout: Layout::of(ty),
            kind,
            category,
            is_preferred: ty.is_preferred(),
            element: ty.declared_element().or((ty == Type::Name).then_some(Type::Letter)).map_or(0, Type::oid),
            array: ty.array().oid(),
            stems: (stem, stem),
            base: None,
            not_null: false,
            default: Default::default(),
            acl: Value::Null,
        }
    }

    fn placed(self, catalog: &Catalog, id: ObjectId, schema: &str) -> Listed<'a> {
        Listed { schema: schema_oid(catalog, schema), owner: rights::owner(catalog, id), ..self }
    }

    /// With its array, if it has one.
    fn add_to(self, rows: &mut Vec<Row>) {
        rows.push(self.row());
        if self.array != 0 {
            let (kind, category) = if self.kind == "p" { ("p", "P") } else { ("b", "A") };
            let (name, layout) = (array_name(self.name), self.layout.of_array());
            let array =
                Listed { oid: self.array, name: &name, layout, kind, category, ..Listed::of(Type::Void, "array_") };
            rows.push(Listed { schema: self.schema, owner: self.owner, element: self.oid, ..array }.row());
        }
    }

    fn row(&self) -> Row {
        let (layout, (reads, writes)) = (self.layout, self.stems);
        let [input, output, receive, send] =
            [(reads, "in"), (writes, "out"), (reads, "recv"), (writes, "send")].map(|it| support_function(it.0, it.1));
        let subscript = support_function(if self.element == 0 { "" } else { "array_" }, "subscript_handler");
        let (base, modifier) = self.base.map_or((0, -1), |base| (base.oid(), base.modifier()));
        row! {
            self.oid, self.name, self.schema, self.owner, layout.length, layout.is_by_value, self.kind, self.category,
            self.is_preferred, if self.kind == "c" { self.oid } else { 0 }, subscript, self.element, self.array, input,
            output, receive, send, layout.alignment, layout.storage, self.not_null, base, modifier,
            i32::from(matches!(self.base, Some(Type::Array(_)))), layout.collation, self.default.0.clone(),
            self.default.1.clone(), self.acl.clone(),
        }
    }
}
