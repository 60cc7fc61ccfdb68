//! The catalogs of what is built in and cannot be added to: operators and their classes, casts and collations.

use std::sync::LazyLock;

use weir_functions::{Coercion, can_cast, cast_is_noop};
use weir_plan::IndexMethod;
use weir_storage::Row;
use weir_types::{Category, Result, Type};

use super::builtin::{input_oids, registry, result_oid};
use super::types::pseudo_type_name;
use super::{View, row};
use crate::session::Session;

pub const HEAP: u32 = 2;
pub const BTREE: u32 = 403;
pub const DEFAULT_COLLATION: u32 = 100;
pub const C_COLLATION: u32 = 950;
pub const METHODS: &[(u32, &str)] = &[
    (HEAP, "heap"),
    (BTREE, "btree"),
    (405, "hash"),
    (783, "gist"),
    (2742, "gin"),
    (4000, "spgist"),
    (3580, "brin"),
    (9001, "fulltext"),
];
/// All are byte order.
pub const COLLATIONS: [(u32, &str); 4] =
    [(DEFAULT_COLLATION, "default"), (C_COLLATION, "C"), (951, "POSIX"), (12340, "ucs_basic")];

const FIRST_OPERATOR: u32 = 100;
const FIRST_CAST: u32 = 10_000;
const FIRST_OTHER_CLASS: u32 = 10_200;
const UTF8: i32 = 6;

/// In the order of a B-tree's strategies, and `<>`. Each with the places of its commutator and its negator.
const COMPARISONS: [(&str, u32, u32); 6] =
    [("<", 4, 3), ("<=", 3, 4), ("=", 2, 5), (">=", 1, 0), (">", 0, 1), ("<>", 5, 2)];

/// The classes of B-trees: each one's oid and name, those of its family, and its type. A type's first is its default.
#[rustfmt::skip]
const CLASSES: &[(u32, &str, u32, &str, u32)] = &[
    (10000, "array_ops", 397, "array_ops", 2277), (10002, "bit_ops", 423, "bit_ops", 1560),
    (10003, "bool_ops", 424, "bool_ops", 16), (10004, "bpchar_ops", 426, "bpchar_ops", 1042),
    (10006, "bytea_ops", 428, "bytea_ops", 17), (10007, "char_ops", 429, "char_ops", 18),
    (3122, "date_ops", 434, "datetime_ops", 1082), (3128, "timestamp_ops", 434, "datetime_ops", 1114),
    (3127, "timestamptz_ops", 434, "datetime_ops", 1184), (10012, "float4_ops", 1970, "float_ops", 700),
    (3123, "float8_ops", 1970, "float_ops", 701), (10015, "inet_ops", 1974, "network_ops", 869),
    (10009, "cidr_ops", 1974, "network_ops", 869), (1979, "int2_ops", 1976, "integer_ops", 21),
    (1978, "int4_ops", 1976, "integer_ops", 23), (3124, "int8_ops", 1976, "integer_ops", 20),
    (10022, "interval_ops", 1982, "interval_ops", 1186), (10024, "macaddr_ops", 1984, "macaddr_ops", 829),
    (10026, "macaddr8_ops", 3371, "macaddr8_ops", 774), (3125, "numeric_ops", 1988, "numeric_ops", 1700),
    (1981, "oid_ops", 1989, "oid_ops", 26), (10032, "oidvector_ops", 1991, "oidvector_ops", 30),
    (10034, "record_ops", 2994, "record_ops", 2249), (10028, "name_ops", 1994, "text_ops", 19),
    (3126, "text_ops", 1994, "text_ops", 25), (10044, "varchar_ops", 1994, "text_ops", 25),
    (10038, "time_ops", 1996, "time_ops", 1083), (10041, "timetz_ops", 2000, "timetz_ops", 1266),
    (10043, "varbit_ops", 2002, "varbit_ops", 1562), (4217, "text_pattern_ops", 2095, "text_pattern_ops", 25),
    (4218, "varchar_pattern_ops", 2095, "text_pattern_ops", 25),
    (4219, "bpchar_pattern_ops", 2097, "bpchar_pattern_ops", 1042), (10047, "money_ops", 2099, "money_ops", 790),
    (10050, "tid_ops", 2789, "tid_ops", 27), (10065, "uuid_ops", 2968, "uuid_ops", 2950),
    (10069, "enum_ops", 3522, "enum_ops", 3500), (10076, "range_ops", 3901, "range_ops", 3831),
    (10088, "jsonb_ops", 4033, "jsonb_ops", 3802), (10071, "tsvector_ops", 3626, "tsvector_ops", 3614),
    (10074, "tsquery_ops", 3683, "tsquery_ops", 3615),
];

#[rustfmt::skip]
pub const OF_PG_CATALOG: &[View] = &[
    View {
        id: 2617, name: "pg_operator", rows: pg_operator,
        columns: "oid oid, oprname name, oprnamespace oid = 11, oprowner oid = 10, oprkind char, oprcanmerge bool, \
            oprcanhash bool, oprleft oid, oprright oid, oprresult oid, oprcom oid, oprnegate oid, oprcode regproc = -, \
            oprrest regproc = -, oprjoin regproc = -",
    },
    View {
        id: 2601, name: "pg_am", rows: methods,
        columns: "oid oid, amname name, amhandler regproc = -, amtype char",
    },
    View {
        id: 2616, name: "pg_opclass", rows: pg_opclass,
        columns: "oid oid, opcmethod oid, opcname name, opcnamespace oid = 11, opcowner oid = 10, opcfamily oid, \
            opcintype oid, opcdefault bool, opckeytype oid = 0",
    },
    View {
        id: 2753, name: "pg_opfamily", rows: families,
        columns: "oid oid, opfmethod oid, opfname name, opfnamespace oid = 11, opfowner oid = 10",
    },
    View {
        id: 2602, name: "pg_amop", rows: strategies,
        columns: "oid oid, amopfamily oid, amoplefttype oid, amoprighttype oid, amopstrategy int2, \
            amoppurpose char = s, amopopr oid, amopmethod oid = 403, amopsortfamily oid = 0",
    },
    View {
        id: 2605, name: "pg_cast", rows: casts,
        columns: "oid oid, castsource oid, casttarget oid, castfunc oid = 0, castcontext char, castmethod char",
    },
    View {
        id: 3456, name: "pg_collation", rows: collations,
        columns: "oid oid, collname name, collnamespace oid = 11, collowner oid = 10, collprovider char, \
            collisdeterministic bool = t, collencoding int4, collcollate text, collctype text, \
            colliculocale text = NULL, collversion text = NULL",
    },
];

pub struct Operator {
    pub oid: u32,
    pub name: &'static str,
    /// 0 for a prefix operator.
    pub left: u32,
    pub right: u32,
    pub result: u32,
    pub description: Option<&'static str>,
    /// For a comparison, its commutator and its negator.
    kin: (u32, u32),
}

pub struct Class {
    pub oid: u32,
    pub method: u32,
    pub name: &'static str,
    pub family: (u32, &'static str),
    ty: u32,
    is_default: bool,
}

/// The comparisons of each type that has an order, and then the registry's operators.
pub static OPERATORS: LazyLock<Vec<Operator>> = LazyLock::new(|| {
    let mut all = Vec::new();
    for ty in OPERATOR_CLASSES.iter().filter(|class| class.is_default && class.method == BTREE).map(|class| class.ty) {
        let first = FIRST_OPERATOR + all.len() as u32;
        all.extend((first..).zip(COMPARISONS).map(|(oid, (name, commutator, negator))| {
            let kin = (first + commutator, first + negator);
            Operator { oid, name, left: ty, right: ty, result: Type::Bool.oid(), description: None, kin }
        }));
    }
    for function in registry().iter().filter(|function| function.is_operator()) {
        let (left, right) = match input_oids(function)[..] {
            [left, right] => (left, right),
            [right] => (0, right),
            _ => continue,
        };
        let (oid, name, description) = (FIRST_OPERATOR + all.len() as u32, function.name, Some(function.description));
        all.push(Operator { oid, name, left, right, result: result_oid(function), description, kin: (0, 0) });
    }
    all
});

pub static OPERATOR_CLASSES: LazyLock<Vec<Class>> = LazyLock::new(|| {
    let mut all: Vec<Class> = Vec::new();
    for &(oid, name, family, family_name, ty) in CLASSES {
        if Type::from_oid(ty, -1).is_some() || pseudo_type_name(ty).is_some() {
            let is_default = all.iter().all(|earlier| earlier.ty != ty);
            all.push(Class { oid, method: BTREE, name, family: (family, family_name), ty, is_default });
        }
    }
    let mut others = Vec::new();
    for class in &all {
        let stem = class.name.trim_end_matches("_ops");
        let mut add = |method: IndexMethod, name: &'static str, is_default| {
            let (oid, method) = (FIRST_OTHER_CLASS + others.len() as u32, method.oid());
            others.push(Class { oid, method, name, family: (oid, name), ty: class.ty, is_default });
        };
        if !stem.starts_with("ts") {
            add(IndexMethod::Hash, class.name, class.is_default);
        }
        match stem {
            "array" => add(IndexMethod::Gin, class.name, true),
            "jsonb" => [(class.name, true), ("jsonb_path_ops", false)]
                .into_iter()
                .for_each(|it| add(IndexMethod::Gin, it.0, it.1)),
            "tsvector" => [IndexMethod::Gist, IndexMethod::Gin].into_iter().for_each(|it| add(it, class.name, true)),
            "tsquery" => add(IndexMethod::Gist, class.name, true),
            "range" | "inet" => {
                [IndexMethod::Gist, IndexMethod::Spgist].into_iter().for_each(|it| add(it, class.name, true))
            }
            "bool" | "enum" | "money" | "oidvector" | "record" => {}
            _ if class.is_default => add(IndexMethod::Brin, format!("{stem}_minmax_ops").leak(), true),
            _ => {}
        }
        if stem == "text" {
            add(IndexMethod::Spgist, class.name, true);
        }
    }
    all.extend(others);
    all
});

pub fn operator(oid: u32) -> Option<&'static Operator> {
    OPERATORS.get(oid.checked_sub(FIRST_OPERATOR)? as usize)
}

/// The oid of a method's class of this name, or else of its default for the type. It is 0 for an extension's.
pub fn class_oid(method: IndexMethod, name: Option<&str>, ty: Type) -> u32 {
    let ordered = ordered_as(ty);
    let is_meant = |class: &&Class| name.map_or(class.ty == ordered, |name| class.name == name);
    OPERATOR_CLASSES.iter().filter(|class| class.method == method.oid()).find(is_meant).map_or(0, |class| class.oid)
}

/// That of the collation of this name, if one is named.
pub fn collation_oid(name: Option<&str>) -> Option<u32> {
    COLLATIONS.iter().find(|(_, known)| Some(*known) == name).map(|(oid, _)| *oid)
}

/// The oid of the `=` of this type, or 0.
pub fn equality(ty: Type) -> u32 {
    let ordered = ordered_as(ty);
    OPERATORS.iter().find(|it| it.left == ordered && it.name == "=").map_or(0, |it| it.oid)
}

fn ordered_as(ty: Type) -> u32 {
    let pseudo = |name| super::types::pseudo_type_named(name).unwrap_or(0);
    match ty.base() {
        Type::Array(_) | Type::Int2Vector => pseudo("anyarray"),
        Type::Enum(_) => pseudo("anyenum"),
        Type::Record(_) => Type::RECORD.oid(),
        Type::Varchar(_) => Type::Text.oid(),
        Type::Reg(_) => Type::Oid.oid(),
        Type::Cidr => Type::Inet.oid(),
        Type::Range(_) | Type::Multirange(_) => pseudo("anyrange"),
        ty => ty.oid(),
    }
}

fn pg_operator(_: &mut Session) -> Result<Vec<Row>> {
    let rows = OPERATORS.iter().map(|&Operator { oid, name, left, right, result, kin, .. }| {
        let (kind, joins) = (if left == 0 { "l" } else { "b" }, name == "=");
        row![oid, name, kind, joins, joins, left, right, result, kin.0, kin.1]
    });
    Ok(rows.collect())
}

fn methods(_: &mut Session) -> Result<Vec<Row>> {
    Ok(METHODS.iter().map(|&(oid, name)| row![oid, name, if oid == HEAP { "t" } else { "i" }]).collect())
}

fn pg_opclass(_: &mut Session) -> Result<Vec<Row>> {
    Ok(OPERATOR_CLASSES.iter().map(|it| row![it.oid, it.method, it.name, it.family.0, it.ty, it.is_default]).collect())
}

fn families(_: &mut Session) -> Result<Vec<Row>> {
    let mut rows: Vec<_> = OPERATOR_CLASSES.iter().map(|it| row![it.family.0, it.method, it.family.1]).collect();
    rows.sort();
    rows.dedup();
    Ok(rows)
}

fn strategies(_: &mut Session) -> Result<Vec<Row>> {
    let defaults = OPERATOR_CLASSES.iter().filter(|class| class.is_default && class.method == BTREE);
    let rows = defaults.zip(OPERATORS.chunks(COMPARISONS.len())).flat_map(|(class, comparisons)| {
        (1..=5i32)
            .zip(comparisons)
            .map(move |(strategy, it)| row![it.oid, class.family.0, it.left, it.right, strategy, it.oid])
    });
    Ok(rows.collect())
}

/// As in PostgreSQL, the casts that any type has to and from text are not listed.
fn casts(_: &mut Session) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for (from, to) in Type::all().flat_map(|from| Type::all().map(move |to| (from, to))) {
        let levels = [(Coercion::Implicit, "i"), (Coercion::Assignment, "a"), (Coercion::Explicit, "e")];
        let Some((_, context)) = levels.into_iter().find(|(level, _)| can_cast(from, to, *level)) else { continue };
        let is_by_text = match (from.category(), to.category()) {
            (Category::String, Category::String) => false,
            (_, Category::String) => context == "a" && !matches!(from, Type::Bool | Type::Letter),
            (Category::String, _) => context == "e",
            _ => false,
        };
        if from != to && from != Type::Unknown && !is_by_text {
            let method = if cast_is_noop(from, to) { "b" } else { "f" };
            rows.push(row![FIRST_CAST + rows.len() as u32, from.oid(), to.oid(), context, method]);
        }
    }
    Ok(rows)
}

fn collations(_: &mut Session) -> Result<Vec<Row>> {
    let row = |(oid, name): (u32, &str)| match name {
        "default" => row![oid, name, "d", -1, None::<&str>, None::<&str>],
        "ucs_basic" => row![oid, name, "c", UTF8, "C", "C"],
        _ => row![oid, name, "c", -1, name, name],
    };
    Ok(COLLATIONS.map(row).into())
}
