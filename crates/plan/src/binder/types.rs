//! Type names and their modifiers.

use weir_parser::ast::TypeName;
use weir_types::{Digits, Error, Result, Type, error, nearest};

const LONGEST_STRING: i32 = 10_485_760;
const MOST_DIGITS: i32 = 1000;
const MOST_FRACTIONAL_DIGITS: i32 = 6;

/// PostgreSQL's types that Weir lacks. Naming one is no spelling mistake.
const UNSUPPORTED: &str = "bit box char cid cidr circle daterange inet int2vector int4range int8range json jsonb \
    jsonpath line lseg macaddr macaddr8 money numrange oidvector path pg_lsn point polygon record refcursor regclass \
    regconfig regnamespace regoper regoperator regproc regprocedure regrole regtype tid timetz tsquery tsrange \
    tstzrange tsvector unknown uuid varbit xid xid8 xml";

pub fn resolve_type(name: &TypeName) -> Result<Type> {
    let (base, array) = base_type(name).map_err(|error| error.at(name.position))?;
    let ty = modified(base, &name.modifiers).map_err(|error| error.at(name.position))?;
    Ok(if array { ty.array() } else { ty })
}

fn base_type(TypeName { schema, name, array, .. }: &TypeName) -> Result<(Type, bool)> {
    if let Some(schema) = schema.as_ref().filter(|schema| *schema != "pg_catalog") {
        return Err(error!(UNDEFINED_OBJECT, "type \"{schema}.{name}\" does not exist"));
    }
    let (element, array) = name.strip_prefix('_').map_or((name.as_str(), *array), |element| (element, true));
    if UNSUPPORTED.split_whitespace().any(|known| known == element) {
        return Err(Error::unsupported(format_args!("type {element}")));
    }
    match Type::from_catalog_name(element) {
        Some(Type::Void) if array => Err(error!(UNDEFINED_OBJECT, "type \"void[]\" does not exist")),
        Some(ty) => Ok((ty, array)),
        None => {
            let error = error!(UNDEFINED_OBJECT, "type \"{name}\" does not exist");
            let names = Type::all().map(Type::catalog_name).chain(["integer", "bigint", "smallint", "boolean"]);
            Err(match nearest(name, names) {
                Some(near) => error.with_hint(format!("Perhaps you meant the type \"{near}\".")),
                None => error,
            })
        }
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
        (Type::Time(_) | Type::Timestamp(_) | Type::TimestampTz(_), [digits]) if *digits >= 0 => {
            let digits = Some(*digits.min(&MOST_FRACTIONAL_DIGITS) as u8);
            Ok(match ty {
                Type::Time(_) => Type::Time(digits),
                Type::Timestamp(_) => Type::Timestamp(digits),
                _ => Type::TimestampTz(digits),
            })
        }
        (Type::Varchar(_) | Type::Char(_) | Type::Time(_) | Type::Timestamp(_) | Type::TimestampTz(_), _) => {
            invalid("invalid type modifier".to_owned())
        }
        (Type::Interval, _) => Err(Error::unsupported("the precision of an interval")),
        _ => Err(error!(SYNTAX_ERROR, "type modifier is not allowed for type \"{}\"", ty.catalog_name())),
    }
}
