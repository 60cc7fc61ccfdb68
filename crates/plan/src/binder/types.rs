//! Type names and their modifiers.

use weir_parser::ast::TypeName;
use weir_types::{Digits, Error, Result, Type, error, nearest};

use super::Binder;
use crate::{Environment, ObjectId, Used};

const LONGEST_STRING: i32 = 10_485_760;
const MOST_BITS: i32 = 8 * LONGEST_STRING;
const MOST_DIGITS: i32 = 1000;
const MOST_FRACTIONAL_DIGITS: i32 = 6;

/// PostgreSQL's types that Weir lacks. Naming one is no spelling mistake.
const UNSUPPORTED: &str = "box circle line lseg path point polygon refcursor unknown xid8 xml";

/// The type that a name means on the search path. It may be a domain.
pub fn resolve_type(name: &TypeName, env: &Environment) -> Result<Type> {
    env.check_schema(name.schema.as_deref().filter(|schema| *schema != "pg_catalog"), name.position)?;
    if let Some(schema) =
        name.schema.as_ref().filter(|it| *it != "pg_catalog" && !env.catalog.has_schema(env.schema(it)))
    {
        return Err(error!(INVALID_SCHEMA_NAME, "schema \"{schema}\" does not exist").at(name.position));
    }
    resolve_type_among(name, env.search_path, &|schema, name| env.catalog.defined_type(env.schema(schema), name))
}

/// `defined` finds a user's type by its schema and name.
pub fn resolve_type_among(
    name: &TypeName,
    search_path: &[String],
    defined: &dyn Fn(&str, &str) -> Option<Type>,
) -> Result<Type> {
    let schemas = name.schema.as_ref().map_or(search_path, std::slice::from_ref);
    let find = |name: &str| {
        let built_in =
            |schema| Type::from_catalog_name(name).filter(|ty| schema == "pg_catalog" && *ty != Type::Unknown);
        schemas.iter().find_map(|schema| built_in(schema).or_else(|| defined(schema, name)))
    };
    let (base, array) = match find(&name.name) {
        Some(ty) => (ty, name.array),
        None => (name.name.strip_prefix('_').and_then(find).ok_or_else(|| missing(name).at(name.position))?, true),
    };
    if array && base == Type::Void {
        return Err(error!(UNDEFINED_OBJECT, "type \"void[]\" does not exist").at(name.position));
    }
    let ty = modified(base, &name.modifiers).map_err(|error| error.at(name.position))?;
    Ok(if array { ty.array() } else { ty })
}

impl Binder<'_> {
    /// In stored text, a name keeps the meaning that it had at first.
    pub(super) fn type_named(&mut self, name: &TypeName) -> Result<Type> {
        let is_meant =
            |used: &&Used| used.name == name.name && name.schema.as_ref().is_none_or(|it| *it == used.schema);
        let mut earlier = self.uses.into_iter().flatten().filter(is_meant);
        let ty = match earlier.find_map(|used| self.env.catalog.defined_type_by_id(used.id)) {
            Some(ty) if name.array => ty.array(),
            Some(ty) => ty,
            None => resolve_type(name, &self.env)?,
        };
        if let Some(label) = ty.named_label() {
            self.found.note_use(ObjectId(label.oid), &label.schema, &name.name);
        }
        Ok(ty)
    }
}

fn missing(TypeName { schema, name, array, .. }: &TypeName) -> Error {
    let element = name.strip_prefix('_').unwrap_or(name);
    let brackets = if *array { "[]" } else { "" };
    if let Some(schema) = schema.as_ref().filter(|schema| *schema != "pg_catalog") {
        return error!(UNDEFINED_OBJECT, "type \"{schema}.{name}{brackets}\" does not exist");
    }
    if UNSUPPORTED.split_whitespace().any(|known| known == element) {
        return Error::unsupported(format_args!("type {element}"));
    }
    let error = error!(UNDEFINED_OBJECT, "type \"{name}{brackets}\" does not exist");
    let names = Type::all().map(Type::catalog_name).chain(["integer", "bigint", "smallint", "boolean"]);
    match nearest(name, names) {
        Some(near) => error.with_hint(format!("Perhaps you meant the type \"{near}\".")),
        None => error,
    }
}

fn modified(ty: Type, modifiers: &[i32]) -> Result<Type> {
    let invalid = |message: String| Err(error!(INVALID_PARAMETER_VALUE, "{message}"));
    match (ty, modifiers) {
        (_, []) => Ok(ty),
        (Type::Numeric(_), [precision]) => modified(ty, &[*precision, 0]),
        (Type::Numeric(_), [precision, _]) if !(1..=MOST_DIGITS).contains(precision) => {
            invalid(format!("NUMERIC precision {precision} must be between 1 and {MOST_DIGITS}"))
        }
        (Type::Numeric(_), [_, scale]) if !(-MOST_DIGITS..=MOST_DIGITS).contains(scale) => {
            invalid(format!("NUMERIC scale {scale} must be between -{MOST_DIGITS} and {MOST_DIGITS}"))
        }
        (Type::Numeric(_), [precision, scale]) => {
            Ok(Type::Numeric(Some(Digits { precision: *precision as u16, scale: *scale as i16 })))
        }
        (Type::Numeric(_), _) => invalid("invalid NUMERIC type modifier".to_owned()),
        (Type::Varchar(_) | Type::Char(_), [length]) => {
            let name = if ty == Type::CHAR { "char" } else { "varchar" };
            match *length {
                ..1 => invalid(format!("length for type {name} must be at least 1")),
                1..=LONGEST_STRING if ty == Type::CHAR => Ok(Type::Char(Some(*length as u32))),
                1..=LONGEST_STRING => Ok(Type::Varchar(Some(*length as u32))),
                _ => invalid(format!("length for type {name} cannot exceed {LONGEST_STRING}")),
            }
        }
        (Type::Bit(_) | Type::VarBit(_), [length]) => match *length {
            ..1 => invalid(format!("length for type {} must be at least 1", ty.catalog_name())),
            1..=MOST_BITS if ty == Type::Bit(None) => Ok(Type::Bit(Some(*length as u32))),
            1..=MOST_BITS => Ok(Type::VarBit(Some(*length as u32))),
            _ => invalid(format!("length for type {} cannot exceed {MOST_BITS}", ty.catalog_name())),
        },
        (Type::Time(_) | Type::TimeTz(_) | Type::Timestamp(_) | Type::TimestampTz(_), [digits]) if *digits >= 0 => {
            let digits = Some(*digits.min(&MOST_FRACTIONAL_DIGITS) as u8);
            Ok(match ty {
                Type::Time(_) => Type::Time(digits),
                Type::TimeTz(_) => Type::TimeTz(digits),
                Type::Timestamp(_) => Type::Timestamp(digits),
                _ => Type::TimestampTz(digits),
            })
        }
        (Type::Varchar(_) | Type::Char(_) | Type::Time(_) | Type::Timestamp(_) | Type::TimestampTz(_), _) => {
            invalid("invalid type modifier".to_owned())
        }
        (Type::Interval(_), _) => {
            let digits = modifiers.get(1).map(|digits| *digits.clamp(&0, &MOST_FRACTIONAL_DIGITS) as u8);
            match weir_types::IntervalShape::new(modifiers[0], digits).filter(|_| modifiers.len() <= 2) {
                Some(shape) => Ok(Type::Interval(Some(shape))),
                None => invalid("invalid INTERVAL type modifier".to_owned()),
            }
        }
        _ => Err(error!(SYNTAX_ERROR, "type modifier is not allowed for type \"{}\"", ty.catalog_name())),
    }
}
