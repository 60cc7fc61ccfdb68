//! Access methods and operator classes: which an index may name for which types, by PostgreSQL's rules.
//!
//! Every type has one order here, so a class changes nothing. It is checked and recorded, and a schema that Weir
//! takes is one that PostgreSQL takes.

use weir_parser::ast::{self, Ident};
use weir_plan::{Index, IndexKind, IndexMethod, KeyTraits, Table};
use weir_types::{Error, Result, SqlState, Type, error};

use super::columns;
use crate::options::OptionList;
use crate::session::Session;

const LONGEST_SIGNATURE: u32 = 2024;

/// The types that have classes named after them. The last four stand for whole families.
#[rustfmt::skip]
const FAMILIES: &[&str] = &[
    "bit", "bool", "bpchar", "bytea", "char", "cidr", "date", "float4", "float8", "inet", "int2", "int4", "int8",
    "interval", "jsonb", "macaddr", "macaddr8", "money", "name", "numeric", "oid", "text", "tid", "time", "timestamp",
    "timestamptz", "timetz", "tsquery", "tsvector", "uuid", "varbit", "varchar",
    "array", "enum", "range", "record",
];

pub fn find(session: &mut Session, method: Option<&Ident>) -> Result<IndexMethod> {
    let Some(Ident { name, position }) = method else { return Ok(IndexMethod::Btree) };
    if name == "rtree" {
        let message = "substituting access method \"gist\" for obsolete method \"rtree\"";
        session.notice(SqlState::SUCCESSFUL_COMPLETION, message.to_owned());
        return Ok(IndexMethod::Gist);
    }
    IndexMethod::named(name).ok_or_else(|| unknown(name).at(*position))
}

/// Tables have one method.
pub fn check_for_table(Ident { name, position }: &Ident) -> Result<()> {
    match IndexMethod::named(name) {
        None if name == "heap" => Ok(()),
        None => Err(unknown(name).at(*position)),
        Some(_) => Err(error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "access method \"{name}\" is not of type TABLE")),
    }
}

pub fn check_abilities(index: &Index) -> Result<()> {
    use IndexMethod::{Brin, Btree, Fulltext, Gin, Hash, Spgist};
    let method = index.traits.method;
    let lacks = match method {
        Btree => return Ok(()),
        _ if index.is_unique() => "unique indexes",
        Hash | Gin | Brin | Fulltext if !index.include.is_empty() => "included columns",
        Hash | Spgist if index.keys.len() > 1 => "multicolumn indexes",
        Gin | Brin | Fulltext if index.kind == IndexKind::Exclusion => "exclusion constraints",
        _ if index.keys.iter().any(|key| key.direction.descending) => "ASC/DESC options",
        _ if index.keys.iter().any(|key| key.direction.nulls_first) => "NULLS FIRST/LAST options",
        _ => return Ok(()),
    };
    Err(error!(FEATURE_NOT_SUPPORTED, "access method \"{}\" does not support {lacks}", method.name()))
}

/// Checks the collation and the class of a key of this type.
pub fn key_traits(session: &Session, method: IndexMethod, key: &ast::IndexKey, ty: Type) -> Result<KeyTraits> {
    key.collation.iter().try_for_each(|collation| columns::check_collation(collation, ty))?;
    let collation = key.collation.as_ref().map(|collation| collation.name.clone());
    let default = default_class(session, method, ty);
    let Some(class) = &key.class else {
        default.ok_or_else(|| no_default(method, ty))?;
        return Ok(KeyTraits { collation, ..KeyTraits::default() });
    };
    let (name, method_name) = (&class.name, method.name());
    let unknown =
        || error!(UNDEFINED_OBJECT, "operator class \"{class}\" does not exist for access method \"{method_name}\"");
    let taken = class_family(session, method, name).ok_or_else(unknown)?;
    if !accepts(taken, ty) {
        return Err(error!(DATATYPE_MISMATCH, "operator class \"{class}\" does not accept data type {}", ty.base()));
    }
    if method == IndexMethod::Gist && taken == "tsvector" {
        check_signature_length(&key.class_options)?;
    } else if !key.class_options.is_empty() {
        return Err(match method {
            IndexMethod::Gist | IndexMethod::Brin => Error::unsupported("a parameter of an operator class"),
            _ => error!(INVALID_PARAMETER_VALUE, "operator class {name} has no options"),
        });
    }
    Ok(KeyTraits { class: Some(name.clone()).filter(|name| Some(name) != default.as_ref()), collation, operator: None })
}

/// The index has no signatures, so their length changes nothing.
fn check_signature_length(options: &[ast::NamedOption]) -> Result<()> {
    match OptionList::parameters(options, &["siglen"])?.text("siglen")? {
        Some(length) if !length.parse().is_ok_and(|length: u32| (1..=LONGEST_SIGNATURE).contains(&length)) => {
            Err(error!(INVALID_PARAMETER_VALUE, "value {length} out of bounds for option \"siglen\""))
        }
        _ => Ok(()),
    }
}

/// For a key whose column has been given another type.
pub fn check_retyped(session: &Session, method: IndexMethod, class: Option<&str>, ty: Type) -> Result<()> {
    match class.map(|class| (class, class_family(session, method, class))) {
        None => default_class(session, method, ty).map(drop).ok_or_else(|| no_default(method, ty)),
        Some((_, Some(taken))) if accepts(taken, ty) => Ok(()),
        Some((class, _)) => {
            Err(error!(DATATYPE_MISMATCH, "operator class \"{class}\" does not accept data type {}", ty.base()))
        }
    }
}

/// The name of the class that a type has unless another is named.
pub fn default_class(session: &Session, method: IndexMethod, ty: Type) -> Option<String> {
    let own = match family(ty) {
        "varchar" => "text",
        "cidr" => "inet",
        own => own,
    };
    let name = match (method, own) {
        (IndexMethod::Hash, "tsquery" | "tsvector") => return None,
        (IndexMethod::Btree | IndexMethod::Hash, _) => return ty.is_comparable().then(|| format!("{own}_ops")),
        (IndexMethod::Brin, "range" | "inet") => format!("{own}_inclusion_ops"),
        (IndexMethod::Brin, _) => format!("{own}_minmax_ops"),
        (IndexMethod::Gist, _) if !matches!(own, "range" | "tsquery" | "tsvector") => format!("gist_{own}_ops"),
        _ => format!("{own}_ops"),
    };
    class_family(session, method, &name).map(|_| name)
}

/// The extension that a class comes with.
pub fn extension_of(method: IndexMethod, class: &str) -> Option<&'static str> {
    match (method, class) {
        (_, "gin_trgm_ops" | "gist_trgm_ops") => Some("pg_trgm"),
        (IndexMethod::Gist, _) if class.starts_with("gist_") => Some("btree_gist"),
        (IndexMethod::Gin, "array_ops" | "jsonb_ops" | "jsonb_path_ops" | "tsvector_ops") => None,
        (IndexMethod::Gin, _) => Some("btree_gin"),
        _ => None,
    }
}

/// Whether one of an index's keys has a class of this extension.
pub fn needs(session: &Session, table: &Table, index: &Index, extension: &str) -> Result<bool> {
    let method = index.traits.method;
    if !matches!(method, IndexMethod::Gin | IndexMethod::Gist) {
        return Ok(false);
    }
    let keys = session.bind(&[], |environment| weir_plan::plan_index(table, index, environment))?.keys;
    Ok(keys.iter().enumerate().any(|(at, key)| {
        let class = index.key_traits(at).class.clone().or_else(|| default_class(session, method, key.ty()));
        class.is_some_and(|class| extension_of(method, &class) == Some(extension))
    }))
}

/// The family of types that a class is for, if the method has the class.
fn class_family(session: &Session, method: IndexMethod, class: &str) -> Option<&'static str> {
    let stem = class.strip_suffix("_ops")?;
    let has = |extension| session.context.catalog.extension(extension).is_some();
    let named = |name: &str| FAMILIES.iter().copied().find(|family| *family == name);
    let scalar = |name: &str| {
        named(name).filter(|it| !matches!(*it, "array" | "jsonb" | "range" | "record" | "tsquery" | "tsvector"))
    };
    match (method, stem) {
        (IndexMethod::Btree | IndexMethod::Hash, "text_pattern" | "varchar_pattern") => Some("text"),
        (IndexMethod::Btree | IndexMethod::Hash, "bpchar_pattern") => Some("bpchar"),
        (IndexMethod::Hash, "tsquery" | "tsvector") => None,
        (IndexMethod::Btree | IndexMethod::Hash, _) => named(stem),
        (IndexMethod::Gin, "tsvector") | (IndexMethod::Gist, "tsquery" | "tsvector") => named(stem),
        (IndexMethod::Gin, "array" | "jsonb" | "jsonb_path") => named(stem.trim_end_matches("_path")),
        (IndexMethod::Gin, "gin_trgm") | (IndexMethod::Gist, "gist_trgm") => has("pg_trgm").then_some("text"),
        (IndexMethod::Gin, _) => scalar(stem).filter(|_| has("btree_gin")),
        (IndexMethod::Gist | IndexMethod::Spgist, "range" | "inet") | (IndexMethod::Spgist, "text") => named(stem),
        (IndexMethod::Gist, _) => scalar(stem.strip_prefix("gist_")?).filter(|_| has("btree_gist")),
        (IndexMethod::Fulltext, "text" | "bpchar" | "name") => named(stem),
        (IndexMethod::Spgist | IndexMethod::Fulltext, _) => None,
        (IndexMethod::Brin, "range_inclusion" | "inet_inclusion") => named(stem.trim_end_matches("_inclusion")),
        (IndexMethod::Brin, _) => {
            let own = ["_minmax_multi", "_minmax", "_bloom"].into_iter().find_map(|kind| stem.strip_suffix(kind))?;
            scalar(own).filter(|own| !matches!(*own, "bool" | "enum" | "money"))
        }
    }
}

fn family(ty: Type) -> &'static str {
    match ty.plain() {
        Type::Array(_) => "array",
        Type::Record(_) => "record",
        Type::Reg(_) => "oid",
        plain if plain.label().is_some() => "enum",
        plain if plain.catalog_name().ends_with("range") => "range",
        plain => FAMILIES.iter().copied().find(|family| *family == plain.catalog_name()).unwrap_or_default(),
    }
}

fn accepts(taken: &str, ty: Type) -> bool {
    match (taken, family(ty)) {
        ("text" | "varchar" | "bpchar", "text" | "varchar") | ("inet" | "cidr", "inet" | "cidr") => true,
        (taken, own) => taken == own,
    }
}

fn no_default(method: IndexMethod, ty: Type) -> Error {
    let (ty, method) = (ty.base(), method.name());
    let mut error =
        error!(UNDEFINED_OBJECT, "data type {ty} has no default operator class for access method \"{method}\"");
    error.hint = (method == IndexMethod::Fulltext.name()).then(|| "Index an expression that gives text.".to_owned());
    error
}

fn unknown(name: &str) -> Error {
    error!(UNDEFINED_OBJECT, "access method \"{name}\" does not exist")
}
